"""`TreeClassifier` and `TreeRegressor` as scikit-learn estimators."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import treecli
from tests.support import make_noisy_columns, run_command, write_columns
from treecli import TreeClassifier, TreeRegressor


@pytest.fixture
def table():
    frame = pd.read_csv(write_columns(make_noisy_columns(400, missing=0.05)))
    return frame.drop(columns="y"), frame["y"]


EXPECTED_FAILURES = {"check_class_weight_classifiers": "On 50 rows, ID3 grows pure leaves."}


@parametrize_with_checks(
    [TreeClassifier(), TreeRegressor()],
    expected_failed_checks=lambda _: EXPECTED_FAILURES,
    xfail_strict=True,
)
def test_estimator_check_passes(estimator, check):
    check(estimator)


def test_grid_search_runs_pipeline_in_two_processes(table):
    pipeline = make_pipeline(FunctionTransformer(), TreeClassifier())
    grid = {"treeclassifier__max_depth": np.array([0, 4])}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, error_score="raise").fit(*table)
    assert search.best_params_ == {"treeclassifier__max_depth": 4}
    assert search.best_score_ > 0.7


def test_clone_and_pickle_predict_identically(table):
    estimator = TreeClassifier(class_weight={"yes": 2}, ignore=["c"]).fit(*table)
    expected = estimator.predict_proba(table[0])
    for copy in clone(estimator).fit(*table), pickle.loads(pickle.dumps(estimator)):
        assert np.array_equal(copy.predict_proba(table[0]), expected)


@pytest.mark.parametrize("classes", [[10, 2], [True, False], [10.0, 2.0], ["b", "a"]])
def test_classes_keep_dtype_and_sort_order(classes):
    features, labels = np.arange(8.0)[:, None], np.repeat(classes, 4)
    estimator = TreeClassifier().fit(features, labels)
    assert estimator.classes_.tolist() == sorted(classes)
    assert estimator.predict(features).dtype == labels.dtype
    assert np.array_equal(estimator.classes_[estimator.predict_proba(features).argmax(1)], labels)


def test_integer_sample_weights_equal_repeated_rows(table):
    features, labels = table
    weights = np.random.default_rng(0).integers(3, size=len(labels))
    rows = np.repeat(np.arange(len(labels)), weights)
    weighted = TreeClassifier().fit(features, labels, sample_weight=weights)
    repeated = TreeClassifier().fit(features.iloc[rows], labels.iloc[rows])
    assert np.array_equal(weighted.predict_proba(features), repeated.predict_proba(features))


def test_saved_model_opens_in_command_line(table):
    estimator = TreeClassifier().fit(*table)
    estimator.save("tree.json")
    rows = run_command("predict t.csv").rows
    assert [row["prediction"] for row in rows] == estimator.predict(table[0]).tolist()
    assert run_command("export --format sql").stdout == estimator.export("sql")


def test_notebook_shows_diagram_only_after_fit(table):
    estimator = TreeClassifier(max_depth=2)
    assert "image/svg+xml" not in estimator._repr_mimebundle_()
    bundle = estimator.fit(*table)._repr_mimebundle_()
    assert bundle["text/html"].startswith("<svg")
    assert estimator._repr_html_() == bundle["text/html"]


def test_predict_before_fit_raises(table):
    with pytest.raises(NotFittedError):
        TreeClassifier().predict(table[0])


@pytest.mark.parametrize(
    ("parameter", "value", "expected"),
    [
        ("algorithm", "c50", "'c50'"),
        ("weight", "absent", "absent"),
        ("weight_kind", "survey", "'survey'"),
        ("cost", {"yes": 5}, "'yes'"),
        ("cost", {("yes", "no"): -1}, "-1"),
        ("cost", "yes:maybe=2", "maybe"),
        ("ordinal", {"c": ["low"]}, "low"),
        ("ordinal", "c", "c"),
        ("criterion", 3, "3"),
        ("max_depth", -1, "-1"),
        ("max_depth", 2.5, "2.5"),
        ("min_leaf", True, "True"),
        ("prune", "no", "'no'"),
        ("first_split", "knid", "knid"),
        ("class_weight", {"yes": -1}, "-1"),
        ("class_weight", {"maybe": 2}, "maybe"),
        ("aim", "recall:yes=2", "2"),
        ("ignore", ["absent"], "absent"),
        ("decimal", ";", "';'"),
        ("n_jobs", 0, "0"),
    ],
)
def test_invalid_parameter_error_names_parameter_and_value(table, parameter, value, expected):
    with pytest.raises(treecli.TreecliError) as raised:
        TreeClassifier(**{parameter: value}).fit(*table)
    assert isinstance(raised.value, ValueError)
    assert f"`{parameter}`" in str(raised.value)
    assert expected in str(raised.value)
    assert "--" not in str(raised.value)


@pytest.mark.parametrize(
    ("features", "labels", "code"),
    [
        ("t.csv", ["a"], "unsupported_input"),
        ([1, 2], ["a", "b"], "not_two_dimensional"),
        ([[1], [2, 3]], ["a", "b"], "ragged_input"),
        ([[1], [2]], ["a"], "length_mismatch"),
        ([[1], [2]], [0.5, 1.5], "target_continuous"),
        (pd.DataFrame({"x": [[1], [2]]}), ["a", "b"], "unsupported_cell"),
        (pd.DataFrame([[1, 2]], columns=["x", "x "]), ["a"], "duplicate_column"),
        (pd.DataFrame({"y": [1]}), pd.Series([1], name="y"), "target_in_features"),
    ],
)
def test_invalid_data_raises_picklable_error(features, labels, code):
    with pytest.raises(treecli.TreecliError) as raised:
        TreeClassifier().fit(features, labels)
    assert raised.value.message.code == code
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


def test_regressor_matches_command_line_and_loaded_model():
    frame = pd.read_csv("houses.csv")
    features, prices = frame.drop(columns="price"), frame["price"]
    estimator = TreeRegressor().fit(features, prices)
    run_command("train houses.csv")
    expected = [float(row["prediction"]) for row in run_command("predict houses.csv").rows]
    model = treecli.load_model("tree.json")
    assert estimator.predict(features).tolist() == model.predict(features).tolist() == expected
    assert estimator.score(features, prices) > 0.7
    with pytest.raises(treecli.ModelError, match="quantity"):
        model.predict_proba(features)


def test_weight_column_cost_and_kind_match_command_line(table):
    features, labels = table
    weights = np.random.default_rng(0).integers(1, 9, len(labels))
    features.assign(w=weights, y=labels).to_csv("t.csv", index=False)
    run_command("train t.csv --weight w --weight-kind sampling --cost yes:no=4")
    expected = treecli.load_model("tree.json").predict_proba(features)
    estimator = TreeClassifier(weight_kind="sampling", cost={("yes", "no"): 4})
    assert np.array_equal(estimator.fit(*table, weights).predict_proba(features), expected)
    estimator.set_params(weight="w").fit(features.assign(w=weights), labels)
    assert np.array_equal(estimator.predict_proba(features), expected)


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf])
def test_invalid_sample_weight_error_names_row(weight):
    with pytest.raises(treecli.DataError, match=r"row 1.*sample_weight"):
        TreeRegressor().fit([[1], [2]], [1, 2], [1, weight])
