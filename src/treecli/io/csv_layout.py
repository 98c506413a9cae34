"""Detection of a CSV file's separator and header from its first lines."""

import re
from dataclasses import dataclass, field, replace
from itertools import islice

from treecli.errors import DataError
from treecli.io import csv_header
from treecli.io.cells import clean_cell
from treecli.io.csv_dialect import Dialect, detect_dialect, find_modal_width
from treecli.io.csv_header import Declarations
from treecli.io.csv_records import Row, parse_rows
from treecli.io.reader import SAMPLE_ROWS, locate_line
from treecli.options import MAX_COLUMNS, SEPARATOR_PATTERN, ReadOptions
from treecli.schema import NULL_WORDS, PREDICTION

HEAD_BYTES = 1 << 20
_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_LINE_BREAK = re.compile(r"\r\n?|\n")


@dataclass(frozen=True)
class CsvLayout:
    """The dialect of a file, and the position of the table in it.

    Attributes:
        header: One cell for each column.
        header_line: The header's line number, or `None` if the names were generated.
        first_line: The number of the first line that may hold data.
        title_lines: The numbers of the nonblank lines above the header.
        sample: The first data rows.
        subheader_lines: The numbers of the skipped rows between the header and the data.
        has_separator_line: Whether the file starts with a line such as `sep=;`.
        has_row_names: Whether `header` starts with an empty cell that the file omits.
        is_header_distinct: Whether a copy of the header cannot be a data row.
    """

    dialect: Dialect
    newline: str
    header: list[str]
    header_line: int | None
    first_line: int
    title_lines: list[int]
    sample: list[Row]
    subheader_lines: list[int] = field(default_factory=list)
    has_separator_line: bool = False
    has_row_names: bool = False
    is_header_distinct: bool = True
    declarations: Declarations = field(default_factory=Declarations)

    @property
    def separator(self) -> str:
        return self.dialect.separator

    def find_quoted_columns(self) -> set[int]:
        """Return the columns in which only the null words are unquoted, as R writes them."""
        quoted = {index for row in self.sample for index in row.quoted_indices}
        if not quoted:
            return quoted
        unquoted = [
            (index, cell)
            for row in self.sample
            for index, cell in enumerate(row.cells)
            if cell and index not in row.quoted_indices
        ]
        with_nulls = {index for index, cell in unquoted if cell in NULL_WORDS}
        return (quoted | with_nulls) - {index for index, cell in unquoted if cell not in NULL_WORDS}


def _take_sample(text: str, separator: str, first_line: int) -> list[Row]:
    """Return the first SAMPLE_ROWS rows from `first_line` that are neither blank nor a border."""
    rows = (
        row
        for row in parse_rows(text, separator)
        if row.first_line >= first_line
        and row.nonempty_cells
        and not (separator in "| " and csv_header.is_rule(row))
    )
    return list(islice(rows, SAMPLE_ROWS))


def _align_header(header_row: Row, body: list[Row]) -> list[str]:
    """Return the header at the body's width, if the two differ only by trailing separators."""
    header = list(header_row.cells)
    width, _ = find_modal_width(body)
    if width > 1 and not any(map(clean_cell, header[width:])):
        del header[width:]
    has_extra_cells = any(cell.strip() for row in body for cell in row.cells[len(header) :])
    if not has_extra_cells and all(len(row.cells) != len(header) for row in body):
        header += [""] * (width - len(header))
    return header


def _skip_subheader(
    layout: CsvLayout, header: Row, text: str, path: str, options: ReadOptions
) -> CsvLayout:
    """Return `layout` without the rows between `header` and the data."""
    records = (
        row for row in parse_rows(text, layout.separator) if row.first_line >= layout.first_line
    )
    following = list(islice(records, max(3, options.skip_rows or 0)))
    count = options.skip_rows or 0
    body = [row for row in layout.sample if row.first_line > layout.first_line + 1]
    if layout.header_line:
        if options.skip_rows in (None, 2) and (
            declarations := csv_header.find_declarations(header, following[:2], body)
        ):
            layout, count = replace(layout, declarations=declarations), 2
        elif following and (layout.dialect.style == "markdown" or csv_header.is_rule(following[0])):
            is_rule = set("".join(following[0].cells)) <= set("-=:+ ")
            following += islice(records, 1)
            count += is_rule
        elif options.skip_rows is None:
            count = csv_header.count_survey_rows(following)
    if count:
        skipped = following[:count]
        last_line = skipped[-1].last_line if skipped else layout.first_line - 1
        # Beyond the text that has been read, a row is counted as one line.
        first_line = last_line + 1 + count - len(skipped)
        return replace(
            layout,
            first_line=first_line,
            subheader_lines=[row.first_line for row in skipped]
            + list(range(last_line + 1, min(first_line, last_line + HEAD_BYTES))),
            sample=_take_sample(text, layout.separator, first_line),
        )
    if (
        layout.header_line
        and options.skip_rows is None
        and csv_header.is_second_header(header, layout.sample, options)
    ):
        line = layout.sample[0].first_line
        raise DataError(
            "second_header",
            location=locate_line(path, line),
            line=line,
            count=line - header.last_line,
        )
    return layout


def _check_column_order(layout: CsvLayout, path: str) -> None:
    """Raise at a sampled row that has the header's names in another order."""
    names = list(map(clean_cell, layout.header))
    name_set = set(names)
    for row in layout.sample:
        if clean_cell(row.cells[0]) in name_set:
            cells = list(map(clean_cell, row.cells))
            if cells != names and sorted(cells) == sorted(names):
                raise DataError("reordered_header", location=locate_line(path, row.first_line))


def detect_layout(
    head: bytes, path: str, options: ReadOptions, target: str | None, expects_no_header: bool
) -> CsvLayout:
    """Detect the layout from `head`, the start of a file as UTF-8.

    Args:
        target: The target's name or number, if known. It helps to tell a header from data.
        expects_no_header: Whether the model was trained on a file without a header.
    """
    text = head.decode(errors="ignore")
    if len(_CONTROL_CHARACTER.findall(text, 0, 4000)) > 2 + min(len(text), 4000) / 20:
        raise DataError("binary_data", path=path)
    declaration = re.match(rf'"?sep=({SEPARATOR_PATTERN})"?[,;]*[\r\n]', text, re.IGNORECASE)
    newline = "\r\n" if "\r\n" in text else "\n"
    title_count = options.header_row - 1 if options.header_row else int(bool(declaration))
    title_lines = []
    if title_count:
        *titles, text = _LINE_BREAK.split(text, maxsplit=min(title_count, len(text)))
        title_lines = [line for line, title in enumerate(titles, 1) if title.strip()]
        text = "\n" * len(titles) + (text if len(titles) == title_count else "")
    dialect = detect_dialect(
        text.lstrip("\r\n"), options, options.separator or (declaration[1] if declaration else None)
    )
    text, separator = dialect.convert_text(text)[0], dialect.separator
    rows = _take_sample(text, separator, 1)
    if options.header_row and not (rows and rows[0].first_line == options.header_row):
        raise DataError("no_header_row", location=locate_line(path, options.header_row))
    if not rows:
        raise DataError("empty_file", path=path)
    if max(len(row.cells) for row in rows) > MAX_COLUMNS:
        raise DataError("too_many_columns", table=path, limit=MAX_COLUMNS)
    if options.header_row:
        index = 0
    elif dialect.style == "markdown":
        index = next((index for index, row in enumerate(rows) if len(row.cells) > 1), 0)
    else:
        index = csv_header.find_header_index(rows, separator)
    title_lines += [row.first_line for row in rows[:index]]
    first, body = rows[index], rows[index + 1 :]
    if options.header is None and csv_header.is_header_ambiguous(rows[:index], first, body):
        raise DataError(
            "ambiguous_header",
            location=locate_line(path, first.first_line),
            first=rows[0].first_line,
            second=first.first_line,
        )
    has_header = True if options.header_row else options.header
    if has_header is None and expects_no_header:
        has_header = PREDICTION in first.cells
    if has_header is False:
        names = [str(number) for number in range(1, len(first.cells) + 1)]
        layout = CsvLayout(
            dialect,
            newline,
            names,
            None,
            first.first_line,
            title_lines,
            rows[index:],
            has_separator_line=bool(declaration),
        )
        return _skip_subheader(layout, first, text, path, options)
    is_data = dialect.style != "markdown" and csv_header.is_data_row(first, body, target)
    if has_header is None and is_data:
        raise DataError("header_is_data", location=locate_line(path, first.first_line))
    has_row_names = csv_header.has_row_names(first, body, separator)
    layout = CsvLayout(
        dialect,
        newline,
        ["", *first.cells] if has_row_names else _align_header(first, body),
        first.first_line,
        first.last_line + 1,
        title_lines,
        body,
        has_separator_line=bool(declaration),
        has_row_names=has_row_names,
        is_header_distinct=not is_data,
    )
    if has_header is None:
        _check_column_order(layout, path)
    return _skip_subheader(layout, first, text, path, options)
