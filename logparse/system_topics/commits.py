"""Replays one partition of __consumer_offsets as its coordinator would (OffsetMetadataManager)."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from logparse.errors import FormatError
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir.damage import describe_holes
from logparse.logdir.evidence import PartitionEvidence
from logparse.logdir.folder import Folder
from logparse.logdir.model import Segment
from logparse.logdir.segment_files import walk_log
from logparse.segment import fast
from logparse.segment.batch import Batch
from logparse.segment.holes import Holes
from logparse.segment.scan import try_records
from logparse.segment.walk import Damage, Walk
from logparse.sources.failures import unreadable
from logparse.system_topics.decode import DecodedRecord, decode_group
from logparse.system_topics.transactions import marker_of

_COMMIT_TYPES = b"\0\0", b"\0\1"  # the same key, in an older spelling and a newer
_WANTED_TYPES = *_COMMIT_TYPES, b"\0\2", b"\0\3", b"\0\5", b"\0\x0a", b"\0\x0b", b"\0\x11", b"\0\x13"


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


class _Replay:
    def __init__(self) -> None:
        self.latest: fast.LatestByKey = {}
        self.pending: defaultdict[int, fast.LatestByKey] = defaultdict(dict)

    def read(self, walk: Walk) -> Holes:
        damage = Holes()
        while True:
            if fast.use_native and (run := walk.advance_natively(fast.latest_by_key)):
                self._store(run)
            elif item := walk.step():
                fault = item if isinstance(item, Damage) else self._add(item, walk)
                if fault:
                    damage.add(fault)
            else:
                return damage

    def _add(self, batch: Batch, walk: Walk) -> Damage | None:
        if batch.is_control:
            ended = self.pending.pop(batch.producer_id, {})
            if marker_of(batch, walk.limits) == "COMMIT":
                # A commit or tombstone written since then, outside the transaction, stands.
                self._store(
                    {k: entry for k, entry in ended.items() if entry[0] > self.latest.get(k, (-1,))[0]}
                )
            return None
        records = try_records(batch, walk.limits)
        if isinstance(records, Damage):
            return records
        entries = {record.key: (record.offset, record.value) for record in records}
        if batch.is_transactional:
            self.pending[batch.producer_id] |= entries
        else:
            self._store(entries)
        return None

    def _store(self, entries: fast.LatestByKey) -> None:
        self.latest |= entries
        for key in [key for key, (_, value) in entries.items() if value is None]:
            if key and key.startswith(b"\0\1"):
                self.latest.pop(b"\0\0" + key[2:], None)
            if not any(key in waiting for waiting in self.pending.values()):
                self.latest.pop(key, None)  # memory follows the groups that exist, not all that ever did


def replay_commits(log: PartitionEvidence, segments: Sequence[Segment]) -> Coordinated:
    return log.digest("commits", lambda: _replay(log.folder, segments))


def _replay(folder: Folder, segments: Sequence[Segment]) -> Coordinated:
    replay, findings = _Replay(), list[Finding]()
    for segment in segments:
        path = f"{folder.path}/{segment.file}"
        try:
            with walk_log(folder, segment, trust_padding=segment.state == "active") as walk:
                findings += describe_holes(replay.read(walk), path, segment.state == "active")
        except OSError as error:
            findings += unreadable(path, error)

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


def _decode(latest: fast.LatestByKey, folder: Folder, findings: list[Finding]) -> list[DecodedRecord]:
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
