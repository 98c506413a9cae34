"""Conversion of split records to named nodes, with thresholds that are short to read."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from treecli.arrays import FloatArray, IntArray, RecordArray
from treecli.schema import Attribute, format_timestamp, sort_labels
from treecli.training.grower import UnprunedTree
from treecli.training.leaf_limit import AlternativeCosts
from treecli.training.pruning import sum_subtree_leaves
from treecli.training.splitter import Splitter
from treecli.training.targets import ClassTarget, NumericTarget, Target
from treecli.tree.moments import Count, round_count
from treecli.tree.structure import (
    Branch,
    Node,
    Origin,
    Threshold,
    assign_default_branch,
    renumber_in_preorder,
)

_TIME_STEPS_SECONDS = (86_400, 3_600, 60, 1, 1e-3, 1e-6)
_MAX_SIGNIFICANT_DIGITS = 19
# A split whose gain is this multiple of its MDL penalty has a `Node.reliability` of 0.5.
RELIABILITY_PENALTY_WEIGHT = 0.6
REGRESSION_SHRINKAGE = 2.0  # The noise variances that one bit of the penalty counts as.


def _find_middle_month(low: float, high: float) -> float:
    """Return the start of the month halfway between two instants, all in seconds since 1970."""
    months = np.floor([low, high]).astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)
    middle = np.datetime64((int(months.sum()) + 1) // 2, "M")
    return float(middle.astype("datetime64[s]").astype(np.int64))


def choose_threshold(low: float, high: float, attribute: Attribute) -> float | str:
    """Return a threshold that separates two adjacent values, stored exactly as it is printed.

    A number is the shortest decimal in the middle half of the gap. A date or time is the first
    instant of the second branch, in the largest unit that has a boundary in the gap.
    """
    middle, quarter = low / 2 + high / 2, high / 4 - low / 4
    if notation := attribute.notation:
        instants = [
            round(math.floor(middle / step + 0.5) * step, 6) for step in _TIME_STEPS_SECONDS
        ]
        if notation == "month":
            instants.insert(0, _find_middle_month(low, high))
        return format_timestamp(
            next((instant for instant in instants if low < instant <= high), high), notation
        )
    if math.isinf(low):
        threshold = 0.0 if high > 0 else max(2 * high - 1, math.nextafter(low, 0))
        return threshold if threshold < high else low
    if not 0 < quarter < math.inf or abs(middle) > 1e300:
        return low
    min_decimals = -math.floor(math.log10(max(abs(middle), quarter))) - 1
    for decimals in range(min_decimals, min_decimals + _MAX_SIGNIFICANT_DIGITS):
        rounded = round(middle, decimals)
        if abs(rounded - middle) <= quarter and low <= rounded < high:
            return rounded + 0.0
    return low


def choose_split_threshold(splitter: Splitter, index: int, low: float, high: float) -> float | str:
    """Return the threshold that the algorithm puts between two values of attribute `index`."""
    attribute, algorithm = splitter.dataset.attributes[index], splitter.hyperparameters.algorithm
    middle = low / 2 + high / 2
    if attribute.notation == "time" and algorithm != "auto" and low < round(middle, 6) <= high:
        return format_timestamp(round(middle, 6), "time")
    if attribute.notation or algorithm == "auto" or not math.isfinite(high - low):
        threshold = choose_threshold(low, high, attribute)
        if attribute.domain == "integer" and algorithm == "auto" and isinstance(threshold, float):
            return float(np.floor(threshold))
        return threshold
    if algorithm == "c45":  # C4.5 takes the largest value in the table that is not above it.
        values = splitter.sort_distinct_values(index)
        middle = values.item(values.searchsorted(middle, "right") - 1)
        return middle if middle < high else low
    # Rounding removes the binary noise in a midpoint such as 0.15000000000000002.
    return next(
        (value + 0.0 for value in (float(f"{middle:.15g}"), middle) if low <= value < high), low
    )


def name_counts(classes: Sequence[str], counts: np.ndarray) -> list[dict[str, Count]]:
    """Return the nonzero `counts`, shape (node_count, class_count), by node and class name."""
    named: list[dict[str, Count]] = [{} for _ in counts]
    indices, labels = np.nonzero(counts)
    values = counts[indices, labels].tolist()
    for index, label, count in zip(indices.tolist(), labels.tolist(), values, strict=True):
        named[index][classes[label]] = count if type(count) is int else round_count(count)
    return named


def rank_categories(attribute: Attribute) -> dict[str, int]:
    """Return each category's position in reading order."""
    return {
        value: rank for rank, value in enumerate(attribute.order or sort_labels(attribute.values))
    }


def describe_splits(
    splitter: Splitter,
    records: RecordArray,
    categories: RecordArray,
    node_sizes: np.ndarray,
    indices: IntArray,
) -> Iterator[tuple[str, Threshold, tuple[Branch, ...]]]:
    """Yield the attribute, threshold and branches of the splits `records[indices]`.

    The arrays are those of `AppliedSplits` or `UnprunedTree`. A branch's `node_id` is its child's
    index in `node_sizes`.
    """
    category_bounds = np.searchsorted(categories["split"], [indices, indices + 1]).T.tolist()
    ranks_by_attribute: dict[int, dict[str, int]] = {}
    for record, (start, end) in zip(records[indices].tolist(), category_bounds, strict=True):
        attribute_index, first_child, branch_count, missing_branch, low, high = record
        attribute = splitter.dataset.attributes[attribute_index]
        threshold, order = None, list(range(branch_count))
        values: list[list[str]] = [[] for _ in order]
        if attribute.kind == "categorical":
            for _, code, branch in categories[start:end].tolist():
                values[branch].append(attribute.values[code - 1])
            if attribute_index not in ranks_by_attribute:
                ranks_by_attribute[attribute_index] = rank_categories(attribute)
            ranks = ranks_by_attribute[attribute_index]
            first_ranks = [min(map(ranks.__getitem__, group), default=math.inf) for group in values]
            order.sort(key=first_ranks.__getitem__)
        elif not math.isnan(low):
            threshold = choose_split_threshold(splitter, attribute_index, low, high)
        else:
            order.reverse()  # The missing values are alone in the low branch, and go last.
        branches = [
            Branch(first_child + branch, tuple(values[branch]), branch == missing_branch)
            for branch in order
        ]
        sizes = [node_sizes.item(branch.node_id) for branch in branches]
        yield attribute.name, threshold, assign_default_branch(branches, sizes)


def _compute_reliabilities(tree: UnprunedTree, selection: IntArray, target: Target) -> FloatArray:
    """Return each split's `Node.reliability`, which is 1 for a split without an MDL penalty."""
    gains, penalties = np.maximum(tree.scores + tree.mdl_penalties, 0), tree.mdl_penalties
    if isinstance(target, NumericTarget) and len(gains):
        # The noise is what the leaves below the split do not explain, so exact data is not shrunk.
        errors, nodes = target.compute_errors(tree.statistics), tree.split_nodes
        noise = sum_subtree_leaves(tree, selection, errors)[nodes] / tree.sizes[nodes]
        gains = np.maximum(errors[nodes] - np.add.reduceat(errors, tree.first_children), 0)
        penalties = REGRESSION_SHRINKAGE * noise * (penalties + tree.attribute_bits)
    totals = gains + RELIABILITY_PENALTY_WEIGHT * penalties
    return np.divide(gains, totals, out=np.ones(len(gains)), where=totals > 0).round(3)


def build_nodes(
    tree: UnprunedTree,
    selection: IntArray,
    splitter: Splitter,
    target: Target,
    alternative_costs: AlternativeCosts,
) -> list[Node]:
    """Return in preorder the nodes that `selection` keeps. Regression nodes have no values yet."""
    kept, selected_splits, dataset = [0], [], splitter.dataset
    for index in kept:
        if (split := selection.item(index)) >= 0:
            kept += tree.get_children(split)
            selected_splits.append(split)
    descriptions = describe_splits(
        splitter, tree.splits, tree.categories, tree.sizes, np.array(selected_splits, np.intp)
    )
    class_names, class_counts = [""] * len(kept), name_counts((), np.empty((len(kept), 0)))
    if isinstance(target, ClassTarget):
        class_names = [
            dataset.classes[label] for label in tree.compute_labels(target)[kept].tolist()
        ]
        class_counts = name_counts(dataset.classes, tree.statistics[kept])
    reliabilities = np.ones(len(tree.split_nodes))
    if splitter.use_mdl_penalty:
        reliabilities = _compute_reliabilities(tree, selection, target)
    nodes = {}
    for index, class_name, counts in zip(kept, class_names, class_counts, strict=True):
        if (split := selection.item(index)) < 0:
            nodes[index] = Node(index, class_name, counts)
            continue
        costs = {
            dataset.attributes[tree.splits["attribute"][alternative]].name: round(cost, 4)
            for alternative, cost in alternative_costs.get(index, {}).items()
        }
        origin = Origin.INTERACTION if tree.interaction_mask[split] else None
        nodes[index] = Node(
            index,
            class_name,
            counts,
            *next(descriptions),
            Origin.MAX_LEAVES if costs else origin,
            costs or None,
            reliability=reliabilities.item(split),
        )
    return renumber_in_preorder(nodes)
