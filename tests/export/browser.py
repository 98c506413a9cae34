"""Fixtures that open the pages in Chromium, and an engine that submits the page's form."""

import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from playwright.sync_api import Page, sync_playwright

from tests.export.engines import RejectedCellError
from tests.support import run_command

BROWSER_PATH = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
SUBMIT_ROWS = """rows => JSON.parse(rows).map(row => {
    const cells = data.fields.map(field => row[field.name]);
    // An input cannot hold a line break, so such a row goes to the form's functions directly.
    if (cells.some(cell => cell.includes("\\n"))) {
        const values = cells.map((cell, index) => parseCell(data.fields[index], cell));
        return data.nodes[findPath(values).at(-1).outcome.nodeId].prediction;
    }
    cells.forEach((cell, index) => document.getElementById(`field-${index}`).value = cell);
    const answer = document.getElementById("answer");
    answer.textContent = answer.className = "";
    document.getElementById("row").requestSubmit();
    return answer.matches(".invalid") ? null : answer.textContent.slice(data.target.length + 3);
})"""


@pytest.fixture(scope="module")
def browser():
    if not BROWSER_PATH and not os.environ.get("CI"):
        pytest.skip("no Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER_PATH, args=["--disable-quic"])


@pytest.fixture
def open_page(browser):
    """Open a page, and fail if it raises an error, shows a dialog or makes another request."""
    page, problems = browser.new_page(), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: problems.append(dialog))
    page.on(
        "request", lambda request: request.is_navigation_request() or problems.append(request.url)
    )

    def navigate_to(name="tree.html"):
        if name == "tree.html":
            run_command("export -o tree.html")
        page.goto(Path(name).resolve().as_uri())
        return page

    yield navigate_to
    page.close()
    assert not problems


@dataclass(frozen=True)
class FormEngine:
    family = "form"
    page: Page

    def predict_classes(self, rows, typed=False):
        classes = self.page.evaluate(SUBMIT_ROWS, json.dumps(rows))
        if None in classes:
            raise RejectedCellError(self.page.inner_text("#answer"))
        return classes
