"""Pruning of one unpruned tree into trained trees, as the hyperparameters specify."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np
from msgspec import structs

from treecli.arrays import IntArray
from treecli.errors import DataError
from treecli.training import objective, pruning
from treecli.training.cost_complexity import select_complexity_penalty
from treecli.training.grower import UnprunedTree, grow_tree
from treecli.training.interactions import is_truth_table
from treecli.training.leaf_limit import (
    MAX_ALTERNATIVE_DEPTH,
    AlternativeCosts,
    LeafKnapsack,
    limit_alternative_counts,
)
from treecli.training.leaf_values import assign_values
from treecli.training.node_builder import build_nodes
from treecli.training.pruning import PruningCosts
from treecli.training.splitter import SplitCandidates, Splitter
from treecli.training.targets import ClassTarget, NumericTarget, Target
from treecli.training.validation import grow_validation_folds
from treecli.tree.criteria import ENTROPY
from treecli.tree.predictor import recompute_counts
from treecli.tree.structure import Origin, Tree

SMOOTHING_ROWS = 8.0  # `Tree.smoothing` under `auto`.
# Each leaf of the ranking tree must reduce the entropy by this many bits.
RANKING_LEAF_BITS = 4.0


class Pruner:
    """Grows a tree from `root`, the splitter's search of all its rows, and prunes it on request.

    With sampling weights, the class counts of its trees sum to the effective sample size.
    """

    def __init__(
        self,
        splitter: Splitter,
        root: SplitCandidates,
        report_progress: Callable[[float], None] | None = None,
    ) -> None:
        self.splitter, self._root, self._report_progress = splitter, root, report_progress
        self._hyperparameters = hyperparameters = splitter.hyperparameters
        self._uses_objective = splitter.use_mdl_penalty and bool(hyperparameters.prune)
        self._is_truth_table = self._uses_objective and is_truth_table(splitter.dataset)
        is_cart = hyperparameters.algorithm == "cart" and hyperparameters.prune
        self._complexity_penalty = select_complexity_penalty(splitter) if is_cart else 0.0
        self._unpruned = self._grow_tree(hyperparameters.max_depth)
        self._trees_with_alternatives: dict[int, UnprunedTree] = {}  # By maximum depth.

    def _grow_tree(
        self, max_depth: int | None, alternative_counts: Sequence[int] = ()
    ) -> UnprunedTree:
        return grow_tree(
            self.splitter,
            max_depth,
            alternative_counts,
            root=self._root,
            # No split can save more errors than its node has. `aim` prunes under other weights.
            min_errors=0 if self._hyperparameters.aim else self._complexity_penalty,
            report_progress=self._report_progress,
        )

    def build_tree(self, target: Target | None = None) -> Tree:
        """Return the pruned tree. A `target` with other class weights affects only the pruning."""
        return self.build_sized_trees([self._hyperparameters.max_leaves], target)[0]

    def build_sized_trees(
        self, leaf_limits: Sequence[int | None], target: Target | None = None
    ) -> list[Tree]:
        """Return the tree that `max_leaves` gives for each of `leaf_limits`."""
        target, unpruned = target or self.splitter.target, self._unpruned
        selection = pruning.select_all_splits(unpruned)
        if self._hyperparameters.prune:
            selection, _ = pruning.select_optimal_subtree(
                unpruned, self._compute_costs(unpruned, target)
            )
        leaf_count = pruning.sum_over_leaves(unpruned, selection, np.ones(len(selection)))
        binding = sorted({limit for limit in leaf_limits if limit and limit < leaf_count})
        trees: dict[int | None, Tree] = dict(
            zip(binding, self._build_limited_trees(binding, target), strict=True)
        )
        if any(limit not in trees for limit in leaf_limits):
            trees[None] = self._convert_tree(unpruned, selection, target, {})
        return [self._finish_tree(trees.get(limit) or trees[None], limit) for limit in leaf_limits]

    def build_ranking_tree(self) -> Tree:
        """Return a less pruned tree that keeps the splits that separate class probabilities."""
        unpruned = self._unpruned
        bits = -ENTROPY.compute_purities(unpruned.statistics.T.astype(np.float64), None)
        selection, _ = pruning.select_optimal_subtree(
            unpruned, PruningCosts(bits + RANKING_LEAF_BITS, unpruned.mdl_penalties)
        )
        return self._convert_tree(unpruned, selection, self.splitter.target, {})

    def _finish_tree(self, tree: Tree, max_leaves: int | None) -> Tree:
        hyperparameters = self._hyperparameters
        if hyperparameters.first_split and tree.nodes[0].branches:
            tree = tree.replace_node(
                structs.replace(tree.nodes[0], chosen_by=Origin.FIRST_SPLIT, alternative_costs=None)
            )
        # The objective of `auto` keeps sibling leaves of one class for their probabilities.
        is_pruned = (hyperparameters.prune or max_leaves) and not self._uses_objective
        return (
            self.merge_leaves(tree) if tree.classes and (is_pruned or hyperparameters.aim) else tree
        )

    def merge_leaves(self, tree: Tree) -> Tree:
        return tree.merge_same_class_leaves(keep_root=bool(self._hyperparameters.first_split))

    def _grow_alternatives(self, max_leaves: int) -> UnprunedTree:
        dataset, max_depth = self.splitter.dataset, self._hyperparameters.max_depth
        cell_count = math.ceil(dataset.sample_size) * len(dataset.attributes)
        if not (counts := limit_alternative_counts(cell_count, self.splitter.uses_bins)):
            return self._unpruned
        depth = min(max_leaves - 1, max_leaves if max_depth is None else max_depth)
        depth = min(depth, MAX_ALTERNATIVE_DEPTH)
        if depth not in self._trees_with_alternatives:
            self._trees_with_alternatives[depth] = self._grow_tree(depth, counts)
        return self._trees_with_alternatives[depth]

    @cached_property
    def _penalty_scale(self) -> float:
        """The factor on the penalties of `auto`. A truth table's is 0, so that it is fitted."""
        splitter, target = self.splitter, self.splitter.target
        if self._is_truth_table:
            return 0.0
        size = splitter.dataset.sample_size
        if isinstance(target, ClassTarget) and (
            objective.MIN_VALIDATED_ROWS <= size <= objective.MAX_VALIDATED_ROWS
        ):
            for fold in grow_validation_folds(splitter, objective.VALIDATION_FOLD_COUNT):
                return objective.select_penalty_scale(fold, target, splitter.has_frequencies)
        return 1.0

    def _compute_costs(
        self, unpruned: UnprunedTree, target: Target, is_limited: bool = False
    ) -> PruningCosts:
        hyperparameters = self._hyperparameters
        if not hyperparameters.prune or hyperparameters.algorithm == "cart":
            costs = pruning.compute_error_costs(unpruned, target, self._complexity_penalty)
        elif self._uses_objective or isinstance(target, NumericTarget):
            noise = objective.estimate_noise(self._unpruned, target)
            costs = objective.compute_objective_costs(
                unpruned, target, noise, self._penalty_scale, is_limited
            )
        elif hyperparameters.algorithm == "c45":
            costs = pruning.compute_c45_costs(unpruned, target)
        else:
            assert isinstance(self.splitter.target, ClassTarget)
            noise = pruning.estimate_noise_rate(self._unpruned, self.splitter.target)
            costs = pruning.compute_pessimistic_costs(unpruned, target, noise)
        if hyperparameters.first_split and len(unpruned.split_nodes):
            costs.leaf_costs[0] = np.inf
        elif (
            self._uses_objective
            and not self._is_truth_table
            and not objective.has_significant_subtree(self._unpruned, target)
        ):
            costs.leaf_costs[0] = 0
        return costs

    def _build_limited_trees(self, leaf_limits: Sequence[int], target: Target) -> Iterator[Tree]:
        if not leaf_limits:
            return
        largest = max(leaf_limits)
        trees = [self._grow_alternatives(largest)]
        if trees[0] is not self._unpruned and largest - 1 > MAX_ALTERNATIVE_DEPTH:
            trees.append(self._unpruned)
        knapsacks = [
            LeafKnapsack(tree, self._compute_costs(tree, target, is_limited=True), largest)
            for tree in trees
        ]
        for max_leaves in leaf_limits:
            costs = [knapsack.get_cost(max_leaves) for knapsack in knapsacks]
            index = int(costs[-1] < costs[0] and max_leaves - 1 > MAX_ALTERNATIVE_DEPTH)
            unpruned, knapsack = trees[index], knapsacks[index]
            selection, alternative_costs = knapsack.trace_selection(max_leaves)
            if (name := self._hyperparameters.first_split) and selection[0] < 0:
                raise DataError("first_split_too_wide", attribute=name, max_leaves=max_leaves)
            yield self._convert_tree(unpruned, selection, target, alternative_costs)

    def _convert_tree(
        self,
        unpruned: UnprunedTree,
        selection: IntArray,
        target: Target,
        alternative_costs: AlternativeCosts,
    ) -> Tree:
        splitter, dataset = self.splitter, self.splitter.dataset
        is_smoothed = self._hyperparameters.algorithm == "auto" and not self._is_truth_table
        tree = Tree(
            build_nodes(unpruned, selection, splitter, target, alternative_costs),
            {attribute.name: attribute for attribute in dataset.attributes},
            dataset.target,
            dataset.classes,
            stops_at_unlisted=splitter.is_multiway,
            smoothing=SMOOTHING_ROWS if is_smoothed and dataset.classes else 0.0,
            target_unit=dataset.target_unit,
        )
        return tree if dataset.classes else assign_values(recompute_counts(tree, dataset))
