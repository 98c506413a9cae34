"""Every command, run in Spanish, has no English words and has Spanish numbers."""

import html
import re
from pathlib import Path

import pytest

from scripts.update_catalog import list_forms, read_catalog
from tests.support import run_command, run_in_terminal, run_shell, write_columns, write_file
from treecli.cli.app import COMMANDS
from treecli.i18n import use_language
from treecli.rendering.formatting import format_exact, format_percent, format_quantity
from treecli.text import join_items


def list_words(text):
    """Return the words of `text`, without its placeholders, flags and file names."""
    return set(re.findall(r"[^\W\d_]{2,}", re.sub(r"\{[\w.:]+\}|--[a-z-]+", " ", text).lower()))


def collect_english_words():
    """Return the words that the catalogue's sources have and its translations do not."""
    messages = [message for message in read_catalog("es") if message.id]
    sources = " ".join(text for message in messages for text in list_forms(message.id))
    translations = " ".join(text for message in messages for text in list_forms(message.string))
    return list_words(sources) - list_words(translations)


ENGLISH_WORDS = collect_english_words()
CLASSIFICATION_COMMANDS = [
    "train golf.csv --criterion gain-ratio",
    "train clientes.csv --max-leaves 3 --class-weight balanced -o viejo.json",
    "train clientes.csv --aim recall:frecuente=0.9",
    "train clientes.csv --cost frecuente:ocasional=2.5 --ignore edad",
    "train clientes.csv",
    "cv clientes.csv --folds 3 --sizes --lift frecuente --tradeoff frecuente",
    "report clientes.csv --fail-under accuracy=0.5 --cost frecuente:ocasional=2.5",
]
REGRESSION_COMMANDS = [
    "train casas.csv --max-leaves 2 -o viejo.json",
    "train casas.csv --weight peso",
    "cv casas.csv --folds 3 --sizes --time-column edad",
    "report casas.csv --rows",
]
MODEL_COMMANDS = [
    "show --gains --thresholds",
    "show --rules",
    "compare viejo.json tree.json {table} --fail-if-worse",
    "drift {table} --fail-over psi=0.25",
    "predict {table} -o salida.csv",
    "edit --node 1 --leaf",
    "export --format rules",
    "export --format markdown",
    "example",
    "example golf -o copia.csv",
]


def write_regression_table():
    indices = range(120)
    return write_columns(
        {
            "zona": ["norte", "sur", "este"] * 40,
            "edad": [index % 37 for index in indices],
            "peso": [1 + index % 3 / 4 for index in indices],
            "precio": [f"{900.5 * (index % 37) + 20000 * (index % 3)} €" for index in indices],
        },
        "casas.csv",
    )


def assert_spanish(text):
    assert list_words(text) & ENGLISH_WORDS == set()
    # A dot only groups thousands, except in a command to copy and in a category.
    assert (
        re.findall(r"(?<![\d.])0\.\d+|\d\.(?:\d\d?|\d{4,})\b", re.sub("treecli .*", "", text)) == []
    )


def extract_text(markup):
    markup = re.sub(r"<(script|style)\b.*?</\1>|<!--.*?-->", "", markup, flags=re.DOTALL)
    labels = re.findall('aria-label="(.*?)"', markup)
    return html.unescape(" ".join([re.sub("<[^>]*>", " ", markup), *labels]))


def test_english_is_detected():
    for text in "the tree has 3 leaves", "ganancia 0.25":
        with pytest.raises(AssertionError):
            assert_spanish(text)


@pytest.mark.parametrize(
    ("table", "commands"),
    [("clientes.csv", CLASSIFICATION_COMMANDS), ("casas.csv", REGRESSION_COMMANDS)],
)
def test_views_and_files_are_spanish(table, commands):
    write_regression_table()
    for command in commands + MODEL_COMMANDS:
        is_report = command.split()[0] in ("cv", "report", "compare", "drift")
        saves = "--save r.md --save r.html --force" if is_report else ""
        result = run_command(f"{command.format(table=table)} {saves} --lang es")
        assert_spanish(result.stdout + result.stderr)
        if is_report:
            assert_spanish(Path("r.md").read_text(encoding="utf-8"))
            assert_spanish(extract_text(Path("r.html").read_text(encoding="utf-8")))
    for format_name in "svg", "html":
        assert_spanish(extract_text(run_command(f"export --format {format_name} --lang es").stdout))


def test_every_command_is_covered():
    commands = CLASSIFICATION_COMMANDS + MODEL_COMMANDS
    assert {command.split()[0] for command in commands} == set(COMMANDS)


@pytest.mark.parametrize("name", ["", *COMMANDS])
def test_help_is_spanish(name):
    text = run_command(f"{name} --help --lang es").stdout
    assert "Uso: treecli" in text and "Opciones" in text and "…" not in text
    assert list_words(text.replace("<list[str]>", "")) & ENGLISH_WORDS <= set(COMMANDS)
    assert "Options" in run_command(f"{name} --help").stdout


@pytest.mark.parametrize(
    "command",
    [
        "shw", "zzz", "--", "--zzz", "show --nod", "show --node", "show --node x", "show --node -1",
        "show --json=1", "show --node 1 --node 2", "train --jobs 5000", "train --algorithm z",
        "compare", "edit", "train nada.csv", "train golf.csv --target Jugra",
        "train golf.csv -o golf.csv/x", "cv golf.csv --fail-under accuracy=0.995",
        f"train {'x' * 300}", "show -m sintaxis.json", "show -m tipo.json",
    ],
)  # fmt: skip
def test_error_is_spanish_with_the_same_exit_code(command):
    write_file('{"format": 2,}', "sintaxis.json")
    write_file('{"format": "2"}', "tipo.json")
    english = run_command(command, exit_code=None)
    spanish = run_command(f"--lang es {command}", exit_code=english.exit_code)
    assert english.exit_code and spanish.stderr != english.stderr
    assert_spanish(re.sub("'show'|\"format\"", "", spanish.stderr))


def test_numbers_and_lists():
    with use_language("es"):
        assert format_percent(0.854) == "85,4\xa0%"
        assert format_quantity(-1234567.0, "€") == "-1.234.567\xa0€"
        assert format_exact(1234.5) == "1234,5"
        assert join_items(["a", "b", "c", "d"], 3) == "a, b y 2 más"
        assert join_items(["a 1,5", "b 2"]) == "a 1,5; b 2"


def test_edit_accepts_decimal_comma_and_notes_ambiguity():
    write_file("x,y / 1.25,a / 1.5,b / 1.75,b / 2.25,a")
    assert "x ≤ 1,375" in run_command("train t.csv --lang es").stdout
    result = run_command("edit --node 0 --at 1,6 --lang es")
    assert "x ≤ 1,6 " in result.stdout and not result.stderr
    assert (
        '"1,625" se leyó como 1625'
        in run_command("edit --node 0 --at 1,625 --lang es", exit_code=None).stderr
    )


def test_terminal_table_keeps_its_headers_at_80_columns():
    output = run_in_terminal(
        "treecli train clientes.csv --max-leaves 4", TREECLI_LANG="es", NO_COLOR="1"
    )
    assert max(map(len, output.splitlines())) <= 80
    assert "…" not in output


@pytest.mark.parametrize(
    ("words", "expected"), [("tr", "Entrena"), ("show --ru", "Muestra reglas")]
)
def test_completion_descriptions_are_spanish(words, expected):
    environment = {"_TREECLI_COMPLETE": "complete_zsh", "_TYPER_COMPLETE_ARGS": f"treecli {words}"}
    assert expected in run_shell("treecli", TREECLI_LANG="es", **environment).stdout


def test_progress_is_spanish():
    script = (
        "from treecli.i18n import use_language\n"
        "from treecli.messages import Message\n"
        "from treecli.rendering.terminal import stderr\n"
        "stderr._INITIAL_DELAY_SECONDS = 0\n"
        "with use_language('es'):\n"
        "    reporter = stderr.StderrReporter()\n"
        "reporter.report_progress(Message('task_reading', path='t.csv'), 0.5)\n"
    )
    Path("progress.py").write_text(script)
    output = run_in_terminal("python progress.py 2>&1")
    assert "Leyendo t.csv" in output and "50\xa0%" in output
