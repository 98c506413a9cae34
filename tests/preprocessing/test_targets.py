"""The choice of the task, and the parsing of a regression target."""

import pytest

from tests.support import read_dataset, run_command, write_columns
from treecli.errors import DataError


def read_target(cells, **options):
    return read_dataset(write_columns({"x": ["a", "b"] * (len(cells) // 2), "y": cells}), **options)


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        ([row % 20 + 0.5 for row in range(100)], {}, "classification"),
        ([row % 21 + 0.5 for row in range(100)], {}, "regression"),
        ([row % 25 for row in range(100)], {}, "classification"),
        ([row % 26 for row in range(100)], {}, "regression"),
        ([row % 300 for row in range(5000)], {}, "regression"),
        (list(range(100)), {"task": "classification"}, "classification"),
        (list(range(100)), {"categorical": ("y",)}, "classification"),
        ([0, 1] * 5, {"task": "regression"}, "regression"),
    ],
)
def test_task_follows_values_unless_given(cells, options, expected):
    assert read_target(cells, **options).task == expected


@pytest.mark.parametrize(
    ("cells", "expected", "unit"),
    [(["1.234,5 €", "7 €"], [1234.5, 7], "€"), (["12%", "0.5%"], [12, 0.5], "%")],
)
def test_target_is_parsed_with_its_unit(cells, expected, unit):
    dataset = read_target(cells, task="regression")
    assert (dataset.targets.tolist(), dataset.target_unit) == (expected, unit)


def test_ambiguous_target_takes_decimal_mark_of_other_columns():
    table = write_columns({"x": ["0,5", "1,25"], "y": ["1.250", "2.500"]})
    assert read_dataset(table, task="regression").targets.tolist() == [1250, 2500]


def test_rows_with_missing_target_are_left_out():
    assert read_target(["1", "NA", "", "4"], task="regression").targets.tolist() == [1, 4]
    assert "2 rows with no target value" in run_command("train t.csv --task regression").stderr


@pytest.mark.parametrize("cell", ["inf", "1e200", "many"])
def test_invalid_target_error_names_line(cell):
    with pytest.raises(DataError, match="line 3"):
        read_target(["1", cell], task="regression")


def test_many_numeric_classes_get_note_unless_task_is_given():
    read_target([row % 11 for row in range(100)])
    assert "--task regression" in run_command("train t.csv").stderr
    assert "--task" not in run_command("train t.csv --task classification").stderr
