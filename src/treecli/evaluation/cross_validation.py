"""Cross-validation: one tree for each fold, evaluated on the rows that it was not trained on."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from statistics import fmean

import numpy as np

from treecli.errors import DataError, OptionError
from treecli.evaluation import diagnostics, sizes, tradeoff
from treecli.evaluation.accumulators import (
    ClassificationAccumulator,
    ClassSchema,
    LabelColumn,
    ScoreHistogram,
)
from treecli.evaluation.fold_predictions import (
    FoldPredictions,
    LeafPredictions,
    compute_pooled_metrics,
)
from treecli.evaluation.folds import (
    Folds,
    WeightedRows,
    assign_folds,
    count_copies,
    count_cross_fold_duplicates,
)
from treecli.evaluation.metrics import remove_rounding_error
from treecli.evaluation.regression import RegressionAccumulator
from treecli.evaluation.report import FoldResult, Report, ReportOptions, Tradeoff, Weighting
from treecli.execution import ExecutionContext, map_streaming
from treecli.messages import Message
from treecli.names import resolve_class
from treecli.options import CrossValidationOptions, Hyperparameters
from treecli.preprocessing.dataset import Dataset
from treecli.preprocessing.fitting import EncodedTable
from treecli.training.trainer import TrainingResult, train_tree
from treecli.tree.moments import Count, round_count

# Folds run in parallel for these dataset sizes. Below, the GIL is the limit; above, the memory.
_PARALLEL_FOLD_CELLS = range(20_000, 5_000_000)


def _measure_fold(
    dataset: Dataset, held_out: WeightedRows, leaves: LeafPredictions
) -> tuple[Count, dict[str, float | None]]:
    """Return a fold's row count, and its accuracy or its regression metrics."""
    if dataset.targets is not None:
        metrics = compute_pooled_metrics(dataset, Hyperparameters(), [(held_out, leaves)])
        return metrics.row_count, metrics.get_values()
    rows, weights = held_out
    accuracy = float(np.average(leaves.outputs == dataset.labels[rows], weights=weights))
    row_count = len(rows) if weights is None else round_count(float(weights.sum()))
    if dataset.weight_kind == "sampling":
        accuracy = remove_rounding_error(accuracy)
    return row_count, {"accuracy": accuracy}


def _predict_sizes(
    trained: TrainingResult, hyperparameters: Hyperparameters, dataset: Dataset, rows: WeightedRows
) -> dict[int, LeafPredictions]:
    limits = sizes.list_leaf_limits(trained.tree, hyperparameters)
    sized: dict[int, LeafPredictions] = {}
    previous_nodes = None
    trees = trained.pruner.build_sized_trees(limits)
    for limit, tree in zip(limits, trees, strict=True):
        if tree.nodes != previous_nodes:
            leaves, previous_nodes = LeafPredictions.from_tree(tree, dataset, rows.rows), tree.nodes
        sized[limit] = leaves
    return sized


def _predict_folds(
    dataset: Dataset,
    hyperparameters: Hyperparameters,
    folds: Folds,
    context: ExecutionContext,
    with_ranking: bool,
    with_sizes: bool,
) -> list[FoldPredictions]:
    """Return the predictions of each fold of each repeat."""
    tasks = list(product(range(len(folds.assignments)), range(len(folds.names))))
    parallel_count = context.thread_count if dataset.values.size in _PARALLEL_FOLD_CELLS else 1
    fold_context = ExecutionContext(context.thread_count // parallel_count)

    def predict_fold(task: tuple[int, int]) -> FoldPredictions:
        repeat, fold = task
        training, held_out = folds.split_rows(repeat, fold)
        try:
            trained = train_tree(
                replace(dataset.take_rows(training.rows), weights=training.weights),
                hyperparameters,
                fold_context,
                table_row_count=dataset.sample_size,
            )
            sized = (
                _predict_sizes(trained, hyperparameters, dataset, held_out) if with_sizes else {}
            )
        except DataError as error:
            raise DataError("fold_failed", fold=folds.names[fold], cause=error.message) from error
        leaves, ranking = LeafPredictions.from_tree(trained.tree, dataset, held_out.rows), None
        if with_ranking:
            ranking_tree = trained.pruner.build_ranking_tree()
            ranking = LeafPredictions.from_tree(ranking_tree, dataset, held_out.rows)
        result = FoldResult(
            repeat + 1,
            folds.names[fold],
            *_measure_fold(dataset, held_out, leaves),
            leaves.leaf_count,
            folds.periods[fold] if folds.periods else None,
        )
        return FoldPredictions(result, held_out, leaves, ranking, sized, trained.tree.importance)

    results, task = [], Message("task_cross_validating")
    for fold_predictions in map_streaming(predict_fold, tasks, parallel_count):
        results.append(fold_predictions)
        context.progress.report_progress(task, len(results) / len(tasks))
    return results


def _compute_tradeoff(
    class_name: str,
    folds: Sequence[FoldPredictions],
    dataset: Dataset,
    hyperparameters: Hyperparameters,
    context: ExecutionContext,
) -> Tradeoff:
    label, histogram = dataset.classes.index(class_name), ScoreHistogram()
    for fold in folds:
        ranking, (rows, weights) = fold.ranking or fold.predictions, fold.held_out
        scores = tradeoff.compute_ranking_scores(
            ranking.leaf_probabilities[ranking.leaf_indices, label],
            fold.predictions.outputs == label,
        )
        weights = np.ones(len(rows)) if weights is None else weights
        positives = weights * (dataset.labels[rows] == label)
        histogram.add_scores(scores, positives, weights - positives)
    if not histogram.merge_chunks()[1].any():
        raise DataError("tradeoff_class_absent", name=class_name)
    points = tradeoff.compute_curve(histogram)
    trained = train_tree(dataset, hyperparameters, context)
    return Tradeoff(
        class_name,
        points,
        tradeoff.compute_histograms(trained.tree, dataset, class_name),
        None
        if hyperparameters.cost
        else tradeoff.find_reachable_precision(trained.pruner, class_name, points),
    )


def _describe_folds(
    algorithm: str | None, options: CrossValidationOptions, fold_count: int, row_count: int
) -> Message:
    if options.time_column is not None:
        return Message(
            "method_forward", algorithm=algorithm, count=fold_count, column=options.time_column
        )
    if options.fold_column is not None:
        return Message(
            "method_fold_column",
            algorithm=algorithm,
            fold_count=fold_count,
            column=options.fold_column,
        )
    repeat_count = options.repeat_count
    if options.group_column is not None:
        return Message(
            "method_groups",
            algorithm=algorithm,
            fold_count=fold_count,
            column=options.group_column,
            count=repeat_count,
        )
    if fold_count == row_count:
        return Message("method_leave_one_out", algorithm=algorithm, count=repeat_count)
    return Message(
        "method_stratified", algorithm=algorithm, fold_count=fold_count, count=repeat_count
    )


def _describe_columns(table: EncodedTable) -> list[Message]:
    sentences = []
    if identifiers := [name for name, reason in table.ignored.items() if reason == "identifier"]:
        sentences.append(Message("method_identifiers", columns=identifiers))
    if not table.is_target_given:
        sentences.append(Message("method_default_target"))
    return sentences


def _pool_folds(
    table: EncodedTable,
    folds: Sequence[FoldPredictions],
    schema: ClassSchema,
    options: ReportOptions,
) -> Report:
    """Return the report of all the held-out predictions."""
    dataset, name = table.dataset, table.table.name
    regression = RegressionAccumulator(name, dataset.target_unit, options)
    classification = ClassificationAccumulator(name, schema, options)
    for fold in folds:
        (rows, weights), leaves = fold.held_out, fold.predictions
        lines = table.lines[rows] if fold.result.repeat == 1 else None
        if dataset.targets is None:
            actual = LabelColumn(dataset.classes, dataset.labels[rows])
            predictions = leaves.to_class_predictions(dataset.classes)
            classification.add_rows(lines, actual, predictions, weights)
        else:
            regression.add_rows(lines, dataset.targets[rows], leaves.outputs, weights)
    accumulator = classification if dataset.targets is None else regression
    return accumulator.build_report(
        dataset.target, "cv", dataset.weight_kind, folds[-1].result.repeat
    )


def cross_validate(
    table: EncodedTable,
    hyperparameters: Hyperparameters,
    options: CrossValidationOptions,
    report_options: ReportOptions,
    context: ExecutionContext,
    *,
    tradeoff_class: str | None = None,
    with_sizes: bool = False,
    model_classes: Sequence[str] = (),
) -> tuple[Report, list[FoldPredictions]]:
    """Return the report, and the predictions of each fold of each repeat.

    Args:
        tradeoff_class: The class whose precision-recall curve to compute.
        with_sizes: Whether to compute the metrics under each leaf limit.
        model_classes: The classes of the model whose hyperparameters these are, if any.
    """
    dataset, classes = table.dataset, table.dataset.classes
    # Every name in the options is checked before the training starts.
    algorithm = hyperparameters.resolve_defaults(dataset.sample_size, dataset.task).algorithm
    hyperparameters = table.resolve_names(hyperparameters)
    report_options = replace(report_options, costs=hyperparameters.cost)
    report_options.check_applicable(dataset.task)
    report_options = report_options.resolve_classes(classes)
    if with_sizes and hyperparameters.aim:
        raise OptionError("sizes_with_aim")
    if tradeoff_class and not classes:
        raise OptionError("option_not_for_regression", parameter="tradeoff")
    tradeoff_class = tradeoff_class and resolve_class(tradeoff_class, classes, "tradeoff")
    folds, row_count = assign_folds(table, options), count_copies(dataset)

    results = _predict_folds(
        dataset, hyperparameters, folds, context, bool(tradeoff_class), with_sizes
    )
    schema = ClassSchema(classes, model_classes, classes, hyperparameters.class_weight)
    report = _pool_folds(table, results, schema, report_options)
    importance = {
        name: fmean(fold.importance[name] for fold in results) for name in results[0].importance
    }
    warnings = [*report.warnings, *diagnostics.check_target_leakage(report.metrics, importance)]
    if not options.group_column:
        duplicate_count = count_cross_fold_duplicates(dataset, folds.assignments[0])
        has_frequencies = row_count > dataset.row_count
        warnings += diagnostics.check_duplicates(duplicate_count, row_count, has_frequencies)
    weight_column = table.options.weight
    report = replace(
        report,
        method=[
            _describe_folds(algorithm, options, len(folds.names), row_count),
            *_describe_columns(table),
        ],
        weighting=Weighting(weight_column, dataset.weight_kind) if weight_column else None,
        warnings=warnings,
        notes=table.notes,
        private_notes=table.private_notes,
        folds=[fold.result for fold in results],
    )
    if with_sizes:
        curve = sizes.compute_size_curve(dataset, hyperparameters, results, options.repeat_count)
        report = replace(report, sizes=curve)
    if tradeoff_class:
        points = _compute_tradeoff(tradeoff_class, results, dataset, hyperparameters, context)
        report = replace(report, tradeoff=points)
    return report, results
