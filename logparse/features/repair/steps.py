"""Whether it is safe to put a repaired copy in the place of a damaged replica, and what that loses."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from logparse.advice.actions import AWAITS_REPAIR, HeldBack, ReplaceFolder
from logparse.advice.guards import Guard, Stopped, Unused
from logparse.advice.model import Advice, Precondition
from logparse.broker.model import Broker, Partition
from logparse.features.repair.losses import describe_hastening, find_only_here, state_loss
from logparse.features.repair.model import RepairedPartition, RepairOptions, Replacement
from logparse.features.repair.outcomes import describe_unsettled
from logparse.features.repair.places import Disks, Room
from logparse.features.repair.rivals import unread_brokers, unread_leaders
from logparse.features.safety.guarding import unchanged_at
from logparse.features.safety.preconditions import broker_is_stopped
from logparse.logdir import names
from logparse.records.model import LogCopy
from logparse.units import broker_list


class _Candidate(NamedTuple):
    """A damaged replica, and whether it can be replaced."""

    copy: LogCopy
    preconditions: list[Precondition]
    room: Room
    keep_in: str
    cuts_at: int | None
    """Where it would cut the others if it led as it is."""

    @property
    def is_safe(self) -> bool:
        return all(precondition.holds for precondition in self.preconditions)

    def threatens(self, copy: LogCopy) -> bool:
        return self.cuts_at is not None and self.copy.partition.broker_id != copy.partition.broker_id


class Steps:
    def __init__(self, output: str, options: RepairOptions, guards: dict[str, tuple[Guard, ...]]) -> None:
        self._output, self._options, self._guards = output, options, guards
        self._stopped: dict[str, Precondition] = {}
        self._disks = Disks(output)
        self._kept: Counter[tuple[int | None, str]] = Counter()

    def of(self, repaired: RepairedPartition) -> Iterator[Replacement]:
        candidates: list[_Candidate] = []
        # A leader that cannot be read at all ranks last among the copies, but would still lead.
        for copy in sorted(repaired.merged.log.copies, key=lambda copy: copy.partition.role != "leader"):
            if any(copy.partition is partition for partition in repaired.damaged):
                candidates.append(self._judge(repaired, copy, candidates))
        unseen: tuple[str, ...] = ()
        if (others := unread_brokers(repaired.merged)) is None:
            unseen = ("No file names the replicas. A follower drops whatever its leader lacks.",)
        elif others:
            unseen = (f"Not read: {broker_list(others)}. A follower drops whatever its leader lacks.",)
        for candidate in candidates:
            rivals = [other for other in candidates if other.is_safe and other.threatens(candidate.copy)]
            action = self._action(repaired, candidate, rivals)
            loss = state_loss(repaired, candidate.copy, action)
            yield Replacement(
                candidate.copy.partition, Advice(action, tuple(candidate.preconditions), loss, unseen)
            )

    def _judge(self, repaired: RepairedPartition, copy: LogCopy, ahead: list[_Candidate]) -> _Candidate:
        """`ahead` holds those with a better claim to lead. Across machines, they are repaired first."""
        preconditions = [
            *self._iter_needs_of_broker(repaired, copy),
            *self._iter_needs_of_records(repaired, copy),
            self._is_not_cut(repaired, copy, ahead),
        ]
        room = Room()
        if all(precondition.holds for precondition in preconditions):  # a withheld command takes no room
            room = self._disks.reserve(copy.partition, repaired.size_bytes)
            preconditions.append(Precondition("the disks have room for both folders", room.doubt))
        cuts_at = next(
            (each.keeps_below for each in repaired.rivals if each.partition is copy.partition), None
        )
        return _Candidate(copy, preconditions, room, self._keep_in(copy.partition), cuts_at)

    def _keep_in(self, partition: Partition) -> str:
        """A backup of a log dir has the broker's id too."""
        self._kept[partition.broker_id, partition.name] += 1
        number = self._kept[partition.broker_id, partition.name]
        return f"{self._output}/replaced/broker-{partition.broker_id}" + (f"-{number}" if number > 1 else "")

    def _action(
        self, repaired: RepairedPartition, candidate: _Candidate, rivals: list[_Candidate]
    ) -> ReplaceFolder:
        copy, keep_in = candidate.copy, candidate.keep_in
        partition, best = copy.partition, repaired.merged.log.best
        log_dir = copy.broker.log_dir_of(partition)
        others = (guard for rival in rivals for guard in self._guards[rival.copy.partition.path])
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
            moves_old_first=candidate.room.moves_old_first,
            holds_back=tuple(HeldBack(rival.copy.partition.log_dir, rival.keep_in) for rival in rivals),
            may_be_held_back=len(repaired.damaged) > 1 or partition.name + AWAITS_REPAIR in log_dir.folders,
            guards=(
                *self._guards[partition.path],
                *in_output,
                *(g for g in others if isinstance(g, Stopped)),
            ),
        )

    def _iter_needs_of_broker(self, repaired: RepairedPartition, copy: LogCopy) -> Iterator[Precondition]:
        partition, merged = copy.partition, repaired.merged
        log_dir = copy.broker.log_dir_of(partition)
        is_in_place = log_dir.is_local and log_dir.was_used_by_broker
        yield _unless(
            is_in_place,
            "the folder is in a broker's log dir on this machine",
            f"Its folder is not {'in a log dir' if log_dir.is_local else 'on this machine'}. Run `repair` on"
            " the broker's own log dir.",
        )
        yield _unless(
            not partition.evidence.link_target,
            "the folder is no symbolic link",
            "Its folder is a symbolic link. If nothing else is in the way, follow docs/repair.md by hand.",
        )
        if is_in_place:
            yield _unless(
                partition.broker_id is not None,
                "the log dir names its broker",
                "No meta.properties names the log dir's broker. `segments verify` says what to do.",
            )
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

    def _iter_needs_of_records(self, repaired: RepairedPartition, copy: LogCopy) -> Iterator[Precondition]:
        merged = repaired.merged
        yield Precondition("every transaction keeps its outcome", describe_unsettled(repaired))
        hastening = describe_hastening(repaired)
        yield _unless(
            not hastening or self._options.allows_expiry,
            "retention takes no record sooner than it would have",
            f"{hastening} Add a replica that has the lost records as a PATH, or add --allow-expiry.",
        )
        yield _unless(
            not repaired.lacks_producer_state,
            "the broker can tell which transactions began in remote storage",
            f"No copy has a sound producer snapshot at offset {merged.start_offset}, so consumers could get"
            " aborted records from remote storage. Add another replica as a PATH.",
        )
        only_here = find_only_here(merged, copy)
        yield _unless(
            only_here is None,
            "the replica has no record that the copy lacks, but for a tail that its leader has replaced",
            f"At offset {only_here}, this replica has records that could not be taken into the copy. Repair"
            " it again, with only its own log dirs as PATH.",
        )
        unseen = _unseen(repaired)
        yield _unless(
            merged.is_complete or self._options.is_last_copy or not unseen,
            "the copy lacks nothing, or every replica was read",
            f"{unseen} A broker never fetches a gap again. Add the log dirs of the other replicas as PATHs,"
            " or add --last-copy if there are none.",
        )

    def _is_not_cut(
        self, repaired: RepairedPartition, copy: LogCopy, ahead: list[_Candidate]
    ) -> Precondition:
        doubt = None
        if rival := next((other for other in ahead if other.threatens(copy) and not other.is_safe), None):
            doubt = (
                f"Broker {rival.copy.partition.broker_id} would cut this copy back to offset {rival.cuts_at}."
                " Keep it stopped, replace its folder first, and then repair this one again."
            )
        elif (leaders := unread_leaders(repaired.merged, copy.partition)) and not self._options.is_last_copy:
            doubt = (
                f"This copy would follow {broker_list(leaders)}, which was not read, and would drop whatever"
                " its leader lacks. Add that log dir as a PATH, or --last-copy if it is gone for good."
            )
        return Precondition("no damaged leader will cut the copy", doubt)

    def _is_stopped(self, broker: Broker) -> Precondition:
        """Finding out may take some seconds, so it is done once."""
        name = broker.log_dirs[0].path
        if name not in self._stopped:
            found = broker_is_stopped(broker.supposing("stopped") if self._options.is_stopped else broker)
            hint = "" if self._options.is_stopped else " If it has crashed, add --stopped."
            doubt = found.doubt and f"{found.doubt} Stop it, and then repair again.{hint}"
            self._stopped[name] = replace(found, doubt=doubt)
        return self._stopped[name]


def _unless(holds: object, statement: str, doubt: str) -> Precondition:
    return Precondition(statement, None if holds else doubt)


def _unseen(repaired: RepairedPartition) -> str | None:
    others = unread_brokers(repaired.merged)
    if others is None:
        return "These files do not show whether another replica has the lost records."
    return f"The lost records may still be on {broker_list(others)}." if others else None
