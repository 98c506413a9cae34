"""The objective that `auto` minimizes: the loss of the leaves plus the penalties of the splits.

Both are in bits. The penalties depend on the noise, which a first pruning by description length
alone estimates.
"""

from dataclasses import replace

import numpy as np

from treecli.arrays import FloatArray
from treecli.training.grower import UnprunedTree
from treecli.training.leaf_values import apply_weights
from treecli.training.penalties import (
    compute_chance_bits,
    compute_design_effects,
    compute_size_penalty,
    compute_variance_penalty,
)
from treecli.training.pruning import PruningCosts, select_optimal_subtree, sum_over_leaves
from treecli.training.targets import (
    BITS_PER_VARIANCE,
    MIN_VARIANCE_FRACTION,
    ClassTarget,
    NumericTarget,
    Target,
)
from treecli.training.validation import ValidationFold

BITS_PER_ERROR = 1.75  # Added to the log loss for each misclassified row.
# The weights of the three parts of a split's description length in its penalty.
ATTRIBUTE_BITS_WEIGHT, SPLIT_POINT_BITS_WEIGHT, CHANCE_BITS_WEIGHT = 0.75, 1.25, 0.3
NODE_DESCRIPTION_BITS = 3.0  # What describes a split besides its attribute and split point.
# When `max_leaves` binds, leaves are scarce and errors matter more than probabilities.
LIMITED_ERROR_FACTOR, LIMITED_PENALTY_FACTOR = 2.0, 1.5
REGRESSION_DESCRIPTION_WEIGHT = 0.5

# Smaller tables cannot give a significant result, and larger ones would take too long.
MIN_VALIDATED_ROWS, MAX_VALIDATED_ROWS = 500, 50_000
VALIDATION_FOLD_COUNT = 4  # One of these folds is held out.
PENALTY_SCALES = (1.0, 0.5, 0.25, 0.125)
MIN_STANDARD_ERRORS = 2.0  # For a gain to be significant.
MIN_ACCURACY_PER_DOUBLING = 0.01  # What a smaller scale must gain for each doubling of the leaves.


def _compute_log_losses(weighted_counts: np.ndarray) -> FloatArray:
    """Return each node's log loss in bits, from counts of shape (node_count, class_count)."""
    nodes, labels = np.nonzero(weighted_counts)
    weights = weighted_counts[nodes, labels]
    return np.bincount(nodes, weights * np.log2(weighted_counts.sum(1)[nodes] / weights))


def _compute_gain_inflations(tree: UnprunedTree, class_weights: FloatArray) -> FloatArray:
    """Return the factor by which `class_weights` inflate each split's gain.

    The design effect is a first-order estimate, and too low for a small pure branch under extreme
    weights. The observed ratio of the weighted to the unweighted gain is therefore a lower limit.
    """
    design_effects = compute_design_effects(tree.statistics[tree.split_nodes], class_weights)
    if (class_weights == 1).all() or not len(design_effects):
        return design_effects
    weighted_gains, unweighted_gains = (
        bits[tree.split_nodes] - np.add.reduceat(bits, tree.first_children)
        for bits in map(_compute_log_losses, (tree.statistics * class_weights, tree.statistics))
    )
    return np.asarray(np.maximum(design_effects, weighted_gains / np.maximum(unweighted_gains, 1)))


def _compute_description_bits(tree: UnprunedTree) -> FloatArray:
    return NODE_DESCRIPTION_BITS + tree.attribute_bits + tree.mdl_penalties


def _compute_split_chance_bits(tree: UnprunedTree, target: Target) -> FloatArray:
    return compute_chance_bits(target.count_classes(tree.statistics[tree.split_nodes]))


def _compute_class_losses(tree: UnprunedTree, target: ClassTarget, error_bits: float) -> FloatArray:
    log_losses = _compute_log_losses(apply_weights(tree.statistics, target.class_weights))
    return log_losses + error_bits * target.compute_errors(tree.statistics)


def _compute_residual_variances(tree: UnprunedTree, target: NumericTarget) -> FloatArray:
    """Return the variance against which each split's gain is measured.

    It is the branches' pooled variance or, if larger, the one in Welch's test. That gives more
    weight to a small branch, so one extreme row in it is not evidence.
    """
    if not len(tree.split_nodes):
        return np.empty(0)
    errors, sizes = target.compute_errors(tree.statistics), tree.sizes
    squared_errors = errors / np.maximum(sizes - 1, 1) / sizes
    error_sums, squared_error_sums, inverse_sums = np.add.reduceat(
        [errors, squared_errors, 1 / sizes], tree.first_children, axis=1
    )
    pooled = error_sums / np.maximum(sizes[tree.split_nodes] - tree.branch_counts, 1)
    variances = np.maximum(pooled, squared_error_sums / inverse_sums)
    return np.asarray(np.maximum(variances, MIN_VARIANCE_FRACTION * target.variance))


def estimate_noise(tree: UnprunedTree, target: Target) -> float:
    """Return the error rate, or the unexplained fraction of the variance, after a first pruning."""
    penalties, size = _compute_description_bits(tree), tree.sizes.item(0)
    if isinstance(target, NumericTarget):
        errors = target.compute_errors(tree.statistics)
        penalties *= _compute_residual_variances(tree, target) / BITS_PER_VARIANCE
        selection, _ = select_optimal_subtree(tree, PruningCosts(errors, penalties))
        fraction = sum_over_leaves(tree, selection, errors) / size / target.variance
        return max(fraction, MIN_VARIANCE_FRACTION)
    penalties += CHANCE_BITS_WEIGHT * _compute_split_chance_bits(tree, target)
    penalties *= _compute_gain_inflations(tree, target.class_weights)
    losses = _compute_class_losses(tree, target, BITS_PER_ERROR)
    selection, _ = select_optimal_subtree(tree, PruningCosts(losses, penalties))
    # Extreme weights hide the noise from the weighted errors.
    unweighted = replace(
        target, class_weights=np.ones_like(target.class_weights), relative_costs=None
    )
    error_count = max(
        sum_over_leaves(tree, selection, variant.compute_errors(tree.statistics))
        for variant in (target, unweighted)
    )
    return float(error_count / size)


def _compute_regression_costs(
    tree: UnprunedTree, target: NumericTarget, noise: float
) -> PruningCosts:
    """Return Gaussian log losses. A split's description costs more where the rows vary more."""
    size, bits_per_error = tree.sizes.item(0), BITS_PER_VARIANCE / (noise * target.variance)
    size_penalty = (
        compute_variance_penalty(noise * target.variance, target.variance, size) * bits_per_error
    )
    inflations = _compute_residual_variances(tree, target) / (noise * target.variance)
    description_bits = REGRESSION_DESCRIPTION_WEIGHT * _compute_description_bits(tree)
    return PruningCosts(
        bits_per_error * target.compute_errors(tree.statistics),
        size_penalty + inflations * description_bits,
    )


def compute_objective_costs(
    tree: UnprunedTree,
    target: Target,
    noise: float,
    penalty_scale: float = 1.0,
    is_limited: bool = False,
) -> PruningCosts:
    """Return each node's loss, and each split's penalty.

    Args:
        noise: From `estimate_noise`.
        penalty_scale: The factor on a classification tree's penalties.
        is_limited: Whether `max_leaves` binds.
    """
    if isinstance(target, NumericTarget):
        return _compute_regression_costs(tree, target, noise)
    penalties = (
        compute_size_penalty(noise, tree.sizes.item(0))
        + ATTRIBUTE_BITS_WEIGHT * tree.attribute_bits
        + SPLIT_POINT_BITS_WEIGHT * tree.mdl_penalties
        + CHANCE_BITS_WEIGHT * _compute_split_chance_bits(tree, target)
    )
    penalties *= _compute_gain_inflations(tree, target.class_weights)
    error_factor, penalty_factor = (
        (LIMITED_ERROR_FACTOR, LIMITED_PENALTY_FACTOR) if is_limited else (1, 1)
    )
    return PruningCosts(
        _compute_class_losses(tree, target, error_factor * BITS_PER_ERROR),
        penalty_scale * penalty_factor * penalties,
    )


def _compute_regression_gains(tree: UnprunedTree, target: NumericTarget) -> FloatArray:
    """Return the bits that each split gains, measured against the variance that it leaves."""
    if not len(tree.split_nodes):
        return np.empty(0)
    errors = target.compute_errors(tree.statistics)
    reductions = errors[tree.split_nodes] - np.add.reduceat(errors, tree.first_children)
    return np.asarray(BITS_PER_VARIANCE * reductions / _compute_residual_variances(tree, target))


def has_significant_subtree(tree: UnprunedTree, target: Target) -> bool:
    """Return whether some subtree at the root gains more bits than it takes to describe.

    On pure noise, a few splits always appear worthwhile by their losses.
    """
    scores = tree.scores
    if isinstance(target, NumericTarget):
        scores = _compute_regression_gains(tree, target) - tree.mdl_penalties
    chance_bits = _compute_split_chance_bits(tree, target)
    chance_bits += MIN_STANDARD_ERRORS * np.sqrt(chance_bits)  # Its variance is about its mean.
    margins = scores - tree.attribute_bits - NODE_DESCRIPTION_BITS - chance_bits
    selection, _ = select_optimal_subtree(tree, PruningCosts(np.zeros(len(tree.sizes)), -margins))
    return bool(selection[0] >= 0)


def select_penalty_scale(fold: ValidationFold, target: ClassTarget, has_frequencies: bool) -> float:
    """Return the entry of `PENALTY_SCALES` that the held-out rows of `fold` support."""
    tree, actual = fold.tree, target.labels[fold.rows]
    costs = compute_objective_costs(tree, target, estimate_noise(tree, target))
    labels, row_errors, leaf_counts = tree.compute_labels(target), [], []
    for scale in PENALTY_SCALES:
        selection, _ = select_optimal_subtree(
            tree, PruningCosts(costs.leaf_costs, scale * costs.split_costs)
        )
        leaves = np.arange(len(tree.sizes))  # Each node's highest ancestor that is a leaf.
        for level in reversed(tree.levels_bottom_up):
            parents = leaves[np.repeat(tree.split_nodes[level], tree.branch_counts[level])]
            children = tree.first_children[level.start] + np.arange(len(parents))
            leaves[children] = np.where(selection[parents] < 0, parents, children)
        predicted, relative = labels[leaves[fold.terminal_nodes]], target.relative_costs
        errors = predicted != actual if relative is None else relative[actual, predicted]
        row_errors.append(target.class_weights[actual] * errors)
        leaf_counts.append(sum_over_leaves(tree, selection, np.ones(len(selection))))
    savings = row_errors[0] - np.array(row_errors)
    variances = savings**2 * (fold.weights if has_frequencies else fold.weights**2)
    # Sorting makes the floating-point sums independent of the order of the rows.
    totals, variances = np.sort([savings * fold.weights, variances]).sum(2)
    lower_bounds = totals - MIN_STANDARD_ERRORS * np.sqrt(variances)
    doublings = np.log2(np.array(leaf_counts) / leaf_counts[0])
    margins = lower_bounds / fold.weights.sum() - MIN_ACCURACY_PER_DOUBLING * doublings
    return PENALTY_SCALES[margins.argmax()]
