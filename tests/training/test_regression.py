from dataclasses import replace

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from tests.training.datasets import build_dataset, generate_dataset, list_splits, train_dataset
from treecli.tree.predictor import TreePredictor


def predict_values(tree, dataset):
    node_ids = TreePredictor.from_tree(tree).route_dataset(dataset)
    return np.array([node.value for node in tree.nodes])[node_ids]


@pytest.mark.parametrize("options", [{}, {"max_depth": 4}, {"min_leaf": 7}])
def test_unpruned_cart_agrees_with_scikit_learn(options):
    rng = np.random.default_rng(0)
    features = rng.integers(10_000, size=(4, 300)).astype(float)
    targets = np.sin(features[0] / 2000) + features[1] / 10_000 + rng.normal(size=300) / 4
    dataset = build_dataset(dict(zip("abcd", features, strict=True)), targets)
    tree = train_dataset(dataset, algorithm="cart", prune=False, **options)
    peer = DecisionTreeRegressor(
        max_depth=options.get("max_depth"), min_samples_leaf=options.get("min_leaf", 1)
    ).fit(features.T, targets)
    assert tree.leaf_count == peer.get_n_leaves()
    assert tree.nodes[0].threshold == peer.tree_.threshold[0]
    assert predict_values(tree, dataset) == pytest.approx(peer.predict(features.T))


@pytest.mark.parametrize("algorithm", ["auto", "cart"])
def test_large_offset_changes_no_split(algorithm):
    dataset = generate_dataset(600, "regression")
    dataset = replace(dataset, targets=np.round(dataset.targets * 64) / 64)
    tree, shifted = (
        train_dataset(
            replace(dataset, targets=dataset.targets + offset),
            algorithm=algorithm,
            prune=algorithm == "auto",
            max_depth=5,
        )
        for offset in (0, 1e9)
    )
    assert tree.leaf_count > 4
    assert list_splits(shifted) == list_splits(tree)
    for node, other in zip(tree.nodes, shifted.nodes, strict=True):
        assert other.value - 1e9 == pytest.approx(node.value, abs=1e-5)
        assert other.moments.deviation == pytest.approx(node.moments.deviation, abs=1e-5)


@pytest.mark.parametrize("outlier", [50, 1e4, -1e12])
def test_outlier_gets_no_leaf_and_hides_no_structure(outlier):
    dataset = generate_dataset(600, "regression")
    targets = dataset.targets.copy()
    targets[row := np.argmax(dataset.values[2])] = outlier
    tree = train_dataset(replace(dataset, targets=targets))
    assert tree.nodes[TreePredictor.from_tree(tree).route_dataset(dataset)[row]].row_count > 20
    assert {attribute.name for attribute in tree.tested_attributes} >= {"a", "b", "kind"}


def test_noise_free_steps_are_predicted_exactly():
    x = np.arange(200)
    dataset = build_dataset({"x": x}, np.array([10.0, 250, 30, 40])[x // 50])
    assert [leaf.value for leaf in train_dataset(dataset).leaves] == [10, 250, 30, 40]


@pytest.mark.parametrize("targets", [np.random.default_rng(0).normal(size=800), np.full(800, 0.1)])
def test_noise_or_constant_gives_one_leaf(targets):
    tree = train_dataset(replace(generate_dataset(800, "regression", seed=1), targets=targets))
    assert [node.value for node in tree.nodes] == [pytest.approx(targets.mean())]


@pytest.mark.parametrize("algorithm", ["auto", "cart"])
def test_pruned_tree_generalizes(algorithm):
    training, fresh = (generate_dataset(2000, "regression", seed) for seed in (0, 1))
    tree = train_dataset(training, algorithm=algorithm)
    assert 5 < tree.leaf_count < 60
    assert np.mean((predict_values(tree, fresh) - fresh.targets) ** 2) < 0.65  # The noise is 0.49.
