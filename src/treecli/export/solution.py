"""A worked solution: each node's rows, arithmetic and choice, the tree and the rules."""

from collections.abc import Iterator, Sequence

from treecli.errors import ModelError, TreecliError
from treecli.execution import ExecutionContext
from treecli.export.solution_blocks import Block, Equations, Heading, Outline, Paragraph, Table
from treecli.export.solution_equations import EquationBuilder
from treecli.i18n import N_, translate
from treecli.messages import Message
from treecli.model.document import Model, find_private_attributes
from treecli.model.summary import summarize_model
from treecli.model.training_data import load_training_data
from treecli.options import SMALL_TABLE_ROWS
from treecli.rendering import tree_text
from treecli.rendering.gain_text import GainFormatter
from treecli.rendering.localized_conditions import LocalizedFormatter
from treecli.rendering.node_text import NodeFormatter
from treecli.tree.conditions import list_outcomes
from treecli.tree.gain_table import GainTable
from treecli.tree.structure import Node
lazy from treecli.export.solution_rows import RowTables

MAX_SOLUTION_NODES = 500
# A larger table is not an exercise, so its rows are not copied into a document.
MAX_LISTED_ROWS = 200

_DEFINITIONS = {
    "entropy": N_(
        "The entropy of a set of rows is the sum of −p·log₂(p) over its classes, where p is the "
        "fraction of the rows in a class."
    ),
    "gini": N_(
        "The Gini index of a set of rows is 1 minus the sum of p² over its classes, where p is the "
        "fraction of the rows in a class."
    ),
    "variance": N_(
        "The variance of a set of rows is the mean squared distance of their target from its mean."
    ),
}


class _SolutionBuilder:
    def __init__(self, model: Model, tables: Sequence[GainTable], rows: RowTables | None) -> None:
        self._model, self._tree, self._rows = model, model.tree, rows
        self._nodes = NodeFormatter(model)
        self._gains = GainFormatter(model, self._nodes)
        self._tables = {table.node_id: table for table in tables}

    def iterate_introduction(self) -> Iterator[Block]:
        model, labels = self._model, self._gains.labels
        yield Heading(1, translate("Decision tree for {target}").format(target=self._tree.target))
        sentences = [
            translate("The algorithm is {algorithm}, and the tree has {size}.").format(
                algorithm=model.document.algorithm, size=tree_text.format_tree_size(self._tree)
            ),
            translate(_DEFINITIONS[model.criterion.name]),
            translate(
                "An attribute's remainder is the {criterion} of its branches, weighted by their "
                "rows. Its gain is the node's {criterion} minus that remainder."
            ).format(criterion=labels.impurity),
        ]
        if first_table := next(iter(self._tables.values()), None):
            sentences.append(self._gains.describe_selection(first_table))
            sentences.append(self._gains.describe_class_weights(first_table))
        yield Paragraph(" ".join(filter(None, sentences)))

    def _iterate_gains(self, node: Node, table: GainTable) -> Iterator[Block]:
        gains, model = self._gains, self._model
        builder = EquationBuilder(gains, table, self._nodes.classes, model.criterion.name)
        subject = translate("node {node_id}").format(node_id=node.id)
        if node.counts:
            yield Equations([builder.build_impurity(subject, node.counts, table.impurity)])
        else:
            variance = gains.format_impurity(table.impurity, table)
            yield Equations([[f"{gains.labels.column_title}({subject}) = {variance}"]])
        with_ratio = model.hyperparameters.criterion == "gain-ratio"
        for candidate in table.candidates:
            if not candidate.branches:
                continue
            yield Heading(3, candidate.attribute)
            if thresholds := gains.format_thresholds(table, candidate):
                yield Table(thresholds, ">>><")
            alignments = "<>>>" if gains.is_regression else "<><>"
            yield Table(gains.format_branches(table, candidate), alignments)
            yield Equations(builder.build_candidate(candidate, with_ratio))
        yield Heading(3, translate("Choice"))
        ranking = gains.format_ranking(table)
        yield Table(ranking, "<" + ">" * (len(ranking[0]) - 2) + "<")

    def _explain_leaf(self, node: Node) -> str:
        marks = self._nodes.list_marks(node)
        if len(node.counts) == 1 and node.class_name in node.counts:
            template = translate("All its rows have one class, so it is a leaf: {prediction}.")
        else:
            template = translate("It is a leaf, and it predicts {prediction}.")
        prediction = f"{self._tree.target} = {self._nodes.format_prediction(node)}"
        return template.format(
            prediction=f"{prediction} ({', '.join(marks)})" if marks else prediction
        )

    def iterate_node(self, node: Node) -> Iterator[Block]:
        title = translate("Node {node_id}: {label}")
        yield Heading(2, title.format(node_id=node.id, label=self._gains.format_location(node.id)))
        if self._tree.has_counts:
            distribution = self._nodes.format_distribution(node)
            yield Paragraph(translate("This node has {rows}.").format(rows=distribution))
        if self._rows:
            yield from self._rows.build_tables(node.id)
        if not node.branches:
            yield Paragraph(self._explain_leaf(node))
            return
        sentences = [
            translate("The node is split on {attribute}.").format(attribute=node.attribute)
        ]
        if table := self._tables.get(node.id):
            yield from self._iterate_gains(node, table)
            sentences.append(self._gains.explain_choice(table))
        yield Paragraph(" ".join(filter(None, sentences)))

    def _describe_leaf(self, node: Node) -> str:
        statistics = self._nodes.format_statistics(node, with_numerator=True)
        return self._nodes.format_prediction(node) + (statistics and f" ({statistics})")

    def iterate_results(self, root_id: int, max_depth: int | None) -> Iterator[Block]:
        tree, formatter = self._tree, LocalizedFormatter(max_values=None)
        labels, items = {root_id: self._gains.format_location(root_id)}, []
        for node in tree.get_subtree(root_id, max_depth):
            for outcome in list_outcomes(tree, node.id):
                labels[outcome.node_id] = formatter.format_condition(outcome.condition)
            ending = "" if node.branches else f" → {self._describe_leaf(node)}"
            depth = tree.depths[node.id] - tree.depths[root_id]
            items.append((depth, f"[{node.id}] {labels[node.id]}{ending}"))
        yield Heading(2, translate("Tree"))
        yield Outline(items)
        yield Heading(2, translate("Rules"))
        rules = (
            f"[{node.id}] {' '.join(tree_text.format_rule_clauses(antecedent))} {tree.target} = "
            + self._describe_leaf(node)
            for node, antecedent in tree_text.iterate_antecedents(tree, root_id, max_depth)
        )
        yield Outline([(0, rule) for rule in rules])
        if footnotes := tree_text.list_fallback_footnotes(tree) + self._nodes.list_footnotes():
            yield Paragraph(" ".join(footnotes))


def build_solution(
    model: Model, root_id: int, max_depth: int | None, context: ExecutionContext
) -> tuple[list[Block], list[Message]]:
    """Return the solution of a subtree, and notes on the parts that need the training table."""
    nodes = model.tree.get_subtree(root_id, max_depth)
    if len(nodes) > MAX_SOLUTION_NODES:
        raise ModelError("solution_too_large", count=len(nodes), limit=MAX_SOLUTION_NODES)
    rows, notes, is_small = None, [], False
    try:
        splitter, tree = load_training_data(model, context)
        is_small = splitter.dataset.row_count <= SMALL_TABLE_ROWS
        if splitter.dataset.row_count <= MAX_LISTED_ROWS:
            private_names = () if is_small else find_private_attributes(model.document)
            rows = RowTables(tree, splitter.dataset, private_names)
    except TreecliError as error:
        notes.append(Message("solution_without_rows", cause=error.message))
    split_ids = [node.id for node in nodes if node.branches]
    summary = summarize_model(
        model, context, split_ids, with_private_values=is_small, with_thresholds=is_small
    )
    builder = _SolutionBuilder(model, summary.gain_tables if model.tree.has_counts else (), rows)
    blocks = [
        *builder.iterate_introduction(),
        *(block for node in nodes for block in builder.iterate_node(node)),
        *builder.iterate_results(root_id, max_depth),
    ]
    return blocks, [*notes, *summary.notes]
