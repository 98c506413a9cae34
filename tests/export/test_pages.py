"""Browser tests of the HTML tree and report pages."""

import pytest

from tests.export import cases, engines
from tests.export.browser import FormEngine
from tests.support import make_noisy_columns, read_rows, run_command, train_table, write_columns


@pytest.mark.parametrize("case", cases.CASES)
def test_form_classes_equal_predict(open_page, case):
    rows = cases.prepare_rows(case)
    step = 1 if len(rows) < 100 else 40 if case is cases.train_deep_tree else 5
    classes = FormEngine(open_page()).predict_classes(rows[::step])
    assert classes == engines.get_predict_classes()[::step]


@pytest.mark.parametrize("algorithm", ["id3", "cart"])
def test_form_reports_unseen_and_missing_values(open_page, algorithm):
    train_table("missing,y / a,p / a,p / b,q", f"--algorithm {algorithm} --no-prune")
    page = open_page()
    for cell, step, notice_count in [
        ("<b>new", "missing = <b>new has no branch, so it", 1),
        ("?", "missing is missing, so it follows missing = a", 0),
        ("A", "missing = a", 0),
    ]:
        assert FormEngine(page).predict_classes([{"missing": cell}]) == ["p"]
        assert page.inner_text("#path").startswith(step)
        assert page.locator("#notices p", has_text=cell).count() == notice_count


def test_page_omits_invalidated_counts(open_page):
    cases.train_without_counts()
    page = open_page()
    assert page.locator(".node").count() == 8
    assert page.locator(".bar, meter, #importance, #gains table").count() == 0
    assert "%" not in page.inner_text("main")
    assert "0 rows" not in page.text_content("main")
    assert FormEngine(page).predict_classes(read_rows("new.csv")) == engines.get_predict_classes()


def test_tree_supports_keyboard_navigation(open_page):
    train_table("golf.csv")
    page = open_page()
    page.locator(".label").first.focus()
    page.keyboard.press("ArrowDown")
    assert "Node 1: Día = Soleado" in page.inner_text("#gains")
    assert "0.5710" not in page.inner_text("#gains")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.keyboard.press("Shift+Tab")
    assert "0.5710" in page.inner_text("#gains")
    page.keyboard.press("ArrowLeft")
    assert page.locator(".node").count() == 6
    page.keyboard.press("ArrowRight")
    assert page.locator(".node").count() == 8
    page.focus("#field-0")
    for key in *"lluvioso", "Tab", "Tab", *"fuerte", "Enter":
        page.keyboard.press(key)
    assert page.inner_text("#answer") == "Jugar = no"
    assert page.locator(".taken").count() == 3
    assert page.locator("#rules li").count() == 5


def test_large_tree_starts_collapsed_and_has_gain_tables(open_page):
    leaf_count = train_table(
        write_columns(make_noisy_columns(9000, noise=0.3)), "--algorithm cart --no-prune"
    )["leaves"]
    page = open_page()
    assert page.locator(".node").count() < 100 < 2000 < leaf_count
    page.click("#unfold")
    assert page.locator(".chip").count() == leaf_count
    page.click("#node-2 .label")
    page.click("#gains summary")
    assert "← chosen" in page.inner_text("#gains")


def test_markup_is_escaped_in_both_pages(open_page):
    markup = ["<img src=x onerror=alert(1)>", "</script><script>alert(1)</script>"]
    train_table(write_columns({"<i>x": markup * 6, "<u>y": markup * 6}))
    run_command("cv --save report.html --tradeoff", markup[0])
    for name in "tree.html", "report.html":
        page = open_page(name)
        assert page.locator("img, i, u").count() == 0
        assert all(text in page.inner_text("main") for text in markup)


def test_report_page_has_confusion_matrix_and_curve(open_page):
    report = run_command("cv manzanas.csv --tradeoff añeja --save report.html --json").json
    page = open_page("report.html")
    assert page.locator("#matrix .correct").all_inner_texts() == [
        str(report["confusion"]["counts"][n][n]) for n in (0, 1)
    ]
    assert page.locator("#curve polyline").bounding_box()["width"] > 300
