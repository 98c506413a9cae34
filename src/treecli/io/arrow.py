"""Conversions between Python, numpy and Arrow through raw buffers.

`pa.array`, `pa.scalar` and `to_numpy` all import pandas, which takes longer than a whole small
job. So does passing a Python string to a compute function as an operand.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from treecli.arrays import BoolArray, FloatArray, IntArray

type StringArray = pa.StringArray
type TextColumn = pa.ChunkedArray

# Arrays with 32-bit offsets hold 2 GiB, and some compute functions reserve three times the input.
MAX_STRING_ARRAY_BYTES = 1 << 29
MAX_EXACT_INTEGER = 2**53


def from_buffer(data: Any, offsets: IntArray) -> StringArray:
    """Return the slices of the UTF-8 buffer `data` between `offsets`, without copying it."""
    buffers = [None, pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


def from_bytes(encoded: Sequence[bytes]) -> StringArray:
    return from_buffer(b"".join(encoded), np.cumsum([0, *map(len, encoded)]))


def from_strings(texts: Iterable[str]) -> StringArray:
    return from_bytes([text.encode(errors="replace") for text in texts])


EMPTY_STRING = from_strings([""])[0]


def get_offsets(cells: StringArray) -> IntArray:
    """Return each cell's start in the data buffer, and the last cell's end."""
    dtype = np.dtype(np.int64 if cells.type == pa.large_string() else np.int32)
    return np.frombuffer(cells.buffers()[1], dtype, len(cells) + 1, cells.offset * dtype.itemsize)


def get_bytes(cells: StringArray) -> NDArray[np.uint8]:
    """Return the concatenated UTF-8 bytes of `cells`, without copying them."""
    offsets = get_offsets(cells)
    return np.frombuffer(cells.buffers()[2], np.uint8)[offsets[0] : offsets[-1]]


def contains_any(cells: StringArray, characters: bytes) -> bool:
    """Return whether any cell contains any of the ASCII `characters`."""
    data = get_bytes(cells)
    return any((data == character).any() for character in characters)


def to_numpy(array: pa.Array, dtype: type[np.generic]) -> Any:
    """Return a numpy view of a numeric `array`. The values at its nulls are undefined."""
    return np.frombuffer(array.buffers()[1], dtype, len(array) + array.offset)[array.offset :]


def to_mask(array: pa.BooleanArray) -> BoolArray:
    mask: BoolArray = to_numpy(array.cast(pa.uint8()), np.bool_)
    return mask


def take_cells(cells: StringArray, indices: IntArray) -> StringArray:
    buffer = pa.py_buffer(np.ascontiguousarray(indices, np.int64))
    return cells.take(pa.Array.from_buffers(pa.int64(), len(indices), [None, buffer]))


def match_pattern(cells: StringArray, pattern: str) -> BoolArray:
    """Return which cells contain a match of the RE2 `pattern`."""
    return to_mask(pc.match_substring_regex(cells, pattern))


def parse_floats(cells: StringArray, present_mask: BoolArray | None = None) -> FloatArray:
    """Parse the cells in `present_mask` as plain numbers, and return NaN for the others.

    Raises:
        pa.ArrowInvalid: One of those cells is not a plain number.
    """
    if present_mask is None or present_mask.all():
        values: FloatArray = to_numpy(cells.cast(pa.float64()), np.float64)
        return values
    values = np.full(len(cells), np.nan)
    if present_mask.any():
        values[present_mask] = parse_floats(take_cells(cells, np.flatnonzero(present_mask)))
    return values


def encode_dictionary(column: TextColumn) -> tuple[StringArray, IntArray]:
    """Return the distinct cells of `column`, and each row's index in them."""
    if column.nbytes > MAX_STRING_ARRAY_BYTES:
        column = column.cast(pa.large_string())
    encoded = pc.dictionary_encode(column)
    if not encoded.num_chunks:
        return from_strings([]), np.zeros(0, np.int32)
    indices = [to_numpy(chunk.indices, np.int32) for chunk in encoded.chunks]
    return encoded.chunks[-1].dictionary, np.concatenate(indices)


def from_numpy(values: NDArray[Any], kind: pa.DataType, present_mask: BoolArray) -> pa.Array:
    """Return `values` as an array of `kind`, which has their width, with nulls outside the mask."""
    buffers = [np.packbits(present_mask, bitorder="little"), np.ascontiguousarray(values)]
    return pa.Array.from_buffers(kind, len(values), list(map(pa.py_buffer, buffers)))


def from_numbers(values: FloatArray) -> pa.Array:
    """Return `values` as int64 if that is exact, and otherwise as float64. NaN becomes null."""
    present_mask = ~np.isnan(values)
    present = values[present_mask]
    if ((np.floor(present) == present) & (np.abs(present) < MAX_EXACT_INTEGER)).all():
        return from_numpy(np.nan_to_num(values).astype(np.int64), pa.int64(), present_mask)
    return from_numpy(values, pa.float64(), present_mask)


def mask_nulls(array: pa.Array, present_mask: BoolArray) -> pa.Array:
    """Return `array` with nulls outside `present_mask`."""
    return array.take(from_numpy(np.arange(len(array), dtype=np.int64), pa.int64(), present_mask))
