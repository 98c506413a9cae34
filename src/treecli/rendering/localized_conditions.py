"""Conditions, rules and stored branch labels in the current language."""

import re

from treecli.i18n import translate
from treecli.rendering.formatting import attach_unit, format_exact
from treecli.schema import Attribute
from treecli.tree.condition_text import (
    HAS_VALUE_LABEL,
    MISSING_LABEL,
    OR_MISSING_TEMPLATE,
    ConditionFormatter,
)

_DECIMAL_NUMBER = re.compile(r"\d+\.\d+(?:e[-+]\d+)?")


class LocalizedFormatter(ConditionFormatter):
    def translate_template(self, template: str) -> str:
        return translate(template)

    def format_amount(self, number: float, unit: str | None) -> str:
        amount = attach_unit(format_exact(number), unit)
        return amount.replace("\xa0", " ") if self.ascii_operators else amount


def localize_branch_label(label: str, attribute: Attribute | None) -> str:
    """Return a `GainBranch.label`, which is in the fixed notation of `ConditionFormatter`."""
    if label == MISSING_LABEL or (label == HAS_VALUE_LABEL and attribute and not attribute.values):
        return translate(label)
    suffix = OR_MISSING_TEMPLATE.format(test="")
    test = label.removesuffix(suffix)
    if attribute and attribute.kind == "numeric":
        test = _DECIMAL_NUMBER.sub(lambda match: format_exact(float(match[0])), test)
    return translate(OR_MISSING_TEMPLATE).format(test=test) if label.endswith(suffix) else test
