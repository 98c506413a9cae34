"""The metrics that options can name, and gates: limits on them, which a pipeline can fail on."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from treecli.errors import OptionError
from treecli.evaluation.metrics import ClassificationMetrics, Metrics
from treecli.messages import Message
from treecli.names import match_name, resolve_class, suggest_name
from treecli.options import PER_CLASS_METRICS, Task, parse_metric_limit

CLASS_MEAN_METRICS = ("balanced_accuracy", "macro_f1")
_TOLERANCE = 1e-12


class MetricDefinition(NamedTuple):
    """`task` is `None` for a metric of drift. If `is_loss`, lower is better."""

    task: Task | None
    is_loss: bool = False
    bounds: tuple[float, float] = (0, 1)


METRICS = frozendict(
    dict.fromkeys(
        ("accuracy", *CLASS_MEAN_METRICS, *PER_CLASS_METRICS, "roc_auc"),
        MetricDefinition("classification"),
    ),
    kappa=MetricDefinition("classification", False, (-1, 1)),
    brier=MetricDefinition("classification", True, (0, 2)),
    cost=MetricDefinition("classification", True, (0, math.inf)),
    r2=MetricDefinition("regression", False, (-math.inf, 1)),
    rmse=MetricDefinition("regression", True, (0, math.inf)),
    mae=MetricDefinition("regression", True, (0, math.inf)),
    psi=MetricDefinition(None, True, (0, math.inf)),
)
MODEL_METRICS = tuple(name for name, definition in METRICS.items() if definition.task)


@dataclass(frozen=True)
class MetricName:
    """A key of `METRICS`, with its class if it is one of `PER_CLASS_METRICS`."""

    metric: str
    class_name: str | None = None

    @property
    def name(self) -> str:
        return self.metric if self.class_name is None else f"{self.metric}:{self.class_name}"

    @property
    def is_loss(self) -> bool:
        return METRICS[self.metric].is_loss

    def check_applicable(self, option: str, task: Task, has_costs: bool) -> None:
        """Raise unless a model for `task` has this metric, which is a value of `option`."""
        if METRICS[self.metric].task != task:
            raise OptionError(
                "metric_not_for_regression" if task == "regression" else "metric_not_for_classes",
                parameter=option,
                metric=self.metric,
            )
        if self.metric == "cost" and not has_costs:
            raise OptionError("metric_needs_costs", parameter=option)

    def get_value(self, metrics: Metrics) -> float | None:
        if self.class_name is None or not isinstance(metrics, ClassificationMetrics):
            return metrics.get_values()[self.metric]
        value: float | None = getattr(metrics.confusion.per_class[self.class_name], self.metric)
        return value


@dataclass(frozen=True, kw_only=True)
class Gate(MetricName):
    """A minimum of a metric, or a maximum of a loss.

    `evaluate_on` sets `value`, or the `absent_classes` that prevent it.
    """

    limit: float
    value: float | None = None
    absent_classes: tuple[str, ...] = ()

    @property
    def option(self) -> str:
        return "fail_over" if self.is_loss else "fail_under"

    def _is_within_limit(self, value: float) -> bool:
        if self.is_loss:
            return value <= self.limit * (1 + _TOLERANCE)
        return value >= self.limit - _TOLERANCE

    @property
    def is_passed(self) -> bool:
        return self.value is not None and self._is_within_limit(self.value)

    def resolve_class(self, classes: Sequence[str]) -> Gate:
        """Return the gate with its class spelled as in `classes`."""
        if self.class_name is None:
            return self
        return replace(self, class_name=resolve_class(self.class_name, classes, self.option))

    def evaluate_on(self, metrics: Metrics, required_classes: Iterable[str] = ()) -> Gate:
        """Return the gate with its value. A mean over classes needs rows of `required_classes`."""
        gate = self
        if isinstance(metrics, ClassificationMetrics):
            per_class = metrics.confusion.per_class
            present = {name for name, entry in per_class.items() if entry.row_count}
            absent = sorted(set(required_classes) - present)
            if absent and self.metric in CLASS_MEAN_METRICS:
                return replace(self, absent_classes=tuple(absent))
            gate = self.resolve_class(metrics.confusion.classes)
        return replace(gate, value=gate.get_value(metrics))

    def describe_result(self) -> Message:
        name, value, limit = self.name, self.value, self.limit
        if self.absent_classes:
            return Message(
                "gate_class_absent", metric=name, classes=self.absent_classes, limit=limit
            )
        if value is None:
            return Message("gate_undefined", metric=name, limit=limit)
        # Show enough decimals for the value not to round to the other side of its limit.
        decimals = 4 + (max(0, -2 - math.floor(math.log10(abs(value)))) if value else 0)
        while self._is_within_limit(round(value, decimals)) != self.is_passed:
            decimals += 1
        if self.is_passed:
            code = "gate_passed_maximum" if self.is_loss else "gate_passed"
        else:
            code = "gate_missed_maximum" if self.is_loss else "gate_failed"
        return Message(code, metric=name, value=value, decimals=decimals, limit=limit)


def parse_gate(text: str, option: str, metrics: Sequence[str] = MODEL_METRICS) -> Gate:
    """Parse METRIC=LIMIT or METRIC:CLASS=LIMIT, a value of `option`: fail_under or fail_over."""
    bounds = {name: METRICS[name].bounds for name in metrics}
    metric, class_name, limit = parse_metric_limit(text, option, metrics, bounds)
    gate = Gate(metric, class_name, limit=limit)
    if gate.option != option:
        raise OptionError("gate_direction", parameter=option, metric=metric, expected=gate.option)
    return gate


def parse_metric_name(text: str, metrics: Collection[str] = MODEL_METRICS) -> MetricName:
    """Parse METRIC or METRIC:CLASS, the value of the `metric` option."""
    query, _, class_name = (part.strip() for part in text.partition(":"))
    if (metric := match_name(query.replace("-", "_"), metrics)) is None:
        hint = suggest_name(query, metrics)
        raise OptionError("unknown_metric", parameter="metric", name=query, hint=hint)
    if (metric in PER_CLASS_METRICS) != bool(class_name):
        raise OptionError("metric_name_syntax", value=text, metrics=PER_CLASS_METRICS)
    return MetricName(metric, class_name or None)
