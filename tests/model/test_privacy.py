"""Files hold no values of an untested column that could identify its rows."""

from pathlib import Path

import pytest

from tests.support import read_model_json, run_command, train_table, write_columns


def write_customer_table(row_count, person_count):
    person_ids = [index % person_count for index in range(row_count)]
    emails = [f"person{person}@example.com" for person in person_ids]
    emails[0] = emails[0].upper()
    labels = ["high" if index >= row_count / 2 else "low" for index in range(row_count)]
    return write_columns({"email": emails, "spend": range(5, row_count + 5), "y": labels})


@pytest.mark.parametrize(("row_count", "person_count"), [(6, 3), (40, 20), (600, 60)])
def test_files_omit_values_of_untested_column(row_count, person_count):
    summary = train_table(write_customer_table(row_count, person_count))
    assert {node.get("attribute") for node in summary["nodes"]} == {"spend", None}
    run_command("cv -k 2 --save r.json --save r.md --save r.html")
    exports = [f"t.{extension}" for extension in ("html", "sql", "py", "pmml", "dot", "txt")]
    for name in exports:
        run_command("export -o", name)
    for name in "tree.json", "r.json", "r.md", "r.html", *exports:
        assert "example.com" not in Path(name).read_text().lower(), name


def test_values_are_restored_for_an_edit_and_dropped_with_the_split():
    train_table(write_customer_table(6, 3))
    assert "person1@example.com" in run_command("show --gains").stdout
    run_command("edit --node 0 --split email")
    assert len(read_model_json()["attributes"][0]["values"]) == 3
    run_command("edit --node 0 --leaf")
    assert "example.com" not in Path("tree.json").read_text().lower()


def test_few_frequent_values_of_untested_column_are_kept():
    train_table("golf.csv")
    assert read_model_json()["attributes"][1]["values"] == ["caliente", "fría", "templada"]


@pytest.mark.parametrize("command", ["cv", "report"])
def test_saved_report_names_files_without_directories(command):
    Path("private").mkdir()
    Path("golf.csv").rename("private/golf.csv")
    run_command("train private/golf.csv -o private/m.json")
    run_command(f"{command} -m private/m.json --save r.html --save r.md")
    for name in "r.html", "r.md":
        assert "golf.csv" in Path(name).read_text()
        assert "private" not in Path(name).read_text()


def test_frequencies_do_not_make_a_column_public():
    columns = {"email": [f"p{row % 10}@example.com" for row in range(20)], "count": [50] * 20}
    table = write_columns({**columns, "spend": range(5, 25), "y": ["low"] * 10 + ["high"] * 10})
    train_table(table, "--weight count")
    assert "example.com" not in Path("tree.json").read_text()


def test_saved_report_numbers_identifying_folds():
    run_command("cv --fold-column email --save r.json", write_customer_table(40, 20))
    assert "example.com" not in Path("r.json").read_text().lower()


def test_note_on_unseen_values_quotes_no_identifying_value():
    emails = [f"p{row % 20}@example.com" for row in range(400)]
    train_table(write_columns({"email": emails, "y": ["low", "high"] * 200}))
    write_columns({"email": ["new@example.com", *emails[1:]], "y": ["low", "high"] * 200}, "n.csv")
    [note] = run_command("report n.csv --json").json["notes"]
    assert '1 row in "email"' in note
    assert "example.com" not in note
