"""Templates about options and files."""

from treecli.i18n import N_

TEMPLATES: dict[str, str | tuple[str, str]] = {
    "stdout_is_input": N_("stdout is an input of this command. Redirect it to another file."),
    "path_is_directory": N_("{path} is a directory. Name a file."),
    "no_output_directory": N_("cannot write {path}: there is no directory {directory}."),
    "output_is_input": N_(
        "{path} is an input of this command. Name another output, or replace it with "
        "{option.force}."
    ),
    "output_locked": N_(
        "cannot write {path}: {reason}. If another program, such as Excel, has it open, close it "
        "there."
    ),
    "write_failed": N_("cannot write {path}: {reason}."),
    "similar_name": N_("Did you mean {name:q}?"),
    "valid_names": N_("Choose from {names:qlist}."),
    "unknown_class": N_("{parameter:option}: there is no class {name:q}. {hint}"),
    "unknown_attribute": N_("{parameter:option}: there is no attribute {name:q}. {hint}"),
    "invalid_choice": N_("{parameter:option} must be one of {choices:list20}, but is {value}."),
    "invalid_integer": N_(
        "{parameter:option} must be an integer of at least {minimum}, but is {value}."
    ),
    "invalid_text": N_("{parameter:option} must be text, but is {value}."),
    "invalid_separator": N_(
        "{option.separator} {value:q}: name one ASCII character (no quote), tab or space."
    ),
    "invalid_date_format": N_(
        "{option.date_format} {value:q} is not a format such as %d/%m/%Y or %m/%d/%Y."
    ),
    "metric_limit_syntax": N_(
        "{parameter:option} {value:q} needs a metric and a limit, as in recall:CLASS=0.9."
    ),
    "unknown_metric": N_("{parameter:option}: there is no metric {name:q}. {hint}"),
    "metric_needs_class": N_(
        "{parameter:option}: {metric} needs a class, as in {metric}:CLASS={limit}."
    ),
    "metric_takes_no_class": N_(
        "{parameter:option}: {metric} is over all classes. Write {metric}={limit}."
    ),
    "metric_limit_range": N_(
        "{parameter:option}: {metric} is from {minimum:g} to {maximum:g}, so {limit:q} cannot be "
        "its limit. Write a number such as 0.9 or 90%."
    ),
    "invalid_aim": N_("{option.aim} needs a value above 0 and at most 1, but has {value:g}."),
    "first_split_impossible": N_(
        "{option.first_split} needs a tree with at least one split. Raise {option.max_depth} or "
        "{option.max_leaves}."
    ),
    "invalid_class_weights": N_(
        '{option.class_weight} must be "balanced" or a weight for each class, but is {value}.'
    ),
    "invalid_class_weight": N_(
        "{option.class_weight}: the weight of {name:q} must be a number from {minimum:f} to "
        "{maximum:.0f}, but is {value}."
    ),
    "repeated_class_weight": N_(
        "{option.class_weight} gives one class two weights: {names:qlist}."
    ),
    "ignored_requested": N_("you asked to"),
    "ignored_identifier": N_("an identifier: it differs in nearly every row"),
    "ignored_empty": N_("it is empty"),
    "ignored_generated": N_("treecli wrote it"),
    "ignored_folds": N_("the fold column"),
    "ignored_groups": N_("the group column"),
    "ignored_index": N_("it is a pandas index"),
    "ignored_nested": N_("it is nested: each cell is a list or a record"),
    "ignored_weights": N_("it gives the weights"),
    "cost_syntax": N_(
        "{option.cost} {value:q} needs the actual class, the predicted class and a number, as in "
        "bad:good=5."
    ),
    "invalid_cost_value": N_(
        "{option.cost}: the cost of predicting {predicted:q} for {actual:q} must be a number from "
        "0 to {maximum:g}, but is {value}."
    ),
    "ordinal_syntax": N_(
        "{option.ordinal} {value:q} needs a column and its levels, as in size=low,medium,high."
    ),
    "invalid_levels": N_(
        "{option.ordinal} needs two or more different, nonempty levels for {column:q}, but has "
        "[{levels:qlist}]."
    ),
}
