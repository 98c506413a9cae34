"""Detection of times of day and months, and of the scores, durations and codes in their form."""

import math
from typing import NamedTuple

import numpy as np

from treecli.arrays import BoolArray
from treecli.io import arrow
from treecli.io.cells import (
    MINUTES_AND_SECONDS_PATTERN,
    TIME_OF_DAY_PATTERN,
    YEAR_MONTH_PATTERN,
    match_missing,
)
from treecli.preprocessing.column_parser import ColumnParser
from treecli.preprocessing.numbers import MIN_FRACTION_WITHOUT_MODEL
from treecli.schema import Notation

_TIME = f"^(?:{TIME_OF_DAY_PATTERN})$"
# With a year outside 1700 to 2199, the cell is more likely a code such as 4711-01.
_MONTH = r"^(?:1[7-9]|2[01])\d\d-(?:0[1-9]|1[0-2])$"
_TIME_OR_MONTH = f"{_TIME}|{_MONTH}"
# One such cell shows that a column does not hold times of day.
_SCORE_OR_DURATION = (
    r"^(?:0|[1-9]\d*)(?:[.,]\d+)?:(?:\d|\d{3,}|\d+[.,]\d+)$"  # 3:1, 1:100, 2.39:1, 1:23.45
    r"|^\d\d:[0-5]\d[.,]\d+$"  # 01:23.45
    rf"|^(?:2[4-9]|[3-9]\d|\d{{3,}}){MINUTES_AND_SECONDS_PATTERN}$"  # 25:30
    r"|^(?:[-+]|-?\d+ days?,? )\d+:\d\d"  # -0:30, and a timedelta's "1 day, 2:00:00"
)
# One such cell may be a typing error, but several are scores (98:87) or weeks and codes (2027-35).
_OUT_OF_RANGE_TIME = r"^(?:0|[1-9]\d*):[6-9]\d$"
_OUT_OF_RANGE_MONTH = r"^\d+-\d+$"


class NotationMatch(NamedTuple):
    """The notation that fits most of a column's rows.

    Attributes:
        fraction: The fraction of the non-missing rows that are valid in `notation`.
        conflict_mask: The distinct cells that show the column to hold something else.
    """

    notation: Notation
    fraction: float
    conflict_mask: BoolArray


def match_times_and_months(cells: arrow.StringArray) -> BoolArray:
    """Return which trimmed cells are times of day or months."""
    return arrow.match_pattern(cells, _TIME_OR_MONTH)


def _are_seasons(cells: arrow.StringArray) -> bool:
    """Return whether most cells in the form of a month are consecutive years, as 2010-11 is."""
    indices = np.flatnonzero(arrow.match_pattern(cells, f"^{YEAR_MONTH_PATTERN}$"))
    texts = arrow.take_cells(cells, indices).to_pylist()
    return 2 * sum((int(text[:4]) + 1) % 100 == int(text[5:]) for text in texts) > len(texts)


def detect_notation(parser: ColumnParser) -> NotationMatch | None:
    """Return whether times or months fit a column better, or `None` if it has under two of them."""
    cells = parser.cells
    if np.count_nonzero(valid_mask := match_times_and_months(cells)) < 2:
        return None
    present_mask = ~match_missing(cells, parser.options.missing)

    def count_rows(mask: BoolArray) -> int:
        return int(parser.row_counts[mask & present_mask].sum())

    time_mask = arrow.match_pattern(cells, _TIME)
    is_time = 2 * count_rows(time_mask) > count_rows(valid_mask)
    if not is_time and _are_seasons(cells):
        return None
    valid_mask = time_mask if is_time else valid_mask & ~time_mask
    other_mask, row_count = present_mask & ~valid_mask, count_rows(present_mask)
    conflict_mask = other_mask & arrow.match_pattern(
        cells, _OUT_OF_RANGE_TIME if is_time else _OUT_OF_RANGE_MONTH
    )
    if count_rows(conflict_mask) < max(2, math.ceil(MIN_FRACTION_WITHOUT_MODEL * row_count)):
        conflict_mask[:] = False
    if is_time:
        conflict_mask |= other_mask & arrow.match_pattern(cells, _SCORE_OR_DURATION)
    fraction = count_rows(valid_mask) / max(1, row_count)
    return NotationMatch("time" if is_time else "month", fraction, conflict_mask)
