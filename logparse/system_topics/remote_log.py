"""Replays a partition of __remote_log_metadata, as RemoteLogMetadataCache does."""

from base64 import urlsafe_b64decode
from dataclasses import dataclass, replace
from typing import Literal

from logparse.errors import FormatError
from logparse.findings.model import Finding
from logparse.logdir.evidence import NotAvailable, PartitionEvidence
from logparse.system_topics.decode import DecodedRecord, decode_remote_log

RemoteState = Literal["copy-started", "copy-finished", "delete-started"]
_STATES: tuple[RemoteState, ...] = ("copy-started", "copy-finished", "delete-started")
"""By Kafka's number, which is also their order in time."""
_DELETE_FINISHED = 3
_MASK = 0xFFFFFFFF
_MURMUR_SEED, _MURMUR_FACTOR = 0x9747B28C, 0x5BD1E995


@dataclass(frozen=True, slots=True)
class RemoteSegment:
    base_offset: int
    end_offset: int
    """The offset after its last one, as in a local segment. Kafka records the last one itself."""
    size_bytes: int
    max_timestamp_ms: int
    epochs: tuple[tuple[int, int], ...]
    """Each leader epoch in it, with the offset at which that epoch starts."""
    state: RemoteState
    changed_at_ms: int
    """When it got this state."""


@dataclass(frozen=True)
class RemotePartition:
    topic_id: str
    partition: int
    segments: tuple[RemoteSegment, ...]
    """Ordered by base offset. It is empty if all that was uploaded has been deleted."""


_Segments = dict[tuple[str, int], dict[str, RemoteSegment]]
"""By topic ID and partition, and then by segment ID."""


def read_remote_log(evidence: PartitionEvidence) -> tuple[RemotePartition, ...] | NotAvailable:
    """All that an answer may know of one partition of __remote_log_metadata."""
    return evidence.digest("remote_log", lambda: _replay(evidence))


def _replay(evidence: PartitionEvidence) -> tuple[RemotePartition, ...] | NotAvailable:
    """One lost record can hide the oldest segment, so a damaged log gives no answer."""
    damage: list[Finding] = []
    batches = evidence.records(damage)
    if isinstance(batches, NotAvailable):
        return batches
    found: _Segments = {}
    for _, batch, records in batches:
        for record in () if batch.is_control else records:
            try:
                _apply(found, decode_remote_log(record.key, record.value))
            except FormatError as error:
                return NotAvailable(f"the record at offset {record.offset} cannot be decoded: {error}")
    if errors := [finding for finding in damage if finding.severity == "error"]:
        return NotAvailable(f"{errors[0].file}: {errors[0].message}")
    return tuple(
        RemotePartition(topic_id, partition, tuple(sorted(by_id.values(), key=lambda s: s.base_offset)))
        for (topic_id, partition), by_id in found.items()
    )


def _apply(found: _Segments, record: DecodedRecord) -> None:
    if record.value is None:
        raise FormatError(f"type {record.type_id} of version {record.version} is not known")
    if record.type not in ("RemoteLogSegmentMetadata", "RemoteLogSegmentMetadataUpdate"):
        return  # brokers never write the other types
    value = record.value
    segment_id, owner = value["remoteLogSegmentId"]["id"], value["remoteLogSegmentId"]["topicIdPartition"]
    segments = found.setdefault((owner["id"], owner["partition"]), {})
    state, at_ms = value["remoteLogSegmentState"], value["eventTimestampMs"]
    if not 0 <= state <= _DELETE_FINISHED:
        raise FormatError(f"the segment state {state} is not known")
    known = segments.get(segment_id)
    if record.type == "RemoteLogSegmentMetadata":
        epochs = sorted(
            (entry["leaderEpoch"], entry["offset"]) for entry in value["segmentLeaderEpochs"] or ()
        )
        if not epochs:
            raise FormatError("the segment has no leader epoch")
        if known is None and state == 0:
            segments[segment_id] = RemoteSegment(
                base_offset=value["startOffset"],
                end_offset=value["endOffset"] + 1,
                size_bytes=value["segmentSizeInBytes"],
                max_timestamp_ms=value["maxTimestampMs"],
                epochs=tuple(epochs),
                state="copy-started",
                changed_at_ms=at_ms,
            )
    elif known and state == _DELETE_FINISHED:
        if known.state == "delete-started":
            del segments[segment_id]
    elif known and state > _STATES.index(known.state):
        segments[segment_id] = replace(known, state=_STATES[state], changed_at_ms=at_ms)


def covering_partition(topic_id: str, partition: int, partition_count: int) -> int:
    """The partition of __remote_log_metadata that describes this one (RemoteLogMetadataTopicPartitioner)."""
    raw = urlsafe_b64decode(f"{topic_id}==")
    code = 1
    for number in (int.from_bytes(raw[8:]), int.from_bytes(raw[:8]), partition):
        code = (31 * code + (number ^ (number >> 32))) & _MASK  # Java's Objects.hash
    return (_murmur2(code.to_bytes(4)) & 0x7FFFFFFF) % partition_count


def _murmur2(four_bytes: bytes) -> int:
    word = (int.from_bytes(four_bytes, "little") * _MURMUR_FACTOR) & _MASK
    word = ((word ^ (word >> 24)) * _MURMUR_FACTOR) & _MASK
    code = (((_MURMUR_SEED ^ len(four_bytes)) * _MURMUR_FACTOR) & _MASK) ^ word
    code = ((code ^ (code >> 13)) * _MURMUR_FACTOR) & _MASK
    return code ^ (code >> 15)
