"""Which of a broker's checks takes a segment, where that can be told to within two seconds."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from logparse.broker.check_signs import gather_check_signs
from logparse.broker.model import Broker, Clock, Partition
from logparse.rules.check_clock import CheckClock, find_clock, timers_of
from logparse.rules.overdue import find_overdue
from logparse.rules.retention import Policy, Schedule, schedule

_VISIT_MS = 15
"""A check takes one partition after the other, and deleting from one waits for the disk."""
_MOST_VISITS = 100
_SILENCE_MS = 5000
"""A broker whose checkpoints are later than this has stopped, or is stuck."""


class Timetable:
    """One broker's schedules, and the times of its checks."""

    def __init__(self, broker: Broker, clock: Clock) -> None:
        self.broker, self._now = broker, clock
        self._schedules: dict[str, Schedule] = {}
        self._followers_of_clock: dict[str, bool] = {}
        self.clock = self._find_clock()

    def schedule(self, partition: Partition) -> Schedule:
        if partition.path not in self._schedules:
            self._schedules[partition.path] = schedule(partition, self._now.now_ms)
        return self._schedules[partition.path]

    def _find_clock(self) -> CheckClock | None:
        broker, timers = self.broker, timers_of(self.broker.config.actual)
        alive_ms = broker.last_checkpoint_ms
        if not broker.is_running or not alive_ms or timers.check_ms != timers_of(broker.config).check_ms:
            return None  # another interval needs a restart
        silent_ms = min(self._now.now_ms, self._now.wall_ms) - alive_ms
        if broker.log_dirs[0].is_local and silent_ms > timers.watermarks_ms + _SILENCE_MS:
            return None
        loaded = broker.log.last("logs-loaded") if broker.log else None
        if loaded and loaded.amount != timers.check_ms:
            return None
        return find_clock(gather_check_signs(broker), timers, alive_ms)

    @property
    def next_check_ms(self) -> int | None:
        return self.clock.first_check_from(self._now.now_ms) if self.clock else None

    def expected_at_ms(self, partition: Partition, due_at_ms: int) -> int | None:
        clock = self.clock
        if not clock or not self._follows_clock(partition):
            return None
        check_ms = clock.first_check_from(due_at_ms)
        wait_ms = check_ms - due_at_ms
        if wait_ms < clock.doubt_ms or self._visits(check_ms) > _MOST_VISITS:
            return None
        if wait_ms >= clock.period_ms:  # the broker has yet to make its first check
            return check_ms if self._now.now_ms >= check_ms - self._first_delay_ms else None
        earlier_ms = check_ms - clock.period_ms
        may_be_under_way = due_at_ms - earlier_ms < clock.doubt_ms + _VISIT_MS * self._visits(earlier_ms)
        return None if may_be_under_way else check_ms

    def freed_at_ms(self, partition: Partition, policy: Policy, due_at_ms: int) -> int:
        """When a deletion's bytes leave the disk, or else the latest that they can."""
        deleted_ms = self.expected_at_ms(partition, due_at_ms) or due_at_ms + policy.period_ms
        return deleted_ms + policy.delete_delay_ms

    @property
    def _first_delay_ms(self) -> int:
        return timers_of(self.broker.config).first_delay_ms

    def _follows_clock(self, partition: Partition) -> bool:
        """The cleaner checks a compacted log, an upload comes when it comes, and an overdue log defies us."""
        if partition.path not in self._followers_of_clock:
            self._followers_of_clock[partition.path] = not (
                partition.config.compacts
                or partition.config.uploads
                or partition.tiering_sign
                or find_overdue(self.broker, partition, self.schedule(partition), self._now.now_ms)
            )
        return self._followers_of_clock[partition.path]

    def _visits(self, check_ms: int) -> int:
        """From how many partitions this check may delete. Any that was not read may be one."""
        return self._unread_count + self._visits_by_check.get(check_ms, 0)

    @cached_property
    def _unread_count(self) -> int:
        log_dirs = (log_dir for log_dir in self.broker.log_dirs if not log_dir.is_whole)
        return sum(max(0, len(log_dir.folders) - len(log_dir.partitions)) for log_dir in log_dirs)

    @cached_property
    def _visits_by_check(self) -> Counter[int]:
        visits = Counter[int]()
        for partition in self.broker.partitions:
            if self.clock and partition.is_retained and not partition.config.compacts:
                visits.update({*map(self.clock.first_check_from, self.schedule(partition).taken.dates_ms)})
        return visits


def timetables_of(brokers: Iterable[Broker], clock: Clock) -> dict[str, Timetable]:
    """By log dir."""
    timetables = (Timetable(broker, clock) for broker in brokers)
    return {log_dir.path: timetable for timetable in timetables for log_dir in timetable.broker.log_dirs}
