"""Inference of a schema from a whole training table, and its encoding as a dataset."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from msgspec import structs

from treecli.arrays import FloatArray, IntArray
from treecli.errors import DataError, OptionError
from treecli.execution import map_parallel
from treecli.io import arrow
from treecli.io.reader import Batch, TableInfo, TableReader, to_text
from treecli.messages import Message
from treecli.names import match_name
from treecli.options import MAX_ROW_WEIGHT, DecimalMark, Hyperparameters, ReadOptions
from treecli.preprocessing import numbers
from treecli.preprocessing.categories import CategoricalColumn
from treecli.preprocessing.column_parser import ColumnParser
from treecli.preprocessing.compact_columns import NumberColumn
from treecli.preprocessing.dataset import Dataset
from treecli.preprocessing.generated_columns import find_generated_columns
from treecli.preprocessing.loader import LoadedTable, load_table
from treecli.preprocessing.orders import apply_given_order, infer_order
from treecli.preprocessing.targets import EncodedTarget, encode_target
from treecli.preprocessing.type_inference import (
    InferredColumn,
    infer_column,
    is_compact_date_format,
)
from treecli.preprocessing.weights import (
    infer_weight_kind,
    is_count_name,
    is_frequency_table,
    validate_weights,
)
from treecli.schema import (
    IGNORE_REASON_MESSAGES,
    PREDICTION,
    PROBABILITY_PREFIX,
    Attribute,
    AttributeKind,
    IgnoreReason,
    parse_integer_code,
)

_MIN_ROWS_FOR_THREADS = 10_000
_SAMPLE_WEIGHT = "sample_weight"
_NUMERIC: AttributeKind = "numeric"


@dataclass(frozen=True)
class EncodedTable:
    """A dataset, and what was inferred about its table.

    Attributes:
        options: The options that were used, with the weight column and its kind resolved.
        attributes: The dataset's attributes in the table's column order.
        row_indices: The index in the table of each of the dataset's rows.
        lines: The line number of each of the dataset's rows.
        reserved_columns: The columns that the caller kept out of the attributes.
        records: The `Batch.records` of all the table's rows.
        private_notes: Notes that quote an identifying column, which no saved report may hold.
    """

    table: TableInfo
    options: ReadOptions
    dataset: Dataset
    attributes: list[Attribute]
    is_target_given: bool
    ignored: dict[str, IgnoreReason]
    decimal_mark: DecimalMark | None
    row_indices: IntArray
    lines: IntArray
    reserved_columns: dict[str, CategoricalColumn]
    records: list[arrow.StringArray | pa.Table]
    notes: list[Message]
    private_notes: list[Message]

    def resolve_names(self, hyperparameters: Hyperparameters) -> Hyperparameters:
        """Return `hyperparameters` with each attribute and class spelled as the table spells it."""
        query, attributes = hyperparameters.first_split, self.dataset.attribute_indices
        if query and query not in attributes and (name := match_name(query, self.ignored)):
            reason = IGNORE_REASON_MESSAGES[self.ignored[name]]
            raise DataError("first_split_ignored", column=name, reason=reason)
        return hyperparameters.resolve_names(attributes, self.dataset.classes)


@dataclass(frozen=True)
class _ColumnRoles:
    """The columns that the options name, spelled as the table spells them."""

    target: str | None
    weight: str | None
    kinds: dict[str, AttributeKind]
    levels: dict[str, tuple[str, ...]]
    ignored: dict[str, IgnoreReason]


def _resolve_roles(
    table: TableInfo, target: str | None, options: ReadOptions, reserved: Mapping[str, IgnoreReason]
) -> _ColumnRoles:
    levels: dict[str, tuple[str, ...]] = {}
    for entry in options.ordinal:
        if (name := table.resolve_column(entry.column, "ordinal")) in levels:
            raise OptionError("repeated_ordinal", column=name)
        levels[name] = entry.levels
    kind_options: dict[str, str] = {}
    queries = {"numeric": options.numeric, "categorical": options.categorical, "ordinal": levels}
    for option, names in queries.items():
        for name in (table.resolve_column(query, option) for query in names):
            if (first := kind_options.setdefault(name, option)) != option:
                raise OptionError("conflicting_kinds", column=name, first=first, second=option)
    kinds: dict[str, AttributeKind] = {
        name: "numeric" if option == "numeric" else "categorical"
        for name, option in kind_options.items()
    }
    ignored: dict[str, IgnoreReason] = dict.fromkeys(
        (table.resolve_column(query, "ignore") for query in options.ignore), "requested"
    )
    ignored |= reserved
    weight = None if options.weight is None else table.resolve_column(options.weight, "weight")
    if weight is not None:
        table.check_unique_name(weight)
        ignored[weight] = "weights"
    target = None if target is None else table.resolve_column(target)
    for name, code in table.ignored_columns.items():
        if code == "nested" or name not in (target, *kinds):
            ignored.setdefault(name, code)
    if target is not None and target in ignored:
        raise OptionError(
            "target_ignored", column=target, reason=IGNORE_REASON_MESSAGES[ignored[target]]
        )
    return _ColumnRoles(target, weight, kinds, levels, ignored)


@dataclass
class _TrainingRows:
    """The rows of a table that remain for training.

    Attributes:
        options: Has the resolved `weight` and `weight_kind` once the weights are set.
        indices: Each row's index in the table.
    """

    loaded: LoadedTable
    options: ReadOptions
    indices: IntArray
    notes: list[Message]
    weights: FloatArray | None = None

    @property
    def batch(self) -> Batch:
        return self.loaded.batch

    def create_parser(self, name: str) -> ColumnParser:
        frequencies = self.weights if self.options.weight_kind == "frequency" else None
        return ColumnParser(self.batch, name, self.options, frequencies)

    def _keep_rows(self, indices: IntArray) -> None:
        self.loaded.keep_rows(indices)
        self.indices = self.indices[indices]
        self.weights = None if self.weights is None else self.weights[indices]

    def set_weights(self, weights: FloatArray, column: str | None) -> None:
        """Validate `weights`, which come from `column` if any, and drop the rows of weight 0."""
        table, name = self.batch.table.name, column or _SAMPLE_WEIGHT
        validate_weights(weights, self.batch, name, self.options.weight_kind)
        kind = self.options.weight_kind or infer_weight_kind(weights)
        if not weights.any():
            raise DataError("zero_weights", table=table, column=name)
        if kind == "frequency" and weights.sum() > MAX_ROW_WEIGHT:
            raise DataError("frequency_total", table=table, column=name, limit=MAX_ROW_WEIGHT)
        self.weights = np.array(weights)
        self.options = structs.replace(self.options, weight=column, weight_kind=kind)
        if zero_count := len(weights) - int(np.count_nonzero(weights)):
            self.notes.append(Message("zero_weight_rows", count=zero_count))
            self._keep_rows(np.flatnonzero(weights))

    def pop_target(self, name: str, given_kind: AttributeKind | None) -> EncodedTarget:
        """Encode and remove the target column, and drop the rows in which it is missing."""
        target = encode_target(self.create_parser(name), given_kind)
        del self.batch.columns[name]
        self.notes += target.notes
        present_mask, table = target.labels >= 0, self.batch.table
        if present_mask.all():
            return target
        if not present_mask.any():
            raise DataError("empty_target", table=table.name, column=name)
        if target.classes:
            code = "unlabeled_lines" if table.has_lines else "unlabeled_rows"
        else:
            code = "missing_target_lines" if table.has_lines else "missing_target_rows"
        indices, line = np.flatnonzero(present_mask), int(self.batch.lines[present_mask.argmin()])
        self.notes.append(Message(code, count=len(present_mask) - len(indices), line=line))
        self._keep_rows(indices)
        return target.take_rows(indices)


def _load_columns(
    reader: TableReader,
    options: ReadOptions,
    roles: _ColumnRoles,
    reserved: Collection[str],
    generated: Sequence[str],
) -> LoadedTable:
    """Read every column that has a role, telling the loader the roles that are known so far."""
    table = reader.info
    names = [
        name
        for name in table.column_names
        if name in (*reserved, roles.weight) or name not in roles.ignored
    ]
    candidates = [name for name in names if name not in roles.ignored and name not in generated]
    labelled = (
        name
        for name in reversed(candidates)
        if name not in table.unnamed_columns or any(reader.get_sample(name))
    )
    target = roles.target or table.declared_target or next(labelled, None)
    text_names = {*reserved, *table.categorical_columns}
    text_names.update(name for name, kind in roles.kinds.items() if kind == "categorical")
    return load_table(
        reader,
        options,
        names,
        attribute_names=sorted(name for name in candidates if name != target),
        text_names=names if is_compact_date_format(options.date_format) else text_names,
        target=target,
    )


def _find_default_target(batch: Batch, generated: Sequence[str]) -> str:
    """Return the last column that is not generated, nor the empty one after a final separator."""
    if (declared := batch.table.declared_target) and declared in batch.columns:
        return declared
    for name, column in reversed(batch.columns.items()):
        if name not in generated and (
            name not in batch.table.unnamed_columns
            or isinstance(column, NumberColumn)
            or any(arrow.match_pattern(chunk, r"\S").any() for chunk in to_text(column).chunks)
        ):
            batch.table.check_unique_name(re.sub(r" \(\d+\)$", "", name))
            return name
    raise DataError("no_target_column", table=batch.table.name)


def _infer_columns(
    rows: _TrainingRows, names: list[str], roles: _ColumnRoles, thread_count: int
) -> tuple[list[InferredColumn], FloatArray, DecimalMark | None]:
    """Return the columns `names` as attributes, their values, and the table's decimal mark.

    Each column is removed from the batch once it is encoded, since text takes most of the memory.
    """
    batch = rows.batch
    thread_count = thread_count if batch.row_count > _MIN_ROWS_FOR_THREADS else 1
    kinds = dict.fromkeys(batch.table.numeric_columns, _NUMERIC) | roles.kinds
    detected_marks = map_parallel(
        lambda name: rows.create_parser(name).find_unambiguous_mark(), names, thread_count
    )
    majority_mark = numbers.find_majority_mark(detected_marks)
    values = rows.loaded.allocate_values(names)
    used_marks: list[DecimalMark] = []

    def encode_column(index: int, kind: AttributeKind | None) -> InferredColumn:
        parser, mark = (
            rows.create_parser(names[index]),
            majority_mark or batch.table.default_decimal_mark,
        )
        if detected_marks[index] != mark:
            mark = parser.choose_mark(mark)
        inferred = infer_column(parser, kind, mark, values[index])
        if inferred.attribute.kind == "categorical" and not inferred.ignore_reason:
            if levels := roles.levels.get(parser.name):
                apply_given_order(inferred, levels, values[index], batch, rows.options)
            elif parser.name not in kinds:
                infer_order(inferred, values[index], batch, rows.options)
        if not majority_mark and inferred.attribute.kind == "numeric":
            used_marks.extend([mark] * parser.has_separators)
        if inferred.ignore_reason != "identifier":
            del batch.columns[parser.name]
        return inferred

    columns = map_parallel(
        lambda index: encode_column(index, kinds.get(names[index])), range(len(names)), thread_count
    )
    if all(column.ignore_reason for column in columns):  # Keep identifiers if nothing else is left.
        columns = [
            encode_column(index, column.attribute.kind)
            if column.ignore_reason == "identifier"
            else column
            for index, column in enumerate(columns)
        ]
    batch.columns.clear()
    pa.default_memory_pool().release_unused()
    return columns, values, majority_mark or numbers.find_majority_mark(used_marks)


def _drop_ignored(
    columns: list[InferredColumn], values: FloatArray
) -> tuple[dict[str, Attribute], FloatArray]:
    """Return the attributes that are not ignored, by name, and their `values`, moved in place."""
    kept = [index for index, column in enumerate(columns) if not column.ignore_reason]
    for new_index, index in enumerate(kept):
        if new_index != index:
            values[new_index] = values[index]
    attributes = (columns[index].attribute for index in kept)
    return {attribute.name: attribute for attribute in attributes}, values[: len(kept)]


def _find_count_column(
    columns: list[InferredColumn], values: FloatArray, target: EncodedTarget, target_name: str
) -> str | None:
    """Return the column that makes the table a frequency table. It may be the target."""
    categories, others = [], {}
    for column, row in zip(columns, values, strict=True):
        if column.attribute.kind == "categorical" and not column.ignore_reason:
            categories.append(row)
        elif column.ignore_reason != "empty":
            others[column.attribute.name] = row if column.attribute.kind == "numeric" else None
    if not others and is_count_name(target_name):
        name, counts = target_name, target.values
        if counts is None and all(map(parse_integer_code, target.classes)):
            counts = np.array([float(parse_integer_code(text) or 0) for text in target.classes])[
                target.labels
            ]
    elif len(others) == 1 and target.classes:
        name, counts = others.popitem()
        categories.append(target.labels)
    else:
        return None
    is_match = counts is not None and is_count_name(name) and is_frequency_table(counts, categories)
    return name if is_match else None


def encode_training_table(
    reader: TableReader,
    target: str | None,
    thread_count: int = 1,
    *,
    options: ReadOptions | None = None,
    reserved: Mapping[str, IgnoreReason] = frozendict(),
    weights: FloatArray | None = None,
) -> EncodedTable:
    """Read a whole table, infer its task, attributes and classes, and encode it.

    Args:
        target: The target column, or `None` for the last one.
        options: Replaces `reader.options` for the task, and for the columns' kinds and roles.
        reserved: The columns to return as categories instead of attributes, with the reason.
        weights: Each row's weight, instead of the column `options.weight`.
    """
    table, options = reader.info, options or reader.options
    roles = _resolve_roles(table, target, options, reserved)
    ignored = dict(roles.ignored)
    if options.weight_kind and roles.weight is None and weights is None:
        raise OptionError("weight_kind_without_weight")
    generated = find_generated_columns(reader)
    loaded = _load_columns(reader, options, roles, reserved, generated)
    if not loaded.batch.row_count:
        raise DataError("no_rows", table=table.name)
    rows = _TrainingRows(
        loaded, options, np.arange(loaded.batch.row_count, dtype=np.int32), reader.get_notes()
    )
    reserved_columns = {name: rows.create_parser(name).infer_categories() for name in reserved}
    if roles.weight is not None:
        weights = rows.create_parser(roles.weight).parse_quantity()[0]
    for name in ignored:
        rows.batch.columns.pop(name, None)
    if weights is not None:
        rows.set_weights(weights, roles.weight)

    target = roles.target or _find_default_target(rows.batch, generated)
    if target in roles.levels:
        raise OptionError("ordinal_target", column=target)
    outcome = rows.pop_target(target, roles.kinds.get(target))
    probability_columns = [PROBABILITY_PREFIX + value for value in outcome.classes]
    if PREDICTION in generated and set(probability_columns) <= set(table.column_names):
        generated += probability_columns  # They may have been reordered.
    for name in generated:
        if name != target and name not in roles.kinds:
            ignored.setdefault(name, "generated")

    names = sorted(name for name in rows.batch.columns if name not in ignored)
    columns, values, decimal_mark = _infer_columns(rows, names, roles, thread_count)
    if weights is None and (counted := _find_count_column(columns, values, outcome, target)):
        is_intended = counted == roles.target or (counted == target and options.task)
        if not (is_intended or counted in roles.kinds):
            raise DataError("frequency_table", table=table.name, column=counted)
    attributes, values = _drop_ignored(columns, values)
    if not attributes:
        raise DataError("no_attributes", table=table.name, column=target)
    ignored |= {
        column.attribute.name: column.ignore_reason for column in columns if column.ignore_reason
    }
    notes = rows.notes
    for name in table.column_names:
        if name in table.unnamed_columns and ignored.get(name) == "empty":
            del ignored[name]
            notes.append(Message("skipped_blank_column", column=name))
    private_notes: list[Message] = []
    for column in columns:
        (private_notes if column.attribute.identifying else notes).extend(column.notes)
    return EncodedTable(
        table=table,
        options=rows.options,
        dataset=Dataset(
            tuple(attributes.values()),
            values,
            target,
            outcome.classes,
            outcome.labels,
            targets=outcome.values,
            weights=rows.weights,
            weight_kind=rows.options.weight_kind or "frequency",
            target_unit=outcome.unit,
        ),
        attributes=[attributes[name] for name in table.column_names if name in attributes],
        is_target_given=roles.target is not None,
        ignored={name: ignored[name] for name in table.column_names if name in ignored},
        decimal_mark=decimal_mark or outcome.decimal_mark,
        row_indices=rows.indices,
        lines=rows.batch.lines,
        reserved_columns={
            name: column.take_rows(rows.indices) for name, column in reserved_columns.items()
        },
        records=rows.batch.records,
        notes=notes,
        private_notes=private_notes,
    )
