"""Shading, legends, marks and labels of the diagrams, and their PDF form."""

import re
from itertools import pairwise
from xml.etree import ElementTree

import pytest

from tests.rendering.test_risk_views import write_groups
from tests.support import run_command, train_table, write_columns

SVG = "{http://www.w3.org/2000/svg}"


def list_leaf_brightness():
    fills = re.findall(r'fillcolor="#(\w+)"', run_command("export --format dot").stdout)
    return [sum(bytes.fromhex(fill)) for fill in fills]


@pytest.mark.parametrize("format_name", ["svg", "mermaid"])
def test_leaves_are_shaded_by_fraction_with_legend(format_name):
    groups = {"a": {"no": 246, "yes": 54}, "b": {"no": 59, "yes": 41}}
    train_table(write_groups(groups), "--algorithm id3")
    light, dark = list_leaf_brightness()
    assert light - dark > 100
    diagram = run_command(f"export --format {format_name}").stdout.replace("#37;", "%")
    assert "fraction of yes" in diagram
    assert "300 rows, 75% of all" in diagram


def test_regression_shades_stay_distinct_beside_extreme_leaf():
    columns = {"x": [*range(5)] * 2, "y": [1, 2, 3, 4, 1e6] * 2}
    train_table(write_columns(columns), "--task regression --algorithm id3")
    brightness = list_leaf_brightness()
    assert len(brightness) == 5
    assert all(light - dark > 40 for light, dark in pairwise(brightness))


def test_long_name_is_unbroken_and_bar_has_no_gaps():
    name = "average_monthly_spending_in_the_last_year"
    train_table(write_columns({name: [1, 2, 3, 4], "y": [*"abbc"]}))
    svg = ElementTree.fromstring(run_command("export --format svg").stdout_bytes)
    root = next(group for group in svg.iter(f"{SVG}g") if group.findtext(f"{SVG}title") == "n0")
    assert f"{name}?" in [text.text for text in root.iter(f"{SVG}text")]
    segments = [
        sorted({float(point.split(",")[0]) for point in polygon.get("points").split()})
        for polygon in root.iter(f"{SVG}polygon")
        if polygon.get("fill").startswith("#")
    ]
    assert [right - left for left, right in segments] == pytest.approx([25, 50, 25])
    assert all(first[1] == second[0] for first, second in pairwise(segments))


def test_edited_leaf_is_marked():
    train_table("golf.csv")
    run_command("edit --node 1 --leaf")
    lines = run_command("export --format dot").stdout.splitlines()
    assert [line.split()[0] for line in lines if "edited" in line] == ["n1"]


def test_pdf_has_no_timestamp():
    train_table("golf.csv")
    document = run_command("export --format pdf").stdout_bytes
    assert document.startswith(b"%PDF-")
    assert b"CreationDate" not in document
