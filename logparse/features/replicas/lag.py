"""Tells a follower that lags from one that was only read before its next fetch."""

from logparse.broker.model import Partition
from logparse.cluster.model import Cluster
from logparse.logdir.names import HIGH_WATERMARKS
from logparse.units import SECOND

_MOST_LAG_MS = 30 * SECOND
"""The default of replica.lag.time.max.ms, for which a follower may trail and still be in sync."""


def is_lagging(cluster: Cluster, copy: Partition, best: Partition) -> bool:
    if copy.log_end_offset >= best.log_end_offset:
        return False
    follower, leader, assignment = cluster.broker_of(copy), cluster.broker_of(best), copy.assignment
    if not follower.is_running:
        return True
    if assignment and copy.broker_id not in assignment.isr:
        return copy.broker_id not in assignment.adding
    since_ms = (follower.last_checkpoint_ms or 0) - _MOST_LAG_MS
    # With no ISR to go by, a follower that has just died shows only in its checkpoints.
    if not assignment and since_ms < (leader.last_checkpoint_ms or 0) - 2 * _MOST_LAG_MS:
        return True
    if (best.evidence.written_at_ms(copy.log_end_offset) or 0) >= since_ms:
        return False
    # A producer may stamp its records with any time, but the file's time is the broker's.
    segment = next((s for s in best.live_segments if s.end_offset > copy.log_end_offset), None)
    if not segment or segment.mtime_ms < since_ms:
        return True
    watermark = leader.log_dir_of(best).checkpointed(HIGH_WATERMARKS, best.topic, best.partition)
    return watermark is None or watermark > copy.log_end_offset
