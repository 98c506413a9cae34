"""Inference of a column's kind from all of its cells."""

import re
from dataclasses import dataclass, field

import numpy as np

from treecli.arrays import FloatArray
from treecli.errors import DataError
from treecli.io import arrow
from treecli.io.cells import (
    UNITS,
    ParsedCells,
    get_thousands_separator,
    match_missing,
    match_numbers,
)
from treecli.messages import Message
from treecli.options import DecimalMark
from treecli.preprocessing import dates, notations, numbers
from treecli.preprocessing.categories import describe_spellings
from treecli.preprocessing.column_parser import ColumnParser
from treecli.preprocessing.identifiers import MIN_DISTINCT_FRACTION, is_numeric_identifier
from treecli.schema import (
    Attribute,
    AttributeKind,
    DateOrder,
    IgnoreReason,
    is_case_sensitive,
    is_identifying,
)

# A column is numeric, and any other cell in it is an error, if it has more distinct numbers than
# this in MIN_NUMERIC_FRACTION of its cells. With fewer, "1, 2, 3, 5more" are categories.
MAX_NUMERIC_CATEGORIES = 20
MIN_NUMERIC_FRACTION = 0.9
# Unlike numbers, dates are rarely category names, so a smaller fraction decides the kind.
MIN_DATE_FRACTION = 0.45
MIN_ZERO_PADDED_FRACTION = 0.01
# A column that stays text although this fraction of it is times or months gets a note.
_MIN_FRACTION_FOR_NOTE = 0.9
_MIN_ROWS_FOR_SAMPLING = 20_000
_IDENTIFIER_SAMPLE_CELLS = 500
_CATEGORICAL_HINT = Message("categorical_hint")


@dataclass
class InferredColumn:
    """A column as an attribute, with the reason to ignore it if there is one."""

    attribute: Attribute
    ignore_reason: IgnoreReason | None = None
    notes: list[Message] = field(default_factory=list)


def infer_column(
    parser: ColumnParser, given_kind: AttributeKind | None, mark: DecimalMark, out: FloatArray
) -> InferredColumn:
    """Infer a column's kind, unless `given_kind` is set, and encode its rows.

    Args:
        mark: The decimal mark of the column, if it is numeric.
        out: Receives each row's value, as `Dataset.values` holds it. Shape (row_count,).
    """
    is_forced = given_kind is not None
    if given_kind == "categorical" or (
        not is_forced and parser.name in parser.batch.table.categorical_columns
    ):
        return _encode_categorical(parser, out, is_forced)
    has_compact_dates = is_compact_date_format(parser.options.date_format)
    if not is_forced and (values := parser.get_typed_values("date")) is not None:
        return _encode_ordered(Attribute(parser.name, "date"), values, out)
    if (is_forced or not has_compact_dates) and (
        values := parser.get_typed_values("numeric")
    ) is not None:
        return _encode_numeric(parser, values, [], out, is_forced)
    if given_kind == "numeric":
        return _encode_numeric(
            parser, parser.parse_numbers(mark), parser.find_units(), out, is_forced
        )
    plain = parser.parse_plain_numbers(mark)
    if plain is None:
        _reject_measurements(parser)
        if _is_large_text_identifier(parser, mark):
            return InferredColumn(Attribute(parser.name, "categorical"), "identifier")
        if _has_only_words(parser):
            return _encode_categorical(parser, out)
    if (plain is None or has_compact_dates) and (inferred := _infer_dates(parser, out)):
        return inferred
    if plain is None:
        return _infer_times_or_months(parser, out) or _infer_formatted_numbers(parser, mark, out)
    if _is_empty(plain) or _is_code(parser, plain):
        return _encode_categorical(parser, out)
    return _encode_numeric(parser, plain, [], out)


def is_compact_date_format(date_format: str | None) -> bool:
    """Return whether dates in `date_format`, such as %Y%m%d, look like integers."""
    return (date_format or "").replace("%", "").isalpha()


def _has_only_words(parser: ColumnParser) -> bool:
    """Return whether no cell can be a number or a date, without compiling their patterns."""
    text = arrow.get_bytes(parser.cells).tobytes()
    return not (
        re.search(rb"[0-9]|[iI][nN][fF]", text) or any(unit.encode() in text for unit in UNITS)
    )


def _is_empty(values: FloatArray) -> bool:
    return bool(np.isnan(values[0]) and np.isnan(values).all())


def _encode_ordered(attribute: Attribute, values: FloatArray, out: FloatArray) -> InferredColumn:
    np.add(values, 0.0, out=out)  # This turns -0.0 into 0.0.
    return InferredColumn(attribute, "empty" if _is_empty(out) else None)


def _encode_numeric(
    parser: ColumnParser,
    values: FloatArray,
    units: list[str],
    out: FloatArray,
    is_forced: bool = False,
) -> InferredColumn:
    currency = next((unit for unit in units if unit != "%"), None)
    attribute = Attribute(
        parser.name,
        "numeric",
        scale=numbers.detect_scale(units, values),
        unit=currency,
        domain=numbers.detect_domain(values),
    )
    inferred = _encode_ordered(attribute, values, out)
    if not (is_forced or inferred.ignore_reason) and is_numeric_identifier(
        parser.name, out, parser.frequencies
    ):
        inferred.ignore_reason = "identifier"
    return inferred


def _encode_categorical(
    parser: ColumnParser, out: FloatArray, is_forced: bool = False
) -> InferredColumn:
    column = parser.infer_categories()
    cell_values = np.where(column.cell_codes > 0, column.cell_codes, np.nan)
    cell_values.take(column.indices, out=out, mode="clip")  # The default mode buffers `out`.
    attribute = Attribute(
        parser.name,
        "categorical",
        column.values,
        exact_values=tuple(filter(is_case_sensitive, column.values)),
        null_words=column.null_words,
        identifying=is_identifying(len(column.values), int(np.count_nonzero(~np.isnan(out)))),
    )
    if not column.values:
        return InferredColumn(attribute, "empty")
    if not is_forced and len(column.values) >= MIN_DISTINCT_FRACTION * parser.count_rows():
        return InferredColumn(attribute, "identifier")
    return InferredColumn(
        attribute, notes=describe_spellings(parser.name, column.values, column.aliases)
    )


def _compute_valid_fraction(parser: ColumnParser, parsed: ParsedCells) -> float:
    """Return the fraction of the non-missing rows that were parsed."""
    valid_count = parser.row_counts[~np.isnan(parsed.values)].sum()
    invalid_count = parser.row_counts[parsed.invalid_mask].sum()
    return float(valid_count / max(1, int(valid_count + invalid_count)))


def _is_mostly_numeric(parser: ColumnParser, parsed: ParsedCells) -> bool:
    """Return whether enough cells are numbers for the others to be errors."""
    fraction = _compute_valid_fraction(parser, parsed)
    distinct_count = len(np.unique(parsed.values[~np.isnan(parsed.values)]))
    # One recurring word among many numbers is a missing marker, even if it is frequent.
    min_fraction = 0.5 if np.count_nonzero(parsed.invalid_mask) == 1 else MIN_NUMERIC_FRACTION
    return fraction == 1 or (fraction >= min_fraction and distinct_count > MAX_NUMERIC_CATEGORIES)


def _infer_dates(parser: ColumnParser, out: FloatArray) -> InferredColumn | None:
    order: DateOrder | None = None
    parsed, date_format = None, parser.options.date_format
    if date_format:
        parsed = parser.parse_formatted_dates(date_format)
        if date_format.startswith(("%d", "%m")):
            order = "dmy" if date_format.startswith("%d") else "mdy"
    if parsed is None or _compute_valid_fraction(parser, parsed) < MIN_DATE_FRACTION:
        if dates.compute_date_fraction(parser.cells, parser.options.missing) < MIN_DATE_FRACTION:
            return None
        parsed, order = parser.parse_dates(None)
    if _compute_valid_fraction(parser, parsed) < MIN_DATE_FRACTION:
        return None
    values = parser.validate_dates(parsed, "date", _CATEGORICAL_HINT)
    return _encode_ordered(Attribute(parser.name, "date", date_order=order), values, out)


def _infer_times_or_months(parser: ColumnParser, out: FloatArray) -> InferredColumn | None:
    match = notations.detect_notation(parser)
    if match is None or match.fraction < MIN_DATE_FRACTION:
        return None
    if match.conflict_mask.any():
        if match.fraction < _MIN_FRACTION_FOR_NOTE:
            return None
        inferred = _encode_categorical(parser, out)
        code = "times_read_as_text" if match.notation == "time" else "months_read_as_text"
        inferred.notes.append(Message(code, **parser.locate_cell(match.conflict_mask)))
        return inferred
    parsed, order = parser.parse_dates(None, match.notation)
    values = parser.validate_dates(parsed, match.notation, _CATEGORICAL_HINT)
    if match.notation == "time":
        return _encode_ordered(Attribute(parser.name, "time"), values, out)
    attribute = Attribute(parser.name, "date", date_order=order, monthly=True)
    return _encode_ordered(attribute, values, out)


def _is_code(parser: ColumnParser, values: FloatArray) -> bool:
    """Return whether a column's integers are codes: zero-padded, or too long for float64."""
    if not numbers.are_integers(values):
        return False
    has_large_values = (
        max(np.fmax.reduce(values), -np.fmin.reduce(values)) >= arrow.MAX_EXACT_INTEGER
    )
    if has_large_values and numbers.has_long_integers(parser.text, values, parser.frequencies):
        return True
    padded_count = 0 if parser.has_separators else parser.count_leading_zeros()
    return bool(
        padded_count > 1
        and padded_count >= MIN_ZERO_PADDED_FRACTION * parser.count_rows(~np.isnan(values))
    )


def _is_large_text_identifier(parser: ColumnParser, mark: DecimalMark) -> bool:
    """Detect a large identifier column from a sample, to avoid cleaning each of its cells."""
    row_count = parser.count_rows()
    if (
        row_count < _MIN_ROWS_FOR_SAMPLING
        or len(parser.dictionary[0]) < MIN_DISTINCT_FRACTION * row_count
    ):
        return False
    cell_count = len(parser.cells)
    sample = arrow.take_cells(
        parser.cells, np.arange(0, cell_count, cell_count // _IDENTIFIER_SAMPLE_CELLS)
    )
    number_mask = match_numbers(sample, mark) | match_numbers(sample, get_thousands_separator(mark))
    may_be_dates = (
        parser.options.date_format
        or dates.compute_date_fraction(sample, ()) > 0.1
        or notations.match_times_and_months(sample).mean() > 0.1
    )
    return bool(number_mask.mean() < 0.1 and not may_be_dates)


def _reject_measurements(parser: ColumnParser) -> None:
    """Raise on many numbers with one unit of measurement, which would become categories."""
    unit, mask = numbers.find_measurements(parser.cells)
    if np.count_nonzero(mask) > MAX_NUMERIC_CATEGORIES:
        present_mask = ~match_missing(parser.cells, parser.options.missing)
        if (
            parser.row_counts[mask].sum()
            >= MIN_NUMERIC_FRACTION * parser.row_counts[present_mask].sum()
        ):
            raise DataError(
                "number_with_unit", unit=unit, hint=_CATEGORICAL_HINT, **parser.locate_cell(mask)
            )


def _infer_formatted_numbers(
    parser: ColumnParser, mark: DecimalMark, out: FloatArray
) -> InferredColumn:
    """Infer the kind of a column that is neither plain numbers nor dates."""
    parsed = parser.parse_formatted_numbers(mark)
    if (
        np.isnan(parsed.values).all()
        and not match_numbers(parser.cells, get_thousands_separator(mark)).any()
    ):
        return _encode_categorical(parser, out)
    if _is_code(parser, parsed.values[parser.indices]):
        return _encode_categorical(parser, out)
    text_mask = parsed.invalid_mask & ~match_numbers(parser.cells, get_thousands_separator(mark))
    if not text_mask.any() or _is_mostly_numeric(parser, parsed):
        values = parser.validate_numbers(parsed, mark, _CATEGORICAL_HINT)
        return _encode_numeric(parser, values, parser.find_units(), out)
    inferred = _encode_categorical(parser, out)
    if _compute_valid_fraction(parser, parsed) > 0.5:
        inferred.notes.append(Message("read_as_text", **parser.locate_cell(parsed.invalid_mask)))
    return inferred
