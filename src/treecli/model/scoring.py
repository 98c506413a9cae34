"""Application of a model to the batches of a table."""

import threading
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from treecli.arrays import BoolArray, FloatArray, IntArray
from treecli.io.reader import Batch, TableReader
from treecli.messages import Message
from treecli.model.document import Model
from treecli.model.profile import find_out_of_range
from treecli.options import ReadOptions
from treecli.preprocessing.categories import CategoryEncoder
from treecli.preprocessing.encoder import Encoder, TrainingSchema
from treecli.schema import PREDICTION, PROBABILITY_DECIMALS, PROBABILITY_PREFIX, Attribute
from treecli.tree.predictor import TreePredictor
from treecli.tree.structure import Tree

_MIN_MONITORED_ROWS = 10
# A mostly missing attribute is reported only if its missing fraction has grown by this much.
_MIN_MISSING_INCREASE = 0.25


class RoutedRows(NamedTuple):
    """The node at which each row ends, and whether it met a missing or an unlisted value."""

    node_ids: IntArray
    fallback_mask: BoolArray


def name_prediction_columns(classes: Iterable[str], prediction_name: str = PREDICTION) -> list[str]:
    """Return the name of the prediction column, then one for the probability of each class."""
    return [prediction_name, *(PROBABILITY_PREFIX + name for name in classes)]


def round_probabilities(probabilities: FloatArray) -> list[float]:
    """Return one node's probabilities as a written table has them."""
    return [round(probability, PROBABILITY_DECIMALS) for probability in probabilities.tolist()]


def get_node_values(tree: Tree) -> FloatArray:
    """Return the prediction of each node of a regression tree, shape (node_count,)."""
    return np.array([node.value for node in tree.nodes], np.float64)


def build_training_schema(
    model: Model, attributes: Sequence[Attribute], options: ReadOptions
) -> TrainingSchema:
    """Return what an `Encoder` needs to encode `attributes` of a table read with `options`."""
    return TrainingSchema(
        model.name,
        attributes,
        frozenset(
            attribute.name for attribute in model.document.attributes if attribute.kind == "numeric"
        ),
        {
            attribute.name: CategoryEncoder(attribute, options)
            for attribute in attributes
            if attribute.kind == "categorical"
        },
        model.document.data.decimal_mark,
        model.read_options.date_format,
    )


class ValueMonitor:
    """Counts the missing and the out-of-range values of each tested attribute in one table."""

    def __init__(self, model: Model) -> None:
        self._names = [attribute.name for attribute in model.tree.tested_attributes]
        self._profiles = list(map(model.get_attribute_profile, self._names))
        self._counts = np.zeros((len(self._names), 2), np.int64)
        self._row_count, self._lock = 0, threading.Lock()

    def add_values(self, values: FloatArray) -> None:
        """Add an encoded batch, shape (attribute_count, row_count). It is thread-safe."""
        counts = [
            (np.count_nonzero(np.isnan(cells)), np.count_nonzero(find_out_of_range(profile, cells)))
            for profile, cells in zip(self._profiles, values, strict=True)
        ]
        with self._lock:
            self._counts += np.array(counts, np.int64).reshape(-1, 2)
            self._row_count += values.shape[1]

    def describe_anomalies(self) -> list[Message]:
        """Return a note on each attribute that is mostly missing or mostly out of range."""
        if self._row_count < _MIN_MONITORED_ROWS:
            return []
        notes = []
        for name, profile, (missing, out_of_range) in zip(
            self._names, self._profiles, (self._counts / self._row_count).tolist(), strict=True
        ):
            expected_missing = profile.missing_fraction if profile else 0
            if missing > max(0.5, expected_missing + _MIN_MISSING_INCREASE):
                notes.append(Message("mostly_missing", column=name, fraction=missing))
            elif out_of_range > (1 - missing) / 2 and missing <= 0.9:
                notes.append(Message("mostly_out_of_range", column=name, fraction=out_of_range))
        return notes


class Scorer:
    """The lookup tables of a model, for any number of tables that are read with `options`."""

    def __init__(self, model: Model, options: ReadOptions) -> None:
        self._tree = model.tree
        self.schema = build_training_schema(model, model.tree.tested_attributes, options)
        self.predictor = TreePredictor.from_tree(model.tree)

    def create_encoder(self, reader: TableReader) -> Encoder:
        return Encoder(reader, self.schema)

    def route_batch(
        self,
        encoder: Encoder,
        batch: Batch,
        with_fallbacks: bool = False,
        monitor: ValueMonitor | None = None,
    ) -> RoutedRows:
        """Route a batch. Without `with_fallbacks`, the result's `fallback_mask` is all False."""
        fallback_mask = np.zeros(batch.row_count, np.bool_)
        values = encoder.transform_batch(batch)
        if monitor:
            monitor.add_values(values)
        return RoutedRows(
            self.predictor.route_values(values, fallback_mask if with_fallbacks else None),
            fallback_mask,
        )

    def describe_unseen_values(self, encoder: Encoder) -> list[Message]:
        """Return a note on the categories that `encoder` met and the model does not know."""
        groups = [
            Message("unseen_identifying_group", count=unseen.row_count, column=name)
            if self._tree.attributes[name].identifying
            else Message(
                "unseen_group", count=unseen.row_count, column=name, example=unseen.example
            )
            for name, unseen in sorted(encoder.unseen_values.items())
        ]
        if not groups:
            return []
        if self._tree.stops_at_unlisted:
            return [Message("unseen_values_stop", groups=groups)]
        return [Message("unseen_values", groups=groups)]
