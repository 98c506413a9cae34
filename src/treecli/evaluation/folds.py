"""Assignment of rows to folds. The result depends on the rows' content, not on their order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from treecli.arrays import BoolArray, FloatArray, IntArray
from treecli.errors import DataError
from treecli.io import arrow
from treecli.io.reader import Batch
from treecli.options import CrossValidationOptions
from treecli.preprocessing import numbers
from treecli.preprocessing.column_parser import ColumnParser
from treecli.preprocessing.dataset import Dataset, shuffle_hashes
from treecli.preprocessing.fitting import EncodedTable
from treecli.preprocessing.type_inference import infer_column
from treecli.schema import is_identifying

# Up to this total frequency, each copy of a row gets the fold that it would in a repeated table.
MAX_EXPANDED_ROWS = 5_000_000
_MAX_TARGET_STRATA = 10
_TRAINING_ONLY = -1


class WeightedRows(NamedTuple):
    """Ascending row indices of a dataset, and the weights that they have in one subset."""

    rows: IntArray
    weights: FloatArray | None


@dataclass(frozen=True)
class Assignment:
    """One repeat: `weights[i]` of the row `rows[i]` is in the fold `folds[i]`.

    `rows` ascend. A row occurs more than once only if its frequency is divided among the folds.
    """

    rows: IntArray
    weights: FloatArray | None
    folds: IntArray

    @classmethod
    def from_row_folds(cls, dataset: Dataset, folds: IntArray) -> Assignment:
        return cls(np.arange(dataset.row_count), dataset.weights, folds)

    def select_rows(self, mask: BoolArray) -> WeightedRows:
        """Return the entries in `mask`, with those of one row merged."""
        rows = self.rows[mask]
        if self.weights is None:
            return WeightedRows(rows, None)
        starts = np.flatnonzero(np.diff(rows, prepend=-1))
        return WeightedRows(rows[starts], np.add.reduceat(self.weights[mask], starts))


@dataclass(frozen=True)
class Folds:
    """The folds' names, and each repeat's assignment to them.

    Attributes:
        periods: For forward validation, the first and the last time of each fold.
    """

    names: Sequence[str]
    assignments: Sequence[Assignment]
    periods: Sequence[tuple[str, str]] = ()

    def split_rows(self, repeat: int, fold: int) -> tuple[WeightedRows, WeightedRows]:
        """Return the training rows and the held-out rows of one fold."""
        assignment = self.assignments[repeat]
        training_mask = assignment.folds < fold if self.periods else assignment.folds != fold
        return assignment.select_rows(training_mask), assignment.select_rows(
            assignment.folds == fold
        )


def _get_frequencies(dataset: Dataset) -> IntArray | None:
    if dataset.weights is None or dataset.weight_kind == "sampling":
        return None
    return dataset.weights.astype(np.int64)


def _number_folds(fold_count: int) -> list[str]:
    return [str(number) for number in range(1, fold_count + 1)]


def _compute_strata(dataset: Dataset, rows: IntArray, fold_count: int) -> IntArray:
    """Return the class of each of `rows`, or its group among the quantiles of a numeric target."""
    if dataset.targets is None:
        return dataset.labels[rows]
    targets = dataset.targets[rows]
    # With fewer than two rows of each stratum in a fold, the seed would hardly matter.
    stratum_count = min(max(1, len(rows) // (2 * fold_count)), _MAX_TARGET_STRATA)
    edges = np.sort(targets)[np.arange(1, stratum_count) * len(rows) // stratum_count]
    return np.searchsorted(edges, targets, "right")


def _shuffle_copies(
    dataset: Dataset, rows: IntArray, seed: Sequence[int], groups: IntArray | None = None
) -> IntArray:
    """Return a permutation of `rows`, in which a row may be repeated."""
    if groups is None and dataset.weights is not None and dataset.weight_kind == "sampling":
        groups = np.unique(dataset.weights[rows], return_inverse=True)[1]
    return shuffle_hashes(dataset.row_hashes[rows], seed, groups)


def _assign_stratified_folds(dataset: Dataset, fold_count: int, seed: Sequence[int]) -> Assignment:
    """Assign each stratum's shuffled rows round-robin, and a frequency k as k copies of its row."""
    rows = copies = np.arange(dataset.row_count)
    # In a huge table, every fold gets this part of each frequency, and only the rest is shuffled.
    quotients: IntArray = np.zeros(len(rows), np.int64)
    if (frequencies := _get_frequencies(dataset)) is not None:
        if dataset.sample_size > MAX_EXPANDED_ROWS:
            quotients = (frequencies - 1) // fold_count
        copies = np.repeat(rows, frequencies - quotients * fold_count)
    order = _shuffle_copies(dataset, copies, seed)
    order = order[np.argsort(_compute_strata(dataset, copies, fold_count)[order], kind="stable")]
    folds = np.empty(len(copies), np.int64)
    folds[order] = np.arange(len(copies)) % fold_count
    if frequencies is None:
        return Assignment.from_row_folds(dataset, folds)
    divided = np.flatnonzero(quotients)
    even_keys = (divided[:, None] * fold_count + np.arange(fold_count)).ravel()
    keys, indices = np.unique(
        np.concatenate([copies * fold_count + folds, even_keys]), return_inverse=True
    )
    weights = np.concatenate([np.ones(len(copies)), quotients[divided].repeat(fold_count)]).astype(
        np.float64
    )
    return Assignment(keys // fold_count, np.bincount(indices, weights), keys % fold_count)


def _assign_group_folds(
    dataset: Dataset, groups: IntArray, fold_count: int, seed: Sequence[int]
) -> Assignment:
    """Give each group, the largest first, to the fold with the fewest rows of its strata."""
    rows, frequencies = np.arange(dataset.row_count), _get_frequencies(dataset)
    if frequencies is not None and dataset.sample_size <= MAX_EXPANDED_ROWS:
        rows, frequencies = rows.repeat(frequencies), None
    strata = _compute_strata(dataset, rows, fold_count)
    counts = np.zeros((groups.max() + 1, strata.max() + 1))
    np.add.at(counts, (groups[rows], strata), 1 if frequencies is None else frequencies)
    shuffled = rows[_shuffle_copies(dataset, rows, seed, groups[rows])]
    _, first_positions = np.unique(groups[shuffled], return_index=True)
    class_fractions = counts / np.maximum(counts.sum(0), 1)
    # Sizes within a factor of two count as equal, so that another seed gives other folds.
    order = np.lexsort((first_positions, -np.log2(counts.sum(1)).astype(int)))
    group_folds, fold_fractions = (
        np.empty(len(counts), np.int64),
        np.zeros((fold_count, counts.shape[1])),
    )
    for index, group in enumerate(order.tolist()):
        group_folds[group] = fold = (
            index if index < fold_count else (fold_fractions @ class_fractions[group]).argmin()
        )
        fold_fractions[fold] += class_fractions[group]
    return Assignment.from_row_folds(dataset, group_folds[groups])


def _read_fold_column(table: EncodedTable, name: str) -> Folds:
    column = table.reserved_columns[name]
    if not column.codes.all():
        raise DataError(
            "empty_fold",
            location=table.table.get_location(table.lines[column.codes.argmin()]),
            column=name,
        )
    names = {code: column.values[code - 1] for code in np.unique(column.codes).tolist()}
    if len(names) < 2:
        raise DataError("single_fold", table=table.table.name, column=name)
    codes = sorted(
        names, key=lambda code: (len(names[code]) * names[code].isdecimal(), names[code])
    )
    fold_by_code = np.zeros(len(column.values) + 1, np.int64)
    fold_by_code[codes] = np.arange(len(codes))
    labels = [names[code] for code in codes]
    is_numbered = all(label.isdecimal() and len(label) <= 4 for label in labels)
    if not is_numbered and is_identifying(len(labels), len(column.codes)):
        labels = [str(number) for number in range(1, len(labels) + 1)]  # Reports are shared.
    return Folds(
        labels,
        [Assignment.from_row_folds(table.dataset, fold_by_code[column.codes])],
    )


def _read_times(table: EncodedTable, name: str) -> FloatArray:
    """Return the date, time or number that each row has in the reserved column `name`."""
    column = table.reserved_columns[name]
    codes, first_rows, indices = np.unique(column.codes, return_index=True, return_inverse=True)
    texts = ["", *column.values]
    cells = pa.chunked_array([arrow.from_strings(texts[code] for code in codes.tolist())])
    batch, values = Batch(table.table, {name: cells}, table.lines[first_rows]), np.empty(len(codes))
    mark = table.options.decimal or numbers.detect_decimal_mark(cells) or "."
    inferred = infer_column(ColumnParser(batch, name, table.options), None, mark, values)
    if inferred.attribute.kind == "categorical":
        raise DataError("unordered_times", table=table.table.name, column=name, value=texts[-1])
    times: FloatArray = values[indices]
    if (is_missing := np.isnan(times)).any():
        location = table.table.get_location(table.lines[is_missing.argmax()])
        raise DataError("empty_time", location=location, column=name)
    return times


def _assign_time_folds(table: EncodedTable, name: str, fold_count: int) -> Folds:
    """Cut the rows into at most `fold_count` + 1 periods. The first is only for training."""
    _, first_rows, ranks = np.unique(_read_times(table, name), True, True)
    if len(first_rows) < 2:
        raise DataError("single_time", table=table.table.name, column=name)
    periods = np.arange(len(first_rows))
    if len(periods) > fold_count + 1:
        sizes = np.bincount(ranks, _get_frequencies(table.dataset))
        midpoints = (sizes.cumsum() - sizes / 2) / sizes.sum()
        periods = np.unique(np.floor(midpoints * (fold_count + 1)), return_inverse=True)[1]
    column, starts = table.reserved_columns[name], np.flatnonzero(np.diff(periods)) + 1
    firsts, lasts = (
        [column.values[code - 1] for code in column.codes[first_rows[bounds]]]
        for bounds in (starts, np.append(starts[1:] - 1, -1))
    )
    assignment = Assignment.from_row_folds(table.dataset, periods[ranks] + _TRAINING_ONLY)
    return Folds(_number_folds(len(starts)), [assignment], list(zip(firsts, lasts, strict=True)))


def count_copies(dataset: Dataset) -> int:
    """Return the number of rows, with each one counted as many times as its frequency."""
    return dataset.row_count if _get_frequencies(dataset) is None else int(dataset.sample_size)


def assign_folds(table: EncodedTable, options: CrossValidationOptions) -> Folds:
    """Assign the folds. The columns that `options` names must be in `table.reserved_columns`."""
    if options.fold_column is not None:
        return _read_fold_column(table, options.fold_column)
    dataset, fold_count = table.dataset, options.fold_count
    if options.time_column is not None:
        return _assign_time_folds(table, options.time_column, fold_count)
    seeds = [(options.seed, repeat) for repeat in range(options.repeat_count)]
    if options.group_column is None:
        if fold_count > count_copies(dataset):
            raise DataError(
                "too_few_rows",
                table=table.table.name,
                count=count_copies(dataset),
                fold_count=fold_count,
            )
        assignments = [_assign_stratified_folds(dataset, fold_count, seed) for seed in seeds]
    else:
        codes = table.reserved_columns[options.group_column].codes
        # A row with no group is a group of its own.
        distinct, groups = np.unique(
            np.where(codes, codes, -1 - np.arange(len(codes))), return_inverse=True
        )
        if fold_count > len(distinct):
            raise DataError(
                "too_few_groups", table=table.table.name, count=len(distinct), fold_count=fold_count
            )
        assignments = [_assign_group_folds(dataset, groups, fold_count, seed) for seed in seeds]
    return Folds(_number_folds(fold_count), assignments)


def count_cross_fold_duplicates(dataset: Dataset, assignment: Assignment) -> int:
    """Count the rows that have a duplicate in another fold, unless that is expected at random."""
    frequencies, row_count = _get_frequencies(dataset), count_copies(dataset)

    def count_values(values: np.ndarray) -> FloatArray:
        if frequencies is None:
            return np.unique(values, return_counts=True)[1].astype(np.float64)
        return np.bincount(np.unique(values, return_inverse=True)[1], frequencies)

    copy_counts = count_values(dataset.attribute_hashes)
    if not (pair_count := float((copy_counts * (copy_counts - 1)).sum() / 2)):
        return 0
    expected_pair_count = row_count * (row_count - 1) / 2
    for values in dataset.values:
        expected_pair_count *= float(((count_values(values) / row_count) ** 2).sum())
    # With few possible rows, such as ages alone, equal rows are different cases.
    if expected_pair_count >= row_count / 2 and pair_count <= 1.5 * expected_pair_count:
        return 0
    row_ids = np.unique(dataset.row_hashes, return_inverse=True)[1]
    entry_ids, folds = row_ids[assignment.rows], assignment.folds
    last_folds = np.empty(row_ids.max() + 1, np.int64)
    last_folds[entry_ids] = folds
    spans_folds = (np.bincount(entry_ids, folds != last_folds[entry_ids]) > 0)[row_ids]
    return numbers.count_rows(spans_folds, None if frequencies is None else dataset.weights)
