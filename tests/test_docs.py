"""The manual's examples run, and it names every command and option."""

import re
import textwrap
from pathlib import Path

import pytest
import typer

from scripts import make_examples
from tests.support import DATA, ROOT, read_rows, run_command, run_shell, write_columns
from treecli.cli.app import build_app

PAGES = [*sorted(ROOT.glob("README*.md")), *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = typer.main.get_command(build_app()).commands


def extract_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if extract_blocks(page, "sh")], ids=lambda page: page.name
)
def test_shell_examples_run_in_empty_directory(page):
    output = run_shell("rm *.csv\n" + "".join(extract_blocks(page, "sh"))).stdout
    assert output
    for expected in extract_blocks(page, "text"):
        assert expected in output


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", ROOT / "docs" / "python.md"], ids=lambda page: page.name
)
def test_python_examples_run(page):
    Path("example.py").write_text("".join(extract_blocks(page, "python")), encoding="utf-8")
    result = run_shell("python example.py")
    assert "then tipo = frecuente" in result.stdout
    assert result.stderr == ""


@pytest.mark.parametrize(
    ("old", "new", "exit_code", "missed_metric"),
    [
        ("", "", 0, None),
        ("accuracy=0.85", "accuracy=0.99", 3, "accuracy is"),
        ("--target tipo", "--target tipo --max-leaves 2", 3, "accuracy is worse"),
        ("latest.csv", "broken.csv", 3, "psi is"),
    ],
)
def test_ci_job_gates_compares_and_checks_drift(old, new, exit_code, missed_metric):
    rows = read_rows("clientes.csv")
    broken = [row | {"edad": row["edad"] and 12 * int(row["edad"])} for row in rows[700:]]
    parts = {"train": rows[:700], "test": rows[700:], "latest": rows[700:], "broken": broken}
    for name, part in parts.items():
        write_columns({key: [row[key] for row in part] for key in rows[0]}, f"{name}.csv")
    run_command("train train.csv --target tipo --output production.json")
    (step,) = extract_blocks(ROOT / "docs" / "evaluation.md", "yaml")
    script = textwrap.dedent(step.split("run: |\n")[1]).replace(old, new)
    run_shell(script, exit_code=exit_code, GITHUB_STEP_SUMMARY="summary.md")
    summary = Path("summary.md").read_text()
    assert len(re.findall("^## ", summary, re.MULTILINE)) == 3
    missed = "".join(line for line in summary.splitlines() if "Gate missed" in line)
    assert missed_metric in missed if missed_metric else not missed


@pytest.mark.parametrize("name", COMMANDS)
def test_command_example_runs_and_options_are_documented(name):
    manual = "".join(page.read_text() for page in PAGES)
    for parameter in COMMANDS[name].params:
        assert parameter.help
        long_options = {option for option in parameter.opts if option.startswith("--")}
        assert long_options <= set(re.findall(r"--[a-z][a-z-]*", manual))
    run_command("train golf.csv")
    example = COMMANDS[name].help.split("Example: ")[1]
    run_shell("rm golf.csv\n" * (name == "example") + example)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_synthetic_examples_match_their_generator(monkeypatch):
    Path("generated").mkdir()
    monkeypatch.setattr("sys.argv", ["make_examples.py", "generated"])
    make_examples.main()
    for name in "clientes.csv", "manzanas.csv", "houses.csv":
        assert Path("generated", name).read_bytes() == (DATA / name).read_bytes()
