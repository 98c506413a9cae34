"""The result of an evaluation, which the terminal, JSON, Markdown and HTML views all read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple
lazy import statistics

from msgspec import Struct

from treecli.errors import OptionError
from treecli.evaluation.gates import Gate
from treecli.evaluation.metrics import Metrics
from treecli.messages import Message
from treecli.names import resolve_class
from treecli.options import SMALL_TABLE_ROWS, ErrorCost, Task, WeightKind
from treecli.tree.moments import Count

type EvaluationMode = Literal["cv", "model", "columns"]

_PRECISION_LEVELS = (0.99, 0.95, 0.9, 0.8, 0.7, 0.5)
_RECALL_LEVELS = (0.25, 0.5, 0.75, 0.9, 0.95, 0.99)


@dataclass(frozen=True)
class ReportOptions:
    """What a report should contain.

    Attributes:
        with_rows: Whether to list each row's result; `None` does so for a small table.
        lift_class: The class whose cumulative gains and lift to compute.
    """

    gates: Sequence[Gate] = ()
    with_rows: bool | None = None
    lift_class: str | None = None
    costs: Sequence[ErrorCost] = ()

    @property
    def max_listed_rows(self) -> float:
        return {None: SMALL_TABLE_ROWS, True: float("inf"), False: 0}[self.with_rows]

    def check_applicable(self, task: Task) -> None:
        """Raise `OptionError` if an option does not apply to `task`."""
        for option, value in ("lift", self.lift_class), ("cost", self.costs):
            if value and task == "regression":
                raise OptionError("option_not_for_regression", parameter=option)
        for gate in self.gates:
            gate.check_applicable(gate.option, task, bool(self.costs))

    def resolve_classes(self, classes: Sequence[str]) -> ReportOptions:
        """Return the options with the classes of the gates and the lift spelled as in `classes`."""
        return replace(
            self,
            gates=[gate.resolve_class(classes) for gate in self.gates],
            lift_class=self.lift_class and resolve_class(self.lift_class, classes, "lift"),
        )


class Weighting(NamedTuple):
    """The column of row weights that an evaluation used."""

    column: str
    kind: WeightKind


def describe_weighting(weighting: Weighting | None, sample_size: float) -> list[Message]:
    if weighting is None:
        return []
    if weighting.kind == "frequency":
        return [Message("method_frequencies", column=weighting.column)]
    return [Message("method_sampling_weights", column=weighting.column, sample_size=sample_size)]


@dataclass(frozen=True)
class FoldResult:
    """One fold. `repeat` counts from 1, and `period` has its first and last time, if any."""

    repeat: int
    fold: str
    row_count: Count
    values: Mapping[str, float | None]
    leaf_count: int
    period: tuple[str, str] | None = None


class FoldSpread(
    Struct,
    frozen=True,
    rename={"minimum": "lowest", "maximum": "highest", "standard_deviation": "deviation"},
):
    """The variation of the accuracy, or of the RMSE, between folds."""

    minimum: float
    maximum: float
    standard_deviation: float


@dataclass(frozen=True, slots=True)
class RowResult:
    line: int
    actual: str | float
    predicted: str | float

    @property
    def is_correct(self) -> bool:
        return self.actual == self.predicted


@dataclass(frozen=True)
class TradeoffPoint:
    precision: float
    recall: float


class Histograms(Struct, frozen=True, rename={"bin_width": "width", "thresholds": "cuts"}):
    """Row counts by bin for a class and for the others. Bin i starts at `start + i * bin_width`."""

    attribute: str
    start: float
    bin_width: float
    counts: dict[str, list[Count]]
    thresholds: list[float]


@dataclass(frozen=True)
class Tradeoff:
    """A precision-recall curve. Training on the whole table can reach `reachable_precision`."""

    class_name: str
    points: list[TradeoffPoint]
    histograms: Histograms | None
    reachable_precision: float | None

    def select_pareto_points(self) -> list[TradeoffPoint]:
        """Return a few points that no other exceeds in both precision and recall."""
        selected = set()
        for level in _PRECISION_LEVELS:
            if eligible := [point for point in self.points if point.precision >= level]:
                selected.add(max(eligible, key=lambda point: point.recall))
        for level in _RECALL_LEVELS:
            eligible = [point for point in self.points if point.recall >= level]
            selected.add(max(eligible, key=lambda point: (point.precision, point.recall)))
        return sorted(selected, key=lambda point: point.recall)


class LiftPoint(Struct, frozen=True):
    """The metrics of the `row_fraction` of the rows that have the highest probabilities."""

    row_fraction: float
    recall: float | None
    precision: float
    lift: float | None


class Lift(NamedTuple):
    class_name: str
    points: Sequence[LiftPoint]


@dataclass(frozen=True)
class SizePoint:
    """The held-out metrics under one leaf limit.

    Attributes:
        value, standard_error: Those of `SizeCurve.metric`.
    """

    max_leaves: int
    mean_leaf_count: float
    metrics: Metrics
    value: float
    standard_error: float


@dataclass(frozen=True)
class SizeCurve:
    """`suggested` is the first of `points` within one standard error of the `best` `metric`."""

    metric: str
    points: Sequence[SizePoint]
    best: SizePoint
    suggested: SizePoint


@dataclass(frozen=True)
class RegressionDetails:
    """What a regression report shows beside its metrics.

    Attributes:
        baseline_mae: The MAE of always predicting the mean.
        cells: The actual value, predicted value and row weight of each occupied cell of a grid.
        unit: As `Tree.target_unit`.
    """

    baseline_mae: float
    cells: Sequence[tuple[float, float, float]]
    unit: str | None


@dataclass(frozen=True)
class Report:
    """The metrics of some predictions.

    Attributes:
        method: The sentences that say what was evaluated.
        warnings: What affects the interpretation of the metrics.
        notes: What concerns the file. No saved report holds the `private_notes`.
        row_cells: In a small table, each row's attribute values as text, by line.
    """

    table_name: str
    target: str
    mode: EvaluationMode
    metrics: Metrics
    gates: Sequence[Gate]
    warnings: Sequence[Message]
    row_results: Sequence[RowResult]
    regression: RegressionDetails | None = None
    lift: Lift | None = None
    method: Sequence[Message] = ()
    weighting: Weighting | None = None
    notes: Sequence[Message] = ()
    row_cells: frozendict[int, str] = frozendict()
    private_notes: Sequence[Message] = ()
    folds: Sequence[FoldResult] = ()
    tradeoff: Tradeoff | None = None
    sizes: SizeCurve | None = None

    @property
    def method_sentences(self) -> list[Message]:
        return [*self.method, *describe_weighting(self.weighting, self.metrics.sample_size)]

    @property
    def fold_spread(self) -> FoldSpread | None:
        metric = "rmse" if self.regression else "accuracy"
        values = [value for fold in self.folds if (value := fold.values[metric]) is not None]
        if len(values) < 2:
            return None
        return FoldSpread(min(values), max(values), statistics.stdev(values))
