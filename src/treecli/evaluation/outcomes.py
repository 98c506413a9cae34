"""Reading of the actual target and the row weights of a table, a batch at a time."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from treecli.arrays import FloatArray, IntArray
from treecli.errors import DataError, OptionError
from treecli.evaluation.accumulators import LabelColumn
from treecli.evaluation.report import Weighting
from treecli.io.cells import clean_cell
from treecli.io.reader import Batch, TableReader
from treecli.messages import Message
from treecli.model.document import Model
from treecli.model.scoring import build_training_schema
from treecli.names import match_name
from treecli.options import Task, WeightKind
from treecli.preprocessing.categories import has_only_numbers_or_booleans
from treecli.preprocessing.encoder import EMPTY_SCHEMA, Encoder
from treecli.preprocessing.weights import infer_weight_kind
from treecli.schema import Attribute, get_missing_markers


def find_missing_labels(
    reader: TableReader, column_name: str, model: Model | None
) -> tuple[str, ...]:
    """Return the missing markers of a class column, from the model's classes or the first rows."""
    classes = model.document.classes if model else ()
    null_words = has_only_numbers_or_booleans(
        classes or map(clean_cell, reader.get_sample(column_name))
    )
    return get_missing_markers(
        Attribute(column_name, "categorical", classes, null_words=null_words), reader.options
    )


def create_number_encoder(reader: TableReader, model: Model | None) -> Encoder:
    """Return an encoder for targets and weights, which assumes the decimal mark of `model`."""
    return Encoder(
        reader, build_training_schema(model, (), reader.options) if model else EMPTY_SCHEMA
    )


class WeightReader:
    """Reads the column that the `weight` option names, else the one that a model was trained with.

    Attributes:
        warnings: Has a warning if the table lacks the models' column.
    """

    def __init__(self, reader: TableReader, models: Sequence[Model]) -> None:
        options = reader.options
        self._encoder = create_number_encoder(reader, next(iter(models), None))
        self._given_kind, self._column = options.weight_kind, None
        self.kind: WeightKind = options.weight_kind or "frequency"
        self.warnings: list[Message] = []
        weighted = next((model for model in models if model.read_options.weight), None)
        if options.weight is not None:
            self._column = reader.info.resolve_column(options.weight, "weight")
        if weighted and (trained := weighted.read_options.weight):
            name = match_name(trained, reader.info.column_names)
            if self._column is None and name is None:
                self.warnings.append(Message("weights_absent", column=trained))
            elif self._column in (None, name):
                self._column = name
                self.kind = options.weight_kind or weighted.read_options.weight_kind or self.kind
        if options.weight_kind and self._column is None:
            raise OptionError("weight_kind_without_weight")

    @property
    def column_names(self) -> list[str]:
        return [] if self._column is None else [self._column]

    @property
    def weighting(self) -> Weighting | None:
        """The column and its kind, which is final once every batch has been read."""
        return None if self._column is None else Weighting(self._column, self.kind)

    def read_weights(self, batch: Batch) -> tuple[Batch, FloatArray | None]:
        """Return the rows of `batch` that have a positive weight, and their weights."""
        if self._column is None or not batch.row_count:
            return batch, None
        weights = self._encoder.encode_weights(batch, self._column, self._given_kind)
        if infer_weight_kind(weights) == "sampling":
            self.kind = "sampling"
        if weights.all():
            return batch, weights
        return batch.take_rows(rows := np.flatnonzero(weights)), weights[rows]


class LabeledRows(NamedTuple):
    """The rows of a batch that have a target and a positive weight.

    Attributes:
        actual: Their classes, or their values in regression.
        unlabeled_count: The number of rows that were removed for a missing target.
    """

    batch: Batch
    actual: LabelColumn | FloatArray
    weights: FloatArray | None
    unlabeled_count: int


class OutcomeReader:
    """Reads the column `target` for `task`, as the first of `models` would, and the row weights.

    With `fold_column`, it skips the rows that have an empty cell there.
    """

    def __init__(
        self,
        reader: TableReader,
        target: str,
        task: Task,
        models: Sequence[Model],
        fold_column: str | None = None,
    ) -> None:
        self._reader, self._target, self._task = reader, target, task
        model = next(iter(models), None)
        self.weights = WeightReader(reader, models)
        if target in self.weights.column_names:
            raise OptionError("target_ignored", column=target, reason=Message("ignored_weights"))
        self._fold_column = fold_column
        self.column_names = [target, *self.weights.column_names, *filter(None, [fold_column])]
        self.unit = model.tree.target_unit if model else None
        self._encoder = create_number_encoder(reader, model)
        self._missing_markers = find_missing_labels(reader, target, model)
        self._unlabeled_count = self._unassigned_count = 0

    def _select_held_out(self, batch: Batch) -> Batch:
        if self._fold_column is None or not batch.row_count:
            return batch
        folds = LabelColumn.from_column(batch.columns[self._fold_column], ("",))
        rows = folds.find_labeled_rows()
        return batch if len(rows) == batch.row_count else batch.take_rows(rows)

    def _read_batch(self, batch: Batch) -> LabeledRows:
        """Select and parse the rows of `batch`. It is as thread-safe as an `Encoder`."""
        batch, weights = self.weights.read_weights(batch)
        if not batch.row_count:
            return LabeledRows(batch, np.zeros(0), None, 0)
        actual: LabelColumn | FloatArray
        rows: IntArray
        if self._task == "regression":
            values = self._encoder.encode_targets(batch, self._target, self.unit)
            actual = values[rows := np.flatnonzero(~np.isnan(values))]
        else:
            labels = LabelColumn.from_column(batch.columns[self._target], self._missing_markers)
            actual = labels.take_rows(rows := labels.find_labeled_rows())
        if unlabeled_count := batch.row_count - len(rows):
            batch, weights = batch.take_rows(rows), None if weights is None else weights[rows]
        return LabeledRows(batch, actual, weights, unlabeled_count)

    def iterate_predictions[Result](
        self, column_names: Sequence[str], predict_batch: Callable[[Batch], Result]
    ) -> Iterator[tuple[LabeledRows, Result]]:
        """Yield each batch that has labeled rows, with `predict_batch` of them.

        Args:
            column_names: The columns that `predict_batch` reads.
        """

        def process_batch(batch: Batch) -> tuple[int, LabeledRows, Result | None]:
            labeled = self._read_batch(held_out := self._select_held_out(batch))
            result = predict_batch(labeled.batch) if labeled.batch.row_count else None
            return batch.row_count - held_out.row_count, labeled, result

        names, is_empty = list(dict.fromkeys([*self.column_names, *column_names])), True
        for unassigned_count, labeled, result in self._reader.map_batches(names, process_batch):
            self._unassigned_count += unassigned_count
            self._unlabeled_count += labeled.unlabeled_count
            if result is not None:
                is_empty = False
                yield labeled, result
        if is_empty:
            raise DataError("no_labeled_rows", table=self._reader.info.name, column=self._target)

    def get_notes(self) -> list[Message]:
        """Return the notes on the rows that were skipped."""
        notes = self._reader.get_notes()
        if self._unassigned_count:
            notes.append(Message("rows_in_no_fold", count=self._unassigned_count))
        if self._unlabeled_count:
            code = "missing_target_rows" if self._task == "regression" else "unlabeled_rows"
            notes.append(Message(code, count=self._unlabeled_count))
        return notes
