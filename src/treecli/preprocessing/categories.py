"""Inference of a column's categories, and encoding of cells as known categories."""

import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from treecli.arrays import FloatArray, IntArray
from treecli.io import arrow
from treecli.io.cells import clean_cell, is_number_like
from treecli.messages import Message
from treecli.options import ReadOptions
from treecli.schema import (
    MISSING_SYMBOLS,
    NULL_WORDS,
    Attribute,
    CategoryNormalizer,
    get_case_forms,
    get_missing_markers,
    is_case_sensitive,
    parse_integer_code,
)
from treecli.text import fold_width, remove_accents

UNSEEN_CODE = 0.0
_BOOLEAN_VOCABULARIES = (
    {"true", "false"}, {"verdadero", "falso"}, {"t", "f"}, {"yes", "no"}, {"si", "sí", "no"},
    {"y", "n"}, {"s", "n"},
)  # fmt: skip


@dataclass(frozen=True)
class CategoricalColumn:
    """A column as categories.

    Attributes:
        values: The categories, sorted by code point.
        cell_codes: Each distinct cell's index in `values` plus 1, or 0 if it is missing.
        indices: Each row's index in `cell_codes`.
        aliases: The category of each merged spelling.
        null_words: As in `Attribute`.
    """

    values: tuple[str, ...]
    cell_codes: IntArray
    indices: IntArray
    aliases: Mapping[str, str]
    null_words: bool

    @cached_property
    def codes(self) -> IntArray:
        """The code of each row's cell."""
        return self.cell_codes.take(self.indices)

    def take_rows(self, indices: IntArray) -> CategoricalColumn:
        return replace(self, indices=self.indices[indices])


def clean_cells(cells: arrow.StringArray, missing_markers: Collection[str]) -> list[str]:
    """Return the cleaned text of each cell, or "" if it is one of `missing_markers`."""
    markers = frozenset(missing_markers)
    return ["" if text in markers else text for text in map(clean_cell, cells.to_pylist())]


def has_only_numbers_or_booleans(texts: Iterable[str]) -> bool:
    """Return whether the texts, apart from missing markers, are all numbers or all booleans."""
    values = set(texts).difference(("",), MISSING_SYMBOLS, NULL_WORDS)
    if not values:
        return False
    if all(map(is_number_like, values)):
        return True
    lowercase = {value.lower() for value in values}
    return any(lowercase <= vocabulary for vocabulary in _BOOLEAN_VOCABULARIES)


def merge_spellings(row_counts: Mapping[str, int], keep_case: bool) -> dict[str, str]:
    """Map each spelling to its category, given each spelling's row count.

    The lower, UPPER and Capitalised forms of a text map to the most frequent one, and the forms
    of an integer code (1, 1.0) to the shortest. A full-width text maps to the category of its
    ASCII form, if the column has one.
    """
    folded = {text: key for text in row_counts if (key := fold_width(text).strip()) != text}
    if not folded:
        return _merge_case_forms(row_counts, keep_case)
    folded_counts: Counter[str] = Counter()
    for text, row_count in row_counts.items():
        folded_counts[folded.get(text, text)] += row_count
    keys = _merge_case_forms(folded_counts, keep_case)
    names: dict[str, str] = {}
    for text in sorted(row_counts, key=lambda text: (text in folded, -row_counts[text], text)):
        key = keys[folded.get(text, text)]
        names.setdefault(key, key if key in row_counts else text)
    return {text: names[keys[folded.get(text, text)]] for text in row_counts}


def _merge_case_forms(row_counts: Mapping[str, int], keep_case: bool) -> dict[str, str]:
    categories = {text: text for text in row_counts}
    lowercase_counts = Counter(text.lower() for text in row_counts)
    # If merging would leave one category, the letter case is the only information: A, a.
    is_case_coded = len(lowercase_counts) <= 1 + len(NULL_WORDS) and (
        len({text.lower() for text in row_counts if text not in NULL_WORDS}) == 1
    )
    groups = defaultdict(list)
    for text in row_counts:
        if code := parse_integer_code(text):
            groups[code].append(text)
        elif (
            lowercase_counts[text.lower()] > 1
            and not (keep_case or is_case_coded or is_case_sensitive(text))
            and text in get_case_forms(text)
        ):
            groups[text.lower()].append(text)
    for spellings in groups.values():
        category = min(spellings, key=lambda text: (len(text), -row_counts[text], text))
        categories |= dict.fromkeys(spellings, category)
    return categories


def infer_categories(
    cells: arrow.StringArray,
    indices: IntArray,
    options: ReadOptions,
    null_words: bool = False,
    frequencies: FloatArray | None = None,
) -> CategoricalColumn:
    """Infer the categories of a column, given its distinct `cells` and each row's index in them.

    `null_words` records that the file marks this column's missing values with NULL_WORDS. The
    reader has removed those, so any that remain were quoted, and are categories. A row
    counts as many times as its entry in `frequencies`.
    """
    texts = clean_cells(cells, get_missing_markers(Attribute("", "categorical"), options))
    if has_only_numbers_or_booleans(texts):
        null_words, markers = True, set(NULL_WORDS).difference(options.not_missing)
        texts = ["" if text in markers else text for text in texts]
    row_counts: Counter[str] = Counter()
    for text, row_count in zip(texts, np.bincount(indices, frequencies).tolist(), strict=True):
        row_counts[text] += int(row_count)
    del row_counts[""]
    categories = merge_spellings(row_counts, bool(options.keep_case))
    values = sorted(set(categories.values()))
    code_by_value = {value: code for code, value in enumerate(values, 1)}
    codes = np.array([code_by_value[categories[text]] if text else 0 for text in texts], np.int32)
    aliases = {text: value for text, value in categories.items() if text != value}
    return CategoricalColumn(tuple(values), codes, indices, aliases, null_words)


class CategoryEncoder:
    """Maps cells to the codes of a categorical attribute's values."""

    def __init__(self, attribute: Attribute, options: ReadOptions) -> None:
        self._codes = {value: float(code) for code, value in enumerate(attribute.values, 1)}
        self._codes |= dict.fromkeys(get_missing_markers(attribute, options), math.nan)
        self._wide_values = {
            key: value for value in attribute.values if (key := fold_width(value)) != value
        }
        self._normalizer = CategoryNormalizer(
            attribute.values, bool(options.keep_case), attribute.exact_values
        )

    def encode_cell(self, cell: str) -> float:
        """Return the category's index plus 1, NaN if the cell is missing, or UNSEEN_CODE."""
        text = clean_cell(cell)
        if text in self._codes:
            return self._codes[text]
        category = self._normalizer.find_category(text)
        if category is None:
            key = fold_width(text).strip()
            category = self._normalizer.find_category(key) or self._wide_values.get(key)
        return UNSEEN_CODE if category is None else self._codes[category]


def describe_spellings(
    name: str, values: Sequence[str], aliases: Mapping[str, str]
) -> list[Message]:
    """Return notes on the merged spellings of column `name`, and on its near-duplicate values."""
    notes = []
    if aliases:
        pairs = [
            Message("spelling_pair", alias=alias, value=value)
            for alias, value in sorted(aliases.items())
        ]
        notes.append(Message("merged_spellings", column=name, pairs=pairs))
    if groups := find_near_duplicate_categories(values):
        pairs = [
            Message("value_pair", first=first, second=other)
            for first, *others in groups
            for other in others
        ]
        notes.append(Message("near_duplicate_categories", column=name, pairs=pairs))
    return notes


def find_near_duplicate_categories(values: Sequence[str]) -> list[list[str]]:
    """Return the groups of values that differ only in accents, spacing or a final full stop."""
    groups = defaultdict(list)
    for value in values:
        key = remove_accents(unicodedata.normalize("NFKC", value)).lower()
        groups[" ".join(key.split()).rstrip(".")].append(value)
    return [group for group in groups.values() if len({value.lower() for value in group}) > 1]
