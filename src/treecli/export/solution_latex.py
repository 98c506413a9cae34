"""A worked solution as a LaTeX document, which needs only LaTeX's base packages."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import batched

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
from treecli.messages import Message
from treecli.text import escape_controls, truncate_text

_MAX_ROWS_PER_TABLE = 30
_MAX_CELL_LENGTH = 100
_MAX_OUTLINE_DEPTH = 16
_MAX_SOURCE_LINE_LENGTH = 2_000
_HEADING_COMMANDS = {1: "section", 2: "subsection", 3: "subsubsection"}
_REPLACEMENTS = {character: f"\\{character}" for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\textquotedbl{}",
    "`": r"\textasciigrave{}", "'": r"\textquotesingle{}",
    # After a line break command, these would start its arguments.
    "[": "{[}", "]": "{]}", "*": "{*}",
    "≤": r"$\leq$", "≥": r"$\geq$", "→": r"$\rightarrow$", "←": r"$\leftarrow$", "−": "$-$",
    "·": r"$\cdot$", "₂": r"\textsubscript{2}", "²": r"\textsuperscript{2}", "\u202f": r"\,",
}  # fmt: skip
_TRANSLATION = str.maketrans(_REPLACEMENTS)
# The characters that pdfLaTeX can typeset with the T1 and TS1 encodings.
_UNSUPPORTED_CHARACTER = re.compile(
    "[^\n -\u0125\u0128-\u0137\u0139-\u013e\u0141-\u0148\u014a-\u0165\u0168-\u017e–—‘’‚“”„…€]"
)

_PREAMBLE = r"""\documentclass[a4paper]{article}
\usepackage[margin=2cm]{geometry}
\usepackage{graphicx,iftex}
\ifPDFTeX
  \usepackage[T1]{fontenc}
  \IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
%(declarations)s\else
  \usepackage{fontspec}
  %% \setmainfont{Noto Serif}
\fi
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.6em}
\setlength{\lineskip}{0.4em}
\setlength{\lineskiplimit}{0.2em}
\raggedright
%% A table, scaled down if it is wider than the page.
\newsavebox{\tablebox}
\newenvironment{fittedtable}[1]{\begin{lrbox}{\tablebox}\begin{tabular}{#1}}{%%
  \end{tabular}\end{lrbox}%%
  \ifdim\wd\tablebox>\linewidth\resizebox{\linewidth}{!}{\usebox{\tablebox}}%%
  \else\usebox{\tablebox}\fi\par}
%% A line at a depth, with a hanging indent.
\newcommand{\entry}[2]{{\parskip=0.3em\leftskip=\dimexpr1.5em*#1+1.5em\relax\hspace*{-1.5em}#2\par}}
\begin{document}
"""


def _escape_text(text: str) -> str:
    escaped = unicodedata.normalize("NFC", escape_controls(text)).translate(_TRANSLATION)
    # Without the braces, -- and ,, would be ligatures.
    escaped = re.sub(r"([-,])(?=\1)", r"\1{}", escaped)
    # TeX limits the length of a source line.
    return re.sub(f"(.{{{_MAX_SOURCE_LINE_LENGTH}}}[^ ]*) ", "\\1\n", escaped)


def _format_equation(equation: Equation) -> str:
    return "".join(
        "$\\frac{{{}}}{{{}}}$".format(*(f"\\textrm{{{_escape_text(number)}}}" for number in part))
        if isinstance(part, Ratio)
        else _escape_text(part)
        for part in equation
    )


def _format_table(table: Table) -> str:
    """Return the table in parts that each fit on a page, and each have the header."""
    header, *body = (
        " & ".join(_escape_text(truncate_text(cell, _MAX_CELL_LENGTH)) for cell in row) + r" \\"
        for row in table.rows
    )
    columns = table.alignments.replace("<", "l").replace(">", "r")
    start = [f"\\begin{{fittedtable}}{{{columns}}}", r"\hline", header, r"\hline"]
    return "\n\n".join(
        "\n".join([*start, *rows, r"\hline", r"\end{fittedtable}"])
        for rows in batched(body, _MAX_ROWS_PER_TABLE, strict=False)
    )


def _format_entry(depth: int, source: str) -> str:
    return f"\\entry{{{min(depth, _MAX_OUTLINE_DEPTH)}}}{{{source}}}"


def _format_block(block: Block) -> str:
    match block:
        case Heading(level, text):
            return f"\\{_HEADING_COMMANDS[level]}*{{{_escape_text(text)}}}"
        case Paragraph(text):
            return _escape_text(text)
        case Table():
            return _format_table(block)
        case Equations(equations):
            return "\n".join(_format_entry(0, _format_equation(equation)) for equation in equations)
        case Outline(items):
            return "\n".join(_format_entry(depth, _escape_text(text)) for depth, text in items)


def _find_unsupported_characters(source: str) -> list[str]:
    return sorted(set(_UNSUPPORTED_CHARACTER.findall(source)))


def render_latex(blocks: Sequence[Block]) -> str:
    body = "\n\n".join(map(_format_block, blocks))
    declarations = "".join(
        f"  \\DeclareUnicodeCharacter{{{code:04X}}}{{{{[}}U+{code:04X}]}}\n"
        for code in map(ord, _find_unsupported_characters(body))
    )
    return f"{_PREAMBLE % {'declarations': declarations}}\n{body}\n\n\\end{{document}}\n"


def describe_unsupported_characters(source: str) -> list[Message]:
    """Return a note if pdfLaTeX would print some character of `source` as its code point."""
    characters = _find_unsupported_characters(source)
    return [Message("latex_needs_font", character=characters[-1])] if characters else []
