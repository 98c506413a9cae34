"""Class weights and costs, and the choice of the class or the value that a node predicts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from treecli.arrays import FloatArray, IntArray
from treecli.options import MIN_CLASS_WEIGHT, ClassWeight, ErrorCost
from treecli.tree.criteria import TIE_TOLERANCE
from treecli.tree.probabilities import get_node_counts, get_node_labels
from treecli.tree.structure import Node, Origin, Tree


def normalize_weights(class_weights: FloatArray, class_counts: np.ndarray) -> FloatArray:
    """Return `class_weights` scaled so that the mean weight of a row is 1."""
    if np.ptp(class_weights[class_counts > 0]) == 0:
        return np.ones(len(class_weights))
    scaled: FloatArray = class_weights * (class_counts.sum() / (class_weights * class_counts).sum())
    return scaled


def compute_class_weights(
    classes: Sequence[str], class_sizes: np.ndarray, option: ClassWeight | None
) -> FloatArray:
    """Return the normalized weight of each class under the `class_weight` option."""
    if option == "balanced":
        return normalize_weights(1 / np.where(class_sizes, class_sizes, 1), class_sizes)
    given = option or {}
    return normalize_weights(np.array([given.get(name, 1.0) for name in classes]), class_sizes)


def factor_costs(
    classes: Sequence[str], costs: Sequence[ErrorCost]
) -> tuple[FloatArray, FloatArray | None]:
    """Return the mean cost of an error on each actual class, and the costs relative to that.

    The relative costs, by (actual, predicted) class, are `None` if every error's is 1.
    """
    if not costs:
        return np.ones(len(classes)), None
    matrix = (errors := 1 - np.eye(len(classes))).copy()
    for entry in costs:
        matrix[classes.index(entry.actual), classes.index(entry.predicted)] = entry.cost
    means = matrix.sum(1) / (len(classes) - 1)
    means = np.maximum(means, MIN_CLASS_WEIGHT * (means.max() or 1))
    relative = matrix / means[:, None]
    return means, None if np.array_equal(relative, errors) else relative


def compute_expected_costs(weighted: np.ndarray, relative_costs: FloatArray | None) -> FloatArray:
    """Return the cost of predicting each class at each node, shaped as the `weighted` counts."""
    if relative_costs is None:
        return np.asarray(weighted.sum(1, keepdims=True) - weighted)
    return np.asarray(weighted @ relative_costs)


def apply_weights(counts: np.ndarray, class_weights: FloatArray) -> np.ndarray:
    """Return `counts`, shape (node_count, class_count), times the weights. It may be `counts`."""
    return counts if (class_weights == 1).all() else counts * class_weights


def choose_labels(
    counts: np.ndarray,
    class_weights: FloatArray,
    preferred_labels: IntArray | None = None,
    relative_costs: FloatArray | None = None,
) -> IntArray:
    """Return the label with the least expected cost at each node: by default, the heaviest.

    Args:
        counts: Shape (node_count, class_count).
        preferred_labels: The label that wins each node's tie if it is in it. Otherwise the lowest
            label wins.
    """
    weighted = apply_weights(counts, class_weights)
    costs = compute_expected_costs(weighted, relative_costs)
    is_tied = costs <= (costs.min(1) + TIE_TOLERANCE * weighted.max(1))[:, None]
    labels: IntArray = is_tied.argmax(1)
    if preferred_labels is None:
        return labels
    return np.where(is_tied[np.arange(len(labels)), preferred_labels], preferred_labels, labels)


def mark_overridden_classes(tree: Tree, class_weights: FloatArray, origin: Origin) -> Tree:
    """Set `class_chosen_by` to `origin` at the leaves whose class lacks the largest weight."""
    labels = get_node_labels(tree)
    is_overridden = choose_labels(get_node_counts(tree), class_weights, labels) != labels
    return tree.with_nodes(
        [
            structs.replace(node, class_chosen_by=origin)
            if is_overridden[node.id] and not node.branches
            else node
            for node in tree.nodes
        ]
    )


def assign_values(tree: Tree) -> Tree:
    """Set each regression node's value: its parent's, plus the reliable change in the mean."""
    nodes: list[Node] = []
    for node, parent_id in zip(tree.nodes, tree.parent_ids, strict=True):
        assert node.moments is not None
        value = node.moments.mean
        if parent_id >= 0 and (parent := nodes[parent_id]).moments and parent.value is not None:
            # Written as corrections, so that a fully reliable path gives exactly the mean.
            value += parent.value - parent.moments.mean
            value -= (1 - parent.reliability) * (node.moments.mean - parent.moments.mean)
        nodes.append(structs.replace(node, value=value))
    return replace(tree, nodes=nodes)
