"""The metrics of a confusion matrix, and of numeric predictions. An undefined metric is `None`."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from treecli.options import ClassWeight, ErrorCost
from treecli.tree.moments import Count, Moments, round_count

Z_95 = 1.959963984540054

type Interval = tuple[float, float]


def divide_or_none(numerator: float, denominator: float) -> float | None:
    return numerator / denominator if denominator else None


def average_defined(values: Iterable[float | None]) -> float | None:
    """Return the mean of the `values` that are not `None`."""
    defined = [value for value in values if value is not None]
    return divide_or_none(math.fsum(defined), len(defined))


def remove_rounding_error(value: float) -> float:
    """Round a sum to 12 significant digits, which do not depend on the order of its terms."""
    return float(f"{value:.12g}")


def compute_t_quantile(degrees: float) -> float:
    """Return the 97.5% quantile of Student's t, within 0.01% from 5 `degrees` of freedom."""
    if degrees < 3:  # The expansion diverges, so interpolate between the exact values.
        return 12.7062 * math.pow(4.30265 / 12.7062, 2 - 2 / degrees)
    z = Z_95
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return sum(term / degrees**power for power, term in enumerate(terms))


def compute_wilson_interval(proportion: float, sample_size: float) -> Interval:
    """Return the 95% Wilson score interval of a `proportion`."""
    correction = Z_95**2 / sample_size
    centre = (proportion + correction / 2) / (1 + correction)
    margin = math.sqrt(proportion * (1 - proportion) * correction + correction**2 / 4) / (
        1 + correction
    )
    return 0.0 if proportion == 0 else centre - margin, 1.0 if proportion == 1 else centre + margin


class ClassMetrics(Struct, frozen=True, rename={"row_count": "rows"}):
    row_count: Count
    recall: float | None
    precision: float | None
    f1: float | None
    recall_interval: Interval | None
    precision_interval: Interval | None


class WeightedAccuracy(NamedTuple):
    """The accuracy of a model and of the best constant, with rows weighted by actual class."""

    accuracy: float
    accuracy_interval: Interval
    baseline_class: str
    baseline_accuracy: float
    sample_size: float


class CostMetrics(NamedTuple):
    """The mean cost of a row under a model, and under the cheapest constant."""

    cost: float
    standard_error: float
    baseline_class: str
    baseline_cost: float


class Misclassification(NamedTuple):
    predicted: str
    actual: str
    row_count: Count


def build_cost_matrix(classes: Sequence[str], costs: Sequence[ErrorCost]) -> list[list[float]]:
    """Return `matrix[predicted][actual]`. Its last row, for an empty prediction, is the worst."""
    given = {(entry.predicted, entry.actual): entry.cost for entry in costs}
    matrix = [
        [given.get((predicted, actual), float(predicted != actual)) for actual in classes]
        for predicted in classes
    ]
    return [*matrix, [max(column) or 1.0 for column in zip(*matrix, strict=True)]]


@dataclass(frozen=True)
class ConfusionMatrix:
    """Row weights as `counts[predicted][actual]`, summed over `repeat_count` passes over the rows.

    Attributes:
        unpredicted_counts: The rows with an empty prediction, by actual class. They are errors.
        squared_weights: For sampling weights, the sums of their squares by actual class, and by
            predicted class.
    """

    classes: Sequence[str]
    counts: list[list[Count]]
    unpredicted_counts: list[Count]
    repeat_count: int = 1
    squared_weights: tuple[list[float], list[float]] | None = None

    @cached_property
    def actual_counts(self) -> list[Count]:
        return [sum(column) for column in zip(*self.counts, self.unpredicted_counts, strict=True)]

    @cached_property
    def predicted_counts(self) -> list[Count]:
        return [sum(row) for row in self.counts]

    @cached_property
    def correct_counts(self) -> list[Count]:
        return [row[index] for index, row in enumerate(self.counts)]

    @property
    def _squares(self) -> tuple[Sequence[float], Sequence[float]]:
        return self.squared_weights or (self.actual_counts, self.predicted_counts)

    def _compute_sample_size(self, total: float, squares: float) -> float:
        """Return the effective number of different rows, from their weights' `total`."""
        return total * (total / squares) / self.repeat_count

    @property
    def row_count(self) -> Count:
        return round_count(sum(self.actual_counts) / self.repeat_count)

    @property
    def sample_size(self) -> float:
        return self._compute_sample_size(sum(self.actual_counts), sum(self._squares[0]))

    @property
    def accuracy(self) -> float:
        return min(1.0, sum(self.correct_counts) / sum(self.actual_counts))

    @property
    def accuracy_interval(self) -> Interval:
        return compute_wilson_interval(self.accuracy, self.sample_size)

    @property
    def baseline_class(self) -> str:
        return self.classes[self.actual_counts.index(max(self.actual_counts))]

    @property
    def baseline_accuracy(self) -> float:
        return max(self.actual_counts) / sum(self.actual_counts)

    @property
    def kappa(self) -> float | None:
        total = sum(self.actual_counts)
        chance_agreement = math.sumprod(self.actual_counts, self.predicted_counts)
        return divide_or_none(
            sum(self.correct_counts) * total - chance_agreement, total**2 - chance_agreement
        )

    @cached_property
    def per_class(self) -> dict[str, ClassMetrics]:
        def compute_interval(correct: float, total: float, squares: float) -> Interval | None:
            if not total:
                return None
            sample_size = self._compute_sample_size(total, squares)
            return compute_wilson_interval(correct / total, sample_size)

        return {
            name: ClassMetrics(
                round_count(actual / self.repeat_count),
                divide_or_none(correct, actual),
                divide_or_none(correct, predicted),
                divide_or_none(2 * correct, actual + predicted),
                compute_interval(correct, actual, actual_squares),
                compute_interval(correct, predicted, predicted_squares),
            )
            for name, correct, actual, predicted, actual_squares, predicted_squares in zip(
                self.classes,
                self.correct_counts,
                self.actual_counts,
                self.predicted_counts,
                *self._squares,
                strict=True,
            )
        }

    @property
    def balanced_accuracy(self) -> float | None:
        return average_defined(metrics.recall for metrics in self.per_class.values())

    @property
    def macro_f1(self) -> float | None:
        return average_defined(metrics.f1 for metrics in self.per_class.values())

    def compute_weighted_accuracy(self, class_weight: ClassWeight) -> WeightedAccuracy:
        """Weigh the rows as the `class_weight` option does in training."""
        weights = [
            1 / (count or 1) if isinstance(class_weight, str) else class_weight.get(name, 1.0)
            for name, count in zip(self.classes, self.actual_counts, strict=True)
        ]
        totals = [weight * count for weight, count in zip(weights, self.actual_counts, strict=True)]
        total = math.fsum(totals)
        accuracy = math.sumprod(weights, self.correct_counts) / total
        squares = math.sumprod([weight**2 for weight in weights], self._squares[0])
        sample_size = self._compute_sample_size(total, squares)
        best = max(
            range(len(totals)),
            key=lambda index: (round(totals[index] / total, 12), self.actual_counts[index]),
        )
        interval = compute_wilson_interval(min(accuracy, 1), sample_size)
        return WeightedAccuracy(
            accuracy, interval, self.classes[best], totals[best] / total, sample_size
        )

    def compute_cost(self, costs: Sequence[ErrorCost]) -> CostMetrics:
        """Return the mean costs, where an error that is not in `costs` costs 1."""
        matrix, total = build_cost_matrix(self.classes, costs), sum(self.actual_counts)
        rows = list(zip(matrix, [*self.counts, self.unpredicted_counts], strict=True))
        mean = sum(math.sumprod(row, counts) for row, counts in rows) / total
        squares = sum(
            math.sumprod([(cost - mean) ** 2 for cost in row], counts) for row, counts in rows
        )
        baseline_cost, baseline_class = min(
            (remove_rounding_error(math.sumprod(row, self.actual_counts) / total), name)
            for row, name in zip(matrix, self.classes, strict=False)
        )
        standard_error = math.sqrt(squares / total / self.sample_size)
        return CostMetrics(
            remove_rounding_error(mean), standard_error, baseline_class, baseline_cost
        )

    def find_top_errors(self, max_count: int) -> list[Misclassification]:
        """Return the most frequent off-diagonal cells."""
        errors = [
            Misclassification(self.classes[predicted], self.classes[actual], count)
            for predicted, row in enumerate(self.counts)
            for actual, count in enumerate(row)
            if count and predicted != actual
        ]
        return sorted(errors, key=lambda error: -error.row_count)[:max_count]


@dataclass(frozen=True)
class ClassificationMetrics:
    """`weighted` needs class weights, `cost` needs costs, and the others need probabilities."""

    confusion: ConfusionMatrix
    weighted: WeightedAccuracy | None = None
    cost: CostMetrics | None = None
    brier: float | None = None
    roc_auc: float | None = None

    @property
    def row_count(self) -> Count:
        return self.confusion.row_count

    @property
    def sample_size(self) -> float:
        return self.confusion.sample_size

    def get_values(self) -> dict[str, float | None]:
        """Return the metrics over all classes, by name."""
        confusion = self.confusion
        values = {
            "accuracy": confusion.accuracy,
            "balanced_accuracy": confusion.balanced_accuracy,
            "kappa": confusion.kappa,
            "macro_f1": confusion.macro_f1,
            "brier": self.brier,
            "roc_auc": self.roc_auc,
        }
        return values | ({"cost": self.cost.cost} if self.cost else {})


@dataclass(frozen=True)
class RegressionMetrics:
    """The errors of numeric predictions. `target` has the moments of the actual values."""

    target: Moments
    sample_size: float
    rmse: float
    mae: float
    rmse_standard_error: float

    @property
    def row_count(self) -> Count:
        return self.target.row_count

    @property
    def r2(self) -> float | None:
        ratio = divide_or_none(self.rmse, self.target.deviation)
        return None if ratio is None or ratio > 1e150 else 1 - ratio * ratio

    def get_values(self) -> dict[str, float | None]:
        return {"r2": self.r2, "rmse": self.rmse, "mae": self.mae}


type Metrics = ClassificationMetrics | RegressionMetrics
