"""The export formats, and the writer of each."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from treecli.errors import OptionError
from treecli.execution import ExecutionContext
from treecli.export.graphviz import export_dot, export_image
from treecli.export.mermaid import export_mermaid
from treecli.messages import Message
from treecli.model.document import Model
from treecli.model.training_data import refresh_counts, require_counts
from treecli.options import Dialect, validate_choice, validate_integer, validate_text
from treecli.rendering.terminal.tree import TreeView, write_rules
from treecli.rendering.terminal.writer import TerminalWriter
lazy from treecli.export.html import render_tree_page, summarize_for_page
lazy from treecli.export.pmml import export_pmml
lazy from treecli.export.python import export_python
lazy from treecli.export.solution import build_solution
lazy from treecli.export.solution_latex import describe_unsupported_characters, render_latex
lazy from treecli.export.solution_markdown import render_markdown
lazy from treecli.export.sql import describe_renamed_columns, export_sql

ExportFormat = Literal[
    "dot", "svg", "png", "pdf", "mermaid", "html", "rules", "markdown", "latex", "sql", "python",
    "pmml",
]  # fmt: skip
BINARY_FORMATS = ("png", "pdf")
IMAGE_FORMATS = ("svg", *BINARY_FORMATS)

_SCORING_FORMATS = ("sql", "python", "pmml")
_FORMATS_BY_EXTENSION: dict[str, ExportFormat] = {
    ".dot": "dot", ".gv": "dot", ".svg": "svg", ".png": "png", ".mmd": "mermaid",
    ".mermaid": "mermaid", ".html": "html", ".htm": "html", ".txt": "rules", ".rules": "rules",
    ".sql": "sql", ".py": "python", ".pmml": "pmml", ".xml": "pmml", ".pdf": "pdf",
    ".md": "markdown", ".markdown": "markdown", ".tex": "latex",
}  # fmt: skip


@dataclass(frozen=True)
class ExportOptions:
    """A format, with the options that some formats take.

    Attributes:
        use_subprocess: Whether Graphviz runs in a child process, which captures its warnings.
    """

    format: ExportFormat
    root_id: int = 0
    max_depth: int | None = None
    dialect: Dialect | None = None
    table: str | None = None
    with_probabilities: bool = False
    use_subprocess: bool = False

    def __post_init__(self) -> None:
        validate_choice("format", self.format or "", get_args(ExportFormat))
        validate_choice("dialect", self.dialect, get_args(Dialect))
        validate_integer("node", self.root_id, 0)
        validate_integer("depth", self.max_depth, 0)
        validate_text("table", self.table)
        if self.format != "sql" and (self.dialect or self.table):
            raise OptionError("sql_only_options", format=self.format)
        if self.with_probabilities and self.format not in _SCORING_FORMATS:
            raise OptionError("proba_unsupported", format=self.format)
        if (self.root_id or self.max_depth is not None) and self.format in (
            "html",
            *_SCORING_FORMATS,
        ):
            raise OptionError("subtree_unsupported", format=self.format)


def infer_format(output_path: str) -> ExportFormat:
    if (format_name := _FORMATS_BY_EXTENSION.get(Path(output_path).suffix.lower())) is None:
        raise OptionError("unknown_export_format")
    return format_name


def export_model(
    model: Model, options: ExportOptions, context: ExecutionContext
) -> tuple[str | bytes, list[Message]]:
    """Return the content, which is bytes for PNG and PDF and otherwise text, and notes on it."""
    model.validate_node_id(options.root_id)
    model, notes = refresh_counts(model, context)
    root_id, max_depth = options.root_id, options.max_depth
    if options.with_probabilities and model.tree.classes:
        require_counts(model)
    match options.format:
        case "dot":
            return export_dot(model, root_id, max_depth), notes
        case "svg" | "png" | "pdf":
            image = export_image(model, root_id, max_depth, options.format, options.use_subprocess)
            return image if options.format in BINARY_FORMATS else image.decode(), notes
        case "mermaid":
            return export_mermaid(model, root_id, max_depth), notes
        case "html":
            summary = summarize_for_page(model, context)
            return render_tree_page(summary), list(summary.notes)
        case "rules":
            write_rules(
                TerminalWriter(buffer := io.StringIO(), allow_colour=False),
                model,
                TreeView(root_id, max_depth),
            )
            return buffer.getvalue(), notes
        case "markdown" | "latex":
            blocks, more_notes = build_solution(model, root_id, max_depth, context)
            if options.format == "markdown":
                return render_markdown(blocks), notes + more_notes
            source = render_latex(blocks)
            return source, notes + more_notes + describe_unsupported_characters(source)
        case "sql":
            table = options.table or Path(model.table_path or "").name.split(".")[0] or "data"
            dialect = options.dialect or "sqlite"
            notes += describe_renamed_columns(model, dialect, options.with_probabilities)
            return export_sql(model, dialect, table, options.with_probabilities), notes
        case "python":
            return export_python(model), notes
        case "pmml":
            return export_pmml(model), notes
