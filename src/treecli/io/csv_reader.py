"""The `TableReader` for CSV files. Every cell is read as text, so 007 and NA are preserved."""

import codecs
import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import batched, chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from treecli.errors import DataError
from treecli.execution import map_streaming
from treecli.filesystem import is_regular_file
from treecli.io import arrow
from treecli.io.arrow_columns import to_floats
from treecli.io.cells import clean_cell
from treecli.io.csv_layout import HEAD_BYTES, CsvLayout, detect_layout
from treecli.io.csv_records import (
    Records,
    build_decoding_error,
    find_merged_rows,
    parse_cells,
    read_records,
)
from treecli.io.reader import Batch, Column, Rereader, TableInfo, TypedColumn, to_text
from treecli.io.row_filter import RowFilter
from treecli.io.source import ByteSource
from treecli.messages import Message
from treecli.names import match_name
from treecli.options import MAX_ROWS, DecimalMark, ReadOptions
from treecli.schema import NULL_WORDS, list_missing_variants

_MIN_CHUNK_ROWS = 10_000
_MAX_CONCATENATED_CHUNKS = 24
# Totals, footnotes and blank rows at the end of a file are recognised within this many rows.
_MAX_TRAILER_ROWS = 50
_MAX_PENDING_BLOCKS = 3
_MAX_RETAINED_STREAM_BLOCKS = 8
_MISSING_NUMBERS = list_missing_variants()


def _name_columns(header: list[str]) -> tuple[list[str], dict[str, tuple[int, int]]]:
    """Return unique column names, and the first two column numbers of each repeated name."""
    cells = [clean_cell(cell) or f"column {number}" for number, cell in enumerate(header, 1)]
    used, names = set(cells), []
    first_numbers: dict[str, int] = {}
    suffixes: dict[str, int] = {}
    repeated: dict[str, tuple[int, int]] = {}
    for number, cell in enumerate(cells, 1):
        name = cell
        if first_numbers.setdefault(cell, number) != number:
            repeated.setdefault(cell, (first_numbers[cell], number))
            while name in used:
                suffixes[cell] = suffixes.get(cell, 1) + 1
                name = f"{cell} ({suffixes[cell]})"
            used.add(name)
        names.append(name)
    return names, repeated


def _build_table_info(layout: CsvLayout, path: str) -> TableInfo:
    """Name each column by its header cell, or by its number if that is empty."""
    names, repeated = _name_columns(layout.header)
    declared = layout.declarations

    def get_names(indices: Iterable[int]) -> frozenset[str]:
        return frozenset(names[index] for index in indices if index < len(names))

    return TableInfo(
        path,
        names,
        default_decimal_mark="," if layout.separator == ";" else ".",
        unnamed_columns=get_names(
            index
            for index, cell in enumerate(layout.header)
            if not (clean_cell(cell) and layout.header_line)
        ),
        quoted_columns=get_names(layout.find_quoted_columns()),
        categorical_columns=get_names(declared.categorical),
        numeric_columns=get_names(declared.numeric),
        ignored_columns=dict.fromkeys(
            get_names([0] if layout.has_row_names else declared.metadata), "metadata"
        ),
        declared_target=None if declared.target is None else names[declared.target],
        header_line=layout.header_line,
        repeated_names=repeated,
    )


def _remove_inner_boms(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Remove the byte-order marks that concatenated files have at the start of a line."""
    for block in blocks:
        if codecs.BOM_UTF8[:1] in block:
            block = block.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
        yield block


def _clear_lines(blocks: Iterator[bytes], line_count: int) -> Iterator[bytes]:
    """Empty the first lines of the first block, so that a title's quotes are not parsed."""
    *titles, rest = re.split(rb"\r\n?|\n", next(blocks, b""), maxsplit=line_count)
    yield b"\n" * len(titles) + rest
    yield from blocks


class CsvReader:
    """Reads `source` in batches.

    Args:
        target: The target's name or number, if known. It helps to tell a header from data.
        expects_no_header: Whether the model was trained on a file without a header.
        keep_records: Whether `read_columns` keeps each row's text, for writing it back.
    """

    def __init__(
        self,
        source: ByteSource,
        options: ReadOptions,
        thread_count: int = 1,
        *,
        target: str | None = None,
        expects_no_header: bool = False,
        keep_records: bool = False,
    ) -> None:
        self.source, self.options = source, options
        self._thread_count, self.keep_records = thread_count, keep_records
        blocks = _remove_inner_boms(source.read_blocks())
        try:
            first_block = next(blocks, b"")
        except UnicodeError as error:
            raise build_decoding_error(error, source.name, 1) from error
        head = first_block[: first_block.find(b"\n", HEAD_BYTES) + 1 or None]
        self.layout = detect_layout(head, source.name, options, target, expects_no_header)
        self.info = _build_table_info(self.layout, source.name)
        if target and (name := match_name(target, self.info.column_names)):
            self.info.check_unique_name(name)
        self._blocks = chain([first_block], blocks)
        self._column_indices = {name: index for index, name in enumerate(self.info.column_names)}
        self.sample_rows = [
            row for row in self.layout.sample if len(row.cells) == len(self._column_indices)
        ]
        self._row_filter = self._create_row_filter()
        # A stream cannot be reopened to verify a totals row, so a short one is retained.
        self._retained: list[Records] | None = None if is_regular_file(source.path) else []
        self._max_retained_blocks: float = _MAX_RETAINED_STREAM_BLOCKS
        self._float_names: frozenset[str] = frozenset()
        self._decimal_mark: DecimalMark = "."

    def get_sample(self, column_name: str) -> list[str]:
        index = self._column_indices[column_name]
        return [row.cells[index] for row in self.sample_rows]

    def get_sample_lines(self) -> list[int]:
        return [row.first_line for row in self.sample_rows]

    def get_notes(self) -> list[Message]:
        notes = self._row_filter.get_notes()
        if (encoding := self.source.encoding) and not codecs.lookup(encoding).name.startswith(
            "utf-8"
        ):
            notes.append(Message("table_encoding", encoding=encoding))
        renamed = [
            name
            for name, cell in zip(self.info.column_names, self.layout.header, strict=True)
            if clean_cell(cell) not in ("", name)
        ]
        if renamed:
            notes.append(Message("renamed_columns", names=renamed, count=len(renamed)))
        return notes

    def map_batches[Result](
        self, column_names: Sequence[str], function: Callable[[Batch], Result]
    ) -> Iterator[Result]:
        def process_block(block: tuple[Records, bool]) -> Result:
            records = self._row_filter.filter_records(*block)
            columns = self._parse_typed_columns(records, column_names)
            return function(Batch(self.info, columns, records.lines, [records.texts]))

        blocks = self._read_marked_blocks()
        for records, is_last in blocks:
            yield process_block((records, is_last))
            if len(records.lines) and not is_last:
                yield from map_streaming(process_block, blocks, self._thread_count)
        self._retained = None

    def read_columns(self, column_names: Sequence[str]) -> Batch:
        return self._concatenate_batches(
            column_names, self.map_batches(column_names, lambda batch: batch)
        )

    def prepare_reread(self) -> Rereader:
        self._max_retained_blocks = math.inf
        return partial(self._reread_columns, self._retained)

    def request_floats(self, column_names: Collection[str], mark: DecimalMark) -> Collection[str]:
        self._float_names, self._decimal_mark = frozenset(column_names), mark
        return self._float_names

    def _reread_columns(
        self, retained: list[Records] | None, column_names: Sequence[str], last_line: int
    ) -> Batch:
        def parse_batch(records: Records) -> Batch:
            return Batch(self.info, self._parse_columns(records, column_names), records.lines)

        blocks = self._reread_records(retained, last_line + 1)
        return self._concatenate_batches(
            column_names, map_streaming(parse_batch, blocks, self._thread_count)
        )

    def _concatenate_batches(self, column_names: Sequence[str], batches: Iterable[Batch]) -> Batch:
        chunks: dict[str, list[arrow.StringArray]] = {name: [] for name in column_names}
        lines, records, row_count = [], [], 0
        for batch in batches:
            for name, column in batch.columns.items():
                chunks[name] += to_text(column).chunks
            lines.append(batch.lines)
            records += batch.records if self.keep_records else []
            if (row_count := row_count + batch.row_count) > MAX_ROWS:
                raise DataError("too_many_rows", table=self.info.name, limit=MAX_ROWS)
        # A wide table has few rows in each block, and later steps have an overhead per chunk.
        group_size = _MIN_CHUNK_ROWS * len(lines) // max(1, row_count)
        group_size = min(max(1, group_size), _MAX_CONCATENATED_CHUNKS)
        columns: dict[str, Column] = {}
        for name in column_names:
            groups = batched(chunks.pop(name), group_size, strict=False)
            merged = [group[0] if len(group) == 1 else pa.concat_arrays(group) for group in groups]
            columns[name] = pa.chunked_array(merged, pa.string())
        return Batch(self.info, columns, np.concatenate(lines), records)

    def _create_row_filter(self) -> RowFilter:
        return RowFilter(self.layout, self.info.column_names, self._read_preceding_rows)

    def _read_body(self, blocks: Iterator[bytes]) -> Iterator[Records]:
        """Yield the records below the header."""
        layout, width = self.layout, len(self.info.column_names)
        if title_count := (self.options.header_row or 1) - 1:
            blocks = _clear_lines(blocks, title_count)
        blocks = layout.dialect.convert_blocks(blocks)
        for records in read_records(blocks, self.info.name, layout.separator):
            start = int(np.searchsorted(records.lines, layout.first_line))
            body = Records(records.texts[start:], records.lines[start:])
            if not self.options.quote and (line := find_merged_rows(body, layout.separator, width)):
                raise DataError("quote_spans_rows", location=self.info.get_location(line))
            yield body

    def _read_marked_blocks(self) -> Iterator[tuple[Records, bool]]:
        """Yield each block's records, and whether it is the last, which has the whole trailer."""
        pending: list[Records] = []
        body = self._read_body(self._blocks)
        for records in self._row_filter.remove_subtotals(body, self._parse_columns):
            if self._retained is not None:
                self._retained.append(records)
                if len(self._retained) > self._max_retained_blocks:
                    self._retained = None
            pending.append(records)
            max_pending = 1 if len(records.lines) >= _MAX_TRAILER_ROWS else _MAX_PENDING_BLOCKS
            while len(pending) > max_pending:
                yield pending.pop(0), False
        if len(pending) > 1:
            texts = pa.concat_arrays([records.texts for records in pending])
            yield Records(texts, np.concatenate([records.lines for records in pending])), True
        elif pending:
            yield pending[0], True

    def _read_preceding_rows(
        self, column_names: list[str], line: int
    ) -> Iterator[dict[str, arrow.TextColumn]]:
        """Read some columns of the data rows above `line` again."""
        return (
            self._parse_columns(records, column_names)
            for records in self._reread_records(self._retained, line)
        )

    def _reread_records(self, retained: list[Records] | None, line: int) -> Iterator[Records]:
        """Yield the data rows above `line`, from the `retained` blocks or else from the file."""
        blocks: Iterable[Records] | None = retained
        if blocks is None:
            if not is_regular_file(self.source.path):
                raise DataError("unverifiable_totals", location=self.info.get_location(line))
            source = ByteSource(self.source.path, self.source.encoding)
            blocks = self._create_row_filter().remove_subtotals(
                self._read_body(_remove_inner_boms(source.read_blocks())), self._parse_columns
            )
        row_filter = self._create_row_filter()
        for records in blocks:
            if len(indices := np.flatnonzero(records.lines < line)):
                is_whole = len(indices) == len(records.lines)
                yield row_filter.filter_records(
                    records if is_whole else records.take_rows(indices), is_last=False
                )

    def _parse_typed_columns(
        self, records: Records, column_names: Sequence[str]
    ) -> dict[str, Column]:
        """Parse the requested floats directly, until a block has a cell that is not one."""
        if float_names := self._float_names:
            try:
                columns = self._parse_columns(records, column_names, float_names)
            except pa.ArrowInvalid:  # A row of the wrong width fails again below.
                self._float_names = frozenset()
            else:
                return columns | {
                    name: TypedColumn("numeric", to_floats(columns[name])) for name in float_names
                }
        return self._parse_columns(records, column_names)

    def _parse_columns(
        self, records: Records, column_names: Sequence[str], float_names: Collection[str] = ()
    ) -> dict[str, arrow.TextColumn]:
        """Return the cells of some columns, with "" for the null words of the quoted columns."""
        quoted_columns = self.info.quoted_columns
        if quoted_columns.isdisjoint(column_names):
            return self._run_parser(records, column_names, [], float_names)
        null_words = sorted(set(NULL_WORDS).difference(self.options.not_missing))
        if float_names and quoted_columns.issuperset(set(column_names).difference(float_names)):
            null_words.append("")  # Beside unquoted text, this would cost a second parse.
        columns = self._run_parser(records, column_names, null_words, float_names)
        with_nulls = {name for name in columns.keys() - float_names if columns[name].null_count}
        if unquoted := sorted(with_nulls - quoted_columns):
            columns |= self._run_parser(records, unquoted, [])
        for name in with_nulls & quoted_columns:
            columns[name] = pc.coalesce(columns[name], arrow.EMPTY_STRING)
        return columns

    def _run_parser(
        self,
        records: Records,
        column_names: Sequence[str],
        null_words: Sequence[str],
        float_names: Collection[str] = (),
    ) -> dict[str, pa.ChunkedArray]:
        """Parse `float_names` as float64, and the others as text with `null_words` as nulls."""
        if not len(records.lines):
            return {name: pa.chunked_array([], pa.string()) for name in column_names}
        data = arrow.get_bytes(records.texts)
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(data),
                pyarrow.csv.ReadOptions(
                    column_names=self.info.column_names, use_threads=False, block_size=len(data) + 1
                ),
                pyarrow.csv.ParseOptions(delimiter=self.layout.separator, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False,
                    default_column_type=pa.string(),
                    include_columns=column_names or self.info.column_names[:1],
                    column_types=dict.fromkeys(float_names, pa.float64()),
                    decimal_point=self._decimal_mark,
                    null_values=null_words or (_MISSING_NUMBERS if float_names else []),
                    strings_can_be_null=bool(null_words),
                    quoted_strings_can_be_null=False,
                ),
            )
        except pa.ArrowInvalid as error:
            if float_names:
                raise
            raise self._build_width_error(records) from error
        if table.num_rows != len(records.lines):
            raise self._build_width_error(records)
        return dict(zip(column_names, table.columns, strict=False))

    def _build_width_error(self, records: Records) -> DataError:
        """Describe the first record with the wrong number of cells."""
        separator, width = self.layout.separator, len(self.info.column_names)
        for text, line in zip(records.texts, records.lines.tolist(), strict=True):
            count, location = (
                len(parse_cells(text.as_py(), separator)),
                self.info.get_location(line),
            )
            if count > width:
                return DataError(
                    "row_too_wide", location=location, count=count, width=width, separator=separator
                )
            if count < width and '"' in map(str.strip, text.as_py().split(separator)):
                return DataError("quote_joins_cells", location=location)
            if count < width:
                return DataError("row_too_narrow", location=location, count=count, width=width)
        return DataError("invalid_csv", location=self.info.get_location(records.lines[0]))
