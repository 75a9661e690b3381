"""Searches every log file for a key, whatever its state, its folder and its topic's policy."""

from collections import defaultdict
from collections.abc import Iterator

from logparse.broker.model import Inspection
from logparse.cluster.model import Cluster
from logparse.features.compaction import key_unseen
from logparse.features.compaction.key_copies import KeyCopies, KeyCopy
from logparse.features.compaction.key_fates import Fates
from logparse.features.dump.omissions import find_unsearched
from logparse.features.dump.query import DumpFile, Query, find_files
from logparse.features.dump.reader import Reader
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir.names import METADATA_TOPIC
from logparse.segment.batch import Record
from logparse.segment.record_filter import RecordFilter
from logparse.units import listing


def find_key_copies(
    inspection: Inspection,
    clusters: list[Cluster],
    fates: Fates,
    key: bytes,
    jobs: int | None,
    *,
    is_text: bool,
) -> KeyCopies:
    """If `key` is text, a key that names a schema also matches if it decodes to it, as in `dump`."""
    query = Query(
        RecordFilter(key=key, is_key_text=is_text),
        redacts_credentials=False,
        include_deleted=True,
        include_damaged=True,
    )
    files = [
        file
        for file in find_files(inspection, (), query, whole_files=True)
        if file.partition and file.segment and file.kind == "log" and file.partition.topic != METADATA_TOPIC
    ]
    findings = list(find_unsearched(inspection))
    reader = Reader(inspection, query, findings, jobs)
    found = [(file, record) for file in files for record in _iter_records(file, reader)]
    fates.know_damage({finding.file for finding in findings if finding.leaves_unread("damage")})
    copies = [_as_copy(file, record, fates) for file, record in found]
    copies.sort(key=lambda copy: (copy.partition.topic, copy.partition.partition))
    sentences = [
        *inspection.unseen,
        *key_unseen.iter_unread(findings),
        *key_unseen.iter_passed_over(inspection),
        *key_unseen.iter_elsewhere(inspection, clusters),
    ]
    if is_text:
        sentences += key_unseen.iter_other_forms(inspection, key, {copy.partition.topic for copy in copies})
    searched = len({file.partition.path for file in files if file.partition})
    return KeyCopies(copies, searched, list(dict.fromkeys(sentences)), findings)


def _iter_records(file: DumpFile, reader: Reader) -> Iterator[Record]:
    """Without their values and headers."""
    for record in (record for chunk in reader.chunks(file) for record in chunk.block.record_list()):
        yield record._replace(value=None if record.value is None else b"", headers=())


def _as_copy(file: DumpFile, record: Record, fates: Fates) -> KeyCopy:
    partition, segment = file.partition, file.segment
    assert partition and segment
    fate = fates.of(partition, segment, record)
    copy = KeyCopy(partition, segment, record.offset, record.timestamp_ms, "value", fate)
    if fates.is_aborted(partition, segment, record):
        return copy._replace(kind="aborted")
    return copy._replace(kind="tombstone") if record.value is None else copy


def iter_leftover_findings(result: KeyCopies) -> Iterator[Finding]:
    by_file: defaultdict[str, list[KeyCopy]] = defaultdict(list)
    for copy in result.copies:
        if copy.is_leftover:
            by_file[copy.path].append(copy)
    for path, copies in by_file.items():
        partition, segment = copies[0].partition, copies[0].segment
        place = f"-{partition.state} folder" if segment.is_live else f".{segment.state} file"
        offsets = listing([str(copy.offset) for copy in copies], 3)
        message = f"The key is still on disk in this {place}, at offset {offsets}."
        yield Finding(Code.KEY_IN_LEFTOVERS, "warning", message, path)
