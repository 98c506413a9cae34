"""Validated, immutable options, and the limits on a table."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple, Self, get_args
lazy import csv

from msgspec import Struct, structs

from treecli.errors import OptionError
from treecli.names import match_name, resolve_attribute, resolve_class, suggest_name

# Up to this size, `auto` is ID3, and views show every gain table and every row.
SMALL_TABLE_ROWS = 50
MAX_ROWS = 60_000_000
MAX_COLUMNS = 20_000
MAX_CLASSES = 1_000
MAX_ROW_BYTES = 16_000_000
# These apply to the formats that cannot be streamed.
MAX_EXPANDED_BYTES = 1_500_000_000
MAX_SHEET_CELLS = 30_000_000
MIN_CLASS_WEIGHT, MAX_CLASS_WEIGHT = 1e-6, 1e6
MAX_COST = 1e12
MIN_ROW_WEIGHT, MAX_ROW_WEIGHT = 1e-100, 1e15
# Weighted sums of squares stay finite below this.
MAX_TARGET_MAGNITUDE = 1e100

DEFAULT_MODEL_PATH = "tree.json"
SEPARATOR_PATTERN = r"[\t !#-~]"  # A tab, or any printable ASCII character but the quote.
_QUOTE_PATTERN = r"none|[!-/:-@\[-`{-~]"  # Any ASCII punctuation.
PER_CLASS_METRICS = ("recall", "precision", "f1")

Task = Literal["classification", "regression"]
WeightKind = Literal["frequency", "sampling"]
Algorithm = Literal["auto", "id3", "c45", "cart"]
CriterionName = Literal["entropy", "gain-ratio", "gini", "variance"]
DecimalMark = Literal[".", ","]
GainTableScope = Literal["all", "root", "none"]
Dialect = Literal["sqlite", "duckdb", "postgresql", "spark"]
ClassWeight = Literal["balanced"] | dict[str, float]


def validate_choice(option: str, value: object, choices: Sequence[object]) -> None:
    """Raise `OptionError` unless `value` is `None` or one of `choices`."""
    if value is not None and not any(
        isinstance(value, type(choice)) and value == choice for choice in choices
    ):
        raise OptionError(
            "invalid_choice", parameter=option, choices=list(map(repr, choices)), value=repr(value)
        )


def validate_integer(option: str, value: object, minimum: int) -> None:
    """Raise `OptionError` unless `value` is `None` or an integer of at least `minimum`."""
    if value is not None and (type(value) is not int or value < minimum):
        raise OptionError("invalid_integer", parameter=option, minimum=minimum, value=repr(value))


def validate_text(option: str, value: object) -> None:
    """Raise `OptionError` unless `value` is `None` or a string."""
    if value is not None and not isinstance(value, str):
        raise OptionError("invalid_text", parameter=option, value=repr(value))


class Record(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A part of the model file."""


class Options(Record, frozen=True):
    """Options in which `None` or an empty tuple means "not given"."""

    def with_defaults(self, defaults: Self) -> Self:
        """Return these options, with those that were not given taken from `defaults`."""
        given = {
            key: value for key, value in structs.asdict(self).items() if value not in (None, ())
        }
        return structs.replace(defaults, **given)


class OrdinalColumn(Record, frozen=True):
    """A column's categories from the lowest: one value of the `ordinal` option."""

    column: str
    levels: tuple[str, ...]

    def __post_init__(self) -> None:
        if not (all(self.levels) and len(self.levels) == len(set(self.levels)) > 1):
            raise OptionError("invalid_levels", column=self.column, levels=self.levels)


def parse_ordinal(text: str) -> OrdinalColumn:
    """Parse COLUMN=LEVEL,LEVEL… A level that contains a comma is quoted as in CSV."""
    column, equals, levels = text.partition("=")
    if not (equals and column.strip()) or re.search("[\r\n]", levels):
        raise OptionError("ordinal_syntax", value=text)
    cells = next(csv.reader([levels], skipinitialspace=True))
    return OrdinalColumn(column.strip(), tuple(cell.strip() for cell in cells))


class ReadOptions(Options, frozen=True):
    """How to parse a table, and which of its columns are attributes of which kind."""

    separator: str | None = None
    encoding: str | None = None
    decimal: DecimalMark | None = None
    date_format: str | None = None
    missing: tuple[str, ...] = ()
    header: bool | None = None
    keep_case: bool | None = None
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    sheet: str | None = None
    header_row: int | None = None
    skip_rows: int | None = None
    quote: str | None = None
    task: Task | None = None
    weight: str | None = None
    weight_kind: WeightKind | None = None
    ordinal: tuple[OrdinalColumn, ...] = ()

    def __post_init__(self) -> None:
        validate_choice("task", self.task, get_args(Task))
        validate_text("weight", self.weight)
        validate_choice("weight_kind", self.weight_kind, get_args(WeightKind))
        validate_choice("decimal", self.decimal, get_args(DecimalMark))
        validate_choice("keep_case", self.keep_case, (True, False))
        validate_text("date_format", self.date_format)
        validate_integer("header_row", self.header_row, 1)
        validate_integer("skip_rows", self.skip_rows, 0)
        if self.header_row and self.header is False:
            raise OptionError("header_row_without_header")
        if self.quote is not None and (
            self.quote == self.separator or not re.fullmatch(_QUOTE_PATTERN, self.quote)
        ):
            raise OptionError("invalid_quote", value=self.quote)
        if self.separator is not None and not re.fullmatch(SEPARATOR_PATTERN, self.separator):
            raise OptionError("invalid_separator", value=self.separator)
        if self.date_format is not None and not re.search("%[a-zA-Z]", self.date_format):
            raise OptionError("invalid_date_format", value=self.date_format)

    def with_defaults(self, defaults: Self) -> Self:
        """As in `Options`, but `defaults.weight_kind` applies only to `defaults.weight`."""
        if not (defaults.weight and match_name(self.weight or defaults.weight, [defaults.weight])):
            defaults = structs.replace(defaults, weight_kind=None)
        return super().with_defaults(defaults)

    def without_file_options(self) -> ReadOptions:
        """Return the options that describe the data, without those that describe one file."""
        return structs.replace(
            self,
            separator=None,
            encoding=None,
            decimal=None,
            date_format=None,
            header=None,
            sheet=None,
            header_row=None,
            skip_rows=None,
            quote=None,
        )

    def with_cell_options(self, trained: ReadOptions) -> ReadOptions:
        """Return these options with a model's missing markers and letter case rule added."""
        return structs.replace(
            self,
            missing=tuple(dict.fromkeys(self.missing + trained.missing)),
            not_missing=tuple(dict.fromkeys(self.not_missing + trained.not_missing)),
            keep_case=self.keep_case or trained.keep_case,
        )


class MetricLimit(NamedTuple):
    metric: str
    class_name: str | None
    limit: float


def parse_number(text: str) -> float:
    """Parse 0.9, 0,9 or 90%. Return NaN for any other text."""
    digits = text.strip().removesuffix("%").replace(",", ".")
    try:
        return float(digits) / 100 if "%" in text else float(digits)
    except ValueError:
        return math.nan


def parse_metric_limit(
    text: str,
    option: str,
    metrics: Sequence[str],
    bounds: Mapping[str, tuple[float, float]] = frozendict(kappa=(-1, 1)),
) -> MetricLimit:
    """Parse METRIC=LIMIT or METRIC:CLASS=LIMIT, a value of `option`. CLASS may contain : and =.

    Args:
        bounds: The minimum and maximum of each metric whose range is not 0 to 1.
    """
    name, equals, number = text.rpartition("=")
    query, colon, class_name = name.partition(":")
    if not equals:
        raise OptionError("metric_limit_syntax", parameter=option, value=text)
    query = query.strip().replace("-", "_")
    if (metric := match_name(query, metrics)) is None:
        hint = suggest_name(query, metrics)
        raise OptionError("unknown_metric", parameter=option, name=query, hint=hint)
    if metric in PER_CLASS_METRICS and not class_name.strip():
        raise OptionError("metric_needs_class", parameter=option, metric=metric, limit=number)
    if colon and metric not in PER_CLASS_METRICS:
        raise OptionError("metric_takes_no_class", parameter=option, metric=metric, limit=number)
    limit, (minimum, maximum) = parse_number(number), bounds.get(metric, (0, 1))
    if not (math.isfinite(limit) and minimum <= limit <= maximum):
        raise OptionError(
            "metric_limit_range",
            parameter=option,
            metric=metric,
            minimum=minimum,
            maximum=maximum,
            limit=number,
        )
    return MetricLimit(metric, class_name.strip() or None, limit)


class OperatingPoint(Record, frozen=True, rename={"class_name": "class"}):
    """The minimum precision or recall of one class: the value of the `aim` option."""

    metric: Literal["precision", "recall"]
    class_name: str
    value: float

    def __post_init__(self) -> None:
        if not 0 < self.value <= 1:
            raise OptionError("invalid_aim", value=self.value)


def parse_operating_point(text: str) -> OperatingPoint:
    """Parse precision:CLASS=VALUE or recall:CLASS=VALUE."""
    metric, class_name, value = parse_metric_limit(text, "aim", ["precision", "recall"])
    return OperatingPoint(
        "precision" if metric == "precision" else "recall", class_name or "", value
    )


class ErrorCost(Record, frozen=True):
    """The cost of predicting `predicted` for a row of the class `actual`. Other errors cost 1."""

    actual: str
    predicted: str
    cost: float

    def __post_init__(self) -> None:
        if not (isinstance(self.cost, float | int) and 0 <= self.cost <= MAX_COST):
            raise OptionError(
                "invalid_cost_value",
                actual=self.actual,
                predicted=self.predicted,
                maximum=MAX_COST,
                value=repr(self.cost),
            )


def parse_cost(text: str) -> ErrorCost:
    """Parse ACTUAL:PREDICTED=COST. `resolve_costs` handles a class that contains a colon."""
    pair, _, number = text.rpartition("=")
    actual, _, predicted = pair.partition(":")
    if not (actual.strip() and predicted.strip()) or math.isnan(cost := parse_number(number)):
        raise OptionError("cost_syntax", value=text)
    return ErrorCost(actual.strip(), predicted.strip(), cost)


def _resolve_class_pair(entry: ErrorCost, classes: Collection[str]) -> tuple[str, ...]:
    """Return the two classes of `entry`, split at the first colon that gives two of `classes`."""
    names, text = (entry.actual, entry.predicted), f"{entry.actual}:{entry.predicted}"
    splits = [(text[: match.start()], text[match.end() :]) for match in re.finditer(":", text)]
    names = next(
        (pair for pair in (names, *splits) if all(match_name(name, classes) for name in pair)),
        names,
    )
    return tuple(resolve_class(name, classes, "cost") for name in names)


def resolve_costs(costs: Sequence[ErrorCost], classes: Collection[str]) -> tuple[ErrorCost, ...]:
    """Return `costs` sorted, with their classes spelled as in `classes`."""
    resolved: dict[tuple[str, ...], float] = {}
    for entry in costs:
        pair = _resolve_class_pair(entry, classes)
        if pair in resolved or pair[0] == pair[1]:
            raise OptionError("invalid_cost_pair", actual=pair[0], predicted=pair[1])
        resolved[pair] = entry.cost
    return tuple(ErrorCost(pair[0], pair[1], cost) for pair, cost in sorted(resolved.items()))


class Hyperparameters(Options, frozen=True):
    """How to grow and prune a tree. The fields are the learning options of the manual."""

    algorithm: Algorithm | None = None
    criterion: CriterionName | None = None
    max_depth: int | None = None
    min_leaf: int | None = None
    max_leaves: int | None = None
    prune: bool | None = None
    first_split: str | None = None
    class_weight: ClassWeight | None = None
    aim: OperatingPoint | None = None
    cost: tuple[ErrorCost, ...] = ()

    def __post_init__(self) -> None:
        validate_choice("algorithm", self.algorithm, get_args(Algorithm))
        validate_choice("criterion", self.criterion, get_args(CriterionName))
        validate_integer("max_depth", self.max_depth, 0)
        validate_integer("min_leaf", self.min_leaf, 1)
        validate_integer("max_leaves", self.max_leaves, 1)
        validate_choice("prune", self.prune, (True, False))
        validate_text("first_split", self.first_split)
        if self.first_split is not None and (self.max_depth == 0 or self.max_leaves == 1):
            raise OptionError("first_split_impossible")
        if self.aim and self.cost:
            raise OptionError("aim_with_cost")
        if not isinstance(self.class_weight, dict):
            if self.class_weight is not None and str(self.class_weight) != "balanced":
                raise OptionError("invalid_class_weights", value=repr(self.class_weight))
            return
        for name, weight in self.class_weight.items():
            if not (isinstance(weight, float) and MIN_CLASS_WEIGHT <= weight <= MAX_CLASS_WEIGHT):
                raise OptionError(
                    "invalid_class_weight",
                    name=name,
                    minimum=MIN_CLASS_WEIGHT,
                    maximum=MAX_CLASS_WEIGHT,
                    value=repr(weight),
                )

    def resolve_defaults(
        self, row_count: float | None, task: Task = "classification"
    ) -> Hyperparameters:
        """Fill in the algorithm and its defaults, for a table of `row_count` rows if known."""
        self._check_task(task)
        algorithm, is_small = self.algorithm or "auto", (row_count or math.inf) <= SMALL_TABLE_ROWS
        if algorithm == "auto" and is_small and task == "classification":
            algorithm = "id3"
        resolved = self.with_defaults(_ALGORITHM_DEFAULTS[algorithm])
        criterion = "variance" if task == "regression" else resolved.criterion
        return structs.replace(resolved, algorithm=algorithm, criterion=criterion)

    def _check_task(self, task: Task) -> None:
        is_regression = task == "regression"
        conflicts = {
            "algorithm": is_regression and self.algorithm == "c45",
            "criterion": self.criterion and (self.criterion == "variance") != is_regression,
            "class_weight": is_regression and self.class_weight,
            "aim": is_regression and self.aim,
            "cost": is_regression and self.cost,
        }
        for option, is_conflict in conflicts.items():
            if is_conflict:
                raise OptionError(
                    "option_not_for_regression" if is_regression else "option_not_for_classes",
                    parameter=option,
                )

    def resolve_names(
        self, attributes: Collection[str], classes: Collection[str]
    ) -> Hyperparameters:
        """Return the options with each attribute and class spelled as the dataset spells it."""
        first_split, class_weight, aim = self.first_split, self.class_weight, self.aim
        if first_split is not None:
            first_split = resolve_attribute(first_split, attributes, "first_split")
        if isinstance(class_weight, dict):
            resolved = {
                resolve_class(name, classes, "class_weight"): weight
                for name, weight in class_weight.items()
            }
            if len(resolved) < len(class_weight):
                raise OptionError("repeated_class_weight", names=list(class_weight))
            class_weight = dict(sorted(resolved.items()))
        if aim is not None:
            aim = structs.replace(aim, class_name=resolve_class(aim.class_name, classes, "aim"))
        return structs.replace(
            self,
            first_split=first_split,
            class_weight=class_weight,
            aim=aim,
            cost=resolve_costs(self.cost, classes),
        )


_ALGORITHM_DEFAULTS = frozendict(
    auto=Hyperparameters(criterion="gain-ratio", prune=True),
    id3=Hyperparameters(criterion="entropy", prune=False),
    c45=Hyperparameters(criterion="gain-ratio", prune=True),
    cart=Hyperparameters(criterion="gini", prune=True),
)


class CrossValidationOptions(Struct, frozen=True):
    """How cross-validation assigns rows to folds."""

    fold_count: int = 10
    repeat_count: int = 1
    seed: int = 0
    group_column: str | None = None
    fold_column: str | None = None
    time_column: str | None = None
