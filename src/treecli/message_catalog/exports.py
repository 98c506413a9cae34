"""Templates about exports."""

from treecli.i18n import N_

TEMPLATES: dict[str, str | tuple[str, str]] = {
    "diagram_too_large": N_(
        "this tree is too large for {format}: {count:,} nodes, over {limit:,}. Draw a part with "
        "{option.depth} or {option.node}, train with {option.max_leaves}, or export it as html."
    ),
    "spark_variable": N_("Spark would expand the ${{ in the name {name:q}. Rename that column."),
    "graphviz_unavailable": N_(
        "cannot load Graphviz, which draws SVG, PNG and PDF: {reason}. Install what is missing (on "
        "Debian or Ubuntu: apt install libglib2.0-0 libexpat1 libx11-6 libxext6 libxrender1), or "
        "export dot, mermaid or html."
    ),
    "missing_font": N_(
        "no installed font has the character {character:q} (U+{code_point:04X}), so the image "
        "would show a box. Install a font such as {font} (on Debian or Ubuntu: apt install "
        "{package}), or export svg or html."
    ),
    "mermaid_too_long": N_(
        "this tree is too large for mermaid: {count:,} characters, over {limit:,}. Draw a part "
        "with {option.depth} or {option.node}, train with {option.max_leaves}, or export it as "
        "html."
    ),
    "xml_control_character": N_(
        "a name or a value contains a control character, which XML cannot represent. Remove it, "
        "and train again."
    ),
    "pmml_transposed_dates": N_(
        "the model reads dates as year-day-month, which PMML cannot distinguish from ISO dates. "
        "Train on ISO dates."
    ),
    "sql_only_options": N_(
        "{option.dialect} and {option.table} are for the format sql, not for {format}."
    ),
    "proba_unsupported": N_("{option.proba} is for sql, python and pmml, not for {format}."),
    "subtree_unsupported": N_(
        "{option.node} and {option.depth} are for diagrams, rules and worked solutions; "
        "{format} is the whole tree."
    ),
    "unknown_export_format": N_(
        "name a {option.format}, or an {option.output} that ends in .dot, .svg, .png, .pdf, "
        ".mmd, .html, .txt, .md, .tex, .sql, .py or .pmml."
    ),
    "pdf_on_terminal": N_("a PDF is not text. Name a file with {option.output}, or redirect it."),
    "solution_too_large": N_(
        "this tree is too large for a worked solution: {count:,} nodes, over {limit:,}. Write a "
        "part with {option.depth} or {option.node}, or train with {option.max_leaves}."
    ),
    "solution_without_rows": N_(
        "The worked solution lists no rows. {cause} Restore that table, or train again."
    ),
    "latex_needs_font": N_(
        "pdflatex has no glyph for characters such as {character:q}, and prints their code "
        "points. To print the characters, compile with lualatex or xelatex, and name a font that "
        "has them in the file's setmainfont line."
    ),
    "sql_column_renamed": N_(
        "The query names the column {name:q} {assigned:q} instead, because SQL cannot "
        "distinguish its usual name from another column's."
    ),
    "sqlite_transposed_dates": N_(
        "the model reads dates as year-day-month, which SQLite cannot distinguish from ISO "
        "dates. Train on ISO dates, or choose another {option.dialect}."
    ),
    "sql_nul_character": N_(
        "a name or a value contains a NUL character, which SQL cannot represent. Remove it, and "
        "train again."
    ),
}
