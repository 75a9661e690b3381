"""The retention.ms to give back to a topic. Its present value may be one that an earlier plan left."""

from collections.abc import Iterable
from typing import NamedTuple

from logparse.broker.model import Partition
from logparse.cluster.model import Cluster
from logparse.rules.retention import BY_TIME
from logparse.system_topics.metadata import TOPIC
from logparse.units import DAY, format_duration

PASSING_MS = 3 * DAY
"""A lowering that has stood for longer than a weekend is taken to be meant."""


class Lasting(NamedTuple):
    present: str | None
    """The topic's own value. None, here and below, stands for taking the broker's."""
    value: str | None
    note: str | None = None
    """Why `value` is not the present one."""
    doubt: str | None = None


def most_lenient(limits: Iterable[str | None], inherited: str) -> str | None:
    """The value of retention.ms or retention.bytes that keeps most. None stands for `inherited`."""

    def reach(limit: str | None) -> float:
        number = (inherited if limit is None else limit).strip()
        return int(number) if number.isdecimal() else float("inf")

    return max(limits, key=reach)


def lasting_retention(cluster: Cluster, partition: Partition, now_ms: int) -> Lasting:
    """The longest that the topic has had of late: too long a one costs disk, but too short a one data."""
    topic, metadata = partition.topic, cluster.metadata
    present = metadata.configs.get((TOPIC, topic), {}).get(BY_TIME) if metadata else None
    if present is None:  # a plan's lowering is always a value of the topic's own
        return Lasting(None, None)
    since_ms = now_ms - PASSING_MS
    if not metadata or 0 < metadata.config_changed_ms.get((TOPIC, topic), 0) < since_ms:
        return Lasting(present, present)
    changes = [each for each in cluster.setting_changes.get((topic, BY_TIME), ()) if each.at_ms > since_ms]
    if not changes:
        return Lasting(present, present)
    inherited = cluster.broker_of(partition).config.actual[BY_TIME]
    earlier = [change.old for change in changes]
    changed = f"The {BY_TIME} of {topic} changed {format_duration(max(0, now_ms - changes[-1].at_ms))} ago"
    if not all(change.is_old_known for change in changes):
        return Lasting(present, present, doubt=f"{changed}, and the value to restore is no longer on disk.")
    if None in earlier and inherited.settled_by:
        doubt = f"{changed}, and the broker's value, which it had before, is assumed."
        return Lasting(present, present, doubt=f"{doubt} Give {inherited.settled_by}.")
    longest = most_lenient([present, *earlier], inherited.value)
    if longest == present:
        return Lasting(present, present)
    return Lasting(present, longest, f"{changed}, so the second command restores the longer one from before.")
