"""A model with the gain tables and notes that its views show."""

from collections.abc import Sequence
from dataclasses import dataclass

from treecli.errors import TreecliError
from treecli.execution import ExecutionContext
from treecli.messages import Message
from treecli.model.document import Model, find_private_attributes, redact_gain_tables
from treecli.model.training_data import load_training_data, refresh_counts
from treecli.options import OperatingPoint
from treecli.tree.gain_table import GainTable
from treecli.tree.structure import Tree
lazy from treecli.training.gain_tables import compute_gain_tables


@dataclass(frozen=True)
class TrainingMetrics:
    """A tree's metrics for one class on its training rows."""

    precision: float | None
    recall: float
    accuracy: float | None

    @classmethod
    def from_tree(cls, tree: Tree, class_name: str) -> TrainingMetrics:
        true_positives, predicted_count = tree.count_predictions(class_name)
        precision = true_positives / predicted_count if predicted_count else None
        return cls(
            precision, true_positives / tree.nodes[0].counts[class_name], tree.training_accuracy
        )


@dataclass(frozen=True)
class OperatingPointResult:
    """The metrics of the tree trained for `point`, and of the tree without that constraint."""

    point: OperatingPoint
    constrained: TrainingMetrics
    unconstrained: TrainingMetrics


@dataclass(frozen=True)
class ModelSummary:
    """What `train`, `show` and `export` present. `table_name` names the training table."""

    model: Model
    table_name: str | None
    gain_tables: Sequence[GainTable] = ()
    notes: Sequence[Message] = ()
    is_target_given: bool = True
    operating_point: OperatingPointResult | None = None


def get_stored_gain_tables(model: Model) -> dict[int, GainTable]:
    nodes = model.tree.nodes
    return {
        table.node_id: table.for_node(nodes[table.node_id])
        for table in model.document.gains
        if table.node_id < len(nodes)
    }


def _is_redacted(table: GainTable) -> bool:
    return not all(candidate.branches for candidate in table.candidates)


def summarize_model(
    model: Model,
    context: ExecutionContext,
    node_ids: Sequence[int] = (),
    max_candidates: int | None = None,
    with_private_values: bool = False,
    with_thresholds: bool = False,
) -> ModelSummary:
    """Return the model with the gain tables of `node_ids`, or a note on why some are unavailable.

    Args:
        max_candidates: The limit for each table that is not stored in the model.
        with_private_values: Whether the tables list the values of untested identifying attributes.
        with_thresholds: Whether the tables list every candidate threshold.
    """
    model, notes = refresh_counts(model, context)
    tables = get_stored_gain_tables(model)
    absent_ids = [node_id for node_id in node_ids if node_id not in tables]
    incomplete_ids = [
        node_id
        for node_id in node_ids
        if node_id in tables
        and (with_thresholds or (with_private_values and _is_redacted(tables[node_id])))
    ]
    if absent_ids or incomplete_ids:
        try:
            computed = compute_gain_tables(
                *load_training_data(model, context),
                absent_ids + incomplete_ids,
                max_candidates,
                with_thresholds=with_thresholds,
            )
            tables |= {table.node_id: table for table in computed}
        except TreecliError as error:
            if absent_ids:
                notes.append(Message("gain_tables_unavailable", cause=error.message))
            elif with_thresholds:
                notes.append(Message("thresholds_unavailable", cause=error.message))
            else:
                notes.append(Message("private_values_unavailable", cause=error.message))
    private_names = set() if with_private_values else find_private_attributes(model.document)
    gain_tables = redact_gain_tables(
        (tables[node_id] for node_id in node_ids if node_id in tables), private_names
    )
    return ModelSummary(model, model.table_path, gain_tables, notes)
