"""treecli show"""

from typing import Annotated

from typer import Option

from treecli.cli.option_groups import DepthOption, JsonOption, ModelOption, NodeOption, RuntimeGroup
from treecli.cli.streams import create_view_writer, print_json
from treecli.errors import OptionError
from treecli.model.storage import read_model
from treecli.model.summary import get_stored_gain_tables, summarize_model
from treecli.options import DEFAULT_MODEL_PATH
from treecli.rendering.json_output import serialize_subtree
from treecli.rendering.terminal.summary import format_show_command, write_saved_model
from treecli.rendering.terminal.tree import TreeView


def run_show(
    *,
    model_path: ModelOption = DEFAULT_MODEL_PATH,
    as_rules: Annotated[
        bool, Option("--rules", description="Print if-then rules instead.")
    ] = False,
    node_id: NodeOption = None,
    max_depth: DepthOption = None,
    with_gains: Annotated[
        bool,
        Option(
            "--gains", description="Add the gain table of --node, or of each split down to --depth."
        ),
    ] = False,
    with_thresholds: Annotated[
        bool,
        Option("--thresholds", description="With --gains, list every candidate threshold."),
    ] = False,
    as_json: JsonOption = False,
    runtime: RuntimeGroup,
) -> None:
    """Print a saved tree, its rules or a node's gain table.

    Example: treecli show --node 1 --gains
    """
    if with_thresholds and not with_gains:
        raise OptionError("thresholds_need_gains")
    model, root_id = read_model(model_path), node_id or 0
    model.validate_node_id(root_id)
    table_ids: list[int] = []
    if with_gains and max_depth is not None:
        table_ids = [
            node.id for node in model.tree.get_subtree(root_id, max_depth - 1) if node.branches
        ] or [root_id]
    elif with_gains or as_json:
        stored = get_stored_gain_tables(model)
        table_ids = (
            sorted(stored) if node_id is None else [root_id] * (with_gains or root_id in stored)
        )
    summary = summarize_model(
        model,
        runtime.context,
        table_ids,
        with_private_values=with_gains,
        with_thresholds=with_thresholds,
    )
    runtime.stderr.finish_task(summary.notes)
    if as_json:
        print_json(serialize_subtree(summary, root_id, max_depth, as_rules))
    else:
        view = TreeView(root_id, max_depth, show_command=format_show_command(model_path))
        write_saved_model(create_view_writer(), summary, view, as_rules)
