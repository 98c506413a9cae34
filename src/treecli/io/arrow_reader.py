"""The base of the readers whose formats declare the types of their columns."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from treecli.arrays import IntArray
from treecli.errors import DataError
from treecli.execution import map_parallel, map_streaming
from treecli.io.arrow_columns import BATCH_ROWS, convert_array, format_array, is_text_type
from treecli.io.reader import SAMPLE_ROWS, Batch, TableInfo
from treecli.io.source import ByteSource
from treecli.messages import Message
from treecli.options import MAX_COLUMNS, MAX_ROWS, ReadOptions

_BATCH_CELLS = 300_000
_MIN_BATCH_ROWS = 512


@dataclass(frozen=True)
class ReadRequest:
    """How to open a file of any format.

    Attributes:
        target: The target's name or number, if known. It helps to tell a header from data.
        expects_no_header: Whether the model was trained on a file without a header.
        keep_records: Whether batches keep their whole rows, for writing them back.
    """

    options: ReadOptions
    thread_count: int = 1
    target: str | None = None
    expects_no_header: bool = False
    keep_records: bool = False


# Some columns of consecutive rows, and the `Batch.lines` of those rows.
type TableSlice = tuple[pa.Table, IntArray]


class ArrowReader(ABC):
    """Reads `row_count` rows as Arrow tables. A batch's records are a table of all the columns."""

    def __init__(
        self,
        source: ByteSource,
        request: ReadRequest,
        info: TableInfo,
        types: Sequence[pa.DataType],
        row_count: int,
    ) -> None:
        if len(info.column_names) > MAX_COLUMNS:
            raise DataError("too_many_columns", table=info.name, limit=MAX_COLUMNS)
        pairs = zip(info.column_names, types, strict=True)
        typed_columns = frozenset(name for name, kind in pairs if not is_text_type(kind))
        self.source, self.options = source, request.options
        self.info = replace(info, typed_columns=typed_columns)
        self._request, self._row_count = request, row_count

    @abstractmethod
    def _read_slices(self, column_names: Sequence[str], max_rows: int) -> Iterator[TableSlice]:
        """Yield at least one slice, each of at most `max_rows` rows."""

    @cached_property
    def _sample(self) -> TableSlice:
        return next(self._read_slices(self.info.column_names, SAMPLE_ROWS))

    def get_sample(self, column_name: str) -> list[str]:
        return list(format_array(self._sample[0][column_name]).to_pylist())

    def get_sample_lines(self) -> list[int]:
        return list(self._sample[1].tolist())

    def get_notes(self) -> list[Message]:
        return []

    def _select_columns(self, column_names: Sequence[str]) -> Sequence[str]:
        return self.info.column_names if self._request.keep_records else column_names

    def _build_batch(
        self, table_slice: TableSlice, column_names: Sequence[str], thread_count: int
    ) -> Batch:
        table, lines = table_slice
        columns = map_parallel(
            lambda name: convert_array(table[name], name), column_names, thread_count
        )
        records = [table] if self._request.keep_records else []
        return Batch(self.info, dict(zip(column_names, columns, strict=True)), lines, records)

    def map_batches[Result](
        self, column_names: Sequence[str], function: Callable[[Batch], Result]
    ) -> Iterator[Result]:
        def process_slice(table_slice: TableSlice) -> Result:
            return function(self._build_batch(table_slice, column_names, 1))

        selected = self._select_columns(column_names)
        max_rows = min(BATCH_ROWS, max(_MIN_BATCH_ROWS, _BATCH_CELLS // max(1, len(selected))))
        slices = self._read_slices(selected, max_rows)
        yield process_slice(next(slices))
        yield from map_streaming(process_slice, slices, self._request.thread_count)

    def read_columns(self, column_names: Sequence[str]) -> Batch:
        if self._row_count > MAX_ROWS:
            raise DataError("too_many_rows", table=self.info.name, limit=MAX_ROWS)
        slices = self._read_slices(self._select_columns(column_names), max(1, self._row_count))
        tables, lines = zip(*slices, strict=True)
        whole = pa.concat_tables(tables), np.concatenate(lines)
        return self._build_batch(whole, column_names, self._request.thread_count)


class MemoryReader(ArrowReader):
    """Reads a table that has already been parsed. `notes` describe what the parser skipped."""

    def __init__(
        self,
        source: ByteSource,
        request: ReadRequest,
        info: TableInfo,
        whole: TableSlice,
        notes: Sequence[Message] = (),
    ) -> None:
        (self._table, self._lines), self._notes = whole, notes
        super().__init__(source, request, info, self._table.schema.types, len(self._lines))

    def get_notes(self) -> list[Message]:
        return list(self._notes)

    def _read_slices(self, column_names: Sequence[str], max_rows: int) -> Iterator[TableSlice]:
        table = self._table.select(column_names)
        for start in range(0, max(1, len(self._lines)), max_rows):
            yield table.slice(start, max_rows), self._lines[start : start + max_rows]
