"""Checks the files that only a KRaft node has: metadata snapshots, bootstrap.checkpoint and quorum-state."""

from collections.abc import Iterator, Sequence

from logparse.broker.model import Partition
from logparse.broker.release import Release
from logparse.errors import FormatError
from logparse.features.verify.broker_read import iter_headers
from logparse.features.verify.quorum_state import QUORUM_STATE, read_quorum_state
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir import names
from logparse.logdir.folder import Folder
from logparse.segment.batch import MAGIC_POSITION
from logparse.segment.walk import Damage, Walk
from logparse.sources.failures import unreadable
from logparse.system_topics.metadata import iter_snapshot, snapshot_files


def check_snapshots(folder: Folder, files: Sequence[str]) -> Iterator[Finding]:
    for file in files:
        path = f"{folder.path}/{file}"
        try:
            for _ in iter_snapshot(folder, file):
                pass
        except FormatError as error:
            yield Finding(
                Code.BAD_METADATA_SNAPSHOT, "error", f"This snapshot cannot be loaded: {error}.", path
            )
        except OSError as error:
            yield from unreadable(path, error)


def find_metadata_obstacles(log: Partition, known: Sequence[Finding], release: Release) -> Iterator[Finding]:
    """Yields blockers and doubts. `known` are the findings so far."""
    folder = log.evidence.folder
    yield from _check_quorum_state(log, release)
    newest = snapshot_files(folder)[:1]
    start = log.live_segments[0].base_offset if log.live_segments else 0
    if start > max((end_offset for end_offset, _ in newest), default=0):
        message = f"The log starts at offset {start}, and no snapshot holds what came before."
        yield Finding(Code.MISSING_METADATA_SNAPSHOT, "error", message, log.path)
    paths = {f"{log.path}/{file}": file for _, file in newest}  # a node loads no other
    for finding in known:
        file = finding.file or ""
        if finding.code == Code.BAD_METADATA_SNAPSHOT and file in paths:
            yield finding if _is_refused(folder, paths[file]) else _unchecked(finding)
        elif finding.code == Code.BAD_METADATA_SNAPSHOT and file == f"{log.log_dir}/{names.BOOTSTRAP}":
            yield finding if _lacks_records(folder._replace(path=log.log_dir)) else _unchecked(finding)
        elif finding.code in (Code.BAD_OFFSET, Code.SEGMENT_GAP) and file.startswith(f"{log.path}/"):
            message = (
                "Recovery leaves these offsets as they are, and replaying the metadata may fail on them."
            )
            yield Finding(Code.START_UNCERTAIN, "warning", message, finding.file)


def doubt_replay(log: Partition, known: Sequence[Finding]) -> Iterator[Finding]:
    """A node stops on a metadata record that it cannot decode. A damaged snapshot is judged on its own."""
    newest = [f"{log.path}/{file}" for _, file in snapshot_files(log.evidence.folder)[:1]]
    if not log.size_bytes or any(f.code == Code.BAD_METADATA_SNAPSHOT and f.file in newest for f in known):
        return
    if any(finding.code == Code.METADATA_INCOMPLETE and finding.file == log.path for finding in known):
        message = "A part of the metadata could not be read, and a start may fail on the same part."
        yield Finding(Code.START_UNCERTAIN, "warning", message, log.path)


def _unchecked(finding: Finding) -> Finding:
    message = "A node does not check for this damage, so it may fail, or start with wrong metadata."
    return Finding(Code.START_UNCERTAIN, "warning", message, finding.file)


def _is_refused(folder: Folder, file: str) -> bool:
    """A node checks each batch of a snapshot, but not that all of them are there (RecordsIterator)."""
    try:
        with folder.open(file) as blob:
            if any(
                isinstance(item, Damage) and item.code == Code.BAD_CRC
                for item in Walk(blob, limits=folder.limits)
            ):
                return True
            end = sum(header.size_bytes for header in iter_headers(blob, 0, blob.size))
            return not end or blob.read(end + MAGIC_POSITION, 1) not in (b"", b"\0", b"\1", b"\2")
    except FormatError:
        return True
    except OSError:
        return False


def _lacks_records(log_dir: Folder) -> bool:
    """BatchFileReader checks no CRC, so it is certain to fail only if it cannot get at any record."""
    try:
        with log_dir.open(names.BOOTSTRAP) as blob:
            headers = list(iter_headers(blob, 0, blob.size))
            return all(header.is_control for header in headers)
    except FormatError:
        return True
    except OSError:
        return False


def _check_quorum_state(log: Partition, release: Release) -> Iterator[Finding]:
    path = f"{log.path}/{QUORUM_STATE}"
    try:
        if read_quorum_state(log):
            return
    except OSError as error:
        yield from unreadable(path, error)
        return
    message = "This file should be one line of JSON with leaderId, leaderEpoch and data_version."
    if release.trusts_voters_in_quorum_state:
        message += f" Kafka {release} discards it, and forgets its vote."
    yield Finding(
        Code.BAD_QUORUM_STATE, "warning" if release.trusts_voters_in_quorum_state else "error", message, path
    )
