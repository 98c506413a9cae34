"""The nodes at one depth of a growing tree, and the rows that they own."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from treecli.arrays import FloatArray, IntArray
from treecli.execution import map_parallel
from treecli.training.binning import AttributeGroup
from treecli.training.targets import RowTerms

# A node's rows spread out as the tree deepens, until reading each one misses the CPU cache. So a
# large level is copied into node order whenever it has this many times the nodes of the last copy.
_COMPACTION_RATIO = 16
_MIN_COMPACTED_ROWS = 150_000


@dataclass(frozen=True)
class RowStore:
    """The codes and terms of some rows.

    Attributes:
        table_rows: Each row's index in the dataset, or `None` if it is the row's own.
        node_count: The number of nodes by which the rows are ordered.
    """

    groups: list[AttributeGroup]
    terms: RowTerms
    table_rows: IntArray | None = None
    node_count: int = 1

    def get_table_rows(self, rows: IntArray) -> IntArray:
        return rows if self.table_rows is None else self.table_rows.take(rows)

    def gather_searched_terms(self, rows: IntArray) -> RowTerms:
        return self.terms.select_searched().take_rows(rows)


class KeptHistograms(NamedTuple):
    """The dense histograms of some nodes: each node's slot or -1, and an array by group index."""

    slots: IntArray
    arrays: dict[int, np.ndarray]


@dataclass(frozen=True)
class Level:
    """The nodes at one depth.

    Attributes:
        rows: Each node's indices in `store`.
        statistics: Shape (node_count, statistic_count).
        inherited_scores: How well each attribute scored at the ancestors, from 0 to 1. Shape
            (node_count, attribute_count).
        parents: Has a slot for a node whose histograms are its parent's minus its sibling's.
    """

    store: RowStore
    rows: list[IntArray]
    statistics: np.ndarray
    inherited_scores: FloatArray | None = None
    parents: KeptHistograms | None = None
    siblings: IntArray | None = None

    def get_table_rows(self, node: int) -> IntArray:
        return self.store.get_table_rows(self.rows[node])

    def compact_rows(self, thread_count: int) -> Level:
        """Return the level with each node's rows adjacent in memory, if that will save time."""
        store = self.store
        if len(self.rows) < _COMPACTION_RATIO * store.node_count:
            return self
        bounds = np.cumsum([0, *map(len, self.rows)]).tolist()
        if bounds[-1] < _MIN_COMPACTED_ROWS:
            return self
        rows, groups = np.concatenate(self.rows), []
        for group in store.groups:
            codes = np.empty((len(group.codes), len(rows)), group.codes.dtype)
            pairs = list(zip(group.codes, codes, strict=True))
            map_parallel(
                lambda pair: pair[0].take(rows, out=pair[1], mode="clip"), pairs, thread_count
            )
            groups.append(replace(group, codes=codes))
        store = RowStore(
            groups, store.terms.take_rows(rows), store.get_table_rows(rows), len(self.rows)
        )
        indices = np.arange(len(rows))
        return replace(
            self, store=store, rows=[indices[start:end] for start, end in pairwise(bounds)]
        )
