"""Time treecli beside its peers, and on edge cases: python -m benchmarks.speed --help."""

import argparse
import json
import shlex
from collections.abc import Sequence
from pathlib import Path

from benchmarks import tables
from benchmarks.timing import (
    ROOT,
    Measurement,
    capture_output,
    print_header,
    print_row,
    time_commands,
)
lazy from benchmarks.api import compare_estimators

MILLION = 1_000_000
GOLF = ROOT / "data" / "golf.csv"
PEERS = {"sklearn": "scikit-learn", "ydf": "YDF CART", "lightgbm": "LightGBM, one tree"}
CUSTOMERS = ROOT / "data" / "clientes.csv"
SHAPES = {"numeric": {}, "mixed": {"categorical": 10}, "regression": {"classes": 0}}
LARGE_COMPARISONS = [
    ("mixed", 100_000, list(PEERS)),
    ("numeric", 100_000, list(PEERS)),
    ("mixed", MILLION, ["ydf", "lightgbm"]),
    ("numeric", MILLION, list(PEERS)),
    ("regression", MILLION, ["lightgbm"]),
]


def quote_path(path: Path) -> str:
    return shlex.quote(str(path))


def build_peer_command(job: str, *paths: Path) -> str:
    python = quote_path(ROOT / ".cache/ydf/bin/python") if job == "ydf" else "python"
    return " ".join(
        [python, quote_path(ROOT / "benchmarks/peers.py"), job, *map(quote_path, paths)]
    )


def build_train_command(path: Path, options: str = "") -> str:
    return f"treecli train {quote_path(path)} {options} --force"


def print_result(
    work: str,
    tool: str,
    measurement: Measurement,
    ours: Measurement,
    quality: dict[str, float] | None = None,
) -> None:
    quality_cells = [f"{quality['leaves']:,}", f"{quality['score']:.2%}"] if quality else ["", ""]
    ratio = "" if measurement is ours else f"{measurement.seconds / ours.seconds:.1f}"
    print_row(
        work,
        tool,
        f"{measurement.seconds:.2f}",
        ratio,
        f"{measurement.megabytes:,.0f}",
        *quality_cells,
    )


def compare_training(work: str, path: Path, fresh: Path | None, peers: Sequence[str]) -> None:
    leaves = json.loads(capture_output(build_train_command(path, "--json")))["leaves"]
    report = fresh and json.loads(capture_output(f"treecli report {quote_path(fresh)} --json"))
    ours, *theirs = time_commands(
        build_train_command(path), *(build_peer_command(job, path) for job in peers)
    )
    print_result(
        work,
        "**treecli**",
        ours,
        ours,
        report and {"leaves": leaves, "score": report.get("r2") or report["accuracy"]},
    )
    for job, measurement in zip(peers, theirs, strict=True):
        quality = fresh and json.loads(capture_output(build_peer_command(job, path, fresh)))
        print_result("", PEERS[job], measurement, ours, quality)


def compare_commands(work: str, command: str, tool: str, other: str) -> None:
    ours, theirs = time_commands(command, other)
    print_result(work, "**treecli**", ours, ours)
    print_result("", tool, theirs, ours)


def compare_with_peers(extra: Sequence[Path]) -> None:
    print_header(
        "Work",
        "Tool",
        "Seconds",
        "Times ours",
        "Peak MB",
        "Leaves",
        "Fresh accuracy or R²",
        text_column_count=2,
    )
    compare_training("`train`, golf", GOLF, None, ["sklearn", "ydf"])
    for path in GOLF, CUSTOMERS:
        command, peer = f"treecli cv {quote_path(path)}", build_peer_command("cv", path)
        compare_commands(f"`cv`, {path.stem}", command, "scikit-learn", peer)
    for path in extra:
        compare_training(f"`train`, {path.stem}", path.resolve(), None, ["sklearn", "ydf"])
    for kind, row_count, peers in LARGE_COMPARISONS:
        compare_training(
            f"`train`, {row_count:,} {kind}",
            tables.write_table(kind, row_count, **SHAPES[kind]),
            tables.write_table(kind, 200_000, seed=2, **SHAPES[kind]),
            peers,
        )
    medium = tables.write_table("numeric", 100_000)
    large = tables.write_table("numeric", MILLION)
    workbook = tables.write_workbook_copy(medium)
    compare_commands(
        "`train`, 100,000 in `.xlsx`",
        build_train_command(workbook),
        "pandas' `read_excel` alone",
        f"python -c 'import pandas, sys; pandas.read_excel(sys.argv[1])' {quote_path(workbook)}",
    )
    compare_commands(
        "`train`, 1,000,000 in Parquet",
        build_train_command(tables.write_parquet_copy(large)),
        "treecli on the CSV file",
        build_train_command(large),
    )
    compare_commands(
        "`cv`, 100,000",
        f"treecli cv {quote_path(medium)}",
        "scikit-learn, 2 jobs",
        build_peer_command("cv", medium),
    )
    tool = "pandas, scikit-learn"
    compare_commands(
        "`predict`, 1,000,000",
        f"treecli predict {quote_path(large)}",
        tool,
        build_peer_command("predict", large),
    )
    capture_output(f"treecli predict {quote_path(large)} -o scored.csv")
    compare_commands(
        "`report`, 1,000,000",
        "treecli report scored.csv",
        tool,
        build_peer_command("report", Path("scored.csv")),
    )


def time_edge_cases() -> None:
    large = tables.write_table("numeric", MILLION)
    huge = tables.write_table("numeric", 10 * MILLION)
    capture_output(f"gzip -1 < {quote_path(large)} > large.csv.gz")
    unpruned = build_train_command(
        tables.write_table("numeric", 500_000), "--algorithm cart --no-prune"
    )
    parquet = quote_path(tables.write_parquet_copy(large))
    medium = quote_path(tables.write_table("numeric", 100_000))
    cases = {
        "`train`, 1,000,000 by 20": build_train_command(large),
        "… as Spanish Excel saves it": build_train_command(tables.write_spanish_copy(large)),
        "… from stdin": f"cat {quote_path(large)} | treecli train --force",
        "… from `.gz`": build_train_command(Path("large.csv.gz")),
        "… `--jobs 1`": build_train_command(large, "--jobs 1"),
        "… `--class-weight k1=5`": build_train_command(large, "--class-weight k1=5"),
        "… `--aim precision:k1=0.93`": build_train_command(large, "--aim precision:k1=0.93"),
        "… `--max-leaves 16`": build_train_command(large, "--max-leaves 16"),
        "… `--algorithm cart`": build_train_command(large, "--algorithm cart"),
        "… 10 classes": build_train_command(tables.write_table("ten", MILLION, classes=10)),
        "… 200 classes": build_train_command(tables.write_table("classes", MILLION, classes=200)),
        "… 50,000 categories": build_train_command(
            tables.write_table("categories", MILLION, categorical=1, categories=50_000)
        ),
        "… 30% of cells missing": build_train_command(
            tables.write_table("missing", MILLION, missing=0.3)
        ),
        "`train`, 10,000,000 by 20": build_train_command(huge),
        "`train`, 4,000 by 500": build_train_command(
            tables.write_table("500-columns", 4_000, columns=500)
        ),
        "`train`, 4,000 by 5,000": build_train_command(
            tables.write_table("5000-columns", 4_000, columns=5_000)
        ),
        "`train`, 100,000 by 20": build_train_command(tables.write_table("numeric", 100_000)),
        "`train`, 100,000 by 200": build_train_command(
            tables.write_table("200-columns", 100_000, columns=200)
        ),
        "`predict`, 1,000,000": f"treecli predict -m large.json {quote_path(large)}",
        "… `--proba`": f"treecli predict -m large.json {quote_path(large)} --proba",
        "… `--explain`": f"treecli predict -m large.json {quote_path(large)} --explain",
        "… from Parquet to Parquet": f"treecli predict -m large.json {parquet} -o scored.parquet",
        "… from Parquet to CSV": f"treecli predict -m large.json {parquet}",
        "`predict`, 100,000 to `.xlsx`": f"treecli predict -m large.json {medium} -o scored.xlsx",
        "`report`, 1,000,000": f"treecli report -m large.json {quote_path(large)}",
        "… `drift`": f"treecli drift -m large.json {quote_path(large)}",
        "… `compare`": f"treecli compare large.json large.json {quote_path(large)}",
        "`cv`, 1,000": f"treecli cv {quote_path(CUSTOMERS)}",
        "… `--sizes`": f"treecli cv {quote_path(CUSTOMERS)} --sizes",
        "`predict`, 10,000,000": f"treecli predict -m large.json {quote_path(huge)}",
        "`--help`": "treecli --help",
    }
    capture_output(build_train_command(large, "-o large.json"))
    print_header("Work", "Seconds", "Peak MB", text_column_count=1)

    def time_case(work: str, command: str) -> None:
        (measurement,) = time_commands(command, budget_seconds=8)
        print_row(work, f"{measurement.seconds:.2f}", f"{measurement.megabytes:,.0f}")

    for work, command in cases.items():
        time_case(work, command)
    for command in (
        unpruned,
        build_train_command(tables.write_chain_table(3_001), "--algorithm id3"),
    ):
        tree = json.loads(capture_output(f"{command} --json"))
        time_case(f"`train`, {2 * tree['leaves'] - 1:,} nodes, depth {tree['depth']:,}", command)
        for view in "show", "show --rules", "export --format sql", "export --format html":
            time_case(f"… `{view}`", f"treecli {view}")


def time_learning_options() -> None:
    """Time each learning option beside plain classification, on a small and a large table."""
    print_header(
        "`train` with", "1,000 rows: seconds", "1,000,000 rows: seconds", text_column_count=1
    )
    levels = ",".join(f"v{index}" for index in range(12))
    cases = {
        "No option": ("mixed", ""),
        "A numeric target": ("mixed-regression", ""),
        "`--weight`, frequencies": ("weighted", "--weight w"),
        "`--weight`, sampling weights": ("weighted", "--weight w --weight-kind sampling"),
        "`--cost`": ("mixed", "--cost k1:k0=5"),
        "`--ordinal`": ("mixed", f"--ordinal c1={levels}"),
        "`--algorithm c45`": ("mixed", "--algorithm c45"),
    }
    shapes = {"mixed": {}, "mixed-regression": {"classes": 0}, "weighted": {"weighted": True}}
    columns = []
    for row_count in 1_000, MILLION:
        commands = (
            build_train_command(
                tables.write_table(kind, row_count, categorical=10, **shapes[kind]), options
            )
            for kind, options in cases.values()
        )
        columns.append(time_commands(*commands, budget_seconds=8))
    for work, *measurements in zip(cases, *columns, strict=True):
        print_row(work, *(f"{measurement.seconds:.2f}" for measurement in measurements))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "tables", nargs="*", type=Path, help="more CSV files to train on, class last"
    )
    parser.add_argument("--only", choices=["peers", "api", "options", "edge-cases"])
    arguments = parser.parse_args()
    if arguments.only in (None, "peers"):
        compare_with_peers(arguments.tables)
    if arguments.only in (None, "api"):
        compare_estimators()
    if arguments.only in (None, "options"):
        time_learning_options()
    if arguments.only in (None, "edge-cases"):
        time_edge_cases()


if __name__ == "__main__":
    main()
