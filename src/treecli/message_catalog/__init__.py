"""The English template of every error and note, by code. `messages` describes the syntax."""

from treecli.message_catalog import (
    api,
    columns,
    commands,
    evaluation,
    exports,
    formats,
    models,
    options,
    text_tables,
    training,
)

MODULES = (
    api,
    columns,
    commands,
    evaluation,
    exports,
    formats,
    models,
    options,
    text_tables,
    training,
)
TEMPLATES: dict[str, str | tuple[str, str]] = {
    code: entry for module in MODULES for code, entry in module.TEMPLATES.items()
}
