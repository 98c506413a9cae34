"""Inference of a numeric column's decimal mark and unit, and the fast path for plain numbers."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treecli.arrays import BoolArray, FloatArray
from treecli.io import arrow
from treecli.io.cells import (
    DECIMAL_MARKS,
    SPACE_PATTERN,
    UNITS,
    get_thousands_separator,
    match_missing,
    match_numbers,
    trim_cells,
)
from treecli.options import DecimalMark
from treecli.schema import Domain, Scale, list_missing_variants
from treecli.text import escape_pattern

# To override an assumed format, this fraction of a column must be valid only in the other style.
MIN_FRACTION_AGAINST_MODEL = 0.1
MIN_FRACTION_WITHOUT_MODEL = 0.01
# Without a model, one cell is enough in a column of up to this many cells.
MAX_SMALL_COLUMN_CELLS = 20

_PREVIEW_CELLS = 20
_SAMPLE_CELLS = 300
_LONG_INTEGER = r"^[-+]?\d{16,}$"
# A number with a unit of measurement. One letter directly after the digits is a code, as in 12B.
_MEASUREMENT = re.compile(r"-?\d[\d.,]*(?:\s([^\W\d][\w/]{0,9}|°[CF]?)|((?:[^\W\d]|[°/]){2,10}))")
_DEFAULT_MISSING_MARKERS = arrow.from_strings(list_missing_variants())
_PLAIN_LINES = {
    mark: re.compile(rf"(?:-?\d++(?:[{mark}]\d++)?(?:\n|\Z)|\n)*+") for mark in DECIMAL_MARKS
}
_UNAMBIGUOUS_FRACTION = {
    mark: re.compile(rf"[{mark}](?:\d\d?|\d{{4,}})\b") for mark in DECIMAL_MARKS
}


def compute_required_evidence(cell_count: int, has_model_format: bool) -> int:
    """Return how many of `cell_count` cells must prove a decimal mark or a date order.

    With fewer, the cells that are valid in both styles keep the assumed one.
    """
    if has_model_format:
        return max(min(2, cell_count), math.ceil(MIN_FRACTION_AGAINST_MODEL * cell_count), 1)
    if cell_count <= MAX_SMALL_COLUMN_CELLS:
        return 1
    return max(2, math.ceil(MIN_FRACTION_WITHOUT_MODEL * cell_count))


def count_rows(row_mask: BoolArray, frequencies: FloatArray | None) -> int:
    """Return the number of rows in `row_mask`, each taken as many times as its frequency."""
    return int(np.count_nonzero(row_mask) if frequencies is None else frequencies[row_mask].sum())


def are_integers(values: FloatArray) -> bool:
    """Return whether no value has a fractional part. The first 64 usually disprove it."""
    return not any((np.floor(part) < part).any() for part in (values[:64], values))


def has_separators(column: arrow.TextColumn) -> bool:
    return any(
        arrow.contains_any(chunk, b".,")
        # 0xEF is the first byte of the full-width marks.
        or (arrow.contains_any(chunk, b"\xef") and arrow.match_pattern(chunk, "[．，]").any())
        for chunk in column.chunks
    )


def detect_decimal_mark(column: arrow.TextColumn) -> DecimalMark | None:
    """Return the mark that the column's unambiguous numbers use: 1.5 is one, and 1.234 is not."""
    if not has_separators(column):
        return None
    # A few plain numbers decide most columns, in less time than Arrow takes to compile a pattern.
    preview = "\n".join(column.chunks[0][:_PREVIEW_CELLS].to_pylist())
    for mark in DECIMAL_MARKS:
        if _PLAIN_LINES[mark].fullmatch(preview) and _UNAMBIGUOUS_FRACTION[mark].search(preview):
            return mark
    for cells in map(trim_cells, [column.chunks[0][:_SAMPLE_CELLS], *column.chunks]):
        point_mask, comma_mask = match_numbers(cells, "."), match_numbers(cells, ",")
        number_count = np.count_nonzero(point_mask | comma_mask)
        margin = np.count_nonzero(point_mask) - np.count_nonzero(comma_mask)
        if not (margin and 2 * number_count > len(cells)):
            text_count = len(cells) - number_count - np.count_nonzero(match_missing(cells, ()))
            if text_count > number_count:
                return None
        if margin:
            return "." if margin > 0 else ","
    return None


def find_majority_mark(marks: Iterable[DecimalMark | None]) -> DecimalMark | None:
    votes = Counter(marks)
    return None if votes["."] == votes[","] else "." if votes["."] > votes[","] else ","


def has_evidence(
    column: arrow.TextColumn,
    mark: DecimalMark,
    min_count: int,
    frequencies: FloatArray | None = None,
) -> bool:
    """Return whether at least `min_count` cells are numbers only under `mark`."""
    remaining, step = min_count, max(_SAMPLE_CELLS, min_count + min_count // 4)
    for start in range(0, len(column), step):
        cells = trim_cells(column[start : start + step].combine_chunks())
        unambiguous_mask = match_numbers(cells, mark) & ~match_numbers(
            cells, get_thousands_separator(mark)
        )
        remaining -= count_rows(
            unambiguous_mask,
            None if frequencies is None else frequencies[start : start + len(cells)],
        )
        if remaining <= 0:
            return True
    return False


def _has_sufficient_evidence(
    column: arrow.TextColumn,
    mark: DecimalMark,
    has_model_format: bool,
    frequencies: FloatArray | None,
) -> bool:
    """Return whether enough cells are numbers only under `mark` to decide ambiguous cells."""
    present_mask = np.concatenate(
        [np.diff(arrow.get_offsets(cells)) > 0 for cells in column.chunks]
    )
    required = compute_required_evidence(count_rows(present_mask, frequencies), has_model_format)
    return has_evidence(column, mark, required, frequencies)


def find_unambiguous_mark(
    column: arrow.TextColumn,
    assumed: DecimalMark,
    has_model_format: bool,
    frequencies: FloatArray | None = None,
) -> DecimalMark | None:
    """Return the column's decimal mark, unless it contradicts `assumed` on too few cells."""
    mark = detect_decimal_mark(column)
    if mark in (None, assumed) or _has_sufficient_evidence(
        column, mark, has_model_format, frequencies
    ):
        return mark
    return None


def choose_decimal_mark(
    column: arrow.TextColumn,
    assumed: DecimalMark,
    has_model_format: bool,
    frequencies: FloatArray | None = None,
) -> DecimalMark:
    """Return the mark to parse a column with: its own, unless a few cells would change the rest."""
    mark = detect_decimal_mark(column) or assumed
    if mark == assumed or _has_sufficient_evidence(column, mark, has_model_format, frequencies):
        return mark
    for cells in map(trim_cells, column.chunks):
        if (arrow.match_pattern(cells, r"\d[.,]\d") & match_numbers(cells, assumed)).any():
            return assumed
    return mark


def find_units(column: arrow.TextColumn) -> list[str]:
    """Return the unit symbols that occur in a column of numbers."""
    units = set()
    for cells in column.chunks:
        data = arrow.get_bytes(cells)
        # Viewed as int8, the bytes of non-ASCII symbols are negative, and "$" and "%" precede "+".
        if len(data) and data.view(np.int8).min() <= ord("%"):
            text = data.tobytes()
            units |= {unit for unit in UNITS if unit.encode() in text}
    return sorted(units)


def _exceeds_unit_interval(values: FloatArray) -> bool:
    return any(((part < 0) | (part > 1)).any() for part in (values[:64], values))


def detect_scale(units: Sequence[str], values: FloatArray) -> Scale | None:
    """Return whether `values` were written as percentages, or could be fractions."""
    if "%" in units:
        return "percent"
    return (
        None
        if _exceeds_unit_interval(values) or not ((values > 0) & (values < 1)).any()
        else "fraction"
    )


def detect_domain(values: FloatArray) -> Domain | None:
    """Return whether the present `values` are all 0 or 1, or else all whole numbers."""
    if not are_integers(values):
        return None
    return "integer" if _exceeds_unit_interval(values) else "binary"


def parse_plain_numbers(
    column: arrow.TextColumn, decimal_mark: DecimalMark, missing_markers: Sequence[str]
) -> FloatArray | None:
    """Parse a column of numbers without units by a direct cast, or return `None` if that fails."""
    values, start = np.empty(len(column)), 0
    markers = _DEFAULT_MISSING_MARKERS
    if needs_cleaning := bool(missing_markers):
        markers = arrow.from_strings(list_missing_variants(missing_markers))
    for cells in column.chunks:
        parsed = None
        if not needs_cleaning:
            parsed = _cast_cells(cells, np.diff(arrow.get_offsets(cells)) > 0, decimal_mark)
        if parsed is None:
            # A failed cast is slow, so the remaining chunks are cleaned without trying one.
            needs_cleaning, parsed = True, _clean_and_cast(trim_cells(cells), markers, decimal_mark)
        if parsed is None:
            return None
        values[start : start + len(cells)] = parsed
        start += len(cells)
    return values


def _clean_and_cast(
    cells: arrow.StringArray, missing_markers: arrow.StringArray, mark: DecimalMark
) -> FloatArray | None:
    present_mask = ~arrow.to_mask(pc.is_in(cells, missing_markers))
    thousands = get_thousands_separator(mark)
    if arrow.contains_any(cells, thousands.encode()):
        grouped = (
            rf"^(?:[^{thousands}]*|-?[1-9]\d{{0,2}}(?:[{thousands}]\d{{3}})+(?:[{mark}]\d*)?)$"
        )
        if not (arrow.match_pattern(cells, grouped) | ~present_mask).all():
            return None
        cells = pc.replace_substring(cells, thousands, "")
    return _cast_cells(cells, present_mask, mark)


def _cast_cells(
    cells: arrow.StringArray, present_mask: BoolArray, mark: DecimalMark
) -> FloatArray | None:
    if mark == ",":
        # Swapping the two marks makes a thousands point fail the cast, as it should.
        data, offsets = arrow.get_bytes(cells), arrow.get_offsets(cells)
        swapped = data ^ (((data | 2) == ord(".")).view(np.uint8) << 1)
        cells = arrow.from_buffer(swapped, offsets - offsets[0])
    try:
        arrow.parse_floats(cells[:16], present_mask[:16])  # A text column fails faster on a prefix.
        return arrow.parse_floats(cells, present_mask)
    except pa.ArrowInvalid:
        return None


def find_mixed_units(cells: arrow.StringArray, number_mask: BoolArray) -> tuple[int, int] | None:
    """Return the indices of two numbers in different units: 5 € and $5, or 12 % and 0.12."""
    masks = {unit: arrow.match_pattern(cells, f"[{unit}]") & number_mask for unit in UNITS}
    if masks["%"].any():
        masks[""] = number_mask & ~masks["%"] & arrow.match_pattern(cells, "[1-9]")
    indices = sorted(int(mask.argmax()) for mask in masks.values() if mask.any())
    return (indices[0], indices[1]) if len(indices) > 1 else None


def find_measurements(cells: arrow.StringArray) -> tuple[str, BoolArray]:
    """Return the unit of an early cell such as 3.6 km, and which cells are numbers with it."""
    for cell in cells[:_PREVIEW_CELLS].to_pylist():
        if match := _MEASUREMENT.fullmatch(cell):
            unit = match[1] or match[2]
            pattern = rf"^-?\d[\d.,]*{SPACE_PATTERN}?{escape_pattern(unit)}$"
            return unit, arrow.match_pattern(cells, pattern)
    return "", np.zeros(len(cells), np.bool_)


def match_leading_zeros(column: arrow.TextColumn) -> BoolArray:
    """Return which cells start with a redundant zero, such as 007."""
    masks = []
    for cells in map(trim_cells, column.chunks):
        offsets, data = arrow.get_offsets(cells), arrow.get_bytes(cells)
        mask, starts = np.diff(offsets) > 1, offsets[:-1] - offsets[0]
        if len(data):
            mask &= data.take(starts, mode="clip") == ord("0")
            mask[mask] = data[starts[mask] + 1] - ord("0") <= 9
        masks.append(mask)
    return np.concatenate(masks)


def has_long_integers(
    column: arrow.TextColumn, values: FloatArray, frequencies: FloatArray | None
) -> bool:
    """Return whether float64 would round most of a column's integers, or make two of them equal."""
    distinct, masks = set(), []
    for cells in map(trim_cells, column.chunks):
        masks.append(arrow.match_pattern(cells, _LONG_INTEGER))
        distinct.update(arrow.take_cells(cells, np.flatnonzero(masks[-1])).to_pylist())
    long_count = count_rows(np.concatenate(masks), frequencies)
    is_majority = 2 * long_count > count_rows(~np.isnan(values), frequencies)
    return is_majority or len(set(map(float, distinct))) < len(distinct)
