"""What `--set` changes, against the configuration in force."""

from collections import Counter
from dataclasses import dataclass, replace

from logparse.advice.model import Victim
from logparse.broker.model import Inspection, Partition
from logparse.cluster.model import Cluster
from logparse.features.groups.consumers import Coverage, Groups
from logparse.features.groups.positions import Position, by_partition, victims_of
from logparse.features.predict.forecast import Deletion, Forecast
from logparse.features.whatif.remote import RemoteDifference, remote_difference
from logparse.rules.retention import BY_SIZE, BY_TIME, schedule


@dataclass(frozen=True)
class Difference:
    """The schedule under --set, compared with the schedule under the settings in force."""

    freed: list[Deletion]
    """Due at the next check, and not otherwise."""
    earlier: list[Deletion]
    """Due later, but sooner than otherwise."""
    spared_segments: int
    """They would go later than otherwise, or not at all."""
    spared_bytes: int
    victims: list[Victim]
    """Of `freed`."""
    hurried: list[str]
    """Other groups whose deadline comes closer."""
    remote: RemoteDifference
    coverage: Coverage
    share_coverage: Coverage
    unseen: list[str]
    """A sentence for each kind of group, or part of the input, that was not seen."""

    @property
    def freed_bytes(self) -> int:
        return sum(deletion.segment.size_bytes for deletion in self.freed)

    @property
    def freed_by_ms(self) -> int | None:
        return max((deletion.removed_by_ms for deletion in self.freed), default=None)

    @property
    def earlier_bytes(self) -> int:
        return sum(deletion.segment.size_bytes for deletion in self.earlier)

    @property
    def earlier_by_ms(self) -> int | None:
        return max((deletion.removed_by_ms for deletion in self.earlier), default=None)


def _actual(partition: Partition) -> Partition:
    return replace(partition, config=partition.config.actual)


def _start_after_check(partition: Partition, now_ms: int) -> int:
    """Where consumers would find the log to start, as far as its local segments tell."""
    if partition.config.uploads:
        from logparse.rules.tiering import schedule_from_local_segments

        gone = schedule_from_local_segments(partition, now_ms).due_by(now_ms)
    else:
        gone = schedule(partition, now_ms).due_by(now_ms)
    return max([partition.log_start_offset, *(segment.end_offset for segment in gone[-1:])])


def _is_remote_loss_sooner(position: Position) -> bool:
    """For a position whose remote segments were not seen."""
    if not position.replica or not position.remote_gap or not position.lag:
        return False
    config = position.replica.config
    limits = ((config.number(key), config.actual.number(key)) for key in (BY_TIME, BY_SIZE))
    return any(new >= 0 and not 0 <= old <= new for new, old in limits)


def difference(
    inspection: Inspection, clusters: list[Cluster], forecast: Forecast, consumers: Groups
) -> Difference:
    now_ms = inspection.now_ms
    remote = remote_difference(clusters, forecast, now_ms)
    changed = [(p, plan) for p, plan in forecast.schedules if p.config.is_supposed]
    before: dict[tuple[str, int], int] = {}
    spared = []
    for partition, plan in changed:
        after = {verdict.segment.base_offset: verdict.due_at_ms for verdict in plan.taken}
        for segment, _, due_at_ms in schedule(_actual(partition), now_ms).taken:
            before[partition.path, segment.base_offset] = due_at_ms
            if after.get(segment.base_offset, due_at_ms + 1) > due_at_ms:
                spared.append(segment.size_bytes)

    def is_sooner(deletion: Deletion) -> bool:
        config, key = deletion.partition.config, (deletion.partition.path, deletion.segment.base_offset)
        return config.is_supposed and deletion.due_at_ms < before.get(key, deletion.due_at_ms + 1)

    sooner = list(filter(is_sooner, forecast.deletions))
    freed = [deletion for deletion in sooner if deletion.due_at_ms == now_ms]
    readers, hurt = by_partition(consumers.positions), Counter[str]()
    for partition, _ in changed:
        own = [
            p
            for p in readers[partition.cluster_id, partition.topic, partition.partition]
            if p.replica and p.replica.path == partition.path
        ]
        start, new_start = remote.log_starts.get(partition.path, (0, 0))
        if partition.path not in remote.log_starts or not partition.config.actual.uploads:
            start = max(start, _start_after_check(_actual(partition), now_ms))
        if partition.path not in remote.log_starts or not partition.config.uploads:
            new_start = max(new_start, _start_after_check(partition, now_ms))
        hurt += victims_of(own, start, new_start)
    remote_sooner = {(d.partition.path, d.base_offset) for d in (*remote.deleted, *remote.earlier)}
    hurried = {
        position.group
        for position in consumers.positions
        if (position.deletion and is_sooner(position.deletion))
        or _is_remote_loss_sooner(position)
        or ((loss := position.remote_deletion) and (loss.partition.path, loss.base_offset) in remote_sooner)
    }
    return Difference(
        freed=freed,
        earlier=sooner[len(freed) :],
        spared_segments=len(spared),
        spared_bytes=sum(spared),
        victims=[Victim(*entry) for entry in hurt.most_common()],
        hurried=sorted(hurried - set(hurt)),
        remote=remote,
        coverage=consumers.coverage,
        share_coverage=consumers.share_coverage,
        unseen=consumers.unseen_groups + consumers.unseen_input,
    )
