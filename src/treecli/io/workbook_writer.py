"""Output of an Arrow table as an .xlsx workbook."""

import math
from collections.abc import Collection
from datetime import date, datetime
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import xlsxwriter

from treecli.errors import DataError
from treecli.io.arrow_columns import BATCH_ROWS, format_array
from treecli.io.reader import SAMPLE_ROWS

MAX_SHEET_ROWS = 1_048_575  # The header takes one more.
_MAX_SHEET_COLUMNS = 16_384
_MAX_CELL_CHARACTERS = 32_767
_MAX_EXACT_NUMBER = 10**15
# Excel has no earlier date that other programs agree on, since it takes 1900 for a leap year.
_MIN_DATE = date(1900, 3, 1)
_MIN_COLUMN_WIDTH, _MAX_COLUMN_WIDTH = 9, 60
_FILTER_BUTTON_WIDTH = 4


def check_sheet_size(row_count: int, column_count: int) -> None:
    if row_count > MAX_SHEET_ROWS or column_count > _MAX_SHEET_COLUMNS:
        raise DataError(
            "sheet_too_large", row_limit=MAX_SHEET_ROWS, column_limit=_MAX_SHEET_COLUMNS
        )


def _prepare_column(column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, str]:
    """Return a column as a type that Excel stores, with its number format."""
    kind = column.type
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        instants = column.cast(pa.timestamp("us"), safe=False)
        has_times = pc.any(pc.not_equal(instants, pc.floor_temporal(instants, unit="day"))).as_py()
        return instants, "yyyy-mm-dd hh:mm:ss" if has_times else "yyyy-mm-dd"
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        exact = column if kind == pa.float64() else column.cast(pa.string())
        return exact.cast(pa.float64()), "General"
    if pa.types.is_integer(kind):
        return column, "0"
    return column if pa.types.is_boolean(kind) else format_array(column), "General"


def _write_text(sheet: Any, row: int, column: int, text: str, cell_format: Any) -> None:
    if len(text) > _MAX_CELL_CHARACTERS:
        raise DataError("cell_too_long", row=row + 1, column=column + 1, limit=_MAX_CELL_CHARACTERS)
    if text.startswith("<r>"):  # XlsxWriter would copy this as the XML of rich text.
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:], cell_format)
    elif text:
        sheet.write_string(row, column, text, cell_format)


def _write_cell(sheet: Any, row: int, column: int, value: object, cell_format: Any) -> None:
    """Write `value` with its own type, or as text if Excel would change it."""
    match value:
        case bool():
            sheet.write_boolean(row, column, value, cell_format)
        case float() if math.isfinite(value):
            sheet.write_number(row, column, value, cell_format)
        case int() if abs(value) < _MAX_EXACT_NUMBER:
            sheet.write_number(row, column, value, cell_format)
        case datetime() if value.date() >= _MIN_DATE:
            sheet.write_datetime(row, column, value, cell_format)
        case _ if value is not None and value == value:
            _write_text(sheet, row, column, str(value), cell_format)


def write_workbook(file: BinaryIO, table: pa.Table, percent_names: Collection[str]) -> None:
    """Write one sheet with a frozen header and a filter. `percent_names` show as percentages."""
    with xlsxwriter.Workbook(file, {"constant_memory": True, "use_zip64": True}) as workbook:
        workbook.set_properties({"created": datetime(2000, 1, 1)})  # For reproducible bytes.
        sheet = workbook.add_worksheet("predictions")
        header_format = workbook.add_format({"bold": True, "bottom": 1, "bg_color": "#eeeeee"})
        columns, formats = [], []
        for index, name in enumerate(table.column_names):
            column, number_format = _prepare_column(table[index])
            number_format = "0.0%" if name in percent_names else number_format
            columns.append(column)
            formats.append(workbook.add_format({"num_format": number_format}))
            sample = [] if name in percent_names else format_array(column[:SAMPLE_ROWS]).to_pylist()
            width = max(_MIN_COLUMN_WIDTH, len(name) + _FILTER_BUTTON_WIDTH, *map(len, sample))
            sheet.set_column(index, index, min(width + 1, _MAX_COLUMN_WIDTH))
            _write_text(sheet, 0, index, name, header_format)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(table), len(columns) - 1)
        for start in range(0, len(table), BATCH_ROWS):
            values = (column[start : start + BATCH_ROWS].to_pylist() for column in columns)
            for row, cells in enumerate(zip(*values, strict=True), start + 1):
                for index, value in enumerate(cells):
                    _write_cell(sheet, row, index, value, formats[index])
