"""Encoding of a new table's batches with a model's attributes."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from treecli.arrays import FloatArray
from treecli.errors import DataError
from treecli.execution import map_parallel
from treecli.io import arrow
from treecli.io.cells import clean_cell
from treecli.io.reader import Batch, TableReader, TypedColumn
from treecli.messages import Message
from treecli.names import match_name, suggest_similar_name
from treecli.options import DecimalMark, WeightKind
from treecli.preprocessing import numbers
from treecli.preprocessing.categories import UNSEEN_CODE, CategoryEncoder
from treecli.preprocessing.column_parser import ColumnParser
from treecli.preprocessing.targets import validate_targets
from treecli.preprocessing.weights import validate_weights
from treecli.schema import Attribute, DateOrder

_MAX_SAMPLED_COLUMNS = 50


@dataclass(frozen=True)
class TrainingSchema:
    """The schema and formats of a model's training table.

    Attributes:
        attributes: The attributes to encode.
        numeric_names: All of the model's numeric attributes, including those not encoded.
        category_encoders: An encoder for each categorical attribute in `attributes`.
    """

    model_name: str
    attributes: Sequence[Attribute]
    numeric_names: frozenset[str]
    category_encoders: Mapping[str, CategoryEncoder]
    decimal_mark: DecimalMark | None
    date_format: str | None

    def match_columns(self, table_name: str, column_names: Iterable[str]) -> list[str]:
        """Return the column that holds each attribute."""
        columns = dict.fromkeys(column_names)
        required = {attribute.name for attribute in self.attributes}
        matched = []
        for attribute in self.attributes:
            name = match_name(attribute.name, columns)
            if name is None or (name != attribute.name and name in required):
                hint = suggest_similar_name(
                    attribute.name, (name for name in columns if name not in required)
                )
                raise DataError(
                    "missing_attribute",
                    table=table_name,
                    column=attribute.name,
                    model=self.model_name,
                    hint=hint or Message("missing_attribute_hint"),
                )
            matched.append(name)
        return matched


# The schema for a table's targets and weights when there is no model.
EMPTY_SCHEMA = TrainingSchema("", (), frozenset(), frozendict(), None, None)


class UnseenValues(NamedTuple):
    """The rows of one attribute with a category that the model does not know."""

    first_line: int
    example: str
    row_count: int


class Encoder:
    """Encodes the batches of `reader` as `Dataset.values` holds them, with UNSEEN_CODE added.

    After the first nonempty batch, whose formats the others assume, `transform_batch` is
    thread-safe.
    """

    def __init__(self, reader: TableReader, schema: TrainingSchema) -> None:
        self._reader, self._schema = reader, schema
        self.column_names = schema.match_columns(reader.info.name, reader.info.column_names)
        self.unseen_values: dict[str, UnseenValues] = {}
        self._assumed_mark = schema.decimal_mark or reader.info.default_decimal_mark
        self._lock = threading.Lock()
        self._is_first_batch = True
        self._first_marks: dict[str, DecimalMark] = {}
        self._first_orders: dict[str, DateOrder] = {}
        self._styles: dict[str, tuple[str, int]] = {}

    @cached_property
    def _sample_marks(self) -> dict[str, DecimalMark | None]:
        """Each column's unambiguous mark in the first rows, by column name."""
        info = self._reader.info
        names = (name for name in info.column_names if name not in info.typed_columns)
        samples = ((name, self._reader.get_sample(name)) for name in names)
        with_marks = ((name, cells) for name, cells in samples if set("".join(cells)) & set(".,"))
        return {
            name: self._find_unambiguous_mark(pa.chunked_array([arrow.from_strings(cells)]))
            for name, cells in islice(with_marks, _MAX_SAMPLED_COLUMNS)
        }

    def _find_unambiguous_mark(self, column: arrow.TextColumn) -> DecimalMark | None:
        return numbers.find_unambiguous_mark(
            column, self._assumed_mark, self._schema.decimal_mark is not None
        )

    def find_output_mark(self) -> DecimalMark:
        """Return the decimal mark for the numbers that are appended to this table."""
        marks, numeric_names = self._sample_marks, self._schema.numeric_names
        return (
            self._reader.options.decimal
            or numbers.find_majority_mark(
                mark for name, mark in marks.items() if name in numeric_names
            )
            or numbers.find_majority_mark(marks.values())
            or self._reader.info.default_decimal_mark
        )

    def transform_batch(self, batch: Batch, thread_count: int = 1) -> FloatArray:
        """Return the encoded attributes, shape (attribute_count, row_count)."""
        values = np.empty((len(self.column_names), batch.row_count))
        if not batch.row_count:
            return values
        encoders = {
            "categorical": self._encode_categories,
            "numeric": self._encode_numbers,
            "date": self._encode_dates,
            "time": self._encode_times,
        }

        def encode_column(index: int) -> None:
            attribute = self._schema.attributes[index]
            parser = ColumnParser(batch, self.column_names[index], self._reader.options)
            values[index] = encoders[attribute.kind](parser, attribute)

        map_parallel(encode_column, range(len(values)), thread_count)
        self._is_first_batch = False
        return values

    def encode_targets(self, batch: Batch, name: str, unit: str | None) -> FloatArray:
        """Return the regression target `name`, whose unit must be `unit` if any. NaN is missing."""
        attribute = Attribute(name, "numeric", unit=unit, scale="percent" if unit == "%" else None)
        values = self._encode_numbers(ColumnParser(batch, name, self._reader.options), attribute)
        validate_targets(values, batch, name)
        return values + 0.0

    def encode_weights(self, batch: Batch, name: str, kind: WeightKind | None) -> FloatArray:
        """Return the weights in the column `name`, which may be 0. `kind` is `None` if unknown."""
        parser = ColumnParser(batch, name, self._reader.options)
        weights = self._encode_numbers(parser, Attribute(name, "numeric"))
        validate_weights(weights, batch, name, kind)
        return weights

    def _encode_categories(self, parser: ColumnParser, attribute: Attribute) -> FloatArray:
        cells = parser.dictionary[0].to_pylist()
        encode_cell = self._schema.category_encoders[attribute.name].encode_cell
        codes = np.fromiter(map(encode_cell, cells), np.float64, len(cells))
        if (unseen_mask := codes == UNSEEN_CODE).any():
            example = clean_cell(cells[int(unseen_mask.argmax())])
            row_count = int(parser.row_counts[unseen_mask].sum())
            unseen = UnseenValues(int(parser.batch.lines[0]), example, row_count)
            with self._lock:
                if earlier := self.unseen_values.get(attribute.name):
                    unseen = min(earlier, unseen)._replace(row_count=earlier.row_count + row_count)
                self.unseen_values[attribute.name] = unseen
        values: FloatArray = codes[parser.indices]
        return values

    def _check_format(self, parser: ColumnParser, style: str, option: str) -> None:
        """Raise if another batch of this column had another mark or date order than `style`."""
        line = int(parser.batch.lines[0])
        other_format, other_line = self._styles.setdefault(parser.name, (style, line))
        if other_format != style:
            raise DataError(
                "format_changed",
                location=parser.batch.table.get_location(max(line, other_line)),
                column=parser.name,
                parameter=option,
            )

    def _find_table_mark(self, parser: ColumnParser) -> DecimalMark | None:
        """Return the mark that the model's other numeric columns prove in this table."""
        others = self._schema.numeric_names - {parser.name}
        sampled = (mark for name, mark in self._sample_marks.items() if name in others)
        batched = (
            self._find_unambiguous_mark(column)
            for name, column in parser.batch.columns.items()
            if name in others and not isinstance(column, TypedColumn)
        )
        return numbers.find_majority_mark(sampled) or numbers.find_majority_mark(batched)

    def _choose_mark(self, parser: ColumnParser) -> DecimalMark:
        """Follow the column, else the table's other numbers, else the model, else the separator."""
        if parser.options.decimal:
            return parser.options.decimal
        trained_mark = self._schema.decimal_mark
        assumed = self._first_marks.get(parser.name) or self._find_table_mark(parser)
        if assumed is None and numbers.detect_decimal_mark(parser.text) is None:
            others = (mark for name, mark in self._sample_marks.items() if name != parser.name)
            assumed = numbers.find_majority_mark(others)
            # A column that the model has never seen may hold times or versions: 10.30, 1.2.
            if assumed and assumed != self._reader.info.default_decimal_mark == trained_mark:
                raise DataError(
                    "ambiguous_decimal_mark",
                    **parser.locate_cell(arrow.match_pattern(parser.cells, "[.,]")),
                )
        mark = numbers.choose_decimal_mark(
            parser.text, assumed or self._assumed_mark, trained_mark is not None
        )
        if self._is_first_batch:
            self._first_marks[parser.name] = mark
        self._check_format(parser, mark, "decimal")
        return mark

    def _encode_numbers(self, parser: ColumnParser, attribute: Attribute) -> FloatArray:
        units = []
        if (values := parser.get_typed_values("numeric")) is None:
            values = parser.parse_numbers(
                self._choose_mark(parser) if numbers.has_separators(parser.text) else "."
            )
            units = numbers.find_units(parser.text)
        for unit in units:
            if attribute.expected_unit not in (None, unit):
                raise DataError(
                    "unit_mismatch",
                    unit=unit,
                    expected=attribute.expected_unit,
                    **parser.locate_cell(arrow.match_pattern(parser.cells, f"[{unit}]")),
                )
        if attribute.scale == "percent" and numbers.detect_scale(units, values) == "fraction":
            raise DataError(
                "expected_percentages",
                **parser.locate_cell(arrow.match_pattern(parser.cells, r"\d")),
            )
        if attribute.scale == "fraction" and "%" in units:
            raise DataError(
                "expected_fractions", **parser.locate_cell(arrow.match_pattern(parser.cells, "%"))
            )
        return values

    def _encode_times(self, parser: ColumnParser, attribute: Attribute) -> FloatArray:
        parsed, _ = parser.parse_dates(None, "time")
        return parser.validate_dates(parsed, "time")

    def _encode_dates(self, parser: ColumnParser, attribute: Attribute) -> FloatArray:
        if (values := parser.get_typed_values("date")) is not None:
            return values
        given_format, notation = parser.options.date_format, attribute.notation or "date"
        if date_format := given_format or self._schema.date_format:
            parsed = parser.parse_formatted_dates(date_format)
            # A given format may be meant for another column, and the model's for another file.
            if not (np.isnan(parsed.values).all() if given_format else parsed.invalid_mask.any()):
                return parser.validate_dates(parsed, notation)
        parsed, order = parser.parse_dates(
            self._first_orders.get(parser.name) or attribute.date_order, notation
        )
        values = parser.validate_dates(parsed, notation)
        if order:
            if self._is_first_batch:
                self._first_orders[parser.name] = order
            self._check_format(parser, order, "date_format")
        return values
