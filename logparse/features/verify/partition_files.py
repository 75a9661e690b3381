"""Checks one partition's files against each other. Its logs have already been read in depth."""

import struct
from collections.abc import Iterator

from logparse.broker.model import Partition
from logparse.errors import FormatError
from logparse.features.verify.recovery import recovered_from
from logparse.findings.codes import Code
from logparse.findings.model import Finding, Severity
from logparse.logdir import names
from logparse.logdir.damage import describe_gap
from logparse.logdir.folder import Folder
from logparse.logdir.model import LogDir, Segment
from logparse.records.absences import Absences
from logparse.segment.index import OffsetIndex, TimeIndex
from logparse.segment.producers import iter_aborted, read_producers
from logparse.sources.failures import unreadable
from logparse.units import counted

_INDEX_KINDS: tuple[names.FileKind, ...] = "index", "timeindex"
_DISAGREEMENTS = Code.BAD_INDEX, Code.BAD_TIME_INDEX, Code.TIME_INDEX_DISAGREES
_ABORTED = struct.Struct(">h16xq8x")
_NO_PRODUCERS = bytes.fromhex("0001 48674bc7 00000000")  # a snapshot's version, CRC and count


def check_files(log_dir: LogDir, partition: Partition, present: set[str]) -> Iterator[Finding]:
    focus = partition.focus
    segments = [segment for segment in partition.focused_segments if segment.is_live]
    for segment in segments:
        found = list(_check_padding(partition, segment))
        if not (segment.totals and segment.totals.are_indexes_sound) and names.parse_file_name(segment.file):
            found += _check_indexes(log_dir, partition, segment, present)
        if found and _is_as_read(partition.evidence.folder, segment):
            yield from found
    yield from _check_gaps(partition)
    yield from _check_end(log_dir, partition)
    checked = {names.sibling(s.file, kind) for s in segments for kind in ("log", *_INDEX_KINDS)}
    snapshots = [file for file in focus or present if file.endswith(".snapshot") and file in present]
    contents = partition.evidence.folder.small_files(snapshots, len(_NO_PRODUCERS))
    checked.update(file for file, data in zip(snapshots, contents, strict=True) if data == _NO_PRODUCERS)
    for file in sorted(set(focus or present) - checked):
        name = names.parse_file_name(file)
        if not name or name.kind == "log" or (name.state and not focus):
            continue
        if name.kind != "snapshot" and names.log_name(file) not in present:
            yield Finding(
                Code.ORPHAN_INDEX, "warning", "This index has no .log file.", f"{partition.path}/{file}"
            )
        if name.kind in ("snapshot", "txnindex"):
            yield from _check_sidecar(log_dir, partition, file, name)


def _is_as_read(folder: Folder, segment: Segment) -> bool:
    """False if a live broker has deleted the segment since, or the cleaner has replaced it."""
    try:
        status = folder.stat(segment.file)
    except OSError:
        return False
    return status.inode == segment.inode and (
        segment.state == "active" or status.size_bytes == segment.size_bytes
    )


def _check_indexes(
    log_dir: LogDir, partition: Partition, segment: Segment, present: set[str]
) -> Iterator[Finding]:
    offsets, times = (names.sibling(segment.file, kind) for kind in _INDEX_KINDS)
    if offsets in present:
        yield from _check_index(log_dir, partition, segment, offsets, OffsetIndex)
    else:
        yield Finding(Code.MISSING_INDEX, "info", "This index is missing.", f"{partition.path}/{offsets}")
    if times in present:
        yield from _check_index(log_dir, partition, segment, times, TimeIndex)
    elif segment.max_timestamp_ms is not None and offsets in present and partition.release.has_time_indexes:
        message = "This index is missing. A start creates an empty one, so retention goes by the file time."
        yield Finding(Code.MISSING_TIME_INDEX, "warning", message, f"{partition.path}/{times}")


def _check_index(
    log_dir: LogDir, partition: Partition, segment: Segment, file: str, kind: type[OffsetIndex | TimeIndex]
) -> Iterator[Finding]:
    path, totals, is_time = f"{partition.path}/{file}", segment.totals, kind is TimeIndex
    wrong = None
    if totals:
        wrong = totals.bad_time_entry if is_time else totals.bad_offset_entry
    try:
        if not wrong and _ends_well(partition.evidence.folder, segment, file, kind):
            return
        with partition.evidence.folder.open(file) as blob:
            index = kind(blob, segment.base_offset)
            spare_bytes, spare_slots = blob.size % index.entry_bytes, index.slots - len(index)
            last_offset = index[-1].offset if index else -1
    except OSError as error:
        yield from unreadable(path, error)
        return
    code = Code.BAD_TIME_INDEX if is_time else Code.BAD_INDEX
    # A live broker may be halfway through an entry; after a crash, the start rebuilds these indexes.
    is_open = segment.state == "active" and not log_dir.was_stopped_cleanly
    if spare_bytes:
        yield Finding(
            code, "error", f"The size of this index is not a multiple of {kind.entry_bytes} bytes.", path
        )
    elif wrong:
        fields = " and ".join(f"{key.removesuffix('_ms')} {value}" for key, value in wrong._asdict().items())
        yield Finding(
            code, "warning" if is_open else "error", f"The entry with {fields} does not match the log.", path
        )
    elif totals and not is_open and not totals.damage and last_offset >= max(1, totals.next_offset):
        yield Finding(code, "error", f"Offset {last_offset} is beyond the end of the log.", path)
    elif is_time and spare_slots > (1 if last_offset < 0 else 0):  # a first entry can be all zeros
        yield _padded_time_index(log_dir, partition, segment, path)
    elif (
        spare_slots
        and not is_time
        and segment.state == "closed"
        and partition.release.checks_every_index_at_start
    ):
        yield Finding(code, "warning", "This index ends in zeros, but its segment is closed.", path)
    elif spare_slots and not is_time:
        yield Finding(Code.PADDED_INDEX, "info", "This index is preallocated.", path)


def _ends_well(folder: Folder, segment: Segment, file: str, kind: type[OffsetIndex | TimeIndex]) -> bool:
    """One read settles the usual case, because the scan has already compared the entries with the log."""
    size, entry = folder.read_end(file, kind.entry_bytes)
    if not size or size % kind.entry_bytes or not any(entry) or not segment.totals:
        return not size
    relative_offset = int.from_bytes(entry[8:] if kind is TimeIndex else entry[:4])
    return segment.base_offset + relative_offset < segment.totals.next_offset


def _padded_time_index(log_dir: LogDir, partition: Partition, segment: Segment, path: str) -> Finding:
    point = recovered_from(log_dir, partition)
    is_rebuilt = point is not None and (segment.state == "active" or segment.end_offset > point)
    # A clean stop trims no index in a -delete folder, and retention looks at none there.
    if not segment.size_bytes or not partition.is_retained or (is_rebuilt and segment.state == "active"):
        return Finding(Code.PADDED_INDEX, "info", "This index is preallocated.", path)
    if is_rebuilt:
        return Finding(
            Code.BAD_TIME_INDEX, "warning", "This index ends in zeros, but its segment is closed.", path
        )
    message = (
        "This index ends in zeros. A start reads them as the year 1970, so the segment counts as expired."
    )
    return Finding(Code.BAD_TIME_INDEX, "error", message, path)


def _check_padding(partition: Partition, segment: Segment) -> Iterator[Finding]:
    totals = segment.totals
    if totals and segment.state == "closed" and totals.data_bytes < segment.size_bytes and not totals.damage:
        message = (
            f"This closed segment ends in {counted(segment.size_bytes - totals.data_bytes, 'zero byte')}."
        )
        severity: Severity = "error" if totals.next_offset < segment.end_offset else "warning"
        yield Finding(
            Code.PADDED_LOG, severity, message, f"{partition.path}/{segment.file}", totals.data_bytes
        )


def _check_gaps(partition: Partition) -> Iterator[Finding]:
    named = {f"{partition.path}/{segment.file}" for segment in partition.focused_segments}
    losses = [loss for loss in Absences(partition).iter_losses() if not partition.focus or loss.file in named]
    yield from (loss.finding() for loss in losses)
    lost_ends = {loss.end_offset for loss in losses if not loss.is_inside}
    for segment in () if partition.focus else partition.live_segments:
        totals, end = segment.totals, segment.end_offset
        has_gap = totals is not None and not totals.damage and totals.next_offset < end
        is_cleaned = has_gap and end > partition.log_start_offset and end not in lost_ends
        if totals and is_cleaned and _is_as_read(partition.evidence.folder, segment):
            message = describe_gap(totals.next_offset, end)
            yield Finding(Code.COMPACTION_GAP, "info", message, f"{partition.path}/{segment.file}")


def _check_end(log_dir: LogDir, partition: Partition) -> Iterator[Finding]:
    """After a clean stop, no file is newer than the log, so the high watermark proves how far it reached."""
    watermark = log_dir.checkpointed(names.HIGH_WATERMARKS, partition.topic, partition.partition) or 0
    if log_dir.was_stopped_cleanly and partition.is_current and watermark > partition.log_end_offset:
        for active in partition.live_segments[-1:]:
            is_sound = active.totals is not None and not active.totals.damage
            offsets = range(partition.log_end_offset, watermark)
            if is_sound and (loss := Absences(partition).shown_by_index(active, offsets)):
                yield loss.finding()


def without_witnesses(findings: list[Finding]) -> list[Finding]:
    """An index that names lost offsets is right. To rebuild it would only remove the evidence."""
    cut = {f.file for f in findings if f.code == Code.SEGMENT_GAP and f.severity == "error"}

    def is_witness(finding: Finding) -> bool:
        folder, _, file = (finding.file or "").rpartition("/")
        return finding.code in _DISAGREEMENTS and f"{folder}/{names.log_name(file)}" in cut

    return [finding for finding in findings if not is_witness(finding)]


def _check_sidecar(
    log_dir: LogDir, partition: Partition, file: str, name: names.FileName
) -> Iterator[Finding]:
    folder, path = partition.evidence.folder, f"{partition.path}/{file}"
    try:
        with folder.open(file) as blob:
            if name.kind == "snapshot":
                if blob.read(0, len(_NO_PRODUCERS) + 1) != _NO_PRODUCERS:
                    read_producers(blob, folder.limits)
            elif any(aborted.last_offset < name.base_offset for aborted in iter_aborted(blob)):
                raise FormatError("a transaction in it ends before the segment begins")
    except FormatError as error:
        if name.kind != "snapshot":
            yield Finding(Code.BAD_TXN_INDEX, "error", f"This transaction index is damaged: {error}.", path)
            return
        # A snapshot is written in place, at a roll.
        is_newest = name.base_offset >= max((s.base_offset for s in partition.live_segments), default=0)
        may_be_writing = is_newest and not log_dir.was_stopped_cleanly
        message = f"This producer snapshot is damaged: {error}."
        yield Finding(Code.BAD_PRODUCER_SNAPSHOT, "warning" if may_be_writing else "error", message, path)
    except OSError as error:
        yield from unreadable(path, error)


def is_fatal_txn_index(folder: Folder, file: str, present: set[str]) -> bool:
    """TransactionIndex.sanityCheck rebuilds an index with a wrong offset, and fails on a newer version."""
    name = names.parse_file_name(file)
    if not name or name.kind != "txnindex" or names.sibling(names.log_name(file), "index") not in present:
        return False
    try:
        with folder.open(file) as blob:
            for position in range(0, blob.size - _ABORTED.size + 1, _ABORTED.size):
                version, last_offset = _ABORTED.unpack(entry := blob.read(position, _ABORTED.size))
                if version > 0 or last_offset < name.base_offset or not any(entry):
                    return bool(version > 0)
    except (OSError, struct.error):
        pass
    return False
