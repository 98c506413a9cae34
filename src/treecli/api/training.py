"""Training of a model from any table."""

from pathlib import Path

from msgspec import structs

from treecli.evaluation.diagnostics import check_trained_tree
from treecli.execution import ExecutionContext
from treecli.io.reader import Source
from treecli.messages import Message
from treecli.model.document import (
    FORMAT_VERSION,
    Document,
    Model,
    TrainingTable,
    compute_nodes_digest,
    find_private_attributes,
    redact_gain_tables,
)
from treecli.model.profile import build_profile
from treecli.model.summary import ModelSummary, OperatingPointResult, TrainingMetrics
from treecli.options import SMALL_TABLE_ROWS, GainTableScope, Hyperparameters
from treecli.preprocessing.dataset import Dataset
from treecli.preprocessing.fitting import EncodedTable
from treecli.preprocessing.identifiers import is_row_counter
from treecli.training.gain_tables import compute_gain_tables
from treecli.training.trainer import train_tree
from treecli.tree.structure import Tree


def _diagnose_tree(tree: Tree, dataset: Dataset, hyperparameters: Hyperparameters) -> list[Message]:
    if len(dataset.classes) == 1:
        return [Message("single_class_tree", name=tree.classes[0])]
    return check_trained_tree(tree, hyperparameters, dataset.sample_size) + [
        Message("row_counter_tested", attribute=attribute.name)
        for attribute in tree.tested_attributes
        if attribute.kind == "numeric"
        and len(tree.attributes) > 1
        and is_row_counter(dataset.values[dataset.attribute_indices[attribute.name]])
    ]


def train_model(
    table: EncodedTable,
    hyperparameters: Hyperparameters,
    context: ExecutionContext,
    *,
    name: str,
    source: Source | None = None,
    gain_scope: GainTableScope | None = None,
) -> ModelSummary:
    """Train a tree, and return it as a model with its gain tables and notes.

    Args:
        name: The model's name in messages.
        source: The files or stream that `table` was read from, if any.
        gain_scope: Which gain tables to return. The default is all of a small table's, and
            otherwise the root's without the values of untested identifying attributes.
    """
    dataset, hyperparameters = table.dataset, table.resolve_names(hyperparameters)
    result = train_tree(dataset, hyperparameters, context, with_gain_table=True)
    tree, splitter, is_small = (
        result.tree,
        result.pruner.splitter,
        dataset.sample_size <= SMALL_TABLE_ROWS,
    )
    gain_tables = [result.root_gain_table] if result.root_gain_table else []
    if (is_small or gain_scope == "all") and (
        split_ids := [node.id for node in tree.nodes[1:] if node.branches]
    ):
        gain_tables += compute_gain_tables(splitter, tree, split_ids)
    operating_point = None
    if point := hyperparameters.aim:
        metrics = (
            TrainingMetrics.from_tree(variant, point.class_name)
            for variant in (tree, result.pruner.build_tree())
        )
        operating_point = OperatingPointResult(point, *metrics)

    data = TrainingTable("", table.options, decimal_mark=table.decimal_mark)
    if source:
        data = structs.replace(data, digest=source.digest).with_paths(source.paths)
    document = Document(
        format=FORMAT_VERSION,
        target=tree.target,
        classes=dataset.classes,
        algorithm=splitter.hyperparameters.algorithm or "auto",
        options=hyperparameters,
        smoothing=tree.smoothing,
        target_unit=tree.target_unit,
        profile=build_profile(tree, dataset, context.thread_count),
        data=data,
        ignored=dict(table.ignored),
        attributes=table.attributes,
        nodes_digest=compute_nodes_digest(list(tree.nodes)),
        nodes=list(tree.nodes),
        gains=gain_tables if is_small else gain_tables[:1],
    )
    if gain_scope is None and not is_small:
        gain_tables = redact_gain_tables(gain_tables, find_private_attributes(document))
    return ModelSummary(
        Model(document, name, Path()),
        table.table.name,
        gain_tables[: {"root": 1, "none": 0}.get(gain_scope or "all")],
        [*table.notes, *table.private_notes, *_diagnose_tree(tree, dataset, hyperparameters)],
        table.is_target_given,
        operating_point,
    )
