"""Row weights and error costs in `cv`, `report`, `compare` and `drift`."""

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sklearn import metrics

from tests.evaluation.tables import flatten_json, make_task_columns, take_rows
from tests.support import (
    read_rows,
    run_command,
    train_table,
    write_columns,
    write_file,
)
from treecli.evaluation import folds
from treecli.evaluation.metrics import compute_wilson_interval

TASKS = pytest.mark.parametrize("task", ["classification", "regression"])
FEW_EXAMPLES = settings(max_examples=4, phases=[Phase.generate])
SEEDS = st.integers(0, 10_000)
TEXT_KEYS = ("data", "method", "notes")
COUNT_KEYS = (
    "rows", "counts", "changed_rows", "improved_rows", "worsened_rows", "baseline_correct",
    "candidate_correct",
)  # fmt: skip


def run_evaluations(task, columns, options, excluded_keys):
    """Return the flattened JSON of each evaluation command on `columns`."""
    write_columns(columns)
    extras = "--lift yes --cost yes:no=3" if task == "classification" else ""
    commands = [
        f"cv t.csv -k 3 --repeats 2 --sizes {extras}",
        f"report t.csv {extras}",
        "compare tree.json stump.json t.csv",
        "drift t.csv",
    ]
    documents = [run_command(f"{command} --json {options}").json for command in commands]
    return flatten_json(documents, excluded_keys)


def approximate_floats(values, tolerance):
    return {
        key: pytest.approx(value, rel=tolerance) if type(value) is float else value
        for key, value in values.items()
    }


def train_models(task):
    train_table(write_columns(make_task_columns(task, 300, 1), "train.csv"))
    run_command("train train.csv --max-leaves 2 -o stump.json")


@TASKS
@FEW_EXAMPLES
@given(seed=SEEDS)
def test_frequency_weights_equal_repeated_rows(task, seed):
    train_models(task)
    columns = make_task_columns(task, 80, seed)
    frequencies = np.random.default_rng(seed).integers(0, 6, 80)
    repeated = take_rows(columns, np.arange(80).repeat(frequencies))
    expected = run_evaluations(task, repeated, "", TEXT_KEYS)
    actual = run_evaluations(task, {"w": frequencies} | columns, "--weight w", TEXT_KEYS)
    assert actual == approximate_floats(expected, 1e-9)


@TASKS
@FEW_EXAMPLES
@given(seed=SEEDS)
def test_scale_of_sampling_weights_changes_no_metric_or_interval(task, seed):
    train_models(task)
    columns = make_task_columns(task, 200, seed)
    weights = np.random.default_rng(seed).integers(1, 4000, 200)
    small, large = (
        run_evaluations(
            task,
            {"w": scaled} | columns,
            "--weight w --weight-kind sampling",
            TEXT_KEYS + COUNT_KEYS,
        )
        for scaled in (weights / 1000, weights)
    )
    assert large == approximate_floats(small, 1e-7)


def test_sampling_weights_match_scikit_learn_and_effective_sample_size():
    rng = np.random.default_rng(0)
    scores, weights = rng.random(300).round(2), rng.lognormal(size=300)
    actual, predicted = (rng.random(300) < scores).astype(int), (scores > 0.5).astype(int)
    write_columns(
        {"w": weights, "y": actual, "prediction": predicted, "p_0": 1 - scores, "p_1": scores}
    )
    report = run_command("report t.csv --actual y --weight w --json").json
    expected = {
        "accuracy": metrics.accuracy_score(actual, predicted, sample_weight=weights),
        "kappa": metrics.cohen_kappa_score(actual, predicted, sample_weight=weights),
        "roc_auc": metrics.roc_auc_score(actual, scores, sample_weight=weights),
        "brier": 2 * metrics.brier_score_loss(actual, scores, sample_weight=weights),
        "effective_rows": weights.sum() ** 2 / (weights**2).sum(),
    }
    assert {key: report[key] for key in expected} == pytest.approx(expected)
    interval = compute_wilson_interval(expected["accuracy"], expected["effective_rows"])
    assert report["accuracy_interval"] == pytest.approx(interval)


FREQUENCY_TABLE = "a,b,y,n / p,u,yes,90 / p,v,no,80 / q,u,no,70 / q,v,yes,60 / q,v,no,1"


@pytest.mark.parametrize("max_expanded_rows", [10, 1000])
def test_frequency_table_does_not_hold_out_whole_cells(monkeypatch, max_expanded_rows):
    monkeypatch.setattr(folds, "MAX_EXPANDED_ROWS", max_expanded_rows)
    result = run_command(
        "cv -t y --weight n --json --predictions out.csv", write_file(FREQUENCY_TABLE)
    )
    assert (result.json["rows"], result.json["accuracy"]) == (301, pytest.approx(300 / 301))
    assert {fold["rows"] for fold in result.json["folds"]} == {30, 31}
    assert [row["prediction"] for row in read_rows("out.csv")] == ["yes", "no", "no", "yes", "yes"]
    assert "divided among the folds" in result.stderr


def test_model_remembers_weight_column_and_warns_without_it():
    train_table(FREQUENCY_TABLE, "-t y --weight n")
    run_command("predict t.csv -o scored.csv")
    for command in "report t.csv", "report scored.csv", "cv", "drift t.csv":
        assert run_command(f"{command} --json").json["rows"] == 301
    write_file("a,b,y / p,u,yes / p,v,no", "new.csv")
    for command in "report new.csv", "cv new.csv -m tree.json -k 2", "drift new.csv":
        report = run_command(f"{command} --json").json
        assert report["rows"] == 2
        assert 'the weights in "n"' in report["notes"][0]


@pytest.mark.parametrize("weight", ["-1", "", "x"])
def test_invalid_weight_names_its_line(weight):
    write_file(f"y,guess,w / a,a,1 / b,a,{weight}")
    command = "report t.csv --actual y --predicted guess --weight w"
    assert "line 3" in run_command(command, exit_code=1).stderr


def test_cost_is_reported_beside_the_cheapest_constant():
    write_columns({"y": "ggggggbbbb", "guess": "gggggbbbbg"})
    command = "report t.csv --actual y --predicted guess"
    report = run_command(f"{command} --cost B:g=5 --fail-over cost=0.6 --json").json
    assert report["cost"] == pytest.approx((1 + 5) / 10)
    assert report["baseline"] == {"class": "g", "accuracy": 0.6, "cost": 0.6, "cost_class": "b"}
    assert "the cheapest constant" in report["notes"][0]
    assert "Cost 0.600 a row" in run_command(f"{command} --cost b:g=5").stdout
    run_command(f"{command} --cost b:g=5 --fail-over cost=0.59", exit_code=3)
    assert "--cost" in run_command(f"{command} --fail-over cost=1", exit_code=2).stderr
    assert "--cost" in run_command(f"{command} --cost b:z=5", exit_code=2).stderr


def test_cv_and_report_use_the_model_costs():
    train_table("clientes.csv", "--cost frecuente:ocasional=5")
    for command in "cv -k 3", "report":
        report = run_command(f"{command} --json").json
        (_, false_positives), (false_negatives, _) = report["confusion"]["counts"]
        assert report["cost"] == pytest.approx((5 * false_negatives + false_positives) / 1000)
        assert report["cost"] < report["baseline"]["cost"]
