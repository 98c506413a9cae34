"""Evaluation of a model on a table, or of two columns from any predictor, a batch at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from treecli.arrays import FloatArray
from treecli.errors import DataError
from treecli.evaluation.accumulators import (
    ClassificationAccumulator,
    ClassSchema,
    LabelColumn,
    Predictions,
)
from treecli.evaluation.diagnostics import check_target_leakage
from treecli.evaluation.gates import METRICS
from treecli.evaluation.metrics import ClassificationMetrics
from treecli.evaluation.outcomes import OutcomeReader, create_number_encoder, find_missing_labels
from treecli.evaluation.regression import RegressionAccumulator
from treecli.evaluation.report import EvaluationMode, Report, ReportOptions
from treecli.io import arrow
from treecli.io.cells import parse_formatted_numbers, trim_cells
from treecli.io.reader import Batch, TableReader
from treecli.messages import Message
from treecli.model.document import Model
from treecli.model.scoring import Scorer, ValueMonitor, get_node_values
from treecli.options import Task
from treecli.preprocessing.categories import describe_spellings
from treecli.preprocessing.column_parser import ColumnParser
from treecli.preprocessing.numbers import are_integers, detect_decimal_mark
from treecli.preprocessing.type_inference import MAX_NUMERIC_CATEGORIES
from treecli.schema import FOLD, PREDICTION, PROBABILITY_PREFIX
from treecli.tree.probabilities import compute_probabilities, get_node_labels

_PROBABILITY_SUM_TOLERANCE = 0.05
# Among many integers, a classifier predicts at least this fraction of the rows exactly.
_MIN_EXACT_FRACTION = 0.2


@dataclass(frozen=True)
class _PredictionSource:
    """`predict_batch` reads `column_names`, and gives probabilities for `probability_classes`."""

    mode: EvaluationMode
    method: Message
    task: Task
    column_names: Sequence[str]
    probability_classes: Sequence[str]
    predict_batch: Callable[[Batch], Predictions | FloatArray]


def _evaluate_source(
    reader: TableReader,
    target: str,
    source: _PredictionSource,
    model: Model | None,
    options: ReportOptions,
    fold_column: str | None = None,
) -> Report:
    if model and not options.costs:
        options = replace(options, costs=model.document.options.cost)
    options.check_applicable(source.task)
    outcomes = OutcomeReader(reader, target, source.task, [model] if model else [], fold_column)
    model_classes = model.document.classes if model else ()
    schema = ClassSchema(
        model_classes if source.mode == "model" else (),
        model_classes,
        source.probability_classes,
        model.document.options.class_weight if model else None,
        bool(reader.options.keep_case),
    )
    classification = ClassificationAccumulator(reader.info.name, schema, options)
    regression = RegressionAccumulator(reader.info.name, outcomes.unit, options)
    for (batch, actual, weights, _), predicted in outcomes.iterate_predictions(
        source.column_names, source.predict_batch
    ):
        match actual, predicted:
            case LabelColumn() as labels, Predictions() as predictions:
                classification.add_rows(batch.lines, labels, predictions, weights)
            case np.ndarray() as values, np.ndarray() as predicted_values:
                regression.add_rows(batch.lines, values, predicted_values, weights)
    accumulator = regression if source.task == "regression" else classification
    report = accumulator.build_report(target, source.mode, outcomes.weights.kind)
    notes = outcomes.get_notes()
    if isinstance(report.metrics, ClassificationMetrics):
        notes += describe_spellings(
            target, report.metrics.confusion.classes, classification.aliases
        )
    return replace(
        report,
        method=[source.method],
        weighting=outcomes.weights.weighting,
        warnings=[*outcomes.weights.warnings, *report.warnings],
        notes=notes,
    )


def evaluate_model(
    model: Model, reader: TableReader, target: str, options: ReportOptions
) -> Report:
    """Compare the predictions of `model` with the column `target`."""
    tree, scorer, monitor = model.tree, Scorer(model, reader.options), ValueMonitor(model)
    encoder = scorer.create_encoder(reader)
    outputs: np.ndarray = get_node_labels(tree) if tree.classes else get_node_values(tree)
    probabilities = compute_probabilities(tree) if tree.classes and tree.has_counts else None

    def predict_batch(batch: Batch) -> Predictions | FloatArray:
        node_ids = scorer.route_batch(encoder, batch, monitor=monitor).node_ids
        if tree.task == "regression":
            return np.asarray(outputs.take(node_ids))
        return Predictions(LabelColumn(tree.classes, outputs[node_ids]), probabilities, node_ids)

    method = Message("method_model", model=Path(model.name).name)
    source = _PredictionSource(
        "model", method, tree.task, encoder.column_names, tree.classes, predict_batch
    )
    report = _evaluate_source(reader, target, source, model, options)
    return replace(
        report,
        warnings=[*report.warnings, *check_target_leakage(report.metrics, tree.importance)],
        notes=[
            *report.notes,
            *scorer.describe_unseen_values(encoder),
            *monitor.describe_anomalies(),
        ],
    )


def _find_probability_columns(names: Sequence[str], predicted: str) -> dict[str, str]:
    """Return the class of each column that may hold the probabilities of `predicted`."""
    prefix = f"{predicted}_{PROBABILITY_PREFIX}"
    if not any(name.startswith(prefix) for name in names):
        prefix = PROBABILITY_PREFIX
    matches = [
        name for name in names if name.startswith(prefix) and name not in (prefix, predicted)
    ]
    # An attribute may start with p_, but it does not follow the prediction.
    following = [name for name in matches if names.index(name) > names.index(predicted)]
    return {name: name.removeprefix(prefix) for name in following or matches}


def _parse_probabilities(parsers: Sequence[ColumnParser]) -> FloatArray | None:
    """Return the columns with shape (row_count, class_count), or `None` unless they sum to 1."""
    if len(parsers) < 2:
        return None
    try:
        values = np.stack(
            [parser.parse_numbers(detect_decimal_mark(parser.text) or ".") for parser in parsers], 1
        )
    except DataError:
        return None
    is_valid = (values >= 0).all() and np.allclose(
        values.sum(1), 1, atol=_PROBABILITY_SUM_TOLERANCE
    )
    return values if is_valid else None


def _parse_sample(reader: TableReader, name: str) -> FloatArray | None:
    """Return the first rows of a column, with NaN if missing, or `None` unless they are numbers."""
    cells = trim_cells(arrow.from_strings(reader.get_sample(name)))
    mark = reader.options.decimal or detect_decimal_mark(pa.chunked_array([cells])) or "."
    parsed = parse_formatted_numbers(cells, mark, reader.options.missing)
    return parsed.values if parsed.invalid_mask.sum() < 0.1 * len(cells) else None


def _infer_task(reader: TableReader, actual: str, predicted: str, options: ReportOptions) -> Task:
    """Return the task that the options imply, else the one that the columns' first rows suggest."""
    if options.costs or options.lift_class:
        return "classification"
    if options.gates:
        return METRICS[options.gates[0].metric].task or "classification"
    values, predictions = _parse_sample(reader, actual), _parse_sample(reader, predicted)
    if values is None or predictions is None:
        return "classification"
    is_present = ~np.isnan(values) & ~np.isnan(predictions)
    values, predictions = values[is_present], predictions[is_present]
    if not are_integers(predictions) and np.isin(predictions, values).mean() < 0.5:
        return "regression"
    if (distinct_count := len(np.unique(values))) <= MAX_NUMERIC_CATEGORIES:
        return "classification"
    is_inexact = (values == predictions).mean() < _MIN_EXACT_FRACTION
    is_quantity = not are_integers(values) or (distinct_count > len(values) / 4 and is_inexact)
    return "regression" if is_quantity else "classification"


def evaluate_columns(
    reader: TableReader, actual: str, predicted: str, model: Model | None, options: ReportOptions
) -> Report:
    """Compare two columns. `model` is the model that wrote `predicted`, if that is known."""
    classes = _find_probability_columns(reader.info.column_names, predicted)
    task = reader.options.task or (
        model.tree.task if model else _infer_task(reader, actual, predicted, options)
    )
    if model and model.tree.task != task:
        model = None
    missing_markers = find_missing_labels(reader, predicted, model)
    encoder = create_number_encoder(reader, model)

    def read_classes(batch: Batch) -> Predictions:
        probabilities = _parse_probabilities(
            [ColumnParser(batch, name, reader.options) for name in classes]
        )
        labels = LabelColumn.from_column(batch.columns[predicted], missing_markers)
        return Predictions(labels, probabilities, np.arange(batch.row_count))

    def read_values(batch: Batch) -> FloatArray:
        return encoder.encode_targets(batch, predicted, None)

    method = Message("method_columns", predicted=predicted, actual=actual)
    if task == "regression":
        source = _PredictionSource("columns", method, task, [predicted], (), read_values)
    else:
        source = _PredictionSource(
            "columns", method, task, [predicted, *classes], list(classes.values()), read_classes
        )
    # `cv --predictions` writes the fold before the prediction, and neither for a training row.
    has_folds = predicted == PREDICTION and (FOLD, PREDICTION) in pairwise(reader.info.column_names)
    return _evaluate_source(reader, actual, source, model, options, FOLD if has_folds else None)
