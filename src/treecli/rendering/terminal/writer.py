"""Output of styled lines, paragraphs and tables, with user text escaped."""

import os
import textwrap
from collections.abc import Sequence
from functools import cache
from typing import TextIO

lazy from rich.cells import cell_len, set_cell_size
lazy from rich.color import ColorSystem
lazy from rich.console import Console
lazy from rich.style import Style
lazy from rich.text import Text

from treecli.filesystem import is_closed_pipe
from treecli.text import escape_controls

# Text, or text with a rich style.
type Span = str | tuple[str, str]

_COLUMN_GAP = "  "
_MIN_COLUMN_WIDTH = 8
_MIN_TERMINAL_WIDTH = 40
_MIN_PARAGRAPH_WIDTH = 20


def _unpack_span(span: Span) -> tuple[str, str]:
    """Return the escaped text and the style of `span`."""
    return (
        (escape_controls(span), "")
        if isinstance(span, str)
        else (escape_controls(span[0]), span[1])
    )


def measure_width(text: str) -> int:
    return len(text) if text.isascii() else cell_len(text)


def truncate_to_width(text: str, width: int) -> str:
    return text if measure_width(text) <= width else set_cell_size(text, max(0, width - 1)) + "…"


def _measure_columns(rows: Sequence[Sequence[tuple[str, str]]], column_count: int) -> list[int]:
    return [
        max((measure_width(row[index][0]) for row in rows if index < len(row)), default=0)
        for index in range(column_count)
    ]


def _shrink_columns(widths: Sequence[int], min_widths: Sequence[int], max_total: int) -> list[int]:
    """Shrink the widest columns until they sum to `max_total`, or each is at its minimum."""
    widths = list(widths)
    while sum(widths) > max_total:
        if not (
            shrinkable := [index for index, width in enumerate(widths) if width > min_widths[index]]
        ):
            break
        widths[max(shrinkable, key=widths.__getitem__)] -= 1
    return widths


@cache
def _get_escape_codes(style: str) -> list[str]:
    """Return the ANSI codes that start and end `style`."""
    return Style.parse(style).render("\0", color_system=ColorSystem.STANDARD).split("\0")


def discard_stream(stream: TextIO) -> None:
    """Redirect a stream whose reader has exited to the null device, so later writes succeed."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class TerminalWriter:
    """Writes to `stream`. `width` is `None` unless that is a terminal.

    A closed pipe is ignored, so that it cannot prevent a gate from setting the exit code.
    """

    def __init__(self, stream: TextIO, allow_colour: bool = True) -> None:
        self.stream, self.width, self._use_colour = stream, None, False
        # A legacy Windows console takes its colours through system calls, which rich makes.
        self._legacy_console: Console | None = None
        if allow_colour and (stream.isatty() or os.environ.get("FORCE_COLOR")):
            console = Console(file=stream)
            self._use_colour = bool(console.color_system) and not console.no_color
            self._legacy_console = console if console.legacy_windows else None
            self.width = max(_MIN_TERMINAL_WIDTH, console.width) if stream.isatty() else None

    def _handle_write_error(self, error: OSError) -> None:
        if not is_closed_pipe(error):
            raise error
        discard_stream(self.stream)

    def write_raw(self, text: str) -> None:
        """Write `text` without escaping it."""
        try:
            if self._legacy_console and "\x1b" in text:
                line = text.rstrip("\r\n")
                self._legacy_console.print(Text.from_ansi(line), end="", soft_wrap=True)
                text = text.removeprefix(line)
            self.stream.write(text)
        except OSError as error:
            self._handle_write_error(error)

    def flush(self) -> None:
        try:
            self.stream.flush()
        except OSError as error:
            self._handle_write_error(error)

    def _apply_style(self, text: str, style: str) -> str:
        return text.join(_get_escape_codes(style)) if style and self._use_colour else text

    def write_line(self, *spans: Span) -> None:
        self.write_raw(
            "".join(self._apply_style(*_unpack_span(span)) for span in spans).rstrip(" ") + "\n"
        )

    def write_paragraph(self, text: str, style: str = "", label: Span = "") -> None:
        """Write `text` after `label`, with a hanging indent on a terminal."""
        lines, indent = [escape_controls(text)], " " * measure_width(_unpack_span(label)[0])
        if self.width:
            lines = textwrap.wrap(
                lines[0],
                max(_MIN_PARAGRAPH_WIDTH, self.width - len(indent)),
                break_on_hyphens=False,
            )
        for index, line in enumerate(lines):
            self.write_line(indent if index else label, (line, style))

    def write_heading(self, text: str) -> None:
        self.write_line()
        self.write_paragraph(text, "bold")

    def write_table(
        self, rows: Sequence[Sequence[Span]], alignments: str, header_count: int = 1
    ) -> None:
        """Write columns, each aligned "<" or ">". On a terminal, the widest text is truncated."""
        cells = [[_unpack_span(span) for span in row] for row in rows]
        widths = _measure_columns(cells, len(alignments))
        if self.width:
            # A truncated number would be another number, so only headers and text are truncated.
            body_widths = _measure_columns(cells[header_count:], len(alignments))
            min_widths = [
                max(width if alignment == ">" else 0, _MIN_COLUMN_WIDTH)
                for width, alignment in zip(body_widths, alignments, strict=True)
            ]
            widths = _shrink_columns(
                widths, min_widths, self.width - len(_COLUMN_GAP) * (len(widths) - 1)
            )
        for index, row in enumerate(cells):
            padded, default_style = [], "dim" if index < header_count else ""
            for (text, style), width, alignment in zip(row, widths, alignments, strict=False):
                text = truncate_to_width(text, width) if self.width else text
                padding, styled = (
                    " " * (width - measure_width(text)),
                    self._apply_style(text, style or default_style),
                )
                padded.append(padding + styled if alignment == ">" else styled + padding)
            self.write_raw(_COLUMN_GAP.join(padded).rstrip(" ") + "\n")
