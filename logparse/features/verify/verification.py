"""Finds out whether anything is damaged, whether the broker will start, and what a start would destroy."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from logparse.broker.model import Broker, Inspection, Partition
from logparse.broker.release import Release
from logparse.features.verify import start_blockers, start_effects, unseen
from logparse.features.verify.aborts import check_aborts
from logparse.features.verify.glance import glance_at_files, unusual_files
from logparse.features.verify.identities import check_identities, check_mode
from logparse.features.verify.layout import check_layout
from logparse.features.verify.metadata_log import check_snapshots, doubt_replay, find_metadata_obstacles
from logparse.features.verify.metadata_version import check_metadata_version
from logparse.features.verify.moving_out import find_moves_out
from logparse.features.verify.nodes import Node, find_nodes
from logparse.features.verify.owners import check_owners
from logparse.features.verify.partition_files import check_files, without_witnesses
from logparse.features.verify.partition_start import PartitionStart, start_partition
from logparse.features.verify.quorum import check_against_others, check_voters
from logparse.features.verify.recovery import Truncation
from logparse.features.verify.remedies import with_rebuild
from logparse.features.verify.remote_losses import find_remote_losses
from logparse.features.verify.replicas import SetAside, check_replicas, find_set_aside
from logparse.findings.codes import Code
from logparse.findings.model import Finding, worst_first
from logparse.logdir import names
from logparse.logdir.model import LogDir
from logparse.sources.failures import unreadable
from logparse.system_topics.metadata import snapshot_files

_DOUBTS = Code.START_UNCERTAIN, Code.VOLUME_FULL, Code.WRONG_OWNER, Code.METADATA_RESET
_ERRORS_THAT_DO_NOT_BLOCK = Code.LOG_DIR_OFFLINE, Code.UNREADABLE, Code.CLUSTER_ID_DIFFERS


@dataclass(frozen=True)
class Verification:
    """What is damaged, and what the next start will do."""

    will_start: bool | None
    """None if nothing is known to stop the broker, but something was not seen or a finding leaves it open."""
    blockers: list[Finding]
    truncations: list[Truncation]
    removals: list[tuple[Partition, list[str]]]
    """The leftover files that a start removes."""
    log_ends: list[tuple[Partition, int]]
    """For each damaged partition, the offset that the broker would write next."""
    findings: list[Finding]
    """All findings, worst first. An archive that was cut short comes before everything else."""
    set_aside: list[SetAside]
    """The folders that a start takes offline."""
    unread: list[str]
    """A sentence for each kind of file that should have been checked, and was not."""
    not_given: list[str]
    """A sentence if the input is less than all log dirs of each node."""


def verify(inspection: Inspection, about_replicas: list[Finding]) -> Verification:
    """Unless `inspection` is deep, with its indexes checked, only the findings count, and no all-clear."""
    nodes = find_nodes(inspection.brokers)
    verifier = _Verifier(inspection)
    for node in nodes:
        verifier.check_node(node, [other for other in nodes if other is not node])
    verifier.findings += find_remote_losses(inspection)
    blockers = list(dict.fromkeys(verifier.blockers))
    found = without_witnesses(verifier.findings)
    moves = find_moves_out(nodes, blockers, found, is_deep=inspection.is_deep)
    blockers, found = ([moves.get(finding, finding) for finding in each] for each in (blockers, found))
    findings = worst_first(unseen.without_absences([*blockers, *found, *about_replicas], nodes))
    findings.sort(key=lambda finding: finding.code not in unseen.CUT_CODES)
    unread, not_given = unseen.describe_skipped(findings), unseen.describe_not_given(nodes)

    will_start: bool | None = True
    if blockers:
        will_start = False
    elif unread or not_given or not nodes or any(map(_leaves_start_open, findings)):
        will_start = None
    starts = verifier.starts
    return Verification(
        will_start=will_start,
        blockers=blockers,
        truncations=[truncation for start in starts for truncation in start.load.truncations],
        removals=[(start.partition, start.leftovers) for start in starts if start.leftovers],
        log_ends=[(s.partition, s.load.log_end_offset) for s in starts if s.load.log_end_offset is not None],
        findings=findings,
        set_aside=verifier.set_aside,
        unread=unread,
        not_given=not_given,
    )


def _leaves_start_open(finding: Finding) -> bool:
    stops_container = finding.code == Code.CLUSTER_ID_DIFFERS and finding.severity == "error"
    return stops_container or finding.code in _DOUBTS


class _Verifier:
    """Collects the findings of one node after another."""

    def __init__(self, inspection: Inspection) -> None:
        self._inspection = inspection
        self.findings = list(_known_findings(inspection))
        self.blockers: list[Finding] = []
        self.starts: list[PartitionStart] = []
        self.set_aside: list[SetAside] = []

    def check_node(self, node: Node, others: Sequence[Node]) -> None:
        """Nothing can be said about the start of a node of which an unknown part is missing."""
        judges_start = not unseen.is_cut_short(node)
        for broker in (node.broker, *node.strangers):
            for log_dir in broker.log_dirs:
                partitions = [p for p in broker.partitions if p.log_dir == log_dir.path and p.is_selected]
                for partition in partitions:
                    self._check_partition(node, broker, log_dir, partition, judges_start=judges_start)
                if names.BOOTSTRAP in (log_dir.files if log_dir.is_whole else log_dir.focus):
                    self.findings += check_snapshots(log_dir.folder, [names.BOOTSTRAP])
                if judges_start and log_dir.was_used_by_broker and not node.is_left_out(log_dir):
                    self.findings += self._check_log_dir(node, broker, log_dir, partitions)
        if not judges_start:
            return
        self.findings += start_blockers.find_full_volumes(node)
        self._add_obstacles(list(self._find_obstacles(node, others)))
        set_aside = find_set_aside(node)
        self.set_aside += set_aside
        self.findings += check_replicas(node, set_aside)

    def _add_obstacles(self, obstacles: Iterable[Finding]) -> None:
        for finding in obstacles:
            if finding.severity == "error" and finding.code not in _ERRORS_THAT_DO_NOT_BLOCK:
                self.blockers.append(finding)
            else:
                self.findings.append(finding)

    def _find_obstacles(self, node: Node, others: Sequence[Node]) -> Iterator[Finding]:
        release = node.release_to_start(self._inspection.given_release)
        yield from check_mode(node, release)
        yield from start_blockers.find_foreign_directories(node)
        yield from check_identities(node, others, release)
        yield from check_voters(node, release)
        yield from check_against_others(node, others)
        yield from check_owners(node, every_file=self._inspection.is_deep)
        yield from check_layout(node)
        yield from check_metadata_version(node, release)
        yield from start_blockers.judge_checkpoints(node, self.findings)
        yield from start_blockers.find_duplicates(node)
        if (log := node.metadata_log) and log.is_selected and not log.focus:
            yield from find_metadata_obstacles(log, self.findings, release)
            # What recovery cuts off is never replayed, so it need not be readable.
            if not any(start.partition is log and start.load.truncations for start in self.starts):
                yield from doubt_replay(log, self.findings)

    def _check_partition(
        self, node: Node, broker: Broker, log_dir: LogDir, partition: Partition, *, judges_start: bool
    ) -> None:
        folder = partition.evidence.folder
        try:
            present = set(folder.listing().files)
        except OSError as error:
            self.findings += unreadable(folder.path, error)
            return
        if not node.is_kraft and log_dir.was_used_by_broker and log_dir.identity.version is None:
            partition = _under_zookeeper(partition)
        unusual = unusual_files(partition, present)
        if self._inspection.is_deep:
            found = [*check_files(log_dir, partition, present), *check_aborts(broker, partition, present)]
            self.findings += check_snapshots(folder, _unchecked_snapshots(partition))
        else:
            found = list(glance_at_files(broker, log_dir, partition, present, unusual))
        found = [with_rebuild(finding, log_dir, partition) for finding in found]
        self.findings += found
        self.findings += _check_location(log_dir, found)
        if judges_start and not partition.focus and node.loads(log_dir, partition):
            start = start_partition(node, log_dir, partition, present, unusual, found)
            self.starts.append(start)
            self.findings += start.findings
            self._add_obstacles(start.obstacles)

    def _check_log_dir(
        self, node: Node, broker: Broker, log_dir: LogDir, partitions: Sequence[Partition]
    ) -> Iterator[Finding]:
        yield from start_effects.check_recovery_points(log_dir, partitions)
        if not log_dir.is_whole or not node.takes_partitions(log_dir):
            return
        yield from start_effects.find_missing_partitions(broker, log_dir)
        if log_dir.partitions and not log_dir.was_stopped_cleanly:
            message = "This log dir has no .kafka_cleanshutdown, so the broker is running or has crashed."
            yield Finding(Code.UNCLEAN_SHUTDOWN, "info", message, log_dir.path)
        if not broker.is_running:
            yield from start_effects.find_checkpoints_left_behind(broker, log_dir)
            yield from start_effects.describe_first_check(log_dir, partitions, self._inspection.now_ms)


def _known_findings(inspection: Inspection) -> Iterator[Finding]:
    """The inspection's own findings, as they apply to this question."""
    owners = {partition.path: (broker, partition) for broker, partition in inspection.iter_partitions()}
    for finding in inspection.findings:
        if finding.code == Code.OLD_COPY:  # here, a broker that has been down for a while is the usual case
            yield replace(finding, severity="info")
        elif finding.code == Code.VERSION_CONFLICT:
            message = "The broker last ran another release. Its metadata is checked against --kafka-version."
            yield replace(finding, severity="info", message=message)
        elif owner := owners.get(os.path.dirname(finding.file or "")):
            broker, partition = owner
            yield with_rebuild(finding, broker.log_dir_of(partition), partition)
        else:
            yield finding


def _under_zookeeper(partition: Partition) -> Partition:
    """Only a ZooKeeper broker runs without meta.properties, so today's release is the wrong guess."""
    is_guessed = partition.release.source == "assumed"
    return replace(partition, release=Release((2, 8), "assumed")) if is_guessed else partition


def _check_location(log_dir: LogDir, found: Sequence[Finding]) -> Iterator[Finding]:
    is_temporary = log_dir.path.startswith("/tmp/") and not log_dir.folder.source.is_snapshot
    if is_temporary and any(finding.code == Code.SEGMENT_GAP for finding in found):
        message = "This log dir is under /tmp, and segments are missing from it."
        yield Finding(Code.TEMPORARY_LOCATION, "warning", message, log_dir.path)


def _unchecked_snapshots(partition: Partition) -> list[str]:
    """The inspection has already read the newest snapshot of a metadata log."""
    if partition.focus:
        return [file for file in partition.focus if names.parse_snapshot_name(file)]
    if partition.topic != names.METADATA_TOPIC:
        return []
    return [file for _, file in snapshot_files(partition.evidence.folder)[1:]]
