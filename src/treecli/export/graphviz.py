"""The tree in Graphviz's DOT language, and the SVG, PNG and PDF images drawn from it."""

import html
import re
import sys
import textwrap
import unicodedata
from bisect import bisect_left
from itertools import accumulate, batched, pairwise
lazy import pickle
lazy import subprocess

from treecli.errors import TreecliError
from treecli.export.diagram import Diagram, DiagramNode
from treecli.model.document import Model
from treecli.rendering.palette import Palette
from treecli.text import escape_controls, truncate_text

_BAR_WIDTH_POINTS, _BAR_HEIGHT_POINTS = 100, 8
_LABEL_WIDTH_CHARACTERS, _FOOTNOTE_WIDTH_CHARACTERS = 22, 90
# A longer word is broken, because text in a script without spaces would be one line.
_MAX_WORD_CHARACTERS = 60
_LEGEND_COLUMN_COUNT = 5
_FONT = "Helvetica,Arial,sans-serif"
# At this resolution, image viewers still open a PNG of the maximum size.
_MAX_PNG_INCHES, _PNG_DPI = 120, 144
# A PDF page is at most 200 inches on a side.
_MAX_PDF_INCHES = 198
# A font and its Debian package, by a pattern of the Unicode names of the characters that it has.
_FONT_SUGGESTIONS = {
    "CJK|HIRAGANA|KATAKANA|HANGUL|IDEOGRAPHIC|FULLWIDTH": ("Noto Sans CJK", "fonts-noto-cjk"),
    "LATIN|DIGIT|GREEK|CYRILLIC": ("DejaVu Sans", "fonts-dejavu-core"),
}
_FIRST_EMOJI = "\U0001f000"


def _escape_label(text: str, width: int = _LABEL_WIDTH_CHARACTERS) -> str:
    """Return `text` as an HTML-like label, in lines of about `width` that break between words."""
    text = escape_controls(truncate_text(text, 200))
    lines = [
        line[start : start + max(width, _MAX_WORD_CHARACTERS)]
        for line in textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
        for start in range(0, len(line), max(width, _MAX_WORD_CHARACTERS))
    ]
    return "<br/>".join(html.escape(line).replace("\\", "\\\\") for line in lines or [" "])


def _set_font_size(label: str, points: int) -> str:
    return f'<font point-size="{points}">{label}</font>'


def _stack_rows(rows: list[str]) -> str:
    cells = "".join(f"<tr><td>{row}</td></tr>" for row in rows)
    return f'<table border="0" cellspacing="0">{cells}</table>'


def _format_bar(segments: list[tuple[str, float]]) -> str:
    """Return a class bar. Its table has a fixed size, or a wide label would spread its cells."""
    ends = accumulate((fraction * _BAR_WIDTH_POINTS for _, fraction in segments), initial=0.0)
    cells = "".join(
        f'<td bgcolor="{colour}" width="{end - start}" height="{_BAR_HEIGHT_POINTS}" '
        'fixedsize="true"></td>'
        for (colour, _), (start, end) in zip(segments, pairwise(map(round, ends)), strict=True)
        if end > start
    )
    size = f'width="{_BAR_WIDTH_POINTS + 2}" height="{_BAR_HEIGHT_POINTS + 2}" fixedsize="true"'
    return (
        f'<table border="1" cellborder="0" cellspacing="0" cellpadding="0" {size}>'
        f"<tr>{cells}</tr></table>"
    )


def _format_node(diagram_node: DiagramNode, palette: Palette) -> str:
    node, rows = diagram_node.node, [f"<b>{_escape_label(diagram_node.title)}</b>"]
    if lines := [
        _escape_label(line, 2 * _LABEL_WIDTH_CHARACTERS) for line in diagram_node.statistics
    ]:
        rows.append(_set_font_size("<br/>".join(lines), 10))
    if segments := palette.list_segments(node):
        rows.append(_format_bar(segments))
    size = _escape_label(f"[{node.id}] {diagram_node.size}", _FOOTNOTE_WIDTH_CHARACTERS)
    rows.append(_set_font_size(size, 9))
    rows += [_set_font_size(f"<i>{_escape_label(mark)}</i>", 10) for mark in diagram_node.marks]
    style = ""
    if not node.branches:
        style = f', style="rounded,filled", fillcolor="{palette.compute_fill(node)}"'
    return f"  n{node.id} [label=<{_stack_rows(rows)}>{style}];"


def _format_legend_label(text: str) -> str:
    return _set_font_size(_escape_label(text, _MAX_WORD_CHARACTERS), 10)


def _format_legend_table(cells: list[str], column_count: int) -> str:
    rows = ("".join(row) for row in batched(cells, column_count, strict=False))
    return f'<table border="0" cellspacing="2"><tr>{"</tr><tr>".join(rows)}</tr></table>'


def _format_heading(target: str, diagram: Diagram) -> str:
    """Return the graph's label: the target, the legend and the footnotes."""
    palette, rows = diagram.palette, [f"<b>{_escape_label(target, _FOOTNOTE_WIDTH_CHARACTERS)}</b>"]
    if cells := [
        f'<td bgcolor="{colour}" border="1" width="14"></td>'
        f'<td align="left">{_format_legend_label(label)}</td>'
        for colour, label in palette.list_class_entries()
    ]:
        rows.append(_format_legend_table(cells, _LEGEND_COLUMN_COUNT))
    if cells := [
        f'<td bgcolor="{colour}" border="1">{_format_legend_label(label)}</td>'
        for colour, label in palette.list_scale_entries()
    ]:
        title = f"<td>{_format_legend_label(palette.format_scale_title())}</td>"
        rows.append(_format_legend_table([title, *cells], len(cells) + 1))
    rows += [
        _set_font_size(_escape_label(footnote, _FOOTNOTE_WIDTH_CHARACTERS), 9)
        for footnote in diagram.footnotes
    ]
    return _stack_rows(rows)


def export_dot(model: Model, root_id: int, max_depth: int | None, format_name: str = "dot") -> str:
    """Return the DOT source of a subtree, within the size limit of `format_name`."""
    diagram = Diagram(model, root_id, max_depth, format_name)
    heading = _format_heading(model.tree.target, diagram)
    lines = [
        "digraph tree {",
        f'  graph [fontname="{_FONT}", label=<{heading}>, labelloc=t];',
        "  graph [ordering=out, nodesep=0.3, ranksep=0.35, pad=0.2];",
        f'  node [fontname="{_FONT}", shape=box, fontsize=13, margin=0.06];',
        f'  edge [fontname="{_FONT}", fontsize=11, arrowsize=0.6];',
    ]
    for diagram_node in diagram.nodes:
        lines.append(_format_node(diagram_node, diagram.palette))
        if diagram_node.parent_id is not None:
            label = _escape_label(diagram_node.edge_label).replace("<br/>", " <br/> ")
            edge = f"n{diagram_node.parent_id} -> n{diagram_node.node.id}"
            lines.append(f"  {edge} [label=< {label} >];")
    return "\n".join([*lines, "}\n"])


def _draw_graph(source: str, format_name: str, **graph_attributes: object) -> bytes:
    try:
        import pygraphviz
    except (ImportError, OSError) as error:
        raise TreecliError("graphviz_unavailable", reason=str(error)) from error
    graph = pygraphviz.AGraph(string=source)
    graph.graph_attr.update(graph_attributes)
    image: bytes = graph.draw(format=format_name, prog="dot")
    return image


def _has_missing_glyph(characters: str) -> bool:
    """Return whether no installed font has one of `characters`.

    Pango draws such a character as a stroked rectangle, and a glyph as a filled outline, so any
    stroke in a vector drawing of the bare text is a missing glyph.
    """
    label = html.escape(" ".join(characters)).replace("\\", "\\\\")
    source = f'graph {{ n [shape=plain, fontname="{_FONT}", label=< {label} >] }}'
    try:
        drawing = _draw_graph(source, "svg:cairo", bgcolor="transparent")
    except ValueError:  # This Graphviz has no Cairo renderer, so its PNG does not use Pango.
        return False
    return b"stroke-width" in drawing


def _check_fonts(source: str) -> None:
    """Fail if a character of the DOT `source` would be drawn as a placeholder box."""
    visible = {character for character in source if unicodedata.category(character)[0] not in "CZ"}
    characters = "".join(
        sorted(visible, key=lambda character: (not character.isalpha(), character))
    )
    if not _has_missing_glyph(characters):
        return
    index = bisect_left(
        range(len(characters)), True, key=lambda last: _has_missing_glyph(characters[: last + 1])
    )
    character = characters[index]
    font, package = "Noto Sans", "fonts-noto-core"
    for pattern, suggestion in _FONT_SUGGESTIONS.items():
        if re.match(pattern, unicodedata.name(character, "")):
            font, package = suggestion
            break
    else:
        if character >= _FIRST_EMOJI:
            font, package = "Symbola", "fonts-symbola"
    raise TreecliError(
        "missing_font", character=character, code_point=ord(character), font=font, package=package
    )


def _draw_image(source: str, format_name: str) -> bytes:
    if format_name == "svg":
        return _draw_graph(source, format_name)
    _check_fonts(source)
    if format_name == "pdf":
        document = _draw_graph(source, "pdf", size=f"{_MAX_PDF_INCHES},{_MAX_PDF_INCHES}")
        # Spaces replace the timestamp, so the bytes are reproducible and the offsets stay valid.
        return re.sub(rb"/CreationDate \(D:[^)]*\)", lambda match: b" " * len(match[0]), document)
    return _draw_graph(source, "png", dpi=_PNG_DPI, size=f"{_MAX_PNG_INCHES},{_MAX_PNG_INCHES}")


def serve_parent_process() -> None:
    """Draw the DOT source on stdin, and write the pickled image or error to stdout."""
    try:
        result: bytes | TreecliError = _draw_image(sys.stdin.buffer.read().decode(), sys.argv[1])
    except TreecliError as error:
        result = error
    pickle.dump(result, sys.stdout.buffer)


def export_image(
    model: Model, root_id: int, max_depth: int | None, format_name: str, use_subprocess: bool
) -> bytes:
    """Return a subtree drawn in `format_name`, which is "svg", "png" or "pdf".

    Graphviz writes warnings to stderr and is not thread-safe, which `use_subprocess` isolates.
    """
    source = export_dot(model, root_id, max_depth, format_name)
    if not use_subprocess:
        return _draw_image(source, format_name)
    # The child imports from this process's path.
    script = (
        f"import sys; sys.path = {list(map(str, sys.path))!a}; "
        f"import {__name__} as module; module.serve_parent_process()"
    )
    process = subprocess.run(
        [sys.executable, "-c", script, format_name],
        input=source.encode(),
        capture_output=True,
        check=False,
    )
    if process.returncode:
        raise TreecliError(
            "graphviz_unavailable",
            reason=process.stderr.decode(errors="replace").strip().rpartition("\n")[2],
        )
    if isinstance(result := pickle.loads(process.stdout), TreecliError):
        raise result
    return bytes(result)
