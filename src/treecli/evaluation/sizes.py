"""Held-out metrics against the number of leaves, and the one-standard-error rule."""

import math
from collections.abc import Sequence
from statistics import fmean

from treecli.evaluation.fold_predictions import FoldPredictions, compute_pooled_metrics
from treecli.evaluation.gates import METRICS
from treecli.evaluation.metrics import Metrics, RegressionMetrics
from treecli.evaluation.report import SizeCurve, SizePoint
from treecli.options import Hyperparameters
from treecli.preprocessing.dataset import Dataset
from treecli.tree.structure import Tree

_LEAF_LIMITS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 20, 24, 32, 48, 64)


def list_leaf_limits(tree: Tree, hyperparameters: Hyperparameters) -> list[int]:
    """Return the limits to try on the fold whose own tree is `tree`."""
    minimum = max(2, len(tree.nodes[0].branches)) if hyperparameters.first_split else 1
    maximum = hyperparameters.max_leaves or math.inf
    return [limit for limit in _LEAF_LIMITS if minimum <= limit < maximum]


def _select_metric(metrics: Metrics) -> tuple[str, float, float]:
    """Return the name, value and standard error of the metric that training optimizes."""
    if isinstance(metrics, RegressionMetrics):
        return "rmse", metrics.rmse, metrics.rmse_standard_error
    if metrics.cost:
        return "cost", metrics.cost.cost, metrics.cost.standard_error
    scores = metrics.weighted or metrics.confusion
    standard_error = math.sqrt(max(0, scores.accuracy * (1 - scores.accuracy)) / scores.sample_size)
    return "weighted_accuracy" if metrics.weighted else "accuracy", scores.accuracy, standard_error


def compute_size_curve(
    dataset: Dataset,
    hyperparameters: Hyperparameters,
    folds: Sequence[FoldPredictions],
    repeat_count: int,
) -> SizeCurve:
    """Return a point for each limit that binds in some fold, then one for the folds' own trees."""
    limits = sorted(set.intersection(*(set(fold.sized) for fold in folds)))
    largest = max(fold.result.leaf_count for fold in folds)
    predictions = {
        limit: [fold.sized[limit] for fold in folds] for limit in limits if limit < largest
    }
    predictions[hyperparameters.max_leaves or largest] = [fold.predictions for fold in folds]
    points = []
    for limit, leaves in predictions.items():
        parts = zip((fold.held_out for fold in folds), leaves, strict=True)
        metrics = compute_pooled_metrics(dataset, hyperparameters, parts, repeat_count)
        metric, value, standard_error = _select_metric(metrics)
        mean_leaf_count = fmean(entry.leaf_count for entry in leaves)
        points.append(SizePoint(limit, mean_leaf_count, metrics, value, standard_error))
    sign = 1 if metric in METRICS and METRICS[metric].is_loss else -1
    best = min(points, key=lambda point: sign * point.value)
    suggested = next(
        point for point in points if sign * (point.value - best.value) <= best.standard_error
    )
    return SizeCurve(metric, points, best, suggested)
