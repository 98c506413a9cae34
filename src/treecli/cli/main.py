"""The process around a command: its signals, streams, interpreter settings and exit."""

import codecs
import gc
import io
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

lazy from treecli.cli.app import run_cli

_ASCII_ERROR_HANDLER = "treecli.ascii"
_ASCII_GLYPHS = {
    "≤": "<=", "≥": ">=", "→": "->", "←": "<-", "…": "...", "·": ".", "–": "-", "✓": "+", "✗": "x",
    "│": "|", "├": "|", "└": "`", "─": "-", "┤": "|",
    "█": "#", "░": ":", "▒": "%", "●": "o", "•": "*",
    "²": "^2", "±": "+-", "▲": "^", "\xa0": " ",
}  # fmt: skip


def _substitute_ascii(error: UnicodeError) -> tuple[str, int]:
    """Replace a character that a stream's encoding lacks with a similar glyph or an escape."""
    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    return _ASCII_GLYPHS.get(character) or ascii(character)[1:-1], error.start + 1


def main() -> None:
    # Python's handler would wait for numpy to return. On Linux no cleanup is needed, because an
    # output has no name until it is complete. Elsewhere the handler deletes the temporary file.
    if sys.platform == "linux" and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # No matrix here is large enough to offset the start of BLAS threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000, 50, 100)
    # A thread that returns from Arrow or numpy should not wait 5 ms for one that is importing.
    sys.setswitchinterval(2e-4)
    sys.stdout = sys.stdout or Path(os.devnull).open("w")  # noqa: SIM115
    sys.stderr = sys.stderr or Path(os.devnull).open("w")  # noqa: SIM115
    codecs.register_error(_ASCII_ERROR_HANDLER, _substitute_ascii)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=_ASCII_ERROR_HANDLER)
    exit_code = run_cli(sys.argv[1:])
    with suppress(OSError):
        sys.stderr.flush()
    # Unloading Arrow and freeing the table take time, and all output has been flushed.
    os._exit(exit_code)
