"""Templates about training."""

from treecli.i18n import N_

TEMPLATES: dict[str, str | tuple[str, str]] = {
    "option_not_for_regression": N_(
        "{parameter:option}, as given, applies to classification, and this is a regression. "
        "Omit it, or set {option.task} classification."
    ),
    "option_not_for_classes": N_(
        "{parameter:option}, as given, applies to regression, and the target has classes. Omit "
        "it, or set {option.task} regression."
    ),
    "invalid_cost_pair": N_(
        "{option.cost}: the pair of {actual:q} and {predicted:q} is repeated, or is not an error."
    ),
    "aim_with_cost": N_(
        "{option.aim} and {option.cost} both choose the leaves' classes. Omit one."
    ),
    "no_valid_split": N_(
        "{attribute:q} cannot split node {node_id}: too few of its rows differ in it."
    ),
    "one_sided_split": N_(
        "that split sends all the rows of node {node_id} one way. Choose another {option.at}."
    ),
    "first_split_invalid": N_(
        "{option.first_split} {attribute:q} has no valid split: it has one value in the training "
        "rows, or no split leaves {min_leaf:,} or more rows ({option.min_leaf}) in each branch."
    ),
    "aim_class_absent": N_(
        "{metric} {value:g} for {name:q} cannot be reached: no training row is of that class."
    ),
    "aim_unreachable": N_(
        "{metric} {value:g} for {name:q} cannot be reached: the best {metric} that these rows "
        "allow is {reachable:g}. Lower {option.aim}."
    ),
    "first_split_too_wide": N_(
        "{option.first_split} {attribute:q} makes more than {max_leaves} leaves. Raise "
        "{option.max_leaves}, or group its values with {option.algorithm} cart."
    ),
    "task_growing": N_("Growing"),
}
