"""The protocol through which all commands and estimators read a table."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol, Self, runtime_checkable

import numpy as np
import pyarrow as pa

from treecli.arrays import FloatArray, IntArray
from treecli.errors import DataError
from treecli.io import arrow
from treecli.messages import Message
from treecli.names import match_name, suggest_name
from treecli.options import DecimalMark, ReadOptions
from treecli.schema import IgnoreReason, format_timestamp

SAMPLE_ROWS = 200


@dataclass(frozen=True)
class TypedColumn:
    """A column that its source declares numeric, or dates in seconds since 1970. NaN is missing."""

    kind: Literal["numeric", "date"]
    values: FloatArray
    is_integer: bool = False

    def format_value(self, value: float) -> str:
        if np.isnan(value):
            return ""
        if self.kind == "date":
            return format_timestamp(value)
        return str(int(value)) if self.is_integer else repr(value)


class CompactColumn(ABC):
    """A text column that is held in a smaller form."""

    @property
    @abstractmethod
    def text(self) -> arrow.TextColumn: ...

    @abstractmethod
    def take_rows(self, indices: IntArray) -> Self:
        """Return the rows at the ascending `indices`."""


type Column = arrow.TextColumn | TypedColumn | CompactColumn


def to_text(column: Column) -> arrow.TextColumn:
    """Return `column` as the text that its CSV file would hold."""
    if isinstance(column, CompactColumn):
        return column.text
    if not isinstance(column, TypedColumn):
        return column
    values, indices = np.unique(column.values, return_inverse=True)
    cells = arrow.from_strings(map(column.format_value, values.tolist()))
    return pa.chunked_array([arrow.take_cells(cells, indices)])


@dataclass(frozen=True)
class TableInfo:
    """What a reader knows about a table before it reads the rows.

    Attributes:
        name: The path or the argument, as messages refer to it.
        has_lines: Whether a row is located by its line in a file, and not by its index.
        default_decimal_mark: The mark to assume for numbers that are valid under both.
        unnamed_columns: The columns whose names the reader generated.
        quoted_columns: The columns in which the file marks missing values with an unquoted null
            word. The reader returns those cells empty.
        categorical_columns: The columns that the source declares categorical.
        ignored_columns: The columns that are not attributes because of how they are stored.
        typed_columns: The columns that are not stored as text, and so have no decimal mark.
        has_schema: Whether the source declares the type of every column, even text.
        locator: Returns the location of a line, or of its cell in a column, for `get_location`.
        numeric_columns: The text columns that the source declares numeric.
        declared_target: The column that the source declares to be the target.
        repeated_names: The first two column numbers of each name that the header repeats.
        ordered_columns: The levels, from the lowest, of each column that the source orders.
    """

    name: str
    column_names: list[str]
    has_lines: bool = True
    default_decimal_mark: DecimalMark = "."
    unnamed_columns: frozenset[str] = frozenset()
    quoted_columns: frozenset[str] = frozenset()
    categorical_columns: frozenset[str] = frozenset()
    ignored_columns: Mapping[str, IgnoreReason] = frozendict()
    has_schema: bool = False
    typed_columns: frozenset[str] = frozenset()
    locator: Callable[[int, str | None], Message] | None = None
    numeric_columns: frozenset[str] = frozenset()
    declared_target: str | None = None
    header_line: int | None = None
    repeated_names: Mapping[str, tuple[int, int]] = frozendict()
    ordered_columns: Mapping[str, Sequence[str]] = frozendict()

    def check_unique_name(self, name: str) -> None:
        """Raise if the header has `name` twice, so that it cannot select a column of classes."""
        if numbers := self.repeated_names.get(name):
            raise DataError(
                "duplicate_header",
                location=self.get_location(self.header_line or 1),
                first=numbers[0],
                second=numbers[1],
                name=name,
            )

    def resolve_column(self, query: str, option: str | None = None) -> str:
        """Return the name of the column that `query`, the value of `option`, refers to."""
        if (name := match_name(query, self.column_names)) is None:
            hint = suggest_name(query, self.column_names)
            if option is None:
                raise DataError("unknown_column", table=self.name, name=query, hint=hint)
            raise DataError(
                "unknown_option_column", parameter=option, table=self.name, name=query, hint=hint
            )
        if option is None:
            self.check_unique_name(name)
        return name

    def get_location(self, line: int, column: str | None = None) -> Message:
        if self.locator:
            return self.locator(int(line), column)
        if self.has_lines:
            return locate_line(self.name, line)
        return Message("row_location", table=self.name, index=int(line))


def locate_line(path: str, line: int) -> Message:
    return Message("line_location", path=path, line=int(line))


@dataclass
class Batch:
    """Consecutive rows of a table. The receiver owns `columns`, and may pop them to free memory.

    Attributes:
        lines: Each row's first line in the file, or its index if the table has no lines.
        records: The whole rows in chunks, if the reader keeps them: CSV text, or Arrow tables.
    """

    table: TableInfo
    columns: dict[str, Column]
    lines: IntArray
    records: list[arrow.StringArray | pa.Table] = field(default_factory=list)

    @property
    def row_count(self) -> int:
        return len(self.lines)

    def take_rows(self, indices: IntArray) -> Batch:
        """Return the rows at the ascending `indices`, without their records."""
        columns = {name: take_column(column, indices) for name, column in self.columns.items()}
        return Batch(self.table, columns, self.lines[indices])


def take_column(column: Column, indices: IntArray) -> Column:
    """Return the rows of `column` at the ascending `indices`."""
    if isinstance(column, TypedColumn):
        return replace(column, values=column.values[indices])
    if isinstance(column, CompactColumn):
        return column.take_rows(indices)
    return take_text(column, indices)


def take_text(column: arrow.TextColumn, indices: IntArray) -> arrow.TextColumn:
    starts = np.cumsum([0, *map(len, column.chunks)])
    groups = np.split(indices, np.searchsorted(indices, starts[1:-1]))
    chunks = [
        arrow.take_cells(chunk, group - start)
        for chunk, group, start in zip(column.chunks, groups, starts, strict=False)
        if len(group)
    ]
    return pa.chunked_array(chunks, pa.string())


class TableReader(Protocol):
    """A table whose column names are known. Its rows can be read once."""

    info: TableInfo
    options: ReadOptions

    def get_sample(self, column_name: str) -> list[str]:
        """Return a column's cells in the first SAMPLE_ROWS rows or fewer, as text."""

    def get_notes(self) -> list[Message]:
        """Return notes on what the reader has skipped so far."""

    def map_batches[Result](
        self, column_names: Sequence[str], function: Callable[[Batch], Result]
    ) -> Iterator[Result]:
        """Yield `function(batch)` for each batch in order, in bounded memory.

        `function` runs in several threads, but finishes the first nonempty batch before it starts
        any other.
        """

    def read_columns(self, column_names: Sequence[str]) -> Batch:
        """Return all the rows as one batch."""


class Source(Protocol):
    """The files of a table."""

    @property
    def paths(self) -> list[str]:
        """The paths, or none unless all can be opened again."""

    @property
    def size(self) -> int:
        """The approximate size in bytes, or 0 for a pipe."""

    @property
    def digest(self) -> str:
        """The digest of the content, once all the rows have been read."""


class FileReader(TableReader, Protocol):
    """A table in one or more files."""

    @property
    def source(self) -> Source: ...

    def get_sample_lines(self) -> list[int]:
        """Return the `Batch.lines` of the rows of `get_sample`."""


# Given column names and the last of the table's `Batch.lines`, returns all the rows.
type Rereader = Callable[[Sequence[str], int], Batch]


@runtime_checkable
class RereadableReader(FileReader, Protocol):
    """A text table that can be read twice, so that its first reading need not keep the text."""

    keep_records: bool

    def prepare_reread(self) -> Rereader | None:
        """Return a function that reads columns again, if possible. Call it before reading any row.

        The text of a stream stays in memory for as long as that function does.
        """

    def request_floats(self, column_names: Collection[str], mark: DecimalMark) -> Collection[str]:
        """Return those of the columns that later batches may hold as a numeric `TypedColumn`.

        A batch does so only if each cell is a plain number with `mark`, or missing by default.
        """
