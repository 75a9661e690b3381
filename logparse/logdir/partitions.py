"""Reads one partition's folder."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from logparse.errors import FormatError
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir import names
from logparse.logdir.checkpoints import parse_leader_epochs, parse_topic_id
from logparse.logdir.closed import pack_front, read_plain
from logparse.logdir.epochs import NO_EPOCHS
from logparse.logdir.folder import Folder
from logparse.logdir.loading import first_cleaned_offset
from logparse.logdir.model import PartitionDir
from logparse.logdir.names import PartitionName
from logparse.logdir.segment_list import Segment, Segments, SegmentState, plain_segment
from logparse.logdir.segments import SegmentReader, unreadable_segment
from logparse.logdir.transactions import find_open_transactions
from logparse.segment.batch import Batch
from logparse.segment.walk import NO_END, Walk
from logparse.sources.base import Listing
from logparse.sources.failures import ignored_specials, unreadable

_ATTEMPTS = 5
_Marked = tuple[str, int, SegmentState]  # a leftover's name, base offset and state
_T = TypeVar("_T")


class _Names(NamedTuple):
    """A folder's files. Most are indexes that are named after their logs, and those are left out."""

    logs: list[str]
    """Those named as a broker names them, oldest first."""
    last_snapshot: str | None
    others: list[str]


def _sort_names(files: list[str]) -> _Names:
    logs: list[str] = []
    snapshots: list[str] = []
    others: list[str] = []
    indexes: list[str] = []
    by_suffix = {".log": logs, ".snapshot": snapshots, ".index": indexes, ".timeindex": indexes}
    for file in files:
        by_suffix.get(file[20:], others).append(file)
    return _Names(
        sorted([file for file in logs if file[:20].isdecimal()]),
        next((file for file in sorted(snapshots, reverse=True) if file[:20].isdecimal()), None),
        others,
    )


def read_partition(folder: Folder, name: PartitionName, *, was_stopped_cleanly: bool) -> PartitionDir | None:
    """None if the folder has gone. If a live broker changes it under us, it is read again."""
    for attempts_left in reversed(range(_ATTEMPTS)):
        reader = SegmentReader(folder, was_stopped_cleanly=was_stopped_cleanly)
        try:
            listing = folder.listing()
        except FileNotFoundError:
            return None
        except OSError as error:
            return PartitionDir(
                folder, name.topic, name.partition, name.state, findings=tuple(unreadable(folder.path, error))
            )
        files = _sort_names(listing.files)
        try:
            segments = _read_segments(reader, folder, listing, files, skip_vanished=not attempts_left)
        except FileNotFoundError:
            continue
        if not reader.findings or not attempts_left or _is_current(folder, listing):
            break

    findings = [*ignored_specials(folder.path, listing), *reader.findings]
    topic_id = read_text_file(folder, names.PARTITION_METADATA, parse_topic_id, findings)
    epochs = read_text_file(folder, names.LEADER_EPOCHS, parse_leader_epochs, findings)
    partition = PartitionDir(
        folder=folder,
        topic=name.topic,
        partition=name.partition,
        state=name.state,
        topic_id=topic_id,
        segments=segments,
        leader_epochs=epochs or NO_EPOCHS,
        last_snapshot=files.last_snapshot,
        first_cleaned_offset=first_cleaned_offset(files.others),
        deleted_files=names.only_deleted(files.others),
        has_confluent_tier_state=".tierstate" in "/".join(files.others),
        findings=tuple(findings),
    )
    opened = find_open_transactions(partition)
    return partition._replace(open_transactions=opened) if opened else partition


def read_loose_log(folder: Folder, file: str, name: PartitionName) -> PartitionDir | None:
    """A log under a name of someone's choosing, as a partition of its own; None if it is no log."""
    with folder.open(file) as blob:
        walk = Walk(blob, limits=folder.limits)
        item = walk.step()
        batch = walk.step() if item and not isinstance(item, Batch) else item
    if not isinstance(batch, Batch):
        return None
    reader = SegmentReader(folder, was_stopped_cleanly=True)
    segment = reader.active(file, 0 if batch.is_wrapper or batch is not item else batch.base_offset)
    return PartitionDir(
        folder,
        name.topic,
        name.partition,
        name.state,
        segments=(segment,),
        findings=tuple(reader.findings),
        focus=(file,),
    )


def _is_current(folder: Folder, listing: Listing) -> bool:
    try:
        return set(folder.listing().files) == set(listing.files)
    except OSError:
        return False


def _read_segments(
    reader: SegmentReader, folder: Folder, listing: Listing, files: _Names, *, skip_vanished: bool
) -> Segments:
    marked, oddly_named = _sort_odd_logs(file for file in files.others if ".log" in file)
    logs = sorted([*files.logs, *oddly_named], key=lambda file: int(file[:-4])) if oddly_named else files.logs
    bases = [int(file[:-4]) for file in logs]
    present = set(listing.files)

    def read(file: str, base: int, end: int, state: SegmentState) -> Segment | None:
        try:
            if state == "active":
                return reader.active(file, base)
            return reader.finished(
                file, base, end, state, has_index=names.sibling(file, "timeindex") in present
            )
        except FileNotFoundError:
            if skip_vanished or state in ("deleted", "cleaned"):
                return None
            raise
        except OSError as error:
            reader.findings += unreadable(f"{folder.path}/{file}", error)
            return unreadable_segment(file, base, end, state)

    # An index that is a device is not even to be opened.
    rows = [None for _ in logs[:-1]] if listing.others else read_plain(folder, logs[:-1], bases)
    front = pack_front(rows)
    found = [
        plain_segment(row) if row else read(logs[at], bases[at], bases[at + 1], "closed")
        for at, row in enumerate(rows[len(front) :], len(front))
    ]
    found += [read(logs[-1], bases[-1], bases[-1], "active")] if logs else []
    segments = Segments(filter(None, found), front)
    if not marked:
        return segments
    leftovers = filter(None, (read(file, base, NO_END, state) for file, base, state in marked))
    return Segments(_with_leftovers(segments, leftovers, [*bases, *(base for _, base, _ in marked)]))


def _sort_odd_logs(files: Iterable[str]) -> tuple[list[_Marked], list[str]]:
    """Those that are marked as leftovers, and the live ones whose offset is not padded to 20 digits."""
    odd = [(names.parse_file_name(file), file) for file in sorted(files)]
    marked: list[_Marked] = [
        (file, name.base_offset, name.state) for name, file in odd if name and name.state
    ]
    return marked, [file for name, file in odd if name and not name.state]


def _with_leftovers(live: Segments, leftovers: Iterable[Segment], bases: list[int]) -> list[Segment]:
    every_base = sorted(set(bases))
    segments = [*live, *(_with_end(segment, every_base) for segment in leftovers)]
    return sorted(segments, key=lambda segment: (segment.base_offset, segment.is_live))


def _with_end(segment: Segment, bases: Sequence[int]) -> Segment:
    """A leftover segment ends where its records end, or else where any later segment begins."""
    if segment.totals:
        end = segment.totals.next_offset
    else:
        end = min(bases[bisect_right(bases, segment.base_offset) :], default=segment.base_offset)
    return replace(segment, end_offset=end)


def read_text_file(
    folder: Folder, name: str, parse: Callable[[str], _T], findings: list[Finding]
) -> _T | None:
    path = f"{folder.path}/{name}"
    try:
        return parse(folder.read_text(name))
    except OSError as error:
        findings += unreadable(path, error)
    except FormatError as error:
        findings.append(Finding(Code.BAD_CHECKPOINT, "error", str(error), path))
    return None
