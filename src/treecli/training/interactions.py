"""Detection of structure that the gain of a single split does not show."""

from functools import partial

import numpy as np

from treecli.arrays import BoolArray, FloatArray, IntArray
from treecli.preprocessing.dataset import Dataset
from treecli.training.penalties import compute_chance_bits
from treecli.training.splitter import SplitCandidates, Splitter, find_best_attributes
from treecli.training.targets import ClassTarget

# The interaction gain of a pair must exceed the best single split's score by this many bits.
INTERACTION_MARGIN_BITS = 6.0
MIN_INTERACTION_ROW_FRACTION = 1 / 8
# The limit on the work at one node, in multiply-adds. The logarithms of one pair and class cost
# about as much as `_ROWS_PER_CLASS` rows of the matrix product.
MAX_INTERACTION_OPERATIONS, _ROWS_PER_CLASS = 1e9, 1000

MAX_TRUTH_TABLE_ROWS, MAX_TRUTH_TABLE_CATEGORIES, MIN_TRUTH_TABLE_COVERAGE = 499, 8, 0.75


def _compute_interaction_gains(
    splitter: Splitter, candidates: SplitCandidates, index: int, attributes: IntArray
) -> FloatArray:
    """Return the bits that two splits gain together beyond their separate gains.

    Class weights are ignored.

    Args:
        index: The node's index in `candidates.node_indices`.
        attributes: Those that can split the node.

    Returns:
        A symmetric matrix over `attributes`.
    """
    target, statistics = splitter.target, candidates.statistics[index]
    rows = candidates.level.get_table_rows(candidates.node_indices.item(index))
    terms = target.terms.select_searched().take_rows(rows)
    branches = np.array(splitter.assign_branches(candidates, index, attributes)[1], np.bool_)

    def sum_pairs(rows: BoolArray | slice, weights: FloatArray | None) -> np.ndarray:
        """Return the sum of `weights` over the `rows` in the second branch of each two splits."""
        selected = branches[:, rows]
        # Sums of zeros and ones in float32 are exact up to 2**24, whatever their order.
        matrix = selected.astype(
            np.float32 if weights is None and selected.shape[1] < 2**24 else float
        )
        return np.asarray((matrix if weights is None else matrix * weights[rows]) @ matrix.T)

    factors = None
    if isinstance(target, ClassTarget):
        labels = np.flatnonzero(statistics)
        sums = [sum_pairs(np.asarray(terms.labels == label), terms.channels[0]) for label in labels]
        totals = statistics[labels, None, None].astype(np.float64)
    else:
        sums = [sum_pairs(slice(None), channel) for channel in terms.channels]
        totals = statistics[: len(sums), None, None]
        factors = target.compute_factors(statistics[None])[..., None]
    both, compute_purities = (
        np.array(sums, np.float64),
        partial(splitter.criterion.compute_purities, factors=factors),
    )
    high = np.einsum("kaa->ka", both)[:, :, None]
    first_only, second_only = high - both, high.swapaxes(1, 2) - both
    neither = totals - both - first_only - second_only
    joint = sum(map(compute_purities, (both, first_only, second_only, neither)))
    single = compute_purities(high) + compute_purities(totals - high)
    return np.asarray((joint - single - single.T + compute_purities(totals)).round(6))


def find_interacting_attributes(splitter: Splitter, candidates: SplitCandidates) -> IntArray:
    """Return for each searched node the attribute that starts an interaction, or -1.

    At a large node with no strong split, every pair of candidate splits is tested, as XOR needs.
    Of the best significant pair, the attribute with the higher split score is returned.
    """
    row_counts = splitter.target.count_rows(candidates.statistics)
    class_counts = splitter.target.count_classes(candidates.statistics)
    chance_bits = compute_chance_bits(class_counts)
    best_scores, selected = candidates.evidence_bits.max(1), np.full(len(row_counts), -1)
    is_weak = best_scores < 2 * candidates.attribute_bits + chance_bits + INTERACTION_MARGIN_BITS
    is_large = row_counts >= MIN_INTERACTION_ROW_FRACTION * splitter.dataset.sample_size
    for index in np.flatnonzero(is_weak & is_large).tolist():
        attributes = np.flatnonzero(np.isfinite(candidates.split_scores[index]))
        pair_count = len(attributes) * (len(attributes) - 1) // 2
        pair_work = int(row_counts[index] + _ROWS_PER_CLASS * class_counts[index])
        if not pair_count or len(attributes) ** 2 * pair_work > MAX_INTERACTION_OPERATIONS:
            continue
        gains = _compute_interaction_gains(splitter, candidates, index, attributes)
        net_gain = gains.max() - np.log2(pair_count) - chance_bits[index]
        if net_gain > max(best_scores[index], 0) + INTERACTION_MARGIN_BITS:
            pair = attributes[sorted(divmod(int(gains.argmax()), len(attributes)))]
            selected[index] = pair[
                find_best_attributes(candidates.split_scores[index, pair][None])[0]
            ]
    return selected


def is_truth_table(dataset: Dataset) -> bool:
    """Return whether a small table lists a function of discrete attributes, instead of a sample.

    It must hold most combinations of the attributes' values, and one class for each. A numeric
    attribute counts as discrete only if it has at most two values.
    """
    if dataset.task == "regression" or dataset.sample_size > MAX_TRUTH_TABLE_ROWS:
        return False
    codes, combination_count = np.zeros(dataset.row_count, np.int64), 1
    for attribute, values in zip(dataset.attributes, dataset.values, strict=True):
        distinct_values, value_indices = np.unique(values, return_inverse=True)
        max_value_count = MAX_TRUTH_TABLE_CATEGORIES if attribute.kind == "categorical" else 2
        combination_count *= len(distinct_values)
        if (
            len(distinct_values) > max_value_count
            or MIN_TRUTH_TABLE_COVERAGE * combination_count > dataset.sample_size
        ):
            return False
        codes = codes * len(distinct_values) + value_indices
    listed_count = len(np.unique(codes))
    labeled_count = len(np.unique(codes + combination_count * dataset.labels.astype(np.int64)))
    return labeled_count == listed_count >= MIN_TRUTH_TABLE_COVERAGE * combination_count
