"""The Spanish catalogue is complete, and agrees with the source."""

import re
from string import Formatter

from scripts.update_catalog import extract_template, list_forms, list_pending_messages, read_catalog

CATALOG = read_catalog("es")
PAIRS = [
    pair
    for message in CATALOG
    if message.id
    for pair in zip(list_forms(message.id), list_forms(message.string), strict=True)
]


def list_placeholders(text):
    return {tuple(field) for _, *field in Formatter().parse(text) if field[0] is not None}


def list_flags(text):
    return set(re.findall("--[a-z-]+", text))


def test_catalog_is_up_to_date():
    expected = {message.id for message in extract_template()}
    assert {message.id for message in CATALOG} == expected, "run: make catalog"
    # One text each from the messages, a Jinja template, a script, the help and Typer.
    assert {"Growing", "Try a row", "Gain table", "Learning", "[OPTIONS]"} <= expected


def test_no_message_is_untranslated_or_fuzzy():
    assert [message.id for message in list_pending_messages(CATALOG)] == []


def test_placeholders_and_flags_match():
    for list_tokens in list_placeholders, list_flags:
        assert [pair for pair in PAIRS if list_tokens(pair[0]) != list_tokens(pair[1])] == []


def test_no_sentence_is_copied_from_english():
    copies = [re.sub(r"\{.*?\}", "", source) for source, text in PAIRS if source == text]
    assert [text for text in copies if len(re.findall("[a-z]{2,}", text)) > 1] == []
