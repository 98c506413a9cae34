"""Recognition of the rows that hold the sums of the rows above them."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal

import numpy as np

from treecli.arrays import BoolArray, FloatArray
from treecli.errors import DataError
from treecli.io import arrow
from treecli.io.cells import DECIMAL_MARKS, is_number_like, parse_formatted_numbers, trim_cells
from treecli.io.csv_records import Records, parse_cells
from treecli.options import DecimalMark

type RecordParser = Callable[[Records, Sequence[str]], Mapping[str, arrow.TextColumn]]

_TOTAL_LABEL = re.compile(
    r"(?:grand |gran |sub[- ]?)?(?:total|totals|totales|suma|sum)\b.*|.+ total", re.IGNORECASE
)
_LABEL_SEARCH_PATTERN = r"(?i)total|\bsuma?\b"
# A spreadsheet sums the unrounded values, but saves them rounded.
_SUM_RELATIVE_TOLERANCE = 1e-3
_MIN_SUMMED_ROWS = 2
# A total may sum this many groups, or else the whole table.
_MAX_NESTED_GROUPS = 50
# If none of this many labelled rows holds sums, the label is an ordinary value.
_MAX_UNCONFIRMED_ROWS = 20
_MAX_LABELLED_FRACTION = 0.75


def find_amounts(
    column_names: Sequence[str], cells: Sequence[str], allow_group_name: bool = False
) -> dict[str, str]:
    """Return the numbers of a row that is labelled as totals, by column name, or else nothing.

    With `allow_group_name`, a row with an empty cell or the label Subtotal may have one other text.
    """
    nonempty = {
        name: text
        for name, cell in zip(column_names, cells, strict=False)
        if (text := cell.strip()) not in ("", "-")
    }
    labels = [cell for cell in nonempty.values() if _TOTAL_LABEL.fullmatch(cell)]
    if not labels:
        return {}
    amounts = {
        name: cell for name, cell in nonempty.items() if is_number_like(re.sub(r"\s", "", cell))
    }
    has_group_name = allow_group_name and (
        len(nonempty) < len(column_names) or labels[0].lower().startswith("sub")
    )
    return amounts if len(nonempty) - len(labels) - len(amounts) <= has_group_name else {}


def _compute_statistics(column: arrow.TextColumn) -> FloatArray:
    """Return each cell's value, number flag and text flag, with shape (row, decimal mark, 3)."""
    cells, indices = arrow.encode_dictionary(column)
    statistics = np.zeros((len(cells), len(DECIMAL_MARKS), 3))
    for index, mark in enumerate(DECIMAL_MARKS if len(cells) else ()):
        parsed = parse_formatted_numbers(trim_cells(cells), mark)
        is_number = np.isfinite(parsed.values)
        values = np.where(is_number, parsed.values, 0)
        statistics[:, index] = np.stack([values, is_number, parsed.invalid_mask], 1)
    result: FloatArray = statistics[indices]
    return result


def _parse_amounts(cells: Sequence[str]) -> FloatArray:
    """Return the value of each cell under each decimal mark, with shape (cell, decimal mark)."""
    array = arrow.from_strings(cells)
    return np.stack([parse_formatted_numbers(array, mark).values for mark in DECIMAL_MARKS], 1)


def _find_aggregate(
    cell: str, value: float, mark: DecimalMark, statistics: Sequence[float], min_rows: int
) -> Literal["sum", "mean_or_count"] | None:
    """Return the aggregate of a column that `value` equals. Text cells sum to their count."""
    total, number_count, text_count = statistics
    cell_count = number_count + text_count
    if text_count > number_count:
        return "sum" if value == cell_count else None
    if number_count < min_rows:
        return None
    decimals = re.search(rf"[{mark}](\d+)", cell)
    rounding = 0.5 * 10.0 ** -(len(decimals[1]) if decimals else 0)
    if math.isclose(value, total, rel_tol=_SUM_RELATIVE_TOLERANCE, abs_tol=rounding):
        return "sum"
    is_mean = math.isclose(value, total / number_count, abs_tol=rounding)
    return "mean_or_count" if is_mean or value == cell_count else None


def _match_statistics(
    cells: Iterable[str], values: FloatArray, statistics: FloatArray, min_rows: int
) -> bool:
    """Return whether one of `cells` is its column's sum, and the others sums, means or counts."""
    aggregates = []
    for cell, cell_values, by_mark in zip(cells, values.tolist(), statistics.tolist(), strict=True):
        min_text_count = min(entry[2] for entry in by_mark)
        kinds = {
            _find_aggregate(cell, value, mark, entry, min_rows)
            for mark, value, entry in zip(DECIMAL_MARKS, cell_values, by_mark, strict=True)
            if entry[2] == min_text_count
        }
        aggregates.append(kinds - {None})
    return all(aggregates) and any("sum" in kinds for kinds in aggregates)


def matches_totals(
    amounts: Mapping[str, str], batches: Iterable[Mapping[str, arrow.TextColumn]]
) -> bool:
    """Return whether `amounts` are the totals of `batches`, the same columns of the rows above."""
    statistics = np.zeros((len(amounts), len(DECIMAL_MARKS), 3))
    for batch in batches:
        statistics += [_compute_statistics(batch[name]).sum(0) for name in amounts]
    cells = list(amounts.values())
    return _match_statistics(cells, _parse_amounts(cells), statistics, _MIN_SUMMED_ROWS)


class SubtotalFinder:
    """Finds the subtotal rows in the consecutive blocks of a table.

    Attributes:
        is_active: False once the first block has had no subtotal, so other tables are not searched.
    """

    def __init__(self, column_names: list[str], separator: str, parse: RecordParser) -> None:
        self._column_names, self._separator, self._parse = column_names, separator, parse
        self.is_active = True
        self._has_subtotals = False
        self._amount_indices: dict[str, int] = {}
        # The cumulative statistics at the start of each recent group, and at the current row.
        self._group_starts: list[FloatArray] = []
        self._cumulative: FloatArray = np.zeros(())

    def find_rows(self, records: Records, find_data_mask: Callable[[], BoolArray]) -> list[int]:
        """Return the indices of the subtotals. `find_data_mask` excludes blank rows and headers."""
        candidates = self._find_candidates(records)
        subtotals: list[int] = []
        if candidates or self._has_subtotals:
            subtotals = self._verify_candidates(records, candidates, find_data_mask())
        self.is_active = self._has_subtotals
        return subtotals

    def _find_candidates(self, records: Records) -> dict[int, tuple[dict[str, str], bool]]:
        """Return the amounts of each labelled row by its index, and whether it has empty cells."""
        indices = np.flatnonzero(arrow.match_pattern(records.texts, _LABEL_SEARCH_PATTERN))
        candidates: dict[int, tuple[dict[str, str], bool]] = {}
        if len(indices) > max(_MAX_UNCONFIRMED_ROWS, _MAX_LABELLED_FRACTION * len(records.lines)):
            return {}
        for count, index in enumerate(indices.tolist()):
            if count > _MAX_UNCONFIRMED_ROWS * (len(candidates) + 10) and not self._has_subtotals:
                break
            cells = parse_cells(records.texts[index].as_py(), self._separator)
            if amounts := find_amounts(self._column_names, cells, allow_group_name=True):
                has_empty_cell = not all(map(str.strip, cells))
                candidates[index] = amounts, has_empty_cell
        return candidates

    def _verify_candidates(
        self,
        records: Records,
        candidates: dict[int, tuple[dict[str, str], bool]],
        data_mask: BoolArray,
    ) -> list[int]:
        if not self._amount_indices:
            names = dict.fromkeys(name for amounts, _ in candidates.values() for name in amounts)
            self._amount_indices = {name: index for index, name in enumerate(names)}
            self._cumulative = np.zeros((len(names), len(DECIMAL_MARKS), 3))
            self._group_starts = [self._cumulative]
        data_mask[list(candidates)] = False
        data_indices = np.flatnonzero(data_mask)
        ends = np.searchsorted(data_indices, [*candidates, len(records.lines)])
        try:
            columns = self._parse(records.take_rows(data_indices), list(self._amount_indices))
        except DataError:  # A footnote has another width. The reader reports any other such row.
            ends[-1] = ends[-2] if candidates else 0
            columns = self._parse(
                records.take_rows(data_indices[: ends[-1]]), list(self._amount_indices)
            )
        sums = [
            np.insert(_compute_statistics(columns[name]), 0, 0, axis=0).cumsum(0)[ends]
            for name in self._amount_indices
        ]
        *cumulatives, self._cumulative = self._cumulative + np.stack(sums, 1)
        values = _parse_amounts(
            [cell for amounts, _ in candidates.values() for cell in amounts.values()] or ["0"]
        )
        subtotals: list[int] = []
        for count, (index, cumulative) in enumerate(zip(candidates, cumulatives, strict=True)):
            if count >= _MAX_UNCONFIRMED_ROWS and not self._has_subtotals:
                break
            amounts, has_empty_cell = candidates[index]
            row_values, values = values[: len(amounts)], values[len(amounts) :]
            is_subtotal = self._match_group(amounts, row_values, cumulative, has_empty_cell)
            if is_subtotal:
                self._has_subtotals = True
                subtotals.append(index)
            if is_subtotal or has_empty_cell:
                self._group_starts.append(cumulative)
                del self._group_starts[1:-_MAX_NESTED_GROUPS]
        return subtotals

    def _match_group(
        self,
        amounts: dict[str, str],
        values: FloatArray,
        cumulative: FloatArray,
        has_empty_cell: bool,
    ) -> bool:
        if not amounts.keys() <= self._amount_indices.keys():
            return False
        indices = [self._amount_indices[name] for name in amounts]
        min_rows = 1 if has_empty_cell or self._has_subtotals else _MIN_SUMMED_ROWS
        return any(
            _match_statistics(amounts.values(), values, (cumulative - start)[indices], min_rows)
            for start in reversed(self._group_starts)
        )
