"""The blocks of an evaluation's view, which the terminal, Markdown and HTML renderers all draw.

Their text is translated, and not yet escaped.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from treecli.evaluation.gates import Gate
from treecli.evaluation.report import Histograms
from treecli.i18n import N_, translate
from treecli.messages import Message, localize_message
from treecli.rendering.formatting import format_count, format_exact, format_number
from treecli.tree.moments import Count

type Point = tuple[float, float]
type Status = Literal["warning", "passed", "missed"]

_MAX_TICK_INTERVALS = 5
_MAX_READABLE_CLASSES = 60
_STATUS_LABELS = {"passed": N_("Gate passed"), "missed": N_("Gate missed")}


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    is_quiet: bool = False


@dataclass(frozen=True)
class Headline:
    """The main result. A saved view has it first."""

    metric: str
    context: str


@dataclass(frozen=True)
class Command:
    """A command line to copy, which is never wrapped."""

    text: str


@dataclass(frozen=True)
class Table:
    """`rows` start with a header, and each column is aligned "<" or ">".

    Attributes:
        optional_columns: The columns that a narrow terminal omits.
        statuses: The status that colours a row, by its index in `rows`.
        is_private: Whether it quotes rows of the table, so that only the terminal shows it.
        wraps_last_column: Whether that column is prose, which is wrapped and not truncated.
    """

    rows: Sequence[Sequence[str]]
    alignments: str
    optional_columns: Sequence[int] = ()
    statuses: Mapping[int, Status] = frozendict()
    is_private: bool = False
    wraps_last_column: bool = False


@dataclass(frozen=True)
class Matrix:
    """A confusion matrix: each predicted class, with its counts for the actual `classes`."""

    title: str
    classes: Sequence[str]
    rows: Sequence[tuple[str, Sequence[Count]]]

    @property
    def is_readable(self) -> bool:
        return len(self.classes) <= _MAX_READABLE_CLASSES

    @staticmethod
    def format_count(count: Count) -> str:
        """Return a cell. Integers have no grouping, which keeps the columns narrow."""
        return format_number(count, "d") if isinstance(count, int) else format_count(count)

    def split_columns(self, widths: Sequence[float], max_width: float | None) -> list[range]:
        """Split the columns, which have `widths`, into runs that each fit in `max_width`."""
        panels, start, total = [], 0, 0.0
        for index, width in enumerate(widths):
            if max_width and index > start and total + width > max_width:
                panels.append(range(start, index))
                start, total = index, 0
            total += width
        return [*panels, range(start, len(self.classes))]


class Axis(NamedTuple):
    label: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]

    def get_position(self, value: float) -> float:
        """Return 0 for `low` and 1 for `high`."""
        return min(1.0, max(0.0, (value - self.low) / (self.high - self.low)))

    def place_ticks(self, width: float) -> list[tuple[float, str]]:
        """Return the position and text of the ticks whose centred texts fit `width` characters."""
        placed, end = [], -math.inf
        for value, text in self.ticks:
            position = self.get_position(value)
            if position * width - len(text) / 2 >= end + 1:
                placed.append((position, text))
                end = position * width + len(text) / 2
        return placed


@dataclass(frozen=True)
class Plot:
    """A curve or a scatter plot.

    Attributes:
        line: By ascending x.
        cells: The x, the y and the weight of each group of points.
        marker: A point to emphasize, and its legend.
        diagonal: The legend of the line from corner to corner, if there is one.
    """

    identifier: str
    x_axis: Axis
    y_axis: Axis
    line: Sequence[Point] = ()
    cells: Sequence[tuple[float, float, float]] = ()
    marker: tuple[Point, str] | None = None
    diagonal: str | None = None

    def locate_point(self, point: Point) -> Point:
        return self.x_axis.get_position(point[0]), self.y_axis.get_position(point[1])

    def compute_densities(self, column_count: int, row_count: int) -> dict[tuple[int, int], float]:
        """Return the weight in each occupied cell of a grid, on a log scale from 0 to 1."""
        weights: dict[tuple[int, int], float] = {}
        for *point, weight in self.cells:
            x, y = self.locate_point((point[0], point[1]))
            key = round(x * (column_count - 1)), round(y * (row_count - 1))
            weights[key] = weights.get(key, 0) + weight
        low, high = min(weights.values(), default=1), max(weights.values(), default=1)
        scale = math.log(high / low)
        return {
            key: math.log(weight / low) / scale if scale > 1e-9 else 0.5
            for key, weight in weights.items()
        }


@dataclass(frozen=True)
class Callout:
    status: Status
    text: str

    @property
    def label(self) -> str:
        return translate(_STATUS_LABELS[self.status]) if self.status in _STATUS_LABELS else ""


type Block = Heading | Paragraph | Headline | Command | Table | Matrix | Plot | Histograms


@dataclass(frozen=True)
class View:
    """`method` says what was evaluated. A terminal has `callouts` last, and a file first."""

    title: str
    method: str
    blocks: Sequence[Block]
    callouts: Sequence[Callout]

    @property
    def headlines(self) -> list[Headline]:
        return [block for block in self.blocks if isinstance(block, Headline)]

    @property
    def saved_blocks(self) -> list[Block]:
        """The blocks that follow the headlines and the callouts in a file."""
        return [
            block
            for block in self.blocks
            if not (isinstance(block, Headline) or (isinstance(block, Table) and block.is_private))
        ]


def list_callouts(warnings: Iterable[Message], gates: Iterable[Gate] = ()) -> list[Callout]:
    return [Callout("warning", localize_message(warning)) for warning in warnings] + [
        Callout("passed" if gate.is_passed else "missed", localize_message(gate.describe_result()))
        for gate in gates
    ]


def describe_thresholds(histograms: Histograms) -> str:
    thresholds = "; ".join(map(format_exact, histograms.thresholds))
    template = translate("the cut, at {attribute} = {thresholds}")
    return template.format(attribute=histograms.attribute, thresholds=thresholds)


def build_axis(
    label: str, values: Sequence[float], format_tick: Callable[[float, float], str]
) -> Axis:
    """Return an axis with round ticks that covers `values`. `format_tick` also gets their step."""
    low, high = min(values), max(values)
    length = max(high - low, 1e-14 * abs(high)) if high > low else abs(high) / 10 or 1.0
    power = 10.0 ** math.floor(math.log10(max(length / _MAX_TICK_INTERVALS, 1e-300)))
    step = next(
        factor * power
        for factor in (1, 2, 5, 10, 20)
        if factor * power * _MAX_TICK_INTERVALS >= length
    )
    first = math.floor(low / step + 1e-9)
    last = max(first + 1, math.ceil(high / step - 1e-9))
    ticks = [(index * step, format_tick(index * step, step)) for index in range(first, last + 1)]
    return Axis(label, first * step, last * step, ticks)
