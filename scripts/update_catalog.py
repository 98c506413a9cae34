"""Update each language's catalogue from the source, the templates and the help."""

from collections.abc import Sequence
from pathlib import Path

import typer
from babel.messages.catalog import Catalog, Message
from babel.messages.extract import extract_from_file
from babel.messages.pofile import read_po, write_po

import treecli
from treecli.cli.app import build_app
from treecli.cli.help_text import convert_help_texts
from treecli.i18n import LANGUAGES, SOURCE_LANGUAGE, Language, get_catalog_path

_KEYWORDS = {"N_": None, "translate": None, "NP_": (1, 2), "translate_plural": (1, 2)}
_EXTRACTORS = {".py": "python", ".html": "jinja2.ext:babel_extract"}


def _add_help_texts(template: Catalog) -> None:
    def add_text(text: str) -> str:
        template.add(text)
        return text

    group = typer.main.get_command(build_app())
    for command in group, *group.commands.values():
        convert_help_texts(command, typer.Context(command), add_text)


def extract_template() -> Catalog:
    """Return every text that needs a translation."""
    template = Catalog()
    for path in sorted(Path(treecli.__file__).parent.rglob("*")):
        if extractor := _EXTRACTORS.get(path.suffix):
            for _, message_id, comments, _ in extract_from_file(
                extractor, path, _KEYWORDS, ["TRANSLATORS:"], {"silent": "false"}, True
            ):
                template.add(message_id, auto_comments=comments)
    _add_help_texts(template)
    return template


def read_catalog(language: Language) -> Catalog:
    with get_catalog_path(language).open("rb") as file:
        return read_po(file, abort_invalid=True)


def write_catalog(language: Language, catalog: Catalog) -> None:
    # Babel takes "95% interval" for a printf format, and misses nested braces.
    for message in catalog:
        message.flags &= {"fuzzy"}
    with get_catalog_path(language).open("wb") as file:
        write_po(file, catalog, 100, no_location=True, ignore_obsolete=True, include_previous=True)


def list_forms(text: str | Sequence[str]) -> list[str]:
    return [text] if isinstance(text, str) else list(text)


def list_pending_messages(catalog: Catalog) -> list[Message]:
    """Return the messages that are fuzzy or lack a translation."""
    return [
        message
        for message in catalog
        if message.id and (message.fuzzy or not all(list_forms(message.string or "")))
    ]


def main() -> None:
    template = extract_template()
    for language in LANGUAGES:
        if language != SOURCE_LANGUAGE:
            catalog = read_catalog(language)
            catalog.update(template, update_creation_date=False)
            write_catalog(language, catalog)
            count = len(list_pending_messages(catalog))
            print(f"{get_catalog_path(language)}: {count} messages to translate or review")


if __name__ == "__main__":
    main()
