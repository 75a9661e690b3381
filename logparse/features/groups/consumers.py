"""Which consumer group has lost data, which is next, and when."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from logparse.broker.clock import STALE_AFTER_MS, read_at_ms
from logparse.broker.model import Broker, Inspection, Partition
from logparse.cluster.model import Cluster, Replica
from logparse.config.roles import is_repartition
from logparse.features.groups.loss_dates import LossCalendar
from logparse.features.groups.positions import STATUSES, CommitSource, Position
from logparse.features.groups.progress import with_progress
from logparse.features.groups.warnings import iter_warnings, suggest_group
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir.evidence import if_available
from logparse.logdir.names import OFFSETS_TOPIC, SHARE_STATE_TOPIC, PartitionName
from logparse.rules.assumptions import describe_assumed, unsettled
from logparse.rules.retention import policy_of
from logparse.system_topics.commits import (
    RESTORE_GROUP_PREFIX,
    Commit,
    Membership,
    coordinator_partition,
    replay_commits,
)
from logparse.units import MINUTE, counted


@dataclass(frozen=True)
class Coverage:
    """The partitions of a coordinator's topic that were read whole. Groups on the others are invisible."""

    seen: int
    total: int
    outdated: int = 0
    """The others that were read, from a copy that has left the ISR. A stopped broker's copies have."""
    is_total_assumed: bool = False

    @property
    def is_complete(self) -> bool:
        return self.seen >= self.total

    def as_row(self) -> dict[str, int]:
        return {"seen": self.seen, "total": self.total}

    def describe_gap(self, otherwise: str) -> str:
        """Of __consumer_offsets. `otherwise` is what follows from partitions that were not read."""
        read = self.seen + self.outdated
        sentences = []
        if read < self.total:
            count = f"Only {read}" if read else "None"
            sentences.append(
                f"{count} of the {self.total} partitions of {OFFSETS_TOPIC} were read, so {otherwise}."
            )
            if self.is_total_assumed:
                sentences.append(f"The number {self.total} is assumed. Give --broker-config.")
        if self.outdated:
            sentences.append(
                f"The copies of {counted(self.outdated, 'partition')} of {OFFSETS_TOPIC} have left the ISR,"
                " so other brokers may have newer commits."
            )
        return " ".join(sentences)


@dataclass(frozen=True)
class Groups:
    """Where every consumer group that could be seen stands."""

    coverage: Coverage
    """Of __consumer_offsets."""
    positions: list[Position]
    """Worst first."""
    uncommitted: list[Position]
    """Where a group that was asked about by name would start."""
    pending: list[Commit]
    """Commits in transactions that have not ended, and so do not count."""
    invisible: list[str]
    """Groups asked about whose partition of __consumer_offsets was not read."""
    seen_partitions: list[int]
    """Of __consumer_offsets."""
    unread_kind: str | None
    """Consumers that this cluster may have, whose positions are kept elsewhere."""
    findings: list[Finding]
    unseen_input: list[str]
    """A sentence for each way in which the input was not read whole."""
    has_unread_input: bool
    share_coverage: Coverage = Coverage(0, 0)
    """Of __share_group_state. The total is 0 if there is no sign of that topic."""
    seen_share_partitions: list[int] = field(default_factory=list)

    @property
    def unseen_groups(self) -> list[str]:
        """A sentence for each kind of group that may exist, and was not seen."""
        sentences = []
        if not self.coverage.is_complete:
            sentences.append(self.coverage.describe_gap("other groups may exist"))
        if not self.share_coverage.is_complete:
            sentences.append(_describe_unseen_shares(self.share_coverage))
        if self.unread_kind:
            sentences.append(f"The positions of {self.unread_kind} were not read.")
        return sentences

    @property
    def unseen(self) -> list[str]:
        """Why "no group loses data" cannot be promised. It is empty only if the evidence is complete."""
        sentences = [*self.unseen_input, *self.unseen_groups]
        if unknown := sum(position.status == "unknown" for position in self.positions):
            sentences.append(f"These log dirs cannot judge {counted(unknown, 'position')}.")
        if any(position.remote_gap for position in self.positions):
            sentences.append("The remote segments of some tiered partitions were not seen.")
        behind = (position.replica for position in self.positions if position.replica and position.lag)
        sentences += describe_assumed(unsettled(behind))
        if any(position.with_writes == "sooner" for position in self.positions):
            sentences.append("Under retention.bytes, more writes can push unread data out.")
        return sentences

    @property
    def has_lost_data(self) -> bool:
        return any(position.lost for position in self.positions)

    @property
    def is_covered(self) -> bool:
        """Whether every partition of __consumer_offsets and of __share_group_state was read."""
        return self.coverage.is_complete and self.share_coverage.is_complete

    @property
    def is_partial(self) -> bool:
        """Whether some groups, or some of their positions, could not be seen."""
        is_unseen = (not position.replica or position.remote_gap for position in self.positions)
        is_unstored = any(position.is_start_unstored for position in self.positions)
        return not self.is_covered or any(is_unseen) or is_unstored or self.has_unread_input

    def has_loss_by(self, instant_ms: int) -> bool:
        """Whether a group has lost data, or by then will have under settings that are known."""
        positions = *self.positions, *self.uncommitted
        dates = filter(None, (position.proven_loss_at_ms for position in positions))
        return any(p.lost for p in positions) or any(at_ms <= instant_ms for at_ms in dates)


def find_groups(
    inspection: Inspection, clusters: list[Cluster], listed: Sequence[Commit] = (), names: Sequence[str] = ()
) -> Groups:
    """`listed` are the commits from --offsets. With `names`, only those groups are in the answer."""
    unread = next(filter(None, map(_unread_consumers, inspection.brokers)), None)
    result = Groups(
        Coverage(0, 0),
        [],
        [],
        [],
        [],
        [],
        unread.who if unread else None,
        [],
        inspection.unseen,
        inspection.is_partly_read,
    )
    if unread:
        result.findings.append(
            Finding(unread.code, "warning", f"The positions of {unread.who} are not read.")
        )
    total = share_total = outdated = 0
    for cluster in clusters:
        consumers = _Consumers(inspection, cluster, result.findings)
        consumers.add_positions(result, listed, names)
        result.seen_partitions.extend(sorted(consumers.seen))
        total += consumers.total
        outdated += len(consumers.outdated)
        share_total += consumers.share_total
    is_assumed = any(
        not broker.metadata and broker.config["offsets.topic.num.partitions"].settled_by
        for broker in (cluster.brokers[0] for cluster in clusters)
    )
    coverage = Coverage(len(result.seen_partitions), total, outdated, is_assumed)
    if not coverage.is_complete:
        message = coverage.describe_gap("groups may be missing")
        result.findings.append(Finding(Code.PARTIAL_COVERAGE, "warning", message))
    share_coverage = Coverage(len(result.seen_share_partitions), share_total)
    if not share_coverage.is_complete:
        result.findings.append(Finding(Code.SHARE_GROUPS, "warning", _describe_unseen_shares(share_coverage)))
    result.findings.extend(iter_warnings(result.positions))
    for positions in (result.positions, result.uncommitted):
        positions.sort(
            key=lambda p: (
                STATUSES.index(p.status),
                -(p.lost or 0),
                p.deadline_ms or 0,
                p.group,
                p.topic,
                p.partition,
            )
        )
    return replace(result, coverage=coverage, share_coverage=share_coverage)


def _describe_unseen_shares(coverage: Coverage) -> str:
    return (
        f"Only {coverage.seen} of the {coverage.total} partitions of {SHARE_STATE_TOPIC} were read from"
        " a copy in the ISR, so positions of share groups may be missing."
    )


class _UnreadConsumers(NamedTuple):
    code: Code
    who: str


def _unread_consumers(broker: Broker) -> _UnreadConsumers | None:
    if broker.release.consumers_may_commit_to_zookeeper:
        return _UnreadConsumers(Code.ZOOKEEPER_GROUPS, "groups that commit to ZooKeeper")
    return None


def _source_of(commit: Commit, offset: int | None) -> CommitSource:
    if commit.committed_at_ms is not None:
        return "offsets-log"
    return "no-commit" if offset is None else "offsets-file"


def _count_share_partitions(cluster: Cluster) -> int:
    """The topic is created when a share group first needs it."""
    brokers = cluster.brokers
    known = max((b.metadata.partition_count(SHARE_STATE_TOPIC) for b in brokers if b.metadata), default=0)
    numbers = [p.partition for broker in brokers for p in broker.partitions if p.topic == SHARE_STATE_TOPIC]
    if known or cluster.metadata or not numbers:
        return known
    return max(brokers[0].config.number("share.coordinator.state.topic.num.partitions"), max(numbers) + 1)


class _Consumers:
    """The groups of one cluster."""

    def __init__(self, inspection: Inspection, cluster: Cluster, findings: list[Finding]) -> None:
        brokers = cluster.brokers
        self._inspection, self._config = inspection, brokers[0].config
        self._findings, self._release = findings, brokers[0].release
        self._cluster, self.share_total = cluster, _count_share_partitions(cluster)
        self._replicas = dict(cluster.best_replicas)
        self._topic_ids = cluster.metadata.topic_ids if cluster.metadata else None
        self._calendar = LossCalendar(cluster, inspection, findings)
        self._commits: list[Commit] = []
        self._pending: list[Commit] = []
        self._memberships: dict[str, Membership] = {}
        self.seen: set[int] = set()
        self.outdated: set[int] = set()
        numbers = [p.partition for broker in brokers for p in broker.partitions if p.topic == OFFSETS_TOPIC]
        for (topic, number), (_, partition) in self._replicas.items():
            if topic == OFFSETS_TOPIC:
                found = replay_commits(partition.evidence, partition.loaded_segments)
                self._commits += found.commits
                self._memberships |= found.groups
                self._pending += found.pending
                findings += found.findings
                if partition.is_unlisted and not partition.is_selected:
                    findings += partition.findings
                is_damaged = partition.is_unlisted or any(f.severity == "error" for f in found.findings)
                is_newest = not partition.is_out_of_sync or cluster.unseen_brokers(partition) == []
                if not is_damaged:
                    (self.seen if is_newest else self.outdated).add(number)
        known = max((b.metadata.partition_count(OFFSETS_TOPIC) for b in brokers if b.metadata), default=0)
        assumed = self._config.number("offsets.topic.num.partitions") if self._topic_ids is None else 0
        self.total = max(known or assumed, max(numbers, default=-1) + 1)

    def add_positions(self, result: Groups, listed: Iterable[Commit], names: Sequence[str]) -> None:
        commits = {commit[:3]: commit for commit in (*listed, *filter(self._is_valid, self._commits))}
        wanted = [commit for commit in commits.values() if self._is_asked_for(commit, names)]
        result.positions.extend(
            self._with_progress(self._position(commit, commit.offset), commit.committed_at_ms)
            for commit in wanted
        )
        result.pending.extend(commit for commit in self._pending if self._is_asked_for(commit, names))
        share_groups = self._add_share_positions(result, names) if self.share_total else set()
        for name in names:
            if name in share_groups:
                continue
            topics = {commit.topic for commit in wanted if commit.group == name}
            if not topics:
                known = share_groups | {commit.group for commit in commits.values()}
                result.findings.extend(suggest_group(name, known))
            if not topics and self.total and coordinator_partition(name, self.total) not in self.seen:
                result.invisible.append(name)
            for (topic, number), (_, partition) in self._replicas.items():
                is_candidate = topic in topics or not (topics or topic.startswith("__"))
                if is_candidate and partition.is_selected and (name, topic, number) not in commits:
                    result.uncommitted.append(self._position(Commit(name, topic, number, 0), None))

    def _add_share_positions(self, result: Groups, names: Sequence[str]) -> set[str]:
        """Returns the names of all share groups, also of those whose state is on other brokers."""
        from logparse.features.groups.share_groups import ShareGroups, share_position

        shares = ShareGroups(self._cluster, self._findings)
        result.seen_share_partitions.extend(shares.seen)
        result.positions.extend(
            self._with_progress(
                share_position(topic, state, self._replica, self._calendar, self._memberships)
            )
            for topic, state in shares.iter_states()
            if self._is_asked_for(Commit(state.group, topic, state.partition, 0), names)
        )
        return shares.names | {name for name, group in self._memberships.items() if group.is_share_group}

    def _with_progress(self, position: Position, committed_at_ms: int | None = None) -> Position:
        group = self._memberships.get(position.group, Membership())
        return with_progress(position, group, committed_at_ms, self._inspection.now_ms)

    def _is_asked_for(self, commit: Commit, names: Sequence[str]) -> bool:
        is_named = commit.group in names if names else not commit.group.startswith(RESTORE_GROUP_PREFIX)
        return is_named and self._inspection.selects(PartitionName(commit.topic, commit.partition, "live"))

    def _is_valid(self, commit: Commit) -> bool:
        """A commit for an earlier topic of the same name is void."""
        held = self._replicas.get((commit.topic, commit.partition))
        current = (
            self._topic_ids.get(commit.topic)
            if self._topic_ids is not None
            else held and held.partition.topic_id
        )
        if self._topic_ids is not None and not current:
            return False
        return not commit.topic_id or not current or commit.topic_id == current

    def _replica(self, topic: str, number: int, offset: int, committed_at_ms: int | None) -> Replica | None:
        """Commits are read after the logs, so under a live broker a prompt consumer seems to be ahead."""
        name = topic, number
        held = self._replicas.get(name)
        if held and offset > held.partition.log_end_offset:
            end = if_available(held.partition.evidence.current_log_end_offset()) or 0
            log_dir = held.broker.log_dir_of(held.partition)
            copied_ms = log_dir.copying.began_ms if log_dir.copying else read_at_ms(log_dir)
            if copied_ms and (committed_at_ms or 0) > copied_ms:
                end = offset  # a copy cannot be read again, but the later commit shows that the log grew
            if end > held.partition.log_end_offset:
                grown = replace(held.partition, log_end_offset=end, high_watermark=end)
                held = self._replicas[name] = Replica(held.broker, grown)
        return held

    def _position(self, commit: Commit, offset: int | None) -> Position:
        held = self._replica(commit.topic, commit.partition, commit.offset, commit.committed_at_ms)
        is_logged = commit.committed_at_ms is not None
        membership = self._memberships.get(commit.group, Membership())
        return Position(
            group=commit.group,
            topic=commit.topic,
            partition=commit.partition,
            committed_offset=offset,
            replica=held.partition if held else None,
            commit_expires_at_ms=self._expiry_ms(commit, membership),
            members=membership.members if is_logged else None,
            source=_source_of(commit, offset),
            is_purged=held is not None and self._is_purged(commit, held.partition),
            **self._calendar.dates(held, offset)._asdict(),
        )

    def _is_purged(self, commit: Commit, partition: Partition) -> bool:
        """An application purges up to its own commit, which may be newer than the one that was read."""
        policy = policy_of(partition.config)
        if not is_repartition(commit.topic) or max(policy.retention_ms, policy.retention_bytes) >= 0:
            return False
        is_owner = commit.topic.startswith(f"{commit.group}-")
        committed_ms = commit.committed_at_ms or self._inspection.now_ms
        return not is_owner or self._inspection.now_ms - committed_ms <= STALE_AFTER_MS

    def _expiry_ms(self, commit: Commit, group: Membership) -> int | None:
        """OffsetExpirationConditionImpl. Since 2.1, a topic that a member subscribes to keeps its commits."""
        is_in_use = (
            group.topics is None or commit.topic in group.topics
        ) and self._release.keeps_commits_while_subscribed
        if commit.committed_at_ms is None or is_in_use:
            return None
        since_ms = commit.committed_at_ms if group.empty_since_ms is None else group.empty_since_ms
        return commit.expires_at_ms or since_ms + self._config.number("offsets.retention.minutes") * MINUTE
