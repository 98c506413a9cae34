"""Runs the conformance table on `predict`, every export and the page's form."""

import pytest

from tests.export import engines
from tests.export.browser import FormEngine
from tests.export.conformance import ERROR, SCENARIOS

for_each_scenario = pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda s: s.name)


def score_cell(engine, text):
    try:
        return engine.predict_classes([{"x": text}])[0]
    except engines.RejectedCellError:
        return ERROR


def assert_conformance(engine, cells, batch_valid_cells=False):
    expected = {cell.text: cell.get_expected(engine.family) for cell in cells}
    actual = {}
    if batch_valid_cells:
        # "0.8" parses as a percentage in a batch with larger values, so score invalid cells singly.
        valid = [text for text, result in expected.items() if result is not ERROR]
        actual = dict(zip(valid, engine.predict_classes([{"x": t} for t in valid]), strict=True))
    actual |= {text: score_cell(engine, text) for text in expected if text not in actual}
    for text, result in actual.items():
        # `predict` and the form give a value as text, which the form groups in thousands.
        if isinstance(expected[text], float) and isinstance(result, str):
            assert engine.family in ("predict", "form")
            actual[text] = float(result.replace(",", ""))
    assert actual == expected


def is_encodable(text, encoding):
    codec = {"win1252": "cp1252"}.get(encoding, encoding)
    return text.encode(codec, errors="ignore").decode(codec) == text


@for_each_scenario
def test_predict_conforms(scenario):
    scenario.train_model()
    assert_conformance(engines.PredictCommand(scenario.context), scenario.cells)


@for_each_scenario
@pytest.mark.parametrize("engine", [*engines.ENGINES, engines.SPARK_WITHOUT_ANSI])
def test_export_conforms(engine, scenario):
    scenario.train_model()
    assert_conformance(engine, scenario.cells, batch_valid_cells=True)


@for_each_scenario
@pytest.mark.parametrize("engine", engines.POSTGRESQL_VARIANTS)
def test_sql_conforms_in_single_byte_database(engine, scenario):
    scenario.train_model()
    cells = [cell for cell in scenario.cells if is_encodable(cell.text, engine.encoding)]
    assert_conformance(engine, cells, batch_valid_cells=True)


@for_each_scenario
def test_form_conforms(open_page, scenario):
    scenario.train_model()
    assert_conformance(FormEngine(open_page()), scenario.cells)
