"""The one command that takes out of a node's log dirs whatever stops it, and can be done without."""

import glob
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from logparse.advice import guards
from logparse.advice.actions import MoveOut
from logparse.advice.model import Advice, Loss, Precondition
from logparse.broker.model import Partition
from logparse.cluster.rejoining import holds_all_below
from logparse.features.safety.guarding import still_stopped, unchanged, unchanged_at
from logparse.features.verify.nodes import Node
from logparse.features.verify.quorum_state import last_voters
from logparse.features.verify.replicas import absent_replicas
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir import names
from logparse.logdir.model import LogDir
from logparse.units import broker_list, listing

_DAMAGE = (
    Code.UNLOADABLE_SEGMENT,
    Code.BAD_TXN_INDEX,
    Code.BAD_CHECKPOINT,
    Code.DUPLICATE_PARTITION,
    Code.BAD_METADATA_SNAPSHOT,
    Code.MISSING_METADATA_SNAPSHOT,
    Code.BAD_QUORUM_STATE,
)
_HOLES = Code.SEGMENT_GAP, Code.OFFSET_GAP, Code.CHECKPOINT_AHEAD, Code.UNREADABLE
_WITHOUT_CHECKPOINT = {
    names.CLEANER_OFFSETS: "The cleaner compacts each log again from its beginning.",
    names.HIGH_WATERMARKS: "Each high watermark rises again as the replicas in sync report.",
    names.LOG_STARTS: "Records that DeleteRecords removed can be read again, if their segment remains.",
    names.RECOVERY_POINTS: "After a crash, the start reads every segment, which is slow.",
}
_COMES_BACK = "fsck makes lost+found again, so name a subfolder in log.dirs when there is time."
_REFETCHED = (
    "The broker copies each partition from its leader again, and until then there is one copy fewer. A record"
    " that only this broker had is then only in the folder that is kept."
)
_NOT_ELIGIBLE = (
    f"Emptying {names.CLEAN_SHUTDOWN} keeps the broker from being elected before it has caught up."
)


class _Move(NamedTuple):
    paths: tuple[str, ...]
    guards: tuple[guards.Guard, ...]
    effect: str = ""
    unseen_brokers: tuple[int, ...] = ()
    takes_replica: bool = False


def find_moves_out(
    nodes: Sequence[Node], blockers: Sequence[Finding], found: Sequence[Finding], *, is_deep: bool
) -> dict[Finding, Finding]:
    """For each blocker that a move ends, the same finding with its node's command as the remedy."""
    with_remedy: dict[Finding, Finding] = {}
    for node in nodes if blockers else ():
        mover = _Mover(node, nodes, [*blockers, *found], is_deep=is_deep)
        moves = {blocker: move for blocker in blockers if (move := mover.move_for(blocker))}
        if moves:
            advice = _advise(node, list(dict.fromkeys(moves.values())))
            with_remedy |= {blocker: replace(blocker, remedy=advice) for blocker in moves}
    return with_remedy


def _log_dir_of(node: Node, path: str) -> LogDir | None:
    holders = (log_dir for log_dir in node.started_dirs if path.startswith(f"{log_dir.path}/"))
    return max(holders, key=lambda log_dir: len(log_dir.path), default=None)


class _Mover:
    def __init__(
        self, node: Node, nodes: Sequence[Node], findings: Sequence[Finding], *, is_deep: bool
    ) -> None:
        self._node, self._is_deep = node, is_deep
        peers = (other.broker for other in nodes if other.broker.cluster_id == node.broker.cluster_id)
        self._copies = {(p.broker_id, p.name): p for peer in peers for p in peer.partitions if p.is_retained}
        self._is_metadata_reset = any(finding.code == Code.METADATA_RESET for finding in findings)
        faulty = [f.file for f in findings if f.file and (f.severity == "error" or f.code in _HOLES)]
        self._faulty_folders = {*faulty, *map(os.path.dirname, faulty)}

    def move_for(self, blocker: Finding) -> _Move | None:
        path = blocker.file or ""
        log_dir = _log_dir_of(self._node, path)
        if not log_dir or not log_dir.is_whole or (blocker.remedy and not blocker.remedy.is_withheld):
            return None
        if blocker.code == Code.FOREIGN_FILE:
            return _only(path)
        if blocker.code == Code.FOREIGN_DIRECTORY:
            effect = _COMES_BACK if path.endswith("/lost+found") else ""
            return None if self._may_be_needed(log_dir, path) else _only(path, effect)
        if blocker.code not in _DAMAGE:
            return None
        for partition in self._node.partitions:
            if partition.path in (path, os.path.dirname(path)):
                return (
                    self._metadata(partition)
                    if partition is self._node.metadata_log
                    else self._replica(partition)
                )
        return self._checkpoint(log_dir, path)

    def _may_be_needed(self, log_dir: LogDir, path: str) -> bool:
        """It may be the real log dir, or a partition's only folder under another name."""
        name = os.path.basename(path)
        is_log_dir = log_dir.folder.mtime_ms(f"{name}/{names.META_PROPERTIES}") is not None
        checkpoint = log_dir.checkpoints.get(names.HIGH_WATERMARKS)
        expected = {*absent_replicas(self._node), *(checkpoint.offsets if checkpoint else ())}
        absent = {f"{topic}-{number}" for topic, number in expected} - log_dir.folders
        return is_log_dir or (bool(absent) and name != "lost+found")

    def _checkpoint(self, log_dir: LogDir, path: str) -> _Move | None:
        name = os.path.relpath(path, log_dir.path)
        if name == names.RECOVERY_POINTS and not log_dir.was_stopped_cleanly:
            # Recovery would then truncate a log at old damage too.
            is_damaged = any(
                partition.folder.path in self._faulty_folders for partition in log_dir.partitions
            )
            if is_damaged or not self._is_deep:
                return None
        if name == names.HIGH_WATERMARKS and not self._node.broker.release.has_leader_epochs:
            return None
        return _only(path, _WITHOUT_CHECKPOINT[name]) if name in _WITHOUT_CHECKPOINT else None

    def _replica(self, partition: Partition) -> _Move | None:
        """It may go only while a sound replica that was in sync leads the partition."""
        assignment = partition.assignment
        if not assignment or not partition.is_retained or not partition.is_current:
            return None
        others = (broker_id for broker_id in assignment.isr if broker_id != partition.broker_id)
        sound = tuple(broker_id for broker_id in others if not self._is_unfit(broker_id, partition))
        if not sound or partition.broker_id is None:
            return None
        folders = [own for own in self._node.partitions if own.is_retained and own.name == partition.name]
        tests = (
            *self._same_topic(partition),
            guards.LedBy(partition.topic, partition.partition, sound),
            guards.GivenUp(partition.topic, partition.broker_id),
            *(unchanged(folder, "*") for folder in folders),
        )
        unseen = tuple(b for b in sound if not self._is_deep or (b, partition.name) not in self._copies)
        return _Move(tuple(folder.path for folder in folders), tests, _REFETCHED, unseen, takes_replica=True)

    def _is_unfit(self, broker_id: int, partition: Partition) -> bool:
        copy = self._copies.get((broker_id, partition.name))
        if copy is None:
            return False
        log_dir = _log_dir_of(self._node, partition.path)
        committed = log_dir and log_dir.checkpointed(
            names.HIGH_WATERMARKS, partition.topic, partition.partition
        )
        is_damaged = copy.path in self._faulty_folders
        return is_damaged or not copy.is_current or not holds_all_below(copy, partition, committed or 0)

    def _same_topic(self, partition: Partition) -> Iterator[guards.Guard]:
        image = self._node.broker.metadata
        if topic_id := partition.topic_id or (image and image.topic_ids.get(partition.topic)):
            yield guards.SameTopic(partition.topic, topic_id)

    def _metadata(self, log: Partition) -> _Move | None:
        """A mere broker fetches it again. A known topic id shows that the cluster still has it."""
        node, voters = self._node, last_voters(log)
        roles = node.config.process_roles if node.config else ()
        is_only_a_broker = roles == ("broker",) if roles else bool(voters) and node.broker.id not in voters
        known = [p for p in node.partitions if p.is_retained and p.is_current and p.topic_id]
        if not is_only_a_broker or not known or self._is_metadata_reset or node.broker.id is None:
            return None
        witness = max(known, key=lambda partition: partition.size_bytes)
        tests = *self._same_topic(witness), unchanged(log, "*")
        return _Move((log.path,), tests, "The broker fetches the metadata from the controllers again.")


def _only(path: str, effect: str = "") -> _Move:
    folder, name = os.path.split(path)
    return _Move((path,), (unchanged_at(folder, glob.escape(name)),), effect)


def _advise(node: Node, moves: Sequence[_Move]) -> Advice:
    stopped = {log_dir.path: still_stopped(log_dir) for log_dir in node.started_dirs}
    homes = {path: _log_dir_of(node, path) for move in moves for path in move.paths}
    keep_in = {
        log_dir.path: _keep_in(log_dir, stopped[log_dir.path]) for log_dir in homes.values() if log_dir
    }
    places = {
        path: keep_in[log_dir.path] + os.path.dirname(path).removeprefix(log_dir.path)
        for path, log_dir in homes.items()
        if log_dir
    }
    outermost = [(path, place) for path, place in places.items() if os.path.dirname(path) not in places]
    tests = (
        *stopped.values(),
        *(guard for move in moves for guard in move.guards),
        *(guards.Unused(f"{place}/{os.path.basename(path)}") for path, place in outermost),
    )
    effects = dict.fromkeys(move.effect for move in moves if move.effect)
    summary = f"Nothing is deleted: it is all kept in {listing(list(keep_in.values()))}."
    markers = tuple(_iter_vouching_markers(node)) if any(move.takes_replica for move in moves) else ()
    doubt = None
    if not all(log_dir.is_local for log_dir in node.started_dirs):
        doubt = (
            "These files are a copy. Run `verify` on the broker's own log dirs, and it prints the command."
        )
    elif any(log_dir.is_locked for log_dir in node.started_dirs):
        doubt = "The broker is running. Stop it, and run `verify` again."
    return Advice(
        MoveOut(tuple(outermost), markers, guards=tests),
        (Precondition("the broker is stopped, and its files are on this machine", doubt),),
        Loss(" ".join([summary, *effects, *([_NOT_ELIGIBLE] if markers else [])])),
        tuple(_cautions(moves, [log_dir for log_dir in homes.values() if log_dir])),
    )


def _iter_vouching_markers(node: Node) -> Iterator[str]:
    """A broker that shows the epoch in this file stays an eligible leader, though it has left the ISR.

    Elected with an empty log, it would have every other replica truncate. An empty file still spares the
    logs their recovery.
    """
    for log_dir in node.started_dirs:
        if log_dir.was_stopped_cleanly and log_dir.folder.small_files([names.CLEAN_SHUTDOWN], 1) != [b""]:
            yield f"{log_dir.path}/{names.CLEAN_SHUTDOWN}"


def _cautions(moves: Sequence[_Move], log_dirs: Sequence[LogDir]) -> Iterator[str]:
    if unseen := {broker_id for move in moves for broker_id in move.unseen_brokers}:
        yield f"The copies on {broker_list(sorted(unseen))} were not checked, so keep these until they are."
    if any(map(_is_mount_point, log_dirs)):
        yield "That folder is on another volume. It needs the room, and may not outlive a container."


def _is_mount_point(log_dir: LogDir) -> bool:
    volume, above = map(log_dir.folder.source.volume, (log_dir.path, os.path.dirname(log_dir.path)))
    return bool(volume and above and volume.identity != above.identity)


def _keep_in(log_dir: LogDir, stopped: guards.Stopped) -> str:
    """Beside the log dir, because a broker loads or refuses any folder inside it."""
    return f"{os.path.abspath(log_dir.path)}{names.MOVED_OUT}/{stopped.mark}"
