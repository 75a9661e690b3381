"""Checks that the release which is about to start knows every metadata.version that it will read."""

from collections.abc import Iterator

from logparse.broker.release import Release
from logparse.broker.release_detection import release_of_level
from logparse.features.verify.metadata_records import VersionLevel, levels_in_file, levels_in_log
from logparse.features.verify.nodes import Node
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir import names
from logparse.logdir.model import LogDir


def check_metadata_version(node: Node, release: Release) -> Iterator[Finding]:
    """Yields blockers and doubts. Only a person can name a release that did not write the files."""
    if not release.is_chosen or not node.is_kraft or not node.started_dirs:
        return
    if not release.runs_with_kraft:
        reason = f"This log dir is a KRaft node's, and Kafka {release} runs only with ZooKeeper."
        yield Finding(Code.WRONG_MODE, "error", reason, node.started_dirs[0].path)
        return
    in_log = levels_in_log(node.metadata_log) if node.metadata_log else []
    for found in in_log:
        if message := _describe_unknown(found, release):
            yield Finding(Code.UNSUPPORTED_METADATA_VERSION, "error", message, found.file)
    for log_dir in _metadata_dirs(node):
        for found in levels_in_file(log_dir.folder, names.BOOTSTRAP):
            message = _describe_unknown(found, release)
            if message and release.checks_bootstrap_version_at_start:
                yield Finding(Code.UNSUPPORTED_METADATA_VERSION, "error", message, found.file)
            elif message and (not in_log or release.may_check_bootstrap_version_at_start):
                doubt = f"{message} Kafka 4.0.0 fails on that, and so does a new cluster's controller."
                yield Finding(Code.START_UNCERTAIN, "warning", doubt, found.file)


def _metadata_dirs(node: Node) -> list[LogDir]:
    """A node reads the bootstrap.checkpoint in its metadata.log.dir. Formatting writes one to each."""
    if configured := [d.log_dir for d in node.configured_dirs if d.holds_metadata and d.log_dir]:
        return configured
    log = node.metadata_log
    return [log_dir for log_dir in node.started_dirs if not log or log_dir.path == log.log_dir]


def _describe_unknown(found: VersionLevel, release: Release) -> str | None:
    introduced = Release(release_of_level(found.level), "metadata-log")
    fact = f"This file sets metadata.version to level {found.level}"
    if introduced.is_unknown and not release.is_unknown:
        return f"{fact}, of a release that is later than any known here. Kafka {release} cannot read it."
    if release.predates(introduced):
        return f"{fact}, which needs Kafka {introduced} or later. Kafka {release} cannot read it."
    if found.level < release.oldest_metadata_version:
        return f"{fact}, of Kafka {introduced}. Kafka {release} needs 3.3-IV3 (level 7) or later."
    return None
