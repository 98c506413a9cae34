"""The report's page in a real browser, and the order of classes in the views."""

import numpy as np
import pytest

from tests.export.browser import browser, open_page  # noqa: F401
from tests.support import run_command, write_columns

REPORT_COMMAND = "report t.csv --actual y --predicted guess"
# For the matrix's last cell, whether it and its two names are each the topmost visible element.
CHECK_LAST_CELL = """() => {
    const table = document.getElementById("matrix"), row = table.rows[table.rows.length - 1];
    table.parentElement.scrollIntoView();
    table.parentElement.scrollTo(1e6, 1e6);
    const cells = [row.lastElementChild, row.firstElementChild, table.rows[0].lastElementChild];
    return cells.map(cell => {
        const {x, y, width, height} = cell.getBoundingClientRect();
        return cell.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    });
}"""
MEASURE_PRINTED_CELLS = """() => [...document.querySelectorAll(".matrix tbody td")]
    .filter(cell => cell.checkVisibility()).map(cell => cell.getBoundingClientRect().right)"""
A4_PRINTABLE_WIDTH = 700


def save_report(class_count):
    rng = np.random.default_rng(0)
    classes = np.array([f"diaporthe-pod-&-stem-blight-{index}" for index in range(class_count)])
    actual = rng.integers(class_count, size=20_000)
    predicted = np.where(rng.random(20_000) < 0.9, actual, (actual + 1) % class_count)
    write_columns({"y": classes[actual], "guess": classes[predicted]})
    run_command(f"{REPORT_COMMAND} --save r.html")


@pytest.mark.parametrize("size", [(1280, 600), (390, 700)])
def test_matrix_cells_stay_beside_their_names(open_page, size, language):  # noqa: F811
    save_report(19)
    page = open_page("r.html")
    page.set_viewport_size({"width": size[0], "height": size[1]})
    assert page.evaluate(CHECK_LAST_CELL) == [True] * 3
    assert page.evaluate("document.documentElement.scrollWidth") <= size[0]
    assert page.get_attribute("html", "lang") == language
    heading = {"en": "The most frequent errors", "es": "Errores más frecuentes"}[language]
    assert page.get_by_role("heading", name=heading).is_visible()


@pytest.mark.parametrize("class_count", [3, 19, 45])
def test_printed_matrix_has_every_cell(open_page, class_count, language):  # noqa: F811
    save_report(class_count)
    page = open_page("r.html")
    page.set_viewport_size({"width": A4_PRINTABLE_WIDTH, "height": 1000})
    page.emulate_media(media="print")
    right_edges = page.evaluate(MEASURE_PRINTED_CELLS)
    assert len(right_edges) == class_count**2
    assert max(right_edges) <= A4_PRINTABLE_WIDTH


def test_users_text_stays_text_in_every_page(open_page):  # noqa: F811
    name = "<img src=x onerror=alert(1)>"
    write_columns({name: [name, "b"] * 30, "y": [name, "b"] * 30})
    run_command("train t.csv --max-leaves 1 -o old.json")
    run_command("train t.csv")
    for command in (
        f"cv t.csv --sizes --lift '{name}'",
        "drift t.csv",
        "compare old.json tree.json t.csv",
    ):
        run_command(f"{command} --save r.html")
        page = open_page("r.html")
        assert name in page.inner_text("main")
        assert not page.locator("img").count()


def test_views_list_classes_in_natural_order():
    write_columns({"y": [10, 2, 2, 1], "guess": [10, 2, 10, 1]})
    lines = [
        line.split() for line in run_command(f"{REPORT_COMMAND} --no-rows").stdout.splitlines()
    ]
    start = lines.index(["predicted", "1", "2", "10"])
    assert list(map(" ".join, lines[start + 1 : start + 4])) == ["1 1 0 0", "2 0 1 0", "10 0 1 1"]
    assert run_command(f"{REPORT_COMMAND} --json").json["classes"] == ["1", "10", "2"]
