"""The records to restore: what `export` would write, or what it has written."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from logparse.broker.model import Inspection
from logparse.errors import InputError
from logparse.features.export.model import OutputLog, Selection
from logparse.features.export.omissions import has_older_records
from logparse.features.export.outputs import choose_logs, merge_logs
from logparse.features.export.reading import iter_blocks, with_typed_key
from logparse.features.export.saved import SavedExport, SavedLog, iter_saved_blocks
from logparse.features.export.slices import iter_slices, slice_bytes
from logparse.features.restore.target import Target
from logparse.findings.model import Finding
from logparse.records.model import Gap
from logparse.schemas.catalog import Catalog
from logparse.schemas.load import Catalogs
from logparse.segment.batch import NO_END
from logparse.segment.blocks import Block
from logparse.segment.record_filter import RecordFilter
from logparse.units import listing

Stage = Callable[[str, int], Callable[[int], object]]
"""Is told what begins and how many bytes it has. It returns what to tell how many more are done."""
Reader = Callable[[list[str]], Iterator[Block | Gap]]
"""It adds to the list why --key could not be compared with a key."""


@dataclass(frozen=True)
class SourceLog:
    partition: int
    records: int
    """Before any filter."""
    size_bytes: int
    """On disk. For an export, this is 0."""
    gaps: list[Gap]
    doubts: Sequence[str]
    is_complete: bool
    reader: Reader
    end_offset: int = NO_END
    longest_copy_end: int = NO_END
    """Whatever was selected. An export does not tell."""
    is_unvouched: bool = False

    def read(self, key_failures: list[str]) -> Iterator[Block | Gap]:
        """No block is empty."""
        wanted = RecordFilter(to_offset=self.end_offset - 1)
        for found in self.reader(key_failures):
            if isinstance(found, Block) and self.end_offset < NO_END:
                found = found.only(wanted.matches(found))
            if found:
                yield found

    def iter_blocks(self) -> Iterator[Block]:
        return (found for found in self.read([]) if isinstance(found, Block))


@dataclass(frozen=True)
class Source:
    """One incarnation of the topic."""

    topic: str
    topic_id: str | None
    incarnation: str
    """Its id, or what stands in for one."""
    cluster_id: str | None
    is_current: bool
    logs: list[SourceLog]
    is_named: bool = False
    """Whether one of its folders was given as PATH."""
    has_older_records: bool = False
    """Whether --include-deleted would add some."""
    least_partitions: int = 0

    def is_same_as(self, target: Target) -> bool:
        if not target.topic or self.topic != target.name:
            return False
        if self.topic_id or target.topic.id:
            return self.topic_id == target.topic.id
        return self.is_current and self.cluster_id in (None, target.cluster_id)


def sources_in_log_dirs(
    inspection: Inspection,
    selection: Selection,
    topic: str,
    named: Collection[str],
    jobs: int | None,
    stage: Stage,
    findings: list[Finding],
) -> list[Source]:
    """`named` are the absolute paths that were given as PATH. A deleted topic is found in any case."""
    live_ids = {each.topic_id for each in inspection.partitions if each.state == "live"} - {None}
    deleted = [p.path for p in inspection.partitions if p.state == "delete" and p.topic_id not in live_ids]
    logs = choose_logs(inspection, selection, named={*named, *deleted}, topics=[topic])
    size_bytes = sum(segment.size_bytes for log in logs for segment in log.best.segments)
    outputs: defaultdict[str, list[OutputLog]] = defaultdict(list)
    for output in merge_logs(logs, selection, jobs, stage("Checking", size_bytes)):
        outputs[output.incarnation].append(output)
    catalogs = Catalogs(inspection, None, findings)
    sources = []
    for incarnation, kin in outputs.items():
        logs = [output.merged.log for output in kin]
        catalog = catalogs.of(logs[0].best.partition) if selection.records.is_key_text else Catalog()
        sources.append(
            Source(
                topic,
                next(filter(None, (log.topic_id for log in logs)), None),
                incarnation,
                logs[0].cluster_id,
                any(log.is_current for log in logs),
                [_from_merged(output, selection, catalog) for output in kin],
                is_named=any(copy.partition.path in named for log in logs for copy in log.copies),
                has_older_records=any(has_older_records(log, selection) for log in logs),
            )
        )
    return sources


def _from_merged(output: OutputLog, selection: Selection, catalog: Catalog) -> SourceLog:
    def read(key_failures: list[str]) -> Iterator[Block | Gap]:
        for piece in iter_slices(output, (), slice_bytes([output])):
            yield from iter_blocks(piece, selection, catalog, key_failures)

    merged = output.merged
    size_bytes = sum(stretch.size_bytes for stretch in merged.stretches)
    unknown = (
        f"The transaction of producer {each.producer_id} at offsets {each.first_offset} to {each.last_offset}"
        f" of {merged.log.name} has lost its marker, so its outcome is unknown."
        for each in merged.transactions
        if each.outcome == "unknown"
    )
    doubts = *merged.doubts, *unknown
    log = SourceLog(
        merged.log.partition, merged.records, size_bytes, merged.gaps, doubts, merged.is_complete, read
    )
    longest_end = max(copy.partition.log_end_offset for copy in merged.log.copies)
    return replace(log, longest_copy_end=longest_end, is_unvouched=merged.log.is_unvouched)


def sources_in_export(
    export: SavedExport, selection: Selection, topic: str, numbers: Sequence[int]
) -> list[Source]:
    """`numbers` are the values of --partition."""
    directories: defaultdict[str, list[SavedLog]] = defaultdict(list)
    for log in export.logs:
        if log.topic == topic:
            directories[log.directory].append(log)
    absent = (name.rpartition("-") for name in export.absent_partitions)
    counts = [(owner, int(number) + 1) for owner, _, number in absent if number.isdecimal()]
    return [
        Source(
            topic,
            kin[0].topic_id,
            kin[0].topic_id or directory.rpartition("@")[2],
            kin[0].cluster_id,
            kin[0].is_current,
            [_from_saved(export, log, selection) for log in kin if not numbers or log.partition in numbers],
            is_named=not kin[0].is_current,  # the export was asked for deleted topics
            least_partitions=max(
                [
                    *(log.partition + 1 for log in kin),
                    *(count for owner, count in counts if owner == directory),
                ]
            ),
        )
        for directory, kin in directories.items()
    ]


def _from_saved(export: SavedExport, log: SavedLog, selection: Selection) -> SourceLog:
    records = sum(file.records for file in log.files)
    reader = partial(_read_saved, export, log, selection.records)
    return SourceLog(log.partition, records, 0, log.gaps, log.doubts, log.is_complete, reader)


def _read_saved(
    export: SavedExport, log: SavedLog, wanted: RecordFilter, key_failures: list[str]
) -> Iterator[Block | Gap]:
    blocks = (block for file in log.files for block in iter_saved_blocks(export.folder, file))
    return with_typed_key((b.only(wanted.matches(b)) for b in blocks), wanted, Catalog(), key_failures)


def choose_source(
    sources: list[Source], target: Target, wanted_id: str | None, prefers_deleted: bool
) -> Source:
    """A log dir that is still in use also holds what an earlier run has restored. That is never a source."""
    if wanted_id:
        every = listing([source.incarnation for source in sources])
        if not (sources := [source for source in sources if source.incarnation == wanted_id]):
            raise InputError(f"no topic of this name has the id {wanted_id}. The PATHs have {every}")
    preferences: list[Callable[[Source], bool]] = [
        lambda source: not source.is_same_as(target),
        lambda source: any(log.records for log in source.logs),
        lambda source: source.is_named,
        lambda source: source.is_current != prefers_deleted,
    ]
    for is_preferred in preferences:
        sources = list(filter(is_preferred, sources)) or sources
    source, *rivals = sources
    if any(rival.incarnation == source.incarnation for rival in rivals):
        raise InputError(f"several exports hold {source.topic}. Give only one")
    if rivals:
        raise InputError(
            f"the PATHs hold {len(sources)} topics named {source.topic}. Choose one with --topic-id:"
            f" {listing([each.incarnation for each in sources])}"
        )
    if any(log.partition < 0 for log in source.logs):
        raise InputError(f"the partition of some records is not known. Name their folder {source.topic}-N")
    logs = sorted(source.logs, key=lambda log: log.partition)
    if target.notes and source.is_same_as(target):
        logs = [replace(log, end_offset=target.first_offset(log.partition)) for log in logs]
    return replace(source, logs=logs)
