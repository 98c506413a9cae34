"""The entry point of training: from a dataset and hyperparameters to a tree."""

from dataclasses import dataclass, replace
from functools import partial

from treecli.execution import ExecutionContext, start_task
from treecli.messages import Message
from treecli.options import Hyperparameters
from treecli.preprocessing.dataset import Dataset
from treecli.training.gain_tables import build_gain_table
from treecli.training.operating_point import fit_operating_point
from treecli.training.pruner import Pruner
from treecli.training.splitter import Splitter
from treecli.tree.gain_table import GainTable
from treecli.tree.predictor import recompute_counts
from treecli.tree.structure import Tree


@dataclass(frozen=True)
class TrainingResult:
    """A trained tree.

    Attributes:
        root_gain_table: Present if `with_gain_table` was set.
        pruner: Builds other prunings of the same unpruned tree.
    """

    tree: Tree
    root_gain_table: GainTable | None
    pruner: Pruner


def train_tree(
    dataset: Dataset,
    hyperparameters: Hyperparameters,
    context: ExecutionContext | None = None,
    *,
    table_row_count: float | None = None,
    with_gain_table: bool = False,
) -> TrainingResult:
    """Grow and prune a tree. The result does not depend on `context`.

    Args:
        hyperparameters: Those that are not given take the algorithm's defaults.
        table_row_count: If `dataset` is a fold, the size of the whole table, which decides whether
            `auto` is ID3.
        with_gain_table: Whether to keep the root's gain table.
    """
    context = context or ExecutionContext()
    hyperparameters = hyperparameters.resolve_names(dataset.attribute_indices, dataset.classes)
    hyperparameters = hyperparameters.resolve_defaults(
        table_row_count or dataset.sample_size, dataset.task
    )
    splitter = Splitter(dataset, hyperparameters, context.thread_count)
    root = splitter.search_rows(splitter.rows)
    report_progress = partial(context.progress.report_progress, Message("task_growing"))
    # The gain table fills the gaps that growth leaves in the use of the threads.
    get_table = start_task(
        lambda: build_gain_table(splitter, root) if with_gain_table else None,
        in_thread=context.thread_count > 1 and splitter.uses_bins,
    )
    pruner, aim = Pruner(splitter, root, report_progress), hyperparameters.aim
    tree = fit_operating_point(pruner, aim) if aim else pruner.build_tree()
    if dataset.classes and not splitter.has_frequencies:
        tree = recompute_counts(tree, dataset)
        # Smoothing is in the unit of the counts, which are now the table's own weights.
        tree = replace(
            tree, smoothing=tree.smoothing * tree.nodes[0].row_count / dataset.sample_size
        )
    table = get_table()
    return TrainingResult(tree, table and table.for_node(tree.nodes[0]), pruner)
