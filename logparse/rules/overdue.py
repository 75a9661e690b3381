"""Notices when a running broker does not do what its settings, as we know them, call for."""

from dataclasses import replace
from itertools import takewhile

from logparse.broker.model import Broker, Partition
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.rules.retention import BY_LOG_START, Schedule, schedule
from logparse.units import MINUTE, format_duration


def find_overdue(broker: Broker, partition: Partition, plan: Schedule, now_ms: int) -> Finding | None:
    """A finding if the broker has had several checks in which to take the first segment."""
    if not broker.is_running or broker.mtimes_were_reset or not broker.last_checkpoint_ms:
        return None
    if not plan.taken or plan.taken[0].due_at_ms > now_ms:
        return None
    patience_ms = 3 * plan.policy.period_ms + partition.config.number("log.initial.task.delay.ms") + MINUTE
    then_ms = broker.seen_running_at_ms(now_ms) - patience_ms
    if broker.unchanged_since_ms(partition.topic) > then_ms:
        return None
    written = tuple(takewhile(lambda segment: segment.mtime_ms <= then_ms, partition.live_segments))
    earlier = replace(partition, config=partition.config.actual, segments=written)
    for segment, reason, due_at_ms in schedule(earlier, then_ms).taken[:1]:
        if due_at_ms == then_ms and reason != BY_LOG_START:
            suspect = f"Either the {reason} that we know is not in force, or retention is failing."
            message = (
                f"Segment {segment.base_offset} has been due for over {format_duration(patience_ms)} on a"
                f" running broker. {'Its upload may be stuck.' if partition.config.uploads else suspect}"
            )
            return Finding(Code.OVERDUE, "warning", message, partition.path)
    return None
