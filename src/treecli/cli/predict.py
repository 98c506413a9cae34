"""treecli predict"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Annotated

from typer import Option
lazy import numpy as np
lazy import pyarrow as pa

from treecli.cli.language import get_reason_language
from treecli.cli.option_groups import (
    DataArgument,
    ModelOption,
    OutputOption,
    ReadOptionGroup,
    RuntimeGroup,
)
from treecli.cli.streams import check_single_stdin, open_table
from treecli.errors import DataError, OptionError
from treecli.filesystem import STANDARD_STREAM
from treecli.i18n import use_language
from treecli.messages import Message
from treecli.model.document import Model
from treecli.model.storage import check_output, read_model
from treecli.model.training_data import refresh_counts, require_counts
from treecli.options import DEFAULT_MODEL_PATH
from treecli.rendering.localized_conditions import LocalizedFormatter
from treecli.schema import LEAF, PREDICTION, REASON, get_class_type
from treecli.tree.condition_text import ReasonFormatter
from treecli.tree.probabilities import compute_probabilities
lazy from treecli.io.csv_writer import Cell
lazy from treecli.io.reader import Batch, FileReader, TableInfo
lazy from treecli.io.table_writers import (
    AddedColumns,
    check_output_format,
    is_typed_output,
    open_table_writer,
)
lazy from treecli.model.scoring import (
    Scorer,
    ValueMonitor,
    name_prediction_columns,
    round_probabilities,
)
lazy from treecli.preprocessing.output_types import infer_output_types


@dataclass(frozen=True)
class _OutputColumns:
    """The columns to append to each row."""

    prediction_name: str
    with_probabilities: bool
    with_reason: bool
    with_leaf: bool

    def assign_names(self, model: Model, table: TableInfo) -> AddedColumns:
        classes = model.tree.classes if self.with_probabilities else ()
        first, *probability_names = name_prediction_columns(classes, self.prediction_name)
        others: dict[str, type[str | int | float]] = dict.fromkeys(probability_names, float)
        others |= {REASON: str} if self.with_reason else {}
        others |= {LEAF: int} if self.with_leaf else {}
        if first != PREDICTION and set(others) & {*table.column_names, first}:
            others = {f"{first}_{name}": kind for name, kind in others.items()}
        for name in first, *others:
            if name in table.column_names:
                raise DataError("output_column_exists", table=table.name, column=name)
        return {
            first: get_class_type(model.tree.classes) if model.tree.classes else float,
            **others,
        }


def _write_predictions(
    model: Model, reader: FileReader, columns: _OutputColumns, output_path: str
) -> list[Message]:
    """Write the scored table a batch at a time, and return notes on it."""
    tree, scorer = model.tree, Scorer(model, reader.options)
    encoder, names = scorer.create_encoder(reader), columns.assign_names(model, reader.info)
    probabilities = compute_probabilities(tree) if columns.with_probabilities else None
    reasons, monitor = ReasonFormatter(tree, LocalizedFormatter), ValueMonitor(model)
    reason_language = get_reason_language()
    needs_mark = (
        columns.with_probabilities or tree.task == "regression" or is_typed_output(output_path)
    )
    mark = encoder.find_output_mark() if needs_mark or reader.info.locator else "."

    def infer_types(table: pa.Table) -> pa.Table:
        return infer_output_types(reader, tree.attributes, tree.target, tree.classes, mark, table)

    with open_table_writer(output_path, reader, names, mark, infer_types) as writer:

        @cache
        def format_suffix(node_id: int, used_fallback: int) -> object:
            node = tree.nodes[node_id]
            cells: list[Cell] = [node.class_name if node.value is None else node.value]
            if probabilities is not None:
                cells += round_probabilities(probabilities[node_id])
            if columns.with_reason:
                with use_language(reason_language):
                    cells.append(reasons.format_reason(node_id, bool(used_fallback)))
            return writer.format_suffix(cells + [str(node_id)] * columns.with_leaf)

        def render_batch(batch: Batch) -> Iterable[object]:
            node_ids, fallback_mask = scorer.route_batch(
                encoder, batch, columns.with_reason, monitor
            )
            keys, indices = np.unique(2 * node_ids + fallback_mask, return_inverse=True)
            suffixes = [format_suffix(*divmod(key, 2)) for key in keys.tolist()]
            return writer.render_rows(batch.records[0], suffixes, indices)

        for chunks in reader.map_batches(encoder.column_names, render_batch):
            writer.write_rows(chunks)
    return (
        reader.get_notes() + scorer.describe_unseen_values(encoder) + monitor.describe_anomalies()
    )


def run_predict(
    *,
    data_paths: DataArgument,
    model_path: ModelOption = DEFAULT_MODEL_PATH,
    output_path: OutputOption = STANDARD_STREAM,
    with_probabilities: Annotated[
        bool, Option("--proba", description="Add each class's probability, as p_CLASS.")
    ] = False,
    with_reason: Annotated[bool, Option("--explain", description="Add each row's reason.")] = False,
    with_leaf: Annotated[
        bool, Option("--leaf", description="Add the id of each row's leaf.")
    ] = False,
    column_name: Annotated[
        str, Option("--column", metavar="NAME", description="The name of the new column.")
    ] = PREDICTION,
    runtime: RuntimeGroup,
    read_options: ReadOptionGroup,
) -> None:
    """Write a table back with a prediction for each row.

    Example: treecli predict golf.csv --proba -o scored.csv
    """
    if not column_name.strip():
        raise OptionError("empty_column_name")
    input_paths = data_paths or [STANDARD_STREAM]
    check_single_stdin(input_paths, model_path)
    check_output_format(output_path)
    model = read_model(model_path)
    check_output(output_path, [*input_paths, model_path], runtime.force, model=model)
    if with_probabilities:
        if model.tree.task == "regression":
            raise OptionError("option_not_for_regression", parameter="proba")
        model, _ = refresh_counts(model, runtime.context)
        require_counts(model)
    reader = open_table(data_paths, read_options, runtime, model=model, output_path=output_path)
    columns = _OutputColumns(column_name.strip(), with_probabilities, with_reason, with_leaf)
    runtime.stderr.finish_task(_write_predictions(model, reader, columns, output_path))
