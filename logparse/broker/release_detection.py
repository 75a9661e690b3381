"""Works out which Kafka release wrote a directory."""

from collections.abc import Sequence

from logparse.broker.release import NEWEST_KNOWN, Release, ReleaseNumber
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir import names
from logparse.logdir.evidence import EvidenceOf, if_available
from logparse.logdir.model import LogDir
from logparse.system_topics.metadata import Image

# The first metadata.version level of each release (MetadataVersion).
_RELEASES = {
    1: (3, 0),
    2: (3, 1),
    3: (3, 2),
    4: (3, 3),
    8: (3, 4),
    9: (3, 5),
    12: (3, 6),
    15: (3, 7),
    20: (3, 8),
    21: (3, 9),
    22: (4, 0),
    26: (4, 1),
    28: (4, 2),
    30: (4, 3),
    31: (4, 4),
    34: (4, 5),  # or any later one
}


def detect_release(
    log_dirs: Sequence[LogDir],
    evidence_of: EvidenceOf,
    image: Image | None,
    given: ReleaseNumber | None,
    findings: list[Finding],
    tagged: ReleaseNumber | None = None,
) -> Release:
    """`given` comes from --kafka-version, and `tagged` from the image in --broker-config."""
    release = _find_release(log_dirs, evidence_of, image, given, findings, tagged)
    if release.is_unknown:
        known = Release(NEWEST_KNOWN, "assumed")
        message = f"This broker runs a later Kafka than {known}. The answer follows the rules of {known}."
        findings.append(Finding(Code.UNKNOWN_RELEASE, "warning", message, log_dirs[0].path))
    return release


def _find_release(
    log_dirs: Sequence[LogDir],
    evidence_of: EvidenceOf,
    image: Image | None,
    given: ReleaseNumber | None,
    findings: list[Finding],
    tagged: ReleaseNumber | None,
) -> Release:
    """A broker's registration names its release. Failing that, a directory shows only an era."""
    node_id = log_dirs[0].identity.node_id
    level = image and image.newest_supported.get(-1 if node_id is None else node_id)
    if level:
        found = Release(release_of_level(level), "metadata-log")
        if given and found.is_unknown and given >= found.number:
            return Release(given, "flag")
        if given and given[:2] != found.number:
            message = f"ignored --kafka-version: the metadata log says that this broker runs {found}"
            findings.append(Finding(Code.VERSION_CONFLICT, "warning", message, log_dirs[0].path))
        return found
    if given:
        return Release(given, "flag")
    # A ZooKeeper broker's files were not written by a release that has no ZooKeeper.
    if tagged and (image or Release(tagged, "image").runs_with_zookeeper):
        return Release(tagged, "image")
    if image and image.metadata_version:
        return Release(release_of_level(image.metadata_version), "metadata-log")
    if _lacks_time_indexes(log_dirs) and _predates_leader_epochs(log_dirs, evidence_of):
        return Release((0, 10, 0), "assumed")  # or earlier
    if not any(log_dir.identity.version == 0 for log_dir in log_dirs):
        return Release(NEWEST_KNOWN, "assumed")
    if any(log_dir.identity.directory_id for log_dir in log_dirs):
        return Release((3, 9), "directory")  # 3.7 to 3.9, whose rules are the same
    if _predates_leader_epochs(log_dirs, evidence_of):
        return Release((0, 10, 2), "assumed")
    return Release((2, 8), "assumed")  # anything from 0.11 to 3.6


def _predates_leader_epochs(log_dirs: Sequence[LogDir], evidence_of: EvidenceOf) -> bool:
    """Whether nothing that came with 0.11 is here. It may open logs, so ask it last."""
    partitions = [partition for log_dir in log_dirs for partition in log_dir.partitions]
    if any(names.LOG_STARTS in log_dir.files for log_dir in log_dirs):
        return False
    if any(
        partition.leader_epochs.first_offset is not None or partition.topic_id for partition in partitions
    ):
        return False
    firsts = (if_available(evidence_of(partition).batch_at(0)) for partition in partitions)
    return all(first.magic < 2 for first in firsts if first)


def _lacks_time_indexes(log_dirs: Sequence[LogDir]) -> bool:
    """A copy may lose its indexes, but hardly the one kind and not the other."""
    partitions = (partition for log_dir in log_dirs for partition in log_dir.partitions)
    logs = [(p.folder, s.file) for p in partitions for s in p.segments[-1:] if ".log" in s.file]

    def has(kind: names.FileKind) -> bool:
        return any(folder.mtime_ms(names.sibling(log, kind)) is not None for folder, log in logs)

    return has("index") and not has("timeindex")


def release_of_level(level: int) -> ReleaseNumber:
    return _RELEASES[max((first for first in _RELEASES if first <= level), default=1)]
