"""Conversion of typed Arrow arrays to the columns of a batch, and to text."""

import json
from collections.abc import Sequence
from datetime import date, time, timedelta
from numbers import Number

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import pandas as pd

from treecli.arrays import FloatArray
from treecli.errors import InputTypeError
from treecli.io import arrow
from treecli.io.reader import Column, TypedColumn, to_text

BATCH_ROWS = 1 << 16
PERIOD_EXTENSION = "pandas.period"
_SCALAR_TYPES = (str, Number, date, time, timedelta, np.bool_, np.datetime64)
_BOOLEAN_TEXTS = arrow.from_strings(["True", "False"])


def is_text_type(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def format_objects(values: Sequence[object], name: str) -> arrow.TextColumn:
    """Return Python objects of mixed types as the text that their CSV file would hold."""
    texts = []
    for value in values:
        if isinstance(value, bytes):
            value = value.decode(errors="backslashreplace")
        is_missing = value is None or value is pd.NA or value is pd.NaT
        if not (is_missing or isinstance(value, _SCALAR_TYPES)):
            raise InputTypeError("unsupported_cell", column=name, type=type(value).__name__)
        texts.append("" if is_missing or value != value else str(value))
    return pa.chunked_array([arrow.from_strings(texts)])


def to_floats(array: pa.ChunkedArray) -> FloatArray:
    """Return a numeric `array` as float64, with NaN for its nulls."""
    if not len(array):
        return np.empty(0)
    floats = array if array.type == pa.float64() else array.cast(pa.float64(), safe=False)
    chunk = floats.chunk(0) if floats.num_chunks == 1 else floats.combine_chunks()
    values: FloatArray = arrow.to_numpy(chunk, np.float64)
    return np.where(arrow.to_mask(chunk.is_null()), np.nan, values) if chunk.null_count else values


def _decode_dictionary(array: pa.ChunkedArray) -> pa.ChunkedArray:
    value_type = pa.string() if is_text_type(array.type.value_type) else array.type.value_type
    chunks = [chunk.dictionary.cast(value_type).take(chunk.indices) for chunk in array.chunks]
    return pa.chunked_array(chunks, value_type)


def _cast_to_text(array: pa.ChunkedArray) -> arrow.TextColumn:
    chunks = [
        pc.coalesce(chunk[start : start + BATCH_ROWS].cast(pa.string()), arrow.EMPTY_STRING)
        for chunk in array.chunks
        for start in range(0, len(chunk), BATCH_ROWS)
    ]
    return pa.chunked_array(chunks, pa.string())


def format_periods(ordinals: pa.ChunkedArray, metadata: bytes) -> arrow.TextColumn:
    """Return pandas periods, which Arrow stores as integers, as text such as 2027-01."""
    values = ordinals.fill_null(np.iinfo(np.int64).min).to_numpy()
    periods = pd.PeriodIndex.from_ordinals(values, freq=json.loads(metadata)["freq"])
    texts = np.where(periods.isna(), "", periods.astype(str))
    return pa.chunked_array([arrow.from_strings(texts.tolist())])


def _convert_special_types(array: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return a duration as seconds, a pandas period as text, and any other array unchanged."""
    kind = array.type
    if pa.types.is_duration(kind):
        seconds = to_floats(array.cast(pa.duration("us"), safe=False).cast(pa.int64())) / 1e6
        return pa.chunked_array([arrow.from_numbers(seconds)])
    if getattr(kind, "extension_name", None) == PERIOD_EXTENSION:
        ordinals = pa.chunked_array([chunk.storage for chunk in array.chunks], pa.int64())
        return format_periods(ordinals, kind.__arrow_ext_serialize__())
    return array


def convert_array(array: pa.ChunkedArray, name: str) -> Column:
    """Return numbers and dates as a `TypedColumn`, and any other values as text."""
    kind = (array := _convert_special_types(array)).type
    if pa.types.is_dictionary(kind):
        return to_text(convert_array(_decode_dictionary(array), name))
    if pa.types.is_boolean(kind):
        array = pc.if_else(array, *_BOOLEAN_TEXTS)
    elif pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        microseconds = array.cast(pa.timestamp("us", getattr(kind, "tz", None)), safe=False)
        return TypedColumn("date", to_floats(microseconds.cast(pa.int64())) / 1e6)
    elif pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        # Through text, the float32 nearest to 0.1 becomes 0.1, as it does in a CSV file.
        exact = array if kind == pa.float64() else array.cast(pa.string())
        return TypedColumn("numeric", to_floats(exact))
    elif pa.types.is_integer(kind):
        values = to_floats(array)
        if not (np.abs(values) >= arrow.MAX_EXACT_INTEGER).any():
            return TypedColumn("numeric", values, is_integer=True)
    elif not (is_text_type(kind) or pa.types.is_null(kind)):
        return format_objects(array.to_pylist(), name)
    return _cast_to_text(array)


def list_ordered_levels(array: pa.ChunkedArray, name: str) -> list[str]:
    """Return the dictionary of an ordered categorical as text, and nothing for any other array."""
    if not (pa.types.is_dictionary(array.type) and array.type.ordered and array.num_chunks):
        return []
    dictionary = max((chunk.dictionary for chunk in array.chunks), key=len)
    return list(to_text(convert_array(pa.chunked_array([dictionary]), name)).to_pylist())


def format_array(array: pa.ChunkedArray) -> arrow.TextColumn:
    """Return `array`, of any type, as the cells of a CSV file. No digit is lost."""
    kind = (array := _convert_special_types(array)).type
    if pa.types.is_dictionary(kind):
        return format_array(_decode_dictionary(array))
    if pa.types.is_nested(kind):
        texts = ("" if value is None else str(value) for value in array.to_pylist())
        return pa.chunked_array([arrow.from_strings(texts)])
    if pa.types.is_timestamp(kind):
        text = pc.replace_substring_regex(_cast_to_text(array), r"\.0+(\D|$)", r"\1")
        is_date = pc.all(pc.match_substring_regex(text, " 00:00:00$|^$")).as_py()
        return pc.replace_substring(text, " 00:00:00", "") if is_date else text
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind) or pa.types.is_integer(kind):
        return _cast_to_text(array)
    return to_text(convert_array(array, ""))
