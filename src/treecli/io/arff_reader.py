"""The `TableReader` for Weka's ARFF files.

No maintained parser reads all of it: SciPy's rejects string attributes and sparse rows.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

import numpy as np
import pyarrow as pa

from treecli.errors import DataError
from treecli.io import arrow
from treecli.io.arrow_reader import MemoryReader, ReadRequest
from treecli.io.csv_records import build_decoding_error
from treecli.io.dataframe import name_columns
from treecli.io.reader import TableInfo, locate_line
from treecli.io.source import ByteSource
from treecli.messages import Message
from treecli.options import MAX_COLUMNS, MAX_EXPANDED_BYTES, MAX_ROW_BYTES

_MAX_CELLS = 200_000_000
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_TOKEN = re.compile(rf"""{_QUOTED}|%.*|[{{}}]|[^\s,{{}}%'"][^\s,{{}}%]*+|['"]""")
_SPECIAL_CHARACTER = re.compile(r"""['"{}%\s]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_MISSING = "?"
_ISO_DATE_PATTERN = "yyyy-MM-dd'T'HH:mm:ss"
# The fields of Java's SimpleDateFormat, as `strptime` directives.
_DATE_DIRECTIVES = {
    "yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d",
    "d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S", "SSS": "%f",
    "a": "%p", "EEEE": "%A", "EEE": "%a", "Z": "%z", "X": "%z", "XXX": "%z",
}  # fmt: skip

type _Kind = Literal["numeric", "nominal", "string", "date"]
type _Line = tuple[int, str]


@dataclass(frozen=True)
class _Declaration:
    """An @attribute line. `values` are a nominal attribute's, or a date attribute's pattern."""

    name: str
    kind: _Kind
    values: Sequence[str] = ()

    @property
    def sparse_default(self) -> str:
        """The token of a cell that a sparse row omits."""
        return self.values[0] if self.kind == "nominal" else "0"


def _unquote(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])


def _split_tokens(text: str, location: Message) -> list[str]:
    tokens = [token for token in _TOKEN.findall(text) if token[0] != "%"]
    if "'" in tokens or '"' in tokens:
        raise DataError("arff_unclosed_quote", location=location)
    return tokens


def _iterate_lines(source: ByteSource) -> Iterator[_Line]:
    """Yield the number and text of each line that is neither blank nor a comment."""
    number, remainder, byte_count = 0, b"", 0
    try:
        for block in source.read_blocks():
            if (byte_count := byte_count + len(block)) > MAX_EXPANDED_BYTES:
                raise DataError(
                    "content_too_large", path=source.name, megabytes=MAX_EXPANDED_BYTES // 10**6
                )
            *lines, remainder = (remainder + block).splitlines(keepends=True) or [b""]
            if len(remainder) > MAX_ROW_BYTES:
                location = locate_line(source.name, number + len(lines) + 1)
                raise DataError("row_too_long", location=location, megabytes=MAX_ROW_BYTES // 10**6)
            for line in lines:
                number += 1
                if (text := line.decode().strip()) and text[0] != "%":
                    yield number, text
        if (text := remainder.decode().strip()) and text[0] != "%":
            yield number + 1, text
    except UnicodeError as error:
        raise build_decoding_error(error, source.name, number + 1) from error


def _parse_declaration(tokens: list[str], location: Message) -> _Declaration:
    match tokens:
        case [name, "{", *values, "}"] if values:
            return _Declaration(_unquote(name), "nominal", values)
        case [name, kind, *rest]:
            match kind.lower().partition("[")[0]:
                case "numeric" | "real" | "integer":
                    return _Declaration(_unquote(name), "numeric")
                case "string":
                    return _Declaration(_unquote(name), "string")
                case "date":
                    pattern = " ".join(map(_unquote, rest)) or _ISO_DATE_PATTERN
                    return _Declaration(_unquote(name), "date", [pattern])
    raise DataError("arff_invalid_attribute", location=location)


def _parse_header(lines: Iterator[_Line], path: str) -> list[_Declaration]:
    declarations: list[_Declaration] = []
    for number, text in lines:
        location = locate_line(path, number)
        if text.lower().startswith("@relation"):
            continue
        keyword, *tokens = _split_tokens(text, location) or [""]
        if keyword.lower() == "@data" and declarations:
            return declarations
        if keyword.lower() != "@attribute":
            raise DataError("arff_invalid_attribute", location=location)
        declarations.append(_parse_declaration(tokens, location))
        if len(declarations) > MAX_COLUMNS:
            raise DataError("too_many_columns", table=path, limit=MAX_COLUMNS)
    raise DataError("arff_no_data", path=path)


def _parse_row(text: str, defaults: list[str], location: Message) -> list[str]:
    """Return the tokens of a dense or sparse row. `defaults` fill a sparse one."""
    tokens = _split_tokens(text, location)
    if len(tokens) > 3 and (tokens[-3], tokens[-1]) == ("{", "}"):
        if not re.fullmatch(r"1(\.0*)?", tokens[-2]):
            raise DataError("arff_weight", location=location, weight=tokens[-2])
        del tokens[-3:]
    if tokens[:1] != ["{"]:
        return tokens
    row, indices, values = defaults.copy(), tokens[1:-1:2], tokens[2:-1:2]
    is_valid = all(re.fullmatch("[0-9]{1,9}", index) and int(index) < len(row) for index in indices)
    if not is_valid or tokens[-1] != "}" or len(indices) != len(values):
        raise DataError("arff_invalid_sparse_row", location=location, last_index=len(row) - 1)
    for index, value in zip(indices, values, strict=True):
        row[int(index)] = value
    return row


def _parse_date(text: str, pattern: str) -> int:
    """Return the microseconds since 1970 of `text`, which has the Java date `pattern`."""
    date_format = re.sub(
        r"'([^']*)'|([A-Za-z])\2*",
        lambda match: match[1] or _DATE_DIRECTIVES.get(match[0], match[0]),
        pattern,
    )
    instant = datetime.strptime(text, date_format)
    return round((instant if instant.tzinfo else instant.replace(tzinfo=UTC)).timestamp() * 1e6)


def _convert_tokens(
    tokens: Sequence[str], declaration: _Declaration, path: str, lines: Sequence[int]
) -> pa.Array:
    """Return a column's tokens as its declared type. Each distinct token is parsed once."""
    kind, allowed = declaration.kind, set(map(_unquote, declaration.values))
    values: dict[str, str | float] = {_MISSING: "" if kind in ("nominal", "string") else 0}
    for token in dict.fromkeys(tokens).keys() - {_MISSING}:
        text = _unquote(token)
        try:
            if kind == "numeric":
                values[token] = float(text)
            elif kind == "date":
                values[token] = _parse_date(text, declaration.values[0])
            elif kind == "string" or text in allowed:
                values[token] = text
        except ValueError, re.PatternError:
            continue
    cells = list(map(values.get, tokens))
    if None in cells:
        row = cells.index(None)
        raise DataError(
            "arff_invalid_value",
            location=locate_line(path, lines[row]),
            value=_unquote(tokens[row]),
            column=declaration.name,
        )
    if kind in ("nominal", "string"):
        return arrow.from_strings(map(str, cells))
    present_mask = np.fromiter((token != _MISSING for token in tokens), np.bool_, len(tokens))
    if kind == "date":
        return arrow.from_numpy(np.array(cells, np.int64), pa.timestamp("us"), present_mask)
    return arrow.from_numbers(np.where(present_mask, np.array(cells, np.float64), np.nan))


def read_arff(source: ByteSource, request: ReadRequest) -> MemoryReader:
    path, lines = source.name, _iterate_lines(source)
    declarations = _parse_header(lines, path)
    defaults, width = [column.sparse_default for column in declarations], len(declarations)
    tokens: list[str] = []
    numbers: list[int] = []
    for number, text in lines:
        row = text.split(",")
        if len(row) != width or "" in row or _SPECIAL_CHARACTER.search(text):
            location = locate_line(path, number)
            if len(row := _parse_row(text, defaults, location)) != width:
                raise DataError("arff_row_width", location=location, count=len(row), width=width)
        tokens += row
        numbers.append(number)
        if len(tokens) > _MAX_CELLS:
            raise DataError("arff_too_many_cells", path=path, limit=_MAX_CELLS)
    names = name_columns([column.name for column in declarations], path)
    arrays = [
        _convert_tokens(tokens[index::width], declaration, path, numbers)
        for index, declaration in enumerate(declarations)
    ]
    nominal_names = frozenset(
        name for name, column in zip(names, declarations, strict=True) if column.kind == "nominal"
    )
    info = TableInfo(path, names, categorical_columns=nominal_names)
    whole = pa.Table.from_arrays(arrays, names), np.array(numbers, np.int64)
    return MemoryReader(source, request, info, whole)
