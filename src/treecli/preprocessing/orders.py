"""The order of a categorical attribute: given as an option, declared, or detected."""

from collections.abc import Sequence

import numpy as np
from msgspec import structs

from treecli.arrays import FloatArray
from treecli.errors import DataError, OptionError
from treecli.io.cells import clean_cell
from treecli.io.reader import Batch
from treecli.messages import Message
from treecli.options import ReadOptions
from treecli.preprocessing.categories import CategoryEncoder
from treecli.preprocessing.scales import detect_order
from treecli.preprocessing.type_inference import InferredColumn
from treecli.schema import Attribute, is_case_sensitive


def _match_levels(attribute: Attribute, levels: Sequence[str], options: ReadOptions) -> list[str]:
    """Return `levels` as `attribute` spells them, without those that are missing markers."""
    codes = map(CategoryEncoder(attribute, options).encode_cell, levels)
    return [
        attribute.values[int(code) - 1] if code else clean_cell(level)
        for level, code in zip(levels, codes, strict=True)
        if not np.isnan(code)
    ]


def _set_order(column: InferredColumn, order: Sequence[str], codes: FloatArray) -> None:
    """Give `column` the levels `order`, and update `codes` for the levels that no row has."""
    attribute, values = column.attribute, tuple(sorted(order))
    if values != attribute.values:
        code_by_value = {value: code for code, value in enumerate(values, 1)}
        new_codes = np.array([np.nan, *(code_by_value[value] for value in attribute.values)])
        codes[:] = new_codes[np.fmax(codes, 0).astype(np.intp)]
    column.attribute = structs.replace(
        attribute,
        values=values,
        order=tuple(order),
        exact_values=tuple(filter(is_case_sensitive, values)),
    )


def apply_given_order(
    column: InferredColumn,
    levels: Sequence[str],
    codes: FloatArray,
    batch: Batch,
    options: ReadOptions,
) -> None:
    """Order `column`, whose rows have `codes`, by the `levels` of the `ordinal` option."""
    attribute = column.attribute
    order = _match_levels(attribute, levels, options)
    if len(set(order)) < len(order):
        raise OptionError("invalid_levels", column=attribute.name, levels=levels)
    listed = set(order)
    if unlisted := [code for code, value in enumerate(attribute.values, 1) if value not in listed]:
        row = int(np.isin(codes, unlisted).argmax())
        raise DataError(
            "unlisted_level",
            location=batch.table.get_location(batch.lines[row], attribute.name),
            column=attribute.name,
            value=attribute.values[int(codes[row]) - 1],
            levels=levels,
        )
    _set_order(column, order, codes)
    column.attribute = structs.replace(column.attribute, identifying=False)


def infer_order(
    column: InferredColumn, codes: FloatArray, batch: Batch, options: ReadOptions
) -> None:
    """Order `column` as its source declares, else if its categories are a known scale."""
    attribute = column.attribute
    if levels := batch.table.ordered_columns.get(attribute.name):
        declared = dict.fromkeys(_match_levels(attribute, levels, options))
        if declared.keys() >= set(attribute.values):
            _set_order(column, list(declared), codes)
    elif order := detect_order(attribute.values):
        column.attribute = structs.replace(attribute, order=order, identifying=False)
        column.notes.append(Message("detected_order", column=attribute.name, levels=order))
