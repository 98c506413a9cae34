"""The held-out predictions of a cross-validation fold, and their metrics."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from treecli.arrays import FloatArray, IntArray
from treecli.evaluation.accumulators import (
    ClassificationAccumulator,
    ClassSchema,
    LabelColumn,
    Predictions,
)
from treecli.evaluation.folds import WeightedRows
from treecli.evaluation.metrics import Metrics
from treecli.evaluation.regression import ErrorAccumulator
from treecli.evaluation.report import FoldResult, ReportOptions
from treecli.model.scoring import get_node_values
from treecli.options import Hyperparameters
from treecli.preprocessing.dataset import Dataset
from treecli.tree.predictor import TreePredictor
from treecli.tree.probabilities import compute_probabilities, get_node_labels
from treecli.tree.structure import Tree


@dataclass(frozen=True)
class LeafPredictions:
    """The predictions of the leaves that some rows reach, and each row's index in those leaves.

    Attributes:
        leaf_outputs: Each leaf's label, or its value in regression.
        leaf_probabilities: Shape (len(leaf_outputs), class_count).
        leaf_count: The size of the whole tree.
    """

    leaf_outputs: np.ndarray
    leaf_probabilities: FloatArray
    leaf_indices: IntArray
    leaf_count: int

    @classmethod
    def from_tree(cls, tree: Tree, dataset: Dataset, rows: IntArray) -> LeafPredictions:
        node_ids, indices = np.unique(
            TreePredictor.from_tree(tree).route_dataset(dataset, rows), return_inverse=True
        )
        indices = indices.astype(np.int32)
        if tree.task == "regression":
            values = get_node_values(tree)[node_ids]
            return cls(values, np.zeros((len(node_ids), 0)), indices, tree.leaf_count)
        labels, probabilities = get_node_labels(tree), compute_probabilities(tree)
        return cls(labels[node_ids], probabilities[node_ids], indices, tree.leaf_count)

    @property
    def outputs(self) -> np.ndarray:
        return np.asarray(self.leaf_outputs.take(self.leaf_indices))

    def to_class_predictions(self, classes: Sequence[str]) -> Predictions:
        labels = LabelColumn(classes, self.outputs)
        return Predictions(labels, self.leaf_probabilities, self.leaf_indices)


class FoldPredictions(NamedTuple):
    """The predictions for one fold's `held_out` rows.

    Attributes:
        ranking: Those of its less pruned tree.
        sized: Those of its tree under each leaf limit.
    """

    result: FoldResult
    held_out: WeightedRows
    predictions: LeafPredictions
    ranking: LeafPredictions | None
    sized: Mapping[int, LeafPredictions]
    importance: Mapping[str, float]


def compute_pooled_metrics(
    dataset: Dataset,
    hyperparameters: Hyperparameters,
    parts: Iterable[tuple[WeightedRows, LeafPredictions]],
    repeat_count: int = 1,
) -> Metrics:
    """Return the metrics of the predictions for some held-out rows of `dataset`."""
    if dataset.targets is not None:
        errors = ErrorAccumulator()
        for (rows, weights), leaves in parts:
            errors.add_rows(dataset.targets[rows], leaves.outputs, weights)
        return errors.compute_metrics(dataset.weight_kind, repeat_count)
    classes = dataset.classes
    accumulator = ClassificationAccumulator(
        dataset.target,
        ClassSchema(classes, (), classes, hyperparameters.class_weight),
        ReportOptions(costs=hyperparameters.cost),
    )
    for (rows, weights), leaves in parts:
        actual = LabelColumn(classes, dataset.labels[rows])
        accumulator.add_rows(None, actual, leaves.to_class_predictions(classes), weights)
    return accumulator.compute_metrics(dataset.weight_kind, repeat_count)
