"""Checks one partition's files against each other. Its logs have already been read in depth."""

from collections.abc import Iterator
from itertools import pairwise

from logparse.broker.model import Partition
from logparse.errors import FormatError
from logparse.findings import Finding, Severity
from logparse.logdir import names
from logparse.logdir.model import LogDir, Segment
from logparse.logdir.tree import unreadable
from logparse.segment.index import OffsetIndex, TimeIndex
from logparse.segment.producers import iter_aborted, read_producers
from logparse.units import counted


def check_files(log_dir: LogDir, partition: Partition, present: set[str]) -> Iterator[Finding]:
    focus = partition.files.focus
    segments = [segment for segment in partition.files.focused_segments if segment.is_live]
    for segment in segments:
        if names.parse_file_name(segment.file):
            yield from _check_indexes(log_dir, partition, segment, present)
        yield from _check_padding(partition, segment)
    if not focus:
        yield from _check_gaps(log_dir, partition)
    for file in sorted(focus or present):
        name = names.parse_file_name(file)
        if not name or name.kind == "log" or (name.state and not focus):
            continue
        if name.kind != "snapshot" and names.log_name(file) not in present:
            yield Finding("orphan-index", "warning", "there is no .log for it", f"{partition.path}/{file}")
        if name.kind in ("snapshot", "txnindex"):
            yield from _check_sidecar(partition, file, name)


def _check_indexes(
    log_dir: LogDir, partition: Partition, segment: Segment, present: set[str]
) -> Iterator[Finding]:
    totals = segment.totals
    for kind, code, index_type in (
        ("index", "bad-index", OffsetIndex),
        ("timeindex", "bad-time-index", TimeIndex),
    ):
        file = names.sibling(segment.file, kind)
        path = f"{partition.path}/{file}"
        if file not in present:
            if kind == "index":
                yield Finding("missing-index", "info", "is missing", path)
            elif segment.max_timestamp_ms is not None and names.sibling(segment.file, "index") in present:
                message = "is missing; a start makes an empty one, and retention then goes by the log's mtime"
                yield Finding("missing-time-index", "warning", message, path)
            continue
        try:
            with partition.files.folder.open(file) as blob:
                index = index_type(blob, segment.base_offset)
                spare_bytes, spare_slots = blob.size % index.entry_bytes, index.slots - len(index)
                last_offset = index[-1].offset if index else None
        except OSError as error:
            yield from unreadable(path, error)
            continue
        wrong = totals and (totals.bad_offset_entry if kind == "index" else totals.bad_time_entry)
        is_torn_off = bool(totals and totals.damage) or (
            segment.state == "active" and not log_dir.was_stopped_cleanly
        )
        if spare_bytes:
            yield Finding(
                code, "error", f"its size is no multiple of an entry's {index.entry_bytes} bytes", path
            )
        elif wrong and totals and wrong.offset >= totals.next_offset and is_torn_off and kind == "timeindex":
            yield Finding(code, "warning", f"offset {wrong.offset} is beyond the end of the log", path)
        elif wrong:
            fields = " and ".join(
                f"{name.removesuffix('_ms')} {value}" for name, value in wrong._asdict().items()
            )
            yield Finding(code, "error", f"the entry with {fields} does not fit the log", path)
        elif (
            totals
            and segment.state == "closed"
            and not totals.damage
            and (last_offset or 0) >= max(1, totals.next_offset)
        ):
            yield Finding(code, "error", f"offset {last_offset} is beyond the end of the log", path)
        elif spare_slots > (kind == "timeindex"):  # a first time entry can be all zeros
            is_risky = kind == "timeindex" and segment.state == "closed"
            message = "a closed segment's time index ends in zeros, which a broker may read as the year 1970"
            yield (
                Finding("bad-time-index", "warning", message, path)
                if is_risky
                else Finding("padded-index", "info", "is preallocated", path)
            )


def _check_padding(partition: Partition, segment: Segment) -> Iterator[Finding]:
    totals = segment.totals
    if totals and segment.state == "closed" and totals.data_bytes < segment.size_bytes and not totals.damage:
        message = f"a closed segment ends in {counted(segment.size_bytes - totals.data_bytes, 'zero byte')}"
        severity: Severity = "error" if totals.next_offset < segment.end_offset else "warning"
        yield Finding("padded-log", severity, message, f"{partition.path}/{segment.file}", totals.data_bytes)


def _check_gaps(log_dir: LogDir, partition: Partition) -> Iterator[Finding]:
    live = partition.live_segments
    cleaned_to = log_dir.checkpointed(names.CLEANER_OFFSETS, partition.topic, partition.partition)
    is_thinned = any(
        s.totals and not s.totals.damage and s.totals.records < s.totals.next_offset - s.base_offset
        for s in live
    )
    was_compacted = partition.config.compacts or cleaned_to is not None or is_thinned
    for segment, following in pairwise(live):
        end = (
            segment.totals.next_offset
            if segment.totals and not segment.totals.damage
            else following.base_offset
        )
        if end >= following.base_offset or following.base_offset <= partition.log_start_offset:
            continue
        message = f"offsets {end} to {following.base_offset - 1} are in neither this segment nor the next"
        path = f"{partition.path}/{segment.file}"
        if partition.topic == names.METADATA_TOPIC or not was_compacted:
            is_certain = (
                partition.state == "live"
                and partition.config["cleanup.policy"].settled_by != "--topic-config"
            )
            yield Finding(
                "segment-gap",
                "error" if is_certain or not log_dir.identity.version else "warning",
                message,
                path,
            )
        elif cleaned_to is not None and end >= cleaned_to and partition.role != "follower":
            yield Finding("segment-gap", "warning", f"{message}, and the cleaner has not been there", path)
        else:
            yield Finding("compaction-gap", "info", message, path)


def _check_sidecar(partition: Partition, file: str, name: names.FileName) -> Iterator[Finding]:
    folder, path = partition.files.folder, f"{partition.path}/{file}"
    try:
        with folder.open(file) as blob:
            if name.kind == "snapshot":
                read_producers(blob, folder.limits)
            elif any(aborted.last_offset < name.base_offset for aborted in iter_aborted(blob)):
                raise FormatError("a transaction in it ends before the segment begins")
    except FormatError as error:
        yield Finding(
            "bad-producer-snapshot" if name.kind == "snapshot" else "bad-txn-index", "error", str(error), path
        )
    except OSError as error:
        yield from unreadable(path, error)
