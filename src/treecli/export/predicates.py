"""Branch conditions as predicates on parsed values, with categories reduced to lookup keys."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from treecli.export.cell_syntax import CELL_PADDING
from treecli.io.cells import escape_formula
from treecli.model.document import Model
from treecli.options import ReadOptions
from treecli.schema import (
    ZERO_FRACTIONS,
    Attribute,
    CategoryNormalizer,
    format_timestamp,
    get_missing_markers,
    parse_timestamp,
)
from treecli.text import fold_width
from treecli.tree.conditions import Condition

# No trimmed cell starts with a space, so no folded cell collides with an exact key.
EXACT_KEY_PREFIX = " "
_FULL_WIDTH_FORMS = {fold_width(wide): wide for wide in map(chr, [0x3000, *range(0xFF01, 0xFF5F)])}


class CategoryKeys:
    """The lookup tables by which an export matches a trimmed cell to a category, as `predict` does.

    Attributes:
        missing_markers: The cells that are missing values.
        exact_keys: The key of each cell that folding would confuse with another category.
        character_map: The replacements that fold any other cell into its key.
    """

    def __init__(self, attribute: Attribute, options: ReadOptions) -> None:
        normalizer = CategoryNormalizer(
            attribute.values, bool(options.keep_case), attribute.exact_values
        )
        self.missing_markers = get_missing_markers(attribute, options)
        self.character_map = _map_full_width_characters(normalizer) | normalizer.letters
        exact_values = _list_width_variants(normalizer, attribute) | _add_formula_escapes(
            normalizer.exact
        )
        self.exact_keys = {cell: EXACT_KEY_PREFIX + value for cell, value in exact_values.items()}
        values_by_key = {
            code + suffix: value
            for code, value in normalizer.integer_codes.items()
            for suffix in ("", *ZERO_FRACTIONS)
        }
        values_by_key |= _add_formula_escapes(normalizer.folded)
        values_by_key |= {EXACT_KEY_PREFIX + value: value for value in exact_values.values()}
        self._keys_by_value: dict[str, list[str]] = defaultdict(list)
        for key, value in values_by_key.items():
            self._keys_by_value[value].append(key)

    def get_keys(self, values: Iterable[str]) -> list[str]:
        """Return the sorted keys of every spelling of the categories `values`."""
        return sorted(key for value in values for key in self._keys_by_value[value])


def _map_full_width_characters(normalizer: CategoryNormalizer) -> dict[str, str]:
    """Map each full-width character that could be part of a category to its folded ASCII form."""
    used = set("".join(normalizer.folded))
    if normalizer.integer_codes:
        used.update(*ZERO_FRACTIONS)
    return {
        wide: folded
        for narrow, wide in _FULL_WIDTH_FORMS.items()
        if (folded := normalizer.letters.get(narrow, narrow)) in used and wide not in used
    }


def _list_width_variants(normalizer: CategoryNormalizer, attribute: Attribute) -> dict[str, str]:
    """Return the category of each spelling that differs in width and that folding would miss."""
    widen = str.maketrans(_FULL_WIDTH_FORMS)
    variants = {cell.translate(widen): value for cell, value in normalizer.exact.items()}
    for value in attribute.values:
        if (narrow := fold_width(value).strip()) != value:
            variants |= dict.fromkeys([narrow, value.strip(CELL_PADDING)], value)
    return {cell: value for cell, value in variants.items() if not normalizer.find_category(cell)}


def _add_formula_escapes(values_by_spelling: Mapping[str, str]) -> dict[str, str]:
    """Add the spellings with the apostrophe that escapes a spreadsheet formula."""
    escaped = {
        f"'{spelling}": value
        for spelling, value in values_by_spelling.items()
        if escape_formula(value) != value
    }
    return escaped | dict(values_by_spelling)


def build_category_keys(model: Model) -> dict[str, CategoryKeys]:
    """Return the lookup tables of each categorical attribute that the tree tests, by name."""
    return {
        attribute.name: CategoryKeys(attribute, model.read_options)
        for attribute in model.tree.tested_attributes
        if attribute.kind == "categorical"
    }


class Predicate(NamedTuple):
    """One branch's condition on a parsed value.

    A missing value satisfies it if `accepts_missing` is set. Any other value is compared with
    `threshold` by `operator`. With no threshold, it must be in `keys`, or not in it if `negated`.
    A text `threshold` is a full ISO date or timestamp, also for a month or a time of day.
    """

    accepts_missing: bool
    negated: bool = False
    keys: tuple[str, ...] = ()
    operator: str = ""
    threshold: float | str | None = None


def build_predicate(condition: Condition, category_keys: Mapping[str, CategoryKeys]) -> Predicate:
    if condition.attribute.kind == "categorical":
        values = condition.values if condition.excluded is None else condition.excluded
        keys = category_keys[condition.attribute.name].get_keys(values)
        return Predicate(condition.accepts_missing, condition.excluded is not None, tuple(keys))
    thresholds = condition.low, condition.high
    for operator, threshold in zip(condition.operators, thresholds, strict=True):
        if isinstance(threshold, str):
            timestamp = format_timestamp(parse_timestamp(threshold))
            return Predicate(condition.accepts_missing, operator=operator, threshold=timestamp)
        if threshold is not None:
            return Predicate(condition.accepts_missing, operator=operator, threshold=threshold)
    return Predicate(condition.accepts_missing, negated=condition.accepts_present)
