"""treecli report"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from msgspec import structs
from typer import Option

from treecli.cli.option_groups import (
    CostGroup,
    DataArgument,
    Runtime,
    RuntimeGroup,
    TaskOption,
    WeightedReadOptionGroup,
)
from treecli.cli.report_output import (
    ReportOptionGroup,
    ResultOutputGroup,
    add_row_cells,
    publish_report,
)
from treecli.cli.streams import EvaluationInputs, open_table, resolve_evaluation_inputs
from treecli.errors import DataError, OptionError, TreecliError
from treecli.evaluation.report import Report, ReportOptions
from treecli.messages import Message
from treecli.model.document import Model
from treecli.model.storage import read_model
from treecli.model.training_data import refresh_counts
from treecli.names import match_name, suggest_similar_name
from treecli.options import DEFAULT_MODEL_PATH
from treecli.schema import PREDICTION
lazy from treecli.evaluation.holdout import evaluate_columns, evaluate_model
lazy from treecli.io.reader import FileReader, TableInfo


def _read_default_model(is_required: bool) -> Model | None:
    """Return the default model if it exists. An invalid one raises only if `is_required`."""
    try:
        return read_model(DEFAULT_MODEL_PATH) if Path(DEFAULT_MODEL_PATH).exists() else None
    except TreecliError:
        if is_required:
            raise
        return None


def resolve_actual_column(table: TableInfo, query: str | None, model: Model | None) -> str:
    """Return the column that `query` names, or else the model's target."""
    if query is not None:
        return table.resolve_column(query)
    if model is None:
        raise OptionError("actual_required", model=DEFAULT_MODEL_PATH)
    target = model.document.target
    if name := match_name(target, table.column_names):
        return name
    hint = suggest_similar_name(target, table.column_names) or Message("actual_hint")
    raise DataError("missing_target", table=table.name, column=target, model=model.name, hint=hint)


def _run_model(
    model: Model,
    reader: FileReader,
    actual: str | None,
    inputs: EvaluationInputs,
    options: ReportOptions,
    runtime: Runtime,
) -> Report:
    if reader.options.task not in (None, model.tree.task):
        raise OptionError("task_differs", model=model.name, task=model.tree.task)
    model, notes = refresh_counts(model, runtime.context)
    report = evaluate_model(
        model, reader, resolve_actual_column(reader.info, actual, model), options
    )
    warnings = inputs.check_table_changed(reader)
    if inputs.is_training_table or reader.source.digest == model.document.data.digest:
        warnings.append(Message("training_rows_evaluated"))
    tested = {
        match_name(attribute.name, reader.info.column_names) or ""
        for attribute in model.tree.tested_attributes
    }
    return add_row_cells(
        replace(report, warnings=[*warnings, *report.warnings], private_notes=notes), reader, tested
    )


def run_report(
    *,
    data_paths: DataArgument,
    model_path: Annotated[
        str | None,
        Option("--model", "-m", metavar="FILE", description="Run this model on the table."),
    ] = None,
    actual: Annotated[
        str | None,
        Option(metavar="COL", description="The actual values; else the model's target."),
    ] = None,
    predicted: Annotated[
        str | None, Option(metavar="COL", description="Evaluate this column, from any predictor.")
    ] = None,
    task: TaskOption = None,
    options: ReportOptionGroup,
    output: ResultOutputGroup,
    costs: CostGroup,
    runtime: RuntimeGroup,
    read_options: WeightedReadOptionGroup,
) -> None:
    """Evaluate a model on a table, or two columns from any predictor.

    A table with a prediction column is evaluated as it is. Otherwise tree.json is run on it.

    Example: treecli predict golf.csv | treecli report
    """
    inputs = resolve_evaluation_inputs(
        data_paths,
        model_path,
        output.save_paths,
        runtime,
        has_gates=bool(options.gates),
        allow_empty_pipe=False,
    )
    model = inputs.model
    if model is None and (predicted is None or actual is None):
        model = _read_default_model(is_required=actual is None)
    if model and inputs.is_training_table:
        read_options = read_options.with_defaults(model.read_options)
    read_options, options = structs.replace(read_options, task=task), replace(options, costs=costs)
    reader = open_table(
        inputs.paths,
        read_options,
        runtime,
        model=model,
        compute_digest=bool(model) and predicted is None,
    )
    if predicted is None and (model_path is not None or PREDICTION not in reader.info.column_names):
        report = _run_model(
            model or read_model(DEFAULT_MODEL_PATH), reader, actual, inputs, options, runtime
        )
    else:
        actual = resolve_actual_column(reader.info, actual, model)
        predicted = reader.info.resolve_column(predicted or PREDICTION)
        if actual == predicted:
            raise OptionError("same_columns", column=actual)
        is_model_output = (
            model and predicted == PREDICTION and match_name(model.document.target, [actual])
        )
        report = evaluate_columns(
            reader, actual, predicted, model if is_model_output else None, options
        )
    publish_report(report, options, output, runtime)
