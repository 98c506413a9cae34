import numpy as np
import pytest

from scripts.make_examples import generate_apples
from tests.support import (
    make_noisy_columns,
    read_rows,
    run_command,
    train_table,
    write_columns,
    write_file,
)

POSITIVE_CLASS = "no añeja"


def write_apple_table(row_count, seed, name):
    return write_file(
        "\n".join(",".join(map(str, row)) for row in generate_apples(row_count, seed)), name
    )


@pytest.mark.parametrize("seed", range(6))
def test_precision_holds_on_test_rows_at_near_optimal_recall(seed):
    table, test_table = (
        write_apple_table(5000, seed, "t.csv"),
        write_apple_table(20_000, 100 + seed, "test.csv"),
    )
    default_threshold = train_table(table)["nodes"][0]["threshold"]
    summary = train_table(table, f"--aim 'precision:{POSITIVE_CLASS}=0.99'")
    assert summary["leaves"] == 2
    assert summary["nodes"][0]["threshold"] < default_threshold - 1
    assert summary["aim"]["reached"]["precision"] >= 0.99
    score = run_command(f"report {test_table} --json").json["per_class"][POSITIVE_CLASS]
    assert score["precision"] >= 0.98
    rows = sorted(
        (float(row["días"]), row["estado"] != POSITIVE_CLASS) for row in read_rows(test_table)
    )
    true_positives = np.cumsum([not is_negative for _, is_negative in rows])
    meets_precision = true_positives / np.arange(1, len(rows) + 1) >= score["precision"]
    assert score["recall"] >= true_positives[meets_precision].max() / true_positives[-1] - 0.05


def test_recall_target_raises_threshold_and_reports_precision_loss():
    default_threshold = train_table("manzanas.csv")["nodes"][0]["threshold"]
    summary = train_table("manzanas.csv", "--aim 'recall:NO ANEJA=99%'")
    assert summary["nodes"][0]["threshold"] > default_threshold
    assert 0.99 <= summary["aim"]["reached"]["recall"] < 0.995
    assert summary["aim"]["reached"]["precision"] < summary["aim"]["without"]["precision"]
    assert "Without it" in run_command("train manzanas.csv --aim recall:añeja=0.99").stdout


@pytest.mark.parametrize("metric", ["precision", "recall"])
def test_operating_point_is_met_with_many_classes(metric):
    rng = np.random.default_rng(0)
    actual = rng.integers(4, size=4000)
    x, z = actual % 2 + rng.normal(size=4000) / 2.5, actual // 2 + rng.normal(size=4000) / 2.5
    train_table(
        write_columns({"x": x.round(3), "z": z.round(3), "y": actual}), f"--aim {metric}:2=0.95"
    )
    scores = run_command("report t.csv --json").json["per_class"]
    assert scores["2"][metric] >= 0.95
    assert min(scores["2"]["precision"], scores["2"]["recall"]) > 0.3
    assert all(score["recall"] > 0.3 for score in scores.values())


def test_unreachable_operating_point_reports_best_metric():
    result = run_command(
        "train",
        write_columns(make_noisy_columns(2000, noise=0.35)),
        "--aim",
        "precision:yes=0.99",
        exit_code=1,
    )
    assert "cannot be reached: the best precision that these rows allow is 0." in result.stderr


def test_cv_fits_operating_point_in_each_fold():
    score = run_command(f"cv manzanas.csv --aim 'precision:{POSITIVE_CLASS}=0.99' --json").json[
        "per_class"
    ][POSITIVE_CLASS]
    assert score["precision"] > 0.98
    assert score["recall"] > 0.4
