"""Templates about evaluation."""

from treecli.i18n import N_, NP_

TEMPLATES: dict[str, str | tuple[str, str]] = {
    "too_many_classes": N_(
        "{table} has more classes than the limit of {limit:,}. Check {option.actual} and "
        "{option.predicted}. If they are quantities, use {option.task} regression."
    ),
    "empty_predictions": NP_(
        "Counted as errors: {count:,} row with an empty prediction.",
        "Counted as errors: {count:,} rows with an empty prediction.",
    ),
    "fold_failed": N_("fold {fold}: {cause}"),
    "task_cross_validating": N_("Cross-validating"),
    "method_fold_column": N_(
        "Cross-validation of {algorithm}: the {fold_count:,} folds of {column:q}."
    ),
    "method_groups": NP_(
        "Cross-validation of {algorithm}: {fold_count:,} folds that keep each {column:q} together.",
        "Cross-validation of {algorithm}: {fold_count:,} folds that keep each {column:q} "
        "together, {count:,} repeats.",
    ),
    "method_leave_one_out": NP_(
        "Cross-validation of {algorithm}: leave-one-out.",
        "Cross-validation of {algorithm}: leave-one-out, {count:,} repeats.",
    ),
    "method_stratified": NP_(
        "Cross-validation of {algorithm}: {fold_count:,} stratified folds.",
        "Cross-validation of {algorithm}: {fold_count:,} stratified folds, {count:,} repeats.",
    ),
    "method_identifiers": N_("Ignored as identifiers: {columns:qlist}."),
    "method_default_target": N_("The target is the last column."),
    "single_class_table": N_(
        "Every row is {name:q}, so no model can do better than the baseline here. Test on rows "
        "of every class."
    ),
    "below_weighted_baseline": N_(
        "The model is no better than always predicting {name:q} under the same class weights, the "
        "baseline."
    ),
    "below_baseline": N_("The model is no better than always predicting {name:q}, the baseline."),
    "near_weighted_baseline": N_(
        "The model may be no better than always predicting {name:q} under the same class weights: "
        "its lead is within chance."
    ),
    "near_baseline": N_(
        "The model may be no better than always predicting {name:q}: its lead is within chance."
    ),
    "zero_recall": NP_(
        "The class {names:qlist} has a recall of 0. Try {option.class_weight} balanced or "
        "{option.aim} when training.",
        "The classes {names:qlist} have a recall of 0. Try {option.class_weight} balanced or "
        "{option.aim} when training.",
    ),
    "target_leakage": N_(
        "{attribute:q} alone determines the class, so it may leak the target. If it is known only "
        "after the class is, train with {option.ignore} on it."
    ),
    "cross_fold_duplicates": N_(
        "{count:,} of {row_count:,} rows have a duplicate in another fold, which can inflate the "
        "metrics. If they are the same case, remove the copies or keep them together with "
        "{option.group}."
    ),
    "empty_fold": N_("{location}: the fold column {column:q} is empty. Fill it in."),
    "single_fold": N_("{table}: the fold column {column:q} needs at least two values."),
    "too_few_rows": NP_(
        "{table} has {count:,} row, too few for {fold_count:,} folds. Cross-validation needs at "
        "least two.",
        "{table} has {count:,} rows, too few for {fold_count:,} folds. Use {option.folds} "
        "{count} or fewer.",
    ),
    "too_few_groups": NP_(
        "{table} has {count:,} group, too few for {fold_count:,} folds. Cross-validation needs "
        "at least two.",
        "{table} has {count:,} groups, too few for {fold_count:,} folds. Use {option.folds} "
        "{count} or fewer.",
    ),
    "gate_class_absent": N_(
        "{metric} is undefined, since the table has no row of {classes:qlist}, so it misses "
        "{limit:.12g}"
    ),
    "gate_undefined": N_("{metric} is undefined, so it misses {limit:.12g}"),
    "gate_passed": N_("{metric} is {value:z.{decimals}f}, at least {limit:.12g}"),
    "gate_failed": N_("{metric} is {value:z.{decimals}f}, under {limit:.12g}"),
    "gate_passed_maximum": N_("{metric} is {value:z.{decimals}f}, at most {limit:.12g}"),
    "gate_missed_maximum": N_("{metric} is {value:z.{decimals}f}, over {limit:.12g}"),
    "gate_direction": N_(
        "{parameter:option} {metric} would fail on good results. Use {expected:option}."
    ),
    "metric_not_for_regression": N_(
        "{parameter:option} {metric} is for classes, and the target is a quantity. Use r2, rmse or "
        "mae."
    ),
    "metric_not_for_classes": N_(
        "{parameter:option} {metric} is for regression, and the target has classes."
    ),
    "metric_needs_costs": N_(
        "{parameter:option} cost needs the costs of the errors. Give them with {option.cost}."
    ),
    "metric_name_syntax": N_(
        "{option.metric} {value:q}: {metrics:list} need a class, as in recall:CLASS, and the other "
        "metrics take none."
    ),
    "no_labeled_rows": N_("{table} has no rows with a value in {column:q} to evaluate."),
    "no_predictions": N_("{table} has no rows with a prediction to evaluate."),
    "empty_numeric_predictions": NP_(
        "Left out: {count:,} row with an empty prediction. No gate passes without it.",
        "Left out: {count:,} rows with an empty prediction. No gate passes without them.",
    ),
    "constant_target": N_("Every row has the same actual value, so R² is undefined."),
    "below_mean": N_("The model is no better than always predicting the mean, the baseline."),
    "above_baseline_cost": N_(
        "The model costs no less than always predicting {name:q}, the cheapest constant."
    ),
    "raise_cost": N_("Raise the {option.cost} of missing {name:q}."),
    "regression_target_leakage": N_(
        "{attribute:q} alone determines the target, so it may leak it. If it is known only after "
        "the target is, train with {option.ignore} on it."
    ),
    "cross_fold_frequencies": N_(
        "{count:,} of {row_count:,} rows have a copy in another fold, because the weights are "
        "taken as frequencies. If each row is one case, that inflates the metrics: use "
        "{option.weight_kind} sampling."
    ),
    "method_frequencies": N_("Each row counts as many times as its {column:q}."),
    "method_sampling_weights": N_(
        "Rows are weighted by {column:q}, with an effective sample size of {sample_size:,.0f}."
    ),
    "weights_absent": N_(
        "The model was trained with the weights in {column:q}, which are not used here, so every "
        "row counts once. {option.weight} names another column."
    ),
    "lift_needs_probabilities": N_(
        "{option.lift} needs probabilities, and there are none for {table}. Add p_CLASS columns "
        "that sum to 1, as treecli predict {option.proba} does."
    ),
    "sizes_with_aim": N_(
        "{option.sizes} cannot vary the size under {option.aim}, which small trees may not reach. "
        "Name the table without that option or a model, or try {option.max_leaves}."
    ),
    "tradeoff_class_absent": N_("no held-out row is {name:q}, so {option.tradeoff} has no curve."),
    "method_forward": NP_(
        "Forward validation of {algorithm}: {count:,} fold by {column:q}, predicted from earlier "
        "rows. The earliest rows are only trained on.",
        "Forward validation of {algorithm}: {count:,} folds by {column:q}, each predicted from "
        "earlier rows. The earliest rows are only trained on.",
    ),
    "unordered_times": N_(
        "{table}: {option.time_column} needs dates or numbers, but {column:q} has text such as "
        "{value:q}. {option.date_format} gives the format of unusual dates."
    ),
    "empty_time": N_("{location}: the time column {column:q} is empty. Fill it in."),
    "single_time": N_("{table}: the time column {column:q} needs at least two values."),
    "different_targets": N_(
        "{baseline} predicts {first:q} and {candidate} predicts {second:q}. Compare models of one "
        "target."
    ),
    "different_tasks": N_(
        "one of {baseline} and {candidate} predicts {target:q} as classes, and the other as a "
        "quantity. Train both with the same {option.task}."
    ),
    "different_classes": N_(
        "{baseline} ({first:qlist4}) and {candidate} ({second:qlist4}) have no class in common. "
        "Compare models of one target."
    ),
    "different_units": N_(
        "{baseline} predicts in {first} and {candidate} in {second}. Compare models of one unit."
    ),
    "model_note": N_("{model}: {note}"),
    "method_comparison": N_("The baseline is {baseline}, and the candidate is {candidate}."),
    "difference_undefined": N_("the difference in {metric} has no interval on these rows"),
    "candidate_worse": N_("the candidate's {metric} is worse than the baseline's, beyond chance"),
    "candidate_not_worse": N_(
        "the candidate's {metric} is not worse than the baseline's beyond chance"
    ),
    "method_drift": N_("The table against the training data of {model}."),
    "no_profile": N_(
        "The model has no training profile, so its attributes have no PSI or range, and only the "
        "shift between leaves is measured. Train it again to get a profile."
    ),
    "attributes_without_profile": N_(
        "The model has no training profile of {columns:qlist}, since an edit added that test."
    ),
    "no_leaf_counts": N_(
        "The model lost its row counts in an edit, so the shift between leaves is unknown."
    ),
    "few_drift_rows": N_("With fewer than {minimum:,} rows, chance alone can give a large PSI."),
    "mostly_missing": N_(
        "{column:q}, which the tree tests, is missing in {fraction:.0%} of the rows. Check the "
        "column: treecli drift compares the table with the training data."
    ),
    "mostly_out_of_range": N_(
        "{column:q}, which the tree tests, is outside its training range in {fraction:.0%} of the "
        "rows. Check its unit: treecli drift compares the table with the training data."
    ),
    "method_model": N_("The model {model}, run on the table."),
    "method_columns": N_("The column {predicted:q}, compared with {actual:q}."),
}
