"""Warnings about the interpretation of metrics. Each function returns those that apply."""

import math
from collections.abc import Mapping

from treecli.evaluation.metrics import (
    Z_95,
    ClassificationMetrics,
    ConfusionMatrix,
    Metrics,
    RegressionMetrics,
)
from treecli.messages import Message
from treecli.options import Hyperparameters
from treecli.tree.moments import Count
from treecli.tree.structure import Tree

MIN_ROWS_FOR_SIGNIFICANCE = 30
LEAKAGE_IMPORTANCE = 0.95
LEAKAGE_KAPPA = 0.95
LEAKAGE_R2 = 0.98
MIN_DUPLICATE_FRACTION = 0.01
MIN_TRAINING_RECALL = 0.1


def check_baseline(metrics: Metrics) -> list[Message]:
    """Warn if the model may be no better than the best constant, by costs or class weights too."""
    if isinstance(metrics, RegressionMetrics):
        if metrics.r2 is None:
            return [Message("constant_target")]
        return [Message("below_mean")] if metrics.r2 <= 1e-9 else []
    confusion, weighted = metrics.confusion, metrics.weighted
    if confusion.baseline_accuracy == 1:
        return [Message("single_class_table", name=confusion.baseline_class)]
    is_small = confusion.sample_size < MIN_ROWS_FOR_SIGNIFICANCE
    if cost := metrics.cost:
        if cost.cost >= cost.baseline_cost:
            return [Message("above_baseline_cost", name=cost.baseline_class)]
        if is_small or cost.cost + Z_95 * cost.standard_error < cost.baseline_cost:
            return []
        return [Message("near_baseline", name=cost.baseline_class)]
    scores = weighted or confusion
    name = scores.baseline_class
    if scores.accuracy <= scores.baseline_accuracy + 1e-12:
        if weighted:
            return [Message("below_weighted_baseline", name=name)]
        return [Message("below_baseline", name=name)]
    if is_small or scores.accuracy_interval[0] > scores.baseline_accuracy:
        return []
    if weighted:
        return [Message("near_weighted_baseline", name=name)]
    return [Message("near_baseline", name=name)]


def check_recalls(confusion: ConfusionMatrix) -> list[Message]:
    """Warn of the classes with a recall of 0."""
    if not (
        names := [name for name, metrics in confusion.per_class.items() if metrics.recall == 0]
    ):
        return []
    return [Message("zero_recall", names=names, count=len(names))]


def _find_dominant_attribute(importance: Mapping[str, float]) -> str | None:
    name = max(importance, key=importance.__getitem__)
    return name if len(importance) > 1 and importance[name] >= LEAKAGE_IMPORTANCE else None


def _check_regression_leakage(r2: float | None, importance: Mapping[str, float]) -> list[Message]:
    name = _find_dominant_attribute(importance)
    if name is None or (r2 or 0) < LEAKAGE_R2:
        return []
    return [Message("regression_target_leakage", attribute=name)]


def check_target_leakage(metrics: Metrics, importance: Mapping[str, float]) -> list[Message]:
    """Warn of an attribute that alone, among others, makes a nearly perfect tree."""
    if isinstance(metrics, RegressionMetrics):
        return _check_regression_leakage(metrics.r2, importance)
    name = _find_dominant_attribute(importance)
    if name is None or (metrics.confusion.kappa or 0) < LEAKAGE_KAPPA:
        return []
    return [Message("target_leakage", attribute=name)]


def check_duplicates(duplicate_count: int, row_count: int, has_frequencies: bool) -> list[Message]:
    if duplicate_count < MIN_DUPLICATE_FRACTION * row_count:
        return []
    if has_frequencies:
        return [Message("cross_fold_frequencies", count=duplicate_count, row_count=row_count)]
    return [Message("cross_fold_duplicates", count=duplicate_count, row_count=row_count)]


def _build_training_confusion(tree: Tree) -> ConfusionMatrix:
    counts: list[list[Count]] = [[0] * len(tree.classes) for _ in tree.classes]
    for leaf in tree.leaves:
        row = counts[tree.class_indices[leaf.class_name]]
        for name, count in leaf.counts.items():
            row[tree.class_indices[name]] += count
    return ConfusionMatrix(tree.classes, counts, [0] * len(tree.classes))


def _suggest_recall_option(tree: Tree, hyperparameters: Hyperparameters, name: str) -> Message:
    """Return the option that would make `tree` predict the class `name` more often."""
    if (hyperparameters.max_leaves or math.inf) < len(tree.classes):
        return Message("raise_size_limit", parameter="max_leaves")
    if hyperparameters.max_depth == tree.depth and tree.leaf_count < len(tree.classes):
        return Message("raise_size_limit", parameter="max_depth")
    if hyperparameters.aim:
        return Message("relax_aim")
    if hyperparameters.cost:
        return Message("raise_cost", name=name)
    if hyperparameters.class_weight:
        return Message("raise_class_weight", name=name)
    return Message("balance_classes")


def check_trained_tree(
    tree: Tree, hyperparameters: Hyperparameters, sample_size: float
) -> list[Message]:
    """Warn of the classes that `tree` never or rarely predicts, and of a target leak."""
    is_large = sample_size >= MIN_ROWS_FOR_SIGNIFICANCE
    if tree.task == "regression":
        return _check_regression_leakage(tree.training_r2, tree.importance) if is_large else []
    confusion, notes = _build_training_confusion(tree), []
    recalls = {
        name: correct_count / row_count
        for name, correct_count, row_count in zip(
            tree.classes, confusion.correct_counts, confusion.actual_counts, strict=True
        )
        if correct_count < MIN_TRAINING_RECALL * row_count
    }
    if names := list(recalls):
        hint = _suggest_recall_option(tree, hyperparameters, names[0])
        if recall := max(recalls.values()):
            notes.append(
                Message("rarely_predicted", names=names, count=len(names), recall=recall, hint=hint)
            )
        else:
            notes.append(Message("never_predicted", names=names, count=len(names), hint=hint))
    if is_large:
        notes += check_target_leakage(ClassificationMetrics(confusion), tree.importance)
    return notes
