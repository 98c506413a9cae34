"""Validation of a document that may have been edited by hand, and detection of those edits."""

import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

import msgspec
from msgspec import structs

from treecli.errors import ModelError
from treecli.messages import Message
from treecli.model.document import Document
from treecli.names import suggest_name
from treecli.options import MAX_CLASSES
from treecli.schema import (
    IGNORE_REASON_MESSAGES,
    Attribute,
    format_timestamp,
    is_time_threshold,
    parse_timestamp,
)
from treecli.tree.structure import Node, Origin, assign_default_branch, renumber_in_preorder

_SPLIT_CHECKSUM_DIGITS = 8


def _compute_checksum(node: Node) -> str:
    """Return 8 hexadecimal digits for the node's split, then 4 for its class or value."""
    split = msgspec.json.encode((node.attribute, node.threshold, node.branches))
    prediction = node.class_name if node.value is None else repr(float(node.value))
    return f"{zlib.crc32(split):08x}{zlib.crc32(prediction.encode()) & 0xFFFF:04x}"


def compute_checksums(nodes: Sequence[Node]) -> str:
    """Return the checksum of each node in order of id, separated by spaces."""
    return " ".join(map(_compute_checksum, nodes))


def mark_manual_edits(document: Document) -> tuple[Document, bool]:
    """Return the document with its edited nodes marked, and whether its counts are stale."""
    saved = dict(enumerate(document.checksums.split()))
    nodes, has_stale_counts, digits = [], False, _SPLIT_CHECKSUM_DIGITS
    for node in document.nodes:
        before, after = saved.get(node.id, ""), _compute_checksum(node)
        if before[:digits] != after[:digits]:
            has_stale_counts |= bool(node.branches)
            node = structs.replace(node, chosen_by=Origin.EDIT, alternative_costs=None)
        if not node.branches and before[digits:] != after[digits:]:
            node = structs.replace(node, class_chosen_by=Origin.EDIT)
        nodes.append(node)
    return structs.replace(document, nodes=nodes), has_stale_counts


class _Validator:
    def __init__(self, document: Document, path: str) -> None:
        self._document, self._path = document, path
        self._attributes = {attribute.name: attribute for attribute in document.attributes}
        self._values = {
            name: dict.fromkeys(attribute.values) for name, attribute in self._attributes.items()
        }

    def _locate_node(self, node: Node) -> Message:
        return Message("node_location", path=self._path, node_id=node.id)

    def _locate_key(self, key: str) -> Message:
        return Message("key_location", path=self._path, key=key)

    @staticmethod
    def _check_distinct(names: Iterable[str], location: Message) -> None:
        for name, count in Counter(names).items():
            if not name:
                raise ModelError("empty_name", location=location)
            if count > 1:
                raise ModelError("repeated_name", location=location, name=name)

    def check_schema(self) -> None:
        document = self._document
        self._check_distinct(document.classes, self._locate_key("classes"))
        if len(document.classes) > MAX_CLASSES or not document.attributes:
            raise ModelError("invalid_schema", path=self._path, limit=MAX_CLASSES)
        names = [document.target, *(attribute.name for attribute in document.attributes)]
        self._check_distinct(names, self._locate_key("attributes"))
        for index, attribute in enumerate(document.attributes):
            location = self._locate_key(f"attributes[{index}]")
            self._check_distinct(attribute.values, location)
            if attribute.values and sorted(attribute.order) not in ([], sorted(attribute.values)):
                raise ModelError("invalid_order", location=location)
        for reason in set(document.ignored.values()) - set(IGNORE_REASON_MESSAGES):
            raise ModelError(
                "unknown_ignore_reason",
                location=self._locate_key("ignored"),
                name=reason,
                hint=suggest_name(reason, IGNORE_REASON_MESSAGES),
            )

    def _check_threshold(self, node: Node, attribute: Attribute) -> Node:
        threshold = node.threshold
        if len(node.branches) != 2 or any(branch.values for branch in node.branches):
            raise ModelError(
                "threshold_branches", location=self._locate_node(node), attribute=attribute.name
            )
        if threshold is None and not node.branches[1].is_missing:
            raise ModelError(
                "threshold_missing", location=self._locate_node(node), attribute=attribute.name
            )
        if attribute.kind == "numeric" and isinstance(threshold, str):
            raise ModelError(
                "threshold_not_number", location=self._locate_node(node), value=threshold
            )
        if attribute.notation is None or threshold is None:
            return node
        text, is_time = str(threshold), attribute.kind == "time"
        if is_time_threshold(text) == is_time:
            with suppress(ValueError, TypeError, OverflowError):
                normalized = format_timestamp(parse_timestamp(text), attribute.notation)
                return structs.replace(node, threshold=normalized)
        raise ModelError(
            "threshold_not_time" if is_time else "threshold_not_date",
            location=self._locate_node(node),
            value=text,
        )

    def _check_categories(self, node: Node, name: str, known: Collection[str]) -> None:
        location = self._locate_node(node)
        if node.threshold is not None:
            raise ModelError("categorical_threshold", location=location, attribute=name)
        listed = [value for branch in node.branches for value in branch.values]
        self._check_distinct(listed, location)
        for value in listed:
            if value not in known:
                raise ModelError(
                    "node_unknown_value",
                    location=location,
                    name=value,
                    attribute=name,
                    hint=suggest_name(value, known),
                )
        if not listed or not all(
            branch.values or branch.is_missing or branch.is_default for branch in node.branches
        ):
            raise ModelError("branch_without_values", location=location, attribute=name)

    def _check_split(self, node: Node, name: str) -> Node:
        if name not in self._attributes:
            raise ModelError(
                "node_unknown_attribute",
                location=self._locate_node(node),
                name=name,
                hint=suggest_name(name, self._attributes),
            )
        if len(node.branches) < 2:
            raise ModelError("too_few_branches", location=self._locate_node(node))
        flags = {
            "missing": sum(branch.is_missing for branch in node.branches),
            "default": sum(branch.is_default for branch in node.branches),
        }
        for key, count in flags.items():
            if count > 1:
                raise ModelError("repeated_branch_flag", location=self._locate_node(node), key=key)
        if self._attributes[name].kind != "categorical":
            return self._check_threshold(node, self._attributes[name])
        self._check_categories(node, name, self._values[name])
        return node

    def _check_prediction(self, node: Node, classes: Collection[str]) -> None:
        if not classes:
            if node.value is None or node.class_name or node.counts:
                raise ModelError("node_needs_value", location=self._locate_node(node))
            return
        if not node.class_name or node.value is not None or node.moments:
            raise ModelError("node_needs_class", location=self._locate_node(node))
        for name in node.class_name, *node.counts:
            if name not in classes:
                raise ModelError(
                    "node_unknown_class",
                    location=self._locate_node(node),
                    name=name,
                    hint=suggest_name(name, classes),
                )

    def check_nodes(self) -> dict[int, Node]:
        """Return the nodes by id, with their date and time thresholds normalized."""
        classes, nodes = dict.fromkeys(self._document.classes), {}
        for node in self._document.nodes:
            if node.id in nodes:
                raise ModelError("repeated_node_id", location=self._locate_node(node))
            self._check_prediction(node, classes)
            if node.attribute is not None:
                node = self._check_split(node, node.attribute)
            elif node.branches or node.threshold is not None:
                raise ModelError("split_without_attribute", location=self._locate_node(node))
            nodes[node.id] = node
        return nodes

    def check_links(self, nodes: dict[int, Node]) -> None:
        """Check that the branches form a tree, and give each split in `nodes` a default branch."""
        if 0 not in nodes:
            raise ModelError("no_root", path=self._path)
        visited, stack = {0}, [0]
        while stack:
            node = nodes[stack.pop()]
            for branch in node.branches:
                if branch.node_id not in nodes:
                    raise ModelError(
                        "missing_child", location=self._locate_node(node), child_id=branch.node_id
                    )
                if branch.node_id in visited:
                    raise ModelError(
                        "shared_child", location=self._locate_node(node), child_id=branch.node_id
                    )
                visited.add(branch.node_id)
                stack.append(branch.node_id)
            if node.branches and not any(branch.is_default for branch in node.branches):
                row_counts = [nodes[branch.node_id].row_count for branch in node.branches]
                nodes[node.id] = structs.replace(
                    node, branches=assign_default_branch(node.branches, row_counts)
                )


def validate_document(document: Document, path: str) -> Document:
    """Return `document` with its reachable nodes in preorder. `path` is used in errors."""
    validator = _Validator(document, path)
    validator.check_schema()
    nodes = validator.check_nodes()
    validator.check_links(nodes)
    return structs.replace(document, nodes=renumber_in_preorder(nodes))
