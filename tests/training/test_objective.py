"""The default learner on synthetic tables whose true rule is known."""

import math

import numpy as np
import pytest

from tests.support import make_noisy_columns, read_dataset, run_command, train_table, write_columns
from treecli.options import Hyperparameters
from treecli.training import objective, scoring, validation
from treecli.training.interactions import is_truth_table
from treecli.training.penalties import compute_design_effects
from treecli.training.trainer import train_tree
from treecli.tree.probabilities import compute_probabilities

SEEDS = range(3)


def build_dataset(columns):
    return read_dataset(write_columns(columns), "y")


def train_columns(columns, **options):
    return train_tree(build_dataset(columns), Hyperparameters(**options)).tree


def draw_uniform_columns(rng, row_count, column_count):
    return {f"x{index}": rng.random(row_count).round(4) for index in range(column_count)}


def draw_labels(rng, probabilities):
    return np.where(rng.random(len(probabilities)) < probabilities, "yes", "no")


def make_xor_columns(seed, row_count=400):
    rng = np.random.default_rng(seed)
    a, b = rng.random((2, row_count)) < 0.5
    return draw_uniform_columns(rng, row_count, 8) | {"a": a, "b": b, "y": a ^ b}


def make_clustered_columns(seed):
    """Return 1,200 clusters of 4 rows each, with a random class per cluster and 5% noise."""
    rng = np.random.default_rng(seed)
    columns = draw_uniform_columns(rng, 1200, 3) | {"y": draw_labels(rng, np.full(1200, 0.5))}
    columns = {name: cells.repeat(4) for name, cells in columns.items()}
    return columns | {"y": draw_labels(rng, np.where(columns["y"] == "yes", 0.95, 0.05))}


def make_multiplexer_columns(row_count):
    bits = (np.random.default_rng(0).permutation(64)[:row_count] >> np.arange(6)[:, None]) & 1
    labels = bits[2 + bits[0] + 2 * bits[1], np.arange(row_count)]
    return {f"x{index}": cells for index, cells in enumerate(bits)} | {"y": labels}


@pytest.mark.parametrize("seed", SEEDS)
def test_minority_risk_is_ranked_by_same_class_leaves(seed):
    rng = np.random.default_rng(seed)
    columns = draw_uniform_columns(rng, 5000, 4)
    risks = np.select([columns["x0"] > 0.9, columns["x1"] > 0.7], [0.3, 0.08], 0.01)
    tree = train_columns(columns | {"y": draw_labels(rng, risks)})
    assert {leaf.class_name for leaf in tree.leaves} == {"no"}
    leaf_risks = compute_probabilities(tree)[[leaf.id for leaf in tree.leaves], 1]
    assert sorted(leaf_risks) == pytest.approx([0.01, 0.08, 0.3], abs=0.04)


@pytest.mark.parametrize("seed", SEEDS)
def test_near_identifier_is_not_tested(seed):
    rng = np.random.default_rng(seed)
    columns = draw_uniform_columns(rng, 1500, 1)
    columns["ticket"] = [f"t{code}" for code in rng.integers(800, size=1500)]
    tree = train_columns(columns | {"y": draw_labels(rng, 0.1 + 0.4 * (columns["x0"] > 0.5))})
    assert [attribute.name for attribute in tree.tested_attributes] == ["x0"]


def test_high_cardinality_attribute_determines_many_classes():
    rng = np.random.default_rng(0)
    codes = rng.integers(400, size=2400)
    columns = {"sku": [f"s{code}" for code in codes], "y": [f"c{code % 100}" for code in codes]}
    tree = train_columns(draw_uniform_columns(rng, 2400, 2) | columns)
    assert tree.training_accuracy == 1
    assert tree.leaf_count == 100
    assert tree.depth < 12


@pytest.mark.parametrize("seed", SEEDS)
def test_xor_is_found_among_noise_attributes(seed):
    tree = train_columns(make_xor_columns(seed))
    assert (tree.leaf_count, tree.training_accuracy) == (4, 1)


def test_gain_table_says_that_an_interaction_overruled_it():
    summary = train_table(write_columns(make_xor_columns(2)))
    table = summary["gains"][0]
    assert table["chosen"] != table["candidates"][0]["attribute"]
    assert summary["nodes"][0]["chosen_by"] == "interaction"
    assert "together with another" in " ".join(run_command("show --gains").stdout.split())


@pytest.mark.parametrize("row_count", [51, 64])
def test_truth_table_is_fitted_exactly(row_count):
    tree = train_columns(make_multiplexer_columns(row_count))
    assert (tree.training_accuracy, tree.smoothing) == (1, 0)


def test_sparse_or_contradictory_table_is_not_a_truth_table():
    assert not is_truth_table(build_dataset(make_multiplexer_columns(40)))
    columns = {name: np.r_[cells, cells[0]] for name, cells in make_multiplexer_columns(64).items()}
    columns["y"][-1] ^= 1
    assert not is_truth_table(build_dataset(columns))


@pytest.mark.parametrize("seed", SEEDS)
def test_balanced_weights_do_not_inflate_evidence(seed):
    rng = np.random.default_rng(seed)
    columns = draw_uniform_columns(rng, 5000, 10)
    columns["y"] = draw_labels(rng, np.where(columns["x0"] > 0.7, 0.12, 0.025))
    tree = train_columns(columns, class_weight="balanced")
    assert tree.nodes[0].attribute == "x0"
    assert tree.leaf_count <= 3


def test_design_effect_is_linear_in_uniform_weights():
    counts = np.array([[90, 10, 0], [5, 20, 75]])
    assert compute_design_effects(counts, np.full(3, 2.0)) == pytest.approx([2, 2])


def test_validation_lowers_penalties_on_clustered_rows(monkeypatch):
    columns = make_clustered_columns(0)
    tree = train_columns(columns)
    assert tree.leaf_count > 100
    monkeypatch.setattr(objective, "MAX_VALIDATED_ROWS", 0)
    assert tree.training_accuracy > train_columns(columns).training_accuracy


@pytest.mark.parametrize("columns", [make_clustered_columns(1), make_xor_columns(1, 600)])
def test_tree_is_independent_of_row_order(columns):
    order = np.random.default_rng(0).permutation(len(columns["y"]))
    shuffled = {name: cells[order] for name, cells in reversed(columns.items())}
    assert train_columns(shuffled).nodes == train_columns(columns).nodes


def test_validation_rows_ignore_constant_attributes_and_absent_classes():
    columns = make_noisy_columns(600)
    expected = validation.shuffle_rows(build_dataset(columns))
    extended = {name: np.r_[cells, cells[:1]] for name, cells in columns.items()}
    extended |= {"flag": ["off"] * 600 + ["on"], "y": [*columns["y"], "absent"]}
    fold = build_dataset(extended).take_rows(np.arange(600))
    np.testing.assert_array_equal(validation.shuffle_rows(fold), expected)


@pytest.mark.parametrize("value_count", [2, 3, 7, 40])
def test_subset_code_lengths_satisfy_kraft_equality(value_count):
    probabilities = (
        math.comb(value_count, size)
        * 2 ** -scoring.compute_subset_bits(np.array([value_count]), np.array([size])).item()
        for size in range(1, value_count)
    )
    # A subset and its complement are the same partition.
    assert sum(probabilities) / 2 == pytest.approx(1)


def test_saved_reliability_scales_change_in_probabilities():
    summary = train_table(write_columns(make_noisy_columns(400)), "--max-depth 1")
    root, leaf, _ = summary["nodes"]
    assert 0 < root["reliability"] < 1
    root_fraction, leaf_fraction = (
        node["counts"]["yes"] / sum(node["counts"].values()) for node in (root, leaf)
    )
    expected = root_fraction + root["reliability"] * 400 / 408 * (leaf_fraction - root_fraction)
    actual = {float(row["p_yes"]) for row in run_command("predict t.csv --proba").rows}
    assert min(abs(probability - expected) for probability in actual) < 1e-4
