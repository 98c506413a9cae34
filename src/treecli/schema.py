"""A model's attributes, and the rules that map a cell to one of their categories."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta
from functools import cache
from typing import Literal

from treecli.messages import Message
from treecli.options import ReadOptions, Record
from treecli.text import normalize_name, remove_accents

AttributeKind = Literal["categorical", "numeric", "date", "time"]
# How a date or time attribute is written: 2027-03-14, 2027-03 or 08:30.
Notation = Literal["date", "month", "time"]
Scale = Literal["percent", "fraction"]
Domain = Literal["binary", "integer"]
DateOrder = Literal["dmy", "mdy"]
IgnoreReason = Literal[
    "requested",
    "identifier",
    "empty",
    "generated",
    "folds",
    "groups",
    "index",
    "nested",
    "metadata",
    "weights",
]

# The columns that treecli adds to a table.
PREDICTION = "prediction"
PROBABILITY_PREFIX = "p_"
REASON = "reason"
LEAF = "leaf"
FOLD = "fold"
REPEAT = "repeat"
PROBABILITY_DECIMALS = 10

# Missing among numbers or dates, in any letter case, as are spreadsheet errors.
MISSING_WORDS = (
    "", "?", "-", "--", "–", "—", ".", "na", "n/a", "n/d", "nan", "null", "none", "nat", "\\n",
    "<na>",
)  # fmt: skip
SPREADSHEET_ERRORS = (
    "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!",
    "#N/D", "#¡DIV/0!", "#¡VALOR!", "#¡REF!", "#¿NOMBRE?", "#¡NUM!", "#¡NULO!",
)  # fmt: skip
# Missing in every categorical column, in exactly these spellings.
MISSING_SYMBOLS = ("?", "\\N", *SPREADSHEET_ERRORS)
# Missing in a categorical column only if it has `Attribute.null_words` set.
NULL_WORDS = ("NA", "N/A", "n/a", "N/D", "n/d", "<NA>", "NaN", "nan", "NULL", "null", "None")

# An integer code written as a float has one of these suffixes. ".000" may be a thousands group.
ZERO_FRACTIONS = (".0", ".00", ",0", ",00")

# A time of day is encoded as that instant of 1970-01-01, and a month as its first day. These
# affixes complete the two as ISO timestamps.
TIME_PREFIX = "1970-01-01 "
MONTH_SUFFIX = "-01"

MAX_PUBLIC_CATEGORIES = 12
MIN_ROWS_PER_CATEGORY = 3

_INTEGER_CODE = re.compile(r"(0|-?[1-9][0-9]*)(?:[.,]00?)?")
_REPEATED_LETTERS = re.compile(r"(?:([^\W\d_])\1++)++", re.IGNORECASE)
_EPOCH = datetime(1970, 1, 1)
_TIME_THRESHOLD = re.compile(r"([01]?[0-9]|2[0-3])(:[0-9:.]+)")
_MONTH_THRESHOLD = re.compile("[0-9]{4}-[0-9]{2}")
_NUMERIC_LABEL = re.compile(r"[-+]?[0-9]+(?:[.,][0-9]+)?(?:[eE][-+]?[0-9]+)?")
# English and Spanish, separately because "mar" is both a month and a Spanish weekday.
_CALENDAR_NAMES = (
    "january february march april may june july august september october november december",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "monday tuesday wednesday thursday friday saturday sunday",
    "lunes martes miercoles jueves viernes sabado domingo",
)

IGNORE_REASON_MESSAGES: dict[str, Message] = {
    "requested": Message("ignored_requested"),
    "identifier": Message("ignored_identifier"),
    "empty": Message("ignored_empty"),
    "generated": Message("ignored_generated"),
    "metadata": Message("ignored_metadata"),
    "folds": Message("ignored_folds"),
    "groups": Message("ignored_groups"),
    "weights": Message("ignored_weights"),
    "index": Message("ignored_index"),
    "nested": Message("ignored_nested"),
}


class Attribute(Record, frozen=True):
    """A column that the tree may test.

    Attributes:
        values: The categories, sorted by code point.
        date_order: The order of day and month in the training table, if any cell depended on it.
        monthly: Whether the training dates were months, such as 2027-03.
        scale: Whether the training values were percentages, or all between 0 and 1.
        unit: The currency symbol that the training values had.
        exact_values: The categories that match only in their own letter case.
        null_words: Whether NULL_WORDS are missing values in this categorical column.
        identifying: Whether the categories are numerous or rare enough to identify rows. They
            are written to a file only if the tree tests the attribute.
        order: An ordinal attribute's `values`, from the lowest. Its `kind` is categorical.
        domain: Whether a numeric attribute's training values were all 0 or 1, or all whole.
    """

    name: str
    kind: AttributeKind
    values: tuple[str, ...] = ()
    date_order: DateOrder | None = None
    scale: Scale | None = None
    unit: str | None = None
    exact_values: tuple[str, ...] = ()
    null_words: bool = False
    identifying: bool = False
    order: tuple[str, ...] = ()
    monthly: bool = False
    domain: Domain | None = None

    @property
    def notation(self) -> Notation | None:
        """The notation of the cells and thresholds, or `None` for numbers and categories."""
        if self.kind == "date":
            return "month" if self.monthly else "date"
        return "time" if self.kind == "time" else None

    @property
    def expected_unit(self) -> str | None:
        """The only unit symbol that a number may have, or `None` if any is accepted."""
        return "%" if self.scale == "percent" else self.unit


def get_missing_markers(attribute: Attribute, options: ReadOptions) -> tuple[str, ...]:
    """Return the trimmed cells that are missing in a categorical attribute, matched exactly."""
    defaults = MISSING_SYMBOLS + (NULL_WORDS if attribute.null_words else ())
    categories = {*options.not_missing, *attribute.values}
    return ("", *options.missing, *(marker for marker in defaults if marker not in categories))


def list_missing_variants(extra_markers: Sequence[str] = ()) -> list[str]:
    """Return the usual spellings of a missing number or date, for exact matching."""
    forms = (form for word in MISSING_WORDS for form in get_case_forms(word))
    return sorted({*forms, "NaN", "NaT", *SPREADSHEET_ERRORS, *extra_markers})


def is_case_sensitive(text: str) -> bool:
    """Return whether `text` consists of repeated letters, as the genotypes AA, Aa and aabb do."""
    return bool(_REPEATED_LETTERS.fullmatch(text))


def is_identifying(category_count: int, row_count: float) -> bool:
    """Return whether a column with values in `row_count` rows could identify individual rows."""
    return (
        category_count > MAX_PUBLIC_CATEGORIES or row_count < MIN_ROWS_PER_CATEGORY * category_count
    )


def parse_integer_code(text: str) -> str | None:
    """Return "7" for "7", "7.0" or "7,00", and `None` for other text, such as "07" or "7.5"."""
    match = _INTEGER_CODE.fullmatch(text)
    return match[1] if match else None


def expand_missing_markers(markers: Sequence[str]) -> tuple[str, ...]:
    """Return `markers`, with each integer also as a column of floats holds it: -999.0."""
    codes = filter(None, map(parse_integer_code, markers))
    variants = [code + suffix for code in codes for suffix in ("", *ZERO_FRACTIONS)]
    return tuple(dict.fromkeys([*markers, *variants]))


def is_time_threshold(text: str) -> bool:
    """Return whether `text` has the form of a 24-hour time with no date."""
    return bool(_TIME_THRESHOLD.fullmatch(text))


def get_class_type(classes: Sequence[str]) -> type[str | int]:
    """Return the type of the prediction column in a format that has types."""
    return int if all(re.fullmatch("0|-?[1-9][0-9]{0,14}", name) for name in classes) else str


def parse_timestamp(text: str) -> float:
    """Return an ISO date, month or time as seconds since 1970, which is how a dataset holds it."""
    if match := _TIME_THRESHOLD.fullmatch(text):
        text = TIME_PREFIX + match[1].zfill(2) + match[2]
    elif _MONTH_THRESHOLD.fullmatch(text):
        text += MONTH_SUFFIX
    return (datetime.fromisoformat(text) - _EPOCH).total_seconds()


def format_timestamp(seconds: float, notation: Notation = "date") -> str:
    """Return seconds since 1970 as the shortest ISO text in `notation` that is exact."""
    timestamp = _EPOCH + timedelta(seconds=seconds)
    if notation == "time":
        return timestamp.time().isoformat().removesuffix(":00")
    text = timestamp.isoformat(" ").removesuffix(" 00:00:00")
    return text.removesuffix(MONTH_SUFFIX) if notation == "month" else text


def sort_labels(labels: Iterable[str]) -> list[str]:
    """Return classes or categories in the order for display.

    Numbers are sorted by value, and months and weekdays by the calendar, if all `labels` are of
    that one kind. Any others are sorted by code point, as a model file has them.
    """
    labels = sorted(labels)
    if all(map(_NUMERIC_LABEL.fullmatch, labels)):
        return sorted(labels, key=lambda label: float(label.replace(",", ".")))
    for names in map(str.split, _CALENDAR_NAMES):
        indices = {}
        for label in labels:
            prefix = normalize_name(label).removesuffix(".")
            matches = [index for index, name in enumerate(names) if name.startswith(prefix)]
            if len(prefix) < 3 or not matches:
                break
            indices[label] = matches[0]
        else:
            return sorted(labels, key=indices.__getitem__)
    return labels


def get_case_forms(text: str) -> set[str]:
    """Return the lower, UPPER, Capitalised and Title Case forms of `text`."""
    return {text.lower(), text.upper(), text.capitalize(), text.title()}


@cache
def _list_accented_letters() -> list[str]:
    """Return the Latin-1 letters that have an accent."""
    return [letter for letter in map(chr, range(0xC0, 0x100)) if remove_accents(letter) != letter]


def _build_letter_map(used_letters: set[str], keep_case: bool) -> dict[str, str]:
    """Map each variant of `used_letters` to its base letter, and combining accents to ""."""

    def get_base_letter(letter: str) -> str:
        base = remove_accents(letter if keep_case else letter.lower())
        return base if len(base) <= 1 else letter

    bases = set(map(get_base_letter, used_letters))
    variants = used_letters | bases | set(_list_accented_letters())
    variants |= {letter.upper() for letter in variants if len(letter.upper()) == 1}
    variants = {letter for letter in variants if get_base_letter(letter) in bases}
    variants |= {part for letter in variants for part in unicodedata.normalize("NFD", letter)[1:]}
    letters = {
        letter: base for letter in sorted(variants) if (base := get_base_letter(letter)) != letter
    }
    return letters | ({"\r": ""} if "\n" in used_letters else {})


class CategoryNormalizer:
    """Maps a trimmed cell to a known category.

    A cell is looked up in `exact`, then in `folded` after each character is replaced by its entry
    in `letters`, then in `integer_codes` without its suffix from ZERO_FRACTIONS. These are plain
    tables so that every export can apply them and get the same category.
    """

    def __init__(
        self, values: Sequence[str], keep_case: bool = False, exact_values: Collection[str] = ()
    ) -> None:
        self.letters = _build_letter_map(set("".join(values)), keep_case)
        self._translation = str.maketrans(self.letters)
        keys = [value.translate(self._translation) for value in values]
        key_counts, exact_values = Counter(keys), set(exact_values)
        self.folded: dict[str, str] = {}
        self.exact: dict[str, str] = {}
        colliding = []
        for value, key in zip(values, keys, strict=True):
            if key_counts[key] > 1 or value in exact_values:
                colliding.append(value)
            else:
                self.folded[key] = value
                if not value.isascii():
                    decomposed = unicodedata.normalize("NFD", value)
                    self.folded.setdefault(decomposed.translate(self._translation), value)
        # Categories with one key (si, sí) are distinguished by their own case forms (SI, SÍ).
        regular = [value for value in colliding if not keep_case and value in get_case_forms(value)]
        lowercase_counts = Counter(value.lower() for value in regular)
        for value in regular:
            if lowercase_counts[value.lower()] == 1 and value not in exact_values:
                self.exact |= dict.fromkeys(sorted(get_case_forms(value)), value)
        self.exact |= {value: value for value in colliding}
        self.exact |= {
            unicodedata.normalize("NFD", cell): value for cell, value in self.exact.items()
        }
        self.integer_codes = {
            code: value
            for value in sorted(values, key=len, reverse=True)
            if (code := parse_integer_code(value))
        }

    def find_category(self, cell: str) -> str | None:
        return (
            self.exact.get(cell)
            or self.folded.get(cell.translate(self._translation))
            or self.integer_codes.get(parse_integer_code(cell) or "")
        )
