"""The text that describes a tree and its rules in more than one view."""

from collections.abc import Iterator

from treecli.i18n import translate, translate_plural
from treecli.rendering.formatting import format_count
from treecli.rendering.localized_conditions import LocalizedFormatter
from treecli.tree.conditions import iterate_rules
from treecli.tree.structure import Node, Tree


def get_baseline(tree: Tree) -> tuple[str, float]:
    """Return the majority class of the training rows, and its fraction of them."""
    root = tree.nodes[0]
    name = max(root.counts, key=root.counts.__getitem__)
    return name, root.counts[name] / root.row_count


def format_leaf_count(count: int) -> str:
    template = translate_plural("{count} leaf", "{count} leaves", count)
    return template.format(count=format_count(count))


def format_tree_size(tree: Tree) -> str:
    return translate("{leaves}, depth {depth}").format(
        leaves=format_leaf_count(tree.leaf_count), depth=format_count(tree.depth)
    )


def iterate_antecedents(
    tree: Tree, root_id: int = 0, max_depth: int | None = None, max_values: int | None = None
) -> Iterator[tuple[Node, str | None]]:
    """Yield each rule's node and conditions, or `None` if it has none."""
    formatter = LocalizedFormatter(max_values=max_values)
    for rule in iterate_rules(tree, root_id, max_depth):
        yield rule.node, formatter.format_rule(rule) if rule.conditions else None


def format_rule_clauses(antecedent: str | None) -> list[str]:
    """Return the clauses of a rule that precede its prediction. A view may break between them."""
    if antecedent is None:
        return [translate("always")]
    return [translate("if {conditions}").format(conditions=antecedent), translate("then")]


def get_unlisted_footnote(tree: Tree) -> str | None:
    if not tree.stops_at_unlisted or not _tests_categories(tree):
        return None
    if tree.task == "regression":
        return translate("A value with no branch takes the mean of the node that it has reached.")
    return translate("A value with no branch takes the class of the node that it has reached.")


def _tests_categories(tree: Tree) -> bool:
    return any(attribute.kind == "categorical" for attribute in tree.tested_attributes)


def list_fallback_footnotes(tree: Tree) -> list[str]:
    """Return the sentences, below the rules, on the values that the rules do not mention."""
    if not tree.nodes[0].branches:
        return []
    if _tests_categories(tree) and not tree.stops_at_unlisted:
        return [
            translate(
                "A missing value or a category that a split does not mention follows its default "
                "branch, the largest in training."
            )
        ]
    missing_footnote = translate(
        "A missing value that a split does not mention follows its default branch, the largest "
        "in training."
    )
    return [*filter(None, [missing_footnote, get_unlisted_footnote(tree)])]
