"""treecli cv"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Annotated

from msgspec import structs
from typer import Option
lazy import numpy as np

from treecli.cli.option_groups import (
    DataArgument,
    HyperparameterGroup,
    OptionGroup,
    RuntimeGroup,
    TargetOption,
    TrainingReadOptionGroup,
    create_panel,
)
from treecli.cli.report_output import (
    ReportOptionGroup,
    ResultOutputGroup,
    add_row_cells,
    publish_report,
)
from treecli.cli.streams import (
    EvaluationInputs,
    open_table,
    resolve_evaluation_inputs,
)
from treecli.errors import DataError, OptionError
from treecli.evaluation.report import Report
from treecli.filesystem import is_stdout
from treecli.messages import Message
from treecli.model.document import Model
from treecli.names import match_name
from treecli.options import CrossValidationOptions, ReadOptions
from treecli.schema import FOLD, REPEAT, IgnoreReason, get_class_type
lazy from treecli.evaluation.cross_validation import cross_validate
lazy from treecli.evaluation.fold_predictions import FoldPredictions
lazy from treecli.io.csv_writer import Cell
lazy from treecli.io.reader import FileReader, TableInfo
lazy from treecli.io.table_writers import (
    AddedColumns,
    check_output_format,
    open_table_writer,
)
lazy from treecli.model.scoring import name_prediction_columns, round_probabilities
lazy from treecli.preprocessing.fitting import EncodedTable, encode_training_table
lazy from treecli.preprocessing.output_types import infer_output_types

_fold_option = create_panel("Folds")


def _build_cross_validation_options(
    fold_count: Annotated[
        int | None,
        _fold_option(
            "--folds",
            "-k",
            metavar="K",
            ge=2,
            description="10 if not given; as many as rows is leave-one-out.",
        ),
    ] = None,
    repeat_count: Annotated[
        int,
        _fold_option(
            "--repeats",
            metavar="N",
            ge=1,
            le=1000,
            description="Assign the folds this many times; else once.",
        ),
    ] = 1,
    seed: Annotated[
        int, _fold_option(metavar="N", description="Random seed of the fold assignment.")
    ] = 0,
    group_column: Annotated[
        str | None,
        _fold_option(
            "--group", metavar="COL", description="Keep rows that share this value in one fold."
        ),
    ] = None,
    fold_column: Annotated[
        str | None,
        _fold_option(metavar="COL", description="Take each row's fold from this column."),
    ] = None,
    time_column: Annotated[
        str | None,
        _fold_option(metavar="COL", description="Predict each fold from earlier rows only."),
    ] = None,
) -> CrossValidationOptions:
    if time_column is not None and (repeat_count > 1 or {group_column, fold_column} != {None}):
        raise OptionError("time_column_conflict")
    if fold_column is not None and (fold_count or repeat_count > 1 or group_column is not None):
        raise OptionError("fold_column_conflict")
    return CrossValidationOptions(
        fold_count or CrossValidationOptions().fold_count,
        repeat_count,
        seed,
        group_column,
        fold_column,
        time_column,
    )


def _merge_column_options(
    given: ReadOptions, model: Model, reader: FileReader, target: str
) -> ReadOptions:
    """Add a model's column roles to the `given` ones, except for absent or overridden columns."""
    table, trained = reader.info, model.read_options

    def filter_names(names: Sequence[str], *overridden: str) -> tuple[str, ...]:
        excluded = {None, *map(table.resolve_column, overridden)}
        return tuple(name for name in names if match_name(name, table.column_names) not in excluded)

    ordinal = [entry.column for entry in given.ordinal]
    typed = (*given.categorical, *given.numeric, *ordinal)
    roles = (target, *filter(None, [given.weight]))
    weight = given.weight or next(iter(filter_names([trained.weight or ""], target)), None)
    is_same_target = match_name(model.tree.target, table.column_names) == table.resolve_column(
        target
    )
    return structs.replace(
        reader.options,
        task=given.task
        or (model.tree.task if is_same_target and filter_names([target], *typed) else None),
        weight=weight,
        weight_kind=reader.options.weight_kind if weight else given.weight_kind,
        ignore=given.ignore + filter_names(trained.ignore, *roles, *typed),
        categorical=given.categorical + filter_names(trained.categorical, *typed),
        numeric=given.numeric + filter_names(trained.numeric, *typed),
        ordinal=given.ordinal
        + tuple(entry for entry in trained.ordinal if filter_names([entry.column], target, *typed)),
    )


def _resolve_fold_columns(
    options: CrossValidationOptions, table: TableInfo
) -> tuple[CrossValidationOptions, dict[str, IgnoreReason]]:
    """Return `options` with the table's spelling of its columns, and the role of each column."""
    if options.fold_column is not None:
        name = table.resolve_column(options.fold_column)
        return structs.replace(options, fold_column=name), {name: "folds"}
    if options.time_column is not None:
        name = table.resolve_column(options.time_column)
        return structs.replace(options, time_column=name), {name: "folds"}
    if options.group_column is not None:
        name = table.resolve_column(options.group_column)
        return structs.replace(options, group_column=name), {name: "groups"}
    return options, {}


def _name_output_columns(table: EncodedTable, options: CrossValidationOptions) -> AddedColumns:
    prediction, *probability_names = name_prediction_columns(table.dataset.classes)
    names: dict[str, type[str | int | float]] = {REPEAT: int} if options.repeat_count > 1 else {}
    if options.fold_column != FOLD:
        names[FOLD] = int if options.fold_column is None else str
    names[prediction] = get_class_type(table.dataset.classes) if table.dataset.classes else float
    names |= dict.fromkeys(probability_names, float)
    for name in names:
        if name in table.table.column_names:
            raise DataError("predictions_column_exists", table=table.table.name, column=name)
    return names


def _write_predictions(
    path: str,
    reader: FileReader,
    table: EncodedTable,
    folds: Sequence[FoldPredictions],
    names: AddedColumns,
) -> None:
    """Write every row once for each repeat. A row that no fold holds out gets empty cells.

    A row whose frequency is divided among folds gets the one that has most of it.
    """
    classes, offsets = table.dataset.classes, np.cumsum([0, *map(len, table.records)])
    mark = table.decimal_mark or table.table.default_decimal_mark
    attributes = {attribute.name: attribute for attribute in table.attributes}
    infer_types = partial(
        infer_output_types, reader, attributes, table.dataset.target, classes, mark
    )
    with open_table_writer(path, reader, names, mark, infer_types) as writer:
        for _, repeat in groupby(folds, lambda fold: fold.result.repeat):
            suffixes, indices = (
                [writer.format_suffix([""] * len(names))],
                np.zeros(offsets[-1], np.int64),
            )
            largest_weights = np.zeros(table.dataset.row_count)
            for fold in repeat:
                leaves, fold_cells = (
                    fold.predictions,
                    {REPEAT: str(fold.result.repeat), FOLD: fold.result.fold},
                )
                prefix = [cell for name, cell in fold_cells.items() if name in names]
                (rows, weights), leaf_indices = fold.held_out, leaves.leaf_indices
                if weights is not None:
                    is_largest = weights > largest_weights[rows]
                    rows, leaf_indices = rows[is_largest], leaf_indices[is_largest]
                    largest_weights[rows] = weights[is_largest]
                indices[table.row_indices[rows]] = len(suffixes) + leaf_indices
                for output, probabilities in zip(
                    leaves.leaf_outputs.tolist(), leaves.leaf_probabilities, strict=True
                ):
                    cells: list[Cell] = [*prefix, classes[output] if classes else output]
                    suffixes.append(
                        writer.format_suffix(cells + round_probabilities(probabilities))
                    )
            for records, chunk_indices in zip(
                table.records, np.split(indices, offsets[1:-1]), strict=True
            ):
                writer.write_rows(writer.render_rows(records, suffixes, chunk_indices))


def _describe_model_use(report: Report, inputs: EvaluationInputs, reader: FileReader) -> Report:
    """Add to `report` what it took from a saved model."""
    if inputs.model is None:
        return report
    name, warnings = (
        Path(inputs.model.name).name,
        [*inputs.check_table_changed(reader), *report.warnings],
    )
    if inputs.is_training_table:
        origin = Message("method_model_table", model=name)
    else:
        origin = Message("method_model_options", model=name)
    if inputs.model.is_edited:
        warnings.append(Message("edits_not_evaluated", model=name))
    return replace(report, method=[report.method[0], origin, *report.method[1:]], warnings=warnings)


def run_cv(
    *,
    data_paths: DataArgument,
    target: TargetOption = None,
    model_path: Annotated[
        str | None,
        Option("--model", "-m", metavar="FILE", description="Use this model's target and options."),
    ] = None,
    predictions_path: Annotated[
        str | None,
        Option(
            "--predictions",
            metavar="FILE",
            description="Write each row with its held-out prediction.",
        ),
    ] = None,
    tradeoff_class: Annotated[
        str | None,
        Option(
            "--tradeoff",
            metavar="CLASS",
            description="Show this class's precision against its recall.",
        ),
    ] = None,
    with_sizes: Annotated[
        bool, Option("--sizes", description="Show the metrics against the number of leaves.")
    ] = False,
    cv_options: Annotated[CrossValidationOptions, OptionGroup(_build_cross_validation_options)],
    report_options: ReportOptionGroup,
    output: ResultOutputGroup,
    runtime: RuntimeGroup,
    hyperparameters: HyperparameterGroup,
    read_options: TrainingReadOptionGroup,
) -> None:
    """Estimate by cross-validation how a tree will do on new rows.

    With no table, it uses the table and the options of tree.json. It never writes a model.

    Example: treecli cv clientes.csv --folds 10 --fail-under recall:frecuente=0.6
    """
    output_paths = list(output.save_paths)
    if predictions_path is not None:
        if output.as_json and is_stdout(predictions_path):
            raise OptionError("stdout_twice", parameter="predictions")
        if Path(predictions_path).resolve() in [Path(path).resolve() for path in output_paths]:
            raise OptionError("same_output", path=predictions_path)
        check_output_format(predictions_path)
        output_paths.append(predictions_path)
    # Some CI runners give every step an empty pipe.
    inputs = resolve_evaluation_inputs(
        data_paths,
        model_path,
        output_paths,
        runtime,
        has_gates=bool(report_options.gates),
        allow_empty_pipe=target is None,
    )
    model, options = inputs.model, read_options
    if model:
        trained = model.read_options
        options = read_options.with_defaults(
            trained if inputs.is_training_table else trained.without_file_options()
        )
        target, hyperparameters = (
            target or model.document.target,
            hyperparameters.with_defaults(model.document.options),
        )
    reader = open_table(
        inputs.paths,
        options,
        runtime,
        target=target,
        model=model,
        compute_digest=inputs.is_training_table,
        output_path=predictions_path,
    )
    if model and target:
        options = _merge_column_options(read_options, model, reader, target)
    cv_options, reserved = _resolve_fold_columns(cv_options, reader.info)
    table = encode_training_table(
        reader, target, runtime.context.thread_count, options=options, reserved=reserved
    )
    output_names = {} if predictions_path is None else _name_output_columns(table, cv_options)
    model_classes = (
        model.document.classes if model and model.document.target == table.dataset.target else ()
    )
    report, folds = cross_validate(
        table,
        hyperparameters,
        cv_options,
        report_options,
        runtime.context,
        tradeoff_class=tradeoff_class,
        with_sizes=with_sizes,
        model_classes=model_classes,
    )
    if predictions_path is not None:
        with suppress(BrokenPipeError):  # The report and its gates do not depend on the reader.
            _write_predictions(predictions_path, reader, table, folds, output_names)
        entry_count = sum(len(fold.held_out.rows) for fold in folds)
        if entry_count > table.dataset.row_count * cv_options.repeat_count:
            report = replace(report, notes=[*report.notes, Message("divided_rows_written")])
    if model and model.read_options.weight and not options.weight:
        warning = Message("weights_absent", column=model.read_options.weight)
        report = replace(report, warnings=[warning, *report.warnings])
    report = add_row_cells(
        _describe_model_use(report, inputs, reader), reader, table.dataset.attribute_indices
    )
    publish_report(report, report_options, output, runtime, predictions_path)
