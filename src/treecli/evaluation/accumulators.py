"""Accumulation of predicted classes over batches or folds, in bounded memory."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from treecli.arrays import FloatArray, IntArray
from treecli.errors import DataError
from treecli.evaluation import diagnostics
from treecli.evaluation.metrics import (
    ClassificationMetrics,
    ConfusionMatrix,
    average_defined,
    divide_or_none,
    remove_rounding_error,
)
from treecli.evaluation.report import (
    EvaluationMode,
    Lift,
    LiftPoint,
    Report,
    ReportOptions,
    RowResult,
)
from treecli.io import arrow
from treecli.io.reader import Column, to_text
from treecli.messages import Message
from treecli.names import resolve_class
from treecli.options import MAX_CLASSES, ClassWeight, WeightKind, resolve_costs
from treecli.preprocessing.categories import clean_cells, merge_spellings
from treecli.schema import CategoryNormalizer, is_case_sensitive
from treecli.text import fold_width
from treecli.tree.moments import Count, round_count

# Above this many distinct probabilities over all classes, they are rounded to a grid that is
# finer than any printed metric.
MAX_DISTINCT_SCORES = 2_000_000
_MAX_SPELLINGS_PER_CLASS = 4
_LIFT_GROUPS = 10
# Other classifiers write an integer class with any number of decimals. ".000" may be thousands.
_INTEGER_CLASS = re.compile(r"(-?\d+)(?:[.,](?:00?|0{4,}))?")


def sum_weights_by_key(
    keys: IntArray, weights: FloatArray | None, squares: FloatArray | None = None
) -> tuple[IntArray, FloatArray, FloatArray]:
    """Return the distinct `keys`, and the sums of their rows' `weights` and `squares`.

    `squares` default to those of `weights`. They differ if an entry stands for several rows.
    """
    if weights is None:
        distinct, counts = np.unique(keys, return_counts=True)
        return distinct, counts.astype(np.float64), counts.astype(np.float64)
    distinct, indices = np.unique(keys, return_inverse=True)
    squares = weights * weights if squares is None else squares
    return distinct, np.bincount(indices, weights), np.bincount(indices, squares)


@dataclass(frozen=True)
class LabelColumn:
    """A column of classes: some texts, with "" for a missing one, and each row's index in them."""

    texts: Sequence[str]
    indices: IntArray

    @classmethod
    def from_column(cls, column: Column, missing_markers: Sequence[str]) -> LabelColumn:
        cells, indices = arrow.encode_dictionary(to_text(column))
        return cls(clean_cells(cells, missing_markers), indices)

    def find_labeled_rows(self) -> IntArray:
        return np.flatnonzero(np.array([bool(text) for text in self.texts], np.bool_)[self.indices])

    def take_rows(self, rows: IntArray) -> LabelColumn:
        return LabelColumn(self.texts, self.indices[rows])


@dataclass(frozen=True)
class Predictions:
    """The predicted class of some rows. Row i has `probabilities[probability_indices[i]]`."""

    labels: LabelColumn
    probabilities: FloatArray | None
    probability_indices: IntArray


class ClassMatcher:
    """Maps a text to the known class that it spells in another case, or as 1.0 for 1."""

    def __init__(self, classes: Sequence[str], keep_case: bool) -> None:
        self._classes = set(classes)
        self._normalizer = CategoryNormalizer(
            classes, keep_case, list(filter(is_case_sensitive, classes))
        )
        self._integers = {
            match[1]: name for name in classes if (match := _INTEGER_CLASS.fullmatch(name))
        }

    def find_class(self, text: str) -> str | None:
        if text in self._classes:
            return text
        if (folded := fold_width(text).strip()) != text and (name := self.find_class(folded)):
            return name
        match = _INTEGER_CLASS.fullmatch(text)
        return self._integers.get(match[1]) if match else self._normalizer.find_category(text)


def check_common_class(
    table_name: str, actual: Collection[str], predicted: Collection[str]
) -> None:
    """Raise if the `actual` classes and those that a classifier can predict are disjoint."""
    if set(actual).isdisjoint(predicted):
        raise DataError(
            "disjoint_classes", table=table_name, actual=sorted(actual), predicted=sorted(predicted)
        )


class ScoreHistogram:
    """One class's distinct scores, with the positive and the negative row count at each."""

    def __init__(self, max_scores: int = MAX_DISTINCT_SCORES) -> None:
        self._max_scores = max_scores
        self._chunks = [np.zeros((3, 0))]

    def add_scores(
        self, scores: FloatArray, positive_counts: FloatArray, negative_counts: FloatArray
    ) -> None:
        """Add rows with `scores` from 0 to 1."""
        self._chunks.append(np.stack([scores, positive_counts, negative_counts]))
        merged_size, *pending_sizes = (chunk.shape[1] for chunk in self._chunks)
        if sum(pending_sizes) > max(self._max_scores // 8, merged_size):
            self.merge_chunks()

    def merge_chunks(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return the ascending distinct scores, the positive counts and the negative counts."""
        if len(self._chunks) > 1:
            all_scores, *counts = np.concatenate(self._chunks, axis=1)
            scores, indices = np.unique(all_scores, return_inverse=True)
            if len(scores) > self._max_scores:
                grid_size = self._max_scores // 2
                scores, indices = np.unique(
                    np.rint(all_scores * grid_size) / grid_size, return_inverse=True
                )
            sums = (np.bincount(indices, weights, len(scores)) for weights in counts)
            self._chunks = [np.stack([scores, *sums])]
        scores, positive_counts, negative_counts = self._chunks[0]
        return scores, positive_counts, negative_counts

    def compute_auc(self) -> float | None:
        """Return the probability that a positive row outranks a negative one. A tie counts half."""
        _, positives, negatives = self.merge_chunks()
        concordant_pairs = positives @ (negatives.cumsum() - negatives / 2)
        return divide_or_none(float(concordant_pairs), float(positives.sum() * negatives.sum()))

    def compute_lift(self) -> list[LiftPoint]:
        """Return each decile's cumulative metrics. Rows with one score share their positives."""
        _, positives, negatives = (array[::-1] for array in self.merge_chunks())
        totals = np.append(0, (positives + negatives).cumsum())
        true_positives, points = np.append(0, positives.cumsum()), []
        for group in range(1, _LIFT_GROUPS + 1):
            fraction = group / _LIFT_GROUPS
            count = float(np.interp(fraction * totals[-1], totals, true_positives))
            precision = remove_rounding_error(count / (fraction * totals[-1]))
            recall = lift = None
            if true_positives[-1]:
                recall = remove_rounding_error(count / true_positives[-1])
                lift = remove_rounding_error(recall / fraction)
            points.append(LiftPoint(fraction, recall, precision, lift))
        return points


class ProbabilityAccumulator:
    """Accumulates the Brier score and the one-vs-rest ROC AUC over `classes`."""

    def __init__(self, classes: Sequence[str], keep_case: bool) -> None:
        self.matcher = ClassMatcher(classes, keep_case)
        self._labels = {name: label for label, name in enumerate(classes)}
        self.histograms = {
            name: ScoreHistogram(MAX_DISTINCT_SCORES // len(classes)) for name in classes
        }
        self._squared_error = self._total_weight = 0.0

    def add_rows(
        self,
        actual: LabelColumn,
        probabilities: FloatArray,
        probability_indices: IntArray,
        weights: FloatArray | None,
    ) -> None:
        text_labels = np.array(
            [self._labels.get(self.matcher.find_class(text) or "", -1) for text in actual.texts]
        )
        keys = probability_indices.astype(np.int64) * len(text_labels) + actual.indices
        distinct, counts, _ = sum_weights_by_key(keys, weights)
        indices, text_indices = np.divmod(distinct, len(text_labels))
        probabilities, labels = probabilities[indices], text_labels[text_indices]
        errors = (labels < 0).astype(np.float64)
        for label, histogram in enumerate(self.histograms.values()):
            is_positive = labels == label
            errors += (probabilities[:, label] - is_positive) ** 2
            positive_counts = counts * is_positive.astype(np.float64)
            histogram.add_scores(probabilities[:, label], positive_counts, counts - positive_counts)
        self._squared_error += float((errors * counts).sum())
        self._total_weight += float(counts.sum())

    def compute_brier_score(self) -> float:
        """Return the mean squared error, summed over the classes: from 0 to 2."""
        return remove_rounding_error(self._squared_error / self._total_weight)

    def compute_roc_auc(self) -> float | None:
        auc = average_defined(histogram.compute_auc() for histogram in self.histograms.values())
        return auc and remove_rounding_error(auc)


@dataclass(frozen=True)
class ClassSchema:
    """What is known about the classes before the rows are read.

    Attributes:
        known_classes: The classes that the matrix lists even if no row has them.
        model_classes: The classes that a gate on a mean over classes requires rows of.
        probability_classes: The classes of the columns of `Predictions.probabilities`.
        class_weight: The option that the model was trained with.
    """

    known_classes: Sequence[str]
    model_classes: Sequence[str]
    probability_classes: Sequence[str]
    class_weight: ClassWeight | None
    keep_case: bool = False


class ClassificationAccumulator:
    """Accumulates actual and predicted classes as text, and builds the report."""

    def __init__(self, table_name: str, schema: ClassSchema, options: ReportOptions) -> None:
        self._table_name, self._schema, self._options = table_name, schema, options
        self._keep_case = schema.keep_case
        self._probabilities = None
        if schema.probability_classes:
            self._probabilities = ProbabilityAccumulator(
                schema.probability_classes, schema.keep_case
            )
        # The sums of the weights and of their squares, by actual and predicted text.
        self._pair_sums: dict[tuple[str, str], tuple[float, float]] = {}
        self._texts: set[str] = set()
        self._listed_rows: list[tuple[IntArray, LabelColumn, LabelColumn]] = []
        self._row_count = 0
        self.aliases: dict[str, str] = {}

    def add_rows(
        self,
        lines: IntArray | None,
        actual: LabelColumn,
        predictions: Predictions,
        weights: FloatArray | None,
        squares: FloatArray | None = None,
    ) -> None:
        """Add rows that have an actual class. Without `lines`, they are not listed.

        `weights` and `squares` are as in `sum_weights_by_key`.
        """
        predicted = predictions.labels
        self._texts.update(actual.texts, predicted.texts)
        self._check_class_count(len(self._texts) // _MAX_SPELLINGS_PER_CLASS)
        keys = actual.indices.astype(np.int64) * len(predicted.texts) + predicted.indices
        sums = (array.tolist() for array in sum_weights_by_key(keys, weights, squares))
        for key, weight, square in zip(*sums, strict=True):
            actual_index, predicted_index = divmod(key, len(predicted.texts))
            pair = actual.texts[actual_index], predicted.texts[predicted_index]
            total, total_square = self._pair_sums.get(pair, (0.0, 0.0))
            self._pair_sums[pair] = total + weight, total_square + square
        if predictions.probabilities is None:
            self._probabilities = None
        elif self._probabilities:
            self._probabilities.add_rows(
                actual, predictions.probabilities, predictions.probability_indices, weights
            )
        if lines is not None:
            self._row_count += len(lines)
            if self._row_count <= self._options.max_listed_rows:
                self._listed_rows.append((lines, actual, predicted))

    def _check_class_count(self, class_count: int) -> None:
        if class_count > MAX_CLASSES:
            raise DataError("too_many_classes", table=self._table_name, limit=MAX_CLASSES)

    def _map_classes(self) -> dict[str, str]:
        """Map each text to its class: a known one, else an actual one, else itself."""
        classes = {name: name for name in self._schema.known_classes}
        for side in 0, 1:
            matcher = ClassMatcher(sorted(set(classes.values())), self._keep_case)
            unmatched: Counter[str] = Counter()
            for pair, (weight, _) in self._pair_sums.items():
                if (text := pair[side]) and text not in classes:
                    if name := matcher.find_class(text):
                        classes[text] = name
                    else:
                        unmatched[text] += math.ceil(weight)
            classes |= merge_spellings(unmatched, self._keep_case)
        return classes | {"": ""}

    def _check_common_class(self, class_by_text: Mapping[str, str]) -> None:
        """Raise if no actual class is predicted, or is known to the predicting classifier."""
        actual, predicted = (
            {class_by_text[pair[side]] for pair in self._pair_sums} - {""} for side in (0, 1)
        )
        known = [*self._schema.model_classes, *self._schema.probability_classes]
        matcher = ClassMatcher(known, self._keep_case)
        if predicted and not all(
            any(map(matcher.find_class, side)) for side in (actual, predicted)
        ):
            check_common_class(self._table_name, actual, predicted)

    def _list_row_results(self) -> list[RowResult]:
        if self._row_count > self._options.max_listed_rows:
            return []
        class_by_text = self._map_classes()
        results = [
            RowResult(
                line,
                class_by_text[actual.texts[actual_index]],
                class_by_text[predicted.texts[predicted_index]],
            )
            for lines, actual, predicted in self._listed_rows
            for line, actual_index, predicted_index in zip(
                lines.tolist(), actual.indices.tolist(), predicted.indices.tolist(), strict=True
            )
        ]
        return sorted(set(results), key=lambda result: (result.line, result.predicted))

    def _build_confusion(
        self, class_by_text: Mapping[str, str], weight_kind: WeightKind, repeat_count: int
    ) -> ConfusionMatrix:
        classes = sorted(set(class_by_text.values()) - {""})
        self._check_class_count(len(classes))
        indices = {name: index for index, name in enumerate([*classes, ""])}
        counts: list[list[Count]] = [[0] * len(classes) for _ in indices]
        actual_squares, predicted_squares = [0.0] * len(classes), [0.0] * len(indices)
        for texts, (weight, squares) in sorted(self._pair_sums.items()):
            actual, predicted = (indices[class_by_text[text]] for text in texts)
            counts[predicted][actual] = round_count(counts[predicted][actual] + weight)
            actual_squares[actual] += remove_rounding_error(squares)
            predicted_squares[predicted] += remove_rounding_error(squares)
        squared = (actual_squares, predicted_squares[:-1]) if weight_kind == "sampling" else None
        return ConfusionMatrix(classes, counts[:-1], counts[-1], repeat_count, squared)

    def _list_required_classes(self, classes: Sequence[str]) -> list[str]:
        """Return `classes`, and the classifier's other classes, which have no rows."""
        matcher, schema = ClassMatcher(classes, self._keep_case), self._schema
        names = (
            *schema.model_classes,
            *(schema.probability_classes if self._probabilities else ()),
        )
        return sorted({*classes, *(matcher.find_class(name) or name for name in names)})

    def compute_metrics(self, weight_kind: WeightKind, repeat_count: int) -> ClassificationMetrics:
        """Return the metrics of the rows, each of which was added `repeat_count` times."""
        class_by_text = self._map_classes()
        self.aliases = {text: name for text, name in class_by_text.items() if text != name}
        confusion = self._build_confusion(class_by_text, weight_kind, repeat_count)
        if self._probabilities and not any(
            map(self._probabilities.matcher.find_class, confusion.classes)
        ):
            self._probabilities = None  # They are the probabilities of other classes than these.
        probabilities, class_weight = self._probabilities, self._schema.class_weight
        costs = resolve_costs(self._options.costs, self._list_required_classes(confusion.classes))
        return ClassificationMetrics(
            confusion,
            confusion.compute_weighted_accuracy(class_weight) if class_weight else None,
            confusion.compute_cost(costs) if costs else None,
            probabilities.compute_brier_score() if probabilities else None,
            probabilities.compute_roc_auc() if probabilities else None,
        )

    def _compute_lift(self, query: str) -> Lift:
        if not self._probabilities:
            raise DataError("lift_needs_probabilities", table=self._table_name)
        name = resolve_class(query, self._probabilities.histograms, "lift")
        return Lift(name, self._probabilities.histograms[name].compute_lift())

    def build_report(
        self, target: str, mode: EvaluationMode, weight_kind: WeightKind, repeat_count: int = 1
    ) -> Report:
        """Return the report, with its gates evaluated and the warnings on its metrics."""
        if mode != "cv":
            self._check_common_class(self._map_classes())
        metrics, options = self.compute_metrics(weight_kind, repeat_count), self._options
        confusion = metrics.confusion
        warnings = [*diagnostics.check_baseline(metrics), *diagnostics.check_recalls(confusion)]
        if count := sum(confusion.unpredicted_counts):
            warnings.append(Message("empty_predictions", count=round_count(count)))
        required_classes = self._list_required_classes(confusion.classes)
        return Report(
            self._table_name,
            target,
            mode,
            metrics,
            [gate.evaluate_on(metrics, required_classes) for gate in options.gates],
            warnings,
            self._list_row_results(),
            lift=None if options.lift_class is None else self._compute_lift(options.lift_class),
        )
