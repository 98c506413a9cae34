"""The cells and sentences of gain tables, for the terminal, the page and the worked solution."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from treecli.i18n import N_, translate
from treecli.model.document import Model
from treecli.rendering.formatting import (
    attach_unit,
    format_count,
    format_decimal,
    format_exact,
    format_number,
    format_significant,
    join_statistics,
)
from treecli.rendering.localized_conditions import LocalizedFormatter, localize_branch_label
from treecli.rendering.node_text import NodeFormatter
from treecli.tree.conditions import RuleCache
from treecli.tree.gain_table import GainBranch, GainCandidate, GainTable
from treecli.tree.moments import Count, round_count
from treecli.tree.structure import Origin

_DECIMALS, _MAX_VARIANCE_DIGITS, _MEAN_DIGITS = 4, 8, 5
_FIXED_EXPONENTS = range(-6, 15)


class CriterionLabels(NamedTuple):
    impurity: str
    column_title: str
    term: str
    remainder: str
    gain: str


_CRITERION_LABELS = {
    "entropy": (N_("entropy"), N_("entropy"), "-p·log2(p)", N_("Remainder"), N_("Gain")),
    "gini": (N_("Gini index"), N_("Gini"), "p²", N_("Gini remainder"), N_("Gain")),
    "variance": (N_("variance"), N_("variance"), "–", N_("Remainder"), N_("Variance reduction")),
}
_OPTIONAL_COLUMNS = {"score": N_("Score"), "expected_errors": N_("Subtree cost")}
_ORIGIN_SENTENCES = {
    Origin.FIRST_SPLIT: N_("--first-split chose this split."),
    Origin.MAX_LEAVES: N_("--max-leaves chose the split whose subtree has the lowest cost."),
    Origin.INTERACTION: N_(
        "No attribute is strong alone here; this one was chosen for its gain together with another."
    ),
    Origin.OPERATING_POINT: N_(
        "--aim moved this threshold; the table scores the one that it started from."
    ),
    Origin.EDIT: N_("An edit chose this split."),
}
_SELECTION_RULES = {
    "entropy": N_("The lowest remainder, which is the highest gain, wins."),
    "gain-ratio": N_("The highest gain ratio wins."),
    "gini": N_("The lowest Gini remainder wins."),
    "variance": N_("The lowest remainder, which is the highest variance reduction, wins."),
}
_SCORE_SELECTION_RULES = {
    "entropy": N_(
        "The highest score wins: the gain, adjusted for how many choices the attribute had."
    ),
    "gain-ratio": N_(
        "The highest score wins: the gain ratio, adjusted for how many choices the attribute had."
    ),
    "variance": N_(
        "The highest score wins: the evidence that the split reduces the variance, adjusted for "
        "how many choices the attribute had."
    ),
}
_C45_SELECTION_RULE = N_(
    "The highest score wins: the gain ratio, after C4.5 corrects a numeric attribute's gain for "
    "its number of thresholds. An attribute of below-average gain has no score."
)


def get_branch_size(branch: GainBranch) -> Count:
    return branch.moments.row_count if branch.moments else round_count(sum(branch.counts.values()))


def weight_counts(
    counts: dict[str, Count], table: GainTable, classes: Sequence[str]
) -> list[float]:
    """Return the count of each of `classes`, multiplied by its class weight in `table`."""
    class_weights = table.class_weights or {}
    return [counts.get(name, 0) * class_weights.get(name, 1) for name in classes]


class GainFormatter:
    """Formats the gain tables of one model."""

    def __init__(self, model: Model, nodes: NodeFormatter) -> None:
        self._model, self._tree, self._nodes = model, model.tree, nodes
        self._rules, self._criterion = RuleCache(model.tree), model.criterion
        self.is_regression = model.tree.task == "regression"
        self.labels = CriterionLabels(*map(translate, _CRITERION_LABELS[self._criterion.name]))

    def format_impurity(self, value: float, table: GainTable) -> str:
        """Return an impurity or a gain, with the same decimals as every other in `table`."""
        if not self.is_regression or not 0 < table.impurity < math.inf:
            return format_decimal(value)
        exponent = math.floor(math.log10(table.impurity))
        if exponent not in _FIXED_EXPONENTS:
            return format_number(value, f"z.{_DECIMALS}e")
        decimals = min(
            max(_DECIMALS, _DECIMALS - 1 - exponent), _MAX_VARIANCE_DIGITS - 1 - exponent
        )
        return format_number(value, f"z,.{max(0, decimals)}f")

    def format_mean(self, mean: float, table: GainTable) -> str:
        number = format_significant(mean, _MEAN_DIGITS, math.sqrt(max(0, table.impurity)))
        return attach_unit(number, self._tree.target_unit)

    def format_label(self, candidate: GainCandidate, branch: GainBranch) -> str:
        return localize_branch_label(branch.label, self._tree.attributes.get(candidate.attribute))

    def format_location(self, node_id: int) -> str:
        if not node_id:
            return translate("the root")
        return LocalizedFormatter().format_rule(self._rules.get_rule(node_id))

    def format_title(self, table: GainTable) -> str:
        return translate("Gains at node {node_id}, {location}: {size}, {criterion} {value}").format(
            node_id=table.node_id,
            location=self.format_location(table.node_id),
            size=self._nodes.format_size(table.row_count),
            criterion=self.labels.impurity,
            value=self.format_impurity(table.impurity, table),
        )

    def format_ranking(self, table: GainTable) -> list[list[str]]:
        """Return a header, then a row for each candidate, whose last cell marks winner and ties."""
        optional = {
            field: translate(title)
            for field, title in _OPTIONAL_COLUMNS.items()
            if any(getattr(candidate, field) is not None for candidate in table.candidates)
        }
        with_ratio = not self.is_regression

        def format_row(candidate: GainCandidate) -> list[str]:
            marks = [translate("← chosen")] * (candidate.attribute == table.chosen)
            marks += [translate("tie")] * candidate.is_tied
            return [
                candidate.attribute,
                self.format_impurity(candidate.remainder, table),
                self.format_impurity(candidate.gain, table),
                *[format_decimal(candidate.gain_ratio)] * with_ratio,
                *(
                    "" if (value := getattr(candidate, field)) is None else format_decimal(value)
                    for field in optional
                ),
                ", ".join(marks),
            ]

        header = [translate("Attribute"), self.labels.remainder, self.labels.gain]
        header += [*[translate("Gain ratio")] * with_ratio, *optional.values(), ""]
        return [header, *map(format_row, table.candidates)]

    def format_terms(
        self, counts: dict[str, Count], table: GainTable, classes: Sequence[str]
    ) -> list[str]:
        """Return the criterion's term for each of `classes`, which include all those with rows."""
        total = sum(weights := weight_counts(counts, table, classes)) or 1
        return [format_decimal(self._criterion.compute_term(weight, total)) for weight in weights]

    def format_branches(self, table: GainTable, candidate: GainCandidate) -> list[list[str]]:
        """Return a header, then each branch's size, class counts or mean, and impurity."""
        size_title = translate("weight") if self._nodes.is_sampling else translate("rows")
        details_title = translate("mean") if self.is_regression else translate("per class")
        rows = [[candidate.attribute, size_title, details_title, self.labels.column_title]]
        for branch in candidate.branches:
            size, details = get_branch_size(branch), self._nodes.format_class_counts(branch.counts)
            if branch.moments and size:
                details = self.format_mean(branch.moments.mean, table)
            impurity = self.format_impurity(branch.impurity, table)
            rows.append(
                [self.format_label(candidate, branch), format_count(size), details, impurity]
            )
        return rows

    def format_thresholds(self, table: GainTable, candidate: GainCandidate) -> list[list[str]]:
        """Return a header and a row for each candidate threshold, or [] if there is none."""
        if not (entries := candidate.thresholds or []):
            return []
        unit = self._tree.attributes[candidate.attribute].expected_unit
        best = max(entries, key=lambda entry: entry.gain)
        rows = [[translate("Threshold"), self.labels.remainder, self.labels.gain, ""]]
        for entry in entries:
            threshold = entry.threshold
            is_best = math.isclose(entry.gain, best.gain, rel_tol=1e-9)
            rows.append(
                [
                    threshold
                    if isinstance(threshold, str)
                    else attach_unit(format_exact(threshold), unit),
                    self.format_impurity(entry.remainder, table),
                    self.format_impurity(entry.gain, table),
                    translate("← highest") if is_best else "",
                ]
            )
        return rows

    def describe_selection(self, table: GainTable) -> str:
        """Return the sentence on how the candidates of `table` are compared."""
        options = self._model.hyperparameters
        name = options.criterion or "entropy"
        is_scored = any(candidate.score is not None for candidate in table.candidates)
        if is_scored and options.algorithm == "c45" and name == "gain-ratio":
            return translate(_C45_SELECTION_RULE)
        if is_scored and name in _SCORE_SELECTION_RULES:
            return translate(_SCORE_SELECTION_RULES[name])
        return translate(_SELECTION_RULES[name])

    def describe_method(self, table: GainTable) -> list[str]:
        """Return the sentences on how the candidates of `table` are computed and compared."""
        definition = translate("The remainder is the branches' variance, weighted by their rows.")
        return [definition] * self.is_regression + [self.describe_selection(table)]

    def describe_class_weights(self, table: GainTable) -> str:
        if not (class_weights := table.class_weights):
            return ""
        weights = join_statistics(
            self._nodes.label_amount(name, format_number(weight, ".4g"))
            for name, weight in class_weights.items()
        )
        template = translate("The table weights each row by its class: {weights}.")
        return template.format(weights=weights)

    def explain_choice(self, table: GainTable) -> str:
        """Explain what the ranking alone does not, or return ""."""
        node = self._tree.nodes[table.node_id]
        if node.chosen_by and node.branches:
            return translate(_ORIGIN_SENTENCES[node.chosen_by])
        if not table.candidates:
            return translate("No attribute can split these rows.")
        if table.chosen is None:
            return translate("This node is a leaf.")
        if table.chosen != table.candidates[0].attribute:
            return translate(_ORIGIN_SENTENCES[Origin.EDIT])
        if table.candidates[0].is_tied:
            return translate("A tie goes to the name that sorts first.")
        return ""
