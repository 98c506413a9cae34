"""The results of `compare` and `drift`, which the terminal, JSON, Markdown and HTML views read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from treecli.evaluation.gates import Gate, MetricName
from treecli.evaluation.metrics import Interval, Metrics
from treecli.evaluation.report import Weighting
from treecli.messages import Message
from treecli.tree.conditions import Rule
from treecli.tree.moments import Count


class RuleChange(NamedTuple):
    """A rule that only one model has, its rows in the table, and those that change prediction."""

    rule: Rule
    row_count: Count
    changed_count: Count


class ComparedModel(NamedTuple):
    """`value` is that of the compared metric, and `rules` are those that the other model lacks."""

    name: str
    leaf_count: int
    metrics: Metrics
    value: float | None
    rules: Sequence[RuleChange]


class Transition(NamedTuple):
    """The rows that two models predict as two classes, and how many each model has correct."""

    baseline: str
    candidate: str
    row_count: Count
    baseline_correct: Count
    candidate_correct: Count


class ChangedRow(NamedTuple):
    line: int
    actual: str | float
    baseline: str | float
    candidate: str | float


@dataclass(frozen=True)
class Comparison:
    """Two models on the same rows.

    Attributes:
        difference: The candidate's value of `metric` minus the baseline's.
        improved_count, worsened_count: The changed rows that the candidate predicts better, worse.
        changed_rows: Empty if there are more than the options allow.
        has_gate: Whether the command fails if the candidate is worse.
    """

    table_name: str
    target: str
    unit: str | None
    metric: MetricName
    baseline: ComparedModel
    candidate: ComparedModel
    difference: float | None
    interval: Interval | None
    changed_count: Count
    improved_count: Count
    worsened_count: Count
    transitions: Sequence[Transition]
    changed_rows: Sequence[ChangedRow]
    weighting: Weighting | None
    warnings: Sequence[Message]
    notes: Sequence[Message]
    has_gate: bool = False

    def _is_significant(self, is_increase: bool) -> bool:
        if self.interval is None:
            return False
        return self.interval[0] > 0 if is_increase else self.interval[1] < 0

    @property
    def is_worse(self) -> bool:
        return self._is_significant(self.metric.is_loss)

    @property
    def is_better(self) -> bool:
        return self._is_significant(not self.metric.is_loss)

    @property
    def is_passed(self) -> bool:
        """As with any gate, an undefined result fails."""
        return self.interval is not None and not self.is_worse

    def describe_result(self) -> Message:
        if self.interval is None:
            return Message("difference_undefined", metric=self.metric.name)
        if self.is_worse:
            return Message("candidate_worse", metric=self.metric.name)
        return Message("candidate_not_worse", metric=self.metric.name)


class AttributeDrift(NamedTuple):
    """One attribute in a table. What needs a profile is `None` if the model has none."""

    psi: float | None
    missing_fraction: float
    unseen_fraction: float
    out_of_range_fraction: float | None
    training_missing_fraction: float | None


class LeafShift(NamedTuple):
    """The fraction of the training rows, and of the table's, that end at the node of `rule`."""

    rule: Rule
    training_fraction: float
    fraction: float


@dataclass(frozen=True)
class DriftReport:
    """A table against a model's training profile.

    Attributes:
        attributes: By descending PSI.
        leaves: By descending size of the shift.
    """

    table_name: str
    model_name: str
    row_count: Count
    sample_size: float
    attributes: Mapping[str, AttributeDrift]
    leaf_psi: float | None
    leaves: Sequence[LeafShift]
    weighting: Weighting | None
    warnings: Sequence[Message]
    notes: Sequence[Message]
    gates: Sequence[Gate] = ()

    @property
    def max_psi(self) -> float | None:
        values = [self.leaf_psi, *(attribute.psi for attribute in self.attributes.values())]
        return max((value for value in values if value is not None), default=None)
