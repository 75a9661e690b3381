"""What has already been deleted that may have matched a search."""

from logparse.cluster.model import Cluster
from logparse.features.history.model import Event, History

_DELETING_KINDS = "segment-deleted", "records-deleted", "topic-deleted", "unclean-election"


def find_deleted(history: History, clusters: list[Cluster], since_ms: int | None) -> list[Event]:
    """Newest first. A record can be deleted long after the end of a range of times, but not before it."""
    events = (event for event in history.between(since_ms, None).events if event.kind in _DELETING_KINDS)
    return [event for event in events if not _took_only_older(event, clusters, since_ms)][::-1]


def _took_only_older(event: Event, clusters: list[Cluster], since_ms: int | None) -> bool:
    """Whether the oldest record that is left is itself older than the range."""
    if since_ms is None or event.topic is None or event.partition is None or event.offsets is None:
        return False
    name = event.topic, event.partition
    logs = [cluster.best_replicas[name].partition for cluster in clusters if name in cluster.best_replicas]
    oldest = [log.evidence.written_at_ms(log.log_start_offset) for log in logs]
    return bool(oldest) and all(at_ms is not None and 0 <= at_ms < since_ms for at_ms in oldest)
