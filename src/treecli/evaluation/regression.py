"""Accumulation of numeric predictions over batches or folds, in bounded memory.

The summaries use nested binary grids, so they do not depend on the order or the batching of rows.
"""

import math
from dataclasses import replace

import numpy as np

from treecli.arrays import FloatArray, IntArray
from treecli.errors import DataError
from treecli.evaluation import diagnostics
from treecli.evaluation.metrics import RegressionMetrics, remove_rounding_error
from treecli.evaluation.report import (
    EvaluationMode,
    RegressionDetails,
    Report,
    ReportOptions,
    RowResult,
)
from treecli.messages import Message
from treecli.options import WeightKind
from treecli.tree.moments import Moments, compute_moments, merge_moments, round_count

MAX_VALUE_BINS = 1 << 15
_GRID_SIZE = 512


def _compute_cell_width(length: float, magnitude: float) -> float:
    """Return the power of two above `length`, or the spacing of the floats around `magnitude`."""
    return max(math.ldexp(bool(length), math.frexp(length)[1]), math.ulp(magnitude))


class ErrorAccumulator:
    """Accumulates R², RMSE and MAE."""

    def __init__(self) -> None:
        # The moments are those of the differences from `pivot`, which keeps the digits of 1e9 + x.
        self.pivot, self._moments = 0.0, Moments(0, 0.0, 0.0)
        self._sums = np.zeros(3)  # Of the squared weights, squared errors and absolute errors.
        self._square_norm = 0.0  # The square root of the sum of the errors' fourth powers.

    def add_rows(
        self, actual: FloatArray, predicted: FloatArray, weights: FloatArray | None
    ) -> None:
        if not self._moments.row_count:
            self.pivot = float(actual[0])
        moments = compute_moments(actual - self.pivot, weights)
        self._moments = merge_moments([self._moments, moments])
        weights = np.ones(len(actual)) if weights is None else weights
        errors = np.abs(predicted - actual)
        squares = errors * errors
        self._sums += [(weights * terms).sum() for terms in (weights, squares, errors)]
        if scale := float(squares.max()):
            norm = scale * math.sqrt((weights * (squares / scale) ** 2).sum())
            self._square_norm = math.hypot(self._square_norm, norm)

    @property
    def mean_offset(self) -> float:
        """The mean of the actual values, minus `pivot`."""
        return self._moments.mean

    def compute_metrics(self, weight_kind: WeightKind, repeat_count: int = 1) -> RegressionMetrics:
        """Return the metrics of the rows, each of which was added `repeat_count` times."""
        total, deviation = self._moments.row_count, self._moments.deviation
        mean_weight, mse, mae = (self._sums / total).tolist()
        sample_size = total / repeat_count / (mean_weight if weight_kind == "sampling" else 1)
        standard_error = 0.0
        if mse:
            kurtosis = (self._square_norm / mse) ** 2 / total
            standard_error = math.sqrt(mse * max(0, kurtosis - 1) / sample_size) / 2
        mean = self.pivot + self.mean_offset
        if deviation:
            mean = round(mean, 10 - math.floor(math.log10(deviation))) + 0.0
        return RegressionMetrics(
            Moments(round_count(total / repeat_count), mean, remove_rounding_error(deviation)),
            *map(remove_rounding_error, (sample_size, math.sqrt(mse), mae, standard_error)),
        )


class ValueHistogram:
    """The weight and the mean of the values in each bin of the finest grid within `max_bins`."""

    def __init__(self, max_bins: int = MAX_VALUE_BINS) -> None:
        self._max_bins = max_bins
        self._width = 0.0  # Until there are too many, each distinct value is a bin.
        # Each bin's start, its weight, and the weighted sum of its values' offsets from the start.
        self._bins = np.zeros((3, 0))

    def _find_starts(self, values: FloatArray) -> FloatArray:
        return np.floor(values / self._width) * self._width if self._width else values

    def add_values(self, values: FloatArray, weights: FloatArray | None) -> None:
        added = np.zeros((3, len(values)))
        added[0], added[1] = values, 1 if weights is None else weights
        bins = np.concatenate([self._bins, added], axis=1)
        values, weights, offsets = bins[:, np.argsort(bins[0])]
        starts = self._find_starts(values)
        while np.count_nonzero(gaps := np.diff(starts)) >= self._max_bins:
            # No width below this gap can leave few enough bins.
            gap = float(np.partition(gaps, -self._max_bins)[-self._max_bins])
            width = _compute_cell_width(gap / 2, float(np.abs(values).max()))
            self._width = max(2 * self._width, width)
            starts = self._find_starts(values)
        firsts = np.append(0, np.flatnonzero(gaps) + 1)
        offsets = offsets + weights * (values - starts)
        self._bins = np.stack(
            [starts[firsts], np.add.reduceat(weights, firsts), np.add.reduceat(offsets, firsts)]
        )

    def compute_mean_distance(self, pivot: float, offset: float) -> float:
        """Return the mean distance from `pivot + offset`: exact, but for the bin that holds it."""
        starts, weights, offsets = self._bins
        return float(np.abs(weights * (starts - pivot - offset) + offsets).sum() / weights.sum())


class PairGrid:
    """The weight of the (actual, predicted) pairs in each cell of a grid that covers them all."""

    def __init__(self) -> None:
        self._low, self._high, self._width = math.inf, -math.inf, 0.0
        self._cells = np.zeros((3, 0))  # The two coordinates of a cell's corner, and its weight.

    def add_pairs(
        self, actual: FloatArray, predicted: FloatArray, weights: FloatArray | None
    ) -> None:
        added = np.stack([actual, predicted, np.ones(len(actual)) if weights is None else weights])
        low = self._low = min(self._low, float(added[:2].min()))
        high = self._high = max(self._high, float(added[:2].max()))
        width = self._width = _compute_cell_width((high - low) / (_GRID_SIZE - 2), max(high, -low))
        cells, start = np.concatenate([self._cells, added], axis=1), math.floor(low / width)
        columns, rows = (np.floor(cells[:2] / width) - start).astype(np.int64)
        sums = np.bincount(columns * _GRID_SIZE + rows, cells[2])
        keys = np.flatnonzero(sums)
        corners = (np.stack(np.divmod(keys, _GRID_SIZE)) + start) * width
        self._cells = np.vstack([corners, sums[keys]])

    def list_cells(self) -> list[tuple[float, float, float]]:
        """Return the two coordinates of each occupied cell's centre, and its weight."""
        actual, predicted = np.clip(self._cells[:2] + self._width / 2, self._low, self._high)
        return list(zip(actual.tolist(), predicted.tolist(), self._cells[2].tolist(), strict=True))


class RegressionAccumulator:
    """Accumulates actual and predicted numbers, and builds the report."""

    def __init__(self, table_name: str, unit: str | None, options: ReportOptions) -> None:
        self._table_name, self._unit, self._options = table_name, unit, options
        self._errors, self._histogram, self._grid = ErrorAccumulator(), ValueHistogram(), PairGrid()
        self._listed_rows: list[RowResult] = []
        self._row_count = self._unpredicted_count = 0

    def add_rows(
        self,
        lines: IntArray | None,
        actual: FloatArray,
        predicted: FloatArray,
        weights: FloatArray | None,
    ) -> None:
        """Add rows that have an actual value. Without `lines`, they are not listed."""
        if len(rows := np.flatnonzero(~np.isnan(predicted))) < len(predicted):
            self._unpredicted_count += len(predicted) - len(rows)
            actual, predicted = actual[rows], predicted[rows]
            lines = None if lines is None else lines[rows]
            weights = None if weights is None else weights[rows]
        if not len(rows):
            return
        self._errors.add_rows(actual, predicted, weights)
        self._histogram.add_values(actual, weights)
        self._grid.add_pairs(actual, predicted, weights)
        if lines is not None:
            self._row_count += len(lines)
            if self._row_count <= self._options.max_listed_rows:
                columns = lines.tolist(), actual.tolist(), predicted.tolist()
                self._listed_rows += map(RowResult, *columns, strict=True)

    def build_report(
        self, target: str, mode: EvaluationMode, weight_kind: WeightKind, repeat_count: int = 1
    ) -> Report:
        """Return the report, with its gates evaluated and the warnings on its metrics."""
        if not self._row_count:
            raise DataError("no_predictions", table=self._table_name)
        errors, options = self._errors, self._options
        metrics = errors.compute_metrics(weight_kind, repeat_count)
        gates = [gate.evaluate_on(metrics) for gate in options.gates]
        warnings = diagnostics.check_baseline(metrics)
        if self._unpredicted_count:
            warnings.append(Message("empty_numeric_predictions", count=self._unpredicted_count))
            gates = [replace(gate, value=None) for gate in gates]
        baseline_mae = self._histogram.compute_mean_distance(errors.pivot, errors.mean_offset)
        listed = set(self._listed_rows if self._row_count <= options.max_listed_rows else ())
        return Report(
            self._table_name,
            target,
            mode,
            metrics,
            gates,
            warnings,
            sorted(listed, key=lambda result: (result.line, result.predicted)),
            RegressionDetails(
                remove_rounding_error(baseline_mae), self._grid.list_cells(), self._unit
            ),
        )
