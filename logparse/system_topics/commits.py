"""Replays one partition of __consumer_offsets as its coordinator would (OffsetMetadataManager)."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from logparse.errors import FormatError
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir.cursor import Cursor
from logparse.logdir.evidence import PartitionEvidence
from logparse.logdir.folder import Folder
from logparse.logdir.model import Segment
from logparse.loops.columns import are_between, flagged_rows
from logparse.segment.batch import CONTROL, NO_END, TRANSACTIONAL
from logparse.segment.blocks import Block, both, either
from logparse.system_topics.decode import DecodedRecord, control_type, decode_group

RESTORE_GROUP_PREFIX = "segments-restore-"
"""With a topic's name, the group in which `restore` keeps its notes. It reads nothing."""

_COMMIT_TYPES = b"\0\0", b"\0\1"  # the same key, in an older spelling and a newer
_WANTED_TYPES = *_COMMIT_TYPES, b"\0\2", b"\0\3", b"\0\5", b"\0\x0a", b"\0\x0b", b"\0\x11", b"\0\x13"
_marker_type = lru_cache(control_type)


class Commit(NamedTuple):
    group: str
    topic: str
    partition: int
    offset: int
    committed_at_ms: int | None = None
    topic_id: str | None = None
    expires_at_ms: int | None = None
    """Only old clients set this."""


@dataclass
class Membership:
    members: int = 0
    topics: set[str] | None = field(default_factory=set)
    """What they subscribe to; None if that cannot be told."""
    empty_since_ms: int | None = None
    is_share_group: bool = False
    has_new_protocol: bool = False
    """Such a group was made by a member. It does not record when the last one left."""

    def add(self, topics: list[str] | None) -> None:
        self.members += 1
        self.topics = None if topics is None or self.topics is None else self.topics | set(topics)

    def subscribes_to(self, topic: str) -> bool:
        """A member whose subscription cannot be told may subscribe to any topic."""
        return self.members > 0 and (self.topics is None or topic in self.topics)


class Coordinated(NamedTuple):
    commits: list[Commit]
    groups: dict[str, Membership]
    pending: list[Commit]
    """In transactions that have not ended."""
    findings: list[Finding]


def coordinator_partition(group: str, partition_count: int) -> int:
    """Java's String.hashCode, then Kafka's Utils.abs, which turns the least integer into 0."""
    units = group.encode("utf-16-be", "surrogatepass")
    code = 0
    for index in range(0, len(units), 2):
        code = (31 * code + int.from_bytes(units[index : index + 2])) % 2**32
    return (code if code < 2**31 else (2**32 - code) % 2**31) % partition_count


_Latest = tuple[int, bytes | None]
"""The offset and the value of a key's last record."""
_LatestByKey = dict[bytes | None, _Latest]


class _Replay:
    def __init__(self) -> None:
        self.latest: _LatestByKey = {}
        self.pending: defaultdict[int, _LatestByKey] = defaultdict(dict)

    def add(self, block: Block) -> None:
        keys = block.keys.to_list()
        pairs = zip(keys, zip(block.records.offsets, block.values.to_list(), strict=True), strict=True)
        if any(attributes & (TRANSACTIONAL | CONTROL) for attributes in set(block.batches.attributes)):
            self._add_each_batch(block, keys, list(pairs))
        elif 1 in block.values.are_null():
            self._store(dict(pairs))
        else:
            self.latest.update(pairs)

    def _add_each_batch(
        self, block: Block, keys: list[bytes | None], pairs: list[tuple[bytes | None, _Latest]]
    ) -> None:
        batches = zip(
            block.batches.attributes, block.batches.producer_ids, block.iter_rows_by_batch(), strict=True
        )
        for attributes, producer_id, rows in batches:
            if not rows:
                continue
            if attributes & CONTROL:
                ended = self.pending.pop(producer_id, {})
                if _marker_type(keys[rows.start]) == "COMMIT":
                    # A commit or tombstone written since then, outside the transaction, stands.
                    self._store(
                        {k: entry for k, entry in ended.items() if entry[0] > self.latest.get(k, (-1,))[0]}
                    )
            elif attributes & TRANSACTIONAL:
                self.pending[producer_id].update(pairs[rows.start : rows.stop])
            else:
                self._store(dict(pairs[rows.start : rows.stop]))

    def _store(self, entries: _LatestByKey) -> None:
        self.latest |= entries
        for key in [key for key, (_, value) in entries.items() if value is None]:
            if key and key.startswith(b"\0\1"):
                self.latest.pop(b"\0\0" + key[2:], None)
            if not any(key in waiting for waiting in self.pending.values()):
                self.latest.pop(key, None)  # memory follows the groups that exist, not all that ever did


class PastCommit(NamedTuple):
    commit: Commit
    removed_at_ms: int | None
    """The time of its tombstone. None if it stands."""


class _ReplayOfTopic(_Replay):
    """Also keeps what each tombstone has removed."""

    def __init__(self, topic: str) -> None:
        super().__init__()
        self._topic = topic.encode(errors="replace")
        self.removed: list[tuple[_LatestByKey, int]] = []

    def add(self, block: Block) -> None:
        block = block.only(either(block.keys.contain(self._topic), block.have_attributes(CONTROL)))
        start = 0
        for row in flagged_rows(both(block.values.are_null(), block.have_attributes(CONTROL, 0))):
            super().add(block.part(start, row))
            key = block.part(row, row + 1).keys.to_list()[0] or b""
            spellings = [kind + key[2:] for kind in _COMMIT_TYPES] if key.startswith(_COMMIT_TYPES) else []
            entries: _LatestByKey = {each: self.latest[each] for each in spellings if each in self.latest}
            self.removed.append((entries, block.records.timestamps[row]))
            start = row
        super().add(block.part(start))


def past_commits(
    log: PartitionEvidence,
    segments: Sequence[Segment],
    topic: str,
    findings: list[Finding],
    until_ms: int = NO_END,
) -> list[PastCommit]:
    """The commits in a topic that stand, after those that were the last before a tombstone.

    Deleting a topic tombstones every commit in it. Those can be read until the cleaner has been there.
    """
    replay = _ReplayOfTopic(topic)
    for _, block in Cursor(log.folder, findings).blocks(segments):
        replay.add(block.only(are_between(block.records.timestamps, -NO_END, until_ms)))
    return [
        PastCommit(commit, removed_at_ms)
        for entries, removed_at_ms in [*replay.removed, (replay.latest, None)]
        for commit in map(_commit, _decode(entries, log.folder, findings))
        if commit and commit.topic == topic
    ]


def replay_commits(log: PartitionEvidence, segments: Sequence[Segment]) -> Coordinated:
    return log.digest("commits", lambda: _replay(log.folder, segments))


def _replay(folder: Folder, segments: Sequence[Segment]) -> Coordinated:
    replay, findings = _Replay(), list[Finding]()
    for _, block in Cursor(folder, findings).blocks(segments):
        replay.add(block)

    commits: dict[tuple[str, str, int], Commit] = {}
    groups: defaultdict[str, Membership] = defaultdict(Membership)
    for record in _decode(replay.latest, folder, findings):
        if commit := _commit(record):
            commits[commit[:3]] = commit
        else:
            _note_members(record, groups)
    waiting = (record for entries in replay.pending.values() for record in _decode(entries, folder, findings))
    pending = list(filter(None, map(_commit, waiting)))
    return Coordinated(list(commits.values()), dict(groups), pending, findings)


def _decode(latest: _LatestByKey, folder: Folder, findings: list[Finding]) -> list[DecodedRecord]:
    decoded = []
    for key, (offset, value) in sorted(latest.items(), key=lambda item: item[1][0]):
        try:
            if key and value is not None and key.startswith(_WANTED_TYPES):
                decoded.append(decode_group(key, value))
        except FormatError as error:
            message = f"the record at offset {offset} cannot be decoded: {error}"
            findings.append(Finding(Code.BAD_INTERNAL_RECORD, "error", message, folder.path))
    return decoded


def _commit(record: DecodedRecord) -> Commit | None:
    key, value = record.key, record.value
    if not record.type.endswith("OffsetCommit") or not key or not value or value["offset"] < 0:
        return None
    topic_id, expiry_ms = value.get("topicId", ""), value.get("expireTimestamp", -1)
    return Commit(
        group=key["group"] or "",
        topic=key["topic"] or "",
        partition=key["partition"],
        offset=value["offset"],
        committed_at_ms=value["commitTimestamp"],
        topic_id=topic_id if topic_id.strip("A") else None,  # all zeros means unknown
        expires_at_ms=expiry_ms if expiry_ms >= 0 else None,
    )


def _note_members(record: DecodedRecord, groups: defaultdict[str, Membership]) -> None:
    key, value = record.key or {}, record.value or {}
    if record.type == "GroupMetadata":
        group = groups[key["group"]]
        for member in value["members"] or ():
            group.add(member["subscription"]["topics"] if isinstance(member["subscription"], dict) else None)
        if not value["members"] and value["protocolType"] and value.get("currentStateTimestamp", -1) >= 0:
            group.empty_since_ms = value["currentStateTimestamp"]
    elif record.type == "ShareGroupMetadata":
        groups[key["groupId"]].is_share_group = True
    elif record.type in ("ConsumerGroupMetadata", "StreamsGroupMetadata"):
        groups[key["groupId"]].has_new_protocol = True
    elif "groupId" in key:  # a member of a new-protocol, share or streams group
        groups[key["groupId"]].add(
            None if value.get("subscribedTopicRegex") else value.get("subscribedTopicNames")
        )
