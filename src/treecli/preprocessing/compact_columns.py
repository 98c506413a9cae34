"""Text columns of a large table, held as their numbers or as a dictionary to save memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from treecli.arrays import FloatArray, IntArray
from treecli.io import arrow
from treecli.io.reader import CompactColumn, take_text
from treecli.options import DecimalMark

_CHUNK_ROWS = 1 << 15


@dataclass(frozen=True)
class NumberColumn(CompactColumn):
    """A column whose cells are all plain numbers or missing.

    Attributes:
        mark: The decimal mark of `values`. If `None`, no cell has a mark or a leading zero.
        head: The text of the first rows.
        load_text: Reads the text of all the rows again, which is slow.
    """

    values: FloatArray
    mark: DecimalMark | None
    head: arrow.TextColumn
    load_text: Callable[[], arrow.TextColumn]

    @cached_property
    def text(self) -> arrow.TextColumn:
        return self.load_text()

    def take_rows(self, indices: IntArray) -> NumberColumn:
        load_text = self.load_text
        return replace(
            self,
            values=self.values[indices],
            head=take_text(self.head, indices[: np.searchsorted(indices, len(self.head))]),
            load_text=lambda: take_text(load_text(), indices),
        )


@dataclass(frozen=True)
class DictionaryColumn(CompactColumn):
    """The distinct `cells` in the order of their first rows, and each row's index in them."""

    cells: arrow.StringArray
    indices: IntArray

    @classmethod
    def from_text(cls, text: arrow.TextColumn) -> DictionaryColumn:
        cells, indices = arrow.encode_dictionary(text)
        return cls(cells, indices.astype(np.min_scalar_type(len(cells))))

    @classmethod
    def from_parts(cls, parts: Sequence[DictionaryColumn]) -> DictionaryColumn:
        """Return the concatenation of `parts`."""
        merged = cls.from_text(pa.chunked_array([part.cells for part in parts]))
        mappings = np.split(merged.indices, np.cumsum([len(part.cells) for part in parts[:-1]]))
        indices = [
            mapping.take(part.indices) for mapping, part in zip(mappings, parts, strict=True)
        ]
        return cls(merged.cells, np.concatenate(indices))

    @property
    def text(self) -> arrow.TextColumn:
        chunks = [
            arrow.take_cells(self.cells, self.indices[start : start + _CHUNK_ROWS]).cast(
                pa.string()
            )
            for start in range(0, len(self.indices), _CHUNK_ROWS)
        ]
        return pa.chunked_array(chunks, pa.string())

    def take_rows(self, indices: IntArray) -> DictionaryColumn:
        kept, row_count = self.indices[indices], len(indices)
        first_rows = np.full(len(self.cells), row_count)
        np.minimum.at(first_rows, kept, np.arange(row_count))
        order = np.argsort(first_rows)
        cells = arrow.take_cells(self.cells, order[: np.count_nonzero(first_rows < row_count)])
        return DictionaryColumn(cells, np.argsort(order).astype(kept.dtype).take(kept))
