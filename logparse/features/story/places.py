"""What each partition holds at an offset or at a time."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from logparse.broker.model import Broker, Inspection, Partition
from logparse.cluster.model import Replica
from logparse.features.dump.query import Query, iter_segment_files
from logparse.features.dump.reader import Reader
from logparse.features.story.model import Reading, RecordCopy, Sighting, Story
from logparse.features.story.search import iter_sightings
from logparse.features.story.telling import Teller
from logparse.logdir.evidence import required
from logparse.records.absences import Absences
from logparse.records.copies import read_copy
from logparse.records.scanning import hole_at
from logparse.rules.retention import Schedule
from logparse.segment.record_filter import RecordFilter

if TYPE_CHECKING:
    from logparse.broker_log.events import LoggedDeletion

AbsenceState = Literal[
    "gone",
    "remote",
    "marker",  # the offset is that of a transaction's marker
    "missing",  # `Missing` says why
    "not-written",
]


class Missing(NamedTuple):
    """Why an offset that the log should reach has no record, by the judgement that all commands share."""

    cause: Literal["damaged", "lost", "compacted"]
    detail: str | None
    """What is wrong or, for `compacted`, what else it may be."""


class Absence(NamedTuple):
    """The record is not on this disk."""

    partition: Partition
    plan: Schedule
    state: AbsenceState
    offset: int | None
    groups: Sequence[Reading]
    missing: Missing | None


class Presence(NamedTuple):
    story: Story
    copy: RecordCopy


class Place(NamedTuple):
    partition: Partition
    found: Presence | Absence
    earlier_are_gone: bool
    """For a question about a time: whether a deleted record may have been the answer."""
    logged: "LoggedDeletion | None"
    """What the broker's log says of its deletion."""


def find_places(
    inspection: Inspection, teller: Teller, offset: int | None, timestamp_ms: int | None
) -> list[Place]:
    """For each partition, but Kafka's own only if there is no other."""
    folders = [(b, p) for b, p in inspection.iter_partitions() if p.is_retained or p.state != "live"]
    folders = [(broker, p) for broker, p in folders if not p.topic.startswith("__")] or folders
    offsets = {p.path: _first_since(p, timestamp_ms or 0) if offset is None else offset for _, p in folders}
    remote = {p.path for _, p in folders if offset is None and _may_be_remote(p, offsets[p.path])}
    local = (partition for _, partition in folders if partition.path not in remote)
    sightings = [each for p in local for each in _sight(inspection, p, offsets[p.path])]
    present: dict[str, Presence] = {}
    for story in teller.tell(sightings):
        for copy in story.copies:
            if copy.segment.is_live or copy.partition.path not in present:
                present[copy.partition.path] = Presence(story, copy)
    absent = [partition for _, partition in folders if partition.path not in present]
    readings = {} if offset is None else teller.readings_of_deleted(absent, offset)
    places = []
    for broker, partition in folders:
        own, is_remote = offsets[partition.path], partition.path in remote
        found: Presence | Absence | None = present.get(partition.path)
        if not found and partition.is_retained:
            state = "remote" if is_remote else _why_absent(partition, own)
            groups = readings.get(partition.path, ())
            missing = None if offset is None else _why_missing(Replica(broker, partition), state, offset)
            found = Absence(partition, teller.fates.plan(partition), state, offset, groups, missing)
        if found:
            are_gone = offset is None and _follows_deleted(partition, found)
            places.append(Place(partition, found, are_gone, _logged(broker, partition, found, own)))
    return sorted(places, key=lambda place: _state(place.found) == "not-written")


def _state(found: Presence | Absence) -> str:
    return found.state if isinstance(found, Absence) else found.copy.state


def _first_since(partition: Partition, timestamp_ms: int) -> int | None:
    """No consumer gets a marker, so that is passed over."""
    found = required(partition.evidence.find_record(partition.log_start_offset, timestamp_ms))
    while found and found.batch.is_control:
        found = required(partition.evidence.find_record(found.record.offset + 1, timestamp_ms))
    return found.record.offset if found else None


def _may_be_remote(partition: Partition, first_since: int | None) -> bool:
    """For a time, the first local record is no answer while older ones may match too."""
    return partition.is_remote((partition.log_end_offset if first_since is None else first_since) - 1)


def _sight(inspection: Inspection, partition: Partition, offset: int | None) -> list[Sighting]:
    if offset is None:
        return []
    query = Query(RecordFilter(offset, offset), include_deleted=True, redacts_credentials=False)
    files = iter_segment_files(partition, query, whole_files=True)
    return list(iter_sightings(Reader(inspection, query, [], jobs=1), files))


def _why_absent(partition: Partition, offset: int | None) -> AbsenceState:
    start, end = partition.log_start_offset, partition.log_end_offset
    if offset is None:
        return "gone" if start >= end > 0 else "not-written"
    if offset < start:
        return "gone"
    if partition.is_remote(offset):
        return "remote"
    if offset >= end:
        return "not-written"
    found = required(partition.evidence.find_record(offset))
    return "marker" if found and found.record.offset == offset and found.batch.is_control else "missing"


def _why_missing(replica: Replica, state: AbsenceState, offset: int) -> Missing | None:
    absences = Absences(replica.partition)
    if state == "gone" and (loss := absences.before_start()) and loss.first_offset <= offset:
        return Missing("lost", loss.reason)
    if state != "missing":
        return None
    if hole := hole_at(read_copy(replica, include_deleted=False), offset):
        return Missing("lost" if hole.position is None else "damaged", hole.reason)
    return Missing("compacted", absences.doubt_about_cleaning(offset))


def _follows_deleted(partition: Partition, found: Presence | Absence) -> bool:
    """Whether this is the oldest record that is left, and older ones have been deleted or compacted away."""
    if isinstance(found, Absence):
        return found.state == "gone"
    oldest = required(partition.evidence.find_record(partition.log_start_offset))
    return oldest is not None and oldest.record.offset == found.copy.offset > 0


def _logged(
    broker: Broker, partition: Partition, found: Presence | Absence, offset: int | None
) -> "LoggedDeletion | None":
    if not broker.log or offset is None or _state(found) not in ("gone", "deleted"):
        return None
    return broker.log.deletion_of(partition.name, offset)
