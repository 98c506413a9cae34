"""Conversion of format 1 documents to the current format, with the same predictions."""

from dataclasses import replace

from msgspec import structs
lazy import numpy as np

from treecli.model.document import FORMAT_VERSION, Document, Model
from treecli.schema import MISSING_SYMBOLS, NULL_WORDS, is_identifying
from treecli.tree.structure import Origin
lazy from treecli.training.leaf_values import mark_overridden_classes

_IGNORE_REASON_CODES = {
    "you asked to": "requested",
    "an identifier: it differs in nearly every row": "identifier",
    "it is empty": "empty",
    "treecli wrote it": "generated",
}


def migrate_format_1(document: Document) -> Document:
    # Format 1 read every marker in a categorical column as a category.
    options = structs.replace(document.data.read_options, not_missing=MISSING_SYMBOLS + NULL_WORDS)
    row_count = max((node.row_count for node in document.nodes), default=0)
    return structs.replace(
        document,
        format=FORMAT_VERSION,
        data=structs.replace(document.data, read_options=options),
        ignored={
            name: _IGNORE_REASON_CODES.get(text, text) for name, text in document.ignored.items()
        },
        attributes=[
            structs.replace(attribute, identifying=is_identifying(len(attribute.values), row_count))
            for attribute in document.attributes
        ],
    )


def restore_class_origins(model: Model) -> Model:
    """Derive `class_chosen_by`, which format 1 lacks, so that an edit keeps those classes."""
    document = model.document
    if model.file_format != 1 or not (document.options.aim or model.is_edited):
        return model
    weights = (document.gains[0].class_weights if document.gains else None) or {}
    class_weights = np.array([weights.get(name, 1.0) for name in document.classes])
    origin = Origin.OPERATING_POINT if document.options.aim else Origin.EDIT
    tree = mark_overridden_classes(model.tree, class_weights, origin)
    return replace(model, document=structs.replace(document, nodes=list(tree.nodes)))
