from pathlib import Path

import pytest

from tests.support import (
    GOLF,
    predict_classes,
    run_command,
    run_shell,
    train_table,
    write_columns,
    write_file,
)
from treecli.io import csv_writer, source


def test_columns_are_matched_by_name():
    train_table("golf.csv")
    assert predict_classes(
        "extra,VIENTO,humedad,día / 1,fuerte,alta,lluvioso / 2,fuerte,alta,NUBLADO"
    ) == ["no", "si"]
    assert (
        'no column "Viento"'
        in run_command("predict", write_file("Día,Humedad / Soleado,alta"), exit_code=1).stderr
    )


def test_header_only_input_gives_header_only_output():
    train_table("golf.csv")
    assert (
        run_command("predict", write_file("Día,Humedad,Viento")).stdout
        == "Día,Humedad,Viento,prediction\n"
    )


def test_column_name_conflict_suggests_column_option():
    train_table("golf.csv")
    run_command("predict golf.csv --proba -o scored.csv")
    assert "--column" in run_command("predict scored.csv", exit_code=1).stderr
    assert list(run_command("predict scored.csv --proba --column again").rows[0])[-3:] == [
        "again",
        "again_p_no",
        "again_p_si",
    ]


def test_single_column_with_decimal_commas_is_not_split():
    train_table("manzanas.csv")
    assert (
        run_command("predict", write_file("días / 1,5 / 19,25")).stdout
        == "días;prediction\n1,5;no añeja\n19,25;añeja\n"
    )


def test_single_leaf_tree_requires_no_columns():
    train_table("x,y / 1,a / 2,a")
    assert predict_classes("other / p / q") == ["a", "a"]


def test_failure_preserves_existing_output():
    train_table("manzanas.csv")
    write_file("old", "out.csv")
    error = run_command(
        "predict -o out.csv", write_file("días,n / 1,1 / 12k,2"), exit_code=1
    ).stderr
    assert 'line 3: "12k" in column "días" is not a number' in error
    assert Path("out.csv").read_text() == "old\n"


@pytest.mark.parametrize(
    ("early_cell", "late_cell", "option"),
    [("1.234", "1.234,5", "--decimal"), ("03/01/2027", "01/25/2027", "--date-format")],
)
def test_format_conflict_in_later_block_is_an_error(monkeypatch, early_cell, late_cell, option):
    train_table(
        "x,y / 1.5,a / 9.5,b" if option == "--decimal" else "x,y / 04/01/2027,a / 24/01/2027,b"
    )
    monkeypatch.setattr(source, "BLOCK_BYTES", 256)
    table = write_columns({"x": [early_cell] * 400 + [late_cell] * 100, "n": [1] * 500})
    assert option in run_command("predict", table, exit_code=1).stderr


def test_predict_failure_midstream_fails_gate():
    train_table("manzanas.csv")
    write_file("días,estado\n" + "1.5,no añeja\n" * 700_000 + "12k,añeja\n")
    result = run_shell(
        "set +o pipefail; treecli predict t.csv | treecli report --fail-under accuracy=0.5",
        exit_code=1,
    )
    assert '"12k"' in result.stderr
    assert result.stdout == ""


def test_last_row_named_total_without_sums_is_data():
    train_table("firm,x,y / Repsol,1,a / Repsol,1,a / Total,1,b / Total,1,b")
    assert predict_classes("firm,x / Repsol,1 / Total,") == ["a", "b"]


@pytest.mark.parametrize("command", ["predict golf.csv -o", "cv golf.csv --predictions"])
def test_csv_output_with_xls_extension_is_rejected(command):
    train_table("golf.csv")
    assert ".csv" in run_command(f"{command} scored.xls", exit_code=2).stderr
    assert not Path("scored.xls").exists()


@pytest.mark.parametrize("command", ["predict", "report"])
def test_model_and_table_mismatch_names_model_path(command):
    train_table("golf.csv")
    error = run_command(f"{command} clientes.csv", exit_code=1).stderr
    assert "tree.json" in error
    assert "--model" in error


@pytest.mark.parametrize("typo_count", [1, 2, 90])
def test_few_cells_do_not_override_model_decimal_mark(typo_count):
    train_table(write_columns({"x": ["1,200", "9,100", "7,250.50"], "y": "abb"}))
    cells = ["7,50"] * typo_count + ["8,000"] * (1000 - typo_count)
    error = run_command("predict", write_columns({"x": cells, "n": [1] * 1000}), exit_code=1).stderr
    assert 'line 2: "7,50"' in error
    assert "--decimal" in error


def test_typo_in_another_column_does_not_override_model_decimal_mark():
    train_table(write_columns({"x": ["1,200", "9,100", "7,250.50"], "z": [1, 1, 1], "y": "abb"}))
    table = write_columns({"x": ["8,000"] * 100, "z": ["7,50"] + ["1"] * 99}, "new.csv")
    assert predict_classes(table) == ["b"] * 100


def test_file_consistently_in_other_decimal_style_is_read():
    train_table(write_columns({"x": ["1,200", "9,100", "7,250.50"], "y": "abb"}))
    table = write_columns({"x": ["8.000", "7.250,50", "1.100,25"], "n": "123"}, "new.csv")
    assert predict_classes(table) == ["b", "b", "a"]


def test_one_cell_does_not_override_model_date_order():
    train_table("x,y / 04/01/2027,a / 24/06/2027,b")
    table = write_file("x / 01/12/2027 / 02/11/2027 / 03/10/2027 / 05/13/2027")
    error = run_command("predict", table, exit_code=1).stderr
    assert 'line 5: "05/13/2027"' in error
    assert "--date-format" in error


@pytest.mark.parametrize(("trained_unit", "cell"), [("€", "¥900"), ("€", "9 %"), ("%", "$9")])
def test_unit_mismatch_with_training_is_an_error(trained_unit, cell):
    train_table(f"x,y / 5 {trained_unit},a / 50 {trained_unit},b")
    error = run_command("predict", write_file(f"x,n / {cell},1"), exit_code=1).stderr
    assert f"has the unit {cell.strip('0 9')}, but the training values had {trained_unit}" in error
    assert predict_classes(
        f"x,n / 7,1 / 60 {trained_unit},1" if trained_unit == "€" else "x / 7 / 60"
    ) == ["a", "b"]


def test_integer_codes_match_their_float_spelling():
    train_table("x,y / 1,a / 2,b / 2,b / 01,c", "--categorical x")
    assert predict_classes("x / 1.0 / 2.0 / 01") == ["a", "b", "c"]


def test_repeated_letter_codes_are_case_sensitive():
    train_table("x,y / AA,a / BB,b / BB,b")
    assert predict_classes("x / AA / aa") == ["a", "b"]


@pytest.mark.parametrize("command", ["predict new.csv -o", "cv new.csv -m tree.json --predictions"])
@pytest.mark.parametrize("training_table", ["golf.csv", "moved.csv"])
def test_training_table_is_overwritten_only_with_force(command, training_table):
    train_table("golf.csv")
    write_file(GOLF, "new.csv")
    Path("golf.csv").rename(training_table)
    assert "training table" in run_command(command, training_table, exit_code=1).stderr
    assert Path(training_table).read_text() == GOLF
    run_command(command, training_table, "--force")
    assert "prediction" in Path(training_table).read_text()


def test_wide_output_is_rendered_in_bounded_chunks(monkeypatch):
    train_table("clientes.csv")
    expected = run_command("predict clientes.csv --proba --explain").stdout_bytes
    monkeypatch.setattr(csv_writer, "MAX_RENDERED_BYTES", 1000)
    assert run_command("predict clientes.csv --proba --explain").stdout_bytes == expected
