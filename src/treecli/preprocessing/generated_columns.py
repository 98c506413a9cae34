"""Detection of the columns that an earlier `predict` or `cv --predictions` added to a table."""

import re
from collections.abc import Sequence
from itertools import takewhile

from treecli.io.cells import clean_cell
from treecli.io.reader import TableReader
from treecli.options import MAX_CLASSES
from treecli.schema import FOLD, LEAF, PREDICTION, PROBABILITY_PREFIX, REASON, REPEAT

_DETAIL_PATTERNS = {REASON: r"(?s)always|.* (?:[<>]=?|=|in|is|has) .*", LEAF: r"\d+"}
_PROBABILITY = r"[01](?:[.,]\d+)?|\d(?:[.,]\d+)?e-\d+"
_SUM_TOLERANCE = 0.02


def _get_clean_sample(reader: TableReader, name: str) -> list[str]:
    return list(map(clean_cell, reader.get_sample(name)))


def _find_probability_columns(
    reader: TableReader, following: Sequence[str], prefix: str
) -> list[str]:
    """Return the longest run at the start of `following` whose values sum to 1 in every row."""
    columns: list[str] = []
    totals: dict[int, float] = {}
    complete_count = 0
    for name in takewhile(lambda name: name.startswith(prefix), following):
        cells = {row: cell for row, cell in enumerate(_get_clean_sample(reader, name)) if cell}
        if not cells or not all(re.fullmatch(_PROBABILITY, cell) for cell in cells.values()):
            break
        columns.append(name)
        for row, cell in cells.items():
            totals[row] = totals.get(row, 0) + float(cell.replace(",", "."))
        if all(abs(total - 1) <= _SUM_TOLERANCE for total in totals.values()):
            complete_count = len(columns)
    return columns[:complete_count]


def _find_detail_columns(
    reader: TableReader, name: str, following: Sequence[str], prefix: str
) -> list[str]:
    """Return the probability, reason and leaf columns that follow the prediction column `name`."""
    if not following or not following[0].removeprefix(prefix).startswith(
        (PROBABILITY_PREFIX, *_DETAIL_PATTERNS)
    ):
        return []
    predictions = _get_clean_sample(reader, name)
    columns = _find_probability_columns(reader, following, prefix + PROBABILITY_PREFIX)
    classes = {column.removeprefix(prefix + PROBABILITY_PREFIX) for column in columns}
    if not set(predictions) <= {"", *classes}:
        columns = []
    for suffix, pattern in _DETAIL_PATTERNS.items():
        if list(following[len(columns) : len(columns) + 1]) == [prefix + suffix]:
            cells = _get_clean_sample(reader, prefix + suffix)
            # A leaf, and so its reason, determines the prediction.
            is_consistent = len(set(cells)) == len(set(zip(cells, predictions, strict=True)))
            is_anchored = bool(columns or prefix) or name == PREDICTION or suffix == REASON
            is_valid = any(cells) and all(re.fullmatch(pattern, cell) for cell in cells if cell)
            if is_consistent and is_anchored and is_valid:
                columns.append(prefix + suffix)
    return columns


def find_generated_columns(reader: TableReader) -> list[str]:
    """Return the generated columns, judged by their names, their order and the sample's values."""
    names = reader.info.column_names
    generated: list[str] = []
    for index, name in enumerate(names):
        if name in generated:
            continue
        following = names[index + 1 : index + 1 + MAX_CLASSES + len(_DETAIL_PATTERNS)]
        details = _find_detail_columns(reader, name, following, f"{name}_")
        details = details or _find_detail_columns(reader, name, following, "")
        if details or name == PREDICTION:
            generated += [name, *details]
        if details and name == PREDICTION and names[index - 1] == FOLD:
            generated += [REPEAT, FOLD] if names[index - 2] == REPEAT else [FOLD]
    return generated
