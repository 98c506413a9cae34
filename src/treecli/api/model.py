"""A trained tree that predicts on DataFrames and arrays. It does not need scikit-learn."""

import math
import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from treecli.arrays import FloatArray, IntArray
from treecli.errors import DataError, InputTypeError, ModelError
from treecli.execution import ExecutionContext, count_cpus
from treecli.i18n import LANGUAGES, SOURCE_LANGUAGE, Language, use_language
from treecli.io.arrow import MAX_EXACT_INTEGER
from treecli.io.dataframe import (
    DataFrameReader,
    extract_small_batch,
    get_column_labels,
    name_columns,
    split_columns,
)
from treecli.model.document import Model, redact_document
from treecli.model.scoring import RoutedRows, Scorer, get_node_values
from treecli.model.storage import check_output, read_model, write_model
from treecli.model.training_data import refresh_counts, require_counts
from treecli.options import Dialect, validate_choice
from treecli.schema import Attribute
from treecli.tree.condition_text import ReasonFormatter
from treecli.tree.probabilities import compute_probabilities, get_node_labels
lazy from treecli.export.registry import ExportFormat, ExportOptions, export_model
lazy from treecli.rendering.tree_text import format_tree_size

# A pandas or polars DataFrame, an Arrow table, or a two-dimensional array-like.
type TableLike = Any
type PathLike = str | os.PathLike[str]

_MAX_NOTEBOOK_NODES = 63
_ARGUMENT = "X"


def _convert_path(path: PathLike) -> str:
    if not isinstance(path, str | os.PathLike):
        raise InputTypeError("invalid_path", value=repr(path))
    return os.fspath(path)


def _encode_number(cell: object) -> float | None:
    """Return a numeric cell's value, or `None` if it needs the full encoder."""
    if type(cell) is float:
        return cell
    if type(cell) is int and abs(cell) < MAX_EXACT_INTEGER:
        return float(cell)
    return math.nan if cell is None else None


class TreeModel:
    """A trained tree, as `load_model` returns it. Its methods are thread-safe.

    A DataFrame's columns are matched to the attributes by name, as the command line does, and only
    those that the tree tests must be present. An array's columns are `feature_names_in_`.

    Attributes:
        task: "classification" or "regression".
        classes_: The class names, in the order of the columns of `predict_proba`. It is empty for
            regression.
        feature_names_in_: The attributes, in the order of the training table's columns.
    """

    def __init__(
        self,
        model: Model,
        column_names: Sequence[str] | None = None,
        thread_count: int | None = None,
    ) -> None:
        self._model = replace(model, document=redact_document(model.document))
        self._column_names = list(column_names or model.tree.attributes)
        self._thread_count = thread_count
        self.task = model.tree.task
        self.classes_ = np.array(model.tree.classes, object)
        self.feature_names_in_ = np.array(self._column_names, object)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (replace(self._model), self._column_names, self._thread_count)

    def __repr__(self) -> str:
        return f"<TreeModel of {self._model.tree.target!r}: {format_tree_size(self._model.tree)}>"

    def _repr_svg_(self) -> str:
        """Return the diagram for a notebook, of as many levels as are readable."""
        level_sizes = Counter(self._model.tree.depths)
        node_counts = np.cumsum([level_sizes[depth] for depth in range(len(level_sizes))])
        max_depth = int(np.count_nonzero(node_counts <= _MAX_NOTEBOOK_NODES)) - 1
        return str(self.export("svg", depth=max_depth))

    @property
    def feature_importances_(self) -> FloatArray:
        """Each of `feature_names_in_`'s fraction of the total gain."""
        require_counts(self._model)
        return np.array([self._model.tree.importance.get(name, 0.0) for name in self._column_names])

    @cached_property
    def node_labels(self) -> IntArray:
        """The index in `classes_` of the class of each node id that `apply` returns."""
        return get_node_labels(self._model.tree)

    @cached_property
    def node_predictions(self) -> np.ndarray:
        """The class name, or the value, of each node id that `apply` returns."""
        if self.task == "regression":
            return get_node_values(self._model.tree)
        return np.asarray(self.classes_[self.node_labels])

    @cached_property
    def _node_probabilities(self) -> FloatArray:
        if self.task == "regression":
            raise ModelError("regression_has_no_classes", model=self._model.name)
        require_counts(self._model)
        return compute_probabilities(self._model.tree)

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self._model, self._model.read_options.without_file_options())

    def _create_context(self) -> ExecutionContext:
        return ExecutionContext(self._thread_count or count_cpus())

    def _create_cell_encoder(self, attribute: Attribute) -> Callable[[object], float | None]:
        """Return a function that encodes one Python value, or gives `None` if it cannot."""
        if attribute.kind == "categorical":
            encode_text = self._scorer.schema.category_encoders[attribute.name].encode_cell
            return lambda cell: encode_text(str(cell)) if type(cell) in (str, bool) else None
        if (
            attribute.kind == "numeric"
            and attribute.scale != "percent"
            and not self._model.read_options.missing
        ):
            return _encode_number
        return lambda cell: None

    @cached_property
    def _cell_encoders(self) -> list[tuple[str, Callable[[object], float | None]]]:
        return [
            (attribute.name, self._create_cell_encoder(attribute))
            for attribute in self._scorer.schema.attributes
        ]

    def _route_small_batch(self, data: TableLike, by_position: bool) -> list[int] | None:
        """Route a few rows of plain values without numpy or Arrow, or return `None`."""
        if (extracted := extract_small_batch(data)) is None:
            return None
        labels, rows = extracted
        names = self._column_names if labels is None or by_position else labels
        node_ids = []
        for row in rows:
            cells = dict(zip(names, row, strict=False))
            if not len(cells) == len(row) == len(names):
                return None
            values = []
            for name, encode_cell in self._cell_encoders:
                if name not in cells or (value := encode_cell(cells[name])) is None:
                    return None
                values.append(value)
            node_ids.append(self._scorer.predictor.route_row(values))
        return node_ids

    def route_rows(
        self, data: TableLike, by_position: bool = False, with_fallbacks: bool = False
    ) -> RoutedRows:
        """Route the rows of `data`. With `by_position`, a DataFrame is treated as an array."""
        if not with_fallbacks and (node_ids := self._route_small_batch(data, by_position)):
            return RoutedRows(np.array(node_ids), np.zeros(len(node_ids), np.bool_))
        columns, labels = split_columns(data, _ARGUMENT), get_column_labels(data)
        names = (
            self._column_names if labels is None or by_position else name_columns(labels, _ARGUMENT)
        )
        if len(columns) != len(names):
            raise DataError(
                "feature_count",
                count=len(columns),
                model=self._model.name,
                expected=len(names),
                names=names,
            )
        options = self._model.read_options.without_file_options()
        reader = DataFrameReader(
            dict(zip(names, columns, strict=True)),
            _ARGUMENT,
            options,
            self._create_context().thread_count,
        )
        encoder = self._scorer.create_encoder(reader)
        batches = reader.map_batches(
            encoder.column_names,
            lambda batch: self._scorer.route_batch(encoder, batch, with_fallbacks),
        )
        return RoutedRows(*map(np.concatenate, zip(*batches, strict=True)))

    def get_probabilities(self, node_ids: IntArray) -> FloatArray:
        """Return the probabilities of some nodes, shape (len(node_ids), class_count)."""
        return self._node_probabilities.take(node_ids, axis=0)

    def format_reasons(self, routed: RoutedRows) -> np.ndarray:
        keys, indices = np.unique(2 * routed.node_ids + routed.fallback_mask, return_inverse=True)
        formatter = ReasonFormatter(self._model.tree)
        reasons = [formatter.format_reason(key // 2, bool(key % 2)) for key in keys.tolist()]
        return np.asarray(np.array(reasons, object)[indices])

    def apply(self, X: TableLike) -> IntArray:
        """Return the id of the node at which each row ends, as `predict --leaf` writes it."""
        return self.route_rows(X).node_ids

    def predict(self, X: TableLike) -> np.ndarray:
        """Return each row's class name, or for regression its value as a float."""
        return np.asarray(self.node_predictions[self.apply(X)])

    def predict_proba(self, X: TableLike) -> FloatArray:
        """Return the probabilities of `classes_`, shape (row_count, class_count)."""
        return self.get_probabilities(self.apply(X))

    def explain(self, X: TableLike) -> np.ndarray:
        """Return the conditions on each row's path, as `predict --explain` writes them."""
        return self.format_reasons(self.route_rows(X, with_fallbacks=True))

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the model file. Replacing an edited model or another file requires `force`."""
        check_output(_convert_path(path), [], force, model=self._model, writes_model=True)
        write_model(self._model, _convert_path(path))

    def export(
        self,
        format: ExportFormat,
        *,
        node: int = 0,
        depth: int | None = None,
        dialect: Dialect | None = None,
        table: str | None = None,
        proba: bool = False,
        lang: Language = SOURCE_LANGUAGE,
    ) -> str | bytes:
        """Return what `treecli export` writes with these options: bytes for PNG, and else text."""
        options = ExportOptions(format, node, depth, dialect, table, proba, use_subprocess=True)
        validate_choice("lang", lang or "", LANGUAGES)
        with use_language(lang):
            return export_model(self._model, options, self._create_context())[0]


def load_model(path: PathLike) -> TreeModel:
    """Load a model that `treecli train` or an estimator's `save` wrote.

    Raises:
        FileError: There is no file at `path`.
        ModelError: The file is not a valid model.
    """
    model, _ = refresh_counts(read_model(_convert_path(path)), ExecutionContext(count_cpus()))
    return TreeModel(model)
