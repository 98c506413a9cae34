"""The split search against a brute-force oracle."""

import itertools
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from tests.support import read_dataset, write_columns
from treecli.options import Hyperparameters
from treecli.training.trainer import train_tree


def build_dataset(columns, **options):
    return read_dataset(write_columns(columns), "y", header=True, categorical=("kind",), **options)


def compute_weighted_impurity(classes, weights, gini):
    class_weights = np.array(
        [weights[class_name] * row_count for class_name, row_count in Counter(classes).items()]
    )
    fractions = class_weights / class_weights.sum()
    return class_weights.sum() * (
        1 - (fractions**2).sum() if gini else -(fractions * np.log2(fractions)).sum()
    )


def enumerate_splits(cells, is_numeric, is_multiway):
    """Yield each possible split of `cells`, as the branch of each row."""
    values = sorted(set(cells))
    if is_numeric:
        numbers = np.array([float(cell or "nan") for cell in cells])
        for limit, is_missing_low in itertools.product([-np.inf, *numbers], [False, True]):
            yield (numbers <= limit) | (np.isnan(numbers) & is_missing_low)
    elif is_multiway:
        yield np.array([values.index(cell) for cell in cells])
    else:
        for size in range(1, len(values)):
            for subset in itertools.combinations(values, size):
                yield np.isin(cells, subset)


@pytest.mark.parametrize("seed", range(60))
def test_search_matches_brute_force_for_each_attribute(seed):
    rng = np.random.default_rng(seed)
    row_count, class_count, min_leaf = (
        rng.integers(12, 40),
        rng.integers(2, 5),
        int(rng.choice([1, 1, 3])),
    )
    is_sorting_exact = class_count == 2 and min_leaf == 1
    columns = {
        "number": rng.choice(["", *map(str, range(9))][seed % 2 :], row_count),
        "kind": rng.choice(["", *"abcdefghij"][: 11 if is_sorting_exact else 7], row_count),
        "y": np.array([f"c{n % class_count}" for n in rng.permutation(row_count)]),
    }
    algorithm, criterion = ["id3", "cart"][seed // 2 % 2], ["entropy", "gini"][seed // 4 % 2]
    weights = {f"c{n}": 1.0 + n * 1.5 * (seed % 3 == 0) for n in range(class_count)}
    hyperparameters = Hyperparameters(algorithm, criterion, min_leaf=min_leaf, class_weight=weights)
    result = train_tree(build_dataset(columns), hyperparameters, with_gain_table=True)
    actual = {
        candidate.attribute: candidate.remainder for candidate in result.root_gain_table.candidates
    }
    total_weight = sum(weights[class_name] for class_name in columns["y"])
    for name in "number", "kind":
        remainders = [
            sum(
                compute_weighted_impurity(columns["y"][split == b], weights, criterion == "gini")
                for b in set(split)
            )
            for split in enumerate_splits(columns[name], name == "number", algorithm == "id3")
            if len(set(split)) > 1 and min(Counter(split).values()) >= min_leaf
        ]
        assert actual.get(name) == (
            pytest.approx(min(remainders) / total_weight, abs=1e-9) if remainders else None
        )


@pytest.mark.parametrize("seed", range(30))
def test_regression_search_matches_brute_force(seed):
    rng = np.random.default_rng(seed)
    row_count, min_leaf = rng.integers(12, 40), int(rng.choice([1, 1, 3]))
    targets, weights = rng.normal(size=row_count).round(2), rng.integers(1, 2 + seed % 3, row_count)
    columns = {
        "number": rng.choice(["", *map(str, range(9))][seed % 2 :], row_count),
        "kind": rng.choice(["", *"abcdefghij"][: 11 if min_leaf == 1 else 7], row_count),
        "y": targets,
    }
    dataset = replace(build_dataset(columns, task="regression"), weights=weights.astype(float))
    algorithm = ["id3", "cart"][seed // 2 % 2]
    table = train_tree(
        dataset, Hyperparameters(algorithm, min_leaf=min_leaf), with_gain_table=True
    ).root_gain_table
    actual = {candidate.attribute: candidate.remainder for candidate in table.candidates}
    for name in "number", "kind":
        remainders = []
        for split in enumerate_splits(columns[name], name == "number", algorithm == "id3"):
            branches = [targets[split == b].repeat(weights[split == b]) for b in set(split)]
            if len(branches) > 1 and min(map(len, branches)) >= min_leaf:
                remainders.append(sum(len(part) * part.var() for part in branches) / weights.sum())
        assert actual.get(name) == (pytest.approx(min(remainders)) if remainders else None)
