"""A DataFrame gives the same tree and predictions as its CSV file."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import treecli
from tests.support import read_model_json, run_command
from treecli import TreeClassifier
from treecli.io import dataframe

ROW_COUNT = 300


def make_frame():
    """Return a synthetic table with missing values, whose class depends on every column."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "importe": rng.normal(size=ROW_COUNT).round(2),
            "visits": rng.integers(0, 9, ROW_COUNT).astype(float),
            "región": rng.choice(["norte", "Norte ", "sur", "este", "N/A"], ROW_COUNT),
            "joined": pd.Timestamp("2026-01-01")
            + pd.to_timedelta(rng.integers(0, 9000, ROW_COUNT), "h"),
            "active": rng.random(ROW_COUNT) < 0.5,
        }
    )
    score = (
        frame["importe"].gt(0).astype(int)
        + frame["visits"].gt(4)
        + frame["región"].eq("sur")
        + frame["joined"].gt("2026-07-01")
        + frame["active"]
    )
    for name in "importe", "visits", "región", "joined":
        frame[name] = frame[name].mask(rng.random(ROW_COUNT) < 0.05)
    return frame, pd.Series(np.where(score > 2, "sí", "no"), name="clase")


CONVERSIONS = {
    "numpy": lambda frame: frame,
    "object": lambda frame: frame.astype(object),
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow dtypes": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "categorical": lambda frame: frame.astype({"región": "category"}),
    "float32": lambda frame: frame.astype({"importe": "float32"}),
    "time zone": lambda frame: frame.assign(joined=frame["joined"].dt.tz_localize("UTC")),
    "custom index": lambda frame: frame.set_axis(range(ROW_COUNT, 0, -1)),
    "arrow table": lambda frame: pa.table(frame),
    "polars": pl.from_pandas,
    "polars categorical": lambda frame: pl.from_pandas(frame).cast({"región": pl.Categorical}),
}


@pytest.fixture
def scored_rows():
    features, labels = make_frame()
    features.assign(clase=labels).to_csv("t.csv", index=False)
    run_command("train t.csv --no-prune")
    return run_command("predict t.csv --proba --explain --leaf").rows


@pytest.mark.parametrize("conversion", CONVERSIONS)
def test_dataframe_gives_same_tree_as_csv(scored_rows, conversion):
    features, labels = make_frame()
    features = CONVERSIONS[conversion](features)
    estimator = TreeClassifier(prune=False).fit(features, labels)
    estimator.save("api.json")
    nodes = read_model_json("api.json")["nodes"]
    assert len({node["attribute"] for node in nodes if "attribute" in node}) == 5
    assert nodes == read_model_json()["nodes"]
    assert estimator.apply(features).tolist() == [int(row["leaf"]) for row in scored_rows]


@pytest.mark.parametrize("conversion", CONVERSIONS)
def test_loaded_model_matches_predict_command(scored_rows, conversion, monkeypatch):
    monkeypatch.setattr(dataframe, "BATCH_ROWS", 64)
    model, features = treecli.load_model("tree.json"), CONVERSIONS[conversion](make_frame()[0])
    assert model.predict(features).tolist() == [row["prediction"] for row in scored_rows]
    assert model.explain(features).tolist() == [row["reason"] for row in scored_rows]
    expected = [[float(row[f"p_{name}"]) for name in model.classes_] for row in scored_rows]
    assert model.predict_proba(features) == pytest.approx(np.array(expected), abs=1e-10)


@pytest.mark.parametrize("conversion", ["numpy", "object", "nullable", "categorical", "float32"])
@pytest.mark.parametrize("ignored", [["joined"], ["joined", "región", "active"]])
def test_single_row_matches_batch(conversion, ignored):
    features, labels = make_frame()
    features = CONVERSIONS[conversion](features).drop(columns=ignored)
    estimator = TreeClassifier(prune=False).fit(features, labels)
    expected = estimator.apply(features).tolist()[:100]
    assert [estimator.apply(features.iloc[[row]])[0] for row in range(100)] == expected
    array = features.to_numpy()
    assert [estimator.apply(array[[row]])[0] for row in range(100)] == expected


def test_columns_are_matched_by_name(scored_rows):
    model, features = treecli.load_model("tree.json"), make_frame()[0]
    reordered = features.iloc[:, ::-1].assign(extra=1)
    assert model.predict(reordered).tolist() == [row["prediction"] for row in scored_rows]
    assert model.predict_proba(features.iloc[:0]).shape == (0, 2)
    with pytest.raises(treecli.DataError, match="importe"):
        model.predict(features.drop(columns="importe"))


def test_invalid_cell_error_names_row_column_and_value(scored_rows):
    features = make_frame()[0].astype(object)
    features.loc[7, "importe"] = "12k"
    with pytest.raises(treecli.DataError, match=r"row 7.*12k.*importe"):
        treecli.load_model("tree.json").predict(features)


def test_fit_does_not_modify_input():
    features = np.array([[-0.0, 1], [np.nan, 2], [3, -999], [4, 5]])
    expected = features.tobytes()
    TreeClassifier(missing=[-999]).fit(features, list("aabb")).predict(features)
    assert features.tobytes() == expected


LEVELS = ["m", "q", "z", "a"]
CELLS = ["z", "a", "m"] * 4
ORDERED = pd.DataFrame({"x": pd.Categorical(CELLS, LEVELS, ordered=True)})


@pytest.mark.parametrize(
    ("features", "parameters", "expected"),
    [
        (ORDERED, {}, LEVELS),
        (pa.table(ORDERED), {}, LEVELS),
        (pl.DataFrame({"x": pl.Series(CELLS, dtype=pl.Enum(LEVELS))}), {}, LEVELS),
        (pd.DataFrame({"x": CELLS}), {"ordinal": {"x": LEVELS}}, LEVELS),
        (
            pd.DataFrame({"x": pd.cut(range(12), [-1, 8, 10, 12])}),
            {},
            ["(-1, 8]", "(8, 10]", "(10, 12]"],
        ),
        (ORDERED, {"categorical": "x"}, None),
        (pd.DataFrame({"x": pd.Categorical(CELLS, LEVELS)}), {}, None),
    ],
)
def test_ordered_categorical_is_ordinal(features, parameters, expected):
    labels = [0, 1, 0] * 4
    estimator = TreeClassifier(**parameters).fit(features, labels)
    estimator.save("tree.json")
    assert read_model_json()["attributes"][0].get("order") == expected
    assert estimator.score(features, labels) > 0.6


def test_parquet_keeps_order_of_categories():
    ORDERED.assign(y=[0, 1, 0] * 4).to_parquet("t.parquet")
    run_command("train t.parquet")
    assert read_model_json()["attributes"][0]["order"] == LEVELS
