"""Validation and editing of a regression tree's model file."""

import json
from pathlib import Path

import pytest

from tests.support import predict_classes, read_model_json, run_command, train_table


@pytest.fixture(autouse=True)
def train_stump(prepare_working_directory):
    train_table(
        "x,y / 1,$2 / 2,$4 / 3,$10 / 4,$12", "--task regression --algorithm id3 --max-depth 1"
    )


def change_node(node_id, **changes):
    document = read_model_json()
    document["nodes"][node_id] |= changes
    Path("tree.json").write_text(json.dumps(document))


def predict_values():
    return [float(cell) for cell in predict_classes("x,n / 1,1 / 4,2")]


@pytest.mark.parametrize(("text", "value"), [("5", 5), ("$1,200.5", 1200.5), ("0", 0), ("-2", -2)])
def test_value_edit_needs_no_training_table(text, value):
    Path("t.csv").unlink()
    assert "SD $1, edited)" in run_command("edit --node 1 --value", text).stdout
    assert predict_values() == [value, 11]


def test_collapsing_node_reports_error_change():
    output = run_command("edit --node 0 --leaf").stdout
    assert "Training RMSE: $1 → $4.12; R²: 0.941 → 0.000" in output
    assert predict_values() == [7, 7]


def test_new_split_predicts_means_of_its_leaves():
    run_command("edit --node 0 --at 1.5")
    assert predict_values() == pytest.approx([2, 26 / 3])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--node 1 --class a", "--value"),
        ("--node 1 --value abc", "finite number"),
        ("--node 1 --value inf", "finite number"),
        ("--node 1 --value 5€", "finite number"),
        ("--node 0 --value 1", "--leaf"),
    ],
)
def test_invalid_edit_leaves_model_unchanged(options, expected):
    before = read_model_json()
    assert expected in run_command(f"edit {options}", exit_code=2).stderr
    assert read_model_json() == before


def test_classification_leaf_takes_no_value():
    train_table("golf.csv")
    assert "--class" in run_command("edit --node 2 --value 1", exit_code=2).stderr
    change_node(2, value=1)
    assert 'needs a "class"' in run_command("show", exit_code=1).stderr


@pytest.mark.parametrize("changes", [{"value": None}, {"class": "a"}, {"counts": {"a": 1}}])
def test_node_needs_value_and_no_class(changes):
    change_node(1, **changes)
    assert "node 1" in run_command("show", exit_code=1).stderr


def test_manual_value_edit_is_marked():
    change_node(2, value=20)
    assert "$20 (2 rows, SD $1, edited)" in run_command("show").stdout


def test_manual_threshold_edit_recomputes_or_omits_moments():
    change_node(0, threshold=1.5)
    assert "x > 1.5 → $11 (3 rows, SD $3.40)" in run_command("show").stdout
    Path("t.csv").unlink()
    for format_name in "rules", "dot", "mermaid", "html", "markdown", "pmml":
        assert "SD " not in run_command(f"export --format {format_name}").stdout
    assert predict_values() == [3, 11]
