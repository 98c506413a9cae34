"""A tree as nested decision lists, whose nesting depth is logarithmic in the leaf count.

At each split, the branch with the most leaves continues the current list, and the others are
nested. A nested list therefore has at most half the leaves, so 100,000 leaves nest at most 17
deep. That keeps every export within its engine's limits, and lets the writers recurse.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from treecli.tree.conditions import Condition, Outcome, list_outcomes
from treecli.tree.structure import Node, Tree


@dataclass(frozen=True, slots=True)
class DecisionList:
    """A row follows the first rule whose condition it satisfies, or else ends at `default`."""

    rules: list[tuple[Condition, DecisionList]]
    default: Node

    def iterate_terminal_nodes(self) -> Iterator[Node]:
        """Yield each node at which a row can end: the leaves, and ID3's categorical splits."""
        for _, nested_list in self.rules:
            yield from nested_list.iterate_terminal_nodes()
        yield self.default


def build_decision_list(tree: Tree, node_id: int = 0) -> DecisionList:
    """Return the decision list of the subtree whose root is `node_id`."""

    def count_leaves(outcome: Outcome) -> int:
        return 0 if outcome.is_terminal else tree.leaf_counts[outcome.node_id]

    rules = []
    while node_outcomes := list_outcomes(tree, node_id, exhaustive=True):
        largest = max(reversed(node_outcomes), key=count_leaves)
        for outcome in node_outcomes:
            if outcome is largest:
                continue
            if outcome.is_terminal:
                rules.append((outcome.condition, DecisionList([], tree.nodes[node_id])))
            else:
                rules.append((outcome.condition, build_decision_list(tree, outcome.node_id)))
        node_id = largest.node_id
    return DecisionList(rules, tree.nodes[node_id])
