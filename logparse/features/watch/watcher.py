"""Compares each prediction with what the broker then does."""

from collections import Counter
from typing import NamedTuple

from logparse.broker.model import Inspection, Partition
from logparse.features.predict.forecast import Deletion, Forecast, predict
from logparse.features.watch.events import Outcome, Period, SegmentEvent, judge
from logparse.features.watch.remote import RemoteWatcher
from logparse.logdir.model import Segment
from logparse.units import LAST_DATE_MS

SLACK_MS = 1000
"""How late a check may start, or reach one partition of many."""

_Key = tuple[str, int, int]  # the partition's path, a base offset and an inode: the cleaner reuses names


class _Prediction(NamedTuple):
    deletion: Deletion
    window: Period


class Watcher:
    def __init__(self, inspection: Inspection) -> None:
        self.tally = Counter[Outcome]()
        self._phases: dict[int | None, Period] = {}  # by broker: when one retention check began
        self._removals: dict[_Key, Period] = {}
        self._predictions: dict[_Key, _Prediction] = {}
        self._overdue: set[_Key] = set()
        self._starts: dict[int | None, int | None] = {}  # of the brokers that were running at the last poll
        self._adopt(inspection)
        self.remote = RemoteWatcher()
        self.remote.adopt(inspection, Period(inspection.now_ms, inspection.now_ms))

    def _adopt(self, inspection: Inspection) -> None:
        self.inspection = inspection
        self._first_overdue_ms = 0  # no prediction is missed before this
        self.forecast: Forecast = predict(inspection)
        # Predictions do not hold while a broker is stopped, and a restart changes the times of its checks.
        starts = {broker.id: broker.started_ms for broker in inspection.brokers if broker.is_running}
        undisturbed = {broker_id for broker_id, _ in starts.items() & self._starts.items()}
        self._starts = starts
        self._phases = {broker_id: at for broker_id, at in self._phases.items() if broker_id in undisturbed}
        # A segment that stays due is "due now" at every poll; it is judged by its first window.
        earlier, self._predictions = self._predictions, {}
        for deletion in self.forecast.deletions:
            key = _key(deletion.partition, deletion.segment)
            first = earlier.get(key) if deletion.partition.broker_id in undisturbed else None
            if first and deletion.due_at_ms == inspection.now_ms >= first.deletion.due_at_ms:
                self._predictions[key] = first
            else:
                self._predictions[key] = _Prediction(deletion, self._narrow(deletion))

    def window(self, deletion: Deletion) -> Period:
        return self._predictions[_key(deletion.partition, deletion.segment)].window

    @property
    def knows_phase(self) -> bool:
        return bool(self._phases) or any(timetable.clock for timetable in self.forecast.timetables.values())

    def _narrow(self, deletion: Deletion) -> Period:
        """Retention runs at a fixed rate, so one deletion dates all later checks. The cleaner does not."""
        due_ms, latest_ms, period_ms = deletion.due_at_ms, deletion.latest_at_ms, deletion.policy.period_ms
        if expected_ms := deletion.expected_at_ms:
            return Period(max(due_ms, expected_ms - SLACK_MS), expected_ms + SLACK_MS)
        phase = self._phases.get(deletion.partition.broker_id)
        if not phase or deletion.partition.config.compacts or phase.end_ms - phase.start_ms >= period_ms:
            return Period(due_ms, latest_ms)
        shift_ms = (
            -((phase.end_ms - due_ms) // period_ms) * period_ms
        )  # to the first check that can end after it
        if phase.start_ms + shift_ms - SLACK_MS < due_ms:  # that check may be just too early
            return Period(due_ms, latest_ms)
        return Period(phase.start_ms + shift_ms, phase.end_ms + shift_ms)

    def observe(self, inspection: Inspection | None, observed: Period) -> list[SegmentEvent]:
        """`observed` runs from the start of the last reading to the end of this one.

        `inspection` is None if the files are as they were.
        """
        events = self._compare(inspection, observed) if inspection else []
        if observed.start_ms > self._first_overdue_ms:
            events += self._missed(observed)
        events += self.remote.missed(observed)
        self.tally.update(event.outcome for event in events if event.outcome and event.kind != "removed")
        return events

    def _compare(self, inspection: Inspection, observed: Period) -> list[SegmentEvent]:
        before = {
            partition.path: partition for partition in self.inspection.partitions if partition.is_retained
        }
        events = [
            event
            for partition in inspection.partitions
            if (old := before.get(partition.path)) and old.segments is not partition.segments
            for event in self._changes(old, partition, observed)
        ]
        self._adopt(inspection)
        return events + self.remote.adopt(inspection, observed)

    def _changes(self, old: Partition, new: Partition, observed: Period) -> list[SegmentEvent]:
        now = {_key(new, segment): segment for segment in new.segments}
        live = new.live_segments
        if not live:
            return []
        last_base = max((segment.base_offset for segment in old.live_segments), default=-1)
        events = [
            SegmentEvent("roll", new, segment, observed)
            for segment in live
            if segment.base_offset > last_base
        ]
        for segment in old.segments:
            key = _key(old, segment)
            current = now.get(key)
            if segment.is_live and not (current and current.is_live):
                if segment.base_offset >= live[0].base_offset:
                    events.append(SegmentEvent("compacted", new, segment, observed))
                    continue
                events.append(self._deleted(old, new, segment, observed))
                delay_ms = new.config.number("file.delete.delay.ms")
                self._removals[key] = Period(observed.start_ms + delay_ms, observed.end_ms + delay_ms)
            if not current and (segment.state == "deleted" or key in self._removals):
                window = self._removals.pop(key, None)
                outcome = judge(window, observed, SLACK_MS) if window else None
                events.append(
                    SegmentEvent("removed", new, segment, observed, predicted=window, outcome=outcome)
                )
        return events

    def _deleted(self, old: Partition, new: Partition, segment: Segment, observed: Period) -> SegmentEvent:
        key = _key(old, segment)
        deletion, window = self._predictions.get(key, (None, None))
        outcome: Outcome | None = judge(window, observed, SLACK_MS) if window else "miss"
        if deletion and deletion.is_local_only and observed.end_ms >= deletion.due_at_ms:
            outcome = "hit"  # the promise was only "not before"
        has_changed = (old.log_end_offset, old.high_watermark, dict(old.config)) != (
            new.log_end_offset,
            new.high_watermark,
            dict(new.config),
        )
        if key in self._overdue:
            outcome = None  # counted when its window passed
            self._overdue.discard(key)
        elif outcome == "miss" and (
            has_changed or new.log_start_offset > new.live_segments[0].base_offset or new.role == "follower"
        ):
            outcome = "unforeseen"
        if not new.config.compacts:
            self._phases[new.broker_id] = observed
        return SegmentEvent(
            "deleted", new, segment, observed, deletion.reason if deletion else None, window, outcome
        )

    def _missed(self, observed: Period) -> list[SegmentEvent]:
        """Reports the segments that are still there after their window has passed."""
        events, self._first_overdue_ms = [], LAST_DATE_MS
        for key, (deletion, window) in self._predictions.items():
            if deletion.due_at_ms > max(observed.end_ms, self._first_overdue_ms):
                break  # they are soonest first
            if (
                key in self._overdue
                or deletion.is_local_only
                or deletion.partition.broker_id not in self._starts
            ):
                continue
            if (overdue_ms := deletion.latest_at_ms + SLACK_MS) >= observed.start_ms:
                self._first_overdue_ms = min(self._first_overdue_ms, overdue_ms)
            else:
                self._overdue.add(key)
                events.append(
                    SegmentEvent(
                        "overdue",
                        deletion.partition,
                        deletion.segment,
                        observed,
                        deletion.reason,
                        window,
                        "miss",
                    )
                )
        return events


def _key(partition: Partition, segment: Segment) -> _Key:
    return partition.path, segment.base_offset, segment.inode
