"""Comparison of a table with a model's training profile, a batch at a time."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from treecli.arrays import FloatArray
from treecli.errors import DataError
from treecli.evaluation.gates import Gate
from treecli.evaluation.metrics import remove_rounding_error
from treecli.evaluation.outcomes import WeightReader
from treecli.evaluation.results import AttributeDrift, DriftReport, LeafShift
from treecli.io.reader import Batch, TableReader
from treecli.messages import Message
from treecli.model.document import Model
from treecli.model.profile import AttributeProfile, find_out_of_range
from treecli.model.scoring import Scorer
from treecli.schema import Attribute
from treecli.tree.conditions import RuleCache
from treecli.tree.moments import round_count

# Rare categories and small leaves are pooled into bins of this size, or chance would dominate.
_MIN_BIN_FRACTION, _MIN_BIN_ROWS = 0.04, 25
# The least fraction that an empty bin is given, since the PSI takes its logarithm.
_MIN_EMPTY_FRACTION = 1e-4
_MIN_RELIABLE_ROWS = 200


def compute_psi(
    expected: FloatArray, actual: FloatArray, expected_size: float, actual_size: float
) -> float:
    """Return the population stability index. An empty bin counts as half a row of its sample."""
    floors = [max(0.5 / size, _MIN_EMPTY_FRACTION) for size in (expected_size, actual_size)]
    # Half a row must not exceed the other sample's fraction, or an empty bin would seem to grow.
    first = np.where(expected > 0, expected, np.minimum(floors[0], actual))
    second = np.where(actual > 0, actual, np.minimum(floors[1], expected))
    first, second = first[first > 0], second[first > 0]
    return round(float(((second - first) * np.log(second / first)).sum()), 12)


def _pool_bins(
    expected: FloatArray, actual: FloatArray, training_size: float
) -> tuple[FloatArray, FloatArray]:
    """Return both distributions with runs of the bins that are rare in `expected` merged."""
    min_fraction = min(0.25, max(_MIN_BIN_FRACTION, _MIN_BIN_ROWS / training_size))
    groups, open_group, open_fraction = [], -1, math.inf
    for index, fraction in enumerate(expected.tolist()):
        if fraction >= min_fraction:
            groups.append(index)
            continue
        if open_fraction >= min_fraction:
            open_group, open_fraction = index, 0.0
        groups.append(open_group)
        open_fraction += fraction
    return np.bincount(groups, expected), np.bincount(groups, actual)


def _count_bins(
    attribute: Attribute,
    profile: AttributeProfile | None,
    values: FloatArray,
    weights: FloatArray | None,
) -> FloatArray:
    """Return the weight of the missing values, of the unseen or out-of-range ones, then by bin.

    A categorical attribute's bins are its values.
    """
    if attribute.kind == "categorical":
        bins = np.fmax(values + 1, 0).astype(np.int64)
        return np.bincount(bins, weights, len(attribute.values) + 2).astype(np.float64)
    edges = profile.edges if profile else ()
    small_bins = np.full(len(values), 2, np.min_scalar_type(len(edges) + 2))
    for edge in edges:  # For so few edges, this is faster than a binary search.
        small_bins += values > edge
    small_bins[np.isnan(values)] = 0
    counts = np.bincount(small_bins, weights, len(edges) + 3).astype(np.float64)
    is_outside = find_out_of_range(profile, values)
    counts[1] = np.count_nonzero(is_outside) if weights is None else weights[is_outside].sum()
    return counts


def _measure_attribute(
    attribute: Attribute,
    profile: AttributeProfile | None,
    fractions: FloatArray,
    sizes: tuple[float, float],
) -> AttributeDrift:
    """Return an attribute's drift from `_count_bins` as `fractions`, and the two sample sizes."""
    missing, outside = map(remove_rounding_error, fractions[:2].tolist())
    is_categorical, actual = attribute.kind == "categorical", fractions[2:]
    unseen, out_of_range = (outside, 0.0) if is_categorical else (0.0, outside)
    if profile is None:
        return AttributeDrift(None, missing, unseen, 0.0 if is_categorical else None, None)
    if is_categorical:
        expected = np.array([profile.categories.get(name, 0.0) for name in attribute.values])
        # The categories of one training row estimate how many rows have a new one (Good-Turing).
        new_expected = round(1 - profile.missing_fraction - expected.sum(), 5)
        new_actual, is_listed = unseen + actual[expected == 0].sum(), expected > 0
        expected, actual = expected[is_listed], actual[is_listed]
        if len(expected):
            expected, actual = _pool_bins(expected, actual, sizes[0])
        expected, actual = np.append(expected, max(0, new_expected)), np.append(actual, new_actual)
    else:
        expected = np.array(profile.fractions or [0.0])
    psi = compute_psi(
        np.append(expected, profile.missing_fraction), np.append(actual, missing), *sizes
    )
    return AttributeDrift(psi, missing, unseen, out_of_range, profile.missing_fraction)


def _measure_leaves(
    model: Model, fractions: FloatArray, sizes: tuple[float, float]
) -> tuple[float | None, list[LeafShift]]:
    """Return the PSI and the shifts of the nodes, given the `fractions` of rows ending at each."""
    tree = model.tree
    if not tree.has_counts:
        return None, []
    expected = np.array([0.0 if node.branches else node.row_count for node in tree.nodes], float)
    expected /= expected.sum() or 1
    node_ids, rules = np.flatnonzero(expected + fractions), RuleCache(tree)
    shifts = [
        LeafShift(
            rules.get_terminal_rule(node_id),
            *map(remove_rounding_error, (expected[node_id], fractions[node_id])),
        )
        for node_id in node_ids.tolist()
    ]
    shifts.sort(key=lambda shift: -round(abs(shift.fraction - shift.training_fraction), 9))
    return compute_psi(
        *_pool_bins(expected[node_ids], fractions[node_ids], sizes[0]), *sizes
    ), shifts


def _check_coverage(model: Model, sample_size: float) -> list[Message]:
    """Warn of what the model lacks the data to measure, and of a table too small to judge."""
    warnings = []
    names = [attribute.name for attribute in model.tree.tested_attributes]
    if model.document.profile is None:
        warnings.append(Message("no_profile"))
    elif absent := [name for name in names if model.get_attribute_profile(name) is None]:
        warnings.append(Message("attributes_without_profile", columns=absent))
    if not model.tree.has_counts:
        warnings.append(Message("no_leaf_counts"))
    if sample_size < _MIN_RELIABLE_ROWS:
        warnings.append(Message("few_drift_rows", minimum=_MIN_RELIABLE_ROWS))
    return warnings


def measure_drift(model: Model, reader: TableReader, gates: Sequence[Gate]) -> DriftReport:
    """Compare the table of `reader` with the training data. `gates` limit the largest PSI."""
    tree, scorer = model.tree, Scorer(model, reader.options)
    encoder, weight_reader = scorer.create_encoder(reader), WeightReader(reader, [model])
    attributes = tree.tested_attributes
    profiles = [model.get_attribute_profile(attribute.name) for attribute in attributes]

    def count_batch(batch: Batch) -> list[FloatArray]:
        """Return the sum of the squared weights, the nodes' weights, and each attribute's bins."""
        batch, weights = weight_reader.read_weights(batch)
        values = encoder.transform_batch(batch)
        node_ids = scorer.predictor.route_values(values)
        return [
            np.array([batch.row_count if weights is None else (weights**2).sum()], np.float64),
            np.bincount(node_ids, weights, len(tree.nodes)).astype(np.float64),
            *map(partial(_count_bins, weights=weights), attributes, profiles, values, strict=True),
        ]

    sums: list[FloatArray] = []
    column_names = list(dict.fromkeys([*encoder.column_names, *weight_reader.column_names]))
    for counts in reader.map_batches(column_names, count_batch):
        sums = list(map(np.add, sums, counts, strict=True)) if sums else counts
    if not sums or not (total := float(sums[1].sum())):
        raise DataError("no_rows", table=reader.info.name)
    (squares,), node_counts, *attribute_counts = sums
    sample_size = total * (total / squares) if weight_reader.kind == "sampling" else total
    profile = model.document.profile
    sizes = (
        profile.sample_size if profile else tree.nodes[0].row_count or 1,
        remove_rounding_error(sample_size),
    )
    drifts = {
        attribute.name: _measure_attribute(attribute, entry, counts / total, sizes)
        for attribute, entry, counts in zip(attributes, profiles, attribute_counts, strict=True)
    }
    report = DriftReport(
        reader.info.name,
        model.name,
        round_count(total),
        sizes[1],
        dict(sorted(drifts.items(), key=lambda item: (-(item[1].psi or 0), item[0]))),
        *_measure_leaves(model, node_counts / total, sizes),
        weight_reader.weighting,
        [*weight_reader.warnings, *_check_coverage(model, sample_size)],
        reader.get_notes() + scorer.describe_unseen_values(encoder),
    )
    return replace(report, gates=[replace(gate, value=report.max_psi) for gate in gates])
