"""Behaviour on Windows and macOS, with the platform mocked."""

import errno
import io
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path

import pytest
import rich.console
import shellingham

from tests.support import run_command, train_table, write_file
from treecli.cli.app import run_cli
from treecli.rendering.terminal.writer import TerminalWriter
from treecli.text import quote_argument


class ClosedWindowsPipe(io.FileIO):
    """A pipe whose reader has exited, until its descriptor is redirected to the null device."""

    def write(self, data):
        if not os.path.samestat(os.fstat(self.fileno()), Path(os.devnull).stat()):
            raise OSError(errno.EINVAL, "Invalid argument")
        return len(data)


@pytest.mark.parametrize("options", [[], ["--predictions", "-"]])
def test_failed_gate_exits_with_3_on_closed_windows_pipe(monkeypatch, options):
    arguments = ["cv", "golf.csv", "--fail-under", "accuracy=1", *options]
    assert run_command(
        "", *arguments, exit_code=3
    ).stdout_bytes  # Also runs the lazy imports before sys.platform is mocked.
    monkeypatch.setattr(sys, "platform", "win32")
    with io.TextIOWrapper(ClosedWindowsPipe("pipe", "w"), "utf-8") as pipe, redirect_stdout(pipe):
        assert run_cli(arguments) == 3


def test_legacy_console_gets_colours_through_rich(monkeypatch):
    printed = []
    monkeypatch.setattr(rich.console, "detect_legacy_windows", lambda: True)
    monkeypatch.setattr(rich.console.Console, "print", lambda _, text, **__: printed.append(text))
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    stream = io.StringIO()
    TerminalWriter(stream).write_line(("passed", "green"))
    assert stream.getvalue() == "\n"
    assert (printed[0].plain, printed[0].spans[0].style.color.number) == ("passed", 2)


def test_locked_output_fails_before_the_table_is_read(monkeypatch):
    def open_unless_locked(path, flags, *arguments, open_file=os.open):
        if Path(path).name == "out.csv":
            raise PermissionError(errno.EACCES, "Permission denied")
        return open_file(path, flags, *arguments)

    train_table("golf.csv")
    write_file("old", "out.csv")
    monkeypatch.setattr(os, "open", open_unless_locked)
    assert "such as Excel" in run_command("predict absent.csv -o out.csv", exit_code=1).stderr


def test_suggested_arguments_use_double_quotes_on_windows(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert quote_argument("precision:no añeja=0.9") == '"precision:no añeja=0.9"'


def test_model_on_windows_stdout_is_ascii(monkeypatch):
    expected = run_command("train golf.csv -o -").json
    monkeypatch.setattr(sys, "platform", "win32")
    result = run_command("train golf.csv -o -")
    assert result.stdout_bytes.isascii()
    assert result.json == expected


def test_install_completion_does_not_change_powershell_policy(monkeypatch):
    monkeypatch.setattr(shellingham, "detect_shell", lambda: ("powershell", "powershell.exe"))
    assert "--show-completion" in run_command("--install-completion", exit_code=2).stderr
