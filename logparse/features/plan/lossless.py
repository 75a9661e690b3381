"""The steps that lose nothing beyond what is gone already, or what retention takes anyway."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from logparse.broker.model import Broker, Partition
from logparse.cluster.disk_use import Usage
from logparse.cluster.model import Cluster, cluster_of
from logparse.config.keys import DEFAULTS
from logparse.features.explain.causes import Diagnosis, diagnose
from logparse.features.explain.dense_indexes import find_dense, padding_bytes
from logparse.features.explain.explanation import Explanation
from logparse.features.plan.steps import Step, newest_ms, sizes_of
from logparse.features.safety import leftovers, tuning
from logparse.features.safety.records import RecordAdvisor
from logparse.rules.retention import schedule
from logparse.rules.rolling import INDEX_BYTES, sufficient_index_bytes


def remove_leftovers(explanation: Explanation, usage: Usage, clusters: list[Cluster]) -> Iterator[Step]:
    """A running broker removes all but strays itself, and holds their files open until it does."""
    broker = usage.broker
    for partition, tally in usage.folders:
        is_by_hand = partition.evidence.is_local and not broker.is_running
        if tally.allocated["deleted"]:
            advice = leftovers.remove_deleted_files(broker, partition) if is_by_hand else None
            yield Step("deleted", partition, tally.apparent["deleted"], tally.allocated["deleted"], advice)
        if tally.allocated["delete-dirs"]:
            cluster = cluster_of(clusters, partition)
            advice = leftovers.remove_folder(cluster, broker, partition) if is_by_hand else None
            sizes = tally.apparent["delete-dirs"], tally.allocated["delete-dirs"]
            yield Step("delete-dir", partition, *sizes, advice)
    paths = {log_dir.path for log_dir in broker.log_dirs}
    for stray in explanation.strays:
        if stray.allocated_bytes and stray.partition.log_dir in paths:
            # In an archive it still counts, so that the plan shows what the broker's own disk would give.
            is_shown = stray.partition.evidence.is_local or leftovers.why_needed(stray.removal)
            advice = stray.removal if is_shown else None
            yield Step("stray-dir", stray.partition, stray.size_bytes, stray.allocated_bytes, advice)


def as_it_behaves(broker: Broker, diagnosis: Diagnosis, now_ms: int) -> Diagnosis:
    """Where retention is overdue, a plan must not count on it to delete anything."""
    if not diagnosis.overdue:
        return diagnosis
    unlimited = dict.fromkeys(
        ("retention.ms", "retention.bytes", "local.retention.ms", "local.retention.bytes"), -1
    )
    partition = replace(diagnosis.partition, config=diagnosis.partition.config.supposing(unlimited))
    return replace(diagnose(broker, partition, diagnosis.cleaning, now_ms), overdue=diagnosis.overdue)


def wait_for_retention(diagnosis: Diagnosis, advisor: RecordAdvisor) -> Iterator[Step]:
    partition, due = diagnosis.partition, diagnosis.due
    if not due:
        return
    step = Step("due", partition, *sizes_of(due), None)
    if not partition.config.uploads:
        lost = range(due[0].base_offset, max(partition.log_start_offset, due[-1].end_offset))
        victims = list(advisor.victims(partition, lost))
        step = replace(step, victims=victims, log_start_offset_after=lost.stop, newest_lost_ms=newest_ms(due))
    yield step


def drop_local_copies(diagnosis: Diagnosis, advisor: RecordAdvisor, now_ms: int) -> Iterator[Step]:
    """Of a tiered topic. No setting restarts an upload that is stuck."""
    partition = diagnosis.partition
    if partition.is_current and partition.config.uploads and not diagnosis.overdue:
        from logparse.rules.tiering import freeable, least_local_bytes

        size_bytes = least_local_bytes(partition)
        lowered = replace(partition, config=partition.config.supposing({"local.retention.bytes": size_bytes}))
        oversize = schedule(lowered, now_ms).due_by(now_ms)
        if freed := freeable(partition, oversize, diagnosis.uploads)[len(diagnosis.due) :]:
            advice = advisor.lower_local_retention(partition, size_bytes)
            yield Step("uploaded", partition, *sizes_of(freed), advice)


def shrink_indexes(cluster: Cluster, usages: Sequence[Usage]) -> Iterator[Step]:
    topics: dict[str, list[Partition]] = {}
    for partition in (p for usage in usages for p in find_dense(usage) if p.is_current):
        topics.setdefault(partition.topic, []).append(partition)
    for topic, dense in topics.items():
        index_bytes = _index_bytes_for(cluster, topic, dense)
        if index_bytes < dense[0].config.actual.number(INDEX_BYTES):
            advice = tuning.shrink_indexes(cluster, dense[0], index_bytes)
            for partition in dense:
                if freed_bytes := padding_bytes(partition, index_bytes):
                    yield Step("indexes", partition, freed_bytes, freed_bytes, advice)


def _index_bytes_for(cluster: Cluster, topic: str, dense: Sequence[Partition]) -> int:
    """It has to hold every segment. One that was not seen may date from the default segment.bytes."""
    copies = [copy for (name, _), held in cluster.copies.items() if name == topic for _, copy in held]
    sizes = [size for copy in (*copies, *dense) for size in copy.live_segments.column("size_bytes")]
    if not cluster.metadata or len({copy.partition for copy in copies}) < cluster.metadata.partition_count(
        topic
    ):
        sizes.append(int(DEFAULTS["segment.bytes"]))
    return max(sufficient_index_bytes(copy.config.actual, max(sizes)) for copy in (*copies, *dense))
