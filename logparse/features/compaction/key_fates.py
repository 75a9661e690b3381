"""When one record leaves the disk, or why it stays. The cleaner and retention both get their say."""

from collections.abc import Collection, Sequence

from logparse.broker import placement
from logparse.broker.clock import STALE_AFTER_MS
from logparse.broker.model import Broker, Inspection, Partition
from logparse.features.compaction.key_copies import Fate
from logparse.features.compaction.simulate import KeyVersion, simulate
from logparse.features.predict.forecast import Deletion, Forecast
from logparse.logdir.model import Segment
from logparse.rules.cleaner import Cleaning
from logparse.rules.retention import BY_SIZE
from logparse.segment.batch import Record

_DELETE_DELAY = "file.delete.delay.ms"
_NEEDS_THE_CLEANER = "cleaning", "retention", "later-cleaning"


class Fates:
    def __init__(self, inspection: Inspection, forecast: Forecast, cleanings: Sequence[Cleaning]) -> None:
        self._now_ms = inspection.now_ms
        self._brokers = {partition.path: broker for broker, partition in inspection.iter_partitions()}
        self._deletions = {(each.partition.path, each.segment.file): each for each in forecast.deletions}
        self._kept = {(each.partition.path, each.segment.file): each.cause for each in forecast.kept}
        self._merged: dict[str, dict[int, Segment]] = {}
        self._cleanings = {cleaning.partition.path: cleaning for cleaning in cleanings}
        self._versions: dict[tuple[str, bytes | None], dict[int, KeyVersion]] = {}
        self._damaged: set[str] = set()  # the partitions in which the next cleaning meets damage
        self._unused_log_dirs = {path for broker in inspection.brokers for path in _unused_log_dirs(broker)}

    def know(self, path: str, key: bytes, versions: list[KeyVersion]) -> None:
        """Spares it a cleaning that has been simulated already."""
        self._versions[path, key] = {version.record.offset: version for version in versions}

    def know_damage(self, damaged_files: Collection[str | None]) -> None:
        for path, cleaning in self._cleanings.items():
            partition = cleaning.partition
            files = (partition.evidence.folder.path_of(segment.file) for segment in _rewritten(cleaning))
            if any(file in damaged_files for file in files):
                self._damaged.add(path)

    def is_aborted(self, partition: Partition, segment: Segment, record: Record) -> bool:
        """This is known only where a cleaning was simulated."""
        version = self._versions_of(partition, record).get(record.offset) if segment.is_live else None
        return version is not None and version.is_aborted

    def of(self, partition: Partition, segment: Segment, record: Record) -> Fate:
        fate = self._if_all_goes_well(partition, segment, record)
        if fate.removed_by_ms is not None and partition.log_dir in self._unused_log_dirs:
            return Fate("unused-log-dir")
        cleaning = self._cleanings.get(partition.path)
        if not cleaning or fate.cause not in _NEEDS_THE_CLEANER:
            return fate
        # After an error the cleaner neither compacts a log nor deletes from it (LogCleanerManager).
        if cleaning.cause in ("cleaner-seems-dead", "passed-over", "cleaner-died", "uncleanable"):
            return Fate("cleaner-stuck")
        deletion = self._deletions.get((partition.path, segment.file))
        goes_first = deletion is not None and not _is_cleaned_before(cleaning, deletion)
        return Fate("damaged-log") if partition.path in self._damaged and not goes_first else fate

    def _if_all_goes_well(self, partition: Partition, segment: Segment, record: Record) -> Fate:
        if partition.state == "delete":  # the broker's own delay holds for a folder (LogManager.deleteLogs)
            delay_ms = self._brokers[partition.path].config.number(_DELETE_DELAY)
            return Fate("deleted-folder", self._now_ms + delay_ms)
        if partition.state != "live":
            return Fate("stray-folder" if partition.state == "stray" else "future-folder")
        if not partition.is_current:
            return Fate("orphan")
        if segment.state == "deleted":
            return Fate("deleted-file", self._now_ms + partition.config.number(_DELETE_DELAY))
        if not segment.is_live:
            return Fate("cleaner-file")
        fates = [self._by_cleaner(partition, record), self._by_retention(partition, segment)]
        dated = [fate for fate in fates if fate and fate.removed_by_ms is not None]
        if not dated and (undecided := Fate("cleaning-first")) in fates:
            return undecided
        return min(dated, key=lambda fate: fate.removed_by_ms or 0, default=next(filter(None, fates)))

    def _by_retention(self, partition: Partition, segment: Segment) -> Fate:
        deletion = self._deletions.get((partition.path, segment.file))
        cleaning = self._cleanings.get(partition.path)
        if deletion and cleaning and _is_cleaned_before(cleaning, deletion):
            if partition.path not in self._merged:
                self._merged[partition.path] = _last_merged_with(cleaning)
            segment = self._merged[partition.path].get(segment.base_offset, segment)
            deletion = self._deletions.get((partition.path, segment.file))
            if deletion and deletion.reason == BY_SIZE:  # the cleaning may bring the log within the limit
                return Fate("cleaning-first")
        if deletion:
            return Fate("retention", deletion.removed_by_ms, settled_by=deletion.settled_by)
        return Fate(self._kept.get((partition.path, segment.file), "unreadable"))

    def _versions_of(self, partition: Partition, record: Record) -> dict[int, KeyVersion]:
        """A key that was found by decoding has other bytes, and to the cleaner only the bytes count."""
        cleaning = self._cleanings.get(partition.path)
        if cleaning and record.key is not None and (partition.path, record.key) not in self._versions:
            self.know(partition.path, record.key, simulate(cleaning, self._now_ms, [], record.key).versions)
        return self._versions.get((partition.path, record.key), {})

    def _by_cleaner(self, partition: Partition, record: Record) -> Fate | None:
        cleaning, versions = self._cleanings.get(partition.path), self._versions_of(partition, record)
        if not cleaning:
            return None
        version = versions.get(record.offset)
        if not version:
            return Fate("damaged-batch")
        if removed_by_ms := version.removed_by_ms(cleaning):
            return Fate("cleaning", removed_by_ms)
        if version.removed_as:
            return Fate("no-cleaning-due")
        newest = next((each for each in reversed(versions.values()) if not each.is_aborted), None)
        if version is not newest:
            waits_for = version if version.is_aborted or not newest else newest
            if not version.is_aborted and waits_for.record.offset < cleaning.first_dirty_offset:
                return Fate("behind-cleaner")  # only a record in the dirty range supersedes another
            return Fate("needs-roll" if waits_for.segment.state == "active" else "later-cleaning")
        if record.value is not None:
            return Fate("current-value")
        return Fate("tombstone", removable_at_ms=version.removable_at_ms)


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
