"""Routing of encoded rows through a tree."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from treecli.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    count_pairs,
    quantize_terms,
    sort_indices,
)
from treecli.preprocessing.dataset import Dataset
from treecli.tree.moments import Count, Moments, compute_moments, round_count
from treecli.tree.structure import Tree, get_inclusive_limit

_CHUNK_ROWS = 1 << 15
# Rows that have reached their last node are removed once fewer than this fraction are active.
_MIN_ACTIVE_FRACTION = 0.75
_NODE_SHIFT = 32


@dataclass(frozen=True)
class TreePredictor:
    """A tree as arrays with one entry for each node.

    Attributes:
        attribute_names: The attributes in the order in which the encoded values have them.
        attribute_indices: The index in `attribute_names` that each node tests, or -1 for a leaf.
        limits: The largest value that goes to the low child, or NaN for a categorical split.
        children: Shape (node_count, 2): the low and the high child. For a categorical split, both
            are the node that takes unlisted categories. A row ends at a node that is its own child.
        missing_children: The child that takes missing values.
        category_keys: For each listed category, sorted: its node id << 32 | its code.
        category_children: The child of each of `category_keys`.
        fallback_nodes: The splits that saw no missing value in training, if that is of interest.
    """

    attribute_names: Sequence[str]
    attribute_indices: IntArray
    limits: FloatArray
    children: IntArray
    missing_children: IntArray
    category_keys: IntArray
    category_children: IntArray
    fallback_nodes: BoolArray | None = None

    @staticmethod
    def build_category_keys(node_ids: IntArray, codes: IntArray) -> IntArray:
        return node_ids.astype(np.int64, copy=False) << _NODE_SHIFT | codes

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        attributes = tree.tested_attributes
        indices = {attribute.name: index for index, attribute in enumerate(attributes)}
        codes = {
            attribute.name: {value: code for code, value in enumerate(attribute.values, 1)}
            for attribute in attributes
        }
        limits, children, missing_children, categories = [], [], [], []
        for node in tree.nodes:
            missing_children.append(node.missing_branch.node_id if node.branches else node.id)
            if node.attribute is None:
                limits.append(math.inf)
                children.append((node.id, node.id))
            elif tree.attributes[node.attribute].kind == "categorical":
                default_child = node.id if tree.stops_at_unlisted else node.default_branch.node_id
                limits.append(math.nan)
                children.append((default_child, default_child))
                categories += [
                    (node.id, codes[node.attribute][value], branch.node_id)
                    for branch in node.branches
                    for value in branch.values
                    if value in codes[node.attribute]
                ]
            else:
                limits.append(get_inclusive_limit(node.threshold))
                children.append((node.branches[0].node_id, node.branches[1].node_id))
        fallback_flags = [
            bool(node.branches) and not node.missing_branch.is_missing for node in tree.nodes
        ]
        node_ids, category_codes, category_children = (
            np.array(sorted(categories), np.int64).reshape(-1, 3).T.copy()
        )
        return cls(
            list(indices),
            np.array([indices.get(node.attribute or "", -1) for node in tree.nodes]),
            np.array(limits),
            np.array(children),
            np.array(missing_children),
            cls.build_category_keys(node_ids, category_codes),
            category_children,
            np.array(fallback_flags),
        )

    @cached_property
    def _node_tuples(self) -> list[tuple[int, float, list[int], int]]:
        arrays = self.attribute_indices, self.limits, self.children, self.missing_children
        return list(zip(*(array.tolist() for array in arrays), strict=True))

    @cached_property
    def _category_lookup(self) -> dict[int, int]:
        return dict(zip(self.category_keys.tolist(), self.category_children.tolist(), strict=True))

    def route_row(self, values: Sequence[float]) -> int:
        """Return the node at which one row ends. For one row, numpy's overhead would dominate."""
        nodes, node_id, previous_id = self._node_tuples, 0, -1
        while node_id != previous_id and nodes[node_id][0] >= 0:
            attribute_index, limit, children, missing_child = nodes[node_id]
            value, previous_id = values[attribute_index], node_id
            if math.isnan(value):
                node_id = missing_child
            elif math.isnan(limit):
                node_id = self._category_lookup.get(
                    node_id << _NODE_SHIFT | int(value), children[0]
                )
            else:
                node_id = children[value > limit]
        return node_id

    def route_values(self, values: FloatArray, fallback_mask: BoolArray | None = None) -> IntArray:
        """Return the node at which each row ends.

        Args:
            values: Shape (len(attribute_names), row_count).
            fallback_mask: Set to True for the rows that take a default branch.
        """
        return self._route_rows(
            values, np.arange(len(values)), np.arange(values.shape[1]), 0, fallback_mask
        )

    def route_dataset(
        self, dataset: Dataset, rows: IntArray | None = None, start_id: int = 0
    ) -> IntArray:
        """Return the node at which each of a dataset's `rows` ends, starting from `start_id`."""
        value_indices = np.array([dataset.attribute_indices[name] for name in self.attribute_names])
        rows = np.arange(dataset.row_count) if rows is None else rows
        return self._route_rows(dataset.values, value_indices, rows, start_id, None)

    def _route_rows(
        self,
        values: FloatArray,
        value_indices: IntArray,
        rows: IntArray,
        start_id: int,
        fallback_mask: BoolArray | None,
    ) -> IntArray:
        node_ids = np.full(values.shape[1], start_id)
        if self.attribute_indices[start_id] >= 0:
            flat_values, offsets = (
                values.ravel(),
                value_indices[self.attribute_indices] * values.shape[1],
            )
            for start in range(0, len(rows), _CHUNK_ROWS):
                self._route_chunk(
                    flat_values, offsets, rows[start : start + _CHUNK_ROWS], node_ids, fallback_mask
                )
        return np.asarray(node_ids[rows])

    def _route_chunk(
        self,
        flat_values: FloatArray,
        offsets: IntArray,
        rows: IntArray,
        node_ids: IntArray,
        fallback_mask: BoolArray | None,
    ) -> None:
        """Advance `node_ids[rows]` a level at a time. Node n's values start at `offsets[n]`."""
        current, children = node_ids[rows], self.children.ravel()
        while len(rows):
            values = flat_values.take(offsets.take(current) + rows)
            limits = self.limits.take(current)
            following = children.take(2 * current + (values > limits))
            is_missing = np.isnan(values)
            if is_missing.any():
                following[is_missing] = self.missing_children.take(current[is_missing])
                if fallback_mask is not None and self.fallback_nodes is not None:
                    fallback_mask[rows[is_missing & self.fallback_nodes.take(current)]] = True
            if len(self.category_keys):
                indices = np.flatnonzero(np.isnan(limits) & ~is_missing)
                keys = self.build_category_keys(
                    current.take(indices), values.take(indices).astype(np.int64)
                )
                positions = np.minimum(
                    np.searchsorted(self.category_keys, keys), len(self.category_keys) - 1
                )
                is_listed = self.category_keys.take(positions) == keys
                following[indices[is_listed]] = self.category_children.take(positions[is_listed])
                if fallback_mask is not None:
                    fallback_mask[rows[indices[~is_listed]]] = True
            is_active, current = following != current, following
            if np.count_nonzero(is_active) < _MIN_ACTIVE_FRACTION * len(rows):
                node_ids[rows] = current
                active = np.flatnonzero(is_active)
                rows, current = rows.take(active), current.take(active)


def count_terminal_rows(
    dataset: Dataset, rows: IntArray | slice, node_ids: IntArray
) -> dict[int, dict[str, Count]]:
    """Return the number or the weight of `rows` by their `node_ids` and their class."""
    class_count = len(dataset.classes)
    if dataset.weights is None:
        nodes, labels, counts = count_pairs(node_ids, dataset.labels[rows], class_count)
        totals = counts.tolist()
    else:
        keys, indices = np.unique(
            node_ids * class_count + dataset.labels[rows], return_inverse=True
        )
        nodes, labels = np.divmod(keys, class_count)
        sums = np.bincount(indices, quantize_terms(dataset.weights[rows]))
        totals = list(map(round_count, sums.tolist()))
    named: dict[int, dict[str, Count]] = {}
    for node_id, label, count in zip(nodes.tolist(), labels.tolist(), totals, strict=True):
        named.setdefault(node_id, {})[dataset.classes[label]] = count
    return named


def summarize_rows(dataset: Dataset, rows: IntArray) -> Moments:
    """Return the moments of the target over some rows of a regression dataset."""
    assert dataset.targets is not None
    weights = None if dataset.weights is None else dataset.weights[rows]
    return compute_moments(dataset.targets[rows], weights)


def recompute_counts(tree: Tree, dataset: Dataset) -> Tree:
    """Return the tree with every node's counts or moments taken from `dataset`."""
    if dataset.targets is None:
        terminal_ids = TreePredictor.from_tree(tree).route_dataset(dataset)
        return tree.with_counts(count_terminal_rows(dataset, slice(None), terminal_ids))
    partition = RowPartition(tree, dataset)
    return tree.with_moments(
        {
            node.id: summarize_rows(dataset, partition.get_terminal_rows(node.id))
            for node in tree.nodes
        }
    )


class RowPartition:
    """The rows of a dataset that pass through each node of a tree."""

    def __init__(self, tree: Tree, dataset: Dataset) -> None:
        self._predictor, self._dataset = TreePredictor.from_tree(tree), dataset
        self._subtree_ends = tree.subtree_ends
        self.terminal_ids = self._predictor.route_dataset(dataset)
        self._order = sort_indices(self.terminal_ids, len(tree.nodes))
        self._offsets = np.cumsum([0, *np.bincount(self.terminal_ids, minlength=len(tree.nodes))])

    def get_rows(self, node_id: int) -> IntArray:
        # In preorder, a subtree's node ids are contiguous, and so are their sorted rows.
        return self._order[self._offsets[node_id] : self._offsets[self._subtree_ends[node_id]]]

    def get_terminal_rows(self, node_id: int) -> IntArray:
        return self._order[self._offsets[node_id] : self._offsets[node_id + 1]]

    def reroute_rows(self, node_id: int, rows: IntArray) -> IntArray:
        """Return the node at which each of `rows` would end if it were sent to `node_id`."""
        terminal_ids = self.terminal_ids.copy()
        current = terminal_ids[rows]
        outside = np.sort(rows[(current < node_id) | (current >= self._subtree_ends[node_id])])
        terminal_ids[outside] = self._predictor.route_dataset(self._dataset, outside, node_id)
        return terminal_ids[rows]
