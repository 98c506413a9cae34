"""Regression, weights, orders and units in the terminal's trees, rules and gain tables."""

from pathlib import Path

import pytest

from tests.rendering.test_risk_views import RISK_GROUPS, write_groups
from tests.support import run_command, run_in_terminal, train_table, write_columns, write_file
from treecli.rendering.formatting import format_count, format_quantity

PRICES = "x,y / 1,$2 / 2,$4 / 3,$10 / 4,$12"
STUMP_OPTIONS = "--task regression --algorithm id3 --max-depth 1"


def list_cells(output):
    return [line.split() for line in output.splitlines()]


@pytest.mark.parametrize(
    ("value", "unit", "spread", "expected"),
    [
        (245_123.4, "$", 50_000, "$245,123"),
        (-1.2345, "€", 1, "-€1.23"),
        (12.345, "%", 20, "12.3%"),
        (1e9 + 0.256, None, 1, "1,000,000,000.26"),
        (0.001234, None, 1e6, "0.00123"),
        (1.234e-20, None, 0, "1.23e-20"),
        (-0.0, None, 1, "0"),
    ],
)
def test_quantity_resolves_spread(value, unit, spread, expected):
    assert format_quantity(value, unit, spread) == expected


def test_small_weight_is_not_zero():
    assert list(map(format_count, [1200, 12.3456, 0.00025])) == ["1,200", "12.35", "0.0002500"]


def test_regression_summary_can_be_checked_by_hand():
    output = run_command(f"train {write_file(PRICES)} {STUMP_OPTIONS}").stdout
    cells = list_cells(output)
    assert ["Task", "regression"] in cells
    assert "[0] 4 rows (mean $7, SD $4.12)" in output
    assert "[1] x ≤ 2.5 → $3 (2 rows, SD $1)" in output
    assert "4 rows, variance 17.0000" in output
    assert ["x", "1.0000", "16.0000", "←", "chosen"] in cells
    assert [">", "2.5", "2", "$11", "1.0000"] in cells
    assert "Training R² 0.941 and RMSE $1;" in output
    assert "if x > 2.5 then y = $11 (2 rows, SD $1)" in run_command("show --rules").stdout


def test_regression_summary_fits_terminal():
    output = run_in_terminal("treecli train houses.csv --gains root", NO_COLOR="1", TERM="dumb")
    assert "Ordinal" in output
    assert max(map(len, output.splitlines())) <= 80


def test_thresholds_list_every_candidate():
    train_table("x,y / 70,a / 70,a / 85,b / 90,b / 95,b")
    cells = list_cells(run_command("show --gains --thresholds").stdout)
    assert cells[-3:] == [
        ["77.5", "0.0000", "0.9710", "←", "highest"],
        ["87.5", "0.5510", "0.4200"],
        ["92.5", "0.8000", "0.1710"],
    ]
    assert "--gains" in run_command("show --thresholds", exit_code=2).stderr
    Path("t.csv").unlink()
    assert "thresholds are unavailable" in run_command("show --gains --thresholds").stderr


def test_c45_table_explains_absent_score():
    output = run_command("train golf.csv --algorithm c45").stdout
    assert "An attribute of below-average gain has no score." in output
    assert ["Temperatura", "0.9111", "0.0292", "0.0188"] in list_cells(output)


@pytest.mark.parametrize(
    ("weights", "kind", "leaf"),
    [([3, 1, 2], "frequency", "p (4 rows, 75%)"), ([1.5, 0.5, 1], "sampling", "p (weight 2, 75%)")],
)
def test_summary_names_weight_kind(weights, kind, leaf):
    table = write_columns({"x": [*"aab"], "w": weights, "y": [*"pqq"]})
    output = run_command(f"train {table} --weight w").stdout
    assert f"w ({kind} weights" in output
    assert leaf in output
    assert "Counts are sums of the weights in the column w." in output


@pytest.mark.parametrize("option", ["--class-weight yes=5", "--cost yes:no=5"])
@pytest.mark.parametrize("format_name", ["rules", "dot", "mermaid", "html", "markdown"])
def test_minority_class_leaf_is_marked_with_cause(option, format_name):
    train_table(write_groups(RISK_GROUPS), f"--algorithm id3 {option}")
    output = run_command(f"export --format {format_name}").stdout.replace("#45;", "-")
    assert option.split()[0] in output
    assert output.count("minority class") >= 2


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (["0"], ["1"], ["x = 0 ", "x = 1 "]),
        (["4", "5"], ["6", "7"], ["x ≤ 5 ", "x > 5 "]),
        (["10.5%"], ["30.5%"], ["x ≤ 20% "]),
        (["$10.5"], ["$30.5"], ["x > $20 "]),
        (["enero", "febrero", "abril"], ["mayo"], ["x in {enero, febrero, abril} "]),
        (["low", "medium"], ["high", "very high"], ["[1] if x in {low, medium} "]),
    ],
)
def test_conditions_use_column_notation(low, high, expected):
    columns = {"x": (low + high) * 40, "y": (["a"] * len(low) + ["b"] * len(high)) * 40}
    train_table(write_columns(columns))
    output = run_command("show --rules").stdout
    assert [text for text in expected if text not in output] == []


def test_numeric_classes_are_labelled_and_ordered():
    output = run_command(f"train {write_file('x,y / a,10 / a,10 / b,9')}").stdout
    assert "(9, 10)" in output
    assert "3 rows (class 9: 1, class 10: 2)" in output


def test_ordinal_branch_omits_levels_that_cannot_reach_it():
    levels = ["low", "medium", "high", "very high"]
    train_table(write_columns({"x": levels * 40, "y": [*"abcd"] * 40}))
    leaves = [line for line in run_command("show").stdout.splitlines() if "→" in line]
    assert [line.split("] ")[1].split(" →")[0] for line in leaves] == [f"x = {v}" for v in levels]
