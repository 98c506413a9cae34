"""Matching of the column and class names in options to those of a table."""

import re
import unicodedata
from collections.abc import Collection, Iterable
lazy import difflib

from treecli.errors import DataError, OptionError
from treecli.messages import Message
from treecli.text import fold_width, normalize_name

# Between digits, or before a sign, punctuation is significant: 1.5, 1-5, x -1.
_WORD_SEPARATOR = re.compile(
    r"(?<=[^\W\d_])[-.\s_]+(?=[^\W\d_])|(?<=[^\W\d_])[\s_]+(?=\d)|(?<=\d)[\s_]+(?=[^\W\d_])"
)


def _join_words(name: str) -> str:
    """Return the key that gasto_medio, Gasto Medio, gasto.medio and gastoMedio share."""
    return _WORD_SEPARATOR.sub("", normalize_name(fold_width(name)))


def match_name(query: str, names: Collection[str]) -> str | None:
    """Return `query` if it is in `names`, else its only match.

    A match ignores letter case, then accents, then the separators between words.
    """
    query = unicodedata.normalize("NFC", query)
    if query in names:
        return query
    for normalize in str.casefold, normalize_name, _join_words:
        key = normalize(query)
        if len(matches := [name for name in names if normalize(name) == key]) == 1:
            return matches[0]
    return None


def suggest_similar_name(query: str, names: Iterable[str]) -> Message | None:
    by_key = {normalize_name(name): name for name in names}
    matches = difflib.get_close_matches(normalize_name(query), by_key, n=1)
    return Message("similar_name", name=by_key[matches[0]]) if matches else None


def suggest_name(query: str, names: Collection[str]) -> Message | None:
    """Return a hint with the name most similar to `query`, or else with all the `names`."""
    if not names:
        return None
    return suggest_similar_name(query, names) or Message("valid_names", names=list(names))


def resolve_class(query: str, classes: Collection[str], option: str) -> str:
    """Return the class that `query`, a value of `option`, refers to."""
    if (name := match_name(query, classes)) is None:
        hint = suggest_name(query, classes)
        raise OptionError("unknown_class", parameter=option, name=query, hint=hint)
    return name


def resolve_attribute(query: str, attributes: Collection[str], option: str) -> str:
    """Return the attribute that `query`, a value of `option`, refers to."""
    if (name := match_name(query, attributes)) is None:
        hint = suggest_name(query, attributes)
        raise DataError("unknown_attribute", parameter=option, name=query, hint=hint)
    return name
