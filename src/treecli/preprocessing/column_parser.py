"""Parsing of one text column as numbers or dates, with errors that locate the invalid cell."""

from functools import cached_property

import numpy as np
import pyarrow as pa

from treecli.arrays import BoolArray, FloatArray, IntArray
from treecli.errors import DataError
from treecli.io import arrow
from treecli.io.cells import (
    ParsedCells,
    get_thousands_separator,
    match_numbers,
    parse_formatted_numbers,
    trim_cells,
)
from treecli.io.reader import Batch, Column, TypedColumn, to_text
from treecli.messages import Message
from treecli.options import DecimalMark, ReadOptions
from treecli.preprocessing import dates, numbers
from treecli.preprocessing.categories import CategoricalColumn, infer_categories
from treecli.preprocessing.compact_columns import DictionaryColumn, NumberColumn
from treecli.preprocessing.numbers import count_rows
from treecli.schema import AttributeKind, DateOrder, Notation

_INVALID_CELL_CODES = {"date": "not_a_date", "month": "not_a_month", "time": "not_a_time"}


class ColumnParser:
    """Parses the column `name` of `batch`. Anything but a plain number is parsed once per value.

    Masks and `ParsedCells` here have one entry for each of the distinct `cells`. Every count
    of rows takes a row as many times as its entry in `frequencies`.
    """

    def __init__(
        self, batch: Batch, name: str, options: ReadOptions, frequencies: FloatArray | None = None
    ) -> None:
        self.batch, self.name, self.options, self.frequencies = batch, name, options, frequencies

    def count_rows(self, row_mask: BoolArray | None = None) -> int:
        """Return the number of rows in `row_mask`, or of all rows."""
        if row_mask is not None:
            return count_rows(row_mask, self.frequencies)
        return self.batch.row_count if self.frequencies is None else int(self.frequencies.sum())

    def get_typed_values(self, kind: AttributeKind) -> FloatArray | None:
        """Return each row's value if the source declares the column to be of `kind`."""
        if not (isinstance(column := self._column, TypedColumn) and column.kind == kind):
            return None
        if kind != "numeric" or not self.options.missing:
            return column.values
        markers = parse_formatted_numbers(arrow.from_strings(self.options.missing), ".").values
        return np.where(np.isin(column.values, markers), np.nan, column.values)

    @cached_property
    def _column(self) -> Column:
        return self.batch.columns[self.name]

    @cached_property
    def text(self) -> arrow.TextColumn:
        """Each row's cell. The other methods avoid building it for a compact column."""
        return to_text(self._column)

    @cached_property
    def _distinct_text(self) -> arrow.TextColumn:
        """Text that has each distinct cell at least once."""
        if isinstance(self._column, DictionaryColumn):
            return pa.chunked_array([self._column.cells])
        return self.text

    @cached_property
    def has_separators(self) -> bool:
        """Whether any cell has a point or a comma."""
        if isinstance(column := self._column, TypedColumn):
            return not numbers.are_integers(column.values)
        if isinstance(column, NumberColumn) and (
            not column.mark or numbers.has_separators(column.head)
        ):
            return bool(column.mark)
        return numbers.has_separators(self._distinct_text)

    @cached_property
    def detected_mark(self) -> DecimalMark | None:
        """The mark that the column's unambiguous numbers use."""
        if not self.has_separators or isinstance(column := self._column, TypedColumn):
            return None
        if isinstance(column, NumberColumn) and (mark := numbers.detect_decimal_mark(column.head)):
            return mark
        return numbers.detect_decimal_mark(self.text)

    def find_units(self) -> list[str]:
        if isinstance(self._column, NumberColumn):
            return []
        return numbers.find_units(self._distinct_text)

    def count_leading_zeros(self) -> int:
        """Return the number of rows that start with a redundant zero, such as 007."""
        if isinstance(self._column, NumberColumn) and not self._column.mark:
            return 0
        return self.count_rows(numbers.match_leading_zeros(self.text))

    def parse_plain_numbers(self, mark: DecimalMark) -> FloatArray | None:
        """Return each row's number, or `None` unless all are plain numbers or missing."""
        if isinstance(column := self._column, NumberColumn) and column.mark in (None, mark):
            return column.values
        values = numbers.parse_plain_numbers(self._distinct_text, mark, self.options.missing)
        if values is not None and isinstance(column, DictionaryColumn):
            return values.take(column.indices)
        return values

    @cached_property
    def dictionary(self) -> tuple[arrow.StringArray, IntArray]:
        """The distinct untrimmed cells, and each row's index in them."""
        if isinstance(self._column, DictionaryColumn):
            return self._column.cells, self._column.indices
        return arrow.encode_dictionary(self.text)

    @cached_property
    def cells(self) -> arrow.StringArray:
        return trim_cells(self.dictionary[0])

    @property
    def indices(self) -> IntArray:
        return self.dictionary[1]

    @cached_property
    def row_counts(self) -> IntArray:
        return np.bincount(self.indices, self.frequencies).astype(np.int64)

    def infer_categories(self) -> CategoricalColumn:
        null_words = self.name in self.batch.table.quoted_columns
        return infer_categories(*self.dictionary, self.options, null_words, self.frequencies)

    def find_unambiguous_mark(self) -> DecimalMark | None:
        """Return the decimal mark that the options give, or that this training column proves."""
        default_mark = self.batch.table.default_decimal_mark
        if self.options.decimal or self.detected_mark in (None, default_mark):
            return self.options.decimal or self.detected_mark
        if isinstance(column := self._column, NumberColumn) and column.mark:
            required = numbers.compute_required_evidence(self.count_rows(), has_model_format=False)
            if numbers.has_evidence(column.head, column.mark, required, self.frequencies):
                return column.mark
        return numbers.find_unambiguous_mark(self.text, default_mark, False, self.frequencies)

    def choose_mark(self, table_mark: DecimalMark | None) -> DecimalMark:
        """Return the mark to parse this training column with, given that of most columns."""
        mark = table_mark or self.batch.table.default_decimal_mark
        if self.options.decimal or self.detected_mark in (None, mark):
            return self.options.decimal or mark
        return numbers.choose_decimal_mark(self.text, mark, False, self.frequencies)

    def parse_quantity(
        self, hint: Message | None = None
    ) -> tuple[FloatArray, list[str], DecimalMark | None]:
        """Return a training column's numbers, its unit symbols, and its decimal mark if any."""
        if (values := self.get_typed_values("numeric")) is not None:
            return values, [], None
        mark = None
        if self.has_separators:
            marks = (
                ColumnParser(
                    self.batch, name, self.options, self.frequencies
                ).find_unambiguous_mark()
                for name in self.batch.columns
            )
            mark = self.choose_mark(numbers.find_majority_mark(marks))
        return self.parse_numbers(mark or ".", hint), self.find_units(), mark

    def locate_cell(self, mask: BoolArray) -> dict[str, object]:
        """Return the `location`, `column` and `value` of the first row whose cell is in `mask`."""
        row = int(mask[self.indices].argmax())
        return {
            "location": self.batch.table.get_location(self.batch.lines[row], self.name),
            "column": self.name,
            "value": self.cells[int(self.indices[row])].as_py(),
        }

    def parse_formatted_numbers(self, mark: DecimalMark) -> ParsedCells:
        return parse_formatted_numbers(self.cells, mark, self.options.missing)

    def validate_numbers(
        self, parsed: ParsedCells, mark: DecimalMark, hint: Message | None = None
    ) -> FloatArray:
        """Return each row's number, or raise at a cell that is invalid or in another style."""
        other_format_mask = parsed.invalid_mask & match_numbers(
            self.cells, get_thousands_separator(mark)
        )
        if other_format_mask.any():
            raise DataError(
                "decimal_mark_mismatch", mark=mark, **self.locate_cell(other_format_mask)
            )
        if parsed.invalid_mask.any():
            raise DataError("not_a_number", hint=hint, **self.locate_cell(parsed.invalid_mask))
        if pair := numbers.find_mixed_units(self.cells, ~np.isnan(parsed.values)):
            raise DataError(
                "mixed_units",
                other=self.cells[pair[0]].as_py(),
                **self.locate_cell(np.arange(len(self.cells)) == pair[1]),
            )
        return parsed.values[self.indices]

    def parse_numbers(self, mark: DecimalMark, hint: Message | None = None) -> FloatArray:
        """Return each row's number, or NaN if it is missing."""
        if (values := self.parse_plain_numbers(mark)) is None:
            return self.validate_numbers(self.parse_formatted_numbers(mark), mark, hint)
        return values

    def parse_formatted_dates(self, date_format: str) -> ParsedCells:
        return dates.parse_formatted_dates(self.cells, date_format, self.options.missing)

    def parse_dates(
        self, assumed: DateOrder | None, notation: Notation = "date"
    ) -> tuple[ParsedCells, DateOrder | None]:
        """Parse dates in their unambiguous order, else in `assumed`. Return the order used."""
        fields = dates.DateFields(self.cells, self.options.missing, notation)
        order = fields.choose_order(self.row_counts, assumed)
        if order is None and fields.ambiguous_order_mask.any():
            raise DataError("ambiguous_date_order", **self.locate_cell(fields.ambiguous_order_mask))
        if assumed is None and fields.ambiguous_century_mask.any():
            raise DataError("ambiguous_century", **self.locate_cell(fields.ambiguous_century_mask))
        return fields.to_seconds(order), order

    def validate_dates(
        self, parsed: ParsedCells, notation: Notation, hint: Message | None = None
    ) -> FloatArray:
        """Return each row's date in seconds since 1970, or raise at an invalid cell."""
        if parsed.invalid_mask.any():
            raise DataError(
                _INVALID_CELL_CODES[notation], hint=hint, **self.locate_cell(parsed.invalid_mask)
            )
        return parsed.values[self.indices]
