"""Which consumer group has lost data, which is next, and when."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from logparse.analysis.growth import Growth, grow
from logparse.analysis.predict import Deletion, deletions_of
from logparse.analysis.replicas import Held, best_replicas, current_topic_ids, split_by_cluster
from logparse.analysis.retention import schedule
from logparse.broker.model import Broker, Inspection, Partition
from logparse.config.offsets_file import read_offsets_file
from logparse.findings import Finding
from logparse.internal.commits import Commit, Membership, coordinator_partition, replay_commits
from logparse.logdir.names import OFFSETS_TOPIC, PartitionName
from logparse.units import MINUTE

STATUSES = "lost", "ahead", "at-risk", "unknown", "safe", "caught-up"


class Coverage(NamedTuple):
    """The partitions of __consumer_offsets that were read whole. Groups on the others are invisible."""

    seen: int
    total: int

    @property
    def is_complete(self) -> bool:
        return self.seen >= self.total


class Position(NamedTuple):
    group: str
    topic: str
    partition: int
    committed_offset: int | None
    """None for a group that was asked about and has no commit here."""
    replica: Partition | None
    """None if the partition is on a broker that was not read."""
    deletion: Deletion | None
    """The first that takes an unread offset."""
    estimated_loss_at_ms: int | None
    """An earlier date, if writes go on at their recent rate."""
    with_writes: str
    commit_expires_at_ms: int | None
    members: int | None
    source: str
    """`offsets-log`, `offsets-file` or `no-commit`."""

    @property
    def first_unread(self) -> int:
        """The first offset that it has not read and still can."""
        return max(self.committed_offset or 0, self.replica.log_start_offset if self.replica else 0)

    @property
    def lost(self) -> int | None:
        if not self.replica:
            return None
        lost = 0 if self.committed_offset is None else self.first_unread - self.committed_offset
        # With no checkpoint, the first local segment of a tiered log says nothing of its real start.
        return (
            None
            if lost and self.replica.config.uploads and self.replica.log_start_source == "first-segment"
            else lost
        )

    @property
    def readable(self) -> int | None:
        return max(0, self.replica.high_watermark - self.first_unread) if self.replica else None

    @property
    def lag(self) -> int | None:
        if not self.replica or self.committed_offset is None:
            return self.readable
        return max(0, self.replica.high_watermark - self.committed_offset)

    @property
    def skips(self) -> dict[str, int] | None:
        """Offsets never processed, by `auto.offset.reset`. Under `none` the consumer fails instead."""
        if self.lost is None:
            return None
        must_reset = self.lost or self.committed_offset is None
        return {"earliest": self.lost, "latest": self.lag or 0 if must_reset else 0}

    @property
    def loses_at_ms(self) -> int | None:
        return self.deletion.due_at_ms if self.deletion else None

    @property
    def deadline_ms(self) -> int | None:
        """The earlier of the date and the estimate."""
        return self.estimated_loss_at_ms or self.loses_at_ms

    @property
    def status(self) -> str:
        if not self.replica:
            return "unknown"
        if self.lost:
            return "lost"
        if self.first_unread > self.replica.log_end_offset:
            return "ahead"
        if self.deadline_ms is not None:
            return "at-risk"
        if not self.lag:
            return "caught-up"
        is_blind = self.replica.config.uploads or any(
            s.age_source == "unknown" for s in self.replica.segments
        )
        return "unknown" if is_blind else "safe"


class Groups(NamedTuple):
    coverage: Coverage
    positions: list[Position]
    """Worst first."""
    uncommitted: list[Position]
    """Where a group that was asked about by name would start."""
    pending: list[Commit]
    """Commits in transactions that have not ended, and so do not count."""
    invisible: list[str]
    """Groups asked about whose partition of __consumer_offsets was not read."""
    findings: list[Finding]

    def has_loss_by(self, instant_ms: int) -> bool:
        """Whether a group has lost data, or by then will have."""
        positions = *self.positions, *self.uncommitted
        return any(p.lost or (p.deadline_ms is not None and p.deadline_ms <= instant_ms) for p in positions)


def groups(inspection: Inspection, offsets_files: Sequence[str] = (), names: Sequence[str] = ()) -> Groups:
    listed = [Commit(*row) for path in offsets_files for row in read_offsets_file(path)]
    result = Groups(Coverage(0, 0), [], [], [], [], [])
    seen = total = 0
    for brokers in split_by_cluster(inspection):
        cluster = _Cluster(inspection, brokers, result.findings)
        cluster.add_positions(result, listed, names)
        seen, total = seen + len(cluster.seen), total + cluster.total
    if seen < total:
        message = f"read {seen} of {total} offsets partitions; groups on the others are invisible"
        result.findings.append(Finding("partial-coverage", "warning", message))
    for positions in (result.positions, result.uncommitted):
        positions.sort(key=lambda p: (STATUSES.index(p.status), -(p.lost or 0), p.deadline_ms or 0, p[:3]))
    return result._replace(coverage=Coverage(seen, total))


class _Cluster:
    def __init__(self, inspection: Inspection, brokers: list[Broker], findings: list[Finding]) -> None:
        self._inspection, self._config = inspection, brokers[0].config
        self._replicas = best_replicas(brokers)
        self._topic_ids = current_topic_ids(brokers)
        self._futures: dict[str, tuple[list[Deletion], Growth | None, bool]] = {}
        self._commits: list[Commit] = []
        self._pending: list[Commit] = []
        self._memberships: dict[str, Membership] = {}
        self.seen: set[int] = set()
        numbers = [p.partition for broker in brokers for p in broker.partitions if p.topic == OFFSETS_TOPIC]
        for (topic, number), (_, partition) in self._replicas.items():
            if topic == OFFSETS_TOPIC:
                before = len(findings)
                commits, memberships, pending = replay_commits(partition.files, findings)
                self._commits += commits
                self._memberships |= memberships
                self._pending += pending
                if not any(finding.severity == "error" for finding in findings[before:]):
                    self.seen.add(number)
        known = max((b.metadata.partition_count(OFFSETS_TOPIC) for b in brokers if b.metadata), default=0)
        assumed = self._config.number("offsets.topic.num.partitions") if self._topic_ids is None else 0
        self.total = max(known or assumed, max(numbers, default=-1) + 1)

    def add_positions(self, result: Groups, listed: Iterable[Commit], names: Sequence[str]) -> None:
        commits = {commit[:3]: commit for commit in (*listed, *filter(self._is_valid, self._commits))}
        wanted = [commit for commit in commits.values() if self._is_asked_for(commit, names)]
        result.positions.extend(self._position(commit, commit.offset) for commit in wanted)
        result.pending.extend(commit for commit in self._pending if self._is_asked_for(commit, names))
        for name in names:
            topics = {commit.topic for commit in wanted if commit.group == name}
            if not topics and self.total and coordinator_partition(name, self.total) not in self.seen:
                result.invisible.append(name)
            for (topic, number), (_, partition) in self._replicas.items():
                is_candidate = topic in topics or not (topics or topic.startswith("__"))
                if is_candidate and partition.files.is_selected and (name, topic, number) not in commits:
                    result.uncommitted.append(self._position(Commit(name, topic, number, 0), None))

    def _is_asked_for(self, commit: Commit, names: Sequence[str]) -> bool:
        is_named = not names or commit.group in names
        return is_named and self._inspection.selects(PartitionName(commit.topic, commit.partition, "live"))

    def _is_valid(self, commit: Commit) -> bool:
        """A commit for an earlier topic of the same name is void."""
        held = self._replicas.get((commit.topic, commit.partition))
        current = (
            self._topic_ids.get(commit.topic) if self._topic_ids is not None else held and held[1].topic_id
        )
        if self._topic_ids is not None and not current:
            return False
        return not commit.topic_id or not current or commit.topic_id == current

    def _future(self, held: Held) -> tuple[list[Deletion], Growth | None, bool]:
        broker, partition = held
        if partition.path not in self._futures:
            plan = schedule(partition, self._inspection.now_ms)
            is_lossy = not partition.config.uploads  # a tiered topic's local deletions lose nothing
            growth = grow(broker, partition, plan, self._inspection.now_ms) if is_lossy else None
            size_limit = partition.config.number("retention.bytes") if partition.config.deletes else -1
            self._futures[partition.path] = (
                deletions_of(partition, plan) if is_lossy else [],
                growth,
                size_limit >= 0,
            )
        return self._futures[partition.path]

    def _position(self, commit: Commit, offset: int | None) -> Position:
        held = self._replicas.get((commit.topic, commit.partition))
        deletions, growth, has_size_limit = self._future(held) if held else ([], None, False)
        unread = max(offset or 0, held[1].log_start_offset) if held else 0
        deletion = next((deletion for deletion in deletions if deletion.segment.end_offset > unread), None)
        by_size = (
            at_ms
            for segment, at_ms in (growth.size_deletions if growth else ())
            if segment.end_offset > unread
        )
        estimate_ms = next(by_size, None)
        is_logged = commit.committed_at_ms is not None
        membership = self._memberships.get(commit.group, Membership())
        return Position(
            group=commit.group,
            topic=commit.topic,
            partition=commit.partition,
            committed_offset=offset,
            replica=held[1] if held else None,
            deletion=deletion,
            estimated_loss_at_ms=None
            if estimate_ms and deletion and deletion.due_at_ms <= estimate_ms
            else estimate_ms,
            with_writes="sooner" if has_size_limit else deletion.with_writes if deletion else "same",
            commit_expires_at_ms=self._expiry_ms(commit, membership),
            members=membership.members if is_logged else None,
            source="offsets-log" if is_logged else "no-commit" if offset is None else "offsets-file",
        )

    def _expiry_ms(self, commit: Commit, group: Membership) -> int | None:
        """OffsetExpirationConditionImpl. A topic that a member subscribes to keeps its commits."""
        if commit.committed_at_ms is None or group.topics is None or commit.topic in group.topics:
            return None
        since_ms = commit.committed_at_ms if group.empty_since_ms is None else group.empty_since_ms
        return commit.expires_at_ms or since_ms + self._config.number("offsets.retention.minutes") * MINUTE
