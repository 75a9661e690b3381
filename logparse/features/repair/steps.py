"""Whether it is safe to put a repaired copy in the place of a damaged replica, and what that loses."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from logparse.advice.actions import ReplaceFolder
from logparse.advice.guards import Guard, Unused
from logparse.advice.model import Advice, Loss, Precondition
from logparse.broker.model import Broker, Partition
from logparse.features.repair.model import RepairedPartition, Step, Wishes
from logparse.features.repair.places import Disks, Room
from logparse.features.safety.guarding import unchanged_at
from logparse.features.safety.preconditions import broker_is_stopped
from logparse.logdir import names
from logparse.records.lineage import SharedHistory
from logparse.records.model import Copy, MergedLog, Stretch
from logparse.records.scanning import Scanner, sound_end
from logparse.units import broker_list, counted


class Steps:
    def __init__(self, output: str, wishes: Wishes, guards: dict[str, tuple[Guard, ...]]) -> None:
        self._output, self._wishes, self._guards = output, wishes, guards
        self._stopped: dict[str, Precondition] = {}
        self._disks = Disks(output)
        self._kept: Counter[tuple[int | None, str]] = Counter()

    def of(self, repaired: RepairedPartition) -> Iterator[Step]:
        for copy in repaired.merged.log.copies:
            if any(copy.partition is partition for partition in repaired.damaged):
                yield Step(copy.partition, self._advice(repaired, copy))

    def _advice(self, repaired: RepairedPartition, copy: Copy) -> Advice:
        preconditions, room = list(self._iter_preconditions(repaired, copy)), Room()
        if all(precondition.holds for precondition in preconditions):  # a withheld command takes no room
            room = self._disks.reserve(copy.partition, repaired.size_bytes)
            preconditions.append(Precondition("the disks have room for both folders", room.doubt))
        action = self._action(repaired, copy, room)
        unseen: tuple[str, ...] = ()
        if others := _unread_brokers(repaired):
            unseen = (f"Not read: {broker_list(others)}. A follower drops whatever its leader lacks.",)
        return Advice(action, tuple(preconditions), _loss(repaired, copy, action), unseen)

    def _keep_in(self, partition: Partition) -> str:
        """A backup of a log dir has the broker's id too."""
        self._kept[partition.broker_id, partition.name] += 1
        number = self._kept[partition.broker_id, partition.name]
        return f"{self._output}/replaced/broker-{partition.broker_id}" + (f"-{number}" if number > 1 else "")

    def _action(self, repaired: RepairedPartition, copy: Copy, room: Room) -> ReplaceFolder:
        partition, best = copy.partition, repaired.merged.log.best
        log_dir = copy.broker.log_dir_of(partition)
        keep_in = self._keep_in(partition)
        in_output = unchanged_at(repaired.path), Unused(f"{keep_in}/{partition.name}")
        return ReplaceFolder(
            log_dir=partition.log_dir,
            name=partition.name,
            new_folder=repaired.path,
            keep_in=keep_in,
            resets_recovery_point=bool(
                log_dir.checkpointed(names.RECOVERY_POINTS, partition.topic, partition.partition)
            ),
            # It would take old values for cleaned, and remove only the tombstones that hide them.
            resets_cleaner=(copy.cleaned_below or 0) > (best.cleaned_below or 0),
            moves_old_first=room.moves_old_first,
            guards=(*self._guards[partition.path], *in_output),
        )

    def _iter_preconditions(self, repaired: RepairedPartition, copy: Copy) -> Iterator[Precondition]:
        partition, merged = copy.partition, repaired.merged
        log_dir = copy.broker.log_dir_of(partition)
        is_in_place = log_dir.is_local and names.HIGH_WATERMARKS in log_dir.checkpoints
        yield _unless(
            is_in_place and partition.broker_id is not None and not partition.evidence.link_target,
            "the folder is in a broker's log dir on this machine, and is no symbolic link",
            "Its folder is in an archive, is a link, or is not in a log dir. Run `repair` on the broker's"
            " machine, or follow docs/repair.md by hand.",
        )
        if is_in_place:
            yield self._is_stopped(copy.broker)
        yield _unless(
            partition.is_current and not partition.is_moving,
            "the broker serves this folder, and is not moving it",
            "The broker does not serve this folder, or is moving it to another log dir. `segments export`"
            " gives its records.",
        )
        yield _unless(
            merged.log.topic_id or not copy.broker.is_kraft,
            "the topic id is known",
            "No file gives the topic id, so the broker would set the copy aside. Add the log dir that holds"
            " __cluster_metadata-0 as a PATH.",
        )
        yield _unless(
            not any(each.partition.is_partly_read for each in merged.log.copies),
            "every file and batch could be read",
            "Some of its files or batches were not read, and may be sound. See the errors. If a file is"
            " beyond saving, move it out of the folder.",
        )
        log_start = log_dir.checkpointed(names.LOG_STARTS, partition.topic, partition.partition) or 0
        yield _unless(
            log_start <= merged.end_offset or not merged.stretches,
            "the copy reaches the broker's log start",
            f"The broker's checkpoint puts the log start at {log_start}, so it would discard the copy.",
        )
        yield _unless(
            not repaired.lacks_producer_state,
            "the broker can tell which transactions began in remote storage",
            f"No copy has a sound producer snapshot at offset {merged.start_offset}, so consumers could get"
            " aborted records from remote storage. Add another replica as a PATH.",
        )
        only_here = _only_here(merged, copy)
        yield _unless(
            only_here is None,
            "the replica has no record that the copy lacks, but for a tail that its leader has replaced",
            f"At offset {only_here}, this replica has records that could not be taken into the copy. Repair"
            " it again, with only its own log dirs as PATH.",
        )
        unseen = _unseen(repaired)
        yield _unless(
            merged.is_complete or self._wishes.is_last_copy or not unseen,
            "the copy lacks nothing, or every replica was read",
            f"{unseen} A broker never fetches a gap again. Add the log dirs of the other replicas as PATHs,"
            " or add --last-copy if there are none.",
        )

    def _is_stopped(self, broker: Broker) -> Precondition:
        """Finding out may take some seconds, so it is done once."""
        name = broker.log_dirs[0].path
        if name not in self._stopped:
            found = broker_is_stopped(
                replace(broker, is_running=False) if self._wishes.is_stopped else broker
            )
            hint = "" if self._wishes.is_stopped else " If it has crashed, add --stopped."
            doubt = found.doubt and f"{found.doubt} Stop it, and then repair again.{hint}"
            self._stopped[name] = replace(found, doubt=doubt)
        return self._stopped[name]


def _unless(holds: object, statement: str, doubt: str) -> Precondition:
    return Precondition(statement, None if holds else doubt)


def _unread_brokers(repaired: RepairedPartition) -> set[int] | None:
    """Those with a replica that was not given. None if the files do not tell."""
    copies = [copy.partition for copy in repaired.merged.log.copies]
    assignment = next((copy.assignment for copy in copies if copy.assignment), None)
    read = {copy.broker_id for copy in copies}
    return None if assignment is None else {broker for broker in assignment.replicas if broker not in read}


def _unseen(repaired: RepairedPartition) -> str | None:
    others = _unread_brokers(repaired)
    if others is None:
        return "These files do not show whether another replica has the lost records."
    return f"The lost records may still be on {broker_list(others)}." if others else None


def _own_tail(merged: MergedLog, copy: Copy) -> int | None:
    """Where the records begin that this replica has and the best copy never had."""
    kept_end = min(SharedHistory(merged.log.best, copy).shared_end, merged.end_offset)
    # Only the batches before it show that a last batch has a false offset.
    start = min([kept_end, *(segment.base_offset for segment in copy.segments[-1:])])
    return kept_end if copy is not merged.log.best and sound_end(copy, start) > kept_end else None


def _only_here(merged: MergedLog, copy: Copy) -> int | None:
    """An offset that the repaired copy lacks and this replica has. A leader would have it drop its tail."""
    tail_start = _own_tail(merged, copy)
    for gap in merged.gaps if copy is not merged.log.best else ():
        end = gap.to_offset + 1 if tail_start is None else min(gap.to_offset + 1, tail_start)
        if gap.cause == "lost" and gap.from_offset < end and gap.offsets > gap.to_offset - gap.from_offset:
            pieces = Scanner(copy, 0).scan(gap.from_offset, end, may_begin_inside=False)
            if found := next((p for p in pieces if isinstance(p, Stretch) and p.records), None):
                return found.first_offset
    best = merged.log.best
    is_outvoted = best.partition.role == "leader" and copy.partition.role != "leader"
    return None if is_outvoted and SharedHistory(best, copy).shared_end <= merged.end_offset else tail_start


def _loss(repaired: RepairedPartition, copy: Copy, action: ReplaceFolder) -> Loss:
    merged = repaired.merged
    sentences = []
    if lost := merged.count("lost"):
        sentences.append(f"Consumers will pass over {counted(lost, 'lost offset')} without an error.")
    aborted = (marker.transaction for marker in repaired.markers if marker.outcome == "aborted")
    if hidden := sum(transaction.records for transaction in aborted if transaction.outcome == "unknown"):
        sentences.append(f"New abort markers hide {counted(hidden, 'record')} from read_committed consumers.")
    if repaired.expired:
        sentences.append(_describe_expiry(repaired))
    owner, partition = merged.log.best.owner, copy.partition
    is_tiered = partition.config.is_tiered or partition.tiering_sign is not None
    if partition.log_start_offset < merged.start_offset and not is_tiered:
        sentences.append(
            f"This replica gives up its records below offset {merged.start_offset}, where {owner} starts."
        )
    if (tail_start := _own_tail(merged, copy)) is not None:
        sentences.append(
            f"This replica gives up its records from offset {tail_start} on, which {owner} lacks."
        )
    if action.resets_cleaner:
        sentences.append("The cleaner will go over each compacted log of this log dir once more.")
    if others := {p.broker_id for p in repaired.damaged if p.broker_id not in (None, partition.broker_id)}:
        sentences.append(
            f"Replace the folder on {broker_list(others)} too, before any of these brokers starts: a damaged"
            " leader cuts this replica back to its own end."
        )
    sentences.append(f"The command deletes no record: the damaged folder moves to {action.keep_in}. Keep it.")
    return Loss(" ".join(sentences))


def _describe_expiry(repaired: RepairedPartition) -> str:
    retention = repaired.merged.log.best.partition.config["retention.ms"]
    offsets = f"offsets {repaired.expired.start} to {repaired.expired.stop - 1}"
    if retention.settled_by:
        return f"If retention.ms is {retention.value}, the broker deletes {offsets} soon after its start."
    return f"The broker deletes {offsets} soon after its start, as the records there are past retention.ms."
