"""The `TableReader` for a sheet of an .xlsx, .xls or .ods workbook."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from itertools import chain
from types import NoneType

import numpy as np
import pyarrow as pa
from msgspec import structs

from treecli.io import arrow
from treecli.io.arrow_reader import MemoryReader, ReadRequest
from treecli.io.cells import apply_decimal_mark, find_text_mark
from treecli.io.csv_reader import CsvReader
from treecli.io.reader import SAMPLE_ROWS
from treecli.io.sheet_loader import Sheet, SheetCell, load_sheet
from treecli.io.source import ByteSource
from treecli.messages import Message
from treecli.options import MAX_EXPANDED_BYTES, DecimalMark

_LINE_SEPARATOR = "\u2028"
_ROW_TERMINATOR = "\ud800"  # No cell holds a lone surrogate.
_ZERO_PADDED_INTEGER = re.compile(r"0[0-9]+")


def _format_cell(cell: SheetCell) -> str:
    match cell:
        case None:
            return ""
        case bool():
            return str(cell).upper()
        case float():
            return repr(cell).removesuffix(".0")
        case timedelta():
            minutes, seconds = divmod(round(cell.total_seconds()), 60)
            return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return str(cell)


def _render_csv(sheet: Sheet) -> bytes:
    """Return the sheet as CSV text in which line N is row N."""
    text = io.StringIO()
    # Only a header needs 2027 instead of 2027.0, and the csv module formats much faster.
    head = (map(_format_cell, row) for row in sheet.rows[:SAMPLE_ROWS])
    csv.writer(text, lineterminator=_ROW_TERMINATOR).writerows(
        chain(head, sheet.rows[SAMPLE_ROWS:])
    )
    rows = text.getvalue().replace("\r", "").replace("\n", _LINE_SEPARATOR)
    return b"\n" * sheet.row_offset + rows.replace(_ROW_TERMINATOR, "\n").encode()


def _format_mixed_cells(cells: Sequence[SheetCell], given_mark: DecimalMark | None) -> pa.Array:
    """Return cells as text, in which no decimal mark or style can change a real number's value."""
    texts = list(map(_format_cell, cells))
    stored = arrow.from_strings({cell for cell in cells if isinstance(cell, str)})
    indices = [index for index, cell in enumerate(cells) if type(cell) is float]
    numbers = arrow.from_strings(texts[index] for index in indices)
    numbers = apply_decimal_mark(numbers, given_mark or find_text_mark(stored) or ".")
    for index, text in zip(indices, numbers.to_pylist(), strict=True):
        texts[index] = text
    return arrow.from_strings(texts)


def _convert_cells(cells: Sequence[SheetCell], given_mark: DecimalMark | None) -> pa.Array:
    """Return a column as numbers, dates or booleans if all its cells are, and otherwise as text."""
    if "" in cells:  # A formula often gives "" for a blank.
        cells = [None if cell == "" else cell for cell in cells]
    types = set(map(type, cells)) - {NoneType}
    if types and (types <= {int, float} or types == {bool}):
        numbers = arrow.from_numbers(np.array(cells, np.float64))
        return numbers.cast(pa.bool_()) if types == {bool} else numbers
    if types and types <= {date, datetime}:
        instants = np.array(cells, "datetime64[us]")
        array = arrow.from_numpy(instants.view(np.int64), pa.timestamp("us"), ~np.isnat(instants))
        return array.cast(pa.date32()) if types == {date} else array
    if types <= {str, time}:
        return arrow.from_strings(map(_format_cell, cells))
    return _format_mixed_cells(cells, given_mark)


def _has_zero_padded_text(cells: Sequence[SheetCell]) -> bool:
    return any(type(cell) is str and _ZERO_PADDED_INTEGER.fullmatch(cell) for cell in cells)


def _name_column(index: int) -> str:
    """Return the letters of a column: A for 0, and AA for 26."""
    quotient, remainder = divmod(index, 26)
    return (_name_column(quotient - 1) if quotient else "") + chr(ord("A") + remainder)


def read_workbook(source: ByteSource, request: ReadRequest) -> MemoryReader:
    """Read a sheet. Its header and data rows are those that its CSV file would have."""
    options = request.options
    sheet = load_sheet(source.read_bytes(MAX_EXPANDED_BYTES), source.name, options.sheet)
    layout_reader = CsvReader(
        ByteSource(f"{source.name} [{sheet.name}]", "utf-8", content=_render_csv(sheet)),
        structs.replace(options, separator=",", quote='"'),
        request.thread_count,
        target=request.target,
        expects_no_header=request.expects_no_header,
    )
    lines = layout_reader.read_columns([]).lines
    names = [name.replace(_LINE_SEPARATOR, "\n") for name in layout_reader.info.column_names]
    rows = [sheet.rows[index] for index in (lines - 1 - sheet.row_offset).tolist()]
    columns = dict(zip(names, zip(*rows, strict=True) if rows else [()] * len(names), strict=True))
    arrays = [_convert_cells(cells, options.decimal) for cells in columns.values()]
    sheet_name, column_offset = sheet.name, sheet.column_offset

    def locate_cell(row: int, column: str | None) -> Message:
        if column is None:
            return Message("sheet_row_location", path=source.name, sheet=sheet_name, row=row)
        cell = f"{_name_column(column_offset + names.index(column))}{row}"
        return Message("cell_location", path=source.name, sheet=sheet_name, cell=cell)

    info = replace(
        layout_reader.info,
        name=source.name,
        column_names=names,
        has_lines=False,
        quoted_columns=frozenset(),
        categorical_columns=frozenset(
            name
            for name, array in zip(names, arrays, strict=True)
            if array.type == pa.string() and _has_zero_padded_text(columns[name])
        ),
        locator=locate_cell,
    )
    table = pa.Table.from_arrays(arrays, names)
    return MemoryReader(source, request, info, (table, lines), layout_reader.get_notes())
