"""The binned search of large tables."""

import numpy as np
import pytest

from tests.training.datasets import build_dataset, generate_dataset, list_splits, train_dataset
from treecli.execution import ExecutionContext
from treecli.options import Hyperparameters
from treecli.training import binning, level_search, partition
from treecli.training.trainer import train_tree
from treecli.tree.predictor import recompute_counts

ROW_COUNT = 12_000
DISTRIBUTIONS = {
    "normal": lambda values: values,
    "offset": lambda values: 1e9 + values,
    "skewed": lambda values: np.exp(8 * values),
    "sentinel": lambda values: np.where(values < -1, -1e30, values),
    "extreme": lambda values: np.where(np.abs(values) > 2, np.sign(values) * np.inf, values * 1e20),
    "missing": lambda values: np.where(values < -1, np.nan, values),
}


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
def test_bins_are_ordered_and_balanced(distribution):
    values = DISTRIBUTIONS[distribution](np.random.default_rng(0).normal(size=ROW_COUNT))
    dataset = build_dataset({"x": values}, np.zeros(ROW_COUNT, int))
    (group,) = binning.encode_attributes(
        dataset, None, use_bins=True, use_order=True, thread_count=1
    )
    codes, is_present = group.codes[0].astype(int), ~np.isnan(values)
    assert np.array_equal(codes > 0, is_present)
    assert (np.diff(codes[is_present][values[is_present].argsort()]) >= 0).all()
    assert len(set(codes)) > binning.BIN_COUNT / 2


@pytest.mark.parametrize(("class_count", "width"), [(2, 1201), (9, 1201), (100, 121)])
def test_sharp_boundaries_are_found_exactly(class_count, width):
    rng = np.random.default_rng(0)
    x = rng.permutation(ROW_COUNT)
    dataset = build_dataset({"x": x, "noise": rng.normal(size=ROW_COUNT)}, x // width % class_count)
    thresholds = sorted(node.threshold for node in train_dataset(dataset).nodes if node.branches)
    assert thresholds == [boundary - 0.5 for boundary in range(width, ROW_COUNT, width)]


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_result_is_independent_of_row_order_threads_and_blocks(task, monkeypatch):
    dataset = generate_dataset(ROW_COUNT, task)
    expected = train_tree(dataset, Hyperparameters(), with_gain_table=True)
    monkeypatch.setattr(level_search, "_BLOCK_STATISTICS", 3_000)
    monkeypatch.setattr(partition, "_BLOCK_ROWS", 1_000)
    shuffled = dataset.take_rows(np.random.default_rng(0).permutation(ROW_COUNT))
    actual = train_tree(shuffled, Hyperparameters(), ExecutionContext(2), with_gain_table=True)
    assert expected.tree.leaf_count > 8
    assert actual.tree.nodes == expected.tree.nodes
    assert actual.root_gain_table.candidates[0].gain == expected.root_gain_table.candidates[0].gain


def test_counts_and_gain_table_are_true_of_stored_splits():
    dataset = generate_dataset(ROW_COUNT, "classification")
    result = train_tree(dataset, Hyperparameters(), with_gain_table=True)
    tree, winner = result.tree, result.root_gain_table.candidates[0]
    assert recompute_counts(tree, dataset).nodes == tree.nodes
    assert [branch.counts for branch in winner.branches] == [
        tree.nodes[branch.node_id].counts for branch in tree.nodes[0].branches
    ]


def test_histogram_subtraction_changes_nothing(monkeypatch):
    dataset = generate_dataset(ROW_COUNT, "regression")
    expected = list_splits(train_dataset(dataset))
    monkeypatch.setattr(level_search, "_MIN_ROWS_PER_KEPT_STATISTIC", ROW_COUNT)
    assert list_splits(train_dataset(dataset)) == expected
