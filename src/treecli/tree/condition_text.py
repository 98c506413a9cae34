"""Conditions and rules as text, for views, gain table labels and the `reason` column."""

from dataclasses import dataclass, field

from treecli.i18n import N_
from treecli.schema import Attribute, sort_labels
from treecli.tree.conditions import Condition, Rule, RuleCache
from treecli.tree.structure import Tree

MISSING_LABEL, OR_MISSING_TEMPLATE = N_("missing"), N_("{test} (or missing)")
HAS_VALUE_LABEL = N_("has a value")
_OTHER_VALUES_LABEL = N_("any other value")
_UNICODE_OPERATORS = {"<=": "≤", ">=": "≥"}
_REVERSED_OPERATORS = {">": "<", ">=": "<="}
# By whether missing values and unlisted values are mentioned: the template that follows a test,
# and those of a condition that has no test, with and without the attribute's name.
_FALLBACK_TEMPLATES = {
    (False, False): ("{test}", N_("{name} is unreachable"), N_("nothing")),
    (True, False): (OR_MISSING_TEMPLATE, N_("{name} is missing"), MISSING_LABEL),
    (False, True): (
        N_("{test} (or any other value)"),
        N_("{name} is any other value"),
        _OTHER_VALUES_LABEL,
    ),
    (True, True): (
        N_("{test} (or missing, or any other value)"),
        N_("{name} is missing or any other value"),
        N_("missing or any other value"),
    ),
}


def format_threshold(threshold: float | str) -> str:
    return threshold if isinstance(threshold, str) else repr(threshold).removesuffix(".0")


def format_category(value: str, is_equality: bool = False) -> str:
    """Return a category, quoted if it could be taken for a keyword or for several categories."""
    is_keyword = value in (MISSING_LABEL, _OTHER_VALUES_LABEL) or " (or " in value
    return f'"{value}"' if is_keyword or (", " in value and not is_equality) else value


def place_unit(number: str, unit: str | None, template: str = "{currency}{amount}") -> str:
    """Return a formatted `number` with its % sign, or its currency symbol as `template` has it."""
    if not unit:
        return number
    if unit == "%":
        return f"{number}%"
    sign, amount = ("-", number[1:]) if number.startswith("-") else ("", number)
    return sign + template.format(currency=unit, amount=amount)


def list_ordered_values(attribute: Attribute) -> list[str]:
    """Return an attribute's categories in its ordinal order, or else in their natural order."""
    return list(attribute.order or sort_labels(attribute.values))


@dataclass(frozen=True)
class ConditionFormatter:
    """Formats conditions in one style, and caches the text because many rules share a condition.

    The text does not depend on the language, so files and JSON can hold it. Views use the subclass
    `rendering.localized_conditions.LocalizedFormatter`.

    Attributes:
        with_fallbacks: Whether to mention the missing and unlisted values that pass by default.
        with_name: Whether to include the attribute's name.
        ascii_operators: Whether to write only the operators and units that every encoding has.
        max_values: The maximum number of categories to list.
    """

    with_fallbacks: bool = False
    with_name: bool = True
    ascii_operators: bool = False
    max_values: int | None = 8
    _cache: dict[Condition, str] = field(default_factory=dict, init=False, repr=False)
    _ranks: dict[str, dict[str, int]] = field(default_factory=dict, init=False, repr=False)

    def translate_template(self, template: str) -> str:
        return template

    def format_amount(self, number: float, unit: str | None) -> str:
        return place_unit(format_threshold(number), unit)

    def format_conditions(self, rule: Rule) -> list[str]:
        for condition in rule.conditions.values():
            if condition not in self._cache:
                self._cache[condition] = self.format_condition(condition)
        return list(map(self._cache.__getitem__, rule.conditions.values()))

    def format_rule(self, rule: Rule) -> str:
        # TRANSLATORS: The conjunction between the conditions of a rule.
        conjunction = f" {self.translate_template(N_('and'))} "
        text = conjunction.join(self.format_conditions(rule))
        return text or self.translate_template(N_("always"))

    def format_condition(self, condition: Condition) -> str:
        attribute = condition.attribute
        prefix = f"{attribute.name} " if self.with_name else ""
        if attribute.kind == "categorical":
            test = self._format_categories(prefix, condition)
        else:
            test = self._format_range(prefix, condition) if condition.accepts_present else ""
        is_exhaustive = self.with_fallbacks or not test
        with_missing = condition.accepts_missing and (is_exhaustive or condition.missing_observed)
        if not (is_exhaustive or with_missing):
            return test
        templates = _FALLBACK_TEMPLATES[
            with_missing, is_exhaustive and condition.excluded is not None
        ]
        template = templates[0 if test else 1 if self.with_name else 2]
        return self.translate_template(template).format(test=test, name=attribute.name)

    def _format_operator(self, operator: str) -> str:
        return operator if self.ascii_operators else _UNICODE_OPERATORS.get(operator, operator)

    def _format_bound(self, bound: float | str, attribute: Attribute) -> str:
        if isinstance(bound, str):
            return bound
        unit = attribute.expected_unit
        is_omitted = unit and self.ascii_operators and not unit.isascii()
        return self.format_amount(bound, None if is_omitted else unit)

    def _format_range(self, prefix: str, condition: Condition) -> str:
        attribute, low, high = condition.attribute, condition.low, condition.high
        low_operator, high_operator = condition.operators
        if (bound := low if high is None else high) is None:
            template = N_("{name} has a value") if self.with_name else HAS_VALUE_LABEL
            return self.translate_template(template).format(name=attribute.name)
        operator = self._format_operator(low_operator if high is None else high_operator)
        if low is not None and high is not None:
            reversed_operator = self._format_operator(_REVERSED_OPERATORS[low_operator])
            prefix = f"{self._format_bound(low, attribute)} {reversed_operator} {prefix}"
        elif attribute.domain == "binary" and not isinstance(bound, str) and 0 <= bound < 1:
            operator, bound = "=", int(high is None)
        return f"{prefix}{operator} {self._format_bound(bound, attribute)}"

    def _sort_values(self, condition: Condition) -> list[str]:
        name = condition.attribute.name
        if name not in self._ranks:
            ordered = list_ordered_values(condition.attribute)
            self._ranks[name] = {value: rank for rank, value in enumerate(ordered)}
        return sorted(condition.values, key=self._ranks[name].__getitem__)

    def _format_categories(self, prefix: str, condition: Condition) -> str:
        if len(condition.values) <= 1:
            label = "".join(format_category(value, self.with_name) for value in condition.values)
            return f"{prefix}= {label}" if label and self.with_name else label
        values = self._sort_values(condition)
        if self.max_values is not None and len(values) > self.max_values:
            values = values[: self.max_values - 1]
        text = ", ".join(map(format_category, values))
        if omitted_count := len(condition.values) - len(values):
            # A gain table stores its labels, so their overflow has no words.
            template = N_("{items} and {count} more") if self.with_name else "{items}, … (+{count})"
            text = self.translate_template(template).format(items=text, count=omitted_count)
        if not self.with_name:
            return text
        template = self.translate_template(N_("{name} in {{{values}}}"))
        return template.format(name=condition.attribute.name, values=text)


class ReasonFormatter:
    """Formats the rule of a row's leaf, as the `reason` column holds it."""

    def __init__(
        self, tree: Tree, formatter_class: type[ConditionFormatter] = ConditionFormatter
    ) -> None:
        self._rules, self._formatter = RuleCache(tree), formatter_class(ascii_operators=True)

    def format_reason(self, node_id: int, used_fallback: bool) -> str:
        """Return the rule of `node_id`, with a mark if the row took a default branch."""
        rule = self._formatter.format_rule(self._rules.get_terminal_rule(node_id))
        if not used_fallback:
            return rule
        return self._formatter.translate_template(N_("{rule} [fallback]")).format(rule=rule)
