"""Replays one partition of __share_group_state as its coordinator would (ShareCoordinatorShard)."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import pairwise
from typing import NamedTuple

from logparse.errors import FormatError
from logparse.findings.model import Finding
from logparse.logdir.evidence import NotAvailable, PartitionEvidence
from logparse.segment.batch import Record
from logparse.system_topics.decode import decode_share_state

_SNAPSHOT, _UPDATE = b"\0\0", b"\0\1"  # how a key begins
_ACKNOWLEDGED, _ARCHIVED = 2, 4  # RecordState
_NO_OFFSET = -1


@dataclass(frozen=True)
class ShareState:
    """How far one share group has got in one partition."""

    group: str
    topic_id: str
    partition: int
    start_offset: int | None
    """The lowest offset that is not finished. It is `None` until the broker first stores one."""
    finished: tuple[tuple[int, int], ...]
    """The later offsets that will not be delivered again, as pairs of a first offset and an exclusive end."""
    written_at_ms: int | None = field(default=None, compare=False)
    """When the broker last stored it."""


class _StateBatch(NamedTuple):
    first_offset: int
    end_offset: int
    delivery_count: int
    state: int


def read_share_states(
    evidence: PartitionEvidence, log_start_offset: int = 0
) -> tuple[ShareState, ...] | NotAvailable:
    """`log_start_offset` only saves time: the coordinator prunes nothing that it still needs."""
    return evidence.digest("share_states", lambda: _read_states(evidence, log_start_offset))


def _read_states(evidence: PartitionEvidence, log_start_offset: int) -> tuple[ShareState, ...] | NotAvailable:
    damage: list[Finding] = []
    batches = evidence.records(damage, log_start_offset)
    if isinstance(batches, NotAvailable):
        return batches
    histories = _since_last_snapshot(
        record for _, batch, records in batches if not batch.is_control for record in records
    )
    if error := next((finding for finding in damage if finding.severity == "error"), None):
        return NotAvailable(f"{error.file}: {error.message}")
    try:
        return tuple(map(_replay, histories))
    except FormatError as fault:
        return NotAvailable(str(fault))


def _since_last_snapshot(records: Iterable[Record]) -> list[list[Record]]:
    """A snapshot replaces all earlier records of its group and partition, so those are never decoded."""
    histories: dict[bytes, list[Record]] = {}
    for record in records:
        key = record.key or b""
        record_type, subject = key[:2], key[2:]
        if record_type == _SNAPSHOT:
            histories.pop(subject, None)
        if record_type in (_SNAPSHOT, _UPDATE) and record.value is not None:
            histories.setdefault(subject, []).append(record)
    return list(histories.values())


def _replay(history: list[Record]) -> ShareState:
    start = _NO_OFFSET
    batches: list[_StateBatch] = []
    for record in history:
        try:
            decoded = decode_share_state(record.key, record.value)
            if decoded.value is None:
                raise FormatError(f"its type, {decoded.type_id}, is not known")
        except FormatError as error:
            raise FormatError(f"the record at offset {record.offset} cannot be decoded: {error}") from None
        key, value = decoded.key or {}, decoded.value or {}
        if value["startOffset"] != _NO_OFFSET:
            start = value["startOffset"]
        batches += (
            _StateBatch(b["firstOffset"], b["lastOffset"] + 1, b["deliveryCount"], b["deliveryState"])
            for b in value["stateBatches"] or ()
        )
        batches = [
            batch._replace(first_offset=start) if batch.first_offset < start else batch
            for batch in batches
            if batch.end_offset > start
        ]
    finished = _joined(_iter_finished(batches))
    # A write carries the start offset from before its own acknowledgements (SharePartition.maybeInitialize).
    if finished and finished[0][0] == start:
        _, start = finished.pop(0)
    return ShareState(
        group=key["groupId"] or "",
        topic_id=key["topicId"],
        partition=key["partition"],
        start_offset=start if start >= 0 else None,
        finished=tuple(finished),
        written_at_ms=history[-1].timestamp_ms,
    )


def _iter_finished(batches: list[_StateBatch]) -> Iterator[tuple[int, int]]:
    """Where batches overlap, the higher delivery count wins, and then the higher state.

    The order of the writes does not matter (PersisterStateBatchCombiner).
    """
    edges = sorted({edge for batch in batches for edge in (batch.first_offset, batch.end_offset)})
    waiting = sorted(batches, reverse=True)
    strongest_first: list[tuple[int, int, _StateBatch]] = []
    for first, end in pairwise(edges):
        while waiting and waiting[-1].first_offset <= first:
            batch = waiting.pop()
            heappush(strongest_first, (-batch.delivery_count, -batch.state, batch))
        while strongest_first and strongest_first[0][2].end_offset <= first:
            heappop(strongest_first)
        if strongest_first and strongest_first[0][2].state in (_ACKNOWLEDGED, _ARCHIVED):
            yield first, end


def _joined(ranges: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for first, end in ranges:
        if joined and joined[-1][1] == first:
            joined[-1] = joined[-1][0], end
        else:
            joined.append((first, end))
    return joined
