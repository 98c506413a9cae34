"""The tree as a Python module that needs only the standard library."""

import math
from collections.abc import Iterator, Mapping

from treecli.export import cell_syntax
from treecli.export.decision_list import DecisionList, build_decision_list
from treecli.export.output_columns import (
    compute_terminal_probabilities,
)
from treecli.export.predicates import CategoryKeys, build_category_keys, build_predicate
from treecli.io.cells import (
    ACCOUNTING_ZERO_PATTERN,
    INFINITY_PATTERN,
    MONTH_NUMBERS,
    SPREADSHEET_ERROR_PATTERN,
    TIME_OF_DAY_PATTERN,
    UNIT_PATTERN,
    YEAR_MONTH_PATTERN,
    build_number_pattern,
)
from treecli.model.document import Model
from treecli.rendering.templating import render_template
from treecli.schema import MISSING_WORDS, MONTH_SUFFIX, PROBABILITY_DECIMALS, TIME_PREFIX, Attribute
from treecli.tree.conditions import Condition
from treecli.tree.structure import Tree


def _format_condition(condition: Condition, category_keys: Mapping[str, CategoryKeys]) -> str:
    value = f"values[{condition.attribute.name!r}]"
    predicate = build_predicate(condition, category_keys)
    if predicate.keys:
        operator = "not in" if predicate.negated else "in"
        test = f"{value} {operator} {{{', '.join(map(repr, predicate.keys))}}}"
    elif predicate.threshold is not None:
        test = f"{value} {predicate.operator} {predicate.threshold!r}"
    else:
        test = str(predicate.negated)
    if predicate.accepts_missing:
        return f"{value} is None or {test}"
    return f"{value} is not None and {test}"


def _generate_statements(
    decision_list: DecisionList, category_keys: Mapping[str, CategoryKeys], indent: str
) -> Iterator[str]:
    for condition, nested_list in decision_list.rules:
        yield f"{indent}if {_format_condition(condition, category_keys)}:"
        yield from _generate_statements(nested_list, category_keys, indent + "    ")
    node = decision_list.default
    yield f"{indent}return {node.id}, {node.class_name or node.value!r}"


def _format_parser(attribute: Attribute, category_keys: Mapping[str, CategoryKeys]) -> str:
    """Return the source of a tuple: a parsing function and its arguments after the value."""
    if attribute.kind == "numeric":
        return f"(_parse_number, {attribute.expected_unit!r}, {attribute.scale!r})"
    if attribute.notation:
        return f"(_parse_date, {attribute.date_order!r}, {attribute.notation!r})"
    keys = category_keys[attribute.name]
    return (
        f"(_parse_category, {keys.missing_markers!r}, {keys.exact_keys!r}, "
        f"str.maketrans({keys.character_map!r}))"
    )


def _build_probability_table(
    tree: Tree, decision_list: DecisionList
) -> dict[int, dict[int, float]]:
    """Return the nonzero probabilities by terminal node id and class index."""
    return {
        node_id: {
            class_index: round(probability, PROBABILITY_DECIMALS)
            for class_index, probability in enumerate(probabilities)
            if probability
        }
        for node_id, probabilities in compute_terminal_probabilities(tree, decision_list).items()
    }


def export_python(model: Model) -> str:
    tree, options = model.tree, model.read_options
    category_keys, decision_list = build_category_keys(model), build_decision_list(tree)
    constants = {
        "_PADDING": cell_syntax.CELL_PADDING + "\0",
        "_MISSING_MARKERS": options.missing,
        "_MISSING_NUMBERS": [*filter(math.isfinite, cell_syntax.parse_numeric_markers(model))],
        "_MISSING_WORDS": MISSING_WORDS,
        "_SPREADSHEET_ERROR": SPREADSHEET_ERROR_PATTERN,
        "_UNIT": UNIT_PATTERN,
        "_ACCOUNTING_ZERO": ACCOUNTING_ZERO_PATTERN,
        "_INFINITY": INFINITY_PATTERN,
        "_NUMBER_PATTERNS": {
            mark: build_number_pattern(mark) for mark in cell_syntax.get_decimal_marks(model)
        },
        "_DATE_FORMAT": options.date_format,
        "_DATE_PATTERNS": cell_syntax.DATE_PATTERNS,
        "_MONTH_NUMBERS": MONTH_NUMBERS,
        "_YEAR_MONTH": YEAR_MONTH_PATTERN,
        "_MONTH_SUFFIX": MONTH_SUFFIX,
        "_TIME_OF_DAY": TIME_OF_DAY_PATTERN,
        "_TIME_PREFIX": TIME_PREFIX,
    }
    return render_template(
        "model.py.jinja",
        target=repr(tree.target),
        classes=repr(tuple(tree.classes)),
        is_regression=tree.task == "regression",
        constants={name: repr(value) for name, value in constants.items()},
        parsers={
            repr(attribute.name): _format_parser(attribute, category_keys)
            for attribute in tree.tested_attributes
        },
        probabilities=_build_probability_table(tree, decision_list) if tree.has_counts else None,
        body="\n".join(_generate_statements(decision_list, category_keys, "    ")),
    )
