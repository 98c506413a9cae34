from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics

from tests.evaluation.tables import make_regression_columns, take_rows
from tests.support import read_rows, run_command, train_table, write_columns, write_file
from treecli.evaluation.regression import RegressionAccumulator, ValueHistogram
from treecli.evaluation.report import ReportOptions

REPORT_COMMAND = "report --actual y --predicted guess"


def compute_expected_metrics(actual, predicted, weights=None):
    return {
        "r2": metrics.r2_score(actual, predicted, sample_weight=weights),
        "rmse": metrics.root_mean_squared_error(actual, predicted, sample_weight=weights),
        "mae": metrics.mean_absolute_error(actual, predicted, sample_weight=weights),
    }


def select_metrics(document):
    return {key: document[key] for key in ("r2", "rmse", "mae")}


@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (1e9, 1), (0, 1e-12), (0, 1e90)])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_metrics_and_baseline_match_scikit_learn(offset, scale, is_weighted):
    rng = np.random.default_rng(0)
    actual = offset + scale * rng.normal(size=300)
    predicted, weights = actual + scale * rng.normal(size=300) / 2, rng.random(300)
    write_columns({"y": actual, "guess": predicted, "w": weights})
    option, weights = ("--weight w", weights) if is_weighted else ("", None)
    report = run_command(f"{REPORT_COMMAND} t.csv --json --save r.html {option}").json
    actual, predicted = actual - offset, predicted - offset
    expected = compute_expected_metrics(actual, predicted, weights)
    assert select_metrics(report) == pytest.approx(expected, rel=1e-9, abs=0)
    mean = np.full(300, np.average(actual, weights=weights))
    expected = compute_expected_metrics(actual, mean, weights) | {"r2": 0}
    assert select_metrics(report["baseline"]) == pytest.approx(expected, rel=1e-9, abs=0)


def test_report_does_not_depend_on_batches_or_row_order():
    rng = np.random.default_rng(0)
    actual = 1e9 + rng.lognormal(size=100_000)
    predicted, reports = actual + rng.normal(size=100_000), []
    for batches in [np.arange(100_000)], np.array_split(np.argsort(actual), 7):
        accumulator = RegressionAccumulator("t", None, ReportOptions())
        for rows in batches:
            accumulator.add_rows(rows, actual[rows], predicted[rows], None)
        reports.append(accumulator.build_report("y", "columns", "frequency"))
    assert reports[0] == reports[1]
    expected = np.abs(actual - 1e9 - (actual - 1e9).mean()).mean()
    assert reports[0].regression.baseline_mae == pytest.approx(expected, rel=1e-7)


def test_value_histogram_is_accurate_beside_an_outlier():
    values, histogram = (
        np.append(np.random.default_rng(0).normal(size=5000), 1e7),
        ValueHistogram(200),
    )
    for part in np.array_split(values, 10):
        histogram.add_values(part, None)
    total = histogram.compute_mean_distance(0, 0.3) * len(values)
    assert total - 1e7 == pytest.approx(np.abs(values - 0.3).sum() - 1e7, rel=1e-3)


def test_predict_and_both_report_modes_agree():
    summary = train_table(write_columns(make_regression_columns(400, offset=1e9)))
    run_command("predict t.csv -o scored.csv")
    for command in "report t.csv", "report scored.csv":
        report = run_command(f"{command} --json").json
        assert (report["task"], report["r2"]) == (
            "regression",
            pytest.approx(summary["training_r2"]),
        )
    assert summary["task"] == "regression"
    assert summary["training_r2"] > 0.6
    assert "--proba" in run_command("predict t.csv --proba", exit_code=2).stderr


def test_tiny_predictions_keep_their_digits():
    columns = make_regression_columns(200)
    summary = train_table(write_columns(columns | {"y": columns["y"] * 1e-13}))
    predictions = {float(row["prediction"]) for row in run_command("predict t.csv").rows}
    assert predictions == {node["value"] for node in summary["nodes"] if "branches" not in node}


def test_predictions_use_the_table_decimal_mark():
    columns = make_regression_columns(200)
    cells = {
        name: np.char.replace(values.astype(str), ".", ",") for name, values in columns.items()
    }
    summary = train_table(write_columns(cells, delimiter=";"))
    run_command("predict t.csv -o scored.csv")
    assert "." not in Path("scored.csv").read_text()
    assert run_command("report scored.csv --json").json["r2"] == pytest.approx(
        summary["training_r2"]
    )


def test_cv_predictions_reproduce_report_and_fold_tree():
    columns = make_regression_columns(400)
    report = run_command("cv -k 4 --predictions out.csv --json", write_columns(columns)).json
    rows = read_rows("out.csv")
    assert list(rows[0])[-2:] == ["fold", "prediction"]
    predicted = np.array([float(row["prediction"]) for row in rows])
    assert select_metrics(report) == pytest.approx(
        compute_expected_metrics(columns["y"], predicted)
    )
    is_first = np.array([row["fold"] == "1" for row in rows])
    assert (columns["y"][is_first] < np.median(columns["y"])).sum() == pytest.approx(50, abs=2)
    train_table(write_columns(take_rows(columns, ~is_first)))
    refitted = run_command("predict", write_columns(take_rows(columns, is_first))).rows
    assert [float(row["prediction"]) for row in refitted] == predicted[is_first].tolist()


def test_cv_depends_on_seed_and_not_on_row_order():
    columns = make_regression_columns(200)
    first = run_command("cv -k 3 --json", write_columns(columns)).json
    assert run_command("cv t.csv -k 3 --json --seed 1").json["r2"] != first["r2"]
    write_columns(take_rows(columns, np.random.default_rng(0).permutation(200)))
    assert run_command("cv t.csv -k 3 --json").json == first


def test_views_lead_with_metrics_and_plot():
    output = run_command("cv houses.csv -k 2 --save r.html --save r.md").stdout
    assert output.splitlines()[3].startswith("R² 0.")
    assert "always the mean" in output
    assert "Predicted against actual" in output and "░" in output
    assert Path("r.html").read_text().count("<circle") > 100
    assert "**R² 0." in Path("r.md").read_text()


@pytest.mark.parametrize(
    ("options", "exit_code"),
    [
        ("--fail-under r2=0.8 --fail-over rmse=0.5 --fail-over mae=0.25", 0),
        ("--fail-under r2=-2", 0),
        ("--fail-under r2=0.81", 3),
        ("--fail-over rmse=0.4999999", 3),
        ("--fail-over mae=0.2", 3),
        ("--fail-over r2=0.5", 2),
        ("--fail-under rmse=1", 2),
        ("--fail-over rmse=-1", 2),
        ("--task regression --fail-under accuracy=0.5", 2),
        ("--task regression --lift 1", 2),
        ("--task regression --cost 1:2=3", 2),
        ("--task classification --fail-under r2=0", 2),
    ],
)
def test_gates_and_options_follow_the_task(options, exit_code):
    write_file("y,guess / 1,1 / 2,2 / 3,3 / 4,5")
    run_command(f"{REPORT_COMMAND} t.csv {options}", exit_code=exit_code)


def test_empty_prediction_is_left_out_and_fails_gates():
    write_file("y,guess / 1,1.5 / 2,2.5 / 3, / ,4.5")
    report = run_command(f"{REPORT_COMMAND} t.csv --json --fail-over mae=9", exit_code=3).json
    assert (report["rows"], report["mae"]) == (2, 0.5)
    assert any("1 row with an empty prediction" in note for note in report["notes"])


def test_constant_target_has_no_r2():
    write_file("y,guess / 2,2 / 2,2")
    report = run_command(f"{REPORT_COMMAND} t.csv --task regression --json --save r.html").json
    assert (report["r2"], report["rmse"], report["baseline"]["r2"]) == (None, 0, None)


@pytest.mark.parametrize(("exact_fraction", "task"), [(0.6, "classification"), (0, "regression")])
def test_task_of_integer_columns_follows_exact_matches(exact_fraction, task):
    rng = np.random.default_rng(0)
    actual = rng.integers(100, size=300)
    predicted = np.where(rng.random(300) < exact_fraction, actual, rng.integers(100, size=300))
    write_columns({"y": actual, "guess": predicted})
    assert run_command(f"{REPORT_COMMAND} t.csv --json").json["task"] == task


def test_target_leak_is_reported():
    columns = make_regression_columns(1000)
    assert "leak" in run_command("train", write_columns({"tax": columns["y"] / 5} | columns)).stderr
    assert '"tax" alone determines' in run_command("cv t.csv -k 2").stdout


@pytest.mark.parametrize("options", ["", "--weight w"])
def test_reloaded_training_table_gives_the_same_gain_tables(options):
    columns = {"w": np.arange(300) % 4} | make_regression_columns(300)
    columns["y"] = np.where(np.arange(300) % 25, columns["y"].astype(str), "")
    trained = train_table(write_columns(columns), f"--gains all {options}")["gains"]
    reloaded = run_command("show --gains --depth 99 --json").json["gains"]
    assert len(trained) > 1
    assert [table["candidates"] for table in reloaded] == [table["candidates"] for table in trained]
