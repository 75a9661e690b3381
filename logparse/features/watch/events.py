"""What `watch` sees happen, and how that compares with the prediction."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from logparse.broker.model import Partition
from logparse.logdir.model import Segment
from logparse.rules.retention import RemoteReason
from logparse.system_topics.remote_log import RemoteSegment


class Period(NamedTuple):
    """A period of time."""

    start_ms: int
    end_ms: int


EventKind = Literal[
    "roll",
    "deleted",  # renamed to .deleted
    "compacted",  # replaced by the cleaner
    "removed",  # gone from the disk
    "overdue",  # its window has passed, and it is still there
    "remote-deleted",  # the leader has begun to delete it from remote storage
    "remote-overdue",
]
Outcome = Literal["hit", "miss", "unforeseen"]
"""A deletion is `unforeseen` if a write or a request since the last poll can account for it."""


@dataclass(frozen=True)
class SegmentEvent:
    """Something that happened to a segment."""

    kind: EventKind
    partition: Partition
    segment: Segment | RemoteSegment
    observed: Period
    """The two polls between which it happened."""
    reason: RemoteReason | None = None
    predicted: Period | None = None
    outcome: Outcome | None = None


def judge(predicted: Period, observed: Period, slack_ms: int) -> Outcome:
    is_early = observed.end_ms < predicted.start_ms - slack_ms
    is_late = observed.start_ms > predicted.end_ms + slack_ms
    return "miss" if is_early or is_late else "hit"
