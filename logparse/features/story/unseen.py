"""The places and the forms in which a record may still be, although the search has not found it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from logparse.broker.model import Inspection, Partition
from logparse.cluster.model import Cluster, cluster_of
from logparse.findings.codes import Code
from logparse.findings.model import Finding, describe_unread
from logparse.findings.unread import PASSED_OVER
from logparse.logdir import names
from logparse.logdir.evidence import required
from logparse.schemas.model import schema_id_of
from logparse.units import broker_list, counted, listing

_SET_ASIDE: tuple[names.PartitionState, ...] = "delete", "future", "stray"
_JSON_OPENINGS = b'"', b"{", b"["


def iter_unsearched(inspection: Inspection, findings: Sequence[Finding]) -> Iterator[str]:
    """What lies within the input, or belongs to its logs."""
    yield from describe_unread(inspection.findings, *PASSED_OVER, "facts")
    if damaged := {f.file for f in findings if f.leaves_unread("damage") or f.code == Code.LIVE_TAIL}:
        yield f"Damaged or incomplete batches in {counted(len(damaged), 'file')} may hold a match."
    yield from describe_unread(findings, *PASSED_OVER)
    if any(finding.code == Code.NOT_DECODED for finding in findings):
        yield "Some records name a schema that could not be used, so they may match."
    searched = {partition.path for partition in inspection.partitions}
    if _is_whole(inspection) and (others := sorted(set(_iter_other_folders(inspection)) - searched)):
        yield f"Some folders are not named like partitions, and were not searched: {listing(others, 3)}."
    tiered = {p.topic for p in inspection.partitions if p.config.may_have_remote_data or p.tiering_sign}
    if tiered := tiered | {partition.topic for partition in inspection.remote_partitions}:
        topics = listing(sorted(tiered), 3)
        yield f"The remote segments of {topics} were not searched. Use `segments dump`."


def iter_beyond(inspection: Inspection, clusters: list[Cluster]) -> Iterator[str]:
    """What was not given."""
    yield from inspection.unseen
    if not _is_whole(inspection):
        yield "PATH names only a part of a log dir. The rest was not searched."
    yield from _iter_other_brokers(inspection, clusters)


def _is_whole(inspection: Inspection) -> bool:
    return all(_has_siblings_searched(inspection, partition) for partition in inspection.partitions)


def _has_siblings_searched(inspection: Inspection, partition: Partition) -> bool:
    """Whether the question covers all its files, and the other folders of the same partition."""
    siblings = (names.PartitionName(partition.topic, partition.partition, state) for state in _SET_ASIDE)
    return not partition.focus and all(map(inspection.selects, siblings))


def _iter_other_folders(inspection: Inspection) -> Iterator[str]:
    for log_dir in inspection.log_dirs:
        for name in log_dir.folders - {names.REMOTE_CACHE}:
            folder = log_dir.folder.below(name)
            with suppress(OSError):  # usually lost+found
                if not names.parse_partition_name(name) and any(
                    map(names.parse_file_name, folder.listing().files)
                ):
                    yield folder.path
    for partition in inspection.partitions:
        with suppress(OSError):  # the inspection has reported it
            yield from (f"{partition.path}/{name}" for name in partition.evidence.folder.listing().folders)


def _iter_other_brokers(inspection: Inspection, clusters: list[Cluster]) -> Iterator[str]:
    """A key lies in one partition of a topic, and that may not be on these brokers at all."""
    served = [p for p in inspection.partitions if p.is_retained and p.is_current]
    holders = {broker for p in served for broker in cluster_of(clusters, p).unseen_brokers(p) or ()}
    others: set[int] = set()
    for cluster in clusters:
        present = {broker.id for broker in cluster.brokers}
        for name, replicas in _iter_assignments(cluster):
            others.update(broker for broker in replicas if broker not in present)
            if inspection.selects(name):
                seen = {replica.broker.id for replica in cluster.copies.get((name.topic, name.partition), ())}
                holders.update(broker for broker in replicas if broker not in seen)
    if holders:
        yield f"Some replicas on {broker_list(holders)} were not searched."
    if others - holders:
        yield f"Leftover folders on {broker_list(others - holders)} were not searched."
    is_unknown = not served and any(cluster.metadata is None for cluster in clusters)
    if is_unknown or any(partition.assignment is None for partition in served):
        yield "These files do not show which other brokers hold replicas."


def _iter_assignments(cluster: Cluster) -> Iterator[tuple[names.PartitionName, Sequence[int]]]:
    image = cluster.metadata
    if not image:
        return
    for topic in image.topic_ids:
        for number in image.partition_numbers(topic):
            if assignment := image.assignment(topic, number):
                yield names.PartitionName(topic, number, "live"), assignment.replicas


def iter_other_forms(inspection: Inspection, key: bytes, found_in: set[str]) -> Iterator[str]:
    """A serializer may store 7 as eight bytes, or put a text in quotes."""
    topics: set[str] = set()
    for partition in inspection.partitions:
        topic = partition.topic
        if topic in topics or topic in found_in or names.is_internal(topic) or topic == names.SCHEMAS_TOPIC:
            continue
        if any(_has_another_form(stored, key) for stored in _iter_sample_keys(partition)):
            topics.add(topic)
    if topics:
        yield (
            f"Keys in {listing(sorted(topics), 3)} are binary or JSON, so this one may be stored in another"
            " form. Give its bytes with --key-hex."
        )


def _iter_sample_keys(partition: Partition) -> Iterator[bytes]:
    """Those of the first batch of each segment."""
    for segment in partition.live_segments:
        batches = required(partition.evidence.records([], segment.base_offset, segment.end_offset))
        first = next((records for _, batch, records in batches if records and not batch.is_control), [])
        yield from (record.key for record in first if record.key)


def _has_another_form(stored: bytes, typed: bytes) -> bool:
    if schema_id_of(stored) is not None:  # the search has decoded it, or said that it could not
        return False
    is_text = stored.decode(errors="surrogateescape").isprintable()
    return not is_text or (stored.startswith(_JSON_OPENINGS) and stored[:1] != typed[:1])
