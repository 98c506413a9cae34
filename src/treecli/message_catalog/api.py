"""Templates about the Python API."""

from treecli.i18n import N_, NP_

TEMPLATES: dict[str, str | tuple[str, str]] = {
    "target_required": N_("{estimator} requires y to be passed, but the target y is None."),
    "target_shape": N_("y must have one value for each row, but has the shape {shape}."),
    "length_mismatch": N_("{argument} has {count:,} values, but X has {row_count:,} rows."),
    "target_infinite": N_("Input y contains infinity, which cannot be a target."),
    "target_all_missing": N_("Input y contains NaN in every row."),
    "target_continuous": N_(
        "Unknown label type: y is continuous, with values such as {value}. Use TreeRegressor, or "
        "convert them to text to use them as classes."
    ),
    "sample_weight_type": N_("{option.sample_weight} must hold numbers: {reason}."),
    "sample_weight_shape": N_(
        "{option.sample_weight} has the shape {shape}, but X has {row_count:,} rows."
    ),
    "weight_given_twice": N_("Pass {option.sample_weight} or set {option.weight}, but not both."),
    "invalid_costs": N_(
        "{option.cost} must map each pair of an actual and a predicted class to a number, but is "
        "{value}."
    ),
    "unordered_levels": N_("{option.ordinal} needs each column's levels in a list, not in a set."),
    "regression_has_no_classes": N_(
        "{model} predicts a quantity, so it has no class probabilities. Use `predict`."
    ),
    "empty_input": N_(
        "X has {row_count} rows and {column_count} columns, but needs at least one of each."
    ),
    "target_in_features": N_(
        "y is named {name:q}, like a column of X. Drop that column, or rename y."
    ),
    "invalid_path": N_("`path` must be a string or a Path, but is {value}."),
    "feature_count": N_(
        "X has {count} features, but {model} is expecting {expected} features as input: "
        "{names:qlist}."
    ),
    "single_class_tree": N_("Every row is {name:q}, so the tree is one leaf. Check the target."),
    "never_predicted": NP_(
        "The tree never predicts the class {names:qlist}. {hint}",
        "The tree never predicts the classes {names:qlist}. {hint}",
    ),
    "rarely_predicted": NP_(
        "The tree rarely predicts the class {names:qlist}: its training recall is {recall:.1%}. "
        "{hint}",
        "The tree rarely or never predicts the classes {names:qlist}: their training recall is at "
        "most {recall:.1%}. {hint}",
    ),
    "raise_size_limit": N_("Raise {parameter:option}."),
    "relax_aim": N_("Relax {option.aim}."),
    "raise_class_weight": N_("Give {name:q} a larger {option.class_weight}."),
    "balance_classes": N_("To trade accuracy for recall, set {option.class_weight} balanced."),
    "row_counter_tested": N_(
        "The tree tests {attribute:q}, which is a row number. To exclude it, use {option.ignore}."
    ),
}
