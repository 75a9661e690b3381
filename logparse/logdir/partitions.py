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
from logparse.logdir.transactions import find_open_transactions
from logparse.logdir.tree import Listing, Tree, ignored_specials, unreadable
from logparse.segment.batch import Batch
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
            if not skip_vanished and state not in ("deleted", "cleaned"):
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
