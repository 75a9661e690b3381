"""Records that were just deleted, and whose files are still there for some seconds or minutes."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from logparse.advice.actions import KeepFiles
from logparse.advice.model import Advice
from logparse.broker.model import Broker, Partition
from logparse.cluster.model import Cluster, Replica
from logparse.config.layers import Config
from logparse.config.roles import is_repartition
from logparse.features.groups.positions import PositionsByPartition
from logparse.features.history.events import read_logged, setting_changes
from logparse.features.history.from_files import lowering_before, raised_by_ms
from logparse.features.history.from_metadata import describe_setting
from logparse.features.history.model import Event
from logparse.features.summary.kept import restoring
from logparse.features.summary.steps import NextSteps
from logparse.findings.codes import Code
from logparse.findings.model import Finding, Severity
from logparse.logdir.evidence import if_available
from logparse.logdir.model import Segment
from logparse.logdir.names import KEPT, LEADER_EPOCHS, PARTITION_METADATA
from logparse.rules.assumptions import assumed_limits
from logparse.rules.retention import has_expired, policy_of, schedule
from logparse.rules.timetable import Timetable
from logparse.units import MINUTE, SECOND, counted, format_duration, format_size, listing

_CLOCK_SKEW_MS = MINUTE
_AT_ANY_MOMENT, _AT_THE_START = "at any moment", "when it starts"
_SPACE_IS_SHORT = " Space is short: if you meant this, do not keep the files."


class _Cut(NamedTuple):
    """The segments of one partition that go sooner than its retention used to take them."""

    replica: Replica
    segments: list[Segment]
    cause: str
    lowered_key: str | None = None
    """The setting whose lowering is the cause."""

    @property
    def is_renamed(self) -> bool:
        return any(segment.state == "deleted" for segment in self.segments)


def _iter_identity(partition: Partition) -> Iterator[str]:
    """The files that later show kept segments to be of the same log, when the two share no batch any more."""
    if partition.leader_epochs:
        yield LEADER_EPOCHS
    if partition.topic_id:
        yield PARTITION_METADATA


def _last_written_ms(partition: Partition) -> int:
    return partition.segments[-1].mtime_ms


def _has_moved_away(broker: Broker, folder: Partition) -> bool:
    """The files of a ZooKeeper broker are the same after a move and after a deletion. Its log is not."""
    log = None if broker.is_kraft else broker.log
    return log is not None and log.shows_move(folder.name, os.path.basename(folder.path))


def _describe_deadline(files: str, deadline: str, configs: Iterable[Config]) -> str:
    is_assumed = any(config["file.delete.delay.ms"].settled_by for config in configs)
    can_be_sooner = is_assumed and deadline not in (_AT_ANY_MOMENT, _AT_THE_START)
    doubt = " That time is assumed, and may be shorter." if can_be_sooner else ""
    return f"The broker removes {files} {deadline}.{doubt}"


def _how_to_stop(cuts: Sequence[_Cut]) -> str:
    """Segments that the log start has not passed stay if the limit is raised before the next check."""
    for cut in cuts:
        start = cut.replica.partition.log_start_offset
        if cut.lowered_key and any(segment.end_offset > start for segment in cut.segments):
            return f" Set {cut.lowered_key} back now, and what no check has taken yet stays."
    return ""


def _began_after(copy: Partition, folder: Partition) -> bool:
    """Without topic ids, a topic that was made anew shows by using the old offsets for later records."""
    if not copy.live_segments or copy.live_segments[0].base_offset >= folder.log_end_offset:
        return False
    if not copy.log_end_offset:
        return True
    first_ms = if_available(copy.evidence.first_timestamp_ms(copy.live_segments[0]))
    newest_ms = max(segment.max_timestamp_ms or 0 for segment in folder.segments)
    return 0 < newest_ms < (first_ms or 0)


class Rescue:
    """One cluster's. Only if something is about to go does it read the history."""

    def __init__(
        self,
        cluster: Cluster,
        readers: PositionsByPartition,
        steps: NextSteps,
        timetables: Mapping[str, Timetable],
        *,
        is_short_of_space: bool,
    ) -> None:
        self._cluster, self._readers, self._steps = cluster, readers, steps
        self._timetables = timetables
        self._warning = _SPACE_IS_SHORT if is_short_of_space else ""
        self._now_ms = steps.inspection.now_ms

    @cached_property
    def _events(self) -> list[Event]:
        return read_logged(self._cluster).events

    @cached_property
    def _settings(self) -> defaultdict[str | None, list[Event]]:
        return setting_changes(self._events)

    def of_deleted_topics(self) -> Iterator[Finding]:
        folders: dict[tuple[str, str | None, int], Replica] = {}
        for broker in self._cluster.brokers:
            for folder in filter(self._is_of_deleted_topic, broker.partitions):
                if _has_moved_away(broker, folder):
                    continue
                key = folder.topic, folder.topic_id, folder.partition
                is_longer = (
                    key not in folders or folder.log_end_offset > folders[key].partition.log_end_offset
                )
                if is_longer and broker.log_dir_of(folder).was_used_by_broker:
                    folders[key] = Replica(broker, folder)
        if not (kept := list(folders.values())):
            return
        written = {folder.topic: _last_written_ms(folder) for _, folder in kept}
        logged = {e.topic: e.at_ms for e in self._events if e.kind == "topic-deleted" and e.topic in written}
        # Only a few are named, and the one that was just deleted must be among them.
        topics = sorted(written, key=lambda topic: -logged.get(topic, written[topic]))
        last = max((folder for _, folder in kept if folder.topic == topics[0]), key=_last_written_ms)
        at_ms = min(logged.values(), default=None)
        subject = f"Topic {topics[0]} was" if len(topics) == 1 else f"Topics {listing(topics, 3)} were"
        when = "" if at_ms is None else f" {self._ago(at_ms)}"
        if len({self._ago(each_ms) for each_ms in logged.values()}) > 1:
            when = f", the first of them{when}"
        doubt = "" if self._cluster.metadata else ", or moved to brokers that were not read"
        size = format_size(sum(folder.size_bytes for _, folder in kept))
        running = [broker for broker, _ in kept if broker.is_running]
        delay_ms = min(broker.config.number("file.delete.delay.ms") for broker, _ in kept)
        if not running:
            deadline = f"{format_duration(delay_ms)} after it starts"
        elif at_ms is None:
            deadline = f"within {format_duration(delay_ms)}"
        else:
            deadline = self._left(at_ms + delay_ms, "in")
        yield Finding(
            Code.TOPIC_DELETED,
            "error" if running else "warning",
            f"{subject} deleted{when}{doubt}. "
            + _describe_deadline(f"the files ({size})", deadline, (broker.config for broker, _ in kept))
            + self._warning,
            remedy=self._keep(((folder, "*-delete") for _, folder in kept), topics, last),
        )

    def _is_of_deleted_topic(self, folder: Partition) -> bool:
        """A replica that has moved to another broker or disk leaves such a folder too."""
        if folder.state != "delete" or not folder.is_selected or is_repartition(folder.topic):
            return False
        if not folder.size_bytes:
            return False
        if self._cluster.metadata and folder.topic_id:
            return folder.topic_id not in self._cluster.metadata.topic_names
        ids = self._live_ids.get(folder.topic, set())
        if not ids or (folder.topic_id and ids != {None}):
            return folder.topic_id not in ids
        copies = self._cluster.copies.get((folder.topic, folder.partition), [])
        return bool(copies) and all(_began_after(copy, folder) for _, copy in copies)

    @cached_property
    def _live_ids(self) -> dict[str, set[str | None]]:
        """By topic. None stands for a replica that names no id."""
        ids = defaultdict[str, set[str | None]](set)
        for (topic, _), copies in self._cluster.copies.items():
            ids[topic].update(copy.topic_id for _, copy in copies)
        return ids

    def of_cut_data(self) -> Iterator[Finding]:
        cuts = defaultdict[str, list[_Cut]](list)
        for (topic, number), best in self._cluster.best_replicas.items():
            if best.partition.is_selected and not (topic.startswith("__") or is_repartition(topic)):
                found = map(self._find_cut, self._cluster.ranked(topic, number))
                if cut := next(filter(None, found), None):
                    cuts[topic].append(cut)
        for topic, own in cuts.items():
            size = format_size(sum(segment.size_bytes for cut in own for segment in cut.segments))
            where = own[0].replica.partition.name
            if len(own) > 1:
                where = f"{counted(len(own), 'partition')} of {topic}"
            first = min(own, key=lambda cut: (not cut.replica.broker.is_running, not cut.is_renamed))
            message = f"{size} of {where} is being deleted: {first.cause}. "
            message += _describe_deadline(
                "the files", self._deadline(first), [first.replica.partition.config]
            )
            message += _how_to_stop(own) + self._warning
            severity: Severity = "error" if first.replica.broker.is_running else "warning"
            folders = own[0].replica.partition.name if len(own) == 1 else f"{topic}-*"
            is_waiting = any(segment.is_live for cut in own for segment in cut.segments)
            segments = "*.log*" if is_waiting else "*.log.deleted"
            partitions = (cut.replica.partition for cut in own)
            places = ((p, f"{folders}/{file}") for p in partitions for file in (segments, *_iter_identity(p)))
            remedy = self._keep(places, [topic], first.replica.partition)
            yield Finding(Code.DATA_CUT, severity, message, remedy=remedy)

    def _find_cut(self, replica: Replica) -> _Cut | None:
        partition = replica.partition
        config, start, live = partition.config, partition.log_start_offset, partition.live_segments
        if not config.deletes or config.may_have_remote_data or config.is_supposed:
            return None
        gone = []
        if len(partition.segments) > len(live) or live[0].end_offset <= start:
            below = (s for s in partition.segments if s.end_offset <= start and s.size_bytes)
            gone = [segment for segment in below if segment.state in ("deleted", "closed")]
        if change := self._recent_lowering(replica):
            due = schedule(partition, self._now_ms).due_by(self._now_ms)
            gone += (segment for segment in due if segment.end_offset > start)
        if not gone:
            return None
        if change and change.key:
            setting = describe_setting(change.key, change.old, change.new)
            return _Cut(replica, gone, f"{self._ago(change.at_ms)}, {change.key} {setting}", change.key)
        readers = self._readers[partition.cluster_id, partition.topic, partition.partition]
        if victims := [p.group for p in readers if p.rescuable]:
            return _Cut(replica, gone, f"{listing(victims, 3)} had not read all of it")
        if self._is_too_soon(partition, gone):
            return _Cut(replica, gone, "retention would keep it, so DeleteRecords or an earlier limit cut it")
        return None

    def _recent_lowering(self, replica: Replica) -> Event | None:
        """One whose first deletions may still be on disk."""
        broker, partition = replica
        policy = policy_of(partition.config)
        since_ms = broker.seen_running_at_ms(self._now_ms) - policy.period_ms - policy.delete_delay_ms
        if not broker.metadata or broker.unchanged_since_ms(partition.topic) < since_ms:
            return None
        in_force = {"retention.ms": policy.retention_ms, "retention.bytes": policy.retention_bytes}
        changes = [
            event
            for event in (*self._settings[partition.topic], *self._settings[None])
            if event.at_ms >= since_ms
            if str(in_force.get((event.key or "").removeprefix("log."))) == event.new
        ]
        return lowering_before(changes, self._now_ms, partition.size_bytes)

    def _is_too_soon(self, partition: Partition, gone: Sequence[Segment]) -> bool:
        """Replicas roll at different offsets, so one may be left with a segment less than retention.bytes."""
        policy = policy_of(partition.config)
        if partition.config["retention.ms"].settled_by == "--topic-config":
            return False
        kept_bytes = partition.size_bytes - sum(segment.size_bytes for segment in gone if segment.is_live)
        if 0 <= policy.retention_bytes <= kept_bytes + 2 * max(segment.size_bytes for segment in gone):
            return False
        if has_expired(partition, gone[-1], policy, self._now_ms + _CLOCK_SKEW_MS):
            return False
        # The broker may have a lower limit than we assume, but no limit cuts inside a segment.
        starts = (copy.live_segments[0].base_offset for _, copy in self._cluster.copies_of(partition))
        is_waiting = all(base_offset < partition.log_start_offset for base_offset in starts)
        return not assumed_limits(partition) or (is_waiting and not self._cluster.unseen_brokers(partition))

    def _deadline(self, cut: _Cut) -> str:
        broker, partition = cut.replica
        policy = policy_of(partition.config)
        if not broker.is_running:
            return _AT_THE_START
        if cut.is_renamed:
            return self._left(min(self._now_ms, raised_by_ms(cut.replica)) + policy.delete_delay_ms, "within")
        check_ms = self._timetables[partition.log_dir].expected_at_ms(partition, self._now_ms)
        check = self._left(check_ms, "in") if check_ms else f"within {format_duration(policy.period_ms)}"
        return f"{format_duration(policy.delete_delay_ms)} after its next retention check, which is {check}"

    def _ago(self, at_ms: int) -> str:
        age_ms = (self._now_ms - at_ms) // SECOND * SECOND
        return f"{format_duration(age_ms)} ago" if age_ms > 0 else "just now"

    def _left(self, at_ms: int, preposition: str) -> str:
        left_ms = (at_ms - self._now_ms) // SECOND * SECOND
        return f"{preposition} {format_duration(left_ms)}" if left_ms > 0 else _AT_ANY_MOMENT

    def _keep(
        self, places: Iterable[tuple[Partition, str]], topics: Sequence[str], example: Partition
    ) -> Advice:
        """An archive or a bucket already keeps its files. The topic of `example` stands for the others."""
        log_dirs = {log_dir.path: log_dir for log_dir in self._steps.inspection.log_dirs}
        patterns = defaultdict[str, dict[str, None]](dict)
        for partition, pattern in places:
            log_dir = log_dirs[partition.log_dir]
            if path := os.path.realpath(log_dir.path) if log_dir.is_local else log_dir.captured_path:
                patterns[path][pattern] = None
        if patterns:
            keeping = KeepFiles(tuple((path, tuple(own)) for path, own in patterns.items()), KEPT)
            inputs = *(path + KEPT for path in patterns), *self._steps.inputs_on_the_brokers()
            return Advice(keeping, afterwards=restoring(example, inputs, self._steps.inspection))
        return self._steps.ask("history", *(word for topic in topics[:3] for word in ("--topic", topic)))
