"""Validation of row weights, and detection of a frequency table that is read without them."""

import re
from collections.abc import Sequence

import numpy as np

from treecli.arrays import FloatArray
from treecli.errors import DataError
from treecli.io.reader import Batch
from treecli.options import MAX_ROW_WEIGHT, MIN_ROW_WEIGHT, WeightKind
from treecli.preprocessing.numbers import are_integers
from treecli.text import normalize_name

_COUNT_NAME = r"n|counts?|freq|frec|frequency|frequencies|frecuencias?|conteo|recuento"


def validate_weights(weights: FloatArray, batch: Batch, name: str, kind: WeightKind | None) -> None:
    """Raise at the first of `weights`, the column `name` of `batch`, that is invalid for `kind`."""
    invalid_mask = ~((weights == 0) | (weights >= MIN_ROW_WEIGHT) & (weights <= MAX_ROW_WEIGHT))
    if kind == "frequency":
        invalid_mask |= np.floor(weights) < weights
    if not invalid_mask.any():
        return
    row = int(invalid_mask.argmax())
    location, weight = batch.table.get_location(batch.lines[row], name), float(weights[row])
    is_in_range = MIN_ROW_WEIGHT <= weight <= MAX_ROW_WEIGHT
    if np.isnan(weight):
        raise DataError("missing_weight", location=location, column=name)
    raise DataError(
        "fractional_frequency" if is_in_range else "weight_out_of_range",
        location=location,
        column=name,
        value=weight,
        minimum=MIN_ROW_WEIGHT,
        limit=MAX_ROW_WEIGHT,
    )


def infer_weight_kind(weights: FloatArray) -> WeightKind:
    return "frequency" if are_integers(weights) else "sampling"


def is_count_name(name: str) -> bool:
    return bool(re.fullmatch(_COUNT_NAME, normalize_name(name)))


def is_frequency_table(counts: FloatArray, category_codes: Sequence[FloatArray]) -> bool:
    """Return whether `counts` are frequencies, and no two rows have the same `category_codes`."""
    if len(category_codes) < 2 or not ((counts >= 0).all() and are_integers(counts)):
        return False
    return len(np.unique(np.nan_to_num(category_codes).T, axis=0)) == len(counts)
