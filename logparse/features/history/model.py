"""The events of a history."""

from dataclasses import dataclass, replace
from typing import Literal

from logparse.findings.model import Finding

EventKind = Literal[
    "config",
    "topic-created",
    "topic-deleted",
    "partitions-added",
    "leader",
    "unclean-election",
    "isr",
    "reassignment",
    "broker-started",
    "broker-unfenced",
    "broker-shutting-down",
    "broker-fenced",
    "broker-unregistered",
    "segment-deleted",
    "records-deleted",
    "commit-skip",
    "truncated",
    "cleaner-died",
    "uncleanable",
    "log-dir-failed",
    "broker-failed",
]
EventSource = Literal["files", "broker-log"]


@dataclass(frozen=True)
class Event:
    """One thing that happened, however many brokers hold a trace of it."""

    at_ms: int
    kind: EventKind
    message: str
    topic: str | None = None
    partition: int | None = None
    broker_id: int | None = None
    group: str | None = None
    key: str | None = None
    old: str | None = None
    new: str | None = None
    offsets: range | None = None
    """Those that were deleted or skipped."""
    is_exact: bool = True
    """False if it happened at or before `at_ms`. Files keep only the time of their last change."""
    is_loss: bool = False
    """Whether it cost data that someone still wanted, or may have."""
    cause_at_ms: int | None = None
    """The time of the event that led to this one."""
    source: EventSource = "files"


@dataclass(frozen=True)
class History:
    """One timeline from the metadata log, the offsets log and the files."""

    events: list[Event]
    """Oldest first."""
    metadata_since_ms: int | None
    commits_since_ms: int | None
    findings: list[Finding]

    @property
    def since_ms(self) -> int | None:
        """How far back the evidence reaches. Without a metadata log, that is as far as any trace."""
        traces = filter(None, [self.commits_since_ms, *(event.at_ms for event in self.events[:1])])
        return self.metadata_since_ms or min(traces, default=None)

    def between(self, since_ms: int | None, until_ms: int | None) -> "History":
        """Both ends are inclusive."""
        after = [event for event in self.events if since_ms is None or event.at_ms >= since_ms]
        return replace(self, events=[event for event in after if until_ms is None or event.at_ms <= until_ms])
