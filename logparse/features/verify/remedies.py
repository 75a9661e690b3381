"""The two repairs whose preconditions the disk can establish: formatting, and rebuilding indexes."""

import glob
import os
from collections.abc import Iterator
from dataclasses import replace

from logparse.advice.actions import FormatLogDirs, RemoveIndexes
from logparse.advice.guards import Guard
from logparse.advice.model import Advice, Loss, Precondition
from logparse.broker.model import Partition
from logparse.features.safety.guarding import still_stopped, unchanged, unchanged_at
from logparse.features.verify.nodes import Node
from logparse.features.verify.replicas import absent_replicas
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir import names
from logparse.logdir.model import LogDir
from logparse.units import counted

_INDEX_FAULTS = (
    Code.BAD_INDEX,
    Code.BAD_TIME_INDEX,
    Code.BAD_TXN_INDEX,
    Code.UNINDEXED_ABORT,
    Code.MISSING_TIME_INDEX,
    Code.TIME_INDEX_DISAGREES,
)
_INDEX_KINDS = "index", "timeindex", "txnindex"


def _unless(holds: object, statement: str, doubt: str) -> Precondition:
    return Precondition(statement, None if holds else doubt)


def advise_format(node: Node) -> Advice:
    """The command formats every configured folder that lacks meta.properties, so each must be safe."""
    config, broker = node.config, node.broker
    action = FormatLogDirs(
        cluster_id=broker.cluster_id or "",
        config_file=os.path.abspath(config.path) if config else "",
        has_dynamic_quorums=broker.release.has_dynamic_quorums,
        guards=tuple(_format_guards(node)),
    )
    loss = Loss(
        "Nothing is lost: it only adds meta.properties and bootstrap.checkpoint to the empty log dirs."
    )
    return Advice(action, _format_preconditions(node), loss)


def _format_guards(node: Node) -> Iterator[Guard]:
    """The tool goes by the file, and formats whichever of its folders then lacks meta.properties."""
    folder, name = os.path.split(os.path.abspath(node.config.path if node.config else ""))
    yield unchanged_at(folder, glob.escape(name))
    for entry in node.configured_dirs:
        if entry.log_dir and names.META_PROPERTIES in entry.log_dir.files:
            yield still_stopped(entry.log_dir)
        else:
            yield unchanged_at(entry.log_dir.path if entry.log_dir else os.path.abspath(entry.path))


def _format_preconditions(node: Node) -> tuple[Precondition, ...]:
    config, log_dirs = node.config, node.started_dirs
    is_complete = (
        config is not None
        and config.path.endswith(".properties")
        and not config.unresolved & {"node.id", "process.roles"}
        and node.knows_its_dirs
        and all(entry.state != "copy" for entry in node.configured_dirs)
        and all(log_dir.is_whole and not log_dir.findings for log_dir in log_dirs)
    )
    used = [d.path for d in log_dirs if names.META_PROPERTIES not in d.files and not _is_empty(d)]
    identities = {(d.identity.node_id, d.identity.cluster_id) for d in log_dirs if not _is_empty(d)}
    log = node.metadata_log
    keeps_metadata = node.image and any(
        entry.holds_metadata and entry.log_dir and log and entry.log_dir.path == log.log_dir
        for entry in node.configured_dirs
    )
    absent = absent_replicas(node)
    expected_id = config.node_id if config else None
    return (
        _unless(
            is_complete,
            "every log dir in the node's own .properties file was read, in its place",
            "Run `verify` on the node, with no PATH and with its server.properties as --broker-config.",
        ),
        _unless(
            not used,
            "each log dir without meta.properties is empty",
            f"There are files in {', '.join(used)}, and formatting would give them a new identity.",
        ),
        _unless(
            keeps_metadata,
            "the node keeps its whole metadata log",
            "The node's metadata.log.dir holds no complete metadata log. Format only a node that is really "
            "new: a controller that starts without its log can make the cluster forget all topics.",
        ),
        _unless(
            used or not is_complete or identities <= {(expected_id, node.broker.cluster_id)},
            "the other log dirs agree with the configuration",
            "The ids in the other log dirs do not agree with each other and the configuration.",
        ),
        _unless(
            not absent,
            "every replica of this broker is in its other log dirs",
            f"This broker lacks {counted(len(absent), 'partition')}, perhaps on a disk that is not mounted. "
            "After formatting, it would go on without those records.",
        ),
    )


def _is_empty(log_dir: LogDir) -> bool:
    return not log_dir.files and log_dir.folders <= {"lost+found"}


def with_rebuild(finding: Finding, log_dir: LogDir, partition: Partition) -> Finding:
    """Adds the remedy to a finding about one of this partition's indexes. Other findings are unchanged."""
    name = names.parse_file_name(os.path.basename(finding.file or ""))
    if finding.code not in _INDEX_FAULTS or not name or name.state:
        return finding
    files = [f"{name.base_offset:020}.{kind}" for kind in _INDEX_KINDS]
    present = tuple(file for file in files if partition.evidence.folder.mtime_ms(file) is not None)
    loss = Loss(
        "No record is lost by this. The next start rebuilds the segment's indexes, and retention then counts "
        "from the timestamps of its records."
    )
    recovery_point = log_dir.checkpointed(names.RECOVERY_POINTS, partition.topic, partition.partition)
    action = RemoveIndexes(
        log_dir=log_dir.path,
        folder=partition.path,
        name=f"{partition.topic}-{partition.partition}",
        files=present,
        resets_recovery_point=bool(recovery_point),
        guards=(still_stopped(log_dir), unchanged(partition)),
    )
    return replace(finding, remedy=Advice(action, _rebuild_preconditions(log_dir, partition), loss))


def _rebuild_preconditions(log_dir: LogDir, partition: Partition) -> tuple[Precondition, ...]:
    release = partition.release
    # Topic ids came with 2.8, so a folder that has one was written by a release that rebuilds.
    is_release_known = release.source != "assumed" or partition.topic_id is not None
    # A rebuild discards the later producer snapshots, so the start then reads the later segments too.
    is_sound = not partition.focus and all(
        segment.totals and not segment.totals.damage and segment.totals.data_bytes >= segment.size_bytes
        for segment in partition.live_segments
    )
    return (
        _unless(
            log_dir.is_local and log_dir.was_stopped_cleanly,
            "the broker is stopped, and its files are on this machine",
            "Stop the broker cleanly first, and run `verify` on its own log dirs.",
        ),
        _unless(
            is_release_known and release.rebuilds_missing_indexes,
            "the broker's release rebuilds a missing index",
            "Releases before Kafka 2.3 may not rebuild a missing index. If this broker runs a later one, say "
            "so with --kafka-version.",
        ),
        _unless(
            is_sound,
            "every segment of the partition was read, and none is damaged",
            "A segment of this partition is damaged or was not read. A rebuild truncates a segment at its "
            "first bad batch.",
        ),
    )
