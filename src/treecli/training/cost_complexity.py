"""CART's cost-complexity pruning: the choice of the leaf penalty by inner cross-validation."""

import numpy as np

from treecli.arrays import FloatArray
from treecli.training.splitter import Splitter
from treecli.training.targets import ClassTarget, Target
from treecli.training.validation import ValidationFold, grow_validation_folds
from treecli.tree.criteria import TIE_TOLERANCE

FOLD_COUNT = 5
MAX_VALIDATION_ROWS = 20_000  # Once this many rows have been scored, more folds change little.
MAX_SAMPLE_ROWS = 125_000  # A table of several times as many rows is validated on a sample.
# The smallest penalty, in errors or as a fraction of the target's variance.
MIN_ERROR_PENALTY, MIN_VARIANCE_PENALTY = 0.25, 2**-10
PENALTY_RATIO = 2**0.5


def _count_validation_errors(
    fold: ValidationFold, target: Target, penalties: FloatArray
) -> FloatArray:
    """Return the errors on the held-out rows after pruning at each penalty."""
    tree, weights = fold.tree, np.zeros(len(target.weights)) if target.weights is not None else None
    if weights is not None:
        weights[fold.rows] = fold.weights
    terms = target.with_weights(weights).terms.take_rows(fold.rows)
    held_out = terms.sum_groups(fold.terminal_nodes, len(tree.sizes)).T.copy()
    for level in tree.levels_bottom_up:
        held_out[tree.split_nodes[level]] = tree.sum_children(held_out, level)
    if isinstance(target, ClassTarget):
        leaf_errors = target.compute_held_out_errors(held_out, tree.compute_labels(target))
    else:
        leaf_errors = target.compute_held_out_errors(
            held_out, target.compute_means(tree.statistics)
        )
    costs = target.compute_errors(tree.statistics)[:, None] + penalties
    errors = np.repeat(leaf_errors[:, None], len(penalties), axis=1)
    for level in tree.levels_bottom_up:
        nodes, subtree_costs = tree.split_nodes[level], tree.sum_children(costs, level)
        is_kept = subtree_costs < costs[nodes] * (1 - TIE_TOLERANCE)
        costs[nodes] = np.where(is_kept, subtree_costs, costs[nodes])
        errors[nodes] = np.where(is_kept, tree.sum_children(errors, level), errors[nodes])
    root_errors: FloatArray = errors[0]
    return root_errors


def select_complexity_penalty(splitter: Splitter) -> float:
    """Return the largest leaf penalty that minimizes the validation errors."""
    target, size = splitter.target, splitter.dataset.sample_size
    if size < 2:
        return 0.0
    is_classes = isinstance(target, ClassTarget)
    minimum = MIN_ERROR_PENALTY if is_classes else MIN_VARIANCE_PENALTY
    exponents = np.arange(np.log(size / 2 / minimum) / np.log(PENALTY_RATIO))
    unit = 1 if isinstance(target, ClassTarget) else target.variance
    penalties = unit * minimum * PENALTY_RATIO**exponents
    part_count = max(1, int(size // MAX_SAMPLE_ROWS))
    errors, validated_size = np.zeros(len(penalties)), 0.0
    for fold in grow_validation_folds(splitter, min(FOLD_COUNT, int(size)), part_count):
        errors += _count_validation_errors(fold, target, penalties)
        if (validated_size := validated_size + fold.weights.sum()) >= MAX_VALIDATION_ROWS:
            break
    limit = errors.min() + TIE_TOLERANCE * unit * size
    return float(penalties[np.flatnonzero(errors <= limit)[-1]])
