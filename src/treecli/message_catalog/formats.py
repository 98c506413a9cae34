"""Templates about workbooks, Parquet, ARFF and several files."""

from treecli.i18n import N_

TEMPLATES: dict[str, str | tuple[str, str]] = {
    "sheet_row_location": N_("{path}, sheet {sheet:q}, row {row}"),
    "cell_location": N_("{path}, sheet {sheet:q}, cell {cell}"),
    "unknown_sheet": N_("{option.sheet}: {path} has no sheet {name:q}. {hint}"),
    "several_sheets": N_(
        "{path} has several sheets with data: {names:qlist40}. Name one with {option.sheet}."
    ),
    "sheet_without_workbook": N_("{option.sheet} needs a workbook, and {path} is not one."),
    "archive_not_workbook": N_("{path} is a ZIP archive, not a workbook. Extract the table first."),
    "workbook_encrypted": N_("{path} is protected by a password. Save a copy without one."),
    "workbook_invalid": N_(
        "{path} cannot be read as a workbook: {reason}. It may be corrupt, or have cells far from "
        "the table."
    ),
    "workbook_unreadable": N_(
        "{path} is corrupt, or needs more than {megabytes:,} MB of memory. Delete any cells far "
        "from the table, or save it as CSV."
    ),
    "too_many_cells": N_(
        "{path}: sheet {sheet:q} spans more than the limit of {limit:,} cells. Delete any cells "
        "far from the table, or save it as CSV."
    ),
    "sheet_too_large": N_(
        "a worksheet holds at most {row_limit:,} rows and {column_limit:,} columns, and this "
        "table has more. Write it as .csv or .parquet."
    ),
    "cell_too_long": N_(
        "row {row}, column {column} of the output is over Excel's limit of {limit:,} characters. "
        "Write the table as .csv or .parquet."
    ),
    "arff_unclosed_quote": N_("{location}: a quote opens here and is never closed."),
    "arff_invalid_attribute": N_(
        "{location}: expected @attribute with a name and a type (numeric, string, date or "
        "{{values}}), or @data after the attributes."
    ),
    "arff_no_data": N_("{path} has no @data line."),
    "arff_weight": N_(
        "{location}: this row has the weight {weight:q}, and treecli does not read row weights."
    ),
    "arff_invalid_sparse_row": N_(
        "{location}: a sparse row needs pairs of an index, from 0 to {last_index}, and a value, "
        "in braces."
    ),
    "arff_invalid_value": N_(
        "{location}: {value:q} does not fit the @attribute declaration of {column:q}."
    ),
    "arff_row_width": N_(
        "{location}: the number of values is {count:,}, but that of attributes is {width:,}. "
        "Quote a value that holds a space or a comma, and write a missing one as ?."
    ),
    "arff_too_many_cells": N_("{path} has more cells than the limit of {limit:,} for ARFF."),
    "no_glob_match": N_("no file matches {pattern}."),
    "file_note": N_("{path}: {note}"),
    "column_absent": N_(
        "{table} has no column {column:q}, but {other} does. All the files need the same columns."
    ),
    "files_differ_in_style": N_(
        "{table} and {other} may have different decimal marks, and column {column:q} has numbers "
        "that are valid under both. Save them alike, or pass {option.decimal}."
    ),
    "files_differ_in_type": N_(
        "column {column:q} has incompatible types in different files, and Parquet needs one. "
        "Write the table as .csv."
    ),
}
