"""The size, mean and spread of a numeric target over some rows."""

import math
from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta

from treecli.arrays import FloatArray
from treecli.options import Record

# A number of rows, or the sum of their weights. It is an integer if the weights are.
type Count = Annotated[int, Meta(ge=0, le=10**18)] | Annotated[float, Meta(ge=0, le=1e300)]

_SIGNIFICANT_DIGITS = 12


def round_count(weight: float) -> Count:
    """Return a sum of weights without its rounding errors, and as an `int` if it is an integer."""
    rounded = weight if float(weight).is_integer() else float(f"{weight:.{_SIGNIFICANT_DIGITS}g}")
    return int(rounded) if float(rounded).is_integer() and rounded <= 10**18 else float(rounded)


class Moments(Record, frozen=True, rename={"row_count": "rows"}):
    """`deviation` is the population standard deviation. Without rows, all fields are 0."""

    row_count: Count
    mean: float
    deviation: Annotated[float, Meta(ge=0)]

    @property
    def variance(self) -> float:
        return self.deviation * self.deviation


def compute_moments(values: FloatArray, weights: FloatArray | None) -> Moments:
    """Return the moments of `values`, which do not depend on their order. It sorts `values`."""
    if not len(values):
        return Moments(0, 0.0, 0.0)
    if weights is None:
        values.sort()

    def sum_terms(terms: FloatArray) -> float:
        if weights is not None:
            (terms := terms * weights).sort()
        return float(terms.sum())

    total = len(values) if weights is None else sum_terms(values * 0 + 1)
    # Subtracting the minimum keeps the digits of a target such as 1e9 plus noise.
    offsets = values - (minimum := float(values.min()))
    mean_offset = sum_terms(offsets) / total
    variance = sum_terms((offsets - mean_offset) ** 2) / total
    return Moments(round_count(total), minimum + mean_offset, math.sqrt(variance))


def merge_moments(parts: Sequence[Moments]) -> Moments:
    """Return the moments of the union of disjoint sets of rows."""
    if not (parts := [part for part in parts if part.row_count]):
        return Moments(0, 0.0, 0.0)
    total, pivot = sum(part.row_count for part in parts), parts[0].mean
    mean = pivot + sum(part.row_count * (part.mean - pivot) for part in parts) / total
    squares = sum(part.row_count * (part.variance + (part.mean - mean) ** 2) for part in parts)
    return Moments(round_count(total), mean, math.sqrt(squares / total))
