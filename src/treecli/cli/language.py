"""The selection of a command's language: --lang, else TREECLI_LANG, else the locale."""

import inspect
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from itertools import pairwise, takewhile
from typing import Annotated, Any
lazy import ctypes
lazy import locale

from typer import Option

from treecli.i18n import LANGUAGES, SOURCE_LANGUAGE, Language, use_language

_FLAG = "--lang"
_LOCALE_VARIABLES = ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")

LanguageOption = Annotated[
    Language | None,
    Option(_FLAG, metavar="LANG", description="en or es; else TREECLI_LANG or the locale."),
]

_explicit_language: ContextVar[Language | None] = ContextVar("explicit_language", default=None)


def add_language_option(command: Callable[..., None]) -> Callable[..., None]:
    """Return `command` with --lang, which Typer validates and `select_language` applies."""

    @wraps(command)
    def run_command(lang: Language | None, **values: Any) -> None:
        command(**values)

    option = inspect.Parameter(
        "lang", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=LanguageOption
    )
    parameters = [*inspect.signature(command).parameters.values(), option]
    run_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run_command


def skip_language_option(arguments: Sequence[str]) -> Sequence[str]:
    """Return `arguments` without a valid --lang at their start."""
    for language in LANGUAGES:
        for prefix in [_FLAG, language], [f"{_FLAG}={language}"]:
            if list(arguments[: len(prefix)]) == prefix:
                return arguments[len(prefix) :]
    return arguments


def _find_explicit_language(arguments: Sequence[str]) -> Language | None:
    """Return the last valid --lang. Help and usage errors need it before Typer has parsed it."""
    options = takewhile(lambda argument: argument != "--", arguments)
    explicit_language = None
    for previous, argument in pairwise(["", *options]):
        for language in LANGUAGES:
            if (previous, argument) == (_FLAG, language) or argument == f"{_FLAG}={language}":
                explicit_language = language
    return explicit_language


def _get_system_locale() -> str:
    """Return the Windows UI language, as in es_MX. Other systems use only the environment."""
    if sys.platform == "win32":
        return locale.windows_locale.get(ctypes.windll.kernel32.GetUserDefaultUILanguage(), "")
    return ""


def _match_language(locale_name: str) -> Language | None:
    code = re.split("[-_.@]", locale_name.strip().lower())[0]
    return next((language for language in LANGUAGES if language == code), None)


def detect_language(environment: Mapping[str, str]) -> Language:
    """Return the language that `environment` selects, or English if that has no catalogue."""
    if name := environment.get("TREECLI_LANG"):
        return _match_language(name) or SOURCE_LANGUAGE
    # Scripts set LC_ALL=C to get English, so it overrides LANGUAGE, as in GNU gettext.
    if environment.get("LC_ALL") in ("C", "POSIX"):
        return SOURCE_LANGUAGE
    names = next(filter(None, map(environment.get, _LOCALE_VARIABLES)), "") or _get_system_locale()
    return next(filter(None, map(_match_language, names.split(":"))), SOURCE_LANGUAGE)


@contextmanager
def select_language(arguments: Sequence[str]) -> Iterator[None]:
    """Use the language of the command line `arguments`, or else that of the environment."""
    language = _find_explicit_language(arguments)
    with _explicit_language.set(language), use_language(language or detect_language(os.environ)):
        yield


def get_reason_language() -> Language:
    """Return the language of the `reason` column, which only an explicit --lang changes."""
    return _explicit_language.get() or SOURCE_LANGUAGE
