"""Level-wise growth of an unpruned tree."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from treecli.arrays import BoolArray, FloatArray, IntArray, RecordArray
from treecli.errors import DataError
from treecli.training.interactions import find_interacting_attributes, is_truth_table
from treecli.training.leaf_values import apply_weights
from treecli.training.level import Level
from treecli.training.partition import CATEGORY_DTYPE, SPLIT_DTYPE, AppliedSplits
from treecli.training.penalties import (
    compute_chance_bits,
    compute_leaf_penalty,
    compute_variance_penalty,
)
from treecli.training.splitter import SplitCandidates, Splitter, find_best_attributes
from treecli.training.targets import ClassTarget, NumericTarget, Target

# If pruning will follow, growth stops at this many consecutive insignificant splits. Allowing some
# finds attributes that matter only together.
MAX_INSIGNIFICANT_SPLITS, MAX_BINNED_INSIGNIFICANT_SPLITS = 3, 2
MIN_RETRY_FRACTION = 1 / 500  # A node with a smaller fraction of the rows stops at the first.
# Above this many rows, a significant split must also gain the bits that describe its attribute.
MIN_ROWS_FOR_ATTRIBUTE_PENALTY = 100
# A node is searched only if its second class has this fraction of the leaf penalty as its weight.
MIN_MINORITY_PENALTY_FRACTION = 0.4
MIN_BINNED_MINORITY_PENALTY_FRACTION = 1.5
# In a binned regression, a significant split must also gain this fraction of a leaf's penalty.
MIN_VARIANCE_PENALTY_FRACTION = 0.2
CHANCE_STANDARD_ERRORS = 1.0  # In a binned table, the margin over the gain of chance.
REFINEMENT_BITS = 2.5  # They describe a threshold within its bins.


class _LevelSplits(NamedTuple):
    """One level's splits, with each one's node index in the level and its `UnprunedTree` fields."""

    node_indices: IntArray
    splits: AppliedSplits
    scores: FloatArray
    mdl_penalties: FloatArray
    attribute_bits: FloatArray
    interaction_mask: BoolArray


@dataclass(frozen=True)
class UnprunedTree:
    """Nodes and splits, both indexed in level order. A node may have several alternative splits.

    Attributes:
        statistics: Shape (node_count, statistic_count).
        sizes: The weight of each node's rows.
        level_offsets: Depth d has the splits from `level_offsets[d]` to `level_offsets[d + 1]`.
        split_nodes: The node of each split.
        splits: Of `SPLIT_DTYPE`. A split's children are consecutive from `first_child`.
        categories: As in `AppliedSplits`.
        scores: Each split's gain minus its `mdl_penalties`, as in `SplitCandidates.evidence_bits`.
        mdl_penalties: The bits that describe each split's threshold or subset.
        attribute_bits: The bits that describe each split's attribute.
        interaction_mask: Whether an interaction overrode the highest score at each split.
    """

    statistics: np.ndarray
    sizes: np.ndarray
    level_offsets: Sequence[int]
    split_nodes: IntArray
    splits: RecordArray
    categories: RecordArray
    scores: FloatArray
    mdl_penalties: FloatArray
    attribute_bits: FloatArray
    interaction_mask: BoolArray

    @classmethod
    def from_levels(
        cls, target: Target, root_statistics: np.ndarray, levels: Sequence[_LevelSplits]
    ) -> Self:
        """Concatenate `levels`, converting their indices to global ones in place."""
        offsets, level_start, child_start = [0], 0, 1
        for node_indices, splits, *_ in levels:
            node_indices += level_start
            splits.records["first_child"] += child_start
            splits.categories["split"] += offsets[-1]
            offsets.append(offsets[-1] + len(node_indices))
            level_start, child_start = child_start, child_start + len(splits.child_statistics)

        def concatenate_arrays(arrays: list[np.ndarray], dtype: np.dtype) -> np.ndarray:
            # Joining the bytes avoids numpy's slow promotion of structured dtypes.
            return np.frombuffer(b"".join(array.tobytes() for array in arrays), dtype)

        float_dtype = np.dtype(np.float64)
        statistics = np.concatenate(
            [root_statistics, *(level.splits.child_statistics for level in levels)]
        )
        return cls(
            statistics,
            target.count_rows(statistics),
            offsets,
            concatenate_arrays([level.node_indices for level in levels], np.dtype(np.intp)),
            concatenate_arrays([level.splits.records for level in levels], SPLIT_DTYPE),
            concatenate_arrays([level.splits.categories for level in levels], CATEGORY_DTYPE),
            concatenate_arrays([level.scores for level in levels], float_dtype),
            concatenate_arrays([level.mdl_penalties for level in levels], float_dtype),
            concatenate_arrays([level.attribute_bits for level in levels], float_dtype),
            concatenate_arrays([level.interaction_mask for level in levels], np.dtype(bool)),
        )

    @cached_property
    def first_children(self) -> IntArray:
        return np.ascontiguousarray(self.splits["first_child"])

    @cached_property
    def branch_counts(self) -> IntArray:
        return np.ascontiguousarray(self.splits["branch_count"])

    @cached_property
    def levels_bottom_up(self) -> list[slice]:
        """The splits of each depth, the deepest first."""
        return [slice(*bounds) for bounds in pairwise(self.level_offsets)][::-1]

    def get_children(self, split: int) -> range:
        first_child = self.first_children.item(split)
        return range(first_child, first_child + self.branch_counts.item(split))

    def sum_children(self, node_values: np.ndarray, level: slice) -> np.ndarray:
        """Return the sum of `node_values` over the children of each split of one `level`."""
        first_children = self.first_children[level]
        start, end = first_children[0], first_children[-1] + self.branch_counts[level][-1]
        sums: np.ndarray = np.add.reduceat(node_values[start:end], first_children - start)
        return sums

    def compute_labels(self, target: ClassTarget) -> IntArray:
        """Return each node's label. The parent's wins a tie."""
        labels = np.empty(len(self.sizes), np.intp)
        labels[:1] = target.choose_labels(self.statistics[:1])
        for level in reversed(self.levels_bottom_up):
            parent_labels = np.repeat(labels[self.split_nodes[level]], self.branch_counts[level])
            start = self.first_children[level.start]
            children = slice(start, start + len(parent_labels))
            labels[children] = target.choose_labels(self.statistics[children], parent_labels)
        return labels


def _select_splits(
    candidates: SplitCandidates,
    preferred_attributes: IntArray,
    max_alternatives: int,
    allowed_mask: BoolArray,
) -> tuple[IntArray, IntArray]:
    """Return the searched node's index and the attribute of each selected split.

    A node's first split is on its entry of `preferred_attributes`, and the others follow by gain.
    """
    indices = np.arange(len(candidates.node_indices))
    attributes = [preferred_attributes]
    is_valid = [allowed_mask & np.isfinite(candidates.split_scores[indices, attributes[0]])]
    remaining_gains = candidates.gains.copy() if max_alternatives > 1 else candidates.gains
    for _ in range(max_alternatives - 1):
        remaining_gains[indices, attributes[-1]] = -np.inf
        attributes.append(find_best_attributes(remaining_gains))
        is_valid.append(is_valid[0] & (remaining_gains[indices, attributes[-1]] > 0))
    selected, alternatives = np.nonzero(np.transpose(is_valid))
    return selected, np.array(attributes)[alternatives, selected]


def _select_first_split(
    splitter: Splitter, root: SplitCandidates, name: str
) -> tuple[IntArray, IntArray]:
    attribute = splitter.dataset.attribute_indices[name]
    if not np.isfinite(root.split_scores[0, attribute]):
        raise DataError(
            "first_split_invalid", attribute=name, min_leaf=splitter.hyperparameters.min_leaf or 1
        )
    return np.array([0]), np.array([attribute])


class EarlyStopping:
    """Selects the nodes to split. It skips subtrees that pruning is sure to remove.

    Args:
        min_errors: A node with no more errors than this is a leaf.
    """

    def __init__(self, splitter: Splitter, min_errors: float) -> None:
        self._splitter, self._target, self._min_errors = splitter, splitter.target, min_errors
        self._table_size = splitter.dataset.sample_size
        self._is_enabled = (
            splitter.use_mdl_penalty
            and bool(splitter.hyperparameters.prune)
            and not is_truth_table(splitter.dataset)
        )
        self._max_insignificant = (
            MAX_BINNED_INSIGNIFICANT_SPLITS if splitter.uses_bins else MAX_INSIGNIFICANT_SPLITS
        )
        self._min_reduction = 0.0
        self._insignificant_counts: IntArray = np.zeros(1, np.int64)

    def select_splittable(
        self, candidates: SplitCandidates, has_interaction: BoolArray
    ) -> BoolArray:
        """Return which searched nodes may split, and count their insignificant best splits."""
        if self._splitter.hyperparameters.algorithm == "c45":
            return np.asarray(candidates.split_scores.max(1) > 0)
        if self._is_enabled:
            sizes = self._target.count_rows(candidates.statistics)
            min_bits = compute_chance_bits(self._target.count_classes(candidates.statistics))
            min_bits += (
                self._splitter.uses_bins
                * CHANCE_STANDARD_ERRORS
                * np.sqrt(np.maximum(min_bits - 1, 0))
            )
            min_bits += (sizes > MIN_ROWS_FOR_ATTRIBUTE_PENALTY) * candidates.attribute_bits
            if self._min_reduction and isinstance(self._target, NumericTarget):
                min_bits += (
                    self._min_reduction * self._target.compute_factors(candidates.statistics)[1]
                )
            is_significant = has_interaction | (candidates.evidence_bits.max(1) > min_bits)
            is_small = sizes < MIN_RETRY_FRACTION * self._table_size
            incremented = np.where(
                is_small, self._max_insignificant, self._insignificant_counts + 1
            )
            self._insignificant_counts = np.where(is_significant, 0, incremented)
        return np.asarray(self._insignificant_counts < self._max_insignificant)

    def select_children(self, level: Level, parents: IntArray) -> IntArray:
        """Return the indices of the children to search. `parents` index the searched nodes."""
        target, statistics = self._target, level.statistics
        sizes, search_mask = (
            target.count_rows(statistics),
            target.find_impure(statistics, level.get_table_rows),
        )
        search_mask &= sizes >= 2 * (self._splitter.min_leaf or 0)
        if self._min_errors:
            search_mask &= target.compute_errors(statistics) > self._min_errors
        if self._is_enabled and isinstance(target, ClassTarget):
            # Only a node's minority classes can offset a leaf's penalty. The remaining errors are
            # an upper bound on the noise rate, so require a fraction of the penalty they imply.
            error_rate = (sizes - statistics.max(1)).sum() / max(sizes.sum(), self._table_size)
            penalty = compute_leaf_penalty(error_rate, self._table_size)
            fraction = MIN_MINORITY_PENALTY_FRACTION
            if self._splitter.uses_bins:
                fraction = MIN_BINNED_MINORITY_PENALTY_FRACTION
            if (min_weight := fraction * penalty) > 1:
                weighted = apply_weights(statistics, target.class_weights)
                search_mask &= np.count_nonzero(weighted >= min_weight, axis=1) > 1
        elif self._is_enabled and isinstance(target, NumericTarget) and self._splitter.uses_bins:
            noise = target.compute_errors(statistics).sum() / max(sizes.sum(), self._table_size)
            penalty = compute_variance_penalty(noise, target.variance, self._table_size)
            self._min_reduction = MIN_VARIANCE_PENALTY_FRACTION * penalty
        indices = np.flatnonzero(search_mask)
        self._insignificant_counts = self._insignificant_counts[parents[indices]]
        return indices


def grow_tree(
    splitter: Splitter,
    max_depth: int | None,
    alternative_counts: Sequence[int] = (),
    *,
    root: SplitCandidates | None = None,
    min_errors: float = 0,
    report_progress: Callable[[float], None] | None = None,
) -> UnprunedTree:
    """Grow a tree on the splitter's rows.

    Args:
        alternative_counts: The number of attributes that each node is split on, by depth. It is 1
            below these depths.
        root: The result of the search at the root, if it is known.
        min_errors: A node other than the root with no more errors than this is a leaf.
        report_progress: Receives the fraction of the work that is done.
    """
    candidates, target = root or splitter.search_rows(splitter.rows), splitter.target
    root_statistics, early_stopping = candidates.statistics, EarlyStopping(splitter, min_errors)
    is_impure = target.find_impure(root_statistics, candidates.level.get_table_rows)
    total_work = len(splitter.rows) * np.log2(len(splitter.rows) + 1)
    levels: list[_LevelSplits] = []
    while (depth := len(levels)) != max_depth:
        best_attributes = find_best_attributes(candidates.split_scores)
        interacting = np.full(len(best_attributes), -1)
        if depth == 0 and (first_split := splitter.hyperparameters.first_split):
            indices, attributes = _select_first_split(splitter, candidates, first_split)
        else:
            max_alternatives = alternative_counts[depth] if depth < len(alternative_counts) else 1
            if splitter.use_mdl_penalty and depth + 1 != splitter.hyperparameters.max_depth:
                interacting = find_interacting_attributes(splitter, candidates)
            indices, attributes = _select_splits(
                candidates,
                np.where(interacting >= 0, interacting, best_attributes),
                max_alternatives,
                is_impure & early_stopping.select_splittable(candidates, interacting >= 0),
            )
        if not len(indices):
            break
        splits, level = splitter.split_nodes(candidates, indices, attributes)
        records = candidates.records[attributes, indices]
        levels.append(
            _LevelSplits(
                candidates.node_indices[indices],
                splits,
                candidates.evidence_bits[indices, attributes],
                np.maximum(records["gain"] - records["score"], 0)
                + REFINEMENT_BITS * splitter.use_mdl_penalty * splitter.binned_mask[attributes],
                candidates.attribute_bits[indices],
                (attributes == interacting[indices]) & (attributes != best_attributes[indices]),
            )
        )
        children = early_stopping.select_children(level, indices.repeat(records["branch_count"]))
        if not len(children) or len(levels) == max_depth:
            break
        del candidates  # This frees the parents' rows.
        level = level.compact_rows(splitter.thread_count)
        candidates, is_impure = splitter.search_level(level, children), np.ones(1, np.bool_)
        if report_progress:
            row_counts = np.array([len(level.rows[child]) for child in children.tolist()])
            report_progress(max(0, 1 - (row_counts * np.log2(row_counts)).sum() / total_work))
    return UnprunedTree.from_levels(target, root_statistics, levels)
