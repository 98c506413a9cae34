"""treecli edit"""

import math
from collections.abc import Sequence
from typing import Annotated

from msgspec import structs
from typer import Option
lazy import numpy as np

from treecli.cli.option_groups import ModelOption, RuntimeGroup, create_panel
from treecli.cli.streams import create_view_writer
from treecli.errors import DataError, OptionError, TreecliError
from treecli.execution import ExecutionContext, ProgressReporter
from treecli.filesystem import is_same_file
from treecli.i18n import has_decimal_comma
from treecli.io.cells import DECIMAL_MARKS, UNITS, parse_formatted_numbers
from treecli.messages import Message
from treecli.model.document import Model
from treecli.model.migration import restore_class_origins
from treecli.model.storage import check_output, read_model, write_model
from treecli.model.training_data import load_training_data, refresh_counts
from treecli.names import match_name, resolve_attribute, resolve_class, suggest_name
from treecli.options import DEFAULT_MODEL_PATH, MAX_TARGET_MAGNITUDE, DecimalMark
from treecli.rendering.terminal.summary import write_edit_summary
from treecli.schema import Attribute, format_timestamp
from treecli.tree.structure import Origin, Tree
lazy from treecli.io import arrow
lazy from treecli.model.profile import build_profile
lazy from treecli.preprocessing.dates import DateFields
lazy from treecli.training.editing import SplitPoint, make_leaf, replace_split
lazy from treecli.tree.predictor import recompute_counts

_INVALID_THRESHOLD_CODES = {
    "date": "invalid_date_threshold",
    "month": "invalid_month_threshold",
    "time": "invalid_time_threshold",
}


def _parse_categories(attribute: Attribute, texts: Sequence[str]) -> tuple[str, ...]:
    """Return the categories that `texts` name, each alone or separated by commas."""
    values = set()
    for text in texts:
        for query in map(
            str.strip, [text] if match_name(text, attribute.values) else text.split(",")
        ):
            if (value := match_name(query, attribute.values)) is None:
                raise OptionError(
                    "unknown_category",
                    attribute=attribute.name,
                    name=query,
                    hint=suggest_name(query, attribute.values),
                )
            values.add(value)
    if attribute.order and len(values) == 1:  # One level is an ordinal attribute's threshold.
        levels = attribute.order[: attribute.order.index(values.pop()) + 1]
        values = set(levels) & set(attribute.values)
    if len(values) == len(attribute.values):
        raise OptionError("all_categories", attribute=attribute.name)
    return tuple(sorted(values))


def _parse_number(
    text: str, table_mark: DecimalMark, ambiguity_code: str, progress: ProgressReporter
) -> float:
    """Return the number in `text`, in either decimal mark, or NaN."""
    cells = arrow.from_strings([text.strip()])
    with_point, with_comma = (
        parse_formatted_numbers(cells, mark).values.item() for mark in DECIMAL_MARKS
    )
    # In English, thresholds are printed with a decimal point, whatever the table's mark.
    if table_mark == "," and abs(with_point) < abs(with_comma):
        raise OptionError(ambiguity_code, value=text)
    # The edit must not depend on the language, although the views' decimal mark does.
    if table_mark == "." and has_decimal_comma() and abs(with_point - with_comma) > 0:
        progress.report_note(Message("read_with_decimal_point", text=text, value=with_point))
    preferred, other = (with_point, with_comma) if table_mark == "." else (with_comma, with_point)
    return float(other if math.isnan(preferred) else preferred)


def _parse_split_point(
    attribute: Attribute, texts: Sequence[str], table_mark: DecimalMark, progress: ProgressReporter
) -> SplitPoint:
    if attribute.kind == "categorical":
        return _parse_categories(attribute, texts)
    if (notation := attribute.notation) is None:
        if len(texts) > 1 or not math.isfinite(
            threshold := _parse_number(texts[0], table_mark, "ambiguous_threshold", progress)
        ):
            raise OptionError("invalid_threshold", attribute=attribute.name, values=texts)
        return threshold
    fields = DateFields(arrow.from_strings([texts[0].strip()]), notation=notation)
    order = fields.choose_order(np.ones(1, np.int64), attribute.date_order)
    seconds = float(fields.to_seconds(order).values[0])
    if (
        len(texts) > 1
        or math.isnan(seconds)
        or (order is None and fields.ambiguous_order_mask.any())
    ):
        raise OptionError(
            _INVALID_THRESHOLD_CODES[notation], attribute=attribute.name, values=texts
        )
    return format_timestamp(seconds, notation)


def _edit_split(
    model: Model,
    node_id: int,
    query: str | None,
    texts: Sequence[str],
    data_path: str | None,
    context: ExecutionContext,
) -> tuple[Tree, Model]:
    """Return the recounted tree, and the model after splitting on the attribute `query`."""
    if (query := query or model.tree.nodes[node_id].attribute) is None:
        raise OptionError("split_required", node_id=node_id)
    name = resolve_attribute(query, model.tree.attributes, "split")
    try:
        splitter, tree = load_training_data(model, context, data_path)
    except TreecliError as error:
        raise DataError("edit_needs_table", cause=error.message) from error
    point = (
        _parse_split_point(
            tree.attributes[name], texts, model.document.data.decimal_mark or ".", context.progress
        )
        if texts
        else None
    )
    before = recompute_counts(tree, splitter.dataset)
    after = replace_split(splitter, before, node_id, name, point)
    profile = build_profile(after, splitter.dataset, context.thread_count)
    return before, model.with_tree(after).with_profile(profile)


def _parse_leaf_value(model: Model, text: str, progress: ProgressReporter) -> float:
    if model.tree.classes:
        raise OptionError("value_in_classification", model=model.name)
    value = _parse_number(
        text, model.document.data.decimal_mark or ".", "ambiguous_leaf_value", progress
    )
    units = set(text) & set(UNITS)
    if not abs(value) <= MAX_TARGET_MAGNITUDE or not units <= {model.tree.target_unit}:
        raise OptionError("invalid_leaf_value", target=model.tree.target, value=text)
    return value


def _edit_leaf(
    model: Model,
    node_id: int,
    class_query: str | None,
    value_text: str | None,
    progress: ProgressReporter,
) -> Tree:
    """Return the tree with `node_id` as a leaf, which is marked as edited if it was a split."""
    tree = model.tree
    if class_query is not None and not tree.classes:
        raise OptionError("class_in_regression", model=model.name)
    class_name = class_query and resolve_class(class_query, tree.classes, "class")
    value = None if value_text is None else _parse_leaf_value(model, value_text, progress)
    edited = make_leaf(tree, node_id, class_name, value)
    old = tree.nodes[node_id]
    origin = Origin.EDIT if old.branches else old.chosen_by
    return edited.replace_node(structs.replace(edited.nodes[node_id], chosen_by=origin))


_change_option = create_panel("The change")


def run_edit(
    *,
    model_path: ModelOption = DEFAULT_MODEL_PATH,
    output_path: Annotated[
        str | None,
        Option("--output", "-o", metavar="FILE", description="Output path; else the model's."),
    ] = None,
    data_path: Annotated[
        str | None,
        Option("--data", metavar="FILE", description="The training table, if it has moved."),
    ] = None,
    node_id: Annotated[
        int,
        _change_option(
            "--node", metavar="N", ge=0, description="The node, as treecli show numbers it."
        ),
    ],
    as_leaf: Annotated[bool, _change_option("--leaf", description="Make it a leaf.")] = False,
    class_name: Annotated[
        str | None,
        _change_option("--class", metavar="CLASS", description="Give the leaf this class."),
    ] = None,
    value_text: Annotated[
        str | None,
        _change_option(
            "--value", metavar="NUMBER", description="Give a regression leaf this value."
        ),
    ] = None,
    attribute: Annotated[
        str | None,
        _change_option("--split", metavar="COL", description="Split it on this attribute."),
    ] = None,
    split_values: Annotated[
        list[str] | None,
        _change_option(
            "--at",
            metavar="VALUE",
            description="A threshold, or one branch's values (a,b); else the best.",
        ),
    ] = None,
    runtime: RuntimeGroup,
) -> None:
    """Change one node, and see what that does to the training accuracy or error.

    Example: treecli edit --node 1 --leaf --class no
    """
    is_split_edit = attribute is not None or bool(split_values)
    if is_split_edit == (as_leaf or class_name is not None or value_text is not None):
        raise OptionError("edit_unspecified")
    model = restore_class_origins(read_model(model_path))
    model.validate_node_id(node_id)
    output_path = model_path if output_path is None else output_path
    if not is_same_file(output_path, model_path):
        input_paths = [path for path in (data_path, *model.table_paths) if path]
        check_output(output_path, input_paths, runtime.force, writes_model=True)
    if is_split_edit:
        before, model = _edit_split(
            model, node_id, attribute, split_values or (), data_path, runtime.context
        )
    else:
        if model.tree.nodes[node_id].branches and not as_leaf:
            raise OptionError("leaf_required", node_id=node_id)
        model = refresh_counts(model, runtime.context, data_path)[0]
        before = model.tree
        model = model.with_tree(_edit_leaf(model, node_id, class_name, value_text, runtime.stderr))
    write_model(model, output_path)
    runtime.stderr.finish_task()
    write_edit_summary(create_view_writer(output_path), before, model, node_id, output_path)
