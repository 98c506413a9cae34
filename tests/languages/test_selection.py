"""The choice of a language, and the output that must not depend on it."""

import io
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stderr
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support import GOLF, run_command, run_shell, write_file
from treecli import OptionError, load_model
from treecli.cli import language
from treecli.i18n import get_language, use_language
from treecli.messages import Message
from treecli.rendering.terminal.stderr import StderrReporter


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({}, "en"),
        ({"LANG": "es_MX.UTF-8"}, "es"),
        ({"LANG": "et_EE.UTF-8"}, "en"),
        ({"LANG": "es_ES", "LC_MESSAGES": "en_GB"}, "en"),
        ({"LC_MESSAGES": "en_GB", "LC_ALL": "es_ES@euro"}, "es"),
        ({"LC_ALL": "en_GB", "LANGUAGE": "ca:es:en"}, "es"),
        ({"LANGUAGE": "en:es"}, "en"),
        ({"LC_ALL": "C", "LANGUAGE": "es"}, "en"),
        ({"LC_ALL": "C", "TREECLI_LANG": "es"}, "es"),
        ({"LANGUAGE": "es", "TREECLI_LANG": "en"}, "en"),
        ({"LANG": "es_AR", "LC_ALL": "", "TREECLI_LANG": ""}, "es"),
    ],
)
def test_environment_selects_language(environment, expected):
    assert language.detect_language(environment) == expected


@pytest.mark.parametrize(("language_id", "expected"), [(0x080A, "es"), (0x0409, "en")])
def test_windows_ui_language_is_the_default(monkeypatch, language_id, expected):
    kernel32 = SimpleNamespace(GetUserDefaultUILanguage=lambda: language_id)
    windll = SimpleNamespace(kernel32=kernel32)
    monkeypatch.setattr(language, "ctypes", SimpleNamespace(windll=windll))
    monkeypatch.setattr(language, "sys", SimpleNamespace(platform="win32"))
    assert language.detect_language({}) == expected
    assert language.detect_language({"LANG": "en_US"}) == "en"


@pytest.mark.parametrize(
    "command", ["--lang es example", "--lang=es example", "example --lang es", "example --lang=es"]
)
def test_option_applies_to_one_command(command):
    assert "Objetivo: Jugar" in run_command(command).stdout
    assert "Target: Jugar" in run_command("example").stdout


def test_option_overrides_environment(monkeypatch):
    monkeypatch.setenv("TREECLI_LANG", "es")
    assert "Objetivo: Jugar" in run_command("example").stdout
    assert "Target: Jugar" in run_command("example --lang en").stdout


@pytest.mark.parametrize("command", ["--lang fr example", "example --lang fr", "example --lang"])
def test_invalid_language_is_a_usage_error(command):
    assert "--lang" in run_command(command, exit_code=2).stderr


def test_english_loads_no_catalog():
    script = "from treecli.cli.app import run_cli; import sys; run_cli(['train', 'golf.csv']); "
    run_shell(f"{sys.executable} -c \"{script} assert 'babel' not in sys.modules\"")


def test_worker_thread_reports_in_the_commands_language():
    with redirect_stderr(stream := io.StringIO()), use_language("es"):
        reporter = StderrReporter()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(reporter.report_note, Message("unlabeled_rows", count=12345)).result()
    assert stream.getvalue() == "nota: Se excluyeron 12.345 filas sin clase.\n"


def collect_program_output(table, options, language_name):
    outputs = []
    for command in (
        f"train {table} --json --force --gains all {options}",
        "show --json --rules --gains --thresholds",
        f"cv {table} --folds 2 --json --predictions p.csv --save r.json --force",
        f"report {table} --json",
        f"compare tree.json tree.json {table} --json",
        f"drift {table} --json",
        f"predict {table} --leaf {'--proba' * bool(options)}",
        "export --format sql --proba",
        "export --format python",
        "export --format pmml",
    ):
        result = run_command(command, "--lang", language_name)
        outputs.append(result.stdout_bytes)
    assert all(outputs)
    return outputs + [Path(name).read_bytes() for name in ("tree.json", "p.csv", "r.json")]


@pytest.mark.parametrize(
    ("table", "options"), [("clientes.csv", "--ignore edad"), ("houses.csv", "")]
)
def test_output_for_programs_is_identical(table, options):
    expected = collect_program_output(table, options, "en")
    assert collect_program_output(table, options, "es") == expected


def test_json_note_on_many_files_is_identical():
    paths = [write_file(GOLF, f"part{index}.csv") for index in range(10)]
    run_command("train --algorithm id3", *paths)
    write_file(GOLF.replace("Soleado", "Sol"), paths[0])
    notes = run_command("show --gains --node 1 --json --lang es").json["notes"]
    assert "and 3 more has changed" in notes[0]


def test_reason_is_translated_only_under_the_option(monkeypatch):
    run_command("train", write_file("x,y / 1.5,a / 2,b / 3,b / 3.5,a"))
    english = run_command("predict t.csv --explain").rows
    monkeypatch.setenv("TREECLI_LANG", "es")
    assert run_command("predict t.csv --explain").rows == english
    assert english[0]["reason"] == "x <= 1.75"
    write_file("x,y / 1,a / ,a")
    first, second = run_command("predict t.csv --explain --jobs 2 --lang es").rows
    assert first["reason"] == "x <= 1,75"
    assert second["reason"].endswith("[por defecto]")


def test_python_api_is_english_unless_export_has_lang(monkeypatch):
    run_command("train golf.csv")
    monkeypatch.setenv("TREECLI_LANG", "es")
    model = load_model("tree.json")
    assert "entonces Jugar = si" in model.export("rules", lang="es")
    assert "then Jugar = si" in model.export("rules")
    assert get_language() == "en"
    with pytest.raises(OptionError, match="`lang` must be one of 'en', 'es'"):
        model.export("rules", lang="fr")
