import itertools
from pathlib import Path

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from tests.support import (
    make_noisy_columns,
    predict_classes,
    run_command,
    train_table,
    write_columns,
)


def list_splits(summary):
    return [(n.get("attribute"), n.get("threshold"), n["class"]) for n in summary["nodes"]]


def list_leaves(summary):
    return [node for node in summary["nodes"] if "branches" not in node]


@pytest.mark.parametrize("seed", range(5))
def test_unpruned_cart_agrees_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(2000, 4)).astype(np.float32).astype(float)
    y = np.digitize(x[:, 0] + x[:, 1] * x[:, 2] + rng.normal(size=2000) / 2, [-0.5, 0.5])
    table = write_columns({f"x{n}": x[:, n] for n in range(4)} | {"y": y})
    # Small nodes have many tied splits, which the two break differently.
    summary = train_table(table, "--algorithm cart --no-prune --max-depth 4 --min-leaf 30")
    reference = DecisionTreeClassifier(max_depth=4, min_samples_leaf=30, random_state=0).fit(x, y)
    assert [
        sum(n["counts"].values()) for n in summary["nodes"]
    ] == reference.tree_.n_node_samples.tolist()
    counts = [
        [node["counts"].get(str(class_name), 0) for class_name in range(3)]
        for node in summary["nodes"]
    ]
    expected = reference.tree_.value[:, 0] * reference.tree_.n_node_samples[:, None]
    np.testing.assert_allclose(counts, expected)
    assert train_table(table, "--algorithm cart --no-prune")["training_accuracy"] == 1


def test_id3_splits_xor_at_zero_gain():
    assert train_table("a,b,y / p,p,0 / p,q,1 / q,p,1 / q,q,0")["leaves"] == 4


def test_id3_predicts_node_class_for_unlisted_category():
    train_table("golf.csv")
    table = "Día,Humedad,Viento / Soleado,extrema,débil / niebla,alta,débil / ,alta,débil"
    assert predict_classes(table) == ["no", "si", "no"]


def test_missing_value_takes_learned_branch_and_unseen_category_takes_default():
    columns = {"kind": ["big"] * 60 + ["small"] * 20 + [""] * 20, "y": ["a"] * 60 + ["b"] * 40}
    train_table(write_columns(columns))
    scored = run_command("predict", write_columns({"kind": ["", "new"], "n": [1, 2]}, "new.csv"))
    assert [row["prediction"] for row in scored.rows] == ["b", "a"]
    assert '1 row in "kind", such as "new"' in scored.stderr


def test_split_can_separate_missing_values():
    summary = train_table(
        write_columns({"x": [*range(60), *[""] * 40], "y": ["a"] * 60 + ["b"] * 40})
    )
    assert summary["leaves"] == 2
    assert predict_classes("x,n / 1e9,1 / -1e9,1 / ,1") == ["a", "a", "b"]


@pytest.mark.parametrize("algorithm", ["auto", "cart"])
def test_random_labels_give_about_one_leaf(algorithm):
    leaf_counts = [
        train_table(
            write_columns(make_noisy_columns(1000, seed, noise=0.5)), f"--algorithm {algorithm}"
        )["leaves"]
        for seed in range(25)
    ]
    assert np.median(leaf_counts) <= (1 if algorithm == "auto" else 8)


@pytest.mark.parametrize("classes", [3, 26])
def test_random_multiclass_labels_give_one_leaf(classes):
    shuffled = np.random.default_rng(0).integers(classes, size=3000)
    assert train_table(write_columns(make_noisy_columns(3000) | {"y": shuffled}))["leaves"] == 1


@pytest.mark.parametrize("values", [30, 300])
def test_high_cardinality_noise_is_not_selected(values):
    codes = np.random.default_rng(1).integers(values, size=1000)
    summary = train_table(
        write_columns({"code": [f"k{n}" for n in codes]} | make_noisy_columns(1000, noise=0.25))
    )
    assert summary["importance"]["code"] == 0


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("rows", "conditions"), [(2000, 1), (10_000, 2)])
def test_rare_class_with_exact_rule_is_recalled(rows, conditions, seed):
    columns = make_noisy_columns(rows, seed)
    c = columns["c"].astype(float)
    rare = c > 2.33 if conditions == 1 else (c > 1.75) & (columns["other"] == "sur")
    write_columns(columns | {"y": np.where(rare, "rare", columns["y"])})
    assert 0.005 < rare.mean() < 0.015
    assert run_command("cv t.csv --json").json["per_class"]["rare"]["recall"] > 0.8


def test_high_cardinality_subset_prints_short_lines():
    codes = np.random.default_rng(0).integers(3000, size=30_000)
    write_columns({"town": [f"t{n}" for n in codes], "y": codes % 3 == 0})
    output = run_command("train t.csv").stdout
    assert "2 leaves" in output
    assert max(map(len, output.splitlines())) < 200


@pytest.mark.parametrize(
    "options", ["--algorithm cart", "--algorithm id3 --prune", "--algorithm cart --max-leaves 5"]
)
@pytest.mark.parametrize("seed", range(3))
def test_error_based_pruning_merges_same_class_leaves(seed, options):
    nodes = train_table(write_columns(make_noisy_columns(2000, seed, noise=0.3)), options)["nodes"]
    assert len(nodes) > 1
    for node in nodes:
        children = [nodes[branch["node"]] for branch in node.get("branches", [])]
        assert any("branches" in c for c in children) or len({c["class"] for c in children}) != 1


def test_large_noisy_table_is_not_overfitted():
    summary = train_table(write_columns(make_noisy_columns(100_000, noise=0.3)))
    assert 4 <= summary["leaves"] <= 8
    assert summary["training_accuracy"] == pytest.approx(0.7, abs=0.01)


def test_max_leaves_overrules_greedy_split():
    """`decoy` has the highest gain at the root, but the class is a XOR b."""
    rng = np.random.default_rng(0)
    a, b = rng.random((2, 2000)) < [[0.5], [0.4]]
    decoy = (a ^ b) ^ (rng.random(2000) < 0.3)
    table = write_columns({"a": a, "b": b, "decoy": decoy, "y": a ^ b})
    assert train_table(table, "--algorithm cart")["nodes"][0]["attribute"] == "decoy"
    summary = train_table(table, "--max-leaves 4")
    assert (summary["leaves"], summary["training_accuracy"]) == (4, 1)
    root = summary["gains"][0]
    costs = {
        c["attribute"]: c["expected_errors"] for c in root["candidates"] if c["expected_errors"]
    }
    assert min(costs, key=costs.get) == root["chosen"]


@pytest.mark.parametrize(
    ("algorithm", "max_leaves"), [*itertools.product(["auto", "id3", "cart"], [1, 2, 3, 7])]
)
def test_max_leaves_is_enforced(algorithm, max_leaves):
    summary = train_table(
        write_columns(make_noisy_columns(600)), f"--algorithm {algorithm} --max-leaves {max_leaves}"
    )
    assert min(max_leaves, 2) <= summary["leaves"] <= max_leaves


def test_max_depth_and_min_leaf_are_enforced():
    summary = train_table(
        write_columns(make_noisy_columns(600, missing=0.1)),
        "--no-prune --max-depth 4 --min-leaf 12",
    )
    assert summary["depth"] == 4
    assert min(sum(leaf["counts"].values()) for leaf in list_leaves(summary)) >= 12


@pytest.mark.parametrize("options", ["", "--max-leaves 4", "--algorithm cart"])
def test_first_split_sets_root_attribute(options):
    assert (
        train_table("clientes.csv", f"--first-split COLOR_favorito {options}")["nodes"][0][
            "attribute"
        ]
        == "color_favorito"
    )


def test_class_weight_equals_repeated_rows_and_counts_stay_unweighted():
    columns = make_noisy_columns(200)
    options = "--algorithm cart --no-prune --max-depth 4"
    weighted = train_table(write_columns(columns), f"{options} --class-weight yes=3")
    repeat_counts = np.where(columns["y"] == "yes", 3, 1)
    repeated = train_table(
        write_columns({name: cells.repeat(repeat_counts) for name, cells in columns.items()}),
        options,
    )
    assert list_splits(weighted) == list_splits(repeated)
    assert weighted["rows"] == 200


def test_balanced_weights_raise_minority_recall():
    rng = np.random.default_rng(0)
    actual = rng.random(3000) < 0.05
    write_columns({"x": (rng.normal(size=3000) + 1.2 * actual).round(2), "y": actual})
    unweighted_recall, balanced = (
        run_command(f"cv t.csv --json {o}").json["per_class"]["True"]["recall"]
        for o in ("", "--class-weight balanced")
    )
    assert unweighted_recall < 0.2 < 0.55 < balanced


def test_probabilities_sum_to_one_and_peak_at_prediction():
    train_table("clientes.csv", "--no-prune")
    for row in run_command("predict clientes.csv --proba").rows:
        probabilities = {
            class_name: float(row[f"p_{class_name}"]) for class_name in ("frecuente", "ocasional")
        }
        assert sum(probabilities.values()) == pytest.approx(1)
        assert probabilities[row["prediction"]] == max(probabilities.values())


def test_output_is_independent_of_thread_count():
    write_columns(make_noisy_columns(60_000, missing=0.05))
    outputs = {
        (
            run_command(f"train t.csv --aim recall:yes=0.8 -j {n}").stdout_bytes,
            run_command(f"train t.csv -j {n}").stdout_bytes,
            Path("tree.json").read_bytes(),
            run_command(f"cv t.csv -k 3 --json -j {n}").stdout_bytes,
        )
        for n in (1, 2, 5)
    }
    assert len(outputs) == 1


def test_depth_can_exceed_recursion_limit():
    classes = [f"k{n % 2}" for n in range(1300)]
    summary = train_table(write_columns({"x": range(1300), "y": classes}), "--algorithm id3")
    assert summary["depth"] > 1200
    assert predict_classes("t.csv", "--explain") == classes
    assert len(run_command("show").stdout.splitlines()) > 2500
