import pytest

from tests.support import (
    make_noisy_columns,
    predict_classes,
    read_dataset,
    read_model_json,
    read_rows,
    run_command,
    train_table,
    write_columns,
    write_file,
)
from treecli.io import arrow


def infer_kind_and_threshold(low, high, separator=",", options=""):
    """Train on two values, and return the kind and the threshold between them."""
    summary = train_table(
        write_columns({"x": [low, high], "y": "ab"}, delimiter=separator), options
    )
    return summary["attributes"]["x"], summary["nodes"][0].get("threshold")


@pytest.mark.parametrize(
    ("low", "high", "separator", "threshold"),
    [
        ("1,5", "9,25", ";", 5.375),
        ("1,5", "9,25", ",", 5.375),
        ("1.5", "9.25", ";", 5.375),
        ("1.234,50", "1.235,50", ";", 1235),
        ("1,234.50", "1,235.50", ",", 1235),
        ("1\xa0234,5", "1\xa0235,5", ";", 1235),
        ("1.234.567", "1.234.569", ",", 1234568),
        ("12 %", "14%", ",", 13),
        ("$5", "$7", ",", 6),
        ("-$7", "$-5", ",", -6),
        ("5 €", "7,0 €", ";", 6),
        ("-   €", "10,00  €", ";", 5),
        ("1e3", "3E+3", ",", 2000),
        ("(7)", "−5", ",", -6),
        ("7-", " -5 ", ",", -6),
        ("1.234", "1.236", ",", 1.235),
        ("1.234", "1.236", ";", 1235),
        ("1,234", "1,236", ",", 1235),
        ("1,234", "1,236", ";", 1.235),
        ("0.125", "1.125", ";", 0.625),
        ("20270104", "20270105", ",", 20270104.5),
    ],
)
def test_number_formats_are_parsed(low, high, separator, threshold):
    assert infer_kind_and_threshold(low, high, separator) == ("numeric", threshold)


def test_decimal_mark_precedence_is_file_then_model_then_separator():
    assert train_table("x;z;y / 1.234;0.5;a / 1.236;0.5;b")["nodes"][0]["threshold"] == 1.235
    assert run_command("predict", write_file("x;n / 1.100;1")).stdout.endswith(";a\n")
    assert run_command("predict", write_file("x;n / 1.100;1,5")).stdout.endswith(";b\n")
    assert infer_kind_and_threshold("1.234", "1.236", options="--decimal ,")[1] == 1235


@pytest.mark.parametrize(
    ("low", "high", "message"),
    [
        ("1.5", "2,5", "decimal mark"),
        ("$5", "7 €", "another unit"),
        ("12 %", "0.14", "another unit"),
    ],
)
def test_mixed_number_formats_are_an_error(low, high, message):
    assert (
        message
        in run_command("train", write_columns({"x": [low, high], "y": "ab"}), exit_code=1).stderr
    )


@pytest.mark.parametrize(
    "cell",
    [
        "",
        " ",
        "?",
        "NA",
        "n/a",
        "N/A",
        "NaN",
        "null",
        "-",
        "#N/A",
        "#N/D",
        "#¡DIV/0!",
        "#¡VALOR!",
        "#REF!",
    ],
)
def test_missing_markers_keep_column_numeric(cell):
    summary = train_table(write_columns({"x": [1, 2, cell, 8, 9], "y": "aaabb"}))
    assert summary["nodes"][0]["threshold"] == 5
    assert summary["nodes"][0]["branches"][0]["missing"]


def infer_categories(table, options=""):
    train_table(table, options)
    return read_model_json()["attributes"][0]["values"]


@pytest.mark.parametrize(
    ("table", "values"),
    [
        ("region,y / NA,a / EU,b / None,c", ["EU", "NA", "None"]),
        ("code,y / 007,a / 07,b / 7,c", ["007", "07", "7"]),
        ("doors,y / 1,a / 2,a / 3,b / 5more,b", ["1", "2", "3", "5more"]),
        ("word,y / hid,a / hId,b / had,c", ["hId", "had", "hid"]),
        ("gene,y / AA,a / Aa,b / aa,c", ["AA", "Aa", "aa"]),
        ("sky,y / Sol,a / Sol,a /  sol,a / SOL ,a / nube,b", ["Sol", "nube"]),
        ("ok,y / si,a / sí,b / no,c", ["no", "si", "sí"]),
        ("f,y / '=1+1,a / 'x,b", ["'x", "=1+1"]),
    ],
)
def test_categories_are_inferred(table, values):
    assert infer_categories(table) == values


def test_read_options_are_applied():
    assert infer_categories("sky,y / Sol,a / sol,b / nube,b", "--keep-case") == [
        "Sol",
        "nube",
        "sol",
    ]
    assert infer_categories("n,y / 1,a / 2,b", "--categorical N") == ["1", "2"]
    assert infer_kind_and_threshold("007", "009", options="--numeric x") == ("numeric", 8)
    assert train_table("x,y / 1,a / -99,b / 3,b", "--missing -99")["nodes"][0]["threshold"] == 2
    assert train_table("golf.csv", "--ignore dia")["ignored"] == {"Día": "you asked to"}
    assert 'Did you mean "Jugar"?' in run_command("train golf.csv -t jugr", exit_code=1).stderr


def test_accent_variants_are_distinct_and_unseen_variant_uses_unique_match():
    assert '"si" and "sí"' in train_table("ok,y / si,a / sí,b / débil,c / si,a")["notes"][0]
    assert predict_classes("ok / SI / Sí / debil / DÉBIL") == ["a", "b", "c", "c"]


@pytest.mark.parametrize("classes", [["0", "1"], ["False", "True"], ["01", "1"]])
def test_class_labels_round_trip_as_text(classes):
    assert train_table(write_columns({"x": [1, 2], "y": classes}))["classes"] == classes
    assert predict_classes("t.csv") == classes


def test_unlabelled_rows_are_dropped_before_type_inference():
    summary = train_table("x,y / kg, / 1,a / 3,b / Suma de todo,")
    assert (summary["rows"], summary["attributes"]) == (2, {"x": "numeric"})
    assert summary["notes"] == ["Excluded 2 rows with no class, the first on line 2."]


@pytest.mark.parametrize("index", [0, 500, 1000])
def test_invalid_number_error_has_line_number(index):
    cells = [str(n) for n in range(1000)]
    cells.insert(index, "12k")
    error = run_command(
        "train", write_columns({"x": cells, "y": ["a", "b"] * 500 + ["a"]}), exit_code=1
    ).stderr
    assert f'line {index + 2}: "12k" in column "x" is not a number' in error


@pytest.mark.parametrize(
    ("early", "late"),
    [
        ("2027-01-04", "2027-01-24"),
        ("2027/1/4", "2027/1/24"),
        ("04/01/2027", "24/01/2027"),
        ("1/4/27", "1/24/27"),
        ("04.01.2027", "24.01.2027"),
        ("04/01/2027 9:30", "24/01/2027"),
        ("1/4/2027 1:30:00 AM", "1/24/2027 1:30:00 a. m."),
        ("2027-01-04T01:00:00Z", "2027-01-24T01:00:00+01:00"),
        ("4 Jan 2027", "Jan 24, 2027"),
        ("4-ene-27", "24 de enero de 2027"),
    ],
)
def test_date_formats_are_parsed(early, late):
    assert infer_kind_and_threshold(early, late) == ("date", "2027-01-14")


def test_ambiguous_date_order_requires_model_or_option():
    table = write_file("x,y / 04/01/2027,a / 06/01/2027,b")
    assert "line 2" in (error := run_command("train", table, exit_code=1).stderr)
    assert "--date-format" in error
    assert train_table(table, "--date-format %m/%d/%Y")["nodes"][0]["threshold"] == "2027-05-02"
    train_table("x,y / 04/01/2027,a / 24/01/2027,b")
    assert predict_classes("x / 01/02/2027 / 02/01/2027") == ["b", "a"]
    assert predict_classes("x / 01/02/2027 / 01/30/2027 / 01/31/2027") == ["a", "b", "b"]


def test_invalid_date_is_an_error():
    error = run_command(
        "train", write_file("x,y / 2027-01-04,a / 2027-02-30,b / 2027-03-01,a"), exit_code=1
    ).stderr
    assert 'line 3: "2027-02-30"' in error


def test_identifiers_are_ignored_unless_only_column_or_explicitly_typed():
    unique_values = range(100, 200)
    columns = {
        "name": [f"n{n}" for n in unique_values],
        "CustomerID": unique_values,
        "id_cliente": unique_values,
        "paid": unique_values,
        "y": "ab" * 50,
    }
    assert list(train_table(write_columns(columns))["ignored"]) == [
        "name",
        "CustomerID",
        "id_cliente",
    ]
    assert "n150" not in str(read_model_json())
    assert list(train_table("t.csv", "--categorical name --numeric CustomerID")["ignored"]) == [
        "id_cliente"
    ]
    assert train_table(write_columns({"id": unique_values, "y": "ab" * 50}))["ignored"] == {}


@pytest.mark.parametrize("price", ["{}.99", "{}", "{},50 €"])
def test_continuous_target_selects_regression(price):
    table = write_columns({"x": range(500), "price": [price.format(n) for n in range(500)]})
    assert read_dataset(table).task == "regression"


def test_too_many_classes_are_rejected():
    table = write_columns({"x": range(3003), "y": [f"k{n % 1001}" for n in range(3003)]})
    assert "limit of 1,000 classes" in run_command("train", table, exit_code=1).stderr


def test_generated_columns_are_ignored():
    expected_nodes = train_table("golf.csv")["nodes"]
    run_command("predict golf.csv --proba --explain -o scored.csv")
    summary = train_table("scored.csv")
    assert summary["nodes"] == expected_nodes
    assert list(summary["ignored"]) == ["prediction", "p_no", "p_si", "reason"]


def test_high_cardinality_text_is_identifier_but_currency_is_numeric():
    row_indices = range(25_000)
    columns = {
        "mail": [f"u{n}@x.es" for n in row_indices],
        "paid": [f"{n},5 €" for n in row_indices],
    }
    summary = train_table(write_columns(columns | {"y": [n > 99 for n in row_indices]}))
    assert (list(summary["ignored"]), summary["attributes"]) == (["mail"], {"paid": "numeric"})


def test_row_counter_is_ignored_by_name_or_reported():
    columns = {"k": "ab" * 8, "y": "p" * 8 + "q" * 8}
    assert list(train_table(write_columns({"Ejemplo": range(1, 17)} | columns))["ignored"]) == [
        "Ejemplo"
    ]
    assert train_table(write_columns({"Día": range(5, 21)} | columns))["ignored"] == {}
    assert (
        '"orden", which is a row number'
        in train_table(write_columns({"orden": range(16)} | columns))["notes"][0]
    )


@pytest.mark.parametrize("template", ["{},5 km", "{}kg", "{} °C", "{} m²"])
def test_numbers_with_unit_are_an_error_unless_low_cardinality(template):
    def write_table(distinct_count):
        return write_columns(
            {"x": [template.format(n % distinct_count) for n in range(60)], "y": "ab" * 30}
        )

    assert "line 2" in (error := run_command(f"train {write_table(30)}", exit_code=1).stderr)
    assert "unit" in error
    assert train_table(write_table(30), "--categorical x")["attributes"] == {"x": "categorical"}
    assert train_table(write_table(4))["attributes"] == {"x": "categorical"}


def test_high_cardinality_identifier_is_kept_if_only_column():
    row_indices = range(25_000)
    summary = train_table(
        write_columns({"mail": [f"u{n}@x.es" for n in row_indices], "y": "ab" * 12_500})
    )
    assert (summary["attributes"], summary["leaves"]) == ({"mail": "categorical"}, 1)


def test_unused_columns_do_not_determine_thousands_separator():
    assert (
        train_table("x;v;y / 1.100;1.2;a / 1.300;1.3;b", "--ignore v")["nodes"][0]["threshold"]
        == 1200
    )
    assert (
        "--decimal"
        in run_command("predict", write_file("x;hora / 2.500;10.30"), exit_code=1).stderr
    )


@pytest.mark.parametrize(
    ("training_format", "prediction_format"), [("{}0 %", "0.{}"), ("0.{}", "{}0%")]
)
def test_percentage_and_fraction_mismatch_is_an_error(training_format, prediction_format):
    train_table(write_columns({"x": [training_format.format(n) for n in (1, 8)], "y": "ab"}))
    assert (
        "Convert the column"
        in run_command(
            "predict", write_file(f"x,n / {prediction_format.format(8)},1"), exit_code=1
        ).stderr
    )


def test_recurring_text_in_numeric_column_suggests_missing_option():
    table = write_columns({"x": [n if n % 4 else "sin dato" for n in range(100)], "y": "ab" * 50})
    assert "--missing" in run_command("train", table, exit_code=1).stderr
    assert train_table(table, "--missing 'sin dato'")["attributes"] == {"x": "numeric"}


def test_one_cell_does_not_determine_decimal_mark_or_date_order_in_training():
    for cells, option in [
        (["8,000"] * 99 + ["7,50"], "--decimal"),
        ([f"01/{n % 12 + 1:02}/2027" for n in range(99)] + ["05/13/2027"], "--date-format"),
    ]:
        assert (
            option
            in run_command("train", write_columns({"x": cells, "y": "ab" * 50}), exit_code=1).stderr
        )


@pytest.mark.parametrize(
    ("padded_count", "kind"), [(1, "numeric"), (4, "numeric"), (50, "categorical")]
)
def test_few_leading_zeros_keep_column_numeric(padded_count, kind):
    cells = ["0950"] * padded_count + [1000 + n % 300 for n in range(500 - padded_count)]
    assert train_table(write_columns({"x": cells, "y": "ab" * 250}))["attributes"] == {"x": kind}


@pytest.mark.parametrize(
    ("name", "first_value", "is_identifier"),
    [
        ("price index", 100, False),
        ("índice de precios", 100, False),
        ("key rate", 100, False),
        ("phone price", 100, False),
        ("created", 1_800_000_000, False),
        ("index", 100, True),
        ("código de cliente", 100, True),
        ("telefono", 600_296_000, True),
        ("contacto", 600_296_000, True),
    ],
)
def test_identifier_detection_for_distinct_integers(name, first_value, is_identifier):
    columns = {name: range(first_value, first_value + 700, 7), "k": "pq" * 50, "y": "ab" * 50}
    assert (name in train_table(write_columns(columns))["ignored"]) == is_identifier


def test_long_integer_codes_keep_all_digits():
    codes = [str(10**18 + offset) for offset in range(4)]
    summary = train_table(write_columns({"x": codes * 20, "y": "abcd" * 20}))
    assert (read_model_json()["attributes"][0]["values"], summary["training_accuracy"]) == (
        codes,
        1,
    )


def test_float_spellings_of_integer_classes_are_merged_and_listed():
    summary = train_table("x,y / 1,1 / 2,1.0 / 3,0 / 4,0.0")
    assert summary["classes"] == ["0", "1"]
    assert summary["notes"] == ['Merged spellings in "y": "0.0" → "0", "1.0" → "1".']


@pytest.mark.parametrize(
    ("table", "options", "expected"),
    [
        (r"x,y / p,a / ?,b / #N/A,b / \N,b / q,c", "", ["p", "q"]),
        ("x,y / p,a / ?,b / q,c", "--not-missing ?", ["?", "p", "q"]),
        ("x,y / TRUE,a / NA,b / NULL,b / None,b / FALSE,c", "", ["FALSE", "TRUE"]),
        ("x,y / 01,a / NA,b / 02,c", "", ["01", "02"]),
        ('"x","y" / "EU",a / NA,b / "US",c', "", ["EU", "US"]),
        ('"x","y" / "EU","a" / "NA","b" / NA,"c"', "", ["EU", "NA"]),
        ('x,y / EU,"a" / NA,"b"', "", ["EU", "NA"]),
        ("x,y / AA,a / Aa,b / aa,c / NA,d", "", ["AA", "Aa", "NA", "aa"]),
    ],
)
def test_missing_markers_in_categorical_column(table, options, expected):
    assert infer_categories(table, options) == expected
    assert predict_classes("t.csv") == [row["y"] for row in read_rows("t.csv")]


def test_rows_with_missing_marker_in_target_are_excluded():
    summary = train_table("x,y / 1,0 / 2,1 / 3,? / 4,NA")
    assert (summary["rows"], summary["classes"]) == (2, ["0", "1"])


@pytest.mark.parametrize(
    ("early", "late", "options", "expected"),
    [
        ("0001-01-01", "0001-01-03", "", "0001-01-02"),
        ("01/01/0001", "13/01/0001", "", "0001-01-07"),
        ("0001-01-01", "0001-01-03", "--date-format %Y-%m-%d", "0001-01-02"),
        ("4 de sept. de 1990", "6 de septiembre del 1990", "", "1990-09-05"),
    ],
)
def test_early_years_and_abbreviated_months(early, late, options, expected):
    assert infer_kind_and_threshold(early, late, options=options) == ("date", expected)


@pytest.mark.parametrize("cell", ["today", "now"])
@pytest.mark.parametrize("options", ["", "--date-format %Y-%m-%d"])
def test_relative_date_is_an_error(cell, options):
    table = write_file(f"x,y / 2027-01-04,a / 2027-02-04,b / {cell},b")
    assert f'line 4: "{cell}"' in run_command(f"train {table} {options}", exit_code=1).stderr


def test_two_digit_years_around_the_pivot_are_an_error():
    table = write_file("born,y / 24/01/65,a / 24/01/72,b")
    assert "four-digit years" in run_command("train", table, exit_code=1).stderr


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("predict t.csv --column pred --proba -o", ["pred", "p_no", "p_yes"]),
        ("predict t.csv --column pred --explain -o", ["pred", "pred_reason"]),
        ("predict t.csv -o", ["prediction"]),
        ("cv t.csv -k 2 --predictions", ["fold", "prediction", "p_no", "p_yes"]),
    ],
)
def test_only_generated_columns_are_ignored(command, expected):
    columns = make_noisy_columns(300)
    similar = {"reason": columns["kind"], "repeat": columns["other"], "p_value": columns["c"]}
    train_table(write_columns(similar | columns))
    run_command(command, "scored.csv")
    summary = train_table("scored.csv")
    assert (summary["target"], list(summary["ignored"])) == ("y", expected)


def test_column_above_string_array_capacity_is_read(monkeypatch):
    row_indices = range(25_000)
    columns = {
        "mail": [f"u{n}@x.es" for n in row_indices],
        "paid": [f"{n},5 €" for n in row_indices],
    }
    expected = train_table(write_columns(columns | make_noisy_columns(25_000)))
    monkeypatch.setattr(arrow, "MAX_STRING_ARRAY_BYTES", 0)
    assert train_table("t.csv") == expected
