"""Joins the copies of each record into one story."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence

from logparse.broker.model import Partition
from logparse.cluster.model import Cluster, cluster_of
from logparse.cluster.ranking import rank
from logparse.cluster.rejoining import predict_rejoining, was_only_read_later
from logparse.features.groups.consumers import Groups
from logparse.features.history.model import History
from logparse.features.story.fates import Fates
from logparse.features.story.model import CopyState, Outlook, Reading, RecordCopy, Sighting, Story
from logparse.features.story.readers import Readers
from logparse.records.outcomes import TransactionState
from logparse.segment.batch import NO_END


class Teller:
    """The groups and the history are slow to read, so it calls for them only if a story needs them."""

    def __init__(
        self,
        clusters: list[Cluster],
        fates: Fates,
        groups: Callable[[], Groups],
        history: Callable[[], History],
    ) -> None:
        self._clusters, self.fates, self._groups, self._history = clusters, fates, groups, history
        self._divergences: dict[str, int] = {}

    def tell(self, sightings: Sequence[Sighting], *, with_groups: bool = True) -> list[Story]:
        self.fates.prepare(sightings)
        folders = rank({each.partition.path: each.partition for each in sightings}.values())
        ranks = {folder.path: place for place, folder in enumerate(folders)}
        records: defaultdict[Hashable, list[Sighting]] = defaultdict(list)
        for each in sorted(sightings, key=lambda s: (ranks[s.partition.path], not s.segment.is_live)):
            records[_identity(each)].append(each)
        readers = self._readers([(s.partition, s.offset) for s in sightings]) if with_groups else {}
        stories = (self._story(alike, readers) for alike in records.values())
        return sorted(stories, key=lambda story: (story.topic, story.partition, story.offset))

    def readings_of_deleted(self, partitions: Sequence[Partition], offset: int) -> dict[str, list[Reading]]:
        """By path, for those of them whose partition now starts after this offset."""
        logs = {partition.path: self._speaker(partition) for partition in partitions if partition.is_current}
        cut = {path: log for path, log in logs.items() if log and offset < log.log_start_offset}
        readers = self._readers([(log, offset) for log in cut.values()])
        return {
            path: readers[cluster_of(self._clusters, log)].of(log, offset, is_compacted_away=False)
            for path, log in cut.items()
        }

    def _readers(self, records: Sequence[tuple[Partition, int]]) -> dict[Cluster, Readers]:
        if not records:
            return {}
        found: defaultdict[tuple[str, int], set[int]] = defaultdict(set)
        for partition, offset in records:
            found[partition.topic, partition.partition].add(offset)
        offsets, positions = {name: sorted(own) for name, own in found.items()}, self._groups().positions
        return {cluster: Readers(cluster, positions, self._history, offsets) for cluster in self._clusters}

    def _story(self, alike: list[Sighting], readers: dict[Cluster, Readers]) -> Story:
        first, copies = alike[0], [self._copy(each) for each in alike]
        cluster = cluster_of(self._clusters, first.partition)
        log = self._speaker(first.partition)
        is_in_log = log is not None and any(_is_of(log, copy) for copy in copies)
        groups = []
        if log and is_in_log and readers:
            is_served = any(copy.partition.path == log.path and not copy.is_leftover for copy in copies)
            was_searched = log.is_selected and not log.focus and first.offset < log.log_end_offset
            is_compacted_away = log.was_compacted and was_searched and not is_served
            groups = readers[cluster].of(log, first.offset, is_compacted_away=is_compacted_away)
        transaction = _transaction(alike, is_in_log)
        names = cluster.transactional_ids if transaction else {}
        return Story(
            topic=first.partition.topic,
            partition=first.partition.partition,
            offset=first.offset,
            timestamp_ms=first.timestamp_ms,
            key=first.key,
            is_tombstone=first.is_tombstone,
            producer_id=first.producer_id,
            transactional_id=None if first.producer_id is None else names.get(first.producer_id),
            transaction=transaction,
            replaced_by=self.fates.successor(first) if is_in_log and transaction != "aborted" else None,
            is_in_log=is_in_log,
            groups=groups,
            copies=copies,
        )

    def _copy(self, found: Sighting) -> RecordCopy:
        partition, state = found.partition, _state(found)
        return RecordCopy(
            partition=partition,
            segment=found.segment,
            offset=found.offset,
            timestamp_ms=found.timestamp_ms,
            state=state,
            fate=self.fates.of(found),
            plan=self.fates.plan(partition),
            outlook=self.fates.outlook(partition, found.segment) if state == "live" else Outlook(),
            is_diverged=found.segment.is_live and found.offset >= self._diverges_at(partition),
        )

    def _speaker(self, partition: Partition) -> Partition | None:
        best = cluster_of(self._clusters, partition).best_replicas.get((partition.topic, partition.partition))
        return best.partition if best else None

    def _diverges_at(self, copy: Partition) -> int:
        if copy.path not in self._divergences:
            log, offset = self._speaker(copy), NO_END
            is_follower = log and log.path != copy.path and copy.is_retained and copy.is_current
            if log and is_follower and not was_only_read_later(copy, log):
                rejoining = predict_rejoining(copy, log)
                offset = NO_END if rejoining.diverges_at is None else rejoining.keeps_below
            self._divergences[copy.path] = offset
        return self._divergences[copy.path]


def _identity(found: Sighting) -> Hashable:
    """After an unclean election, or in a new topic of an old name, one offset can have two records."""
    folder = found.partition
    log = folder.cluster_id, folder.topic, folder.partition, folder.topic_id
    return *log, found.offset, found.timestamp_ms, found.key, found.checksum


def _state(found: Sighting) -> CopyState:
    if not found.partition.is_retained or found.partition.is_kept:
        return "set-aside"
    if not found.segment.is_live:
        return "deleted" if found.segment.state == "deleted" else "cleaner-file"
    return "below-log-start" if found.offset < found.partition.log_start_offset else "live"


def _is_of(log: Partition, copy: RecordCopy) -> bool:
    """Whether the offsets of this copy are those that the groups commit."""
    folder = copy.partition
    if folder.is_retained and folder.is_current:
        return not copy.is_diverged
    return folder.topic_id is not None and folder.topic_id == log.topic_id


def _transaction(alike: list[Sighting], is_in_log: bool) -> TransactionState | None:
    """A copy that is behind, or that nobody writes to, lacks a marker that may well have been written."""
    for each in alike:
        if each.transaction not in ("open", "unknown"):
            return each.transaction
    first = alike[0]
    is_up_to_date = is_in_log and _state(first) == "live" and not first.partition.is_out_of_sync
    return first.transaction if is_up_to_date else "unknown"
