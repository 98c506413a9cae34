"""Text tables as people save or type them give the clean table's result, or a specific error."""

import pytest

from tests.support import GOLF, predict_classes, run_command, train_table, write_file
from treecli.io import source
from treecli.names import match_name

ROWS = [
    ["sky", "age", "play"],
    ["sun", "31", "no"],
    ["rain", "45", "yes"],
    ["sun", "52", "no"],
    ["rain", "28", "yes"],
    ["fog", "33", "yes"],
    ["fog", "60", "no"],
]


def format_rows(template, rows=ROWS):
    return "".join(template.format(*row) + "\n" for row in rows)


def insert_after_header(text, inserted):
    return text.replace("\n", f"\n{inserted}\n", 1)


def format_r_table(separator):
    header = separator.join(f'"{name}"' for name in ROWS[0])
    template = separator.join(['"r{1}"', '"{0}"', "{1}", '"{2}"'])
    return f"{header}\n{format_rows(template, ROWS[1:])}"


CLEAN = format_rows("{},{},{}")
MARKDOWN = insert_after_header(format_rows("| {} | {} | {} |"), "|---|--:|:-:|")
BORDER = "+-----+-----+------+"
IMPORT_IDS = ",".join(['"{""ImportId"":""QID1""}"'] * 3)
VARIANTS = {
    "spaces": (format_rows("{} {} {}"), ""),
    "aligned": (format_rows("  {:8}{:>4}   {:6}"), ""),
    "aligned with a tab": (format_rows("{:8}{}\t{}"), ""),
    "aligned with a title and a rule": (
        "Table 1: the days of January\n\n"
        + insert_after_header(format_rows("{:8}{:5}{}"), "---  ---  ----"),
        "",
    ),
    "space option": (format_rows("{}   {} {}"), "--separator space"),
    "Markdown": (MARKDOWN, ""),
    "Markdown with a title": (f"# Days, in January\n\n{MARKDOWN}", ""),
    "Markdown with emphasis and prose": (MARKDOWN.replace("sky", "**sky**") + "\nThe end.", ""),
    "Markdown without outer bars": (insert_after_header(format_rows("{} | {} | {}"), "-|-|-"), ""),
    "grid": (
        f"{BORDER}\n{insert_after_header(format_rows('| {} | {} | {} |'), BORDER)}{BORDER}\n",
        "",
    ),
    "R with commas": (format_r_table(","), ""),
    "R with spaces": (format_r_table(" "), ""),
    "Qualtrics": (insert_after_header(CLEAN, f'"Sky,\ntoday?",Age?,Play?\n{IMPORT_IDS}'), ""),
    "Orange": (insert_after_header(format_rows("{}\t{}\t{}"), "d\tc\td\n\t\tclass"), ""),
    "Orange without flags": (insert_after_header(format_rows("{}\t{}\t{}"), "d\tc\td\n\t\t"), ""),
    "skipped rows": (insert_after_header(CLEAN, "kind,years,\nx,y"), "--skip-rows 2"),
    "header row": (f"X1,X2,Y\n{CLEAN}", "--header-row 2"),
    "single quotes": (format_rows("'{}',{}, '{}'"), '--quote "\'"'),
    "concatenated": (
        "".join("\ufeff" + format_rows('"{}",{},{}', ROWS[:1] + p) for p in (ROWS[1:4], ROWS[4:])),
        "",
    ),
    "subtotals": (
        format_rows("{},{},{}", [*ROWS[:3], ["", 76, "TOTAL"], *ROWS[3:], ["", 173, "TOTAL"]])
        + "Grand total,249,\nSource: the club\n",
        "",
    ),
    "subtotal of one row": (CLEAN.replace("rain,45", ",31,Subtotal\nrain,45"), ""),
    "full width": (CLEAN.replace("52,no", "５２．０,ｎｏ").replace("rain,28", "ｒａｉｎ,28"), ""),
    "sep line": ("sep=;\n" + format_rows("{};{};{}"), ""),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variant_gives_clean_result_in_every_command(variant):
    content, options = VARIANTS[variant]
    expected_nodes = train_table(CLEAN)["nodes"]
    assert train_table(content, options)["nodes"] == expected_nodes
    assert run_command(f"report t.csv --json {options}").json["rows"] == 6
    assert run_command(f"cv t.csv --folds 2 --json {options}").json["rows"] == 6
    run_command(f"predict t.csv --proba --explain -o scored.csv {options}")
    report = run_command("report scored.csv --json").json
    assert (report["rows"], report["accuracy"]) == (6, 1)


DITTO_MARKS = 'note,x,y / late,1,p / ",2,p / ok,3,p / ok,7,q / ",8,q / late,9,q'
NO_HEADER = "red,small,yes / red,big,no / blue,small,yes / red,small,yes / blue,big,no"
SURVEY = "RespondentID,Car?,Bike? / ,Response,Response / 901,Yes,No / 902,No,No / 903,No,Yes"


@pytest.mark.parametrize(
    ("content", "line", "option"),
    [
        (DITTO_MARKS, 3, "--quote none"),
        ('x,y,note / 1,p,ok / 2,p," / 3,q," / 4,q,ok', 3, "--quote none"),
        ('note,y / late,p / ",q / ok,p', 3, "--quote none"),
        (SURVEY, 2, "--skip-rows 1"),
        ("Q1,Q2 / Car?,Bike? / Yes,No / No,Yes", 2, "--skip-rows 1"),
        ("mass,y / kg, / 1,a / 2,b / 3,a", 2, "--skip-rows 1"),
        (",X1,Y / ID,limit,late / 1,500,0 / 2,700,1", 2, "--header-row 2"),
        ('a;b;y / u;1;p / ";";p / v;3;q', 3, "--quote none"),
        ("Id,Own?,,Buy? / ,Car,Bike,Response / 1,Car,,Yes / 2,,Bike,No", 2, "--skip-rows 1"),
        ("sky,y / sun,no /  / rain,maybe" + " / fog,yes" * 6, 4, "--header-row 1"),
        ("Day Sky Play Tennis / D1 sun no / D2 rain yes", 2, "has 3 cells"),
        (NO_HEADER, 1, "--no-header"),
        ("ana,yes / luis,no / eva,yes", 1, "--no-header"),
        ("x,y / 1,a / 2,b / y,x / a,3", 4, "--header"),
        ("y,x,y / a,1,b / b,2,a", 1, "both named"),
    ],
)
def test_ambiguous_table_stops_with_line_and_option(content, line, option):
    error = run_command("train", write_file(content), exit_code=1).stderr
    assert f"line {line}:" in error
    assert option in error


@pytest.mark.parametrize(
    ("content", "options", "row_count"),
    [
        (DITTO_MARKS, "--quote none", 6),
        (DITTO_MARKS, "--quote '\"'", 3),
        ('address,y / "Main St, 2\nLeeds",p / York,q', "", 2),
        (SURVEY, "--skip-rows 1", 3),
        (SURVEY, "--skip-rows 0", 4),
        (NO_HEADER, "--no-header", 5),
        (NO_HEADER, "--header", 4),
        ("text,spam / hi,ham / buy,spam / bye,ham", "", 3),
        ("firm,x,y / A,10,p / B,20,q / Total,12,p / C,5,q", "", 4),
        ("sky,temp,play / sun,hot,no /  / rain,cold,maybe" + " / sun,mild,yes" * 6, "", 8),
        ("sky     Play Tennis / light rain  no / sun     of course", "", 2),
        ("x;y / 1;a / 3;b / 4;TOTAL /  / x;y / 5;a / 7;b / 12;TOTAL", "", 4),
        ('"Report / x,y / 1,a / 2,b', "--header-row 2", 2),
        ("x;y / ２．３;a / 4;b", "", 2),
        ("x y / 1,5 a / 2,5 b", "", 2),
    ],
)
def test_no_data_row_is_dropped(content, options, row_count):
    assert train_table(content, options)["rows"] == row_count


@pytest.mark.parametrize("options", ["--header-row 0", "--header-row 2 --no-header", "--quote ab"])
def test_invalid_option_is_a_usage_error(options):
    run_command(f"train golf.csv {options}", exit_code=2)


def test_header_row_beyond_the_file_is_reported():
    assert "--header-row" in run_command("train golf.csv --header-row 99", exit_code=1).stderr


@pytest.mark.parametrize("variant", ["spaces", "Markdown", "single quotes"])
def test_converted_dialect_is_independent_of_block_size(monkeypatch, variant):
    content, options = VARIANTS[variant]
    content += "".join(content.splitlines(keepends=True)[-6:]) * 20
    expected_nodes = train_table(content, options)["nodes"]
    monkeypatch.setattr(source, "BLOCK_BYTES", 101)
    assert train_table(content, options)["nodes"] == expected_nodes


def test_subtotals_are_found_across_blocks(monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 64)
    summary = train_table("city;cost;region" + " / A;10;N / C;30,5;S / ;40,5;TOTAL" * 30)
    assert summary["rows"] == 60


def test_orange_declarations_give_target_kinds_and_metadata():
    summary = train_table("y\tcode\tname / d\td\ts / class\t\tmeta / a\t1\tp / b\t2\tp / a\t3\tq")
    assert (summary["target"], summary["attributes"]) == ("y", {"code": "categorical"})


def test_repeated_names_are_numbered():
    summary = train_table("¿Auto?,¿Cuál?,¿Moto?,¿Cuál?,y / si,a,no,b,p / no,c,si,d,q")
    assert list(summary["attributes"]) == ["¿Auto?", "¿Cuál?", "¿Moto?", "¿Cuál? (2)"]
    assert "¿Cuál? (2)" in summary["notes"][0]
    assert run_command("predict t.csv").stdout.startswith("¿Auto?,¿Cuál?,¿Moto?,¿Cuál?,y,")
    assert "both named" in run_command("train t.csv -t ¿Cuál? --force", exit_code=1).stderr


def test_disjoint_classes_stop_report():
    table = write_file("y,p / True,1 / False,0")
    error = run_command("report --actual y --predicted p", table, exit_code=1).stderr
    assert "no class in common" in error


def test_predict_keeps_separator_line():
    train_table(VARIANTS["sep line"][0])
    assert run_command("predict t.csv").stdout.startswith("sep=;\nsky;age;play;prediction\n")


def test_column_name_matches_across_word_separators():
    train_table("gasto_medio,y / 1,a / 9,b")
    assert predict_classes("Gasto Medio / 2 / 8") == ["a", "b"]
    assert match_name("a_b", ["a b", "A.B"]) is None
    assert match_name("1.5", ["15", "1-5"]) is None


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_appended_windows_row_stops_at_its_line(encoding):
    content = "Día,y\nLeón,a\nSoria,b\n".encode(encoding) + "León,b\n".encode("cp1252")
    assert "line 4:" in run_command("train", write_file(content), exit_code=1).stderr


@pytest.mark.parametrize(
    ("encoding", "newline"), [("windows-1252", "\r\n"), ("macroman", "\r"), ("utf-16", "\n")]
)
def test_train_names_detected_encoding(encoding, newline):
    expected = train_table("golf.csv")
    summary = train_table(GOLF.replace("\n", newline).encode(encoding))
    assert summary["nodes"] == expected["nodes"]
    assert not expected["notes"]
    assert encoding in summary["notes"][0]
