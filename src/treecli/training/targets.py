"""The target of training as additive statistics, and the losses that follow from them.

Every term is rounded to a grid on which sums are exact, so no result depends on the order of the
rows, and a frequency gives the same statistics as repeated rows. Node statistics have the shape
(node_count, statistic_count).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from treecli.arrays import BoolArray, FloatArray, IntArray, quantize_terms
from treecli.options import Hyperparameters
from treecli.preprocessing.dataset import Dataset
from treecli.training.leaf_values import (
    apply_weights,
    choose_labels,
    compute_class_weights,
    compute_expected_costs,
    factor_costs,
    normalize_weights,
)

# A sampling weight is a multiple of this, after scaling to the effective sample size.
_WEIGHT_RESOLUTION = 2.0**-24
# Under `auto`, the search clips a target this far beyond the range of all but its extreme rows.
OUTLIER_FENCE = 0.25
_MIN_EXTREME_ROWS, _MIN_ROWS_FOR_CLIPPING = 2, 20
# Below this fraction of the table's variance, a node's variance is mostly rounding error.
MIN_VARIANCE_FRACTION = 1e-9
_MAX_REPEATED_ROWS = 10**8  # With more, one grid for all the copies would be too coarse.
BITS_PER_VARIANCE = 1 / (2 * math.log(2))  # The Gaussian log loss of a squared standard error.


class RowTerms(NamedTuple):
    """What each of some rows adds to the statistics: each of `channels` to its label's entry.

    A channel of `None` is 1 for every row. There are several labels or several channels.
    """

    labels: IntArray | None
    label_count: int
    channels: tuple[FloatArray | None, ...]

    def take_rows(self, rows: IntArray) -> RowTerms:
        def take_array(array: np.ndarray | None) -> np.ndarray | None:
            return None if array is None else array.take(rows)

        return RowTerms(
            take_array(self.labels), self.label_count, tuple(map(take_array, self.channels))
        )

    def select_searched(self) -> RowTerms:
        """Return the terms without a numeric target's squares, which cancel in every gain."""
        return self._replace(channels=self.channels[:2])

    def sum_groups(self, groups: IntArray, group_count: int) -> np.ndarray:
        """Return the statistics of each group of rows, shape (statistic_count, group_count)."""
        size = self.label_count * group_count
        if self.labels is not None:
            dtype = np.uint16 if size < 1 << 16 else np.intp  # Narrow arithmetic is faster.
            indices: np.ndarray = np.multiply(
                self.labels, group_count, dtype=dtype, casting="unsafe"
            )
            groups = np.add(indices, groups, out=indices, casting="unsafe")
        groups = groups.astype(np.intp, copy=False)
        sums = [np.bincount(groups, channel, size) for channel in self.channels]
        return sums[0].reshape(-1, group_count) if len(sums) == 1 else np.array(sums)


@dataclass(frozen=True)
class ClassTarget:
    """Classes. A node's statistics are the weight of the rows of each class.

    Attributes:
        weights: Each row's weight as evidence, or `None` if all are 1. It is 0 in a held-out row.
        relative_costs: By (actual, predicted) class, the factor on an error's weight, if any.
    """

    labels: IntArray
    weights: FloatArray | None
    class_weights: FloatArray
    relative_costs: FloatArray | None = None

    @cached_property
    def is_weighted(self) -> bool:
        return bool((self.class_weights != 1).any())

    @property
    def terms(self) -> RowTerms:
        return RowTerms(self.labels, len(self.class_weights), (self.weights,))

    def with_weights(self, weights: FloatArray | None) -> Self:
        return replace(self, weights=weights)

    def count_rows(self, statistics: np.ndarray) -> np.ndarray:
        return np.asarray(statistics.sum(1))

    def compute_weights(self, statistics: np.ndarray) -> np.ndarray:
        return self.count_rows(apply_weights(statistics, self.class_weights))

    def count_classes(self, statistics: np.ndarray) -> IntArray:
        return np.asarray(np.count_nonzero(statistics, axis=1))

    def compute_factors(self, statistics: np.ndarray) -> FloatArray | None:
        """Return the `Criterion` factors of each node, shape (factor_count, node_count)."""
        return np.broadcast_to(self.class_weights, statistics.shape).T if self.is_weighted else None

    def find_impure(self, statistics: np.ndarray, get_rows: Callable[[int], IntArray]) -> BoolArray:
        return self.count_classes(statistics) > 1

    def choose_labels(self, statistics: np.ndarray, preferred: IntArray | None = None) -> IntArray:
        return choose_labels(statistics, self.class_weights, preferred, self.relative_costs)

    def compute_errors(self, statistics: np.ndarray) -> FloatArray:
        """Return the weight, or the cost, of each node's misclassified rows."""
        weighted = apply_weights(statistics, self.class_weights)
        if self.relative_costs is None:
            return np.asarray(weighted.sum(1) - weighted.max(1), np.float64)
        return np.asarray(compute_expected_costs(weighted, self.relative_costs).min(1))

    def compute_held_out_errors(self, held_out: np.ndarray, labels: IntArray) -> FloatArray:
        """Return the errors of predicting `labels` for the rows with the statistics `held_out`."""
        costs = compute_expected_costs(held_out * self.class_weights, self.relative_costs)
        return np.asarray(costs[np.arange(len(labels)), labels])


@dataclass(frozen=True)
class NumericTarget:
    """Numbers. A node's statistics are its weight, its weighted sum and its sum of squares.

    Attributes:
        values: Each row's target, centred, scaled by a power of two and perhaps clipped.
        weights: As in `ClassTarget`.
        has_frequencies: Whether the weights are integers that stand for repeated rows.
    """

    values: FloatArray
    weights: FloatArray | None
    has_frequencies: bool

    @cached_property
    def terms(self) -> RowTerms:
        def weight_terms(terms: FloatArray) -> FloatArray:
            if self.weights is None:
                return quantize_terms(terms)
            if self.has_frequencies:
                return quantize_terms(terms, self.weights) * self.weights
            return quantize_terms(terms * self.weights)

        return RowTerms(None, 1, (self.weights, *map(weight_terms, (self.values, self.values**2))))

    @cached_property
    def variance(self) -> float:
        """The variance of all the rows, or 1 if they are equal."""
        statistics = self.terms.sum_groups(np.zeros(len(self.values), np.intp), 1).T
        return float(self.compute_errors(statistics)[0] / statistics[0, 0]) or 1.0

    def with_weights(self, weights: FloatArray | None) -> Self:
        return replace(self, weights=weights)

    def count_rows(self, statistics: np.ndarray) -> np.ndarray:
        return statistics[:, 0]

    def compute_weights(self, statistics: np.ndarray) -> np.ndarray:
        return statistics[:, 0]

    def count_classes(self, statistics: np.ndarray) -> IntArray:
        """Return 2 for each node: a mean has as many degrees of freedom as two classes."""
        return np.full(len(statistics), 2)

    def compute_means(self, statistics: np.ndarray) -> FloatArray:
        return np.asarray(statistics[:, 1] / statistics[:, 0])

    def compute_variances(self, statistics: np.ndarray) -> FloatArray:
        variances = self.compute_errors(statistics) / statistics[:, 0]
        return np.asarray(np.maximum(variances, MIN_VARIANCE_FRACTION * self.variance))

    def compute_factors(self, statistics: np.ndarray) -> FloatArray:
        """Return each node's mean, and the factor that converts its squared errors to bits."""
        scales = BITS_PER_VARIANCE / self.compute_variances(statistics)
        return np.array([self.compute_means(statistics), scales])

    def find_impure(self, statistics: np.ndarray, get_rows: Callable[[int], IntArray]) -> BoolArray:
        # Rounding hides whether a very small variance is 0.
        mask = self.compute_variances(statistics) > 1e3 * MIN_VARIANCE_FRACTION * self.variance
        for node in np.flatnonzero(~mask).tolist():
            mask[node] = len(rows := get_rows(node)) > 1 and np.ptp(self.values[rows]) > 0
        return mask

    def compute_errors(self, statistics: np.ndarray) -> FloatArray:
        """Return each node's sum of squared errors."""
        weights, sums, squares = statistics.T
        return np.asarray(np.maximum(squares - sums * sums / weights, 0))

    def compute_held_out_errors(self, held_out: np.ndarray, means: FloatArray) -> FloatArray:
        weights, sums, squares = held_out.T
        return np.asarray(squares - 2 * means * sums + means * means * weights)


type Target = ClassTarget | NumericTarget


def compute_evidence_weights(dataset: Dataset) -> FloatArray | None:
    """Return the row weights, scaled to sum to `dataset.sample_size`, or `None` if all are 1."""
    weights = dataset.weights
    if weights is not None and dataset.weight_kind == "sampling":
        relative = quantize_terms(weights / weights.max())
        steps = np.rint(relative * (dataset.sample_size / relative.sum() / _WEIGHT_RESOLUTION))
        weights = np.maximum(steps, 1) * _WEIGHT_RESOLUTION
    return None if weights is None or (weights == 1).all() else weights


def _select_order_statistics(
    values: FloatArray, weights: FloatArray | None, ranks: list[int]
) -> list[float]:
    """Return the values with these `ranks`, from 0, as if each occurred as often as its weight."""
    if weights is None:
        return list(np.sort(values)[ranks].tolist())
    order = np.argsort(values)
    positions = np.searchsorted(weights[order].cumsum(), ranks, "right")
    return list(values[order[np.minimum(positions, len(order) - 1)]].tolist())


def _standardize_values(dataset: Dataset, weights: FloatArray | None, clips: bool) -> FloatArray:
    assert dataset.targets is not None
    size, halves = int(dataset.sample_size), dataset.targets / 2  # Differences cannot overflow.
    extreme_count = max(_MIN_EXTREME_ROWS, int(size ** (1 / 3) / 3))
    extreme_count *= clips and size >= _MIN_ROWS_FOR_CLIPPING
    ranks = [extreme_count, size // 2, size - 1 - extreme_count]
    low, median, high = _select_order_statistics(halves, weights, ranks)
    if extreme_count:
        margin = OUTLIER_FENCE * (high - low)
        halves = np.clip(halves, low - margin, high + margin)
    centred = halves - median
    return np.asarray(np.ldexp(centred, -math.frexp(np.abs(centred).max())[1]))


def create_target(dataset: Dataset, hyperparameters: Hyperparameters) -> Target:
    weights = compute_evidence_weights(dataset)
    if dataset.targets is not None:
        values = _standardize_values(dataset, weights, clips=hyperparameters.algorithm == "auto")
        has_frequencies = (
            dataset.weight_kind == "frequency" and dataset.sample_size <= _MAX_REPEATED_ROWS
        )
        return NumericTarget(values, weights, has_frequencies)
    class_count = len(dataset.classes)
    class_sizes = np.bincount(dataset.labels, weights, class_count)
    class_weights = compute_class_weights(
        dataset.classes, class_sizes, hyperparameters.class_weight
    )
    mean_costs, relative_costs = factor_costs(dataset.classes, hyperparameters.cost)
    if hyperparameters.cost:
        class_weights = normalize_weights(class_weights * mean_costs, class_sizes)
    labels = dataset.labels.astype(np.min_scalar_type(class_count))
    return ClassTarget(labels, weights, class_weights, relative_costs)
