"""Tells a group that keeps up from one that has stopped, or is stuck."""

from dataclasses import replace

from logparse.features.groups.positions import Position
from logparse.system_topics.commits import Membership
from logparse.units import MINUTE

_MOST_DELAY_MS = 5 * MINUTE
"""The default of max.poll.interval.ms: the longest that a working consumer may take for one poll."""
_CLOCK_SKEW_MS = MINUTE
_LEAST_MARGIN = 10
"""A group that keeps up has more than so many times its delay left before retention reaches it."""


def with_progress(
    position: Position, group: Membership, committed_at_ms: int | None, now_ms: int
) -> Position:
    """Sets `is_keeping_up`. For a group that is running and has unread records, this reads one batch."""
    is_subscribed = position.members and group.subscribes_to(position.topic)
    is_running = is_subscribed or _commits_without_joining(group, committed_at_ms, now_ms)
    if is_running and _is_close_behind(position, now_ms):
        return replace(position, is_keeping_up=True)
    return position


def _commits_without_joining(group: Membership, committed_at_ms: int | None, now_ms: int) -> bool:
    """A consumer that assigns its own partitions is no member. Only its commits show that it runs."""
    if committed_at_ms is None or group.members or group.has_new_protocol:
        return False
    is_after_last_member = committed_at_ms > (group.empty_since_ms or 0)
    return is_after_last_member and -_CLOCK_SKEW_MS <= now_ms - committed_at_ms <= _MOST_DELAY_MS


def _is_close_behind(position: Position, now_ms: int) -> bool:
    """A recent commit would show nothing, because a stuck consumer goes on committing the same offset."""
    status, deadline_ms = position.status, position.deadline_ms
    if status == "caught-up":
        return True
    if not position.replica or position.reads_remotely or status not in ("at-risk", "safe"):
        return False
    written_ms = position.replica.evidence.written_at_ms(position.first_unread)
    if written_ms is None:
        return False
    delay_ms = now_ms - written_ms
    if not -_CLOCK_SKEW_MS <= delay_ms <= _MOST_DELAY_MS:
        return False
    return deadline_ms is None or deadline_ms - now_ms > _LEAST_MARGIN * max(0, delay_ms)
