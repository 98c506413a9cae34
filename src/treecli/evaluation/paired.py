"""The difference in a metric between two models on the same rows, and its 95% interval.

Each row's influence on the metric is its derivative with respect to the row's weight. The
difference's variance is that of the mean of the rows' differences in influence: the delta method.
For a mean over rows, such as accuracy, the interval is that of the paired t-test.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from treecli.arrays import FloatArray, IntArray
from treecli.evaluation.gates import MetricName
from treecli.evaluation.metrics import (
    ConfusionMatrix,
    Interval,
    RegressionMetrics,
    build_cost_matrix,
    compute_t_quantile,
    remove_rounding_error,
)
from treecli.options import ErrorCost, WeightKind


class ScoredCells(NamedTuple):
    """One model's predictions for cells of rows that are identical for both models.

    Attributes:
        actual, predicted: Each cell's indices in the confusion matrix's classes.
        node_probabilities: Shape (node_count, class_count), with NaN for a class that the model
            lacks. Cell i has the row `node_ids[i]`.
    """

    actual: IntArray
    predicted: IntArray
    weights: FloatArray
    node_ids: IntArray
    node_probabilities: FloatArray | None


def compute_interval(difference: float, variance: float, sample_size: float) -> Interval | None:
    """Return the interval of a `difference` whose `variance` lacks Bessel's correction."""
    if sample_size < 2 or not math.isfinite(variance):
        return None
    degrees = sample_size - 1
    margin = compute_t_quantile(degrees) * math.sqrt(max(0, variance) * sample_size / degrees)
    return remove_rounding_error(difference - margin), remove_rounding_error(difference + margin)


def _compute_confusion_influence(
    name: MetricName, confusion: ConfusionMatrix, cells: ScoredCells
) -> FloatArray:
    total = sum(confusion.actual_counts)
    correct, actual, predicted = (
        np.array(counts, np.float64) / total
        for counts in (
            confusion.correct_counts,
            confusion.actual_counts,
            confusion.predicted_counts,
        )
    )
    # The derivatives with respect to each class's correct, actual and predicted fraction.
    if name.metric == "accuracy":
        gradients = np.outer([1, 0, 0], np.ones(len(actual)))
    elif name.metric == "kappa":
        disagreement = 1 - actual @ predicted
        slope = (correct.sum() - 1) / disagreement**2
        gradients = np.stack(
            [np.full(len(actual), 1 / disagreement), slope * predicted, slope * actual]
        )
    else:  # A class's metric is correct / (actual_factor * actual + predicted_factor * predicted).
        actual_factor = {"recall": 1, "balanced_accuracy": 1, "precision": 0}.get(name.metric, 0.5)
        denominators = actual_factor * actual + (1 - actual_factor) * predicted
        is_used = denominators > 0
        if name.class_name is not None:
            is_used &= np.arange(len(actual)) == confusion.classes.index(name.class_name)
        inverses = is_used / np.where(is_used, denominators, 1)
        slopes = -correct * inverses**2
        gradients = np.stack([inverses, actual_factor * slopes, (1 - actual_factor) * slopes])
        gradients /= is_used.sum()
    influence: FloatArray = (
        gradients[0, cells.actual] * (cells.actual == cells.predicted)
        + gradients[1, cells.actual]
        + gradients[2, cells.predicted]
    )
    return influence


def _compute_auc_influence(cells: ScoredCells, node_probabilities: FloatArray) -> FloatArray:
    """Return the influences on the mean one-vs-rest AUC, which give DeLong's variance."""
    fractions = cells.weights / cells.weights.sum()
    influence, class_count = np.zeros(len(fractions)), 0
    for label, scores in enumerate(node_probabilities.T):
        is_positive = cells.actual == label
        if np.isnan(scores[0]) or is_positive.all() or not is_positive.any():
            continue
        ranks = np.unique(scores, return_inverse=True)[1][cells.node_ids]
        positives = np.bincount(ranks, fractions * is_positive)
        negatives = np.bincount(ranks, fractions * ~is_positive)
        below = (negatives.cumsum() - negatives / 2) / negatives.sum()
        above = 1 - (positives.cumsum() - positives / 2) / positives.sum()
        auc = positives @ below / positives.sum()
        influence += np.where(
            is_positive,
            (below[ranks] - auc) / positives.sum(),
            (above[ranks] - auc) / negatives.sum(),
        )
        class_count += 1
    return influence / class_count


def compute_class_influence(
    name: MetricName, confusion: ConfusionMatrix, cells: ScoredCells, costs: Sequence[ErrorCost]
) -> FloatArray:
    """Return each cell's influence, up to a constant, on a metric that is defined."""
    if name.metric == "cost":
        matrix = np.array(build_cost_matrix(confusion.classes, costs))
        return matrix.take(cells.predicted * len(confusion.classes) + cells.actual)
    if name.metric not in ("brier", "roc_auc"):
        return _compute_confusion_influence(name, confusion, cells)
    assert cells.node_probabilities is not None
    if name.metric == "roc_auc":
        return _compute_auc_influence(cells, cells.node_probabilities)
    probabilities = np.nan_to_num(cells.node_probabilities)
    squares: FloatArray = (probabilities**2).sum(1)[cells.node_ids]
    return squares - 2 * probabilities[cells.node_ids, cells.actual]


class PairedErrors:
    """Accumulates what the variance of a difference in `metric` needs: r2, rmse or mae.

    A row's difference in influence is linear in five features: 1, the baseline's loss, the
    difference of the losses, the target and its square. So their second moments suffice.
    """

    def __init__(self, metric: str) -> None:
        self._metric = metric
        self._pivot = self._scale = 0.0  # These keep the fourth powers precise and finite.
        self._products = np.zeros((2, 5, 5))  # Summed with the weights, and with their squares.

    def add_rows(
        self,
        actual: FloatArray,
        baseline: FloatArray,
        candidate: FloatArray,
        weights: FloatArray | None,
    ) -> None:
        if not self._scale:
            self._pivot = float(baseline.mean())
            self._scale = float(np.abs(actual - self._pivot).max()) or abs(self._pivot) or 1.0
        power = 1 if self._metric == "mae" else 2
        with np.errstate(over="ignore", invalid="ignore"):
            first, second = (
                np.abs((values - actual) / self._scale) ** power for values in (baseline, candidate)
            )
            offsets = (actual - self._pivot) / self._scale
            features = np.stack([np.ones(len(actual)), first, second - first, offsets, offsets**2])
            if weights is None:
                self._products += features @ features.T
            else:
                weighted = features * weights
                self._products += np.stack([weighted @ features.T, weighted @ weighted.T])

    def compute_variance(
        self, baseline: RegressionMetrics, candidate: RegressionMetrics, weight_kind: WeightKind
    ) -> float:
        """Return the variance of the difference, for a metric that is defined."""
        total, scale = self._products[0, 0, 0], self._scale
        with np.errstate(all="ignore"):
            means = self._products[0, 0] / total
            if self._metric == "mae":
                coefficients = np.array([0, 0, scale, 0, 0])
            elif self._metric == "rmse":
                first, second = (
                    scale * (scale / (2 * metrics.rmse)) if metrics.rmse else 0
                    for metrics in (baseline, candidate)
                )
                coefficients = np.array([0, second - first, second, 0, 0])
            else:
                variance = (baseline.target.deviation / scale) ** 2
                difference = -means[2] / variance
                coefficients = (
                    np.array([0, 0, -1, 2 * means[3] * difference, -difference]) / variance
                )
            coefficients[0] = -coefficients @ means
            products = self._products[int(weight_kind == "sampling")]
            return float(coefficients @ products @ coefficients / total**2)
