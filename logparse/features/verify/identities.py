"""Checks each log dir's meta.properties against the others and the configuration (MetaPropertiesEnsemble)."""

import base64
import re
from collections.abc import Iterator, Sequence

from logparse.broker.release import Release
from logparse.features.verify.nodes import Node
from logparse.features.verify.remedies import advise_format
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir import names
from logparse.logdir.model import LogDir


def _file(log_dir: LogDir) -> str:
    return f"{log_dir.path}/{names.META_PROPERTIES}"


def check_identities(node: Node, others: Sequence[Node], release: Release) -> Iterator[Finding]:
    """Yields blockers and doubts."""
    yield from _check_formatted(node)
    yield from _compare_log_dirs(node)
    yield from _compare_with_config(node)
    yield from _compare_with_container(node, release)
    broker = node.broker
    if node.metadata_log or node.knows_its_dirs or broker.id is None:
        return
    for other in (other.broker for other in others if other.broker.id == broker.id):
        message = (
            f"This file says cluster {broker.cluster_id}, but {other.log_dirs[0].path} says "
            f"{other.cluster_id}. If one broker has both log dirs, it will not start."
        )
        yield Finding(Code.START_UNCERTAIN, "warning", message, _file(broker.log_dirs[0]))


def check_mode(node: Node, release: Release) -> Iterator[Finding]:
    """Finds KRaft's log dirs under a ZooKeeper broker, and a ZooKeeper broker under a release without it."""
    config, log_dirs = node.config, node.started_dirs
    is_configured = config is not None and config.uses_zookeeper and not config.process_roles
    if is_configured:
        for log_dir in (log_dir for log_dir in log_dirs if log_dir.identity.version == 1):
            message = (
                "This log dir is formatted for KRaft, but the configuration has zookeeper.connect and no "
                "process.roles. A ZooKeeper broker refuses version=1."
            )
            yield Finding(Code.WRONG_MODE, "error", message, _file(log_dir))
    if not release.is_chosen or release.runs_with_zookeeper or not log_dirs:
        return
    if config and is_configured:
        message = f"This configuration is for ZooKeeper, and Kafka {release} runs only with KRaft."
        yield Finding(Code.WRONG_MODE, "error", message, config.path)
    elif not node.is_kraft and log_dirs[0].identity.version == 0:
        message = f"This log dir is a ZooKeeper broker's, and Kafka {release} runs only with KRaft."
        yield Finding(Code.START_UNCERTAIN, "warning", message, _file(log_dirs[0]))


def _check_formatted(node: Node) -> Iterator[Finding]:
    """A KRaft node needs meta.properties in every log dir. A ZooKeeper broker writes its own."""
    lacking = {
        log_dir.path: "This file is missing"
        for log_dir in node.started_dirs
        if names.META_PROPERTIES not in log_dir.files and not _may_hide_identity(log_dir)
    }
    lacking |= {d.path: "This log dir does not exist" for d in node.configured_dirs if d.state == "missing"}
    unused = set(lacking).difference(
        d.path for d in node.started_dirs if d.was_used_by_broker or d.partitions
    )
    for path, fact in lacking.items():
        file = f"{path}/{names.META_PROPERTIES}"
        if node.is_kraft and node.config and node.config.cluster_id:
            message = (
                f"{fact}, so a KRaft node stops, unless its container formats the log dir first. The "
                "configuration has a cluster id for that."
            )
            yield Finding(Code.START_UNCERTAIN, "warning", message, file)
        elif node.is_kraft:
            message = f"{fact}, and a KRaft node needs meta.properties in each of its log dirs."
            yield Finding(Code.MISSING_META_PROPERTIES, "error", message, file, remedy=advise_format(node))
        elif path in unused and (node.broker.id is not None or (node.config and node.config.uses_zookeeper)):
            message = "This log dir is empty or missing, so a ZooKeeper broker starts with nothing in it."
            yield Finding(Code.EMPTY_LOG_DIR, "warning", message, path)
        elif path in unused:
            message = f"{fact}, which stops a KRaft node. The configuration does not say whether this is one."
            yield Finding(Code.START_UNCERTAIN, "warning", message, file)
    for log_dir in node.started_dirs if node.is_kraft else ():
        version, node_id, cluster_id, _ = log_dir.identity
        if version is not None and (node_id is None or cluster_id is None):
            missing = "cluster.id" if cluster_id is None else "broker.id"
            message = f"This file has no {missing}, and a KRaft node does not start without it."
            yield Finding(Code.ID_MISMATCH, "error", message, _file(log_dir))


def _may_hide_identity(log_dir: LogDir) -> bool:
    return any(
        f.code == Code.UNREADABLE and f.file in (log_dir.path, _file(log_dir)) for f in log_dir.findings
    )


def _compare_log_dirs(node: Node) -> Iterator[Finding]:
    """Each id is compared with that of the first log dir that has one."""
    first_with: dict[str, tuple[object, str]] = {}
    owners: dict[str, str] = {}
    for log_dir in node.started_dirs:
        _, node_id, cluster_id, directory_id = log_dir.identity
        for kind, own in (("node", node_id), ("cluster", cluster_id)):
            if own is None:
                continue
            expected, other = first_with.setdefault(kind, (own, log_dir.path))
            if own != expected:
                message = f"This file says {kind} {own}, but {other} says {kind} {expected}."
                yield Finding(Code.ID_MISMATCH, "error", message, _file(log_dir))
        if directory_id and (owner := owners.setdefault(directory_id, log_dir.path)) != log_dir.path:
            message = f"This log dir has the same directory.id as {owner}."
            yield Finding(Code.ID_MISMATCH, "error", message, _file(log_dir))


def _compare_with_config(node: Node) -> Iterator[Finding]:
    config = node.config
    if not config:
        return
    for log_dir in node.started_dirs or node.log_dirs[:1]:
        node_id = log_dir.identity.node_id
        if None not in (node_id, config.node_id) and node_id != config.node_id:
            message = f"This file says node {node_id}, but --broker-config says node {config.node_id}."
            if "node.id" in config.unresolved:
                yield Finding(
                    Code.START_UNCERTAIN,
                    "warning",
                    f"{message} That node id is only assumed.",
                    _file(log_dir),
                )
            else:
                yield Finding(Code.ID_MISMATCH, "error", message, _file(log_dir))


def _compare_with_container(node: Node, release: Release) -> Iterator[Finding]:
    """Kafka ignores CLUSTER_ID, but the usual images format with it before each start."""
    config = node.config
    if not node.is_kraft or not config or not config.cluster_id:
        return
    wrapped = f"Some({config.cluster_id})"
    for log_dir in node.started_dirs or node.log_dirs[:1]:
        stored = log_dir.identity.cluster_id
        was_wrapped_by_it = (
            stored == wrapped and not release.is_chosen and release.may_have_wrapped_cluster_id
        )
        if stored in (None, wrapped if config.wraps_cluster_id else config.cluster_id) or was_wrapped_by_it:
            continue
        fact = f"This file says cluster {stored}, but --broker-config says cluster {config.cluster_id}."
        if config.wraps_cluster_id:
            message = f"{fact} The image of Kafka 3.7.0 formats with {wrapped} at each start, and exits."
            yield Finding(Code.CLUSTER_ID_DIFFERS, "error", message, _file(log_dir))
        elif release.formatter_compares_cluster_ids:
            message = (
                f"{fact} The usual images format the log dirs before each start, and exit on that difference."
            )
            yield Finding(Code.CLUSTER_ID_DIFFERS, "error", message, _file(log_dir))
        elif stored != _as_formatted(config.cluster_id):
            message = (
                f"{fact} Kafka {release} keeps the id in this file, but the images of 3.7 and later exit."
            )
            yield Finding(Code.CLUSTER_ID_DIFFERS, "warning", message, _file(log_dir))


def _as_formatted(cluster_id: str) -> str:
    """Before 3.7, kafka-storage decodes the id and keeps 16 bytes, which can change the last character."""
    if not re.fullmatch(r"[A-Za-z0-9_-]{22}[A-Za-z0-9_=-]{0,2}", cluster_id):
        return cluster_id
    return base64.urlsafe_b64encode(base64.urlsafe_b64decode(f"{cluster_id[:22]}==")).decode().rstrip("=")
