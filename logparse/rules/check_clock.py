"""When a broker's retention checks run (LogManager.startup, KafkaScheduler.schedule).

Once its logs are loaded, a broker schedules the check and the writing of log-start-offset-checkpoint. Both
begin after the same delay, and each then runs at a fixed rate, however long it takes. So that file's mtime
gives the checks' phase within its own period, and the start, or a deletion, tells which period it is.

Any one sign can mislead, so a clock needs two that agree, and none that contradicts it.
"""

from math import gcd
from typing import Literal, NamedTuple

from logparse.config.layers import Config
from logparse.logdir.check_signs import CheckSigns, StartSource
from logparse.units import MINUTE

Evidence = StartSource | Literal["log-start-offset-checkpoint", "replication-offset-checkpoint", "deletions"]

_AGREEMENT_MS = 1000
"""How far apart two signs of one instant may be."""
_JITTER_MS = 250
"""How late a task starts on a busy machine."""
_NARROW_START_MS = 2000
_TELLING_PERIOD_MS = 10_000
"""Within a shorter period, two instants agree by chance too often."""
_RECENT_MS = 10 * MINUTE
"""The wall clock may have been stepped since an older sign."""
_LEAST_AGREEING_SHARE = 0.8


class Timers(NamedTuple):
    first_delay_ms: int
    check_ms: int
    log_starts_ms: int
    watermarks_ms: int
    delete_delay_ms: int


def timers_of(config: Config) -> Timers:
    return Timers(
        first_delay_ms=config.number("log.initial.task.delay.ms"),
        check_ms=config.number("log.retention.check.interval.ms"),
        log_starts_ms=config.number("log.flush.start.offset.checkpoint.interval.ms"),
        watermarks_ms=config.number("replica.high.watermark.checkpoint.interval.ms"),
        delete_delay_ms=config.number("file.delete.delay.ms"),
    )


class CheckClock(NamedTuple):
    """A check begins at `anchor_ms`, give or take `doubt_ms`, and after every further period."""

    anchor_ms: int
    period_ms: int
    doubt_ms: int
    evidence: tuple[Evidence, ...]

    def first_check_from(self, instant_ms: int) -> int:
        return max(self.anchor_ms, instant_ms + (self.anchor_ms - instant_ms) % self.period_ms)


def find_clock(signs: CheckSigns, timers: Timers, alive_ms: int) -> CheckClock | None:
    """`alive_ms` is the latest instant at which the broker is known to have run."""
    if min(timers.check_ms, timers.log_starts_ms, timers.watermarks_ms) <= 0:
        return None
    reading = _Reading(signs, timers, alive_ms)
    clock = reading.by_checkpoint() or reading.by_deletions() or reading.by_start()
    return clock if clock and reading.fits_deletions(clock) else None


def _apart_ms(one_ms: int, other_ms: int, period_ms: int) -> int:
    """The distance between two phases."""
    return min((one_ms - other_ms) % period_ms, (other_ms - one_ms) % period_ms)


class _Reading(NamedTuple):
    signs: CheckSigns
    timers: Timers
    alive_ms: int

    @property
    def ticks_ms(self) -> list[int]:
        """The writes of log-start-offset-checkpoint that its timer can have made."""
        since_ms = self.alive_ms - self.timers.log_starts_ms - 2 * _AGREEMENT_MS
        if start := self.signs.start:
            since_ms = max(since_ms, start.earliest_ms + self.timers.first_delay_ms - _AGREEMENT_MS)
        return sorted(at_ms for at_ms in self.signs.log_starts_written_ms if at_ms >= since_ms)

    @property
    def sure_tick_ms(self) -> int | None:
        """Deleting or moving a partition writes that file too, and leaves a folder for the delete delay."""
        would_show = self.timers.delete_delay_ms >= self.timers.log_starts_ms
        return min(self.ticks_ms, default=None) if would_show and not self.signs.was_folder_deleted else None

    def _clock(self, anchor_ms: int, evidence: list[Evidence], spread_ms: int = 0) -> CheckClock:
        doubt_ms = _JITTER_MS + self.signs.blur_ms + spread_ms
        return CheckClock(anchor_ms, self.timers.check_ms, doubt_ms, tuple(dict.fromkeys(evidence)))

    def _first_run_ms(self, run_ms: int, period_ms: int, delay_ms: int) -> int | None:
        """When a task that ran at `run_ms` first ran. None if the start allows no instant, or several."""
        if not (start := self.signs.start):
            return None
        earliest_ms = start.earliest_ms + delay_ms - _JITTER_MS - self.signs.blur_ms
        latest_ms = start.latest_ms + delay_ms + _AGREEMENT_MS
        first_ms = earliest_ms + (run_ms - earliest_ms) % period_ms
        return first_ms if first_ms <= latest_ms and 2 * (latest_ms - earliest_ms) <= period_ms else None

    def by_checkpoint(self) -> CheckClock | None:
        start, tick_ms = self.signs.start, self.sure_tick_ms
        if not start or tick_ms is None:
            return None
        first_ms = self._first_run_ms(tick_ms, self.timers.log_starts_ms, self.timers.first_delay_ms)
        return self._clock(first_ms, ["log-start-offset-checkpoint", start.source]) if first_ms else None

    def by_deletions(self) -> CheckClock | None:
        signs, period_ms = self.signs, self.timers.check_ms
        if not signs.deletions_ms:
            return None
        last_ms = min(at_ms for at_ms in signs.deletions_ms if at_ms > signs.deletions_ms[-1] - period_ms / 2)
        evidence: list[Evidence] = ["broker-log" if signs.are_deletions_logged else "deletions"]
        shared_ms = gcd(period_ms, self.timers.log_starts_ms)
        agreeing = [at_ms for at_ms in self.ticks_ms if _apart_ms(at_ms, last_ms, shared_ms) <= _AGREEMENT_MS]
        if agreeing and shared_ms >= _TELLING_PERIOD_MS:
            return self._clock(last_ms, [*evidence, "log-start-offset-checkpoint"])
        if (self.sure_tick_ms and not agreeing) or self.alive_ms - last_ms > max(_RECENT_MS, period_ms):
            return None
        if signs.start and self._first_run_ms(last_ms, period_ms, self.timers.first_delay_ms):
            return self._clock(last_ms, [*evidence, signs.start.source])
        has_earlier_check = any(
            at_ms < last_ms and _apart_ms(at_ms, last_ms, period_ms) <= _AGREEMENT_MS
            for at_ms in signs.deletions_ms
        )
        return self._clock(last_ms, evidence) if has_earlier_check else None

    def by_start(self) -> CheckClock | None:
        """For when the checkpoint has not been written yet, or may have been written out of turn."""
        start, timers = self.signs.start, self.timers
        if not start or start.latest_ms - start.earliest_ms > _NARROW_START_MS:
            return None
        tick_ms = self.sure_tick_ms
        if tick_ms and timers.log_starts_ms >= _TELLING_PERIOD_MS:
            return None  # `by_checkpoint` has found that it disagrees
        too_soon = range(
            start.latest_ms + _AGREEMENT_MS, start.earliest_ms + timers.first_delay_ms - _AGREEMENT_MS
        )
        if not self.signs.was_folder_deleted and any(
            at in too_soon for at in self.signs.log_starts_written_ms
        ):
            return None  # its timers are not those that we know
        spread_ms = (start.latest_ms - start.earliest_ms) // 2
        anchor_ms = start.earliest_ms + spread_ms + timers.first_delay_ms
        if any(
            self._first_run_ms(at_ms, timers.log_starts_ms, timers.first_delay_ms) for at_ms in self.ticks_ms
        ):
            return self._clock(anchor_ms, [start.source, "log-start-offset-checkpoint"], spread_ms)
        if self.alive_ms - start.latest_ms > _RECENT_MS:
            return None
        if witness := self.signs.start_witness:
            return self._clock(anchor_ms, [start.source, witness], spread_ms)
        # Under KRaft, the timer of the high watermarks begins right after the logs are loaded.
        written_ms = self.signs.watermarks_written_ms or 0
        if written_ms >= start.earliest_ms:
            earliest_ms = start.earliest_ms - _JITTER_MS - self.signs.blur_ms
            first_ms = earliest_ms + (written_ms - earliest_ms) % timers.watermarks_ms
            if first_ms <= start.latest_ms + _AGREEMENT_MS:
                return self._clock(anchor_ms, [start.source, "replication-offset-checkpoint"], spread_ms)
        return None

    def fits_deletions(self, clock: CheckClock) -> bool:
        """It does not if checks are slow, or if their interval is not the one that we know."""
        fits = [
            _apart_ms(at_ms, clock.anchor_ms, clock.period_ms) <= _AGREEMENT_MS + clock.doubt_ms
            for at_ms in self.signs.deletions_ms
        ]
        return not fits or (fits[-1] and sum(fits) >= _LEAST_AGREEING_SHARE * len(fits))
