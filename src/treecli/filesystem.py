"""Atomic writes, and checks on output paths."""

import errno
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from treecli.errors import FileError

STANDARD_STREAM = "-"
_STDOUT_PATHS = (STANDARD_STREAM, "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1")
_STDIN_DESCRIPTOR, _STDOUT_DESCRIPTOR = 0, 1


def is_stdout(path: str) -> bool:
    return path in _STDOUT_PATHS


def is_closed_pipe(error: OSError) -> bool:
    """Return whether a write failed because the reader has exited. Windows reports EINVAL."""
    is_invalid_on_windows = sys.platform == "win32" and error.errno == errno.EINVAL
    return isinstance(error, BrokenPipeError) or (is_invalid_on_windows and not error.filename)


def is_regular_file(path: str) -> bool:
    """Return whether `path` is a regular file that another process could open by that name."""
    return (
        path != STANDARD_STREAM
        and not path.startswith(("/dev/std", "/dev/fd/", "/proc/"))
        and Path(path).is_file()
    )


def _get_status(path: str, standard_descriptor: int) -> os.stat_result | None:
    try:
        return os.fstat(standard_descriptor) if path == STANDARD_STREAM else Path(path).stat()
    except OSError:
        return None


def is_same_file(output_path: str, input_path: str) -> bool:
    """Return whether writing `output_path` would change `input_path`, through any link."""
    written = _get_status(output_path, _STDOUT_DESCRIPTOR)
    read = _get_status(input_path, _STDIN_DESCRIPTOR)
    return bool(written and read and stat.S_ISREG(read.st_mode) and os.path.samestat(written, read))


def get_relative_path(path: Path, directory: Path) -> str:
    """Return `path` relative to `directory`, without resolving a link in its last component."""
    absolute = path.parent.resolve() / path.name
    try:
        return absolute.relative_to(directory.resolve(), walk_up=True).as_posix()
    except ValueError:  # The paths are on different drives.
        return absolute.as_posix()


def check_writable(path: str, input_paths: Iterable[str], force: bool) -> None:
    """Raise `FileError` if `path` cannot be written, or is an input and `force` is not set."""
    is_input = any(is_same_file(path, input_path) for input_path in input_paths)
    if is_stdout(path):
        if is_input:
            raise FileError("stdout_is_input")
        return
    if Path(path).is_dir():
        raise FileError("path_is_directory", path=path or ".")
    if not Path(path).parent.is_dir():
        raise FileError("no_output_directory", path=path, directory=str(Path(path).parent))
    if is_input and not force:
        raise FileError("output_is_input", path=path)
    if is_regular_file(path):
        try:
            os.close(os.open(path, os.O_WRONLY))
        except OSError as error:
            raise FileError("output_locked", path=path, reason=error.strerror) from error


@contextmanager
def open_output(path: str) -> Iterator[BinaryIO]:
    """Open `path` for writing. A regular file changes only if the block exits without an error.

    Raises:
        BrokenPipeError: `path` is a pipe whose reader has exited.
    """
    try:
        if is_stdout(path):
            sys.stdout.flush()
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
            return
        # A device or a pipe has no contents to protect, and must not be replaced by a file.
        is_special = Path(path).exists() and not is_regular_file(path)
        with Path(path).open("ab") if is_special else _replace_file(Path(path).resolve()) as file:
            yield file
    except FileError:
        raise
    except OSError as error:
        if is_closed_pipe(error):
            raise BrokenPipeError from error
        name = "stdout" if path == STANDARD_STREAM else path
        raise FileError("write_failed", path=name, reason=error.strerror) from error


def write_file(path: str, content: str | bytes) -> None:
    with open_output(path) as file:
        file.write(
            content.encode(errors="backslashreplace") if isinstance(content, str) else content
        )


@contextmanager
def _replace_file(path: Path) -> Iterator[BinaryIO]:
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    temporary_path = path.with_name(f".treecli-{os.urandom(6).hex()}.tmp")
    descriptor = _open_anonymous_file(path.parent)
    try:
        with (
            temporary_path.open("xb") if descriptor is None else os.fdopen(descriptor, "wb") as file
        ):
            if path.exists():
                os.fchmod(file.fileno(), stat.S_IMODE(path.stat().st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
            if descriptor is not None:
                os.link(f"/proc/self/fd/{descriptor}", temporary_path, follow_symlinks=True)
        temporary_path.replace(path)
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def _open_anonymous_file(directory: Path) -> int | None:
    """Return the descriptor of a file with no name, which SIGKILL cannot leave behind."""
    if sys.platform == "linux" and Path("/proc/self/fd").is_dir():
        with suppress(OSError):
            return os.open(directory, os.O_TMPFILE | os.O_WRONLY, 0o666)
    return None
