import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from tests.evaluation.tables import make_task_columns
from tests.support import run_command, train_table, write_columns, write_file
from treecli.evaluation.metrics import compute_t_quantile

COMMAND = "compare old.json new.json t.csv"


def prepare_models(task, options=""):
    """Train two models, and return a test table's columns and each model's scored rows."""
    run_command("train -o old.json --max-leaves 3", write_columns(make_task_columns(task, 300, 1)))
    run_command("train -o new.json", write_columns(make_task_columns(task, 600, 2)))
    write_columns(columns := make_task_columns(task, 500, 3))
    return columns, [
        run_command(f"predict t.csv -m {name}.json {options}").rows for name in ("old", "new")
    ]


def get_column(rows, name, kind=str):
    return np.array([kind(row[name]) for row in rows])


def compute_jackknife_margin(compute_difference, row_count):
    rows = np.arange(row_count)
    values = [compute_difference(np.delete(rows, row)) for row in rows]
    return stats.t.ppf(0.975, row_count - 1) * np.std(values) * (row_count - 1) ** 0.5


@pytest.mark.parametrize("degrees", [1, 2, 3, 5, 30, 2000])
def test_t_quantile_matches_scipy(degrees):
    tolerance = 2e-3 if degrees < 5 else 2e-4
    assert compute_t_quantile(degrees) == pytest.approx(stats.t.ppf(0.975, degrees), rel=tolerance)


@pytest.mark.parametrize("metric", ["accuracy", "cost", "brier", "mae"])
def test_interval_of_a_mean_is_the_paired_t_interval(metric):
    task = "regression" if metric == "mae" else "classification"
    columns, scored = prepare_models(task, "--proba" * (metric == "brier"))
    actual = columns["y"]
    compute_losses = {
        "accuracy": lambda rows: 1.0 * (get_column(rows, "prediction") == actual),
        "cost": lambda rows: (
            (get_column(rows, "prediction") != actual) * np.where(actual == "yes", 4, 1)
        ),
        "brier": lambda rows: 2 * (get_column(rows, "p_yes", float) - (actual == "yes")) ** 2,
        "mae": lambda rows: np.abs(get_column(rows, "prediction", float) - actual),
    }[metric]
    old, new = map(compute_losses, scored)
    options = "--cost yes:no=4" if metric == "cost" else f"--metric {metric}"
    result = run_command(f"{COMMAND} --json {options}").json
    assert [
        result["metric"],
        result["baseline"],
        result["candidate"],
        result["difference"],
    ] == pytest.approx([metric, old.mean(), new.mean(), (new - old).mean()])
    assert result["difference_interval"] == pytest.approx(
        stats.ttest_rel(new, old).confidence_interval(), rel=1e-5
    )


def compute_f1(actual, predicted):
    return 2 * (actual & predicted).sum() / (actual.sum() + predicted.sum())


def compute_kappa(actual, predicted):
    chance = actual.mean() * predicted.mean() + (~actual).mean() * (~predicted).mean()
    return ((actual == predicted).mean() - chance) / (1 - chance)


def compute_auc(actual, scores):
    ranks = stats.rankdata(scores)[actual]
    return (ranks.mean() - (len(ranks) + 1) / 2) / (~actual).sum()


METRIC_FUNCTIONS = {
    "recall:yes": lambda actual, predicted: predicted[actual].mean(),
    "precision:yes": lambda actual, predicted: actual[predicted].mean(),
    "f1:yes": compute_f1,
    "macro_f1": lambda actual, predicted: (
        (compute_f1(actual, predicted) + compute_f1(~actual, ~predicted)) / 2
    ),
    "balanced_accuracy": lambda actual, predicted: (
        (predicted[actual].mean() + 1 - predicted[~actual].mean()) / 2
    ),
    "kappa": compute_kappa,
    "roc_auc": compute_auc,
    "r2": metrics.r2_score,
    "rmse": lambda actual, predicted: np.sqrt(((actual - predicted) ** 2).mean()),
}


@pytest.mark.parametrize("metric", METRIC_FUNCTIONS)
def test_delta_method_interval_matches_jackknife(metric):
    if metric in ("r2", "rmse"):
        columns, scored = prepare_models("regression")
        actual, (old, new) = (
            columns["y"],
            (get_column(rows, "prediction", float) for rows in scored),
        )
    else:
        columns, scored = prepare_models("classification", "--proba")
        actual = columns["y"] == "yes"
        old, new = (
            get_column(rows, "p_yes", float)
            if metric == "roc_auc"
            else get_column(rows, "prediction") == "yes"
            for rows in scored
        )

    def compute_difference(rows):
        compute_metric = METRIC_FUNCTIONS[metric]
        return compute_metric(actual[rows], new[rows]) - compute_metric(actual[rows], old[rows])

    result = run_command(f"{COMMAND} --json --metric {metric}").json
    assert result["difference"] == pytest.approx(compute_difference(slice(None)))
    margin = np.ptp(result["difference_interval"]) / 2
    assert margin == pytest.approx(compute_jackknife_margin(compute_difference, 500), rel=0.02)


@pytest.mark.parametrize(
    ("candidate_accuracy", "seed_count", "bounds"), [(0.8, 100, (0, 6)), (0.75, 30, (27, 30))]
)
def test_gate_has_its_error_rate_and_power(candidate_accuracy, seed_count, bounds):
    """Each model copies one column, and their errors are independent, which is the noisy case."""
    for name in "old", "new":
        run_command(f"train -o {name}.json", write_file(f"{name},y / p,p / q,q"))
    failure_count = 0
    for seed in range(seed_count):
        rng = np.random.default_rng(seed)
        is_positive = rng.random(2000) < 0.5
        old, new = (
            is_positive ^ (rng.random(2000) > accuracy) for accuracy in (0.8, candidate_accuracy)
        )
        masks = {"old": old, "new": new, "y": is_positive}
        write_columns({name: np.where(mask, "p", "q").tolist() for name, mask in masks.items()})
        failure_count += (
            run_command(f"{COMMAND} --json --fail-if-worse", exit_code=None).exit_code == 3
        )
    assert bounds[0] <= failure_count <= bounds[1]


@pytest.mark.parametrize(
    ("task", "metric"), [("classification", "brier"), ("regression", "rmse"), ("regression", "r2")]
)
def test_gate_follows_the_direction_of_the_metric(task, metric):
    prepare_models(task)
    options = f"t.csv --metric {metric} --fail-if-worse --save r.json --save r.md --save r.html"
    assert "the candidate is better" in run_command(f"compare old.json new.json {options}").stdout
    run_command(f"compare new.json old.json {options}", exit_code=3)
    assert json.loads(Path("r.json").read_text())["gates"][0]["passed"] is False
    assert "Gate missed" in Path("r.md").read_text() and "Gate missed" in Path("r.html").read_text()


def test_changed_rows_and_rules_are_listed():
    train_table("golf.csv")
    leaf = run_command("show --rules --json").json["rules"][0]
    classes = run_command("show --json").json["classes"]
    other = next(name for name in classes if name != leaf["class"])
    run_command(f"edit --node {leaf['node']} --class {other} -o new.json")
    result = run_command("compare tree.json new.json golf.csv --json --rows").json
    assert (
        result["changed_rows"] == result["worsened_rows"] == len(result["changes"]) == leaf["rows"]
    )
    assert result["changes"][0]["candidate"] == result["transitions"][0]["candidate"] == other
    for side, name in ("baseline", leaf["class"]), ("candidate", other):
        (rule,) = result["models"][side]["own_rules"]
        assert (rule["conditions"], rule["class"], rule["changed_rows"]) == (
            leaf["conditions"],
            name,
            leaf["rows"],
        )
    assert sum("was trained on" in note for note in result["notes"]) == 2


def test_identical_models_pass():
    train_table("golf.csv")
    result = run_command("compare tree.json tree.json golf.csv --json --fail-if-worse").json
    assert (result["difference_interval"], result["changed_rows"]) == ([0, 0], 0)
    assert result["models"]["candidate"]["own_rules"] == []


def test_each_model_keeps_its_spellings_and_missing_markers():
    run_command("train -o old.json", write_file("x,y / -9,Low / 1,Low / 9,High / 8,High"))
    write_file("x,y / 1,low / 9,high / -9,high / 8,high / 20,top")
    run_command("train t.csv -o new.json --missing -9")
    write_file("x,y / -9,HIGH / 1,low / 20,top / 1,other")
    result = run_command(f"{COMMAND} --json").json
    assert (result["baseline"], result["candidate"], result["changed_rows"]) == (0.25, 0.75, 2)


@pytest.mark.parametrize(
    ("table", "options", "expected"),
    [
        ("x,z / 1,1 / 2,2", "", "one target"),
        ("x,y / 1,1 / 2,2", "--task regression", "--task"),
        ("x,y / 1,a / 2,b", "", "no class in common"),
    ],
)
def test_incomparable_models_are_an_error(table, options, expected):
    run_command(f"train -o new.json {options}", write_file(table))
    run_command("train -o old.json", write_file("x,y / 1,1 / 2,2"))
    assert expected in run_command(COMMAND, exit_code=1).stderr


@pytest.mark.parametrize("command", ["report t.csv", "compare tree.json tree.json t.csv"])
def test_table_without_any_class_of_the_model_is_an_error(command):
    train_table("x,y / 1,True / 2,False")
    write_file("x,y / 1,1 / 2,0")
    assert "no class in common" in run_command(command, exit_code=1).stderr


@pytest.mark.parametrize(
    "options",
    ["--metric r2", "--metric recall", "--metric recall:z", "--metric cost", "--metric acc"],
)
def test_invalid_metric_is_usage_error(options):
    train_table("golf.csv")
    assert (
        "--metric"
        in run_command(f"compare tree.json tree.json golf.csv {options}", exit_code=2).stderr
    )


def test_undefined_interval_fails_the_gate():
    train_table("x,y / 1,a / 2,b")
    write_file("x,y / 1,a")
    assert (
        "no interval"
        in run_command("compare tree.json tree.json t.csv --fail-if-worse", exit_code=3).stderr
    )
