"""The English texts of libraries and of the system that become a message's `reason`.

They have no codes, so each is recognized by its template. A text that matches none stays English.
"""

import re

from treecli.i18n import N_, translate

# The first match wins. The values of `reason` and `metavar` are translated in turn.
TEMPLATES = (
    # Typer and Pydantic.
    N_("Invalid value for {option}: {reason}."),
    N_("Input should be a valid integer, unable to parse string as an integer"),
    N_("Input should be greater than or equal to {limit}"),
    N_("Input should be less than or equal to {limit}"),
    N_("Value error, {value} is not one of {choices}"),
    N_("No such option: {option} (Possible options: {choices})."),
    N_("No such option: {option}."),
    N_("Option {option} requires an argument."),
    N_("Option {option} does not take a value."),
    N_("No such command {name}. Did you mean {choices}?"),
    N_("No such command {name}."),
    N_("Missing argument '{metavar}'."),
    N_("Missing option {option}."),
    N_("Missing command."),
    # strerror.
    N_("No such file or directory"),
    N_("Permission denied"),
    N_("Operation not permitted"),
    N_("Is a directory"),
    N_("Not a directory"),
    N_("No space left on device"),
    N_("Disk quota exceeded"),
    N_("Read-only file system"),
    N_("File name too long"),
    N_("File too large"),
    N_("Input/output error"),
    N_("Too many levels of symbolic links"),
    # json and msgspec.
    N_("Expecting value"),
    N_("Expecting {character} delimiter"),
    N_("Expecting property name enclosed in double quotes"),
    N_("Illegal trailing comma before end of object"),
    N_("Illegal trailing comma before end of array"),
    N_("Invalid control character at"),
    N_("Extra data"),
    N_("{reason} - at {key}"),
    N_("Expected {expected}, got {actual}"),
    N_("Expected {expected}"),
    N_("Object missing required field {name}"),
    N_("Object contains unknown field {name}"),
    N_("Invalid enum value {value}"),
    # gzip.
    N_("Compressed file ended before the end-of-stream marker was reached"),
)


def translate_external_text(text: str) -> str:
    for template in TEMPLATES:
        pattern = re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>.+?)", re.escape(template))
        if match := re.fullmatch(pattern, text, re.DOTALL):
            values = match.groupdict()
            if "reason" in values:
                values["reason"] = translate_external_text(values["reason"])
            if "metavar" in values:
                values["metavar"] = translate(values["metavar"])
            return translate(template).format(**values)
    return text
