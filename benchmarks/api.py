"""Time `fit` and `predict` beside scikit-learn's, in one process."""

import pickle
import time
from collections.abc import Callable
from functools import partial
from statistics import median

import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from benchmarks import tables
from benchmarks.timing import MAX_RUN_COUNT, print_header, print_row
from treecli import TreeClassifier

_ROW_COUNTS = 1, 1_000, 1_000_000
_MIN_SAMPLE_SECONDS = 0.1
_BUDGET_SECONDS = 20


def time_calls(*calls: Callable[[], object]) -> list[float]:
    """Return each call's median seconds. They alternate, and a short call is repeated."""
    samples: list[list[float]] = [[] for _ in calls]
    for _ in range(MAX_RUN_COUNT):
        for call, durations in zip(calls, samples, strict=True):
            if sum(durations) < _BUDGET_SECONDS:
                start, call_count = time.perf_counter(), 0
                while (elapsed := time.perf_counter() - start) < _MIN_SAMPLE_SECONDS:
                    call()
                    call_count += 1
                durations.append(elapsed / call_count)
    return [median(durations) for durations in samples]


def _print_comparison(work: str, *calls: Callable[[], object]) -> None:
    ours, theirs = time_calls(*calls)
    milliseconds = (
        f"{1000 * seconds:,.{3 if seconds < 0.01 else 0}f}" for seconds in (ours, theirs)
    )
    print_row(work, *milliseconds, f"{theirs / ours:.1f}")


def compare_estimators() -> None:
    """Print the times of `fit`, and those of `predict` with the trees of the largest table."""
    print_header("Work", "treecli ms", "scikit-learn ms", "Times ours", text_column_count=1)
    features = tables.generate_frame(_ROW_COUNTS[-1], seed=1)
    labels = features.pop(tables.TARGET).cat.codes.to_numpy()
    estimators = TreeClassifier(), DecisionTreeClassifier(random_state=0)
    estimators[0].fit(features[:100], labels[:100])  # This imports the modules.
    for row_count in _ROW_COUNTS:
        arguments = features[:row_count], labels[:row_count]
        calls = (partial(estimator.fit, *arguments) for estimator in estimators)
        _print_comparison(f"`fit`, {row_count:,}", *calls)
    # scikit-learn warns about an array if it was fitted on a DataFrame.
    array_peer = pickle.loads(pickle.dumps(estimators[1]))
    del array_peer.feature_names_in_
    fresh: pd.DataFrame = tables.generate_frame(_ROW_COUNTS[-1], seed=2)[features.columns]
    for kind, data, peer in (
        ("DataFrame", fresh, estimators[1]),
        ("array", fresh.to_numpy(), array_peer),
    ):
        for row_count in _ROW_COUNTS:
            calls = (partial(model.predict, data[:row_count]) for model in (estimators[0], peer))
            _print_comparison(f"`predict`, {row_count:,}, {kind}", *calls)
