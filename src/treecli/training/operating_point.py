"""Training for a minimum precision or recall of one class, maximizing the other metric.

One unpruned tree is pruned under several weights for the class. In each result, the leaves are
ranked by their fraction of the class, and a prefix of them predicts it. The thresholds above the
marginal leaf of that prefix then move to where the constraint holds at the least cost.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from msgspec import structs

from treecli.arrays import BoolArray, FloatArray, IntArray
from treecli.errors import DataError
from treecli.execution import map_parallel
from treecli.options import OperatingPoint
from treecli.training.leaf_values import choose_labels, mark_overridden_classes, normalize_weights
from treecli.training.node_builder import choose_split_threshold
from treecli.training.pruner import Pruner
from treecli.training.splitter import Splitter
from treecli.training.targets import ClassTarget
from treecli.tree.criteria import TIE_TOLERANCE
from treecli.tree.predictor import RowPartition, recompute_counts
from treecli.tree.probabilities import get_node_counts, get_node_labels
from treecli.tree.structure import Node, Origin, Tree

WEIGHT_MULTIPLIERS = (1, 3, 1 / 3, 10, 1 / 10, 30, 1 / 30, 100, 1 / 100)
MAX_THRESHOLD_MOVES = 3
# A precision counts only if it rests on this many rows, or on a quarter of a smaller class.
MIN_SUPPORT_ROWS = 20
# A leaf must improve the other metric by more than one row could, or else by this much.
MAX_LEAF_PENALTY = 0.04
# A marginal leaf with fewer rows than this fraction of the class is not worth tuning for.
MIN_MARGINAL_FRACTION = 0.005
_MIN_ROWS_FOR_THREADS = 50_000
_MAX_TUNED_CELLS = 2_000_000


@dataclass(frozen=True)
class _Objective:
    """An operating point for the class `label`, which has `positive_count` rows."""

    point: OperatingPoint
    label: int
    positive_count: float

    def compute_scores(self, true_positives: FloatArray, false_positives: FloatArray) -> FloatArray:
        """Return the other metric where the constraint holds, and minus its shortfall elsewhere."""
        predicted_counts = true_positives + false_positives
        precision, recall = (
            true_positives / np.maximum(predicted_counts, 1),
            true_positives / self.positive_count,
        )
        constrained, other = recall, precision
        if self.point.metric == "precision":
            has_support = predicted_counts >= min(MIN_SUPPORT_ROWS, self.positive_count / 4)
            constrained, other = np.where(has_support, precision, 0), recall
        # The margin over the constraint breaks ties.
        is_met = constrained >= self.point.value - TIE_TOLERANCE
        return np.where(is_met, other + 1e-9 * constrained, constrained - self.point.value)

    def count_positives(self, tree: Tree) -> tuple[float, float]:
        """Return the true and the false positives among the training rows."""
        true_positives, predicted_count = tree.count_predictions(self.point.class_name)
        return true_positives, predicted_count - true_positives

    def score_tree(self, tree: Tree) -> float:
        return float(self.compute_scores(*np.array(self.count_positives(tree), float)))


@dataclass(frozen=True)
class _Relabeling:
    """New labels for the leaves of `tree`, in preorder, and their score."""

    tree: Tree
    leaf_labels: IntArray
    marginal_leaf_id: int
    score: float

    def build_tree(self) -> Tree:
        nodes = list(self.tree.nodes)
        for leaf, label in zip(self.tree.leaves, self.leaf_labels.tolist(), strict=True):
            nodes[leaf.id] = structs.replace(leaf, class_name=self.tree.classes[label])
        return self.tree.with_nodes(nodes)


def _find_relabelings(
    tree: Tree, objective: _Objective, class_weights: FloatArray
) -> list[_Relabeling]:
    """Return the best prefix of the ranked leaves, and the adjacent infeasible one."""
    node_counts = get_node_counts(tree)
    counts = node_counts[[leaf.id for leaf in tree.leaves]]
    positives, row_counts = counts[:, objective.label], counts.sum(1)
    # Laplace smoothing keeps a tiny pure leaf from outranking a large, nearly pure one.
    order = np.argsort(-(positives + 1) / (row_counts + 2), kind="stable")
    scores = objective.compute_scores(
        positives[order].cumsum(), (row_counts - positives)[order].cumsum()
    )
    # Among the other classes, the more frequent one wins a tie.
    others = np.argsort(-node_counts[0], kind="stable")
    others = others[others != objective.label]
    other_labels = others[choose_labels(counts[:, others], class_weights[others])]
    best = int(scores.argmax())
    adjacent = best + (1 if objective.point.metric == "precision" else -1)
    marginal_leaf = tree.leaves[order[min(max(best, adjacent), len(order) - 1)]]
    relabelings = []
    for last in [best, adjacent] if 0 <= adjacent < len(order) else [best]:
        labels = other_labels.copy()
        labels[order[: last + 1]] = objective.label
        relabelings.append(_Relabeling(tree, labels, marginal_leaf.id, float(scores[last])))
    return relabelings


def _find_best_threshold(
    splitter: Splitter, tree: Tree, partition: RowPartition, objective: _Objective, node: Node
) -> tuple[float, Node]:
    """Return the best score that any threshold at `node` gives, and the node with it."""
    dataset = splitter.dataset
    attribute_index = dataset.attribute_indices[node.attribute or ""]
    values, rows = dataset.values[attribute_index], partition.get_rows(node.id)
    rows = rows[~np.isnan(values[rows])]
    rows = rows[np.argsort(values[rows])]
    sorted_values, min_leaf = values[rows], splitter.min_leaf or 0
    weights = (
        np.ones(len(rows))
        if (all_weights := splitter.target.weights) is None
        else all_weights[rows]
    )
    low_sizes = weights.cumsum()
    cuts = np.flatnonzero(sorted_values[1:] != sorted_values[:-1]) + 1
    cuts = cuts[np.minimum(low_sizes[cuts - 1], weights.sum() - low_sizes[cuts - 1]) >= min_leaf]
    if not len(cuts):
        return -np.inf, node
    predicts_class = get_node_labels(tree) == objective.label
    is_predicted = predicts_class[partition.terminal_ids[rows]]
    if_low, if_high = (
        predicts_class[partition.reroute_rows(branch.node_id, rows)] for branch in node.branches
    )

    def count_by_cut(mask: BoolArray, current_count: float) -> FloatArray:
        """Return how many rows of the kind `mask` the whole tree predicts under each cut."""
        outside_count = current_count - weights @ (is_predicted & mask)
        changes = np.cumsum(weights * (if_low & mask) - weights * (if_high & mask))
        return np.asarray(outside_count + weights @ (if_high & mask) + changes[cuts - 1])

    is_positive = dataset.labels[rows] == objective.label
    true_positives, false_positives = objective.count_positives(tree)
    scores = objective.compute_scores(
        count_by_cut(is_positive, true_positives), count_by_cut(~is_positive, false_positives)
    )
    best = np.flatnonzero(scores == scores.max())
    cut = cuts[best[len(best) // 2]]
    low, high = sorted_values[cut - 1 : cut + 1].tolist()
    threshold = choose_split_threshold(splitter, attribute_index, low, high)
    return float(scores.max()), structs.replace(
        node, threshold=threshold, chosen_by=Origin.OPERATING_POINT
    )


def _tune_thresholds(splitter: Splitter, relabeling: _Relabeling, objective: _Objective) -> Tree:
    """Greedily move the thresholds above the marginal leaf while that improves the score."""
    tree, leaf_id = relabeling.build_tree(), relabeling.marginal_leaf_id
    dataset = replace(splitter.dataset, weights=splitter.target.weights)
    if (
        relabeling.score > 0
        and tree.nodes[leaf_id].row_count < MIN_MARGINAL_FRACTION * objective.positive_count
    ):
        return tree
    movable_ids = [
        node_id for node_id in tree.get_path(leaf_id) if tree.nodes[node_id].threshold is not None
    ]
    thread_count = splitter.thread_count if dataset.row_count > _MIN_ROWS_FOR_THREADS else 1
    for _ in range(min(MAX_THRESHOLD_MOVES, len(movable_ids))):
        find_move = partial(
            _find_best_threshold, splitter, tree, RowPartition(tree, dataset), objective
        )
        moves = map_parallel(
            find_move, [tree.nodes[node_id] for node_id in movable_ids], thread_count
        )
        score, node = max(moves, key=lambda move: move[0])
        if score <= objective.score_tree(tree) + TIE_TOLERANCE:
            break
        moved = recompute_counts(tree.replace_node(node), dataset)
        if min(leaf.row_count for leaf in moved.leaves) < (splitter.min_leaf or TIE_TOLERANCE):
            movable_ids.remove(node.id)
        else:
            tree = moved
    return tree


def fit_operating_point(pruner: Pruner, point: OperatingPoint) -> Tree:
    """Return the tree that meets `point` on the training rows and is best on the other metric."""
    splitter, target = pruner.splitter, pruner.splitter.target
    assert isinstance(target, ClassTarget)
    dataset, base_weights = splitter.dataset, target.class_weights
    class_counts = np.bincount(dataset.labels, target.weights, len(dataset.classes))
    label = dataset.classes.index(point.class_name)
    objective = _Objective(point, label, class_counts.item(label))
    if not objective.positive_count:
        raise DataError(
            "aim_class_absent", metric=point.metric, value=point.value, name=point.class_name
        )
    if objective.positive_count == class_counts.sum():
        return pruner.build_tree()
    relabelings, seen_structures = [], set()
    for multiplier in WEIGHT_MULTIPLIERS:
        multipliers = np.where(np.arange(len(base_weights)) == label, multiplier, 1)
        class_weights = normalize_weights(multipliers * base_weights, class_counts)
        tree = pruner.build_tree(replace(target, class_weights=class_weights))
        structure = tuple((node.attribute, node.row_count) for node in tree.nodes)
        if structure not in seen_structures:
            seen_structures.add(structure)
            relabelings += _find_relabelings(tree, objective, base_weights)
    # At a precision of 0.99, one false positive fewer admits 99 more rows.
    odds = max(1, point.value / max(1 - point.value, 0.01))
    leaf_penalty = min(MAX_LEAF_PENALTY, odds / objective.positive_count)

    def get_sort_key(score: float, tree: Tree) -> tuple[bool, float]:
        return score >= 0, score - leaf_penalty * tree.leaf_count * (score >= 0)

    # Tuning takes passes over the rows, so a large table tunes only its best candidates.
    relabelings.sort(
        key=lambda relabeling: get_sort_key(relabeling.score, relabeling.tree), reverse=True
    )
    tuned = (
        pruner.merge_leaves(_tune_thresholds(splitter, relabeling, objective))
        for relabeling in relabelings[
            : max(2, int(_MAX_TUNED_CELLS / dataset.sample_size / len(dataset.attributes)))
        ]
    )
    best = max(tuned, key=lambda tree: get_sort_key(objective.score_tree(tree), tree))
    if (score := objective.score_tree(best)) < 0:
        reachable = np.floor((point.value + score) * 1e4 + 1e-6) / 1e4
        raise DataError(
            "aim_unreachable",
            metric=point.metric,
            value=point.value,
            name=point.class_name,
            reachable=float(reachable),
        )
    return mark_overridden_classes(best, base_weights, Origin.OPERATING_POINT)
