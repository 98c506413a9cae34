"""Synthetic datasets that are built without a file."""

import numpy as np

from treecli.options import Hyperparameters
from treecli.preprocessing.dataset import Dataset
from treecli.schema import Attribute
from treecli.training.trainer import train_tree


def build_dataset(columns, outcomes, **fields):
    """Return a dataset of numeric and text `columns`. Float `outcomes` give a regression."""
    attributes, rows = [], []
    for name, cells in sorted(columns.items()):
        if np.asarray(cells).dtype.kind == "U":
            values, codes = np.unique(cells, return_inverse=True)
            attributes.append(Attribute(name, "categorical", tuple(values.tolist())))
            cells = codes + 1
        else:
            attributes.append(Attribute(name, "numeric"))
        rows.append(np.asarray(cells, float) + 0.0)
    classes, labels = np.unique(outcomes, return_inverse=True)
    if classes.dtype.kind == "f":
        classes, labels, fields = (), 0 * labels, fields | {"targets": np.asarray(outcomes)}
    names = tuple(map(str, classes))
    return Dataset(tuple(attributes), np.array(rows), "y", names, labels, **fields)


def generate_dataset(row_count, task, seed=0):
    """Return noisy rows with missing values, whose target depends on three of four attributes."""
    rng = np.random.default_rng(seed)
    a, b, c = rng.normal(size=(3, row_count)).round(3)
    kind = rng.choice(list("pqrst"), row_count)
    signal = (a > 0.3) * 2 + b * (kind < "r") + rng.normal(size=row_count) * 0.7
    b[rng.random(row_count) < 0.1] = np.nan
    outcomes = signal.round(2) if task == "regression" else np.digitize(signal, [0, 1.5])
    return build_dataset({"a": a, "b": b, "c": c, "kind": kind}, outcomes)


def train_dataset(dataset, **options):
    return train_tree(dataset, Hyperparameters(**options)).tree


def list_splits(tree):
    return [(node.attribute, node.threshold, node.branches, node.class_name) for node in tree.nodes]
