"""The output options of the evaluation commands, and the output and exit that follow from them."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Annotated

from treecli.cli.option_groups import JsonOption, OptionGroup, Runtime, create_panel
from treecli.cli.streams import create_view_writer, print_json
from treecli.errors import GateError, OptionError
from treecli.evaluation.gates import Gate, parse_gate
from treecli.evaluation.report import Report, ReportOptions
from treecli.filesystem import write_file
from treecli.messages import Message
from treecli.options import SMALL_TABLE_ROWS
from treecli.rendering.json_output import JsonObject, encode_json, serialize_report
lazy from treecli.io.reader import FileReader
lazy from treecli.rendering.markdown import render_markdown_view
lazy from treecli.rendering.report_blocks import View
lazy from treecli.rendering.report_page import render_view_page
lazy from treecli.rendering.report_text import build_report_view
lazy from treecli.rendering.terminal.report import write_view

_SAVE_EXTENSIONS = (".json", ".md", ".html")

report_option = create_panel("The report")


@dataclass(frozen=True)
class ResultOutput:
    as_json: bool
    save_paths: list[str]

    def publish_result(
        self,
        build_view: Callable[[], View],
        serialize_result: Callable[[], JsonObject],
        missed_gates: Sequence[Message],
        table_output_path: str | None = None,
    ) -> None:
        """Save and print a result, then raise `GateError` if there are `missed_gates`."""
        build_view, serialize_result = cache(build_view), cache(serialize_result)
        for path in self.save_paths:
            match Path(path).suffix.lower():
                case ".md":
                    content = render_markdown_view(build_view())
                case ".html":
                    content = render_view_page(build_view())
                case _:
                    content = encode_json(serialize_result())
            with suppress(BrokenPipeError):
                write_file(path, content)
        if self.as_json:
            print_json(serialize_result())
        else:
            write_view(create_view_writer(table_output_path), build_view())
        if missed_gates:
            raise GateError("gates_failed", results=missed_gates, count=len(missed_gates))


def _build_result_output(
    as_json: JsonOption = False,
    save: Annotated[
        list[str] | None,
        report_option(
            metavar="FILE", description="Also write it as .json, .md or .html (repeatable)."
        ),
    ] = None,
) -> ResultOutput:
    for path in save or ():
        if Path(path).suffix.lower() not in _SAVE_EXTENSIONS:
            raise OptionError("unknown_report_format", path=path)
    return ResultOutput(as_json, save or [])


def describe_missed_gates(gates: Sequence[Gate]) -> list[Message]:
    return [gate.describe_result() for gate in gates if not gate.is_passed]


def publish_report(
    report: Report,
    options: ReportOptions,
    output: ResultOutput,
    runtime: Runtime,
    table_output_path: str | None = None,
) -> None:
    runtime.stderr.finish_task([*report.notes, *report.private_notes])
    output.publish_result(
        lambda: build_report_view(report),
        lambda: serialize_report(report, bool(options.with_rows)),
        describe_missed_gates(report.gates),
        table_output_path,
    )


def add_row_cells(report: Report, reader: FileReader, column_names: Collection[str]) -> Report:
    """Return the report of a small table with the text of some columns of each row."""
    if not 0 < len(report.row_results) <= SMALL_TABLE_ROWS:
        return report
    samples = [reader.get_sample(name) for name in reader.info.column_names if name in column_names]
    cells = {
        line: ", ".join(map(str.strip, row))
        for line, *row in zip(reader.get_sample_lines(), *samples, strict=True)
    }
    return replace(report, row_cells=frozendict(cells))


def _build_report_options(
    with_rows: Annotated[
        bool | None,
        report_option(
            "--rows/--no-rows",
            description="List each row's prediction; the default up to 50 rows.",
        ),
    ] = None,
    lift_class: Annotated[
        str | None,
        report_option(
            "--lift", metavar="CLASS", description="Show this class's gains and lift by decile."
        ),
    ] = None,
    fail_under: Annotated[
        list[str] | None,
        report_option(
            metavar="GATE",
            description="Exit with 3 below a minimum: accuracy=0.9, recall:CLASS=80% (repeatable).",
        ),
    ] = None,
    fail_over: Annotated[
        list[str] | None,
        report_option(
            metavar="GATE",
            description="Exit with 3 above a maximum of brier, cost, rmse or mae (repeatable).",
        ),
    ] = None,
) -> ReportOptions:
    gates = [parse_gate(text, "fail_under") for text in fail_under or ()]
    gates += [parse_gate(text, "fail_over") for text in fail_over or ()]
    return ReportOptions(gates, with_rows, lift_class)


ResultOutputGroup = Annotated[ResultOutput, OptionGroup(_build_result_output)]
ReportOptionGroup = Annotated[ReportOptions, OptionGroup(_build_report_options)]
