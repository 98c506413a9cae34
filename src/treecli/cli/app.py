"""The Typer application, the validation of raw arguments, and the exit code of each error."""

import errno
import re
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Annotated, Any
lazy import resource
lazy from importlib import metadata

import typer
from typer._click import Command
from typer.core import TyperCommand, TyperGroup, TyperOption
lazy import shellingham

from treecli.cli.language import (
    LanguageOption,
    add_language_option,
    select_language,
    skip_language_option,
)
from treecli.cli.option_groups import expand_option_groups
from treecli.errors import GateError, OptionError, TreecliError
from treecli.i18n import translate
from treecli.messages import Message
from treecli.rendering.terminal.stderr import StderrReporter
from treecli.rendering.terminal.writer import TerminalWriter
lazy from treecli.cli.compare import run_compare
lazy from treecli.cli.cv import run_cv
lazy from treecli.cli.drift import run_drift
lazy from treecli.cli.edit import run_edit
lazy from treecli.cli.example import run_example
lazy from treecli.cli.export import run_export
lazy from treecli.cli.help_text import convert_help_texts, translate_help
lazy from treecli.cli.predict import run_predict
lazy from treecli.cli.report import run_report
lazy from treecli.cli.show import run_show
lazy from treecli.cli.train import run_train

EXIT_FAILURE, EXIT_USAGE, EXIT_GATE_FAILED = 1, 2, 3

# By name, a function that imports and returns each command, and its help panel.
COMMANDS: dict[str, tuple[Callable[[], Callable[..., None]], str]] = {
    "train": (lambda: run_train, "Learn and apply"),
    "predict": (lambda: run_predict, "Learn and apply"),
    "cv": (lambda: run_cv, "Evaluate"),
    "report": (lambda: run_report, "Evaluate"),
    "compare": (lambda: run_compare, "Evaluate"),
    "drift": (lambda: run_drift, "Evaluate"),
    "show": (lambda: run_show, "Explain and share"),
    "export": (lambda: run_export, "Explain and share"),
    "edit": (lambda: run_edit, "Explain and share"),
    "example": (lambda: run_example, "Get started"),
}


def _hide_flag_metavars(parameters: list[Any]) -> list[Any]:
    """Keep the help from showing <bool> beside each flag, as if it took a value."""
    for parameter in parameters:
        if isinstance(parameter, TyperOption) and parameter.is_flag:
            parameter.metavar = ""
    return parameters


def _validate_option(option: TyperOption, value: object, occurrence_count: int) -> None:
    """Reject a repeated single-value option, and text that the locale could not decode."""
    flag = "/".join([max(option.opts, key=len), *option.secondary_opts])
    is_idempotent = option.is_flag and not option.secondary_opts
    if occurrence_count > 1 and not (option.multiple or is_idempotent):
        raise OptionError("repeated_option", flag=flag, count=occurrence_count)
    for text in value if isinstance(value, list) else [value]:
        if (
            isinstance(text, str)
            and option.metavar != "FILE"
            and re.search("[\ud800-\udfff]", text)
        ):
            raise OptionError("undecodable_option", flag=flag, value=text)


def _detect_shell() -> str | None:
    try:
        return str(shellingham.detect_shell()[0])
    except shellingham.ShellDetectionFailure:
        return None


class _HelpMixin(Command):
    def get_params(self, ctx: Any) -> list[Any]:
        return _hide_flag_metavars(super().get_params(ctx))

    def format_usage(self, ctx: Any, formatter: Any) -> None:
        arguments = " ".join(self.collect_usage_pieces(ctx))
        formatter.write_usage(ctx.command_path, arguments, translate("Usage:") + " ")

    def get_short_help_str(self, limit: int = 45) -> str:
        """Return the description that the shell shows while it completes a command's name."""
        convert_help_texts(self, typer.Context(self), translate)
        return super().get_short_help_str(limit)

    def shell_complete(self, ctx: Any, incomplete: str) -> list[Any]:
        convert_help_texts(self, ctx, translate)
        return super().shell_complete(ctx, incomplete)

    def get_help(self, ctx: Any) -> str:
        with translate_help(self, ctx):
            return super().get_help(ctx)


class _Command(_HelpMixin, TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:
            values, extra_arguments, occurrences = self.make_parser(ctx).parse_args(args=list(args))
            for parameter, count in Counter(occurrences).items():
                if isinstance(parameter, TyperOption):
                    _validate_option(parameter, values.get(parameter.name or ""), count)
            if extra_arguments and "help" not in values:
                raise OptionError("extra_arguments", arguments=extra_arguments)
        return super().parse_args(ctx, args)


class _CommandGroup(_HelpMixin, TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        # Typer's installer for PowerShell also sets the user's execution policy to Unrestricted.
        if "--install-completion" in args and _detect_shell() in ("powershell", "pwsh"):
            raise OptionError("powershell_completion")
        return super().parse_args(ctx, args)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        TerminalWriter(sys.stdout).write_line(f"treecli {metadata.version('treecli')}")
        raise typer.Exit


def _parse_global_options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, description="Show the version."
        ),
    ] = False,
    lang: LanguageOption = None,
) -> None:
    """Train, explain and evaluate decision trees on CSV files.

    To start: treecli example golf, then treecli train golf.csv
    """


def build_app(command_name: str | None = None) -> typer.Typer:
    """Return the application. It starts faster with only `command_name`, if that is a command."""
    app = typer.Typer(
        cls=_CommandGroup,
        context_settings={"help_option_names": ["-h", "--help"]},
        pretty_exceptions_enable=False,
    )
    app.callback()(_parse_global_options)
    for name, (load_command, panel) in COMMANDS.items():
        if command_name == name or command_name not in COMMANDS:
            app.command(name, cls=_Command, rich_help_panel=panel)(
                add_language_option(expand_option_groups(load_command()))
            )
    return app


def _is_memory_limited() -> bool:
    return (
        sys.platform != "win32"
        and resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY
    )


def _describe_error(error: Exception) -> tuple[Message, int]:
    """Return the message and the exit code for `error`, or raise it if it is a bug."""
    match error:
        case GateError():
            return error.message, EXIT_GATE_FAILED
        case OptionError():
            return error.message, EXIT_USAGE
        case TreecliError():
            return error.message, EXIT_FAILURE
        case typer.TyperException():
            reason = error.format_message()
            reason += "" if reason.endswith(("?", ".")) else "."
            return Message("usage_error", reason=reason), error.exit_code
        case MemoryError() | OSError(errno=errno.ENOMEM):
            message = Message("out_of_memory")
        case OSError(filename=str(path)):
            message = Message("os_error", path=path, reason=error.strerror)
        case OSError(strerror=str(reason)):
            message = Message("write_failed", path="stdout", reason=reason)
        # Under a limit on memory, libraries fail to load and threads fail to start.
        case ImportError() | OSError() | RuntimeError() | SystemError() if _is_memory_limited():
            message = Message("memory_limited", reason=str(error))
        case ImportError():
            message = Message("import_failed", reason=str(error))
        case _:
            raise error
    return message, EXIT_FAILURE


def _run_command_line(arguments: Sequence[str]) -> int:
    try:
        try:
            app = build_app(arguments[0] if arguments else None)
            return (
                app(list(arguments) or ["--help"], prog_name="treecli", standalone_mode=False) or 0
            )
        finally:
            TerminalWriter(sys.stdout).flush()
    except Exception as error:
        message, exit_code = _describe_error(error)
    StderrReporter().report_error(message)
    return exit_code


def run_cli(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit code."""
    with select_language(arguments):
        return _run_command_line(skip_language_option(arguments))
