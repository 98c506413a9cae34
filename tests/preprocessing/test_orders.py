"""Ordered categories, and the order in which labels are shown."""

import numpy as np
import pytest

from tests.support import predict_classes, read_dataset, run_command, train_table, write_columns
from treecli.preprocessing.scales import detect_order
from treecli.schema import sort_labels

LEVELS = ["bronze", "silver", "gold", "platinum"]


@pytest.mark.parametrize(
    "levels",
    [
        "Low|Medium|High|Very_High", "low|med|high|vhigh", "S|M|L|XL", "poor|fair|good|excellent",
        "Strongly disagree|Neutral|Agree", "very dissatisfied|unsatisfied|satisfied",
        "baja|media|alta|muy alta", "pequeño|mediano|grande", "nunca|a veces|siempre",
        "<=30|31...40|>40", "5-9|10-14|15+", "0|1|2|3+", "26K-30K|31K..35K|101K-200K",
        "under 18|18 to 64|65 or over", "menos de 18 años|de 18 a 64 años|65 años o más",
        "(-inf, 2.5]|(2.5, 10.125]|(10.125, inf]", "<0|0<=X<200|>=200", "0,5-1,5|1,5-10|>10",
        "$0-$999|$1,000-$9,999|$10,000+", "500-999|1.000-1.999|2.000-10.000",
    ],
)  # fmt: skip
def test_scale_is_detected(levels):
    assert detect_order(sorted(levels.split("|"))) == tuple(levels.split("|"))


@pytest.mark.parametrize(
    "values",
    [
        "low|high", "low|high|unknown", "low|medium|normal", "S|M|L", "red|green|blue", "1|2|3",
        "1-0|2-1|0-0", "0-10|5-15|20-30", "2010-11|2011-12|2012-13", "1-6 months|7-9 years|10+",
        "0-1|2-3|other",
    ],
)  # fmt: skip
def test_doubtful_values_stay_unordered(values):
    assert detect_order(values.split("|")) == ()


def test_detected_scale_has_note_and_categorical_disables_it():
    write_columns({"risk": ["low", "medium", "high"] * 4, "y": ["a", "b"] * 6})
    assert "low, medium, high" in run_command("train t.csv").stderr
    assert read_dataset("t.csv").attributes[0].order == ("low", "medium", "high")
    assert read_dataset("t.csv", categorical=("risk",)).attributes[0].order == ()


def test_ordinal_split_keeps_neighbours_together():
    tiers = np.tile(LEVELS, 50)
    write_columns({"tier": tiers, "y": np.isin(tiers, ["bronze", "gold", "platinum"])})
    nodes = train_table("t.csv", f"--ordinal TIER={','.join(LEVELS)}")["nodes"]
    assert sum("attribute" in node for node in nodes) == 2
    assert sum("attribute" in node for node in train_table("t.csv")["nodes"]) == 1


def test_level_without_rows_is_predicted_by_its_order():
    tiers = ["Bronze"] * 30 + ["Silver"] * 40 + ["Gold"] * 20
    write_columns({"tier": tiers, "y": ["top" if tier == "Gold" else "rest" for tier in tiers]})
    train_table("t.csv", f"--ordinal tier={','.join(LEVELS)}")
    assert predict_classes("tier / platinum / silver") == ["top", "rest"]


@pytest.mark.parametrize(
    ("options", "exit_code", "expected"),
    [
        ("--ordinal tier", 2, "needs a column and its levels"),
        ("--ordinal tier=gold", 2, "two or more"),
        ("--ordinal tier=gold,,silver", 2, "nonempty"),
        ("--ordinal tier=gold,GOLD,silver", 2, "different"),
        ("--ordinal tier=a,b --ordinal Tier=a,b", 2, "twice"),
        ("--ordinal tier=a,b --numeric tier", 2, "both --numeric and --ordinal"),
        ("--ordinal y=a,b", 2, "is the target"),
        ("--ordinal tire=a,b", 1, 'Did you mean "tier"'),
        ("--ordinal tier=bronze,silver,platinum", 1, 'line 4: "gold"'),
    ],
)
def test_invalid_ordinal_is_an_error(options, exit_code, expected):
    write_columns({"tier": LEVELS * 2, "y": ["a", "b"] * 4})
    assert expected in run_command(f"train t.csv {options}", exit_code=exit_code).stderr


@pytest.mark.parametrize(
    "labels",
    ["-1 2 2,5 10", "Jan Feb March Dec", "ene. marzo abril dic", "lun mar miércoles domingo",
     "Mon Tue Sun", "10 2 x", "April May other"],
)  # fmt: skip
def test_labels_are_sorted_for_display(labels):
    assert sort_labels(reversed(labels.split())) == labels.split()
