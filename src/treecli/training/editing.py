"""Manual changes to one node of a trained tree."""

import numpy as np
from msgspec import structs

from treecli.errors import DataError
from treecli.schema import Attribute
from treecli.training.gain_tables import build_candidate_splits, search_nodes
from treecli.training.splitter import Splitter
from treecli.training.targets import ClassTarget
from treecli.tree.condition_text import list_ordered_values
from treecli.tree.predictor import recompute_counts
from treecli.tree.probabilities import get_node_counts
from treecli.tree.structure import Branch, Node, Origin, Threshold, Tree, assign_default_branch

# A threshold, or the categories of one branch.
type SplitPoint = float | str | tuple[str, ...]

_COUNT_TOLERANCE = 1e-10  # Sums of weights are rounded.


def make_leaf(tree: Tree, node_id: int, class_name: str | None, value: float | None = None) -> Tree:
    """Return the tree with `node_id` as a leaf, which predicts `class_name` or `value` if given."""
    leaf = tree.nodes[node_id].to_leaf()
    if class_name:
        leaf = structs.replace(leaf, class_name=class_name, class_chosen_by=Origin.EDIT)
    if value is not None:
        leaf = structs.replace(leaf, value=value, class_chosen_by=Origin.EDIT)
    return tree.replace_node(leaf)


def _find_best_split(
    splitter: Splitter, tree: Tree, node_id: int, name: str
) -> tuple[Threshold, tuple[Branch, ...]]:
    index = splitter.dataset.attribute_indices[name]
    for _, candidates in search_nodes(splitter, tree, [node_id]):
        if np.isfinite(candidates.split_scores[0, index]):
            node = next(build_candidate_splits(splitter, candidates, np.array([index]))).node
            return node.threshold, node.branches
    raise DataError("no_valid_split", attribute=name, node_id=node_id)


def _build_given_split(
    attribute: Attribute, point: SplitPoint
) -> tuple[Threshold, tuple[Branch, ...]]:
    if not isinstance(point, tuple):
        return point, (Branch(0), Branch(0))
    others = tuple(value for value in attribute.values if value not in point)
    first_value = next(
        value for value in list_ordered_values(attribute) if value in attribute.values
    )
    groups = (point, others) if first_value in point else (others, point)
    return None, tuple(Branch(0, values) for values in groups)


def _attach_new_leaves(tree: Tree, node: Node) -> Tree:
    """Return the tree with `node` at its id, and an empty leaf on each of its branches."""
    leaves = [
        Node(len(tree.nodes) + index, node.class_name, value=node.value)
        for index in range(len(node.branches))
    ]
    branches = tuple(
        structs.replace(branch, node_id=leaf.id)
        for branch, leaf in zip(node.branches, leaves, strict=True)
    )
    return tree.replace_node(structs.replace(node, branches=branches), leaves)


def _assign_fallback_branch(splitter: Splitter, tree: Tree, node_id: int) -> Tree:
    """Send missing and unlisted values to the branch with the most rows that have a value."""
    node, row_counts = tree.nodes[node_id], []
    for index, branch in enumerate(node.branches):
        is_other = [other != index for other in range(len(node.branches))]
        trial = tree.replace_node(
            structs.replace(node, branches=assign_default_branch(node.branches, is_other))
        )
        row_counts.append(recompute_counts(trial, splitter.dataset).nodes[branch.node_id].row_count)
    has_missing = sum(row_counts) < node.row_count * (1 - _COUNT_TOLERANCE)
    branches = tuple(
        structs.replace(branch, is_missing=branch.is_default and has_missing)
        for branch in assign_default_branch(node.branches, row_counts)
    )
    return tree.replace_node(structs.replace(node, branches=branches))


def _update_classes(before: Tree, after: Tree, root_id: int, target: ClassTarget) -> Tree:
    """Choose the class again at the descendants of `root_id` whose counts have changed."""
    labels, nodes = target.choose_labels(get_node_counts(after)), list(after.nodes)
    for node in after.get_subtree(root_id)[1:]:
        is_fixed = node.class_chosen_by is Origin.EDIT or (
            node.class_chosen_by and node.class_name in node.counts
        )
        if node.row_count and node.counts != before.nodes[node.id].counts and not is_fixed:
            nodes[node.id] = structs.replace(
                node, class_name=after.classes[labels[node.id]], class_chosen_by=None
            )
    return after.with_nodes(nodes)


def _update_values(before: Tree, after: Tree, root_id: int) -> Tree:
    """Predict the mean at the descendants of `root_id` whose rows have changed."""
    nodes = list(after.nodes)
    for node in after.get_subtree(root_id)[1:]:
        is_changed = node.row_count and node.moments != before.nodes[node.id].moments
        if node.moments and is_changed and not node.class_chosen_by:
            nodes[node.id] = structs.replace(node, value=node.moments.mean)
    return after.with_nodes(nodes)


def replace_split(
    splitter: Splitter, tree: Tree, node_id: int, name: str, point: SplitPoint | None
) -> Tree:
    """Split a node on the attribute `name` at `point`, or at the best point, and recount.

    Moving a threshold keeps the subtrees. Any other split gets new leaves.
    """
    old = tree.nodes[node_id]
    if point is None:
        threshold, branches = _find_best_split(splitter, tree, node_id, name)
    else:
        threshold, branches = _build_given_split(tree.attributes[name], point)
    node = structs.replace(
        old.to_leaf(),
        attribute=name,
        threshold=threshold,
        branches=branches,
        chosen_by=Origin.EDIT,
        class_chosen_by=None,
    )
    if name == old.attribute and None not in (old.threshold, threshold):
        before = tree.replace_node(structs.replace(node, branches=old.branches))
    else:
        before = _attach_new_leaves(tree, node)
        if point is not None:
            before = _assign_fallback_branch(splitter, before, node_id)
    after = recompute_counts(before, splitter.dataset)
    if not all(after.nodes[branch.node_id].row_count for branch in after.nodes[node_id].branches):
        raise DataError("one_sided_split", node_id=node_id)
    if isinstance(splitter.target, ClassTarget):
        return _update_classes(before, after, node_id, splitter.target)
    return _update_values(before, after, node_id)
