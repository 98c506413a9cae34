"""The distribution of the tested attributes in the training table, without any row's values."""

import math
from itertools import pairwise
from typing import Annotated

from msgspec import Meta
lazy import numpy as np

from treecli.arrays import FloatArray
from treecli.execution import map_parallel
from treecli.options import Record
from treecli.schema import Attribute
from treecli.tree.structure import Tree
lazy from treecli.preprocessing.dataset import Dataset

type Fraction = Annotated[float, Meta(ge=0, le=1)]

_MAX_BINS = 10
_MIN_ROWS_PER_BIN = 50
_FRACTION_DECIMALS = 8
_MAX_DIGITS = 17


class AttributeProfile(Record, frozen=True, rename={"missing_fraction": "missing"}):
    """One attribute's fractions of the training rows.

    Attributes:
        categories: The fraction of each category that has more than one row.
        edges: Bin i has the numbers above `edges[i - 1]` and at most `edges[i]`.
        fractions: The fraction in each bin.
        low, high: The range of the numbers, rounded outwards.
    """

    missing_fraction: Fraction = 0.0
    categories: dict[str, Fraction] = {}  # noqa: RUF012
    edges: tuple[float, ...] = ()
    fractions: tuple[Fraction, ...] = ()
    low: float | None = None
    high: float | None = None

    def __post_init__(self) -> None:
        if len(self.edges) != max(0, len(self.fractions) - 1) or any(
            left >= right for left, right in pairwise(self.edges)
        ):
            raise ValueError("`edges` must ascend, and be one fewer than `fractions`")


class Profile(Record, frozen=True, rename={"sample_size": "rows"}):
    """`sample_size` is `Dataset.sample_size`, and `attributes` are by name."""

    sample_size: Annotated[float, Meta(gt=0)]
    attributes: dict[str, AttributeProfile]


def _choose_edge(below: float, above: float) -> float:
    """Return the number with the fewest digits between two adjacent distinct values."""
    midpoint = below / 2 + above / 2
    rounded = (float(f"{midpoint:.{digits}g}") for digits in range(1, _MAX_DIGITS + 1))
    return next((edge for edge in rounded if below < edge < above), below)


def _round_range(low: float, high: float) -> tuple[float, float]:
    """Round a range outwards, to two significant digits of its length."""
    if not 1e-300 < high - low < 1e300:
        return low, high
    decimals = 1 - math.floor(math.log10(high - low))
    step, rounded_low, rounded_high = 10.0**-decimals, round(low, decimals), round(high, decimals)
    return (
        rounded_low if rounded_low <= low else round(rounded_low - step, decimals),
        rounded_high if rounded_high >= high else round(rounded_high + step, decimals),
    )


def _profile_numbers(values: FloatArray, dataset: Dataset) -> AttributeProfile:
    if dataset.weights is None:
        values, cumulative = np.sort(values), np.arange(len(values) + 1.0)
    else:
        order = np.lexsort((dataset.weights, values))
        values, cumulative = values[order], np.append(0, dataset.weights[order].cumsum())
    values = values[: np.searchsorted(values, np.nan)]
    present_weight, total = cumulative[len(values)], cumulative[-1]
    missing_fraction = round(float(1 - present_weight / total), _FRACTION_DECIMALS)
    finite = values[np.searchsorted(values, -np.inf, "right") : np.searchsorted(values, np.inf)]
    if not len(values):
        return AttributeProfile(missing_fraction)
    bin_count = min(max(2, int(dataset.sample_size // _MIN_ROWS_PER_BIN)), _MAX_BINS)
    bin_weight = present_weight / bin_count * (1 - 1e-9)
    quantiles = values[np.searchsorted(cumulative, np.arange(1, bin_count) * bin_weight) - 1]
    starts, ends = np.searchsorted(values, quantiles), np.searchsorted(values, quantiles, "right")
    # A value that fills a bin gets its own, or a column of 95% ones would have a single bin.
    is_frequent = cumulative[ends] - cumulative[starts] >= bin_weight
    cuts = sorted({*ends.tolist(), *starts[is_frequent].tolist()} - {0, len(values)})
    cuts = [cut for cut in cuts if np.isfinite(values[cut - 1])]
    fractions = np.diff(cumulative[[0, *cuts, len(values)]]) / total
    low, high = _round_range(*finite[[0, -1]].tolist()) if len(finite) else (None, None)
    return AttributeProfile(
        missing_fraction,
        edges=tuple(_choose_edge(*values[cut - 1 : cut + 1].tolist()) for cut in cuts),
        fractions=tuple(fractions.round(_FRACTION_DECIMALS).tolist()),
        low=low,
        high=high,
    )


def _profile_categories(
    attribute: Attribute, values: FloatArray, dataset: Dataset
) -> AttributeProfile:
    codes = np.fmax(values, 0).astype(np.int64)
    weights = np.bincount(codes, dataset.weights, len(attribute.values) + 1)
    row_counts = weights
    if dataset.weights is not None and dataset.weight_kind == "sampling":
        row_counts = np.bincount(codes, minlength=len(weights))
    missing_fraction, *fractions = (weights / weights.sum()).round(_FRACTION_DECIMALS).tolist()
    categories = {
        name: fraction
        for name, fraction, count in zip(attribute.values, fractions, row_counts[1:], strict=True)
        if count > 1
    }
    return AttributeProfile(missing_fraction, categories)


def build_profile(tree: Tree, dataset: Dataset, thread_count: int = 1) -> Profile:
    """Return the profile of the attributes that `tree` tests, from its training `dataset`."""

    def profile_attribute(name: str) -> AttributeProfile:
        index = dataset.attribute_indices[name]
        attribute, values = dataset.attributes[index], dataset.values[index]
        if attribute.kind == "categorical":
            return _profile_categories(attribute, values, dataset)
        return _profile_numbers(values, dataset)

    names = sorted(attribute.name for attribute in tree.tested_attributes)
    profiles = map_parallel(profile_attribute, names, thread_count)
    return Profile(float(dataset.sample_size), dict(zip(names, profiles, strict=True)))


def find_out_of_range(profile: AttributeProfile | None, values: FloatArray) -> np.ndarray:
    """Return the mask of the `values` outside the training range, all False if that is unknown."""
    if profile is None or profile.low is None or profile.high is None:
        return np.zeros(len(values), np.bool_)
    return (values < profile.low) | (values > profile.high)
