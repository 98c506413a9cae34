"""Evaluation of two models on the same rows of a table, a batch at a time."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from treecli.arrays import BoolArray, FloatArray, IntArray
from treecli.errors import DataError, ModelError
from treecli.evaluation import paired
from treecli.evaluation.accumulators import (
    ClassificationAccumulator,
    ClassMatcher,
    ClassSchema,
    LabelColumn,
    Predictions,
    check_common_class,
    sum_weights_by_key,
)
from treecli.evaluation.gates import MetricName
from treecli.evaluation.metrics import ClassificationMetrics, Metrics, remove_rounding_error
from treecli.evaluation.outcomes import LabeledRows, OutcomeReader
from treecli.evaluation.regression import ErrorAccumulator
from treecli.evaluation.report import ReportOptions
from treecli.evaluation.results import (
    ChangedRow,
    ComparedModel,
    Comparison,
    RuleChange,
    Transition,
)
from treecli.io.reader import Batch, TableReader
from treecli.messages import Message
from treecli.model.document import Model
from treecli.model.scoring import Scorer, ValueMonitor, get_node_values
from treecli.names import match_name, resolve_class
from treecli.options import MAX_CLASSES, ReadOptions, WeightKind, resolve_costs
from treecli.tree.conditions import Rule, iterate_rules
from treecli.tree.moments import Count, round_count
from treecli.tree.probabilities import compute_probabilities, get_node_labels
from treecli.tree.structure import Tree

_MIN_MERGED_CELLS = 1 << 16


def check_comparable(baseline: Model, candidate: Model) -> None:
    """Raise `ModelError` unless the two models have one target, task and unit."""
    first, second = baseline.tree, candidate.tree
    names = {"baseline": baseline.name, "candidate": candidate.name}
    if match_name(first.target, [second.target]) is None:
        raise ModelError("different_targets", first=first.target, second=second.target, **names)
    if first.task != second.task:
        raise ModelError("different_tasks", target=first.target, **names)
    if first.classes and not any(
        map(ClassMatcher(first.classes, False).find_class, second.classes)
    ):
        raise ModelError("different_classes", first=first.classes, second=second.classes, **names)
    if len({first.target_unit, second.target_unit} - {None}) > 1:
        raise ModelError(
            "different_units", first=first.target_unit, second=second.target_unit, **names
        )


class _ModelRun:
    """Routes a table through one model, and counts each node's rows and changed rows."""

    def __init__(self, model: Model, reader: TableReader, given_options: ReadOptions) -> None:
        self.model, self.tree = model, model.tree
        reader = copy.copy(reader)  # Each model parses the cells with its own missing markers.
        reader.options = given_options.with_cell_options(model.read_options)
        self._scorer, self._monitor = Scorer(model, reader.options), ValueMonitor(model)
        self.encoder = self._scorer.create_encoder(reader)
        self._counts = np.zeros((2, len(self.tree.nodes)))

    def route_batch(self, batch: Batch) -> IntArray:
        return self._scorer.route_batch(self.encoder, batch, monitor=self._monitor).node_ids

    def count_rows(self, node_ids: IntArray, weights: FloatArray, is_changed: BoolArray) -> None:
        for counts, terms in zip(self._counts, (weights, weights * is_changed), strict=True):
            counts += np.bincount(node_ids, terms, len(counts))

    def list_changed_rules(self, other: Tree) -> list[RuleChange]:
        """Return the rules that `other` lacks, those with the most changed rows first."""
        shared = set(map(_get_rule_key, iterate_rules(other)))
        changes = [
            RuleChange(rule, *map(round_count, self._counts[:, rule.node.id].tolist()))
            for rule in iterate_rules(self.tree)
            if _get_rule_key(rule) not in shared
        ]
        return sorted(changes, key=lambda change: (-change.changed_count, -change.row_count))

    def get_notes(self) -> list[Message]:
        notes = self._scorer.describe_unseen_values(self.encoder)
        name = Path(self.model.name).name
        return [
            Message("model_note", model=name, note=note)
            for note in (*notes, *self._monitor.describe_anomalies())
        ]


def _get_rule_key(rule: Rule) -> object:
    """Return a value that is equal for rules with the same prediction and conditions."""
    conditions = frozenset(
        (name, entry.low, entry.high, entry.values, entry.accepts_present, entry.accepts_missing)
        for name, entry in rule.conditions.items()
    )
    return rule.node.class_name, rule.node.value, conditions


class _BatchOutcome(NamedTuple):
    """Each row's actual value, the two predictions, and the change in its error.

    For classification, the first three are indices in `_ClassComparison.classes`.
    """

    actual: np.ndarray
    baseline: np.ndarray
    candidate: np.ndarray
    error_changes: np.ndarray


@dataclass(frozen=True)
class _PairedMetrics:
    """Both models' metrics, and the variance of the difference in `name`, if it is defined."""

    name: MetricName
    metrics: Sequence[Metrics]
    variance: float | None = None
    transitions: Sequence[Transition] = ()

    @property
    def values(self) -> list[float | None]:
        return list(map(self.name.get_value, self.metrics))


class _ValueComparison:
    """Accumulates the errors of two regression trees."""

    def __init__(self, trees: Sequence[Tree], name: MetricName) -> None:
        self._name, self._node_values = name, list(map(get_node_values, trees))
        self._errors = ErrorAccumulator(), ErrorAccumulator()
        self._paired = paired.PairedErrors(name.metric)

    def add_rows(self, labeled: LabeledRows, node_ids: Sequence[IntArray]) -> _BatchOutcome:
        actual, weights = labeled.actual, labeled.weights
        assert isinstance(actual, np.ndarray)
        baseline, candidate = map(np.take, self._node_values, node_ids, strict=True)
        for errors, predicted in zip(self._errors, (baseline, candidate), strict=True):
            errors.add_rows(actual, predicted, weights)
        self._paired.add_rows(actual, baseline, candidate, weights)
        changes = np.abs(candidate - actual) - np.abs(baseline - actual)
        return _BatchOutcome(actual, baseline, candidate, changes)

    def decode_output(self, output: float) -> str | float:
        return output

    def compute_metrics(self, weight_kind: WeightKind) -> _PairedMetrics:
        baseline, candidate = (errors.compute_metrics(weight_kind) for errors in self._errors)
        result = _PairedMetrics(self._name, (baseline, candidate))
        if None in result.values:
            return result
        return replace(
            result, variance=self._paired.compute_variance(baseline, candidate, weight_kind)
        )


class _ClassComparison:
    """Accumulates the rows by their class and by their node in each of two classification trees."""

    def __init__(
        self, trees: Sequence[Tree], name: MetricName, reader: TableReader, options: ReportOptions
    ) -> None:
        self._trees, self._name, self._options = trees, name, options
        self._table_name, self._keep_case = reader.info.name, bool(reader.options.keep_case)
        # The baseline's classes, then those that only the candidate or the table has.
        self.classes = list(trees[0].classes)
        self._matcher = ClassMatcher(self.classes, self._keep_case)
        self._labels = {text: label for label, text in enumerate(self.classes)}
        self._class_labels = [np.array(list(map(self._find_label, tree.classes))) for tree in trees]
        self._model_class_count = len(self.classes)
        self._matcher = ClassMatcher(self.classes, self._keep_case)
        self._node_labels = [
            labels[get_node_labels(tree)]
            for labels, tree in zip(self._class_labels, trees, strict=True)
        ]
        self._shape = MAX_CLASSES + 1, len(trees[0].nodes), len(trees[1].nodes)
        # The cells' keys, and the sums of their rows' weights and squared weights.
        self._chunks: list[tuple[IntArray, FloatArray, FloatArray]] = []

    def _find_label(self, text: str) -> int:
        if text not in self._labels:
            name = self._matcher.find_class(text) or text
            if name not in self._labels:
                if len(self.classes) >= MAX_CLASSES:
                    raise DataError("too_many_classes", table=self._table_name, limit=MAX_CLASSES)
                self._labels[name] = len(self.classes)
                self.classes.append(name)
            self._labels[text] = self._labels[name]
        return self._labels[text]

    def _merge_chunks(self) -> tuple[IntArray, FloatArray, FloatArray]:
        self._chunks = [sum_weights_by_key(*map(np.concatenate, zip(*self._chunks, strict=True)))]
        return self._chunks[0]

    def add_rows(self, labeled: LabeledRows, node_ids: Sequence[IntArray]) -> _BatchOutcome:
        assert isinstance(labeled.actual, LabelColumn)
        texts, indices = labeled.actual.texts, labeled.actual.indices
        actual = np.array([self._find_label(text) if text else 0 for text in texts])[indices]
        keys = np.ravel_multi_index((actual, *node_ids), self._shape)
        self._chunks.append(sum_weights_by_key(keys, labeled.weights))
        merged_size, *pending_sizes = (len(chunk[0]) for chunk in self._chunks)
        if sum(pending_sizes) > max(_MIN_MERGED_CELLS, merged_size):
            self._merge_chunks()
        baseline, candidate = map(np.take, self._node_labels, node_ids, strict=True)
        changes = (baseline == actual).astype(np.int8) - (candidate == actual)
        return _BatchOutcome(actual, baseline, candidate, changes)

    def decode_output(self, output: float) -> str | float:
        return self.classes[int(output)]

    def _list_transitions(
        self, actual: IntArray, predicted: Sequence[IntArray], weights: FloatArray
    ) -> list[Transition]:
        keys, indices = np.unique(
            predicted[0] * len(self.classes) + predicted[1], return_inverse=True
        )
        sums = np.stack(
            [np.bincount(indices, weights * (labels == actual)) for labels in (actual, *predicted)]
        )
        transitions = [
            Transition(self.classes[first], self.classes[second], *map(round_count, counts))
            for key, counts in zip(keys.tolist(), sums.T.tolist(), strict=True)
            for first, second in [divmod(key, len(self.classes))]
            if first != second
        ]
        return sorted(transitions, key=lambda entry: (-entry.row_count, entry))

    def _measure_model(
        self,
        side: int,
        actual: IntArray,
        node_ids: IntArray,
        sums: tuple[FloatArray, FloatArray],
        weight_kind: WeightKind,
    ) -> tuple[ClassificationMetrics, paired.ScoredCells]:
        """Return the metrics of the baseline (`side` 0) or the candidate, and its cells."""
        tree, classes, labels = self._trees[side], self.classes, self._node_labels[side][node_ids]
        own_classes = [classes[label] for label in self._class_labels[side]]
        probabilities = compute_probabilities(tree) if tree.has_counts else None
        accumulator = ClassificationAccumulator(
            self._table_name, ClassSchema(classes, (), own_classes, None), self._options
        )
        predictions = Predictions(LabelColumn(classes, labels), probabilities, node_ids)
        accumulator.add_rows(None, LabelColumn(classes, actual), predictions, *sums)
        # The confusion matrix sorts the classes.
        ranks = np.argsort(sorted(range(len(classes)), key=classes.__getitem__))
        aligned = None
        if probabilities is not None:
            aligned = np.full((len(tree.nodes), len(classes)), np.nan)
            aligned[:, ranks[self._class_labels[side]]] = probabilities
        cells = paired.ScoredCells(ranks[actual], ranks[labels], sums[0], node_ids, aligned)
        return accumulator.compute_metrics(weight_kind, 1), cells

    def compute_metrics(self, weight_kind: WeightKind) -> _PairedMetrics:
        keys, weights, squares = self._merge_chunks()
        actual, *node_ids = np.unravel_index(keys, self._shape)
        actual_classes = [self.classes[label] for label in np.unique(actual)]
        check_common_class(
            self._table_name, actual_classes, self.classes[: self._model_class_count]
        )
        name = self._name
        if name.class_name is not None:
            name = replace(name, class_name=resolve_class(name.class_name, self.classes, "metric"))
        measured = [
            self._measure_model(side, actual, ids, (weights, squares), weight_kind)
            for side, ids in enumerate(node_ids)
        ]
        predicted = list(map(np.take, self._node_labels, node_ids, strict=True))
        result = _PairedMetrics(
            name,
            [metrics for metrics, _ in measured],
            transitions=self._list_transitions(actual, predicted, weights),
        )
        if None in result.values:
            return result
        costs = resolve_costs(self._options.costs, self.classes)
        first, second = (
            paired.compute_class_influence(name, metrics.confusion, cells, costs)
            for metrics, cells in measured
        )
        deviations = second - first - np.average(second - first, weights=weights)
        factors = squares if weight_kind == "sampling" else weights
        return replace(result, variance=float(factors @ deviations**2 / weights.sum() ** 2))


def _select_metric(given: MetricName | None, tree: Tree, has_costs: bool) -> MetricName:
    default = "r2" if tree.task == "regression" else "cost" if has_costs else "accuracy"
    name = given or MetricName(default)
    name.check_applicable("metric", tree.task, has_costs)
    return name


def compare_models(
    models: Sequence[Model],
    reader: TableReader,
    given_options: ReadOptions,
    target: str,
    metric: MetricName | None,
    options: ReportOptions,
) -> Comparison:
    """Compare two `models`, the baseline and the candidate, on the column `target`.

    Args:
        given_options: The reading options, without those of either model.
        metric: By default R², or the cost if there are costs, or else the accuracy.
    """
    trees, (baseline, candidate) = [model.tree for model in models], models
    costs = options.costs or baseline.document.options.cost or candidate.document.options.cost
    options = replace(options, costs=costs)
    options.check_applicable(trees[0].task)
    name = _select_metric(metric, trees[0], bool(costs))
    runs = [_ModelRun(model, reader, given_options) for model in models]
    outcomes = OutcomeReader(reader, target, trees[0].task, models)
    accumulator = (
        _ClassComparison(trees, name, reader, options)
        if trees[0].classes
        else _ValueComparison(trees, name)
    )
    totals, changed_line_count = np.zeros(3), 0  # The changed, improved and worsened rows.
    changed_rows: list[ChangedRow] = []
    for labeled, node_ids in outcomes.iterate_predictions(
        [column for run in runs for column in run.encoder.column_names],
        lambda batch: [run.route_batch(batch) for run in runs],
    ):
        outcome = accumulator.add_rows(labeled, node_ids)
        is_changed, changes = outcome.baseline != outcome.candidate, outcome.error_changes
        weights = np.ones(len(changes)) if labeled.weights is None else labeled.weights
        totals += [(weights * mask).sum() for mask in (is_changed, changes < 0, changes > 0)]
        for run, ids in zip(runs, node_ids, strict=True):
            run.count_rows(ids, weights, is_changed)
        changed_line_count += int(np.count_nonzero(is_changed))
        if changed_line_count <= options.max_listed_rows:
            columns = (array[is_changed].tolist() for array in (labeled.batch.lines, *outcome[:3]))
            changed_rows += [
                ChangedRow(line, *map(accumulator.decode_output, outputs))
                for line, *outputs in zip(*columns, strict=True)
            ]

    result = accumulator.compute_metrics(outcomes.weights.kind)
    (first, second), difference, interval = result.values, None, None
    if first is not None and second is not None and result.variance is not None:
        difference = remove_rounding_error(second - first)
        interval = paired.compute_interval(
            difference, result.variance, result.metrics[0].sample_size
        )
    compared = [
        ComparedModel(
            run.model.name, run.tree.leaf_count, metrics, value, run.list_changed_rules(other)
        )
        for run, metrics, value, other in zip(
            runs, result.metrics, result.values, trees[::-1], strict=True
        )
    ]
    counts: list[Count] = list(map(round_count, totals.tolist()))
    return Comparison(
        table_name=reader.info.name,
        target=target,
        unit=outcomes.unit,
        metric=result.name,
        baseline=compared[0],
        candidate=compared[1],
        difference=difference,
        interval=interval,
        changed_count=counts[0],
        improved_count=counts[1],
        worsened_count=counts[2],
        transitions=result.transitions,
        changed_rows=changed_rows if changed_line_count <= options.max_listed_rows else (),
        weighting=outcomes.weights.weighting,
        warnings=outcomes.weights.warnings,
        notes=[*outcomes.get_notes(), *(note for run in runs for note in run.get_notes())],
    )
