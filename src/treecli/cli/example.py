"""treecli example"""

from typing import Annotated
lazy from importlib import resources

from typer import Argument, Option

from treecli.cli.option_groups import ForceOption
from treecli.cli.streams import EXAMPLE_TABLES, create_view_writer
from treecli.errors import FileError, OptionError
from treecli.filesystem import check_writable, is_regular_file, is_stdout, write_file
from treecli.i18n import translate
from treecli.names import match_name, suggest_name
from treecli.text import quote_argument


def run_example(
    name: Annotated[
        str | None,
        Argument(
            metavar="NAME",
            description="The table to write.",
            autocompletion=lambda: list(EXAMPLE_TABLES),
        ),
    ] = None,
    output_path: Annotated[
        str | None,
        Option("--output", "-o", metavar="FILE", description="Where to write; else NAME.csv."),
    ] = None,
    force: ForceOption = False,
) -> None:
    """List the example tables, or write one here.

    Example: treecli example golf
    """
    writer = create_view_writer()
    if name is None:
        if output_path is not None:
            raise OptionError("example_required", names=list(EXAMPLE_TABLES))
        for title, description in EXAMPLE_TABLES.items():
            writer.write_paragraph(translate(description), label=(f"{title:<10}", "bold"))
        return
    query = name.removesuffix(".csv")
    if (name := match_name(query, EXAMPLE_TABLES)) is None:
        raise OptionError("unknown_example", name=query, hint=suggest_name(query, EXAMPLE_TABLES))
    output_path = f"{name}.csv" if output_path is None else output_path
    check_writable(output_path, [], force)
    if is_regular_file(output_path) and not force:
        raise FileError("output_exists", path=output_path)
    write_file(output_path, (resources.files("treecli_examples") / f"{name}.csv").read_bytes())
    if not is_stdout(output_path):
        template = translate("Wrote {path}. Next: treecli train {argument}")
        writer.write_paragraph(
            template.format(path=output_path, argument=quote_argument(output_path))
        )
