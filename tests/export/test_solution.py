"""The worked solution, as Markdown and as LaTeX that compiles."""

import shutil
import subprocess
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.export.cases import SPECIAL_TEXTS
from tests.support import make_noisy_columns, run_command, run_shell, train_table, write_columns

LATEX_TEXTS = [r"\input{x}", "50% #1 a_b & c^2 ~", "[3mm] *", "a--b ,,c", "¿año? 5 €", "}{"]
requires_latex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")),
    reason="no pdflatex or pdftotext on the PATH",
)


def export_markdown(options=""):
    return run_command(f"export --format markdown {options}").stdout


def compile_solution():
    """Return the text of the PDF that pdflatex makes from the exported solution."""
    run_command("export -o solution.tex")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "solution.tex"]
    process = subprocess.run(command, capture_output=True, check=False, timeout=120)
    assert process.returncode == 0, process.stdout.decode(errors="replace")[-2000:]
    return run_shell("pdftotext -layout solution.pdf -").stdout


def test_golf_solution_has_every_step():
    train_table("golf.csv")
    root, sunny, *_, tree, rules = export_markdown().split("\n## ")[1:]
    assert "| 14 | lluvioso | templada | alta | fuerte | no |" in root
    assert "−5/14·log₂(5/14) − 9/14·log₂(9/14) = 0.5305 + 0.4098 = 0.9403" in root
    assert "Remainder = 5/14·0.9710 + 5/14·0.9710 + 4/14·0.0000 = 0.6935" in root
    assert "Gain = 0.9403 − 0.6935 = 0.2467" in root
    assert "The node is split on Día." in root
    assert sunny.count("| Soleado |") == 5
    assert "| Temperatura | 0.4000 | 0.5710 |" in sunny
    assert "    - [2] Humedad = alta → no (3 of 3 rows, 100%)" in tree
    assert rules.count(" then Jugar = ") == 5


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--criterion gini", "Gini(node 0) = 1 − (5/14)² − (9/14)² = 1 − 0.1276 − 0.4133 = 0.4592"),
        ("--criterion gain-ratio", "Gain ratio = 0.2467/1.5774 = 0.1564"),
        ("--class-weight balanced", "entropy(node 0) = −7/14·log₂(7/14) − 7/14·log₂(7/14)"),
    ],
)
def test_equations_follow_criterion_and_class_weights(options, expected):
    train_table("golf.csv", options)
    assert expected in export_markdown()


def test_regression_solution_has_thresholds_and_variances():
    train_table("x,y / 1,2 / 2,4 / 3,10 / 4,12", "--task regression --algorithm id3 --max-depth 1")
    solution = export_markdown()
    assert "| 1.5 | 8.6667 | 8.3333 |" in solution
    assert "Remainder = 2/4·1.0000 + 2/4·1.0000 = 1.0000" in solution
    assert "Variance reduction = 17.0000 − 1.0000 = 16.0000" in solution


def test_solution_without_training_table_keeps_stored_gain_tables():
    train_table("golf.csv")
    Path("golf.csv").unlink()
    result = run_command("export --format markdown")
    assert "lists no rows" in result.stderr
    assert "| Row |" not in result.stdout
    assert result.stdout.count("### Choice") == 3


def test_large_table_has_no_rows_and_large_tree_needs_a_part():
    train_table(write_columns(make_noisy_columns(1500, noise=0.4)), "--algorithm id3")
    assert "--depth" in run_command("export -o solution.md", exit_code=1).stderr
    solution = export_markdown("--depth 1")
    assert "### Choice" in solution
    assert "| Row |" not in solution


def test_markdown_keeps_markup_as_text():
    texts = [*SPECIAL_TEXTS, "a|b", "[x](y)", "**z**"]
    train_table(write_columns({"<i>x": texts * 2, "_y_": texts[::-1] * 2}))
    tokens = MarkdownIt().enable("table").parse(export_markdown())
    children = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in children} == {"text"}
    assert {"a|b", "[x](y)", "**z**", "</script><b>"} <= {child.content for child in children}


@requires_latex
@pytest.mark.parametrize(
    ("table", "options", "expected"),
    [("golf.csv", "", "0.2467"), ("houses.csv", "--max-leaves 3", "Variance reduction")],
)
def test_latex_compiles(table, options, expected):
    train_table(table, options)
    assert expected in compile_solution()


@requires_latex
def test_spanish_latex_compiles(monkeypatch):
    monkeypatch.setenv("TREECLI_LANG", "es")
    train_table("golf.csv")
    document = compile_solution()
    assert "Ganancia = 0,9403" in document and "Elección" in document
    assert "[U+" not in document


@requires_latex
def test_latex_keeps_markup_as_text():
    texts = LATEX_TEXTS + SPECIAL_TEXTS
    train_table(write_columns({"x_1 $": texts * 2, r"\bye %": texts[::-1] * 2}))
    assert "lualatex" in run_command("export --format latex").stderr
    document = compile_solution()
    assert [text for text in [*LATEX_TEXTS, r"\bye %", "[U+03A9]"] if text not in document] == []


@requires_latex
def test_latex_compiles_every_latin_character():
    characters = "".join(map(chr, range(0xA1, 0x180))) + "–—‘’‚“”„…€😀"
    train_table(write_columns({"x": [characters[i::4] for i in range(4)] * 3, "y": [*"ab"] * 6}))
    assert "[U+1F600]" in compile_solution()
