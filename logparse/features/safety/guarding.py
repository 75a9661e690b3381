"""The guards that several actions share."""

from collections.abc import Iterator
from contextlib import suppress

from logparse.advice import guards
from logparse.broker.model import Partition
from logparse.cluster.model import Cluster
from logparse.logdir.marks import files_mark, run_mark
from logparse.logdir.model import LogDir

_UNREAD = "unread"
"""No files have this mark, so a command that holds it refuses to run."""


def still_stopped(log_dir: LogDir) -> guards.Stopped:
    with suppress(OSError):  # the inspection has reported it
        if log_dir.is_local:
            return guards.Stopped(log_dir.path, run_mark(log_dir.path))
    return guards.Stopped(log_dir.path, _UNREAD)


def unchanged(partition: Partition, pattern: str = "*.log") -> guards.Unchanged:
    if not partition.evidence.is_local:
        return guards.Unchanged(partition.path, pattern, _UNREAD)
    return unchanged_at(partition.path, pattern)


def unchanged_at(path: str, pattern: str = "*") -> guards.Unchanged:
    """For any folder on this machine."""
    with suppress(OSError):
        return guards.Unchanged(path, pattern, files_mark(path, pattern))
    return guards.Unchanged(path, pattern, _UNREAD)


def same_topic(cluster: Cluster, partition: Partition) -> guards.SameTopic:
    """Kafka 2.8 can give a topic an id, and write none to its folder."""
    file = cluster.broker_of(partition).topic_file
    listed_id = file.ids.get(partition.topic) if file else None
    return guards.SameTopic(partition.topic, _id_on_disk(cluster, partition) or listed_id)


def _id_on_disk(cluster: Cluster, partition: Partition) -> str | None:
    return partition.topic_id or (
        cluster.metadata.topic_ids.get(partition.topic) if cluster.metadata else None
    )


def own_value(partition: Partition, key: str) -> str | None:
    """None if the topic seems to take the broker's. It may be wrong, so a command has to test it."""
    setting = partition.config.actual[key]
    return setting.value if setting.source in ("topic-override", "topic-config-file") else None


def same_records(cluster: Cluster, partition: Partition, offset: int, now_ms: int) -> Iterator[guards.Guard]:
    """That the records below `offset` are those that were read. With no topic id, their times tell."""
    yield same_topic(cluster, partition)
    if _id_on_disk(cluster, partition) is None:
        below = (segment for segment in partition.live_segments if segment.base_offset < offset)
        newest_ms = max((segment.largest_timestamp_ms for segment in below), default=now_ms)
        has_newer = any(s.size_bytes and s.largest_timestamp_ms > newest_ms for s in partition.live_segments)
        yield guards.AllOlder(
            partition.topic, partition.partition, offset, newest_ms + 1, has_newer=has_newer
        )
        if newest_ms > now_ms:  # any other log's records would be older than that too
            yield guards.NotAllOlder(partition.topic, partition.partition, offset, now_ms + 1)
