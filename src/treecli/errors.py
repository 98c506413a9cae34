"""The exceptions that treecli raises for invalid input."""

from typing import Any

from treecli.messages import Message


class TreecliError(Exception):
    """The base class. `message` has a stable `code` and the `parameters` of the sentence."""

    def __init__(self, code: str, /, **parameters: object) -> None:
        super().__init__(code)
        self.message = Message(code, **parameters)

    def __str__(self) -> str:
        return str(self.message)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.args, self.__dict__


class OptionError(TreecliError, ValueError):
    """An option is invalid, conflicts with another, or names a class that does not exist."""


class DataError(TreecliError, ValueError):
    """A table cannot be read, or does not support the requested operation."""


class InputTypeError(TreecliError, TypeError):
    """An argument or a cell has an unsupported Python type."""


class ModelError(TreecliError, ValueError):
    """A model file is invalid, or the model does not support the requested operation."""


class FileError(TreecliError, OSError):
    """A file does not exist, cannot be written, or is protected from overwriting."""


class GateError(TreecliError):
    """The evaluation finished, and a metric is beyond its gate's limit."""
