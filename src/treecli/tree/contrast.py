"""The class that explains why sibling nodes that predict one class are separate."""

from collections.abc import Sequence

from treecli.tree.structure import Node, Tree


def _find_uniform_classes(tree: Tree) -> list[str | None]:
    """Return the class of all the leaves below each node, or `None` if they differ."""
    uniform: list[str | None] = [node.class_name for node in tree.nodes]
    for node in reversed(tree.nodes):
        if node.branches:
            classes = {uniform[branch.node_id] for branch in node.branches}
            uniform[node.id] = classes.pop() if len(classes) == 1 else None
    return uniform


def _find_most_variable_class(siblings: Sequence[Node], predicted: str) -> str | None:
    """Return the class other than `predicted` whose fraction has the widest nonzero range."""
    ranges = {}
    for name in sorted({name for node in siblings for name in node.counts} - {predicted}):
        fractions = [node.counts.get(name, 0) / node.row_count for node in siblings]
        ranges[name] = max(fractions) - min(fractions)
    return max(ranges, key=ranges.__getitem__) if any(ranges.values()) else None


def find_contrast_classes(tree: Tree) -> dict[int, str]:
    """Return, by leaf id, the class whose fraction a view shows instead of the predicted one's.

    With two classes, one such leaf makes all the leaves of its class show the other class, so that
    their percentages are comparable.
    """
    uniform = _find_uniform_classes(tree)
    contrasts: dict[int, str] = {}
    for node in tree.nodes:
        groups: dict[str, list[Node]] = {}
        for branch in node.branches:
            child = tree.nodes[branch.node_id]
            if (name := uniform[child.id]) is not None and child.row_count:
                groups.setdefault(name, []).append(child)
        for name, siblings in groups.items():
            if len(siblings) > 1 and (contrast := _find_most_variable_class(siblings, name)):
                contrasts |= {child.id: contrast for child in siblings if not child.branches}
    if len(tree.classes) > 2:
        return contrasts
    by_class = {tree.nodes[leaf_id].class_name: name for leaf_id, name in contrasts.items()}
    return {
        leaf.id: by_class[leaf.class_name] for leaf in tree.leaves if leaf.class_name in by_class
    }
