"""Reading of a whole text table in about the memory of its dataset.

The first batch decides how each column is held. Plain numbers are parsed batch by batch into the
matrix that becomes `Dataset.values`, and repetitive text is dictionary-encoded. If a later cell is
not a plain number, that column is read again as text, so the result never depends on the guess.
"""

import threading
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa

from treecli.arrays import FloatArray, IntArray
from treecli.errors import DataError
from treecli.io import arrow
from treecli.io.reader import (
    Batch,
    Column,
    RereadableReader,
    Rereader,
    TableReader,
    TypedColumn,
    take_column,
    to_text,
)
from treecli.io.source import BLOCK_BYTES
from treecli.options import MAX_ROWS, DecimalMark, ReadOptions
from treecli.preprocessing import numbers
from treecli.preprocessing.compact_columns import DictionaryColumn, NumberColumn
from treecli.preprocessing.targets import MAX_INTEGER_CLASSES

# A wider table has so few rows in a batch that the overhead per column would dominate.
_MAX_COLUMNS = 400
_MAX_DICTIONARY_FRACTION = 0.25
_CAPACITY_MARGIN = 1.02
_GROWTH_FACTOR = 1.25


class _MatrixBuilder:
    """A matrix with a row for each of `names`, which grows in place as batches are appended."""

    def __init__(self, names: Sequence[str], capacity: int) -> None:
        self._indices = {name: index for index, name in enumerate(names)}
        self._buffer = np.empty(len(names) * capacity)
        self._capacity, self._row_count = capacity, 0
        self._used_indices: set[int] = set()

    def append_batch(self, columns: Mapping[str, FloatArray], row_count: int) -> None:
        """Append `row_count` table rows. A name that `columns` lacks keeps undefined values."""
        if self._row_count + row_count > self._capacity:
            self._set_capacity(int(_GROWTH_FACTOR * self._row_count) + row_count)
        for name in columns.keys() & self._indices.keys():
            self._used_indices.add(index := self._indices[name])
            start = index * self._capacity + self._row_count
            self._buffer[start : start + row_count] = columns[name]
        self._row_count += row_count

    def _set_capacity(self, capacity: int) -> None:
        """Reallocate the buffer, of which no view exists before `build_matrix`."""
        size, is_growing = len(self._indices) * capacity, capacity > self._capacity
        if is_growing:
            self._buffer.resize(size, refcheck=False)
        for index in sorted(self._used_indices, reverse=is_growing):
            source, destination = index * self._capacity, index * capacity
            self._buffer[destination : destination + self._row_count] = self._buffer[
                source : source + self._row_count
            ]
        self._buffer.resize(size, refcheck=False)
        self._capacity = capacity

    def build_matrix(self) -> FloatArray:
        """Return the contiguous matrix, shape (name_count, row_count), and end the appending."""
        self._set_capacity(self._row_count)
        return self._buffer.reshape(len(self._indices), self._row_count)


@dataclass
class LoadedTable:
    """All the rows of a table.

    Attributes:
        matrix: If set, it has a row for each of `matrix_names`, and the `NumberColumn`s of those
            names in `batch` are views of it. Its other rows are undefined.
    """

    batch: Batch
    matrix: FloatArray | None = None
    matrix_names: Sequence[str] = ()

    def keep_rows(self, indices: IntArray) -> None:
        """Drop the rows that are not at the ascending `indices`, copying one column at a time."""
        columns = self.batch.columns
        if self.matrix is not None:
            shape = len(self.matrix), len(indices)
            self.matrix = self.matrix.reshape(-1)[: shape[0] * shape[1]].reshape(shape)
        # In this order, a row of the matrix overwrites only rows that have been moved.
        for index, name in enumerate(dict.fromkeys([*self.matrix_names, *columns])):
            if name not in columns:
                continue
            column = take_column(columns[name], indices)
            if (
                isinstance(column, NumberColumn)
                and self.matrix is not None
                and index < len(self.matrix)
            ):
                self.matrix[index] = column.values
                column = replace(column, values=self.matrix[index])
            columns[name] = column
        self.batch.lines = self.batch.lines[indices]

    def allocate_values(self, names: Sequence[str]) -> FloatArray:
        """Return a matrix for the encoded columns `names`, reusing `matrix` if it has them."""
        if self.matrix is not None and names == self.matrix_names:
            return self.matrix
        return np.empty((len(names), self.batch.row_count))


@dataclass
class _CompactBatch:
    lines: IntArray
    records: list[arrow.StringArray | pa.Table]
    numbers: dict[str, FloatArray] = field(default_factory=dict)
    dictionaries: dict[str, DictionaryColumn] = field(default_factory=dict)
    texts: dict[str, arrow.TextColumn] = field(default_factory=dict)


class _TableLoader:
    """Reads the columns `names`. The arguments are those of `load_table`."""

    def __init__(
        self,
        reader: RereadableReader,
        reread: Rereader,
        options: ReadOptions,
        names: Sequence[str],
        text_names: Collection[str],
        target: str | None,
    ) -> None:
        self._reader, self._options, self._names = reader, options, names
        self._reread, self._text_names, self._target = reread, text_names, target
        self._mark = options.decimal or reader.info.default_decimal_mark
        self._estimated_row_count = 0
        self._heads: dict[str, arrow.TextColumn] = {}
        self._marks: dict[str, DecimalMark | None] = {}
        self._dictionary_names: set[str] = set()
        self._float_names: Collection[str] = ()
        self._failed_names: set[str] = set()
        self._texts: dict[str, Column] = {}
        self._lock = threading.Lock()

    def _proves_mark(self, text: arrow.TextColumn) -> bool:
        """Return whether the first batch, `text`, is enough to give its column the table's mark."""
        if numbers.detect_decimal_mark(text) != self._mark:
            return False
        if self._mark == self._reader.info.default_decimal_mark:
            return True
        required = numbers.compute_required_evidence(
            self._estimated_row_count, has_model_format=False
        )
        return self._reader.source.size > 0 and numbers.has_evidence(text, self._mark, required)

    def _plan_numbers(self, name: str, text: arrow.TextColumn) -> bool:
        """Hold the column as numbers if its first batch, `text`, shows how all will be parsed."""
        mark = self._mark if numbers.has_separators(text) else None
        values = self._parse_numbers(text, mark)
        if values is None or np.isnan(values).all():
            return False
        may_be_classes = name == self._target and self._options.task != "regression"
        if may_be_classes and (self._options.task or len(np.unique(values)) <= MAX_INTEGER_CLASSES):
            return False
        if mark and not (self._options.decimal or self._proves_mark(text)):
            return False
        self._heads[name], self._marks[name] = text, mark
        return True

    def _plan_columns(self, batch: Batch) -> None:
        block_count = max(1, _CAPACITY_MARGIN * self._reader.source.size / BLOCK_BYTES)
        self._estimated_row_count = min(int(block_count * batch.row_count), MAX_ROWS)
        texts = {name: to_text(column) for name, column in batch.columns.items()}
        if not self._options.decimal:
            marks = map(numbers.detect_decimal_mark, texts.values())
            self._mark = numbers.find_majority_mark(marks) or self._mark
        for name, text in texts.items():
            if name not in self._text_names and self._plan_numbers(name, text):
                continue
            if len(arrow.encode_dictionary(text)[0]) <= _MAX_DICTIONARY_FRACTION * len(text):
                self._dictionary_names.add(name)
        # The parser would lose the leading zeros of integers, and read a marker such as -999.
        if not self._options.missing:
            fractional_names = [name for name, mark in self._marks.items() if mark]
            self._float_names = self._reader.request_floats(fractional_names, self._mark)

    def _parse_numbers(self, text: arrow.TextColumn, mark: DecimalMark | None) -> FloatArray | None:
        """Return the numbers, or `None` unless `text` is a valid `NumberColumn` with `mark`."""
        if mark is None and numbers.has_separators(text):
            return None
        values = numbers.parse_plain_numbers(text, mark or ".", self._options.missing)
        if values is None or mark:
            return values
        is_code = (
            numbers.match_leading_zeros(text).any()
            or (np.abs(values) >= arrow.MAX_EXACT_INTEGER).any()
        )
        return None if is_code else values

    def _compact_batch(self, batch: Batch) -> _CompactBatch:
        result = _CompactBatch(batch.lines, batch.records if self._reader.keep_records else [])
        if not batch.row_count:
            return result
        if batch.lines[-1] <= np.iinfo(np.int32).max:
            result.lines = batch.lines.astype(np.int32)
        if not self._estimated_row_count:
            self._plan_columns(batch)
        for name, column in batch.columns.items():
            if name in self._dictionary_names:
                result.dictionaries[name] = DictionaryColumn.from_text(to_text(column))
            elif name not in self._marks:
                result.texts[name] = to_text(column)
            elif name not in self._failed_names:
                if isinstance(column, TypedColumn):
                    values = column.values if name in self._float_names else None
                else:
                    values = self._parse_numbers(to_text(column), self._marks[name])
                if values is None:
                    self._failed_names.add(name)
                else:
                    result.numbers[name] = values
        return result

    def _reread_columns(self, names: Sequence[str], lines: IntArray) -> dict[str, Column]:
        batch = self._reread(names, int(lines[-1]))
        if not np.array_equal(batch.lines, lines):
            raise DataError("table_changed_while_reading", table=self._reader.info.name)
        return batch.columns

    def _reread_text(self, name: str, lines: IntArray) -> arrow.TextColumn:
        """Return a `NumberColumn`'s text. The first call reads that of all, to bound the cost."""
        with self._lock:
            self._texts = self._texts or self._reread_columns(list(self._marks), lines)
        return to_text(self._texts[name])

    def load_table(self, attribute_names: Sequence[str]) -> LoadedTable:
        table, parts, row_count = self._reader.info, [], 0
        groups = attribute_names, [name for name in self._names if name not in attribute_names]
        builders: list[_MatrixBuilder] = []
        for part in self._reader.map_batches(self._names, self._compact_batch):
            if not len(part.lines):
                continue
            if (row_count := row_count + len(part.lines)) > MAX_ROWS:
                raise DataError("too_many_rows", table=table.name, limit=MAX_ROWS)
            if not builders:
                builders = [_MatrixBuilder(names, self._estimated_row_count) for names in groups]
            for builder in builders:
                builder.append_batch(part.numbers, len(part.lines))
            part.numbers.clear()
            parts.append(part)
        if not parts:
            return LoadedTable(Batch(table, {}, np.zeros(0, np.int64)))

        lines = np.concatenate([part.lines for part in parts])
        matrices = [builder.build_matrix() for builder in builders]
        rows = dict(zip(chain(*groups), chain(*matrices), strict=True))
        reread = (
            self._reread_columns(sorted(self._failed_names), lines) if self._failed_names else {}
        )
        columns: dict[str, Column] = {}
        for name in self._names:
            if name in reread:
                columns[name] = reread[name]
            elif name in self._marks:
                load_text = partial(self._reread_text, name, lines)
                columns[name] = NumberColumn(
                    rows[name], self._marks[name], self._heads.pop(name), load_text
                )
            elif name in self._dictionary_names:
                columns[name] = DictionaryColumn.from_parts(
                    [part.dictionaries.pop(name) for part in parts]
                )
            else:
                chunks = [chunk for part in parts for chunk in part.texts.pop(name).chunks]
                columns[name] = pa.chunked_array(chunks, pa.string())
        records = [records for part in parts for records in part.records]
        return LoadedTable(Batch(table, columns, lines, records), matrices[0], attribute_names)


def load_table(
    reader: TableReader,
    options: ReadOptions,
    names: Sequence[str],
    *,
    attribute_names: Sequence[str],
    text_names: Collection[str],
    target: str | None,
) -> LoadedTable:
    """Read the columns `names`. The keyword arguments are hints, which affect only the cost.

    Args:
        attribute_names: The columns that are expected to form the dataset, in its order.
        text_names: The columns whose text will be needed, even if they hold numbers.
        target: The expected target, whose text will be needed unless it is a quantity.
    """
    if (
        isinstance(reader, RereadableReader)
        and len(names) <= _MAX_COLUMNS
        and not 0 < reader.source.size <= BLOCK_BYTES
        and (reread := reader.prepare_reread())
    ):
        return _TableLoader(reader, reread, options, names, text_names, target).load_table(
            attribute_names
        )
    return LoadedTable(reader.read_columns(names))
