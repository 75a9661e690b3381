"""Reads one partition's folder."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TypeVar

from logparse.errors import FormatError
from logparse.findings import Finding
from logparse.logdir import names
from logparse.logdir.checkpoints import parse_leader_epochs, parse_topic_id
from logparse.logdir.model import Folder, PartitionDir, Segment
from logparse.logdir.names import PartitionName
from logparse.logdir.segments import SegmentReader
from logparse.logdir.tree import Listing, Tree, ignored_specials, unreadable
from logparse.segment.batch import Batch
from logparse.segment.producers import EMPTY_SNAPSHOT_BYTES, Producer, read_producers
from logparse.segment.scan import OpenTransaction, Totals, scan
from logparse.segment.walk import NO_END, Walk

_ATTEMPTS = 5
_T = TypeVar("_T")


def read_partition(folder: Folder, name: PartitionName, *, was_stopped_cleanly: bool) -> PartitionDir | None:
    """None if the folder has gone. If a live broker changes it under us, it is read again."""
    for attempts_left in reversed(range(_ATTEMPTS)):
        reader = SegmentReader(folder, was_stopped_cleanly=was_stopped_cleanly)
        try:
            listing = folder.tree.listing(folder.path)
        except FileNotFoundError:
            return None
        except OSError as error:
            return PartitionDir(
                folder, *name, None, (), None, None, (), tuple(unreadable(folder.path, error))
            )
        try:
            segments = _read_segments(reader, folder, listing, skip_vanished=not attempts_left)
        except FileNotFoundError:
            continue
        if not reader.findings or not attempts_left or _is_current(folder, listing):
            break

    findings = [*ignored_specials(folder.path, listing), *reader.findings]
    topic_id = read_text_file(
        folder.tree, f"{folder.path}/{names.PARTITION_METADATA}", parse_topic_id, findings
    )
    epochs = read_text_file(
        folder.tree, f"{folder.path}/{names.LEADER_EPOCHS}", parse_leader_epochs, findings
    )
    snapshots = (file for file in listing.files if file.endswith(".snapshot") and file[:20].isdigit())
    partition = PartitionDir(
        folder=folder,
        topic=name.topic,
        partition=name.partition,
        state=name.state,
        topic_id=topic_id,
        segments=tuple(segments),
        first_epoch_offset=epochs[0][1] if epochs else None,
        last_snapshot=max(snapshots, default=None),
        open_transactions=(),
        findings=tuple(findings),
    )
    return partition._replace(open_transactions=find_open_transactions(partition))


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
        folder, *name, None, (segment,), None, None, (), tuple(reader.findings), focus=(file,)
    )


def _is_current(folder: Folder, listing: Listing) -> bool:
    try:
        return set(folder.tree.listing(folder.path).files) == set(listing.files)
    except OSError:
        return False


def _read_segments(
    reader: SegmentReader, folder: Folder, listing: Listing, *, skip_vanished: bool
) -> list[Segment]:
    live, marked = [], []
    for file in [file for file in listing.files if ".log" in file]:
        if len(file) == 24 and file[:20].isdecimal() and file[20:] == ".log":  # spares most names the regex
            live.append((int(file[:20]), file))
        elif (parsed := names.parse_file_name(file)) and parsed.kind == "log":
            if parsed.state:
                marked.append((parsed.base_offset, file, parsed.state))
            else:
                live.append((parsed.base_offset, file))
    live.sort()
    bases = sorted({base for base, _ in live} | {base for base, _, _ in marked}) if marked else []
    plan = [(file, base, following[0], "closed") for (base, file), following in pairwise(live)]
    plan += [(file, base, base, "active") for base, file in live[-1:]]
    plan += [(file, base, NO_END, state) for base, file, state in marked]

    present = set(listing.files)
    segments = []
    for file, base, end, state in plan:
        try:
            if state == "active":
                segments.append(reader.active(file, base))
            else:
                has_index = names.sibling(file, "timeindex") in present
                segments.append(reader.finished(file, base, end, state, has_index=has_index))
        except FileNotFoundError:
            if not skip_vanished and end != NO_END:
                raise
        except OSError as error:
            reader.findings += unreadable(f"{folder.path}/{file}", error)
            segments.append(Segment(base, end, state, file, 0, None, 0, "unknown", 0, 0, 0))
    if not marked:
        return segments
    segments = [segment if segment.is_live else _with_end(segment, bases) for segment in segments]
    return sorted(segments, key=lambda segment: (segment.base_offset, segment.is_live))


def _with_end(segment: Segment, bases: Sequence[int]) -> Segment:
    following = bases[bisect_right(bases, segment.base_offset) :][:1]
    end = segment.totals.next_offset if segment.totals else following[0] if following else segment.base_offset
    return segment._replace(end_offset=end)


def read_text_file(tree: Tree, path: str, parse: Callable[[str], _T], findings: list[Finding]) -> _T | None:
    try:
        return parse(tree.read_text(path))
    except OSError as error:
        findings += unreadable(path, error)
    except FormatError as error:
        findings.append(Finding("bad-checkpoint", "error", str(error), path))
    return None


def last_producers(partition: PartitionDir) -> tuple[int, list[Producer]]:
    """The offset of the newest producer snapshot and its entries. Judging snapshots is left to `verify`."""
    live = partition.live_segments
    if not partition.last_snapshot or not live or int(partition.last_snapshot[:20]) > live[-1].end_offset:
        return 0, []
    try:
        with partition.folder.open(partition.last_snapshot) as blob:
            producers = (
                read_producers(blob, partition.folder.limits) if blob.size > EMPTY_SNAPSHOT_BYTES else []
            )
    except (OSError, FormatError):
        return 0, []
    return int(partition.last_snapshot[:20]), producers


def find_open_transactions(partition: PartitionDir) -> tuple[OpenTransaction, ...]:
    """Those of the newest snapshot that no marker has ended since, and those in what was scanned."""
    snapshot_offset, producers = last_producers(partition)
    still_open = {
        producer.producer_id: OpenTransaction(
            producer.producer_id, producer.epoch, producer.current_txn_first_offset, producer.timestamp
        )
        for producer in producers
        if producer.current_txn_first_offset >= 0
    }
    inherited = set(still_open)
    for segment in partition.segments:
        if segment.end_offset <= snapshot_offset or not segment.size_bytes or not segment.is_live:
            continue
        scans = [segment.totals] if segment.totals else []
        if inherited and not (scans and (scans[0].start == 0 or inherited <= scans[0].transactions_ended)):
            scans = _scan_for_markers(partition.folder, segment, inherited, scans)
        if not scans and not inherited:
            still_open.clear()  # their markers may be in this segment, which there was no need to read
        for totals in scans:
            inherited -= totals.transactions_ended
            for producer_id in totals.transactions_ended:
                still_open.pop(producer_id, None)
            still_open = totals.transactions_open | still_open
    return tuple(sorted(still_open.values(), key=lambda transaction: transaction.first_offset))


def _scan_for_markers(
    folder: Folder, segment: Segment, producers: set[int], tail: list[Totals]
) -> list[Totals]:
    """A transaction that spans a roll nearly always ends just after it. Only a hanging one costs the file."""
    try:
        with folder.walk(segment, trust_padding=True) as walk:
            walk.blob.size = min(walk.blob.size, 1 << 20)
            head = scan(walk)
        if producers <= head.transactions_ended:
            head.transactions_open.clear()  # their markers would lie in the part that was not read
            return [head, *tail]
        with folder.walk(segment, trust_padding=True) as walk:
            return [scan(walk)]
    except OSError:
        return tail
