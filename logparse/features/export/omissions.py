"""What an export leaves out that no gap can show: whole partitions, whole topics, and deleted records."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase

from logparse.broker.model import Inspection, partition_name
from logparse.cluster.model import Cluster, find_clusters
from logparse.features.export.model import Omissions, OutputLog, Selection
from logparse.features.export.outputs import KAFKAS_TOPICS
from logparse.logdir.names import PartitionName
from logparse.records.model import Log
from logparse.system_topics.metadata import newest_image

_MOST_PARTITIONS = 10_000
"""A copy named after its date, such as orders-20260101, only seems to have millions before it."""


def find_omissions(
    inspection: Inspection,
    selection: Selection,
    outputs: Sequence[OutputLog],
    globs: Collection[str],
    unlisted: list[str],
) -> Omissions:
    """`globs` are the values of --topic."""
    logs = [output.merged.log for output in outputs]
    absent = set(_iter_absent(inspection, logs, selection.broker_id))
    uncounted = set()
    for directory, kin in _without_a_count(outputs).items():
        topic, numbers = kin[0].topic, {log.partition for log in kin}
        lower = set(range(max(numbers))) - numbers if max(numbers) < _MOST_PARTITIONS else set()
        if selection.broker_id is None:
            absent |= {(directory, number) for number in lower if _is_asked_for(inspection, topic, number)}
        if _is_asked_for(inspection, topic, max(numbers) + 1):
            uncounted.add(directory)
    known = {log.topic for log in logs} | {topic for topic, _ in absent}
    return Omissions(
        absent_partitions=[partition_name(*each) for each in sorted(absent)],
        uncounted_topics=sorted(uncounted),
        idle_globs=[glob for glob in globs if not any(fnmatchcase(topic, glob) for topic in known)],
        deleted_topics=[] if selection.include_deleted else deleted_topics(inspection, logs),
        trimmed_topics=sorted({log.topic for log in logs if has_older_records(log, selection)}),
        unlisted_files=unlisted,
    )


def deleted_topics(inspection: Inspection, exported: Sequence[Log]) -> list[str]:
    """Those with a -delete, -stray or kept folder that is not merely one more copy of an exported log."""
    ids = {(log.topic, log.partition, log.topic_id) for log in exported if log.topic_id}
    paths = {copy.partition.path for log in exported for copy in log.copies}
    return sorted(
        {
            partition.topic
            for partition in inspection.partitions
            if (partition.state == "delete" or partition.is_stray or partition.is_kept)
            and partition.topic not in KAFKAS_TOPICS
            and partition.path not in paths
            and (partition.topic, partition.partition, partition.topic_id) not in ids
        }
    )


def _is_asked_for(inspection: Inspection, topic: str, number: int) -> bool:
    return inspection.selects(PartitionName(topic, number, "live"))


def _iter_absent(
    inspection: Inspection, logs: Sequence[Log], broker_id: int | None
) -> Iterator[tuple[str, int]]:
    """The partitions that were asked for, and are only on brokers which were not given."""
    listed = (log for log in logs if log.is_current or (log.at_deletion and not log.best.broker.metadata))
    given = {(log.cluster_id, log.topic, log.partition) for log in listed}
    unwanted = set(KAFKAS_TOPICS) - {log.topic for log in logs}
    for cluster in find_clusters(inspection):
        for topic, number, replicas in _iter_assigned(inspection, cluster):
            is_wanted = topic not in unwanted and (broker_id is None or broker_id in replicas)
            is_given = (cluster.id, topic, number) in given
            if is_wanted and not is_given and _is_asked_for(inspection, topic, number):
                yield topic, number


def _iter_assigned(inspection: Inspection, cluster: Cluster) -> Iterator[tuple[str, int, Sequence[int]]]:
    """Each partition with its replicas, from the metadata or else from --topic-config."""
    metadata = newest_image(broker.metadata for broker in cluster.brokers)
    if metadata:
        for topic in metadata.topic_ids:
            for number in metadata.partition_numbers(topic):
                assignment = metadata.assignment(topic, number)
                yield topic, number, assignment.replicas if assignment else ()
    elif topic_file := inspection.origin.topic_file:
        yield from ((*name, listed.replicas) for name, listed in topic_file.assignments.items())


def _without_a_count(outputs: Sequence[OutputLog]) -> dict[str, list[Log]]:
    """By directory, the logs of the topics that no metadata lists: deleted ones, or ZooKeeper's."""
    found: defaultdict[str, list[Log]] = defaultdict(list)
    for output in outputs:
        log = output.merged.log
        is_listed = log.is_current and (log.best.broker.metadata or log.best.partition.assignment)
        if log.partition >= 0 and not is_listed and not output.is_diverged_tail:
            found[output.directory].append(log)
    return found


def has_older_records(log: Log, selection: Selection) -> bool:
    """Whether --include-deleted would add records below the log start."""
    start = log.best.partition.log_start_offset
    if selection.include_deleted or log.best.partition.focus or selection.records.from_offset >= start:
        return False
    segments = (segment for copy in log.copies for segment in copy.partition.segments)
    return any(segment.base_offset < start and segment.size_bytes for segment in segments)
