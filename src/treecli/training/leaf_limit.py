"""The least-cost subtree with at most `max_leaves` leaves, among alternative splits."""

import numpy as np

from treecli.arrays import FloatArray, IntArray
from treecli.training.grower import UnprunedTree
from treecli.training.pruning import PruningCosts, select_optimal_subtree

# The number of attributes that a node is split on at the first depths, memory permitting.
ALTERNATIVE_COUNTS = (4, 3, 2)
# The depth to which the alternatives are grown. Deeper trees come from the best splits alone.
MAX_ALTERNATIVE_DEPTH = 5
# The limit on the cells of one level, in an exact and in a binned search.
MAX_EXACT_CELLS, MAX_BINNED_CELLS = 2_000_000, 25_000_000

# By node, then by split: the least cost of the subtree, where the best-scoring split lost.
type AlternativeCosts = dict[int, dict[int, float]]


def limit_alternative_counts(cell_count: int, uses_bins: bool) -> tuple[int, ...]:
    """Return ALTERNATIVE_COUNTS, reduced so that a level has a limited number of cells."""
    counts, max_cells = [], MAX_BINNED_CELLS if uses_bins else MAX_EXACT_CELLS
    for max_count in ALTERNATIVE_COUNTS:
        if (count := min(max_count, max_cells // cell_count)) < 2:
            break
        counts.append(count)
        cell_count *= count
    return tuple(counts)


def _convolve_costs(first: FloatArray, second: FloatArray, max_leaves: int) -> FloatArray:
    """Return the min-plus convolution of two subtrees' costs, each indexed by leaf count - 1."""
    if len(first) > len(second):
        first, second = second, first
    combined = np.full(len(first) + len(second), np.inf)
    for leaf_count, cost in enumerate(first, 1):
        window = combined[leaf_count : leaf_count + len(second)]
        np.minimum(window, cost + second, out=window)
    return combined[:max_leaves]


class LeafKnapsack:
    """Dynamic programming over leaf counts.

    `_node_costs[node][k - 1]` is the least cost of the node's subtree with exactly k leaves, and
    `_prefix_costs[split][i]` is the same for the split's first i + 1 children together.
    """

    def __init__(self, tree: UnprunedTree, costs: PruningCosts, max_leaves: int) -> None:
        self._tree = tree
        _, subtree_costs = select_optimal_subtree(tree, costs)
        self._splits: dict[int, list[int]] = {}
        leaf_limits = {0: max_leaves}
        for split in np.flatnonzero(subtree_costs < costs.leaf_costs[tree.split_nodes]).tolist():
            node, children = tree.split_nodes.item(split), tree.get_children(split)
            if (child_limit := leaf_limits.get(node, 0) - len(children) + 1) >= 1:
                self._splits.setdefault(node, []).append(split)
                leaf_limits |= dict.fromkeys(children, child_limit)
        self._node_costs: dict[int, FloatArray] = {}
        self._prefix_costs: dict[int, list[FloatArray]] = {}
        for node in sorted(leaf_limits, reverse=True):
            options = [costs.leaf_costs[node : node + 1]]
            for split in self._splits.get(node, ()):
                first, *others = (self._node_costs[child] for child in tree.get_children(split))
                self._prefix_costs[split] = prefixes = [first + costs.split_costs[split]]
                for other in others:
                    prefixes.append(_convolve_costs(prefixes[-1], other, leaf_limits[node]))
                options.append(prefixes[-1])
            self._node_costs[node] = best = np.full(max(map(len, options)), np.inf)
            for option in options:
                np.minimum(best[: len(option)], option, out=best[: len(option)])

    def get_cost(self, max_leaves: int) -> float:
        """Return the least cost with at most `max_leaves` leaves."""
        return float(self._node_costs[0][:max_leaves].min())

    def trace_selection(self, max_leaves: int) -> tuple[IntArray, AlternativeCosts]:
        """Return the least-cost selection with at most `max_leaves` leaves."""
        selection = np.full(len(self._tree.sizes), -1)
        alternative_costs: AlternativeCosts = {}
        stack = [(0, int(self._node_costs[0][:max_leaves].argmin()) + 1)]
        while stack:
            node, leaf_count = stack.pop()
            if leaf_count == 1:
                continue
            costs = {
                split: self._prefix_costs[split][-1][:leaf_count] for split in self._splits[node]
            }
            exact_costs = {
                split: cost[leaf_count - 1 :].min(initial=np.inf) for split, cost in costs.items()
            }
            selection[node] = best = min(exact_costs, key=exact_costs.__getitem__)
            if best and self._tree.split_nodes[best - 1] == node:
                alternative_costs[node] = {
                    split: float(cost.min()) for split, cost in costs.items() if cost.min() < np.inf
                }
            children = self._tree.get_children(best)
            for child, prefix in zip(
                children[:0:-1], self._prefix_costs[best][-2::-1], strict=True
            ):
                child_costs = self._node_costs[child]
                options = np.arange(
                    max(1, leaf_count - len(prefix)), min(len(child_costs), leaf_count - 1) + 1
                )
                child_leaves = int(
                    options[(child_costs[options - 1] + prefix[leaf_count - options - 1]).argmin()]
                )
                stack.append((child, child_leaves))
                leaf_count -= child_leaves
            stack.append((children[0], leaf_count))
        return selection, alternative_costs
