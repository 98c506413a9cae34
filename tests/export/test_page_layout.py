"""The tree's page at desktop and phone widths and in print, for classes and for regression."""

import shutil

import pytest

from tests.support import make_noisy_columns, run_command, run_shell, train_table, write_columns
from treecli.export import html

DESKTOP, PHONE = {"width": 1280, "height": 720}, {"width": 390, "height": 660}
for_each_table = pytest.mark.parametrize("table", ["clientes.csv", "houses.csv"])
for_each_viewport = pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
LIST_COLOURS = "elements => elements.map(element => element.style.background)"


def is_in_view(page, selector):
    box, viewport = page.locator(selector).first.bounding_box(), page.viewport_size
    return (
        -1 <= box["y"] <= viewport["height"] - box["height"] + 1
        and 0 <= box["x"] <= viewport["width"] - box["width"]
    )


def train_many_classes(class_count):
    classes = [f"k{index:02}" for index in range(class_count)] * 3
    train_table(
        write_columns({"x": [int(name[1:]) for name in classes], "y": classes}),
        "--no-prune --algorithm id3",
    )


@for_each_table
@for_each_viewport
def test_tree_and_results_are_in_view(open_page, table, viewport, language):
    train_table(table)
    page = open_page()
    page.set_viewport_size(viewport)
    page.click("#unfold")
    right_edges = page.eval_on_selector_all(
        ".line *", "elements => elements.map(element => element.getBoundingClientRect().right)"
    )
    assert max(right_edges) <= viewport["width"]
    page.locator(".label[aria-expanded]").last.click()
    assert is_in_view(page, "#gains")
    assert not page.locator("#gains table").first.is_visible()
    page.click("#gains summary")
    assert "←" in page.inner_text("#gains .chosen")
    assert page.get_attribute("html", "lang") == language
    assert {"en": "← chosen", "es": "← elegido"}[language] in page.inner_text("#gains")
    assert page.evaluate("document.documentElement.scrollWidth") == viewport["width"]
    page.click("form button")
    assert is_in_view(page, "#answer")


@for_each_viewport
def test_answer_follows_field_without_moving_form(open_page, viewport):
    train_table("golf.csv")
    page = open_page()
    page.set_viewport_size(viewport)
    page.click("#fold")
    page.fill("#field-0", "nublado")
    assert page.inner_text("#answer") == ""
    page.click("form button")
    assert page.inner_text("#answer") == "Jugar = si"
    box = page.locator("#field-0").bounding_box()
    page.fill("#field-0", "Soleado")
    assert page.inner_text("#answer") == "Jugar = no"
    assert page.locator("#field-0").bounding_box() == pytest.approx(box, abs=1)


def test_leaf_gives_numerator(open_page):
    train_table("x,y / a,p / a,p / a,p / a,q / b,q")
    assert "3 of 4 rows, 75% · 80% of all" in open_page().inner_text("#node-1")


@pytest.mark.parametrize(("class_count", "entry_count"), [(19, 19), (25, 21)])
def test_legend_has_each_bar_colour_once(open_page, class_count, entry_count):
    train_many_classes(class_count)
    page = open_page()
    page.click("#unfold")
    legend = page.locator(".legend").first.locator(".swatch").evaluate_all(LIST_COLOURS)
    assert len(legend) == len(set(legend)) == entry_count
    assert set(page.locator(".bar span").evaluate_all(LIST_COLOURS)) == set(legend)
    leaf = page.locator(".node", has=page.locator(".chip", has_text="k11"))
    assert leaf.locator(".bar span").evaluate_all(LIST_COLOURS) == [legend[11]]


def test_rules_filter_by_class_and_link_to_folded_leaf(open_page):
    train_many_classes(19)
    page = open_page()
    page.click("#fold")
    page.select_option("#class-filter", label="k11")
    assert page.locator("#rules li:visible b").all_inner_texts() == ["k11"]
    page.click("#rules li:visible a")
    assert "This leaf predicts k11." in page.inner_text("#gains")
    assert is_in_view(page, "#gains")
    page.reload()
    assert "This leaf predicts k11." in page.inner_text("#gains")


@for_each_table
@pytest.mark.skipif(not shutil.which("pdftotext"), reason="no pdftotext on the PATH")
def test_print_includes_folded_nodes(open_page, table, language):
    summary = train_table(table)
    page = open_page()
    page.click("#fold")
    page.pdf(path="page.pdf")
    text = run_shell("pdftotext -layout page.pdf -").stdout
    assert text.count("→") == summary["leaves"]
    assert all(f"[{node['id']}]" in text for node in summary["nodes"])
    assert page.locator(".node").count() == 3


def test_very_large_tree_has_every_node_and_its_largest_rules(open_page, monkeypatch):
    monkeypatch.setattr(html, "_MAX_SPLITS_WITH_ALL_RULES", 20)
    monkeypatch.setattr(html, "_LARGE_TREE_RULES", 5)
    leaf_count = train_table(write_columns(make_noisy_columns(300)), "--algorithm id3")["leaves"]
    page = open_page()
    page.click("#unfold")
    assert page.locator(".chip").count() == leaf_count
    rules = run_command("show --rules --json").json["rules"]
    largest = sorted(rules, key=lambda rule: -rule["rows"])[:5]
    assert set(page.locator("#rules a").all_inner_texts()) == {f"[{r['node']}]" for r in largest}
    assert f"writes all {leaf_count}" in page.inner_text(".callout")
    page.click("#node-1 .label")
    assert "show --node 1 --gains" in page.inner_text("#gains")


def test_spanish_form_reads_decimal_commas(open_page, monkeypatch):
    monkeypatch.setenv("TREECLI_LANG", "es")
    train_table("x,y / 1.25,a / 1.5,b")
    page = open_page()
    assert "x ≤ 1,375" in page.inner_text("#node-1")
    assert "Todas las filas" in page.inner_text("#node-0")
    page.click("form button")
    assert page.inner_text("#path").startswith("falta x, así que sigue por")
    for cell, expected in ("1,375", "y = a"), ("1.375", "y = a"), ("1,4", "y = b"):
        page.fill("#field-0", cell)
        assert page.inner_text("#answer") == expected
    page.fill("#field-0", "abc")
    assert page.inner_text("#answer") == "x debe ser un número, como 12,5."
