"""The message catalog agrees with its call sites."""

import ast
from string import Formatter

from tests.support import ROOT
from treecli.message_catalog import MODULES, TEMPLATES
from treecli.messages import Message, render_message

CONSTRUCTORS = {"Message", "OptionError", "DataError", "InputTypeError", "ModelError", "FileError"}
NODES = [
    node
    for path in (ROOT / "src" / "treecli").rglob("*.py")
    if path.parent.name != "message_catalog"
    for node in ast.walk(ast.parse(path.read_bytes()))
]


def list_templates(code):
    return [TEMPLATES[code]] if isinstance(TEMPLATES[code], str) else list(TEMPLATES[code])


def get_placeholders(code):
    fields = {field for text in list_templates(code) for _, field, *_ in Formatter().parse(text)}
    return {field for field in fields if field and not field.startswith("option.")}


def list_literal_codes(expression):
    match expression:
        case ast.Constant(str(code)):
            return [code]
        case ast.IfExp(_, body, alternative):
            return list_literal_codes(body) + list_literal_codes(alternative)
    return []


def test_call_sites_pass_every_placeholder():
    calls = [
        (code, {keyword.arg for keyword in node.keywords})
        for node in NODES
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) in CONSTRUCTORS
        for code in list_literal_codes(node.args[0])
    ]
    assert len(calls) > 100
    assert [code for code, _ in calls if code not in TEMPLATES] == []
    assert [
        code for code, names in calls if None not in names and get_placeholders(code) - names
    ] == []


def test_codes_are_unique():
    assert sum(len(module.TEMPLATES) for module in MODULES) == len(TEMPLATES)


def test_every_code_is_used():
    literals = {node.value for node in NODES if isinstance(node, ast.Constant)}
    assert TEMPLATES.keys() - literals == set()


def test_option_is_a_flag_or_a_keyword():
    message = Message("invalid_integer", parameter="max_depth", minimum=0, value="-1")
    assert render_message(message).startswith("--max-depth")
    assert str(message).startswith("`max_depth`")
