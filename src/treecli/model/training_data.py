"""Reloading of a model's training table, to recompute counts and gain tables."""

from dataclasses import replace
from pathlib import Path

from msgspec import structs
lazy import numpy as np

from treecli.arrays import FloatArray, IntArray
from treecli.errors import DataError, FileError, ModelError, TreecliError
from treecli.execution import ExecutionContext
from treecli.messages import Message
from treecli.model.document import Model
from treecli.options import ReadOptions
from treecli.schema import Attribute, CategoryNormalizer
from treecli.tree.structure import Tree
lazy from treecli.io import arrow
lazy from treecli.io.arrow_reader import ReadRequest
lazy from treecli.io.formats import open_files
lazy from treecli.io.reader import Batch, TableReader, to_text
lazy from treecli.model.scoring import build_training_schema
lazy from treecli.preprocessing.categories import clean_cells
lazy from treecli.preprocessing.column_parser import ColumnParser
lazy from treecli.preprocessing.dataset import Dataset
lazy from treecli.preprocessing.encoder import Encoder
lazy from treecli.training.splitter import Splitter
lazy from treecli.tree.predictor import recompute_counts


def get_training_paths(model: Model, hint: Message | None = None) -> list[str]:
    """Return the files of the training table, or raise with the cause and `hint`."""
    if not model.table_paths:
        raise FileError("training_table_unknown", model=model.name, hint=hint)
    for path in model.table_paths:
        if not Path(path).is_file():
            raise FileError("training_table_missing", model=model.name, path=path, hint=hint)
    return model.table_paths


def _restore_categories(
    attribute: Attribute, batch: Batch, options: ReadOptions, frequencies: FloatArray | None
) -> Attribute:
    """Return `attribute` with the categories that the model file omits for privacy."""
    if attribute.kind != "categorical" or attribute.values:
        return attribute
    column = ColumnParser(batch, attribute.name, options, frequencies).infer_categories()
    return structs.replace(attribute, values=column.values)


def _encode_labels(tree: Tree, batch: Batch, options: ReadOptions) -> IntArray:
    """Return each row's index in `tree.classes`, or -1."""
    cells, indices = arrow.encode_dictionary(to_text(batch.columns[tree.target]))
    normalizer = CategoryNormalizer(tree.classes, bool(options.keep_case))
    classes = (normalizer.find_category(text) for text in clean_cells(cells, options.missing))
    return np.array([tree.class_indices.get(name or "", -1) for name in classes]).take(indices)


def _encode_table(model: Model, reader: TableReader, batch: Batch, thread_count: int) -> Dataset:
    """Encode the training table with the model's own attributes, target and weights."""
    tree, options = model.tree, reader.options
    number_encoder = Encoder(reader, build_training_schema(model, (), options))
    weights, targets, kind = None, None, options.weight_kind or "frequency"
    if options.weight is not None:
        weights = number_encoder.encode_weights(batch, options.weight, kind)
        if not weights.all():
            batch, weights = batch.take_rows(np.flatnonzero(weights)), weights[weights > 0]
    if tree.task == "regression":
        targets = number_encoder.encode_targets(batch, tree.target, tree.target_unit)
        labels: IntArray = -np.isnan(targets).astype(np.int32)
    else:
        labels = _encode_labels(tree, batch, options)
    if len(rows := np.flatnonzero(labels >= 0)) < len(labels):
        batch, labels = batch.take_rows(rows), labels[rows]
        targets, weights = (None if array is None else array[rows] for array in (targets, weights))
    frequencies = weights if kind == "frequency" else None
    attributes = tuple(
        _restore_categories(tree.attributes[name], batch, options, frequencies)
        for name in sorted(tree.attributes)
    )
    encoder = Encoder(reader, build_training_schema(model, attributes, options))
    values = encoder.transform_batch(batch, thread_count)
    values += 0.0  # This turns -0.0 into 0.0.
    if encoder.unseen_values or not len(labels):
        raise ModelError("schema_mismatch", model=model.name, path=reader.info.name)
    return Dataset(
        attributes,
        values,
        tree.target,
        tuple(tree.classes),
        labels,
        targets,
        weights,
        kind,
        tree.target_unit,
    )


def load_training_data(
    model: Model, context: ExecutionContext, path: str | None = None
) -> tuple[Splitter, Tree]:
    """Return a splitter on the training table, and the tree with all that table's categories.

    Args:
        path: The table's path, if it has moved. It must be byte for byte the same.
    """
    tree, options = model.tree, model.read_options
    paths = [path] if path else get_training_paths(model)
    changed_error = DataError(
        "training_table_changed", path=Message("path_list", paths=paths), model=model.name
    )
    names = {tree.target, options.weight or tree.target, *tree.attributes}
    try:
        request = ReadRequest(options, context.thread_count, tree.target)
        reader = open_files(paths, request, context.progress, compute_digest=True)
        batch = reader.read_columns([name for name in reader.info.column_names if name in names])
    except DataError as error:
        raise changed_error from error
    if reader.source.digest != model.document.data.digest or len(batch.columns) != len(names):
        raise changed_error
    dataset = _encode_table(model, reader, batch, context.thread_count)
    attributes = {
        name: dataset.attributes[dataset.attribute_indices[name]] for name in tree.attributes
    }
    return Splitter(dataset, model.hyperparameters, context.thread_count), replace(
        tree, attributes=attributes
    )


def refresh_counts(
    model: Model, context: ExecutionContext, path: str | None = None
) -> tuple[Model, list[Message]]:
    """Recompute a manually edited model's counts. Return it, with a note if that is impossible."""
    if not model.needs_recount:
        return model, []
    try:
        splitter, tree = load_training_data(model, context, path)
    except TreecliError as error:
        if model.tree.has_counts:
            return model, []
        return model, [Message("counts_unknown", model=model.name, cause=error.message)]
    return replace(
        model.with_tree(recompute_counts(tree, splitter.dataset)), needs_recount=False
    ), []


def require_counts(model: Model) -> None:
    """Raise `ModelError` if `refresh_counts` left the model without probabilities."""
    if not model.tree.has_counts:
        raise ModelError("probabilities_unavailable", model=model.name)
