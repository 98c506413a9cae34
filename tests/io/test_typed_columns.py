"""Typed columns beside text, in Parquet files, workbooks and DataFrames."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.support import run_command, write_columns
from treecli import TreeClassifier, load_model

TYPED_FORMATS = ["xlsx", "parquet"]


def measure_accuracy(path):
    return run_command("report --json", path).json["accuracy"]


def read_cells(path):
    if path.endswith("xlsx"):
        return pd.read_excel(path, dtype=object, engine="openpyxl").to_dict("list")
    return pd.read_parquet(path).to_dict("list")


def test_periods_are_months():
    months = pd.period_range("2024-01", periods=24, freq="M").repeat(5)
    frame = pd.DataFrame({"month": months, "y": np.where(months.year > 2024, "new", "old")})
    frame.to_parquet("months.parquet")
    frame.to_csv("months.csv", index=False)
    run_command("train", "months.parquet")
    assert measure_accuracy("months.csv") == 1
    assert "2024-01,old,old" in run_command("predict", "months.parquet").stdout
    assert list(load_model("tree.json").predict(frame)) == list(frame["y"])


def test_durations_are_numeric():
    frame = pd.DataFrame({"age": pd.to_timedelta(np.arange(300), "D")})
    labels = np.arange(300) > 150
    assert TreeClassifier().fit(frame, labels).score(frame, labels) == 1


@pytest.mark.parametrize("source", [*TYPED_FORMATS, "frame"])
def test_typed_column_does_not_choose_the_decimal_mark(source):
    prices = [f"{number // 10}.{number % 10}00 €" for number in range(10, 110)]
    labels = ["low"] * 50 + ["high"] * 50
    write_columns({"price": prices, "rate": ["0,5"] * 100, "y": labels}, "comma.csv", delimiter=";")
    run_command("train", "comma.csv")
    frame = pd.DataFrame({"price": prices, "rate": 0.25, "y": labels})
    if source == "frame":
        assert list(load_model("tree.json").predict(frame)) == labels
        return
    getattr(frame, "to_excel" if source == "xlsx" else "to_parquet")(f"t.{source}", index=False)
    assert measure_accuracy(f"t.{source}") == 1


def test_csv_with_decimal_commas_combines_with_parquet():
    values = np.arange(1, 101) / 8
    labels = np.where(values > 6, "high", "low")
    cells = [str(value).replace(".", ",") for value in values]
    write_columns({"x": cells, "y": labels}, "comma.csv", delimiter=";")
    pd.DataFrame({"x": values, "y": labels}).to_parquet("typed.parquet")
    run_command("train", "comma.csv", "typed.parquet")
    run_command("predict", "comma.csv", "typed.parquet", "-o", "out.csv")
    assert "." not in Path("out.csv").read_text()
    assert measure_accuracy("out.csv") == 1


@pytest.mark.parametrize("extension", TYPED_FORMATS)
def test_typed_output_keeps_classes_and_codes(extension):
    columns = {"x": list(range(100)), "y": ["-1"] * 50 + ["+1"] * 50}
    write_columns(columns, "train.csv")
    codes = {"phone": [f"+346001112{row:02}" for row in range(100)], "tag": ["1.1", "1.10"] * 50}
    write_columns({**columns, **codes, "amount": ["2.5", "3.5"] * 50}, "new.csv")
    run_command("train", "train.csv")
    run_command("predict", "new.csv", "-o", f"out.{extension}")
    expected = {**columns, **codes, "amount": [2.5, 3.5] * 50, "prediction": columns["y"]}
    assert read_cells(f"out.{extension}") == expected
