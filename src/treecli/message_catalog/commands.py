"""Templates about the command line."""

from treecli.i18n import N_, NP_

TEMPLATES: dict[str, str | tuple[str, str]] = {
    "repeated_option": N_("{flag} was given {count} times, but takes one value."),
    "undecodable_option": N_("{flag} {value:q} is not valid text in this terminal's encoding."),
    "extra_arguments": N_(
        "unexpected extra arguments: {arguments:qlist}. A target, a model and an output go after "
        "{option.target}, {option.model} and {option.output}. See --help."
    ),
    "powershell_completion": N_(
        "--install-completion would change PowerShell's execution policy. Run this instead: "
        "treecli --show-completion | Add-Content $PROFILE"
    ),
    "usage_error": N_("{reason} See --help."),
    "out_of_memory": N_(
        "out of memory. Use fewer rows, exclude columns with {option.ignore}, or try "
        "{option.jobs} 1."
    ),
    "os_error": N_("cannot use {path}: {reason}."),
    "memory_limited": N_("{reason}. This process has a limit on memory, which may be the cause."),
    "import_failed": N_("cannot load a library that treecli needs: {reason}."),
    "fold_column_conflict": N_(
        "{option.fold_column} sets the folds, so omit {option.folds}, {option.repeats} and "
        "{option.group}."
    ),
    "time_column_conflict": N_(
        "{option.time_column} orders the folds, so leave out {option.repeats}, {option.group} and "
        "{option.fold_column}."
    ),
    "divided_rows_written": N_(
        "A row's frequency is divided among the folds. {option.predictions} has the fold with most "
        "of it, so a report on that file will differ from this one."
    ),
    "task_differs": N_("{model} is a model for {option.task} {task}. Leave out that option."),
    "compared_on_training_rows": N_(
        "These are the rows that {model} was trained on, which favours it. Compare the models on "
        "rows that neither has seen."
    ),
    "predictions_column_exists": N_(
        "{table} already has a column {column:q}, which {option.predictions} would add. Rename "
        "or remove it."
    ),
    "method_model_table": N_("The table and options are those of {model}."),
    "method_model_options": N_("The options are those of {model}."),
    "edits_not_evaluated": N_(
        "The edits to {model} are not evaluated here: each fold trains its own tree."
    ),
    "same_output": N_("{option.predictions} and {option.save} both name {path}."),
    "unknown_category": N_("{option.at}: {attribute:q} has no value {name:q}. {hint}"),
    "all_categories": N_(
        "{option.at} names every value of {attribute:q}, so one branch would be empty."
    ),
    "ambiguous_threshold": N_(
        "{option.at} {value} could have a thousands separator or a decimal point. Leave out the "
        "point, or write a comma."
    ),
    "invalid_threshold": N_(
        "{option.at} for {attribute:q} must be one number such as 2.5, but is {values:qlist}."
    ),
    "invalid_date_threshold": N_(
        "{option.at} for {attribute:q} must be one date such as 2027-01-31, but is {values:qlist}."
    ),
    "split_required": N_(
        "node {node_id} is a leaf, so {option.at} needs {option.split} to name an attribute."
    ),
    "edit_needs_table": N_(
        "{cause} A new split needs the training rows: name a copy with {option.data}."
    ),
    "edit_unspecified": N_(
        "say what to change: either {option.leaf} with {option.class} or {option.value}, or "
        "{option.split} and {option.at}."
    ),
    "leaf_required": N_("node {node_id} is not a leaf. Add {option.leaf} to make it one."),
    "example_required": N_("name the example to write: {names:list}."),
    "unknown_example": N_("there is no example {name:q}. {hint}"),
    "output_exists": N_(
        "{path} exists already. Name another {option.output}, or replace it with {option.force}."
    ),
    "png_on_terminal": N_("a PNG cannot be shown on a terminal. Name a file with {option.output}."),
    "class_weight_syntax": N_(
        "{option.class_weight} {value:q}: write CLASS=WEIGHT, or balanced alone."
    ),
    "output_column_exists": N_(
        "{table} already has a column {column:q}. Give the new ones another name with "
        "{option.column}."
    ),
    "empty_column_name": N_("{option.column} needs a name."),
    "actual_required": N_(
        "name the column of actual values with {option.actual}: there is no {model}."
    ),
    "actual_hint": N_("Name the actual values with {option.actual}, or check {option.model}."),
    "missing_target": N_("{table} has no column {column:q}, the target of {model}. {hint}"),
    "training_rows_evaluated": N_(
        "These are the rows that the tree was trained on, so the metrics are optimistic. treecli "
        "cv estimates them for new rows."
    ),
    "same_columns": N_(
        "{option.actual} and {option.predicted} are both {column:q}. Name two columns."
    ),
    "gates_failed": NP_("gate missed: {results:clauses}.", "gates missed: {results:clauses}."),
    "unknown_report_format": N_(
        "{option.save} {path}: end the name in .json, .md or .html, to choose the format."
    ),
    "stdin_twice": N_("stdin cannot be both the table and the model. Name a file for one of them."),
    "no_table": N_("name a CSV file, or pipe one in. treecli example lists some to try."),
    "empty_stdin": N_(
        "stdin is empty, so the step before this one has probably failed. If it was not meant to "
        "provide a table, name the file."
    ),
    "example_not_found": N_(
        "there is no file {path}. To get the example of that name, run: treecli example {name}"
    ),
    "training_table_outdated": N_(
        "{path} has changed since {model} was trained on it. Train again to match."
    ),
    "name_table_hint": N_("Name the table."),
    "stdout_twice": N_(
        "{option.json} and {parameter:option} cannot both go to stdout. Name a file."
    ),
}
