"""Removal of the records that are not data: blank rows, repeated headers, totals and footnotes."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from treecli.arrays import BoolArray, IntArray
from treecli.io import arrow
from treecli.io.cells import clean_cell, is_number_like
from treecli.io.csv_layout import CsvLayout
from treecli.io.csv_records import Records, parse_cells
from treecli.io.totals import RecordParser, SubtotalFinder, find_amounts, matches_totals
from treecli.messages import Message
from treecli.text import escape_pattern

type SkipReason = Literal["title", "subheader", "blank", "rule", "header", "footnote", "totals"]
# Given column names and a line number, yields those columns of the data rows above the line.
type PrecedingRowReader = Callable[[list[str], int], Iterable[Mapping[str, arrow.TextColumn]]]

_MAX_LISTED_LINES = 4
_FOOTNOTE = re.compile(r"(?:fuente|source|nota|note)s? ?:|\(\d+ (?:rows?|filas?)\)$", re.IGNORECASE)

_SKIP_REASON_MESSAGES: dict[SkipReason, Message] = {
    "title": Message("skipped_title"),
    "subheader": Message("skipped_subheader"),
    "rule": Message("skipped_rule"),
    "blank": Message("skipped_blank"),
    "header": Message("skipped_header"),
    "footnote": Message("skipped_footnote"),
    "totals": Message("skipped_totals"),
}


class _SkippedLines(NamedTuple):
    first_lines: list[int]
    line_count: int
    reason: SkipReason


def _match_records(records: Records, initials: str, pattern: str) -> IntArray:
    """Return the indices of the records that start with one of `initials` and match `pattern`."""
    is_initial = np.zeros(256, np.bool_)
    is_initial[[character.encode()[0] for character in initials]] = True
    indices = np.flatnonzero(is_initial.take(records.first_bytes))
    if not len(indices):
        return indices
    return indices[arrow.match_pattern(arrow.take_cells(records.texts, indices), pattern)]


class RowFilter:
    """Removes the records that are not data, and keeps their line numbers. It is thread-safe."""

    def __init__(
        self, layout: CsvLayout, column_names: list[str], read_preceding_rows: PrecedingRowReader
    ) -> None:
        self._layout, self._column_names = layout, column_names
        self._read_preceding_rows = read_preceding_rows
        self._separator_pattern = escape_pattern(layout.separator)
        self._skipped: list[_SkippedLines] = []
        self._record_skipped("title", layout.title_lines)
        self._record_skipped("subheader", layout.subheader_lines)

    def remove_subtotals(self, blocks: Iterator[Records], parse: RecordParser) -> Iterator[Records]:
        """Yield the consecutive `blocks` of a table without their subtotal rows."""
        finder = SubtotalFinder(self._column_names, self._layout.separator, parse)
        for records in blocks:
            if finder.is_active and len(records.lines):
                indices = finder.find_rows(records, partial(self._find_data_mask, records))
                if indices:
                    self._record_skipped("totals", records.lines[indices])
                    records = records.take_rows(np.delete(np.arange(len(records.lines)), indices))
            yield records

    def _find_data_mask(self, records: Records) -> BoolArray:
        mask = np.ones(len(records.lines), np.bool_)
        for find_rows in self._find_blank_rows, self._find_rule_rows, self._find_header_rows:
            mask[find_rows(records)] = False
        return mask

    def filter_records(self, records: Records, is_last: bool) -> Records:
        """Return the data records. `is_last` means that `records` end the file."""
        keep_mask = np.ones(len(records.lines), np.bool_)

        def drop_rows(indices: Sequence[int] | IntArray, reason: SkipReason) -> None:
            keep_mask[indices] = False
            self._record_skipped(reason, records.lines[indices])

        drop_rows(self._find_blank_rows(records), "blank")
        drop_rows(self._find_rule_rows(records), "rule")
        drop_rows(self._find_header_rows(records), "header")
        while is_last and keep_mask.sum() > 1:
            index = np.flatnonzero(keep_mask)[-1].item()
            if not (reason := self._classify_last_row(records, index)):
                break
            drop_rows([index], reason)
        return records if keep_mask.all() else records.take_rows(np.flatnonzero(keep_mask))

    def get_notes(self) -> list[Message]:
        by_reason = defaultdict(list)
        for skipped in sorted(self._skipped):
            by_reason[skipped.reason].append(skipped)
        groups = []
        for key, entries in by_reason.items():
            count = sum(entry.line_count for entry in entries)
            lines = [line for entry in entries for line in entry.first_lines][:_MAX_LISTED_LINES]
            reason = _SKIP_REASON_MESSAGES[key]
            if count > len(lines):
                groups.append(
                    Message(
                        "skipped_many_lines", lines=lines, count=count - len(lines), reason=reason
                    )
                )
            else:
                groups.append(Message("skipped_lines", lines=lines, count=count, reason=reason))
        return [Message("skipped", groups=groups)] if groups else []

    def _record_skipped(self, reason: SkipReason, lines: Sequence[int] | IntArray) -> None:
        if len(lines):
            first_lines = [int(line) for line in lines[:_MAX_LISTED_LINES]]
            self._skipped.append(_SkippedLines(first_lines, len(lines), reason))

    def _find_blank_rows(self, records: Records) -> IntArray:
        """Return the records that hold only spaces, separators or a Markdown code fence."""
        pattern = rf'^(?:[\s\x{{a0}}\x1a{self._separator_pattern}]|""|```\w*)*$'
        return _match_records(records, f' \t\r\n\xa0\x1a"`{self._layout.separator}', pattern)

    def _find_rule_rows(self, records: Records) -> IntArray:
        """Return the horizontal rules of a table that is drawn with bars or spaces."""
        if self._layout.separator != " " and self._layout.dialect.style != "markdown":
            return np.zeros(0, np.int64)
        return _match_records(records, "-=:+", r"^(?:[-=:+]*[-=]{3}[-=:+]*(?:[| ]|\s*$))+$")

    def _find_header_rows(self, records: Records) -> list[int]:
        """Return the copies of the header, and of the line that declares the separator."""
        layout = self._layout
        names = [clean_cell(cell) for cell in layout.header[layout.has_row_names :]]
        if not (layout.header_line and layout.is_header_distinct):
            return []
        if len(names) < 2 or is_number_like(names[-1]):
            return []
        prefix = self._separator_pattern.join(
            f' *"?{escape_pattern(name[:40])}"? *' for name in names[:2]
        )
        initials = '"' + (names[0] or layout.separator)[0]
        indices = [
            index
            for index in _match_records(records, initials, f"^{prefix}").tolist()
            if list(map(clean_cell, self._get_cells(records, index))) == names
        ]
        if layout.has_separator_line:
            indices += _match_records(records, "s", r"^sep=.\s*$").tolist()
        return sorted(indices)

    def _get_cells(self, records: Records, index: int) -> list[str]:
        return parse_cells(records.texts[index].as_py(), self._layout.separator)

    def _classify_last_row(self, records: Records, index: int) -> SkipReason | None:
        cells = [cell.strip() for cell in self._get_cells(records, index)] or [""]
        if self._layout.separator == " " and len(cells) != len(self._column_names):
            cells = [" ".join(cells)]
        if _FOOTNOTE.match(cells[0]) and not any(cells[1:]) and len(self._column_names) > 1:
            return "footnote"
        is_prose = len(cells) == 1 < len(self._column_names) and " " in cells[0]
        if is_prose and self._layout.dialect.style == "markdown":
            return "footnote"
        if not (amounts := find_amounts(self._column_names, cells)):
            return None
        preceding = self._read_preceding_rows(list(amounts), int(records.lines[index]))
        return "totals" if matches_totals(amounts, preceding) else None
