"""Gain tables, including every metric of the golf exercise."""

import pytest

from tests.support import make_noisy_columns, run_command, train_table, write_columns

# Node, attribute: remainder, gain, gain ratio, Gini remainder.
GOLF_METRICS = {
    (0, "Día"): (0.6935, 0.2467, 0.1564, 0.3429),
    (0, "Humedad"): (0.7885, 0.1518, 0.1518, 0.3673),
    (0, "Viento"): (0.8922, 0.0481, 0.0488, 0.4286),
    (0, "Temperatura"): (0.9111, 0.0292, 0.0188, 0.4405),
    (1, "Humedad"): (0, 0.9710, 1, 0),
    (1, "Temperatura"): (0.4, 0.5710, 0.3751, 0.2),
    (1, "Viento"): (0.9510, 0.0200, 0.0206, 0.4667),
    (4, "Viento"): (0, 0.9710, 1, 0),
    (4, "Humedad"): (0.9510, 0.0200, 0.0206, 0.4667),
    (4, "Temperatura"): (0.9510, 0.0200, 0.0206, 0.4667),
}


def index_candidates(summary):
    return {
        (t["node"], candidate["attribute"]): candidate
        for t in summary["gains"]
        for candidate in t["candidates"]
    }


def test_golf_matches_textbook_metrics():
    summary, gini = (
        train_table("golf.csv"),
        index_candidates(train_table("golf.csv", "--criterion gini")),
    )
    candidates = index_candidates(summary)
    assert list(candidates) == list(GOLF_METRICS)
    for key, candidate in candidates.items():
        metrics = (
            candidate["remainder"],
            candidate["gain"],
            candidate["gain_ratio"],
            gini[key]["remainder"],
        )
        assert metrics == pytest.approx(GOLF_METRICS[key], abs=5e-5)
    assert [t["impurity"] for t in summary["gains"]] == pytest.approx(
        [0.9403, 0.9710, 0.9710], abs=5e-5
    )
    assert [t["chosen"] for t in summary["gains"]] == ["Día", "Humedad", "Viento"]
    assert (summary["leaves"], summary["depth"], summary["algorithm"]) == (5, 2, "id3")
    expected_importance = {"Día": 0.2624, "Humedad": 0.3688, "Viento": 0.3688, "Temperatura": 0}
    assert summary["importance"] == pytest.approx(expected_importance, abs=5e-5)


def test_golf_prints_terms_and_empty_branches():
    lines = [" ".join(line.split()) for line in run_command("train golf.csv").stdout.splitlines()]
    assert "Soleado 3 2 5 0.4422 0.5288 0.9710" in lines
    assert "caliente 0 0 0 0.0000 0.0000 0.0000" in lines
    assert "Not used: Temperatura" in lines


def test_tie_is_marked_and_broken_by_name():
    table = train_table("b,a,y / p,p,1 / q,q,0 / p,p,1")["gains"][0]
    assert table["chosen"] == "a"
    assert [candidate["tied"] for candidate in table["candidates"]] == [True, True]


@pytest.mark.parametrize(
    ("options", "column"),
    [
        ("", "score"),
        ("--criterion entropy", "score"),
        ("--class-weight yes=3", "score"),
        ("--algorithm cart", "gain"),
        ("--algorithm id3 --criterion gain-ratio --max-depth 3", "gain_ratio"),
    ],
)
def test_chosen_attribute_maximizes_a_displayed_column(options, column):
    summary = train_table(
        write_columns(make_noisy_columns(1500, missing=0.05)), f"--gains all {options}"
    )
    assert len(summary["gains"]) > 2
    for table in summary["gains"]:
        metrics = {candidate["attribute"]: candidate[column] for candidate in table["candidates"]}
        assert metrics[table["chosen"]] == pytest.approx(max(metrics.values()))
        assert table["rows"] == sum(summary["nodes"][table["node"]]["counts"].values())


def test_tables_are_recomputed_only_from_unchanged_training_table():
    last = train_table(write_columns(make_noisy_columns(800)), "--gains all")["gains"][-1]
    assert run_command(f"show --node {last['node']} --gains --json").json["gains"] == [last]
    write_columns(make_noisy_columns(800, seed=1))
    result = run_command(f"show --node {last['node']} --gains --json")
    assert result.json["gains"] == []
    assert "unavailable" in result.stderr
