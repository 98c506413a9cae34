"""Loading of a worksheet's cells in a child process.

calamine allocates a sheet's whole rectangle, and aborts the process if it cannot. So a damaged or
very sparse workbook must not be parsed in the process that reports the error.
"""

import io
import pickle
import subprocess
import sys
from contextlib import suppress
from datetime import date, time, timedelta
from typing import NamedTuple
lazy import resource
lazy import zipfile

lazy from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from treecli.errors import DataError
from treecli.names import match_name, suggest_name
from treecli.options import MAX_EXPANDED_BYTES, MAX_SHEET_CELLS

_MAX_MEMORY_BYTES = 4_000_000_000

type SheetCell = bool | int | float | str | date | time | timedelta | None


class Sheet(NamedTuple):
    """The used rectangle of a sheet, whose offsets count the rows and columns before it."""

    name: str
    row_offset: int
    column_offset: int
    rows: list[list[SheetCell]]


def load_sheet(content: bytes, path: str, sheet_name: str | None) -> Sheet:
    """Return a sheet of the workbook `content`, or its only nonempty one. Errors name `path`."""
    process = subprocess.run(
        [sys.executable, "-P", "-c", f"import {__name__} as loader; loader.run_child()"],
        input=pickle.dumps((content, path, sheet_name)),
        capture_output=True,
        check=False,
    )
    if process.returncode:
        raise DataError("workbook_unreadable", path=path, megabytes=_MAX_MEMORY_BYTES // 10**6)
    result: Sheet | DataError = pickle.loads(process.stdout)
    if isinstance(result, DataError):
        raise result
    return result


def _check_archive(content: bytes, path: str) -> None:
    if not content.startswith(b"PK"):
        return
    archive = zipfile.ZipFile(io.BytesIO(content))
    if sum(member.file_size for member in archive.infolist()) > MAX_EXPANDED_BYTES:
        raise DataError("content_too_large", path=path, megabytes=MAX_EXPANDED_BYTES // 10**6)
    if not any(name == "content.xml" or "workbook" in name for name in archive.namelist()):
        raise DataError("archive_not_workbook", path=path)


def _select_sheet(workbook: CalamineWorkbook, path: str, query: str | None) -> CalamineSheet:
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if query is not None:
        names = [sheet.name for sheet in sheets]
        if (name := match_name(query, names)) is None:
            raise DataError("unknown_sheet", path=path, name=query, hint=suggest_name(query, names))
        return workbook.get_sheet_by_name(name)
    names, selected = [], None
    for sheet in sheets:
        if sheet.visible == SheetVisibleEnum.Visible and (
            (loaded := workbook.get_sheet_by_name(sheet.name)).height
        ):
            names.append(sheet.name)
            selected = selected or loaded
    if selected is None:
        raise DataError("empty_file", path=path)
    if len(names) > 1:
        raise DataError("several_sheets", path=path, names=names)
    return selected


def _parse_sheet(content: bytes, path: str, sheet_name: str | None) -> Sheet:
    _check_archive(content, path)
    sheet = _select_sheet(CalamineWorkbook.from_filelike(io.BytesIO(content)), path, sheet_name)
    if sheet.height * sheet.width > MAX_SHEET_CELLS:
        raise DataError("too_many_cells", path=path, sheet=sheet.name, limit=MAX_SHEET_CELLS)
    return Sheet(sheet.name, *(sheet.start or (0, 0)), sheet.to_python(empty_as_none=True))


def run_child() -> None:
    """Read the arguments of `load_sheet` from stdin, and write its result or error to stdout."""
    with suppress(ImportError, OSError, ValueError):  # The limit is unsupported, or already lower.
        resource.setrlimit(resource.RLIMIT_AS, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
    content, path, sheet_name = pickle.load(sys.stdin.buffer)
    result: Sheet | DataError
    try:
        result = _parse_sheet(content, path, sheet_name)
    except DataError as error:
        result = error
    except PasswordError:
        result = DataError("workbook_encrypted", path=path)
    except MemoryError:
        raise
    except Exception as error:
        result = DataError("workbook_invalid", path=path, reason=str(error).rstrip("."))
    pickle.dump(result, sys.stdout.buffer)
