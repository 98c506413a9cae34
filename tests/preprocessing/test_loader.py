"""A table that is parsed batch by batch gives the same result as one that is held as text."""

import gzip
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from treecli.errors import DataError
from treecli.execution import ProgressReporter
from treecli.io import csv_reader, source
from treecli.io.formats import ReadRequest, open_files
from treecli.options import ReadOptions
from treecli.preprocessing import loader
from treecli.preprocessing.fitting import encode_training_table

ROW_COUNT = 900
BLOCK_BYTES = 8192
RNG = np.random.default_rng(0)
COLUMNS = {
    "real": [f"{value:.4f}" for value in RNG.normal(size=ROW_COUNT)],
    "whole": list(map(str, RNG.integers(500, size=ROW_COUNT))),
    "ambiguous": [f"{value:.3f}" for value in RNG.uniform(1, 900, ROW_COUNT)],
    "sparse": [cell if index % 3 else "NA" for index, cell in enumerate(["2.5", "-0.0"] * 450)],
    "color": RNG.choice(["red", "Red", "green", "", "U.S."], ROW_COUNT).tolist(),
    "id": [f"k{index}" for index in range(ROW_COUNT)],
    "w": list(map(str, RNG.integers(4, size=ROW_COUNT))),
    "y": RNG.choice(["0", "1", "2"], ROW_COUNT).tolist(),
}


@pytest.fixture(autouse=True)
def use_small_blocks(monkeypatch):
    for module in source, loader:
        monkeypatch.setattr(module, "BLOCK_BYTES", BLOCK_BYTES)


def format_table(columns, separator=","):
    lines = [separator.join(row) for row in [columns, *zip(*columns.values(), strict=True)]]
    return "\n".join(lines).encode() + b"\n"


def replace_cells(name, cells, start=700):
    column = list(COLUMNS[name])
    column[start : start + len(cells)] = cells
    return COLUMNS | {name: column}


def encode_paths(paths, target=None, thread_count=2, **options):
    """Return everything that the encoder decides, or the message of its error."""
    try:
        request = ReadRequest(ReadOptions(**options), thread_count, target)
        reader = open_files(paths, request, ProgressReporter(), compute_digest=True)
        table = encode_training_table(reader, target, thread_count)
    except DataError as error:
        return str(error).replace("stdin", "t.csv")
    dataset = table.dataset
    assert dataset.values.flags.c_contiguous
    arrays = dataset.values, dataset.labels, dataset.targets, dataset.weights, table.lines
    return (
        [None if array is None else repr(array.tolist()) for array in arrays],
        [str(note).replace("stdin", "t.csv") for note in table.notes + table.private_notes],
        (dataset.attributes, dataset.classes, table.ignored, table.decimal_mark),
        reader.source.digest,
    )


def encode_as_text(monkeypatch, paths, **arguments):
    with monkeypatch.context() as patch:
        patch.setattr(loader, "_MAX_COLUMNS", 0)
        return encode_paths(paths, **arguments)


def assert_same_result(monkeypatch, content, **arguments):
    Path("t.csv").write_bytes(content)
    expected = encode_as_text(monkeypatch, ["t.csv"], **arguments)
    assert encode_paths(["t.csv"], **arguments) == expected
    with subprocess.Popen(["cat", "t.csv"], stdout=subprocess.PIPE, text=True) as process:
        monkeypatch.setattr(sys, "stdin", process.stdout)
        assert encode_paths(["-"], thread_count=1, **arguments) == expected
    return expected


@pytest.mark.parametrize("name", ["real", "whole", "y"])
@pytest.mark.parametrize(
    "cells",
    [
        ["12k"], ["", "?", "N/A", "#DIV/0!"], [" 7 ", '"8"', " NA"], ["1.5"], ['"1,5"'],
        ['"1,234.5"'], ["$5"], ["5%"], ["inf", "-0", "1e3"], ["007"] * 50, ["２"], ["1,2"],
        ["9007199254740993", "9007199254740992"], ["unknown"] * 200,
    ],
    ids=lambda cells: ascii(cells[0]),
)  # fmt: skip
def test_late_cells_give_same_result(monkeypatch, name, cells):
    assert_same_result(monkeypatch, format_table(replace_cells(name, cells)))


@pytest.mark.parametrize(
    "arguments",
    [
        {"weight": "w"}, {"weight": "w", "target": "real"}, {"target": "sparse"},
        {"target": "color"}, {"target": "whole", "task": "classification"},
        {"target": "sparse", "task": "regression"}, {"missing": ("2.5", "7")},
        {"categorical": ("whole", "sparse")}, {"numeric": ("color",)}, {"decimal": ","},
        {"decimal": "."}, {"date_format": "%Y%m%d"}, {"ignore": ("real",)}, {"header": False},
    ],
    ids=str,
)  # fmt: skip
def test_options_give_same_result(monkeypatch, arguments):
    assert_same_result(monkeypatch, format_table(COLUMNS), **arguments)


@pytest.mark.parametrize("mark", [b".", b","])
def test_semicolon_table_gives_same_result(monkeypatch, mark):
    content = format_table(COLUMNS, ";").replace(b".", mark).replace(b"\n", b"\r\n")
    assert assert_same_result(monkeypatch, content)[2][3] == mark.decode()


def test_skipped_rows_stay_skipped_in_second_reading(monkeypatch):
    header, *lines = format_table(replace_cells("real", ["$5"])).splitlines(keepends=True)
    content = b"".join([header, *lines[:500], b"\n", header, *lines[500:], b"Source: a survey\n"])
    assert "footnote" in assert_same_result(monkeypatch, content)[1][0]


def test_quoted_text_with_unquoted_null_words_gives_same_result(monkeypatch):
    colors = [f'"{cell}"' if cell else "NA" for cell in COLUMNS["color"]]
    assert_same_result(monkeypatch, format_table(COLUMNS | {"color": colors}))


def test_gzipped_and_several_files_give_same_result(monkeypatch):
    Path("a.csv.gz").write_bytes(gzip.compress(format_table(COLUMNS)))
    Path("b.csv").write_bytes(format_table(replace_cells("whole", ["1.5"])))
    for paths in ["a.csv.gz"], ["a.csv.gz", "b.csv"]:
        assert encode_paths(paths) == encode_as_text(monkeypatch, paths)


@pytest.mark.parametrize("arguments", [{}, {"weight": "w", "target": "real"}, {"target": "color"}])
def test_ordinary_table_is_read_once(monkeypatch, arguments):
    Path("t.csv").write_bytes(format_table(COLUMNS))
    for method in "_reread_records", "read_columns":
        monkeypatch.setattr(csv_reader.CsvReader, method, lambda *_: pytest.fail("Read as text."))
    assert not isinstance(encode_paths(["t.csv"], **arguments), str)


def test_file_that_changes_between_readings_is_an_error():
    content = format_table(replace_cells("real", ["$5"]))
    Path("t.csv").write_bytes(content)
    reader = open_files(["t.csv"], ReadRequest(ReadOptions()), ProgressReporter())
    Path("new.csv").write_bytes(content[: content.index(b"\n", 5000) + 1])
    Path("new.csv").replace("t.csv")
    with pytest.raises(DataError, match="changed while"):
        encode_training_table(reader, None)


def test_mark_other_than_separator_suggests_is_read_once(monkeypatch):
    Path("t.csv").write_bytes(format_table(COLUMNS, ";"))
    reader = open_files(["t.csv"], ReadRequest(ReadOptions()), ProgressReporter())
    monkeypatch.setattr(reader, "_reread_records", lambda *_: pytest.fail("Read twice."))
    assert encode_training_table(reader, None).decimal_mark == "."
