"""`cv --sizes`, `--lift` and `cv --time-column`."""

import numpy as np
import pytest

from tests.evaluation.tables import make_task_columns, take_rows
from tests.support import (
    make_noisy_columns,
    read_rows,
    run_command,
    train_table,
    write_columns,
    write_file,
)


@pytest.mark.parametrize(
    ("task", "options", "metric"),
    [
        ("classification", "", "accuracy"),
        ("classification", "--algorithm cart", "accuracy"),
        ("classification", "--algorithm id3 --first-split kind --max-leaves 9", "accuracy"),
        ("classification", "--cost yes:no=4", "cost"),
        ("regression", "", "rmse"),
    ],
)
def test_each_size_is_what_max_leaves_gives(task, options, metric):
    write_columns(make_task_columns(task, 400))
    report = run_command(f"cv t.csv -k 3 --sizes --json {options}").json
    points, options = report["sizes"], options.removesuffix("--max-leaves 9")
    assert (len(points) > 2, report["size_metric"], points[-1][metric]) == (
        True,
        metric,
        report[metric],
    )
    for point in points[:8]:
        limited = run_command(
            f"cv t.csv -k 3 --json {options} --max-leaves {point['max_leaves']}"
        ).json
        shared = point.keys() & limited.keys()
        assert {key: point[key] for key in shared} == {key: limited[key] for key in shared}
        assert point["leaves"] == pytest.approx(
            np.mean([fold["leaves"] for fold in limited["folds"]])
        )


def test_suggested_size_is_smallest_within_one_standard_error():
    report = run_command("cv clientes.csv -k 5 --sizes --json").json
    best = max(report["sizes"], key=lambda point: point["accuracy"])
    standard_error = (best["accuracy"] * (1 - best["accuracy"]) / 1000) ** 0.5
    assert best["standard_error"] == pytest.approx(standard_error)
    limits = [
        point["max_leaves"]
        for point in report["sizes"]
        if point["accuracy"] >= best["accuracy"] - standard_error
    ]
    assert report["suggested_max_leaves"] == min(limits) > 2
    output = run_command("cv clientes.csv -k 5 --sizes").stdout
    assert f"treecli train --max-leaves {min(limits)}" in output and "●" in output


def test_sizes_reject_an_aim():
    assert "--aim" in run_command("cv golf.csv --sizes --aim recall:no=1", exit_code=2).stderr


def test_standard_error_of_rmse_matches_bootstrap():
    columns = make_task_columns("regression", 600)
    report = run_command(
        "cv -k 3 --sizes --json --predictions out.csv", write_columns(columns)
    ).json
    errors = columns["y"] - [float(row["prediction"]) for row in read_rows("out.csv")]
    samples = np.random.default_rng(0).choice(errors, (2000, 600))
    expected = np.sqrt((samples**2).mean(1)).std()
    assert report["sizes"][-1]["standard_error"] == pytest.approx(expected, rel=0.06)


def test_lift_shares_tied_rows_whatever_their_order():
    scores = np.repeat([0.9, 0.5, 0.1], [3, 5, 12])
    actual = np.array(list("aab" + "aabbb" + "a" + "b" * 11))
    columns = {
        "y": actual,
        "prediction": np.where(scores > 0.5, "a", "b"),
        "p_a": scores,
        "p_b": 1 - scores,
    }
    first, second = (
        run_command(
            "report --actual y --lift A --json", write_columns(take_rows(columns, order))
        ).json["lift"]
        for order in (np.arange(20), np.arange(20)[::-1])
    )
    assert first == second
    counts = np.array([4 / 3, 2 + 2 / 5, 2 + 6 / 5, *(4 + np.arange(7) / 6)])
    fractions = np.arange(1, 11) / 10
    expected = np.stack(
        [fractions, counts / 5, counts / (20 * fractions), counts / 5 / fractions], 1
    )
    assert list(first[0]) == ["row_fraction", "recall", "precision", "lift"]
    assert np.array([list(point.values()) for point in first]) == pytest.approx(expected)


def test_cv_lift_equals_lift_of_its_predictions():
    lift = run_command("cv clientes.csv -k 3 --lift frecuente --json --predictions out.csv").json[
        "lift"
    ]
    assert run_command("report out.csv --actual tipo --lift frecuente --json").json["lift"] == lift
    assert lift[0]["lift"] > 2


def test_lift_needs_probabilities_and_a_known_class():
    command = "report --actual y --predicted guess --lift a"
    assert "--proba" in run_command(command, write_file("y,guess / a,a / b,a"), exit_code=1).stderr
    assert "--lift" in run_command("cv golf.csv --lift z", exit_code=2).stderr


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_forward_folds_train_only_on_strictly_earlier_rows(task):
    days = np.random.default_rng(0).integers(60, size=400)
    dates = (np.datetime64("2026-12-01") + days).astype(object)
    columns = make_task_columns(task, 400)
    write_columns({"day": [date.strftime("%d/%m/%Y") for date in dates]} | columns)
    report = run_command("cv t.csv --time-column DAY -k 3 --predictions out.csv --json").json
    rows = read_rows("out.csv")
    folds = np.array([int(row["fold"] or 0) for row in rows])
    assert report["rows"] == np.count_nonzero(folds)
    assert np.bincount(folds) == pytest.approx([100] * 4, abs=12)
    assert report["folds"][-1]["to"] == "29/01/2027"
    for fold in 1, 2, 3:
        assert days[folds < fold].max() < days[folds == fold].min()
        train_table(write_columns(take_rows(columns, folds < fold)))
        expected = run_command("predict", write_columns(take_rows(columns, folds == fold))).rows
        assert [row["prediction"] for row in rows if row["fold"] == str(fold)] == [
            row["prediction"] for row in expected
        ]


def test_forward_validation_exposes_a_concept_that_reverses():
    columns, months = make_noisy_columns(600, noise=0), np.arange(600) // 150 + 8
    columns["y"] = np.where((columns["y"] == "yes") ^ (months == 11), "yes", "no")
    report = run_command(
        "cv --time-column month --json", write_columns({"month": months} | columns)
    ).json
    assert [fold["from"] for fold in report["folds"]] == ["9", "10", "11"]
    assert report["folds"][1]["accuracy"] > 0.9 > 0.1 > report["folds"][2]["accuracy"]


@pytest.mark.parametrize(
    ("times", "options", "exit_code", "expected"),
    [
        (["1", "", "3"], "", 1, "line 3"),
        (["1", "1", "1"], "", 1, "at least two values"),
        (["soon", "late", "never"], "", 1, "needs dates or numbers"),
        (["1", "2", "3"], "--repeats 2", 2, "--repeats"),
    ],
)
def test_invalid_time_column_is_an_error(times, options, exit_code, expected):
    write_columns({"t": times, "x": "abc", "y": "pqp"})
    assert (
        expected in run_command(f"cv t.csv --time-column t {options}", exit_code=exit_code).stderr
    )


@pytest.mark.parametrize(("task", "metric"), [("classification", "accuracy"), ("regression", "r2")])
def test_report_on_forward_predictions_equals_cv(task, metric):
    table = write_columns({"day": range(300), **make_task_columns(task, 300)})
    expected = run_command(f"cv {table} -k 3 --time-column day --predictions p.csv --json").json
    report = run_command("report p.csv --actual y --predicted prediction --json").json
    assert report[metric] == pytest.approx(expected[metric], abs=1e-4)
    assert "75 rows that no fold held out" in report["notes"][0]
