"""Splitting of CSV text into records, and of a few records into cells.

Arrow's parser silently reads the rows after an unclosed quote into one cell, and does not report
line numbers. So quotes are validated here, and each record keeps its line number and its text.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from treecli.arrays import IntArray
from treecli.errors import DataError
from treecli.io import arrow
from treecli.io.reader import locate_line
from treecli.options import MAX_ROW_BYTES

_QUOTE, _CR, _LF = b'"\r\n'
_SLICE_BYTES = 1 << 17
_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_LINE_BREAK = re.compile(r"\r\n?|\n")


@dataclass(frozen=True)
class Records:
    """Records with their line terminators, and the first line number of each."""

    texts: arrow.StringArray
    lines: IntArray

    @cached_property
    def first_bytes(self) -> NDArray[np.uint8]:
        offsets = arrow.get_offsets(self.texts)
        first: NDArray[np.uint8] = arrow.get_bytes(self.texts).take(offsets[:-1] - offsets[0])
        return first

    def take_rows(self, indices: IntArray) -> Records:
        return Records(arrow.take_cells(self.texts, indices), self.lines[indices])


@dataclass(frozen=True)
class Row:
    """A record's cells, its first and last line numbers, and the indices of its quoted cells."""

    cells: list[str]
    first_line: int
    last_line: int
    quoted_indices: frozenset[int] = frozenset()

    @property
    def nonempty_cells(self) -> list[str]:
        return [cell for cell in self.cells if cell.strip()]


def parse_rows(text: str, separator: str, skip_spaces: bool = True) -> Iterator[Row]:
    """Yield the rows of `text`, tolerating invalid quotes. `skip_spaces` skips leading spaces.

    The csv module would need a process-wide field size limit, and does not report quoting.
    """
    spaces = " " if skip_spaces and separator != " " else ""
    cell_pattern = re.compile(
        rf'{spaces and " *+"}(?:"((?:[^"]++|"")*+)"?)?([^{re.escape(separator)}\r\n]*)(\r\n|.|\Z)',
        re.DOTALL,
    )
    position, line = 0, 1
    while position < len(text) and (match := _LINE.match(text, position)):
        if '"' not in match[1]:
            cells = match[1].split(separator)
            if spaces and " " in match[1]:
                cells = [cell.lstrip(" ") for cell in cells]
            yield Row(cells, line, line)
            position, line = match.end(), line + 1
            continue
        cells, quoted_indices, last_line = [], set(), line
        for match in cell_pattern.finditer(text, position):
            quoted, unquoted, terminator = match.groups()
            if quoted is not None:
                quoted_indices.add(len(cells))
                last_line += len(_LINE_BREAK.findall(quoted))
                unquoted = quoted.replace('""', '"') + unquoted
            cells.append(unquoted)
            if terminator != separator:
                break
        yield Row(cells, line, last_line, frozenset(quoted_indices))
        position, line = match.end(), last_line + 1


def parse_cells(record: str, separator: str, skip_spaces: bool = True) -> list[str]:
    """Return the cells of one record."""
    return next((row.cells for row in parse_rows(record, separator, skip_spaces)), [])


def find_merged_rows(records: Records, separator: str, width: int) -> int | None:
    """Return the line of the first quoted cell that spans lines of `width` cells each.

    Ditto marks and stray quotes produce such a cell. Prose is told from them by the space after
    its commas.
    """
    lines = records.lines
    if width < 2 or not len(lines):
        return None
    indices = np.array([len(lines) - 1])
    if lines[-1] - lines[0] >= len(lines):
        indices = np.append(np.flatnonzero(np.diff(lines) > 1), indices)
    counts = pc.count_substring(arrow.take_cells(records.texts, indices), separator)
    for index in indices[arrow.to_numpy(counts, np.int32) >= 2 * (width - 1)].tolist():
        text = records.texts[index].as_py()
        parts = [part for part in _LINE_BREAK.split(text) if part.strip()]
        if len(parts) < 2 or any(part.count(separator) != width - 1 for part in parts):
            continue
        has_ditto_mark = '"' in map(str.strip, parts[0].split(separator))
        if has_ditto_mark or not (separator == " " or f"{separator} " in text):
            return int(lines[index])
    return None


def _find_bytes(data: NDArray[np.uint8], value: int) -> IntArray:
    """Return the indices of `value`, comparing slices whose masks fit in the CPU's cache."""
    return np.concatenate(
        [
            np.flatnonzero(data[start : start + _SLICE_BYTES] == value) + start
            for start in range(0, max(1, len(data)), _SLICE_BYTES)
        ]
    )


def _find_line_ends(text: bytes) -> IntArray:
    """Return the index of each LF, and of each CR that another byte than LF follows."""
    data = np.frombuffer(text, np.uint8)
    ends = _find_bytes(data, _LF)
    if b"\r" in text:
        returns = _find_bytes(data[:-1], _CR)
        if len(lone_returns := returns[data[returns + 1] != _LF]):
            return np.sort(np.concatenate([ends, lone_returns]))
    return ends


class _RecordSplitter:
    """Splits consecutive blocks of a file. `line` is the number of the next record's first line."""

    def __init__(self, path: str, separator: str) -> None:
        self._path = path
        self.line = 1
        self._is_delimiter = np.zeros(256, np.bool_)
        self._is_delimiter[[_QUOTE, _CR, _LF, ord(separator)]] = True
        end = re.escape(separator).encode() + rb"\r\n"
        space = b"" if separator == " " else b" *+"
        self._cell_with_quotes = re.compile(
            rb'(?<![^%(end)s])(?:%(space)s(?P<quoted>"(?:[^"]++|"")*+")%(space)s(?=[%(end)s])'
            rb'|%(space)s(?P<open>"(?:[^"]++|"")*+\Z)'
            rb'|(?P<unquoted>%(space)s(?:"[^"%(end)s]*+"|[^"%(end)s]++")[^%(end)s]*+)'
            rb'|%(space)s")' % {b"end": end, b"space": space}
        )

    def build_quote_error(self, line: int) -> DataError:
        return DataError("unclosed_quote", location=locate_line(self._path, line))

    def _normalize_quotes(self, match: re.Match[bytes]) -> bytes:
        """Rewrite a cell with nonstandard quotes (` "a"`, `5" disk`) as RFC 4180 requires."""
        if match["unquoted"]:
            return b'"' + match["unquoted"].replace(b'"', b'""') + b'"'
        if cell := match["quoted"] or match["open"]:
            return cell
        raise self.build_quote_error(self.line + len(_find_line_ends(match.string[: match.end()])))

    def split_block(self, text: bytes) -> tuple[Records, bytes]:
        """Return the complete records at the start of `text`, and the remaining bytes."""
        line_ends = _find_line_ends(text)
        last_lines = np.arange(len(line_ends))
        if len(line_ends) and b'"' in text:
            length = line_ends[-1] + 1
            data = np.frombuffer(text, np.uint8, length)
            quotes = _find_bytes(data, _QUOTE)
            before, after = data[quotes[::2] - 1], data[quotes[1::2] + 1]
            if not (self._is_delimiter[before].all() and self._is_delimiter[after].all()):
                text = (
                    self._cell_with_quotes.sub(self._normalize_quotes, text[:length])
                    + text[length:]
                )
                line_ends = _find_line_ends(text)
                quotes = np.flatnonzero(np.frombuffer(text, np.uint8) == _QUOTE)
            last_lines = np.flatnonzero(np.searchsorted(quotes, line_ends) % 2 == 0)
        offsets = np.concatenate([[0], line_ends[last_lines] + 1])
        lines = self.line + np.concatenate([[0], last_lines + 1])
        self.line = int(lines[-1])
        return Records(arrow.from_buffer(text, offsets), lines[:-1]), text[offsets[-1] :]


def read_records(blocks: Iterator[bytes], path: str, separator: str) -> Iterator[Records]:
    """Yield the records of each of the UTF-8 `blocks`. `path` is used in errors."""
    splitter, remainder = _RecordSplitter(path, separator), b""
    try:
        for block in blocks:
            records, remainder = splitter.split_block(remainder + block)
            if len(records.lines):
                yield records
            if len(remainder) > MAX_ROW_BYTES:
                raise DataError(
                    "row_too_long",
                    location=locate_line(path, splitter.line),
                    megabytes=MAX_ROW_BYTES // 10**6,
                )
    except UnicodeError as error:
        first_line = splitter.line + len(_find_line_ends(remainder))
        raise build_decoding_error(error, path, first_line) from error
    if remainder:
        records, remainder = splitter.split_block(remainder + b"\n")
        if len(records.lines):
            yield records
    if remainder:
        raise splitter.build_quote_error(splitter.line)


def build_decoding_error(error: UnicodeError, path: str, first_line: int) -> DataError:
    """Describe a failure to decode the block that starts on `first_line`."""
    if isinstance(error, UnicodeDecodeError):
        first_line += error.object.count(b"\n", 0, error.start)
    return DataError("undecodable_text", location=locate_line(path, first_line))
