"""Notes, errors and the progress bar, on stderr."""

import sys
import time
from collections.abc import Iterable

lazy from rich.console import Console
lazy from rich.progress_bar import ProgressBar

from treecli.execution import ProgressReporter
from treecli.i18n import N_, get_language, translate, use_language
from treecli.messages import Message, localize_message
from treecli.rendering.terminal.writer import TerminalWriter, truncate_to_width
from treecli.text import escape_controls
lazy from treecli.rendering.formatting import format_number

_INITIAL_DELAY_SECONDS = 0.5
_FRAME_SECONDS = 0.1
_BAR_WIDTH = 24
_PERCENTAGE_WIDTH = 8


class StderrReporter(ProgressReporter):
    """Redraws the bar on one line. It does not hide the cursor, so a kill needs no cleanup."""

    _bar_width = 0  # Shared by all instances, since there is one stderr.

    def __init__(self) -> None:
        self._writer = TerminalWriter(sys.stderr)
        # Worker threads also report, and they do not inherit the language.
        self._language = get_language()
        self._next_frame_time = time.monotonic() + _INITIAL_DELAY_SECONDS

    def report_progress(self, task: Message, fraction: float | None) -> None:
        width = self._writer.width
        if width is None or time.monotonic() < self._next_frame_time:
            return
        self._next_frame_time = time.monotonic() + _FRAME_SECONDS
        self._clear_bar()
        with use_language(self._language):
            label = escape_controls(localize_message(task))
            percentage = "" if fraction is None else format_number(fraction, ".0%")
        label = truncate_to_width(label, width - _BAR_WIDTH - _PERCENTAGE_WIDTH)
        console = Console(file=sys.stderr)
        with console.capture() as bar:
            console.print(
                ProgressBar(None if fraction is None else 1, fraction or 0, _BAR_WIDTH), end=""
            )
        self._writer.write_raw(f"{label} {bar.get()} {percentage}\r")
        self._writer.flush()
        StderrReporter._bar_width = width - 1

    def report_note(self, note: Message) -> None:
        self._write_message(N_("note:"), "yellow", note)

    def report_error(self, error: Message) -> None:
        self._write_message(N_("error:"), "bold red", error)

    def finish_task(self, notes: Iterable[Message] = ()) -> None:
        """Remove the progress bar, and write `notes`."""
        self._clear_bar()
        for note in notes:
            self.report_note(note)

    def _clear_bar(self) -> None:
        if StderrReporter._bar_width:
            self._writer.write_raw(" " * StderrReporter._bar_width + "\r")
            self._writer.flush()
            StderrReporter._bar_width = 0

    def _write_message(self, label: str, style: str, message: Message) -> None:
        self._clear_bar()
        with use_language(self._language):
            text, label = localize_message(message), translate(label)
        self._writer.write_paragraph(text, label=(f"{label} ", style))
        self._writer.flush()
