"""Errors and notes as codes with parameters, and their rendering through gettext.

A template in `message_catalog` is a `str.format` string with these additions:

- `{name:q}` quotes user text; `{names:list}` and `{names:qlist}` join a sequence, and take a
  maximum item count, as in `{names:list4}`; `{items:clauses}` joins with semicolons.
- `{option.max_depth}` is an option's name, and `{name:option}` treats a parameter as one. The
  command line renders it as a flag.
- A parameter that is a `Message` is rendered first, and `None` is empty.
- Any other format spec is a number's, and gets the language's symbols. A number without a spec,
  such as a line number or an option's value, is written as it would be typed.
- A `reason` that is text comes from a library, and `message_catalog.external` translates it.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from string import Formatter
from typing import Any

from treecli.i18n import SOURCE_LANGUAGE, localize_number, translate, translate_plural, use_language
from treecli.text import join_items, quote_text
lazy from treecli.message_catalog import TEMPLATES
lazy from treecli.message_catalog.external import translate_external_text

type OptionFormatter = Callable[[str], str]

_LIST_SPEC = re.compile(r"(q?)list(\d*)")


@dataclass(frozen=True, init=False)
class Message:
    """A key of `message_catalog.TEMPLATES` with the values of its placeholders."""

    code: str
    parameters: dict[str, object]

    def __init__(self, code: str, /, **parameters: object) -> None:
        object.__setattr__(self, "code", code)
        object.__setattr__(self, "parameters", parameters)

    def __str__(self) -> str:
        return render_message(self, format_keyword)


def format_flag(option: str) -> str:
    """Return an option's name on the command line: --max-depth for max_depth."""
    return "--" + option.replace("_", "-")


def format_keyword(option: str) -> str:
    """Return an option's name in the Python API."""
    return f"`{option}`"


class _MessageFormatter(Formatter):
    def __init__(self, format_option: OptionFormatter) -> None:
        self._format_option = format_option

    def render_message(self, message: Message) -> str:
        entry = TEMPLATES[message.code]
        if isinstance(entry, str):
            template = translate(entry)
        else:
            count: Any = message.parameters["count"]
            template = translate_plural(*entry, count)
        return self.vformat(template, (), message.parameters).strip()

    def get_field(self, field_name: str, args: Any, kwargs: Any) -> tuple[object, str]:
        if field_name.startswith("option."):
            return self._format_option(field_name.removeprefix("option.")), field_name
        value = kwargs[field_name]
        if field_name == "reason" and isinstance(value, str):
            value = translate_external_text(value)
        return value, field_name

    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, Message):
            return self.render_message(value)
        if value is None:
            return ""
        if format_spec == "q":
            return quote_text(value)
        if format_spec == "option":
            return self._format_option(value)
        if format_spec == "clauses":
            return "; ".join(self.format_field(item, "") for item in value)
        if match := _LIST_SPEC.fullmatch(format_spec):
            items = [self.format_field(item, match[1]) for item in value]
            return join_items(items, int(match[2] or 8))
        text = format(value, format_spec)
        return localize_number(text) if format_spec else text


def render_message(message: Message, format_option: OptionFormatter = format_flag) -> str:
    """Return `message` in English, for JSON and the Python API."""
    with use_language(SOURCE_LANGUAGE):
        return _MessageFormatter(format_option).render_message(message)


def localize_message(message: Message) -> str:
    """Return `message` in the current language, for people."""
    return _MessageFormatter(format_flag).render_message(message)
