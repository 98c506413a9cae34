"""Templates about columns and cells."""

from treecli.i18n import N_, NP_

TEMPLATES: dict[str, str | tuple[str, str]] = {
    "spelling_pair": N_("{alias:q} → {value:q}"),
    "merged_spellings": N_("Merged spellings in {column:q}: {pairs:list}."),
    "value_pair": N_("{first:q} and {second:q}"),
    "near_duplicate_categories": N_(
        "{column:q} has both {pairs:list3}. If they are one category, use one spelling."
    ),
    "decimal_mark_mismatch": N_(
        "{location}: {value:q} in column {column:q} does not have the decimal mark {mark:q} like "
        "the other numbers. Use one decimal mark, or check {option.decimal}."
    ),
    "not_a_number": N_(
        "{location}: {value:q} in column {column:q} is not a number. Correct it, or list it in "
        "{option.missing} if it is a missing value. {hint}"
    ),
    "mixed_units": N_(
        "{location}: {value:q} in column {column:q} has another unit than {other:q}. Use one unit."
    ),
    "ambiguous_date_order": N_(
        "{location}: {value:q} in column {column:q} could be day first or month first. Specify "
        "which with {option.date_format} %d/%m/%Y or {option.date_format} %m/%d/%Y."
    ),
    "ambiguous_century": N_(
        "{location}: {value:q} in column {column:q} could be in the 1900s or the 2000s. Write "
        "four-digit years, or pass a {option.date_format} with %y to read 69 to 99 as 1900s and "
        "the rest as 2000s."
    ),
    "not_a_date": N_(
        "{location}: {value:q} in column {column:q} is not a date in the expected order and "
        "form. Correct it, describe the dates with {option.date_format}, or list it in "
        "{option.missing} if it is a missing value. {hint}"
    ),
    "not_a_month": N_(
        "{location}: {value:q} in column {column:q} is not a month such as 2027-01. Correct it, "
        "or list it in {option.missing} if it is a missing value. {hint}"
    ),
    "not_a_time": N_(
        "{location}: {value:q} in column {column:q} is not a time of day such as 08:30 or "
        "8:30 PM. Correct it, or list it in {option.missing} if it is a missing value. {hint}"
    ),
    "months_read_as_text": N_(
        "{location}: {value:q} is not a month, so column {column:q} is read as text."
    ),
    "times_read_as_text": N_(
        "{location}: {value:q} is not a time of day, so column {column:q} is read as text."
    ),
    "threshold_not_time": N_(
        '{location}: the threshold {value:q} must be a 24-hour time such as "08:30".'
    ),
    "invalid_month_threshold": N_(
        "{option.at} for {attribute:q} must be one month such as 2027-01, but is {values:qlist}."
    ),
    "invalid_time_threshold": N_(
        "{option.at} for {attribute:q} must be one time such as 08:30, but is {values:qlist}."
    ),
    "missing_attribute": N_("{table} has no column {column:q}, which {model} tests. {hint}"),
    "missing_attribute_hint": N_(
        "Add it, or check {option.model}, {option.separator} and {option.header}."
    ),
    "format_changed": N_(
        "{location}: near this line, column {column:q} has another format than the one that the "
        "rows above were read in. Specify the format with {parameter:option}."
    ),
    "ambiguous_decimal_mark": N_(
        "{location}: {value:q} in column {column:q} could have a decimal mark or a thousands "
        "mark. Specify which with {option.decimal}."
    ),
    "unit_mismatch": N_(
        "{location}: {value:q} in column {column:q} has the unit {unit}, but the training values "
        "had {expected}. Convert the column."
    ),
    "expected_percentages": N_(
        "{location}: {value:q} in column {column:q} is not written like the training table's "
        "percentages (80 %). Convert the column."
    ),
    "expected_fractions": N_(
        "{location}: {value:q} in column {column:q} is not written like the training table's "
        "fractions (0.8). Convert the column."
    ),
    "first_split_ignored": N_(
        "{option.first_split}: {column:q} is ignored ({reason}). Name an attribute, or give this "
        "column's kind with {option.categorical} or {option.numeric}."
    ),
    "conflicting_kinds": N_("{column:q} cannot be both {first:option} and {second:option}."),
    "no_target_column": N_("{table} has no column left to be the target."),
    "target_hint": N_("Choose another target, or group these values into a few classes."),
    "regression_target_hint": N_(
        "To predict classes, pass --task classification, or use TreeClassifier in Python."
    ),
    "numeric_classes": N_(
        "The {count:,} numbers in {column:q} are read as classes. To predict a quantity, set "
        "{option.task} regression."
    ),
    "target_out_of_range": N_(
        "{location}: the target {column:q} is {value:g}, but must be finite and within ±{limit:g}. "
        "Correct it, or list it in {option.missing}."
    ),
    "empty_target": N_(
        "{table}: the target {column:q} is missing in every row. Choose another target."
    ),
    "identifier_target": N_("{table}: the target {column:q} differs in nearly every row. {hint}"),
    "too_many_target_values": N_(
        "{table}: the target {column:q} has {count:,} values, over the limit of {limit:,} "
        "classes. {hint}"
    ),
    "target_ignored": N_("{column:q} cannot be the target, since it is ignored: {reason}."),
    "no_rows": N_("{table} has a header but no rows."),
    "unlabeled_lines": NP_(
        "Excluded {count:,} row with no class, the first on line {line}.",
        "Excluded {count:,} rows with no class, the first on line {line}.",
    ),
    "unlabeled_rows": NP_(
        "Excluded {count:,} row with no class.", "Excluded {count:,} rows with no class."
    ),
    "rows_in_no_fold": NP_(
        "Excluded {count:,} row that no fold held out.",
        "Excluded {count:,} rows that no fold held out.",
    ),
    "no_attributes": N_(
        "{table} has no attribute to learn from, only the target {column:q}. If it has more "
        "columns, check {option.separator} and {option.ignore}."
    ),
    "skipped_blank_column": N_("Skipped {column}, which has no name and no values."),
    "categorical_hint": N_("To read the column as text, list it in {option.categorical}."),
    "number_with_unit": N_(
        "{location}: {value:q} in column {column:q} is a number with a unit. Remove {unit:q} "
        "from the column's cells. {hint}"
    ),
    "read_as_text": N_(
        "{location}: {value:q} in column {column:q} is not a number, so the column was read as "
        "text. If it should be numeric, correct that cell or see {option.missing}."
    ),
    "missing_target_lines": NP_(
        "Excluded {count:,} row with no target value, the first on line {line}.",
        "Excluded {count:,} rows with no target value, the first on line {line}.",
    ),
    "missing_target_rows": NP_(
        "Excluded {count:,} row with no target value.",
        "Excluded {count:,} rows with no target value.",
    ),
    "missing_weight": N_(
        "{location}: the weight in {column:q} is missing. Fill it in, or write 0 to leave the row "
        "out."
    ),
    "weight_out_of_range": N_(
        "{location}: the weight in {column:q} must be 0, or from {minimum:g} to {limit:g}, "
        "but is {value:g}."
    ),
    "fractional_frequency": N_(
        "{location}: the weight in {column:q} is {value}, but a frequency is a whole number. Set "
        "{option.weight_kind} sampling."
    ),
    "frequency_total": N_(
        "{table}: the frequencies in {column:q} sum to over {limit:g}. Set {option.weight_kind} "
        "sampling."
    ),
    "zero_weights": N_("{table}: the weight in {column:q} is zero in every row."),
    "zero_weight_rows": NP_(
        "Excluded {count:,} row of weight 0.", "Excluded {count:,} rows of weight 0."
    ),
    "weight_kind_without_weight": N_("{option.weight_kind} needs {option.weight}."),
    "frequency_table": N_(
        "{table} looks like a frequency table: no two rows have the same categories, and "
        "{column:q} holds counts. If it counts cases, name it in {option.weight}. If it is an "
        "ordinary column, name it in {option.numeric}."
    ),
    "repeated_ordinal": N_("{option.ordinal} names {column:q} twice."),
    "ordinal_target": N_("{option.ordinal} orders attributes, but {column:q} is the target."),
    "unlisted_level": N_(
        "{location}: {value:q} in column {column:q} is not one of the levels {levels:qlist}. Add "
        "it to {option.ordinal}, or list it in {option.missing}."
    ),
    "detected_order": N_(
        "Read {column:q} as ordered: {levels:list}. To read it as unordered, list it in "
        "{option.categorical}."
    ),
}
