"""A tree as an indented outline, or as rules."""

import heapq
import textwrap
from dataclasses import dataclass

from treecli.i18n import translate
from treecli.model.document import Model
from treecli.rendering import tree_text
from treecli.rendering.localized_conditions import LocalizedFormatter
from treecli.rendering.node_text import NodeFormatter
from treecli.rendering.terminal.writer import Span, TerminalWriter, measure_width
from treecli.text import escape_controls
from treecli.tree.conditions import RuleCache, list_outcomes
from treecli.tree.structure import Node, Tree

MAX_TERMINAL_LINES = 50
_MAX_TERMINAL_VALUES = 6
_MAX_TERMINAL_RULE_VALUES = 18
_MAX_INDENT_LEVELS = 30
_MIN_LABEL_WIDTH = 12
_CLASS_COLOURS = ("cyan", "yellow", "magenta", "blue", "green", "red")


@dataclass(frozen=True)
class TreeView:
    """The part of a tree to print.

    Attributes:
        max_values: The most categories that a branch lists when the output is not a terminal.
        show_command: The command to suggest for printing the rest.
    """

    root_id: int = 0
    max_depth: int | None = None
    max_values: int | None = None
    show_command: str = "treecli show"


def _select_expanded_nodes(tree: Tree, root_id: int) -> set[int]:
    """Return the nodes to expand within MAX_TERMINAL_LINES, those with the most rows first."""
    expanded, line_count, heap = set(), 1, [(0.0, root_id)]
    while heap:
        node = tree.nodes[heapq.heappop(heap)[1]]
        if line_count + len(node.branches) <= MAX_TERMINAL_LINES or node.id == root_id:
            expanded.add(node.id)
            line_count += len(node.branches)
            for branch in node.branches:
                heapq.heappush(heap, (-tree.nodes[branch.node_id].row_count, branch.node_id))
    return expanded


def _get_style(tree: Tree, node: Node) -> str:
    index = tree.class_indices.get(node.class_name, 0)
    return f"bold {_CLASS_COLOURS[index % len(_CLASS_COLOURS)]}"


def _parenthesize(text: str) -> str:
    return text and f" ({text})"


def _format_suffix(tree: Tree, node: Node, is_expanded: bool, nodes: NodeFormatter) -> list[Span]:
    if not node.branches:
        return [
            " → ",
            (nodes.format_prediction(node), _get_style(tree, node)),
            (_parenthesize(nodes.format_statistics(node)), "dim"),
        ]
    if is_expanded:
        return []
    size = _parenthesize(nodes.format_size(node.row_count)) if tree.has_counts else ""
    return [(f" … {tree_text.format_leaf_count(tree.leaf_counts[node.id])}{size}", "dim")]


def _write_node(
    writer: TerminalWriter, prefix: str, continuation_prefix: str, label: str, suffix: list[Span]
) -> None:
    """Write a node's line, wrapped on a terminal."""
    lines = [label]
    if writer.width:
        suffix_text = "".join(span if isinstance(span, str) else span[0] for span in suffix)
        width = max(_MIN_LABEL_WIDTH, writer.width - len(prefix))
        lines = textwrap.wrap(escape_controls(label), width, break_on_hyphens=False) or [""]
        if measure_width(lines[-1] + suffix_text) > width:
            lines.append("")
    for number, line in enumerate(lines, 1):
        margin = prefix if number == 1 else continuation_prefix.ljust(len(prefix))
        writer.write_line((margin, "dim"), line, *(suffix if number == len(lines) else ()))


def _format_root_label(
    tree: Tree, root_id: int, formatter: LocalizedFormatter, nodes: NodeFormatter
) -> str:
    root, parts = tree.nodes[root_id], []
    if root_id:
        parts.append(formatter.format_rule(RuleCache(tree).get_rule(root_id)))
    if root.branches and tree.has_counts:
        parts.append(nodes.format_distribution(root))
    return ": ".join(parts) or translate("any row")


def _write_footnotes(writer: TerminalWriter, footnotes: list[str]) -> None:
    if footnotes:
        writer.write_paragraph(" ".join(footnotes), "dim")


def write_tree(writer: TerminalWriter, model: Model, view: TreeView) -> None:
    tree, nodes = model.tree, NodeFormatter(model)
    expanded = (
        _select_expanded_nodes(tree, view.root_id)
        if writer.width and view.max_depth is None
        else None
    )
    max_values = _MAX_TERMINAL_VALUES if writer.width else view.max_values
    formatter = LocalizedFormatter(max_values=max_values)
    max_indent = (writer.width - 40) // 3 + 1 if writer.width else _MAX_INDENT_LEVELS
    is_truncated = False
    # Each entry has a node, its label, the prefix of its line, and that of its descendants' lines.
    stack = [(view.root_id, _format_root_label(tree, view.root_id, formatter, nodes), "", "")]
    while stack:
        node_id, label, prefix, child_prefix = stack.pop()
        node, depth = tree.nodes[node_id], tree.depths[node_id] - tree.depths[view.root_id]
        is_expanded = depth != view.max_depth and (expanded is None or node_id in expanded)
        prefix += f"[{node_id}] "
        if depth > max_indent:
            prefix += translate("(depth {depth})").format(depth=depth) + " "
        continuation_prefix = child_prefix + ("│" if node.branches and is_expanded else "")
        _write_node(
            writer,
            prefix,
            continuation_prefix,
            label,
            _format_suffix(tree, node, is_expanded, nodes),
        )
        is_truncated |= bool(node.branches) and not is_expanded
        outcomes = list_outcomes(tree, node_id) if is_expanded else []
        if expanded is not None and len(outcomes) > MAX_TERMINAL_LINES:
            outcomes, is_truncated = outcomes[:MAX_TERMINAL_LINES], True
        for index, outcome in enumerate(reversed(outcomes)):
            is_truncated |= max_values is not None and len(outcome.condition.values) > max_values
            connector, guide = ("├─ ", "│  ") if index else ("└─ ", "   ")
            descendant_prefix = child_prefix + guide if depth < max_indent - 1 else child_prefix
            label = formatter.format_condition(outcome.condition)
            stack.append((outcome.node_id, label, child_prefix + connector, descendant_prefix))
    _write_footnotes(writer, nodes.list_footnotes())
    if is_truncated:
        template = translate("To see the rest: {command} --node N, or {command} | less")
        writer.write_paragraph(template.format(command=view.show_command), "dim")


def write_rules(writer: TerminalWriter, model: Model, view: TreeView) -> None:
    tree, nodes = model.tree, NodeFormatter(model)
    max_values = _MAX_TERMINAL_RULE_VALUES if writer.width else None
    for node, antecedent in tree_text.iterate_antecedents(
        tree, view.root_id, view.max_depth, max_values
    ):
        label, clauses = f"[{node.id}] ", tree_text.format_rule_clauses(antecedent)
        consequent = f"{tree.target} = {nodes.format_prediction(node)}"
        statistics = _parenthesize(nodes.format_statistics(node))
        if (
            antecedent
            and writer.width
            and measure_width(f"{label}{' '.join(clauses)} {consequent}{statistics}") > writer.width
        ):
            writer.write_paragraph(clauses.pop(0), label=(label, "dim"))
            label = " " * len(label)
        writer.write_line(
            (label, "dim"),
            f"{' '.join(clauses)} ",
            (consequent, _get_style(tree, node)),
            (statistics, "dim"),
        )
    _write_footnotes(writer, tree_text.list_fallback_footnotes(tree) + nodes.list_footnotes())
