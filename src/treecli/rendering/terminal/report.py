"""An evaluation's view on a terminal."""

import textwrap
from collections.abc import Sequence

from treecli.evaluation.report import Histograms
from treecli.i18n import translate
from treecli.rendering.report_blocks import (
    Block,
    Command,
    Heading,
    Headline,
    Matrix,
    Paragraph,
    Plot,
    Table,
    View,
)
from treecli.rendering.terminal.charts import write_histograms, write_plot
from treecli.rendering.terminal.writer import Span, TerminalWriter, measure_width, truncate_to_width
from treecli.text import escape_controls

_MIN_WIDTH_FOR_OPTIONAL_COLUMNS = 70
_MAX_LABEL_WIDTH = 18
_MIN_WRAPPED_WIDTH = 20
_COLUMN_GAP = 2
_STATUS_STYLES = {"warning": "yellow", "passed": "green", "missed": "red"}


def _write_matrix(writer: TerminalWriter, matrix: Matrix) -> None:
    """Write the confusion matrix. If it is too wide, number the classes, and then use panels."""
    corner, rows = translate("predicted"), matrix.rows
    titles = [escape_controls(name) for name in matrix.classes]
    labels = [escape_controls(label) for label, _ in rows]
    digit_counts = [
        max(len(matrix.format_count(counts[index])) for _, counts in rows)
        for index in range(len(titles))
    ]

    def measure_columns(gap: int) -> tuple[int, list[int]]:
        widths = [
            max(measure_width(title), digits) + gap
            for title, digits in zip(titles, digit_counts, strict=True)
        ]
        return max(map(measure_width, [corner, *labels])), widths

    label_width, widths = measure_columns(gap := 2)
    if writer.width and label_width + sum(widths) > writer.width:
        if max(map(measure_width, titles)) > 3:
            labels = [f"{number:>2} {label}" for number, label in enumerate(labels, 1)]
            titles = [str(number) for number in range(1, len(titles) + 1)]
        labels = [truncate_to_width(label, _MAX_LABEL_WIDTH) for label in labels]
        label_width, widths = measure_columns(gap := 1)
    zero = "·" if len(titles) > 4 else "0"

    def pad_cell(text: str, column: int, style: str) -> Span:
        return " " * (widths[column] - measure_width(text)) + text, style

    def format_cell(row: int, column: int) -> Span:
        if count := rows[row][1][column]:
            return pad_cell(
                matrix.format_count(count), column, "bold green" if column == row else "red"
            )
        return pad_cell(zero, column, "dim")

    for panel in matrix.split_columns(widths, writer.width and writer.width - label_width):
        writer.write_line((" " * (label_width + gap) + translate("actual"), "dim"))
        writer.write_line(
            (corner.ljust(label_width), "dim"),
            *(pad_cell(titles[column], column, "bold") for column in panel),
        )
        for row, label in enumerate(labels):
            padded_label = label + " " * (label_width - measure_width(label))
            writer.write_line(
                (padded_label, "bold"), *(format_cell(row, column) for column in panel)
            )


def _wrap_last_column(rows: Sequence[Sequence[str]], max_width: int) -> list[Sequence[str]]:
    """Return `rows` with the last cell continued in further rows, whose other cells are empty."""
    columns = list(zip(*rows, strict=True))[:-1]
    used_width = sum(max(map(measure_width, column)) + _COLUMN_GAP for column in columns)
    width = max(_MIN_WRAPPED_WIDTH, max_width - used_width)
    return [
        [*([""] * len(cells) if index else cells), line]
        for *cells, text in rows
        for index, line in enumerate(
            textwrap.wrap(escape_controls(text), width, break_on_hyphens=False)
        )
    ]


def _write_table(writer: TerminalWriter, table: Table) -> None:
    rows, optional = table.rows, table.optional_columns
    is_narrow = writer.width and writer.width < _MIN_WIDTH_FOR_OPTIONAL_COLUMNS
    columns = [index for index in range(len(rows[0])) if not (is_narrow and index in optional)]
    rows = [[row[column] for column in columns] for row in rows]
    if writer.width and table.wraps_last_column:
        rows = _wrap_last_column(rows, writer.width)
    styles = {index: _STATUS_STYLES[status] for index, status in table.statuses.items()}
    writer.write_table(
        [
            [
                (cell, styles.get(index, "dim" * (column in optional)))
                for cell, column in zip(row, columns, strict=True)
            ]
            for index, row in enumerate(rows)
        ],
        "".join(table.alignments[column] for column in columns),
    )


def _write_block(writer: TerminalWriter, block: Block) -> None:
    match block:
        case Heading(text):
            writer.write_paragraph(text, "bold")
        case Paragraph(text, is_quiet):
            writer.write_paragraph(text, "dim" if is_quiet else "")
        case Headline(metric, context):
            if writer.width and 3 * measure_width(metric) > writer.width:
                writer.write_paragraph(metric, "bold")
                writer.write_paragraph(context)
            else:
                writer.write_paragraph(context or " ", label=(f"{metric} ", "bold"))
        case Command(text):
            writer.write_line(text)
        case Table():
            _write_table(writer, block)
        case Matrix() if block.is_readable or not writer.width:
            writer.write_paragraph(block.title, "bold")
            _write_matrix(writer, block)
        case Matrix():
            writer.write_paragraph(translate("--json or a pipe gives the whole matrix."), "dim")
        case Plot():
            write_plot(writer, block)
        case Histograms():
            write_histograms(writer, block)


def write_view(writer: TerminalWriter, view: View) -> None:
    writer.write_paragraph(view.title, "bold")
    writer.write_paragraph(view.method, "dim")
    for previous, block in zip([None, *view.blocks], view.blocks, strict=False):
        match previous, block:
            case (Heading(), _) | (Paragraph(), Paragraph() | Command()) | (Headline(), Headline()):
                pass
            case _:
                writer.write_line()
        _write_block(writer, block)
    if view.callouts:
        writer.write_line()
    for callout in view.callouts:
        style = _STATUS_STYLES[callout.status]
        if callout.status == "warning":
            writer.write_paragraph(callout.text, style, label=("! ", f"bold {style}"))
        else:
            mark = "✓" if callout.status == "passed" else "✗"
            writer.write_paragraph(
                callout.text, label=(f"{mark} {callout.label}: ", f"bold {style}")
            )
