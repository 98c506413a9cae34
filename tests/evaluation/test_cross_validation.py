from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from tests.support import (
    GOLF,
    make_noisy_columns,
    read_rows,
    run_command,
    train_table,
    write_columns,
    write_file,
)


def test_folds_are_stratified_and_predictions_keep_row_order():
    report = run_command("cv clientes.csv -k 7 --predictions out.csv --json").json
    rows = read_rows("out.csv")
    assert [row["id"] for row in rows] == [str(n) for n in range(1, 1001)]
    assert list(rows[0])[-4:] == ["fold", "prediction", "p_frecuente", "p_ocasional"]
    fold_sizes = Counter(row["fold"] for row in rows if row["tipo"] == "frecuente").values()
    assert (len(fold_sizes), max(fold_sizes) - min(fold_sizes)) == (7, 1)
    rescored = run_command("report out.csv --actual tipo --json").json
    for key in "accuracy", "brier", "roc_auc":
        assert rescored[key] == pytest.approx(report[key], abs=1e-4)
    assert not Path("tree.json").exists()


def test_seed_determines_folds():
    first, repeated, other = (
        run_command(f"cv clientes.csv --json --seed {seed}").stdout_bytes for seed in (1, 1, 2)
    )
    assert first == repeated != other


@pytest.mark.parametrize(
    "options",
    ["", "--algorithm cart", "--class-weight balanced", "--aim recall:yes=0.9", "--max-leaves 3"],
)
def test_fold_tree_equals_tree_trained_on_other_folds(options):
    columns, fold_ids = make_noisy_columns(900, missing=0.05), np.arange(900) % 3
    run_command(
        f"cv --fold-column part --predictions out.csv {options}",
        write_columns({"part": fold_ids} | columns),
    )
    train_table(
        write_columns({name: cells[fold_ids != 0] for name, cells in columns.items()}, "rest.csv"),
        options,
    )
    test_table = write_columns(
        {name: cells[fold_ids == 0] for name, cells in columns.items()}, "held.csv"
    )
    expected = [
        (row["prediction"], row["p_yes"])
        for row in run_command(f"predict {test_table} --proba").rows
    ]
    assert [
        (row["prediction"], row["p_yes"]) for row in read_rows("out.csv") if row["fold"] == "0"
    ] == expected


def test_fold_count_is_limited_to_leave_one_out():
    assert "too few for 15 folds" in run_command("cv golf.csv -k 15", exit_code=1).stderr
    report = run_command("cv golf.csv -k 14 --json").json
    assert [fold["rows"] for fold in report["folds"]] == [1] * 14
    assert "leave-one-out" in report["method"]


def test_singleton_class_and_single_class_table_are_supported():
    rare = run_command("cv --json", write_file(GOLF + "nublado,fría,alta,fuerte,quizá\n")).json
    assert rare["per_class"]["quizá"]["recall"] == 0
    single = run_command("cv -k 2 --json --tradeoff a", write_file("x,y / 1,a / 2,a / 3,a")).json
    assert (single["accuracy"], single["kappa"], single["roc_auc"]) == (1, None, None)


def test_repeats_sum_confusion_matrix_and_keep_interval_width():
    single_run = run_command("cv clientes.csv --json").json
    three_runs = run_command("cv clientes.csv --json --repeats 3 --predictions out.csv").json
    assert (
        three_runs["rows"],
        np.sum(three_runs["confusion"]["counts"]),
        len(three_runs["folds"]),
    ) == (
        1000,
        3000,
        30,
    )
    assert np.ptp(three_runs["accuracy_interval"]) == pytest.approx(
        np.ptp(single_run["accuracy_interval"]), rel=0.1
    )
    assert Counter(row["repeat"] for row in read_rows("out.csv")) == dict.fromkeys("123", 1000)


def test_groups_share_fold_and_suppress_duplicate_warning():
    columns = {name: cells.repeat(4) for name, cells in make_noisy_columns(150).items()}
    write_columns({"who": np.arange(150).repeat(4)} | columns)
    assert any(
        "duplicate in another fold" in note for note in run_command("cv t.csv --json").json["notes"]
    )
    report = run_command("cv t.csv --group who --predictions out.csv --json").json
    assert len({(row["who"], row["fold"]) for row in read_rows("out.csv")}) == 150
    assert {fold["rows"] for fold in report["folds"]} <= {56, 60, 64}
    assert report["notes"] == []


def test_interval_rarely_exceeds_baseline_on_random_labels():
    significant_count = 0
    for seed in range(40):
        report = run_command(
            f"cv --json --seed {seed}", write_columns(make_noisy_columns(200, seed, noise=0.5))
        ).json
        significant_count += report["accuracy_interval"][0] > report["baseline"]["accuracy"]
    assert significant_count <= 4


@pytest.mark.parametrize("table", ["clientes.csv", "manzanas.csv"])
def test_example_tables_produce_no_warnings(table):
    assert run_command(f"cv {table} --json").json["notes"] == []


def test_target_leak_is_reported():
    columns = make_noisy_columns(400)
    write_columns({"refund": np.where(columns["y"] == "yes", "paid", "none")} | columns)
    assert '"refund" alone determines the class' in run_command("cv t.csv").stdout


def test_cv_defaults_to_model_table_and_options():
    train_table("clientes.csv", "--target tarjeta --ignore zona --max-depth 1")
    report = run_command("cv --json").json
    assert (report["data"], report["target"]) == ("clientes.csv", "tarjeta")
    assert max(fold["leaves"] for fold in report["folds"]) == 2
    assert run_command("cv clientes.csv --json").json["target"] == "tipo"
    with Path("clientes.csv").open("a") as file:
        file.write("1001,30,20,1,centro,no,azul,ocasional\n")
    assert "has changed" in run_command("cv").stdout


def test_tradeoff_shows_table_curve_and_single_attribute_histograms():
    output = run_command("cv manzanas.csv --tradeoff 'no añeja'").stdout
    assert "Precision  Recall" in output
    assert "•••" in output
    assert "the cut, at días = " in output
    points = run_command("cv manzanas.csv --tradeoff 'no añeja' --json").json["tradeoff"]["points"]
    assert points[0]["precision"] > 0.98
    assert points[-1]["recall"] == 1
    assert "the cut" not in run_command("cv clientes.csv --tradeoff frecuente").stdout


@pytest.mark.parametrize("options", ["", "--group patient"])
def test_folds_do_not_depend_on_row_order_when_values_differ_only_in_case(options):
    rng = np.random.default_rng(0)
    columns = {"gene": rng.choice(["AA", "Aa", "aa"], 90), "y": rng.choice(["p", "q"], 90)}
    if options:
        columns = {"patient": np.arange(90) // 3} | columns
    assignments = []
    for order in np.arange(90), rng.permutation(90):
        write_columns({name: cells[order] for name, cells in columns.items()})
        run_command(f"cv t.csv --predictions out.csv {options}")
        assignments.append(sorted(tuple(row.values()) for row in read_rows("out.csv")))
    assert assignments[0] == assignments[1]


def write_rare_class_table():
    rng = np.random.default_rng(0)
    is_positive = rng.random(3000) < 0.1
    x = (rng.normal(size=3000) + 1.3 * is_positive).round(2)
    return write_columns({"x": x, "y": np.where(is_positive, "Yes", "No")})


def test_class_weights_are_compared_with_weighted_baseline():
    report = run_command("cv --json --class-weight Yes=5", write_rare_class_table()).json
    assert report["accuracy"] < report["baseline"]["accuracy"]
    (true_negatives, _), (_, true_positives) = report["confusion"]["counts"]
    total = report["per_class"]["No"]["rows"] + 5 * report["per_class"]["Yes"]["rows"]
    assert report["weighted"]["accuracy"] == pytest.approx(
        (true_negatives + 5 * true_positives) / total
    )
    assert report["weighted"]["accuracy"] > report["weighted"]["baseline"]["accuracy"]
    assert not any("no better" in note for note in report["notes"])


@pytest.mark.parametrize("options", ["", "--class-weight Yes=5"])
def test_tradeoff_suggests_reachable_aim(options):
    table = write_rare_class_table()
    suggestion = run_command(f"cv {table} --tradeoff Yes {options}").stdout.split("treecli train ")[
        1
    ]
    aim = train_table(table, f"{options} {suggestion.splitlines()[0]}")["aim"]
    assert aim["reached"]["precision"] >= aim["value"] > 0.2


def test_tradeoff_curve_contains_confusion_matrix():
    report = run_command(
        "cv --json --class-weight Yes=5 --tradeoff Yes", write_rare_class_table()
    ).json
    expected = {key: report["per_class"]["Yes"][key] for key in ("precision", "recall")}
    assert pytest.approx(expected) in report["tradeoff"]["points"]
