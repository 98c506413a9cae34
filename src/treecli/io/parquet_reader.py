"""The `TableReader` for Parquet files."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from treecli.errors import DataError
from treecli.filesystem import is_regular_file
from treecli.io.arrow_columns import (
    PERIOD_EXTENSION,
    format_periods,
    is_text_type,
    list_ordered_levels,
)
from treecli.io.arrow_reader import ArrowReader, ReadRequest, TableSlice
from treecli.io.cells import is_number_like
from treecli.io.dataframe import name_columns
from treecli.io.reader import TableInfo
from treecli.io.source import ByteSource
from treecli.options import MAX_EXPANDED_BYTES
from treecli.schema import IgnoreReason

_BUFFER_BYTES = 1 << 16


def _find_index_columns(schema: pa.Schema) -> list[str]:
    """Return the fields in which pandas stored a DataFrame's index."""
    match json.loads((schema.metadata or {}).get(b"pandas", "{}")):
        case {"index_columns": list(names)}:
            return [name for name in names if isinstance(name, str)]
    return []


def _restore_periods(table: pa.Table) -> pa.Table:
    """Convert pandas periods to text. Arrow reads them as integers if their type is unknown."""
    for index, field in enumerate(table.schema):
        metadata = field.metadata or {}
        if metadata.get(b"ARROW:extension:name") == PERIOD_EXTENSION.encode():
            text = format_periods(table[index], metadata[b"ARROW:extension:metadata"])
            table = table.set_column(index, field.name, text)
    return table


class ParquetReader(ArrowReader):
    """Streams a regular file, reading only the requested columns. Any other source is buffered."""

    def __init__(self, source: ByteSource, request: ReadRequest) -> None:
        self._name = source.name
        self._content: str | pa.Buffer = source.path
        if source.is_gzipped or not is_regular_file(source.path):
            self._content = pa.py_buffer(source.read_bytes(MAX_EXPANDED_BYTES))
        source.finish_digest()
        with self._open_file() as file:
            self._schema, row_count = file.schema_arrow, file.metadata.num_rows
            index_columns = _find_index_columns(self._schema)
        if not len(self._schema):
            raise DataError("empty_file", path=source.name)
        names = name_columns(self._schema.names, source.name)
        self._fields = dict(zip(names, self._schema, strict=True))
        ignored: dict[str, IgnoreReason] = {
            name: "nested" if pa.types.is_nested(field.type) else "index"
            for name, field in self._fields.items()
            if pa.types.is_nested(field.type) or field.name in index_columns
        }
        info = TableInfo(
            source.name, names, has_lines=False, has_schema=True, ignored_columns=ignored
        )
        super().__init__(source, request, info, self._schema.types, row_count)
        self.info = replace(
            self.info,
            categorical_columns=frozenset(filter(self._is_categorical, names)),
            ordered_columns={
                name: list_ordered_levels(self._sample[0][name], name)
                for name, field in self._fields.items()
                if pa.types.is_dictionary(field.type) and field.type.ordered
            },
        )

    def _is_categorical(self, name: str) -> bool:
        """Return whether a column is a dictionary, or text that looks like numbers."""
        kind = self._fields[name].type
        if not is_text_type(kind):
            return bool(pa.types.is_dictionary(kind))
        cells = [cell for cell in self.get_sample(name) if cell]
        return 2 * sum(map(is_number_like, cells)) > len(cells)

    @contextmanager
    def _open_file(self) -> Iterator[pq.ParquetFile]:
        content = self._content
        try:
            with (
                pa.OSFile(content) if isinstance(content, str) else pa.BufferReader(content)
            ) as stream:
                yield pq.ParquetFile(
                    stream,
                    buffer_size=_BUFFER_BYTES,
                    pre_buffer=False,
                    page_checksum_verification=True,
                )
        except (pa.ArrowException, OSError, ValueError) as error:
            reason = str(error).strip().rstrip(".")
            raise DataError("file_corrupt", path=self._name, reason=reason) from error

    def _read_slices(self, column_names: Sequence[str], max_rows: int) -> Iterator[TableSlice]:
        fields, start = [self._fields[name] for name in column_names], 1
        field_names = [field.name for field in fields]
        # Threads decode a whole table's columns. A stream's threads work on its batches instead.
        use_threads = self._request.thread_count > 1 and max_rows >= self._row_count
        with self._open_file() as file:
            for batch in file.iter_batches(max_rows, columns=field_names, use_threads=use_threads):
                batch.validate(full=True)
                table = pa.Table.from_batches([batch.select(field_names)])
                table = _restore_periods(table).rename_columns(column_names)
                yield (
                    table.replace_schema_metadata(self._schema.metadata),
                    np.arange(start, start := start + len(batch)),
                )
        if start == 1:
            empty = [pa.nulls(0, field.type) for field in fields]
            yield pa.Table.from_arrays(empty, list(column_names)), np.arange(0)
