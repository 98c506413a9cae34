"""The syntax of one cell: padding, formula escapes, and locale-formatted numbers."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

lazy import numpy as np
lazy import pyarrow.compute as pc

from treecli.arrays import BoolArray, FloatArray
from treecli.options import DecimalMark
from treecli.schema import MISSING_WORDS
from treecli.text import PADDING, fold_width
lazy from treecli.io import arrow

UNITS = "%$€£¥"
DECIMAL_MARKS: tuple[DecimalMark, ...] = (".", ",")
MONTH_NUMBERS = {
    prefix: month
    for month, prefixes in enumerate(
        ["jan ene", "feb", "mar", "apr abr", "may", "jun", "jul", "aug ago", "sep set", "oct",
         "nov", "dec dic"],
        start=1,
    )
    for prefix in prefixes.split()
}  # fmt: skip

# The exports embed these patterns too, so they use only the constructs that Python, JavaScript,
# Java, RE2 and PostgreSQL interpret identically.
SPACE_PATTERN = "[ \xa0\u202f]"
UNIT_PATTERN = f"[{UNITS}]"
SPREADSHEET_ERROR_PATTERN = "#(?:N/[AD]|[¡¿]?[A-ZÁ-Ú/0]+[!?]|#+)"
INFINITY_PATTERN = "[-+]?[iI][nN][fF](?:[iI][nN][iI][tT][yY])?"
ACCOUNTING_ZERO_PATTERN = f"{UNIT_PATTERN}{SPACE_PATTERN}*-|-{SPACE_PATTERN}*{UNIT_PATTERN}"
_EXPONENT = "(?:[eE][-+]?[0-9]+)?"
PLAIN_NUMBER_PATTERN = f"[-+]?(?:[0-9]+(?:[.][0-9]*)?|[.][0-9]+){_EXPONENT}"
MINUTES_AND_SECONDS_PATTERN = ":[0-5][0-9](?::[0-5][0-9](?:[.][0-9]+)?)?"
TIME_OF_DAY_PATTERN = (
    f"(?:[01]?[0-9]|2[0-3]){MINUTES_AND_SECONDS_PATTERN}"
    f"|(?:0?[0-9]|1[0-2]){MINUTES_AND_SECONDS_PATTERN}"
    f"{SPACE_PATTERN}?[AaPp][.]?{SPACE_PATTERN}?[Mm][.]?"
)
YEAR_MONTH_PATTERN = "[0-9]{4}-[0-9]{2}"

_NUMBER_LIKE = re.compile(r"[-+−(]?[$€£]? ?[0-9.,]*[0-9](?:[eE][-+]?[0-9]+)? ?[%$€£)]?")

# Cells that start like a formula but compute nothing: signs alone, a word (+ve, @home), a number
# with its unit (-1.5e3, -5 km) or a telephone number. Python and RE2 both accept this pattern.
_WORD = "[A-Za-zÀ-ÿ°\u00a0 ]"
SIGNED_LITERAL = (
    f"(?:[-+@]+|[-+@]{_WORD}+"
    f"|[-+][0-9.,()%$€£¥ \u00a0\u202f]*(?:[0-9.][eE][-+]?[0-9]+|[0-9]{_WORD}+)?)"
)
_FORMULA = re.compile(rf"[ \t\r\n]*+(?!{SIGNED_LITERAL}[ \t\r\n]*\Z)[-+@=]")


def escape_formula(text: str) -> str:
    """Prefix `text` with an apostrophe if a spreadsheet would evaluate it."""
    return f"'{text}" if _FORMULA.match(text) else text


def clean_cell(cell: str) -> str:
    """Return `cell` without padding or a formula escape, in NFC and with LF line breaks."""
    text = cell.strip(PADDING + "\0")
    if text.startswith("'") and _FORMULA.match(text, 1):
        text = text[1:].lstrip(PADDING)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def is_number_like(cell: str) -> bool:
    """Return whether `cell` has roughly the form of a number, under either decimal mark."""
    return bool(_NUMBER_LIKE.fullmatch(fold_width(cell).strip()))


def get_thousands_separator(decimal_mark: DecimalMark) -> DecimalMark:
    return "," if decimal_mark == "." else "."


def _build_magnitude_pattern(decimal_mark: DecimalMark, separators: Sequence[str]) -> str:
    grouped = "|".join(f"[1-9][0-9]{{0,2}}(?:{separator}[0-9]{{3}})+" for separator in separators)
    mark = f"[{decimal_mark}]"
    return f"(?:(?:[0-9]+|{grouped})(?:{mark}[0-9]*)?|{mark}[0-9]+){_EXPONENT}"


def build_bare_number_pattern(decimal_mark: DecimalMark) -> str:
    """Return an ASCII pattern for a number with optional thousands separators and no unit."""
    separator = f"[{get_thousands_separator(decimal_mark)}]"
    return f"[-+]?{_build_magnitude_pattern(decimal_mark, [separator])}"


def build_number_pattern(decimal_mark: DecimalMark) -> str:
    """Return the pattern of every finite number, such as $5, (7) and 7-."""
    separator = f"[{get_thousands_separator(decimal_mark)}]"
    magnitude = _build_magnitude_pattern(decimal_mark, [separator, SPACE_PATTERN])
    unit_prefix = f"{UNIT_PATTERN}{SPACE_PATTERN}*"
    amount = f"(?:{unit_prefix}{magnitude}|{magnitude}(?:{SPACE_PATTERN}*{UNIT_PATTERN})?)"
    return f"[-+−]?{amount}|{unit_prefix}[-−]{magnitude}|[(]{amount}[)]|{magnitude}-"


_NUMBER_PATTERNS = {
    mark: f"^(?:{build_number_pattern(mark)}|{INFINITY_PATTERN})$" for mark in DECIMAL_MARKS
}


@dataclass(frozen=True)
class ParsedCells:
    """Cells as numbers. `values` is NaN for the missing cells and for those in `invalid_mask`."""

    values: FloatArray
    invalid_mask: BoolArray


def trim_cells(cells: arrow.StringArray) -> arrow.StringArray:
    """Return `cells` without padding, and with ASCII in place of full-width characters."""
    # Viewed as int8, the bytes of non-ASCII characters are negative.
    if not len(cells) or arrow.get_bytes(cells).view(np.int8).min(initial=127) > ord(" "):
        return cells
    if arrow.contains_any(cells, b"\xe3\xef"):  # The first bytes of U+3000 and of U+FF01 to U+FF5E.
        cells = arrow.from_strings(map(fold_width, cells.to_pylist()))
    return pc.utf8_trim(cells, PADDING + "\0")


def match_missing(cells: arrow.StringArray, extra_markers: Sequence[str]) -> BoolArray:
    """Return which trimmed cells are missing values in a numeric or date column."""
    is_word = arrow.to_mask(pc.is_in(pc.ascii_lower(cells), arrow.from_strings(MISSING_WORDS)))
    is_extra = arrow.to_mask(pc.is_in(cells, arrow.from_strings(extra_markers)))
    return is_word | is_extra | arrow.match_pattern(cells, f"^{SPREADSHEET_ERROR_PATTERN}$")


def match_numbers(cells: arrow.StringArray, decimal_mark: DecimalMark) -> BoolArray:
    """Return which trimmed cells are numbers under `decimal_mark`."""
    return arrow.match_pattern(cells, _NUMBER_PATTERNS[decimal_mark])


def parse_formatted_numbers(
    cells: arrow.StringArray, decimal_mark: DecimalMark, missing_markers: Sequence[str] = ()
) -> ParsedCells:
    """Parse trimmed cells such as 1.234,50, 12 %, $5, (7) and 1e3."""
    cells = pc.replace_substring_regex(cells, f"^(?:{ACCOUNTING_ZERO_PATTERN})$", "0")
    missing_mask = match_missing(cells, missing_markers)
    valid_mask = match_numbers(cells, decimal_mark) & ~missing_mask
    if not valid_mask.any():
        return ParsedCells(np.full(len(cells), np.nan), ~missing_mask)
    negative_mask = arrow.match_pattern(cells, r"^[^\deE]*[-−(]|-$")
    decoration = (
        rf"^[^\d.,iI]+|[^\d.,fFyY]+$|[{get_thousands_separator(decimal_mark)}]|{SPACE_PATTERN}"
    )
    digits = pc.replace_substring_regex(cells, decoration, "")
    values = arrow.parse_floats(pc.replace_substring(digits, ",", "."), valid_mask)
    return ParsedCells(np.where(negative_mask, -values, values), ~valid_mask & ~missing_mask)


def find_text_mark(cells: arrow.StringArray) -> DecimalMark | None:
    """Return the decimal mark under which more of `cells` are numbers, if there is one."""
    point_count, comma_count = (
        match_numbers(trim_cells(cells), mark).sum() for mark in DECIMAL_MARKS
    )
    return None if point_count == comma_count else "," if comma_count > point_count else "."


def apply_decimal_mark(cells: arrow.TextColumn, mark: DecimalMark) -> arrow.TextColumn:
    """Rewrite plain numbers with `mark`, so that none can be taken for a thousands group."""
    padded = pc.replace_substring_regex(cells, r"^(-?[0-9]{1,3}\.[0-9]{3})$", r"\10")
    return pc.replace_substring(padded, ".", mark)
