"""Synthetic tables for the evaluation tests."""

import numpy as np

from tests.support import make_noisy_columns


def make_regression_columns(row_count, seed=0, offset=0.0):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, row_count)).round(2)
    kind = rng.choice(["norte", "sur", "este"], row_count)
    y = 3 * (a > 0) + 2 * (kind == "sur") + b / 2 + rng.normal(size=row_count)
    return {"a": a, "b": b, "kind": kind, "y": offset + y.round(3)}


def make_task_columns(task, row_count, seed=0):
    make_columns = make_regression_columns if task == "regression" else make_noisy_columns
    return make_columns(row_count, seed)


def take_rows(columns, rows):
    return {name: np.asarray(cells)[rows] for name, cells in columns.items()}


def flatten_json(value, excluded=(), path=""):
    """Return each scalar in a JSON `value` by its path, except under the `excluded` keys."""
    if not isinstance(value, dict | list):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {
        name: scalar
        for key, item in items
        if key not in excluded
        for name, scalar in flatten_json(item, excluded, f"{path}/{key}").items()
    }
