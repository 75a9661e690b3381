"""What would keep a broker from starting."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence

from logparse.broker.model import Broker, Partition
from logparse.errors import FormatError
from logparse.findings import Finding
from logparse.internal.metadata import iter_snapshot, snapshot_files
from logparse.logdir import names
from logparse.logdir.model import Folder, LogDir
from logparse.logdir.tree import unreadable
from logparse.segment.index import OffsetIndex


def is_brokers(log_dir: LogDir) -> bool:
    """Whether a broker has used this folder, rather than someone having gathered partitions in it."""
    return not log_dir.files.isdisjoint((names.META_PROPERTIES, *names.CHECKPOINTS))


def find_blockers(broker: Broker, others: Sequence[Broker], known: Sequence[Finding]) -> Iterator[Finding]:
    """`known` are the findings so far. Those among them that block a start are yielded as they are."""
    roots = tuple(f"{log_dir.path}/" for log_dir in broker.log_dirs if is_brokers(log_dir))
    fatal = "bad-checkpoint", "bad-metadata-snapshot"
    for finding in known:
        is_ours = finding.file is not None and finding.file.startswith(roots)
        if is_ours and finding.code in fatal and not (finding.file or "").endswith(names.CLEANER_OFFSETS):
            yield finding
    for log_dir in broker.log_dirs:
        if is_brokers(log_dir) and log_dir.is_whole:
            yield from _foreign_directories(log_dir)
    yield from _duplicates(broker)
    yield from _identities(broker, others)
    for log_dir in broker.log_dirs:
        for partition in broker.partitions if log_dir.was_stopped_cleanly else ():
            if partition.log_dir == log_dir.path:
                yield from _unloadable_tail(partition)


def _foreign_directories(log_dir: LogDir) -> Iterator[Finding]:
    for folder in sorted(log_dir.folders):
        if not names.parse_partition_name(folder) and folder != names.REMOTE_CACHE:
            message = "is not named like a partition, and a broker refuses any other folder in a log dir"
            yield Finding("foreign-directory", "error", message, os.path.join(log_dir.path, folder))


def _duplicates(broker: Broker) -> Iterator[Finding]:
    places: defaultdict[tuple[str, int, str], list[Partition]] = defaultdict(list)
    for partition in broker.partitions:
        if partition.state in ("live", "future") and partition.files.is_selected:
            places[partition.topic, partition.partition, partition.state].append(partition)
    for first, *rest in places.values():
        for other in (other for other in rest if other.path != first.path):
            message = f"is also in {first.log_dir}; the log ends at {other.log_end_offset} here, at {first.log_end_offset} there"
            yield Finding("duplicate-partition", "error", message, other.path)


def _has_metadata_log(broker: Broker) -> bool:
    return any(partition.topic == names.METADATA_TOPIC for partition in broker.partitions)


def _identities(broker: Broker, others: Sequence[Broker]) -> Iterator[Finding]:
    first = broker.log_dirs[0]
    file = f"{first.path}/{names.META_PROPERTIES}"
    if is_brokers(first) and names.META_PROPERTIES not in first.files and _has_metadata_log(broker):
        yield Finding(
            "missing-meta-properties", "error", "is missing, and a KRaft node will not start without it", file
        )
    if None not in (broker.id, broker.configured_id) and broker.id != broker.configured_id and not others:
        yield Finding(
            "id-mismatch",
            "error",
            f"says node {broker.id}, but --broker-config says {broker.configured_id}",
            file,
        )
    # Every KRaft node has a metadata log, so a log dir without one is part of some other node.
    for other in others if not _has_metadata_log(broker) else ():
        if (
            broker.id is not None
            and other.id == broker.id
            and (_has_metadata_log(other) or other.log_dirs[0].path < first.path)
        ):
            message = (
                f"says cluster {broker.cluster_id}, but {other.log_dirs[0].path} says {other.cluster_id}"
            )
            yield Finding("id-mismatch", "error", message, file)
    seen: dict[str, str] = {}
    for log_dir in broker.log_dirs:
        directory_id = log_dir.identity.directory_id
        if directory_id and (earlier := seen.setdefault(directory_id, log_dir.path)) != log_dir.path:
            message = f"has the same directory.id as {earlier}"
            yield Finding("id-mismatch", "error", message, f"{log_dir.path}/{names.META_PROPERTIES}")


def _unloadable_tail(partition: Partition) -> Iterator[Finding]:
    """After a clean stop nothing is recovered, but the active segment's tail is read for the log end."""
    for active in partition.live_segments[-1:] if partition.state != "delete" else ():
        broken = [
            damage
            for damage in (active.totals.damage if active.totals else ())
            if damage.code == "bad-framing"
        ]
        if not broken:
            return
        try:
            with partition.files.folder.open_sibling(active, "index") as blob:
                index = OffsetIndex(blob, active.base_offset)
                tail_position = index[-1].position if index else 0
        except OSError:
            return  # then the segment is recovered after all
        if broken[-1].position >= tail_position:
            message = "after a clean stop the broker does not recover this segment, and fails on its tail"
            yield Finding(
                "bad-framing", "error", message, f"{partition.path}/{active.file}", broken[-1].position
            )


def check_snapshots(folder: Folder, files: Sequence[str] | None = None) -> Iterator[Finding]:
    """A node loads only its newest snapshot, which the inspection has read; these are the others."""
    for file in files if files is not None else [file for _, file in snapshot_files(folder)[1:]]:
        path = f"{folder.path}/{file}"
        try:
            for _ in iter_snapshot(folder, file):
                pass
        except FormatError as error:
            yield Finding("bad-metadata-snapshot", "error", f"cannot be loaded: {error}", path)
        except OSError as error:
            yield from unreadable(path, error)
