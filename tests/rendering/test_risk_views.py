"""Views explain sibling leaves of one class, and `train` warns of a misleading accuracy."""

import pytest

from tests.support import run_command, train_table, write_columns


def write_groups(groups):
    """Write a table with one attribute, given the class counts of each of its values."""
    rows = [
        (value, name)
        for value, counts in groups.items()
        for name, count in counts.items()
        for _ in range(count)
    ]
    return write_columns({"grade": [row[0] for row in rows], "y": [row[1] for row in rows]})


RISK_GROUPS = {"a": {"no": 980, "yes": 20}, "b": {"no": 138, "yes": 62}}


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("show", ["no (1,000 rows, 2% yes)", "no (200 rows, 31% yes)"]),
        ("show --rules", ["y = no (1,000 rows, 2% yes)", "y = no (200 rows, 31% yes)"]),
        ("export --format html", ['"yes: 20 of 1,000 rows, 2%"', "(yes: 62 of 200 rows, 31%)"]),
        ("export --format svg", ["yes 2.0%", "yes 31%"]),
    ],
)
def test_same_class_siblings_show_other_class(command, expected):
    train_table(write_groups(RISK_GROUPS), "--algorithm id3")
    output = run_command(command).stdout
    assert [text for text in expected if text not in output] == []


def test_multiclass_siblings_show_class_that_differs_most():
    groups = {"a": {"p": 60, "q": 30, "r": 10}, "b": {"p": 50, "q": 25, "r": 25}, "c": {"q": 9}}
    train_table(write_groups(groups), "--algorithm id3")
    output = run_command("show").stdout
    assert "p (100 rows, 10% r)" in output
    assert "p (100 rows, 25% r)" in output
    assert "q (9 rows, 100%)" in output


def test_train_reports_baseline():
    table = write_groups({"a": {"no": 70, "yes": 10}, "b": {"yes": 20}})
    result = run_command(f"train {table}")
    assert "Training accuracy 90.0%; the baseline, always no, is 70.0%." in result.stdout
    assert "predicts" not in result.stderr
    assert run_command("show --json").json["baseline_accuracy"] == 0.7


@pytest.mark.parametrize(
    ("extra_groups", "options", "expected"),
    [
        ({}, "", 'never predicts the class "yes". To trade accuracy for recall, set --class-w'),
        ({}, "--max-leaves 1", 'never predicts the class "yes". Raise --max-leaves.'),
        ({}, "--max-depth 0", "Raise --max-depth."),
        ({}, "--class-weight yes=1.1", 'Give "yes" a larger --class-weight.'),
        ({"c": {"yes": 6}}, "", 'rarely predicts the class "yes": its training recall is 6.8%'),
    ],
)
def test_train_warns_of_low_recall(extra_groups, options, expected):
    table = write_groups(RISK_GROUPS | extra_groups)
    (note,) = train_table(table, f"--algorithm id3 {options}")["notes"]
    assert expected in note


def test_suggested_class_weight_removes_warning():
    assert train_table(write_groups(RISK_GROUPS), "--class-weight balanced")["notes"] == []


def test_train_warns_of_target_leak():
    labels = ["no", "no", "yes"] * 30
    table = write_columns(
        {"age": [20, 30] * 45, "refund": [y == "yes" for y in labels], "y": labels}
    )
    assert '"refund" alone determines the class' in run_command(f"train {table}").stderr
