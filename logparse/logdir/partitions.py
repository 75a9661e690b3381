"""Reads one partition's folder."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from logparse.errors import FormatError
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir import names
from logparse.logdir.checkpoints import parse_leader_epochs, parse_topic_id
from logparse.logdir.closed import read_closed
from logparse.logdir.epochs import NO_EPOCHS
from logparse.logdir.folder import Folder
from logparse.logdir.loading import first_cleaned_offset
from logparse.logdir.model import PartitionDir, Segment, SegmentState
from logparse.logdir.names import PartitionName
from logparse.logdir.segments import SegmentReader, unreadable_segment
from logparse.logdir.transactions import find_open_transactions
from logparse.segment.batch import Batch
from logparse.segment.walk import NO_END, Walk
from logparse.sources.base import Listing
from logparse.sources.failures import ignored_specials, unreadable

_ATTEMPTS = 5
_Marked = tuple[str, int, SegmentState]  # a leftover's name, base offset and state
_T = TypeVar("_T")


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
        try:
            segments = _read_segments(reader, folder, listing, skip_vanished=not attempts_left)
        except FileNotFoundError:
            continue
        if not reader.findings or not attempts_left or _is_current(folder, listing):
            break

    snapshots = [file for file in listing.files if file[20:] == ".snapshot" and file[:20].isdecimal()]
    findings = [*ignored_specials(folder.path, listing), *reader.findings]
    topic_id = read_text_file(folder, names.PARTITION_METADATA, parse_topic_id, findings)
    epochs = read_text_file(folder, names.LEADER_EPOCHS, parse_leader_epochs, findings)
    partition = PartitionDir(
        folder=folder,
        topic=name.topic,
        partition=name.partition,
        state=name.state,
        topic_id=topic_id,
        segments=tuple(segments),
        leader_epochs=epochs or NO_EPOCHS,
        last_snapshot=max(snapshots, default=None),
        first_cleaned_offset=first_cleaned_offset(listing.files),
        has_confluent_tier_state=".tierstate" in "/".join(listing.files),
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
    is_wrapper = batch.magic < 2 and batch.codec != "none"
    reader = SegmentReader(folder, was_stopped_cleanly=True)
    segment = reader.active(file, 0 if is_wrapper or batch is not item else batch.base_offset)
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
    reader: SegmentReader, folder: Folder, listing: Listing, *, skip_vanished: bool
) -> list[Segment]:
    named = [file for file in listing.files if ".log" in file]
    logs = sorted(file for file in named if len(file) == 24 and file[20:] == ".log" and file[:20].isdecimal())
    marked: list[_Marked] = []
    if len(logs) < len(named):  # rare, so most names are spared the regex
        marked, oddly_named = _sort_odd_logs(set(named).difference(logs))
        logs += oddly_named
        logs.sort(key=lambda file: int(file[:-4]))
    bases, present = [int(file[:-4]) for file in logs], set(listing.files)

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
    plain = [None] * (len(logs) - 1) if listing.others else read_closed(folder, logs[:-1], bases)
    found = [seen or read(logs[n], bases[n], bases[n + 1], "closed") for n, seen in enumerate(plain)]
    found += [read(logs[-1], bases[-1], bases[-1], "active")] if logs else []
    segments = list(filter(None, found))
    if not marked:
        return segments
    leftovers = filter(None, (read(file, base, NO_END, state) for file, base, state in marked))
    return _with_leftovers(segments, leftovers, [*bases, *(base for _, base, _ in marked)])


def _sort_odd_logs(files: Iterable[str]) -> tuple[list[_Marked], list[str]]:
    """Those that are marked as leftovers, and the live ones whose offset is not padded to 20 digits."""
    odd = [(names.parse_file_name(file), file) for file in sorted(files)]
    marked: list[_Marked] = [
        (file, name.base_offset, name.state) for name, file in odd if name and name.state
    ]
    return marked, [file for name, file in odd if name and not name.state]


def _with_leftovers(live: list[Segment], leftovers: Iterable[Segment], bases: list[int]) -> list[Segment]:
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
