"""An evaluation's view as Markdown, for a CI job's summary."""

from treecli.evaluation.report import Histograms
from treecli.i18n import translate
from treecli.rendering.markdown_syntax import escape_markdown, format_markdown_table
from treecli.rendering.report_blocks import (
    Block,
    Callout,
    Command,
    Heading,
    Matrix,
    Paragraph,
    Plot,
    Table,
    View,
)
from treecli.text import escape_controls

_CALLOUT_TEMPLATES = {
    "warning": "> ⚠️ {text}",
    "passed": "- ✅ {label}: {text}",
    "missed": "- ❌ **{label}**: {text}",
}


def _format_matrix(matrix: Matrix) -> str:
    rows = [[translate("predicted ↓ actual →"), *map(escape_markdown, matrix.classes)]]
    for row_index, (label, counts) in enumerate(matrix.rows):
        cells = (
            f"**{matrix.format_count(count)}**"
            if index == row_index
            else matrix.format_count(count)
            for index, count in enumerate(counts)
        )
        rows.append([escape_markdown(label), *cells])
    table = format_markdown_table(rows, "<" + ">" * len(matrix.classes))
    return f"### {escape_markdown(matrix.title)}\n\n{table}"


def _format_block(block: Block) -> str:
    """Return the block, or "" for a chart."""
    match block:
        case Heading(text):
            return f"### {escape_markdown(text)}"
        case Paragraph(text):
            return escape_markdown(text)
        case Command(text):
            return "    " + escape_controls(text)
        case Table(rows, alignments):
            return format_markdown_table(
                [list(map(escape_markdown, row)) for row in rows], alignments
            )
        case Matrix() if block.is_readable:
            return _format_matrix(block)
    return ""


def _format_callout(callout: Callout) -> str:
    template = _CALLOUT_TEMPLATES[callout.status]
    return template.format(label=callout.label, text=escape_markdown(callout.text))


def render_markdown_view(view: View) -> str:
    blocks = view.saved_blocks
    # A chart is omitted, and so is a heading that has only a chart under it.
    texts = [
        _format_block(block)
        for block, following in zip(blocks, [*blocks[1:], None], strict=False)
        if not (isinstance(block, Heading) and isinstance(following, Plot | Histograms))
    ]
    headlines = (
        f"**{escape_markdown(headline.metric)}** {escape_markdown(headline.context)}"
        for headline in view.headlines
    )
    parts = [
        f"## {escape_markdown(view.title)}",
        escape_markdown(view.method),
        *headlines,
        *map(_format_callout, view.callouts),
        *texts,
    ]
    return "\n\n".join(filter(None, parts)) + "\n"
