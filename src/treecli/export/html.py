"""The page of a tree: collapsible nodes, rules, a prediction form, importance and gain tables."""

import heapq
from collections.abc import Hashable, Iterable

import msgspec
from markupsafe import Markup
from msgspec import Struct

from treecli.execution import ExecutionContext
from treecli.export.page_form import JsonObject, serialize_field, serialize_syntax
from treecli.export.predicates import Predicate, build_category_keys, build_predicate
from treecli.i18n import N_, translate
from treecli.model.document import Model
from treecli.model.summary import ModelSummary, summarize_model
from treecli.rendering import tree_text
from treecli.rendering.formatting import join_statistics
from treecli.rendering.gain_text import GainFormatter
from treecli.rendering.localized_conditions import LocalizedFormatter
from treecli.rendering.node_text import NodeFormatter
from treecli.rendering.palette import Palette
from treecli.rendering.templating import render_template
from treecli.text import escape_controls, escape_json
from treecli.tree.condition_text import list_ordered_values
from treecli.tree.conditions import Outcome, RuleCache, list_outcomes
from treecli.tree.gain_table import GainTable
from treecli.tree.structure import Node, Tree

_MAX_BRANCHES_PER_CANDIDATE = 12
_MAX_VALUES_PER_LABEL = 30
_MAX_CANDIDATES = 12
# Each gain table repeats a search, so only the largest splits have one.
_MAX_GAIN_TABLES = 1_000
# A tree of more splits has only the root's table and its largest rules.
_MAX_SPLITS_WITH_ALL_RULES = 5_000
_LARGE_TREE_RULES = 1_000

# The sentences that the page's scripts complete.
_SCRIPT_TEMPLATES = {
    "allRows": N_("All rows"),
    "fold": N_("Fold"),
    "unfold": N_("Unfold"),
    "nodeTitle": N_("Node {node_id}: {label}"),
    "leafPrediction": N_("This leaf predicts {prediction}."),
    "gainTable": N_("Gain table"),
    "noGainTable": N_(
        "The page has no gain table for this node. treecli show --node {node_id} --gains computes "
        "it from the training table."
    ),
    "missingStep": N_("{name} is missing, so it follows {label}"),
    "terminalStep": N_("{name} = {value} has no branch, so it takes this node's prediction"),
    "unlistedStep": N_("{name} = {value} has no branch, so it follows {label}"),
    "unseenValue": N_(
        '"{value}" is an unseen value: the training table did not have it in {name}.'
    ),
    "invalidNumber": N_("{name} must be a number such as {example}."),
    "invalidUnit": N_("{name} must have the unit {expected}, not {unit}."),
    "needsFraction": N_("{name} must be a fraction, not a percentage."),
    "needsPercentage": N_("{name} must be a percentage. Add % if {value} is one."),
    "invalidTime": N_("{name} must be a time of day such as 08:30."),
    "invalidMonth": N_("{name} must be a month such as 2027-01."),
    "invalidDate": N_("{name} must be a valid date such as {example}."),
}


class _PageOutcome(Struct, array_like=True, gc=False):
    """An outcome, in the order in which page_data.js reads its fields.

    Attributes:
        listed_keys: The categories in the label of a default branch, which also takes others.
    """

    is_terminal: bool
    label: str
    predicate: Predicate
    is_missing_branch: bool
    listed_keys: list[str] | None


class _Appearance(Struct, rename="camel", gc=False):
    """How a node is shown, apart from its position. Nodes with equal statistics share one."""

    prediction: str
    size: str
    description: str
    total_fraction: str
    segments: list[tuple[str, float]]
    fill: str


class _NodeSerializer:
    def __init__(self, model: Model, nodes: NodeFormatter, palette: Palette) -> None:
        self._tree, self._nodes, self._palette = model.tree, nodes, palette
        self._contrasts = nodes.contrasts
        self._labels = LocalizedFormatter(max_values=_MAX_VALUES_PER_LABEL)
        self.category_keys = build_category_keys(model)
        self.field_indices = {
            attribute.name: index for index, attribute in enumerate(model.tree.tested_attributes)
        }
        self._appearance_indices: dict[Hashable, int] = {}
        self.appearances: list[_Appearance] = []
        self._split_indices: dict[Hashable, int] = {}
        self.splits: list[tuple[int, list[_PageOutcome]]] = []

    def _serialize_outcome(self, outcome: Outcome) -> _PageOutcome:
        condition = outcome.condition
        keys = self.category_keys.get(condition.attribute.name)
        has_values = bool(condition.values) if keys else condition.accepts_present
        label = self._labels.format_condition(condition)
        return _PageOutcome(
            outcome.is_terminal,
            label if label.isprintable() else escape_controls(label),
            build_predicate(condition, self.category_keys),
            condition.accepts_missing and (condition.missing_observed or not has_values),
            keys.get_keys(condition.values)
            if keys and condition.values and condition.excluded is not None
            else None,
        )

    def _build_appearance(self, node: Node) -> _Appearance:
        nodes, has_counts = self._nodes, self._tree.has_counts
        if node.branches:
            size = join_statistics(
                [nodes.format_size(node.row_count)] * has_counts + nodes.list_marks(node)
            )
        else:
            size = nodes.format_statistics(node, with_numerator=True)
        return _Appearance(
            nodes.format_prediction(node),
            size,
            nodes.format_distribution(node) if has_counts else "",
            nodes.format_total_fraction(node) if has_counts and not node.branches else "",
            [(colour, round(part, 4)) for colour, part in self._palette.list_segments(node)],
            "" if node.branches else self._palette.compute_fill(node),
        )

    def serialize_node(self, node: Node) -> list[int]:
        """Return the index of a node's appearance, then that of its split, and its child ids."""
        key: Hashable = (
            node.class_name or node.value,
            node.moments or (*node.counts, *node.counts.values()),
            not node.branches,
            node.chosen_by,
            node.class_chosen_by,
            self._contrasts.get(node.id),
        )
        if (appearance_index := self._appearance_indices.get(key)) is None:
            appearance_index = self._appearance_indices[key] = len(self.appearances)
            self.appearances.append(self._build_appearance(node))
        if node.attribute is None:
            return [appearance_index]
        branches = [
            (branch.values, branch.is_missing, branch.is_default) for branch in node.branches
        ]
        # The labels of an ordinal split also depend on its ancestors.
        is_ordinal = self._tree.attributes[node.attribute].order
        key = node.id if is_ordinal else (node.attribute, node.threshold, *branches)
        if (split_index := self._split_indices.get(key)) is None:
            split_index = self._split_indices[key] = len(self.splits)
            outcomes = map(
                self._serialize_outcome, list_outcomes(self._tree, node.id, exhaustive=True)
            )
            self.splits.append((self.field_indices[node.attribute], list(outcomes)))
        return [appearance_index, split_index, *[branch.node_id for branch in node.branches]]


def _serialize_gain_table(table: GainTable, tree: Tree, gains: GainFormatter) -> JsonObject:
    detailed = table.candidates[: None if table.node_id == 0 or tree.stops_at_unlisted else 1]
    sentences = [
        translate("This node's {criterion} is {value}.").format(
            criterion=gains.labels.impurity, value=gains.format_impurity(table.impurity, table)
        ),
        *gains.describe_method(table),
        gains.explain_choice(table),
        gains.describe_class_weights(table),
    ]
    return {
        "description": " ".join(filter(None, sentences)),
        "ranking": gains.format_ranking(table),
        "chosen": table.chosen,
        "branches": [
            gains.format_branches(table, candidate)[: _MAX_BRANCHES_PER_CANDIDATE + 1]
            for candidate in detailed
            if candidate.branches
        ],
    }


def _is_very_large(tree: Tree) -> bool:
    return len(tree.nodes) - tree.leaf_count > _MAX_SPLITS_WITH_ALL_RULES


def _select_largest(nodes: Iterable[Node], max_count: int) -> list[Node]:
    """Return the `max_count` nodes with the most rows, in preorder."""
    largest = heapq.nlargest(max_count, nodes, key=lambda node: node.row_count)
    return sorted(largest, key=lambda node: node.id)


def summarize_for_page(model: Model, context: ExecutionContext) -> ModelSummary:
    """Return the model with the gain tables that its page offers."""
    splits = [] if _is_very_large(model.tree) else [n for n in model.tree.nodes if n.branches]
    node_ids = sorted({0, *(node.id for node in _select_largest(splits, _MAX_GAIN_TABLES))})
    return summarize_model(model, context, node_ids, _MAX_CANDIDATES)


def _list_rules(tree: Tree) -> list[tuple[Node, str]]:
    """Return the leaves whose rules the page lists, each with the text before its prediction."""
    leaves, rules = tree.leaves, RuleCache(tree)
    if _is_very_large(tree):
        leaves = _select_largest(leaves, _LARGE_TREE_RULES)
    formatter = LocalizedFormatter(max_values=_MAX_VALUES_PER_LABEL)
    antecedents = (
        formatter.format_rule(rules.get_rule(leaf.id)) if leaf.id else None for leaf in leaves
    )
    return [
        (leaf, " ".join(tree_text.format_rule_clauses(antecedent)))
        for leaf, antecedent in zip(leaves, antecedents, strict=True)
    ]


def _encode_script_data(data: JsonObject) -> str:
    """Return JSON that has no "<", and so cannot end its script element."""
    text = escape_json(msgspec.json.encode(data).decode(), ascii_only=False)
    return text.replace("<", "\\u003c")


def render_tree_page(summary: ModelSummary) -> str:
    model, tree = summary.model, summary.model.tree
    nodes = NodeFormatter(model)
    palette, gains = Palette(tree, nodes), GainFormatter(model, nodes)
    serializer = _NodeSerializer(model, nodes, palette)
    data: JsonObject = {
        "target": tree.target,
        "nodes": list(map(serializer.serialize_node, tree.nodes)),
        "appearances": serializer.appearances,
        "splits": serializer.splits,
        "leafCounts": tree.leaf_counts,
        "leafCountLabels": {
            count: tree_text.format_leaf_count(count) for count in sorted({*tree.leaf_counts})
        },
        "gains": {
            table.node_id: _serialize_gain_table(table, tree, gains)
            for table in (summary.gain_tables if tree.has_counts else ())
        },
        "fields": [
            serialize_field(attribute, serializer.category_keys.get(attribute.name))
            for attribute in tree.tested_attributes
        ],
        "syntax": serialize_syntax(model),
        "templates": {name: translate(template) for name, template in _SCRIPT_TEMPLATES.items()},
    }
    return render_template(
        "tree.html",
        data=Markup(_encode_script_data(data)),
        tree=tree,
        nodes=nodes,
        palette=palette,
        edited=model.is_edited,
        algorithm=model.document.algorithm,
        rules=_list_rules(tree),
        unused=[name for name in tree.attributes if name not in serializer.field_indices],
        text=tree_text,
        list_ordered_values=list_ordered_values,
    )
