"""Curves, scatter plots and class histograms, drawn with characters."""

from bisect import bisect_left

from treecli.evaluation.report import Histograms
from treecli.i18n import translate
from treecli.rendering.formatting import format_significant
from treecli.rendering.report_blocks import Plot, describe_thresholds
from treecli.rendering.terminal.writer import Span, TerminalWriter, measure_width

_HEIGHT, _SCATTER_HEIGHT = 11, 17
_WIDTH, _MIN_WIDTH = 61, 10
_INDENT = " " * 6
_MARKER_GLYPH, _LINE_GLYPH, _DIAGONAL_GLYPH = ("●", "bold yellow"), ("•", "cyan"), ("·", "dim")
_DENSITY_GLYPHS = "░▒▓█"
# By whether the positive and the negative histogram reach a cell.
_HISTOGRAM_GLYPHS: dict[tuple[bool, bool], Span] = {
    (True, False): ("█", "cyan"),
    (False, True): ("░", "yellow"),
    (True, True): ("▒", "magenta"),
    (False, False): " ",
}


def _draw_grid(plot: Plot, width: int, height: int) -> list[list[Span]]:
    """Return the rows of the plot's area, from the bottom."""
    grid: list[list[Span]] = [[" "] * width for _ in range(height)]

    def draw_glyph(x: float, y: float, glyph: Span) -> None:
        grid[round(y * (height - 1))][round(x * (width - 1))] = glyph

    if plot.diagonal:
        for row in range(height):
            draw_glyph(row / (height - 1), row / (height - 1), _DIAGONAL_GLYPH)
    for (column, row), density in plot.compute_densities(width, height).items():
        grid[row][column] = _DENSITY_GLYPHS[round(density * (len(_DENSITY_GLYPHS) - 1))], "cyan"
    if line := list(map(plot.locate_point, plot.line)):
        for x in (column / (width - 1) for column in range(width)):
            index = min(max(1, bisect_left(line, (x, 0.0))), len(line) - 1)
            (left, low), (right, high) = line[index - 1], line[index]
            progress = min(1, max(0, (x - left) / (right - left))) if right > left else 1
            draw_glyph(x, low + progress * (high - low), _LINE_GLYPH)
    if plot.marker:
        draw_glyph(*plot.locate_point(plot.marker[0]), _MARKER_GLYPH)
    return grid


def write_plot(writer: TerminalWriter, plot: Plot) -> None:
    x_axis, y_axis = plot.x_axis, plot.y_axis
    margin = max(measure_width(text) for _, text in y_axis.ticks) + 2
    available = (writer.width or 80) - margin - (len(x_axis.ticks[-1][1]) + 1) // 2
    width = max(_MIN_WIDTH, min(_WIDTH, available))
    # Each tick gets a row of its own.
    interval_count = len(y_axis.ticks) - 1
    tick_step = round(((_SCATTER_HEIGHT if plot.cells else _HEIGHT) - 1) / interval_count)
    writer.write_line((y_axis.label, "dim"))
    for index, row in reversed(
        list(enumerate(_draw_grid(plot, width, tick_step * interval_count + 1)))
    ):
        tick = "" if index % tick_step else y_axis.ticks[index // tick_step][1]
        writer.write_line((f"{tick:>{margin - 2}} {'┤' if tick else '│'}", "dim"), *row)
    rule, labels = ["─"] * width, ""
    for position, text in x_axis.place_ticks(width - 2):
        rule[column := round(position * (width - 1))] = "┬"
        labels = labels.ljust(margin + column - len(text) // 2) + text + " "
    indent = " " * margin
    writer.write_line((indent[1:] + "└" + "".join(rule), "dim"))
    writer.write_line((labels, "dim"))
    writer.write_line((indent + x_axis.label.center(width), "dim"))
    legends: list[tuple[Span, str]] = []
    if plot.cells:
        legends.append(((_DENSITY_GLYPHS, "cyan"), translate("from few rows to many")))
    if plot.diagonal:
        legends.append((_DIAGONAL_GLYPH, plot.diagonal))
    if plot.marker:
        legends.append((_MARKER_GLYPH, plot.marker[1]))
    for glyph, text in legends:
        writer.write_line(indent, glyph, f" {text}")


def write_histograms(writer: TerminalWriter, histograms: Histograms) -> None:
    (positive_name, positives), (negative_name, negatives) = histograms.counts.items()
    max_count, columns_per_bin = max(*positives, *negatives), max(1, _WIDTH // len(positives))
    width = columns_per_bin * len(positives)
    threshold_columns = {
        min(
            width - 1,
            round((threshold - histograms.start) / histograms.bin_width * columns_per_bin),
        )
        for threshold in histograms.thresholds
    }
    for level in range(_HEIGHT - 2, -1, -1):
        min_count, glyphs = max_count * level / (_HEIGHT - 1), []
        for column in range(width):
            index = column // columns_per_bin
            glyph = _HISTOGRAM_GLYPHS[positives[index] > min_count, negatives[index] > min_count]
            glyphs.append(("│", "bold") if column in threshold_columns and glyph == " " else glyph)
        writer.write_line(_INDENT, *glyphs)
    writer.write_line(
        _INDENT,
        *(
            ("▲", "bold") if column in threshold_columns else ("─", "dim")
            for column in range(width)
        ),
    )
    start, end = (
        format_significant(histograms.start),
        format_significant(histograms.start + histograms.bin_width * len(positives)),
    )
    writer.write_line((_INDENT + start + end.rjust(width - len(start)), "dim"))
    writer.write_line(
        _INDENT,
        *(_HISTOGRAM_GLYPHS[True, False], f" {positive_name}  "),
        *(_HISTOGRAM_GLYPHS[False, True], f" {negative_name}  "),
        *(_HISTOGRAM_GLYPHS[True, True], " " + translate("both")),
    )
    writer.write_paragraph(describe_thresholds(histograms), label=(_INDENT + "▲ ", "bold"))
