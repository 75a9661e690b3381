"""Every metric. docs/metrics.md is generated from this."""

from collections.abc import Callable
from operator import add
from typing import NamedTuple

PREFIX = "kafka_segments_"
_CLUSTER = ("cluster_id",)
_BROKER = *_CLUSTER, "broker"
_GROUP = *_CLUSTER, "group", "group_type", "topic"


class Gauge(NamedTuple):
    combine: Callable[[float, float], float]
    """Combines two samples with the same labels, such as two partitions of a topic."""
    labels: tuple[str, ...]
    help: str


GAUGES = {
    "next_deletion_timestamp_seconds": Gauge(
        min, (*_BROKER, "topic", "basis"), "When retention next deletes a segment."
    ),
    "expected_deletion_timestamp_seconds": Gauge(
        min, (*_BROKER, "topic"), "The check that makes that deletion, if it is known."
    ),
    "next_remote_deletion_timestamp_seconds": Gauge(
        min, (*_CLUSTER, "topic"), "When retention next deletes a remote segment."
    ),
    "remote_due_bytes": Gauge(add, (*_CLUSTER, "topic"), "Remote data that the next remote check deletes."),
    "remote_unseen_partitions": Gauge(
        add, (*_CLUSTER, "topic"), "Tiered partitions whose remote segments this scan did not see."
    ),
    "disk_bytes": Gauge(
        add, (*_BROKER, "class"), "Allocated bytes under the log dirs, by the classes of `segments explain`."
    ),
    "topic_disk_bytes": Gauge(add, (*_BROKER, "topic"), "Allocated bytes in a topic's folders."),
    "write_bytes_per_second": Gauge(
        add, (*_BROKER, "topic"), "The recent rate at which a broker's copies of a topic grow."
    ),
    "due_bytes": Gauge(add, (*_BROKER, "topic"), "Data that the next retention check deletes."),
    "held_bytes": Gauge(add, (*_BROKER, "topic"), "Data that has expired but cannot be deleted."),
    "leftover_bytes": Gauge(
        add, (*_BROKER, "topic"), "Allocated bytes in .deleted files, and -delete and -stray folders."
    ),
    "partitions": Gauge(
        add, (*_BROKER, "topic", "cause"), "Partitions, by why their oldest data is still there."
    ),
    "assumed_partitions": Gauge(add, (*_BROKER, "topic"), "Partitions whose retention settings are assumed."),
    "stuck_cleanings": Gauge(
        add,
        (*_BROKER, "topic", "cause"),
        "Partitions whose compaction a hanging transaction, or a dead or disabled cleaner, blocks.",
    ),
    "log_start_offset": Gauge(
        max, (*_BROKER, "topic"), "The first offset that can be read. Only with --by-partition."
    ),
    "next_log_start_offset": Gauge(
        max, (*_BROKER, "topic"), "The log start after the next scheduled deletion. Only with --by-partition."
    ),
    "volume_free_bytes": Gauge(min, (*_BROKER, "log_dir"), "Free space on a log dir's volume."),
    "volume_full_timestamp_seconds": Gauge(
        min, (*_BROKER, "log_dir"), "Estimate of when the volume is full, if within a year."
    ),
    "broker_running": Gauge(max, _BROKER, "1 if the files show a running broker."),
    "group_lost_offsets": Gauge(add, _GROUP, "Offsets between a group's commit and the log start."),
    "group_loss_timestamp_seconds": Gauge(
        min,
        (*_GROUP, "basis"),
        "When retention, local or remote, first deletes an offset that a group has not read.",
    ),
    "group_expected_loss_timestamp_seconds": Gauge(
        min, _GROUP, "The leader's check that makes that deletion, if it is known."
    ),
    "group_commit_expiry_timestamp_seconds": Gauge(
        min, _GROUP, "When a commit expires, unless the group commits again."
    ),
    "group_unknown_positions": Gauge(
        add, _GROUP, "Committed offsets that cannot be checked from these log dirs."
    ),
    "group_committed_offset": Gauge(max, _GROUP, "A group's committed offset. Only with --by-partition."),
    "group_lag_offsets": Gauge(add, _GROUP, "Offsets between a group's commit and the high watermark."),
    "offsets_partitions": Gauge(max, _CLUSTER, "Partitions that __consumer_offsets has."),
    "offsets_partitions_seen": Gauge(
        max, _CLUSTER, "Partitions of __consumer_offsets that this scan read whole."
    ),
    "offsets_partition_seen": Gauge(
        max, (*_CLUSTER, "partition"), "1 for each partition of __consumer_offsets that this scan read whole."
    ),
    "share_state_partitions": Gauge(max, _CLUSTER, "Partitions that __share_group_state has, if it exists."),
    "share_state_partition_seen": Gauge(
        max,
        (*_CLUSTER, "partition"),
        "1 for each partition of __share_group_state that this scan read whole.",
    ),
    "replica_sets": Gauge(
        add, (*_CLUSTER, "topic", "status"), "Partitions, by how the copies that were read compare."
    ),
    "under_replicated_partitions": Gauge(
        add, (*_CLUSTER, "topic"), "Partitions that have a replica outside the ISR."
    ),
    "replica_would_lose_offsets": Gauge(
        add,
        (*_BROKER, "topic"),
        "Offsets that a broker drops when it rejoins. Absent if only one copy was read.",
    ),
    "leaders": Gauge(add, (*_BROKER, "log_dir"), "Partitions that a broker leads from a log dir."),
    "last_event_timestamp_seconds": Gauge(
        max, (*_CLUSTER, "kind"), "When the metadata log last recorded an event of this kind."
    ),
    "findings": Gauge(add, ("severity", "code"), "Findings of this scan."),
    "scan_duration_seconds": Gauge(max, (), "How long this scan took."),
    "last_success_timestamp_seconds": Gauge(
        max, (), "When this scan ended, by the clock and whatever --now says."
    ),
}
