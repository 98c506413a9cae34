"""Detection of the categories that have one unmistakable order: rating scales and ranges."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise

from treecli.text import normalize_name

MIN_LEVELS = 3
_MAX_LEVELS = 100

# Levels from the lowest, separated by commas. A level is a pattern of its synonyms.
_SCALES = (
    "none|no|zero,very low|vlow|v low,low,medium low,medium|med|mid|middle|moderate|normal|average,"
    "medium high,high,very high|vhigh|v high,critical|extreme|urgent",
    "tiny|very small,small,medium|med|mid,large|big,very large|very big|extra large|huge",
    "xxs,xs,s,m,l,xl,xxl|2xl,xxxl|3xl",
    "very poor|very bad|terrible,poor|bad,fair|average,good,very good|vgood|v good,excellent",
    "none,mild,moderate,severe,very severe",
    "never,rarely|seldom,occasionally,sometimes,often|frequently,very often,usually,always",
    "strongly disagree,disagree,(somewhat|slightly) disagree,neutral|neither agree nor disagree,"
    "(somewhat|slightly) agree,agree,strongly agree",
    "very (dis|un)satisfied,(dis|un)satisfied,somewhat (dis|un)satisfied,neutral,"
    "somewhat satisfied,satisfied,very satisfied",
    "very unlikely,unlikely,neutral,likely,very likely",
    "very negative,negative,neutral,positive,very positive",
    "very easy,easy,medium|moderate|normal,hard|difficult,very hard|very difficult",
    "beginner,intermediate,advanced,expert",
    "ningun[oa]|nul[oa],muy baj[oa],baj[oa],medi[oa] baj[oa],medi[oa]|moderad[oa]|normal,"
    "medi[oa] alt[oa],alt[oa],muy alt[oa],critic[oa]|extrem[oa]|urgente",
    "muy pequen[oa],pequen[oa],median[oa]|medi[oa],grande,muy grande",
    "muy mal[oa]?|pesim[oa],mal[oa]?,regular,buen[oa]|bien,muy (buen[oa]|bien),excelente",
    "ningun[oa],leve,moderad[oa],grave|sever[oa],muy grave",
    "nunca,casi nunca|rara vez|raramente,a veces,a menudo|frecuentemente,casi siempre,siempre",
    "nada,muy poco,poco,algo,bastante,mucho",
    "(muy|totalmente) en desacuerdo,en desacuerdo,neutral|ni de acuerdo ni en desacuerdo,"
    "de acuerdo,(muy|totalmente) de acuerdo",
    "muy insatisfech[oa],insatisfech[oa],neutral,satisfech[oa],muy satisfech[oa]",
    "muy negativ[oa],negativ[oa],neutr(o|a|al),positiv[oa],muy positiv[oa]",
    "muy facil,facil,medi[oa]|normal,dificil,muy dificil",
    "principiante|basico,intermedio,avanzado,experto",
    "suspenso|insuficiente,aprobado|suficiente,bien,notable,sobresaliente",
)
# These letters alone are also codes, such as single, married and living together.
_AMBIGUOUS_LEVELS = frozenset("sml")

_NUMBER = r"[$€£]?(-?\d+(?:[.,]\d+)*k?|-?inf)(?: ?[%$€£])?"
_UNIT = r"(?: [a-z]+)?"
# In each form, the two groups are the lower and the upper bound, or are empty if there is none.
_RANGE_FORMS = (
    rf"(?:de |from |entre |between )?{_NUMBER} ?(?:-|–|\.{{2,3}}|…|to|a|y|and) ?{_NUMBER}{_UNIT}",
    rf"[(\[]{_NUMBER}(?:, ?|; ?|-){_NUMBER}[)\]]",
    rf"{_NUMBER} ?<=? ?[a-z] ?<=? ?{_NUMBER}",
    rf"()(?:<=?|≤|under|below|less than|up to|menos de|menor de|hasta) ?{_NUMBER}{_UNIT}",
    rf"(){_NUMBER}{_UNIT} (?:or less|or fewer|(?:or|and) under|o menos)",
    rf"(?:>=?|≥|over|above|more than|mas de|mayor de) ?{_NUMBER}{_UNIT}()",
    rf"{_NUMBER}(?: ?\+{_UNIT}|{_UNIT} (?:or more|(?:or|and) (?:over|above|older)|[oy] mas))()",
)


def _rank_scale_words(keys: Sequence[str]) -> list[int] | None:
    """Return the rank of each of the normalized `keys` in the first scale that has them all."""
    words = [re.sub(r"[-_\s]+", " ", key) for key in keys]
    if set(words) <= _AMBIGUOUS_LEVELS:
        return None
    for scale in _SCALES:
        # Compiling every pattern would take longer than encoding a small table.
        if all(word[:2] in scale for word in words):
            pattern = re.compile(f"({scale.replace(',', ')|(')})")
            ranks = [match.lastindex or 0 for word in words if (match := pattern.fullmatch(word))]
            if len(set(ranks)) == len(words):
                return ranks
    return None


def _parse_bound(text: str, thousands_mark: str) -> float:
    """Parse a number such as 1,500 or 30k. Return NaN if it is invalid with `thousands_mark`."""
    digits = re.sub(rf"[{thousands_mark}](?=\d{{3}}(?!\d))", "", text.removesuffix("k"))
    has_zero_group = text.lstrip("-").startswith(f"0{thousands_mark}")
    if has_zero_group or thousands_mark in digits or digits.count(".") + digits.count(",") > 1:
        return math.nan
    return float(digits.replace(",", ".")) * (1000 if text.endswith("k") else 1)


def _match_range(key: str) -> tuple[str, ...] | None:
    if match := re.fullmatch(_NUMBER, key):
        return match[1], match[1]
    return next(
        (match.groups() for form in _RANGE_FORMS if (match := re.fullmatch(form, key))), None
    )


def _parse_ranges(keys: Sequence[str]) -> list[tuple[float, float]] | None:
    """Return the bounds of each of `keys`, if they are disjoint ranges with the same unit."""
    if not all(re.search(r"\d", key) for key in keys):
        return None
    bounds = [bound for key in keys if (bound := _match_range(key))]
    if len(bounds) < len(keys) or all(low == high for low, high in bounds):
        return None
    units = {
        word.removesuffix("s").removesuffix("e")
        for key in keys
        for word in re.findall(r"[\d+k] (?!(?:to|a|y|o|or|and)\b)([a-z]+)", key)
    }
    if len(units) > 1:
        return None
    # Where both styles are valid, as in 500-999 and 1.000-1.999, the mark separates thousands.
    for mark in ".," if "." in "".join(keys) else ",.":
        ranges = [
            (_parse_bound(low or "-inf", mark), _parse_bound(high or "inf", mark))
            for low, high in bounds
        ]
        if all(low <= high for low, high in ranges) and all(
            first[1] <= second[0] and first != second for first, second in pairwise(sorted(ranges))
        ):
            return ranges
    return None


def detect_order(values: Sequence[str]) -> tuple[str, ...]:
    """Return `values` from the lowest if all are levels of one scale, and otherwise nothing."""
    if not MIN_LEVELS <= len(values) <= _MAX_LEVELS:
        return ()
    keys = [normalize_name(value) for value in values]
    ranks = _parse_ranges(keys) or _rank_scale_words(keys)
    return tuple(value for _, value in sorted(zip(ranks, values, strict=True))) if ranks else ()
