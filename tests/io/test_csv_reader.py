"""CSV dialects and layouts give the same tree, and malformed files give a specific error."""

import gzip
import unicodedata

import pytest

from tests.support import (
    GOLF,
    make_noisy_columns,
    predict_classes,
    run_command,
    run_shell,
    train_table,
    write_columns,
    write_file,
)
from treecli.io import source

HEADER, *LINES = GOLF.splitlines()
SEMICOLON_GOLF = GOLF.replace(",", ";")


def transform_lines(transform):
    return "".join(transform(line) + "\n" for line in GOLF.splitlines())


GOLF_VARIANTS = {
    "semicolons": SEMICOLON_GOLF,
    "tabs": GOLF.replace(",", "\t"),
    "bars": GOLF.replace(",", "|"),
    "sep line": "sep=;\n" + SEMICOLON_GOLF,
    "CRLF": GOLF.replace("\n", "\r\n"),
    "CR": GOLF.replace("\n", "\r"),
    "no last line end": GOLF.rstrip().encode(),
    "gzip": gzip.compress(GOLF.encode()),
    "BOM": GOLF.encode("utf-8-sig"),
    "UTF-16": GOLF.replace(",", "\t").encode("utf-16"),
    "UTF-16 big-endian": ("\ufeff" + GOLF).encode("utf-16-be"),
    "Windows-1252": SEMICOLON_GOLF.encode("cp1252"),
    "decomposed accents": unicodedata.normalize("NFD", GOLF),
    "title": "Partidos de golf, enero\n\n" + SEMICOLON_GOLF,
    "padded title": "Partidos;;;;\n;;;;\n" + SEMICOLON_GOLF,
    "export details": "Informe,Golf,,,\nFecha,2027-01-04,,,\n" + GOLF,
    "group names": "Tiempo,,Aire,,\n" + GOLF,
    "blank lines": GOLF.replace("no\n", "no\n\n  \n") + ",,,,\n,,\n",
    "trailing separator": transform_lines(lambda line: line + ","),
    "trailing separator on rows": "\n".join([HEADER, *(line + "," for line in LINES)]),
    "trailing separator on header": "\n".join([HEADER + ",", *LINES]),
    "index": "\n".join(["," + HEADER, *(f"{n},{line}" for n, line in enumerate(LINES))]),
    "total row": GOLF + "Total,14,,,\n",
    "total row with dashes, and a footnote": GOLF + "TOTAL,14,-,-,-\nFuente: el club\n",
    "full title": "Informe,Golf,Enero,Club,2027\n\n" + GOLF,
    "header again": "\n".join([HEADER, *LINES[:7], HEADER, *LINES[7:]]),
    "quoted": transform_lines(lambda line: '"' + line.replace(",", '","') + '"'),
    "spaced and quoted": transform_lines(lambda line: '"' + line.replace(",", '" , "') + '"'),
    "spaces and case": GOLF.replace("Soleado", " soleado", 1)
    .replace("Soleado", "SOLEADO\xa0", 1)
    .replace("si\n", "SI\n", 2),
    "code fence": f"```csv\n{GOLF}```\n",
}


@pytest.mark.parametrize("variant", GOLF_VARIANTS)
def test_csv_variant_gives_same_tree(variant):
    expected_nodes = train_table("golf.csv")["nodes"]
    assert train_table(GOLF_VARIANTS[variant])["nodes"] == expected_nodes
    report = run_command("report t.csv --json").json
    assert (report["rows"], report["accuracy"]) == (14, 1)
    run_command("predict t.csv -o scored.csv")
    assert run_command("report scored.csv --json").json["confusion"] == report["confusion"]


def test_skipped_lines_are_reported():
    notes = train_table("Título\n\n" + GOLF + ",,,,\nTotal,14,,,\n")["notes"]
    assert notes == ["Skipped line 1 (above the header); line 18 (blank); line 19 (totals)."]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b,y / 1,2,x / 1,2,3,x / 4,5,z", "line 3: this row has 4 cells"),
        ("a,b,y / 1,2,3,x / 1,2,x / 4,5,z", "line 2: this row has 4 cells"),
        ("a,b,y / 1,2,x / 1,x / 4,5,z", "line 3: this row has 2 cells"),
        ("a,y / 1,5,x / 2,5,z / 3,5,x", "line 2: this row has 3 cells"),
        ('a,y / "two\nlines",x /  / p,q,r', "line 5: this row has 3 cells"),
        ('a,y / 1,x / 2,"z / 3,x / 4,z', "line 3: a quote opens here and is never closed"),
        ('a,y / 1,x / 2,"z / 3,x / 4,"z" / 5,x', "line 3: a quote opens here and is never closed"),
        ("y,a,y / 1,2,x", 'columns 1 and 3 are both named "y"'),
        ("5.1,3.5,setosa / 4.9,3.0,setosa", "--no-header"),
        (b"", "is empty"),
        ("a,y", "a header but no rows"),
        (b"PK\x03\x04" + bytes(50), "cannot be read as a workbook"),
        (bytes(range(128)) * 20, "binary"),
        (gzip.compress(GOLF.encode())[:-20], "truncated"),
        ("y / a / b", "no attribute"),
        (",".join(f"c{n}" for n in range(20_001)) + "\n", "limit of 20,000"),
        (b'a,y\n"' + b"x" * 17_000_000, "line 2: this row is over the limit"),
    ],
    ids=lambda part: str(part)[:40],
)
def test_malformed_file_is_reported(content, message):
    assert message in run_command("train", write_file(content), exit_code=1).stderr


def test_directory_and_missing_example_are_reported():
    assert "is a directory" in run_command("train .", exit_code=1).stderr
    assert "treecli example golf" in run_command("train elsewhere/golf.csv", exit_code=1).stderr


def test_no_header_numbers_columns_and_applies_to_predict():
    summary = train_table("5.1,3.5,setosa / 4.9,3.0,setosa / 7,3.2,other", "--no-header")
    assert (summary["target"], summary["rows"], list(summary["attributes"])) == ("3", 3, ["1", "2"])
    assert predict_classes("5,3.1 / 7.5,3.1") == ["setosa", "other"]


def test_numeric_column_names_are_detected_or_forced_as_header():
    assert list(train_table("2026,2027,y / 1,2,a / 3,4,b")["attributes"]) == ["2026", "2027"]
    assert train_table("1,a / 2,a / 3,b", "--header")["target"] == "a"


def test_similar_column_names_are_distinct():
    assert list(train_table("a b,a_b,y / 1,2,x / 3,4,z")["attributes"]) == ["a b", "a_b"]


def test_quote_inside_unquoted_cell_is_literal():
    summary = train_table('size,y / 5" disk,a / "Big" Joe,b / 5" disk,a / "a,""b""",c')
    values = [branch["values"][0] for branch in summary["nodes"][0]["branches"]]
    assert values == ['"Big" Joe', '5" disk', 'a,"b"']


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("block_bytes", [64, 100, 256])
def test_result_is_independent_of_block_size_with_late_non_ascii_text(
    monkeypatch, encoding, block_bytes
):
    columns = make_noisy_columns(300)
    columns["kind"] = [
        kind if n < 150 else f'"{kind}",\r\nñá' for n, kind in enumerate(columns["kind"])
    ]
    expected_nodes = train_table(write_columns(columns), "--no-prune")["nodes"]
    expected_output = run_command("predict t.csv").stdout
    with open("t.csv", encoding="utf-8", newline="") as file:  # noqa: PTH123
        write_file(file.read().encode(encoding))
    monkeypatch.setattr(source, "BLOCK_BYTES", block_bytes)
    assert train_table("t.csv", "--no-prune")["nodes"] == expected_nodes
    assert run_command("predict t.csv").stdout_bytes.decode(encoding) == expected_output


def test_mixed_encoding_error_has_line_number(monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 64)
    table = write_file(GOLF.encode() + "nublado,fría,alta,débil,si\n".encode("cp1252"))
    error = run_command("train", table, exit_code=1).stderr
    assert "line 16" in error
    assert "--encoding" in error


def test_encoding_and_separator_options_are_applied():
    expected_nodes = train_table("golf.csv")["nodes"]
    assert (
        train_table(GOLF.replace(",", ":").encode("cp850"), "--encoding cp850 --separator :")[
            "nodes"
        ]
        == expected_nodes
    )


@pytest.mark.parametrize("block_bytes", [32, 1 << 22])
@pytest.mark.parametrize("newline", ["", "\n"])
@pytest.mark.parametrize(
    ("footer_row", "row_count"),
    [
        ("Total,132,", 6),
        ("Total,132,2", 6),
        ("Total enero,132,0.33", 6),
        ("Fuente: INE", 6),
        ("Total,132,\n\nFuente: INE", 6),
        ("Total,12,", 7),
        ("Total,132,1", 7),
    ],
)
def test_footer_row_is_skipped_only_if_it_holds_column_totals(
    monkeypatch, footer_row, row_count, newline, block_bytes
):
    rows = "firm,x,y\nA,10,0\nB,20,0\nC,30,1\nA,12,0\nB,20,0\nC,40,1\n"
    train_table(rows)
    monkeypatch.setattr(source, "BLOCK_BYTES", block_bytes)
    assert len(predict_classes(write_file((rows + footer_row + newline).encode()))) == row_count


def test_totals_row_in_stream_is_verified_or_rejected():
    train_table("firm,x,y / A,10,p / B,20,q")
    assert len(run_shell("(cat t.csv; echo Total,30,) | treecli predict").rows) == 2
    long_stream = "(cat t.csv; yes A,1,p | head -n 7000000 || true; echo Total,30,)"
    result = run_shell(f"{long_stream} | treecli predict > /dev/null", exit_code=1)
    assert "could be data or totals" in result.stderr
