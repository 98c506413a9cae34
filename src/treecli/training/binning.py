"""Conversion of attributes to integer codes: one for each value, or for each bin of values.

Code 0 is a missing value, and the other codes follow the order of the values.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from treecli.arrays import BoolArray, FloatArray, IntArray
from treecli.execution import map_parallel
from treecli.preprocessing.dataset import Dataset
from treecli.schema import Attribute

BIN_COUNT = 32
# In a large table, the histogram of an attribute with this many codes has an entry for each.
MAX_DENSE_CODES = 40
MIN_ROWS_FOR_DENSE = 2_000
_GRID_SIZE = 1 << 16
_CHUNK_ROWS = 1 << 16
_HASH_MULTIPLIER = 0x9E3779B97F4A7C15


class AttributeCodes(NamedTuple):
    """One attribute's codes.

    Attributes:
        values: The value of each code. It is `None` if a code is a bin of several values.
        positions: The weight of the rows below the middle of each code's rows.
    """

    codes: IntArray
    values: FloatArray | None
    positions: FloatArray


@dataclass(frozen=True)
class AttributeGroup:
    """Attributes that are searched in the same way.

    Attributes:
        attributes: Their indices in the dataset.
        codes: Shape (len(attributes), row_count). Each is less than `code_count`.
        offsets: Where each attribute's entries start in `values` and `positions`.
        binned_mask: The attributes whose codes are bins, for which `values` are NaN.
        is_ordered: Whether a split is a threshold on the codes.
    """

    attributes: IntArray
    codes: IntArray
    code_count: int
    offsets: IntArray
    values: FloatArray
    positions: FloatArray
    binned_mask: BoolArray
    is_ordered: bool
    is_dense: bool


def compute_positions(sizes: np.ndarray) -> FloatArray:
    return np.asarray(sizes.cumsum() - sizes // 2, np.float64)


def _encode_categories(
    attribute: Attribute, values: FloatArray, weights: FloatArray | None, is_ordered: bool
) -> AttributeCodes:
    code_count = len(attribute.values) + 1
    codes = np.fmax(values, 0).astype(np.min_scalar_type(code_count))
    if not is_ordered:
        return AttributeCodes(codes, np.zeros(code_count), np.zeros(code_count))
    ranks = {value: rank for rank, value in enumerate(attribute.order, 1)}
    codes = np.array([0, *map(ranks.__getitem__, attribute.values)], codes.dtype).take(codes)
    positions = compute_positions(np.bincount(codes, weights, len(ranks) + 1))
    return AttributeCodes(codes, np.arange(len(positions), dtype=np.float64), positions)


def _rank_values(values: FloatArray, weights: FloatArray | None) -> AttributeCodes:
    distinct, indices = np.unique(values, return_inverse=True)
    indices += 1
    if np.isnan(distinct[-1]):
        indices[indices == len(distinct)], distinct = 0, distinct[:-1]
    positions = compute_positions(np.bincount(indices, weights, len(distinct) + 1))
    codes = indices.astype(np.min_scalar_type(len(distinct)))
    return AttributeCodes(codes, np.concatenate([[np.nan], distinct]), positions)


def _select_pivot(values: FloatArray) -> float:
    """Return a finite value that is typical, but depends on neither the order nor the repeats."""
    best_hash, pivot = -1, 0.0
    for start in range(0, len(values), _CHUNK_ROWS):
        chunk = values[start : start + _CHUNK_ROWS]
        hashes = chunk.view(np.uint64) * np.uint64(_HASH_MULTIPLIER)
        if not np.isfinite(chunk[index := hashes.argmax()]):
            index = (hashes * np.isfinite(chunk)).argmax()
        if np.isfinite(chunk[index]) and int(hashes[index]) > best_hash:
            best_hash, pivot = int(hashes[index]), float(chunk[index])
    return pivot


@cache
def _get_grid_order() -> IntArray:
    """Return the first 16 bits of every float32 but NaN, in ascending order of value."""
    infinity = 0x7F80
    return np.concatenate([0x8000 + np.arange(infinity, -1, -1), np.arange(infinity + 1)])


def _bin_values(values: FloatArray, weights: FloatArray | None) -> AttributeCodes:
    """Group the values into about BIN_COUNT bins of equal weight, without sorting them.

    The first 16 bits of a value's distance from a pivot, as a float32, form a monotonic grid that
    is fine near most values, whatever their offset, skew or outliers.
    """
    pivot, cells = _select_pivot(values), np.empty(len(values), np.uint16)
    sizes, distances = np.zeros(_GRID_SIZE), np.empty(4 * _CHUNK_ROWS, np.float32)
    chunks = [
        slice(start, start + len(distances)) for start in range(0, len(values), len(distances))
    ]
    with np.errstate(over="ignore", invalid="ignore"):
        for chunk in chunks:
            buffer = distances[: len(values[chunk])]
            np.subtract(values[chunk], pivot, out=buffer, casting="same_kind")
            np.right_shift(buffer.view(np.uint32), 16, out=cells[chunk], casting="unsafe")
            sizes += np.bincount(
                cells[chunk], None if weights is None else weights[chunk], _GRID_SIZE
            )
    order = _get_grid_order()
    occupied = order[sizes[order] > 0]
    bins = np.arange(len(occupied))
    if len(occupied) > BIN_COUNT:
        middles = sizes[occupied].cumsum() - sizes[occupied] / 2
        quantiles = (middles * (BIN_COUNT / sizes[occupied].sum())).astype(np.int64)
        bins = np.unique(quantiles, return_inverse=True)[1]
    code_by_cell = np.zeros(_GRID_SIZE, np.uint8)
    code_by_cell[occupied] = bins + 1
    codes = np.concatenate([code_by_cell.take(cells[chunk]) for chunk in chunks])
    positions = compute_positions(np.bincount(bins + 1, sizes[occupied], 1))
    if len(occupied) > BIN_COUNT:
        return AttributeCodes(codes, None, positions)
    code_values = np.full(len(positions), np.nan)
    code_values[codes] = values
    is_exact = np.array_equal(code_values.take(codes), values, equal_nan=True)
    return AttributeCodes(codes, code_values if is_exact else None, positions)


def _create_group(
    members: dict[int, AttributeCodes], is_ordered: bool, is_dense: bool
) -> AttributeGroup:
    entries = list(members.values())
    code_counts = np.array([len(entry.positions) for entry in entries])
    values = (
        np.full(len(entry.positions), np.nan) if entry.values is None else entry.values
        for entry in entries
    )
    return AttributeGroup(
        attributes=np.array(list(members)),
        codes=np.array([entry.codes for entry in entries]),
        code_count=int(code_counts.max()),
        offsets=code_counts.cumsum() - code_counts,
        values=np.concatenate(list(values)),
        positions=np.concatenate([entry.positions for entry in entries]),
        binned_mask=np.array([entry.values is None for entry in entries]),
        is_ordered=is_ordered,
        is_dense=is_dense,
    )


def encode_attributes(
    dataset: Dataset,
    weights: FloatArray | None,
    *,
    use_bins: bool,
    use_order: bool,
    thread_count: int,
) -> list[AttributeGroup]:
    """Encode every attribute.

    Args:
        use_bins: Whether a numeric attribute with many values is binned.
        use_order: Whether an ordinal attribute is ordered.
    """
    ordered_flags = [
        attribute.kind != "categorical" or (use_order and bool(attribute.order))
        for attribute in dataset.attributes
    ]

    def encode_attribute(index: int) -> AttributeCodes:
        attribute, values = dataset.attributes[index], dataset.values[index]
        if attribute.kind == "categorical":
            return _encode_categories(attribute, values, weights, ordered_flags[index])
        return _bin_values(values, weights) if use_bins else _rank_values(values, weights)

    is_large = dataset.row_count >= MIN_ROWS_FOR_DENSE
    entries = map_parallel(
        encode_attribute, range(len(dataset.attributes)), thread_count if is_large else 1
    )
    members: dict[tuple[bool, bool], dict[int, AttributeCodes]] = defaultdict(dict)
    for index, entry in enumerate(entries):
        is_dense = is_large and len(entry.positions) <= MAX_DENSE_CODES
        members[ordered_flags[index], is_dense][index] = entry
    return [_create_group(group, *flags) for flags, group in members.items()]
