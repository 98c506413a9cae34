import json
from pathlib import Path

import pytest

from tests.support import (
    make_noisy_columns,
    run_command,
    run_shell,
    train_table,
    write_columns,
    write_file,
)


@pytest.fixture
def report_command():
    """Accuracy is 0.7; a has recall 0.75, and c is never predicted."""
    write_columns({"y": "aaaab:bbbc".replace(":", "b"), "guess": "aaabbbbbaa"})
    return "report t.csv --actual y --predicted guess"


@pytest.mark.parametrize(
    "gate",
    ["accuracy=0.7", "accuracy=70%", "recall:A=0,75", "kappa=-0.1", "macro_f1=0.1", "f1:c=0"],
)
def test_metric_equal_to_threshold_passes(report_command, gate):
    assert "Gate passed" in run_command(report_command, "--fail-under", gate).stdout


def test_failed_gates_are_listed_and_report_is_written(report_command):
    gates = "--fail-under accuracy=0.71 --fail-under precision:c=0 --fail-under recall:a=0.5"
    result = run_command(f"{report_command} {gates} --json --save r.json --save r.md", exit_code=3)
    assert "accuracy is 0.7000, under 0.71; precision:c is undefined" in result.stderr
    assert [gate["passed"] for gate in result.json["gates"]] == [False, False, True]
    assert json.loads(Path("r.json").read_text()) == result.json
    assert Path("r.md").read_text().count("Gate missed") == 2


@pytest.mark.parametrize(
    "gate",
    [
        "acuracy=0.9",
        "accuracy=90",
        "accuracy",
        "accuracy=nan",
        "recall=0.5",
        "recall:z=0.5",
        "kappa:a=0.5",
        "f1:a=-1",
    ],
)
def test_invalid_gate_is_usage_error(report_command, gate):
    assert "--fail-under" in run_command(report_command, "--fail-under", gate, exit_code=2).stderr


@pytest.mark.parametrize("output", ["--predictions -", "--predictions >(true)", "--json"])
def test_gate_and_saved_report_do_not_depend_on_stdout_reader(output):
    write_columns(make_noisy_columns(5000))
    run_shell(
        f"treecli cv t.csv -k 2 --fail-under accuracy=0.999 {output} --save g.json | true",
        exit_code=3,
    )
    assert json.loads(Path("g.json").read_text())["gates"][0]["passed"] is False


@pytest.mark.parametrize("metric", ["macro_f1", "balanced_accuracy"])
@pytest.mark.parametrize(
    "command",
    [
        "treecli report new.csv",
        "treecli predict new.csv | treecli report",
        "treecli predict new.csv --proba | treecli report --actual y --predicted prediction",
        "treecli cv new.csv -m tree.json -k 2",
    ],
)
def test_gate_on_class_mean_fails_if_a_class_is_absent(command, metric):
    train_table("x,y / 1,ok / 2,late / 3,fraud")
    write_file("x,y / 1,ok / 2,late / 1,ok / 2,late", "new.csv")
    assert '"fraud"' in run_shell(f"{command} --fail-under {metric}=0.5", exit_code=3).stderr


def test_saved_json_equals_printed_json_with_rows():
    printed = run_command("cv golf.csv --rows --json --save r.json").json
    assert len(printed["marks"]) == 14
    assert json.loads(Path("r.json").read_text()) == printed


@pytest.mark.parametrize(
    ("gate", "exit_code"),
    [
        ("--fail-under roc_auc=0.75", 0),
        ("--fail-under roc_auc=0.76", 3),
        ("--fail-over brier=0.4", 0),
        ("--fail-over brier=0.39", 3),
        ("--fail-under brier=0.4", 2),
    ],
)
def test_gates_on_probabilities(gate, exit_code):
    write_file("y,prediction,p_a,p_b / a,a,0.8,0.2 / a,b,0.4,0.6 / b,a,0.6,0.4 / b,b,0.2,0.8")
    run_command(f"report t.csv --actual y {gate}", exit_code=exit_code)


def test_gate_on_probabilities_fails_without_them(report_command):
    result = run_command(f"{report_command} --fail-over brier=2", exit_code=3)
    assert "brier is undefined" in result.stderr
