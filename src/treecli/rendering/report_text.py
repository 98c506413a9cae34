"""The view of a report from `cv` or `report`."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import fmean

from msgspec import structs

from treecli.evaluation.metrics import ClassificationMetrics, ConfusionMatrix, RegressionMetrics
from treecli.evaluation.report import Lift, RegressionDetails, Report, SizeCurve, Tradeoff
from treecli.i18n import N_, translate, translate_plural
from treecli.rendering.formatting import (
    format_count,
    format_decimal,
    format_interval,
    format_number,
    format_percent,
    format_row_count,
)
from treecli.rendering.metric_text import (
    MetricFormatter,
    format_percent_tick,
    format_sentences,
    get_metric_label,
)
from treecli.rendering.report_blocks import (
    Axis,
    Block,
    Command,
    Heading,
    Headline,
    Matrix,
    Paragraph,
    Plot,
    Status,
    Table,
    View,
    build_axis,
    list_callouts,
)
from treecli.schema import sort_labels
from treecli.text import quote_argument

_NO_PREDICTION = N_("(empty)")
# From this many classes, errors are hard to find in the matrix, so the most frequent are listed.
_MIN_CLASSES_FOR_ERRORS = 6
_MAX_LISTED_ERRORS = 10


def _list_class_results(report: Report) -> Table:
    header = [translate("Line"), "", translate("Actual"), translate("Predicted")]
    rows = [[*header, translate("Row") if report.row_cells else ""]]
    statuses: dict[int, Status] = {}
    for result in report.row_results:
        statuses[len(rows)] = "passed" if result.is_correct else "missed"
        rows.append(
            [
                str(result.line),
                "✓" if result.is_correct else "✗",
                str(result.actual),
                str(result.predicted) or translate(_NO_PREDICTION),
                report.row_cells.get(result.line, ""),
            ]
        )
    return Table(rows, "><<<<", statuses=statuses, is_private=True)


def _list_value_results(report: Report, formatter: MetricFormatter) -> Table:
    header = [translate("Line"), translate("Actual"), translate("Predicted"), translate("Error")]
    rows = [[*header, translate("Row") if report.row_cells else ""]]
    rows += [
        [
            str(result.line),
            *map(formatter.format_output, (result.actual, result.predicted)),
            formatter.format_difference("mae", float(result.predicted) - float(result.actual)),
            report.row_cells.get(result.line, ""),
        ]
        for result in report.row_results
    ]
    return Table(rows, ">>>><", is_private=True)


def _build_matrix(confusion: ConfusionMatrix) -> Matrix:
    classes = sort_labels(confusion.classes)
    indices = {name: index for index, name in enumerate(confusion.classes)}
    rows = [(name, confusion.counts[indices[name]]) for name in classes]
    if any(confusion.unpredicted_counts):
        label = translate(_NO_PREDICTION)
        while label in classes:
            label = f"({label})"
        rows.append((label, confusion.unpredicted_counts))
    template = translate_plural(
        "Confusion matrix", "Confusion matrix, summed over {count} repeats", confusion.repeat_count
    )
    return Matrix(
        template.format(count=format_count(confusion.repeat_count)),
        classes,
        [(label, [counts[indices[name]] for name in classes]) for label, counts in rows],
    )


def _describe_accuracy(metrics: ClassificationMetrics) -> Headline:
    confusion, weighted = metrics.confusion, metrics.weighted
    template = translate("(95% interval {interval}); baseline {baseline}, always {name}")
    if weighted:
        template = translate(
            "(95% interval {interval}); with the class weights {weighted}, baseline {baseline}, "
            "always {name}"
        )
    scores = weighted or confusion
    return Headline(
        translate("Accuracy {value}").format(value=format_percent(confusion.accuracy)),
        template.format(
            interval=format_interval(confusion.accuracy_interval),
            weighted=format_percent(scores.accuracy),
            baseline=format_percent(scores.baseline_accuracy),
            name=scores.baseline_class,
        ),
    )


def _build_class_table(confusion: ConfusionMatrix) -> Table:
    recall, precision, f1 = map(get_metric_label, ("recall", "precision", "f1"))
    level = format_number(0.95, ".0%")
    rows = [[translate("Class"), translate("Rows"), recall, level, precision, level, f1]]
    for name in sort_labels(confusion.classes):
        metrics = confusion.per_class[name]
        rows.append(
            [
                name,
                format_count(metrics.row_count),
                format_percent(metrics.recall),
                format_interval(metrics.recall_interval),
                format_percent(metrics.precision),
                format_interval(metrics.precision_interval),
                format_decimal(metrics.f1, 3),
            ]
        )
    return Table(rows, "<>>>>>>", optional_columns=(3, 5))


def _iterate_classification_blocks(
    report: Report, metrics: ClassificationMetrics, formatter: MetricFormatter
) -> Iterator[Block]:
    confusion = metrics.confusion
    if report.row_results:
        yield _list_class_results(report)
    yield _build_matrix(confusion)
    errors = confusion.find_top_errors(_MAX_LISTED_ERRORS)
    if errors and len(confusion.classes) >= _MIN_CLASSES_FOR_ERRORS:
        yield Heading(translate("The most frequent errors"))
        header = [translate("Predicted"), translate("Actual"), translate("Rows")]
        rows = [[error.predicted, error.actual, format_count(error.row_count)] for error in errors]
        yield Table([header, *rows], "<<>")
    yield _describe_accuracy(metrics)
    if cost := metrics.cost:
        yield Headline(
            translate("Cost {value}").format(value=formatter.format_metric("cost", cost.cost)),
            translate("a row; the cheapest constant costs {baseline}, always {name}").format(
                baseline=formatter.format_metric("cost", cost.baseline_cost),
                name=cost.baseline_class,
            ),
        )
    yield Heading(translate("Classes"))
    yield _build_class_table(confusion)
    texts = {
        name: formatter.format_metric(name, value) for name, value in metrics.get_values().items()
    }
    yield Paragraph(
        translate(
            "Balanced accuracy {balanced_accuracy}, kappa {kappa}, macro F1 {macro_f1}."
        ).format(**texts)
    )
    if metrics.brier is not None:
        yield Paragraph(translate("Brier score {brier}, ROC AUC {roc_auc}.").format(**texts))


def _iterate_regression_blocks(
    report: Report,
    metrics: RegressionMetrics,
    details: RegressionDetails,
    formatter: MetricFormatter,
) -> Iterator[Block]:
    texts = {
        name: formatter.format_metric(name, value) for name, value in metrics.get_values().items()
    }
    yield Headline(
        translate("R² {r2}, RMSE {rmse}, MAE {mae}").format(**texts),
        translate("(always the mean, {mean}: R² {r2}, RMSE {rmse}, MAE {mae})").format(
            mean=formatter.format_output(metrics.target.mean),
            r2=format_decimal(None if metrics.r2 is None else 0, 0),
            rmse=formatter.format_metric("rmse", metrics.target.deviation),
            mae=formatter.format_metric("mae", details.baseline_mae),
        ),
    )
    if report.row_results:
        yield _list_value_results(report, formatter)
    yield Heading(translate("Predicted against actual"))
    values = [value for *point, _ in details.cells for value in point]
    axis = build_axis(translate("actual"), values, partial(formatter.format_tick, None))
    yield Plot(
        "scatter",
        axis,
        axis._replace(label=translate("predicted")),
        cells=details.cells,
        diagonal=translate("a perfect prediction"),
    )


def _iterate_fold_blocks(report: Report, formatter: MetricFormatter) -> Iterator[Block]:
    metric = "rmse" if report.regression else "accuracy"
    if spread := report.fold_spread:
        template = (
            translate(
                "Folds: RMSE {low} to {high}, deviation {deviation}; {leaves} leaves on average."
            )
            if report.regression
            else translate(
                "Folds: accuracy {low} to {high}, deviation {deviation}; {leaves} leaves on "
                "average."
            )
        )
        yield Paragraph(
            template.format(
                low=formatter.format_metric(metric, spread.minimum),
                high=formatter.format_metric(metric, spread.maximum),
                deviation=formatter.format_difference(metric, spread.standard_deviation, ""),
                leaves=format_number(fmean(fold.leaf_count for fold in report.folds), ",.1f"),
            )
        )
    rows = [
        [
            *fold.period,
            format_count(fold.row_count),
            formatter.format_metric(metric, fold.values[metric]),
        ]
        for fold in report.folds
        if fold.period
    ]
    if rows:
        yield Heading(translate("Each period, predicted from the earlier ones"))
        header = [translate("From"), translate("To"), translate("Rows"), get_metric_label(metric)]
        yield Table([header, *rows], "<<>>")


def _iterate_size_blocks(curve: SizeCurve, formatter: MetricFormatter) -> Iterator[Block]:
    metric, suggested = curve.metric, curve.suggested
    others = ("r2", "mae") if metric == "rmse" else ("brier", "roc_auc")
    header = [translate("Leaf limit"), translate("Leaves"), get_metric_label(metric)]
    rows = [[*header, translate("Std. error"), *map(get_metric_label, others), ""]]
    for point in curve.points:
        values = point.metrics.get_values()
        mark = translate("best") if point is curve.best else ""
        rows.append(
            [
                format_count(point.max_leaves),
                format_number(point.mean_leaf_count, ",.1f"),
                formatter.format_metric(metric, point.value),
                formatter.format_difference(metric, point.standard_error, ""),
                *(formatter.format_metric(name, values[name]) for name in others),
                translate("suggested") if point is suggested else mark,
            ]
        )
    yield Heading(translate("Held-out metrics by the number of leaves"))
    yield Table(rows, ">>>>>><", (4, 5), {curve.points.index(suggested) + 1: "passed"})
    if len(curve.points) > 1:
        ticks = [
            (math.log(point.max_leaves), format_count(point.max_leaves)) for point in curve.points
        ]
        scores = [point.value for point in curve.points]
        yield Plot(
            "sizes",
            Axis(translate("leaf limit"), ticks[0][0], ticks[-1][0], ticks),
            build_axis(get_metric_label(metric), scores, partial(formatter.format_tick, metric)),
            line=[(tick[0], score) for tick, score in zip(ticks, scores, strict=True)],
            marker=((math.log(suggested.max_leaves), suggested.value), translate("suggested")),
        )
    template = translate_plural(
        "The smallest tree within one standard error of the best has {count} leaf. To train it, "
        "with the same table and options:",
        "The smallest tree within one standard error of the best has at most {count} leaves. To "
        "train it, with the same table and options:",
        suggested.max_leaves,
    )
    yield Paragraph(template.format(count=format_count(suggested.max_leaves)))
    yield Command(f"treecli train --max-leaves {suggested.max_leaves}")


def _iterate_lift_blocks(lift: Lift) -> Iterator[Block]:
    yield Heading(translate("Cumulative gains and lift for {name}").format(name=lift.class_name))
    recall, precision = map(get_metric_label, ("recall", "precision"))
    rows = [
        [
            format_number(point.row_fraction, ".0%"),
            format_percent(point.recall),
            format_percent(point.precision),
            format_decimal(point.lift, 2),
        ]
        for point in lift.points
    ]
    yield Table([[translate("Top rows"), recall, precision, translate("Lift")], *rows], ">>>>")
    if line := [
        (point.row_fraction, point.recall) for point in lift.points if point.recall is not None
    ]:
        yield Plot(
            "gains",
            build_axis(translate("rows, by descending probability"), (0, 1), format_percent_tick),
            build_axis(translate("recall"), (0, 1), format_percent_tick),
            line=[(0, 0), *line],
            diagonal=translate("rows in random order"),
        )


def _iterate_tradeoff_blocks(tradeoff: Tradeoff, confusion: ConfusionMatrix) -> Iterator[Block]:
    name, metrics = tradeoff.class_name, confusion.per_class[tradeoff.class_name]
    yield Heading(
        translate("Precision against recall for {name}, on held-out rows").format(name=name)
    )
    rows = [
        [format_percent(point.precision), format_percent(point.recall)]
        for point in tradeoff.select_pareto_points()
    ]
    yield Table([list(map(get_metric_label, ("precision", "recall"))), *rows], ">>")
    line, marker = [(point.recall, point.precision) for point in tradeoff.points], None
    if metrics.recall is not None and metrics.precision is not None:
        marker = (metrics.recall, metrics.precision), translate("current operating point")
    precisions = [0.9, 1, metrics.precision or 1, *(precision for _, precision in line)]
    yield Plot(
        "curve",
        build_axis(translate("recall"), (0, 1), format_percent_tick),
        build_axis(translate("precision"), precisions, format_percent_tick),
        line=[(0, line[0][1]), *line],
        marker=marker,
    )
    if histograms := tradeoff.histograms:
        yield Heading(translate("Rows by {attribute}").format(attribute=histograms.attribute))
        positives, negatives = histograms.counts.values()
        if len(confusion.classes) != 2:
            other_name = translate("not {name}").format(name=name)
            histograms = structs.replace(
                histograms, counts={name: positives, other_name: negatives}
            )
        yield histograms
    if tradeoff.reachable_precision:
        aim = quote_argument(f"precision:{name}={tradeoff.reachable_precision:g}")
        yield Paragraph(
            translate("To train for a point on the curve, with the same table and options:"), True
        )
        yield Command(f"treecli train --aim {aim}")


def format_title(target: str, table_name: str, row_count: float) -> str:
    return translate("{target} in {table}: {rows}").format(
        target=target, table=Path(table_name).name, rows=format_row_count(row_count)
    )


def build_report_view(report: Report) -> View:
    metrics, details = report.metrics, report.regression
    formatter = MetricFormatter.from_metrics(metrics, details.unit if details else None)
    blocks: list[Block] = []
    if isinstance(metrics, ClassificationMetrics):
        blocks += _iterate_classification_blocks(report, metrics, formatter)
    elif details:
        blocks += _iterate_regression_blocks(report, metrics, details, formatter)
    blocks += _iterate_fold_blocks(report, formatter)
    if report.sizes:
        blocks += _iterate_size_blocks(report.sizes, formatter)
    if report.lift:
        blocks += _iterate_lift_blocks(report.lift)
    if report.tradeoff and isinstance(metrics, ClassificationMetrics):
        blocks += _iterate_tradeoff_blocks(report.tradeoff, metrics.confusion)
    return View(
        format_title(report.target, report.table_name, metrics.row_count),
        format_sentences(report.method_sentences),
        blocks,
        list_callouts(report.warnings, report.gates),
    )
