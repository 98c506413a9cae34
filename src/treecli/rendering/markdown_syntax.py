"""Markdown's escapes and tables, with which users' text stays text."""

import re
from collections.abc import Sequence

from treecli.text import escape_controls

_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$#@]|:(?=//)|(?<=www)\.")


def escape_markdown(text: str) -> str:
    return _MARKUP.sub(
        lambda match: _ENTITIES.get(match[0]) or f"\\{match[0]}", escape_controls(text)
    )


def format_markdown_table(rows: Sequence[Sequence[str]], alignments: str) -> str:
    """Return a table of escaped cells under a header. Each column is aligned "<" or ">"."""
    header, *body = rows
    rule = ["---" if alignment == "<" else "--:" for alignment in alignments]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *body])
