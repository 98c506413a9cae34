"""The JSON that `--json` prints and `--save` writes. Scripts rely on these keys."""

import json
from collections.abc import Callable, Iterable

import msgspec

from treecli.messages import Message, render_message
from treecli.model.summary import ModelSummary
from treecli.rendering.tree_text import get_baseline
from treecli.schema import IGNORE_REASON_MESSAGES
from treecli.text import escape_json
from treecli.tree.condition_text import ConditionFormatter
from treecli.tree.conditions import Rule, iterate_rules
from treecli.tree.structure import Node
lazy from treecli.evaluation.gates import Gate
lazy from treecli.evaluation.metrics import ClassificationMetrics, RegressionMetrics
lazy from treecli.evaluation.report import (
    FoldResult,
    RegressionDetails,
    Report,
    SizeCurve,
    Weighting,
)
lazy from treecli.evaluation.results import ComparedModel, Comparison, DriftReport

type JsonObject = dict[str, object]


def encode_json(document: JsonObject, encoding: str = "utf-8") -> str:
    """Return JSON that is valid on a stream of this `encoding`, with control characters escaped."""
    text = json.dumps(msgspec.to_builtins(document), ensure_ascii=False, allow_nan=False)
    return escape_json(text, ascii_only=encoding.lower() != "utf-8") + "\n"


def serialize_summary(summary: ModelSummary) -> JsonObject:
    model, tree = summary.model, summary.model.tree
    document: JsonObject = {
        "data": summary.table_name,
        "target": tree.target,
        "task": tree.task,
        "rows": tree.nodes[0].row_count if tree.has_counts else None,
        "classes": tree.classes,
        "algorithm": model.document.algorithm,
        "criterion": model.hyperparameters.criterion,
        "attributes": {
            name: "ordinal" if attribute.order else attribute.kind
            for name, attribute in tree.attributes.items()
        },
        "ignored": {
            name: render_message(IGNORE_REASON_MESSAGES[code])
            for name, code in model.document.ignored.items()
        },
        "leaves": tree.leaf_count,
        "depth": tree.depth,
        "training_accuracy": tree.training_accuracy,
        "baseline_accuracy": get_baseline(tree)[1]
        if tree.classes and tree.nodes[0].row_count
        else None,
        "edited": model.is_edited,
        "importance": tree.importance if tree.has_counts else None,
        "gains": summary.gain_tables,
        "notes": list(map(render_message, summary.notes)),
    }
    if tree.task == "regression":
        moments = tree.nodes[0].moments
        document |= {
            "training_r2": tree.training_r2,
            "training_rmse": tree.training_rmse,
            "baseline_rmse": moments.deviation if moments else None,
            "unit": tree.target_unit,
        }
    if (options := model.read_options).weight_kind:
        document |= {"weight": options.weight, "weight_kind": options.weight_kind}
    if costs := model.document.options.cost:
        document["costs"] = costs
    if result := summary.operating_point:
        document["aim"] = msgspec.to_builtins(result.point) | {
            "reached": result.constrained,
            "without": result.unconstrained,
        }
    return document


def _serialize_prediction(node: Node) -> JsonObject:
    return {"class": node.class_name} if node.value is None else {"value": node.value}


def _create_rule_serializer() -> Callable[[Rule], JsonObject]:
    formatter = ConditionFormatter(with_fallbacks=True, max_values=None)
    return lambda rule: {
        "node": rule.node.id,
        "conditions": formatter.format_conditions(rule),
        **_serialize_prediction(rule.node),
    }


def serialize_subtree(
    summary: ModelSummary, root_id: int, max_depth: int | None, with_rules: bool
) -> JsonObject:
    """Return the summary with the nodes of a subtree, and optionally its rules."""
    tree, document = summary.model.tree, serialize_summary(summary)
    document["nodes"] = tree.get_subtree(root_id, max_depth)
    if with_rules:
        serialize_rule = _create_rule_serializer()
        document["rules"] = [
            serialize_rule(rule)
            | {"rows": rule.node.row_count if tree.has_counts else None}
            | (
                {"share": rule.node.class_fraction}
                if tree.classes
                else {"deviation": rule.node.moments.deviation if rule.node.moments else None}
            )
            for rule in iterate_rules(tree, root_id, max_depth)
        ]
    return document


def _serialize_gates(gates: Iterable[Gate]) -> list[JsonObject]:
    return [
        {"metric": gate.name, "limit": gate.limit, "value": gate.value, "passed": gate.is_passed}
        | ({"absent_classes": gate.absent_classes} if gate.absent_classes else {})
        for gate in gates
    ]


def _render_messages(messages: Iterable[Message]) -> list[str]:
    return list(map(render_message, messages))


def _serialize_sample(
    row_count: float, sample_size: float, weighting: Weighting | None
) -> JsonObject:
    is_sampled = weighting and weighting.kind == "sampling"
    return {"rows": row_count} | ({"effective_rows": sample_size} if is_sampled else {})


def _serialize_classification(metrics: ClassificationMetrics) -> JsonObject:
    confusion = metrics.confusion
    matrix: JsonObject = {"rows": "predicted", "columns": "actual", "counts": confusion.counts}
    if any(confusion.unpredicted_counts):
        matrix["unpredicted"] = confusion.unpredicted_counts
    baseline = {"class": confusion.baseline_class, "accuracy": confusion.baseline_accuracy}
    if cost := metrics.cost:
        baseline |= {"cost": cost.baseline_cost, "cost_class": cost.baseline_class}
    document: JsonObject = {
        "task": "classification",
        "classes": confusion.classes,
        "confusion": matrix,
        **metrics.get_values(),
        "accuracy_interval": confusion.accuracy_interval,
        "baseline": baseline,
        "per_class": confusion.per_class,
    }
    if weighted := metrics.weighted:
        document["weighted"] = {
            "accuracy": weighted.accuracy,
            "accuracy_interval": weighted.accuracy_interval,
            "baseline": {"class": weighted.baseline_class, "accuracy": weighted.baseline_accuracy},
        }
    return document


def _serialize_regression(metrics: RegressionMetrics, details: RegressionDetails) -> JsonObject:
    baseline = {
        "value": metrics.target.mean,
        "r2": None if metrics.r2 is None else 0.0,
        "rmse": metrics.target.deviation,
        "mae": details.baseline_mae,
    }
    return {"task": "regression", **metrics.get_values(), "baseline": baseline}


def _serialize_fold(fold: FoldResult) -> JsonObject:
    period = {"from": fold.period[0], "to": fold.period[1]} if fold.period else {}
    return {
        "repeat": fold.repeat,
        "fold": fold.fold,
        "rows": fold.row_count,
        **fold.values,
        "leaves": fold.leaf_count,
        **period,
    }


def _serialize_sizes(curve: SizeCurve) -> JsonObject:
    points = [
        {
            "max_leaves": point.max_leaves,
            "leaves": point.mean_leaf_count,
            **point.metrics.get_values(),
            curve.metric: point.value,
            "standard_error": point.standard_error,
        }
        for point in curve.points
    ]
    return {
        "sizes": points,
        "size_metric": curve.metric,
        "best_max_leaves": curve.best.max_leaves,
        "suggested_max_leaves": curve.suggested.max_leaves,
    }


def serialize_report(report: Report, with_rows: bool) -> JsonObject:
    metrics = report.metrics
    document: JsonObject = {
        "data": report.table_name,
        "target": report.target,
        "mode": report.mode,
        "method": " ".join(_render_messages(report.method_sentences)),
        **_serialize_sample(metrics.row_count, metrics.sample_size, report.weighting),
    }
    if isinstance(metrics, ClassificationMetrics):
        document |= _serialize_classification(metrics)
    elif report.regression:
        document |= _serialize_regression(metrics, report.regression)
    document["gates"] = _serialize_gates(report.gates)
    document["notes"] = _render_messages([*report.warnings, *report.notes])
    if report.mode == "cv":
        document |= {
            "repeats": report.folds[-1].repeat,
            "folds": list(map(_serialize_fold, report.folds)),
            "fold_spread": report.fold_spread,
        }
    if report.sizes:
        document |= _serialize_sizes(report.sizes)
    if lift := report.lift:
        document |= {"lift": lift.points, "lift_class": lift.class_name}
    if tradeoff := report.tradeoff:
        document["tradeoff"] = {
            "class": tradeoff.class_name,
            "points": tradeoff.points,
            "histograms": tradeoff.histograms,
        }
    if with_rows:
        document["marks"] = [
            {"line": row.line, "actual": row.actual, "predicted": row.predicted}
            | ({} if report.regression else {"right": row.is_correct})
            for row in report.row_results
        ]
    return document


def _serialize_compared_model(model: ComparedModel) -> JsonObject:
    serialize_rule = _create_rule_serializer()
    rules = [
        serialize_rule(rule) | {"rows": row_count, "changed_rows": changed_count}
        for rule, row_count, changed_count in model.rules
    ]
    return {
        "model": model.name,
        "leaves": model.leaf_count,
        **model.metrics.get_values(),
        "own_rules": rules,
    }


def serialize_comparison(comparison: Comparison, with_rows: bool) -> JsonObject:
    baseline, candidate, name = comparison.baseline, comparison.candidate, comparison.metric.name
    metrics = baseline.metrics
    gate = {
        "metric": name,
        "limit": 0,
        "value": comparison.difference,
        "passed": comparison.is_passed,
    }
    keys = "baseline", "candidate", "rows", "baseline_correct", "candidate_correct"
    document: JsonObject = {
        "data": comparison.table_name,
        "target": comparison.target,
        "task": "classification" if isinstance(metrics, ClassificationMetrics) else "regression",
        **_serialize_sample(metrics.row_count, metrics.sample_size, comparison.weighting),
        "metric": name,
        "baseline": baseline.value,
        "candidate": candidate.value,
        "difference": comparison.difference,
        "difference_interval": comparison.interval,
        "changed_rows": comparison.changed_count,
        "improved_rows": comparison.improved_count,
        "worsened_rows": comparison.worsened_count,
        "transitions": [dict(zip(keys, entry, strict=True)) for entry in comparison.transitions],
        "models": {
            "baseline": _serialize_compared_model(baseline),
            "candidate": _serialize_compared_model(candidate),
        },
        "gates": [gate] if comparison.has_gate else [],
        "notes": _render_messages([*comparison.warnings, *comparison.notes]),
    }
    if with_rows:
        document["changes"] = [row._asdict() for row in comparison.changed_rows]
    return document


def serialize_drift(report: DriftReport) -> JsonObject:
    return {
        "data": report.table_name,
        "model": report.model_name,
        **_serialize_sample(report.row_count, report.sample_size, report.weighting),
        "psi": report.max_psi,
        "attributes": {name: entry._asdict() for name, entry in report.attributes.items()},
        "leaf_psi": report.leaf_psi,
        "leaves": [
            {"node": rule.node.id, "training_fraction": training_fraction, "fraction": fraction}
            for rule, training_fraction, fraction in report.leaves
        ],
        "gates": _serialize_gates(report.gates),
        "notes": _render_messages([*report.warnings, *report.notes]),
    }
