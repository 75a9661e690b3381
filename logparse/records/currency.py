"""Whether the copies that were given reach as far as the log did. No copy's own files can show that."""

from collections.abc import Iterator

from logparse.cluster.model import Cluster
from logparse.records.model import Log
from logparse.system_topics.assignments import NO_LEADER, Assignment
from logparse.units import broker_list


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


def iter_doubts(log: Log) -> Iterator[str]:
    if log.is_current:
        if log.best.partition.is_out_of_sync:
            yield (
                f"The best copy of {log.name} that was given is out of sync. The cluster may have later"
                " records, or other ones. Give the log dir of a replica that is in sync."
            )
    elif log.partition >= 0 and (doubt := _doubt_about_former(log)):
        yield doubt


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
