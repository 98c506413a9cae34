"""Escaping, quoting and normalization of user text."""

import re
import sys
import unicodedata
from collections.abc import Sequence
lazy import json
lazy import shlex
lazy import subprocess

from treecli.i18n import has_decimal_comma, localize_number, translate

# The characters that are trimmed from both ends of a cell: spaces, and zero-width characters.
PADDING = " \t\r\n\xa0\u202f\u200b\ufeff"

# C1 and bidirectional controls, line separators, surrogates and non-characters.
_CONTROLS = "\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff"
_UNPRINTABLE = re.compile(f"[\x00-\x1f{_CONTROLS}]")
_FULL_WIDTH_TO_ASCII = {0x3000: 0x20} | {code + 0xFEE0: code for code in range(0x21, 0x7F)}


def escape_controls(text: str) -> str:
    """Return `text` on one line, with its control characters as backslash escapes."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def escape_json(document: str, ascii_only: bool) -> str:
    """Return the JSON `document` with control characters, or all non-ASCII ones, escaped."""
    if document.isascii():
        return document.replace("\x7f", "\\u007f")
    pattern = "[^\x00-\x7e]+" if ascii_only else f"[{_CONTROLS}]+"
    return re.sub(pattern, lambda match: json.dumps(match[0])[1:-1], document)


def escape_pattern(text: str) -> str:
    """Return a regular expression for Arrow or PMML that matches exactly `text`."""
    return "".join(f"\\x{{{ord(character):x}}}" for character in text)


def quote_argument(argument: str) -> str:
    """Quote an argument of a suggested command for this platform's shell."""
    return subprocess.list2cmdline([argument]) if sys.platform == "win32" else shlex.quote(argument)


def truncate_text(text: str, max_length: int = 60) -> str:
    return text if len(text) <= max_length else text[: max_length - 1] + "…"


def quote_text(text: str) -> str:
    return f'"{escape_controls(truncate_text(text))}"'


def join_items(items: Sequence[str], max_count: int | None = 8) -> str:
    """Join `items` in the current language. Of more than `max_count`, count the last ones."""
    is_ambiguous = has_decimal_comma() and any(re.search(r"\d,\d", item) for item in items)
    separator = "; " if is_ambiguous else ", "
    if max_count is None or len(items) <= max_count:
        return separator.join(items)
    return translate("{items} and {count} more").format(
        items=separator.join(items[: max_count - 1]),
        count=localize_number(f"{len(items) - max_count + 1:,}"),
    )


def remove_accents(text: str) -> str:
    if text.isascii():
        return text
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))


def fold_width(text: str) -> str:
    """Return `text` with ASCII in place of its full-width letters, digits and punctuation."""
    return text if text.isascii() else text.translate(_FULL_WIDTH_TO_ASCII)


def normalize_name(name: str) -> str:
    """Return `name` without letter case, accents and padding."""
    return remove_accents(name.strip(PADDING)).casefold()
