"""The condition of each branch, and the rules that they form. All views and exports use these."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

from msgspec import Struct, structs

from treecli.schema import Attribute
from treecli.tree.structure import Node, Threshold, Tree, get_inclusive_limit


class Condition(Struct, frozen=True, eq=False):
    """A set of values of one attribute.

    Attributes:
        low, high: The bounds of a number, date or time, compared as `operators` gives.
        accepts_present: Whether any number, date or time satisfies the condition.
        values: The accepted categories that training saw.
        excluded: If not `None`, every category but these is accepted.
        missing_observed: Whether the training rows showed that missing values belong here.
    """

    attribute: Attribute
    low: Threshold = None
    high: Threshold = None
    accepts_present: bool = True
    values: tuple[str, ...] = ()
    excluded: frozenset[str] | None = None
    accepts_missing: bool = False
    missing_observed: bool = False

    @property
    def operators(self) -> tuple[str, str]:
        """How an accepted value compares with `low`, and with `high`."""
        return (">=", "<") if self.attribute.notation else (">", "<=")

    def _filter_values(self, values: tuple[str, ...]) -> set[str]:
        if self.excluded is None:
            return set(self.values).intersection(values)
        return set(values) - self.excluded

    def intersect_with(self, inner: Condition) -> Condition:
        """Return the conjunction with `inner`, a deeper condition on the same attribute."""
        lows = [bound for bound in (self.low, inner.low) if bound is not None]
        highs = [bound for bound in (self.high, inner.high) if bound is not None]
        excluded, values = None, self._filter_values(inner.values)
        if self.excluded is not None and inner.excluded is not None:
            excluded = self.excluded | inner.excluded
        elif inner.excluded is not None:
            values = inner._filter_values(self.values)
        return Condition(
            self.attribute,
            low=max(lows, key=get_inclusive_limit, default=None),
            high=min(highs, key=get_inclusive_limit, default=None),
            accepts_present=self.accepts_present and inner.accepts_present,
            values=tuple(sorted(values)),
            excluded=excluded,
            accepts_missing=self.accepts_missing and inner.accepts_missing,
            missing_observed=self.accepts_missing and inner.missing_observed,
        )


class Outcome(Struct, frozen=True):
    """A condition and the node that it leads to. If `is_terminal`, the row ends at the split."""

    condition: Condition
    node_id: int
    is_terminal: bool = False


def build_conditions(node: Node, attribute: Attribute, stops_at_unlisted: bool) -> list[Condition]:
    """Return the condition of each of a node's branches."""
    conditions, missing_branch = [], node.missing_branch
    is_categorical, threshold = attribute.kind == "categorical", node.threshold
    for index, branch in enumerate(node.branches):
        excluded = None
        if is_categorical and branch.is_default and not stops_at_unlisted:
            others = (other for other in node.branches if other is not branch)
            excluded = frozenset(value for other in others for value in other.values)
        condition = Condition(
            attribute,
            low=threshold if index else None,
            high=None if index else threshold,
            accepts_present=is_categorical or not index or threshold is not None,
            values=branch.values,
            excluded=excluded,
            accepts_missing=branch is missing_branch,
            missing_observed=branch.is_missing,
        )
        conditions.append(condition)
    return conditions


def _find_diverted_values(tree: Tree, node: Node) -> set[str]:
    """Return the categories of a node's attribute that its ancestors send to other branches."""
    path = tree.get_path(node.id)
    return {
        value
        for ancestor_id, child_id in pairwise(path)
        if tree.nodes[ancestor_id].attribute == node.attribute
        for branch in tree.nodes[ancestor_id].branches
        if branch.node_id != child_id
        for value in branch.values
    }


def list_outcomes(tree: Tree, node_id: int, exhaustive: bool = False) -> list[Outcome]:
    """Return a node's branches. If `exhaustive`, every row satisfies exactly one outcome."""
    node = tree.nodes[node_id]
    if node.attribute is None:
        return []
    attribute = tree.attributes[node.attribute]
    conditions = build_conditions(node, attribute, tree.stops_at_unlisted)
    # An ordinal split lists every level, including those that cannot reach it.
    if attribute.order and (diverted := _find_diverted_values(tree, node)):
        conditions = [
            structs.replace(
                condition,
                values=tuple(value for value in condition.values if value not in diverted),
            )
            for condition in conditions
        ]
    outcomes = [
        Outcome(condition, branch.node_id)
        for condition, branch in zip(conditions, node.branches, strict=True)
    ]
    if exhaustive and tree.stops_at_unlisted and attribute.kind == "categorical":
        listed = frozenset(value for branch in node.branches for value in branch.values)
        outcomes.append(Outcome(Condition(attribute, excluded=listed), node_id, is_terminal=True))
    return outcomes


class Rule(Struct, frozen=True):
    """The conditions, one for each attribute, under which a row reaches `node`."""

    conditions: Mapping[str, Condition]
    node: Node

    def follow_outcome(self, tree: Tree, outcome: Outcome) -> Rule:
        name, condition = outcome.condition.attribute.name, outcome.condition
        if name in self.conditions:
            condition = self.conditions[name].intersect_with(condition)
        return Rule({**self.conditions, name: condition}, tree.nodes[outcome.node_id])


class RuleCache:
    """Builds the rule of any node on demand, and each ancestor's only once."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._rules = {0: Rule({}, tree.nodes[0])}

    def get_rule(self, node_id: int) -> Rule:
        tree, path = self._tree, [node_id]
        while path[-1] not in self._rules:
            path.append(tree.parent_ids[path[-1]])
        for parent_id in path[:0:-1]:
            rule = self._rules[parent_id]
            for outcome in list_outcomes(tree, parent_id):
                self._rules[outcome.node_id] = rule.follow_outcome(tree, outcome)
        return self._rules[node_id]

    def get_terminal_rule(self, node_id: int) -> Rule:
        """Return the rule of the rows that end at `node_id`, which under ID3 may be a split."""
        rule = self.get_rule(node_id)
        if not rule.node.branches:
            return rule
        return rule.follow_outcome(
            self._tree, list_outcomes(self._tree, node_id, exhaustive=True)[-1]
        )


def iterate_rules(tree: Tree, root_id: int = 0, max_depth: int | None = None) -> Iterator[Rule]:
    """Yield the rule of each leaf under `root_id`, or node `max_depth` below it, in preorder."""
    stack = [RuleCache(tree).get_rule(root_id)]
    while stack:
        rule = stack.pop()
        node_id = rule.node.id
        if not rule.node.branches or tree.depths[node_id] - tree.depths[root_id] == max_depth:
            yield rule
        else:
            stack += [
                rule.follow_outcome(tree, outcome)
                for outcome in reversed(list_outcomes(tree, node_id))
            ]
