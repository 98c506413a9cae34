"""A worked solution as Markdown, with its formulas in plain text so that any viewer shows them."""

import re
from collections.abc import Sequence

from treecli.export.solution_blocks import (
    Block,
    Equation,
    Equations,
    Heading,
    Outline,
    Paragraph,
    Ratio,
    Table,
)
from treecli.rendering.markdown_syntax import escape_markdown, format_markdown_table

# Markdown parsers limit the nesting of lists.
_MAX_OUTLINE_DEPTH = 12


def _format_equation(equation: Equation) -> str:
    return "".join("/".join(part) if isinstance(part, Ratio) else part for part in equation)


def _format_item(depth: int, text: str) -> str:
    # A node id that is followed by a space is not a link, so its brackets need no escapes.
    line = re.sub(r"^\\\[(\d+)\\\] ", r"[\1] ", escape_markdown(text))
    return f"{'  ' * min(depth, _MAX_OUTLINE_DEPTH)}- {line}"


def _format_block(block: Block) -> str:
    match block:
        case Heading(level, text):
            return f"{'#' * level} {escape_markdown(text)}"
        case Paragraph(text):
            return escape_markdown(text)
        case Table(rows, alignments):
            escaped = [list(map(escape_markdown, row)) for row in rows]
            return format_markdown_table(escaped, alignments)
        case Equations(equations):
            return "\n".join(_format_item(0, _format_equation(equation)) for equation in equations)
        case Outline(items):
            return "\n".join(_format_item(depth, text) for depth, text in items)


def render_markdown(blocks: Sequence[Block]) -> str:
    return "\n\n".join(map(_format_block, blocks)) + "\n"
