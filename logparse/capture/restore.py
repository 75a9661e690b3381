"""Reads a capture back into the model of the files that it was taken of."""

from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any, TypeVar

from logparse.capture import format as saved
from logparse.capture.encoding import make_converter
from logparse.capture.evidence import CapturedEvidence, CapturedImage, CapturedTotals
from logparse.config.broker_file import BrokerFile
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir import names
from logparse.logdir.check_signs import CheckSigns, Pulse
from logparse.logdir.discover import Site
from logparse.logdir.epochs import LeaderEpochs
from logparse.logdir.folder import Folder
from logparse.logdir.loading import first_cleaned_offset
from logparse.logdir.model import LogDir, PartitionDir, Segment
from logparse.logdir.names import PartitionName
from logparse.sources.base import FileInfo, Source, VolumeInfo
from logparse.sources.capture import CaptureFile
from logparse.system_topics.metadata import Image
from logparse.units import counted

_Value = TypeVar("_Value")


class Capture:
    """One capture. Each of its paths begins with the path of the capture itself."""

    def __init__(self, file: Source) -> None:
        assert isinstance(file, CaptureFile)
        self._file, self.path = file, file.path
        self._converter = make_converter(file.path)
        overviews = list(islice(self._iter_lines(saved.OVERVIEW, saved.Overview), 1))
        if not overviews:
            raise file.refusal(f"{saved.OVERVIEW} is empty")
        self.overview = overviews[0]
        file.moment = self.overview.moment
        self.images: dict[str, tuple[Image, list[Finding]]] = {}
        """By the path of the metadata log."""
        self.evidence: dict[str, CapturedEvidence] = {}
        """By the path of a partition, what stands in for its files."""
        self.sites: list[Site] = []

    def _iter_lines(self, member: str, kind: type[_Value]) -> Iterator[_Value]:
        for value in self._file.iter_values(member):
            try:
                line = self._converter.structure(value, kind)
            except Exception as error:  # the converter raises whatever the first wrong value causes
                raise self._file.refusal(f"{member} does not follow the format ({error!r:.100})") from None
            yield line

    def _iter_rows(self, member: str, kind: Any) -> Iterator[Any]:
        return (row for rows in self._iter_lines(member, list[kind]) for row in rows)

    def path_of(self, captured_path: str) -> str:
        return f"{self.path}/{captured_path.removeprefix('/')}".removesuffix("/")

    def _saved_log_dir(self, log_dir: LogDir) -> saved.SavedLogDir:
        return next(line for line in self.overview.log_dirs if self.path_of(line.path) == log_dir.path)

    def broker_file(self, log_dir: LogDir) -> BrokerFile | None:
        return self._saved_log_dir(log_dir).broker_file

    def check_signs(self, log_dir: LogDir) -> CheckSigns:
        return self._saved_log_dir(log_dir).check_signs or CheckSigns()

    def pulse(self, log_dir: LogDir) -> Pulse | None:
        line = self._saved_log_dir(log_dir)
        return line.pulse or (Pulse(0, has_process=True) if line.is_locked else None)

    def read_log_dirs(
        self, is_selected: Callable[[PartitionName], bool], context_topics: tuple[str, ...]
    ) -> list[LogDir]:
        """Partitions of `context_topics` are kept even if they were not asked for."""
        partitions: dict[str, list[PartitionDir]] = {log_dir.path: [] for log_dir in self.overview.log_dirs}
        sites = {d.path: Site(self._folder(d.path, d.files, d.folders)) for d in self.overview.log_dirs}
        self.sites = list(sites.values())
        narrowed = set()
        for number, line in enumerate(self._iter_lines(saved.PARTITIONS, saved.SavedPartition)):
            if line.log_dir not in sites:
                raise self._file.refusal(f"{line.folder} is in none of its log dirs")
            partition = self._partition(line, number)
            if partition.is_selected:
                sites[line.log_dir].partitions[line.folder] = None
            if partition.is_selected and not is_selected(
                PartitionName(line.topic, line.partition, line.state)
            ):
                partition = partition._replace(is_selected=False)
                narrowed.add(line.log_dir)
            if partition.is_selected or partition.topic in context_topics:
                partitions[line.log_dir].append(partition)
        return [
            self._log_dir(
                log_dir, sites[log_dir.path], partitions[log_dir.path], is_narrowed=log_dir.path in narrowed
            )
            for log_dir in self.overview.log_dirs
        ]

    def _folder(
        self,
        captured_path: str,
        files: dict[str, saved.SavedFile],
        folders: Mapping[str, saved.SavedFile | None],
    ) -> Folder:
        path = self.path_of(captured_path)
        self._file.add_files(path, ((name, _file_info(file)) for name, file in files.items()))
        for name, total in folders.items():
            summed = [(saved.SUMMED_FILES, _file_info(total))] if total else []
            self._file.add_files(f"{path}/{name}", summed)
        return Folder(self._file, path, self._file.limits)

    def _log_dir(
        self, line: saved.SavedLogDir, site: Site, partitions: list[PartitionDir], *, is_narrowed: bool
    ) -> LogDir:
        folder, site.is_whole = site.folder, line.is_whole
        if volume := line.volume:
            self._file.volumes[folder.path] = VolumeInfo(
                volume.identity, volume.used_bytes, volume.free_bytes
            )
        if line.is_locked:
            self._file.locked.add(f"{folder.path}/{names.LOCK}")
        return LogDir(
            folder=folder,
            identity=line.identity,
            files=frozenset(line.files),
            folders=frozenset(line.folders),
            checkpoints=line.checkpoints,
            partitions=tuple(partitions),
            is_whole=line.is_whole and not is_narrowed,
            focus=(),
            findings=line.findings if line.is_whole else (*line.findings, _only_a_part(site)),
            last_record_ms=line.last_record_ms,
            copying=line.copying,
        )

    def _partition(self, line: saved.SavedPartition, number: int) -> PartitionDir:
        segments = tuple(_segment(segment, line.totals) for segment in line.segments)
        folder = self._folder(f"{line.log_dir.removesuffix('/')}/{line.folder}", line.files, line.folders)
        closed = (segment for segment in segments if segment.state == "closed")
        self._file.add_files(
            folder.path, ((s.file, FileInfo(s.size_bytes, s.allocated_bytes, s.mtime_ms, 0)) for s in closed)
        )
        if line.digests and (image := line.digests.image):
            self.images[folder.path] = CapturedImage(image), image.findings
        partition = PartitionDir(
            folder=folder,
            topic=line.topic,
            partition=line.partition,
            state=line.state,
            topic_id=line.topic_id,
            segments=segments,
            leader_epochs=LeaderEpochs(line.leader_epochs),
            first_cleaned_offset=first_cleaned_offset(line.files),
            deleted_files=names.only_deleted(line.files),
            has_confluent_tier_state=line.has_confluent_tier_state,
            open_transactions=line.open_transactions,
            findings=line.findings,
            is_selected=line.is_selected,
            focus=line.focus,
        )
        if (losses := line.evidence.losses) is not None:
            placed = (loss._replace(file=partition.folder.path + loss.file) for loss in losses)
            partition = partition._replace(captured_losses=tuple(placed))
        evidence = CapturedEvidence(partition, line.evidence, line.digests, number, self._iter_rows)
        self.evidence[folder.path] = evidence
        return partition


def _only_a_part(site: Site) -> Finding:
    held = counted(len(site.partitions), "partition")
    message = f"The capture was taken of only {held} of this log dir, so the answers leave out any others."
    return Finding(Code.PARTIAL_CAPTURE, "warning", message, site.folder.path)


def _file_info(file: saved.SavedFile) -> FileInfo:
    return FileInfo(file.size_bytes, file.allocated_bytes, file.mtime_ms, inode=0)


def _segment(row: saved.SavedSegment, totals: dict[str, saved.SavedTotals]) -> Segment:
    file = row.file or f"{row.base_offset:020}.log"
    return Segment(
        base_offset=row.base_offset,
        end_offset=row.base_offset + row.offset_count,
        state=row.state,
        file=file,
        size_bytes=row.size_bytes,
        max_timestamp_ms=row.max_timestamp_ms,
        largest_timestamp_ms=(row.max_timestamp_ms or 0) if row.aged_from_ms is None else row.aged_from_ms,
        age_source=row.age_source,
        mtime_ms=row.mtime_ms,
        allocated_bytes=row.allocated_bytes,
        inode=0,
        totals=CapturedTotals(totals[file]) if file in totals else None,
    )
