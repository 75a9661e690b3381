"""Judges a node's start against the voters, and against the other nodes that were given."""

from collections.abc import Iterable, Iterator, Sequence

from logparse.broker.model import Broker, Partition
from logparse.broker.release import Release
from logparse.features.verify.nodes import METADATA_FOLDER, Node
from logparse.features.verify.quorum_state import QUORUM_STATE, last_voters, was_candidate
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir import names
from logparse.logdir.evidence import if_available
from logparse.units import format_instant, listing


def _ids(node_ids: Iterable[int]) -> str:
    return listing([str(node_id) for node_id in sorted(node_ids)])


def check_voters(node: Node, release: Release) -> Iterator[Finding]:
    """Yields blockers and warnings. All nodes have the same voters, so any node's file tells."""
    file, log = node.broker.config_file, node.metadata_log
    if not node.is_kraft or not file or not file.voters:
        return
    voters, earlier = set(file.voters), last_voters(log)
    config = node.config
    if config and config.process_roles and not config.unresolved & {"node.id", "process.roles"}:
        is_controller = "controller" in config.process_roles
        if config.node_id is not None and is_controller != (config.node_id in voters):
            fact = "a controller, but is not" if is_controller else "no controller, but is"
            message = f"Node {config.node_id} is {fact} among the voters ({_ids(voters)}), so it exits."
            yield Finding(Code.WRONG_VOTERS, "error", message, config.path)
    if not log:
        return
    path, is_only_voter = f"{log.path}/{QUORUM_STATE}", voters == {node.broker.id}
    if is_only_voter and release.may_elect_a_lone_candidate_twice and was_candidate(log, min(voters)):
        message = f"The only voter was stopped in an election. Kafka {release} may exit once: start it again."
        yield Finding(Code.START_UNCERTAIN, "warning", message, path)
    if not earlier or earlier == voters:
        return
    change = f"The voters were {_ids(earlier)}, and --broker-config has {_ids(voters)}."
    if release.trusts_voters_in_quorum_state:
        yield Finding(Code.WRONG_VOTERS, "error", f"{change} Kafka {release} exits on that.", path)
    elif 2 * len(voters - earlier) > len(voters):
        message = f"{change} The new ones are a majority, and can elect a leader that knows no topic."
        yield Finding(Code.WRONG_VOTERS, "warning", message, path)
    elif 2 * len(voters - earlier) == len(voters):
        message = f"{change} The old ones are no majority, so no leader is elected until a new one runs."
        yield Finding(Code.START_UNCERTAIN, "warning", message, path)


def check_across(nodes: Sequence[Node]) -> list[Finding]:
    """For captures, each of which was judged alone when it was taken."""
    pairs = ((node, [other for other in nodes if other is not node]) for node in nodes)
    return [finding for node, others in pairs for finding in check_against_others(node, others)]


def check_against_others(node: Node, others: Sequence[Node]) -> Iterator[Finding]:
    """Yields blockers and doubts."""
    broker = node.broker
    if not broker.cluster_id:
        return
    peers = [other for other in others if other.broker.cluster_id == broker.cluster_id]
    if estranged := _find_estranged(node, others, len(peers)):
        yield estranged
        return
    if not node.is_kraft:
        return
    if node.has_metadata_records:
        yield from _check_history(node, peers)
        return
    founded = [other.broker for other in others if other.has_metadata_records and other.broker.cluster_id]
    if founded and not any(peer.has_metadata_records for peer in peers):
        message = (
            f"Node {broker.id} has never joined a cluster. It was formatted for {broker.cluster_id}, but node"
            f" {founded[0].id} is in {founded[0].cluster_id}, which would turn it away."
        )
        file = f"{broker.log_dirs[0].path}/{names.META_PROPERTIES}"
        yield Finding(Code.START_UNCERTAIN, "warning", message, file)


def _find_estranged(node: Node, others: Sequence[Node], peer_count: int) -> Finding | None:
    """Two clusters do not hold the same logs. The smaller side is the likelier one to have a wrong id."""
    broker = node.broker
    foreign = [other.broker for other in others if other.broker.cluster_id not in (None, broker.cluster_id)]
    for other in foreign:
        members = [each.id for each in foreign if each.cluster_id == other.cluster_id]
        if len(members) > peer_count and broker.id not in members and _share_a_log(broker, other):
            judge = "the controllers'" if node.is_kraft else "ZooKeeper's"
            message = (
                f"This file says cluster {broker.cluster_id}, but node {other.id} has the same topics, and is"
                f" in {other.cluster_id}. A node whose id is not {judge} is turned away."
            )
            file = f"{broker.log_dirs[0].path}/{names.META_PROPERTIES}"
            return Finding(Code.START_UNCERTAIN, "warning", message, file)
    return None


def _share_a_log(ours: Broker, theirs: Broker) -> bool:
    if ours.own_metadata and theirs.own_metadata:
        return not ours.own_metadata.image.topic_names.keys().isdisjoint(
            theirs.own_metadata.image.topic_names
        )
    by_name = {partition.name: partition for partition in theirs.partitions if partition.is_retained}
    return any(_is_same_log(each, by_name[each.name]) for each in ours.partitions if each.name in by_name)


def _is_same_log(ours: Partition, theirs: Partition) -> bool:
    if ours.topic_id and theirs.topic_id:
        return ours.topic_id == theirs.topic_id
    began_ms = _first_record_ms(ours)
    return began_ms is not None and began_ms == _first_record_ms(theirs)


def _check_history(node: Node, peers: Sequence[Node]) -> Iterator[Finding]:
    """Finds controllers that have lost the metadata which this node still has."""
    log, own = node.metadata_log, node.broker.own_metadata
    if not log or not own or not own.image.topic_names:
        return
    for peer in peers:
        theirs = peer.broker.own_metadata
        if not theirs or not theirs.image.topic_names.keys().isdisjoint(own.image.topic_names):
            continue
        ours_ms, began_ms = _first_record_ms(node.metadata_log), _first_record_ms(peer.metadata_log)
        is_from_zero = peer.metadata_log is not None and peer.metadata_log.log_start_offset == 0
        # In two copies of one log, no record is older than the one at offset 0.
        if is_from_zero and ours_ms and began_ms and ours_ms < began_ms:
            fact = (
                f"The metadata of node {peer.broker.id} began again at {format_instant(began_ms)}, and"
                " has none of the topics in this copy."
            )
            message = f"{fact} This node cannot catch up with it, or else forgets its topics."
            yield Finding(Code.METADATA_RESET, "error", message, log.path)
            return
    voters = last_voters(log)
    blank = voters & {peer.broker.id for peer in peers if _is_blank(peer)}
    if 2 * len(blank) > len(voters):
        fact = f"Most of the voters ({_ids(blank)}) are formatted and have no metadata. Once started, they"
        if len(voters) == 1:
            fact = f"The only voter ({_ids(blank)}) is formatted and has no metadata. Once started, it"
        message = f"{fact} can begin a cluster that has none of the topics in this copy."
        # Their metadata.log.dir may only not have been given.
        yield Finding(Code.METADATA_RESET, "warning", message, log.path)


def _is_blank(node: Node) -> bool:
    """A node that has partitions may keep its metadata log in a folder that was not given."""
    has_data = any(log_dir.folders - {METADATA_FOLDER, "lost+found"} for log_dir in node.log_dirs)
    return not node.has_metadata_records and (node.knows_its_dirs or not has_data)


def _first_record_ms(log: Partition | None) -> int | None:
    if not log or not log.size_bytes:
        return None
    return if_available(log.evidence.first_timestamp_ms(log.live_segments[0]))
