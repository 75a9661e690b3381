"""Whether the copies that were given reach as far as the log did. No copy's own files can show that."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from logparse.cluster.model import Cluster
from logparse.logdir.names import parse_partition_name
from logparse.records.model import Log, LogCopy
from logparse.system_topics.assignments import NO_LEADER, Assignment
from logparse.units import broker_list, listing


def last_assignment(cluster: Cluster, topic: str, number: int, topic_id: str | None) -> Assignment | None:
    """The replicas of a partition when its topic was deleted, from the metadata or from --topic-config."""
    image = cluster.metadata
    if image and topic_id:
        if topic_id in image.topic_names:
            return None
        found = image.assignment_at_deletion(topic_id, number)
        if found := found or cluster.deleted_assignments.get((topic_id, number)):
            return found
    return _listed(cluster, topic, number, topic_id) or _on_any_broker(cluster)


def _listed(cluster: Cluster, topic: str, number: int, topic_id: str | None) -> Assignment | None:
    """A listing may be of a later topic of the same name."""
    file = cluster.brokers[0].topic_file
    if not file or not (listed := file.assignments.get((topic, number))):
        return None
    if topic_id and (listed_id := file.ids.get(topic)):
        is_same_topic = listed_id == topic_id
    else:
        is_same_topic = not cluster.metadata and all(name != topic for name, _ in cluster.copies)
    return Assignment(listed.replicas, NO_LEADER, listed.isr) if is_same_topic else None


def _on_any_broker(cluster: Cluster) -> Assignment | None:
    """Any registered broker may have been a replica. Only a sole one was in sync for certain."""
    brokers = tuple(sorted(cluster.metadata.broker_epochs)) if cluster.metadata else ()
    return Assignment(brokers, NO_LEADER, brokers if len(brokers) == 1 else ()) if brokers else None


def has_unseen_brokers(cluster: Cluster) -> bool:
    """Without metadata: a topic lacks a partition below its highest, or a write needs more brokers."""
    log_dirs = [log_dir for broker in cluster.brokers for log_dir in broker.log_dirs]
    numbers = defaultdict[str, set[int]](set)
    for folder in (folder for log_dir in log_dirs for folder in log_dir.folders):
        if (name := parse_partition_name(folder)) and name.state == "live":
            numbers[name.topic].add(name.partition)
    needed = max(broker.config.number("min.insync.replicas") for broker in cluster.brokers)
    return needed > len(cluster.brokers) or any(max(own) >= len(own) for own in numbers.values())


def describe_unvouched(topics: Iterable[str]) -> str:
    """A sole broker's files look like those of a follower that fell behind, so this is no failure."""
    return (
        f"The files do not show which replicas of {listing(sorted(set(topics)), 3)} were in sync, so a broker"
        " that was not given may have later records."
    )


def iter_doubts(log: Log) -> Iterator[str]:
    if log.is_current:
        if log.best.partition.is_out_of_sync:
            yield (
                f"The best copy of {log.name} that was given is out of sync. The cluster may have later"
                " records, or other ones. Give the log dir of a replica that is in sync."
            )
        elif log.is_unvouched and log.has_unseen_brokers and all(map(_is_down, log.copies)):
            yield (
                f"No running broker's copy of {log.name} was given, and the cluster seems to have other"
                " brokers, which may have later records. Give their log dirs, or the output of"
                " `kafka-topics --describe` as --topic-config."
            )
    elif log.partition >= 0 and (doubt := _doubt_about_former(log)):
        yield doubt


def said_once(doubts: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Takes each doubt after the name of its log. Those that differ only in that name become one."""
    alike = defaultdict[tuple[str, ...], list[str]](list)
    for name, doubt in doubts:
        alike[tuple(doubt.split(f" {name} "))].append(name)
    for parts, (first, *others) in alike.items():
        also = f" The same goes for {listing(others, 3)}." if others else ""
        yield f" {first} ".join(parts) + also


def _is_down(copy: LogCopy) -> bool:
    return copy.broker.liveness.state in ("crashed", "stopped")


def _doubt_about_former(log: Log) -> str | None:
    """A folder that no broker serves has no checkpoint, and one that was behind looks like any other."""
    unknown = f"The files cannot tell whether a copy of {log.name} was in sync, so it may lack later records."
    if not (last := log.at_deletion):
        return (
            f"{unknown} Give the other brokers' copies. A metadata log from before it was set aside would"
            " tell, or the output of `kafka-topics --describe` from then, as --topic-config."
        )
    in_sync = sorted({*last.isr, *last.eligible_leaders})
    owners = {copy.partition.broker_id for copy in log.copies}
    unseen = sorted(set(last.replicas) - owners)
    if not unseen or owners.intersection(in_sync) or (None in owners and set(last.replicas) <= set(in_sync)):
        return None
    if not in_sync:
        return (
            f"{unknown} Give the copies of {broker_list(unseen)}, if there are any. A metadata log from"
            " before its deletion would tell."
        )
    return (
        f"When its topic was deleted, {log.name} was in sync only on {broker_list(in_sync)}. No copy"
        " that was given is known to be from there, so later records may be missing."
    )
