"""Selection of a command's input table and output stream."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from treecli.cli.option_groups import Runtime
from treecli.errors import DataError, FileError, OptionError
from treecli.filesystem import STANDARD_STREAM, is_stdout
from treecli.i18n import N_
from treecli.messages import Message
from treecli.model.document import Model
from treecli.model.storage import check_output, read_model
from treecli.model.training_data import get_training_paths
from treecli.options import DEFAULT_MODEL_PATH, ReadOptions
from treecli.rendering.json_output import JsonObject, encode_json
from treecli.rendering.terminal.writer import TerminalWriter
lazy from treecli.io.arrow_reader import ReadRequest
lazy from treecli.io.formats import open_files
lazy from treecli.io.reader import FileReader
lazy from treecli.io.source import get_stdin_state
lazy from treecli.io.table_writers import is_typed_output

EXAMPLE_TABLES = {
    "clientes": N_("1,000 synthetic customers, with missing values and noise. Target: tipo."),
    "golf": N_("The classic 14 days of ID3 courses, in Spanish. Target: Jugar."),
    "houses": N_("200 synthetic house sales, for a regression tree. Target: price."),
    "manzanas": N_("2,000 synthetic apples, for trading recall against precision. Target: estado."),
}


def create_view_writer(output_path: str | None = None) -> TerminalWriter:
    """Return a writer on stdout, or on stderr if the file `output_path` goes to stdout."""
    return TerminalWriter(
        sys.stderr if output_path is not None and is_stdout(output_path) else sys.stdout
    )


def print_json(document: JsonObject) -> None:
    TerminalWriter(sys.stdout).write_raw(encode_json(document, sys.stdout.encoding))


def check_single_stdin(data_paths: Sequence[str], model_path: str | None) -> None:
    if model_path == STANDARD_STREAM and STANDARD_STREAM in data_paths:
        raise OptionError("stdin_twice")


def open_table(
    paths: Sequence[str],
    options: ReadOptions,
    runtime: Runtime,
    *,
    target: str | None = None,
    model: Model | None = None,
    compute_digest: bool = False,
    output_path: str | None = None,
) -> FileReader:
    """Open the DATA argument `paths`, or stdin if there are none.

    Args:
        model: A model whose missing markers, letter case rule and target apply to the table.
        output_path: Where the rows will be written back, if they will be.
    """
    if not paths:
        if (state := get_stdin_state(runtime.stderr)) == "absent":
            raise OptionError("no_table")
        if state != "data":
            raise DataError("empty_stdin")
    for path in map(Path, paths):
        if path.stem in EXAMPLE_TABLES and not path.exists():
            raise FileError("example_not_found", path=str(path), name=path.stem)
    request = ReadRequest(
        options.with_cell_options(model.read_options) if model else options,
        runtime.context.thread_count,
        target=target or (model.document.target if model else None),
        expects_no_header=model is not None and model.read_options.header is False,
        keep_records=output_path is not None,
    )
    return open_files(
        paths or [STANDARD_STREAM],
        request,
        runtime.stderr,
        compute_digest=compute_digest,
        with_table_records=output_path is not None and is_typed_output(output_path),
    )


@dataclass(frozen=True)
class EvaluationInputs:
    """The table's `paths`, or none for stdin, and the model if it was named or is needed."""

    paths: Sequence[str]
    model: Model | None
    is_training_table: bool

    def check_table_changed(self, reader: FileReader) -> list[Message]:
        """Warn if the training table was read, and its digest is not the model's."""
        if (
            not (self.is_training_table and self.model)
            or reader.source.digest == self.model.document.data.digest
        ):
            return []
        return [
            Message(
                "training_table_outdated",
                path=Path(reader.info.name).name,
                model=Path(self.model.name).name,
            )
        ]


def resolve_evaluation_inputs(
    data_paths: Sequence[str],
    model_path: str | None,
    output_paths: Sequence[str],
    runtime: Runtime,
    *,
    has_gates: bool,
    allow_empty_pipe: bool,
) -> EvaluationInputs:
    """Select DATA, else stdin, else the model's training table, and check the outputs."""
    check_single_stdin(data_paths, model_path)
    is_training_table = False
    if not data_paths:
        state = "absent" if model_path == STANDARD_STREAM else get_stdin_state(runtime.stderr)
        # With gates, an empty stdin must not fall back to the training table.
        is_empty = state in ("empty_pipe", "empty_file")
        if (is_empty and has_gates) or (state == "empty_pipe" and not allow_empty_pipe):
            raise DataError("empty_stdin")
        is_training_table = state != "data"
    model = None
    if model_path is not None or is_training_table:
        model = read_model(DEFAULT_MODEL_PATH if model_path is None else model_path)
    if model and is_training_table:
        data_paths = get_training_paths(model, Message("name_table_hint"))
    for path in output_paths:
        check_output(
            path,
            [*(data_paths or [STANDARD_STREAM]), model_path or DEFAULT_MODEL_PATH],
            runtime.force,
            model=model,
        )
    return EvaluationInputs(data_paths, model, is_training_table)
