"""The options that several commands share, singly and in groups."""

import glob
import inspect
import math
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

from msgspec import structs
from typer import Argument, Option

from treecli.errors import FileError, OptionError
from treecli.execution import ExecutionContext, count_cpus
from treecli.options import (
    Algorithm,
    ClassWeight,
    CriterionName,
    DecimalMark,
    ErrorCost,
    Hyperparameters,
    ReadOptions,
    Task,
    WeightKind,
    parse_cost,
    parse_number,
    parse_operating_point,
    parse_ordinal,
)
from treecli.rendering.terminal.stderr import StderrReporter
from treecli.rendering.terminal.writer import discard_stream
from treecli.schema import expand_missing_markers

_SEPARATOR_NAMES = {
    "tab": "\t",
    "\\t": "\t",
    "comma": ",",
    "semicolon": ";",
    "bar": "|",
    "space": " ",
}

TargetOption = Annotated[
    str | None,
    Option("--target", "-t", metavar="COL", description="The column to predict; else the last."),
]
ModelOption = Annotated[
    str, Option("--model", "-m", metavar="FILE", description="The model, or - for stdin.")
]
OutputOption = Annotated[
    str,
    Option(
        "--output",
        "-o",
        metavar="FILE",
        description="Where to write; else stdout.",
        show_default=False,
    ),
]
JsonOption = Annotated[bool, Option("--json", description="Print one JSON document instead.")]
ForceOption = Annotated[
    bool, Option("--force", description="Replace a file that treecli would protect.")
]
NodeOption = Annotated[
    int | None, Option("--node", metavar="N", ge=0, description="Start from this node.")
]
DepthOption = Annotated[
    int | None,
    Option("--depth", metavar="N", ge=0, description="Maximum depth below the first node."),
]


class OptionGroup:
    """Marks a parameter as the result of `function`, whose parameters are options or groups."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._groups: dict[str, OptionGroup] = {}
        self.parameters: dict[str, inspect.Parameter] = {}
        for name, parameter in inspect.signature(function).parameters.items():
            is_annotated = get_origin(parameter.annotation) is Annotated
            if is_annotated and isinstance(group := get_args(parameter.annotation)[1], OptionGroup):
                self._groups[name] = group
                self.parameters |= group.parameters
            else:
                self.parameters[name] = parameter.replace(kind=parameter.KEYWORD_ONLY)

    def call_function(self, values: dict[str, Any]) -> Any:
        """Call the function, given a value for each of `parameters`."""
        built = {
            name: group.call_function({key: values.pop(key) for key in group.parameters})
            for name, group in self._groups.items()
        }
        return self._function(**values, **built)


def expand_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Return `command` as Typer needs it, with the options of each group as its own parameters."""
    group = OptionGroup(command)

    @wraps(command)
    def run_command(**values: Any) -> None:
        try:
            group.call_function(values)
        except BrokenPipeError:  # The reader exited early, as `head` does.
            discard_stream(sys.stdout)

    parameters = list(group.parameters.values())
    run_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run_command


def _expand_data_paths(
    data_paths: Annotated[
        list[str] | None,
        Argument(
            metavar="DATA",
            description="CSV, Excel, Parquet or ARFF files with the same columns, or - for stdin.",
            show_default=False,
        ),
    ] = None,
) -> list[str]:
    """Return the paths, with each glob pattern replaced by its matches in sorted order."""
    paths = []
    for path in data_paths or ():
        if glob.escape(path) == path or Path(path).exists():
            paths.append(path)
        elif matches := sorted(glob.glob(path, recursive=True)):  # noqa: PTH207
            paths += matches
        else:
            raise FileError("no_glob_match", pattern=path)
    return paths


def create_panel(title: str) -> Callable[..., object]:
    """Return a factory of options that the help lists under `title`."""
    return partial(Option, rich_help_panel=title, show_default=False)


@dataclass(frozen=True)
class Runtime:
    """The resources of one command, and whether it may overwrite protected files."""

    context: ExecutionContext
    stderr: StderrReporter
    force: bool


def _build_runtime(
    jobs: Annotated[
        int | None,
        Option(
            "--jobs",
            "-j",
            metavar="N",
            ge=1,
            le=1024,
            description="Number of threads; else one per CPU.",
        ),
    ] = None,
    force: ForceOption = False,
) -> Runtime:
    stderr = StderrReporter()
    return Runtime(ExecutionContext(jobs or count_cpus(), stderr), stderr, force)


def _parse_class_weights(values: list[str]) -> ClassWeight | None:
    if values == ["balanced"]:
        return "balanced"
    weights = {}
    for text in values:
        name, _, number = (part.strip() for part in text.rpartition("="))
        if not name or math.isnan(weight := parse_number(number)):
            raise OptionError("class_weight_syntax", value=text)
        if name in weights:
            raise OptionError("repeated_class_weight", names=values)
        weights[name] = weight
    return weights or None


_learning_option = create_panel("Learning")


_weight_option = create_panel("Weights and costs")


def _parse_costs(
    cost: Annotated[
        list[str] | None,
        _weight_option(
            metavar="ACTUAL:PREDICTED=C",
            description="The cost of one kind of error (repeatable); else 1.",
        ),
    ] = None,
) -> tuple[ErrorCost, ...]:
    return tuple(map(parse_cost, cost or ()))


CostGroup = Annotated[tuple[ErrorCost, ...], OptionGroup(_parse_costs)]


def _build_hyperparameters(
    *,
    algorithm: Annotated[
        Algorithm | None,
        _learning_option(
            metavar="NAME", description="auto (the default; id3 up to 50 rows), id3, c45 or cart."
        ),
    ] = None,
    criterion: Annotated[
        CriterionName | None,
        _learning_option(
            metavar="NAME",
            description="entropy, gain-ratio, gini or variance; else the algorithm's.",
        ),
    ] = None,
    max_depth: Annotated[
        int | None,
        _learning_option(metavar="N", description="At most N splits on the path to a leaf."),
    ] = None,
    min_leaf: Annotated[
        int | None, _learning_option(metavar="N", description="At least N rows in each leaf.")
    ] = None,
    max_leaves: Annotated[
        int | None,
        _learning_option(metavar="N", description="The best tree found within N leaves."),
    ] = None,
    prune: Annotated[
        bool | None,
        _learning_option("--prune/--no-prune", description="Every algorithm but id3 prunes."),
    ] = None,
    first_split: Annotated[
        str | None, _learning_option(metavar="COL", description="Test this attribute at the root.")
    ] = None,
    class_weight: Annotated[
        list[str] | None,
        _learning_option(
            metavar="CLASS=W", description="Weight a class's rows (repeatable), or: balanced."
        ),
    ] = None,
    aim: Annotated[
        str | None,
        _learning_option(
            "--aim", metavar="AIM", description="Reach precision:CLASS=0.99 or recall:CLASS=0.95."
        ),
    ] = None,
    costs: CostGroup,
) -> Hyperparameters:
    return Hyperparameters(
        algorithm=algorithm,
        criterion=criterion,
        max_depth=max_depth,
        min_leaf=min_leaf,
        max_leaves=max_leaves,
        prune=prune,
        first_split=first_split,
        class_weight=_parse_class_weights(class_weight or []),
        aim=None if aim is None else parse_operating_point(aim),
        cost=costs,
    )


def _strip_all(texts: Iterable[str] | None) -> tuple[str, ...]:
    return tuple(text.strip() for text in texts or ())


_reading_option = create_panel("Reading")


def _build_read_options(
    sheet: Annotated[
        str | None, _reading_option(metavar="NAME", description="The sheet of a workbook.")
    ] = None,
    separator: Annotated[
        str | None,
        _reading_option(
            metavar="CHAR", description="The field separator: , ; | tab or space; else detected."
        ),
    ] = None,
    quote: Annotated[
        str | None,
        _reading_option(metavar="CHAR", description='Around cells, or none; else ".'),
    ] = None,
    encoding: Annotated[
        str | None,
        _reading_option(metavar="NAME", description="If it is not UTF-8, UTF-16 or Windows-1252."),
    ] = None,
    decimal: Annotated[
        DecimalMark | None,
        _reading_option(
            metavar="MARK", description="The decimal mark, . or , (detected if not given)."
        ),
    ] = None,
    date_format: Annotated[
        str | None, _reading_option(metavar="FORMAT", description="As in %d/%m/%Y.")
    ] = None,
    missing: Annotated[
        list[str] | None,
        _reading_option(metavar="TEXT", description="This text is a missing value (repeatable)."),
    ] = None,
    not_missing: Annotated[
        list[str] | None,
        _reading_option(
            metavar="TEXT", description="This text, such as ?, is a category (repeatable)."
        ),
    ] = None,
    header: Annotated[
        bool | None,
        _reading_option(
            "--header/--no-header", description="Whether the first line has the names."
        ),
    ] = None,
    header_row: Annotated[
        int | None, _reading_option(metavar="N", description="The names are on line N.")
    ] = None,
    skip_rows: Annotated[
        int | None, _reading_option(metavar="N", description="Skip N rows after the header.")
    ] = None,
    keep_case: Annotated[
        bool, _reading_option("--keep-case", description="Keep Sol, sol and SOL distinct.")
    ] = False,
    ignore: Annotated[
        list[str] | None,
        _reading_option(metavar="COL", description="Exclude a column (repeatable)."),
    ] = None,
    categorical: Annotated[
        list[str] | None,
        _reading_option(metavar="COL", description="Read a column as text (repeatable)."),
    ] = None,
    numeric: Annotated[
        list[str] | None,
        _reading_option(metavar="COL", description="Read a column as numbers (repeatable)."),
    ] = None,
) -> ReadOptions:
    return ReadOptions(
        sheet=sheet,
        separator=None if separator is None else _SEPARATOR_NAMES.get(separator.lower(), separator),
        encoding=encoding,
        decimal=decimal,
        date_format=date_format,
        missing=expand_missing_markers(_strip_all(missing)),
        not_missing=_strip_all(not_missing),
        header=header,
        header_row=header_row,
        skip_rows=skip_rows,
        quote="none" if quote and quote.lower() == "none" else quote,
        keep_case=keep_case or None,
        ignore=_strip_all(ignore),
        categorical=_strip_all(categorical),
        numeric=_strip_all(numeric),
    )


DataArgument = Annotated[list[str], OptionGroup(_expand_data_paths)]
RuntimeGroup = Annotated[Runtime, OptionGroup(_build_runtime)]
HyperparameterGroup = Annotated[Hyperparameters, OptionGroup(_build_hyperparameters)]
ReadOptionGroup = Annotated[ReadOptions, OptionGroup(_build_read_options)]


def _add_weight_options(
    read_options: ReadOptionGroup,
    weight: Annotated[
        str | None, _weight_option(metavar="COL", description="The column of row weights.")
    ] = None,
    weight_kind: Annotated[
        WeightKind | None,
        _weight_option(
            metavar="KIND", description="frequency (the default for whole numbers) or sampling."
        ),
    ] = None,
) -> ReadOptions:
    return structs.replace(read_options, weight=weight, weight_kind=weight_kind)


WeightedReadOptionGroup = Annotated[ReadOptions, OptionGroup(_add_weight_options)]


TaskOption = Annotated[
    Task | None,
    _learning_option(
        "--task", metavar="TASK", description="classification or regression; else detected."
    ),
]


def _add_training_options(
    read_options: WeightedReadOptionGroup,
    task: TaskOption = None,
    ordinal: Annotated[
        list[str] | None,
        _learning_option(
            metavar="COL=A,B,C", description="A column's categories, from the lowest (repeatable)."
        ),
    ] = None,
) -> ReadOptions:
    return structs.replace(
        read_options, task=task, ordinal=tuple(map(parse_ordinal, ordinal or ()))
    )


TrainingReadOptionGroup = Annotated[ReadOptions, OptionGroup(_add_training_options)]
