"""Synthetic tables for the benchmarks. A seed selects the rows; the rule is always the same."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

TABLE_DIRECTORY = Path(__file__).parents[1] / ".cache" / "tables"
TARGET = "y"
_CHUNK_ROWS = 1_000_000


def generate_frame(
    row_count: int,
    seed: int | tuple[int, int],
    *,
    columns: int = 20,
    categorical: int = 0,
    categories: int = 12,
    classes: int = 2,
    missing: float = 0.0,
    weighted: bool = False,
) -> pd.DataFrame:
    """Return rows whose class follows sums and products of 8 attributes, with 10% at random.

    With `classes=0` the target is that signal plus Gaussian noise.
    """
    rule_rng = np.random.default_rng(0)
    rng = np.random.default_rng(seed)
    table, effects = {}, []
    for index in range(columns):
        if index % 2 and index < 2 * categorical:
            size = categories if index == 1 else int(rule_rng.integers(3, 30))
            codes = rng.integers(size, size=row_count)
            table[f"c{index}"] = pd.Categorical.from_codes(codes, [f"v{n}" for n in range(size)])
            effects.append(rule_rng.normal(size=size)[codes])
        else:
            effects.append(rng.normal(size=row_count))
            table[f"x{index}"] = (effects[-1] * 10 + 50).round(5)
    a, b, c, d, e, f, g, h = effects[:8]
    signal = a + 0.8 * b * (c > 0) + np.sin(2 * d) + 0.6 * e * f + 0.5 * np.abs(g) - 0.3 * h - 0.4
    frame = pd.DataFrame(table)
    if weighted:
        frame["w"] = np.random.default_rng(seed).integers(1, 6, row_count)
    if not classes:
        return frame.assign(**{TARGET: (signal + rng.normal(size=row_count)).round(4)})
    bounds = np.quantile(rule_rng.normal(scale=1.5, size=100_000), np.arange(1, classes) / classes)
    labels = np.where(
        rng.random(row_count) < 0.1,
        rng.integers(classes, size=row_count),
        np.searchsorted(bounds, signal),
    )
    if missing:
        frame = frame.mask(rng.random(frame.shape) < missing)
    return frame.assign(
        **{TARGET: pd.Categorical.from_codes(labels, [f"k{n}" for n in range(classes)])}
    )


def write_table(name: str, row_count: int, seed: int = 1, **shape: float) -> Path:
    """Return the path of a table, writing it first if it does not exist."""
    path = TABLE_DIRECTORY / f"{name}-{row_count}-{seed}.csv"
    if not path.exists():
        TABLE_DIRECTORY.mkdir(parents=True, exist_ok=True)
        with path.with_suffix(".part").open("wb") as file:
            for start in range(0, row_count, _CHUNK_ROWS):
                part = pa.Table.from_pandas(
                    generate_frame(min(row_count - start, _CHUNK_ROWS), (seed, start), **shape)
                )
                options = pyarrow.csv.WriteOptions(
                    include_header=not start, quoting_style="none", quoting_header="none"
                )
                pyarrow.csv.write_csv(part, file, options)
        path.with_suffix(".part").rename(path)
    return path


def write_spanish_copy(path: Path) -> Path:
    """Return a copy as Spanish Excel saves it: semicolons, decimal commas, CRLF, Windows-1252."""
    copy = path.with_name(f"spanish-{path.name}")
    if not copy.exists():
        text = path.read_bytes().translate(bytes.maketrans(b",.k", b";,\xf1"))
        copy.write_bytes(text.replace(b"\n", b"\r\n"))
    return copy


def write_parquet_copy(path: Path) -> Path:
    if not (copy := path.with_suffix(".parquet")).exists():
        pyarrow.parquet.write_table(pyarrow.csv.read_csv(path), copy)
    return copy


def write_workbook_copy(path: Path) -> Path:
    if not (copy := path.with_suffix(".xlsx")).exists():
        pd.read_csv(path).to_excel(copy, index=False, engine="xlsxwriter")
    return copy


def write_chain_table(row_count: int) -> Path:
    """Return a table whose classes alternate along one attribute: a split separates one row."""
    path = TABLE_DIRECTORY / f"chain-{row_count}.csv"
    TABLE_DIRECTORY.mkdir(parents=True, exist_ok=True)
    path.write_text(f"x,{TARGET}\n" + "".join(f"{row},k{row % 2}\n" for row in range(row_count)))
    return path
