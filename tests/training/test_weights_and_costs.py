import copy
from dataclasses import replace

import numpy as np
import pytest

from tests.training.datasets import build_dataset, generate_dataset, list_splits, train_dataset
from treecli.options import ErrorCost, Hyperparameters, OperatingPoint
from treecli.training.trainer import train_tree
from treecli.tree.probabilities import compute_probabilities

CASES = [
    ("classification", {}),
    ("classification", {"algorithm": "id3", "min_leaf": 4}),
    ("classification", {"algorithm": "c45"}),
    ("classification", {"algorithm": "cart"}),
    ("classification", {"max_leaves": 4, "class_weight": "balanced"}),
    ("classification", {"aim": OperatingPoint("recall", "2", 0.95)}),
    ("regression", {}),
    ("regression", {"algorithm": "cart"}),
]


@pytest.mark.parametrize("max_frequency", [4, 80])
@pytest.mark.parametrize(("task", "options"), CASES)
def test_frequencies_equal_repeated_rows(task, options, max_frequency):
    dataset = generate_dataset(300, task)
    frequencies = np.random.default_rng(0).integers(1, max_frequency, 300)
    weighted = train_dataset(replace(dataset, weights=frequencies.astype(float)), **options)
    repeated = train_dataset(dataset.take_rows(np.arange(300).repeat(frequencies)), **options)
    assert weighted.leaf_count > 2
    assert list_splits(weighted) == list_splits(repeated)
    for node, other in zip(weighted.nodes, repeated.nodes, strict=True):
        assert (node.counts, node.value) == (other.counts, pytest.approx(other.value))


@pytest.mark.parametrize(("task", "options"), CASES)
def test_scale_of_sampling_weights_changes_nothing(task, options):
    dataset, weights = generate_dataset(900, task), np.random.default_rng(0).uniform(0.2, 3, 900)
    tree, scaled = (
        train_dataset(replace(dataset, weights=weights * scale, weight_kind="sampling"), **options)
        for scale in (1, 1000)
    )
    assert tree.leaf_count > 2
    assert list_splits(tree) == list_splits(scaled)
    assert scaled.nodes[0].row_count == pytest.approx(1000 * weights.sum())
    if task == "classification":
        assert compute_probabilities(scaled) == pytest.approx(compute_probabilities(tree))


def test_costs_choose_the_cheapest_class_of_each_leaf():
    dataset = generate_dataset(900, "classification")
    matrix = np.array([[0, 1, 8], [1, 0, 1], [8, 1, 0]])
    tree = train_dataset(dataset, cost=(ErrorCost("0", "2", 8), ErrorCost("2", "0", 8)))
    counts = np.array([[leaf.counts.get(name, 0) for name in "012"] for leaf in tree.leaves])
    labels, costs = [int(leaf.class_name) for leaf in tree.leaves], counts @ matrix
    assert np.array_equal(costs[np.arange(len(labels)), labels], costs.min(1))
    assert (counts.argmax(1) != labels).any()


def test_ordinal_split_keeps_neighbours_together():
    levels = ("low", "medium", "high", "very high")
    ranks = np.arange(400) % 4
    dataset = build_dataset({"size": np.array(levels)[ranks]}, ranks % 2)
    ordinal = replace(dataset, attributes=(copy.replace(dataset.attributes[0], order=levels),))
    assert train_dataset(dataset).leaf_count == 2
    tree = train_dataset(ordinal)
    assert tree.training_accuracy == 1
    for node in filter(lambda node: node.branches, tree.nodes):
        low, high = ([levels.index(value) for value in branch.values] for branch in node.branches)
        assert sorted(low) + sorted(high) == [0, 1, 2, 3]


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_sized_trees_equal_max_leaves(task):
    dataset, limits = generate_dataset(700, task), [1, 2, 3, 5, 6, 500]
    trees = train_tree(dataset, Hyperparameters()).pruner.build_sized_trees(limits)
    assert list(map(list_splits, trees)) == [
        list_splits(train_dataset(dataset, max_leaves=limit)) for limit in limits
    ]
