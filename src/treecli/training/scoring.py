"""The best split of each of some histograms. All the histograms are scored at once."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from treecli.arrays import FloatArray, IntArray, RecordArray
from treecli.training.histograms import Histograms, compute_starts, expand_ranges
from treecli.tree.criteria import TIE_TOLERANCE, Criterion, Variance, compute_entropy_terms

MAX_EXHAUSTIVE_VALUES = 8
MAX_CLASS_ORDERINGS = 8
VOTE_TEMPERATURE = 2.0  # The bits of gain that double a cut's vote.
INVALID_GAIN = -1e30  # It is finite, so that it can be subtracted from itself.
_MIN_VOTE_EXPONENT = -60  # Subnormal numbers are slow.
_VOTE_TOTAL = 2.0**44  # Votes are integers up to this, whose sums are exact and fast.
_CLIMB_STEPS = 3

# The best split of one node on one attribute. There is none if `branch_count` is 0. `gain` is
# multiplied by the node's weight, and `score` is the gain minus the MDL penalty. A threshold lies
# between `low_code` and `high_code`; if `low_code` is 0, it separates only the missing values.
# `missing_branch` is -1 if the node has no missing value.
CANDIDATE_DTYPE = np.dtype(
    [
        ("gain", np.float64),
        ("score", np.float64),
        ("split_entropy", np.float64),
        ("low_code", np.int32),
        ("high_code", np.int32),
        ("missing_branch", np.int32),
        ("branch_count", np.int32),
    ]
)


class ScoringRules(NamedTuple):
    """How to score splits.

    Attributes:
        use_mdl_penalty: Whether a score is reduced by the bits that describe the split point.
        use_c45_rules: Whether a threshold pays log2 of the number of cuts, and a multiway split
            needs only two branches of the minimum size.
        tries_all_subsets: Whether to try every subset of a few categories, where that can matter.
    """

    criterion: Criterion
    use_mdl_penalty: bool = False
    use_c45_rules: bool = False
    tries_all_subsets: bool = True


def _compute_gains(
    criterion: Criterion,
    histograms: Histograms,
    low: np.ndarray,
    expand: Callable[[np.ndarray], np.ndarray],
) -> FloatArray:
    """Return the gain of each split that has the statistics `low` in its first branch.

    Args:
        expand: Converts an array with a histogram on its last axis to one for each split.
    """
    factors = None if histograms.factors is None else expand(histograms.factors)
    high = expand(histograms.totals) - low
    gains = criterion.compute_purities(low, factors)
    gains += criterion.compute_purities(high, factors)
    gains -= expand(criterion.compute_purities(histograms.totals, histograms.factors))
    if histograms.min_sizes is not None:
        sizes = np.minimum(criterion.count_rows(low), criterion.count_rows(high))
        gains[sizes < expand(histograms.min_sizes)] = INVALID_GAIN
    return gains


def scan_cuts(criterion: Criterion, histograms: Histograms) -> tuple[FloatArray, np.ndarray]:
    """Return the gain of a cut after each cell, and the statistics up to that cut."""
    low: np.ndarray = histograms.statistics.flatten()
    low[histograms.flat_starts[1:]] -= histograms.totals.ravel()[:-1]  # The sum restarts at each.
    low = low.cumsum(out=low).reshape(histograms.statistics.shape)
    gains = _compute_gains(criterion, histograms, low, histograms.repeat_values)
    gains[histograms.starts + histograms.lengths - 1] = INVALID_GAIN
    return gains, low


def _find_best_cuts(
    gains: FloatArray, starts: IntArray, lengths: IntArray, weights: np.ndarray
) -> IntArray:
    """Return the first cut of each segment of `gains` that ties for the highest gain."""
    limits = np.maximum.reduceat(gains, starts) - TIE_TOLERANCE * weights
    tied = np.flatnonzero(gains >= limits.repeat(lengths))
    return tied.take(np.searchsorted(tied, starts))


def _create_binary_candidates(
    criterion: Criterion, histograms: Histograms, gains: FloatArray, low: np.ndarray
) -> RecordArray:
    """Return a record for each histogram, given the gain and the first branch of its split."""
    candidates, is_valid = np.zeros(len(gains), CANDIDATE_DTYPE), gains > INVALID_GAIN
    fractions = criterion.compute_weights(low, histograms.factors) / criterion.compute_weights(
        histograms.totals, histograms.factors
    )
    candidates["gain"] = candidates["score"] = gains * is_valid
    candidates["split_entropy"] = -compute_entropy_terms(np.array([fractions, 1 - fractions])).sum(
        0
    )
    candidates["branch_count"] = 2 * is_valid
    return candidates


def _average_over_cuts(
    gains: FloatArray,
    gaps: np.ndarray,
    best_cuts: IntArray,
    segments: tuple[IntArray, IntArray],
    eligible: tuple[IntArray, IntArray],
    tolerances: FloatArray,
) -> tuple[IntArray, FloatArray]:
    """Return a lower-variance cut of each histogram, and the change from its gain to its score.

    Each cut votes once for every row of the table in its gap, which favours wide
    margins. The result is the local maximum of the gain that is nearest to the median vote.

    Args:
        segments: The start and the length of each histogram's cuts.
        eligible: The first and the last of the cuts that may be returned.
    """
    starts, lengths = segments
    votes = (gains - gains.take(best_cuts).repeat(lengths)).astype(np.float32)
    votes *= math.log(2) / VOTE_TEMPERATURE
    np.exp(np.maximum(votes, _MIN_VOTE_EXPONENT, out=votes), out=votes)
    votes *= gaps
    total_gaps = np.maximum(np.add.reduceat(gaps, starts, dtype=np.float64), 1e-9)
    votes *= (_VOTE_TOTAL / total_gaps).astype(np.float32).repeat(lengths)
    cumulative = np.zeros(len(votes) + 1, np.int64)
    votes.astype(np.int64).cumsum(out=cumulative[1:])
    total_votes = cumulative.take(starts + lengths) - cumulative.take(starts)
    first, last = eligible
    medians = cumulative.take(first) + (cumulative.take(last + 1) - cumulative.take(first) + 1) // 2
    cuts = np.minimum(np.maximum(cumulative.searchsorted(medians) - 1, first), last)
    # An invalid cut ends every histogram, so no step leaves one.
    active = np.flatnonzero(gains.take(best_cuts) > INVALID_GAIN)
    window = np.arange(-_CLIMB_STEPS, _CLIMB_STEPS + 1)[:, None]
    while len(active):
        steps = np.diff(gains.take(cuts[active] + window, mode="wrap"), axis=0)
        left, right = -steps[_CLIMB_STEPS - 1 :: -1], steps[_CLIMB_STEPS:]
        goes_right = right[0] > np.maximum(left[0], 0) + tolerances[active]
        is_rising = np.where(goes_right, right, left) > tolerances[active]
        distances = np.logical_and.accumulate(is_rising).sum(0)
        cuts[active] += np.where(goes_right, distances, -distances)
        active = active[distances == _CLIMB_STEPS]
    return cuts, VOTE_TEMPERATURE * np.log2(np.maximum(total_votes, 1) / _VOTE_TOTAL)


def find_best_thresholds(
    rules: ScoringRules, histograms: Histograms, positions: FloatArray, offsets: IntArray
) -> RecordArray:
    """Return the best threshold of each histogram.

    Args:
        positions: At a histogram's entry of `offsets` plus a code, the code's position in the rows.
    """
    criterion, starts, lengths = rules.criterion, histograms.starts, histograms.lengths
    has_missing = histograms.codes.take(starts) == 0
    # Missing values sort first. A second scan, with them last, leaves them on the high side.
    scans, scan_counts = histograms, 1 + (has_missing & (lengths > 2))
    first_scans = compute_starts(scan_counts)
    if has_second_scans := bool(scan_counts.max() > 1):
        owners = np.arange(len(starts)).repeat(scan_counts)
        is_second = np.ones(len(owners), np.bool_)
        is_second[first_scans] = False
        cells = expand_ranges(starts[owners] + is_second, lengths[owners])
        second_ends = lengths[owners].cumsum()[is_second]
        cells[second_ends - 1] = starts[owners[is_second]]
        scans = histograms.take_cells(owners, cells)
    gains, low = scan_cuts(criterion, scans)
    if has_second_scans:
        gains[second_ends - 2] = INVALID_GAIN  # The first scan has this split too.
    segments = scans.starts.take(first_scans), lengths * scan_counts
    weights = criterion.compute_weights(histograms.totals, histograms.factors)
    cuts = _find_best_cuts(gains, *segments, weights)
    is_missing_high, best_gains = cuts >= segments[0] + lengths, gains.take(cuts)
    penalties: FloatArray | float = 0.0
    if rules.use_mdl_penalty:
        cell_positions = positions.take(offsets.repeat(segments[1]) + scans.codes)
        gaps = np.empty(len(gains), np.float32)
        np.subtract(cell_positions[1:], cell_positions[:-1], out=gaps[:-1], casting="same_kind")
        gaps[-1], gaps[segments[0][has_missing]] = 0, 1
        gaps *= gains > INVALID_GAIN
        first = segments[0] + lengths * is_missing_high
        averaged, changes = _average_over_cuts(
            gains, gaps, cuts, segments, (first, first + lengths - 1), TIE_TOLERANCE * weights
        )
        cuts, penalties = np.where(scans.codes.take(cuts) == 0, cuts, averaged), -changes
    elif rules.use_c45_rules:
        cut_counts = np.add.reduceat(gains > INVALID_GAIN, segments[0], dtype=np.int64)
        penalties = np.log2(np.maximum(cut_counts / scan_counts, 1))
    candidates = _create_binary_candidates(criterion, histograms, gains.take(cuts), low[:, cuts])
    candidates["score"] = np.where(candidates["branch_count"], best_gains - penalties, 0)
    candidates["low_code"] = (scans.codes if scans.last_codes is None else scans.last_codes).take(
        cuts
    )
    candidates["high_code"] = scans.codes.take(cuts + 1, mode="clip")
    candidates["missing_branch"] = np.where(has_missing, is_missing_high, -1)
    return candidates


def _sort_cells(keys: FloatArray, lengths: IntArray) -> IntArray:
    """Return the indices that sort each segment of `keys`, which are from 0 to 1."""
    index_bits, segment_bits = len(keys).bit_length(), len(lengths).bit_length()
    key_bits = min(32, 62 - index_bits - segment_bits)
    packed = (keys * 2.0**key_bits).astype(np.int64)
    packed += (np.arange(len(lengths)) << key_bits + 1).repeat(lengths)
    packed <<= index_bits
    packed |= np.arange(len(keys))
    packed.sort()
    return packed & (1 << index_bits) - 1


def _list_orderings(
    rules: ScoringRules, histograms: Histograms, selected: IntArray
) -> tuple[IntArray, IntArray, FloatArray]:
    """Return the number of orderings of each `selected` histogram, their cells and their keys.

    For a mean or two classes, the best subset is a prefix of one ordering. With more, there is an
    ordering by the fraction of each of the most frequent classes.
    """
    statistics, lengths = histograms.statistics, histograms.lengths[selected]
    if isinstance(rules.criterion, Variance):
        cells = expand_ranges(histograms.starts[selected], lengths)
        means, starts = (statistics[1] / statistics[0]).take(cells), compute_starts(lengths)
        means -= np.minimum.reduceat(means, starts).repeat(lengths)
        means /= np.maximum(np.maximum.reduceat(means, starts), 1e-300).repeat(lengths)
        return np.ones(len(selected), np.intp), cells, means
    totals = histograms.totals[:, selected]
    class_counts, ranking = np.count_nonzero(totals, axis=0), np.argsort(-totals, 0, kind="stable")
    # With many classes, a last ordering by every second class gives a balanced split.
    max_count = MAX_CLASS_ORDERINGS + rules.use_mdl_penalty
    counts = np.where(class_counts > 2, np.minimum(class_counts, max_count), 1)
    owners, ranks = np.arange(len(selected)).repeat(counts), expand_ranges(0 * counts, counts)
    lengths = lengths[owners]
    cells = expand_ranges(histograms.starts[selected][owners], lengths)
    offsets = (ranking[ranks, owners] * statistics.shape[1]).repeat(lengths)
    class_sizes = statistics.ravel().take(offsets + cells)
    if (is_halves := ranks == MAX_CLASS_ORDERINGS).any():
        indices = np.flatnonzero(is_halves.repeat(lengths))
        labels = ranking[1::2, owners[is_halves]].repeat(lengths[is_halves], axis=1)
        class_sizes[indices] = statistics[labels, cells[indices]].sum(0)
    return counts, cells, class_sizes / statistics.sum(0).take(cells)


class _Subsets(NamedTuple):
    """The outputs of the subset searches: by histogram, by statistic and histogram, and by cell."""

    gains: FloatArray
    low: np.ndarray
    branches: IntArray


def _scan_orderings(
    rules: ScoringRules, histograms: Histograms, selected: IntArray, out: _Subsets
) -> None:
    counts, cells, keys = _list_orderings(rules, histograms, selected)
    owners, lengths = selected.repeat(counts), histograms.lengths[selected]
    cells = cells.take(_sort_cells(keys, histograms.lengths[owners]))
    gains, low = scan_cuts(rules.criterion, histograms.take_cells(owners, cells))
    starts = compute_starts(lengths * counts)
    weights = rules.criterion.compute_weights(histograms.totals, histograms.factors)[selected]
    cuts = _find_best_cuts(gains, starts, lengths * counts, weights)
    low_lengths = (cuts - starts) % lengths + 1
    out.gains[selected], out.low[:, selected] = gains.take(cuts), low[:, cuts]
    out.branches[cells.take(expand_ranges(cuts + 1 - low_lengths, low_lengths))] = 0


@cache
def _get_subset_masks(value_count: int) -> FloatArray:
    """Return every subset without the last value, shape (value_count, subset_count)."""
    numbers = np.arange(1, 1 << value_count - 1)
    return np.asarray((numbers ^ numbers >> 1) >> np.arange(value_count)[:, None] & 1, np.float64)


def _scan_all_subsets(
    criterion: Criterion, histograms: Histograms, selected: IntArray, out: _Subsets
) -> None:
    """Score every subset of the `selected` histograms, which have one length."""
    masks = _get_subset_masks(histograms.lengths.item(selected[0]))
    cells = histograms.starts[selected, None] + np.arange(len(masks))
    statistics = histograms.statistics[:, cells]
    low = (statistics.reshape(-1, len(masks)) @ masks).astype(statistics.dtype, copy=False)
    low = low.reshape(len(statistics), len(selected), -1)
    gains = _compute_gains(criterion, histograms, low, lambda array: array[..., selected, None])
    weights = criterion.compute_weights(histograms.totals, histograms.factors)[selected]
    best = (gains >= (gains.max(1) - TIE_TOLERANCE * weights)[:, None]).argmax(1)
    indices = np.arange(len(selected))
    out.gains[selected], out.low[:, selected] = gains[indices, best], low[:, indices, best]
    out.branches[cells] = 1 - masks.T[best]


def compute_subset_bits(value_counts: IntArray, subset_sizes: IntArray) -> FloatArray:
    """Return the bits that describe a binary partition: the subset's size, then its members."""
    log_factorials = np.log2(np.maximum(np.arange(value_counts.max() + 1), 1)).cumsum()
    bits = log_factorials[value_counts] + np.log2(np.maximum(value_counts - 1, 1) / 2)
    bits -= log_factorials[subset_sizes] + log_factorials[value_counts - subset_sizes]
    return np.asarray(bits)


def find_best_subsets(rules: ScoringRules, histograms: Histograms) -> tuple[RecordArray, IntArray]:
    """Return each histogram's best split into two groups of values, and each cell's branch."""
    criterion, starts, lengths = rules.criterion, histograms.starts, histograms.lengths
    out = _Subsets(
        np.full(len(starts), INVALID_GAIN),
        np.zeros_like(histograms.totals),
        np.ones(len(histograms.codes), np.int32),
    )
    is_exhaustive = rules.tries_all_subsets & (lengths > 2) & (lengths <= MAX_EXHAUSTIVE_VALUES)
    if histograms.min_sizes is None:
        class_counts = np.count_nonzero(histograms.totals, axis=0)
        is_exhaustive &= (class_counts > 2) & (not isinstance(criterion, Variance))
    for length in set(lengths[is_exhaustive].tolist()):
        selected = np.flatnonzero(is_exhaustive & (lengths == length))
        _scan_all_subsets(criterion, histograms, selected, out)
    if len(selected := np.flatnonzero(~is_exhaustive & (lengths > 1))):
        _scan_orderings(rules, histograms, selected, out)
    candidates = _create_binary_candidates(criterion, histograms, out.gains, out.low)
    if rules.use_mdl_penalty:
        bits = compute_subset_bits(lengths, np.add.reduceat(out.branches, starts))
        candidates["score"] -= bits * (out.gains > INVALID_GAIN)
    candidates["missing_branch"] = np.where(histograms.codes[starts], -1, out.branches[starts])
    return candidates, out.branches


def score_multiway_splits(
    rules: ScoringRules, histograms: Histograms
) -> tuple[RecordArray, IntArray]:
    """Return each histogram's split with a branch for each value, and each cell's branch."""
    criterion, starts, lengths = rules.criterion, histograms.starts, histograms.lengths
    factors = None if histograms.factors is None else histograms.repeat_values(histograms.factors)
    gains = np.add.reduceat(criterion.compute_purities(histograms.statistics, factors), starts)
    gains -= criterion.compute_purities(histograms.totals, histograms.factors)
    totals = criterion.compute_weights(histograms.totals, histograms.factors)
    weights = criterion.compute_weights(histograms.statistics, factors)
    is_valid = lengths > 1
    if histograms.min_sizes is not None:
        sizes = criterion.count_rows(histograms.statistics)
        is_large = sizes >= histograms.repeat_values(histograms.min_sizes)
        required_counts = 2 if rules.use_c45_rules else lengths
        is_valid &= np.add.reduceat(is_large, starts, dtype=np.int64) >= required_counts
    candidates = np.zeros(len(starts), CANDIDATE_DTYPE)
    candidates["gain"] = candidates["score"] = gains * is_valid
    terms = compute_entropy_terms(weights / histograms.repeat_values(totals))
    candidates["split_entropy"] = -np.add.reduceat(terms, starts)
    candidates["missing_branch"] = np.where(histograms.codes[starts], -1, 0)
    candidates["branch_count"] = lengths * is_valid
    return candidates, expand_ranges(0 * lengths, lengths)
