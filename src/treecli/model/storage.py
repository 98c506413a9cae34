"""Reading and writing model files, and the protection of files from overwriting."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
lazy import hashlib

import msgspec
from msgspec import structs

from treecli.errors import FileError, ModelError
from treecli.filesystem import (
    STANDARD_STREAM,
    check_writable,
    get_relative_path,
    is_regular_file,
    is_same_file,
    is_stdout,
    write_file,
)
from treecli.model.document import (
    FORMAT_VERSION,
    Document,
    Model,
    compute_nodes_digest,
    redact_document,
)
from treecli.model.migration import migrate_format_1
from treecli.model.validation import compute_checksums, mark_manual_edits, validate_document
from treecli.text import escape_json

MAX_STREAM_BYTES = 1 << 30
_ONE_ITEM_PER_LINE = ("attributes", "nodes", "gains")
_SIGNATURE_BYTES = 1000


class _Envelope(msgspec.Struct):
    """The key that every format has."""

    format: int


def _convert_to_utf8(content: bytes, errors: str = "strict") -> bytes:
    """Return JSON in any Unicode encoding, such as PowerShell's UTF-16, as UTF-8 without a BOM."""
    return content.decode(json.detect_encoding(content), errors).encode()


def _is_json_object(content: bytes) -> bool:
    return _convert_to_utf8(content[:_SIGNATURE_BYTES], "ignore").lstrip().startswith(b"{")


def _build_syntax_error(content: bytes, name: str, reason: str) -> ModelError:
    """Describe invalid JSON with its line number, which msgspec does not report."""
    try:
        json.loads(content)
    except json.JSONDecodeError as error:
        text = error.doc.rstrip()
        if error.pos >= len(text) or not text.endswith("}"):
            return ModelError("model_truncated", path=name, line=text.count("\n") + 1)
        return ModelError("model_syntax", path=name, line=error.lineno, reason=error.msg)
    except RecursionError, ValueError:
        pass
    return ModelError("model_invalid", path=name, reason=reason)


def _decode_document(content: bytes, name: str) -> Document:
    if not content.strip():
        raise ModelError("empty_file", path=name)
    if not _is_json_object(content):
        raise ModelError("not_a_model", path=name)
    try:
        content = _convert_to_utf8(content)
        if (
            not 1
            <= (version := msgspec.json.decode(content, type=_Envelope).format)
            <= FORMAT_VERSION
        ):
            raise ModelError("model_format", path=name, version=version, latest=FORMAT_VERSION)
        return msgspec.json.decode(content, type=Document)
    except UnicodeError as error:
        raise ModelError("model_encoding", path=name) from error
    except (msgspec.DecodeError, RecursionError) as error:
        reason = str(error).replace("`$.", "`").replace("`", '"')
        raise _build_syntax_error(content, name, reason) from error


def decode_model(content: bytes, name: str, directory: Path) -> Model:
    """Decode, migrate and validate a model. Its table's path is relative to `directory`."""
    document = _decode_document(content, name)
    file_format, has_stale_counts = document.format, False
    is_edited = compute_nodes_digest(document.nodes) != document.nodes_digest
    if file_format == 1:
        document = migrate_format_1(document)
    elif is_edited:
        document, has_stale_counts = mark_manual_edits(document)
    document = validate_document(document, name)
    if has_stale_counts:
        nodes = [structs.replace(node, counts={}, moments=None) for node in document.nodes]
        document = structs.replace(document, nodes=nodes)
    root = document.nodes[0]
    # Format 1 cannot tell a manual edit from one by the edit command, which updates the counts.
    needs_recount = not (root.counts or root.moments) or (is_edited and file_format == 1)
    model = Model(document, name, directory, needs_recount=needs_recount, file_format=file_format)
    return model.with_tree(model.tree) if is_edited else model


def _get_model_directory(path: str) -> Path:
    """Return the directory of a model file, or the working directory for a stream."""
    is_file = is_regular_file(path) or not (is_stdout(path) or Path(path).exists())
    return Path(path).resolve().parent if is_file else Path()


def read_model(path: str) -> Model:
    if path == STANDARD_STREAM:
        return decode_model(sys.stdin.buffer.read(MAX_STREAM_BYTES), "stdin", Path())
    if not Path(path).exists():
        raise FileError("model_not_found", path=path)
    if Path(path).is_dir():
        raise FileError("path_is_directory", path=path or ".")
    with Path(path).open("rb") as file:
        content = file.read(Path(path).stat().st_size or MAX_STREAM_BYTES)
    return decode_model(content, path, _get_model_directory(path))


def _encode_line(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=0)


def _encode_document(document: Document) -> bytes:
    """Return JSON with one key, attribute or node on each line, so that a diff is readable."""
    lines = []
    for key, value in structs.asdict(document).items():
        if key in _ONE_ITEM_PER_LINE and value:
            text = b"[\n    %s\n  ]" % b",\n    ".join(map(_encode_line, value))
        else:
            text = _encode_line(value)
        lines.append(b'  "%s": %s' % (key.encode(), text))
    return b"{\n%s\n}\n" % b",\n".join(lines)


def write_model(model: Model, path: str) -> None:
    data = model.document.data
    directory = _get_model_directory(path)
    paths = [get_relative_path(Path(table_path), directory) for table_path in model.table_paths]
    if any(text.encode(errors="ignore").decode() != text for text in paths):
        paths = []
    data = data.with_paths(paths)
    document = structs.replace(
        model.document, data=data, checksums=compute_checksums(model.document.nodes)
    )
    # PowerShell decodes a program's stdout in the console's code page before it redirects it.
    ascii_only = sys.platform == "win32" and is_stdout(path)
    write_file(path, escape_json(_encode_document(redact_document(document)).decode(), ascii_only))


def _read_existing_model(path: str) -> Model | None:
    with Path(path).open("rb") as file:
        if not _is_json_object(file.read(_SIGNATURE_BYTES)):
            return None
    try:
        return read_model(path)
    except ModelError:
        return None


def _is_training_table(path: str, model: Model) -> bool:
    """Return whether `path` is the training table, by its content if the table has moved."""
    if any(map(is_regular_file, model.table_paths)):
        return any(is_same_file(path, table_path) for table_path in model.table_paths)
    with Path(path).open("rb") as file:
        return (
            f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
            == model.document.data.digest
        )


def check_output(
    path: str,
    input_paths: Iterable[str],
    force: bool,
    *,
    model: Model | None = None,
    writes_model: bool = False,
) -> None:
    """Raise `FileError` if writing `path` would fail, or would lose data and `force` is not set.

    Args:
        model: The model in use, whose training table is protected.
        writes_model: Whether the output is a model, which may replace only an unedited model.
    """
    check_writable(path, input_paths, force)
    if force or not is_regular_file(path) or not Path(path).stat().st_size:
        return
    if model and _is_training_table(path, model):
        raise FileError("output_is_training_table", path=path, model=model.name)
    existing = _read_existing_model(path)
    if existing and existing.is_edited:
        raise FileError("output_is_edited_model", path=path)
    if existing and not writes_model:
        raise FileError("output_is_model", path=path)
    if writes_model and not existing:
        raise FileError("output_is_not_model", path=path)
