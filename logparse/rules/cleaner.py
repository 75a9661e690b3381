"""When the log cleaner comes to a partition (LogCleanerManager.grabFilthiestCompactedLog)."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from itertools import accumulate
from typing import TYPE_CHECKING, Literal

from logparse.broker.model import Broker, Partition
from logparse.logdir.evidence import if_available
from logparse.logdir.names import CLEANER_OFFSETS
from logparse.logdir.segment_list import Segments
from logparse.rules.retention import schedule
from logparse.segment.scan import OpenTransaction
from logparse.units import HOUR, LAST_DATE_MS

if TYPE_CHECKING:
    from logparse.advice.model import Advice

CleaningCause = Literal[
    # A cleaning comes, and has a date.
    "due",
    "cleaner-seems-dead",
    "passed-over",
    "max-compaction-lag",
    "retention",
    # This one has a date unless a timestamp lies in the far future.
    "min-compaction-lag",
    # No cleaning comes.
    "clean",
    "dirty-ratio",
    "active-segment",
    "open-transaction",
    "hanging-transaction",  # `next_cleaning` cannot tell this from an open one; the coordinator can
    "orphan",
    "high-watermark",
    "partition-moving",
    "cleaner-disabled",
    "cleaner-died",  # only the broker's log shows this and the next
    "uncleanable",
]
_STUCK: tuple[CleaningCause, ...] = (
    "hanging-transaction",
    "cleaner-seems-dead",
    "passed-over",
    "cleaner-disabled",
    "cleaner-died",
    "uncleanable",
)


@dataclass(frozen=True)
class Cleaning:
    """The next cleaning of one partition, or the reason why none comes."""

    broker: Broker
    partition: Partition
    first_dirty_offset: int
    start_offset: int
    """Retention takes the segments below this before the cleaning comes."""
    end_offset: int
    """The first offset that the next cleaning cannot touch; if none is coming, that one now could not."""
    clean_bytes: int
    dirty_bytes: int
    uncleanable_bytes: int
    due_at_ms: int | None
    cause: CleaningCause
    transaction: OpenTransaction | None
    """The one that keeps closed segments from the cleaner."""
    advice: "Advice | None" = None

    @property
    def is_stuck(self) -> bool:
        """Whether it needs an operator. A transaction has advice only if it is, or may be, hanging."""
        return self.cause in _STUCK or (self.transaction is not None and self.advice is not None)

    @property
    def dirty_ratio(self) -> float:
        return _ratio(self.clean_bytes, self.dirty_bytes)

    @property
    def latest_at_ms(self) -> int | None:
        backoff_ms = self.partition.config.number("log.cleaner.backoff.ms")
        sleeps = 2 if self.cause == "retention" else 1  # one round deletes, and only the next cleans
        return None if self.due_at_ms is None else self.due_at_ms + sleeps * backoff_ms


def _ratio(clean_bytes: int, dirty_bytes: int) -> float:
    return dirty_bytes / (clean_bytes + dirty_bytes) if dirty_bytes else 0.0


class _Log:
    """A partition as the cleaner measures it, now or later. Segments are counted by their index."""

    def __init__(self, partition: Partition, first_dirty: int, now_ms: int) -> None:
        self.segments = segments = partition.live_segments
        bases = segments.column("base_offset")
        self._sizes = [0, *accumulate(segments.column("size_bytes"))]
        self._clean_end = bisect_left(bases, first_dirty)
        self.first_dirty = max(0, bisect_right(bases, first_dirty) - 1)
        watermark = (
            partition.high_watermark
            if partition.release.cleaner_stops_at_high_watermark
            else partition.log_end_offset
        )
        stable = min([watermark, *(t.first_offset for t in partition.open_transactions)])
        self.stable_end = max(0, bisect_right(bases, max(stable, first_dirty)) - 1)
        # The cleaner's loop cleans first, so a deletion changes the ratio only from the next round.
        self.gone_at_ms = [due_at_ms + 1 for due_at_ms in schedule(partition, now_ms).taken.dates_ms]
        lag_ms = partition.config.number("min.compaction.lag.ms")
        ages = segments.column("largest_timestamp_ms")[: self.stable_end]
        ripe = [newest_ms + lag_ms if lag_ms else 0 for newest_ms in ages]
        # A young segment shields those after it, until it is old enough or gone.
        ripe[: len(self.gone_at_ms)] = map(min, ripe, self.gone_at_ms)
        self.ripe_at_ms = list(accumulate(ripe[self.first_dirty :], max))
        self.forced_at_ms = _forced_at_ms(partition, segments[self.first_dirty : -1])

    def start_at(self, instant_ms: int) -> int:
        return bisect_right(self.gone_at_ms, instant_ms)

    def is_forced_at(self, instant_ms: int) -> bool:
        oldest = max(0, self.start_at(instant_ms) - self.first_dirty)
        return oldest < len(self.forced_at_ms) and self.forced_at_ms[oldest] <= instant_ms

    def end_at(self, instant_ms: int) -> int:
        return self.first_dirty + bisect_right(self.ripe_at_ms, instant_ms)

    def bytes_at(self, instant_ms: int) -> tuple[int, int]:
        """Clean, and cleanable."""
        gone = self.start_at(instant_ms)
        return self.between(gone, self._clean_end), self.between(
            max(gone, self.first_dirty), self.end_at(instant_ms)
        )

    def between(self, start: int, end: int) -> int:
        return max(0, self._sizes[end] - self._sizes[start])


def next_cleaning(broker: Broker, partition: Partition, now_ms: int) -> Cleaning:
    config = partition.config
    log_dir = broker.log_dir_of(partition)
    first_dirty = log_dir.checkpointed(CLEANER_OFFSETS, partition.topic, partition.partition)
    if first_dirty is None or not partition.log_start_offset <= first_dirty <= partition.log_end_offset:
        first_dirty = partition.log_start_offset
    log = _Log(partition, first_dirty, now_ms)

    def is_eligible(instant_ms: int) -> bool:
        clean, dirty = log.bytes_at(instant_ms)
        is_filthy = _ratio(clean, dirty) > float(config["min.cleanable.dirty.ratio"].value)
        return is_filthy or (dirty > 0 and log.is_forced_at(instant_ms))

    changes = {now_ms, *log.forced_at_ms, *log.ripe_at_ms, *log.gone_at_ms}
    instants = sorted(at_ms for at_ms in changes if now_ms <= at_ms <= LAST_DATE_MS)
    fault = broker.cleaner_faults.stopping(partition)
    is_paused = fault is not None or partition.is_moving or not partition.is_current or not config.has_cleaner
    due_at_ms = None if is_paused else next(filter(is_eligible, instants), None)
    is_capped = log.stable_end < len(log.segments) - 1
    opened = partition.open_transactions
    transaction = (
        opened[0] if is_capped and opened and opened[0].first_offset < partition.high_watermark else None
    )
    clean_bytes, dirty_bytes = log.bytes_at(now_ms)

    cause: CleaningCause
    if due_at_ms == now_ms:
        ready_since_ms = _ready_since_ms(broker, partition, log, now_ms)
        checkpoint = log_dir.checkpoints.get(CLEANER_OFFSETS)
        if ready_since_ms is None or not is_eligible(ready_since_ms):
            cause = "due"
        elif checkpoint and checkpoint.mtime_ms >= ready_since_ms:
            cause = "passed-over"  # after an error the cleaner marks a log uncleanable, in memory only
        else:
            cause = "cleaner-seems-dead"
    elif due_at_ms in log.gone_at_ms:
        cause = "retention"
    elif due_at_ms is not None:
        cause = "max-compaction-lag" if due_at_ms in log.forced_at_ms else "min-compaction-lag"
    elif not partition.is_current:
        cause = "orphan"
    elif fault:
        cause = "cleaner-died" if fault.kind == "cleaner-died" else "uncleanable"
    elif is_paused:
        cause = "partition-moving" if config.has_cleaner else "cleaner-disabled"
    elif transaction:
        cause = "open-transaction"
    elif is_capped:
        cause = "high-watermark"
    elif log.ripe_at_ms and log.ripe_at_ms[-1] > LAST_DATE_MS:
        cause = "min-compaction-lag"
    elif log.between(log.first_dirty, log.stable_end):
        cause = "dirty-ratio"
    else:
        cause = "active-segment" if log.segments[-1].size_bytes else "clean"
    return Cleaning(
        broker=broker,
        partition=partition,
        first_dirty_offset=first_dirty,
        start_offset=log.segments[log.start_at(due_at_ms or now_ms)].base_offset,
        end_offset=log.segments[log.end_at(due_at_ms or now_ms)].base_offset,
        clean_bytes=clean_bytes,
        dirty_bytes=dirty_bytes,
        uncleanable_bytes=log.between(log.end_at(now_ms), len(log.segments)),
        due_at_ms=due_at_ms,
        cause=cause,
        transaction=transaction,
    )


def _forced_at_ms(partition: Partition, dirty: Segments) -> list[int]:
    """When max.compaction.lag.ms overrides the ratio, were each of these the oldest that is left."""
    lag_ms = partition.config.number("max.compaction.lag.ms")
    if lag_ms >= LAST_DATE_MS:
        return []
    firsts = (if_available(partition.evidence.first_timestamp_ms(segment)) for segment in reversed(dirty))
    stamps = (first_ms or LAST_DATE_MS for first_ms in firsts)
    return [stamp + lag_ms + 1 for stamp in accumulate(stamps, min)][::-1]


def _ready_since_ms(broker: Broker, partition: Partition, log: _Log, now_ms: int) -> int | None:
    """An instant long ago, if these segments have been waiting for a running cleaner since then."""
    if not broker.is_running or broker.mtimes_were_reset or partition.config.is_supposed:
        return None
    patience_ms = max(HOUR, 10 * partition.config.number("log.cleaner.backoff.ms"))
    long_ago_ms = broker.seen_running_at_ms(now_ms) - patience_ms
    # A segment was closed by the time that its successor was last written.
    mtimes = log.segments.column("mtime_ms")
    closed = [i for i in range(log.first_dirty, log.stable_end) if mtimes[i + 1] < long_ago_ms]
    was_filthy = _ratio(log.bytes_at(now_ms)[0], sum(log.between(i, i + 1) for i in closed)) > float(
        partition.config["min.cleanable.dirty.ratio"].value
    )
    is_quiet = broker.unchanged_since_ms(partition.topic) < long_ago_ms
    return (
        long_ago_ms if is_quiet and (was_filthy or len(closed) == log.stable_end - log.first_dirty) else None
    )
