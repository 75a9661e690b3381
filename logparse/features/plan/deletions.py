"""The steps that delete records: which partitions can be cut, and the advice for each cut that is chosen."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from logparse.advice.model import Advice
from logparse.broker.model import Clock, Partition
from logparse.cluster.model import Cluster
from logparse.cluster.ranking import rank
from logparse.features.explain.causes import Diagnosis, can_delete_records
from logparse.features.plan.choosing import Chooser, readership_of, retention_that_takes
from logparse.features.plan.cuts import (
    Cut,
    DeletableSegments,
    TopicCut,
    deletable_by_hand,
    deletable_for_broker,
)
from logparse.features.plan.goals import Ledger, PlanOptions
from logparse.features.plan.steps import Step, newest_ms, sizes_of
from logparse.features.plan.worth import last_resorts
from logparse.features.predict.estimates import grow
from logparse.features.safety.lower_retention import Lowering
from logparse.features.safety.records import RecordAdvisor
from logparse.logdir.model import Segment

_Segments = dict[DeletableSegments, list[Segment]]


class CutPlanner:
    """Plans the cuts in one cluster."""

    def __init__(self, cluster: Cluster, advisor: RecordAdvisor, options: PlanOptions, clock: Clock) -> None:
        self._cluster, self._advisor, self._options = cluster, advisor, options
        self._clock, self._now_ms = clock, clock.now_ms
        self.withheld: list[Step] = []

    def plan(
        self,
        behaviours: Mapping[str, Diagnosis],
        partitions: Sequence[Partition],
        moved: set[str],
        ledger: Ledger,
    ) -> list[Step]:
        """`behaviours` and `moved` go by the partition's path. Each cut is entered in the ledger."""
        deletables: defaultdict[tuple[str, int], list[DeletableSegments]] = defaultdict(list)
        for partition in partitions:
            if deletable := self._deletable(partition, behaviours[partition.path]):
                deletable.is_counted = partition.path not in moved
                deletables[partition.topic, partition.partition].append(deletable)
        topics: defaultdict[str, TopicCut] = defaultdict(TopicCut)
        for (topic, _), replicas in deletables.items():
            if cut := self._safe_cut(topics[topic], replicas):
                topics[topic].cuts.append(cut)
        lowerable = {topic for topic in topics.values() if self._can_lower(topic, behaviours)}
        chooser = Chooser(self._cluster, self._advisor, ledger, self._options, lowerable, self._now_ms)
        cuts = chooser.cut([cut for topic in topics.values() for cut in topic.cuts])

        steps = [step for cut in cuts if cut.offset is not None for step in self._raise_log_start(cut)]
        for topic_cut in dict.fromkeys(cut.topic for cut in cuts):
            if topic_cut.retention_ms is not None:
                steps += self._lower_retention(topic_cut, topic_cut.retention_ms, behaviours)
        return steps

    def _deletable(self, partition: Partition, behaviour: Diagnosis) -> DeletableSegments | None:
        if self._options.stopped:
            return deletable_by_hand(self._cluster.broker_of(partition), behaviour, self._now_ms)
        if can_delete_records(partition, behaviour.plan.policy):
            return deletable_for_broker(partition, behaviour)
        return None

    def _advise(self, partition: Partition, offset: int, end_offset: int) -> Advice:
        """How to cut at `offset`, after which the log starts at `end_offset`."""
        if self._options.stopped:
            lost = range(min(partition.log_start_offset, end_offset), end_offset)
            return self._advisor.remove_segments(self._cluster.broker_of(partition), partition, lost)
        lost = range(self._advisor.oldest_offset(partition), end_offset)
        return self._advisor.delete_records(partition, offset, lost)

    def _safe_cut(self, topic: TopicCut, deletables: list[DeletableSegments]) -> Cut | None:
        """Leaves out each replica whose files do not show that a cut is safe, and notes what it holds."""
        safe = []
        for deletable in deletables:
            rest = deletable.segments[deletable.already_gone :]
            if not rest:
                continue
            advice = self._advise(deletable.partition, rest[0].end_offset, rest[0].end_offset)
            if not advice.is_withheld:
                safe.append(deletable)
            elif closed := [segment for segment in rest if segment.state == "closed"]:
                self._withhold(
                    Cut(topic, deletable.partition, [deletable], self._now_ms), deletable, closed, advice
                )
        if not safe:
            return None
        best = rank(deletable.partition for deletable in safe)[0]
        return Cut(topic, best, safe, self._now_ms)

    def _withhold(
        self, cut: Cut, deletable: DeletableSegments, segments: list[Segment], advice: Advice
    ) -> None:
        kind = readership_of(self._advisor, cut, deletable, segments[-1])
        self.withheld.append(Step(kind, deletable.partition, *sizes_of(segments), advice))

    def _can_lower(self, topic: TopicCut, behaviours: Mapping[str, Diagnosis]) -> bool:
        """An active segment that is still being written never expires, so it is no reason to try."""
        idle = []
        for cut, deletable in topic.deletables:
            partition, last = deletable.partition, deletable.segments[-1]
            if last.state != "active":
                continue
            broker = self._cluster.broker_of(partition)
            retention_ms = retention_that_takes(last, self._now_ms)
            if retention_ms is None or grow(broker, partition, behaviours[partition.path].plan, self._now_ms):
                deletable.is_being_written = True
            else:
                idle.append((cut, deletable, retention_ms))
        if not idle:
            return False
        shortest_ms = min(retention_ms for _, _, retention_ms in idle)
        advice = self._lowering(topic, shortest_ms).advice()
        for cut, deletable, _ in idle if advice.is_withheld else ():
            self._withhold(cut, deletable, deletable.segments[-1:], advice)
        return not advice.is_withheld

    def _raise_log_start(self, cut: Cut) -> Iterator[Step]:
        assert cut.offset is not None
        offset = cut.offset if self._options.stopped else max(cut.offset, cut.best.log_start_offset)
        freed = {
            deletable: deletable.segments[
                deletable.already_gone : deletable.count_gone(offset, None, self._now_ms)
            ]
            for deletable in cut.deletables
        }
        end_offset = max([offset, *(segments[-1].end_offset for segments in freed.values() if segments)])
        advice = self._advise(cut.best, offset, end_offset)
        assert advice.loss and advice.loss.offsets is not None
        yield from self._steps(cut, freed, freed, advice, advice.loss.offsets)

    def _lower_retention(
        self, topic: TopicCut, retention_ms: int, behaviours: Mapping[str, Diagnosis]
    ) -> Iterator[Step]:
        """Each step holds only what it adds to a DeleteRecords request for the same partition.

        It counts the bytes that go at once, and the records that can go before the setting is restored.
        """
        lowering = self._lowering(topic, retention_ms)
        advice = lowering.advice()
        for cut in [*topic.cuts, *self._bystanders(topic, behaviours)]:
            freed, lost = {}, {}
            for deletable in cut.deletables:
                count = deletable.count_gone(cut.offset, None, self._now_ms)
                freed[deletable] = deletable.segments[count : cut.count_gone(deletable)]
                lost[deletable] = lowering.segments_lost(deletable.partition)[count:]
            if firsts := [segments[0].base_offset for segments in lost.values() if segments]:
                offsets = range(max(cut.offset or 0, min(firsts)), lowering.offsets_lost(cut.best).stop)
                yield from self._steps(cut, freed, lost, advice, offsets)

    def _bystanders(self, topic: TopicCut, behaviours: Mapping[str, Diagnosis]) -> Iterator[Cut]:
        """The partitions that cannot be counted on to free anything. The setting reaches them too."""
        name, numbers = topic.cuts[0].best.topic, {cut.best.partition for cut in topic.cuts}
        for _, best in self._cluster.best_replicas.values():
            if best.topic == name and best.partition not in numbers:
                deletable = DeletableSegments(
                    best, list(best.live_segments), None, len(behaviours[best.path].due)
                )
                yield Cut(topic, best, [deletable], self._now_ms)

    def _lowering(self, topic: TopicCut, retention_ms: int) -> Lowering:
        cuts = {cut.best.partition: cut.offset for cut in topic.cuts if cut.offset is not None}
        return Lowering(self._advisor, self._cluster, topic.cuts[0].best, retention_ms, self._clock, cuts)

    def _steps(
        self, cut: Cut, freed: _Segments, lost: _Segments, advice: Advice, offsets: range
    ) -> Iterator[Step]:
        """One for each replica that loses something."""
        furthest = max(
            (deletable for deletable in lost if lost[deletable]), key=lambda f: lost[f][-1].end_offset
        )
        kind = readership_of(self._advisor, cut, furthest, lost[furthest][-1])
        victims = list(self._advisor.victims(cut.best, offsets))
        newest_lost_ms = newest_ms([segment for segments in lost.values() for segment in segments])
        # A replica that is moved away frees nothing here, but the loss must be shown all the same.
        for deletable in [deletable for deletable in lost if lost[deletable] and deletable.is_counted] or [
            furthest
        ]:
            yield Step(
                kind,
                deletable.partition,
                *sizes_of(freed[deletable] if deletable.is_counted else []),
                advice,
                victims=victims,
                log_start_offset_after=offsets.stop,
                newest_lost_ms=newest_lost_ms,
                last_resorts=last_resorts(deletable.partition, kind),
            )
