"""Computation of gain tables, with the same search that grows the tree."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from msgspec import structs

from treecli.arrays import FloatArray, IntArray, quantize_terms
from treecli.execution import map_parallel
from treecli.schema import Attribute
from treecli.training.histograms import Histograms
from treecli.training.node_builder import (
    choose_split_threshold,
    describe_splits,
    name_counts,
    rank_categories,
)
from treecli.training.scoring import scan_cuts
from treecli.training.splitter import SplitCandidates, Splitter, find_best_attributes
from treecli.training.targets import ClassTarget, RowTerms
from treecli.tree.condition_text import ConditionFormatter, format_category
from treecli.tree.conditions import build_conditions
from treecli.tree.criteria import ENTROPY, TIE_TOLERANCE, Variance
from treecli.tree.gain_table import GainBranch, GainCandidate, GainTable, ThresholdGain
from treecli.tree.moments import Count, Moments, round_count
from treecli.tree.predictor import RowPartition, summarize_rows
from treecli.tree.structure import Node, Tree

# Under ID3, an attribute with up to this many categories also lists those with no rows.
_MAX_CATEGORIES_WITH_EMPTY_BRANCHES = 30
_MAX_COUNTS_WITH_ZEROS = 1_000
_MAX_ROWS_PER_TASK = 200_000


class _NodeMeasure:
    """Measures the branches of the node with `rows`, in the table's own weights and units."""

    def __init__(self, splitter: Splitter, rows: IntArray) -> None:
        self._splitter, self._dataset, self._rows = splitter, splitter.dataset, rows
        dataset, self.class_weights = self._dataset, None
        if isinstance(target := splitter.target, ClassTarget) and target.is_weighted:
            self.class_weights = target.class_weights
        weights = None if dataset.weights is None else quantize_terms(dataset.weights[rows])
        self._terms = RowTerms(dataset.labels[rows], len(dataset.classes), (weights,))
        if dataset.targets is None:
            (self.whole,) = self.measure_branches(np.zeros(len(rows), np.int8), 1)
            return
        moments = summarize_rows(dataset, rows)
        self.whole = GainBranch("", {}, moments.variance, moments)
        deviations = dataset.targets[rows] - moments.mean
        sums = deviations if weights is None else deviations * weights
        channels = weights, quantize_terms(sums), quantize_terms(sums * deviations)
        self._terms = RowTerms(None, 1, channels)

    def measure_branches(self, row_branches: IntArray, branch_count: int) -> list[GainBranch]:
        """Return the branches of a split, without their labels."""
        criterion, dataset = self._splitter.criterion, self._dataset
        statistics = self._terms.sum_groups(row_branches, branch_count).T
        if isinstance(criterion, Variance):
            assert self.whole.moments is not None
            branches = []
            for weight, total, squares in statistics.tolist():
                shift = total / (weight or 1)
                variance = max(0.0, squares / (weight or 1) - shift * shift)
                moments = Moments(
                    round_count(weight), self.whole.moments.mean + shift, variance**0.5
                )
                branches.append(GainBranch("", {}, variance, moments))
            return branches
        weighted = statistics if self.class_weights is None else statistics * self.class_weights
        is_small = statistics.size <= _MAX_COUNTS_WITH_ZEROS
        zeros: dict[str, Count] = dict.fromkeys(dataset.classes if is_small else (), 0)
        return [
            GainBranch("", zeros | counts, criterion.compute_impurity(weights))
            for counts, weights in zip(
                name_counts(dataset.classes, statistics), weighted.tolist(), strict=True
            )
        ]

    def get_weight(self, branch: GainBranch) -> float:
        if branch.moments:
            return branch.moments.row_count
        if self.class_weights is None:
            return sum(branch.counts.values())
        weights = dict(zip(self._dataset.classes, self.class_weights.tolist(), strict=True))
        return float(sum(weights[name] * count for name, count in branch.counts.items()))

    def build_candidate(self, name: str, branches: list[GainBranch]) -> GainCandidate:
        """Compute the metrics from `branches` alone, so that a reader can check them."""
        weights = list(map(self.get_weight, branches))
        remainder = sum(
            weight * branch.impurity for weight, branch in zip(weights, branches, strict=True)
        ) / sum(weights)
        gain, split_entropy = (
            max(0.0, self.whole.impurity - remainder),
            ENTROPY.compute_impurity(weights),
        )
        has_ratio = split_entropy and not self.whole.moments
        return GainCandidate(
            name, remainder, gain, gain / split_entropy if has_ratio else None, branches
        )

    def list_thresholds(self, index: int, missing_branch: int) -> list[ThresholdGain]:
        """Score every threshold of a numeric attribute, with missing values on the given side."""
        dataset, criterion = self._dataset, self._splitter.criterion
        distinct, cells = np.unique(dataset.values[index, self._rows], return_inverse=True)
        offset = int(bool(np.isnan(distinct[-1])) and missing_branch == 0)
        factors = None if self.class_weights is None else self.class_weights[:, None]
        if self.whole.moments:
            factors = np.array([[0.0], [1.0]])  # The terms are deviations from the mean.
        terms = self._terms.select_searched()
        statistics = terms.sum_groups((cells + offset) % len(distinct), len(distinct)).astype(float)
        gains, _ = scan_cuts(
            criterion,
            Histograms(statistics, np.arange(len(distinct)), np.zeros(1, np.intp), factors),
        )
        gains = np.maximum(gains[offset:] / self.get_weight(self.whole), 0).tolist()
        values = distinct[~np.isnan(distinct)].tolist()
        return [
            ThresholdGain(
                choose_split_threshold(self._splitter, index, low, high),
                max(0.0, self.whole.impurity - gain),
                gain,
            )
            for (low, high), gain in zip(pairwise(values), gains, strict=False)
        ]


class CandidateSplit(NamedTuple):
    """One attribute's best split of a node. A branch's `node_id` is its value in `row_branches`."""

    node: Node
    row_branches: IntArray


def build_candidate_splits(
    splitter: Splitter, candidates: SplitCandidates, attributes: IntArray
) -> Iterator[CandidateSplit]:
    """Split the only searched node on each of `attributes`."""
    splits, row_branches = splitter.assign_branches(candidates, 0, attributes)
    statistics, records = splits.child_statistics, splits.records
    descriptions = describe_splits(
        splitter,
        records,
        splits.categories,
        splitter.target.count_rows(statistics),
        np.arange(len(records)),
    )
    for (name, threshold, branches), first, row_indices in zip(
        descriptions, records["first_child"].tolist(), row_branches, strict=True
    ):
        local = tuple(
            structs.replace(branch, node_id=branch.node_id - first) for branch in branches
        )
        node = Node(0, "", {}, name, threshold, local)
        yield CandidateSplit(node, row_indices)


def _add_empty_branches(attribute: Attribute, branches: list[GainBranch]) -> list[GainBranch]:
    """Add the categories that have no rows at a node, as textbooks list them."""
    if len(attribute.values) > _MAX_CATEGORIES_WITH_EMPTY_BRANCHES:
        return branches
    ranks = {format_category(value): rank for value, rank in rank_categories(attribute).items()}
    labels, moments = (
        {branch.label for branch in branches},
        branches[0].moments and Moments(0, 0, 0),
    )
    zeros: dict[str, Count] = dict.fromkeys(branches[0].counts, 0)
    empty = [GainBranch(label, zeros, 0.0, moments) for label in ranks if label not in labels]
    return sorted(branches + empty, key=lambda branch: ranks.get(branch.label, len(ranks)))


def _rank_attributes(split_scores: FloatArray) -> IntArray:
    """Return the attributes that can split, by descending score, and ties by name."""
    best = find_best_attributes(split_scores[None])[0]
    order = np.lexsort((-split_scores.round(11), np.arange(len(split_scores)) != best))
    return order[np.isfinite(split_scores[order])]


def build_gain_table(
    splitter: Splitter,
    candidates: SplitCandidates,
    max_candidates: int | None = None,
    with_thresholds: bool = False,
) -> GainTable:
    """Return the table of one searched node, before `GainTable.for_node`."""
    dataset, split_scores, rows = (
        splitter.dataset,
        candidates.split_scores[0],
        candidates.level.rows[0],
    )
    ranking, measure = _rank_attributes(split_scores)[:max_candidates], _NodeMeasure(splitter, rows)
    is_tied = split_scores >= split_scores.max() - TIE_TOLERANCE
    is_tied &= is_tied.sum() > 1
    formatter, is_c45 = (
        ConditionFormatter(with_name=False),
        splitter.hyperparameters.algorithm == "c45",
    )

    def build_entry(index: int, split: CandidateSplit) -> GainCandidate:
        attribute, measured = (
            dataset.attributes[index],
            measure.measure_branches(split.row_branches, len(split.node.branches)),
        )
        conditions = build_conditions(split.node, attribute, stops_at_unlisted=True)
        branches = [
            structs.replace(measured[branch.node_id], label=formatter.format_condition(condition))
            for branch, condition in zip(split.node.branches, conditions, strict=False)
        ]
        if splitter.is_multiway and attribute.kind == "categorical":
            branches = _add_empty_branches(attribute, branches)
        score, entry = float(split_scores[index]), measure.build_candidate(attribute.name, branches)
        has_score = splitter.use_mdl_penalty or (is_c45 and score > 0)
        entry = structs.replace(
            entry, score=score if has_score else None, is_tied=bool(is_tied[index])
        )
        if with_thresholds and attribute.kind != "categorical":
            missing_branch = next(
                (branch.node_id for branch in split.node.branches if branch.is_missing), -1
            )
            return structs.replace(entry, thresholds=measure.list_thresholds(index, missing_branch))
        return entry

    def build_entries(indices: IntArray) -> list[GainCandidate]:
        splits = build_candidate_splits(splitter, candidates, indices)
        return list(map(build_entry, indices.tolist(), splits, strict=True))

    step = max(1, _MAX_ROWS_PER_TASK // len(rows))
    groups = [ranking[start : start + step] for start in range(0, len(ranking), step)]
    entries = list(chain.from_iterable(map_parallel(build_entries, groups, splitter.thread_count)))
    whole, class_weights = measure.whole, None
    if measure.class_weights is not None:
        class_weights = dict(zip(dataset.classes, measure.class_weights.tolist(), strict=True))
    size = whole.moments.row_count if whole.moments else round_count(sum(whole.counts.values()))
    return GainTable(0, size, whole.impurity, None, entries, class_weights)


def search_nodes(
    splitter: Splitter, tree: Tree, node_ids: Iterable[int]
) -> Iterator[tuple[int, SplitCandidates]]:
    """Repeat the search at some nodes of `tree`, in preorder, skipping those with no rows."""
    requested = set(node_ids)
    required, partition = set(requested), RowPartition(tree, splitter.dataset)
    if splitter.use_mdl_penalty:  # A score depends on the scores at the ancestors.
        for node_id in range(max(requested, default=0), 0, -1):
            if node_id in required:
                required.add(tree.parent_ids[node_id])
    inherited_scores: dict[int, FloatArray] = {}
    for node_id in sorted(required):
        if len(rows := partition.get_rows(node_id)):
            candidates = splitter.search_rows(rows, inherited_scores.get(tree.parent_ids[node_id]))
            inherited_scores[node_id] = candidates.compute_inherited_scores()
            if node_id in requested:
                yield node_id, candidates


def compute_gain_tables(
    splitter: Splitter,
    tree: Tree,
    node_ids: Iterable[int],
    max_candidates: int | None = None,
    with_thresholds: bool = False,
) -> list[GainTable]:
    return [
        build_gain_table(splitter, candidates, max_candidates, with_thresholds).for_node(
            tree.nodes[node_id]
        )
        for node_id, candidates in search_nodes(splitter, tree, node_ids)
    ]
