"""The current language, and the translation of the text and numbers that people read.

The language is a context variable, which is English outside `use_language` and in a new thread.
"""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Literal, get_args
lazy import gettext

lazy from babel import Locale
lazy from babel.messages.mofile import write_mo
lazy from babel.messages.pofile import read_po

Language = Literal["en", "es"]
LANGUAGES: tuple[Language, ...] = get_args(Language)
SOURCE_LANGUAGE: Language = "en"

_current_language: ContextVar[Language] = ContextVar("language", default=SOURCE_LANGUAGE)


def N_(template: str) -> str:
    """Mark a template for extraction into the catalogue, without translating it yet."""
    return template


def NP_(singular: str, plural: str) -> tuple[str, str]:
    """Mark the two forms of a template. The parameter `count` selects one."""
    return singular, plural


def get_language() -> Language:
    return _current_language.get()


@contextmanager
def use_language(language: Language) -> Iterator[None]:
    with _current_language.set(language):
        yield


def get_catalog_path(language: Language) -> Path:
    return Path(__file__).parent / "locale" / f"{language}.po"


@cache
def _load_translations(language: Language) -> gettext.GNUTranslations:
    """Compile the catalogue in memory, so that there is no .mo file to become stale."""
    with get_catalog_path(language).open("rb") as file:
        write_mo(compiled := io.BytesIO(), read_po(file), use_fuzzy=False)
    compiled.seek(0)
    return gettext.GNUTranslations(compiled)


def translate(template: str) -> str:
    """Return `template` in the current language."""
    if (language := get_language()) == SOURCE_LANGUAGE or not template:
        return template
    return _load_translations(language).gettext(template)


def translate_plural(singular: str, plural: str, count: float) -> str:
    """Return the form of a template for `count`, in the current language."""
    if (language := get_language()) == SOURCE_LANGUAGE:
        return singular if count == 1 else plural
    return _load_translations(language).ngettext(singular, plural, 1 if count == 1 else 2)


@cache
def _load_number_symbols(language: Language) -> dict[int, str]:
    """Return the replacements for the symbols of a number that Python has formatted."""
    locale = Locale(language)
    symbols = locale.number_symbols["latn"]
    percent_suffix = re.sub(".*[0#]", "", locale.percent_formats[None].pattern)
    return {ord("."): symbols["decimal"], ord(","): symbols["group"], ord("%"): percent_suffix}


def localize_number(number: str) -> str:
    """Return the result of `format`, such as 1,234.5%, with the current language's symbols."""
    if (language := get_language()) == SOURCE_LANGUAGE:
        return number
    return number.translate(_load_number_symbols(language))


def has_decimal_comma() -> bool:
    return localize_number(".") == ","
