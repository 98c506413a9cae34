"""Opening of table files, whose format is recognised by their content."""

import re
from collections.abc import Sequence

from treecli.errors import OptionError
from treecli.execution import ProgressReporter
from treecli.io.arrow_reader import ReadRequest
from treecli.io.csv_reader import CsvReader
from treecli.io.reader import FileReader
from treecli.io.source import ByteSource
lazy from treecli.io.arff_reader import read_arff
lazy from treecli.io.combined_reader import CombinedReader
lazy from treecli.io.parquet_reader import ParquetReader
lazy from treecli.io.workbook_reader import read_workbook

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARQUET_SIGNATURE = b"PAR1\x15"
_ARFF_START = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s++|%[^\r\n]*+)*+@relation\s", re.IGNORECASE)


def _create_reader(source: ByteSource, request: ReadRequest) -> FileReader:
    head = source.peek_bytes()
    if head.startswith(_WORKBOOK_SIGNATURES):
        return read_workbook(source, request)
    if head.startswith(_PARQUET_SIGNATURE):
        return ParquetReader(source, request)
    if _ARFF_START.match(head):
        return read_arff(source, request)
    return CsvReader(
        source,
        request.options,
        request.thread_count,
        target=request.target,
        expects_no_header=request.expects_no_header,
        keep_records=request.keep_records,
    )


def open_files(
    paths: Sequence[str],
    request: ReadRequest,
    progress: ProgressReporter,
    *,
    compute_digest: bool = False,
    with_table_records: bool = False,
) -> FileReader:
    """Open `paths` as one table.

    Args:
        with_table_records: Whether a CSV file's records must be an Arrow table instead of text.
    """

    def open_file(path: str) -> FileReader:
        source = ByteSource(path, request.options.encoding, progress, compute_digest)
        is_workbook = source.peek_bytes().startswith(_WORKBOOK_SIGNATURES)
        if request.options.sheet is not None and len(paths) == 1 and not is_workbook:
            raise OptionError("sheet_without_workbook", path=source.name)
        return _create_reader(source, request)

    if len(paths) > 1:
        return CombinedReader(paths, open_file, request.keep_records)
    reader = open_file(paths[0])
    if with_table_records and isinstance(reader, CsvReader):
        return CombinedReader(paths, lambda _: reader, keep_records=True)
    return reader
