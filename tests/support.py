"""Helpers that run treecli and generate small synthetic tables."""

import csv
import fcntl
import io
import json
import os
import pty
import shlex
import struct
import subprocess
import termios
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from treecli.cli.app import run_cli
from treecli.io.csv_reader import CsvReader
from treecli.io.source import ByteSource
from treecli.options import ReadOptions
from treecli.preprocessing.fitting import encode_training_table

ROOT = Path(__file__).parents[1]
DATA = ROOT / "data"
GOLF = (DATA / "golf.csv").read_text(encoding="utf-8")


@dataclass
class Result:
    exit_code: int
    stdout_bytes: bytes
    stderr: str

    @property
    def stdout(self):
        return self.stdout_bytes.decode()

    @property
    def json(self):
        return json.loads(self.stdout_bytes)

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.stdout, newline="")))


def run_command(command_line, *extra_arguments, exit_code=0):
    """Run a command line in this process, and assert `exit_code` unless it is None."""
    stdout, stderr = io.TextIOWrapper(io.BytesIO(), "utf-8", newline=""), io.StringIO()
    with redirect_stdout(stdout), redirect_stderr(stderr):
        result = Result(
            run_cli([*shlex.split(command_line), *map(str, extra_arguments)]),
            stdout.buffer.getvalue(),
            stderr.getvalue(),
        )
    assert exit_code in (None, result.exit_code), result.stderr
    return result


def run_shell(script, exit_code=0, **environment):
    process = subprocess.run(
        ["bash", "-o", "pipefail", "-ec", script],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env=os.environ | environment,
        check=False,
        timeout=120,
    )
    result = Result(process.returncode, process.stdout, process.stderr.decode(errors="replace"))
    assert "Traceback" not in result.stderr, result.stderr
    assert exit_code in (None, result.exit_code), result.stderr
    return result


def run_in_terminal(script, columns=80, exit_code=0, **environment):
    """Return the stdout of `script` on a pseudoterminal `columns` wide, and assert `exit_code`."""
    master_fd, slave_fd = pty.openpty()
    fcntl.ioctl(slave_fd, termios.TIOCSWINSZ, struct.pack("HHHH", 40, columns, 0, 0))
    environment = os.environ | {"TERM": "xterm"} | environment
    with subprocess.Popen(
        ["bash", "-o", "pipefail", "-ec", script],
        stdin=slave_fd,
        stdout=slave_fd,
        stderr=subprocess.PIPE,
        env=environment,
    ) as process:
        os.close(slave_fd)
        output = b""
        with suppress(OSError):
            while chunk := os.read(master_fd, 65536):
                output += chunk
        stderr = process.stderr.read().decode(errors="replace")
    os.close(master_fd)
    assert process.returncode == exit_code, stderr
    assert b"Traceback" not in output and "Traceback" not in stderr
    return output.decode().replace("\r\n", "\n")


def write_file(content, name="t.csv", encoding="utf-8"):
    """Write `content` to the file `name`. In a string, " / " is a line separator."""
    if isinstance(content, str):
        content = (content.replace(" / ", "\n").removesuffix("\n") + "\n").encode(encoding)
    Path(name).write_bytes(content)
    return name


def write_columns(columns, name="t.csv", **dialect):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, **dialect).writerows([columns, *zip(*columns.values(), strict=True)])
    return name


def read_dataset(path, target=None, **options):
    reader = CsvReader(ByteSource(path), ReadOptions(**options), 1)
    return encode_training_table(reader, target).dataset


def read_rows(name):
    with Path(name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read_model_json(name="tree.json"):
    return json.loads(Path(name).read_bytes())


def train_table(table, options=""):
    """Train on a path or on CSV content, and return the JSON summary with the model's nodes."""
    name = (
        table
        if isinstance(table, str) and Path(table[:100]).suffix in (".csv", ".gz")
        else write_file(table)
    )
    return run_command(f"train {name} --json --force {options}").json | {
        "nodes": read_model_json()["nodes"]
    }


def predict_classes(table, options=""):
    name = table if table.endswith(".csv") else write_file(table, "new.csv")
    return [row["prediction"] for row in run_command(f"predict {name} {options}").rows]


def make_noisy_columns(rows, seed=0, noise=0.15, missing=0.0):
    """Return five attributes and a class that depends on three, with label noise rate `noise`."""
    rng = np.random.default_rng(seed)
    a, b, c = rng.normal(size=(3, rows)).round(3)
    kind, other = rng.choice(["norte", "sur", "este", "oeste"], (2, rows))
    is_positive = ((a > 0.3) & (kind != "sur") | (b < -1)) ^ (rng.random(rows) < noise)
    columns = {"a": a, "b": b, "c": c, "kind": kind, "other": other}
    columns = {
        name: np.where(rng.random(rows) < missing, "", cells.astype(str))
        for name, cells in columns.items()
    }
    return columns | {"y": np.where(is_positive, "yes", "no")}
