"""Output of a CSV file's rows, unchanged, with prediction columns appended."""

import codecs
import csv
import io
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treecli.arrays import IntArray
from treecli.errors import DataError
from treecli.io import arrow
from treecli.io.cells import SIGNED_LITERAL, escape_formula
from treecli.io.csv_reader import CsvReader
from treecli.io.csv_records import parse_cells
from treecli.options import DecimalMark
from treecli.text import escape_controls, escape_pattern

MAX_RENDERED_BYTES = 1 << 24
_INCOMPLETE_MARKER = '"treecli failed here: this table is incomplete'

type Cell = str | float


class CsvWriter:
    """Writes the rows of `reader`, followed by the columns `added_names`, in the input's dialect.

    On a terminal it uses the terminal's encoding, and escapes control characters.
    """

    def __init__(
        self,
        reader: CsvReader,
        file: BinaryIO,
        added_names: Sequence[str],
        decimal_mark: DecimalMark,
    ) -> None:
        self._source, self._layout, self._file = reader.source, reader.layout, file
        self._added_names, self._decimal_mark = added_names, decimal_mark
        self._terminal_encoding = sys.stdout.encoding if file.isatty() else None
        self._encoder: codecs.IncrementalEncoder | None = None
        self._encoding: str | None = None
        self._has_header = False

    def _join_cells(self, cells: Iterable[str]) -> str:
        line, separator = io.StringIO(), self._layout.separator
        # Between spaces, `skipinitialspace` quotes an empty cell, which would otherwise vanish.
        writer = csv.writer(line, delimiter=separator, skipinitialspace=separator == " ")
        writer.writerow(map(escape_formula, cells))
        return line.getvalue().removesuffix("\r\n")

    def format_suffix(self, cells: Iterable[Cell]) -> bytes:
        """Return the text that appends `cells` to a record, with the line terminator."""
        texts = (
            cell if isinstance(cell, str) else repr(cell).replace(".", self._decimal_mark)
            for cell in cells
        )
        return (self._join_cells(["0", *texts])[1:] + self._layout.newline).encode()

    def _escape_formulas(self, records: arrow.StringArray) -> arrow.StringArray:
        """Return `records` with an apostrophe before each cell that reads as a formula."""
        if not arrow.contains_any(records, b"-=+@"):
            return records
        separator = escape_pattern(self._layout.separator)
        unquoted = rf'(?:[^-=+@" \t{separator}][^{separator}]*|{SIGNED_LITERAL})?'
        quoted = rf'(?:(?:[^-=+@"\s]|"")(?:[^"]|"")*|{SIGNED_LITERAL})?'
        safe_cell = f'(?: *{unquoted}|" *{quoted}")'
        is_safe = arrow.match_pattern(records, f"^(?:{safe_cell}{separator})*{safe_cell}$")
        if is_safe.all():
            return records
        unsafe_indices = np.flatnonzero(~is_safe)
        escaped = arrow.from_strings(
            self._join_cells(parse_cells(text, self._layout.separator, skip_spaces=False))
            for text in arrow.take_cells(records, unsafe_indices).to_pylist()
        )
        indices = np.arange(len(records))
        indices[unsafe_indices] = len(records) + np.arange(len(unsafe_indices))
        return arrow.take_cells(pa.concat_arrays([records, escaped]), indices)

    def render_rows(
        self, records: arrow.StringArray, suffixes: Sequence[bytes], suffix_indices: IntArray
    ) -> Iterable[arrow.StringArray]:
        """Return each record followed by `suffixes[suffix_indices[row]]`. It is thread-safe.

        Output larger than MAX_RENDERED_BYTES is rendered lazily, in chunks of about that size.
        """
        bodies = self._escape_formulas(pc.ascii_rtrim(records, "\r\n"))
        step = max(1, MAX_RENDERED_BYTES // max(map(len, suffixes), default=1))

        def render_chunks() -> Iterator[arrow.StringArray]:
            for start in range(0, len(bodies), step):
                indices = suffix_indices[start : start + step]
                is_used = np.bincount(indices) > 0
                used = arrow.from_bytes(
                    [suffixes[index] for index in np.flatnonzero(is_used).tolist()]
                )
                chunk_suffixes = arrow.take_cells(used, (is_used.cumsum() - 1)[indices])
                yield pc.binary_join_element_wise(
                    bodies[start : start + step], chunk_suffixes, arrow.EMPTY_STRING
                )

        return render_chunks() if len(bodies) > step else list(render_chunks())

    def write_rows(self, chunks: Iterable[arrow.StringArray]) -> None:
        """Write the result of `render_rows`, after the header on the first call."""
        if not self._has_header:
            self._has_header = True
            bom = "\ufeff" if self._source.has_bom and not self._terminal_encoding else ""
            header = self._join_cells([*self._layout.header, *self._added_names])
            if self._layout.has_separator_line and self._layout.separator != " ":
                header = f"sep={self._layout.separator}{self._layout.newline}{header}"
            self._write_line(bom + header)
        for chunk in chunks:
            self._write_chunk(chunk)

    def mark_incomplete(self) -> None:
        """End a stream with an unclosed quote, so that no reader accepts it as complete."""
        if self._has_header:
            self._write_line(_INCOMPLETE_MARKER)

    def _write_line(self, line: str) -> None:
        self._write_chunk(arrow.from_strings([line + self._layout.newline]))

    def _write_chunk(self, lines: arrow.StringArray) -> None:
        data = arrow.get_bytes(lines)
        # ASCII is valid in every encoding that can still be detected. Other text fixes it.
        if self._encoding is None and (self._source.encoding or data.max() > 0x7F):
            self._encoding = self._source.detect_final_encoding()
        encoding = self._encoding or "utf-8"
        if self._terminal_encoding:
            for line in lines.to_pylist():
                escaped = "\t".join(map(escape_controls, line.rstrip("\r\n").split("\t")))
                self._file.write(f"{escaped}\n".encode(self._terminal_encoding, "replace"))
        elif encoding == "utf-8":
            self._file.write(data.data)
        else:
            self._encoder = self._encoder or codecs.getincrementalencoder(encoding)()
            try:
                self._file.write(self._encoder.encode(str(data.data, "utf-8")))
            except UnicodeEncodeError as error:
                raise DataError(
                    "unencodable_text",
                    character=error.object[error.start],
                    encoding=encoding,
                    path=self._source.name,
                ) from error
