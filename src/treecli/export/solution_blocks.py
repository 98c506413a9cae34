"""The blocks of a worked solution. Their text is plain, and each writer escapes it."""

from collections.abc import Sequence
from typing import NamedTuple


class Heading(NamedTuple):
    level: int
    text: str


class Paragraph(NamedTuple):
    text: str


class Table(NamedTuple):
    """The first of `rows` is the header. `alignments` has "<" or ">" for each column."""

    rows: Sequence[Sequence[str]]
    alignments: str


class Ratio(NamedTuple):
    """A fraction of two formatted numbers."""

    numerator: str
    denominator: str


type Equation = list[str | Ratio]


class Equations(NamedTuple):
    equations: Sequence[Equation]


class Outline(NamedTuple):
    """A list whose items are each a depth, from 0, and a text."""

    items: Sequence[tuple[int, str]]


type Block = Heading | Paragraph | Table | Equations | Outline
