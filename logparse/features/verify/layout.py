"""Checks the log dirs that were found against those that the node is configured with, or last used."""

from collections.abc import Iterator

from logparse.features.verify.metadata_records import registered_directories
from logparse.features.verify.nodes import METADATA_FOLDER, Node
from logparse.features.verify.replicas import absent_replicas
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir import names
from logparse.units import counted

_START_SETTINGS = frozenset(("log.dirs", "metadata.log.dir", "node.id", "process.roles", "cluster.id"))


def check_layout(node: Node) -> Iterator[Finding]:
    """Yields blockers, doubts and warnings."""
    if node.config and (unknown := sorted(_START_SETTINGS & node.config.unresolved)):
        message = f"The start depends on {' and '.join(unknown)}, which this file leaves unknown."
        yield Finding(Code.START_UNCERTAIN, "warning", message, node.config.path)
    yield from _check_places(node)
    if all(log_dir.is_whole for log_dir in node.log_dirs):
        yield from _check_all_given(node)


def _check_places(node: Node) -> Iterator[Finding]:
    spellings: dict[str, str] = {}
    for entry in node.configured_dirs:
        if not entry.log_dir:
            continue
        if (earlier := spellings.setdefault(entry.log_dir.path, entry.path)) != entry.path:
            message = f"The configuration names this log dir twice, as {earlier} and as {entry.path}."
            yield Finding(Code.ID_MISMATCH, "error", message, entry.log_dir.path)
        elif node.is_kraft and not entry.holds_metadata and METADATA_FOLDER in entry.log_dir.folders:
            expected = next(other.path for other in node.configured_dirs if other.holds_metadata)
            message = (
                f"The configuration puts the metadata log in {expected}, and a node refuses to find it in "
                "any other log dir."
            )
            path = f"{entry.log_dir.path}/{METADATA_FOLDER}"
            yield Finding(Code.MISPLACED_METADATA_LOG, "error", message, path)


def _check_all_given(node: Node) -> Iterator[Finding]:
    unseen = node.unseen_dirs
    for entry in unseen:
        message = (
            f"The configuration names {entry.path}, and no log dir under the PATHs could be matched with it. "
            "Give that log dir too, and keep its name in a copy."
        )
        yield Finding(Code.START_UNCERTAIN, "warning", message, entry.path)
    if not unseen:
        yield from _check_last_used(node)


def _check_last_used(node: Node) -> Iterator[Finding]:
    """The metadata tells of a log dir that was not given, because the partitions in it are absent."""
    log, checkpoints = (
        node.metadata_log,
        [d.checkpoints.get(names.HIGH_WATERMARKS) for d in node.started_dirs],
    )
    if not log or not checkpoints:
        return
    # A partition that a checkpoint lists was in that log dir, and has a finding of its own.
    absent = set(absent_replicas(node)).difference(*(found.offsets for found in checkpoints if found))
    if not absent:
        return
    registered = registered_directories(log, node.broker.id)
    if registered and registered <= {log_dir.identity.directory_id for log_dir in node.started_dirs}:
        return
    topic, number = min(absent)
    fact = f"These log dirs lack {counted(len(absent), 'partition')} of this broker, such as {topic}-{number}"
    if node.knows_its_dirs:
        message = f"{fact}. A start creates such a replica empty, or leaves it offline."
        yield Finding(Code.MISSING_PARTITION, "warning", message, log.log_dir)
    else:
        message = f"{fact}. Give the broker's other log dirs too."
        yield Finding(Code.START_UNCERTAIN, "warning", message, log.log_dir)
