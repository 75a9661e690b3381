"""Notices when a running broker does not do what its settings, as we know them, call for."""

from dataclasses import replace
from itertools import takewhile

from logparse.broker.model import Broker, Partition
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.rules.retention import BY_LOG_START, Schedule, Verdict, policy_of, schedule
from logparse.units import MINUTE, format_duration


def patience_ms(partition: Partition) -> int:
    """In so long a time, a running broker makes several checks."""
    config = partition.config
    return 3 * policy_of(config).period_ms + config.number("log.initial.task.delay.ms") + MINUTE


def passed_over(partition: Partition, then_ms: int) -> Verdict | None:
    """The first segment, if a limit already called for it at this earlier instant."""
    live = partition.live_segments
    mtimes = [*takewhile(lambda mtime_ms: mtime_ms <= then_ms, live.column("mtime_ms"))]
    written = live if partition.mtimes_were_reset else live[: len(mtimes)]
    earlier = replace(partition, config=partition.config.actual, segments=written)
    first = next(iter(schedule(earlier, then_ms).taken), None)
    return first if first and first.due_at_ms == then_ms and first.reason != BY_LOG_START else None


def find_overdue(broker: Broker, partition: Partition, plan: Schedule, now_ms: int) -> Finding | None:
    """A finding if the broker has had several checks in which to take the first segment."""
    if not broker.is_running or broker.mtimes_were_reset or not broker.last_checkpoint_ms:
        return None
    if not plan.taken or plan.taken.dates_ms[0] > now_ms:
        return None
    waited_ms = patience_ms(partition)
    then_ms = broker.seen_running_at_ms(now_ms) - waited_ms
    if broker.unchanged_since_ms(partition.topic) > then_ms or not (first := passed_over(partition, then_ms)):
        return None
    suspect = f"Either the {first.reason} that we know is not in force, or retention is failing."
    message = (
        f"Segment {first.segment.base_offset} has been due for over {format_duration(waited_ms)} on a"
        f" running broker. {'Its upload may be stuck.' if partition.config.uploads else suspect}"
    )
    return Finding(Code.OVERDUE, "warning", message, partition.path)
