"""The `TableReader` for pandas and polars DataFrames, Arrow tables and numpy arrays."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
lazy import pandas as pd

from treecli.errors import DataError, InputTypeError
from treecli.execution import map_parallel, map_streaming
from treecli.io.arrow_columns import BATCH_ROWS, convert_array, format_objects, list_ordered_levels
from treecli.io.cells import clean_cell
from treecli.io.reader import SAMPLE_ROWS, Batch, Column, TableInfo, TypedColumn, to_text
from treecli.messages import Message
from treecli.options import MAX_COLUMNS, MAX_ROWS, ReadOptions

_MAX_SMALL_BATCH_ROWS = 16

# One column before conversion: a numpy array, an Arrow array or a pandas extension array.
type RawColumn = Any


def is_pandas_frame(data: object) -> bool:
    return "pandas" in sys.modules and isinstance(data, pd.DataFrame)


def get_column_labels(data: Any) -> list[Any] | None:
    """Return the column labels of a DataFrame or an Arrow table, or `None` for an array."""
    if is_pandas_frame(data):
        return list(data.columns.tolist())
    if hasattr(data, "__arrow_c_stream__"):
        labels = getattr(data, "column_names", None) or getattr(data, "columns", None)
        return None if labels is None else list(labels)
    return None


def to_raw_column(values: Any) -> RawColumn:
    """Return a one-dimensional Series, array or list as a numpy, pandas or Arrow array."""
    if "pandas" in sys.modules and isinstance(values, pd.Series | pd.Index):
        return values.to_numpy() if isinstance(values.dtype, np.dtype) else values.array
    if hasattr(values, "__arrow_c_stream__"):
        return pa.chunked_array(values)
    if isinstance(values, pa.Array) or hasattr(values, "isna"):
        return values
    return _to_array(values)


def _to_array(data: Any) -> np.ndarray:
    """Convert an array-like without turning the numbers or NaN of a mixed list into text."""
    array = np.asarray(data)
    if array.dtype.kind == "U" and not isinstance(data, np.ndarray):
        return np.asarray(data, object)
    return array


def split_columns(data: Any, argument: str) -> list[RawColumn]:
    """Return the columns of a two-dimensional `data`. `argument` is its name in errors."""
    if is_pandas_frame(data):
        # Building a Series for each column takes longer than predicting a thousand rows.
        if len(data) <= BATCH_ROWS and set(data.dtypes.values) == {np.dtype(np.float64)}:
            return list(data.to_numpy().T)
        return [to_raw_column(series) for _, series in data.items()]
    if get_column_labels(data) is not None:
        return list(pa.table(data).columns)
    if isinstance(data, str | bytes | Mapping) or data is None or hasattr(data, "toarray"):
        raise InputTypeError("unsupported_input", argument=argument, type=type(data).__name__)
    try:
        array = _to_array(data)
    except ValueError as error:
        raise DataError("ragged_input", argument=argument) from error
    if array.ndim != 2:
        raise DataError("not_two_dimensional", argument=argument, shape=str(array.shape))
    if not array.shape[1]:
        raise DataError("no_columns", argument=argument, shape=str(array.shape))
    return list(array.T)


def extract_small_batch(data: Any) -> tuple[list[Any] | None, list[list[Any]]] | None:
    """Return the column labels and rows of a short array or pandas DataFrame, else `None`."""
    if type(data) is np.ndarray and data.ndim == 2 and len(data) <= _MAX_SMALL_BATCH_ROWS:
        if data.dtype == np.float32:
            data = data.astype(str).astype(np.float64)  # As `convert_column` rounds them.
        return (
            (None, data.tolist())
            if data.dtype.kind in "iubUO" or data.dtype == np.float64
            else None
        )
    if not is_pandas_frame(data) or len(data) > _MAX_SMALL_BATCH_ROWS:
        return None
    if any(dtype.kind == "f" and dtype.itemsize != 8 for dtype in set(data.dtypes.values)):
        return None
    return data.columns.tolist(), data.to_numpy(object).tolist()


def name_columns(labels: Sequence[object], argument: str) -> list[str]:
    """Return column labels as the names that their CSV header would give."""
    names = [clean_cell(str(label)) or f"column {number}" for number, label in enumerate(labels, 1)]
    for name, count in Counter(names).items():
        if count > 1:
            raise DataError("duplicate_column", argument=argument, count=count, name=name)
    return names


def _is_dictionary(raw: RawColumn) -> bool:
    dtype = getattr(raw, "dtype", None)
    arrow_type = getattr(raw, "type", None) or getattr(dtype, "pyarrow_dtype", None)
    return isinstance(arrow_type, pa.DictionaryType) or hasattr(raw, "categories")


def _is_fractional(raw: RawColumn) -> bool:
    """Return whether `raw` has a type whose text has a decimal point in every locale."""
    if isinstance(raw, pa.Array | pa.ChunkedArray):
        return bool(pa.types.is_floating(raw.type) or pa.types.is_decimal(raw.type))
    return raw.dtype.kind in "fm"


def _to_arrow(raw: RawColumn) -> pa.ChunkedArray:
    if hasattr(raw, "categories") and isinstance(raw.categories, pd.IntervalIndex | pd.PeriodIndex):
        raw = raw.rename_categories(str)  # Arrow would hold the bounds of `pd.cut` as a record.
    array = raw if isinstance(raw, pa.Array | pa.ChunkedArray) else pa.array(raw, from_pandas=True)
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])


def _list_levels(raw: RawColumn, name: str) -> list[str]:
    """Return the categories of a categorical column from the lowest, if it is ordered."""
    if not hasattr(raw, "categories"):
        return list_ordered_levels(_to_arrow(raw), name)
    if not raw.ordered:
        return []
    levels = pd.Categorical.from_codes(range(len(raw.categories)), dtype=raw.dtype)
    return list(to_text(convert_column(levels, name)).to_pylist())


def convert_column(raw: RawColumn, name: str) -> Column:
    """Return numbers and dates as a `TypedColumn`, and any other values as text."""
    if isinstance(raw, np.ndarray):
        if raw.dtype == np.float64:
            return TypedColumn("numeric", raw)
        if raw.dtype.kind == "c":
            raise DataError("complex_column", column=name, dtype=str(raw.dtype))
        if raw.dtype.kind == "M":
            return TypedColumn("date", (raw - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    try:
        array = _to_arrow(raw)
    except pa.ArrowException, OverflowError, TypeError, UnicodeError:
        return format_objects(raw, name)
    return convert_array(array, name)


class DataFrameReader:
    """Reads `columns`, which have one length, by name. `argument` is the table's name in errors."""

    def __init__(
        self,
        columns: Mapping[str, RawColumn],
        argument: str,
        options: ReadOptions,
        thread_count: int = 1,
    ) -> None:
        self.options, self._columns, self._thread_count = options, columns, thread_count
        self._row_count = max(map(len, columns.values()), default=0)
        categorical = frozenset(name for name, raw in columns.items() if _is_dictionary(raw))
        self.info = TableInfo(
            argument,
            list(columns),
            has_lines=False,
            categorical_columns=categorical,
            ordered_columns={name: _list_levels(columns[name], name) for name in categorical},
            typed_columns=frozenset(name for name, raw in columns.items() if _is_fractional(raw)),
        )

    def get_sample(self, column_name: str) -> list[str]:
        column = convert_column(self._columns[column_name][:SAMPLE_ROWS], column_name)
        return list(to_text(column).to_pylist())

    def get_notes(self) -> list[Message]:
        return []

    def _read_slice(self, column_names: Sequence[str], rows: range, thread_count: int) -> Batch:
        def read_column(name: str) -> Column:
            return convert_column(self._columns[name][rows.start : rows.stop], name)

        columns = map_parallel(read_column, column_names, thread_count)
        lines = np.arange(rows.start, rows.stop)
        return Batch(self.info, dict(zip(column_names, columns, strict=True)), lines)

    def map_batches[Result](
        self, column_names: Sequence[str], function: Callable[[Batch], Result]
    ) -> Iterator[Result]:
        def process_slice(start: int) -> Result:
            rows = range(start, min(start + BATCH_ROWS, self._row_count))
            return function(self._read_slice(column_names, rows, 1))

        yield process_slice(0)
        if starts := range(BATCH_ROWS, self._row_count, BATCH_ROWS):
            yield from map_streaming(process_slice, starts, self._thread_count)

    def read_columns(self, column_names: Sequence[str]) -> Batch:
        if self._row_count > MAX_ROWS:
            raise DataError("too_many_rows", table=self.info.name, limit=MAX_ROWS)
        if len(self._columns) > MAX_COLUMNS:
            raise DataError("too_many_columns", table=self.info.name, limit=MAX_COLUMNS)
        thread_count = self._thread_count if self._row_count > BATCH_ROWS else 1
        return self._read_slice(column_names, range(self._row_count), thread_count)
