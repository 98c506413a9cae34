"""Conversion of a text table's columns to numbers and dates, for the formats that have types."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
lazy import pyarrow.compute as pc

from treecli.arrays import FloatArray
from treecli.errors import DataError
from treecli.io import arrow
from treecli.io.cells import trim_cells
from treecli.io.reader import Batch, TableReader
from treecli.names import match_name
from treecli.options import DecimalMark
from treecli.preprocessing import numbers
from treecli.preprocessing.column_parser import ColumnParser
from treecli.preprocessing.type_inference import infer_column
from treecli.schema import Attribute, get_class_type


def _may_be_codes(cells: arrow.TextColumn, values: FloatArray) -> bool:
    """Return whether `values` lose a plus sign, or the difference between 1.1 and 1.10."""
    is_present = ~np.isnan(values)
    distinct = trim_cells(pc.unique(cells.filter(is_present)))
    has_plus_sign = pc.any(pc.starts_with(distinct, "+")).as_py()
    return bool(has_plus_sign) or len(pc.unique(distinct)) > len(np.unique(values[is_present]))


def _parse_text(parser: ColumnParser, attribute: Attribute | None, mark: DecimalMark) -> pa.Array:
    """Return numbers or dates, or `None` if the column must stay text to lose nothing."""
    values, is_known = np.empty(len(parser.text)), attribute is not None
    if attribute and attribute.notation == "date" and attribute.date_order:
        values = parser.validate_dates(parser.parse_dates(attribute.date_order)[0], "date")
    elif attribute and attribute.kind == "categorical":
        return None
    else:
        mark = parser.options.decimal or numbers.choose_decimal_mark(parser.text, mark, True)
        attribute = infer_column(parser, None, mark, values).attribute
    if attribute.notation == "date":
        microseconds = np.round(np.nan_to_num(values) * 1e6).astype(np.int64)
        return arrow.from_numpy(microseconds, pa.timestamp("us"), ~np.isnan(values))
    if attribute.kind != "numeric" or numbers.match_leading_zeros(parser.text).any():
        return None
    if not is_known and _may_be_codes(parser.text, values):
        return None
    return None if numbers.find_units(parser.text) else arrow.from_numbers(values)


def infer_output_types(
    reader: TableReader,
    attributes: Mapping[str, Attribute],
    target: str,
    classes: Sequence[str],
    decimal_mark: DecimalMark,
    table: pa.Table,
) -> pa.Table:
    """Return `table`, the rows of `reader`, with typed columns and nulls for empty text.

    Args:
        attributes: The model's, which give the order of ambiguous dates and the numeric codes.
        decimal_mark: The mark of the numbers that are valid under both.
    """
    is_text = get_class_type(classes) is str  # The target must still equal the prediction.
    attributes = {**attributes, target: Attribute(target, "categorical" if is_text else "numeric")}
    by_column = {match_name(name, table.column_names): entry for name, entry in attributes.items()}
    columns = dict(zip(table.column_names, table.columns, strict=True))
    batch = Batch(reader.info, dict(columns), np.arange(1, len(table) + 1))
    for name, column in columns.items():
        if column.type != pa.string() or not len(table):
            continue
        try:
            parser = ColumnParser(batch, name, reader.options)
            parsed = _parse_text(parser, by_column.get(name), decimal_mark)
        except DataError:
            parsed = None
        if parsed is None:
            chunks = (chunk for chunk in column.chunks if len(chunk))
            parsed = pa.chunked_array(
                [arrow.mask_nulls(chunk, np.diff(arrow.get_offsets(chunk)) > 0) for chunk in chunks]
            )
        columns[name] = parsed
    return pa.Table.from_arrays(list(columns.values()), list(columns))
