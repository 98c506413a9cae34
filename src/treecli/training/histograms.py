"""Histograms: the statistics of each node's rows for each code of an attribute.

The passes over the rows are here. Scoring reads only histograms, so it is the same for exact and
binned attributes, and for every kind of target.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from treecli.arrays import BoolArray, FloatArray, IntArray, sort_indices
from treecli.training.binning import compute_positions
from treecli.training.targets import RowTerms
from treecli.tree.criteria import Criterion

_CHUNK_CELLS = 1 << 16  # Arrays of this length stay in the CPU cache.
_WINDOW_GROUPS = 48


def compute_starts(lengths: IntArray) -> IntArray:
    return np.asarray(lengths.cumsum() - lengths)


def expand_ranges(starts: IntArray, lengths: IntArray) -> IntArray:
    """Return the concatenation of `range(start, start + length)` for each pair."""
    return np.asarray(np.arange(lengths.sum()) + (starts - compute_starts(lengths)).repeat(lengths))


@dataclass(frozen=True)
class Histograms:
    """Several histograms, as consecutive segments of their nonempty cells.

    Attributes:
        statistics: Shape (statistic_count, cell_count).
        codes: Each cell's code.
        starts: Each histogram's first cell.
        factors: Each histogram's `Criterion` factors, shape (factor_count, histogram_count).
        min_sizes: The minimum size of a branch in each histogram, if there is one.
        last_codes: If a cell may span several codes, the last of them.
    """

    statistics: np.ndarray
    codes: IntArray
    starts: IntArray
    factors: FloatArray | None = None
    min_sizes: FloatArray | None = None
    last_codes: IntArray | None = None

    @classmethod
    def from_dense(cls, dense: np.ndarray, criterion: Criterion) -> Self:
        """Convert an array with the statistics on its first axis and the codes on its last."""
        statistics, code_count = dense.reshape(len(dense), -1), dense.shape[-1]
        cells = np.flatnonzero(criterion.count_rows(statistics) > 0)
        bases = np.arange(0, statistics.shape[1], code_count)
        starts = np.searchsorted(cells, bases)
        codes = cells - bases.repeat(np.diff(starts, append=len(cells)))
        return cls(statistics.take(cells, axis=1), codes, starts)

    @cached_property
    def lengths(self) -> IntArray:
        lengths = np.empty_like(self.starts)
        lengths[:-1], lengths[-1] = self.starts[1:], len(self.codes)
        return lengths - self.starts

    @cached_property
    def totals(self) -> np.ndarray:
        sums = np.add.reduceat(self.statistics.ravel(), self.flat_starts)
        return sums.reshape(len(self.statistics), -1)

    @cached_property
    def flat_starts(self) -> IntArray:
        """`starts` in the flattened statistics. Along one of two axes, numpy would hold the GIL."""
        return np.asarray(
            (np.arange(0, self.statistics.size, len(self.codes))[:, None] + self.starts).ravel()
        )

    def repeat_values(self, values: np.ndarray) -> np.ndarray:
        """Convert values with a histogram on their last axis to values for each cell."""
        return values.repeat(self.lengths, axis=-1)

    def take_cells(self, histograms: IntArray, cells: IntArray) -> Histograms:
        """Return some `histograms`, perhaps repeated. `cells` permutes the cells of each."""
        return Histograms(
            self.statistics.take(cells, axis=1),
            self.codes.take(cells),
            compute_starts(self.lengths[histograms]),
            None if self.factors is None else self.factors[:, histograms],
            None if self.min_sizes is None else self.min_sizes[histograms],
            None if self.last_codes is None else self.last_codes.take(cells),
        )


class NodeRows(NamedTuple):
    """The rows of some nodes, concatenated, with the number of rows and the index of each node."""

    rows: IntArray
    lengths: IntArray
    node_ids: IntArray

    @classmethod
    def from_nodes(cls, rows_by_node: list[IntArray], nodes: IntArray) -> Self:
        parts = [rows_by_node[node] for node in nodes.tolist()]
        lengths = np.fromiter(map(len, parts), np.intp, len(parts))
        rows = parts[0] if len(parts) == 1 else np.concatenate(parts)
        return cls(rows, lengths, np.arange(len(parts), dtype=np.int32).repeat(lengths))


def accumulate_dense(
    codes: IntArray, code_count: int, nodes: NodeRows, terms: RowTerms
) -> np.ndarray:
    """Return the histograms with shape (statistic_count, attribute_count, node_count, code_count).

    Args:
        codes: Of all the table's rows, shape (attribute_count, row_count).
        terms: Of `nodes.rows`.
    """
    node_count, label_count = len(nodes.lengths), terms.label_count
    size = label_count * node_count * code_count
    is_integer = len(terms.channels) == 1 and terms.channels[0] is None
    shape = len(terms.channels), label_count, len(codes), node_count * code_count
    dense: np.ndarray = np.zeros(shape, np.int64 if is_integer else np.float64)
    step = max(1, _CHUNK_CELLS // len(nodes.rows))
    for row_start in range(0, len(nodes.rows), _CHUNK_CELLS):
        chunk = slice(row_start, row_start + _CHUNK_CELLS)
        rows, bases = nodes.rows[chunk], nodes.node_ids[chunk].astype(np.intp)
        if terms.labels is not None:
            bases += np.multiply(terms.labels[chunk], node_count, dtype=np.intp)
        bases = bases * code_count + size * np.arange(min(step, len(codes)))[:, None]
        channels = [
            None if channel is None else np.tile(channel[chunk], len(bases))
            for channel in terms.channels
        ]
        for start in range(0, len(codes), step):
            block = codes[start : start + step].take(rows, axis=1)
            indices = (bases[: len(block)] + block).ravel()
            for sums, channel in zip(dense, channels, strict=True):
                weights = None if channel is None else channel[: len(indices)]
                counts = np.bincount(indices, weights, size * len(block))
                by_label = counts.reshape(len(block), label_count, -1).swapaxes(0, 1)
                sums[:, start : start + step] += by_label
    return dense.reshape(-1, len(codes), node_count, code_count)


def build_sorted_histograms(
    codes: IntArray, code_count: int, nodes: NodeRows, terms: RowTerms, merges_runs: bool
) -> Histograms:
    """Return each attribute's histogram at each node, by sorting. See `accumulate_dense`.

    Args:
        merges_runs: Whether adjacent values of one class may share a cell. The cut with the highest
            gain is never between them.
    """
    row_count = len(nodes.rows)
    # Sorting integers is several times as fast as argsort, so the last bits identify the row.
    has_label_tags = terms.labels is not None and terms.channels[0] is None
    tags = terms.labels if has_label_tags else np.arange(row_count, dtype=np.int32)
    tag_bits = ((terms.label_count if has_label_tags else row_count) - 1).bit_length()
    code_bits = (code_count - 1).bit_length()
    key_bits = (len(nodes.lengths) - 1).bit_length() + code_bits + tag_bits
    dtype = np.int32 if key_bits < 32 else np.int64
    keys: np.ndarray = np.left_shift(codes.take(nodes.rows, axis=1), tag_bits, dtype=dtype)
    assert tags is not None
    keys |= np.left_shift(nodes.node_ids, code_bits + tag_bits, dtype=dtype) | tags
    keys.sort(axis=1)
    keys = keys.ravel()
    sorted_tags = keys.astype(np.min_scalar_type(1 << tag_bits)) & ((1 << tag_bits) - 1)
    keys >>= tag_bits
    is_first = np.empty(len(keys), np.bool_)
    np.not_equal(keys[1:], keys[:-1], out=is_first[1:])
    positions = (
        np.arange(0, len(keys), row_count)[:, None] + compute_starts(nodes.lengths)
    ).ravel()
    is_first[positions], code_mask = True, (1 << code_bits) - 1
    if merges_runs := merges_runs and has_label_tags:
        # A value with several rows may have several classes, so it keeps its own cell.
        is_inner = (sorted_tags[1:-1] == sorted_tags[:-2]) & is_first[:-2] & is_first[2:]
        is_inner[positions[(positions < len(is_inner)) & (keys[positions] & code_mask == 0)]] = (
            False
        )
        is_first[1:-1] &= ~is_inner
        is_first[positions] = True
    firsts = np.flatnonzero(is_first)
    cells = np.arange(len(firsts)).repeat(np.diff(firsts, append=len(keys)))
    sorted_terms = (
        terms._replace(labels=sorted_tags) if has_label_tags else terms.take_rows(sorted_tags)
    )
    return Histograms(
        sorted_terms.sum_groups(cells, len(firsts)),
        keys.take(firsts) & code_mask,
        firsts.searchsorted(positions),
        last_codes=keys.take(np.append(firsts[1:], 0) - 1) & code_mask if merges_runs else None,
    )


class WindowHistograms(NamedTuple):
    """Histograms with a cell for each value in a window of each node's bins.

    The rows below and above a window join its first and last cell.

    Attributes:
        values, positions: Of each of the histograms' codes, as in `AttributeCodes`.
        inside, inside_codes: The indices of the rows in a window, and their new codes.
        is_above: For each row.
    """

    histograms: Histograms
    values: FloatArray
    positions: FloatArray
    inside: IntArray
    inside_codes: IntArray
    is_above: BoolArray


def _group_window_cells(cells: IntArray, labels: IntArray, starts: IntArray) -> BoolArray:
    """Return which cells start a group: evenly spaced ones, and those at a sharp change of class.

    Args:
        cells, labels: Of each row, sorted by cell.
        starts: The cell of each node's missing values, which has none of these rows.
    """
    lengths = np.diff(starts, append=cells[-1] + 1)
    is_first = (expand_ranges(0 * starts, lengths) - 1) % (1 + lengths // _WINDOW_GROUPS).repeat(
        lengths
    ) == 0
    firsts = np.flatnonzero(np.diff(cells, prepend=-1))
    lowest, highest = np.minimum.reduceat(labels, firsts), np.maximum.reduceat(labels, firsts)
    classes = np.full(len(is_first), -1)  # It stays -1 for a cell without one class.
    classes[cells.take(firsts)[lowest == highest]] = lowest[lowest == highest]
    is_repeat = (classes[1:] == classes[:-1]) & (classes[1:] >= 0)
    is_first[2:-1] |= is_repeat[:-2] & ~is_repeat[1:-1] & is_repeat[2:]
    is_first[starts] = True
    return np.asarray(is_first)


def build_window_histograms(
    row_codes: IntArray,
    window_codes: tuple[IntArray, IntArray],
    get_values: Callable[[IntArray, IntArray], FloatArray],
    nodes: NodeRows,
    terms: RowTerms,
    groups_cells: bool,
) -> WindowHistograms:
    """Refine each node's bins from `window_codes[0]` to `window_codes[1]`, which have rows.

    Args:
        row_codes: Of `nodes.rows`, each for its node's attribute.
        get_values: Returns the values of some of `nodes.rows`, given them and their node ids.
        groups_cells: Whether to try only some cuts, because many classes make each one expensive.
    """
    node_count = len(nodes.lengths)
    low_codes, high_codes = (codes.astype(np.uint8).repeat(nodes.lengths) for codes in window_codes)
    is_above, is_reached = row_codes > high_codes, row_codes >= low_codes
    inside = np.flatnonzero(is_reached ^ is_above)
    inside_nodes = nodes.node_ids.take(inside)
    values = get_values(nodes.rows.take(inside), inside_nodes)
    order = values.argsort()
    if node_count > 1:
        order = order.take(sort_indices(inside_nodes.take(order), node_count))
    inside, values = inside.take(order), values.take(order)
    # Each node has a cell for its missing values, and then one for each value.
    steps, node_starts = (
        np.ones(len(values), np.intp),
        inside_nodes.searchsorted(np.arange(node_count)),
    )
    np.not_equal(values[1:], values[:-1], out=steps[1:], casting="unsafe")
    steps[node_starts] = 2
    cells = steps.cumsum() - 1
    starts, cell_count = cells.take(node_starts) - 1, int(cells[-1]) + 1
    inside_terms = terms.take_rows(inside)
    positions = compute_positions(np.bincount(cells, inside_terms.channels[0], cell_count))
    cell_values = np.full(cell_count, np.nan)
    cell_values[cells] = values
    codes, groups, group_starts = np.arange(cell_count), cells, starts
    if inside_terms.labels is not None and groups_cells:
        is_first = _group_window_cells(cells, inside_terms.labels, starts)
        codes, group_by_cell = np.flatnonzero(is_first), is_first.cumsum() - 1
        groups, group_starts = group_by_cell.take(cells), group_by_cell.take(starts)
    statistics = inside_terms.sum_groups(groups, len(codes))
    dtype = np.min_scalar_type(4 * node_count)
    zones = np.multiply(nodes.node_ids, 4, dtype=dtype, casting="unsafe")
    for mask in row_codes > 0, is_reached, is_above:
        zones += mask
    zone_sums = terms.sum_groups(zones, 4 * node_count).reshape(-1, node_count, 4)
    missing, below, _, above = zone_sums.transpose(2, 0, 1)
    statistics[:, group_starts] = missing
    statistics[:, group_starts + 1] += below
    statistics[:, np.append(group_starts[1:], len(codes)) - 1] += above
    last_codes = np.append(codes[1:], cell_count) - 1
    codes[group_starts] = last_codes[group_starts] = 0
    kept = np.delete(np.arange(len(codes)), group_starts[~missing.any(0)])
    histograms = Histograms(
        statistics.take(kept, axis=1),
        codes.take(kept),
        kept.searchsorted(group_starts),
        last_codes=last_codes.take(kept),
    )
    return WindowHistograms(histograms, cell_values, positions, inside, cells, is_above)
