"""treecli export"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated

from typer import Option

from treecli.cli.option_groups import (
    DepthOption,
    ModelOption,
    NodeOption,
    OutputOption,
    RuntimeGroup,
    create_panel,
)
from treecli.errors import OptionError
from treecli.export.registry import (
    BINARY_FORMATS,
    IMAGE_FORMATS,
    ExportFormat,
    ExportOptions,
    export_model,
    infer_format,
)
from treecli.filesystem import STANDARD_STREAM, is_stdout, write_file
from treecli.model.storage import check_output, read_model
from treecli.options import DEFAULT_MODEL_PATH, Dialect
from treecli.text import escape_controls

_STDERR_DESCRIPTOR = 2
_sql_option = create_panel("SQL")


@contextmanager
def _suppress_stderr() -> Iterator[None]:
    """Discard what Graphviz and its bundled Fontconfig write, which no user can act on."""
    saved_descriptor = os.dup(_STDERR_DESCRIPTOR)
    with Path(os.devnull).open("wb") as null_device:
        os.dup2(null_device.fileno(), _STDERR_DESCRIPTOR)
    try:
        yield
    finally:
        os.dup2(saved_descriptor, _STDERR_DESCRIPTOR)
        os.close(saved_descriptor)


def run_export(
    *,
    model_path: ModelOption = DEFAULT_MODEL_PATH,
    output_path: OutputOption = STANDARD_STREAM,
    format_name: Annotated[
        ExportFormat | None,
        Option(
            "--format",
            metavar="NAME",
            description="dot, svg, png, pdf, mermaid, html, rules, markdown, latex, sql, python or "
            "pmml; else from the output's extension.",
        ),
    ] = None,
    dialect: Annotated[
        Dialect | None,
        _sql_option(
            metavar="NAME", description="sqlite (the default), duckdb, postgresql or spark."
        ),
    ] = None,
    table: Annotated[
        str | None,
        _sql_option(
            metavar="NAME", description="The table to score; else named after the training file."
        ),
    ] = None,
    with_probabilities: Annotated[
        bool,
        _sql_option(
            "--proba",
            description="Also select p_CLASS and leaf. Python and PMML always have probabilities.",
        ),
    ] = False,
    node_id: NodeOption = None,
    max_depth: DepthOption = None,
    runtime: RuntimeGroup,
) -> None:
    """Write the tree as a diagram, a page, rules, a worked solution, SQL, Python or PMML.

    Example: treecli export -o tree.html
    """
    options = ExportOptions(
        format_name or infer_format(output_path),
        node_id or 0,
        max_depth,
        dialect,
        table,
        with_probabilities,
    )
    is_terminal = is_stdout(output_path) and sys.stdout.isatty()
    if is_terminal and options.format in BINARY_FORMATS:
        raise OptionError("png_on_terminal" if options.format == "png" else "pdf_on_terminal")
    model = read_model(model_path)
    check_output(output_path, [model_path, *model.table_paths], runtime.force, model=model)
    with _suppress_stderr() if options.format in IMAGE_FORMATS else nullcontext():
        content, notes = export_model(model, options, runtime.context)
    if is_terminal and isinstance(content, str):
        content = "\n".join(map(escape_controls, content.split("\n")))
    runtime.stderr.finish_task(notes)
    write_file(output_path, content)
