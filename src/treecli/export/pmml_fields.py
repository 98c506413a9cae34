"""The PMML fields that parse a row's cells as `predict` does.

Every input is declared as a string, because an evaluator's own conversion to a double accepts
text such as `30d` and `true`. Evaluators convert a number to a string without loss.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import batched
lazy from xml.etree.ElementTree import Element

from treecli.errors import ModelError
from treecli.export import cell_syntax
from treecli.export.predicates import EXACT_KEY_PREFIX, CategoryKeys
from treecli.io.cells import (
    INFINITY_PATTERN,
    PLAIN_NUMBER_PATTERN,
    SPREADSHEET_ERROR_PATTERN,
    TIME_OF_DAY_PATTERN,
    YEAR_MONTH_PATTERN,
    build_bare_number_pattern,
    get_thousands_separator,
)
from treecli.model.document import Model
from treecli.schema import MISSING_WORDS, MONTH_SUFFIX, TIME_PREFIX, Attribute
from treecli.text import escape_pattern

type Argument = Element | str | int

_TIMESTAMP_DIGITS = 14  # YYYYMMDDhhmmss
_TWELVE_HOURS = 120_000  # As hhmmss.
# From JDK 24, the XML parser rejects a document that is more than 100 elements deep.
_MAX_NESTED_CALLS = 16
# Evaluators may trim a value, so a key starts with a visible character.
_EXACT_PREFIX, _FOLDED_PREFIX = "=", "~"


def create_element(
    tag: str, *children: Element, text: str | None = None, **attributes: str
) -> Element:
    element = Element(tag, attributes)
    element.text = text
    element.extend(children)
    return element


def create_field(tag: str, name: str, data_type: str, *children: Element) -> Element:
    optype = "categorical" if data_type == "string" else "continuous"
    return create_element(tag, *children, name=name, optype=optype, dataType=data_type)


def format_key(key: str) -> str:
    """Return a category's key as the derived field has it."""
    if key.startswith(EXACT_KEY_PREFIX):
        return _EXACT_PREFIX + key.removeprefix(EXACT_KEY_PREFIX)
    return _FOLDED_PREFIX + key


def split_timestamp(timestamp: str) -> tuple[str, str]:
    """Return an ISO timestamp's 14 digits, and the digits of its fraction of a second."""
    whole, _, fraction = timestamp.partition(".")
    return re.sub(r"\D", "", whole).ljust(_TIMESTAMP_DIGITS, "0"), fraction


def _apply_function(function: str, *arguments: Argument) -> Element:
    def convert_argument(argument: Argument) -> Element:
        if isinstance(argument, str | int):
            data_type = "string" if isinstance(argument, str) else "integer"
            return create_element("Constant", text=str(argument), dataType=data_type)
        return argument

    return create_element("Apply", *map(convert_argument, arguments), function=function)


def _reference_field(name: str) -> Element:
    return create_element("FieldRef", field=name)


def _match_pattern(cell: Element, pattern: str) -> Element:
    return _apply_function("matches", cell, rf"^(?:{pattern})\z")


def _replace_pattern(cell: Element, pattern: str, replacement: str = "") -> Element:
    return _apply_function("replace", cell, pattern, replacement)


def _build_alternation(texts: Iterable[str]) -> str:
    return "|".join(
        "".join(c if c.isascii() and c.isalnum() else escape_pattern(c) for c in text)
        for text in texts
    )


class InputFields:
    """The fields of the attributes that a tree tests.

    Attributes:
        data_fields: The DataField of each attribute.
        derived_fields: The DerivedFields, each after those that it references.
        value_names: By attribute, the field with its key, its number or its timestamp's digits.
        fraction_names: By date or time attribute, the field with its fraction of a second.
    """

    def __init__(self, model: Model, category_keys: Mapping[str, CategoryKeys]) -> None:
        self._model = model
        self.data_fields: list[Element] = []
        self.derived_fields: list[Element] = []
        self.value_names: dict[str, str] = {}
        self.fraction_names: dict[str, str] = {}
        padding = f"[{escape_pattern(cell_syntax.CELL_PADDING)}]+"
        for attribute in model.tree.tested_attributes:
            name = attribute.name
            self.data_fields.append(create_field("DataField", name, "string"))
            source = create_element("FieldRef", field=name, mapMissingTo=" ")
            trimmed = _replace_pattern(source, rf"^{padding}|{padding}\z")
            cell = _reference_field(self._add_field(name, "trimmed", "string", trimmed))
            if attribute.kind == "categorical":
                self.value_names[name] = self._add_category(name, cell, category_keys[name])
            elif attribute.kind == "date":
                self.value_names[name] = self._add_date(attribute, cell)
            elif attribute.kind == "time":
                self.value_names[name] = self._add_time(name, cell)
            else:
                self.value_names[name] = self._add_number(attribute, cell)

    def _add_field(self, name: str, step: str, data_type: str, expression: Element) -> str:
        """Add a DerivedField for a `step` of the attribute `name`, and return the field's name."""
        field_name = f"treecli({name}) {step}"
        self.derived_fields.append(create_field("DerivedField", field_name, data_type, expression))
        return field_name

    def _add_category(self, name: str, cell: Element, keys: CategoryKeys) -> str:
        characters_by_replacement: dict[str, str] = defaultdict(str)
        for character, replacement in keys.character_map.items():
            characters_by_replacement[replacement] += character
        key = _apply_function("concat", _FOLDED_PREFIX, cell)
        batches = batched(characters_by_replacement.items(), _MAX_NESTED_CALLS, strict=False)
        for index, batch in enumerate(batches, 1):
            for replacement, characters in batch:
                key = _replace_pattern(
                    key,
                    f"[{escape_pattern(characters)}]",
                    re.sub(r"[$\\]", r"\\\g<0>", replacement),
                )
            key = _reference_field(self._add_field(name, f"folded {index}", "string", key))
        if keys.exact_keys:
            rows = (
                create_element(
                    "row",
                    create_element("cell", text=spelling),
                    create_element("key", text=format_key(exact_key)),
                )
                for spelling, exact_key in keys.exact_keys.items()
            )
            lookup = create_element(
                "MapValues",
                create_element("FieldColumnPair", field=cell.attrib["field"], column="cell"),
                create_element("InlineTable", *rows),
                outputColumn="key",
                dataType="string",
            )
            exact = _reference_field(self._add_field(name, "exact", "string", lookup))
            key = _apply_function("if", _apply_function("isMissing", exact), key, exact)
        is_missing = _match_pattern(cell, _build_alternation(keys.missing_markers))
        present_key = _apply_function("if", _apply_function("not", is_missing), key)
        return self._add_field(name, "key", "string", present_key)

    def _add_double(
        self, name: str, cell: Element, text: Element, extra_markers: Iterable[str] = ()
    ) -> str:
        """Add a field that converts `text` unless `cell` is missing. Other text is an error."""
        markers = _build_alternation([*self._model.read_options.missing, *extra_markers])
        words = f"(?i:{_build_alternation(MISSING_WORDS)})"
        pattern = f"{words}|{SPREADSHEET_ERROR_PATTERN}|{markers}"
        is_present = _apply_function("not", _match_pattern(cell, pattern))
        return self._add_field(name, "value", "double", _apply_function("if", is_present, text))

    def _add_number(self, attribute: Attribute, cell: Element) -> str:
        name, number = attribute.name, cell
        if attribute.scale == "percent":
            number = _replace_pattern(cell, r"(?<=[0-9]) *%\z")
        decimal_mark = cell_syntax.get_decimal_marks(self._model)[0]
        separator = get_thousands_separator(decimal_mark)
        pattern = build_bare_number_pattern(decimal_mark)
        if decimal_mark == ",":
            # The double 2.125 arrives as this text. No double is written 2.500.
            pattern = rf"(?!-?[0-9]+[.][0-9]{{2}}[1-9](?:[eE].*)?\z){pattern}"
        ungrouped = _replace_pattern(_replace_pattern(number, f"[{separator}]"), ",", ".")
        normalized = _apply_function("if", _match_pattern(number, pattern), ungrouped, number)
        number = _reference_field(self._add_field(name, "normalized", "string", normalized))
        text = _apply_function(
            "if",
            _match_pattern(cell, INFINITY_PATTERN),
            _replace_pattern(cell, "[A-Za-z]+", "Infinity"),
            _apply_function("concat", "not a bare number: ", cell),
        )
        is_number = _match_pattern(number, PLAIN_NUMBER_PATTERN)
        text = _apply_function("if", is_number, number, text)
        markers = map(repr, cell_syntax.parse_numeric_markers(self._model))
        value_name = self._add_double(name, cell, text, markers)
        if attribute.scale != "percent":
            return value_name
        value = _reference_field(value_name)
        is_fraction = _apply_function(
            "and",
            _apply_function("greaterThan", value, 0),
            _apply_function("lessThan", value, 1),
            _apply_function("not", _match_pattern(cell, ".*%")),
        )
        error = _apply_function("concat", "a percentage under 1 needs a % sign: ", cell)
        checked = _apply_function("if", is_fraction, error, value)
        present = _apply_function("if", _apply_function("isNotMissing", value), checked)
        return self._add_field(name, "percentage", "double", present)

    def _add_date(self, attribute: Attribute, cell: Element) -> str:
        if cell_syntax.has_transposed_iso_format(self._model):
            raise ModelError("pmml_transposed_dates")
        timestamp = cell
        if attribute.monthly:
            is_month = _match_pattern(cell, YEAR_MONTH_PATTERN)
            first_day = _apply_function("concat", cell, MONTH_SUFFIX)
            timestamp = _apply_function("if", is_month, first_day, cell)
        pattern = f"{cell_syntax.ISO_DATE_PATTERN}(?:{cell_syntax.ISO_TIME_PATTERN}Z?)?"
        is_valid = _match_pattern(timestamp, pattern)
        return self._add_timestamp(attribute.name, cell, timestamp, is_valid, "not an ISO date: ")

    def _add_time(self, name: str, cell: Element) -> str:
        # An evaluator may trim a constant, so a "T" replaces the prefix's final space.
        timestamp = _apply_function("concat", TIME_PREFIX.replace(" ", "T"), cell)
        is_valid = _match_pattern(cell, TIME_OF_DAY_PATTERN)
        digits = self._add_timestamp(name, cell, timestamp, is_valid, "not a time of day: ")
        offset = _apply_function(
            "if",
            _match_pattern(cell, "(?!12).*[Pp].*"),
            _TWELVE_HOURS,
            _apply_function("if", _match_pattern(cell, "12.*[Aa].*"), -_TWELVE_HOURS, 0),
        )
        value = _apply_function("+", _reference_field(digits), offset)
        return self._add_field(name, "24-hour value", "double", value)

    def _add_timestamp(
        self, name: str, cell: Element, timestamp: Element, is_valid: Element, message: str
    ) -> str:
        """Add the digits and fraction of `timestamp`, which is `cell` with a full ISO date.

        Unless `cell` is missing or `is_valid` holds, evaluation fails with `message`.
        """
        padded_hour = _replace_pattern(timestamp, "[ T](?=[0-9]:)", "0")
        digits = _replace_pattern(padded_hour, "[.].*|[^0-9]")
        digits = _apply_function("concat", digits, "0" * _TIMESTAMP_DIGITS)
        text = _apply_function(
            "if",
            is_valid,
            _apply_function("substring", digits, 1, _TIMESTAMP_DIGITS),
            _apply_function("concat", message, cell),
        )
        # One double cannot hold 14 digits and the microseconds.
        fraction = _apply_function("concat", "0.", _replace_pattern(cell, "^[^.]*|[^0-9]"), "0")
        self.fraction_names[name] = self._add_field(name, "fraction", "double", fraction)
        return self._add_double(name, cell, text)
