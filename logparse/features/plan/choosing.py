"""Chooses where to cut: the least valuable segment on the fullest volume, until there is enough space."""

import heapq
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from logparse.cluster.model import Cluster
from logparse.features.plan.cuts import Cut, DeletableSegments, TopicCut
from logparse.features.plan.goals import Goal, Ledger, PlanOptions
from logparse.features.plan.shares import Share, shares_of
from logparse.features.plan.worth import Readership, Worth, last_resorts, worst, worth_of
from logparse.features.safety.lower_retention import restored_by_ms
from logparse.features.safety.records import RecordAdvisor
from logparse.logdir.model import Segment
from logparse.units import MINUTE, SECOND

_LEAST_RETENTION_MS = MINUTE
"""A lower one would delete new records before a consumer could get them."""


class _Change(NamedTuple):
    """A new offset for a partition's cut, or a new retention.ms for a topic."""

    subject: Cut | TopicCut
    value: int | None


class _Offer(NamedTuple):
    worth: Worth
    change: _Change


def readership_of(
    advisor: RecordAdvisor, cut: Cut, deletable: DeletableSegments, last: Segment
) -> Readership:
    """Of all the data up to the end of `last`."""
    if (
        deletable.due_count > 0
        and last.end_offset <= deletable.partition.live_segments[deletable.due_count - 1].end_offset
    ):
        return "due"
    if not advisor.readers_of(cut.best):
        return "no-group"
    first_offset = deletable.segments[min(deletable.already_gone, len(deletable.segments) - 1)].base_offset
    return "unread" if advisor.victims(cut.best, range(first_offset, last.end_offset)) else "read"


def retention_that_takes(segment: Segment, now_ms: int) -> int | None:
    """The longest retention.ms, in whole seconds, under which a segment has expired."""
    retention_ms = (now_ms - segment.largest_timestamp_ms - 1) // SECOND * SECOND
    return retention_ms if retention_ms >= _LEAST_RETENTION_MS and segment.age_source != "unknown" else None


class Chooser:
    def __init__(
        self,
        cluster: Cluster,
        advisor: RecordAdvisor,
        ledger: Ledger,
        options: PlanOptions,
        lowerable: set[TopicCut],
        now_ms: int,
    ) -> None:
        """`lowerable` are the topics whose retention.ms can safely be lowered and restored."""
        self._cluster, self._advisor, self._ledger, self._options = cluster, advisor, ledger, options
        self._lowerable, self._now_ms = lowerable, now_ms
        self._shares: dict[Goal, dict[str, Share]] = {}
        self._first_of_each_readership = cache(self._find_first_of_each_readership)

    def cut(self, cuts: Sequence[Cut]) -> list[Cut]:
        """Sets the offsets of `cuts`, and the retention of their topics. Returns them in the order taken."""
        deletables = [
            (cut, deletable) for cut in cuts for deletable in cut.deletables if deletable.is_counted
        ]
        self._shares = self._find_shares(deletables)
        queues: defaultdict[str, list[tuple[Worth, int]]] = defaultdict(list)
        for number, (cut, deletable) in enumerate(deletables):
            if offer := self._offer(cut, deletable):
                heapq.heappush(queues[deletable.partition.log_dir], (offer.worth, number))

        undoings: list[_Change] = []
        order: dict[Cut, None] = {}
        while neediest := self._ledger.neediest(path for path, queue in queues.items() if queue):
            queue = min((queues[path] for path in neediest), key=lambda queue: queue[0])
            worth, number = heapq.heappop(queue)
            cut, deletable = deletables[number]
            offer = self._offer(cut, deletable)
            if offer and offer.worth == worth:  # otherwise a cut for another replica has taken that segment
                undoings.append(self._apply(offer.change))
                order.pop(cut, None)
                order[cut] = None
                offer = self._offer(cut, deletable)
            if offer:
                heapq.heappush(queue, (offer.worth, number))
        self._give_back(undoings)
        return [*order, *(cut for cut in cuts if cut not in order)]

    def _find_shares(self, deletables: list[tuple[Cut, DeletableSegments]]) -> dict[Goal, dict[str, Share]]:
        sizes, read = defaultdict[Goal, Counter[str]](Counter), Counter[Goal]()
        for cut, deletable in deletables:
            if goal := self._ledger.goals.get(deletable.partition.log_dir):
                count = max(deletable.already_gone, len(deletable.segments) - deletable.is_being_written)
                sizes[goal][deletable.partition.topic] += deletable.freed_bytes(count)
                read[goal] += self._read_bytes(cut, deletable, count)
        return {
            goal: shares_of(own, self._ledger.missing_bytes(goal.log_dirs[0]), read[goal])
            for goal, own in sizes.items()
        }

    def _read_bytes(self, cut: Cut, deletable: DeletableSegments, count: int) -> int:
        """Of the first `count` segments, what no group still needs, and is no last resort."""

        def is_needed(segment: Segment) -> bool:
            readership = readership_of(self._advisor, cut, deletable, segment)
            return readership == "unread" or bool(last_resorts(deletable.partition, readership))

        return deletable.freed_bytes(
            bisect_left(deletable.segments, True, deletable.already_gone, count, key=is_needed)
        )

    def _give_back(self, undoings: list[_Change]) -> None:
        """A large cut, or one for another broker, can make earlier ones needless."""
        needed: set[Cut | TopicCut] = set()
        for undoing in reversed(undoings):
            if undoing.subject in needed:
                continue
            before = {path: self._ledger.missing_bytes(path) for path in undoing.subject.log_dirs}
            redoing = self._apply(undoing)
            if any(self._ledger.missing_bytes(path) > max(0, missing) for path, missing in before.items()):
                self._apply(redoing)
                needed.add(undoing.subject)

    def _apply(self, change: _Change) -> _Change:
        """Returns the change that undoes it."""
        subject = change.subject
        cuts = [subject] if isinstance(subject, Cut) else subject.changed_by(change.value)
        before = _freed_by(cuts)
        if isinstance(subject, Cut):
            previous, subject.offset = subject.offset, change.value
        else:
            previous, subject.retention_ms = subject.retention_ms, change.value
        self._ledger.add({path: size - before[path] for path, size in _freed_by(cuts).items()})
        return _Change(subject, previous)

    def _offer(self, cut: Cut, deletable: DeletableSegments) -> _Offer | None:
        """How the next segment of this replica can be freed, if it may be."""
        segment = cut.next_segment(deletable)
        if segment is None or self._options.keeps(segment, self._now_ms):
            return None
        readership = readership_of(self._advisor, cut, deletable, segment)
        if segment.state == "closed":
            change = self._raise_log_start(cut, segment)
        else:
            change = self._lower_retention(cut, deletable, segment)
            lowered_for_ms = restored_by_ms(self._cluster, deletable.partition, self._now_ms) - self._now_ms
            others = self._readerships_up_to(cut.topic, segment.largest_timestamp_ms + lowered_for_ms)
            readership = worst(readership, *others)
        if change is None:
            return None
        victims = self._advisor.victims(cut.best, range(segment.base_offset, segment.end_offset))
        unread = sum(victim.offsets for victim in victims)
        partition, goal = deletable.partition, self._ledger.goals.get(deletable.partition.log_dir)
        share = self._shares[goal][partition.topic] if goal else "large"
        return _Offer(worth_of(partition, segment, readership, unread, share, self._now_ms), change)

    def _raise_log_start(self, cut: Cut, segment: Segment) -> _Change | None:
        offset = segment.end_offset
        takes_young = self._options.keep_ms is not None and any(
            self._options.keeps(other, self._now_ms) for other in cut.also_gone_at(offset)
        )
        return None if takes_young or offset > cut.best.high_watermark else _Change(cut, offset)

    def _lower_retention(self, cut: Cut, deletable: DeletableSegments, active: Segment) -> _Change | None:
        """DeleteRecords leaves the active segment on disk. Only retention rolls it, once it has expired."""
        retention_ms = retention_that_takes(active, self._now_ms)
        if retention_ms is None or retention_ms < (self._options.keep_ms or 0):
            return None
        is_possible = (
            deletable.policy is not None and not deletable.is_being_written and cut.topic in self._lowerable
        )
        return _Change(cut.topic, retention_ms) if is_possible else None

    def _readerships_up_to(self, topic: TopicCut, timestamp_ms: int) -> list[Readership]:
        firsts = self._first_of_each_readership(topic)
        return [readership for readership, first_ms in firsts.items() if first_ms <= timestamp_ms + SECOND]

    def _find_first_of_each_readership(self, topic: TopicCut) -> dict[Readership, int]:
        """The oldest timestamp that a segment of each readership has, in any partition of the topic."""
        firsts: dict[Readership, int] = {}
        for cut, deletable in topic.deletables:
            for segment in deletable.segments[deletable.already_gone :]:
                readership, stamp = (
                    readership_of(self._advisor, cut, deletable, segment),
                    segment.largest_timestamp_ms,
                )
                firsts[readership] = min(stamp, firsts.get(readership, stamp))
                if readership != "read":
                    break
        return firsts


def _freed_by(cuts: Iterable[Cut]) -> Counter[str]:
    freed = Counter[str]()
    for cut in cuts:
        freed.update(cut.freed_bytes())
    return freed
