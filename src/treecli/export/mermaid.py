"""The tree as a Mermaid flowchart."""

from treecli.errors import ModelError
from treecli.export.diagram import Diagram
from treecli.model.document import Model
from treecli.rendering.formatting import join_statistics
from treecli.text import escape_controls

MAX_CHARACTER_COUNT = 50_000


def _escape_text(text: str) -> str:
    """Replace each character that Mermaid or HTML could read as syntax with its entity code."""
    return "".join(
        c if c.isalnum() or c in " ,.?" or c > "\x7f" else f"#{ord(c)};"
        for c in escape_controls(text)
    )


def export_mermaid(model: Model, root_id: int, max_depth: int | None) -> str:
    lines, styles = ["flowchart TD"], {}
    diagram = Diagram(model, root_id, max_depth, "mermaid")

    def format_shaded_node(name: str, text: str, fill: str) -> str:
        styles[fill] = f"  classDef c{fill[1:]} fill:{fill},color:#000"
        return f'  {name}("{text}"):::c{fill[1:]}'

    for diagram_node in diagram.nodes:
        node = diagram_node.node
        parts = [diagram_node.title, join_statistics(diagram_node.statistics), diagram_node.size]
        text = "<br>".join(_escape_text(part) for part in parts + diagram_node.marks if part)
        if node.branches:
            lines.append(f'  n{node.id}["{text}"]')
        else:
            lines.append(
                format_shaded_node(f"n{node.id}", text, diagram.palette.compute_fill(node))
            )
        if diagram_node.parent_id is not None:
            label = _escape_text(diagram_node.edge_label)
            lines.append(f'  n{diagram_node.parent_id} -->|"{label}"| n{node.id}')
    if entries := diagram.palette.list_scale_entries():
        lines.append(f'  subgraph legend["{_escape_text(diagram.palette.format_scale_title())}"]')
        lines += [
            "  " + format_shaded_node(f"legend{index}", _escape_text(label), colour)
            for index, (colour, label) in enumerate(entries)
        ]
        lines.append("  end")
    if footnotes := diagram.footnotes:
        lines.append(f'  footnotes["{"<br>".join(map(_escape_text, footnotes))}"]')
        lines.append("  style footnotes fill:none,stroke:none")
    source = "\n".join([*lines, *styles.values(), ""])
    if len(source) > MAX_CHARACTER_COUNT:
        raise ModelError("mermaid_too_long", count=len(source), limit=MAX_CHARACTER_COUNT)
    return source
