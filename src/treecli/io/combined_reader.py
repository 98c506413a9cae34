"""The `TableReader` for several files with the same columns."""

import hashlib
import re
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pyarrow as pa

from treecli.arrays import IntArray
from treecli.errors import DataError
from treecli.filesystem import is_regular_file
from treecli.io import arrow
from treecli.io.cells import apply_decimal_mark, find_text_mark
from treecli.io.csv_reader import CsvReader
from treecli.io.reader import (
    SAMPLE_ROWS,
    Batch,
    Column,
    FileReader,
    Rereader,
    TableInfo,
    TypedColumn,
    to_text,
)
from treecli.messages import Message
from treecli.names import match_name
from treecli.options import MAX_ROWS, DecimalMark

_AMBIGUOUS_NUMBER = re.compile(r"\D*[1-9][0-9]{0,2}[.,][0-9]{3}\D*")


@dataclass
class SourceGroup:
    """The `Source` of several files. `size` is estimated from the first."""

    all_paths: Sequence[str]
    size: int
    digests: list[str] = field(default_factory=list)

    @property
    def paths(self) -> list[str]:
        return list(self.all_paths) if all(map(is_regular_file, self.all_paths)) else []

    @property
    def digest(self) -> str:
        if len(self.digests) == 1:
            return self.digests[0]
        return f"sha256:{hashlib.sha256(''.join(self.digests).encode()).hexdigest()}"


def _concatenate_columns(columns: Sequence[Column], given_mark: DecimalMark | None) -> Column:
    typed = [column for column in columns if isinstance(column, TypedColumn)]
    if len(typed) == len(columns) and len({column.kind for column in typed}) == 1:
        values = np.concatenate([column.values for column in typed])
        return TypedColumn(typed[0].kind, values, all(column.is_integer for column in typed))
    texts = list(map(to_text, columns))
    samples = (
        chunk[:SAMPLE_ROWS]
        for column in columns
        if not isinstance(column, TypedColumn)
        for chunk in to_text(column).chunks[:1]
    )
    if typed and (mark := given_mark or next(filter(None, map(find_text_mark, samples)), None)):
        for index, column in enumerate(columns):
            if isinstance(column, TypedColumn) and column.kind == "numeric":
                texts[index] = apply_decimal_mark(texts[index], mark)
    chunks = [chunk for text in texts for chunk in text.chunks if len(chunk)]
    return pa.chunked_array(chunks, pa.string())


class CombinedReader:
    """Reads `paths` in order, opening one at a time, with the first file's column names.

    Each file's line numbers continue those of the previous file. With `keep_records`, a batch's
    records are an Arrow table, even for CSV files.
    """

    def __init__(
        self, paths: Sequence[str], open_file: Callable[[str], FileReader], keep_records: bool
    ) -> None:
        self._paths, self._open_file, self.keep_records = paths, open_file, keep_records
        self.first = open_file(paths[0])
        self.options = self.first.options
        self.source = SourceGroup(paths, self.first.source.size * len(paths))
        self._offsets = [0]  # Each opened file's offset, then the last line read so far.
        self._parts: list[tuple[TableInfo, dict[str, str]]] = []
        self._notes: list[Message] = []
        self.info = self.first.info
        if len(paths) > 1:
            name = f"{self.info.name} (+{len(paths) - 1})"
            self.info = replace(self.info, name=name, has_lines=False, locator=self._locate_cell)

    def _locate_cell(self, line: int, column: str | None) -> Message:
        index = bisect_left(self._offsets, line, hi=len(self._parts)) - 1
        info, names = self._parts[index]
        return info.get_location(line - self._offsets[index], names.get(column or ""))

    def get_sample(self, column_name: str) -> list[str]:
        return self.first.get_sample(column_name)

    def get_sample_lines(self) -> list[int]:
        return self.first.get_sample_lines()

    def get_notes(self) -> list[Message]:
        return list(self._notes)

    def _match_columns(self, part: FileReader) -> dict[str, str]:
        """Return the name in `part` of each column. Only nested and index columns may differ."""
        first, unmatched, names = self.first.info, dict.fromkeys(part.info.column_names), {}
        for name in sorted(first.column_names, key=lambda name: name not in unmatched):
            if (match := match_name(name, unmatched)) is not None:
                names[name] = match
                del unmatched[match]
            elif name not in first.ignored_columns:
                raise DataError(
                    "column_absent", table=part.info.name, column=name, other=first.name
                )
        for name in sorted(unmatched.keys() - part.info.ignored_columns.keys()):
            raise DataError("column_absent", table=first.name, column=name, other=part.info.name)
        return names

    def _check_decimal_mark(self, part: FileReader, names: dict[str, str]) -> None:
        """Reject a number such as 1.234 if the files' separators suggest different marks."""
        marks = {reader.info.default_decimal_mark for reader in (self.first, part)}
        if len(marks) == 1 or self.options.decimal:
            return
        for name, part_name in names.items():
            for reader, column in (self.first, name), (part, part_name):
                is_text = column not in reader.info.typed_columns
                if (
                    is_text
                    and find_text_mark(cells := arrow.from_strings(reader.get_sample(column)))
                    is None
                    and any(map(_AMBIGUOUS_NUMBER.fullmatch, cells.to_pylist()))
                ):
                    raise DataError(
                        "files_differ_in_style",
                        table=part.info.name,
                        other=self.first.info.name,
                        column=name,
                    )

    def _iterate_parts(
        self, column_names: Sequence[str]
    ) -> Iterator[tuple[FileReader, list[str], Callable[[Batch], Batch]]]:
        """Yield each file's reader, the columns to request, and the conversion of its batches."""
        for index, path in enumerate(self._paths):
            part = self._open_file(path) if index else self.first
            names = self._match_columns(part)
            self._check_decimal_mark(part, names)
            self._parts.append((part.info, names))
            self._offsets.append(self._offsets[-1])
            needs_all = self.keep_records and isinstance(part, CsvReader)
            requested = [names[name] for name in (names if needs_all else column_names)]
            yield part, requested, partial(self._convert_batch, index, column_names)
            self.source.digests.append(part.source.digest)
            self._notes += [
                Message("file_note", path=part.info.name, note=note)
                if len(self._paths) > 1
                else note
                for note in part.get_notes()
            ]

    def _convert_batch(self, index: int, column_names: Sequence[str], batch: Batch) -> Batch:
        names, records = self._parts[index][1], []
        if self.keep_records:
            is_table = batch.records and isinstance(batch.records[0], pa.Table)
            cells = batch.records[0] if is_table else batch.columns
            arrays = [
                cells[names[name]] if name in names else pa.nulls(batch.row_count)
                for name in self.info.column_names
            ]
            records = [pa.Table.from_arrays(arrays, self.info.column_names)]
        columns = {name: batch.columns[names[name]] for name in column_names}
        return Batch(self.info, columns, batch.lines + self._offsets[index], records)

    def _advance_offset(self, lines: IntArray) -> None:
        self._offsets[-1] = int(lines[-1]) if len(lines) else self._offsets[-1]

    def map_batches[Result](
        self, column_names: Sequence[str], function: Callable[[Batch], Result]
    ) -> Iterator[Result]:
        def process_batch(convert: Callable[[Batch], Batch], raw: Batch) -> tuple[IntArray, Result]:
            return (batch := convert(raw)).lines, function(batch)

        for part, requested, convert in self._iterate_parts(column_names):
            for lines, result in part.map_batches(requested, partial(process_batch, convert)):
                self._advance_offset(lines)
                yield result

    def read_columns(self, column_names: Sequence[str]) -> Batch:
        batches: list[Batch] = []
        row_count = 0
        for part, requested, convert in self._iterate_parts(column_names):
            batches.append(batch := convert(part.read_columns(requested)))
            self._advance_offset(batch.lines)
            if (row_count := row_count + batch.row_count) > MAX_ROWS:
                raise DataError("too_many_rows", table=self.info.name, limit=MAX_ROWS)
        return Batch(
            self.info,
            {
                name: _concatenate_columns(
                    [batch.columns.pop(name) for batch in batches], self.options.decimal
                )
                for name in column_names
            },
            np.concatenate([batch.lines for batch in batches]),
            [records for batch in batches for records in batch.records],
        )

    def prepare_reread(self) -> Rereader | None:
        if not (isinstance(self.first, CsvReader) and len(self._paths) > 1 and self.source.paths):
            return None
        reopen = partial(CombinedReader, self._paths, self._open_file, keep_records=False)
        return lambda column_names, _: reopen().read_columns(column_names)

    def request_floats(self, column_names: Collection[str], mark: DecimalMark) -> Collection[str]:
        return ()
