import re
import string

import numpy as np
import pytest
from rich.cells import cell_len

from tests.support import (
    make_noisy_columns,
    run_command,
    run_in_terminal,
    run_shell,
    train_table,
    write_columns,
    write_file,
)

ANSI_ESCAPE_PATTERN = re.compile("\x1b\\[[0-9;]*m")
SPECIAL_TEXTS = ["[red]x", 'a,"b"', "it's", "<b>", "two\nlines", "\x1b[2Jgone", "\x9b2J"]


def measure_max_width(text):
    return max(map(cell_len, ANSI_ESCAPE_PATTERN.sub("", text).splitlines()))


@pytest.mark.parametrize("columns", [80, 120])
def test_views_fit_terminal_width(columns):
    views = [
        "train golf.csv",
        "cv",
        "train clientes.csv --gains all",
        "show --rules",
        "cv manzanas.csv --tradeoff añeja",
        "example",
    ]
    output = run_in_terminal("; ".join(f"treecli {view}" for view in views), columns)
    assert output.count("Confusion matrix") == 2
    assert columns / 2 < measure_max_width(output) <= columns


@pytest.mark.parametrize("name", ["{}", "a long class named {}"])
def test_26_class_confusion_matrix_fits_80_columns(name):
    rng, classes = (
        np.random.default_rng(0),
        np.array([name.format(c) for c in string.ascii_uppercase]),
    )
    actual = classes.repeat(700)
    write_columns(
        {
            "y": actual,
            "guess": np.where(rng.random(len(actual)) < 0.2, rng.permutation(actual), actual),
        }
    )
    command = "report t.csv --actual y --predicted guess"
    output = run_in_terminal(f"treecli {command}")
    assert measure_max_width(output) <= 80
    diagonal_counts = [int(count) for count in re.findall(r"\x1b\[1;32m *(\d+)", output)]
    assert (
        diagonal_counts
        == np.diag(run_command(f"{command} --json").json["confusion"]["counts"]).tolist()
    )


def test_large_tree_is_truncated_only_on_terminal():
    leaf_count = train_table(write_columns(make_noisy_columns(2000)), "--no-prune")["leaves"]
    output = run_in_terminal("treecli show")
    assert len(output.splitlines()) < 70 < leaf_count
    assert "To see the rest" in output
    assert measure_max_width(output) <= 80
    assert run_command("show").stdout.count("→") == leaf_count


def test_colour_depends_on_terminal_and_environment():
    coloured = run_in_terminal("treecli cv golf.csv")
    assert "\x1b[32m✓" in coloured
    assert "\x1b[31m✗" in coloured
    assert run_in_terminal("treecli cv golf.csv", NO_COLOR="1") == ANSI_ESCAPE_PATTERN.sub(
        "", coloured
    )
    assert "\x1b" not in run_shell("treecli cv golf.csv").stdout
    assert "\x1b[32m" in run_shell("treecli cv golf.csv", FORCE_COLOR="1", TERM="xterm").stdout


def test_markup_and_control_characters_are_escaped():
    assert train_table(write_columns({"[b]x": SPECIAL_TEXTS, "y": SPECIAL_TEXTS}))[
        "classes"
    ] == sorted(SPECIAL_TEXTS)
    views = (
        "train t.csv",
        "show --rules",
        "report",
        "predict t.csv --explain",
        "export --format sql",
        "show --json",
        "train t.csv -t $'\\e[2J' 2>&1",
    )
    for view in views:
        output = run_in_terminal(
            f"treecli {view}", 200, exit_code=int("2>&1" in view), NO_COLOR="1"
        )
        assert "2J" in output
        assert not set(output) & {"\x1b", "\x9b"}
    assert "[b]x = [red]x" in run_command("show").stdout


def test_markdown_escapes_special_characters():
    from markdown_it import MarkdownIt

    special_texts = [*SPECIAL_TEXTS[:4], "a|b", "**x**", "![i](http://x/y)"]
    run_command(
        "report --actual y --predicted p --save r.md",
        write_columns({"y": special_texts, "p": special_texts}),
    )
    with open("r.md", encoding="utf-8") as file:  # noqa: PTH123
        page = MarkdownIt("commonmark").enable("table").render(file.read())
    for text in special_texts:
        assert (
            f"<td>{text.replace('<', '&lt;').replace('>', '&gt;').replace('"', '&quot;')}</td>"
            in page
        )


def test_narrow_terminal_does_not_truncate_metrics():
    train_table("clientes.csv")
    output = run_in_terminal("treecli report clientes.csv", columns=50, NO_COLOR="1")
    for scores in run_command("report clientes.csv --json").json["per_class"].values():
        assert f"{scores['recall']:.1%}" in output
    assert "…" not in output


def test_id3_shows_fallback_for_value_without_branch():
    table = write_file("a,b,y / p,u,no / p,v,si / q,u,si / q,v,si / q,w,si / q,u,si")
    assert "no branch" in run_command(f"train {table}").stdout
    assert "no branch" not in run_command("train golf.csv").stdout


@pytest.mark.parametrize("command", ["predict t.csv", "cv t.csv -k 2 --predictions - 2>/dev/null"])
def test_table_on_terminal_keeps_backslashes_and_escapes_controls(command):
    train_table(write_columns({"path": ["C:\\temp", "\x1b[2J"] * 2, "y": "abab"}, delimiter="\t"))
    output = run_in_terminal(f"treecli {command}")
    assert "C:\\temp\ta\t" in output
    assert "\x1b" not in output


def test_json_and_model_escape_bidirectional_and_c1_controls():
    classes = ["a\x9b", "b\u202e", "c\u2066", "d\u200f"]
    train_table(write_columns({"x": range(4), "y": classes}))
    for command in "show --json", "train t.csv -o -", "report --json":
        result = run_command(command)
        assert result.json["classes"] == classes
        assert not set(result.stdout) & set("\x9b\u202e\u2066\u200f")


def test_category_named_missing_differs_from_missing_values():
    summary = train_table("x,y / missing,a / ,b / other,c")
    labels = [branch["label"] for branch in summary["gains"][0]["candidates"][0]["branches"]]
    assert labels == ['"missing"', "other", "missing"]
