"""The largest steps that each group's commit has made, from one partition of __consumer_offsets.

The cleaner keeps only the last commit of a group, so earlier ones survive only in the newest segments.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from logparse.errors import FormatError
from logparse.findings.model import Finding
from logparse.logdir.evidence import PartitionEvidence, required
from logparse.segment.batch import Record
from logparse.system_topics.decode import UNKNOWN, DecodedRecord, decode_group

_KEPT_FOR_EACH_PARTITION = 8
_COMMIT_TYPES, _CLASSIC_GROUP, _CONSUMER_MEMBER = (b"\0\0", b"\0\1"), b"\0\2", b"\0\5"


class CommitJump(NamedTuple):
    group: str
    topic: str
    partition: int
    from_offset: int
    to_offset: int
    at_ms: int
    had_no_members: bool
    """Then only a consumer that assigns itself its partitions can have read the offsets in between."""


class CommitJumps(NamedTuple):
    jumps: list[CommitJump]
    since_ms: int | None
    """The time of the oldest record that was read."""
    findings: list[Finding]


class _Step(NamedTuple):
    """Steps are ordered by how likely each is to be a skip."""

    had_no_members: bool
    length: int
    to_offset: int
    at_ms: int


def _group_of(key: bytes) -> bytes:
    """Every key begins with its type and the name of its group."""
    return key[4 : 4 + int.from_bytes(key[2:4])]


def _decode(key: bytes, value: bytes | None) -> DecodedRecord:
    """`groups` reports a record that cannot be decoded. Here it must only not hide the others."""
    try:
        return decode_group(key, value)
    except FormatError:
        return DecodedRecord(UNKNOWN, -1, None, None, None)


class _Members:
    """Which groups are known to have no member."""

    def __init__(self) -> None:
        self.empty: set[bytes] = set()
        self._members: defaultdict[bytes, set[bytes]] = defaultdict(set)

    def note(self, key: bytes, value: bytes | None) -> None:
        group = _group_of(key)
        if key.startswith(_CONSUMER_MEMBER):
            members = self._members[group]
            if value is None:
                members.discard(key)
            else:
                members.add(key)
            is_empty = not members
        else:
            state = _decode(key, value).value
            is_empty = state is not None and state["protocolType"] == "consumer" and not state["members"]
        if is_empty:
            self.empty.add(group)
        else:
            self.empty.discard(group)


def read_commit_jumps(log: PartitionEvidence) -> CommitJumps:
    return log.digest("commit_jumps", lambda: _find_jumps(log))


def _find_jumps(log: PartitionEvidence) -> CommitJumps:
    findings: list[Finding] = []
    offsets: dict[bytes, int] = {}
    steps: defaultdict[bytes, list[_Step]] = defaultdict(list)
    members, since_ms = _Members(), None

    def note_commit(key: bytes, record: Record, is_transactional: bool) -> None:
        before = offsets.pop(key, None)
        if record.value is None or is_transactional:  # it may be aborted, so nothing is concluded from it
            return
        offsets[key] = offset = int.from_bytes(record.value[2:10], signed=True)
        if before is not None and offset > before >= 0:
            step = _Step(_group_of(key) in members.empty, offset - before, offset, record.timestamp_ms)
            keep = heapq.heappush if len(steps[key]) < _KEPT_FOR_EACH_PARTITION else heapq.heappushpop
            keep(steps[key], step)

    for _, batch, records in required(log.records(findings)):
        for record in () if batch.is_control else records:
            since_ms, key = since_ms or record.timestamp_ms, record.key or b""
            if key.startswith(_COMMIT_TYPES):
                note_commit(key, record, batch.is_transactional)
            elif key.startswith((_CLASSIC_GROUP, _CONSUMER_MEMBER)):
                members.note(key, record.value)
    jumps = [jump for key, kept in steps.items() for jump in _iter_jumps(key, kept)]
    return CommitJumps(jumps, since_ms, findings)


def _iter_jumps(key: bytes, steps: list[_Step]) -> Iterator[CommitJump]:
    if name := _decode(key, None).key:
        for step in sorted(steps, key=lambda step: step.at_ms):
            span = step.to_offset - step.length, step.to_offset
            yield CommitJump(
                name["group"], name["topic"], name["partition"], *span, step.at_ms, step.had_no_members
            )
