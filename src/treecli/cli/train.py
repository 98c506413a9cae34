"""treecli train"""

from typing import Annotated

from typer import Option

from treecli.cli.option_groups import (
    DataArgument,
    HyperparameterGroup,
    JsonOption,
    RuntimeGroup,
    TargetOption,
    TrainingReadOptionGroup,
)
from treecli.cli.streams import create_view_writer, open_table, print_json
from treecli.errors import OptionError
from treecli.filesystem import STANDARD_STREAM, is_stdout
from treecli.model.storage import check_output, write_model
from treecli.options import DEFAULT_MODEL_PATH, GainTableScope
from treecli.rendering.json_output import serialize_summary
from treecli.rendering.terminal.summary import write_training_summary
lazy from treecli.api.training import train_model
lazy from treecli.preprocessing.fitting import encode_training_table


def run_train(
    *,
    data_paths: DataArgument,
    target: TargetOption = None,
    output_path: Annotated[
        str, Option("--output", "-o", metavar="FILE", description="Where to save the model.")
    ] = DEFAULT_MODEL_PATH,
    gain_scope: Annotated[
        GainTableScope | None,
        Option(
            "--gains",
            metavar="WHICH",
            description="Gain tables: all (the default up to 50 rows), root or none.",
        ),
    ] = None,
    as_json: JsonOption = False,
    runtime: RuntimeGroup,
    hyperparameters: HyperparameterGroup,
    read_options: TrainingReadOptionGroup,
) -> None:
    """Train a tree, print it with its gain tables, and save it.

    Example: treecli train golf.csv --target Jugar
    """
    if as_json and is_stdout(output_path):
        raise OptionError("stdout_twice", parameter="output")
    input_paths, context = data_paths or [STANDARD_STREAM], runtime.context
    check_output(output_path, input_paths, runtime.force, writes_model=True)
    reader = open_table(data_paths, read_options, runtime, target=target, compute_digest=True)
    table = encode_training_table(reader, target, context.thread_count)
    summary = train_model(
        table,
        hyperparameters,
        context,
        name=output_path,
        source=reader.source,
        gain_scope=gain_scope,
    )
    # The old model may have been edited during the training.
    check_output(output_path, input_paths, runtime.force, writes_model=True)
    write_model(summary.model, output_path)
    runtime.stderr.finish_task(summary.notes)
    if as_json:
        print_json(serialize_summary(summary))
    else:
        write_training_summary(
            create_view_writer(output_path), summary, with_branches=gain_scope is not None
        )
