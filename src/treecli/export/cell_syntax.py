"""The date patterns that the exports embed, and the number formats that a model accepts.

Each pattern describes a whole trimmed cell. They use only the constructs that Python, JavaScript,
Java, RE2 and PostgreSQL interpret identically. The conformance tests compare them with `predict`.
"""

import re

from treecli.io.cells import (
    MINUTES_AND_SECONDS_PATTERN,
    MONTH_NUMBERS,
    SPACE_PATTERN,
    build_bare_number_pattern,
    get_thousands_separator,
)
from treecli.model.document import Model
from treecli.options import DecimalMark
from treecli.text import PADDING

# `predict` also trims the ideographic space, once it has folded full-width characters.
CELL_PADDING = PADDING + "\u3000"

_YEAR = "(?:[1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])"
_MULTIPLE_OF_FOUR = "(?:0[48]|[2468][048]|[13579][26])"
_MONTH_AND_DAY = (
    "(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)"
    "|(?:0[13578]|1[02])-31)"
)
_LEAP_DAY = f"(?:[0-9]{{2}}{_MULTIPLE_OF_FOUR}|{_MULTIPLE_OF_FOUR}00)-02-29"
# These match only the days and times that exist, so no engine normalizes an invalid field.
ISO_DATE_PATTERN = f"(?:{_YEAR}-{_MONTH_AND_DAY}|{_LEAP_DAY})"
ISO_TIME_PATTERN = f"[ T](?:[01]?[0-9]|2[0-3]){MINUTES_AND_SECONDS_PATTERN}"
UTC_OFFSET_PATTERN = "(?:Z|[-+](?:0[0-9]|1[0-4])(?::[0-5][0-9])?)"

_MONTH_NAME = f"((?:{'|'.join(MONTH_NUMBERS)})[a-z]*)[.]?"
_SHORT_FIELD, _LONG_YEAR, _ANY_YEAR = "([0-9]{1,2})", "([0-9]{4})", "([0-9]{4}|[0-9]{2})"
# For lower-case text. The groups are hour, minute, second, fraction, "a" or "p", and UTC offset.
_TIME = (
    "(?:,?[ t]+([0-9]{1,2}):([0-9]{2})(?::([0-9]{2})(?:[.]([0-9]+))?)?"
    f"{SPACE_PATTERN}?(?:([ap])[.]?{SPACE_PATTERN}?m[.]?)?"
    f"(?:z|utc|([-+][0-9]{{2}}:?(?:[0-9]{{2}})?))?)?"
)
# Each pattern has three date groups, then those of _TIME. It is paired with the order of the
# three, or with `None` if that is the attribute's `date_order`.
DATE_PATTERNS = [
    (f"{_LONG_YEAR}[-/.]{_SHORT_FIELD}[-/.]{_SHORT_FIELD}{_TIME}", "ymd"),
    (f"{_SHORT_FIELD}[-/]{_SHORT_FIELD}[-/]{_ANY_YEAR}{_TIME}", None),
    (f"{_SHORT_FIELD}[.]{_SHORT_FIELD}[.]{_LONG_YEAR}{_TIME}", None),
    (f"{_SHORT_FIELD}(?: de |[-/ ]){_MONTH_NAME}(?: del? |[-/ ]){_ANY_YEAR}{_TIME}", "dmy"),
    (f"{_MONTH_NAME} {_SHORT_FIELD},? {_LONG_YEAR}{_TIME}", "mdy"),
]


def get_decimal_marks(model: Model) -> list[DecimalMark]:
    """Return the training table's decimal mark, or both in order of preference if it had none."""
    decimal_mark = model.document.data.decimal_mark
    return [decimal_mark] if decimal_mark else [".", ","]


def parse_numeric_markers(model: Model) -> list[float]:
    """Return the `--missing` markers that are numbers, for inputs that are numbers and not text."""
    decimal_mark = get_decimal_marks(model)[0]
    separator = get_thousands_separator(decimal_mark)
    return [
        float(marker.replace(separator, "").replace(",", "."))
        for marker in model.read_options.missing
        if re.fullmatch(build_bare_number_pattern(decimal_mark), marker)
    ]


def has_transposed_iso_format(model: Model) -> bool:
    """Return whether `predict` reads text in ISO layout as year, day, month."""
    return (model.read_options.date_format or "").startswith("%Y-%d-%m")
