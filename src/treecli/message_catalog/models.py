"""Templates about models."""

from treecli.i18n import N_, NP_

TEMPLATES: dict[str, str | tuple[str, str]] = {
    "unknown_node": N_(
        "{option.node}: {model} has nodes 0 to {last_id}, and no node {node_id}. See treecli show."
    ),
    "unseen_group": NP_(
        "{count:,} row in {column:q}, such as {example:q}",
        "{count:,} rows in {column:q}, such as {example:q}",
    ),
    "unseen_identifying_group": NP_("{count:,} row in {column:q}", "{count:,} rows in {column:q}"),
    "unseen_values_stop": N_(
        "Unseen values, which the training table did not have: {groups:list4}. At a split on "
        "one, those rows take that node's class. Correct the values if they are typos, or train "
        "again if they are new."
    ),
    "unseen_values": N_(
        "Unseen values, which the training table did not have: {groups:list4}. At a split on "
        "one, those rows follow the largest branch. Correct the values if they are typos, or "
        "train again if they are new."
    ),
    "model_truncated": N_(
        "{path}, line {line}: the file is truncated. Restore it, or train again."
    ),
    "model_syntax": N_("{path}, line {line}: this is not valid JSON: {reason}."),
    "model_invalid": N_("{path} is not a valid model: {reason}."),
    "not_a_model": N_(
        "{path} is not a treecli model. Name the JSON file that treecli train wrote."
    ),
    "model_format": N_(
        "{path} has format {version}, and this treecli reads formats 1 to {latest}. Upgrade it."
    ),
    "model_encoding": N_("{path} is not UTF-8 or UTF-16 text. Save it as UTF-8."),
    "model_not_found": N_("there is no model {path}. Train one, or name another file."),
    "output_is_training_table": N_(
        "{path} is the training table of {model}. Name another output, or replace it with "
        "{option.force}."
    ),
    "output_is_edited_model": N_(
        "{path} is a model that has been edited. Name another output, or replace it with "
        "{option.force}."
    ),
    "output_is_model": N_(
        "{path} is a model. Name another output, or replace it with {option.force}."
    ),
    "output_is_not_model": N_(
        "{path} is not a model that this treecli can read. Name another output, or replace it "
        "with {option.force}."
    ),
    "gain_tables_unavailable": N_(
        "Gain tables below the root are unavailable. {cause} Restore that table, or train again."
    ),
    "private_values_unavailable": N_(
        "The values of untested attributes are unavailable. {cause} Restore that table, or train "
        "again."
    ),
    "thresholds_unavailable": N_(
        "The candidate thresholds are unavailable. {cause} Restore that table, or train again."
    ),
    "thresholds_need_gains": N_(
        "{option.thresholds} adds to a gain table, so it needs {option.gains}."
    ),
    "class_in_regression": N_(
        "{model} is a regression tree, so its leaves have no {option.class}. Pass {option.value}."
    ),
    "value_in_classification": N_(
        "{model} predicts classes, so its leaves have no {option.value}. Pass {option.class}."
    ),
    "invalid_leaf_value": N_(
        "{option.value} needs a finite number in the unit of {target:q}, not {value:q}."
    ),
    "ambiguous_leaf_value": N_(
        "{option.value} {value:q} is ambiguous, because the table has decimal commas. Write it "
        "without a thousands separator, and with a decimal comma."
    ),
    "read_with_decimal_point": N_(
        "Read {text:q} as {value:.12g}, with the table's decimal point. If that is not the "
        "intended number, write it with a decimal point and no thousands separator."
    ),
    "training_table_unknown": N_(
        "{model} was trained on a stream or a DataFrame, not on a file. {hint}"
    ),
    "training_table_missing": N_("{model} was trained on {path}, which no longer exists. {hint}"),
    "schema_mismatch": N_("the classes or attributes of {model} are no longer those of {path}."),
    "path_list": N_("{paths:list}"),
    "training_table_changed": N_("{path} has changed since {model} was trained on it."),
    "counts_unknown": N_(
        "A split of {model} was edited by hand, so its counts and probabilities are unknown. "
        "{cause} Restore that table to recompute them."
    ),
    "probabilities_unavailable": N_(
        "probabilities need row counts, but a manual edit invalidated those of {model}, and its "
        "training table has changed or is missing. Restore the table, or train again."
    ),
    "node_location": N_("{path}, node {node_id}"),
    "key_location": N_("{path}, {key}"),
    "empty_name": N_("{location}: a name or a value is empty."),
    "repeated_name": N_("{location}: {name:q} is listed twice."),
    "invalid_schema": N_("{path}: a model needs an attribute, and at most {limit:,} classes."),
    "unknown_ignore_reason": N_("{location}: {name:q} is not a known reason. {hint}"),
    "threshold_branches": N_(
        '{location}: a split on {attribute:q} needs two branches without "values".'
    ),
    "threshold_missing": N_('{location}: a split on {attribute:q} needs a "threshold".'),
    "threshold_not_number": N_(
        "{location}: the threshold {value:q} must be a number, without quotes."
    ),
    "threshold_not_date": N_(
        '{location}: the threshold {value:q} must be a date such as "2027-01-31".'
    ),
    "categorical_threshold": N_(
        '{location}: {attribute:q} is categorical, so it takes no "threshold".'
    ),
    "node_unknown_value": N_(
        '{location}: {name:q} is not among the values of {attribute:q} under "attributes". {hint}'
    ),
    "branch_without_values": N_('{location}: each branch of {attribute:q} needs "values".'),
    "node_unknown_attribute": N_("{location}: {name:q} is not among the attributes. {hint}"),
    "too_few_branches": N_(
        '{location}: a split needs two or more "branches". For a leaf, also remove "attribute".'
    ),
    "repeated_branch_flag": N_("{location}: only one branch can have {key:q}."),
    "repeated_node_id": N_("{location}: two nodes have this id."),
    "node_unknown_class": N_("{location}: {name:q} is not among the classes. {hint}"),
    "node_needs_value": N_(
        '{location}: a model without "classes" is a regression tree, so each node needs a '
        '"value", and takes no "class" or "counts".'
    ),
    "node_needs_class": N_(
        '{location}: in a model with "classes", each node needs a "class", and takes no "value" '
        'or "moments".'
    ),
    "invalid_order": N_('{location}: "order" must list each of the "values" once.'),
    "split_without_attribute": N_(
        '{location}: a split needs an "attribute". For a leaf, remove "branches" and "threshold".'
    ),
    "no_root": N_("{path}: there is no node 0, the root."),
    "missing_child": N_("{location}: a branch leads to node {child_id}, which is missing."),
    "shared_child": N_(
        "{location}: a branch leads to node {child_id}, which is already in the tree. That makes "
        "a cycle or a shared node."
    ),
}
