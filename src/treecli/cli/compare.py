"""treecli compare"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from treecli.cli.option_groups import CostGroup, DataArgument, RuntimeGroup, WeightedReadOptionGroup
from treecli.cli.report import resolve_actual_column
from treecli.cli.report_output import ResultOutputGroup, report_option
from treecli.cli.streams import check_single_stdin, open_table
from treecli.evaluation.gates import parse_metric_name
from treecli.evaluation.report import ReportOptions
from treecli.filesystem import STANDARD_STREAM
from treecli.messages import Message
from treecli.model.storage import check_output, read_model
from treecli.model.training_data import refresh_counts
from treecli.rendering.json_output import serialize_comparison
lazy from treecli.evaluation.comparison import check_comparable, compare_models
lazy from treecli.rendering.comparison_text import build_comparison_view


def run_compare(
    *,
    baseline_path: Annotated[
        str, Argument(metavar="BASELINE", description="The model in use.", show_default=False)
    ],
    candidate_path: Annotated[
        str,
        Argument(metavar="CANDIDATE", description="The model to replace it.", show_default=False),
    ],
    data_paths: DataArgument,
    actual: Annotated[
        str | None, Option(metavar="COL", description="The actual values; else the models' target.")
    ] = None,
    metric: Annotated[
        str | None,
        Option(
            "--metric",
            metavar="NAME",
            description="Any metric of a gate; else accuracy, cost or r2.",
        ),
    ] = None,
    fail_if_worse: Annotated[
        bool,
        report_option(
            "--fail-if-worse", description="Exit with 3 if the candidate is worse beyond chance."
        ),
    ] = False,
    with_rows: Annotated[
        bool | None,
        report_option(
            "--rows/--no-rows", description="List the changed rows; the default up to 50."
        ),
    ] = None,
    output: ResultOutputGroup,
    costs: CostGroup,
    runtime: RuntimeGroup,
    read_options: WeightedReadOptionGroup,
) -> None:
    """Compare two models on the same rows.

    It gives a metric's difference with its interval, and the predictions and rules that differ.

    Example: treecli compare tree.json tree.json golf.csv --fail-if-worse
    """
    metric_name = None if metric is None else parse_metric_name(metric)
    model_paths, input_paths = [baseline_path, candidate_path], data_paths or [STANDARD_STREAM]
    check_single_stdin([*input_paths, candidate_path], baseline_path)
    check_single_stdin(input_paths, candidate_path)
    models = tuple(map(read_model, model_paths))
    check_comparable(*models)
    for path in output.save_paths:
        for model in models:
            check_output(path, [*input_paths, *model_paths], runtime.force, model=model)
    models, notes = zip(*(refresh_counts(model, runtime.context) for model in models), strict=True)
    reader = open_table(data_paths, read_options, runtime, model=models[0], compute_digest=True)
    comparison = compare_models(
        models,
        reader,
        read_options,
        resolve_actual_column(reader.info, actual, models[0]),
        metric_name,
        ReportOptions(with_rows=with_rows, costs=costs),
    )
    warnings = [
        Message("compared_on_training_rows", model=Path(model.name).name)
        for model in models
        if model.document.data.digest == reader.source.digest
    ]
    comparison = replace(
        comparison, warnings=[*warnings, *comparison.warnings], has_gate=fail_if_worse
    )
    runtime.stderr.finish_task([*comparison.notes, *notes[0], *notes[1]])
    output.publish_result(
        lambda: build_comparison_view(comparison),
        lambda: serialize_comparison(comparison, bool(with_rows)),
        [comparison.describe_result()] if fail_if_worse and not comparison.is_passed else [],
    )
