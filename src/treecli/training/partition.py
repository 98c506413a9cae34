"""Application of candidate splits: the branch of each row, and the children's rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from treecli.arrays import BoolArray, FloatArray, IntArray, RecordArray, sort_indices
from treecli.execution import map_parallel
from treecli.schema import Attribute
from treecli.training.binning import AttributeGroup
from treecli.training.histograms import NodeRows, compute_starts, expand_ranges
from treecli.training.level import Level
from treecli.training.level_search import (
    LevelSearch,
    SearchResult,
    gather_codes,
    split_into_blocks,
)
from treecli.training.targets import RowTerms

# An applied split. Its children are consecutive from `first_child`. `missing_branch` is -1 if the
# node has no missing value. A threshold lies between the values `low` and `high`. `low` is NaN if
# the split is categorical, or separates only the missing values.
SPLIT_DTYPE = np.dtype(
    [
        ("attribute", np.int64),
        ("first_child", np.int64),
        ("branch_count", np.int64),
        ("missing_branch", np.int64),
        ("low", np.float64),
        ("high", np.float64),
    ]
)
# The branch that one category of a split takes.
CATEGORY_DTYPE = np.dtype([("split", np.int32), ("code", np.int32), ("branch", np.int32)])

_BLOCK_ROWS = 100_000
_MAX_LOOKUP_ENTRIES = 2_000_000


@dataclass(frozen=True)
class AppliedSplits:
    """Splits whose rows have been assigned to branches.

    Attributes:
        records: Of SPLIT_DTYPE.
        categories: Of CATEGORY_DTYPE, sorted by split and code.
        child_statistics: Shape (child_count, statistic_count).
    """

    records: RecordArray
    categories: RecordArray
    child_statistics: np.ndarray


class _Block(NamedTuple):
    """Some splits, with the index in `group` of each one's attribute."""

    group: AttributeGroup
    splits: IntArray
    members: IntArray
    needs_refining: bool


def _select_categories(result: SearchResult, flat_indices: IntArray) -> RecordArray:
    """Return the categories of the candidates at `flat_indices`, including the missing code."""
    if not result.categories:
        return np.empty(0, CATEGORY_DTYPE)
    split_by_candidate = np.full(result.records.size, -1, np.int32)
    split_by_candidate[flat_indices] = np.arange(len(flat_indices))
    parts = []
    for candidates, codes, branches in result.categories:
        cells = np.flatnonzero((splits := split_by_candidate.take(candidates)) >= 0)
        parts.append([splits.take(cells), codes.take(cells), branches.take(cells)])
    fields = np.concatenate(parts, axis=1, dtype=np.int32)
    return np.ascontiguousarray(fields.T[fields[0].argsort(kind="stable")]).view(CATEGORY_DTYPE)[
        :, 0
    ]


class SplitApplier:
    """Splits the `nodes` of `level` by the candidates at `indices` and `attributes` of `result`.

    Attributes:
        row_branches: After `apply_splits`, the branch of each row of each split's node.
        child_rows: After `apply_splits` with `with_children`, the rows of each child.
    """

    def __init__(
        self,
        search: LevelSearch,
        level: Level,
        result: SearchResult,
        nodes: IntArray,
        indices: IntArray,
        attributes: IntArray,
    ) -> None:
        self._search, self._level, self._nodes = search, level, nodes
        self._candidates = result.records[attributes, indices]
        self._categories = _select_categories(
            result, attributes * result.records.shape[1] + indices
        )
        self._records = records = np.empty(len(nodes), SPLIT_DTYPE)
        records["attribute"], records["low"], records["high"] = attributes, np.nan, np.nan
        records["branch_count"] = self._candidates["branch_count"]
        records["missing_branch"] = self._candidates["missing_branch"]
        records["first_child"] = compute_starts(records["branch_count"])
        child_count = int(records["branch_count"].sum())
        self._statistics = np.empty(
            (child_count, level.statistics.shape[1]), level.statistics.dtype
        )
        self.row_branches: list[IntArray] = [indices[:0]] * len(nodes)
        self.child_rows: list[IntArray] = [indices[:0]] * child_count

    def apply_splits(self, with_children: bool) -> AppliedSplits:
        row_counts = np.array([len(self._level.rows[node]) for node in self._nodes.tolist()])
        attributes, blocks = self._records["attribute"], []
        for group in self._level.store.groups:
            members = np.minimum(
                group.attributes.searchsorted(attributes), len(group.attributes) - 1
            )
            in_group = group.attributes[members] == attributes
            is_binned = group.binned_mask[members] & (self._candidates["low_code"] > 0)
            min_cost = (
                0 if group.is_ordered else _BLOCK_ROWS * group.code_count / _MAX_LOOKUP_ENTRIES
            )
            for needs_refining in False, True:
                if len(splits := np.flatnonzero(in_group & (is_binned == needs_refining))):
                    parts = split_into_blocks(np.maximum(row_counts[splits], min_cost), _BLOCK_ROWS)
                    blocks += [
                        _Block(group, splits[part], members[splits[part]], needs_refining)
                        for part in parts
                    ]
        map_parallel(
            lambda block: self._apply_block(block, with_children),
            blocks,
            self._search.thread_count if row_counts.sum() > _BLOCK_ROWS else 1,
        )
        categories = self._categories[self._categories["code"] > 0]
        return AppliedSplits(self._records, categories, self._statistics)

    def _assign_categories(
        self, group: AttributeGroup, splits: IntArray, rows: NodeRows, codes: IntArray
    ) -> IntArray:
        categories = self._categories
        owners = np.minimum(splits.searchsorted(categories["split"]), len(splits) - 1)
        cells = np.flatnonzero(splits[owners] == categories["split"])
        lookup = np.empty(len(splits) * group.code_count, np.int32)
        lookup[owners[cells] * group.code_count + categories["code"][cells]] = categories["branch"][
            cells
        ]
        return np.asarray(
            lookup.take(np.multiply(rows.node_ids, group.code_count, dtype=np.intp) + codes)
        )

    def _record_thresholds(
        self, splits: IntArray, candidates: RecordArray, values: FloatArray, offsets: IntArray | int
    ) -> None:
        """Store the values around each threshold. A code's value is at `offsets` plus the code."""
        low_codes = candidates["low_code"]
        self._records["low"][splits] = np.where(low_codes, values[offsets + low_codes], np.nan)
        self._records["high"][splits] = values.take(offsets + candidates["high_code"], mode="clip")
        self._records["missing_branch"][splits] = candidates["missing_branch"]

    def _assign_sides(
        self, block: _Block, rows: NodeRows, terms: RowTerms, codes: IntArray
    ) -> BoolArray:
        """Return whether each row is on the high side of its node's threshold."""
        group, splits, members, needs_refining = block
        candidates = self._candidates[splits]
        if needs_refining:
            candidates, window = self._search.refine_thresholds(
                self._level,
                self._nodes[splits],
                rows,
                terms.select_searched(),
                group.attributes[members],
                codes,
                (candidates["low_code"], candidates["high_code"]),
            )
            self._record_thresholds(splits, candidates, window.values, 0)
            is_high, low_codes = window.is_above, candidates["low_code"]
            is_high[window.inside] = window.inside_codes > low_codes.take(
                rows.node_ids.take(window.inside)
            )
            if not low_codes.all():  # Some split now separates only the missing values.
                is_high |= (codes > 0) & (low_codes == 0).repeat(rows.lengths)
        else:
            self._record_thresholds(splits, candidates, group.values, group.offsets[members])
            is_high = codes > candidates["low_code"].astype(codes.dtype).repeat(rows.lengths)
        if (is_missing_high := candidates["missing_branch"] > 0).any():
            is_high |= (codes == 0) & is_missing_high.repeat(rows.lengths)
        return is_high

    def _apply_block(self, block: _Block, with_children: bool) -> None:
        rows = NodeRows.from_nodes(self._level.rows, self._nodes[block.splits])
        codes = gather_codes(block.group, block.members, rows)
        terms, records = self._level.store.terms.take_rows(rows.rows), self._records[block.splits]
        if block.group.is_ordered:
            branches: IntArray = self._assign_sides(block, rows, terms, codes).view(np.uint8)
        else:
            branches = self._assign_categories(block.group, block.splits, rows, codes)
        children = expand_ranges(records["first_child"], records["branch_count"])
        starts = compute_starts(records["branch_count"]).astype(np.min_scalar_type(len(children)))
        row_children = starts.repeat(rows.lengths) + branches.astype(starts.dtype, copy=False)
        self._statistics[children] = terms.sum_groups(row_children, len(children)).T
        node_bounds = np.append(0, rows.lengths.cumsum())
        if not with_children:
            _store_slices(self.row_branches, block.splits, branches, node_bounds)
        elif len(children) == 2 * len(records):  # This is several times as fast as sorting.
            for branch in 0, 1:
                indices = np.flatnonzero(branches == branch)
                bounds = indices.searchsorted(node_bounds)
                _store_slices(self.child_rows, children[branch::2], rows.rows.take(indices), bounds)
        else:
            bounds = np.append(0, np.bincount(row_children).cumsum())
            ordered = rows.rows.take(sort_indices(row_children, len(children)))
            _store_slices(self.child_rows, children, ordered, bounds)


def _store_slices(
    outputs: list[IntArray], positions: IntArray, array: IntArray, bounds: IntArray
) -> None:
    for position, (start, end) in zip(positions.tolist(), pairwise(bounds.tolist()), strict=True):
        outputs[position] = array[start:end]


def list_ordinal_categories(
    splits: AppliedSplits, attributes: Sequence[Attribute]
) -> AppliedSplits:
    """Convert the thresholds on the ranks of ordinal attributes to groups of all their values."""
    records, entries = splits.records, []
    is_ordinal = np.array([bool(attribute.order) for attribute in attributes])
    for split in np.flatnonzero(is_ordinal[records["attribute"]]).tolist():
        record = records[split]
        attribute, middle = attributes[record["attribute"]], (record["low"] + record["high"]) / 2
        low_values = set() if np.isnan(middle) else set(attribute.order[: int(middle)])
        entries += [
            (split, code, value not in low_values) for code, value in enumerate(attribute.values, 1)
        ]
        record["low"] = np.nan
    if not entries:
        return splits
    categories = np.concatenate([splits.categories, np.array(entries, CATEGORY_DTYPE)])
    return replace(splits, categories=categories[categories["split"].argsort(kind="stable")])
