"""A table as the numeric arrays that trees are trained on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
lazy import hashlib

import numpy as np
from numpy.typing import NDArray

from treecli.arrays import FloatArray, IntArray
from treecli.options import Task, WeightKind
from treecli.schema import Attribute

type HashArray = NDArray[np.uint64]


def _mix_bits(hashes: HashArray) -> HashArray:
    """Return a hash of each value in which every input bit affects all 64 output bits."""
    for shift in 32, 29:
        hashes = (hashes ^ (hashes >> np.uint64(shift))) * np.uint64(0x9E3779B97F4A7C15)
    return hashes ^ (hashes >> np.uint64(32))


def _hash_texts(texts: Sequence[str]) -> HashArray:
    """Hash each text. Letter case counts only where it distinguishes two of the `texts`."""
    lowercase_counts = Counter(text.lower() for text in texts)
    keys = (text if lowercase_counts[text.lower()] > 1 else text.lower() for text in texts)
    digests = (hashlib.blake2b(key.encode(), digest_size=8).digest() for key in keys)
    return np.frombuffer(b"".join(digests), "<u8")


def shuffle_hashes(
    hashes: HashArray, seed: Sequence[int], groups: IntArray | None = None
) -> IntArray:
    """Return a permutation of rows that depends on their `hashes` and not on their order.

    `groups` orders the rows whose hashes are equal.
    """
    order = np.argsort(hashes) if groups is None else np.lexsort((groups, hashes))
    hashes = hashes[order]
    duplicate_indices = np.arange(len(order)) - np.searchsorted(hashes, hashes)
    salted = _mix_bits(hashes ^ _hash_texts([repr(tuple(seed))]))
    return order[np.argsort(_mix_bits(salted + duplicate_indices.astype(np.uint64)))]


@dataclass(frozen=True)
class Dataset:
    """Encoded attributes and labels.

    Attributes:
        attributes: Sorted by name, which is the order that breaks ties between splits.
        values: Shape (attribute_count, row_count). A category is its index in `Attribute.values`
            plus 1, a date is seconds since 1970, and a missing value is NaN. There is no -0.0.
        classes: Empty for regression.
        labels: Each row's index in `classes`, or 0 for regression.
        targets: For regression, each row's finite target value.
        weights: Each row's positive weight, or `None` if all are 1. Frequencies are integers.
    """

    attributes: tuple[Attribute, ...]
    values: FloatArray
    target: str
    classes: tuple[str, ...]
    labels: IntArray
    targets: FloatArray | None = None
    weights: FloatArray | None = None
    weight_kind: WeightKind = "frequency"
    target_unit: str | None = None

    @property
    def task(self) -> Task:
        return "classification" if self.targets is None else "regression"

    @cached_property
    def sample_size(self) -> float:
        """The sum of the frequencies, or the effective sample size of the sampling weights."""
        if self.weights is None:
            return self.row_count
        if self.weight_kind == "frequency":
            return float(self.weights.sum())
        relative = np.sort(self.weights / self.weights.max())
        return round(float(relative.sum() ** 2 / (relative**2).sum()), 6)

    @property
    def row_count(self) -> int:
        return len(self.labels)

    @cached_property
    def attribute_indices(self) -> dict[str, int]:
        return {attribute.name: index for index, attribute in enumerate(self.attributes)}

    def take_rows(self, rows: IntArray) -> Dataset:
        return replace(
            self,
            values=self.values.take(rows, axis=1),
            labels=self.labels[rows],
            targets=None if self.targets is None else self.targets[rows],
            weights=None if self.weights is None else self.weights[rows],
        )

    @cached_property
    def attribute_hashes(self) -> HashArray:
        """A hash of each row's attribute values."""
        hashes = np.zeros(self.row_count, np.uint64)
        for attribute, values in zip(self.attributes, self.values, strict=True):
            if attribute.kind == "categorical":
                bits = _hash_texts(["", *attribute.values])[np.fmax(values, 0).astype(np.int64)]
            else:  # NaN has more than one bit pattern.
                bits = np.where(np.isnan(values), np.nan, values).view(np.uint64)
            hashes = _mix_bits(hashes + bits)
        return hashes

    @cached_property
    def row_hashes(self) -> HashArray:
        """A hash of each row's attribute values and target."""
        outcomes = self.labels if self.targets is None else (self.targets + 0.0).view(np.uint64)
        return _mix_bits(self.attribute_hashes + outcomes.astype(np.uint64))
