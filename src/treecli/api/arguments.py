"""Conversion of the estimators' parameters and of `fit`'s arguments to treecli's own types."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from treecli.arrays import FloatArray
from treecli.errors import OptionError
from treecli.options import (
    ClassWeight,
    ErrorCost,
    OrdinalColumn,
    parse_cost,
    parse_ordinal,
    validate_text,
)

type Names = str | Iterable[str] | None
type Costs = Mapping[tuple[Any, Any], float] | Names
type Orders = Mapping[Any, Iterable[Any]] | Names


def unwrap_scalar(value: Any) -> Any:
    """Return a numpy scalar, as a parameter grid may hold, as a Python one."""
    return value.item() if isinstance(value, np.generic) else value


def convert_names(option: str, value: Names) -> tuple[str, ...]:
    if value is None:
        return ()
    names = [value] if isinstance(value, str) or not isinstance(value, Iterable) else list(value)
    for name in map(unwrap_scalar, names):
        if not isinstance(name, Real):  # A column label or a missing marker may be a number.
            validate_text(option, name)
    return tuple(str(name).strip() for name in names)


def convert_class_weight(value: Any) -> ClassWeight | None:
    if not isinstance(value, Mapping):
        return value  # type: ignore[no-any-return]
    weights: dict[str, Any] = {
        str(name): float(weight) if isinstance(weight, Real) else weight
        for name, weight in value.items()
    }
    return weights or None


def convert_costs(value: Costs) -> tuple[ErrorCost, ...]:
    """Convert {(actual, predicted): cost}, or texts in the command line's syntax."""
    if not isinstance(value, Mapping):
        return tuple(map(parse_cost, convert_names("cost", value)))
    if not all(
        isinstance(pair, tuple) and len(pair) == 2 and isinstance(cost, Real)
        for pair, cost in value.items()
    ):
        raise OptionError("invalid_costs", value=repr(value))
    return tuple(ErrorCost(str(pair[0]), str(pair[1]), float(cost)) for pair, cost in value.items())


def convert_orders(value: Orders) -> tuple[OrdinalColumn, ...]:
    """Convert {column: levels}, or texts in the command line's syntax."""
    if not isinstance(value, Mapping):
        return tuple(map(parse_ordinal, convert_names("ordinal", value)))
    if any(isinstance(levels, set | frozenset) for levels in value.values()):
        raise OptionError("unordered_levels")
    return tuple(
        OrdinalColumn(str(column), convert_names("ordinal", levels))
        for column, levels in value.items()
    )


def convert_sample_weight(sample_weight: Any, row_count: int) -> FloatArray:
    """Return each row's weight. The encoder validates the values."""
    try:
        weights = np.asarray(sample_weight, np.float64)
    except (TypeError, ValueError) as error:
        raise OptionError("sample_weight_type", reason=str(error)) from error
    if weights.ndim and weights.shape != (row_count,):
        raise OptionError("sample_weight_shape", shape=str(weights.shape), row_count=row_count)
    return np.broadcast_to(weights, row_count)
