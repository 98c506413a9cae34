"""Type aliases and helpers for numpy arrays. Importing this module does not import numpy."""

import math
from typing import Any

lazy import numpy as np
lazy from numpy.typing import NDArray

type FloatArray = NDArray[np.float64]
type IntArray = NDArray[np.integer[Any]]
type BoolArray = NDArray[np.bool_]
type RecordArray = NDArray[np.void]

_EXACT_BITS = 52


def count_pairs(
    first: IntArray, second: IntArray, second_bound: int
) -> tuple[IntArray, IntArray, IntArray]:
    """Return the distinct (first, second) pairs as two arrays, and the count of each pair.

    Every value of `second` must be less than `second_bound`.
    """
    pairs, counts = np.unique(first.astype(np.int64) * second_bound + second, return_counts=True)
    return pairs // second_bound, pairs % second_bound, counts


def sort_indices(groups: IntArray, group_count: int) -> IntArray:
    """Return the stable argsort of `groups`, which is a radix sort if they fit in 16 bits."""
    return np.argsort(groups.astype(np.min_scalar_type(group_count), copy=False), kind="stable")


def quantize_terms(terms: FloatArray, frequencies: FloatArray | None = None) -> FloatArray:
    """Round `terms` to the finest binary grid on which any sum of them is exact.

    Such a sum does not depend on the order of the terms. Each may occur `frequencies` times.
    """
    magnitudes = np.abs(terms) if frequencies is None else np.abs(terms) * frequencies
    # The factor keeps the total's own rounding error from changing its exponent for integers.
    exponent = math.frexp(1.001 * float(magnitudes.sum()))[1] - _EXACT_BITS
    quantized: FloatArray = np.ldexp(np.rint(np.ldexp(terms, -exponent)), exponent)
    return quantized
