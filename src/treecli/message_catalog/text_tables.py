"""Templates about reading and writing tables."""

from treecli.i18n import N_, NP_

TEMPLATES: dict[str, str | tuple[str, str]] = {
    "binary_data": N_(
        "{path} is binary data, not CSV. If it is UTF-16 text, pass {option.encoding} utf-16-le."
    ),
    "empty_file": N_("{path} is empty. If an earlier step wrote it, that step has failed."),
    "too_many_columns": N_("{table} has more columns than the limit of {limit:,}."),
    "header_is_data": N_(
        "{location}: this looks like data, not column names. Pass {option.no_header} (the "
        "columns are then 1, 2, 3…), or {option.header} if these are the names."
    ),
    "duplicate_header": N_(
        "{location}: columns {first} and {second} are both named {name:q}. Rename one, or pass "
        "{option.no_header} if this line is data."
    ),
    "too_many_rows": N_("{table} has more rows than the limit of {limit:,}."),
    "unverifiable_totals": N_(
        "{location}: this row could be data or totals, and a stream this long cannot be read "
        "again to check. Pass a file, or remove the row."
    ),
    "row_too_wide": N_(
        "{location}: this row has {count:,} cells, but the header has {width:,}. Put quotes "
        "around a cell that holds {separator:q}, or check {option.separator}."
    ),
    "row_too_narrow": NP_(
        "{location}: this row has {count:,} cell, but the header has {width:,}. Fill in or "
        "remove the row, or check {option.separator}.",
        "{location}: this row has {count:,} cells, but the header has {width:,}. Fill in or "
        "remove the row, or check {option.separator}.",
    ),
    "invalid_csv": N_("{location}: the file is not valid CSV from here on."),
    "invalid_quote": N_(
        "{option.quote} {value:q}: name one punctuation character that is not the separator, or "
        "none."
    ),
    "header_row_without_header": N_(
        "{option.header_row} and {option.no_header} contradict each other. Pass only one."
    ),
    "no_header_row": N_(
        "{location}: this line is blank, or not near the start of the file, so it cannot be the "
        "header. Check {option.header_row}."
    ),
    "second_header": N_(
        "{location}: this looks like a second header, not data. Pass {option.skip_rows} {count} "
        "to skip it, {option.header_row} {line} if it has the column names, or "
        "{option.skip_rows} 0 if it is data."
    ),
    "ambiguous_header": N_(
        "{location}: the column names could be here, or on line {first}. Pass "
        "{option.header_row} {first} or {option.header_row} {second}."
    ),
    "quote_joins_cells": N_(
        "{location}: quotes join cells of this row, so it has fewer than the header. If quotes "
        "are text, such as ditto marks, pass {option.quote} none."
    ),
    "reordered_header": N_(
        "{location}: this row has the column names in another order. Give all rows one column "
        "order, or pass {option.header} if this row is data."
    ),
    "quote_spans_rows": N_(
        "{location}: a quote opens here and joins several lines that each look like a whole row. "
        "Pass {option.quote} none if quotes are text, such as ditto marks, or {option.quote} "
        "'\"' if the lines are one row."
    ),
    "table_encoding": N_(
        "Read the table as {encoding}. If accents look wrong, name another {option.encoding}."
    ),
    "renamed_columns": NP_(
        "Renamed a column whose name is repeated: {names:qlist}.",
        "Renamed {count:,} columns whose names are repeated: {names:qlist}.",
    ),
    "skipped_subheader": N_("before the data"),
    "skipped_rule": N_("a horizontal rule"),
    "ignored_metadata": N_("the file marks it as row names or metadata"),
    "disjoint_classes": N_(
        "{table}: the actual classes ({actual:qlist4}) and the predicted ones ({predicted:qlist4}) "
        "have no class in common. Spell the classes alike, or check {option.actual} and "
        "{option.predicted}."
    ),
    "unclosed_quote": N_(
        "{location}: a quote opens here and is never closed. Close it, or write a quote inside a "
        'cell as "". If quotes are text, such as ditto marks, pass {option.quote} none.'
    ),
    "row_too_long": N_(
        "{location}: this row is over the limit of {megabytes} MB. Look for a quote that is "
        "never closed."
    ),
    "undecodable_text": N_(
        "{location}: this is binary data, or text in another encoding than the rest. Save the "
        "table as UTF-8, or name its encoding with {option.encoding}."
    ),
    "unsupported_table_output": N_(
        "treecli does not write tables as {extension}. End the name in .csv, .csv.gz, .xlsx or "
        ".parquet."
    ),
    "unencodable_text": N_(
        "{character:q} cannot be written in {encoding}, the encoding of {path}. Save that table "
        "as UTF-8."
    ),
    "unsupported_input": N_(
        "{argument} must be a DataFrame, an Arrow table or a dense array, but has the type "
        "{type}. Convert sparse data with toarray()."
    ),
    "ragged_input": N_("the rows of {argument} differ in length."),
    "not_two_dimensional": N_(
        "{argument} must be two-dimensional, but has the shape {shape}. Reshape your data to "
        "(rows, columns)."
    ),
    "no_columns": N_(
        "{argument} has 0 feature(s) (shape={shape}) while a minimum of 1 is required."
    ),
    "duplicate_column": N_("{argument} has {count} columns named {name:q}. Rename all but one."),
    "unsupported_cell": N_(
        "column {column:q} has a value of the type {type}, but each cell of the argument must be "
        "a string, a number, a boolean or a date."
    ),
    "complex_column": N_("Complex data not supported: column {column:q} has the dtype {dtype}."),
    "unknown_column": N_("{table} has no column {name:q}. {hint}"),
    "unknown_option_column": N_("{parameter:option}: {table} has no column {name:q}. {hint}"),
    "row_location": N_("{table}, row {index}"),
    "line_location": N_("{path}, line {line}"),
    "skipped_title": N_("above the header"),
    "skipped_blank": N_("blank"),
    "skipped_header": N_("repeated header"),
    "skipped_footnote": N_("a footnote"),
    "skipped_totals": N_("totals"),
    "skipped_many_lines": N_("lines {lines:list} and {count:,} more ({reason})"),
    "skipped_lines": NP_("line {lines:list} ({reason})", "lines {lines:list} ({reason})"),
    "skipped": N_("Skipped {groups:clauses}."),
    "stdin_closed": N_("stdin is closed. Name a file instead."),
    "waiting_for_stdin": N_(
        "waiting for a table on stdin. Name a file instead, or press Ctrl-C to stop."
    ),
    "unknown_encoding": N_("{option.encoding}: there is no encoding {name}. Try utf-8 or cp1252."),
    "file_not_found": N_("there is no file {path}."),
    "task_reading": N_("Reading {path}"),
    "file_corrupt": N_("{path} is truncated or corrupt: {reason}."),
    "content_too_large": N_("{path} expands past the limit of {megabytes:,} MB for its format."),
    "unsupported_format": N_(
        "{path} has a format that treecli does not read ({extensions}). Save the table as CSV, "
        ".xlsx or Parquet."
    ),
    "table_changed_while_reading": N_(
        "{table} changed while it was being read. Run the command again once it is complete."
    ),
}
