"""The translation of the help. Its English texts are literals in the commands, and in Typer."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

lazy from typer import rich_utils

from treecli.i18n import N_, translate

# The constants of `typer.rich_utils`, which Typer sets once, at import.
_TYPER_CONSTANTS = {
    "ARGUMENTS_PANEL_TITLE": N_("Arguments"),
    "OPTIONS_PANEL_TITLE": N_("Options"),
    "DEFAULT_STRING": N_("[default: {}]"),
    "REQUIRED_LONG_STRING": N_("[required]"),
}
_COMMAND_FIELDS = ("help", "rich_help_panel", "options_metavar", "subcommand_metavar")
_PARAMETER_FIELDS = ("help", "rich_help_panel", "metavar")


def convert_help_texts(command: Any, context: Any, convert_text: Callable[[str], str]) -> None:
    """Replace each paragraph of the help of `command` and its subcommands by `convert_text`."""
    targets: list[tuple[Any, tuple[str, ...]]]
    targets = [(parameter, _PARAMETER_FIELDS) for parameter in command.get_params(context)]
    subcommands = getattr(command, "commands", {}).values()
    targets += [(item, _COMMAND_FIELDS) for item in (command, *subcommands)]
    for target, fields in targets:
        for field in fields:
            if text := getattr(target, field, None):
                paragraphs = (" ".join(paragraph.split()) for paragraph in text.split("\n\n"))
                setattr(target, field, "\n\n".join(map(convert_text, paragraphs)))


@contextmanager
def translate_help(command: Any, context: Any) -> Iterator[None]:
    """Translate `command`, which will not run after its help, and for now Typer's constants."""
    convert_help_texts(command, context, translate)
    originals = {name: getattr(rich_utils, name) for name in _TYPER_CONSTANTS}
    vars(rich_utils).update({name: translate(text) for name, text in _TYPER_CONSTANTS.items()})
    try:
        yield
    finally:
        vars(rich_utils).update(originals)
