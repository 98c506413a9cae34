"""Rules that tell a header from the titles above it, and from the rows below it."""

import re
from collections import Counter
from dataclasses import dataclass

from treecli.io.cells import clean_cell, is_number_like
from treecli.io.csv_dialect import MIN_REGULAR_FRACTION, find_modal_width
from treecli.io.csv_records import Row
from treecli.names import match_name
from treecli.options import ReadOptions
from treecli.schema import MISSING_WORDS, SPREADSHEET_ERRORS

_MAX_TITLE_ROWS = 20
_MAX_SUBHEADER_ROWS = 3
_MIN_NUMBERS = 3
# In this many rows, a value that occurs once in a column of a few categories is an anomaly.
_MIN_ROWS_FOR_RARITY = 30
_RULE_CELL = re.compile(r"[-=:+]*[-=]{3}[-=:+]*")
_QUALTRICS_PREFIX = re.compile(r"""\{["']ImportId["']""")
_RESPONSE_LABEL = re.compile(r"(?:open-ended )?response|respuesta(?: abierta)?", re.IGNORECASE)
_SURVEY_LABEL = re.compile(rf"{_RESPONSE_LABEL.pattern}|.+\?", re.IGNORECASE)
_ORANGE_TYPE = re.compile(r"[cdst]|continuous|discrete|string|text|time|basket")
_ORANGE_FLAG = re.compile(r"[cimw]|class|ignore|meta|weight|\S+=\S*")


@dataclass(frozen=True)
class Declarations:
    """What the rows below an Orange header declare, as column indices."""

    target: int | None = None
    categorical: frozenset[int] = frozenset()
    numeric: frozenset[int] = frozenset()
    metadata: frozenset[int] = frozenset()


def _is_present(cell: str) -> bool:
    return cell.strip().lower() not in MISSING_WORDS and cell.strip() not in SPREADSHEET_ERRORS


def _get_values(rows: list[Row], index: int) -> list[str]:
    """Return the cells of column `index` that are not missing, trimmed and in lower case."""
    cells = (row.cells[index] for row in rows if index < len(row.cells))
    return [cell.strip().lower() for cell in cells if _is_present(cell)]


def _count_recurring_cells(row: Row, below: list[Row]) -> int:
    return sum(
        cell.strip().lower() in _get_values(below, index) for index, cell in enumerate(row.cells)
    )


def _labels_numbers(row: Row, below: list[Row]) -> bool:
    """Return whether `row` has text above a column of numbers."""
    return any(
        _is_present(cell)
        and not is_number_like(cell)
        and (values := _get_values(below, index))
        and all(map(is_number_like, values))
        for index, cell in enumerate(row.cells)
    )


def _is_header_candidate(row: Row, below: list[Row]) -> bool:
    """Return whether `row` has no number, and no cell that recurs in its column `below`."""
    for index, cell in enumerate(row.cells):
        column = (other.cells[index].strip() for other in below if index < len(other.cells))
        if cell.strip() and (is_number_like(cell) or cell.strip() in column):
            return False
    return bool(below)


def is_rule(row: Row) -> bool:
    """Return whether `row` is a horizontal rule, such as ---|--- or +----+."""
    cells = row.nonempty_cells
    return bool(cells) and all(_RULE_CELL.fullmatch(cell.strip()) for cell in cells)


def _starts_table(above: list[Row], row: Row, below: list[Row]) -> bool:
    """Return whether the rows `above` a blank line are the start of the table that `row` is in."""
    if len(above[0].nonempty_cells) < len(row.nonempty_cells):
        return False
    if any(map(is_number_like, above[0].cells)) or _labels_numbers(row, below):
        return False
    # Export metadata has two columns: a key and a value.
    is_metadata = len(above) > 1 and len(row.cells) == 2
    return not is_metadata or any(_count_recurring_cells(other, below) for other in above[1:])


def find_header_index(rows: list[Row], separator: str) -> int:
    """Return the index of the header. The rows above it are titles or export metadata."""
    width, regular_fraction = find_modal_width(rows)
    if regular_fraction <= MIN_REGULAR_FRACTION:
        return 0
    if len(rows[0].cells) == width == 2 and not rows[0].cells[0].strip():
        return 0
    first = next((index for index, row in enumerate(rows) if len(row.nonempty_cells) > 1), 0)
    if has_row_names(rows[first], rows[first + 1 :], separator):
        return first
    nonempty_column_count = len(
        {index for row in rows for index, cell in enumerate(row.cells) if cell.strip()}
    )
    for index in range(first + 1, min(len(rows), first + _MAX_TITLE_ROWS) - 1):
        row, above, below = rows[index], rows[first:index], rows[index + 1 :]
        if row.cells == above[0].cells:  # A later block repeats the header.
            return first
        cell_count, following = len(row.nonempty_cells), below[0]
        follows_blank = row.first_line > above[-1].last_line + 1
        if separator == " ":  # Each word of a title is a cell.
            if len(row.cells) == width and follows_blank and len(above[0].cells) != width:
                return index
            nonempty_column_count = width
        if cell_count < max(2, nonempty_column_count - 1) or not _is_header_candidate(row, below):
            continue
        is_widest = all(len(other.nonempty_cells) < cell_count for other in above)
        follows_index_header = (
            not above[0].cells[0].strip()
            and len(above[0].nonempty_cells) == nonempty_column_count - 1
        )
        starts_block = follows_blank and following.first_line == row.last_line + 1
        has_body = len(below) > (1 if any(map(is_number_like, following.cells)) else 4)
        if (is_widest and not follows_index_header) or (
            starts_block and has_body and len(above) <= 5 and not _starts_table(above, row, below)
        ):
            return index
    return first


def is_header_ambiguous(titles: list[Row], header: Row, body: list[Row]) -> bool:
    """Return whether the rows `titles` could as well be the table's header and first rows."""
    cells = [cell.strip() for row in titles for cell in row.nonempty_cells]
    return (
        len(titles) > 1
        and all(len(row.nonempty_cells) == len(header.cells) > 1 for row in titles)
        and not any(cell[0].isdigit() or cell.endswith(":") for cell in cells)
        and not _labels_numbers(header, body)
    )


def has_row_names(header: Row, body: list[Row], separator: str) -> bool:
    """Return whether each row starts with a unique name that has no header cell, as in R.

    An unquoted separator inside a cell also adds a cell, so the names must be quoted, be the
    row numbers, or end at a tab.
    """
    if not body or any(len(row.cells) != len(header.cells) + 1 for row in body):
        return False
    names = [row.cells[0] for row in body]
    if len(set(names)) < len(names) or not any(row.cells[-1].strip() for row in body):
        return False
    if all(0 in row.quoted_indices for row in [header, *body]):
        return True
    if separator == "\t":
        return len(header.cells) > 1
    counters = ([str(start + offset) for offset in range(len(names))] for start in (0, 1))
    return (separator == " " or (len(header.cells) > 1 and len(body) > 3)) and names in counters


def is_data_row(first: Row, body: list[Row], target: str | None) -> bool:
    """Return whether `first` has numbers where `body` does, and text that recurs in `body`."""
    cells = list(map(clean_cell, first.cells))
    body = [row for row in body if len(row.cells) == len(cells)]
    others = [
        row
        for row in body
        if clean_cell(row.cells[0]) != cells[0] or row.cells[1:] != first.cells[1:]
    ]
    if _labels_numbers(first, others):
        return False
    columns = [_get_values(others, index) for index in range(len(cells))]
    target_index = max(index for index, cell in enumerate(first.cells) if cell.strip())
    if target and target.isdecimal() and 0 < int(target) <= len(cells):
        target_index = int(target) - 1
    elif target and not any(map(is_number_like, cells)) and match_name(target, cells):
        return False
    if any(
        is_number_like(cell) and column and all(map(is_number_like, column))
        for cell, column in zip(cells, columns, strict=True)
    ):
        numbers = list(filter(is_number_like, cells))
        return len(set(numbers)) < len(numbers) or any(
            clean_cell(row.cells[target_index]) == cells[target_index] for row in body
        )
    # A column of unique values, such as names, is no evidence either way.
    recurrences = [
        cell.lower() in column
        for cell, column in zip(cells, columns, strict=True)
        if _is_present(cell) and (cell.lower() in column or 2 * len(set(column)) <= len(column))
    ]
    if sum(recurrences) > 1 and 2 * sum(recurrences) >= len(recurrences):
        return True
    # One recurring name may be a header, as spam is above the classes spam and ham.
    label = cells[target_index].lower()
    if recurrences == [True] and label in columns[target_index]:
        return label in ("yes", "no", "si", "sí", "true", "false")
    return len(cells) > 1 and len(body) - len(others) > max(1, len(body) // 4)


def find_declarations(header: Row, following: list[Row], body: list[Row]) -> Declarations | None:
    """Parse the two rows `following` the header as Orange's types and flags, if they are."""
    if len(following) < 2 or any(len(row.cells) > len(header.cells) for row in following):
        return None
    types = [cell.strip() for cell in following[0].cells]
    flags = [set(cell.split()) for cell in following[1].cells]
    all_flags = set[str]().union(*flags)
    # A type is a keyword, or the list of the column's categories.
    if not all(_ORANGE_TYPE.fullmatch(text) or " " in text or not text for text in types):
        return None
    if not all(map(_ORANGE_FLAG.fullmatch, all_flags)):
        return None
    if all_flags.isdisjoint({"class", "ignore", "meta"}) and (
        all(flags)
        or not all(map(_ORANGE_TYPE.fullmatch, types))
        or not _is_header_candidate(following[0], body)
    ):
        return None

    def find_flagged(*names: str) -> list[int]:
        return [index for index, words in enumerate(flags) if not words.isdisjoint(names)]

    def find_typed(pattern: str) -> frozenset[int]:
        return frozenset(index for index, text in enumerate(types) if re.fullmatch(pattern, text))

    return Declarations(
        target=next(iter(find_flagged("c", "class")), None),
        categorical=find_typed("d|discrete|.+ .+"),
        numeric=find_typed("c|continuous"),
        metadata=find_typed("s|string|text|basket").union(
            find_flagged("i", "ignore", "m", "meta", "w", "weight")
        ),
    )


def count_survey_rows(following: list[Row]) -> int:
    """Return the number of rows `following` the header, up to Qualtrics's row of import ids."""
    for count, row in enumerate(following[:_MAX_SUBHEADER_ROWS], 1):
        if row.nonempty_cells and all(map(_QUALTRICS_PREFIX.match, row.nonempty_cells)):
            return count
    return 0


def is_second_header(header: Row, body: list[Row], options: ReadOptions) -> bool:
    """Return whether the first row of `body` has labels or units, rather than values."""
    if len(body) < 3 or len(header.cells) < 2 or len(body[0].cells) != len(header.cells):
        return False
    row, below = body[0], body[1:]
    labels = {
        index: cell.strip()
        for index, cell in enumerate(row.cells)
        if _is_present(cell) and cell.strip() not in options.missing
    }
    if not labels or any(label[0].isdigit() or is_number_like(label) for label in labels.values()):
        return False
    columns = {index: _get_values(below, index) for index in labels}
    unique_labels = [
        label for index, label in labels.items() if label.lower() not in columns[index]
    ]
    if len(unique_labels) < len(labels):
        # A survey lists the choices of a question, which recur as answers, under unnamed columns.
        has_unnamed_choice = any(not header.cells[index].strip() for index in labels)
        is_id_empty = 0 not in labels and len(_get_values(below, 0)) == len(below)
        return any(map(_RESPONSE_LABEL.fullmatch, unique_labels)) or (
            has_unnamed_choice and is_id_empty
        )
    if list(map(clean_cell, row.cells)) == list(map(clean_cell, header.cells)):
        return False
    if not options.categorical and any(
        len(values) >= _MIN_NUMBERS - (len(labels) > 2) and all(map(is_number_like, values))
        for values in columns.values()
    ):
        return True
    if all(map(_SURVEY_LABEL.fullmatch, labels.values())):
        return True
    rare_labels = [
        labels[index]
        for index, values in columns.items()
        if 0 < 2 * len(set(values)) <= len(values)
    ]
    if len(rare_labels) < 2:
        return False
    return (
        (len(labels) < len(row.cells) and max(Counter(rare_labels).values()) > 1)
        or any(map(_SURVEY_LABEL.fullmatch, rare_labels))
        or row.first_line > header.last_line + 1
        or (len(below) >= _MIN_ROWS_FOR_RARITY and len(rare_labels) > 2)
    )
