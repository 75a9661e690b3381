"""The largest steps that each group's commit has made, from one partition of __consumer_offsets.

The cleaner keeps only the last commit of a group, so earlier ones survive only in the newest segments.
"""

import heapq
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from logparse.errors import FormatError
from logparse.findings.model import Finding
from logparse.logdir.evidence import PartitionEvidence, required
from logparse.segment.batch import CONTROL, TRANSACTIONAL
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
    return log.digest("commit_jumps", lambda: _find_jumps(log, (b"",), _KEPT_FOR_EACH_PARTITION))


def read_every_jump(log: PartitionEvidence, partitions: Iterable[tuple[str, int]]) -> list[CommitJump]:
    """Every step forward in these partitions, however small. It needs the records."""
    names = (topic.encode(errors="replace") + number.to_bytes(4, signed=True) for topic, number in partitions)
    return _find_jumps(log, tuple(names), sys.maxsize).jumps


def _find_jumps(log: PartitionEvidence, endings: tuple[bytes, ...], most: int) -> CommitJumps:
    """The key of a commit ends with its topic and partition."""
    findings: list[Finding] = []
    offsets: dict[bytes, int] = {}
    steps: defaultdict[bytes, list[_Step]] = defaultdict(list)
    members, since_ms = _Members(), None

    least_kept: dict[bytes, tuple[bool, int]] = {}  # for a key whose heap is full
    for _, block in required(log.blocks(findings)):
        block = block.only(block.have_attributes(CONTROL, 0))
        since_ms = since_ms or next(filter(None, block.records.timestamps), since_ms)
        columns = block.keys.to_list(), block.values.to_list(), block.records.timestamps
        for key, value, at_ms, is_transactional in zip(
            *columns, block.have_attributes(TRANSACTIONAL), strict=True
        ):
            if not key or not key.startswith(_COMMIT_TYPES):
                if key and key.startswith((_CLASSIC_GROUP, _CONSUMER_MEMBER)):
                    members.note(key, value)
            elif value is None or is_transactional:  # it may be aborted, so nothing is concluded from it
                offsets.pop(key, None)
            else:
                before = offsets.get(key, -1)
                offsets[key] = offset = int.from_bytes(value[2:10], signed=True)
                if offset > before >= 0:
                    rank = bool(members.empty) and _group_of(key) in members.empty, offset - before
                    if (key not in least_kept or rank > least_kept[key]) and key.endswith(endings):
                        _keep(steps[key], _Step(*rank, offset, at_ms), most)
                        if len(steps[key]) == most:
                            least_kept[key] = steps[key][0][:2]
    jumps = [jump for key, kept in steps.items() for jump in _iter_jumps(key, kept)]
    return CommitJumps(jumps, since_ms, findings)


def _keep(steps: list[_Step], step: _Step, most: int) -> None:
    keep = heapq.heappush if len(steps) < most else heapq.heappushpop
    keep(steps, step)


def _iter_jumps(key: bytes, steps: list[_Step]) -> Iterator[CommitJump]:
    if name := _decode(key, None).key:
        for step in sorted(steps, key=lambda step: step.at_ms):
            span = step.to_offset - step.length, step.to_offset
            yield CommitJump(
                name["group"], name["topic"], name["partition"], *span, step.at_ms, step.had_no_members
            )
