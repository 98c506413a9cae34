"""The arithmetic behind a gain table, written out term by term."""

from collections.abc import Iterable, Sequence

from treecli.export.solution_blocks import Equation, Ratio
from treecli.i18n import translate
from treecli.rendering.formatting import format_count, format_decimal
from treecli.rendering.gain_text import GainFormatter, get_branch_size, weight_counts
from treecli.tree.criteria import ENTROPY
from treecli.tree.gain_table import GainCandidate, GainTable
from treecli.tree.moments import Count, round_count


def _join_terms(terms: Iterable[Sequence[str | Ratio]], operator: str) -> Equation:
    return [part for term in terms for part in (operator, *term)][1:]


def _build_ratios(weights: Sequence[float]) -> list[Ratio]:
    total = format_count(round_count(sum(weights)))
    return [Ratio(format_count(round_count(weight)), total) for weight in weights]


def _expand_entropy(weights: Sequence[float]) -> Equation:
    terms: Iterable[Equation] = (
        [ratio, "·log₂(", ratio, ")"] for ratio in _build_ratios([*filter(None, weights)])
    )
    return ["−", *_join_terms(terms, " − ")]


class EquationBuilder:
    """Builds the equations of one gain table. `criterion_name` is its impurity's name."""

    def __init__(
        self, gains: GainFormatter, table: GainTable, classes: Sequence[str], criterion_name: str
    ) -> None:
        self._gains, self._table, self._classes = gains, table, classes
        self._is_gini = criterion_name == "gini"

    def _format(self, impurity: float) -> str:
        return self._gains.format_impurity(impurity, self._table)

    def build_impurity(self, subject: str, counts: dict[str, Count], impurity: float) -> Equation:
        """Return the entropy or the Gini index of `subject`, from its nonzero class `counts`."""
        classes = [name for name in self._classes if counts.get(name)]
        weights = weight_counts(counts, self._table, classes)
        terms = self._gains.format_terms(counts, self._table, classes)
        if self._is_gini:
            squares: Iterable[Equation] = (["(", ratio, ")²"] for ratio in _build_ratios(weights))
            expansion, total = _join_terms([["1"], *squares], " − "), " − ".join(["1", *terms])
        else:
            expansion, total = _expand_entropy(weights), " + ".join(terms)
        steps = [total] * (len(terms) > 1) + [self._format(impurity)]
        name = self._gains.labels.column_title
        return [f"{name}({subject}) = ", *expansion, *(f" = {step}" for step in steps)]

    def build_candidate(self, candidate: GainCandidate, with_ratio: bool) -> list[Equation]:
        """Return each branch's impurity, the remainder, the gain and perhaps the gain ratio."""
        gains, table = self._gains, self._table
        branches = [branch for branch in candidate.branches if get_branch_size(branch)]
        equations = [
            self.build_impurity(
                gains.format_label(candidate, branch), branch.counts, branch.impurity
            )
            for branch in branches
            if not branch.moments
        ]
        weights = [
            branch.moments.row_count
            if branch.moments
            else sum(weight_counts(branch.counts, table, self._classes))
            for branch in branches
        ]
        terms: Iterable[Equation] = (
            [ratio, f"·{self._format(branch.impurity)}"]
            for ratio, branch in zip(_build_ratios(weights), branches, strict=True)
        )
        remainder, gain = self._format(candidate.remainder), self._format(candidate.gain)
        equations += [
            [f"{gains.labels.remainder} = ", *_join_terms(terms, " + "), f" = {remainder}"],
            [f"{gains.labels.gain} = {self._format(table.impurity)} − {remainder} = {gain}"],
        ]
        if with_ratio and candidate.gain_ratio is not None:
            split_entropy = format_decimal(ENTROPY.compute_impurity(weights))
            ratio = format_decimal(candidate.gain_ratio)
            equations += [
                [
                    f"{translate('Split information')} = ",
                    *_expand_entropy(weights),
                    f" = {split_entropy}",
                ],
                [f"{translate('Gain ratio')} = ", Ratio(gain, split_entropy), f" = {ratio}"],
            ]
        return equations
