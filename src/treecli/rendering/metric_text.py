"""The names and the formats of metrics, for the views of `cv`, `report`, `compare` and `drift`."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from treecli.evaluation.metrics import Metrics, RegressionMetrics
from treecli.i18n import N_, translate
from treecli.messages import Message, localize_message
from treecli.rendering.formatting import (
    attach_unit,
    format_decimal,
    format_number,
    format_percent,
    format_quantity,
    format_significant,
)

_METRIC_LABELS = {
    "accuracy": N_("Accuracy"),
    "weighted_accuracy": N_("Weighted accuracy"),
    "balanced_accuracy": N_("Balanced accuracy"),
    "kappa": N_("Kappa"),
    "macro_f1": N_("Macro F1"),
    "recall": N_("Recall"),
    "precision": N_("Precision"),
    "f1": N_("F1"),
    "brier": N_("Brier score"),
    "roc_auc": N_("ROC AUC"),
    "cost": N_("Cost"),
    "r2": N_("R²"),
    "rmse": N_("RMSE"),
    "mae": N_("MAE"),
}
_PERCENT_METRICS = ("accuracy", "weighted_accuracy", "balanced_accuracy", "recall", "precision")
_UNIT_METRICS = ("rmse", "mae")
_MAX_TICK_DECIMALS = 9


def get_metric_label(metric: str, class_name: str | None = None) -> str:
    label = translate(_METRIC_LABELS[metric])
    if class_name is None:
        return label
    return translate("{metric} of {name}").format(metric=label, name=class_name)


def format_sentences(messages: Iterable[Message]) -> str:
    return " ".join(map(localize_message, messages))


def _count_decimals(step: float) -> int:
    return max(0, -math.floor(math.log10(step) + 1e-9))


def format_percent_tick(value: float, step: float) -> str:
    return format_number(value, f".{_count_decimals(100 * step)}%")


@dataclass(frozen=True)
class MetricFormatter:
    """Formats metrics and predictions. `unit` and `deviation` are those of a numeric target."""

    unit: str | None = None
    deviation: float = 0.0

    @classmethod
    def from_metrics(cls, metrics: Metrics, unit: str | None) -> MetricFormatter:
        return cls(unit, metrics.target.deviation if isinstance(metrics, RegressionMetrics) else 0)

    def format_output(self, output: str | float) -> str:
        """Return a class, or a value of the target."""
        if isinstance(output, str):
            return output
        return format_quantity(output, self.unit, self.deviation)

    def format_metric(self, metric: str, value: float | None) -> str:
        if metric in _PERCENT_METRICS:
            return format_percent(value)
        if metric in _UNIT_METRICS or metric == "cost":
            return format_quantity(value, self.unit)
        return format_decimal(value, 3)

    def format_difference(self, metric: str, value: float | None, sign: str = "+") -> str:
        """Return a change in a metric, in percentage points if the metric is a percentage."""
        if value is None:
            return format_decimal(None)
        if metric in _PERCENT_METRICS:
            return translate("{number} points").format(
                number=format_number(100 * value, f"{sign}z.1f")
            )
        if metric in _UNIT_METRICS or metric == "cost":
            return sign * (value > 0) + format_quantity(value, self.unit)
        return format_number(value, f"{sign}z.3f")

    def format_tick(self, metric: str | None, value: float, step: float) -> str:
        """Return a tick of an axis of `metric`, or of the target."""
        if metric in _PERCENT_METRICS:
            return format_percent_tick(value, step)
        if (decimals := _count_decimals(step)) > _MAX_TICK_DECIMALS or abs(value) >= 1e15:
            return attach_unit(format_significant(value, 2, step), self.unit)
        return attach_unit(format_number(value, f"z,.{decimals}f"), self.unit)
