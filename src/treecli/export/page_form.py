"""The data with which the page's form parses a row as `predict` does."""

import re

from treecli.export import cell_syntax
from treecli.export.predicates import CategoryKeys
from treecli.i18n import has_decimal_comma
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
from treecli.schema import MISSING_WORDS, MONTH_SUFFIX, TIME_PREFIX, Attribute

type JsonObject = dict[str, object]

_MONTH_NAMES = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
)  # fmt: skip
# The `strptime` directives that the form implements, as JavaScript patterns for lower-case text.
_DIRECTIVE_PATTERNS = {
    "%Y": "(?<year>[0-9]{4})",
    "%y": "(?<year>[0-9]{2})",
    "%m": "(?<month>1[0-2]|0?[1-9])",
    "%b": f"(?<month>{'|'.join(name[:3] for name in _MONTH_NAMES)})",
    "%B": f"(?<month>{'|'.join(_MONTH_NAMES)})",
    "%d": "(?<day>3[01]|[12][0-9]|0?[1-9])",
    "%H": "(?<hour>2[0-3]|[01]?[0-9])",
    "%I": "(?<hour>1[0-2]|0?[1-9])",
    "%M": "(?<minute>[0-5]?[0-9])",
    "%S": "(?<second>[0-5]?[0-9])",
    "%f": "(?<fraction>[0-9]{1,9})",
    "%p": "(?<meridiem>[ap])m",
    "%z": "(?:z|(?<offset>[-+][0-9]{2}:?[0-9]{2}))",
    "%a": "(?:mon|tue|wed|thu|fri|sat|sun)",
    "%A": "(?:mon|tues|wednes|thurs|fri|satur|sun)day",
    "%%": "%",
}


def _convert_date_format(date_format: str) -> str | None:
    """Return a JavaScript pattern for a `strptime` format, or `None` if the form lacks a part."""
    if ("%I" in date_format) != ("%p" in date_format):
        return None

    def convert_token(token: str) -> str:
        if token.startswith("%"):
            return _DIRECTIVE_PATTERNS[token]
        return r"\s+" if token.isspace() else re.escape(token.lower())

    def convert_text(text: str) -> str:
        return "".join(map(convert_token, re.findall(r"%.?|\s+|.", text)))

    try:
        pattern = convert_text(date_format)
    except KeyError:
        return None
    if "(?<hour>" not in pattern:
        pattern += f"(?:{convert_text(' %H:%M')}(?:{convert_text(':%S')})?)?"
    group_names = re.findall(r"\(\?<(\w+)>", pattern)
    return pattern if len(group_names) == len(set(group_names)) else None


def serialize_field(attribute: Attribute, keys: CategoryKeys | None) -> JsonObject:
    field: JsonObject = {"name": attribute.name, "kind": attribute.kind}
    if keys is None:
        return field | {
            "unit": attribute.expected_unit,
            "scale": attribute.scale,
            "dateOrder": attribute.date_order,
            "notation": attribute.notation,
        }
    return field | {
        "missingMarkers": keys.missing_markers,
        "exactKeys": list(keys.exact_keys.items()),
        "characterMap": list(keys.character_map.items()),
        "knownKeys": keys.get_keys(attribute.values),
    }


def serialize_syntax(model: Model) -> JsonObject:
    """Return what the form needs to parse numbers, dates and times."""
    options = model.read_options
    return {
        "padding": cell_syntax.CELL_PADDING + "\0",
        "missingMarkers": options.missing,
        "missingWords": MISSING_WORDS,
        "spreadsheetError": SPREADSHEET_ERROR_PATTERN,
        "unit": UNIT_PATTERN,
        "accountingZero": ACCOUNTING_ZERO_PATTERN,
        "infinity": INFINITY_PATTERN,
        "numberPatterns": [
            [mark, build_number_pattern(mark)] for mark in cell_syntax.get_decimal_marks(model)
        ],
        "commaPattern": build_number_pattern(",") if has_decimal_comma() else None,
        "hasDateFormat": bool(options.date_format),
        "dateFormatPattern": options.date_format and _convert_date_format(options.date_format),
        "datePatterns": cell_syntax.DATE_PATTERNS,
        "monthNumbers": MONTH_NUMBERS,
        "yearMonth": YEAR_MONTH_PATTERN,
        "monthSuffix": MONTH_SUFFIX,
        "timeOfDay": TIME_OF_DAY_PATTERN,
        "timePrefix": TIME_PREFIX,
    }
