"""The precision-recall curve of one class, and its histogram along a single attribute."""

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from treecli.arrays import BoolArray, FloatArray
from treecli.errors import DataError
from treecli.evaluation.accumulators import ScoreHistogram
from treecli.evaluation.report import Histograms, TradeoffPoint
from treecli.options import OperatingPoint
from treecli.preprocessing.dataset import Dataset
from treecli.training.operating_point import fit_operating_point
from treecli.training.pruner import Pruner
from treecli.tree.moments import round_count
from treecli.tree.predictor import TreePredictor
from treecli.tree.probabilities import get_node_labels
from treecli.tree.structure import Tree

MAX_CURVE_POINTS = 200
MAX_BINS = 60
_SUGGESTED_RECALLS = (0.5, 0.75, 0.95)
_MAX_SUGGESTED_PRECISION = 0.95


def compute_ranking_scores(probabilities: FloatArray, is_predicted: BoolArray) -> FloatArray:
    """Return scores that rank the rows predicted as the class first, then by probability.

    The confusion matrix is then the point of the curve at a score of 0.5.
    """
    return (probabilities + 2 * is_predicted) / 3


def compute_curve(histogram: ScoreHistogram) -> list[TradeoffPoint]:
    """Return the points by descending ranking score, at most one for each step of recall."""
    scores, positives, negatives = (array[::-1] for array in histogram.merge_chunks())
    true_positives = positives.cumsum()
    precisions, recalls = (
        true_positives / (positives + negatives).cumsum(),
        true_positives / true_positives[-1],
    )
    indices = np.searchsorted(recalls, np.linspace(0, 1, MAX_CURVE_POINTS + 1)[1:])
    indices = np.union1d(indices, np.flatnonzero((scores > 0.5) & (true_positives > 0))[-1:])
    return list(
        map(TradeoffPoint, precisions[indices].tolist(), recalls[indices].tolist(), strict=True)
    )


def find_reachable_precision(
    pruner: Pruner, class_name: str, points: Sequence[TradeoffPoint]
) -> float | None:
    """Return a precision from the held-out curve that training on the whole table reaches."""
    for min_recall in _SUGGESTED_RECALLS:
        best = max(point.precision for point in points if point.recall >= min_recall)
        if precision := min(_MAX_SUGGESTED_PRECISION, math.floor(100 * best) / 100):
            with suppress(DataError):
                fit_operating_point(pruner, OperatingPoint("precision", class_name, precision))
                return precision
    return None


def compute_histograms(tree: Tree, dataset: Dataset, class_name: str) -> Histograms | None:
    """Return the histograms of a class and of the others, if `tree` tests one numeric attribute."""
    if (
        len(tree.tested_attributes) != 1
        or (attribute := tree.tested_attributes[0]).kind != "numeric"
    ):
        return None
    values = dataset.values[dataset.attribute_indices[attribute.name]]
    is_finite = np.isfinite(values)
    values, is_positive = (
        values[is_finite],
        dataset.labels[is_finite] == dataset.classes.index(class_name),
    )
    thresholds = sorted(
        {node.threshold for node in tree.nodes if isinstance(node.threshold, float)}
    )
    if not (thresholds and len(values)):
        return None
    # Thresholds that only separate two risks of one class would hide the one that decides it.
    predictor, labels = TreePredictor.from_tree(tree), get_node_labels(tree)
    thresholds = [
        threshold
        for threshold in thresholds
        if labels[predictor.route_row([threshold])]
        != labels[predictor.route_row([math.nextafter(threshold, math.inf)])]
    ] or thresholds
    # Outliers would compress the other values into one bin, so they join the outermost bins.
    low, high = np.quantile(values, [0.001, 0.999], method="nearest")
    low, high = min(low, thresholds[0]), max(high, thresholds[-1])
    resolution = np.diff(np.unique(values)).min(initial=high - low) or 1.0
    bin_width = resolution * max(
        1, np.ceil((high - low + resolution) / MAX_BINS / resolution - 1e-9)
    )
    bins = ((np.clip(values, low, high) - low) / bin_width + 1e-6).astype(int)
    others = [name for name in dataset.classes if name != class_name]
    masks = {
        class_name: is_positive,
        others[0] if len(others) == 1 else f"not {class_name}": ~is_positive,
    }
    weights = np.ones(len(bins)) if dataset.weights is None else dataset.weights[is_finite]
    counts = {
        name: list(
            map(round_count, np.bincount(bins[mask], weights[mask], bins.max() + 1).tolist())
        )
        for name, mask in masks.items()
    }
    return Histograms(attribute.name, float(low), float(bin_width), counts, thresholds)
