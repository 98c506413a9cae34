"""Row weights: their validation, and their equivalence to repeated or rescaled rows."""

import copy

import numpy as np
import pytest

from tests.support import (
    make_noisy_columns,
    read_dataset,
    read_model_json,
    run_command,
    train_table,
    write_columns,
    write_file,
)

FREQUENCY_TABLE = (
    "sex,age,saved,Freq / f,adult,no,3 / f,adult,yes,20 / m,adult,no,40 / m,child,no,0"
)
OPTIONS = [
    "", "--algorithm id3", "--algorithm c45", "--algorithm cart", "--max-leaves 4", "--min-leaf 15",
    "--class-weight balanced", "--cost yes:no=4", "--aim recall:yes=0.9", "--target a",
    "--target a --algorithm cart --max-depth 4",
]  # fmt: skip


def repeat_rows(columns, frequencies):
    return {name: np.repeat(cells, frequencies) for name, cells in columns.items()}


def assert_close(actual, expected):
    """Assert that two JSON values are equal, but for the rounding of floats."""
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys()
        actual, expected = [actual[key] for key in expected], list(expected.values())
    if isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_close(*pair)
    elif isinstance(expected, str):
        assert actual == expected
    else:
        assert actual == pytest.approx(expected, rel=1e-6, abs=1e-9)


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize(("seed", "row_count"), [(0, 20), (1, 45), (2, 300)])
def test_frequency_weights_give_same_tree_as_repeated_rows(seed, row_count, options):
    columns = make_noisy_columns(row_count, seed, missing=0.05)
    frequencies = np.random.default_rng(seed).integers(5, size=row_count)
    options += " --task regression" * ("--target" in options)
    expected = train_table(write_columns(repeat_rows(columns, frequencies)), options)
    actual = train_table(write_columns(columns | {"w": frequencies}), f"--weight w {options}")
    assert_close(actual["nodes"], expected["nodes"])


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize(("seed", "row_count"), [(0, 40), (1, 400)])
def test_scale_of_sampling_weights_changes_no_prediction(seed, row_count, options):
    columns = make_noisy_columns(row_count, seed, missing=0.05)
    weights = np.random.default_rng(seed).lognormal(0, 0.7, row_count).round(4)
    options += " --task regression" if "--target" in options else ""
    results = []
    for scale in 1, 1000:
        table = write_columns(columns | {"w": (weights * scale).round(4)})
        nodes = train_table(table, f"--weight w --weight-kind sampling --decimal . {options}")[
            "nodes"
        ]
        results.append(
            [{key: node[key] for key in node.keys() - {"counts", "moments"}} for node in nodes]
        )
    assert_close(*results)


@pytest.mark.parametrize(
    ("cells", "frequencies"),
    [
        (["Sol", "SOL", "SOL", "x"], [5, 1, 1, 1]),
        (["a", "b", "c", "d"], [2, 2, 1, 1]),
        (["1", "2", "3", "4"], [1, 2, 1, 1]),
        (["007", "12", "13", "14"], [2, 1, 1, 1]),
        (["01", "02", "13", "14"], [1, 1, 200, 200]),
        (["1", "2", "3", "oops"], [1, 2, 1, 0]),
        (["2027-01-05", "x", "y", "z"], [1, 9, 1, 1]),
        (["1,5", "2", "3", "4"], [30, 1, 1, 1]),
    ],
)
def test_frequencies_give_same_attributes_as_repeated_rows(cells, frequencies):
    columns = {"id": cells, "x": [0.5, 1.5, 0.5, 1.5], "y": ["a", "B", "b", "b"]}
    expected = read_dataset(write_columns(repeat_rows(columns, frequencies)))
    actual = read_dataset(write_columns(columns | {"w": frequencies}), weight="w")
    assert actual.classes == expected.classes
    for weighted, repeated in zip(actual.attributes, expected.attributes, strict=True):
        # A row with a large weight may still be one person.
        assert copy.replace(weighted, identifying=repeated.identifying) == repeated


@pytest.mark.parametrize(("weight", "kind"), [("2", "frequency"), ("0.5", "sampling")])
def test_model_remembers_weight_column_and_kind(weight, kind):
    train_table(f"x,y,Peso / a,no,1 / b,yes,{weight} / a,no,3", "--weight peso")
    model = read_model_json()
    assert model["data"]["reading"] == {"weight": "Peso", "weight_kind": kind}
    assert (model["target"], model["ignored"]) == ("y", {"Peso": "weights"})


@pytest.mark.parametrize(
    ("weight", "options", "exit_code", "expected"),
    [
        ("-1", "--weight w", 1, "line 3: the weight"),
        ("1e-200", "--weight w", 1, "line 3: the weight"),
        ("inf", "--weight w", 1, "line 3: the weight"),
        ("NA", "--weight w", 1, 'line 3: the weight in "w" is missing'),
        ("two", "--weight w", 1, 'line 3: "two"'),
        ("1.5", "--weight w --weight-kind frequency", 1, "--weight-kind sampling"),
        ("0", "--weight w", 1, "zero in every row"),
        ("1", "--weight w --target w", 2, "cannot be the target"),
        ("1", "--weight-kind sampling", 2, "needs --weight"),
        ("1", "--weight v", 1, '"v"'),
        ("1", "--cost no=5", 2, "bad:good=5"),
        ("1", "--cost no:yes=-1", 2, "must be a number"),
        ("1", "--cost no:maybe=2", 2, '"maybe"'),
    ],
)
def test_invalid_weight_or_cost_is_an_error(weight, options, exit_code, expected):
    write_file(f"x,w,y / a,0,no / b,{weight},yes")
    assert expected in run_command(f"train t.csv {options}", exit_code=exit_code).stderr


def test_cost_accepts_classes_with_colons():
    train_table("x,y / a,1:x / b,2:y / a,1:x", "--cost 1:x:2:y=3")
    assert read_model_json()["options"]["cost"] == [
        {"actual": "1:x", "predicted": "2:y", "cost": 3}
    ]


@pytest.mark.parametrize("options", ["", "--target saved"])
def test_frequency_table_needs_weight_or_numeric(options):
    write_file(FREQUENCY_TABLE)
    error = run_command(f"train t.csv {options}", exit_code=1).stderr
    assert "--weight" in error and "--numeric" in error
    assert train_table("t.csv", f"{options} --weight Freq")["nodes"][0]["counts"] == {
        "no": 43,
        "yes": 20,
    }
    run_command(f"train t.csv {options} --numeric Freq")


@pytest.mark.parametrize(
    ("table", "target"),
    [
        (FREQUENCY_TABLE, "Freq"),
        (FREQUENCY_TABLE + " / f,adult,no,1", "saved"),
        (FREQUENCY_TABLE + " / f,child,no,1.5", "saved"),
        (FREQUENCY_TABLE.replace("Freq", "size"), "saved"),
    ],
)
def test_other_table_is_not_a_frequency_table(table, target):
    assert train_table(table, f"--target {target}")["target"] == target
