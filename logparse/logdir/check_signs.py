"""The signs of whether a broker runs, and when its retention checks do. A capture keeps them."""

from typing import Literal, NamedTuple

StartSource = Literal["metadata-log", "meta.properties", "broker-log"]


class Start(NamedTuple):
    """The running broker finished loading its logs between these two instants."""

    earliest_ms: int
    latest_ms: int
    source: StartSource


class CheckSigns(NamedTuple):
    start: Start | None = None
    start_witness: StartSource | None = None
    """Another source that agrees with `start`."""
    log_starts_written_ms: tuple[int, ...] = ()
    """The mtime of log-start-offset-checkpoint in each log dir."""
    was_folder_deleted: bool = False
    """Whether the deletion of a partition's folder may have written that checkpoint last."""
    watermarks_written_ms: int | None = None
    deletions_ms: tuple[int, ...] = ()
    """When retention last deleted from each of some partitions, since the start. Oldest first."""
    are_deletions_logged: bool = False
    """Whether the broker's log gave some of those."""
    blur_ms: int = 0
    """How far off a file time may be, because a copy has kept only whole seconds."""


class Pulse(NamedTuple):
    """What only a broker's own disk and machine show of whether it runs."""

    silent_ms: int
    """For how long it has written nothing."""
    has_process: bool
