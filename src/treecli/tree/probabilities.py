"""Each node's class probabilities, from the counts on its path.

The exports use `iterate_probabilities`, which does not import numpy.
"""

from collections.abc import Iterator
from itertools import chain

lazy import numpy as np

from treecli.arrays import FloatArray, IntArray
from treecli.tree.structure import Tree


def get_node_labels(tree: Tree) -> IntArray:
    """Return the index in `tree.classes` of each node's class, shape (node_count,)."""
    return np.array([tree.class_indices[node.class_name] for node in tree.nodes])


def get_node_counts(tree: Tree) -> FloatArray:
    """Return the training row counts, shape (node_count, class_count)."""
    indices = tree.class_indices
    counts = np.zeros((len(tree.nodes), len(indices)))
    entries = [
        (node.id, indices[name], count)
        for node in tree.nodes
        for name, count in node.counts.items()
    ]
    node_ids, labels, row_counts = np.array(entries, np.int64).reshape(-1, 3).T
    counts[node_ids, labels] = row_counts
    return counts


def iterate_probabilities(tree: Tree) -> Iterator[list[float]]:
    """Yield each node's probabilities in the order of `tree.classes`, by hierarchical shrinkage.

    Each step from a parent to a child adds the change in the class fractions, multiplied by
    reliability * n / (n + smoothing) for a parent of n rows. A node with no rows has the fraction
    1 for its class. Only the classes that have rows in the parent or the child need
    updating.
    """
    indices, smoothing = tree.class_indices, tree.smoothing
    # For each ancestor: its unnormalized estimates, its nonzero fractions and its shrinkage factor.
    ancestors: list[tuple[list[float], dict[int, float], float]] = []
    for node, depth in zip(tree.nodes, tree.depths, strict=True):
        row_count, class_index = node.row_count, indices[node.class_name]
        fractions = {
            indices[name]: count / row_count for name, count in node.counts.items() if count
        }
        fractions = fractions or {class_index: 1.0}
        if smoothing and depth:
            del ancestors[depth:]
            parent_estimates, parent_fractions, factor = ancestors[-1]
            estimates = parent_estimates.copy()
            for index in parent_fractions | fractions:
                change = fractions.get(index, 0.0) - parent_fractions.get(index, 0.0)
                estimates[index] += factor * change
        else:
            estimates = [0.0] * len(indices)
            for index, fraction in fractions.items():
                estimates[index] = fraction
        if not smoothing:
            yield estimates
            continue
        shrinkage_factor = node.reliability * row_count / (row_count + smoothing)
        ancestors.append((estimates, fractions, shrinkage_factor))
        result = _normalize_estimates(estimates)
        # Smoothing must not make a node's majority class less probable than another.
        if result[class_index] < (largest := max(result)) and (
            fractions.get(class_index) == max(fractions.values())
        ):
            result[result.index(largest)], result[class_index] = result[class_index], largest
        yield result


def _normalize_estimates(estimates: list[float]) -> list[float]:
    """Return a new list that is nonnegative and sums to 1."""
    if min(estimates) < 0:  # Possible where a split is more reliable than one above it.
        estimates = [max(estimate, 0.0) for estimate in estimates]
    total = sum(estimates)
    return estimates.copy() if total == 1 else [estimate / total for estimate in estimates]


def compute_probabilities(tree: Tree) -> FloatArray:
    """Return the values of `iterate_probabilities`, shape (node_count, class_count)."""
    shape = len(tree.nodes), len(tree.classes)
    values = chain.from_iterable(iterate_probabilities(tree))
    return np.fromiter(values, np.float64, shape[0] * shape[1]).reshape(shape)
