"""The nodes of a tree as the diagram formats draw them."""

from collections.abc import Iterator
from dataclasses import dataclass

from treecli.errors import ModelError
from treecli.i18n import translate
from treecli.model.document import Model
from treecli.rendering.formatting import join_statistics
from treecli.rendering.localized_conditions import LocalizedFormatter
from treecli.rendering.node_text import NodeFormatter
from treecli.rendering.palette import Palette
from treecli.rendering.tree_text import format_leaf_count
from treecli.tree.conditions import list_outcomes
from treecli.tree.structure import Node

# Above these sizes an image takes minutes to draw or is unreadable, and Mermaid rejects its input.
MAX_NODE_COUNTS = {"svg": 5_000, "pdf": 5_000, "png": 400, "mermaid": 500}


@dataclass(frozen=True)
class DiagramNode:
    """A node with its text, and the label of the edge from its parent.

    Attributes:
        statistics: The class fractions, or the mean and deviation.
        size: The node's rows, with a leaf's fraction of all rows. It is "" without counts.
    """

    node: Node
    title: str
    parent_id: int | None
    edge_label: str
    statistics: list[str]
    size: str
    marks: list[str]


class Diagram:
    """A subtree's nodes in preorder. It fails if `format_name` cannot draw that many."""

    def __init__(self, model: Model, root_id: int, max_depth: int | None, format_name: str) -> None:
        self._tree, self._formatter = model.tree, NodeFormatter(model)
        count = len(model.tree.get_subtree(root_id, max_depth))
        if count > (limit := MAX_NODE_COUNTS.get(format_name, count)):
            raise ModelError("diagram_too_large", format=format_name, count=count, limit=limit)
        self.palette = Palette(model.tree, self._formatter)
        self.footnotes = self._formatter.list_footnotes()
        self.nodes = list(self._traverse_nodes(root_id, max_depth))

    def _format_size(self, node: Node) -> str:
        if not self._tree.has_counts:
            return ""
        size = self._formatter.format_size(node.row_count)
        return (
            size
            if node.branches
            else join_statistics([size, self._formatter.format_total_fraction(node)])
        )

    def _traverse_nodes(self, root_id: int, max_depth: int | None) -> Iterator[DiagramNode]:
        tree, formatter = self._tree, self._formatter
        conditions = LocalizedFormatter(with_name=False)
        stack: list[tuple[int, int | None, str]] = [(root_id, None, "")]
        while stack:
            node_id, parent_id, edge_label = stack.pop()
            node = tree.nodes[node_id]
            if not node.branches:
                title = formatter.format_class(node.class_name) or formatter.format_value(
                    node.value
                )
            elif tree.depths[node_id] - tree.depths[root_id] == max_depth:
                title = f"… {format_leaf_count(tree.leaf_counts[node_id])}"
            else:
                title = translate("{attribute}?").format(attribute=node.attribute)
                stack += [
                    (outcome.node_id, node_id, conditions.format_condition(outcome.condition))
                    for outcome in reversed(list_outcomes(tree, node_id))
                ]
            statistics, marks = formatter.list_diagram_lines(node), formatter.list_marks(node)
            yield DiagramNode(
                node, title, parent_id, edge_label, statistics, self._format_size(node), marks
            )
