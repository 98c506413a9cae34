"""The contents of a model file, and the removal of private values from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated
lazy import hashlib

import msgspec
from msgspec import Meta, Struct, structs

from treecli.errors import OptionError
from treecli.filesystem import get_relative_path
from treecli.model.profile import AttributeProfile, Profile
from treecli.options import Algorithm, DecimalMark, Hyperparameters, ReadOptions, Record
from treecli.schema import Attribute
from treecli.tree.criteria import Criterion, get_criterion
from treecli.tree.gain_table import GainTable
from treecli.tree.structure import Node, Tree

FORMAT_VERSION = 2


class TrainingTable(
    Record, frozen=True, rename={"read_options": "reading", "decimal_mark": "decimal"}
):
    """How the training table was read.

    Attributes:
        path: Relative to the model, if the table was a file.
        more_paths: The table's other files, if it had several.
    """

    digest: str
    read_options: ReadOptions
    path: str | None = None
    decimal_mark: DecimalMark | None = None
    more_paths: tuple[str, ...] = ()

    def with_paths(self, paths: Sequence[str]) -> TrainingTable:
        return structs.replace(self, path=paths[0] if paths else None, more_paths=tuple(paths[1:]))


class Document(Struct, frozen=True, forbid_unknown_fields=True):
    """The keys of the file, in its order.

    Attributes:
        algorithm: The algorithm that was used. `options` are as they were given.
        ignored: A key of `IGNORE_REASON_MESSAGES` for each ignored column.
        nodes_digest: The digest of the nodes as trained.
        checksums: A checksum of each node as it was last saved.
        profile: The training distribution of the tested attributes. Format 1 has none.
    """

    format: int
    target: str
    classes: tuple[str, ...]
    algorithm: Algorithm
    options: Hyperparameters
    smoothing: Annotated[float, Meta(ge=0)]
    data: TrainingTable
    ignored: dict[str, str]
    attributes: list[Attribute]
    nodes_digest: str
    nodes: list[Node]
    gains: list[GainTable] = []
    checksums: str = ""
    target_unit: str | None = None
    profile: Profile | None = None


def compute_nodes_digest(nodes: list[Node]) -> str:
    return f"sha256:{hashlib.sha256(msgspec.json.encode(nodes)).hexdigest()}"


def find_private_attributes(document: Document) -> set[str]:
    """Return the names of the identifying attributes that no node tests."""
    tested = {node.attribute for node in document.nodes}
    return {attribute.name for attribute in document.attributes if attribute.identifying} - tested


def redact_gain_tables(tables: Iterable[GainTable], private_names: set[str]) -> list[GainTable]:
    """Return `tables` without the branches of the attributes in `private_names`."""
    return [
        structs.replace(
            table,
            candidates=[
                structs.replace(candidate, branches=[])
                if candidate.attribute in private_names
                else candidate
                for candidate in table.candidates
            ],
        )
        for table in tables
    ]


def redact_document(document: Document) -> Document:
    """Return `document` without its private attributes' values, and untested ones' profiles."""
    if profile := document.profile:
        tested = {node.attribute for node in document.nodes}
        kept = {name: entry for name, entry in profile.attributes.items() if name in tested}
        document = structs.replace(document, profile=structs.replace(profile, attributes=kept))
    private_names = find_private_attributes(document)
    attributes = [
        structs.replace(attribute, values=(), exact_values=(), order=())
        if attribute.name in private_names
        else attribute
        for attribute in document.attributes
    ]
    return structs.replace(
        document, attributes=attributes, gains=redact_gain_tables(document.gains, private_names)
    )


@dataclass(frozen=True)
class Model:
    """A validated document whose nodes are in preorder.

    Attributes:
        name: The path, as messages refer to it.
        directory: The directory that the training table's path is relative to.
        needs_recount: Whether a manual edit may have changed which rows reach which nodes.
        file_format: The format of the file before migration.
    """

    document: Document
    name: str
    directory: Path
    is_edited: bool = False
    needs_recount: bool = False
    file_format: int = FORMAT_VERSION

    @cached_property
    def tree(self) -> Tree:
        document = self.document
        return Tree(
            document.nodes,
            {attribute.name: attribute for attribute in document.attributes},
            document.target,
            document.classes,
            stops_at_unlisted=document.algorithm in ("id3", "c45"),
            smoothing=document.smoothing,
            target_unit=document.target_unit,
        )

    @property
    def hyperparameters(self) -> Hyperparameters:
        """The hyperparameters that the tree was trained with, with their defaults resolved."""
        return structs.replace(
            self.document.options, algorithm=self.document.algorithm
        ).resolve_defaults(None, self.tree.task)

    @property
    def criterion(self) -> Criterion:
        return get_criterion(self.hyperparameters.criterion)

    @property
    def read_options(self) -> ReadOptions:
        return self.document.data.read_options

    @property
    def table_paths(self) -> list[str]:
        """The training table's files, relative to the working directory."""
        data = self.document.data
        paths = () if data.path is None else (data.path, *data.more_paths)
        return [get_relative_path(self.directory / path, Path()) for path in paths]

    @property
    def table_path(self) -> str | None:
        """The first of `table_paths`, which names the table in views."""
        return next(iter(self.table_paths), None)

    def with_tree(self, tree: Tree) -> Model:
        """Return the model with an edited `tree`. Only the root's gain table remains valid."""
        document = structs.replace(
            self.document,
            attributes=list(tree.attributes.values()),
            nodes=list(tree.nodes),
            gains=[table for table in self.document.gains if table.node_id == 0],
        )
        return replace(self, document=document, is_edited=True)

    def with_profile(self, profile: Profile) -> Model:
        return replace(self, document=structs.replace(self.document, profile=profile))

    def get_attribute_profile(self, name: str) -> AttributeProfile | None:
        """Return `None` for format 1, and for an attribute that only a manual edit tests."""
        return self.document.profile.attributes.get(name) if self.document.profile else None

    def validate_node_id(self, node_id: int) -> None:
        if not 0 <= node_id < len(self.document.nodes):
            raise OptionError(
                "unknown_node",
                model=self.name,
                last_id=len(self.document.nodes) - 1,
                node_id=node_id,
            )
