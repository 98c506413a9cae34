"""The scoring exports of a regression tree give exactly the values of `predict`."""

import numpy as np
import pytest

from tests.export import engines
from tests.support import make_noisy_columns, read_rows, run_command, train_table, write_columns


def prepare_rows():
    """Train on a target of 1e9 plus a signal, and return new rows with their `predict` rows."""
    columns = make_noisy_columns(300, missing=0.1)
    columns["y"] = 1e9 + 3 * (columns["y"] == "yes") + np.random.default_rng(0).normal(size=300)
    train_table(write_columns(columns), "--no-prune --max-depth 4")
    new_columns = make_noisy_columns(60, seed=1, missing=0.1)
    del new_columns["y"]
    return read_rows(write_columns(new_columns, "new.csv")), engines.run_predict(options="--leaf")


@pytest.mark.parametrize("engine", engines.ENGINES)
def test_export_values_equal_predict(engine):
    rows, predicted = prepare_rows()
    values = engine.predict_classes(rows, typed=True)
    assert {type(value) for value in values} == {float}
    assert len(set(values)) > 4
    assert values == pytest.approx([float(row["prediction"]) for row in predicted], rel=1e-15)


@pytest.mark.parametrize("engine", engines.SQL_ENGINES)
def test_sql_proba_adds_only_leaf(engine):
    rows, predicted = prepare_rows()
    results = engine.select_added_columns(*engines.convert_rows(rows, typed=False), "--proba")
    assert results == [
        {"prediction": pytest.approx(float(row["prediction"]), rel=1e-15), "leaf": int(row["leaf"])}
        for row in predicted
    ]


def test_regression_exports_have_no_probabilities():
    train_table("houses.csv")
    assert "predict_proba" not in engines.PythonEngine().load_module()
    pmml = run_command("export --format pmml").stdout
    assert 'functionName="regression"' in pmml
    assert "probability" not in pmml
