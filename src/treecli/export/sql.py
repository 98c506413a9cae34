"""The tree as one SELECT, which adds a `prediction` column to a table."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import groupby
from operator import itemgetter

from treecli.errors import ModelError
from treecli.export import cell_syntax
from treecli.export.decision_list import DecisionList, build_decision_list
from treecli.export.dialects import DIALECTS, SqlDialect, Transform
from treecli.export.output_columns import (
    assign_output_names,
    compute_terminal_probabilities,
)
from treecli.export.predicates import (
    EXACT_KEY_PREFIX,
    build_category_keys,
    build_predicate,
)
from treecli.io.cells import get_thousands_separator
from treecli.messages import Message
from treecli.model.document import Model
from treecli.options import Dialect
from treecli.schema import (
    LEAF,
    MISSING_WORDS,
    PREDICTION,
    PROBABILITY_DECIMALS,
    PROBABILITY_PREFIX,
    SPREADSHEET_ERRORS,
    Attribute,
)
from treecli.tree.conditions import Condition

_HEADER = """\
-- A decision tree from treecli. The first steps trim each column, turn missing values into NULL,
-- and fold case and accents. Then the CASE evaluates the tree. Numbers that are stored as text
-- must have no unit, dates and months must be ISO (2027-01-31, 2027-01), and times must be like
-- 20:15 or 8:15 PM; any other text is an error.
"""
_MAX_LINEAR_SEARCH_LENGTH = 8


class _ColumnParser:
    """Builds the transforms that turn a table's column into a number, a timestamp or a key."""

    def __init__(self, model: Model, dialect: SqlDialect) -> None:
        self._model, self._dialect = model, dialect
        self.category_keys = build_category_keys(model)

    def format_list(self, cells: Iterable[str]) -> str:
        return f"({', '.join(map(self._dialect.quote_cell, cells))})"

    def build_transforms(self, attribute: Attribute) -> list[Transform]:
        """Return the transforms in order. The first ignores its input and reads the column."""
        column = self._dialect.reference_column(attribute.name, self._model.tree.attributes)
        transforms: list[Transform] = [lambda _: self._dialect.trim_column(column, attribute.kind)]
        if attribute.kind == "categorical":
            return transforms + self._build_category_transforms(attribute)
        is_text = self._dialect.is_text(column)
        transforms.append(self._nullify_missing)
        if attribute.kind == "time":
            return [
                *transforms,
                self._dialect.normalize_time,
                self._validate_time,
                self._dialect.compact_meridiem,
                self._dialect.complete_time,
                self._dialect.parse_timestamp,
            ]
        if attribute.kind == "date":
            if attribute.monthly:
                transforms.append(self._dialect.complete_month)
            validate = partial(self._validate_timestamp, is_text)
            return [*transforms, self._dialect.pad_hour, validate, self._dialect.parse_timestamp]
        transforms += [partial(self._normalize_number, is_text), self._parse_number]
        if markers := [*filter(math.isfinite, cell_syntax.parse_numeric_markers(self._model))]:
            literals = ", ".join(map(self._dialect.format_number, markers))
            transforms.append(
                lambda value: (
                    f"CASE WHEN {value} IN ({literals}) AND NOT ({is_text}) THEN NULL "
                    f"ELSE {value} END"
                )
            )
        return transforms

    def _build_category_transforms(self, attribute: Attribute) -> list[Transform]:
        keys, quote_cell = self.category_keys[attribute.name], self._dialect.quote_cell

        def look_up_exact_key(cell: str) -> str:
            branches = "".join(
                f" WHEN {cell} = {quote_cell(spelling)} THEN {quote_cell(key)}"
                for spelling, key in keys.exact_keys.items()
            )
            markers = self.format_list(keys.missing_markers)
            return f"CASE WHEN {cell} IN {markers} THEN NULL{branches} ELSE {cell} END"

        def fold_unless_exact(fold: Transform, cell: str) -> str:
            return f"CASE WHEN {cell} LIKE '{EXACT_KEY_PREFIX}%' THEN {cell} ELSE {fold(cell)} END"

        folds = self._dialect.build_folding(keys.character_map)
        if keys.exact_keys:
            folds = [partial(fold_unless_exact, fold) for fold in folds]
        return [look_up_exact_key, *folds]

    def _nullify_missing(self, cell: str) -> str:
        markers = [*self._model.read_options.missing, *SPREADSHEET_ERRORS]
        return (
            f"CASE WHEN lower({cell}) IN {self.format_list(MISSING_WORDS)} "
            f"OR {cell} IN {self.format_list(markers)} "
            f"OR {cell} LIKE '#%' AND ({self._dialect.is_spreadsheet_error(cell)}) "
            f"THEN NULL ELSE {cell} END"
        )

    def _normalize_number(self, is_text: str, cell: str) -> str:
        """Rewrite the text 1.234,5 or 1,234.5 as 1234.5. A numeric column's 1.234 is unchanged."""
        decimal_mark = cell_syntax.get_decimal_marks(self._model)[0]
        separator = get_thousands_separator(decimal_mark)
        has_separators = " OR ".join(f"{cell} LIKE '%{mark}%'" for mark in sorted({",", separator}))
        return (
            f"CASE WHEN ({has_separators}) AND {is_text} "
            f"AND {self._dialect.is_bare_number(cell, decimal_mark)} "
            f"THEN replace(replace({cell}, '{separator}', ''), ',', '.') ELSE {cell} END"
        )

    def _parse_number(self, cell: str) -> str:
        dialect, infinity = self._dialect, self._dialect.format_infinity()
        error = dialect.raise_error(f"'not a bare number: ' || {cell}", dialect.number_type)
        return (
            f"CASE WHEN {cell} IS NULL THEN NULL "
            f"WHEN {dialect.is_plain_number(cell)} THEN CAST({cell} AS {dialect.number_type}) "
            f"WHEN lower({cell}) IN ('inf', '+inf', 'infinity', '+infinity') THEN {infinity} "
            f"WHEN lower({cell}) IN ('-inf', '-infinity') THEN -{infinity} ELSE {error} END"
        )

    def _validate_timestamp(self, is_text: str, cell: str) -> str:
        dialect = self._dialect
        is_valid, message = dialect.is_iso_timestamp(cell), "not an ISO date: "
        if cell_syntax.has_transposed_iso_format(self._model):
            is_valid += f" AND NOT ({is_text})"
            message = "the model reads text as year-day-month, so use a date column: "
        return self._validate_cell(cell, is_valid, message)

    def _validate_time(self, cell: str) -> str:
        return self._validate_cell(cell, self._dialect.is_time_of_day(cell), "not a time of day: ")

    def _validate_cell(self, cell: str, is_valid: str, message: str) -> str:
        """Return `cell` if it is NULL or the test `is_valid` holds, else fail with `message`."""
        error = self._dialect.raise_error(f"'{message}' || {cell}", self._dialect.text_type)
        return f"CASE WHEN {cell} IS NULL OR {is_valid} THEN {cell} ELSE {error} END"


class _QueryBuilder:
    """Builds a SELECT over `table`, whose name is already quoted."""

    def __init__(self, model: Model, dialect: SqlDialect, table: str) -> None:
        self._tree, self._dialect, self._table = model.tree, dialect, table
        self._parser = _ColumnParser(model, dialect)
        self._decision_list = build_decision_list(model.tree)
        # For each attribute, the expression and the alias of each parsing step.
        self._steps: dict[str, list[tuple[str, str]]] = {}
        for index, attribute in enumerate(model.tree.tested_attributes, 1):
            steps, alias = [], ""
            for step, transform in enumerate(self._parser.build_transforms(attribute)):
                expression = transform(alias)
                alias = dialect.quote_identifier(f"_{index}_{step} {attribute.name[:12]}")
                steps.append((expression, alias))
            self._steps[attribute.name] = steps

    def _get_value_alias(self, attribute: Attribute) -> str:
        return self._steps[attribute.name][-1][1]

    def _format_condition(self, condition: Condition) -> str:
        value = self._get_value_alias(condition.attribute)
        predicate = build_predicate(condition, self._parser.category_keys)
        terms = []
        if predicate.keys:
            operator = "NOT IN" if predicate.negated else "IN"
            terms.append(f"{value} {operator} {self._parser.format_list(predicate.keys)}")
        elif isinstance(threshold := predicate.threshold, str):
            terms.append(
                f"{value} {predicate.operator} {self._dialect.format_timestamp(threshold)}"
            )
        elif threshold is not None:
            terms.append(f"{value} {predicate.operator} {self._dialect.format_number(threshold)}")
        elif predicate.negated:
            terms.append(f"{value} IS NOT NULL")
        if predicate.accepts_missing:
            terms.append(f"{value} IS NULL")
        return " OR ".join(terms) or "1 = 0"

    def _format_decision_list(
        self,
        decision_list: DecisionList,
        results: Mapping[int, str],
        indent: str = "",
        checks: Sequence[tuple[str, str]] = (),
    ) -> str:
        """Return a CASE that gives `results[node_id]`, after the WHEN and THEN pairs `checks`."""
        default, inner_indent = results[decision_list.default.id], indent + "  "
        branches = [*checks]
        for condition, nested_list in decision_list.rules:
            result = self._format_decision_list(nested_list, results, inner_indent)
            branches.append((self._format_condition(condition), result))
        if not branches:
            return default
        lines = "".join(f"{inner_indent}WHEN {test} THEN {result}\n" for test, result in branches)
        return f"CASE\n{lines}{inner_indent}ELSE {default}\n{indent}END"

    def _build_checks(self, result_type: str) -> list[tuple[str, str]]:
        """Return the CASE branches that fail on invalid input, whichever path the row takes."""
        dialect, checks = self._dialect, []
        values = [
            self._get_value_alias(attribute)
            for attribute in self._tree.tested_attributes
            if attribute.kind != "categorical"
        ]
        if condition := dialect.force_evaluation(values):
            checks.append((condition, "NULL"))
        for attribute in self._tree.tested_attributes:
            if attribute.scale == "percent":
                message = dialect.quote_text(
                    f"column {attribute.name} has fractions (0.8), but the model needs "
                    "percentages (80)"
                )
                error = dialect.raise_error(message, result_type)
                checks.append((self._has_only_fractions(attribute), error))
        return checks

    def _has_only_fractions(self, attribute: Attribute) -> str:
        """Return a test that a whole column is within [0, 1], and is not just zeros and ones."""
        clause, last_step = self._build_steps([attribute], "treecli_scale")
        query = f"{clause}SELECT {self._get_value_alias(attribute)} AS value FROM {last_step}"
        if not self._dialect.exclude_keyword:
            query = f"SELECT ({query}) AS value FROM {self._table} AS source"
        return (
            "(SELECT min(value) >= 0 AND max(value) <= 1 "
            "AND count(CASE WHEN value > 0 AND value < 1 THEN 1 END) > 0 "
            f"FROM ({query}) AS treecli_values)"
        )

    def _build_steps(self, attributes: Sequence[Attribute], prefix: str) -> tuple[str, str]:
        """Return the WITH clause that parses `attributes`, and the name of its last step.

        With an `exclude_keyword`, the steps read the table and keep all its columns. Otherwise
        they read one row of an enclosing query's table `source`.
        """
        all_steps = [self._steps[attribute.name] for attribute in attributes]
        definitions, previous = [], ""
        for index in range(max(map(len, all_steps))):
            columns = [" AS ".join(steps[index]) for steps in all_steps if index < len(steps)]
            if self._dialect.exclude_keyword:
                columns.insert(0, "*")
                source = f"\n  FROM {previous or self._table} AS source"
            else:
                columns += [steps[-1][1] for steps in all_steps if index >= len(steps)]
                source = f"\n  FROM {previous}" if previous else ""
            previous = f"{prefix}_{index + 1}"
            select = f"SELECT\n    {',\n    '.join(columns)}{source}"
            definitions.append(f"{previous} AS (\n  {select}{self._dialect.optimization_fence}\n)")
        return f"WITH {',\n'.join(definitions)}\n", previous

    def _format_exclusion(self, *extra_aliases: str) -> str:
        aliases = [alias for steps in self._steps.values() for _, alias in steps]
        return f"* {self._dialect.exclude_keyword} ({', '.join([*aliases, *extra_aliases])})"

    def _format_predictions(self) -> dict[int, str]:
        """Return the literal of each terminal node's class or value."""
        dialect = self._dialect
        return {
            node.id: dialect.quote_text(node.class_name)
            if node.value is None
            else dialect.format_number(node.value)
            for node in self._decision_list.iterate_terminal_nodes()
        }

    def _cast_prediction(self, expression: str) -> str:
        """Cast a value, because PostgreSQL reads a literal with an exponent as a decimal."""
        if self._tree.classes:
            return expression
        return f"CAST({expression} AS {self._dialect.number_type})"

    def build_prediction_query(self, name: str) -> str:
        """Return a query that adds the prediction as the column `name`, which is already quoted."""
        dialect = self._dialect
        checks = self._build_checks(
            dialect.text_type if self._tree.classes else dialect.number_type
        )
        case = self._cast_prediction(
            self._format_decision_list(self._decision_list, self._format_predictions(), "", checks)
        )
        if not self._steps:
            return f"SELECT *, {case} AS {name} FROM {self._table}"
        clause, last_step = self._build_steps(self._tree.tested_attributes, "treecli_step")
        if self._dialect.exclude_keyword:
            return f"{clause}SELECT {self._format_exclusion()},\n{case} AS {name}\nFROM {last_step}"
        subquery = f"{clause}SELECT {case}\nFROM {last_step}"
        return f"SELECT source.*, (\n{subquery}\n) AS {name}\nFROM {self._table} AS source"

    def build_probability_query(self, names: Sequence[str]) -> str:
        """Return a query that adds the prediction, each probability and the node id, as `names`."""
        dialect, predictions = self._dialect, self._format_predictions()
        node_ids = {node_id: str(node_id) for node_id in predictions}
        checks = self._build_checks("INTEGER")
        case = self._format_decision_list(self._decision_list, node_ids, "", checks)
        clause, inputs, source, leaf = "", "*", self._table, case
        if self._steps:
            steps, last_step = self._build_steps(self._tree.tested_attributes, "treecli_step")
            if dialect.exclude_keyword:
                leaf = dialect.quote_identifier("_0_0 leaf")
                clause, inputs = steps, self._format_exclusion(leaf)
                source = f"(\nSELECT *, {case} AS {leaf}\nFROM {last_step}\n) AS source"
            else:
                query = f"{steps}SELECT {case} AS value\nFROM {last_step}"
                lateral, leaf = dialect.join_lateral(query + dialect.optimization_fence)
                inputs, source = "source.*", f"{self._table} AS source CROSS JOIN {lateral}"
        probabilities = compute_terminal_probabilities(self._tree, self._decision_list)
        expressions = [self._cast_prediction(_format_lookup(leaf, sorted(predictions.items())))]
        for class_probabilities in zip(*probabilities.values(), strict=True):
            literals = (
                dialect.format_number(round(probability, PROBABILITY_DECIMALS))
                for probability in class_probabilities
            )
            lookup = _format_lookup(leaf, zip(probabilities, literals, strict=True))
            expressions.append(f"CAST({lookup} AS {dialect.number_type})")
        columns = map(" AS ".join, zip([*expressions, leaf], names, strict=True))
        return f"{clause}SELECT {inputs},\n{',\n'.join(columns)}\nFROM {source}"


def _format_lookup(leaf: str, literals: Iterable[tuple[int, str]]) -> str:
    """Return a binary search for the node id `leaf` in (id, literal) pairs sorted by id."""
    return _format_search(leaf, [[*run][-1] for _, run in groupby(literals, itemgetter(1))])


def _format_search(leaf: str, ranges: Sequence[tuple[int, str]]) -> str:
    """Return the literal of the first of `ranges` whose upper bound is at least `leaf`."""
    if len(ranges) == 1:
        return ranges[0][1]
    if len(ranges) <= _MAX_LINEAR_SEARCH_LENGTH:
        branches = (f"WHEN {leaf} <= {bound} THEN {literal}" for bound, literal in ranges[:-1])
        return f"CASE {' '.join(branches)} ELSE {ranges[-1][1]} END"
    lower, upper = ranges[: len(ranges) // 2], ranges[len(ranges) // 2 :]
    return (
        f"CASE WHEN {leaf} <= {lower[-1][0]} THEN {_format_search(leaf, lower)}\n"
        f"  ELSE {_format_search(leaf, upper)} END"
    )


def _name_output_columns(
    model: Model, dialect_name: Dialect, with_probabilities: bool
) -> dict[str, str]:
    """Return the name in the query of each added column, by its usual name."""
    names = [PREDICTION]
    if with_probabilities:
        names += [*(PROBABILITY_PREFIX + class_name for class_name in model.tree.classes), LEAF]
    assigned = assign_output_names(model, names, DIALECTS[dialect_name].normalize_identifier)
    return dict(zip(names, assigned, strict=True))


def describe_renamed_columns(
    model: Model, dialect_name: Dialect, with_probabilities: bool
) -> list[Message]:
    """Return a note for each added column that cannot have its usual name."""
    return [
        Message("sql_column_renamed", name=name, assigned=assigned)
        for name, assigned in _name_output_columns(model, dialect_name, with_probabilities).items()
        if assigned != name
    ]


def export_sql(
    model: Model, dialect_name: Dialect, table: str, with_probabilities: bool = False
) -> str:
    """Return the query that scores `table`, which is an unquoted `name` or `schema.name`."""
    dialect = DIALECTS[dialect_name]
    has_dates = any(attribute.kind == "date" for attribute in model.tree.tested_attributes)
    if dialect_name == "sqlite" and has_dates and cell_syntax.has_transposed_iso_format(model):
        raise ModelError("sqlite_transposed_dates")
    quoted_table = ".".join(map(dialect.quote_identifier, table.split(".")))
    builder = _QueryBuilder(model, dialect, quoted_table)
    output_names = _name_output_columns(model, dialect_name, with_probabilities).values()
    names = [dialect.quote_identifier(name) for name in output_names]
    if with_probabilities:
        query = builder.build_probability_query(names)
    else:
        query = builder.build_prediction_query(names[0])
    if "\0" in query:
        raise ModelError("sql_nul_character")
    return f"{_HEADER}{query};\n"
