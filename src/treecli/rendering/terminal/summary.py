"""The output of `train`, `show` and `edit`."""

from collections.abc import Iterator

from treecli.filesystem import is_stdout
from treecli.i18n import N_, translate
from treecli.messages import localize_message
from treecli.model.document import Model
from treecli.model.summary import ModelSummary, OperatingPointResult
from treecli.options import DEFAULT_MODEL_PATH, SMALL_TABLE_ROWS
from treecli.rendering import tree_text
from treecli.rendering.formatting import (
    format_count,
    format_decimal,
    format_exact,
    format_number,
    format_percent,
)
from treecli.rendering.node_text import NodeFormatter, is_numeric_class
from treecli.rendering.terminal.gain_tables import write_gain_tables
from treecli.rendering.terminal.tree import TreeView, write_rules, write_tree
from treecli.rendering.terminal.writer import Span, TerminalWriter, measure_width
from treecli.schema import IGNORE_REASON_MESSAGES, Attribute
from treecli.text import join_items, quote_argument
from treecli.tree.structure import Tree

_BAR_WIDTH = 30
_MAX_TERMINAL_NAMES = 15
_MAX_BRANCH_VALUES = 12
_MIN_LABEL_WIDTH = 13
# With more numeric classes than this, the summary suggests regression.
_MAX_NUMERIC_CLASSES = 10
_KIND_LABELS = {
    "categorical": N_("Categorical"),
    "ordinal": N_("Ordinal"),
    "numeric": N_("Numeric"),
    "date": N_("Date"),
    "time": N_("Time"),
}
_WEIGHT_TEMPLATES = {
    "frequency": N_("{column} (frequency weights: each row counts that many times)"),
    "sampling": N_("{column} (sampling weights: only their ratios matter)"),
}


def format_show_command(model_path: str) -> str:
    return (
        "treecli show"
        if model_path == DEFAULT_MODEL_PATH
        else f"treecli show -m {quote_argument(model_path)}"
    )


def _describe_task(tree: Tree) -> str:
    if tree.task == "regression":
        return translate("regression")
    if len(tree.classes) > _MAX_NUMERIC_CLASSES and all(map(is_numeric_class, tree.classes)):
        return translate(
            "classification, with each number as a class; --task regression predicts a quantity"
        )
    return translate("classification")


def _describe_attribute(attribute: Attribute) -> str:
    """Return an attribute's name, with an ordinal one's order unless its values are private."""
    if not attribute.order or attribute.identifying:
        return attribute.name
    return f"{attribute.name} ({' < '.join(attribute.order)})"


def _iterate_schema_fields(
    summary: ModelSummary, nodes: NodeFormatter, max_names: int | None
) -> Iterator[tuple[str, str]]:
    model, document = summary.model, summary.model.document
    target = document.target
    if not summary.is_target_given:
        target = translate("{target}, the last column").format(target=target)
    if details := join_items(nodes.classes, max_names) or document.target_unit:
        target = f"{target} ({details})"
    yield translate("Target"), target
    yield translate("Task"), _describe_task(model.tree)
    for kind, label in _KIND_LABELS.items():
        if names := [
            _describe_attribute(attribute)
            for attribute in document.attributes
            if ("ordinal" if attribute.order else attribute.kind) == kind
        ]:
            yield translate(label), join_items(names, max_names)
    if weight := model.read_options.weight:
        template = _WEIGHT_TEMPLATES[model.read_options.weight_kind or "frequency"]
        yield translate("Weight"), translate(template).format(column=weight)
    if costs := [
        translate("{cost} for predicting {actual} as {predicted}").format(
            cost=format_exact(entry.cost), actual=entry.actual, predicted=entry.predicted
        )
        for entry in document.options.cost
    ]:
        yield translate("Error cost"), join_items(costs, max_names)
    for code in dict.fromkeys(document.ignored.values()):
        names = [name for name, other in document.ignored.items() if other == code]
        if names := [name for name in names if name != weight]:
            reason = localize_message(IGNORE_REASON_MESSAGES[code])
            yield translate("Ignored"), f"{join_items(names, max_names)} ({reason})"
    algorithm: str = document.algorithm
    if algorithm != (document.options.algorithm or "auto"):
        algorithm = translate("{algorithm}, as for any table of up to {count} rows").format(
            algorithm=algorithm, count=SMALL_TABLE_ROWS
        )
    yield translate("Algorithm"), algorithm


def _write_schema(writer: TerminalWriter, summary: ModelSummary, nodes: NodeFormatter) -> None:
    size = nodes.format_size(summary.model.tree.nodes[0].row_count)
    writer.write_paragraph(f"{summary.table_name}: {size}", "bold")
    max_names = _MAX_TERMINAL_NAMES if writer.width else None
    fields = list(_iterate_schema_fields(summary, nodes, max_names))
    width = max(_MIN_LABEL_WIDTH, *(measure_width(label) + 2 for label, _ in fields))
    for label, text in fields:
        writer.write_paragraph(text, label=(label.ljust(width), "dim"))


def _write_importance(writer: TerminalWriter, model: Model) -> None:
    tree, max_names = model.tree, _MAX_TERMINAL_NAMES if writer.width else None
    tested = {attribute.name for attribute in tree.tested_attributes}
    writer.write_heading(
        translate("Importance: each attribute's fraction of the information gained")
        if tree.classes
        else translate("Importance: each attribute's fraction of the variance reduction")
    )
    largest = max(1e-9, *tree.importance.values())
    rows: list[list[Span]] = [
        [name, format_percent(fraction), ("█" * round(_BAR_WIDTH * fraction / largest), "cyan")]
        for name, fraction in tree.importance.items()
        if name in tested
    ]
    writer.write_table(rows[:max_names], "<><", header_count=0)
    if max_names and len(rows) > max_names:
        text = translate("{command} --json lists the other {count}.").format(
            command=format_show_command(model.name), count=format_count(len(rows) - max_names)
        )
        writer.write_paragraph(text, "dim")
    if untested := [name for name in tree.attributes if name not in tested]:
        label = translate("Not used:") + " "
        writer.write_paragraph(join_items(untested, max_names), label=(label, "dim"))


def _write_operating_point(writer: TerminalWriter, result: OperatingPointResult) -> None:
    point = result.point
    template = (
        translate("Aim: precision of {name} at least {value}, and what it costs")
        if point.metric == "precision"
        else translate("Aim: recall of {name} at least {value}, and what it costs")
    )
    writer.write_heading(
        template.format(name=point.class_name, value=format_number(point.value, "g"))
    )
    titles = N_("On the training rows"), N_("Precision"), N_("Recall"), N_("Accuracy")
    rows = [list(map(translate, titles))]
    for label, metrics in (
        (translate("With the aim"), result.constrained),
        (translate("Without it"), result.unconstrained),
    ):
        rows.append(
            [label, *map(format_percent, (metrics.precision, metrics.recall, metrics.accuracy))]
        )
    writer.write_table(rows, "<>>>")


def _has_unlisted_values(tree: Tree) -> bool:
    """Return whether some split has no branch for one of its attribute's categories."""
    return any(
        sum(len(branch.values) for branch in node.branches) < len(tree.attributes[name].values)
        for node in tree.nodes
        if (name := node.attribute)
    )


def _describe_training_metrics(tree: Tree, nodes: NodeFormatter) -> str:
    if moments := tree.nodes[0].moments:
        return translate(
            "Training R² {r2} and RMSE {rmse}; the baseline, always the mean {mean}, has RMSE "
            "{baseline}. treecli cv estimates the error on new rows."
        ).format(
            r2=format_decimal(tree.training_r2, 3),
            rmse=nodes.format_deviation(tree.training_rmse),
            mean=nodes.format_value(moments.mean),
            baseline=nodes.format_deviation(moments.deviation),
        )
    majority_class, baseline = tree_text.get_baseline(tree)
    return translate(
        "Training accuracy {accuracy}; the baseline, always {name}, is {baseline}. treecli cv "
        "estimates the accuracy on new rows."
    ).format(
        accuracy=format_percent(tree.training_accuracy),
        name=majority_class,
        baseline=format_percent(baseline),
    )


def _list_saved_sentences(path: str) -> list[str]:
    return [] if is_stdout(path) else [translate("Saved {path}.").format(path=path)]


def write_training_summary(
    writer: TerminalWriter, summary: ModelSummary, with_branches: bool
) -> None:
    model, tree, nodes = summary.model, summary.model.tree, NodeFormatter(summary.model)
    _write_schema(writer, summary, nodes)
    writer.write_heading(translate("Tree: {size}").format(size=tree_text.format_tree_size(tree)))
    view = TreeView(max_values=_MAX_BRANCH_VALUES, show_command=format_show_command(model.name))
    write_tree(writer, model, view)
    if (footnote := tree_text.get_unlisted_footnote(tree)) and _has_unlisted_values(tree):
        writer.write_paragraph(footnote, "dim")
    is_small = len(summary.gain_tables) > 1 or (
        tree.nodes[0].row_count <= SMALL_TABLE_ROWS and not nodes.is_sampling
    )
    write_gain_tables(writer, model, summary.gain_tables, with_branches or is_small)
    _write_importance(writer, model)
    if summary.operating_point:
        _write_operating_point(writer, summary.operating_point)
    writer.write_line()
    sentences = [*_list_saved_sentences(model.name), _describe_training_metrics(tree, nodes)]
    writer.write_paragraph(" ".join(sentences))


def write_saved_model(
    writer: TerminalWriter, summary: ModelSummary, view: TreeView, as_rules: bool
) -> None:
    model, subject = summary.model, summary.model.tree.target
    if summary.table_name:
        subject = translate("{target} in {table}").format(target=subject, table=summary.table_name)
    parts = [model.document.algorithm, tree_text.format_tree_size(model.tree)]
    parts += [translate("edited")] * model.is_edited
    writer.write_paragraph(f"{subject}: {', '.join(parts)}", "bold")
    (write_rules if as_rules else write_tree)(writer, model, view)
    write_gain_tables(writer, model, summary.gain_tables, with_branches=True)


def _describe_metric_change(before: Tree, model: Model) -> str | None:
    after, nodes = model.tree, NodeFormatter(model)
    if before.training_rmse is not None:
        return translate("Training RMSE: {old} → {new}; R²: {old_r2} → {new_r2}").format(
            old=nodes.format_deviation(before.training_rmse),
            new=nodes.format_deviation(after.training_rmse),
            old_r2=format_decimal(before.training_r2, 3),
            new_r2=format_decimal(after.training_r2, 3),
        )
    old, new = before.training_accuracy, after.training_accuracy
    if old is None or new is None:
        return None
    return translate("Training accuracy: {old} → {new} ({change} points)").format(
        old=format_percent(old),
        new=format_percent(new),
        change=format_number(100 * (new - old), "+z.2f"),
    )


def write_edit_summary(
    writer: TerminalWriter, before: Tree, model: Model, node_id: int, output_path: str
) -> None:
    """Write the edited subtree of `model`, and its metrics beside those of the tree `before`."""
    after, show_command = model.tree, format_show_command(output_path)
    write_tree(writer, model, TreeView(node_id, None, _MAX_BRANCH_VALUES, show_command))
    writer.write_line()
    if change := _describe_metric_change(before, model):
        writer.write_line(change)
    writer.write_line(
        translate("Leaves: {old} → {new}").format(
            old=format_count(before.leaf_count), new=format_count(after.leaf_count)
        )
    )
    if sentences := _list_saved_sentences(output_path):
        if len(before.nodes) != len(after.nodes) and after.subtree_ends[node_id] < len(after.nodes):
            template = translate("The nodes after {node_id} have new ids.")
            sentences.append(template.format(node_id=node_id))
        writer.write_paragraph(" ".join(sentences))
