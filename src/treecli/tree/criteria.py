"""Impurity criteria over additive statistics.

For classes, the statistics of some rows are the weight of each class. For a numeric target they
are the weight and the weighted sum. A node's statistics are therefore the sum of its children's.
Importing this module does not import numpy.
"""

import math
from collections.abc import Iterable
from functools import cache
from typing import Protocol

lazy import numpy as np

from treecli.arrays import FloatArray
from treecli.options import CriterionName

TIE_TOLERANCE = 1e-12
TERM_TABLE_SIZE = 1 << 17  # Integer statistics must be below this.
_MIN_WEIGHT = 1e-300


class Criterion(Protocol):
    """An impurity.

    The array methods take `statistics` on axis 0, and `factors` that broadcast against them: the
    class weights or `None`, or for the variance the node's mean and the scale of its gains.

    Attributes:
        name: The key under which views look up their labels.
        is_in_bits: Whether gains are in bits, and so comparable with a description length.
    """

    name: str
    is_in_bits: bool

    def compute_term(self, weight: float, total_weight: float) -> float:
        """Return what a class with `weight`, or a squared error, adds to a node's impurity."""

    def count_rows(self, statistics: np.ndarray) -> np.ndarray:
        """Return the sum of the row weights."""

    def compute_weights(self, statistics: np.ndarray, factors: FloatArray | None) -> np.ndarray:
        """Return the sum of the row weights times the class weights."""

    def compute_purities(self, statistics: np.ndarray, factors: FloatArray | None) -> FloatArray:
        """Return minus the impurity times the weight, without a part that cancels in any gain."""


@cache
def _get_term_table() -> FloatArray:
    return compute_entropy_terms(np.arange(TERM_TABLE_SIZE, dtype=np.float64))


def compute_entropy_terms(weights: np.ndarray) -> FloatArray:
    """Return w·log2(w) for each weight. Integers are looked up, which is several times as fast."""
    if weights.dtype.kind == "i":
        return np.asarray(_get_term_table().take(weights))
    terms: FloatArray = np.log2(np.maximum(weights, _MIN_WEIGHT))
    terms *= weights
    return terms


class ClassCriterion:
    """An impurity that depends on a sum of one term for each class."""

    def count_rows(self, statistics: np.ndarray) -> np.ndarray:
        return np.asarray(statistics.sum(0))

    def compute_weights(self, statistics: np.ndarray, factors: FloatArray | None) -> np.ndarray:
        return self.count_rows(statistics if factors is None else statistics * factors)


class Entropy(ClassCriterion):
    name, is_in_bits = "entropy", True

    def compute_term(self, weight: float, total_weight: float) -> float:
        return weight / total_weight * math.log2(total_weight / weight) if weight else 0.0

    def compute_impurity(self, statistics: Iterable[float]) -> float:
        """Return one node's impurity, as a reader would compute it. An empty node's is 0."""
        total_weight = sum(weights := list(statistics))
        return sum((self.compute_term(weight, total_weight) for weight in weights), 0.0)

    def compute_purities(self, statistics: np.ndarray, factors: FloatArray | None) -> FloatArray:
        terms = compute_entropy_terms(statistics)
        if factors is not None:  # (w·n)·log2(w·n) is w·n·log2(n) plus a part that is linear in n.
            terms *= factors
        purities: FloatArray = terms.sum(0)
        purities -= compute_entropy_terms(self.compute_weights(statistics, factors))
        return purities


class Gini(ClassCriterion):
    name, is_in_bits = "gini", False

    def compute_term(self, weight: float, total_weight: float) -> float:
        return (weight / total_weight) ** 2 if weight else 0.0

    def compute_impurity(self, statistics: Iterable[float]) -> float:
        if not (total_weight := sum(weights := list(statistics))):
            return 0.0
        return 1 - sum(self.compute_term(weight, total_weight) for weight in weights)

    def compute_purities(self, statistics: np.ndarray, factors: FloatArray | None) -> FloatArray:
        weighted = statistics if factors is None else statistics * factors
        purities: FloatArray = np.square(weighted).sum(0) / np.maximum(weighted.sum(0), _MIN_WEIGHT)
        return purities


class Variance:
    name, is_in_bits = "variance", True

    def compute_term(self, weight: float, total_weight: float) -> float:
        return weight / total_weight

    def count_rows(self, statistics: np.ndarray) -> np.ndarray:
        return np.asarray(statistics[0])

    def compute_weights(self, statistics: np.ndarray, factors: FloatArray | None) -> np.ndarray:
        return self.count_rows(statistics)

    def compute_purities(self, statistics: np.ndarray, factors: FloatArray | None) -> FloatArray:
        assert factors is not None
        (weights, sums), (means, scales) = statistics, factors
        purities: FloatArray = np.square(sums - weights * means)
        purities *= scales
        purities /= np.maximum(weights, _MIN_WEIGHT)
        return purities


ENTROPY, GINI, VARIANCE = Entropy(), Gini(), Variance()


def get_criterion(name: CriterionName | None) -> Entropy | Gini | Variance:
    """Return the impurity that the `criterion` option uses. Gain ratio uses entropy."""
    return VARIANCE if name == "variance" else GINI if name == "gini" else ENTROPY
