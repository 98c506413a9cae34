"""Parsing of dates, months and times of day to seconds since 1970."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc
lazy import pandas as pd

from treecli.arrays import BoolArray, FloatArray, IntArray
from treecli.errors import OptionError
from treecli.io import arrow
from treecli.io.cells import (
    MONTH_NUMBERS,
    TIME_OF_DAY_PATTERN,
    YEAR_MONTH_PATTERN,
    ParsedCells,
    match_missing,
)
from treecli.preprocessing.numbers import compute_required_evidence
from treecli.schema import MONTH_SUFFIX, TIME_PREFIX, DateOrder, Notation

# A two-digit year below the pivot is in the 2000s, as in strptime.
CENTURY_PIVOT = 69
_AMBIGUOUS_YEAR_RANGE = 15

_MONTH = rf"(?:{'|'.join(MONTH_NUMBERS)})[a-z]*\.?"
_TIME = (
    r"(?:,?[ t]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r"[ \x{a0}\x{202f}]?(?:(?P<meridiem>[ap])\.?[ \x{a0}\x{202f}]?m\.?)?"
    r"(?:z|utc|(?P<zone_hour>[-+]\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_DATE = (
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?(?:[-/]\d\d?[-/](?:\d\d)?\d\d|\.\d\d?\.\d{4})"
    rf"|\d\d?(?: de |[-/ ]){_MONTH}(?: del? |[-/ ])(?:\d\d)?\d\d|{_MONTH} \d\d?,? \d{{4}})"
)
_DATETIME = rf"(?i)^{_DATE}{_TIME}$"
_DELIMITER = r"(?:\.? del? |\.?[-/ ]|\.|, )"
_FIELDS = (
    rf"^(?P<first>\d+|[a-z]+){_DELIMITER}(?P<middle>\d+|[a-z]+){_DELIMITER}(?P<last>\d+){_TIME}$"
)


def compute_date_fraction(cells: arrow.StringArray, missing_markers: Sequence[str]) -> float:
    """Return the fraction of the non-missing trimmed cells that have the form of a date."""
    if not (date_count := np.count_nonzero(arrow.match_pattern(cells, _DATETIME))):
        return 0.0
    return float(date_count / max(1, int((~match_missing(cells, missing_markers)).sum())))


def parse_formatted_dates(
    cells: arrow.StringArray, date_format: str, missing_markers: Sequence[str]
) -> ParsedCells:
    """Parse trimmed cells by a `strptime` format. A time of day after the date is allowed."""
    missing_mask = match_missing(cells, missing_markers)
    # Whatever the format, pandas parses "now" and "today" as the current time.
    texts = pd.Series(cells, dtype="str").where(arrow.match_pattern(cells, r"\d"))
    values = np.full(len(cells), np.nan)
    for time_format in [""] if "%M" in date_format else ["", " %H:%M", " %H:%M:%S"]:
        try:
            parsed = pd.to_datetime(
                texts, format=date_format + time_format, errors="coerce", utc=True
            )
        except Exception as error:
            raise OptionError("invalid_date_format", value=date_format) from error
        naive = parsed.dt.tz_localize(None).to_numpy("datetime64[us]")
        seconds = (naive - np.datetime64("1970-01-01")) / np.timedelta64(1, "s")
        values = np.where(np.isnan(values) & ~missing_mask, seconds, values)
    return ParsedCells(values, np.isnan(values) & ~missing_mask)


def _complete_cells(cells: arrow.StringArray, notation: Notation) -> arrow.StringArray:
    """Rewrite months or times of day as timestamps. Among times, any other cell becomes invalid."""
    if notation == "month":
        return pc.replace_substring_regex(cells, f"^{YEAR_MONTH_PATTERN}$", rf"\0{MONTH_SUFFIX}")
    if notation == "time":
        times = pc.replace_substring_regex(
            cells, f"(?s)^(?:({TIME_OF_DAY_PATTERN})|.+)$", rf"{TIME_PREFIX}\1"
        )
        return pc.replace_substring_regex(times, r"(\.\d{6})\d+", r"\1")  # Whole microseconds.
    return cells


class DateFields:
    """The fields of trimmed date cells, before the order of day and month is known."""

    def __init__(
        self,
        cells: arrow.StringArray,
        missing_markers: Sequence[str] = (),
        notation: Notation = "date",
    ) -> None:
        self._notation = notation
        self._missing_mask = match_missing(cells, missing_markers)
        cells = _complete_cells(cells, notation)
        self._indices = np.flatnonzero(arrow.match_pattern(cells, _DATETIME) & ~self._missing_mask)
        self._fields = pc.extract_regex(
            pc.ascii_lower(arrow.take_cells(cells, self._indices)), _FIELDS
        )
        first, middle, last = map(self._parse_field, ("first", "middle", "last"))
        is_year_first = self._match_field("first", r"\d{4}")
        is_month_first = self._match_field("first", "^[a-z]")
        self._is_short_year = ~(is_year_first | self._match_field("last", r"\d{4}"))
        century = np.where(last < CENTURY_PIVOT, 2000, 1900) * self._is_short_year
        self._year = np.where(is_year_first, first, last + century)
        # Where `_depends_on_order` is set, the day and the month are those of day-first order.
        self._day = np.where(is_year_first, last, np.where(is_month_first, middle, first))
        self._month = np.where(is_month_first, first, middle)
        self._depends_on_order = ~(
            is_year_first | is_month_first | self._match_field("middle", "^[a-z]")
        )

    def _match_field(self, name: str, pattern: str) -> BoolArray:
        return arrow.match_pattern(self._fields.field(name), pattern)

    def _parse_field(self, name: str) -> FloatArray:
        """Return a field as numbers, with a month's number for its name, and 0 if it is absent."""
        cells, is_name = self._fields.field(name), self._match_field(name, "^[a-z]")
        values = np.nan_to_num(arrow.parse_floats(cells, self._match_field(name, r"\d")))
        if is_name.any():
            names = arrow.take_cells(cells, np.flatnonzero(is_name)).to_pylist()
            values[is_name] = [MONTH_NUMBERS.get(name[:3], 0) for name in names]
        return values

    def _expand_mask(self, mask: BoolArray) -> BoolArray:
        """Convert a mask over the date cells to one over all cells."""
        expanded = np.zeros(len(self._missing_mask), np.bool_)
        expanded[self._indices] = mask
        return expanded

    @property
    def ambiguous_order_mask(self) -> BoolArray:
        """The cells that are different valid dates in the two orders."""
        is_in_range = np.maximum(self._day, self._month) <= 12
        return self._expand_mask(self._depends_on_order & is_in_range & (self._day != self._month))

    @property
    def ambiguous_century_mask(self) -> BoolArray:
        """The two-digit years just below the pivot, if others lie just above it: 65 beside 72."""
        is_below_pivot = self._is_short_year & (
            self._year >= 2000 + CENTURY_PIVOT - _AMBIGUOUS_YEAR_RANGE
        )
        is_above_pivot = self._is_short_year & (
            self._year < 1900 + CENTURY_PIVOT + _AMBIGUOUS_YEAR_RANGE
        )
        return self._expand_mask(is_below_pivot & is_above_pivot.any())

    def choose_order(self, row_counts: IntArray, assumed: DateOrder | None) -> DateOrder | None:
        """Return the unambiguous cells' order, else `assumed` if any cell depends on the order.

        Args:
            row_counts: The number of rows that hold each cell.
            assumed: The model's order, which a few cells cannot override.
        """
        counts = row_counts[self._indices]
        day_first_count, month_first_count = (
            int(counts[self._depends_on_order & (field > 12)].sum())
            for field in (self._day, self._month)
        )
        is_ambiguous = self.ambiguous_order_mask.any()
        if day_first_count == month_first_count:
            return assumed if day_first_count or is_ambiguous else None
        required = compute_required_evidence(int(counts.sum()), assumed is not None)
        if is_ambiguous and max(day_first_count, month_first_count) < required:
            return assumed
        return "dmy" if day_first_count > month_first_count else "mdy"

    def to_seconds(self, order: DateOrder | None) -> ParsedCells:
        is_swapped = self._depends_on_order & (order == "mdy")
        day = np.where(is_swapped, self._month, self._day)
        month = np.where(is_swapped, self._day, self._month)
        epoch_months = ((self._year - 1970) * 12 + month - 1).astype(np.int64)
        month_start, month_end = (
            (epoch_months + offset).astype("datetime64[M]").astype("datetime64[D]").astype(float)
            for offset in (0, 1)
        )
        hour, minute, second, zone_hour, zone_minute = map(
            self._parse_field, ("hour", "minute", "second", "zone_hour", "zone_minute")
        )
        is_valid = (self._year >= 1) & (month >= 1) & (month <= 12)
        is_valid &= (day >= 1) & (day <= month_end - month_start)
        is_valid &= (hour < 24) & (minute < 60) & (second < 61)
        has_meridiem, is_pm = self._match_field("meridiem", "."), self._match_field("meridiem", "p")
        hour = np.where(has_meridiem, hour % 12 + 12 * is_pm, hour)
        zone_offset = zone_hour * 60 + np.copysign(zone_minute, zone_hour)
        seconds = (
            (month_start + day - 1) * 86_400 + (hour * 60 + minute - zone_offset) * 60 + second
        )
        if self._notation == "time":
            # The sum can be one ulp from the double that `parse_timestamp` gives for a threshold.
            seconds = seconds.round(6)
        values = np.full(len(self._missing_mask), np.nan)
        values[self._indices[is_valid]] = seconds[is_valid]
        return ParsedCells(values, np.isnan(values) & ~self._missing_mask)
