"""Timing a command as a whole process, and printing the results as a Markdown table."""

import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
WORK_DIRECTORY = ROOT / ".cache" / "work"
MAX_RUN_COUNT = 7

# A child's peak memory starts at its parent's, so a small process of its own starts each command.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn("/bin/sh", ["sh", "-c", sys.argv[1]], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss, file=sys.stderr)
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Measurement:
    seconds: float
    megabytes: float


def _build_environment() -> dict[str, str]:
    return os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def _run_process(arguments: list[str], stdout: int) -> subprocess.CompletedProcess[str]:
    WORK_DIRECTORY.mkdir(parents=True, exist_ok=True)
    process = subprocess.run(
        arguments,
        cwd=WORK_DIRECTORY,
        env=_build_environment(),
        stdin=subprocess.DEVNULL,
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
        check=False,
    )
    if process.returncode:
        raise SystemExit(f"{arguments[-1]} failed:\n{process.stderr}")
    return process


def capture_output(command: str) -> str:
    return _run_process(["sh", "-c", command], subprocess.PIPE).stdout


def time_commands(*commands: str, budget_seconds: float = 30) -> list[Measurement]:
    """Return each command's median time and highest memory.

    They alternate, so that variation in machine load affects all.
    Each stops after MAX_RUN_COUNT runs, or once it has used `budget_seconds`.
    """
    runs: list[list[Measurement]] = [[] for _ in commands]
    for _ in range(MAX_RUN_COUNT):
        for command, samples in zip(commands, runs, strict=True):
            if sum(run.seconds for run in samples) < budget_seconds:
                process = _run_process(
                    [sys.executable, "-S", "-c", _LAUNCHER, command], subprocess.DEVNULL
                )
                seconds, peak_memory = map(float, process.stderr.split()[-2:])
                samples.append(
                    Measurement(
                        seconds, peak_memory * (1 if sys.platform == "darwin" else 1024) / 1e6
                    )
                )
    return [
        Measurement(
            statistics.median(run.seconds for run in samples), max(run.megabytes for run in samples)
        )
        for samples in runs
    ]


def print_header(*titles: str, text_column_count: int) -> None:
    print()
    print_row(*titles)
    print_row(*(["---"] * text_column_count + ["--:"] * (len(titles) - text_column_count)))


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)
