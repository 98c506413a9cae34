"""The bytes of a file or stdin, decompressed and decoded to UTF-8."""

import codecs
import hashlib
import io
import os
import re
import stat
import sys
import threading
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from typing import Any, Literal
lazy import gzip
lazy import zlib

lazy from ftfy import guess_bytes

from treecli.errors import DataError, FileError, OptionError
from treecli.execution import ProgressReporter
from treecli.filesystem import STANDARD_STREAM, is_regular_file
from treecli.messages import Message

BLOCK_BYTES = 1 << 22
STDIN_TIMEOUT_SECONDS = 2
_MAX_BLOCK_EXTENSIONS = 1000

_GZIP_SIGNATURE = b"\x1f\x8b"
_UNSUPPORTED_SIGNATURES = {b"%PDF-": ".pdf", b"ARROW1": ".feather", b"$FL2": ".sav"}

_NON_ASCII_LINE_END = re.compile(rb"[\x80-\xff][^\r\n]*(?:\r\n?|\n)?")

type StdinState = Literal["absent", "empty_file", "empty_pipe", "data"]


def get_stdin_state(progress: ProgressReporter) -> StdinState:
    """Return whether stdin has data, waiting for a pipe's first byte if necessary."""
    try:
        mode = os.fstat(0).st_mode
    except OSError:
        return "absent"
    if not (stat.S_ISREG(mode) or stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)):
        return "absent"
    if _peek_stdin(progress):
        return "data"
    return "empty_file" if stat.S_ISREG(mode) else "empty_pipe"


def _get_stdin_buffer() -> io.BufferedReader:
    if sys.stdin is None or not isinstance(sys.stdin.buffer, io.BufferedReader):
        raise FileError("stdin_closed")
    return sys.stdin.buffer


def _peek_stdin(progress: ProgressReporter) -> bytes:
    """Return the first bytes without consuming them, with a note after STDIN_TIMEOUT_SECONDS."""
    note = Message("waiting_for_stdin")
    timer = threading.Timer(STDIN_TIMEOUT_SECONDS, progress.report_note, [note])
    timer.daemon = True
    timer.start()
    try:
        return _get_stdin_buffer().peek(1)
    finally:
        timer.cancel()


def _detect_encoding(block: bytes) -> str:
    """Return the encoding of the first line of `block` that is not ASCII.

    Later lines are decoded strictly with it, so a line in another encoding raises an error.
    """
    match = _NON_ASCII_LINE_END.search(block)
    start, end = match.span() if match else (0, 0)
    # The line terminators identify Mac OS Roman, and UTF-16 needs an even length.
    line = block[max(0, block.rfind(b"\r", 0, start), block.rfind(b"\n", 0, start)) : end]
    _, encoding = guess_bytes(line + b"\0" * (len(line) % 2))
    # ftfy names its own lenient variants of the standard codecs.
    return encoding.removeprefix("sloppy-").removesuffix("-variants")


class ByteSource:
    """A file or stdin, optionally gzipped, that can be read once.

    Args:
        content: Bytes to read instead, in which case `path` only names them in messages.

    Attributes:
        encoding: The given encoding, or the detected one once a non-ASCII block has been read.
        size: The file's size in bytes, or 0 for a pipe.
    """

    def __init__(
        self,
        path: str,
        encoding: str | None = None,
        progress: ProgressReporter | None = None,
        compute_digest: bool = False,
        content: bytes | None = None,
    ) -> None:
        self.path, self.encoding = path if content is None else STANDARD_STREAM, encoding
        self.name = "stdin" if path == STANDARD_STREAM else path
        self.has_bom = False
        self._progress = progress or ProgressReporter()
        self._hash = hashlib.sha256() if compute_digest else None
        if encoding:
            try:
                b"".decode(encoding)
                "a".encode(encoding)
            except (LookupError, ValueError) as error:
                raise OptionError("unknown_encoding", name=encoding) from error
        self._file: io.BufferedReader[Any]
        if content is not None:
            self._file = io.BufferedReader(io.BytesIO(content))
        elif path == STANDARD_STREAM:
            self._file = _get_stdin_buffer()
            _peek_stdin(self._progress)
        elif Path(path).is_dir():
            raise FileError("path_is_directory", path=path or ".")
        elif not Path(path).exists():
            raise FileError("file_not_found", path=path)
        else:
            self._file = Path(path).open("rb")  # noqa: SIM115
        self.size = os.fstat(self._file.fileno()).st_size if content is None else len(content)
        self.is_gzipped = self._file.peek(2).startswith(_GZIP_SIGNATURE)
        self._raw_blocks = self._read_raw_blocks()

    @property
    def paths(self) -> list[str]:
        return [self.path] if is_regular_file(self.path) else []

    def finish_digest(self) -> None:
        """Include the unread bytes in `digest`, and close the file."""
        if self._hash:
            deque(self._raw_blocks, maxlen=0)
        if self.path != STANDARD_STREAM:
            self._file.close()

    def peek_bytes(self) -> bytes:
        """Return the first uncompressed block without consuming it."""
        block = next(self._raw_blocks, b"")
        self._raw_blocks = chain([block] if block else [], self._raw_blocks)
        return block

    def read_bytes(self, max_bytes: int) -> bytes:
        """Return the uncompressed content, or raise if it is longer than `max_bytes`."""
        content = io.BytesIO()
        for block in self._raw_blocks:
            if content.tell() + content.write(block) > max_bytes:
                raise DataError("content_too_large", path=self.name, megabytes=max_bytes // 10**6)
        return content.getvalue()

    @property
    def digest(self) -> str:
        """The digest of the uncompressed bytes read so far, or "" without `compute_digest`."""
        return f"sha256:{self._hash.hexdigest()}" if self._hash else ""

    def detect_final_encoding(self) -> str:
        """Return the encoding, reading a regular file ahead if it has been ASCII so far."""
        if self.encoding is None and is_regular_file(self.path):
            lookahead = ByteSource(self.path)
            with closing(lookahead.read_blocks()) as blocks, suppress(UnicodeError):
                any(lookahead.encoding for _ in blocks)
            return lookahead.encoding or "utf-8"
        return self.encoding or "utf-8"

    def _read_raw_blocks(self) -> Iterator[bytes]:
        """Yield the uncompressed bytes, in blocks that do not end inside a character."""
        stream = gzip.GzipFile(fileobj=self._file) if self.is_gzipped else self._file
        task = Message("task_reading", path=self.name)
        has_position = self.size and self._file.seekable()
        try:
            while block := stream.read(BLOCK_BYTES):
                # Reading four bytes at a time keeps UTF-16 and UTF-32 aligned.
                for _ in range(_MAX_BLOCK_EXTENSIONS):
                    if block[-1] < 0x80 or not (extension := stream.read(4)):
                        break
                    block += extension
                if self._hash:
                    self._hash.update(block)
                fraction = self._file.tell() / self.size if has_position else None
                self._progress.report_progress(task, fraction)
                yield block
        except (EOFError, OSError, zlib.error) as error:
            raise DataError("file_corrupt", path=self.name, reason=str(error)) from error
        finally:
            if self.path != STANDARD_STREAM:
                self._file.close()

    def read_blocks(self) -> Generator[bytes]:
        """Yield the text as UTF-8. The first line that is not ASCII determines the encoding."""
        decoder = None
        for index, block in enumerate(self._raw_blocks):
            for signature, extensions in _UNSUPPORTED_SIGNATURES.items():
                if index == 0 and block.startswith(signature):
                    raise DataError("unsupported_format", path=self.name, extensions=extensions)
            if self.encoding is None and not block.isascii():
                self.encoding = _detect_encoding(block)
            if self.encoding:
                decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                block = decoder.decode(block).encode()
            if index == 0:
                self.has_bom = block.startswith(codecs.BOM_UTF8)
                block = block.removeprefix(codecs.BOM_UTF8)
            yield block
        if decoder:
            decoder.decode(b"", final=True)
