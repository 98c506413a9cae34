"""The columns that a scoring export adds: their names and their probabilities."""

from collections.abc import Callable, Iterable
from itertools import count

from treecli.export.decision_list import DecisionList
from treecli.model.document import Model
from treecli.tree.probabilities import iterate_probabilities
from treecli.tree.structure import Tree


def assign_output_names(
    model: Model, names: Iterable[str], normalize: Callable[[str], str] = str
) -> list[str]:
    """Return `names`, changed where necessary to differ from each other and from every input.

    Args:
        model: The model, whose attributes, target and ignored columns are the inputs.
        names: The preferred names. One that collides gets the prefix `treecli_`, or else
            `treecli_2_` and so on.
        normalize: Maps the names that the engine cannot distinguish to the same text.
    """
    inputs = [*model.tree.attributes, model.tree.target, *model.document.ignored]
    reserved, assigned = set(map(normalize, inputs)), []
    for name in names:
        candidate, indices = name, count(1)
        while normalize(candidate) in reserved:
            index = next(indices)
            candidate = f"treecli_{name}" if index == 1 else f"treecli_{index}_{name}"
        reserved.add(normalize(candidate))
        assigned.append(candidate)
    return assigned


def compute_terminal_probabilities(
    tree: Tree, decision_list: DecisionList
) -> dict[int, list[float]]:
    """Return the probabilities, in the order of `tree.classes`, by ascending terminal node id."""
    if not tree.classes:
        return {}
    terminal_ids = {node.id for node in decision_list.iterate_terminal_nodes()}
    return {
        node_id: probabilities
        for node_id, probabilities in enumerate(iterate_probabilities(tree))
        if node_id in terminal_ids
    }
