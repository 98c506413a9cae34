"""A table gives the same results in every format, alone or in several files."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.io.formats import WRITERS, generate_rows, write_csv, write_xlsx
from tests.support import read_model_json, run_command, run_shell, write_file

ROWS = st.lists(
    st.tuples(
        st.none() | st.integers(-(10**6), 10**6).map(lambda number: number / 1000),
        st.sampled_from([None, "año", "a;b", "a,b", 'say "x"', "€|%"]),
        st.dates(min_value=generate_rows()[1][3]),
        st.sampled_from(["sí", "no", "quizá"]),
    ),
    min_size=6,
    max_size=30,
)


def train_nodes(path, options=""):
    """Return the nodes as text, in lower case because formats spell booleans differently."""
    run_command(f"train {path} --force {options}")
    return json.dumps(read_model_json()["nodes"]).lower()


@pytest.mark.parametrize("name", WRITERS)
def test_every_command_matches_csv(name):
    def run_commands(path):
        nodes = train_nodes(path, "--no-prune")
        reports = [run_command(f"{line} --json").json for line in ("cv -k 3", f"report {path}")]
        assert "optimistic" in reports[1]["notes"][0]
        gains = run_command("show --gains --node 1 --json").json["gains"]
        return nodes, [report["confusion"] for report in reports], gains[0]["impurity"]

    rows = generate_rows()
    assert run_commands(WRITERS[name](rows)) == run_commands(write_csv(rows, "clean.csv"))


@pytest.mark.parametrize("name", ["xlsx", "xls", "ods", "parquet", "arff"])
def test_model_decimal_mark_does_not_change_typed_numbers(name):
    rows = generate_rows()
    lines = (";".join("" if cell is None else str(cell) for cell in row) for row in rows)
    run_command("train --algorithm id3", write_file("\n".join(lines).replace(".", ","), "es.csv"))
    scored = run_command(f"predict {WRITERS[name](rows)} --proba").rows
    assert [row["prediction"] for row in scored] == [row["clase"] for row in scored]
    assert sorted(row["importe"] for row in scored) == sorted(str(row[0] or "") for row in rows[1:])
    assert {row["alta"] for row in scored} == {str(row[3]) for row in rows[1:]}


@settings(max_examples=8)
@given(ROWS)
def test_random_table_gives_one_tree(body):
    rows = [["importe", "categoría", "fecha", "clase"], *map(list, body)]
    assert len({train_nodes(write(rows)) for write in WRITERS.values()}) == 1


@pytest.mark.parametrize("name", ["xlsx", "xls", "ods", "parquet", "arff"])
@settings(max_examples=25)
@given(
    position=st.floats(0, 1), length=st.sampled_from([0, 1, 4, 10**6]), data=st.binary(max_size=4)
)
def test_corrupt_file_gives_result_or_error(name, position, length, data):
    path = Path(f"t.{name}")
    if not path.exists():
        run_command("train", WRITERS[name](generate_rows(30)))
    content = path.read_bytes()
    start = int(position * len(content))
    write_file(content[:start] + data + content[start + length :], f"bad.{name}")
    result = run_command(f"predict bad.{name} -o out.csv", exit_code=None)
    assert result.exit_code == 0 or (result.exit_code == 1 and f"bad.{name}" in result.stderr)


@pytest.mark.parametrize("name", ["xlsx", "parquet", "arff"])
def test_format_is_recognised_on_stdin(name):
    result = run_shell(f"cat {WRITERS[name](generate_rows())} | treecli train --json")
    assert result.json["rows"] == 90


@pytest.mark.parametrize("name", ["xlsx", "parquet", "arff"])
def test_small_report_lists_cells(name):
    output = run_command("cv -k 2", WRITERS[name](generate_rows(12))).stdout
    assert "1.371, 2, sur, este, 2026-06-02" in output


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ("x / 3", 'b.csv has no column "y", but a.csv does'),
        ("x,z,y / 3,1,p", 'a.csv has no column "z", but b.csv does'),
        ("y,x / p,3 / q,oops", 'b.csv, line 3: "oops" in column "x"'),
        ("x;y / 1.250;p", 'b.csv and a.csv may have different decimal marks, and column "x"'),
    ],
)
def test_mismatch_between_files_names_file_and_column(second, expected):
    run_command("train", write_file("x,y / 1.5,p / 2,q / 2,q", "a.csv"))
    result = run_command("report a.csv", write_file(second, "b.csv"), exit_code=1)
    assert expected in result.stderr


def test_every_training_file_is_protected_and_checked():
    rows = generate_rows()
    run_command("train", write_csv(rows[:50], "a.csv"), write_csv([rows[0], *rows[50:]], "b.csv"))
    assert "training table" in run_command("predict a.csv -o b.csv", exit_code=1).stderr
    write_csv([rows[0], *rows[60:]], "b.csv")
    assert "has changed" in run_command("cv").stdout


def test_unmatched_glob_is_an_error():
    assert "no file matches absent*.csv" in run_command("train absent*.csv", exit_code=1).stderr


def test_sheet_option_needs_a_workbook():
    assert "not one" in run_command("train golf.csv --sheet a", exit_code=2).stderr
    run_command("train --sheet datos", write_xlsx(generate_rows()))
    assert len(run_command("predict", write_csv(generate_rows())).rows) == 90


@pytest.mark.parametrize("name", ["csv", "xlsx", "parquet"])
def test_integer_missing_marker_matches_float_cells(name):
    rows = [["x", "y"], *[[-999.0, "p"], [1.5, "q"], [2.5, "p"]] * 3]
    assert '"threshold": 2.0' in train_nodes(WRITERS[name](rows), "--missing -999 --max-depth 1")
