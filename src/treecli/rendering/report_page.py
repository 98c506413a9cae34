"""An evaluation's view as a self-contained HTML page."""

from treecli.rendering.formatting import COLOURS, format_significant
from treecli.rendering.report_blocks import Matrix, View, describe_thresholds
from treecli.rendering.templating import render_template

# In characters of the printed matrix: the width beside the row names, and a cell's padding.
_PRINTED_WIDTH, _CELL_PADDING, _MIN_CELL_WIDTH = 76, 1.5, 3.5
_MAX_HORIZONTAL_NAME_LENGTH = 36


def _split_for_print(matrix: Matrix) -> list[range]:
    """Return the columns of each part of `matrix` that fits the width of a sheet of paper."""
    columns = zip(*(counts for _, counts in matrix.rows), strict=True)
    widths = [
        max(
            _MIN_CELL_WIDTH,
            max(len(matrix.format_count(count)) for count in column) + _CELL_PADDING,
        )
        for column in columns
    ]
    return matrix.split_columns(widths, _PRINTED_WIDTH)


def _has_vertical_names(matrix: Matrix) -> bool:
    return max(map(len, matrix.classes)) > 3 and (
        sum(map(len, matrix.classes)) > _MAX_HORIZONTAL_NAME_LENGTH
    )


def render_view_page(view: View) -> str:
    return render_template(
        "report.html",
        view=view,
        blocks=[(type(block).__name__, block) for block in view.saved_blocks],
        colours=COLOURS,
        split_for_print=_split_for_print,
        has_vertical_names=_has_vertical_names,
        describe_thresholds=describe_thresholds,
        format_significant=format_significant,
    )
