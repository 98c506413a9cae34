"""The choice of the task, and the encoding of the target column as classes or as numbers."""

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from treecli.arrays import FloatArray, IntArray
from treecli.errors import DataError
from treecli.io import arrow
from treecli.io.cells import is_number_like, parse_formatted_numbers
from treecli.io.reader import Batch
from treecli.messages import Message
from treecli.options import MAX_CLASSES, MAX_TARGET_MAGNITUDE, DecimalMark
from treecli.preprocessing import numbers
from treecli.preprocessing.categories import CategoricalColumn, describe_spellings
from treecli.preprocessing.column_parser import ColumnParser
from treecli.preprocessing.identifiers import MIN_DISTINCT_FRACTION
from treecli.preprocessing.type_inference import MAX_NUMERIC_CATEGORIES
from treecli.schema import AttributeKind

MAX_INTEGER_CLASSES = 256
_MAX_CLASSES_WITHOUT_NOTE = 10
_SAMPLE_ROWS = 4096


@dataclass(frozen=True)
class EncodedTarget:
    """The target of every row, as in `Dataset`. A missing target has the label -1.

    Attributes:
        decimal_mark: The mark that a regression target was parsed with, if any cell has one.
    """

    labels: IntArray
    classes: tuple[str, ...] = ()
    values: FloatArray | None = None
    unit: str | None = None
    decimal_mark: DecimalMark | None = None
    notes: list[Message] = field(default_factory=list)

    def take_rows(self, indices: IntArray) -> EncodedTarget:
        values = None if self.values is None else self.values[indices]
        return replace(self, labels=self.labels[indices], values=values)


def validate_targets(values: FloatArray, batch: Batch, name: str) -> None:
    """Raise at the first of `values`, the column `name` of `batch`, that is infinite or huge."""
    if (invalid_mask := np.abs(values) > MAX_TARGET_MAGNITUDE).any():
        row = int(invalid_mask.argmax())
        raise DataError(
            "target_out_of_range",
            location=batch.table.get_location(batch.lines[row], name),
            column=name,
            value=float(values[row]),
            limit=MAX_TARGET_MAGNITUDE,
        )


def _encode_quantity(parser: ColumnParser) -> EncodedTarget:
    values, units, mark = parser.parse_quantity(Message("regression_target_hint"))
    validate_targets(values, parser.batch, parser.name)
    labels = -np.isnan(values).astype(np.int32)
    return EncodedTarget(labels, (), values + 0.0, next(iter(units), None), mark)


def _has_many_numbers(parser: ColumnParser) -> bool:
    """Detect most large quantities without building a category for each distinct cell."""
    if (values := parser.get_typed_values("numeric")) is None:
        if parser.batch.row_count <= _SAMPLE_ROWS:
            return False
        values = parser.parse_plain_numbers(parser.options.decimal or parser.detected_mark or ".")
    if values is None:
        return False
    sample = values[:: max(1, len(values) // _SAMPLE_ROWS)]
    return len(np.unique(sample[~np.isnan(sample)])) > MAX_INTEGER_CLASSES


def _is_quantity(column: CategoricalColumn, row_count: int) -> bool:
    """Return whether the values are numbers that are too many, or too fine, to be classes."""
    if len(column.values) <= MAX_NUMERIC_CATEGORIES:
        return False
    cells = arrow.from_strings(column.values)
    mark = numbers.detect_decimal_mark(pa.chunked_array([cells])) or "."
    parsed = parse_formatted_numbers(cells, mark)
    return bool(parsed.invalid_mask.mean() < 0.1) and (
        len(column.values) > min(row_count / 4, MAX_INTEGER_CLASSES)
        or not numbers.are_integers(parsed.values)
    )


def _encode_classes(
    parser: ColumnParser, column: CategoricalColumn, is_forced: bool
) -> EncodedTarget:
    if (class_count := len(column.values)) > MAX_CLASSES:
        raise DataError(
            "too_many_target_values",
            table=parser.batch.table.name,
            column=parser.name,
            count=class_count,
            limit=MAX_CLASSES,
            hint=Message("target_hint"),
        )
    notes = describe_spellings(parser.name, column.values, column.aliases)
    if (
        not is_forced
        and class_count > _MAX_CLASSES_WITHOUT_NOTE
        and all(map(is_number_like, column.values))
    ):
        notes.append(Message("numeric_classes", column=parser.name, count=class_count))
    return EncodedTarget((column.cell_codes - 1).take(column.indices), column.values, notes=notes)


def encode_target(parser: ColumnParser, given_kind: AttributeKind | None) -> EncodedTarget:
    """Encode the target for `parser.options.task`, else for the task that its values suggest.

    Args:
        given_kind: The kind that an option gives the column.
    """
    task, table = parser.options.task, parser.batch.table
    if task is None and (given_kind == "categorical" or parser.name in table.categorical_columns):
        task = "classification"
    if task == "regression" or (task is None and _has_many_numbers(parser)):
        return _encode_quantity(parser)
    column = parser.infer_categories()
    row_count = parser.count_rows((column.cell_codes > 0).take(column.indices))
    if _is_quantity(column, row_count):
        if task is None:
            return _encode_quantity(parser)
    elif (
        given_kind is None
        and len(column.values) > MAX_NUMERIC_CATEGORIES
        and len(column.values) >= MIN_DISTINCT_FRACTION * row_count
    ):
        hint = Message("target_hint")
        raise DataError("identifier_target", table=table.name, column=parser.name, hint=hint)
    return _encode_classes(parser, column, is_forced=task is not None)
