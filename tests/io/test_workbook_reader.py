import zipfile
from datetime import datetime

import openpyxl
import pytest
import xlsxwriter

from tests.io.formats import write_xlsx
from tests.support import read_model_json, run_command

ROWS = [["x", "y"], [1, "p"], [1, "p"], [3, "q"], [3, "q"]]


def train_column(cells):
    """Train on a column whose first half is one class, and return its kind and the root."""
    labels = "p" * (len(cells) // 2) + "q" * (len(cells) // 2)
    path = write_xlsx([["x", "y"], *zip(cells, labels, strict=True)])
    summary = run_command("train --json", path).json
    return summary["attributes"]["x"], read_model_json()["nodes"][0]


def test_several_sheets_need_a_name():
    path = write_xlsx(ROWS, Vacía=[], Notas=[["a", "b"], [1, "r"], [2, "r"]])
    assert (
        '"Datos", "Notas". Name one with --sheet' in run_command("train", path, exit_code=1).stderr
    )
    assert 'mean "Notas"' in run_command("train --sheet Nota", path, exit_code=1).stderr
    assert run_command("train --sheet notas --json", path).json["classes"] == ["r"]
    assert run_command("report --json").json["rows"] == 2


def test_titles_and_totals_are_skipped():
    rows = [[], ["Ventas"], [], ["x\n(kg)", 2027, "y"], *([x, x, y] for x, y in ROWS[1:])]
    path = write_xlsx([[None, *row] for row in [*rows, [], [8, 8, "Total"]]])
    summary = run_command("train --json", path).json
    assert (summary["rows"], list(summary["attributes"])) == (4, ["x\n(kg)", "2027"])
    assert "line 2 (above the header)" in summary["notes"][0]
    assert "line 10 (totals)" in summary["notes"][0]


@pytest.mark.parametrize(
    ("cells", "kind", "threshold"),
    [
        (["1", "1", "3", "3"], "numeric", 2),
        ([1.125, "1,5", "2,5", 3.125], "numeric", 2),
        ([1.125, 1.125, "N/A", 2.875], "numeric", 2),
        ([1, 1, "#DIV/0!", 3], "numeric", 2),
        (["007", 7, 7, 8, 8, 8], "categorical", None),
        (
            [datetime(2027, 1, 4, 9)] * 2 + [datetime(2027, 1, 4, 11)] * 2,
            "date",
            "2027-01-04 10:00:00",
        ),
    ],
)
def test_cell_types(cells, kind, threshold):
    inferred_kind, root = train_column(cells)
    assert (inferred_kind, root.get("threshold")) == (kind, threshold)


def test_formula_gives_cached_value():
    with xlsxwriter.Workbook("t.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ROWS[0])
        for row, (value, label) in enumerate(ROWS[1:], 1):
            sheet.write_formula(row, 0, f"={value}*10", None, value * 10)
            sheet.write(row, 1, label)
    run_command("train t.xlsx")
    assert read_model_json()["nodes"][0]["threshold"] == 20


def test_error_names_sheet_and_cell():
    run_command("train", write_xlsx(ROWS))
    path = write_xlsx([[], *([None, *row] for row in [*ROWS, ["12k", "p"]])], "new.xlsx")
    assert (
        'new.xlsx, sheet "Datos", cell B7: "12k"'
        in run_command("predict", path, exit_code=1).stderr
    )


def test_sparse_sheet_is_refused():
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = workbook.active["XFD1048576"] = 1
    workbook.save("t.xlsx")
    assert "far from the table" in run_command("train t.xlsx", exit_code=1).stderr


def test_archive_over_size_limit_is_refused():
    with zipfile.ZipFile(write_xlsx(ROWS), "a") as archive:
        archive.writestr("padding.xml", b"")
        archive.getinfo("padding.xml").file_size = 2 * 10**9
    assert "expands past the limit" in run_command("train t.xlsx", exit_code=1).stderr


def test_plain_archive_is_refused():
    with zipfile.ZipFile("t.zip", "w") as archive:
        archive.write("golf.csv")
    assert "Extract the table" in run_command("train t.zip", exit_code=1).stderr
