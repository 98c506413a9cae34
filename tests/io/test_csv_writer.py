from pathlib import Path

import pytest

from tests.support import run_command, train_table, write_columns, write_file
from treecli.io import source


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16"])
def test_predict_preserves_cells_dialect_and_encoding(encoding):
    train_table("días;estado / 1,5;no añeja / 9,25;añeja")
    table = write_file('días;nota\r\n 01,50 ;"a;\n€"\r\n'.encode(encoding))
    expected = 'días;nota;prediction;p_añeja;p_no añeja\r\n 01,50 ;"a;\n€";no añeja;0,0;1,0\r\n'
    assert run_command("predict --proba", table).stdout_bytes == expected.encode(encoding)
    run_command("predict --proba -o out.csv", table)
    assert Path("out.csv").read_bytes() == expected.encode(encoding)


FORMULAS = [
    "=1+1",
    " =A1",
    "+SUM(A1)",
    "-2+3|cmd",
    "@A1!B2",
    '=HYPERLINK("x","y")',
    "-1,5+cmd|x",
    "+A1",
    "-2+3",
    "-2*3",
    "@A1",
    "+E5",
    "+1-555-0100",
]
NON_FORMULAS = [
    "-",
    "+",
    "-1",
    "+ve",
    "+34 600",
    "+34 (91) 555",
    "a=b",
    "@home",
    "x (y)!",
    "-1e+5",
    "-5 km",
    "-1.234,5 €",
]


def test_formulas_are_escaped_on_write_and_unescaped_on_read():
    cells = FORMULAS + NON_FORMULAS
    classes = train_table(write_columns({"=x": cells, "y": cells}), "--categorical y")["classes"]
    run_command("predict t.csv -o scored.csv")
    rows = run_command("predict t.csv").rows
    assert [row["'=x"] for row in rows] == [f"'{cell}" for cell in FORMULAS] + NON_FORMULAS
    assert [row["prediction"] for row in rows] == [
        f"'{cell.strip()}" for cell in FORMULAS
    ] + NON_FORMULAS
    report = run_command("report scored.csv --json").json
    assert (report["classes"], report["accuracy"]) == (classes, 1)


def test_output_uses_encoding_detected_in_later_block(monkeypatch):
    train_table("x,y / 1,añeja / 9,otra")
    monkeypatch.setattr(source, "BLOCK_BYTES", 64)
    table = write_file("x,nota\n" + "1,ok\n" * 200 + "1,débil\n", encoding="cp1252")
    assert run_command("predict", table).stdout_bytes.decode("cp1252").count("añeja") == 201


def test_explanation_is_encodable_in_windows_1252():
    train_table(table := write_file("días;y / 1,5;a / 9,5;b", encoding="cp1252"))
    assert (
        run_command("predict --explain", table).stdout_bytes.decode("cp1252").splitlines()[1]
        == "1,5;a;a;días <= 5.5"
    )
