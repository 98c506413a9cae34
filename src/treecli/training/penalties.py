"""The complexity penalties, which growing and pruning share."""

import numpy as np

from treecli.arrays import FloatArray, IntArray

# The size penalty of `auto`, in bits per leaf, at the reference row count and noise rate.
SIZE_PENALTY_BITS = 9.7
REFERENCE_ROW_COUNT, ROW_COUNT_EXPONENT = 1000, 0.15
REFERENCE_NOISE_RATE, NOISE_RATE_EXPONENT = 0.2, 0.6

# A regression leaf must explain this fraction of the noise, at the reference row count.
LEAF_NOISE_FRACTION, LEAF_NOISE_EXPONENT = 0.003, 0.3
# This fraction of the variance always counts as noise, so that a smooth target gives a small tree.
MIN_NOISE_FRACTION = 0.1

# The leaf penalty of error-based pruning, in errors per unit of noise rate.
LEAF_PENALTY_ERRORS, LEAF_PENALTY_EXPONENT = 6.0, 0.25


def compute_size_penalty(noise_rate: float, row_count: float) -> float:
    """Return the bits that each additional leaf costs under `auto`."""
    row_factor = (row_count / REFERENCE_ROW_COUNT) ** ROW_COUNT_EXPONENT
    noise_factor = (max(noise_rate, 0) / REFERENCE_NOISE_RATE) ** NOISE_RATE_EXPONENT
    return float(SIZE_PENALTY_BITS * row_factor * noise_factor)


def compute_variance_penalty(noise_variance: float, variance: float, row_count: float) -> float:
    """Return the squared error that each additional leaf of a regression tree costs."""
    noise_variance += MIN_NOISE_FRACTION * variance
    row_factor = (row_count / REFERENCE_ROW_COUNT) ** LEAF_NOISE_EXPONENT
    return float(LEAF_NOISE_FRACTION * REFERENCE_ROW_COUNT * noise_variance * row_factor)


def compute_leaf_penalty(noise_rate: float, row_count: float) -> float:
    """Return the complexity penalty of a leaf, in errors."""
    row_factor = (row_count / REFERENCE_ROW_COUNT) ** LEAF_PENALTY_EXPONENT
    return float(LEAF_PENALTY_ERRORS * noise_rate * row_factor)


def compute_chance_bits(class_counts: IntArray) -> FloatArray:
    """Return the bits that any split of each node gains by chance from its classes beyond two."""
    bits: FloatArray = np.maximum(class_counts - 2.0, 0)
    return bits


def compute_design_effects(counts: np.ndarray, class_weights: FloatArray) -> FloatArray:
    """Return the factor by which `class_weights` inflate the gain of a random split of each node.

    This is the first-order Rao-Scott correction. A weighted gain divided by it is comparable with
    a description length.

    Args:
        counts: Unweighted, shape (node_count, class_count).
    """
    if (class_weights == 1).all():
        return np.ones(len(counts))
    weighted, is_present = counts * class_weights, counts > 0
    fractions = weighted / weighted.sum(1, keepdims=True)
    degrees_of_freedom = is_present.sum(1) - 1
    variances = (is_present * class_weights * (1 - fractions)).sum(1)
    return np.asarray(
        np.where(degrees_of_freedom > 0, variances / np.maximum(degrees_of_freedom, 1), 1)
    )
