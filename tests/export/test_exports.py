import json
import os
import sys
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from tests.export import cases, conformance, engines
from tests.export.engines import ENGINES, SQL_ENGINES, RejectedCellError
from tests.support import (
    make_noisy_columns,
    read_model_json,
    read_rows,
    run_command,
    run_shell,
    train_table,
    write_columns,
)

# A directory of more tables to compare on, each with its target last.
EXTRA_TABLES = (
    sorted(Path(directory).resolve().glob("*.csv"))
    if (directory := os.environ.get("TREECLI_TEST_TABLES"))
    else []
)


@pytest.mark.parametrize("case", cases.CASES)
@pytest.mark.parametrize("engine", ENGINES)
def test_export_classes_equal_predict(engine, case):
    rows = cases.prepare_rows(case)
    expected = engines.get_predict_classes()
    assert engine.predict_classes(rows, typed=False) == expected
    assert engine.predict_classes(rows, typed=True) == expected


@pytest.mark.parametrize("table", [Path("clientes.csv"), *EXTRA_TABLES], ids=lambda path: path.stem)
@pytest.mark.parametrize("engine", ENGINES)
def test_export_classes_equal_predict_on_full_table(engine, table):
    """Half the rows are new to the tree, so some values are unseen."""
    rows = read_rows(table)
    train_table(write_columns({name: [row[name] for row in rows[::2]] for name in rows[0]}))
    assert engine.predict_classes(rows, typed=True) == engines.get_predict_classes(table)


def train_smoothed_tree():
    train_table(write_columns(make_noisy_columns(2000, missing=0.1)), "--max-leaves 30 --no-prune")
    assert read_model_json()["smoothing"] > 0
    return make_noisy_columns(200, seed=1, missing=0.1)


@pytest.mark.parametrize(
    "case",
    [
        cases.train_golf,
        train_smoothed_tree,
        cases.train_special_characters,
        cases.train_single_leaf,
    ],
)
@pytest.mark.parametrize("engine", ENGINES)
def test_export_probabilities_equal_predict(engine, case):
    if engine.family == "spark" and case is cases.train_special_characters:
        case()
        assert (
            "${" in run_command("export --format sql --dialect spark --proba", exit_code=1).stderr
        )
        return
    rows = cases.prepare_rows(case)
    classes, probabilities, leaves = zip(*engine.predict_probabilities(rows), strict=True)
    assert [*classes] == engines.get_predict_classes()
    tolerance = 1e-10 if engine.family == "pmml" else 0
    np.testing.assert_allclose(
        probabilities, engines.get_predict_probabilities(), rtol=0, atol=tolerance
    )
    if engine.family != "python":
        nodes = read_model_json()["nodes"]
        assert tuple(nodes[leaf]["class"] for leaf in leaves) == classes
        assert len({*zip(leaves, map(tuple, probabilities), strict=True)}) == len({*leaves})


def test_proba_is_usage_error_for_diagram():
    train_table("golf.csv")
    assert "--proba is for sql" in run_command("export --format dot --proba", exit_code=2).stderr


@pytest.mark.parametrize("engine", [*ENGINES, engines.SPARK_WITHOUT_ANSI])
def test_invalid_cell_outside_row_path_is_rejected(engine):
    train_table("kind,x,y / a,1,p / a,9,p / a,5,p / a,7,p / b,1,q / b,9,r", "--first-split kind")
    assert engine.predict_classes([{"kind": "a", "x": "1"}]) == ["p"]
    with pytest.raises(RejectedCellError, match="12k"):
        engine.predict_classes([{"kind": "a", "x": "12k"}])


@pytest.mark.parametrize("engine", ENGINES)
def test_double_is_not_parsed_in_training_format(engine):
    train_table("x;y / 100,5;a / 1.100,5;a / 2.000,5;b / 3.000,5;b / -999;c", "--missing -999")
    rows = [{"x": "2.125"}, {"x": "2500.5"}, {"x": "1e22"}, {"x": "-999"}, {"x": "nan"}]
    assert engine.predict_classes(rows, typed=True) == [*"abbcc"]


@pytest.mark.parametrize("engine", SQL_ENGINES)
def test_sql_accepts_decimal_point_and_small_percentage(engine):
    train_table("x;y / 10,5%;a / 80,5%;b")
    assert engine.predict_classes([{"x": "0.125"}, {"x": "80.5"}]) == ["a", "b"]


@pytest.mark.parametrize("engine", [*SQL_ENGINES[1:], *engines.POSTGRESQL_VARIANTS])
def test_sql_reads_date_and_timestamp_columns(engine):
    train_table("x,y / 2027-01-04,a / 2027-03-24,b")
    for type_name, value_type in ("DATE", date), ("TIMESTAMP", datetime):
        rows = [{"x": value_type(2027, 1, 12)}, {"x": value_type(2027, 12, 1)}]
        results = engine.select_added_columns(rows, {"x": type_name})
        assert [result["prediction"] for result in results] == ["a", "b"]


@pytest.mark.parametrize("engine", [*SQL_ENGINES[1:], *engines.POSTGRESQL_VARIANTS])
def test_sql_reads_time_column(engine):
    train_table("x,y / 08:15,a / 08:45,b / ,c")
    rows = [{"x": time(8, 29, 59, 999_999)}, {"x": time(8, 30)}, {"x": None}]
    results = engine.select_added_columns(rows, {"x": "TIME"})
    assert [result["prediction"] for result in results] == ["a", "b", "c"]


@pytest.mark.parametrize("engine", SQL_ENGINES[1:])
def test_sql_reads_date_column_for_year_month(engine):
    train_table("x,y / 2027-01,a / 2027-05,b")
    rows = [{"x": date(2027, 2, 28)}, {"x": date(2027, 3, 1)}]
    results = engine.select_added_columns(rows, {"x": "DATE"})
    assert [result["prediction"] for result in results] == ["a", "b"]


def test_python_reads_time_and_date_objects():
    train_table("x,z,y / 08:15,2027-01,a / 08:45,2027-01,b / 08:15,2027-05,c / 08:45,2027-05,d")
    predict = engines.PythonEngine().load_module()["predict"]
    assert predict({"x": time(8, 29, 59, 999_999), "z": date(2027, 3, 1)}) == "c"
    assert predict({"x": time(8, 30), "z": pd.Period("2027-02")}) == "b"


@pytest.mark.parametrize("engine", [engines.DUCKDB, engines.POSTGRESQL])
def test_sql_converts_timestamp_with_time_zone_to_utc(engine):
    train_table("x,y / 2027-01-04 10:00,a / 2027-01-04 12:00,b")
    rows = [{"x": "2027-01-04 12:00+05:30"}, {"x": "2027-01-04 10:00-02"}]
    assert engine.predict_classes(rows) == ["a", "b"]


def test_year_day_month_text_is_not_read_as_iso():
    train_table("x,y / 2027-14-01,a / 2027-24-06,b", "--date-format %Y-%d-%m")
    rows = [{"x": "2027-01-06"}]
    assert engines.PythonEngine().predict_classes(rows) == ["b"]
    with pytest.raises(RejectedCellError, match="use a date column"):
        engines.DuckDbEngine().predict_classes(rows)
    for format_name in "sql", "pmml":
        assert "year-day-month" in run_command(f"export --format {format_name}", exit_code=1).stderr


@pytest.mark.parametrize("engine", SQL_ENGINES)
def test_sql_output_names_differ_from_inputs_in_any_case(engine):
    train_table("Leaf,Prediction / 1,AA / 2,Aa", "--keep-case")
    rows, types = [{"Leaf": "2", "Prediction": "AA"}], {"Leaf": "TEXT", "Prediction": "TEXT"}
    assert engine.select_added_columns(rows, types) == [{"treecli_prediction": "Aa"}]
    assert engine.select_added_columns(rows, types, "--proba") == [
        {"treecli_prediction": "Aa", "p_AA": 0, "treecli_p_Aa": 1, "treecli_leaf": 2}
    ]
    assert '"treecli_prediction"' in run_command("export --format sql").stderr


@pytest.mark.parametrize("engine", [engines.POSTGRESQL, *engines.POSTGRESQL_VARIANTS])
def test_postgresql_finds_quoted_and_unquoted_columns(engine):
    train_table("Edad,AÑO,y / 20,a,p / 60,a,q / 20,b,r / 60,b,r")
    for names in ("Edad", "AÑO"), ("edad", "aÑo"), ("edad", "año"):
        rows = [dict(zip(names, values, strict=True)) for values in [(60, "a"), (20, "B")]]
        types = dict(zip(names, ["INTEGER", "TEXT"], strict=True))
        for options in "", "--proba":
            results = engine.select_added_columns(rows, types, options)
            assert [result["prediction"] for result in results] == ["q", "r"]
    with pytest.raises(Exception, match="the table has no column Edad"):
        engine.select_added_columns([{"AÑO": "a"}], {"AÑO": "TEXT"})


def test_python_accepts_numpy_and_pandas_values():
    engine = engines.PythonEngine()
    train_table("x,y / 1,a / 2,b / ,c", "--categorical x")
    values = [2.0, np.int64(2), np.float32(1), pd.NA, np.nan, None]
    assert engine.predict_classes([{"x": value} for value in values]) == [*"bbaccc"]
    train_table("x,y / 1.5,a / 9,b / ,c")
    values = [Decimal(9), np.float32(1), pd.NA]
    assert engine.predict_classes([{"x": value} for value in values]) == [*"bac"]
    train_table("x,y / 04/01/2027,a / 24/01/2027,b / ,c")
    values = [
        date(2027, 1, 2),
        datetime(2027, 2, 1, tzinfo=UTC),
        np.datetime64("2027-02-01"),
        pd.NaT,
    ]
    assert engine.predict_classes([{"x": value} for value in values]) == [*"abbc"]


def test_pmml_depth_is_independent_of_category_count():
    def measure_depth(element):
        return 1 + max(map(measure_depth, element), default=0)

    next(s for s in conformance.SCENARIOS if s.name == "accent_pairs").train_model()
    assert (
        5 < measure_depth(ElementTree.fromstring(run_command("export --format pmml").stdout)) < 30
    )


@pytest.mark.parametrize("format_name", ["dot", "mermaid", "sql", "python", "pmml"])
def test_export_omits_values_of_untested_attribute(format_name):
    train_table("x,colour,y / 1,magenta,a / 2,cyan,a / 8,magenta,b / 9,cyan,b")
    text = run_command(f"export --format {format_name}").stdout
    assert "x" in text
    assert "magenta" not in text


def test_exports_omit_invalidated_counts():
    cases.train_without_counts()
    for format_name in "dot", "mermaid":
        text = run_command(f"export --format {format_name}").stdout
        assert "Soleado" in text
        assert not any(part in text for part in (" row", "%", "#37;", "bgcolor"))
    assert "manual edit" in run_command("export --format sql --proba", exit_code=1).stderr
    pmml = run_command("export --format pmml").stdout
    assert not any(part in pmml for part in ("probability", "recordCount"))
    module, row = engines.PythonEngine().load_module(), read_rows("new.csv")[0]
    assert module["predict"](row) == engines.get_predict_classes()[0]
    with pytest.raises(RuntimeError, match="manual edit"):
        module["predict_proba"](row)


@pytest.mark.parametrize("engine", [engines.SQLITE, engines.JPMML])
def test_export_without_counts_equals_predict(engine):
    cases.train_without_counts()
    assert engine.predict_classes(read_rows("new.csv")) == engines.get_predict_classes()


def test_special_characters_are_escaped_in_diagrams_and_pmml():
    cases.train_special_characters()
    run_command("export -o tree.svg")
    texts = ElementTree.parse("tree.svg").iter("{http://www.w3.org/2000/svg}text")
    svg_text = (
        "".join("".join(text.itertext()) for text in texts).replace("\xa0", "").replace(" ", "")
    )
    for text in cases.SPECIAL_TEXTS:
        assert text.replace("\n", "\\n").replace(" ", "") in svg_text
    for line in run_command("export --format mermaid").stdout.splitlines():
        assert line.count('"') in (0, 2)
        assert not set(line.replace("<br>", "").replace("-->", "")) & set("<>`\\&")
    classes = ElementTree.fromstring(run_command("export --format pmml").stdout).find(
        ".//{*}DataField"
    )
    assert [value.get("value") for value in classes] == sorted(cases.SPECIAL_TEXTS)
    assert run_command("export --format png").stdout_bytes.startswith(b"\x89PNG")


def test_format_is_inferred_from_extension():
    train_table("golf.csv")
    prefixes = {"t.png": b"\x89PNG", "t.dot": b"digraph", "t.mmd": b"flowchart", "t.txt": b"[2] if"}
    for name, prefix in prefixes.items():
        run_command(f"export -o {name}")
        assert Path(name).read_bytes().startswith(prefix)
    assert 'n0 -->|"Soleado"| n1' in Path("t.mmd").read_text()


@pytest.mark.parametrize("format_name", ["png", "mermaid"])
def test_oversized_diagram_is_rejected_unless_depth_is_limited(format_name):
    train_table(write_columns(make_noisy_columns(3000)), "--no-prune")
    assert "--depth" in run_command(f"export --format {format_name}", exit_code=1).stderr
    assert run_command(f"export --format {format_name} --depth 2").stdout_bytes


@pytest.mark.skipif(sys.platform != "linux", reason="the test configures Fontconfig")
@pytest.mark.parametrize(
    ("font_pattern", "category", "expected_font"),
    [("", "a", "DejaVu Sans"), ("DejaVuSans.ttf", "晴", "Noto Sans CJK")],
)
def test_png_with_missing_glyph_names_font(font_pattern, category, expected_font):
    fonts = Path("fonts").resolve()
    fonts.mkdir()
    if font_pattern:
        (fonts / font_pattern).symlink_to(next(Path("/usr/share/fonts").rglob(font_pattern)))
    configuration = Path("fonts.conf").resolve()
    configuration.write_text(
        f"<fontconfig><dir>{fonts}</dir><cachedir>{fonts}-cache</cachedir></fontconfig>"
    )
    train_table(f"x,y / {category},p / b,q")
    result = run_shell(
        "treecli export -o tree.png", exit_code=1, FONTCONFIG_FILE=str(configuration)
    )
    assert expected_font in result.stderr
    assert not Path("tree.png").exists()
    run_shell("treecli export -o tree.svg", FONTCONFIG_FILE=str(configuration))
    assert f">{category}<" in Path("tree.svg").read_text().replace(" ", "").replace("&#160;", "")


def test_missing_system_library_is_reported(monkeypatch, tmp_path):
    cause = "libglib-2.0.so.0: cannot open shared object file: No such file or directory"
    Path("pygraphviz.py").write_text(f"raise ImportError({json.dumps(cause)})")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "pygraphviz", raising=False)
    train_table("golf.csv")
    error = run_command("export -o tree.svg", exit_code=1).stderr
    assert cause in error
    assert "libglib2.0-0" in error
    assert run_command("export --format dot").stdout.startswith("digraph")
