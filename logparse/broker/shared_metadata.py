"""Every node of a cluster holds a copy of the same metadata log. The newest copy decides for all of them."""

from collections.abc import Sequence
from typing import NamedTuple

from logparse.broker.model import OwnMetadata
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir.model import LogDir
from logparse.system_topics.metadata import Image, newest_image
from logparse.units import format_duration, listing


class BrokerDirs(NamedTuple):
    log_dirs: list[LogDir]
    metadata: OwnMetadata | None

    @property
    def image(self) -> Image | None:
        """Its own copy."""
        return self.metadata.image if self.metadata else None

    @property
    def id(self) -> int | None:
        return self.log_dirs[0].identity.node_id

    @property
    def cluster_id(self) -> str | None:
        return self.log_dirs[0].identity.cluster_id


def choose_image(node: BrokerDirs, nodes: Sequence[BrokerDirs], findings: list[Finding]) -> Image | None:
    """A node that names no cluster has only its own copy."""
    peers = [peer for peer in nodes if node.cluster_id and peer.cluster_id == node.cluster_id]
    newest = newest_image(peer.image for peer in (node, *peers))
    if (
        newest
        and node.image
        and newest is not node.image
        and node.image.next_offset <= newest.last_change_offset
    ):
        holder = next(peer for peer in peers if peer.image is newest)
        age = ""
        ours_ms, newest_ms = node.image.last_written_ms, newest.last_written_ms
        if ours_ms and newest_ms and ours_ms < newest_ms:
            age = f"{format_duration(newest_ms - ours_ms)} "
        message = (
            f"This broker's copy of the metadata is {age}older than that of node {holder.id}, and lacks later"
            " changes. The newer copy was used."
        )
        findings.append(Finding(Code.OLDER_METADATA, "warning", message, node.log_dirs[0].path))
    return newest


def find_other_clusters(nodes: Sequence[BrokerDirs]) -> Finding | None:
    """The smallest cluster comes first, because it may be a node that was formatted with a wrong id."""
    members: dict[str, list[str]] = {}
    for node in nodes:
        if node.cluster_id:
            name = node.log_dirs[0].path if node.id is None else f"node {node.id}"
            members.setdefault(node.cluster_id, []).append(name)
    if len(members) < 2:
        return None
    by_size = sorted(members.items(), key=lambda item: (len(item[1]), item[0]))
    clusters = "; ".join(f"{cluster_id} has {listing(names)}" for cluster_id, names in by_size)
    message = f"These log dirs belong to different clusters, which are kept apart: {clusters}."
    return Finding(Code.SEVERAL_CLUSTERS, "warning", message)
