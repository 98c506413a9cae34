"""The record of how every attribute scored at one node. The field names are JSON keys."""

from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType, structs

from treecli.tree.moments import Count, Moments
from treecli.tree.structure import Node


class GainBranch(Struct, frozen=True, omit_defaults=True):
    """In a regression tree, `counts` is empty and `impurity` is the variance of `moments`."""

    label: str
    counts: dict[str, Count]
    impurity: float
    moments: Moments | None = None


class ThresholdGain(Struct, frozen=True):
    """One candidate threshold, between two adjacent values of a node's rows."""

    threshold: float | str
    remainder: float
    gain: float


class GainCandidate(Struct, frozen=True, rename={"is_tied": "tied"}):
    """An attribute's best split.

    Attributes:
        remainder: The impurity of the branches, weighted by their rows.
        branches: Empty if they were omitted for privacy.
        score: What `auto` and `c45` compare.
        expected_errors: The subtree's cost, which the search for `max_leaves` compared. It is in
            bits under `auto`, and otherwise in errors.
        thresholds: Every candidate threshold of an ordered attribute, if they were requested.
    """

    attribute: str
    remainder: float
    gain: float
    gain_ratio: float | None
    branches: list[GainBranch]
    score: float | None = None
    expected_errors: float | None = None
    is_tied: bool = False
    thresholds: list[ThresholdGain] | UnsetType = UNSET


class GainTable(
    Struct, frozen=True, rename={"node_id": "node", "row_count": "rows", "class_weights": "weights"}
):
    """A node's candidates, the best first. `class_weights` is `None` if all are 1."""

    node_id: Annotated[int, Meta(ge=0)]
    row_count: Count
    impurity: float
    chosen: str | None
    candidates: list[GainCandidate]
    class_weights: dict[str, Annotated[float, Meta(ge=0)]] | None = None

    def for_node(self, node: Node) -> GainTable:
        """Return the table with the id, the chosen attribute and the costs of a final `node`."""
        costs = node.alternative_costs or {}
        candidates = [
            structs.replace(candidate, expected_errors=costs.get(candidate.attribute))
            for candidate in self.candidates
        ]
        return structs.replace(self, node_id=node.id, chosen=node.attribute, candidates=candidates)
