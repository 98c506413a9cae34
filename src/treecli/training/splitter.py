"""The split search on one dataset: how the attributes are encoded, scored and compared."""

import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from treecli.arrays import BoolArray, FloatArray, IntArray, RecordArray
from treecli.options import Hyperparameters
from treecli.preprocessing.dataset import Dataset
from treecli.training.binning import encode_attributes
from treecli.training.level import KeptHistograms, Level, RowStore
from treecli.training.level_search import LevelSearch, SearchResult
from treecli.training.partition import AppliedSplits, SplitApplier, list_ordinal_categories
from treecli.training.penalties import compute_design_effects
from treecli.training.scoring import ScoringRules
from treecli.training.targets import ClassTarget, Target, create_target
from treecli.tree.criteria import TIE_TOLERANCE, get_criterion

# Under `auto`, an attribute that scored well at a node's ancestors gets up to this many bits.
MAX_INHERITED_BITS = 4.0
# Added to the split entropy under `auto`, so that very unbalanced splits do not always win.
SPLIT_ENTROPY_OFFSET = 0.1
# `auto` bins a table with more rows, or one with more cells and at least the smaller row count.
MAX_EXACT_ROWS, MAX_EXACT_CELLS, MIN_BINNED_ROWS = 10_000, 250_000, 2_000
MIN_REGRESSION_LEAF_ROWS, _REGRESSION_LEAVES_OF_SMALL_TABLE = 3, 6
C45_MIN_LEAF_ROWS = 2
_C45_GAIN_TOLERANCE = 1e-3
# Subtracted from the gain of an attribute that C4.5 does not compare. No gain is as large.
_INELIGIBLE_OFFSET = 100


@dataclass(frozen=True)
class SplitCandidates:
    """The best split of some nodes of a level on every attribute.

    Attributes:
        node_indices: The searched nodes' indices in `level`.
        split_scores: What the criterion compares, or -inf where an attribute cannot split a node.
            Shape (searched_count, attribute_count).
        gains: `split_scores` before any division by the split entropy.
        evidence_bits: Each gain, corrected for the class weights, minus the MDL penalty of its
            split point. It is 0 where an attribute cannot split a node. Shaped as `split_scores`.
    """

    level: Level
    node_indices: IntArray
    result: SearchResult
    split_scores: FloatArray
    gains: FloatArray
    evidence_bits: FloatArray

    @property
    def records(self) -> RecordArray:
        return self.result.records

    @cached_property
    def statistics(self) -> np.ndarray:
        return np.asarray(self.level.statistics[self.node_indices])

    @cached_property
    def attribute_bits(self) -> FloatArray:
        """The bits that describe the choice of an attribute, shape (searched_count,)."""
        return _compute_attribute_bits(np.isfinite(self.split_scores))

    def compute_inherited_scores(self) -> FloatArray:
        """Return `Level.inherited_scores` for the children of each searched node."""
        scores = np.maximum(self.records["score"].T, 0)
        relative: FloatArray = scores / np.maximum(scores.max(1, keepdims=True), 1)
        inherited = self.level.inherited_scores
        return relative if inherited is None else (relative + inherited[self.node_indices]) / 2


def _compute_attribute_bits(can_split: BoolArray) -> FloatArray:
    bits: FloatArray = np.log2(np.maximum(can_split.sum(1), 1))
    return bits


def find_best_attributes(split_scores: FloatArray) -> IntArray:
    """Return for each node the first attribute among those tied for the highest score."""
    best: IntArray = (split_scores >= split_scores.max(1, keepdims=True) - TIE_TOLERANCE).argmax(1)
    return best


def _resolve_min_leaf(dataset: Dataset, hyperparameters: Hyperparameters) -> float | None:
    min_leaf: float | None = hyperparameters.min_leaf
    if min_leaf is None and hyperparameters.algorithm == "c45":
        min_leaf = C45_MIN_LEAF_ROWS
    if min_leaf is None and hyperparameters.algorithm == "auto" and dataset.task == "regression":
        small_limit = dataset.sample_size // _REGRESSION_LEAVES_OF_SMALL_TABLE
        min_leaf = min(MIN_REGRESSION_LEAF_ROWS, small_limit)
    return min(min_leaf, dataset.sample_size) if min_leaf and min_leaf > 1 else None


class Splitter:
    """Finds and applies splits on one dataset. `hyperparameters` must have their defaults resolved.

    Attributes:
        use_mdl_penalty: Whether a split's score is reduced by the bits that describe it.
        min_leaf: The minimum weight of a branch, or `None` for one row.
    """

    def __init__(
        self, dataset: Dataset, hyperparameters: Hyperparameters, thread_count: int = 1
    ) -> None:
        self.dataset, self.hyperparameters = dataset, hyperparameters
        self.thread_count = thread_count
        self.criterion = get_criterion(hyperparameters.criterion)
        self.target: Target = create_target(dataset, hyperparameters)
        self.use_mdl_penalty = hyperparameters.algorithm == "auto" and self.criterion.is_in_bits
        self.is_multiway = hyperparameters.algorithm in ("id3", "c45")
        self.min_leaf = _resolve_min_leaf(dataset, hyperparameters)
        self._distinct_values: dict[int, FloatArray] = {}
        size = dataset.sample_size
        is_wide = size >= MIN_BINNED_ROWS and size * len(dataset.attributes) > MAX_EXACT_CELLS
        self.uses_bins = hyperparameters.algorithm == "auto" and (size > MAX_EXACT_ROWS or is_wide)

    @cached_property
    def _store(self) -> RowStore:
        groups = encode_attributes(
            self.dataset,
            self.target.weights,
            use_bins=self.uses_bins,
            use_order=not self.is_multiway,
            thread_count=self.thread_count,
        )
        return RowStore(groups, self.target.terms)

    @cached_property
    def _search(self) -> LevelSearch:
        is_c45 = self.hyperparameters.algorithm == "c45"
        return LevelSearch(
            np.ascontiguousarray(self.dataset.values),
            self.target,
            ScoringRules(self.criterion, self.use_mdl_penalty, is_c45, not self.uses_bins),
            self.is_multiway,
            self.min_leaf,
            isinstance(self.target, ClassTarget) and self.has_frequencies,
            self.thread_count,
        )

    @cached_property
    def binned_mask(self) -> BoolArray:
        """Which attributes are searched in bins."""
        mask = np.zeros(len(self.dataset.attributes), np.bool_)
        for group in self._store.groups:
            mask[group.attributes] = group.binned_mask
        return mask

    @property
    def has_frequencies(self) -> bool:
        return self.dataset.weights is None or self.dataset.weight_kind == "frequency"

    @cached_property
    def rows(self) -> IntArray:
        """The rows that are not held out."""
        return np.arange(self.dataset.row_count)

    def sort_distinct_values(self, attribute: int) -> FloatArray:
        """Return the distinct values of a numeric attribute, with NaN last if there is one."""
        if attribute not in self._distinct_values:
            self._distinct_values[attribute] = np.unique(self.dataset.values[attribute])
        return self._distinct_values[attribute]

    def with_weights(self, weights: FloatArray) -> Splitter:
        """Return a splitter on part of each row's weight, without a forced first split."""
        store, search, splitter = self._store, self._search, copy.copy(self)
        splitter.rows = np.flatnonzero(weights)
        is_unweighted = self.target.weights is None
        splitter.target = self.target if is_unweighted else self.target.with_weights(weights)
        splitter.hyperparameters = copy.replace(self.hyperparameters, first_split=None)
        splitter._store = replace(store, terms=splitter.target.terms)
        splitter._search = replace(search, target=splitter.target)
        return splitter

    def search_rows(
        self, rows: IntArray, inherited_scores: FloatArray | None = None
    ) -> SplitCandidates:
        """Score every attribute at a node that holds `rows`."""
        terms = self.target.terms.take_rows(rows)
        statistics = terms.sum_groups(np.zeros(len(rows), np.int8), 1).T
        if statistics.dtype.kind == "i":
            statistics = statistics.astype(np.int32)
        return self.search_level(
            Level(self._store, [rows], statistics, inherited_scores), np.zeros(1, np.intp)
        )

    def assign_branches(
        self, candidates: SplitCandidates, index: int, attributes: IntArray
    ) -> tuple[AppliedSplits, list[IntArray]]:
        """Split one searched node on each of `attributes`. Return each row's branch in each."""
        applier = self._create_applier(candidates, np.full(len(attributes), index), attributes)
        return self._run_applier(applier, False), applier.row_branches

    def split_nodes(
        self, candidates: SplitCandidates, indices: IntArray, attributes: IntArray
    ) -> tuple[AppliedSplits, Level]:
        """Split the searched nodes `indices` on `attributes`, and return the next level too.

        A repeated index gives alternative splits of one node.
        """
        applier = self._create_applier(candidates, indices, attributes)
        splits, kept = self._run_applier(applier, True), candidates.result.kept
        branch_counts = splits.records["branch_count"]
        inherited_scores = None
        if self.use_mdl_penalty:
            inherited_scores = candidates.compute_inherited_scores()[indices.repeat(branch_counts)]
        store = candidates.level.store
        level = Level(store, applier.child_rows, splits.child_statistics, inherited_scores)
        if not len(derived := np.flatnonzero((kept.slots[indices] >= 0) & (branch_counts == 2))):
            return splits, level
        first_children, sizes = (
            splits.records["first_child"][derived],
            self.target.count_rows(level.statistics),
        )
        is_second = sizes[first_children + 1] > sizes[first_children]
        slots, siblings = np.full((2, len(sizes)), -1)
        slots[first_children + is_second] = kept.slots[indices[derived]]
        siblings[first_children + is_second] = first_children + ~is_second
        return splits, replace(level, parents=KeptHistograms(slots, kept.arrays), siblings=siblings)

    def _run_applier(self, applier: SplitApplier, with_children: bool) -> AppliedSplits:
        splits = applier.apply_splits(with_children)
        return (
            splits if self.is_multiway else list_ordinal_categories(splits, self.dataset.attributes)
        )

    def _create_applier(
        self, candidates: SplitCandidates, indices: IntArray, attributes: IntArray
    ) -> SplitApplier:
        nodes = candidates.node_indices[indices]
        return SplitApplier(
            self._search, candidates.level, candidates.result, nodes, indices, attributes
        )

    def search_level(self, level: Level, node_indices: IntArray) -> SplitCandidates:
        """Score every attribute at some nodes of `level`."""
        result, target = self._search.search_level(level, node_indices), self.target
        statistics, records = level.statistics[node_indices], result.records.T
        can_split, split_entropies = records["branch_count"] > 0, records["split_entropy"]
        scores = evidence_bits = np.ascontiguousarray(records["score"])
        if self.use_mdl_penalty:
            if isinstance(target, ClassTarget) and target.is_weighted:
                design_effects = compute_design_effects(statistics, target.class_weights)[:, None]
                evidence_bits = scores - records["gain"] * (1 - 1 / design_effects)
            scores = evidence_bits - _compute_attribute_bits(can_split)[:, None]
            if level.inherited_scores is not None:
                scores += MAX_INHERITED_BITS * level.inherited_scores[node_indices]
        split_scores = gains = np.where(
            can_split, scores / target.compute_weights(statistics)[:, None], -np.inf
        )
        if self.hyperparameters.criterion == "gain-ratio":
            offset = SPLIT_ENTROPY_OFFSET if self.use_mdl_penalty else 0
            split_scores = gains / np.where(gains > 0, split_entropies + offset, 1)
            if self.hyperparameters.algorithm == "c45":
                is_eligible = _find_above_average_gains(gains) | ~can_split
                split_scores = np.where(is_eligible, split_scores, gains - _INELIGIBLE_OFFSET)
        level = replace(level, parents=None)  # The parents' histograms can be freed.
        return SplitCandidates(level, node_indices, result, split_scores, gains, evidence_bits)


def _find_above_average_gains(gains: FloatArray) -> BoolArray:
    """Return the attributes that C4.5 compares: those with a positive gain of at least the mean."""
    is_positive = gains > TIE_TOLERANCE
    means = np.where(is_positive, gains, 0).sum(1) / np.maximum(is_positive.sum(1), 1)
    return np.asarray(is_positive & (gains >= means[:, None] - _C45_GAIN_TOLERANCE))
