"""The training rows at each node, as the tables of a worked solution."""

import math
from collections.abc import Collection
from itertools import batched

from treecli.export.solution_blocks import Table
from treecli.i18n import translate
from treecli.preprocessing.dataset import Dataset
from treecli.rendering.formatting import attach_unit, format_exact
from treecli.schema import Attribute, format_timestamp
from treecli.tree.predictor import RowPartition
from treecli.tree.structure import Tree

_MAX_COLUMNS_PER_TABLE = 7
_MISSING_CELL = "?"


def _format_cell(value: float, attribute: Attribute) -> str:
    if math.isnan(value):
        return _MISSING_CELL
    if attribute.kind == "categorical":
        return attribute.values[int(value) - 1]
    if attribute.notation:
        return format_timestamp(value, attribute.notation)
    return attach_unit(format_exact(value), attribute.expected_unit)


class RowTables:
    """Lists the rows of `dataset`, numbered from 1, without the attributes in `private_names`."""

    def __init__(self, tree: Tree, dataset: Dataset, private_names: Collection[str]) -> None:
        self._partition = RowPartition(tree, dataset)
        # Each column is its alignment, its name and its cells.
        self._columns: list[tuple[str, str, list[str]]] = []
        for name, attribute in tree.attributes.items():
            if name not in private_names:
                values = dataset.values[dataset.attribute_indices[name]].tolist()
                cells = [_format_cell(value, attribute) for value in values]
                self._columns.append((">" if attribute.kind == "numeric" else "<", name, cells))
        if dataset.weights is not None:
            cells = list(map(format_exact, dataset.weights.tolist()))
            self._columns.append((">", translate("weight"), cells))
        if dataset.targets is None:
            cells = [dataset.classes[label] for label in dataset.labels.tolist()]
        else:
            targets = dataset.targets.tolist()
            cells = [attach_unit(format_exact(value), tree.target_unit) for value in targets]
        self._columns.append(("<" if tree.classes else ">", tree.target, cells))

    def build_tables(self, node_id: int) -> list[Table]:
        """Return a node's rows, in as many tables as its columns need to fit a page."""
        rows, tables = sorted(self._partition.get_rows(node_id).tolist()), []
        for columns in batched(self._columns, _MAX_COLUMNS_PER_TABLE, strict=False):
            alignments, names, cells = zip(*columns, strict=True)
            body = [[str(row + 1), *(column[row] for column in cells)] for row in rows]
            tables.append(Table([[translate("Row"), *names], *body], ">" + "".join(alignments)))
        return tables if rows else []
