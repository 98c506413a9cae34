"""Tables on which every export must agree with `predict`.

Each case trains tree.json and returns the columns of new rows.
"""

import json
import unicodedata
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from tests.support import make_noisy_columns, read_model_json, read_rows, train_table, write_columns

SPECIAL_TEXTS = [
    "it's", 'a,"b"', "</script><b>", "-- x", "/* y */", "back\\slash\\N", "two\nlines",
    "${z} $1 %s", "#x;", "__proto__", "Ωμέγα",
    "'); DROP TABLE t; --", "`tick`", "]]> &amp;", "{{ 7*7 }}", '"""', "=1+1",
]  # fmt: skip
SPELLINGS = ["débil", "Soleado", "si", "sí", "hid", "hId", "AÑO", "no añeja"]


def train_golf():
    train_table("golf.csv")
    values = (
        ["Soleado", " SOLEADO ", "nublado", "lluvioso", "niebla", ""],
        ["alta", "normal", "rara", ""],
        ["debil", "Fuerte", "calma", ""],
    )
    grid = np.stack(np.meshgrid(*values)).reshape(3, -1)
    return dict(zip(["Día", "Humedad", "Viento"], grid, strict=True)) | {"n": range(grid.shape[1])}


def train_mixed_kinds():
    """Missing and unseen values, values on each threshold, and dates with and without times."""

    def generate_columns(seed):
        columns, rng = make_noisy_columns(500, seed, missing=0.1), np.random.default_rng(seed)
        minutes = (
            rng.integers(60 * 24 * 20, size=500) // (step := rng.choice([1, 1440], 500)) * step
        )
        dates = [
            str(datetime(2027, 1, 1) + timedelta(minutes=int(n))).removesuffix(" 00:00:00")
            for n in minutes
        ]
        return {"when": np.where(rng.random(500) < 0.1, "", dates)} | columns

    train_table(write_columns(generate_columns(0)), "--no-prune")
    new_columns = {name: cells.tolist() for name, cells in generate_columns(1).items()}
    new_columns["kind"][::7] = ["nuevo"] * len(new_columns["kind"][::7])
    new_columns["b"][::31] = ["NA"] * len(new_columns["b"][::31])
    for name in "a", "b", "c", "when":
        thresholds = [
            node["threshold"]
            for node in read_model_json()["nodes"]
            if node.get("attribute") == name and "threshold" in node
        ]
        new_columns[name][:300] = [
            str(threshold) for threshold in np.random.default_rng(0).choice(thresholds, 300)
        ]
    return new_columns


def train_times_and_months():
    """A tree that tests both repeatedly, and new rows on each of its thresholds."""

    def generate_columns(seed):
        rng = np.random.default_rng(seed)
        instants = [
            datetime(2026, 1, 1) + timedelta(seconds=seconds)
            for seconds in rng.integers(86_400 * 900, size=150).tolist()
        ]
        formats = rng.choice(["%H:%M", "%H:%M:%S", "%I:%M %p", ""], 150)
        return {
            "start": [*map(datetime.strftime, instants, formats, strict=True)],
            "month": [f"{instant:%Y-%m}" for instant in instants],
            "y": rng.choice(["a", "b"], 150),
        }

    train_table(write_columns(generate_columns(0)), "--no-prune")
    new_columns = generate_columns(1)
    for index, node in enumerate(read_model_json()["nodes"]):
        if "threshold" in node:
            new_columns[node["attribute"]][index] = node["threshold"]
    return new_columns


def train_spellings():
    train_table(
        write_columns(
            {"word": SPELLINGS * 9 + [""] * 9, "y": [f"k{n}" for n in range(8)] * 9 + ["none"] * 9}
        ),
        "--missing n.d.",
    )
    transforms = [
        str,
        str.upper,
        str.lower,
        str.title,
        " {}\xa0".format,
        lambda word: unicodedata.normalize("NFD", word),
    ]
    cells = [
        transform(word)
        for transform in transforms
        for word in [*SPELLINGS, "debil", "ano", "sì", "otro"]
    ]
    return {"word": [*cells, "", "n.d."], "n": range(len(cells) + 2)}


def train_special_characters():
    name = "x \"1\" '2' `3` <4> -- /* \\"
    train_table(write_columns({name: SPECIAL_TEXTS * 2, "y */ <i>": SPECIAL_TEXTS[::-1] * 2}))
    return {name: [*SPECIAL_TEXTS, "'=1+1", "other"], "n": range(len(SPECIAL_TEXTS) + 2)}


def train_deep_tree():
    train_table(
        write_columns({"x": range(1200), "y": [f"k{n % 2}" for n in range(1200)]}),
        "--algorithm id3",
    )
    return {"x": [*range(0, 1200, 7), ""], "n": range(173)}


def train_single_leaf():
    train_table("x,y / 1,a / 2,a")
    return {"x": [1, ""], "n": [1, 2]}


CASES = [
    train_golf,
    train_mixed_kinds,
    train_times_and_months,
    train_spellings,
    train_special_characters,
    train_deep_tree,
    train_single_leaf,
]


def prepare_rows(case):
    """Train a case's model, and return its new rows, which are also in new.csv."""
    return read_rows(write_columns(case(), "new.csv"))


def train_without_counts():
    """Write new.csv, and a tree.json whose counts a manual edit has invalidated."""
    prepare_rows(train_golf)
    document = read_model_json()
    first, second = document["nodes"][0]["branches"][:2]
    first["values"], second["values"] = second["values"], first["values"]
    Path("tree.json").write_text(json.dumps(document))
    Path("golf.csv").unlink()
