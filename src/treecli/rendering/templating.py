"""The Jinja templates of pages and exports. HTML templates escape every interpolated value."""

from functools import cache

lazy import jinja2

from treecli.i18n import get_language, translate, translate_plural
from treecli.messages import localize_message
from treecli.rendering.formatting import (
    format_count,
    format_number,
    format_percent,
    format_quantity,
)
from treecli.text import escape_controls


def _escape_value(value: object) -> object:
    return escape_controls(value) if type(value) is str else value


@cache
def _create_environment(is_page: bool) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("treecli.rendering"),
        autoescape=is_page,
        finalize=_escape_value if is_page else None,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["percent"] = format_percent
    environment.filters["message"] = localize_message
    environment.filters["weight"] = format_count
    environment.filters["number"] = format_number
    environment.filters["quantity"] = format_quantity
    # Templates call these as Python does: translate("{name} wins").format(name=name).
    environment.globals |= {"translate": translate, "translate_plural": translate_plural}
    return environment


def render_template(name: str, **values: object) -> str:
    template = _create_environment(name.endswith(".html")).get_template(name)
    return template.render(values, language=get_language())
