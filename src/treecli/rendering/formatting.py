"""The number formats and class colours that all views share."""

import math
from collections.abc import Iterable

from treecli.evaluation.metrics import Interval
from treecli.i18n import N_, has_decimal_comma, localize_number, translate, translate_plural
from treecli.tree.condition_text import place_unit

UNDEFINED = N_("n/a")

# Okabe and Ito's colours for colour-blind readers, in an order that alternates dark and light, so
# that adjacent colours also differ in greyscale. Colours only repeat what the text says.
COLOURS = ("#0072b2", "#f0e442", "#d55e00", "#56b4e9", "#009e73", "#e69f00", "#cc79a7", "#999999")

_MAX_FIXED_DECIMALS, _MAX_FIXED_MAGNITUDE, _MAX_SIGNIFICANT_DIGITS = 9, 1e15, 15


def format_number(value: float, format_spec: str = ",") -> str:
    """Return a number for people. Every other function here formats its digits through this one."""
    return localize_number(format(value, format_spec))


def join_statistics(parts: Iterable[str]) -> str:
    """Join phrases that have numbers, with a separator that is not the decimal mark."""
    return ("; " if has_decimal_comma() else ", ").join(parts)


def format_percent(fraction: float | None) -> str:
    """Return a percentage with one decimal, which is 0% or 100% only if that is exact."""
    if fraction is None:
        return translate(UNDEFINED)
    return format_number(
        fraction if fraction in (0, 1) else min(max(fraction, 0.001), 0.999), ".1%"
    )


def format_decimal(value: float | None, decimals: int = 4) -> str:
    return translate(UNDEFINED) if value is None else format_number(value, f"z.{decimals}f")


def format_interval(bounds: Interval | None) -> str:
    if bounds is None:
        return ""
    return f"{format_number(100 * bounds[0], '.1f')}–{format_number(bounds[1], '.1%')}"


def _get_exponent(value: float) -> int:
    return math.floor(math.log10(abs(value)))


def format_significant(value: float, digit_count: int = 3, spread: float = 0.0) -> str:
    """Return `value` with its whole integer part and at least `digit_count` significant digits.

    Args:
        spread: The typical difference between the values that are compared. It also gets
            `digit_count` digits, so that values such as 1e9 plus noise remain distinct.
    """
    if not value or not math.isfinite(value):
        return format_number(value, "z.0f")
    exponent = _get_exponent(value)
    smallest = min(exponent, _get_exponent(spread)) if 0 < spread < math.inf else exponent
    total_digits = min(digit_count + exponent - smallest, _MAX_SIGNIFICANT_DIGITS)
    decimals = max(0, total_digits - 1 - exponent)
    if decimals > _MAX_FIXED_DECIMALS or abs(value) >= _MAX_FIXED_MAGNITUDE:
        return format_number(value, f".{total_digits}g")
    return format_number(value, f",.{0 if value == round(value) else decimals}f")


def format_exact(value: float) -> str:
    """Return a threshold with all its digits, and without grouping, as `edit --at` accepts it."""
    return format_number(int(value) if value % 1 == 0 and abs(value) < 1e16 else value, "")


def format_count(count: float) -> str:
    """Return a number of rows, or a sum of weights, which may have decimals."""
    return format_number(count) if isinstance(count, int) else format_significant(count, 4)


def format_row_count(count: float) -> str:
    return translate_plural("{count} row", "{count} rows", count).format(count=format_count(count))


def attach_unit(number: str, unit: str | None) -> str:
    """Return a formatted `number` with its % sign or currency symbol."""
    if unit == "%":
        return number + localize_number(unit)
    return place_unit(number, unit, translate("{currency}{amount}")) if unit else number


def format_quantity(value: float | None, unit: str | None = None, spread: float = 0.0) -> str:
    """Return a value or an error in a target's `unit`. `spread` is the target's deviation."""
    if value is None:
        return translate(UNDEFINED)
    return attach_unit(format_significant(value, spread=spread), unit)
