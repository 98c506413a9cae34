"""The view of `compare`."""

from collections.abc import Iterator
from pathlib import Path

from treecli.evaluation.metrics import ClassificationMetrics
from treecli.evaluation.report import describe_weighting
from treecli.evaluation.results import ComparedModel, Comparison
from treecli.i18n import translate, translate_plural
from treecli.messages import Message, localize_message
from treecli.rendering.formatting import format_count, format_number, format_percent
from treecli.rendering.localized_conditions import LocalizedFormatter
from treecli.rendering.metric_text import (
    MetricFormatter,
    format_sentences,
    get_metric_label,
)
from treecli.rendering.report_blocks import (
    Block,
    Callout,
    Heading,
    Headline,
    Paragraph,
    Table,
    View,
    list_callouts,
)
from treecli.rendering.report_text import format_title

_MAX_LISTED_TRANSITIONS = 10
_MAX_LISTED_RULES = 8


def _describe_method(comparison: Comparison) -> list[Message]:
    paths = [Path(model.name) for model in (comparison.baseline, comparison.candidate)]
    names = [path.name for path in paths]
    if names[0] == names[1]:
        names = [str(Path(*path.parts[-2:])) for path in paths]
    method = Message("method_comparison", baseline=names[0], candidate=names[1])
    return [
        method,
        *describe_weighting(comparison.weighting, comparison.baseline.metrics.sample_size),
    ]


def _iterate_metric_blocks(comparison: Comparison, formatter: MetricFormatter) -> Iterator[Block]:
    name, models = comparison.metric, (comparison.baseline, comparison.candidate)
    label = get_metric_label(name.metric, name.class_name)
    if comparison.interval is None:
        context = translate("(no interval)")
    else:
        low, high = (
            formatter.format_difference(name.metric, bound) for bound in comparison.interval
        )
        context = translate("(95% interval {low} to {high}): no difference beyond chance")
        if comparison.is_worse:
            context = translate("(95% interval {low} to {high}): the candidate is worse")
        elif comparison.is_better:
            context = translate("(95% interval {low} to {high}): the candidate is better")
        context = context.format(low=low, high=high)
    difference = formatter.format_difference(name.metric, comparison.difference)
    headline = translate("{metric}: a difference of {difference}")
    yield Headline(headline.format(metric=label, difference=difference), context)

    def format_row(metric: str, label: str, first: float | None, second: float | None) -> list[str]:
        difference = None if first is None or second is None else second - first
        values = (formatter.format_metric(metric, value) for value in (first, second))
        return [label, *values, formatter.format_difference(metric, difference)]

    rows = [
        [
            translate("Metric"),
            translate("Baseline"),
            translate("Candidate"),
            translate("Difference"),
        ]
    ]
    if name.class_name is not None:
        rows.append(format_row(name.metric, label, *(model.value for model in models)))
    first, second = (model.metrics.get_values() for model in models)
    rows += [format_row(key, get_metric_label(key), first[key], second[key]) for key in first]
    sizes = [model.leaf_count for model in models]
    rows.append(
        [translate("Leaves"), *map(format_count, sizes), format_number(sizes[1] - sizes[0], "+,")]
    )
    yield Table(rows, "<>>>")


def _iterate_change_blocks(comparison: Comparison, formatter: MetricFormatter) -> Iterator[Block]:
    yield Heading(translate("Changed predictions"))
    count, metrics = comparison.changed_count, comparison.baseline.metrics
    if not count:
        yield Paragraph(translate("The two models give the same prediction for every row."))
        return
    template = translate_plural(
        "{count} row ({fraction}) changes: {improved} for the better, {worsened} for the worse.",
        "{count} rows ({fraction}) change: {improved} for the better, {worsened} for the worse.",
        count,
    )
    yield Paragraph(
        template.format(
            count=format_count(count),
            fraction=format_percent(count / metrics.row_count),
            improved=format_count(comparison.improved_count),
            worsened=format_count(comparison.worsened_count),
        )
    )
    models = [translate("Baseline"), translate("Candidate")]
    if transitions := comparison.transitions[:_MAX_LISTED_TRANSITIONS]:
        header = [*models, translate("Rows"), translate("Was correct"), translate("Is correct")]
        rows = [[*entry[:2], *map(format_count, entry[2:])] for entry in transitions]
        yield Table([header, *rows], "<<>>>")
    if comparison.changed_rows:
        rows = [
            [str(row.line), *map(formatter.format_output, row[1:])]
            for row in comparison.changed_rows
        ]
        alignments = "><<<" if isinstance(metrics, ClassificationMetrics) else ">>>>"
        yield Table(
            [[translate("Line"), translate("Actual"), *models], *rows], alignments, is_private=True
        )


def _iterate_rule_blocks(
    title: str, model: ComparedModel, formatter: MetricFormatter
) -> Iterator[Block]:
    if not model.rules:
        return
    yield Heading(
        title.format(count=format_count(len(model.rules)), total=format_count(model.leaf_count))
    )
    conditions = LocalizedFormatter()
    rows = [
        [
            translate("Node"),
            translate("Rows"),
            translate("Changed"),
            translate("Prediction"),
            translate("Rule"),
        ]
    ]
    for rule, row_count, changed_count in model.rules[:_MAX_LISTED_RULES]:
        node = rule.node
        rows.append(
            [
                str(node.id),
                format_count(row_count),
                format_count(changed_count),
                formatter.format_output(node.class_name if node.value is None else node.value),
                conditions.format_rule(rule),
            ]
        )
    yield Table(rows, ">>><<", optional_columns=(0, 1), wraps_last_column=True)
    if (count := len(model.rules) - _MAX_LISTED_RULES) > 0:
        template = translate_plural(
            "--json lists {count} more rule.", "--json lists {count} more rules.", count
        )
        yield Paragraph(template.format(count=format_count(count)), True)


def build_comparison_view(comparison: Comparison) -> View:
    baseline, candidate = comparison.baseline, comparison.candidate
    formatter = MetricFormatter.from_metrics(baseline.metrics, comparison.unit)
    blocks = [
        *_iterate_metric_blocks(comparison, formatter),
        *_iterate_change_blocks(comparison, formatter),
        *_iterate_rule_blocks(
            translate("Rules only in the baseline: {count} of {total}"), baseline, formatter
        ),
        *_iterate_rule_blocks(
            translate("Rules only in the candidate: {count} of {total}"), candidate, formatter
        ),
    ]
    if not (baseline.rules or candidate.rules):
        blocks.append(Paragraph(translate("They have the same rules.")))
    callouts = list_callouts(comparison.warnings)
    if comparison.has_gate:
        result = localize_message(comparison.describe_result())
        callouts.append(Callout("passed" if comparison.is_passed else "missed", result))
    return View(
        format_title(comparison.target, comparison.table_name, baseline.metrics.row_count),
        format_sentences(_describe_method(comparison)),
        blocks,
        callouts,
    )
