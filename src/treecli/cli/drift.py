"""treecli drift"""

from typing import Annotated

from treecli.cli.option_groups import (
    DataArgument,
    ModelOption,
    RuntimeGroup,
    WeightedReadOptionGroup,
)
from treecli.cli.report_output import ResultOutputGroup, describe_missed_gates, report_option
from treecli.cli.streams import check_single_stdin, open_table
from treecli.evaluation.gates import parse_gate
from treecli.filesystem import STANDARD_STREAM
from treecli.model.storage import check_output, read_model
from treecli.model.training_data import refresh_counts
from treecli.options import DEFAULT_MODEL_PATH
from treecli.rendering.json_output import serialize_drift
lazy from treecli.evaluation.drift import measure_drift
lazy from treecli.rendering.drift_text import build_drift_view


def run_drift(
    *,
    data_paths: DataArgument,
    model_path: ModelOption = DEFAULT_MODEL_PATH,
    fail_over: Annotated[
        list[str] | None,
        report_option(
            metavar="GATE", description="Exit with 3 if the largest PSI is higher: psi=0.25."
        ),
    ] = None,
    output: ResultOutputGroup,
    runtime: RuntimeGroup,
    read_options: WeightedReadOptionGroup,
) -> None:
    """Check whether a table still resembles a model's training data.

    It needs neither the target nor the training table.

    Example: treecli drift golf.csv --fail-over psi=0.25
    """
    gates = [parse_gate(text, "fail_over", ["psi"]) for text in fail_over or ()]
    input_paths = data_paths or [STANDARD_STREAM]
    check_single_stdin(input_paths, model_path)
    model = read_model(model_path)
    for path in output.save_paths:
        check_output(path, [*input_paths, model_path], runtime.force, model=model)
    model, notes = refresh_counts(model, runtime.context)
    report = measure_drift(model, open_table(data_paths, read_options, runtime, model=model), gates)
    runtime.stderr.finish_task([*report.notes, *notes])
    output.publish_result(
        lambda: build_drift_view(report),
        lambda: serialize_drift(report),
        describe_missed_gates(report.gates),
    )
