"""`predict` and `cv --predictions` write workbooks, Parquet and gzip."""

import gzip
from datetime import datetime
from pathlib import Path

import openpyxl
import pyarrow.parquet as pq
import pytest

from tests.io.formats import WRITERS, generate_rows, write_csv, write_parquet
from tests.support import run_command, write_file
from treecli.io import workbook_writer


@pytest.mark.parametrize("extension", ["xlsx", "parquet", "csv.gz"])
@pytest.mark.parametrize("name", ["csv", "xlsx", "parquet", "arff", "parts"])
def test_output_gives_same_report_as_command(name, extension):
    path = WRITERS[name](generate_rows())
    run_command("train --no-prune", path)
    run_command(f"predict {path} --proba --explain --leaf -o out.{extension}")
    expected = run_command(f"cv -k 3 --json --predictions cv.{extension}").json
    for output, report in ("cv", expected), ("out", run_command("report --json").json):
        result = run_command(f"report {output}.{extension} --json").json
        assert result["confusion"] == report["confusion"]
        assert result["brier"] == pytest.approx(report["brier"])


def test_workbook_has_typed_cells_and_frozen_header():
    table = "importe;fecha;código;y / 1.234,5;25/01/2027;007;1 / 2,5;04/02/2027;008;0 / ;;007;1"
    run_command("train", write_file(table))
    run_command("predict t.csv --proba -o out.xlsx")
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert [row[:5] for row in sheet.iter_rows(min_row=2, values_only=True)] == [
        (1234.5, datetime(2027, 1, 25), "007", 1, 1),
        (2.5, datetime(2027, 2, 4), "008", 0, 0),
        (None, None, "007", 1, 1),
    ]
    assert (sheet.freeze_panes, sheet["F1"].value) == ("A2", "p_0")
    assert (sheet["F2"].data_type, sheet["F2"].number_format) == ("n", "0.0%")
    expected = Path("out.xlsx").read_bytes()
    run_command("predict t.csv --proba -o out.xlsx")
    assert Path("out.xlsx").read_bytes() == expected


def test_text_is_never_a_formula_or_link():
    texts = ["=1+1", "{=A1}", "http://localhost/", "<r><t>x</t></r>", "@SUM(A1)", "a\nb"]
    path = write_parquet([["=x", "y"], *([text, text] for text in texts * 2)])
    run_command("train", path)
    run_command("predict -o out.xlsx", path)
    cells = [cell for row in openpyxl.load_workbook("out.xlsx").active for cell in row]
    assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None)}
    assert [cell.value for cell in cells[5::3]] == texts * 2
    assert run_command("predict", path).rows[0]["'=x"] == "'=1+1"


def test_workbook_over_row_limit_is_not_written(monkeypatch):
    monkeypatch.setattr(workbook_writer, "MAX_SHEET_ROWS", 13)
    run_command("train golf.csv")
    assert "at most 13 rows" in run_command("predict golf.csv -o out.xlsx", exit_code=1).stderr
    assert not Path("out.xlsx").exists()


def test_parquet_keeps_input_types():
    run_command("train", write_parquet(generate_rows()))
    run_command("predict t.parquet -o out.parquet")
    assert pq.read_table("out.parquet").drop_columns("prediction") == pq.read_table("t.parquet")
    run_command("predict -o out.parquet", write_csv(generate_rows()))
    types = [str(field.type) for field in pq.read_schema("out.parquet")]
    assert types[:4] == ["double", "int64", "string", "timestamp[us]"]


def test_gzip_holds_the_csv_output():
    run_command("train golf.csv")
    run_command("predict golf.csv -o out.csv.gz")
    expected = run_command("predict golf.csv").stdout_bytes
    assert gzip.decompress(Path("out.csv.gz").read_bytes()) == expected


@pytest.mark.parametrize("name", ["out.xls", "out.ods", "out.parquet.gz"])
def test_unsupported_extension_is_refused(name):
    assert "does not write" in run_command(f"predict golf.csv -o {name}", exit_code=2).stderr


def test_two_outputs_with_one_path_are_refused():
    run_command("cv golf.csv --predictions ./r.json --save r.json", exit_code=2)
    assert not Path("r.json").exists()
