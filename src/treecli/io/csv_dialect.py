"""Detection of a text table's dialect, and its conversion to standard CSV, line for line."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Literal

from treecli.io.csv_records import Row, parse_rows
from treecli.io.reader import SAMPLE_ROWS
from treecli.options import MAX_ROW_BYTES, ReadOptions

# "spaces" separates cells by any run of spaces and tabs, "gaps" by a tab or two or more spaces,
# and "markdown" by bars, with optional outer bars.
type Style = Literal["delimited", "spaces", "gaps", "markdown"]

# A separator must give more than this fraction of the rows the same width.
MIN_REGULAR_FRACTION = 0.25
_MIN_SPACED_FRACTION = 0.6
_SEPARATORS = "\t;|,"  # The first wins a tie. The comma is last, since it may be a decimal mark.
_MAX_SAMPLE_CHARACTERS = 50_000
_MAX_MARKDOWN_HEADER_LINE = 30
_DECIMAL_COMMA_NUMBER = re.compile(r"\s*[-+]?[0-9.]+(?:,[0-9]+)?\s*[%€]?\s*")
_QUOTED_TEXT_OR_NUMERIC_COMMA = re.compile(r'"[^"]*"|(?<=\d),(?=\d)')
_MARKDOWN_RULE = re.compile(r"\s*[|+]?(?:\s*:?[-=]+:?\s*[|+])+(?:\s*:?[-=]+:?)?\s*")
_MARKDOWN_EMPHASIS = re.compile(r"^(\*\*|`)([^*`]+)\1$")
_LINE_TEXT = re.compile(r"[^\r\n]+")
_UNESCAPED_BAR = re.compile(r"(?<!\\)\|")


def _quote_cell(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'


def _convert_markdown_line(match: re.Match[str]) -> str:
    cells = _UNESCAPED_BAR.split(match[0].strip())
    if len(cells) > 1:
        cells = cells[not cells[0] : -1 if not cells[-1] else None]
    cells = [_MARKDOWN_EMPHASIS.sub(r"\2", cell.strip()).replace("\\|", "|") for cell in cells]
    return "|".join(_quote_cell(cell) if '"' in cell or "|" in cell else cell for cell in cells)


@dataclass(frozen=True)
class Dialect:
    """How a file delimits its cells. `quote` is "" if no character quotes a cell."""

    separator: str
    quote: str = '"'
    style: Style = "delimited"

    @property
    def is_standard(self) -> bool:
        return self.style == "delimited" and self.quote == '"'

    def convert_text(self, text: str, is_final: bool = True) -> tuple[str, str]:
        """Return whole lines as RFC 4180 text with `separator`, and the unconverted remainder.

        Unless `is_final`, the remainder starts at the line of a quoted cell that is still open.
        """
        if self.is_standard:
            return text, ""
        if self.style == "markdown":
            return _LINE_TEXT.sub(_convert_markdown_line, text), ""
        pattern, quote = self._compile_cell_pattern(), self.quote
        parts: list[str] = []
        record_start = record_part_count = 0
        for match in pattern.finditer(text):
            quoted, unclosed, cell, end = match.group("quoted", "unclosed", "plain", "end")
            if unclosed is not None:
                if not is_final:
                    return "".join(parts[:record_part_count]), text[record_start:]
                cell = _quote_cell(unclosed)[:-1]
            elif quoted is not None:
                cell = _quote_cell(quoted.replace(quote * 2, quote))
            elif '"' in cell or self.separator in cell:
                cell = _quote_cell(cell)
            parts += cell, self.separator if end is None else end
            if end is not None:
                record_start, record_part_count = match.end(), len(parts)
        return "".join(parts), ""

    def _compile_cell_pattern(self) -> re.Pattern[str]:
        """Return the pattern of one cell and its delimiter. `end` is a record's terminator."""
        delimiter = re.escape(self.separator)
        padding, plain = " *+", rf"[^{delimiter}\r\n]*+"
        if self.style != "delimited":
            padding, delimiter, plain = r"[ \t]*+", r"[ \t]++", r"[^ \t\r\n]*+"
        if self.style == "gaps":
            plain += r"(?: [^ \t\r\n]++)*+"
        quote = re.escape(self.quote) or "(?!)"
        content = f"(?:(?!{quote}).|{quote}{quote})*+"
        return re.compile(
            rf"{padding}(?:{quote}(?P<quoted>{content}){quote}"
            rf"|{quote}(?P<unclosed>{content})\Z|(?P<plain>{plain}))"
            rf"(?:{padding}(?P<end>\r\n?|\n|\Z)| *{delimiter})",
            re.DOTALL,
        )

    def convert_blocks(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        """Yield the UTF-8 `blocks` as RFC 4180 text with the same line numbers."""
        if self.is_standard:
            yield from blocks
            return
        remainder = ""
        for block in blocks:
            text = remainder + block.decode()
            is_too_long = len(remainder) > MAX_ROW_BYTES
            end = len(text) if is_too_long else max(text.rfind("\n"), text.rfind("\r")) + 1
            converted, remainder = self.convert_text(text[:end], is_final=is_too_long)
            remainder += text[end:]
            yield converted.encode()
        yield self.convert_text(remainder)[0].encode()

    def parse_sample(self, text: str) -> list[Row]:
        """Return the first SAMPLE_ROWS rows of `text` that are not blank."""
        rows = parse_rows(self.convert_text(text)[0], self.separator)
        return list(islice((row for row in rows if row.nonempty_cells), SAMPLE_ROWS))


def find_modal_width(rows: list[Row]) -> tuple[int, float]:
    """Return the most frequent cell count above 1, and the fraction of `rows` that have it."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    if not widths:
        return 1, 0.0
    # The earlier width wins a tie, so that an error points at the later row.
    width, row_count = widths.most_common(1)[0]
    return width, row_count / len(rows)


def _is_markdown(lines: list[str]) -> bool:
    """Return whether a line with bars is followed by a rule, such as |---|---|."""
    return any(
        "|" in line and _MARKDOWN_RULE.fullmatch(following)
        for line, following in pairwise(lines[:_MAX_MARKDOWN_HEADER_LINE])
    )


def _find_spaced_table(text: str, dialect: Dialect) -> list[Row]:
    """Return the rows from the header down, or none if `dialect` does not give a regular table."""
    rows = dialect.parse_sample(text)
    width, _ = find_modal_width(rows)
    for index, row in enumerate(rows[:-1]):
        starts_block = index == 0 or row.first_line > rows[index - 1].last_line + 1
        lacks_row_name = len(row.cells) == width - 1 > 1 and (
            bool(row.quoted_indices) or rows[index + 1].cells[0] in ("0", "1")
        )
        if width > 1 and starts_block and (len(row.cells) == width or lacks_row_name):
            # The padding gives the header the same width as the rows.
            header = Row([""] * lacks_row_name + row.cells, row.first_line, row.last_line)
            return [header, *rows[index + 1 :]]
    # A header with another number of words gives an error that names the cell counts.
    if width > 2 and len(rows) > 2 and len(rows[0].cells) > 1:
        return rows[1:] if all(len(row.cells) == width for row in rows[1:]) else []
    return []


def _detect_spaced_dialect(text: str, quote: str) -> tuple[Dialect, int, float]:
    """Return the more regular space-separated dialect, its width and its regular fraction."""
    dialects = Dialect(" ", quote, "spaces"), Dialect(" ", quote, "gaps")
    return max(
        ((dialect, *find_modal_width(_find_spaced_table(text, dialect))) for dialect in dialects),
        key=lambda candidate: candidate[2],
    )


def detect_dialect(text: str, options: ReadOptions, separator: str | None) -> Dialect:
    """Return the dialect of `text`, the start of a file. `separator` is given or declared."""
    quote = "" if options.quote == "none" else options.quote or '"'
    sample = text[: text.find("\n", _MAX_SAMPLE_CHARACTERS) + 1 or None]
    lines = [line for line in sample.splitlines()[:SAMPLE_ROWS] if line.strip()]
    if separator in (None, "|") and _is_markdown(lines):
        return Dialect("|", quote, "markdown")
    if separator == " ":
        return _detect_spaced_dialect(sample, quote)[0]
    if separator or not lines:
        return Dialect(separator or ",", quote)
    if not set(lines[0]) & set(_SEPARATORS):
        numbers = [line for line in lines[1:] if _DECIMAL_COMMA_NUMBER.fullmatch(line)]
        if any("," in line for line in numbers) and len(numbers) > 0.9 * (len(lines) - 1):
            return Dialect(";", quote)  # The file has one column, of numbers with decimal commas.
    candidates = {
        character: find_modal_width(
            Dialect(character, quote).parse_sample(text if quote == '"' else sample)
        )
        for character in _SEPARATORS
        if character in text and character != quote
    }
    best = max(candidates, key=lambda character: candidates[character][1], default=",")
    width, fraction = candidates.get(best, (1, 0.0))
    if fraction <= MIN_REGULAR_FRACTION:
        best, width = ",", 1
    delimited = Dialect(best, quote)
    if width > 1 and best != "\t" and best in lines[0]:
        return delimited
    unquoted = [_QUOTED_TEXT_OR_NUMERIC_COMMA.sub("0", line) for line in lines]
    if width > 1 and 2 * sum(best in line for line in unquoted) > len(lines):
        # Only a tab can be mere padding, in a file that aligns all its rows with spaces too.
        if best != "\t" or not all("  " in line.strip() for line in lines[1:]):
            return delimited
    elif width > 1 and best == "," and len(lines[0].split()) > 1 and len(lines[-1].split()) == 1:
        return delimited  # A title above rows of numbers.
    spaced, spaced_width, spaced_fraction = _detect_spaced_dialect(sample, quote)
    # One column of phrases often has two words in most cells.
    is_regular = spaced_fraction == 1 or (
        spaced_fraction > _MIN_SPACED_FRACTION and spaced_width > 2 and best != "\t"
    )
    return spaced if is_regular and (best != "\t" or spaced_width > width) else delimited
