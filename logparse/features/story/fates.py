"""When one record leaves the disk, or why it stays. The cleaner and retention both get their say."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from operator import attrgetter

from logparse.broker import placement
from logparse.broker.clock import STALE_AFTER_MS
from logparse.broker.model import Broker, Inspection, Partition
from logparse.features.compaction.simulate import KeyVersion, simulate
from logparse.features.predict.forecast import Deletion, deletions_of
from logparse.features.story.model import Fate, Outlook, Sighting, Successor
from logparse.findings.model import Finding
from logparse.logdir.evidence import required
from logparse.logdir.model import Segment
from logparse.rules.cleaner import Cleaning
from logparse.rules.retention import BY_SIZE, Schedule, age_basis_ms
from logparse.rules.rolling import next_roll
from logparse.rules.timetable import timetables_of

_DELETE_DELAY = "file.delete.delay.ms"
_NEEDS_THE_CLEANER = "cleaning", "retention", "later-cleaning"
_OFFSET = attrgetter("record.offset")


class Fates:
    """Call `prepare` with all the records before you ask about one."""

    def __init__(self, inspection: Inspection, cleanings: Sequence[Cleaning]) -> None:
        self._now_ms = inspection.now_ms
        self._timetables = timetables_of(inspection.brokers, inspection.clock)
        self._cleanings = {cleaning.partition.path: cleaning for cleaning in cleanings}
        self._unused_log_dirs = {path for broker in inspection.brokers for path in _unused_log_dirs(broker)}
        self._plans: dict[str, Schedule] = {}
        self._outlooks: dict[str, dict[str, Outlook]] = {}
        self._merged: dict[str, dict[int, Segment]] = {}
        self._versions: dict[tuple[str, bytes | None], list[KeyVersion]] = {}
        self._damaged: set[str] = set()  # the partitions in which the next cleaning meets damage

    def prepare(self, sightings: Sequence[Sighting]) -> None:
        """Simulates one cleaning of each compacted log, for all the keys that were found in it."""
        keys: defaultdict[str, set[bytes | None]] = defaultdict(set)
        for found in sightings:
            path = found.partition.path
            if path in self._cleanings and (path, found.key) not in self._versions:
                keys[path].add(found.key)
        for path, wanted in keys.items():
            findings: list[Finding] = []
            versions = simulate(self._cleanings[path], self._now_ms, findings, wanted).versions
            self.know(path, wanted, versions, findings)

    def know(
        self,
        path: str,
        keys: Collection[bytes | None],
        versions: list[KeyVersion],
        findings: Sequence[Finding],
    ) -> None:
        """Spares it a cleaning that has been simulated already."""
        self._versions.update({(path, key): [] for key in keys})
        for version in versions:
            self._versions[path, version.record.key].append(version)
        cleaning = self._cleanings[path]
        rewritten = {cleaning.partition.evidence.folder.path_of(each.file) for each in _rewritten(cleaning)}
        if any(finding.file in rewritten and finding.leaves_unread("damage") for finding in findings):
            self._damaged.add(path)

    def plan(self, partition: Partition) -> Schedule:
        if partition.path not in self._plans:
            self._plans[partition.path] = self._timetables[partition.log_dir].schedule(partition)
        return self._plans[partition.path]

    def outlook(self, partition: Partition, segment: Segment) -> Outlook:
        """For a live segment."""
        if partition.path not in self._outlooks:
            self._outlooks[partition.path] = dict(self._iter_outlooks(partition))
        return self._outlooks[partition.path][segment.file]

    def _iter_outlooks(self, partition: Partition) -> Iterator[tuple[str, Outlook]]:
        plan, newest = self.plan(partition), partition.live_segments[0]
        deletions = iter(deletions_of(partition, plan, self._timetables[partition.log_dir]))
        for segment in partition.live_segments:
            if age_basis_ms(partition, segment) >= age_basis_ms(partition, newest):
                newest = segment
            waits_for = None if newest is segment or plan.policy.retention_ms < 0 else newest
            roll = next_roll(partition, segment) if segment.state == "active" else None
            yield segment.file, Outlook(next(deletions, None), waits_for, roll)

    def successor(self, found: Sighting) -> Successor | None:
        """A record that is aborted, or whose transaction is open, has replaced nothing."""
        versions = self._versions.get((found.partition.path, found.key), []) if found.key is not None else []
        for place in range(bisect_right(versions, found.offset, key=_OFFSET), len(versions)):
            if not versions[place].is_aborted and not _is_open(found.partition, versions[place]):
                record = versions[place].record
                timestamp_ms = record.timestamp_ms if record.timestamp_ms >= 0 else None
                return Successor(record.offset, timestamp_ms, record.value is None)
        return None

    def of(self, found: Sighting) -> Fate:
        partition, segment = found.partition, found.segment
        if partition.is_kept:
            return Fate("kept-folder")
        fate = self._if_all_goes_well(found)
        if fate.removed_by_ms is not None and partition.log_dir in self._unused_log_dirs:
            return Fate("unused-log-dir")
        cleaning = self._cleanings.get(partition.path)
        if not cleaning or fate.cause not in _NEEDS_THE_CLEANER:
            return fate
        # After an error the cleaner neither compacts a log nor deletes from it (LogCleanerManager).
        if cleaning.cause in ("cleaner-seems-dead", "passed-over", "cleaner-died", "uncleanable"):
            return Fate("cleaner-stuck")
        deletion = self.outlook(partition, segment).deletion
        goes_first = deletion is not None and not _is_cleaned_before(cleaning, deletion)
        return Fate("damaged-log") if partition.path in self._damaged and not goes_first else fate

    def _if_all_goes_well(self, found: Sighting) -> Fate:
        partition, segment = found.partition, found.segment
        if partition.state == "delete":  # the broker's own delay holds for a folder (LogManager.deleteLogs)
            delay_ms = self._timetables[partition.log_dir].broker.config.number(_DELETE_DELAY)
            return Fate("deleted-folder", self._now_ms + delay_ms)
        if partition.state != "live":
            return Fate("stray-folder" if partition.state == "stray" else "future-folder")
        if not partition.is_current:
            return Fate("orphan")
        if segment.state == "deleted":
            return Fate("deleted-file", self._now_ms + partition.config.number(_DELETE_DELAY))
        if not segment.is_live:
            return Fate("cleaner-file")
        fates = [self._by_cleaner(found), self._by_retention(partition, segment)]
        dated = [fate for fate in fates if fate and fate.removed_by_ms is not None]
        if not dated and (undecided := Fate("cleaning-first")) in fates:
            return undecided
        return min(dated, key=lambda fate: fate.removed_by_ms or 0, default=next(filter(None, fates)))

    def _by_retention(self, partition: Partition, segment: Segment) -> Fate:
        deletion = self.outlook(partition, segment).deletion
        cleaning = self._cleanings.get(partition.path)
        if deletion and cleaning and _is_cleaned_before(cleaning, deletion):
            if partition.path not in self._merged:
                self._merged[partition.path] = _last_merged_with(cleaning)
            segment = self._merged[partition.path].get(segment.base_offset, segment)
            deletion = self.outlook(partition, segment).deletion
            if deletion and deletion.reason == BY_SIZE:  # the cleaning may bring the log within the limit
                return Fate("cleaning-first")
        if deletion:
            return Fate("retention", deletion.removed_by_ms, settled_by=deletion.settled_by)
        return Fate(self.plan(partition).cause)

    def _by_cleaner(self, found: Sighting) -> Fate | None:
        if not (cleaning := self._cleanings.get(found.partition.path)):
            return None
        versions = self._versions[found.partition.path, found.key]
        place = bisect_left(versions, found.offset, key=_OFFSET)
        if place == len(versions) or (version := versions[place]).record.offset != found.offset:
            return Fate("damaged-batch")
        if removed_by_ms := version.removed_by_ms(cleaning):
            return Fate("cleaning", removed_by_ms)
        if version.removed_as:
            return Fate("no-cleaning-due")
        if found.key is None:  # the cleaner drops it, but has not come so far
            return Fate("needs-roll" if found.segment.state == "active" else "later-cleaning")
        newest = next((each for each in reversed(versions) if not each.is_aborted), None)
        if version is not newest:
            waits_for = version if version.is_aborted or not newest else newest
            if not version.is_aborted and waits_for.record.offset < cleaning.first_dirty_offset:
                return Fate("behind-cleaner")  # only a record in the dirty range supersedes another
            return Fate("needs-roll" if waits_for.segment.state == "active" else "later-cleaning")
        if not found.is_tombstone:
            return Fate("current-value")
        return Fate("tombstone", removable_at_ms=version.removable_at_ms)


def _is_open(partition: Partition, version: KeyVersion) -> bool:
    return version.producer_id is not None and any(
        each.producer_id == version.producer_id and each.first_offset <= version.record.offset
        for each in required(partition.evidence.all_open_transactions)
    )


def _unused_log_dirs(broker: Broker) -> set[str]:
    """Those that log.dirs leaves out, and those in which the broker has stopped writing."""
    log_dirs = broker.log_dirs
    silent = (each for each in log_dirs if placement.silent_for_ms(log_dirs, each) > STALE_AFTER_MS)
    return placement.find_unloaded(log_dirs, broker.config_file) | {log_dir.path for log_dir in silent}


def _rewritten(cleaning: Cleaning) -> list[Segment]:
    offsets = range(cleaning.start_offset, cleaning.end_offset)
    return [segment for segment in cleaning.partition.live_segments if segment.base_offset in offsets]


def _is_cleaned_before(cleaning: Cleaning, deletion: Deletion) -> bool:
    """Each round of the cleaner cleans first, and deletes afterwards."""
    is_left = deletion.segment.base_offset >= cleaning.start_offset
    return is_left and cleaning.due_at_ms is not None and cleaning.due_at_ms <= deletion.latest_at_ms


def _last_merged_with(cleaning: Cleaning) -> dict[int, Segment]:
    """The cleaner joins segments up to segment.bytes, and the result is as young as its newest record.

    By the base offset of each closed segment, it gives the last of its group.
    """
    *closed, active = cleaning.partition.live_segments
    if cleaning.end_offset < active.base_offset:  # later cleanings may join it with any of the others
        return {segment.base_offset: closed[-1] for segment in closed}
    groups, size_bytes, most_bytes = [list[Segment]()], 0, cleaning.partition.config.segment_bytes
    for segment in _rewritten(cleaning):
        if size_bytes + segment.size_bytes > most_bytes:
            groups.append([])
            size_bytes = 0
        groups[-1].append(segment)
        size_bytes += segment.size_bytes
    return {segment.base_offset: group[-1] for group in groups for segment in group}
