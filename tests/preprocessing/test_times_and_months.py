"""Inference of times of day and months, and their thresholds in each command."""

import json
from datetime import time
from pathlib import Path

import pandas as pd
import pytest

from tests.support import (
    predict_classes,
    read_model_json,
    run_command,
    train_table,
    write_columns,
)
from treecli import TreeClassifier

TIMES = [f"{hour:02}:{minute}" for hour in range(6, 21) for minute in (15, 45)]
MONTHS = [f"{year}-{month:02}" for year in (2010, 2011, 2012) for month in range(1, 13)]


def write_cells(cells):
    """Write the column `x`, with the class "a" in the first half of the rows and "b" after it."""
    classes = ["ab"[2 * index >= len(cells)] for index in range(len(cells))]
    return write_columns({"x": cells, "y": classes})


def write_threshold(threshold):
    document = read_model_json()
    document["nodes"][0]["threshold"] = threshold
    Path("tree.json").write_text(json.dumps(document))


@pytest.mark.parametrize(
    ("low", "high", "kind", "threshold"),
    [
        ("8:15", "08:45", "time", "08:30"),
        ("06:35", "10:10", "time", "08:22:30"),
        ("00:00", "23:59", "time", "11:59:30"),
        ("08:15:10", "08:15:50", "time", "08:15:30"),
        ("08:15:30.25", "08:15:30.75", "time", "08:15:30.500000"),
        ("12:15 AM", "12:45 a.m.", "time", "00:30"),
        ("8:15 PM", "8:45 p. m.", "time", "20:30"),
        ("2027-01", "2027-05", "date", "2027-03"),
        ("2027-02", "2027-03", "date", "2027-03"),
        ("1969-12", "1970-01", "date", "1970-01"),
        ("2010-11", "2010-12", "date", "2010-12"),
    ],
)
def test_threshold_has_notation_of_cells(low, high, kind, threshold):
    summary = train_table(write_cells([low, high]))
    assert (summary["attributes"]["x"], summary["nodes"][0]["threshold"]) == (kind, threshold)
    assert predict_classes(write_columns({"x": [low, threshold, high]}, "new.csv")) == [*"abb"]
    assert f"x < {threshold}" in run_command("show --rules").stdout


@pytest.mark.parametrize(
    "cells",
    [
        ["3:1", "0:0", "2:2"],
        ["11:13", "12:10", "11:9"],
        ["16:10", "21:10", "16:9"],
        ["1:10", "1:20", "1:40", "1:80"],
        ["1:10", "1:50", "1:100"],
        ["12:30", "18:05", "25:30"],
        ["1:23", "1:25", "1:23.45"],
        ["0:30", "1:00", "-0:30"],
        ["2:00:00", "5:00:00", "1 day, 2:00:00"],
        ["08:00", "09:00", "morning", "noon", "evening"],
        ["2018-19", "2019-20"],
        ["2009-10", "2010-11", "2011-12"],
        ["2009-10", "2010-11", "2011-12", "2012-13", "other"],
        ["2027-11", "2027-12", "2027-13"],
        ["4711-01", "4711-02"],
    ],
    ids=" ".join,
)
def test_similar_text_stays_categorical(cells):
    assert train_table(write_cells(cells * 3))["attributes"] == {"x": "categorical"}


def test_one_duration_among_times_gets_note():
    result = run_command("train", write_cells([*TIMES, *TIMES, "25:30"]))
    assert "line 62" in result.stderr
    assert "is not a time of day" in result.stderr
    assert read_model_json()["attributes"][0]["kind"] == "categorical"


@pytest.mark.parametrize(
    ("cells", "invalid", "message"),
    [
        (TIMES, "soon", "not a time"),
        (TIMES, "8:75", "not a time"),
        (TIMES, "2027-01-04 08:15", "not a time"),
        (MONTHS, "2012-13", "not a month"),
        (MONTHS, "soon", "not a month"),
    ],
)
def test_invalid_cell_is_error_with_line(cells, invalid, message):
    table = write_cells([*cells[:5], invalid, *cells[5:]])
    stderr = run_command("train", table, exit_code=1).stderr
    assert "line 7" in stderr
    assert message in stderr
    assert train_table(table, f"--missing '{invalid}'")["attributes"]["x"] != "categorical"


@pytest.mark.parametrize("cells", [["08:15", "08:45"], ["2027-01", "2027-05"]])
def test_categorical_attribute_matches_cells_as_text(cells):
    summary = train_table(write_cells(sorted(cells * 3)), "--categorical x")
    assert summary["attributes"] == {"x": "categorical"}
    assert predict_classes(write_columns({"x": [*cells, "soon"]}, "new.csv"))[:2] == ["a", "b"]


def test_large_column_of_distinct_times_is_not_identifier():
    cells = [str(time(n // 3600, n // 60 % 60, n % 60)) for n in range(21_600)]
    summary = train_table(write_columns({"x": cells, "z": "pq" * 10_800, "y": "a" * 21_600}))
    assert summary["attributes"]["x"] == "time"


@pytest.mark.parametrize(
    ("cells", "text", "threshold", "invalid"),
    [(TIMES, "4:30 PM", "16:30", "2027-01-04"), (MONTHS, "2011-02", "2011-02", "08:30")],
)
def test_edit_moves_threshold(cells, text, threshold, invalid):
    train_table(write_cells(cells))
    run_command("edit --node 0 --at", text)
    assert read_model_json()["nodes"][0]["threshold"] == threshold
    assert "must be one" in run_command("edit --node 0 --at", invalid, exit_code=2).stderr


def test_threshold_in_model_file_is_validated():
    train_table(write_cells(TIMES))
    write_threshold("9:30:00")
    assert "x < 09:30" in run_command("show --rules").stdout
    for threshold in "24:00", "08:75", "08:30Z", "2027-01-04", 830:
        write_threshold(threshold)
        assert "24-hour time" in run_command("show", exit_code=1).stderr
    train_table(write_cells(MONTHS))
    write_threshold("08:30")
    assert "must be a date" in run_command("show", exit_code=1).stderr


@pytest.mark.parametrize("cells", [TIMES, MONTHS])
def test_evaluation_commands_read_column(cells):
    train_table(write_cells(cells))
    run_command("report t.csv")
    run_command("cv t.csv --folds 3")


@pytest.mark.parametrize("cells", [TIMES, MONTHS])
@pytest.mark.parametrize("path", ["scored.parquet", "scored.xlsx"])
def test_typed_formats_keep_cells_and_kind(cells, path):
    expected = train_table(write_cells(cells))
    run_command("predict t.csv -o", path)
    assert [row["x"] for row in run_command("predict --column again", path).rows] == cells
    run_command("train --target y --force", path)
    assert read_model_json()["nodes"] == expected["nodes"]


def test_time_objects_are_ordered():
    frame = pd.DataFrame({"x": [time(8, 15), time(8, 45, 0, 500)]})
    classifier = TreeClassifier().fit(frame, ["a", "b"])
    new_frame = pd.DataFrame({"x": [time(8, 30), time(8, 31), time(23, 0)]})
    assert classifier.predict(new_frame).tolist() == [*"abb"]


@pytest.mark.parametrize(("algorithm", "expected"), [("auto", "10:00"), ("cart", "09:45")])
def test_only_auto_rounds_a_time_threshold(algorithm, expected):
    table = write_columns({"start": ["09:00", "10:30"] * 30, "y": ["a", "b"] * 30})
    assert train_table(table, f"--algorithm {algorithm}")["nodes"][0]["threshold"] == expected
