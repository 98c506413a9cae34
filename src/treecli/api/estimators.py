"""The scikit-learn estimators."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from msgspec import structs

from treecli.api.arguments import (
    Costs,
    Names,
    Orders,
    convert_class_weight,
    convert_costs,
    convert_names,
    convert_orders,
    convert_sample_weight,
    unwrap_scalar,
)
from treecli.api.model import PathLike, TableLike, TreeModel
from treecli.api.training import train_model
from treecli.arrays import FloatArray, IntArray
from treecli.errors import DataError, OptionError
from treecli.execution import ExecutionContext, count_cpus
from treecli.io.dataframe import (
    DataFrameReader,
    RawColumn,
    get_column_labels,
    name_columns,
    split_columns,
    to_raw_column,
)
from treecli.options import (
    Algorithm,
    CriterionName,
    DecimalMark,
    Hyperparameters,
    ReadOptions,
    Task,
    WeightKind,
    parse_operating_point,
    validate_integer,
    validate_text,
)
from treecli.preprocessing.fitting import EncodedTable, encode_training_table
from treecli.schema import expand_missing_markers
lazy from treecli.export.registry import ExportFormat

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils.validation import check_is_fitted, column_or_1d
except ModuleNotFoundError as error:
    error.add_note("The estimators need scikit-learn. Install treecli with the extra [sklearn].")
    raise


def _convert_target(y: Any, row_count: int, task: Task, estimator_name: str) -> RawColumn:
    """Return `y` as one column. The messages have the phrases that scikit-learn's checks expect."""
    if y is None:
        raise DataError("target_required", estimator=estimator_name)
    if get_column_labels(y) is not None or np.ndim(raw := to_raw_column(y)) != 1:
        if len(shape := np.asarray(y).shape) != 2 or shape[1] != 1:
            raise DataError("target_shape", shape=str(shape))
        raw = column_or_1d(y, warn=True)
    if len(raw) != row_count:
        raise DataError("length_mismatch", argument="y", count=len(raw), row_count=row_count)
    if isinstance(raw, np.ndarray) and raw.dtype.kind == "f":
        if np.isinf(raw).any():
            raise DataError("target_infinite")
        if np.isnan(raw).all():
            raise DataError("target_all_missing")
        if task == "classification" and len(fractional := raw[np.floor(raw) < raw]):
            raise DataError("target_continuous", value=fractional[0].item())
    return raw


def _name_target(y: Any, column_names: list[str]) -> str:
    """Return the name of the Series `y`, or else a name that none of `column_names` has."""
    name = getattr(y, "name", None)
    if not (isinstance(name, str) and name.strip()):
        name = "y"
        while name in column_names:
            name += "_"
    (target,) = name_columns([name], "y")
    if target in column_names:
        raise DataError("target_in_features", name=target)
    return target


# scikit-learn reads the parameters from the signature of `__init__`, which a dataclass inherits.
@dataclass(kw_only=True, repr=False, eq=False)
class TreeEstimator(BaseEstimator):  # type: ignore[misc]
    """A decision tree on text, categories, numbers, dates and missing values.

    The parameters are the learning and reading options of `treecli train`, and a DataFrame gives
    the same tree as its CSV file.

    Args:
        algorithm: "auto", "id3", "cart", or for classes "c45".
        criterion: "entropy", "gain-ratio" or "gini" for classes, and "variance" for a quantity.
        max_depth: The maximum depth.
        min_leaf: The minimum row count of a leaf.
        max_leaves: The maximum leaf count.
        prune: The default is True, except for "id3".
        first_split: The column to test at the root.
        weight: The column of `X` that holds the row weights, instead of `fit`'s `sample_weight`.
        weight_kind: "frequency" or "sampling". The default is "frequency" for whole numbers.
        ordinal: A mapping from a column to its categories, from the lowest.
        ignore, categorical, numeric: The columns to exclude, or to read as that kind.
        missing, not_missing: Texts that are missing values, and default markers that are not.
        keep_case: Whether categories that differ only in letter case are distinct.
        decimal, date_format: The decimal mark and the `strptime` format of text columns.
        n_jobs: The number of threads. `None` and -1 use one for each CPU.

    Attributes:
        feature_importances_: Each column's fraction of the total gain.
        ignored_: The reason that each ignored column is not an attribute, by name.
        notes_: What `treecli train` would write on stderr.
        model_: The fitted tree, as `load_model` would return it.
    """

    _task: ClassVar[Task]

    algorithm: Algorithm = "auto"
    criterion: CriterionName | None = None
    max_depth: int | None = None
    min_leaf: int | None = None
    max_leaves: int | None = None
    prune: bool | None = None
    first_split: str | None = None
    weight: str | None = None
    weight_kind: WeightKind | None = None
    ordinal: Orders = None
    ignore: Names = None
    categorical: Names = None
    numeric: Names = None
    missing: Names = None
    not_missing: Names = None
    keep_case: bool = False
    decimal: DecimalMark | None = None
    date_format: str | None = None
    n_jobs: int | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _build_hyperparameters(self) -> Hyperparameters:
        return Hyperparameters(
            algorithm=None if str(self.algorithm) == "auto" else unwrap_scalar(self.algorithm),
            criterion=unwrap_scalar(self.criterion),
            max_depth=unwrap_scalar(self.max_depth),
            min_leaf=unwrap_scalar(self.min_leaf),
            max_leaves=unwrap_scalar(self.max_leaves),
            prune=unwrap_scalar(self.prune),
            first_split=unwrap_scalar(self.first_split),
        )

    def _build_read_options(self) -> ReadOptions:
        keep_case = unwrap_scalar(self.keep_case)
        return ReadOptions(
            task=self._task,
            weight=unwrap_scalar(self.weight),
            weight_kind=unwrap_scalar(self.weight_kind),
            decimal=self.decimal,
            date_format=self.date_format,
            keep_case=None if keep_case is False else keep_case,
            missing=expand_missing_markers(convert_names("missing", self.missing)),
            not_missing=convert_names("not_missing", self.not_missing),
            ignore=convert_names("ignore", self.ignore),
            categorical=convert_names("categorical", self.categorical),
            numeric=convert_names("numeric", self.numeric),
            ordinal=convert_orders(self.ordinal),
        )

    def _get_thread_limit(self) -> int | None:
        thread_count: int | None = unwrap_scalar(self.n_jobs)
        if type(thread_count) is int and thread_count == -1:
            return None
        validate_integer("n_jobs", thread_count, 1)
        return thread_count

    def fit(self, X: TableLike, y: Any, sample_weight: Any = None) -> Self:
        """Train the tree.

        Args:
            X: A pandas or polars DataFrame, an Arrow table or an array, shape (rows, columns).
            y: Each row's class or quantity. Rows in which it is missing are left out.
            sample_weight: Each row's nonnegative weight, of the kind `weight_kind`.
        """
        hyperparameters, options = self._build_hyperparameters(), self._build_read_options()
        context = ExecutionContext(self._get_thread_limit() or count_cpus())
        columns, labels = split_columns(X, "X"), get_column_labels(X)
        names = (
            [f"x{index}" for index in range(len(columns))]
            if labels is None
            else name_columns(labels, "X")
        )
        if not (row_count := max(map(len, columns), default=0)):
            raise DataError("empty_input", row_count=0, column_count=len(columns))
        target_column = _convert_target(y, row_count, self._task, type(self).__name__)
        target, weights = _name_target(y, names), None
        if sample_weight is not None:
            if options.weight is not None:
                raise OptionError("weight_given_twice")
            weights = convert_sample_weight(sample_weight, row_count)
        elif options.weight is None:  # A search may fit one estimator with and without weights.
            options = structs.replace(options, weight_kind=None)
        reader = DataFrameReader(
            dict(zip(names, columns, strict=True)) | {target: target_column},
            "X",
            options,
            context.thread_count,
        )
        table = encode_training_table(reader, target, context.thread_count, weights=weights)
        summary = train_model(table, hyperparameters, context, name=type(self).__name__)

        self.model_ = TreeModel(summary.model, names, self._get_thread_limit())
        self._node_predictions = self._convert_predictions(table, target_column)
        self.n_features_in_ = len(names)
        self.__dict__.pop("feature_names_in_", None)
        if labels is not None and all(isinstance(label, str) for label in labels):
            self.feature_names_in_ = np.array(labels, object)
        self._matches_by_position = labels is None
        self.ignored_ = dict(table.ignored)
        self.notes_ = [str(note) for note in summary.notes]
        return self

    def _convert_predictions(self, table: EncodedTable, target_column: RawColumn) -> np.ndarray:
        """Return the prediction of each node of `model_`, as a value like those of `y`."""
        raise NotImplementedError

    def _get_model(self) -> TreeModel:
        if "model_" not in vars(self):
            check_is_fitted(self, "model_")
        return self.model_

    @property
    def feature_importances_(self) -> FloatArray:
        return self._get_model().feature_importances_

    def apply(self, X: TableLike) -> IntArray:
        """Return the id of the node at which each row ends, as `predict --leaf` writes it."""
        return self._get_model().route_rows(X, self._matches_by_position).node_ids

    def predict(self, X: TableLike) -> np.ndarray:
        """Return each row's prediction, with the dtype of `y`. A quantity is always a float."""
        node_ids = self.apply(X)
        return np.asarray(self._node_predictions[node_ids])

    def explain(self, X: TableLike) -> np.ndarray:
        """Return the conditions on each row's path, as `predict --explain` writes them."""
        model = self._get_model()
        return model.format_reasons(
            model.route_rows(X, self._matches_by_position, with_fallbacks=True)
        )

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write a model file that the command line opens. See `TreeModel.save`."""
        self._get_model().save(path, force=force)

    def export(self, format: ExportFormat, **options: Any) -> str | bytes:
        """Return the tree in any export format. See `TreeModel.export` for the `options`."""
        return self._get_model().export(format, **options)

    def _repr_html_inner(self) -> str:
        """Replace scikit-learn's notebook view of a fitted estimator with the tree's diagram."""
        if "model_" not in vars(self):
            return str(super()._repr_html_inner())
        svg = self.model_._repr_svg_()
        return svg[svg.index("<svg") :]

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if "model_" not in vars(self):
            return dict(super()._repr_mimebundle_(**options))
        svg = self._repr_html_inner()
        return {"text/plain": repr(self), "text/html": svg, "image/svg+xml": svg}


@dataclass(kw_only=True, repr=False, eq=False)
class TreeClassifier(ClassifierMixin, TreeEstimator):  # type: ignore[misc]
    """A tree that predicts classes. `TreeEstimator` has the other parameters and attributes.

    Args:
        class_weight: "balanced", or a mapping from a class to its weight.
        cost: A mapping from (actual class, predicted class) to that error's cost. Others cost 1.
        aim: A minimum for one class, such as "precision:fraud=0.9" or "recall:fraud=0.8".

    Attributes:
        classes_: The sorted classes, with the dtype of `y`.
    """

    _task: ClassVar[Task] = "classification"

    class_weight: str | Mapping[Any, float] | None = None
    cost: Costs = None
    aim: str | None = None

    def _build_hyperparameters(self) -> Hyperparameters:
        validate_text("aim", self.aim)
        return structs.replace(
            super()._build_hyperparameters(),
            class_weight=convert_class_weight(unwrap_scalar(self.class_weight)),
            cost=convert_costs(self.cost),
            aim=None if self.aim is None else parse_operating_point(str(self.aim)),
        )

    def _convert_predictions(self, table: EncodedTable, target_column: RawColumn) -> np.ndarray:
        """Set `classes_` from the first row of each class, and return each node's class."""
        first_rows = table.row_indices[np.unique(table.dataset.labels, return_index=True)[1]]
        values = np.asarray(target_column.take(first_rows))
        try:
            self._class_order = np.argsort(values)
        except TypeError:  # Values of mixed types keep the order of their text.
            self._class_order = np.arange(len(values))
        self.classes_ = values[self._class_order]
        return values[self.model_.node_labels]

    def predict_proba(self, X: TableLike) -> FloatArray:
        """Return the probabilities of `classes_`, shape (row_count, class_count)."""
        return self._get_model().get_probabilities(self.apply(X))[:, self._class_order]


class TreeRegressor(RegressorMixin, TreeEstimator):  # type: ignore[misc]
    """A tree that predicts a quantity. `TreeEstimator` has the parameters and attributes."""

    _task: ClassVar[Task] = "regression"

    def _convert_predictions(self, table: EncodedTable, target_column: RawColumn) -> np.ndarray:
        dtype = np.asarray(target_column[:1]).dtype
        return self.model_.node_predictions.astype(dtype if dtype.kind == "f" else np.float64)
