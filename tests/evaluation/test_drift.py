import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from tests.evaluation.tables import make_task_columns, take_rows
from tests.support import (
    ROOT,
    make_noisy_columns,
    read_model_json,
    run_command,
    train_table,
    write_columns,
    write_file,
)


def make_churn_columns(row_count, seed):
    rng = np.random.default_rng(seed)
    tenure, plan = rng.integers(0, 73, row_count), rng.choice(["month", "year"], row_count)
    is_churned = rng.random(row_count) < np.where((tenure < 15) & (plan == "month"), 0.8, 0.1)
    return {"tenure": tenure, "plan": plan, "secret": rng.normal(size=row_count), "y": is_churned}


def compute_expected_psi(old_counts, new_counts):
    return stats.entropy(old_counts, new_counts) + stats.entropy(new_counts, old_counts)


def test_psi_matches_scipy_without_target_or_training_table():
    old, new = make_churn_columns(2000, 0), make_churn_columns(2000, 1)
    new = take_rows(new, (new["tenure"] % 60 > 10) | (new["plan"] == "year"))
    train_table(write_columns(old))
    old_leaves = [row["leaf"] for row in run_command("predict t.csv --leaf").rows]
    write_columns({name: new[name] for name in ("tenure", "plan")})
    new_leaves = [row["leaf"] for row in run_command("predict t.csv --leaf").rows]
    report = run_command("drift t.csv --json").json
    edges = read_model_json()["profile"]["attributes"]["tenure"]["edges"]
    assert len(edges) == 9
    samples = {
        "tenure": [np.searchsorted(edges, columns["tenure"]) for columns in (old, new)],
        "plan": [old["plan"], new["plan"]],
        "leaves": [old_leaves, new_leaves],
    }
    expected = {
        name: compute_expected_psi(*(np.unique(cells, return_counts=True)[1] for cells in pair))
        for name, pair in samples.items()
    }
    actual = {name: entry["psi"] for name, entry in report["attributes"].items()}
    assert actual | {"leaves": report["leaf_psi"]} == pytest.approx(expected, rel=1e-5)
    assert report["psi"] == pytest.approx(max(expected.values()), rel=1e-5)


def test_changed_unit_fails_the_gate_and_is_noted_by_predict():
    train_table(write_columns(make_churn_columns(2000, 0)))
    columns = make_churn_columns(500, 1)
    assert run_command("predict", write_columns(columns)).stderr == ""
    write_columns(columns | {"tenure": 30 * columns["tenure"]})
    assert '"tenure", which the tree tests, is outside' in run_command("predict t.csv").stderr
    result = run_command(
        "drift t.csv --fail-over psi=0.25 --save r.json --save r.md --save r.html", exit_code=3
    )
    tenure = json.loads(Path("r.json").read_text())["attributes"]["tenure"]
    assert tenure["out_of_range_fraction"] == pytest.approx((columns["tenure"] > 2).mean())
    for text in result.stdout, Path("r.md").read_text(), Path("r.html").read_text():
        assert "a large shift" in text and "Gate missed" in text


def test_missing_and_unseen_fractions():
    train_table(write_columns(make_churn_columns(2000, 0)))
    write_columns({"tenure": [5] * 8 + [""] * 12, "plan": ["week"] * 5 + ["?"] + ["YEAR"] * 14})
    attributes = run_command("drift t.csv --json").json["attributes"]
    keys = "missing_fraction", "unseen_fraction", "out_of_range_fraction"
    assert [attributes["tenure"][key] for key in keys] == [0.6, 0, 0]
    assert [attributes["plan"][key] for key in keys] == [0.05, 0.25, 0]
    assert "is missing in 60%" in run_command("predict t.csv").stderr


def test_predict_is_silent_on_an_attribute_that_was_always_mostly_missing():
    train_table(write_columns({"x": ["", "", "", "1", ""] * 20, "y": "aaaba" * 20}))
    assert run_command("predict t.csv").stderr == ""


@pytest.mark.parametrize("common", [0, 1, "a"])
def test_growth_of_a_rare_value_is_detected(common):
    rare = {0: 1, 1: 0, "a": "b"}[common]
    train_table(write_columns({"x": [common] * 980 + [rare] * 20, "y": "p" * 980 + "q" * 20}))
    report = run_command("drift --json", write_columns({"x": [common, rare] * 200})).json
    assert report["attributes"]["x"]["psi"] == pytest.approx(compute_expected_psi([98, 2], [1, 1]))


@pytest.mark.parametrize(
    ("task", "row_count", "options"),
    [("classification", 150, "--algorithm cart --no-prune"), ("regression", 2000, "--no-prune")],
)
def test_gate_rarely_fires_on_the_training_distribution(task, row_count, options):
    """The trees are overfitted, and test an attribute with a long tail of categories."""

    def write_sample(size, seed):
        cities = np.random.default_rng([seed, 1]).zipf(1.6, size)
        return write_columns(
            {"city": [f"c{city}" for city in cities]} | make_task_columns(task, size, seed)
        )

    train_table(
        write_sample(row_count, 1000),
        f"{options} --max-depth 6 --categorical city --first-split city",
    )
    assert "city" in read_model_json()["profile"]["attributes"]
    values = [
        run_command("drift --json", write_sample(500, seed)).json["psi"] for seed in range(100)
    ]
    assert sum(value > 0.25 for value in values) <= 1


def test_profile_holds_no_row_and_no_untested_column():
    columns = make_noisy_columns(1000)
    columns["a"] = 1000 * columns["a"].astype(float) + np.random.default_rng(0).random(1000)
    train_table(write_columns(columns))
    profile = read_model_json()["profile"]["attributes"]
    assert profile.keys() == {"a", "b", "kind"}
    numbers = [profile["a"]["low"], *profile["a"]["edges"], profile["a"]["high"]]
    assert not np.isin(numbers, columns["a"]).any()
    assert numbers[0] < columns["a"].min() < columns["a"].max() < numbers[-1]
    run_command("edit --node 0 --leaf")
    assert read_model_json()["profile"]["attributes"] == {}
    assert run_command("drift t.csv --json").json["psi"] == 0


def test_format_1_model_gets_leaf_shift_and_a_message():
    shutil.copytree(ROOT / "tests" / "fixtures" / "format-1", "old")
    report = run_command("drift old/training.csv -m old/cart.json --json --fail-over psi=0.01").json
    assert report["leaf_psi"] == pytest.approx(0)
    assert {entry["psi"] for entry in report["attributes"].values()} == {None}
    assert "no training profile" in report["notes"][0]


def test_invalid_profile_gate_and_empty_table_are_errors():
    train_table("clientes.csv")
    run_command("drift clientes.csv --fail-over rmse=1", exit_code=2)
    run_command("report clientes.csv --fail-over psi=1", exit_code=2)
    header = Path("clientes.csv").read_text().splitlines()[0]
    assert "no rows" in run_command("drift", write_file(header), exit_code=1).stderr
    document = read_model_json()
    document["profile"]["attributes"]["edad"]["edges"].pop()
    Path("tree.json").write_text(json.dumps(document))
    assert "edges" in run_command("drift clientes.csv", exit_code=1).stderr
