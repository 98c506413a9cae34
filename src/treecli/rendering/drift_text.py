"""The view of `drift`."""

from collections.abc import Iterator
from pathlib import Path

from treecli.evaluation.report import describe_weighting
from treecli.evaluation.results import DriftReport
from treecli.i18n import translate
from treecli.messages import Message
from treecli.rendering.formatting import format_decimal, format_percent, format_row_count
from treecli.rendering.localized_conditions import LocalizedFormatter
from treecli.rendering.metric_text import format_sentences
from treecli.rendering.report_blocks import (
    Block,
    Heading,
    Headline,
    Paragraph,
    Status,
    Table,
    View,
    list_callouts,
)

# The conventional limits of a moderate and of a large shift.
_MODERATE_PSI, _LARGE_PSI = 0.1, 0.25
_MAX_LISTED_LEAVES, _MIN_LISTED_SHIFT = 5, 0.001


def _describe_method(report: DriftReport) -> list[Message]:
    method = Message("method_drift", model=Path(report.model_name).name)
    return [method, *describe_weighting(report.weighting, report.sample_size)]


def _describe_largest(report: DriftReport) -> Headline:
    psi = report.max_psi
    name = next((name for name, entry in report.attributes.items() if entry.psi == psi), None)
    if psi is None:
        context = ""
    elif psi < _MODERATE_PSI:
        context = translate("(under {moderate}: stable)")
    elif psi < _LARGE_PSI:
        context = translate("(from {moderate} to {large}: a moderate shift)")
    else:
        context = translate("(over {large}: a large shift)")
    metric = translate("Largest PSI {value}")
    if psi:
        metric = (
            translate("Largest PSI {value}, between the leaves")
            if name is None
            else translate("Largest PSI {value}, in {name}")
        )
    return Headline(
        metric.format(value=format_decimal(psi, 3), name=name),
        context.format(
            moderate=format_decimal(_MODERATE_PSI, 1), large=format_decimal(_LARGE_PSI, 2)
        ),
    )


def _build_attribute_table(report: DriftReport) -> Table:
    rows = [
        [
            translate("Attribute"),
            translate("PSI"),
            translate("Missing"),
            translate("(in training)"),
            translate("Unseen"),
            translate("Out of range"),
        ]
    ]
    statuses: dict[int, Status] = {}
    for name, entry in report.attributes.items():
        if entry.psi is not None and entry.psi >= _MODERATE_PSI:
            statuses[len(rows)] = "missed" if entry.psi >= _LARGE_PSI else "warning"
        fractions = (
            entry.missing_fraction,
            entry.training_missing_fraction,
            entry.unseen_fraction,
            entry.out_of_range_fraction,
        )
        rows.append([name, format_decimal(entry.psi, 3), *map(format_percent, fractions)])
    return Table(rows, "<>>>>>", (3,), statuses)


def _iterate_blocks(report: DriftReport) -> Iterator[Block]:
    yield _describe_largest(report)
    if report.attributes:
        yield Heading(translate("Tested attributes"))
        yield _build_attribute_table(report)
    else:
        yield Paragraph(translate("The tree tests no attribute."))
    shifts = [
        leaf
        for leaf in report.leaves
        if abs(leaf.fraction - leaf.training_fraction) >= _MIN_LISTED_SHIFT
    ]
    if shifts:
        title = translate("The largest shifts between leaves: PSI {value}")
        yield Heading(title.format(value=format_decimal(report.leaf_psi, 3)))
        conditions = LocalizedFormatter()
        header = [
            translate("Node"),
            translate("Training"),
            translate("This table"),
            translate("Rule"),
        ]
        rows = [
            [str(rule.node.id), *map(format_percent, fractions), conditions.format_rule(rule)]
            for rule, *fractions in shifts[:_MAX_LISTED_LEAVES]
        ]
        yield Table([header, *rows], ">>><", wraps_last_column=True)
    elif len(report.leaves) > 1:
        yield Paragraph(translate("The leaves have the same fractions of the rows as in training."))


def build_drift_view(report: DriftReport) -> View:
    return View(
        translate("Drift in {table}: {rows}").format(
            table=Path(report.table_name).name, rows=format_row_count(report.row_count)
        ),
        format_sentences(_describe_method(report)),
        list(_iterate_blocks(report)),
        list_callouts(report.warnings, report.gates),
    )
