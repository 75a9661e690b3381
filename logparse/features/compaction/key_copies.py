"""Where a key still is."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from logparse.broker.model import Partition
from logparse.findings.model import Finding
from logparse.logdir.model import Segment
from logparse.rules.retention import KeptCause

Cause = Literal[
    # It goes, and has a date.
    "cleaning",
    "retention",
    "deleted-file",
    "deleted-folder",
    # In a compacted log, it stays at least until there are more writes.
    "current-value",
    "no-cleaning-due",
    "needs-roll",
    "later-cleaning",
    "tombstone",
    "behind-cleaner",
    # It would have a date, but nothing can be promised.
    "cleaning-first",
    "cleaner-stuck",
    "damaged-batch",
    "damaged-log",
    "unused-log-dir",
    # It is in a file or a folder that neither retention nor the cleaner looks at.
    "cleaner-file",
    "future-folder",
    "stray-folder",
    KeptCause,
]


class Fate(NamedTuple):
    cause: Cause
    removed_by_ms: int | None = None
    """When it is off the disk at the latest, if its broker runs and nothing more is written."""
    removable_at_ms: int | None = None
    """For a tombstone, the instant from which a cleaning drops it."""
    settled_by: str | None = None
    """If this rests on an assumed setting, the flag that would settle it."""


class KeyCopy(NamedTuple):
    """One record in one file. Its value is never kept, so it cannot be shown."""

    partition: Partition
    segment: Segment
    offset: int
    timestamp_ms: int
    kind: Literal["value", "tombstone", "aborted"]
    fate: Fate

    @property
    def path(self) -> str:
        return f"{self.partition.path}/{self.segment.file}"

    @property
    def is_leftover(self) -> bool:
        return self.partition.state != "live" or not self.segment.is_live


@dataclass(frozen=True)
class KeyCopies:
    copies: list[KeyCopy]
    searched_partitions: int
    unseen: list[str]
    """A sentence for each kind of place that may hold more copies. Each rules out an all-clear."""
    findings: list[Finding]

    @property
    def gone_by_ms(self) -> int | None:
        """When the last of these copies goes. None if there is none, or if one has no date."""
        dates = [copy.fate.removed_by_ms for copy in self.copies if copy.fate.removed_by_ms is not None]
        return max(dates) if dates and len(dates) == len(self.copies) else None
