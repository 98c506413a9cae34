"""The text of a node's prediction and training rows, for classification and regression."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property

from treecli.i18n import N_, translate
from treecli.model.document import Model
from treecli.rendering.formatting import (
    format_count,
    format_number,
    format_percent,
    format_quantity,
    format_row_count,
    join_statistics,
)
from treecli.schema import sort_labels
from treecli.text import join_items, truncate_text
from treecli.tree.contrast import find_contrast_classes
from treecli.tree.moments import Count, Moments
from treecli.tree.structure import Node, Origin

_MAX_LISTED_CLASSES = 5
_MAX_FRACTION_LABELS = 4
_MAX_SMALL_FRACTION = 0.05
_MAX_CLASS_LENGTH = 24
# For each style, the template of a leaf's own class, and that of a contrast class.
_FRACTION_TEMPLATES = {
    "short": (N_("{size}, {percent}"), N_("{size}, {percent} {name}")),
    "rows": (N_("{count} of {size}, {percent}"), N_("{name}: {count} of {size}, {percent}")),
    "weights": (
        N_("weight {count} of {total}, {percent}"),
        N_("{name}: weight {count} of {total}, {percent}"),
    ),
}
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*")


def format_short_percent(fraction: float) -> str:
    """Return a percentage, with a decimal only if it is near 0% or 100%."""
    is_extreme = 0 < min(fraction, 1 - fraction) < _MAX_SMALL_FRACTION
    return format_percent(fraction) if is_extreme else format_number(fraction, ".0%")


def _format_leaf_percent(fraction: float) -> str:
    """Return a percentage with one decimal, unless that decimal is 0."""
    return re.sub(r"[.,]0(?=\D*%)", "", format_percent(fraction))


def is_numeric_class(name: str) -> bool:
    return bool(_NUMBER.fullmatch(name))


def is_edited(node: Node) -> bool:
    return node.chosen_by is Origin.EDIT or (
        node.class_chosen_by is Origin.EDIT and not node.branches
    )


def _predicts_minority_class(node: Node) -> bool:
    """Return whether training gave a leaf a class that is less frequent in it than another."""
    if node.branches or not node.counts or node.class_chosen_by is Origin.EDIT:
        return False
    return node.counts.get(node.class_name, 0) < max(node.counts.values())


class NodeFormatter:
    """Formats the nodes of one model.

    Attributes:
        classes: The classes in their natural order.
        is_sampling: Whether the counts are sums of sampling weights, and so not numbers of rows.
    """

    def __init__(self, model: Model) -> None:
        self._model, self._tree = model, (tree := model.tree)
        self.classes = sort_labels(tree.classes)
        self.is_sampling = model.read_options.weight_kind == "sampling"
        self._class_ranks = {name: rank for rank, name in enumerate(self.classes)}
        self._has_digits = any(name[-1].isdigit() for name in tree.classes)
        self._spread = moments.deviation if (moments := tree.nodes[0].moments) else 0.0

    @cached_property
    def contrasts(self) -> dict[int, str]:
        """By leaf id, the class whose fraction is shown instead of the predicted one's."""
        return find_contrast_classes(self._tree) if self.classes else {}

    def format_value(self, value: float | None) -> str:
        return format_quantity(value, self._tree.target_unit, self._spread)

    def format_deviation(self, deviation: float | None) -> str:
        return format_quantity(deviation, self._tree.target_unit)

    def format_prediction(self, node: Node) -> str:
        return node.class_name or self.format_value(node.value)

    def format_class(self, name: str) -> str:
        """Return a class as it is written beside a number, from which it must be distinct."""
        return translate("class {name}").format(name=name) if is_numeric_class(name) else name

    def format_size(self, count: Count) -> str:
        if self.is_sampling:
            return translate("weight {weight}").format(weight=format_count(count))
        return format_row_count(count)

    def label_amount(self, name: str, amount: str) -> str:
        return f"{self.format_class(name)}{':' * self._has_digits} {amount}"

    def sort_classes(self, names: Iterable[str]) -> list[str]:
        return sorted(names, key=lambda name: self._class_ranks.get(name, -1))

    def format_class_counts(self, counts: Mapping[str, Count]) -> str:
        """Return the classes with their counts: the largest first, unless they have an order."""
        names = sorted(filter(counts.get, counts), key=lambda name: -counts[name])
        is_ordered = self._has_digits or self.classes != sorted(self.classes)
        if is_ordered and len(names) <= _MAX_LISTED_CLASSES:
            names = self.sort_classes(names)
        items = [self.label_amount(name, format_count(counts[name])) for name in names]
        return join_items(items, _MAX_LISTED_CLASSES)

    def format_moments(self, moments: Moments) -> str:
        return translate("mean {mean}, SD {deviation}").format(
            mean=self.format_value(moments.mean), deviation=self.format_deviation(moments.deviation)
        )

    def format_distribution(self, node: Node) -> str:
        """Return a node's size with its class counts, or with its mean and deviation."""
        if not node.row_count:
            return self.format_size(0)
        moments = node.moments
        details = self.format_moments(moments) if moments else self.format_class_counts(node.counts)
        return f"{self.format_size(node.row_count)} ({details})"

    def list_diagram_lines(self, node: Node) -> list[str]:
        """Return the fractions of the most frequent classes and of the contrast, or the spread."""
        if not (row_count := node.row_count):
            return []
        if node.moments:
            return [self.format_moments(node.moments) if node.branches else self._format_sd(node)]
        counts = node.counts
        ranked = sorted(filter(counts.get, counts), key=lambda name: -counts[name])
        names = {*ranked[:_MAX_FRACTION_LABELS], self.contrasts.get(node.id, ranked[0])}
        return [
            self.label_amount(
                truncate_text(name, _MAX_CLASS_LENGTH),
                format_short_percent(counts.get(name, 0) / row_count),
            )
            for name in self.sort_classes(names)
        ]

    def _format_sd(self, node: Node) -> str:
        deviation = self.format_deviation(node.moments.deviation if node.moments else None)
        return translate("SD {deviation}").format(deviation=deviation)

    def format_total_fraction(self, node: Node) -> str:
        """Return a node's fraction of all the training rows."""
        fraction = format_short_percent(node.row_count / (self._tree.nodes[0].row_count or 1))
        return translate("{fraction} of all").format(fraction=fraction)

    def list_marks(self, node: Node) -> list[str]:
        """Return the labels of a node that was edited, or that predicts its minority class."""
        marks = [translate("minority class")] if _predicts_minority_class(node) else []
        return [*marks, translate("edited")] if is_edited(node) else marks

    def _format_fraction(self, node: Node, with_numerator: bool) -> str:
        contrast = self.contrasts.get(node.id)
        count = node.counts.get(contrast or node.class_name, 0)
        size, percent = self.format_size(node.row_count), count / node.row_count
        style = "short" if not with_numerator else "weights" if self.is_sampling else "rows"
        template = _FRACTION_TEMPLATES[style][bool(contrast)]
        return translate(template).format(
            size=size,
            count=format_count(count),
            total=format_count(node.row_count),
            percent=_format_leaf_percent(percent),
            name=self.format_class(contrast or node.class_name),
        )

    def format_statistics(self, node: Node, with_numerator: bool = False) -> str:
        """Return a leaf's size with its class fraction or deviation, and its marks.

        Args:
            with_numerator: Whether a fraction is also written as "192 of 226 rows".
        """
        if not node.row_count:
            parts = [self.format_size(0)] if self._tree.has_counts else []
        elif node.moments:
            parts = [self.format_size(node.row_count), self._format_sd(node)]
        else:
            parts = [self._format_fraction(node, with_numerator)]
        return join_statistics(parts + self.list_marks(node))

    def _explain_minority_classes(self) -> str:
        options = self._model.document.options
        if options.cost:
            return translate(
                "A leaf marked minority class predicts the class with the lowest expected cost "
                "under --cost, which is not its most frequent."
            )
        if options.aim:
            return translate(
                "A leaf marked minority class predicts the class that --aim needs, which is not "
                "its most frequent."
            )
        if options.class_weight:
            return translate(
                "A leaf marked minority class predicts the class with the most weight under "
                "--class-weight, which is not its most frequent."
            )
        return translate("A leaf marked minority class does not predict its most frequent class.")

    def _is_shrunk(self, leaf: Node) -> bool:
        if not leaf.moments or not leaf.row_count or is_edited(leaf):
            return False
        mean = leaf.moments.mean
        return leaf.value != mean and self.format_value(leaf.value) != self.format_value(mean)

    def list_footnotes(self) -> list[str]:
        """Return the sentences that explain the leaves' counts, values and marks."""
        tree, footnotes = self._tree, []
        if not tree.has_counts:
            return []
        if weight := self._model.read_options.weight:
            template = translate("Counts are sums of the weights in the column {column}.")
            footnotes.append(template.format(column=weight))
        elif self._model.read_options.weight_kind:
            footnotes.append(translate("Counts are sums of row weights."))
        if any(map(_predicts_minority_class, tree.leaves)):
            footnotes.append(self._explain_minority_classes())
        if tree.task == "regression":
            footnotes.append(translate("SD is the standard deviation of a node's training rows."))
            if any(map(self._is_shrunk, tree.leaves)):
                footnotes.append(
                    translate("A leaf predicts its mean, shrunk towards its ancestors' means.")
                )
        return footnotes
