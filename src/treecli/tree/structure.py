"""A trained tree as a flat list of nodes in preorder, with names instead of indices."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache, cached_property
from typing import Annotated, Self

from msgspec import Meta, structs

from treecli.options import Record, Task
from treecli.schema import Attribute, parse_timestamp
from treecli.tree.criteria import ENTROPY
from treecli.tree.moments import Count, Moments, merge_moments, round_count

# A number, an ISO date, month or time, or `None` for a split of the missing values from all others.
type Threshold = float | str | None


class Origin(StrEnum):
    """What overrode the criterion or the class weights at a node, as the model file spells it."""

    FIRST_SPLIT = "--first-split"
    MAX_LEAVES = "--max-leaves"
    OPERATING_POINT = "--aim"
    INTERACTION = "interaction"
    EDIT = "edit"


class Branch(
    Record,
    frozen=True,
    rename={"node_id": "node", "is_missing": "missing", "is_default": "default"},
):
    """One outcome of a split.

    Attributes:
        values: The categories that take this branch.
        is_missing: Whether the training rows with a missing value took this branch.
        is_default: Whether this branch takes the categories that no branch lists, and the missing
            values if no branch `is_missing`.
    """

    node_id: int
    values: tuple[str, ...] = ()
    is_missing: bool = False
    is_default: bool = False


class Node(Record, frozen=True, rename={"class_name": "class", "alternative_costs": "tried"}):
    """A leaf, or a split on `attribute`.

    Attributes:
        class_name: Empty in a regression tree.
        counts: The number or the weight of the training rows of each class, without zeros.
        threshold: A number takes the first branch if it is at most this, and a date or time if it
            is before it. With `None`, only missing values take the second branch.
        chosen_by: The source that overrode the best split of the gain table.
        alternative_costs: The cost of the best subtree under each attribute that the search for
            `max_leaves` compared.
        class_chosen_by: The source that overrode the class with the largest weight.
        reliability: The factor, from 0 to 1, on the change in the probabilities from this node to
            its children. It applies only if `Tree.smoothing` is positive.
        value, moments: In a regression tree, the prediction and the training rows' target.
    """

    id: int
    class_name: str = ""
    counts: dict[str, Count] = {}  # noqa: RUF012
    attribute: str | None = None
    threshold: Threshold = None
    branches: tuple[Branch, ...] = ()
    chosen_by: Origin | None = None
    alternative_costs: dict[str, float] | None = None
    class_chosen_by: Origin | None = None
    reliability: Annotated[float, Meta(ge=0, le=1)] = 1.0
    value: float | None = None
    moments: Moments | None = None

    @property
    def row_count(self) -> Count:
        return self.moments.row_count if self.moments else sum(self.counts.values())

    def to_leaf(self) -> Node:
        """Return the node without its split."""
        return Node(
            self.id,
            self.class_name,
            self.counts,
            class_chosen_by=self.class_chosen_by,
            value=self.value,
            moments=self.moments,
        )

    @property
    def class_fraction(self) -> float | None:
        """The fraction of the node's rows that are of its class."""
        row_count = self.row_count
        return self.counts.get(self.class_name, 0) / row_count if row_count else None

    @property
    def default_branch(self) -> Branch:
        return next(branch for branch in self.branches if branch.is_default)

    @property
    def missing_branch(self) -> Branch:
        for branch in self.branches:
            if branch.is_missing:
                return branch
        return self.default_branch


def get_inclusive_limit(threshold: Threshold) -> float:
    """Return the largest encoded value that takes the first branch of a split with `threshold`."""
    if threshold is None:
        return math.inf
    if isinstance(threshold, str):
        return math.nextafter(parse_timestamp(threshold), -math.inf)
    return threshold


def assign_default_branch(
    branches: Sequence[Branch], row_counts: Sequence[float]
) -> tuple[Branch, ...]:
    """Make the branch with the most rows the default, preferring those that list categories."""
    largest = max(
        range(len(branches)), key=lambda index: (bool(branches[index].values), row_counts[index])
    )
    return tuple(
        Branch(branch.node_id, branch.values, branch.is_missing, index == largest)
        for index, branch in enumerate(branches)
    )


def renumber_in_preorder(nodes: Mapping[int, Node] | Sequence[Node]) -> list[Node]:
    """Return the nodes that are reachable from node 0, with ids in preorder."""
    order, stack = [], [0]
    while stack:
        order.append(node_id := stack.pop())
        stack += [branch.node_id for branch in reversed(nodes[node_id].branches)]
    if order == list(range(len(order))):
        return [nodes[node_id] for node_id in order]
    new_ids = {old_id: new_id for new_id, old_id in enumerate(order)}
    return [
        structs.replace(
            nodes[old_id],
            id=new_id,
            branches=tuple(
                structs.replace(branch, node_id=new_ids[branch.node_id])
                for branch in nodes[old_id].branches
            ),
        )
        for old_id, new_id in new_ids.items()
    ]


@dataclass(frozen=True)
class Tree:
    """Nodes in preorder, with the schema that they refer to.

    Attributes:
        attributes: By name, in the table's column order.
        classes: Empty in a regression tree.
        stops_at_unlisted: Whether a category with no branch takes the class of the node that it
            has reached, as in ID3, instead of the default branch.
        smoothing: The strength, in rows, with which probabilities shrink towards the ancestors'.
        target_unit: The currency symbol or the % sign that a numeric target had.
    """

    nodes: Sequence[Node]
    attributes: Mapping[str, Attribute]
    target: str
    classes: Sequence[str]
    stops_at_unlisted: bool = False
    smoothing: float = 0.0
    target_unit: str | None = None

    @property
    def task(self) -> Task:
        return "classification" if self.classes else "regression"

    def with_nodes(self, nodes: Mapping[int, Node] | Sequence[Node]) -> Self:
        return replace(self, nodes=renumber_in_preorder(nodes))

    def replace_node(self, node: Node, new_nodes: Iterable[Node] = ()) -> Self:
        """Return the tree with `node` at its id. The ids of `new_nodes` follow the last node's."""
        return self.with_nodes(
            [*self.nodes[: node.id], node, *self.nodes[node.id + 1 :], *new_nodes]
        )

    @cached_property
    def parent_ids(self) -> list[int]:
        """Each node's parent, or -1 for the root."""
        parent_ids = [-1] * len(self.nodes)
        for node in self.nodes:
            for branch in node.branches:
                parent_ids[branch.node_id] = node.id
        return parent_ids

    @cached_property
    def depths(self) -> list[int]:
        depths = [0] * len(self.nodes)
        for node_id, parent_id in enumerate(self.parent_ids[1:], 1):
            depths[node_id] = depths[parent_id] + 1
        return depths

    @cached_property
    def subtree_ends(self) -> list[int]:
        """The subtree of node n is `nodes[n : subtree_ends[n]]`."""
        ends = list(range(1, len(self.nodes) + 1))
        for node in reversed(self.nodes):
            if node.branches:
                ends[node.id] = ends[node.branches[-1].node_id]
        return ends

    @cached_property
    def leaf_counts(self) -> list[int]:
        """The number of leaves in each node's subtree."""
        counts = [int(not node.branches) for node in self.nodes]
        for node_id in range(len(counts) - 1, 0, -1):
            counts[self.parent_ids[node_id]] += counts[node_id]
        return counts

    @property
    def leaf_count(self) -> int:
        return self.leaf_counts[0]

    @property
    def depth(self) -> int:
        return max(self.depths)

    @property
    def has_counts(self) -> bool:
        """False if a manual edit invalidated the counts and they could not be recomputed."""
        return bool(self.nodes[0].counts or self.nodes[0].moments)

    @cached_property
    def leaves(self) -> list[Node]:
        return [node for node in self.nodes if not node.branches]

    @cached_property
    def class_indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.classes)}

    @cached_property
    def tested_attributes(self) -> list[Attribute]:
        names = {node.attribute for node in self.nodes}
        return [attribute for name, attribute in self.attributes.items() if name in names]

    @property
    def training_accuracy(self) -> float | None:
        correct_count = sum(leaf.counts.get(leaf.class_name, 0) for leaf in self.leaves)
        row_count = self.nodes[0].row_count
        return correct_count / row_count if row_count and self.classes else None

    @cached_property
    def training_rmse(self) -> float | None:
        """A regression tree's root mean squared error on its training rows."""
        if self.classes or not (row_count := self.nodes[0].row_count):
            return None
        return math.hypot(
            *(
                math.sqrt(moments.row_count / row_count)
                * math.hypot(moments.deviation, moments.mean - (leaf.value or 0.0))
                for leaf in self.leaves
                if (moments := leaf.moments)
            )
        )

    @property
    def training_r2(self) -> float | None:
        """A regression tree's R² on its training rows, or `None` if their target is constant."""
        moments = self.nodes[0].moments
        if self.training_rmse is None or not moments or not moments.deviation:
            return None
        ratio = self.training_rmse / moments.deviation
        return 1 - ratio * ratio

    @cached_property
    def importance(self) -> dict[str, float]:
        """Each attribute's fraction of the gain in information or variance, in descending order."""

        # Most nodes of a large tree are small, and have the same counts as many others.
        @cache
        def compute_information(*counts: Count) -> float:
            return sum(counts) * ENTROPY.compute_impurity(counts)

        losses = [
            node.moments.row_count * node.moments.variance
            if node.moments
            else compute_information(*node.counts.values())
            for node in self.nodes
        ]
        gains = dict.fromkeys(self.attributes, 0.0)
        for node in self.nodes:
            if node.attribute is not None:
                remainder = sum(losses[branch.node_id] for branch in node.branches)
                gains[node.attribute] += max(0.0, losses[node.id] - remainder)
        total = math.fsum(gains.values()) or 1.0
        ranked = sorted(gains, key=lambda name: (-round(gains[name] / total, 12), name))
        return {name: gains[name] / total for name in ranked}

    def get_subtree(self, root_id: int, max_depth: int | None = None) -> Sequence[Node]:
        """Return the nodes at most `max_depth` levels below `root_id`, in preorder."""
        nodes = self.nodes[root_id : self.subtree_ends[root_id]]
        if max_depth is None:
            return nodes
        return [node for node in nodes if self.depths[node.id] - self.depths[root_id] <= max_depth]

    def get_path(self, node_id: int) -> list[int]:
        """Return the ids of the nodes from the root to `node_id`."""
        path = [node_id]
        while path[-1]:
            path.append(self.parent_ids[path[-1]])
        return path[::-1]

    def count_predictions(self, class_name: str) -> tuple[Count, Count]:
        """Return the training rows that are true positives, and all those predicted as a class."""
        leaves = [leaf for leaf in self.leaves if leaf.class_name == class_name]
        true_positives = sum(leaf.counts.get(class_name, 0) for leaf in leaves)
        return true_positives, sum(leaf.row_count for leaf in leaves)

    def merge_same_class_leaves(self, keep_root: bool = False) -> Self:
        """Return the tree without the splits whose leaves all predict one class."""
        nodes = list(self.nodes)
        for node in reversed(self.nodes[keep_root:]):
            children = [nodes[branch.node_id] for branch in node.branches]
            are_leaves = not any(child.branches for child in children)
            if are_leaves and len({child.class_name for child in children}) == 1:
                nodes[node.id] = Node(node.id, children[0].class_name, node.counts)
        return self.with_nodes(nodes)

    def with_counts(self, terminal_counts: Mapping[int, Mapping[str, Count]]) -> Self:
        """Return the tree with new counts, from the class counts of rows ending at each node."""
        totals = [Counter(terminal_counts.get(node.id, ())) for node in self.nodes]
        for node_id in range(len(totals) - 1, 0, -1):
            totals[self.parent_ids[node_id]].update(totals[node_id])
        nodes = [
            structs.replace(node, counts={name: round_count(total[name]) for name in sorted(total)})
            for node, total in zip(self.nodes, totals, strict=True)
        ]
        return replace(self, nodes=nodes)

    def with_moments(self, terminal_moments: Mapping[int, Moments]) -> Self:
        """Return the tree with new moments, from those of the rows ending at each node."""
        nodes = list(self.nodes)
        for node in reversed(self.nodes):
            parts = [terminal_moments.get(node.id)]
            parts += (nodes[branch.node_id].moments for branch in node.branches)
            nodes[node.id] = structs.replace(node, moments=merge_moments([*filter(None, parts)]))
        return replace(self, nodes=nodes)
