"""The least harmful way to get disk space back. Sizes are allocated bytes, as the disk counts them."""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from logparse.analysis import commands
from logparse.analysis.causes import Diagnosis, can_delete_records, diagnose
from logparse.analysis.explain import explain
from logparse.analysis.groups import Coverage, groups
from logparse.analysis.positions import Position
from logparse.analysis.predict import unsettled
from logparse.analysis.retention import freed_by_log_start, has_expired, schedule
from logparse.analysis.usage import Tally, Usage
from logparse.analysis.whatif import Victim, by_partition, victims_of
from logparse.broker.model import Broker, Inspection, Partition
from logparse.findings import Finding
from logparse.logdir.model import Segment
from logparse.logdir.names import HIGH_WATERMARKS

KINDS = "deleted", "delete-dir", "stray-dir", "due", "uploaded", "read", "no-group", "unread"
"""From the least harmful to the most."""


class Step(NamedTuple):
    kind: str
    partition: Partition
    size_bytes: int
    allocated_bytes: int
    command: commands.Command | None
    """None if the broker does it unasked."""
    offset: int | None = None
    """For DeleteRecords."""
    victims: Sequence[Victim] = ()
    log_start_offset_after: int | None = None
    """Beyond `offset`, if expired segments follow."""

    @property
    def needs_broker(self) -> bool:
        return not self.command or self.kind not in ("deleted", "delete-dir", "stray-dir", "due")


class Plan(NamedTuple):
    broker: Broker
    wanted_bytes: int
    steps: list[Step]

    @property
    def freed_bytes(self) -> int:
        return sum(step.allocated_bytes for step in self.steps)

    @property
    def is_reached(self) -> bool:
        return self.freed_bytes >= self.wanted_bytes


class Plans(NamedTuple):
    plans: list[Plan]
    """One for each broker."""
    coverage: Coverage
    unread_kind: str | None
    findings: list[Finding]


def plan(
    inspection: Inspection, wanted_bytes: int, offsets_files: Sequence[str] = (), *, stopped: bool = False
) -> Plans:
    """A crash shows only after minutes of silence; `stopped` says that there has been one."""
    if stopped:
        inspection = inspection._replace(
            brokers=tuple(b._replace(is_running=False) for b in inspection.brokers)
        )
    explanation, consumers = explain(inspection), groups(inspection, offsets_files)
    readers = by_partition(consumers.positions)
    diagnoses = {diagnosis.partition.path: diagnosis for diagnosis in explanation.diagnoses}
    plans = []
    for usage in explanation.brokers:
        cutters = [
            _Cutter(
                usage.broker,
                diagnoses[p.path],
                readers[p.cluster_id, p.topic, p.partition],
                inspection.now_ms,
            )
            for p, _ in usage.folders
            if p.path in diagnoses
        ]
        by_hand = not usage.broker.is_running and inspection.now_ms <= inspection.clock.wall_ms
        harmless = [*_leftovers(usage)]
        harmless += (step for cutter in cutters for step in cutter.without_deleting_records(by_hand=by_hand))
        harmless.sort(key=lambda step: (KINDS.index(step.kind), not step.command, -step.allocated_bytes))
        steps, missing = [], wanted_bytes
        for step in harmless:
            if missing > 0:
                steps.append(step)
                missing -= step.allocated_bytes
        plans.append(Plan(usage.broker, wanted_bytes, steps + _cut(cutters, missing)))
    doubts = (f for f in explanation.findings if f.code in ("overdue", "stray-may-be-needed"))
    return Plans(plans, consumers.coverage, consumers.unread_kind, [*doubts, *consumers.findings])


def _as_it_behaves(broker: Broker, diagnosis: Diagnosis, now_ms: int) -> Diagnosis:
    """Where retention is overdue, promise nothing on its account."""
    if not diagnosis.overdue:
        return diagnosis
    unlimited = dict.fromkeys(
        ("retention.ms", "retention.bytes", "local.retention.ms", "local.retention.bytes"), -1
    )
    partition = diagnosis.partition._replace(config=diagnosis.partition.config.supposing(unlimited))
    return diagnose(broker, partition, now_ms)._replace(overdue=diagnosis.overdue)


def _leftovers(usage: Usage) -> Iterator[Step]:
    """A running broker removes all but strays itself, and holds them open until it does."""

    def step(kind: str, partition: Partition, tally: Tally, name: str, command: commands.Command) -> Step:
        is_ours = kind == "stray-dir" or not usage.broker.is_running
        offered = command if is_ours and not partition.is_archived else None
        return Step(kind, partition, tally.apparent[name], tally.allocated[name], offered)

    for partition, tally in usage.folders:
        if tally.allocated["deleted"]:
            yield step("deleted", partition, tally, "deleted", commands.remove_deleted_files(partition.path))
        if tally.allocated["delete-dirs"]:
            yield step("delete-dir", partition, tally, "delete-dirs", commands.remove_folder(partition.path))
    for partition, tally in usage.strays:
        if tally.allocated["stray-dirs"]:
            yield step("stray-dir", partition, tally, "stray-dirs", commands.remove_folder(partition.path))


def _cut(cutters: list["_Cutter"], missing: int) -> list[Step]:
    """Always takes the cheapest next piece of any partition."""
    queue = [(cost, index) for index, cutter in enumerate(cutters) if (cost := cutter.next_cost())]
    heapq.heapify(queue)
    while queue and missing > 0:
        _, index = heapq.heappop(queue)
        missing -= cutters[index].cut()
        if cost := cutters[index].next_cost():
            heapq.heappush(queue, (cost, index))
    steps = [step for cutter in cutters for step in cutter.steps()]
    return sorted(
        steps,
        key=lambda step: (
            KINDS.index(step.kind),
            sum(v.offsets for v in step.victims),
            -step.allocated_bytes,
        ),
    )


class _Cutter:
    """Takes pieces off the front of one partition with DeleteRecords."""

    def __init__(self, broker: Broker, diagnosis: Diagnosis, readers: list[Position], now_ms: int) -> None:
        self._broker, self._readers, self._now_ms = broker, readers, now_ms
        self._diagnosis = diagnosis = _as_it_behaves(broker, diagnosis, now_ms)
        self._partition = partition = diagnosis.partition
        self._live = partition.live_segments
        self._cut = len(diagnosis.due)
        self._offsets: dict[str, int] = {}  # how far each kind of step goes
        self._is_allowed = can_delete_records(partition, diagnosis.plan.policy)

    def without_deleting_records(self, *, by_hand: bool) -> Iterator[Step]:
        """`by_hand` is for a stopped broker, which a full disk may keep from starting."""
        partition, due = self._partition, self._diagnosis.due
        if not partition.is_current:
            return
        removable = self._removable_by_hand() if by_hand else []
        if removable:
            command = commands.remove_segments_below(partition.path, removable[-1].end_offset)
            yield self._step("due", removable, command, None)
        if rest := due[len(removable) :]:
            yield self._step("due", rest, None, None)
        if partition.config.uploads and not self._diagnosis.overdue:  # no setting gets an upload going
            setting = {"local.retention.bytes": partition.config.segment_bytes}
            after = schedule(partition._replace(config=partition.config.supposing(setting)), self._now_ms)
            if freed := after.due_by(self._now_ms)[len(due) :]:
                yield self._step("uploaded", freed, commands.alter_topic(partition.topic, setting), None)

    def _removable_by_hand(self) -> list[Segment]:
        """Those whose removal does just what retention would, and rests on no guess."""
        partition = self._partition
        is_safe = (
            self._is_allowed
            and not (partition.is_archived or partition.mtimes_were_reset or partition.is_moving)
            and not unsettled([partition])
            and not any(segment.state in ("swap", "cleaned") for segment in partition.segments)
        )
        # The one on disk, not an assumed one: a start would raise it to the new log start.
        watermark = self._broker.log_dir_of(partition).checkpointed(HIGH_WATERMARKS, *partition[:2]) or 0
        return [
            s for s in self._diagnosis.due if is_safe and s.state == "closed" and s.end_offset <= watermark
        ]

    def _next_piece(self) -> list[Segment]:
        """A closed segment, with the expired ones that only it keeps from retention."""
        partition, policy = self._partition, self._diagnosis.plan.policy
        piece: list[Segment] = []
        for index in range(self._cut, len(self._live) if self._is_allowed else 0):
            segment = self._live[index]
            follows = (
                has_expired(partition, segment, policy, self._now_ms) if piece else segment.state == "closed"
            )
            if not follows or segment.end_offset > partition.high_watermark:
                break
            piece.append(segment)
        return piece

    def _kind_and_harm(self, piece: list[Segment]) -> tuple[str, int]:
        unread = victims_of(self._readers, piece[0].base_offset, piece[-1].end_offset).total()
        return (
            "unread" if unread or "unread" in self._offsets else "read" if self._readers else "no-group",
            unread,
        )

    def next_cost(self) -> tuple[int, float, int] | None:
        if not (piece := self._next_piece()):
            return None
        kind, unread = self._kind_and_harm(piece)
        allocated = sum(segment.allocated_bytes for segment in piece)
        # Among equals, stay with the largest partition: fewer commands.
        return KINDS.index(kind), unread / max(1, allocated), -self._size_bytes

    @cached_property
    def _size_bytes(self) -> int:
        return self._partition.size_bytes

    def cut(self) -> int:
        piece = self._next_piece()
        self._offsets[self._kind_and_harm(piece)[0]] = piece[0].end_offset
        self._cut += len(piece)
        return sum(segment.allocated_bytes for segment in piece)

    def steps(self) -> Iterator[Step]:
        """What is promised comes from the retention function, not from the choosing above."""
        partition, done = self._partition, len(self._diagnosis.due)
        for kind, offset in self._offsets.items():
            offset = max(offset, partition.log_start_offset)
            freed = freed_by_log_start(partition, offset, self._now_ms)[done:]
            done += len(freed)
            yield self._step(
                kind, freed, commands.delete_records(partition.topic, partition.partition, offset), offset
            )

    def _step(
        self, kind: str, freed: list[Segment], command: commands.Command | None, offset: int | None
    ) -> Step:
        hurt, start = Counter[str](), None
        if freed and not self._partition.config.uploads:
            start = max(self._partition.log_start_offset, freed[-1].end_offset)
            hurt = victims_of(self._readers, freed[0].base_offset, freed[-1].end_offset)
        sizes = sum(s.size_bytes for s in freed), sum(s.allocated_bytes for s in freed)
        victims = [Victim(*entry) for entry in hurt.most_common()]
        return Step(kind, self._partition, *sizes, command, offset, victims, start)
