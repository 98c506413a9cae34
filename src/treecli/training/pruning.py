"""Selection of the splits of an unpruned tree that minimize a cost.

Each method gives every node a cost as a leaf, and every split a penalty. One bottom-up pass then
keeps a split only where its subtree costs less than the leaf. A *selection* holds each node's
split, or -1 for a leaf.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from treecli.arrays import FloatArray, IntArray
from treecli.training.grower import UnprunedTree
from treecli.training.leaf_values import apply_weights
from treecli.training.penalties import compute_leaf_penalty
from treecli.training.targets import ClassTarget, Target
from treecli.tree.criteria import TIE_TOLERANCE

# Under pessimistic pruning, a split's cost falls with its gain in bits, up to a limit. A few rows
# of a rare class are few errors but many bits, so this is what keeps a rule for them.
ERRORS_PER_GAIN_BIT, MAX_GAIN_BITS = 0.1, 40


class ConfidenceLevel(NamedTuple):
    """A one-sided tail probability, with its standard normal quantile."""

    tail_probability: float
    z_score: float


PRUNING_CONFIDENCE = ConfidenceLevel(0.10, 1.2815515655446004)
C45_CONFIDENCE = NOISE_CONFIDENCE = ConfidenceLevel(0.25, 0.6744897501960817)
C45_SPLIT_ERRORS = 0.1  # A subtree must save this many estimated errors.


@dataclass(frozen=True)
class PruningCosts:
    """Each node's cost as a leaf, and each split's cost besides that of its children."""

    leaf_costs: FloatArray
    split_costs: FloatArray


def compute_mean_row_weights(counts: np.ndarray, class_weights: FloatArray) -> FloatArray:
    """Return each node's total weight divided by its effective sample size."""
    squared = apply_weights(counts, class_weights**2).sum(1)
    means: FloatArray = squared / apply_weights(counts, class_weights).sum(1)
    return means


def estimate_pessimistic_errors(
    counts: np.ndarray,
    target: ClassTarget,
    confidence: ConfidenceLevel,
) -> FloatArray:
    """Return the upper confidence limit of each node's errors, as C4.5 estimates it."""
    z = confidence.z_score
    weights, errors = target.compute_weights(counts), target.compute_errors(counts)
    sizes = weights / compute_mean_row_weights(counts, target.class_weights)
    rates = np.minimum(errors / weights + 0.5 / sizes, 1)
    margins = z * np.sqrt(rates * (1 - rates) / sizes + (z / (2 * sizes)) ** 2)
    upper_rates = (rates + z * z / (2 * sizes) + margins) / (1 + z * z / sizes)
    error_free_rates = 1 - confidence.tail_probability ** (1 / sizes)
    estimates: FloatArray = weights * np.where(errors > 0, upper_rates, error_free_rates)
    return estimates


def compute_error_costs(
    tree: UnprunedTree, target: Target, complexity_penalty: float
) -> PruningCosts:
    """Return the costs of CART: training errors plus `complexity_penalty` for each leaf."""
    leaf_costs = target.compute_errors(tree.statistics) + complexity_penalty
    return PruningCosts(leaf_costs, np.zeros(len(tree.split_nodes)))


def compute_pessimistic_costs(
    tree: UnprunedTree, target: ClassTarget, noise_rate: float
) -> PruningCosts:
    """Return the costs, in errors, of a pruned `id3` tree and of `auto` with the Gini index."""
    row_weights = compute_mean_row_weights(tree.statistics, target.class_weights)
    errors = estimate_pessimistic_errors(tree.statistics, target, PRUNING_CONFIDENCE)
    leaf_penalty = compute_leaf_penalty(noise_rate, tree.sizes.item(0))
    split_penalties = -ERRORS_PER_GAIN_BIT * np.clip(tree.scores, 0, MAX_GAIN_BITS)
    return PruningCosts(
        errors + leaf_penalty * row_weights, split_penalties * row_weights[tree.split_nodes]
    )


def compute_c45_costs(tree: UnprunedTree, target: ClassTarget) -> PruningCosts:
    errors = estimate_pessimistic_errors(tree.statistics, target, C45_CONFIDENCE)
    return PruningCosts(errors, np.full(len(tree.split_nodes), C45_SPLIT_ERRORS))


def select_optimal_subtree(tree: UnprunedTree, costs: PruningCosts) -> tuple[IntArray, FloatArray]:
    """Return the selection with the least cost, and the least cost of each split's subtree."""
    node_costs, subtree_costs = costs.leaf_costs.copy(), costs.split_costs.copy()
    selection = np.full(len(node_costs), -1)
    for level in tree.levels_bottom_up:
        nodes = tree.split_nodes[level]
        subtree_costs[level] += tree.sum_children(node_costs, level)
        level_costs = subtree_costs[level]
        improving = np.flatnonzero(level_costs < node_costs[nodes] * (1 - TIE_TOLERANCE))
        np.minimum.at(node_costs, nodes[improving], level_costs[improving])
        # The last assignment to an index wins, so the first of tied alternatives goes last.
        best = improving[level_costs[improving] == node_costs[nodes[improving]]][::-1]
        selection[nodes[best]] = best + level.start
    return selection, subtree_costs


def select_all_splits(tree: UnprunedTree) -> IntArray:
    selection = np.full(len(tree.sizes), -1)
    selection[tree.split_nodes] = np.arange(len(tree.split_nodes))
    return selection


def sum_subtree_leaves(
    tree: UnprunedTree, selection: IntArray, node_values: FloatArray
) -> FloatArray:
    """Return for each node the sum of `node_values` over the leaves of `selection` below it."""
    totals = node_values.copy()
    for level in tree.levels_bottom_up:
        nodes = tree.split_nodes[level]
        is_selected = selection[nodes] == np.arange(level.start, level.stop)
        totals[nodes[is_selected]] = tree.sum_children(totals, level)[is_selected]
    return totals


def sum_over_leaves(tree: UnprunedTree, selection: IntArray, node_values: FloatArray) -> float:
    return float(sum_subtree_leaves(tree, selection, node_values)[0])


def estimate_noise_rate(tree: UnprunedTree, target: ClassTarget) -> float:
    """Return the training error rate of a lightly pruned tree, as the irreducible error."""
    leaf_costs = estimate_pessimistic_errors(tree.statistics, target, NOISE_CONFIDENCE) + 1
    selection, _ = select_optimal_subtree(
        tree, PruningCosts(leaf_costs, np.zeros(len(tree.split_nodes)))
    )
    errors = sum_over_leaves(tree, selection, target.compute_errors(tree.statistics))
    return errors / float(tree.sizes[0])
