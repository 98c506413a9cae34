"""Evaluation of an unpruned tree on rows that were held out of its growth."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from treecli.arrays import FloatArray, IntArray
from treecli.preprocessing.dataset import Dataset
from treecli.training.grower import UnprunedTree, grow_tree
from treecli.training.splitter import Splitter
from treecli.tree.predictor import TreePredictor


@dataclass(frozen=True)
class ValidationFold:
    """A tree, and the `weights` and the last node of each of its held-out `rows`."""

    tree: UnprunedTree
    rows: IntArray
    weights: FloatArray
    terminal_nodes: IntArray


def _build_predictor(tree: UnprunedTree, dataset: Dataset) -> TreePredictor:
    """Return a predictor over the node indices of a binary `tree` without alternative splits.

    An unpruned tree can have a million nodes, so it is not converted to a `Tree` first.
    """
    nodes, low_children, splits = tree.split_nodes, tree.first_children, tree.splits
    larger_children = low_children + (tree.sizes[low_children + 1] > tree.sizes[low_children])
    attribute_indices, limits = np.full(len(tree.sizes), -1), np.full(len(tree.sizes), np.inf)
    missing_children = np.arange(len(tree.sizes))
    children = np.stack([missing_children] * 2, 1)
    attribute_indices[nodes] = splits["attribute"]
    children[nodes] = np.stack([low_children, low_children + 1], 1)
    missing_children[nodes] = np.where(
        splits["missing_branch"] < 0, larger_children, low_children + splits["missing_branch"]
    )
    middles = splits["low"] / 2 + np.nan_to_num(splits["high"]) / 2
    limits[nodes] = np.nan_to_num(middles, nan=-np.inf)
    categorical_splits = np.unique(category_splits := tree.categories["split"])
    limits[nodes[categorical_splits]] = np.nan
    children[nodes[categorical_splits]] = larger_children[categorical_splits, None]
    return TreePredictor(
        [attribute.name for attribute in dataset.attributes],
        attribute_indices,
        limits,
        children,
        missing_children,
        TreePredictor.build_category_keys(nodes[category_splits], tree.categories["code"]),
        low_children[category_splits] + tree.categories["branch"],
    )


def shuffle_rows(dataset: Dataset) -> IntArray:
    """Return the rows by class and then in an order that depends only on their content.

    Constant attributes and absent classes are left out of the row hashes, because a fold has
    them where the same rows read from a file do not.
    """
    varying = [
        index
        for index, values in enumerate(dataset.values)
        if not ((values == values[0]).all() or np.isnan(values).all())
    ]
    canonical = replace(
        dataset,
        attributes=tuple(dataset.attributes[index] for index in varying),
        values=dataset.values if len(varying) == len(dataset.values) else dataset.values[varying],
        labels=(np.bincount(dataset.labels) > 0).cumsum()[dataset.labels],
    )
    keys: list[np.ndarray] = [canonical.row_hashes, dataset.labels.astype(np.int16)]
    return np.lexsort(keys if dataset.weights is None else [dataset.weights, *keys])


def grow_validation_folds(
    splitter: Splitter, fold_count: int, part_count: int = 1
) -> Iterator[ValidationFold]:
    """Yield each nonempty stratified fold. A frequency is divided as repeated rows would be.

    Args:
        part_count: The folds cover one of this many equal samples of the rows.
    """
    dataset, weights = splitter.dataset, splitter.target.weights
    weights = np.ones(dataset.row_count) if weights is None else weights
    copy_counts = weights if dataset.weight_kind == "frequency" else np.ones(dataset.row_count)
    order, ends = shuffle_rows(dataset), np.empty(dataset.row_count)
    ends[order] = copy_counts[order].cumsum()
    period = fold_count * part_count

    def select_weights(first: int, last: int) -> FloatArray:
        """Return the weight of the copies whose position, modulo `period`, is in a range."""
        counts = np.zeros(dataset.row_count)
        for remainder in range(first, last):
            shifted = ends + (period - 1 - remainder)
            counts += np.floor(shifted / period) - np.floor((shifted - copy_counts) / period)
        return counts * (weights / copy_counts)

    sampled = weights if part_count == 1 else select_weights(0, fold_count)
    for fold in range(fold_count):
        held_out = select_weights(fold, fold + 1)
        if len(rows := np.flatnonzero(held_out)) and (held_out < sampled).any():
            fold_splitter = splitter.with_weights(sampled - held_out)
            tree = grow_tree(fold_splitter, splitter.hyperparameters.max_depth)
            terminal_nodes = _build_predictor(tree, dataset).route_dataset(dataset, rows)
            yield ValidationFold(tree, rows, held_out[rows], terminal_nodes)
