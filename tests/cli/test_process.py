"""Process-level behaviour: pipes, signals, resource limits and environment variables."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import (
    GOLF,
    make_noisy_columns,
    read_model_json,
    run_command,
    run_shell,
    train_table,
    write_columns,
    write_file,
)
from treecli.cli import show


def test_readme_commands_succeed():
    result = run_shell(
        "treecli train golf.csv --target Jugar; treecli cv --folds 10; "
        "treecli predict golf.csv | treecli report"
    )
    assert result.stdout.count("Confusion matrix") == 2
    assert "Accuracy 100.0%" in result.stdout
    assert result.stderr == ""


def test_streams_are_accepted_as_paths():
    run_shell("cat golf.csv | treecli train -o - > piped.json 2> drawing.txt")
    assert "Día = Soleado" in Path("drawing.txt").read_text()
    assert "path" not in read_model_json("piped.json")["data"]
    result = run_shell(
        """
        treecli train <(cat golf.csv) -o /dev/null --gains none > /dev/null
        mkfifo in out
        cat golf.csv > in &
        treecli predict in -m <(cat piped.json) -o out &
        cat out
        cat piped.json | treecli predict golf.csv -m - -o /dev/stdout
        """
    )
    assert result.stdout.count("prediction") == 2
    assert Path("out").is_fifo()


@pytest.mark.parametrize(
    ("command", "exit_code"),
    [
        ("cv", 0),
        ("cv -m tree.json --fail-under accuracy=0.1", 1),
        ("cv --fail-under accuracy=0.1", 1),
        ("cv --target Jugar", 1),
        ("cv -", 1),
        ("report", 1),
        ("report -m tree.json --fail-under accuracy=0.1", 1),
        ("predict", 1),
        ("train", 1),
    ],
)
def test_empty_stdin_is_an_error_except_for_cv_without_options(command, exit_code):
    train_table("golf.csv")
    assert ("empty" in run_shell(f"true | treecli {command}", exit_code=exit_code).stderr) == bool(
        exit_code
    )


def test_idle_stdin_prints_note():
    with subprocess.Popen(
        ["treecli", "train"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    ) as process:
        assert b"waiting for a table on stdin" in process.stderr.readline()
        process.communicate(GOLF.encode())
    assert read_model_json()["target"] == "Jugar"


def test_broken_pipe_is_silent_and_gate_is_evaluated():
    train_table(write_columns(make_noisy_columns(20_000)), "--no-prune")
    for command in "predict t.csv", "show", "export --format sql":
        assert run_shell(f"treecli {command} | head -n 1").stderr == ""
    assert (
        "missed"
        in run_shell(
            "treecli cv t.csv -k 2 --rows --fail-under accuracy=1 | head -n 1", exit_code=3
        ).stderr
    )


@pytest.mark.parametrize("link", ["ln -s", "ln"])
def test_output_linked_to_input_is_rejected(link):
    train_table("golf.csv")
    run_shell(f"{link} golf.csv alias.csv")
    for command in (
        "predict golf.csv -o alias.csv",
        "predict -o alias.csv < golf.csv",
        "cv --predictions alias.csv",
        "predict golf.csv >> alias.csv",
    ):
        assert "is an input" in run_shell(f"treecli {command}", exit_code=1).stderr
    assert Path("golf.csv").read_text() == GOLF
    run_command("predict golf.csv -o golf.csv --force")
    assert Path("golf.csv").read_text().count("\n") == 15


def test_full_disk_preserves_existing_file():
    train_table("golf.csv")
    before, files = read_model_json(), set(Path().iterdir())
    assert (
        "cannot write tree.json"
        in run_shell("ulimit -f 1; treecli train golf.csv --max-depth 1", exit_code=1).stderr
    )
    assert (read_model_json(), set(Path().iterdir())) == (before, files)
    if Path("/dev/full").exists():
        for command in "predict golf.csv", "show":
            assert (
                "No space left" in run_shell(f"treecli {command} > /dev/full", exit_code=1).stderr
            )


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has O_TMPFILE")
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_signal_during_write_preserves_output_and_leaves_no_temporary_file(signal_number):
    train_table("manzanas.csv")
    write_file("old", "out.csv")
    files = set(Path().iterdir())
    with subprocess.Popen(
        ["treecli", "predict", "-", "-o", "out.csv"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write("días,n\n".encode() + b"1.5,1\n" * 3_000_000)
        process.send_signal(signal_number)
        assert (process.wait(), process.stderr.read()) == (-signal_number, b"")
    assert (Path("out.csv").read_text(), set(Path().iterdir())) == ("old\n", files)


def test_concurrent_training_writes_valid_model():
    run_shell("for n in 0 1 2 3; do treecli train golf.csv --max-depth $n > /dev/null & done; wait")
    assert not run_command("show --json").json["edited"]


def test_replaced_file_keeps_permissions_and_symlink():
    train_table("golf.csv")
    Path("tree.json").chmod(0o600)
    Path("link.json").symlink_to("tree.json")
    run_command("train manzanas.csv -o link.json")
    assert (read_model_json()["target"], Path("tree.json").stat().st_mode & 0o777) == (
        "estado",
        0o600,
    )


@pytest.mark.parametrize(
    ("environment", "encoding"),
    [
        ({"PYTHONIOENCODING": "cp1252"}, "cp1252"),
        ({"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}, "ascii"),
    ],
)
def test_non_utf8_stdout_gets_ascii_tree_and_valid_json(environment, encoding):
    write_file("días,y / 1,añeja / 9,ω")
    assert "as <= 5 -> a" in run_shell(
        "treecli train t.csv; treecli --help", **environment
    ).stdout_bytes.decode(encoding)
    assert json.loads(run_shell("treecli show --json", **environment).stdout_bytes)["classes"] == [
        "añeja",
        "ω",
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
def test_out_of_memory_is_reported():
    result = run_shell(
        "ulimit -v 1500000; (echo a,b,y; yes 1,2,x) | treecli train -j 1 2>&1 || true"
    )
    assert "error: out of memory" in result.stdout


@pytest.mark.parametrize(
    ("command", "forbidden_modules"),
    [
        *(
            (command, {"pandas", "numpy", "pyarrow"})
            for command in ["--help", "--version", "train --help", "show --gains", "show --rules"]
            + [
                f"export --format {name}"
                for name in ("dot", "mermaid", "rules", "sql", "python", "pmml")
            ]
        ),
        *(
            (command, {"pandas"})
            for command in ["train golf.csv", "cv", "predict golf.csv --proba", "report"]
        ),
        ("train clientes.csv", {"pandas"}),
    ],
)
def test_command_imports_only_required_modules(command, forbidden_modules):
    train_table("golf.csv")
    imports = run_shell(f"treecli {command}", PYTHONPROFILEIMPORTTIME="1").stderr
    imported_modules = {line.split("|")[-1].strip().split(".")[0] for line in imports.splitlines()}
    assert "typer" in imported_modules
    assert not imported_modules & forbidden_modules


def test_shell_completes_commands_and_options():
    def get_completions(words):
        word_index = str(len(words.split()) - 1)
        return run_shell(
            "treecli", _TREECLI_COMPLETE="complete_bash", COMP_WORDS=words, COMP_CWORD=word_index
        ).stdout.split()

    assert get_completions("treecli tr") == ["train"]
    assert get_completions("treecli train --max-l") == ["--max-leaves"]
    assert get_completions("treecli export --dialect du") == ["duckdb"]


@pytest.mark.parametrize("command", ["", "train"])
def test_help_shows_no_metavar_for_flags(command):
    help_text = run_command(f"{command} --help").stdout
    assert "--help" in help_text
    assert "<bool>" not in help_text


def test_example_lists_tables_and_overwrites_only_with_force():
    assert "manzanas" in run_command("example").stdout
    write_file("mine", "golf.csv")
    assert "--force" in run_command("example golf", exit_code=1).stderr
    run_command("example golf --force")
    assert Path("golf.csv").read_text() == GOLF
    assert run_command("example clientes -o -").stdout_bytes == Path("clientes.csv").read_bytes()


@pytest.mark.parametrize(
    "command_line",
    [
        "trian",
        "train",
        "train golf.csv --max-depth -1",
        "train golf.csv --class-weight si=0",
        "export",
        "cv golf.csv --save r.pdf",
    ],
)
def test_usage_error_exits_with_2_and_prints_one_line(command_line):
    error = run_command(command_line, exit_code=2).stderr
    assert error.startswith("error: ")
    assert error.count("\n") == 1


@pytest.mark.parametrize(
    "arguments",
    [
        "report golf.csv -m a.json --model b.json",
        "train golf.csv -t Jugar -t Viento",
        "train golf.csv --prune --no-prune",
        "train golf.csv --class-weight si=2 --class-weight si=3",
        "train golf.csv --missing \udcf1",
        "predict golf.csv --column \udcf1",
    ],
)
def test_repeated_or_undecodable_option_is_usage_error(arguments):
    assert run_command(arguments, exit_code=2).stderr.startswith("error: --")


def test_errors_are_not_classified_by_their_text(monkeypatch):
    def raise_error(*_):
        raise errors.pop()

    errors = [KeyError("memory_gb"), ImportError("libx.so: cannot open shared object file")]
    monkeypatch.setattr(show, "read_model", raise_error)
    message = run_command("show", exit_code=1).stderr
    assert "libx.so" in message
    assert "memory" not in message
    with pytest.raises(KeyError, match="memory_gb"):
        run_command("show")
