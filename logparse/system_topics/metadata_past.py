"""Reads the part of a metadata log that can tell its history. No secret is kept."""

from typing import NamedTuple

from logparse.errors import FormatError
from logparse.findings.model import Finding
from logparse.logdir.evidence import PartitionEvidence, required
from logparse.segment.batch import Record
from logparse.system_topics.decode import decode_metadata
from logparse.system_topics.metadata import iter_snapshot, snapshot_files
from logparse.system_topics.secrets import REDACTED, is_harmless
from logparse.system_topics.wire import Message

UNDECODABLE = "UNDECODABLE"
_EVENT_TYPES = frozenset({0, 1, 2, 3, 4, 5, 7, 8, 9, 17, 23, 24, 25})
"""The API keys of the records that can make an event."""
_KEPT_FIELDS = frozenset(
    {
        *("topicId", "name", "partitionId", "resourceType", "resourceName", "value"),
        *("replicas", "addingReplicas", "removingReplicas", "isr", "eligibleLeaderReplicas"),
        *("leader", "leaderEpoch", "leaderRecoveryState"),
        *("brokerId", "id", "incarnationId", "fenced", "inControlledShutdown"),
    }
)


class MetadataRecord(NamedTuple):
    offset: int
    timestamp_ms: int
    kind: str
    """Kafka's name for it, such as `PARTITION_CHANGE`, or else `UNDECODABLE`."""
    fields: Message


class MetadataPast(NamedTuple):
    """What one copy of the metadata log still holds."""

    records: list[MetadataRecord]
    """Those that can make an event, in order."""
    first_offset: int
    first_timestamp_ms: int | None
    snapshot_offset: int
    snapshot: list[MetadataRecord]
    """The state at `snapshot_offset`. It is needed only if the log no longer starts at offset 0."""
    findings: list[Finding]


def read_metadata_past(log: PartitionEvidence) -> MetadataPast:
    return log.digest("metadata_past", lambda: _read_past(log))


def _read_past(log: PartitionEvidence) -> MetadataPast:
    records: list[MetadataRecord] = []
    findings: list[Finding] = []
    first_offset, first_ms = 0, None
    for _, batch, found in required(log.records(findings)):
        if first_ms is None:
            first_offset, first_ms = batch.base_offset, batch.max_timestamp_ms
        if not batch.is_control:
            records += map(_decode, filter(_makes_events, found))
    oldest_first = sorted(snapshot_files(log.folder)) if first_offset or first_ms is None else []
    for end_offset, file in (entry for entry in oldest_first if entry[0] >= first_offset):
        try:
            state = list(map(_decode, filter(_makes_events, iter_snapshot(log.folder, file))))
        except (FormatError, OSError):
            continue  # the inspection and `verify` report a bad snapshot
        start = first_offset if first_ms is not None else end_offset
        return MetadataPast(records, start, first_ms, end_offset, state, findings)
    return MetadataPast(records, first_offset, first_ms, 0, [], findings)


def _makes_events(record: Record) -> bool:
    value = record.value
    return value is not None and len(value) > 2 and value[0] == 1 and value[1] in _EVENT_TYPES


def _decode(record: Record) -> MetadataRecord:
    try:
        decoded = decode_metadata(None, record.value)
    except FormatError:
        return MetadataRecord(record.offset, record.timestamp_ms, UNDECODABLE, {})
    kind = decoded.type.removesuffix("_RECORD")
    fields = {name: value for name, value in (decoded.value or {}).items() if name in _KEPT_FIELDS}
    if kind == "CONFIG" and not is_harmless(fields["name"] or "", fields["value"]):
        fields["value"] = REDACTED
    return MetadataRecord(record.offset, record.timestamp_ms, kind, fields)
