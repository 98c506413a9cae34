"""The search of every attribute at the nodes of one level, in blocks that threads share."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from treecli.arrays import FloatArray, IntArray, RecordArray
from treecli.execution import map_parallel
from treecli.training import scoring
from treecli.training.binning import BIN_COUNT, AttributeGroup
from treecli.training.histograms import (
    Histograms,
    NodeRows,
    WindowHistograms,
    accumulate_dense,
    build_sorted_histograms,
    build_window_histograms,
)
from treecli.training.level import KeptHistograms, Level, RowStore
from treecli.training.targets import RowTerms, Target
from treecli.tree.criteria import TERM_TABLE_SIZE

# A block has about this many statistics, so that numpy's overhead is small and the cache is used.
_BLOCK_STATISTICS = 200_000
_DENSE_ROWS_PER_STATISTIC = 12  # Adding this many rows takes as long as scoring one statistic.
_MIN_DENSE_ATTRIBUTES = 5  # They share the work of preparing a block's rows.
# With more classes, a block has statistics only for those that its nodes have.
_MAX_SHARED_CLASSES = 8
# A node keeps its dense histograms if it has this many rows for each statistic of one.
_MIN_ROWS_PER_KEPT_STATISTIC = 4
# A binned attribute is searched exactly at a node whose rows are in at most this many bins, if its
# inherited score shows that it has dominated the nodes above.
_MAX_UNRESOLVED_BINS, _MIN_RESOLVED_SCORE = 2, 0.7
# C4.5 requires this fraction of the rows per class on each side of a threshold, up to a limit.
_C45_SPLIT_FRACTION, _C45_MAX_SPLIT_ROWS = 0.1, 25


class CategoryBranches(NamedTuple):
    """The branch of each code of some categorical candidates, as flat indices of the records."""

    candidates: IntArray
    codes: IntArray
    branches: IntArray


@dataclass(frozen=True)
class SearchResult:
    """`records` has CANDIDATE_DTYPE and the shape (attribute_count, searched_count)."""

    records: RecordArray
    kept: KeptHistograms
    categories: list[CategoryBranches] = field(default_factory=list)


class _Block(NamedTuple):
    """Some attributes of one group, at the nodes with these indices among the searched ones."""

    group_index: int
    attributes: slice
    indices: IntArray


def split_into_blocks(costs: np.ndarray, max_cost: float) -> list[slice]:
    """Return consecutive slices of `costs`, each with a sum near `max_cost` or with one entry."""
    if (cumulative := costs.cumsum())[-1] <= max_cost:
        return [slice(0, len(costs))]
    blocks = (cumulative - costs / 2) // max_cost
    bounds = [0, *(np.flatnonzero(blocks[1:] != blocks[:-1]) + 1).tolist(), len(costs)]
    return [slice(*pair) for pair in pairwise(bounds)]


@dataclass(frozen=True)
class LevelSearch:
    """Searches the attributes whose unbinned `values` are `Dataset.values`.

    Attributes:
        min_leaf: The minimum size of a branch, or `None` for one row.
        has_integer_weights: Whether the statistics of classes are integers.
    """

    values: FloatArray
    target: Target
    rules: scoring.ScoringRules
    is_multiway: bool
    min_leaf: float | None
    has_integer_weights: bool
    thread_count: int

    @property
    def _has_local_classes(self) -> bool:
        return self.target.terms.label_count > _MAX_SHARED_CLASSES

    def search_level(self, level: Level, nodes: IntArray) -> SearchResult:
        """Return the best split of some `nodes` of `level` on every attribute."""
        terms = level.store.terms.select_searched()
        row_counts = np.array([len(level.rows[node]) for node in nodes.tolist()])
        widths = np.full(len(nodes), terms.label_count * len(terms.channels))
        if self._has_local_classes:
            widths = self.target.count_classes(level.statistics[nodes])
        result = SearchResult(
            np.zeros((len(self.values), len(nodes)), scoring.CANDIDATE_DTYPE),
            self._allocate_kept(level.store, row_counts, widths),
        )
        blocks = list(self._plan_blocks(level, nodes, row_counts, widths))
        map_parallel(
            lambda block: self._search_block(level, nodes, block, result),
            blocks,
            self.thread_count if len(blocks) > len(level.store.groups) else 1,
        )
        return result

    def _allocate_kept(
        self, store: RowStore, row_counts: IntArray, widths: IntArray
    ) -> KeptHistograms:
        dense = {index: group for index, group in enumerate(store.groups) if group.is_dense}
        if not dense or self._has_local_classes:
            return KeptHistograms(np.full(len(row_counts), -1), {})
        code_count = max(group.code_count for group in dense.values())
        is_kept = row_counts >= _MIN_ROWS_PER_KEPT_STATISTIC * code_count * widths
        is_counted = len(store.terms.channels) == 1 and store.terms.channels[0] is None
        arrays = {
            index: np.empty(
                (widths[0], len(group.attributes), is_kept.sum(), group.code_count),
                np.int32 if is_counted else np.float64,
            )
            for index, group in dense.items()
        }
        return KeptHistograms(np.where(is_kept, is_kept.cumsum() - 1, -1), arrays)

    def _plan_blocks(
        self, level: Level, nodes: IntArray, row_counts: IntArray, widths: IntArray
    ) -> Iterator[_Block]:
        order = np.argsort(widths, kind="stable")
        for index, group in enumerate(level.store.groups):
            attribute_count = len(group.attributes)
            costs: np.ndarray = widths * np.minimum(row_counts, group.code_count) + row_counts
            if group.is_dense:
                is_read = True if level.parents is None else level.parents.slots[nodes] < 0
                costs = widths * group.code_count + is_read * row_counts / _DENSE_ROWS_PER_STATISTIC
            for part in split_into_blocks(costs[order], _BLOCK_STATISTICS / attribute_count):
                step = int(1.5 * _BLOCK_STATISTICS / costs[order[part]].sum())
                step = max(step, _MIN_DENSE_ATTRIBUTES if group.is_dense else 1)
                for start in range(0, attribute_count, step):
                    yield _Block(index, slice(start, start + step), order[part])

    def _prepare_terms(
        self, terms: RowTerms, statistics: np.ndarray, rows: NodeRows
    ) -> tuple[RowTerms, FloatArray | None]:
        """Return the `terms` of `rows` for a search, and the factors of their nodes."""
        factors = self.target.compute_factors(statistics)
        if terms.labels is None or not self._has_local_classes:
            return terms, factors
        local_labels = (statistics > 0).cumsum(1) - 1
        label_count = int(local_labels[:, -1].max()) + 1
        if factors is not None:
            present_first = np.argsort(statistics == 0, axis=1, kind="stable")[:, :label_count]
            factors = np.take_along_axis(factors, present_first.T, axis=0)
        labels = local_labels.ravel().take(rows.node_ids * terms.label_count + terms.labels)
        return RowTerms(labels.astype(np.int16), label_count, terms.channels), factors

    def _build_dense(
        self, level: Level, nodes: IntArray, block: _Block, kept: KeptHistograms
    ) -> tuple[Histograms, FloatArray | None]:
        group = level.store.groups[block.group_index]
        sources, source_indices, derived = nodes, None, nodes[:0]
        if level.parents and level.siblings is not None:
            derived = np.flatnonzero(level.parents.slots[nodes] >= 0)
            sources = nodes.copy()
            sources[derived] = level.siblings[nodes[derived]]
            sources, source_indices = np.unique(sources, return_inverse=True)
        rows = NodeRows.from_nodes(level.rows, sources)
        terms = level.store.gather_searched_terms(rows.rows)
        terms, factors = self._prepare_terms(terms, level.statistics[sources], rows)
        dense = accumulate_dense(group.codes[block.attributes], group.code_count, rows, terms)
        if level.parents and source_indices is not None:
            dense = dense.take(source_indices, axis=2)
            factors = self.target.compute_factors(level.statistics[nodes])
            parents = level.parents.arrays[block.group_index][:, block.attributes]
            slots = level.parents.slots[nodes[derived]]
            dense[:, :, derived] = parents[:, :, slots] - dense[:, :, derived]
        if len(stored := np.flatnonzero((slots := kept.slots[block.indices]) >= 0)):
            kept.arrays[block.group_index][:, block.attributes, slots[stored]] = dense[:, :, stored]
        return Histograms.from_dense(dense, self.rules.criterion), factors

    def _prepare_histograms(
        self,
        histograms: Histograms,
        statistics: np.ndarray,
        factors: FloatArray | None,
        is_ordered: bool,
    ) -> Histograms:
        """Add the factors and the limits of the nodes, which repeat for each attribute."""
        sizes, repeat_count = (
            self.target.count_rows(statistics),
            len(histograms.starts) // len(statistics),
        )
        min_sizes = None
        if self.min_leaf is not None:
            min_sizes = np.full(len(sizes), self.min_leaf, np.float64)
            if self.rules.use_c45_rules and is_ordered:
                per_class = _C45_SPLIT_FRACTION * sizes / self.target.terms.label_count
                min_sizes = np.maximum(min_sizes, np.minimum(per_class, _C45_MAX_SPLIT_ROWS))
            min_sizes = np.tile(min_sizes, repeat_count)
        is_integer = self.has_integer_weights and sizes.max() < TERM_TABLE_SIZE
        return replace(
            histograms,
            statistics=histograms.statistics.astype(np.int64 if is_integer else float, copy=False),
            factors=None if factors is None else np.tile(factors, repeat_count),
            min_sizes=min_sizes,
        )

    def _search_block(
        self, level: Level, searched: IntArray, block: _Block, result: SearchResult
    ) -> None:
        group, nodes = level.store.groups[block.group_index], searched[block.indices]
        statistics, attributes = level.statistics[nodes], group.attributes[block.attributes]
        if group.is_dense:
            histograms, factors = self._build_dense(level, nodes, block, result.kept)
        else:
            rows = NodeRows.from_nodes(level.rows, nodes)
            terms = level.store.gather_searched_terms(rows.rows)
            terms, factors = self._prepare_terms(terms, statistics, rows)
            codes = group.codes[block.attributes]
            needs_every_cut = self.rules.use_mdl_penalty or self.min_leaf is not None
            histograms = build_sorted_histograms(
                codes, group.code_count, rows, terms, group.is_ordered and not needs_every_cut
            )
        histograms = self._prepare_histograms(histograms, statistics, factors, group.is_ordered)
        flat_indices = (attributes[:, None] * len(searched) + block.indices).ravel()
        if group.is_ordered:
            offsets = group.offsets[block.attributes].repeat(len(nodes))
            records = scoring.find_best_thresholds(self.rules, histograms, group.positions, offsets)
            if group.binned_mask[block.attributes].any():
                self._resolve_bins(level, nodes, block, histograms, records)
        else:
            search = (
                scoring.score_multiway_splits if self.is_multiway else scoring.find_best_subsets
            )
            records, branches = search(self.rules, histograms)
            owners = histograms.repeat_values(flat_indices)
            result.categories.append(CategoryBranches(owners, histograms.codes, branches))
        result.records.put(flat_indices, records)

    def _resolve_bins(
        self,
        level: Level,
        nodes: IntArray,
        block: _Block,
        histograms: Histograms,
        records: RecordArray,
    ) -> None:
        """Replace the `records` of the histograms that have too few bins by exact ones."""
        group = level.store.groups[block.group_index]
        bin_counts = histograms.lengths - (records["missing_branch"] >= 0)
        is_binned = group.binned_mask[block.attributes].repeat(len(nodes))
        if level.inherited_scores is not None:
            scores = level.inherited_scores[nodes[:, None], group.attributes[block.attributes]]
            is_binned &= scores.T.ravel() >= _MIN_RESOLVED_SCORE
        selected = np.flatnonzero(
            is_binned & (bin_counts > 0) & (bin_counts <= _MAX_UNRESOLVED_BINS)
        )
        if not len(selected):
            return
        members, owners = (
            block.attributes.start + selected // len(nodes),
            nodes[selected % len(nodes)],
        )
        rows = NodeRows.from_nodes(level.rows, owners)
        window = np.ones(len(selected), np.uint8), np.full(len(selected), BIN_COUNT)
        exact, _ = self.refine_thresholds(
            level,
            owners,
            rows,
            level.store.gather_searched_terms(rows.rows),
            group.attributes[members],
            gather_codes(group, members, rows),
            window,
        )
        exact["low_code"], exact["high_code"] = exact["low_code"] > 0, BIN_COUNT
        records[selected] = exact

    def refine_thresholds(
        self,
        level: Level,
        nodes: IntArray,
        rows: NodeRows,
        terms: RowTerms,
        attributes: IntArray,
        row_codes: IntArray,
        window_codes: tuple[IntArray, IntArray],
    ) -> tuple[RecordArray, WindowHistograms]:
        """Search every value in a window of bins, for one attribute at each of some `nodes`."""
        statistics, value_offsets = level.statistics[nodes], attributes * self.values.shape[1]
        terms, factors = self._prepare_terms(terms, statistics, rows)

        def get_values(store_rows: IntArray, node_ids: IntArray) -> FloatArray:
            indices = value_offsets.take(node_ids) + level.store.get_table_rows(store_rows)
            return np.asarray(self.values.take(indices))

        window = build_window_histograms(
            row_codes, window_codes, get_values, rows, terms, self._has_local_classes
        )
        histograms = self._prepare_histograms(window.histograms, statistics, factors, True)
        offsets = np.zeros(len(attributes), np.intp)
        return scoring.find_best_thresholds(
            self.rules, histograms, window.positions, offsets
        ), window


def gather_codes(group: AttributeGroup, members: IntArray, rows: NodeRows) -> IntArray:
    """Return each row's code for its node's attribute, whose index in `group` is in `members`."""
    if len(members) == 1:
        return np.asarray(group.codes[members[0]].take(rows.rows))
    offsets = (members * group.codes.shape[1]).repeat(rows.lengths)
    return np.asarray(group.codes.take(offsets + rows.rows))
