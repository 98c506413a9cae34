"""Selection of the writer of a scored table, and the writers of rows that are Arrow tables."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, Protocol, cast
lazy import gzip

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import pyarrow.parquet as pq

from treecli.arrays import IntArray
from treecli.errors import DataError, OptionError, TreecliError
from treecli.filesystem import open_output
from treecli.io import arrow
from treecli.io.arrow_columns import format_array
from treecli.io.csv_reader import CsvReader
from treecli.io.csv_writer import Cell, CsvWriter
from treecli.io.reader import FileReader
from treecli.io.source import ByteSource
from treecli.options import DecimalMark, ReadOptions
from treecli.text import escape_pattern
lazy from treecli.io.combined_reader import CombinedReader
lazy from treecli.io.workbook_writer import check_sheet_size, write_workbook

_TYPED_EXTENSIONS = (".xlsx", ".parquet")
_UNSUPPORTED_EXTENSIONS = (".xls", ".xlsm", ".ods", ".arff", ".zip")
_GZIP_LEVEL = 3

# The type of each column that is appended. Floats are probabilities, and "" is a missing cell.
type AddedColumns = Mapping[str, type[str | int | float]]
# Returns a table with numbers and dates in place of the text columns that hold them.
type TypeInference = Callable[[pa.Table], pa.Table]


class TableWriter(Protocol):
    """Writes each of a batch's records followed by one of a few distinct suffixes."""

    def format_suffix(self, cells: Iterable[Cell]) -> Any: ...

    def render_rows(
        self, records: Any, suffixes: Sequence[Any], suffix_indices: IntArray
    ) -> Iterable[Any]:
        """Return the chunks for `write_rows`. It is thread-safe."""

    def write_rows(self, chunks: Iterable[Any]) -> None: ...


def is_typed_output(path: str) -> bool:
    """Return whether the format of `path` has column types."""
    return path.lower().endswith(_TYPED_EXTENSIONS)


def check_output_format(path: str) -> None:
    """Reject an extension under which no program would open what treecli writes."""
    for extension in *_UNSUPPORTED_EXTENSIONS, *(f"{name}.gz" for name in _TYPED_EXTENSIONS):
        if path.lower().endswith(extension):
            raise OptionError("unsupported_table_output", extension=extension)


class _ArrowCsvWriter(CsvWriter):
    """Writes Arrow tables as UTF-8, with the separator of the first file if that is CSV."""

    def __init__(
        self, reader: FileReader, file: BinaryIO, added: AddedColumns, decimal_mark: DecimalMark
    ) -> None:
        first = reader.first if isinstance(reader, CombinedReader) else reader
        header, self._separator = io.StringIO(), ","
        if isinstance(first, CsvReader):
            self._separator = first.layout.separator.replace(" ", ",")
            # Excel needs a byte-order mark to read UTF-8 where it read Windows-1252.
            if first.source.has_bom or first.source.encoding not in (None, "utf-8"):
                header.write("\ufeff")
        else:
            decimal_mark = "."
        csv.writer(header, delimiter=self._separator, lineterminator="\n").writerow(
            reader.info.column_names
        )
        header_reader = CsvReader(
            ByteSource(reader.info.name, "utf-8", content=header.getvalue().encode()),
            ReadOptions(separator=self._separator, header=True),
        )
        super().__init__(header_reader, file, list(added), decimal_mark)

    def _format_column(self, column: pa.ChunkedArray) -> arrow.StringArray:
        text = format_array(column).combine_chunks()
        has_mark = pa.types.is_floating(column.type) or pa.types.is_decimal(column.type)
        return pc.replace_substring(text, ".", self._decimal_mark) if has_mark else text

    def _quote_cells(self, cells: arrow.StringArray) -> arrow.StringArray:
        if not arrow.contains_any(cells, f'"\r\n{self._separator}'.encode()):
            return cells
        pattern = rf'(?s)^(.*["\r\n{escape_pattern(self._separator)}].*)$'
        return pc.replace_substring_regex(pc.replace_substring(cells, '"', '""'), pattern, r'"\1"')

    def render_rows(
        self, records: pa.Table, suffixes: Sequence[bytes], suffix_indices: IntArray
    ) -> Iterable[arrow.StringArray]:
        if not len(records):
            return []
        cells = [self._quote_cells(self._format_column(column)) for column in records]
        lines = pc.binary_join_element_wise(*cells, arrow.from_strings([self._separator])[0])
        return super().render_rows(lines, suffixes, suffix_indices)


def _build_added_array(cells: Sequence[Cell], kind: type[str | int | float]) -> pa.Array:
    present_mask = np.array([cell != "" for cell in cells], np.bool_)
    if kind is str:
        return arrow.mask_nulls(arrow.from_strings(map(str, cells)), present_mask)
    if kind is int:
        values = np.array([int(cell or 0) for cell in cells], np.int64)
        return arrow.from_numpy(values, pa.int64(), present_mask)
    floats = np.array([float(cell or 0) for cell in cells])
    return arrow.from_numpy(floats, pa.float64(), present_mask)


class _TypedWriter:
    """Appends typed columns to Arrow tables, and passes each table to `write_table`."""

    def __init__(self, added: AddedColumns, write_table: Callable[[pa.Table], None]) -> None:
        self._added, self._write_table = added, write_table

    def format_suffix(self, cells: Iterable[Cell]) -> list[Cell]:
        return list(cells)

    def render_rows(
        self, records: pa.Table, suffixes: Sequence[list[Cell]], suffix_indices: IntArray
    ) -> list[pa.Table]:
        for index, (name, kind) in enumerate(self._added.items()):
            distinct = _build_added_array([suffix[index] for suffix in suffixes], kind)
            records = records.append_column(name, arrow.take_cells(distinct, suffix_indices))
        return [records]

    def write_rows(self, chunks: Iterable[pa.Table]) -> None:
        for table in chunks:
            self._write_table(table)


def _concatenate_tables(tables: Sequence[pa.Table]) -> pa.Table:
    """Concatenate tables with the same names. A column whose types differ becomes text."""
    columns = []
    for parts in zip(*(table.columns for table in tables), strict=True):
        if len({part.type for part in parts}) > 1:
            parts = tuple(map(format_array, parts))
        chunks = [chunk for part in parts for chunk in part.chunks]
        columns.append(pa.chunked_array(chunks, parts[0].type))
    return pa.Table.from_arrays(columns, tables[0].column_names)


@contextmanager
def _open_buffered_writer(
    file: BinaryIO, added: AddedColumns, infer_types: TypeInference, is_workbook: bool
) -> Iterator[TableWriter]:
    """Collect the whole table, since a text column's type depends on all its rows."""
    tables: list[pa.Table] = []

    def append_table(table: pa.Table) -> None:
        tables.append(table)
        if is_workbook:
            check_sheet_size(sum(map(len, tables)), table.num_columns)

    yield _TypedWriter(added, append_table)
    whole = _concatenate_tables(tables)
    table = infer_types(whole.drop_columns(list(added)))
    for name in added:
        table = table.append_column(name, whole[name])
    if is_workbook:
        write_workbook(file, table, {name for name, kind in added.items() if kind is float})
    else:
        pq.write_table(table, file)


@contextmanager
def _open_parquet_stream(file: BinaryIO, added: AddedColumns) -> Iterator[TableWriter]:
    """Write a row group for each batch, with the schema of the first."""
    with ExitStack() as stack:
        writer = None

        def write_table(table: pa.Table) -> None:
            nonlocal writer
            if writer is None:
                # A dictionary of floats takes most of the time, and seldom saves space.
                names = [
                    field.name for field in table.schema if not pa.types.is_floating(field.type)
                ]
                writer = stack.enter_context(
                    pq.ParquetWriter(file, table.schema, use_dictionary=names)
                )
            for index, field in enumerate(writer.schema):
                if table.field(index) != field:
                    try:
                        table = table.set_column(index, field, table[index].cast(field.type))
                    except pa.ArrowException as error:
                        raise DataError("files_differ_in_type", column=field.name) from error
            writer.write_table(table)

        yield _TypedWriter(added, write_table)


@contextmanager
def _open_csv_writer(
    file: BinaryIO, reader: FileReader, added: AddedColumns, decimal_mark: DecimalMark
) -> Iterator[TableWriter]:
    writer = (
        CsvWriter(reader, file, list(added), decimal_mark)
        if isinstance(reader, CsvReader)
        else _ArrowCsvWriter(reader, file, added, decimal_mark)
    )
    try:
        yield writer
    except Exception as error:
        if isinstance(error, TreecliError) or not isinstance(error, OSError):
            writer.mark_incomplete()
        raise


@contextmanager
def open_table_writer(
    path: str,
    reader: FileReader,
    added: AddedColumns,
    decimal_mark: DecimalMark,
    infer_types: TypeInference,
) -> Iterator[TableWriter]:
    """Open a writer of the rows of `reader`, in the format of the extension of `path`.

    Args:
        decimal_mark: The mark of the probabilities in a CSV file.
        infer_types: Applied for a typed format, unless the input has a schema.
    """
    extension = Path(path).suffix.lower()
    with ExitStack() as stack:
        file = stack.enter_context(open_output(path))
        if extension == ".gz":
            compressed = gzip.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0)
            file = cast(BinaryIO, stack.enter_context(compressed))
        if extension == ".parquet" and reader.info.has_schema:
            writer = _open_parquet_stream(file, added)
        elif is_typed_output(path):
            convert = (lambda table: table) if reader.info.has_schema else infer_types
            writer = _open_buffered_writer(file, added, convert, extension == ".xlsx")
        else:
            writer = _open_csv_writer(file, reader, added, decimal_mark)
        yield stack.enter_context(writer)
