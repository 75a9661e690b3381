"""The entries of the files beside a log: its three indexes, and producer snapshots."""

from collections.abc import Iterator

from logparse.errors import FormatError
from logparse.features.dump.query import DumpFile
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir.names import parse_file_name
from logparse.segment.index import OffsetEntry, OffsetIndex, TimeEntry, TimeIndex
from logparse.segment.producers import AbortedTransaction, Producer, iter_aborted, read_producers
from logparse.sources.failures import unreadable

IndexEntry = OffsetEntry | TimeEntry | AbortedTransaction | Producer
_CODES = {
    "index": Code.BAD_INDEX,
    "timeindex": Code.BAD_TIME_INDEX,
    "txnindex": Code.BAD_TXN_INDEX,
    "snapshot": Code.BAD_PRODUCER_SNAPSHOT,
}


def iter_entries(file: DumpFile, findings: list[Finding]) -> Iterator[IndexEntry]:
    name = parse_file_name(file.name)
    try:
        with file.folder.open(file.name) as blob:
            if file.kind == "snapshot":
                yield from read_producers(blob, file.folder.limits)
            elif file.kind == "txnindex":
                yield from iter_aborted(blob)
            else:
                index_type = OffsetIndex if file.kind == "index" else TimeIndex
                index = index_type(blob, name.base_offset if name else 0)
                yield from index
                if blob.size % index.entry_bytes:
                    raise FormatError(
                        f"its size is not a multiple of the entry size, {index.entry_bytes} bytes"
                    )
    except FormatError as error:
        findings.append(Finding(_CODES[file.kind], "error", str(error), file.path))
    except OSError as error:
        findings += unreadable(file.path, error)
