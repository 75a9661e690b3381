"""Compares two replicas batch by batch. Kafka itself never does."""

from itertools import takewhile, zip_longest
from typing import NamedTuple

from logparse.broker.model import Partition
from logparse.logdir.evidence import NotAvailable, if_available, required
from logparse.loops.tables import Batches


class Comparison(NamedTuple):
    differs_at_offset: int | None
    left_out: range
    """The offsets that could not be compared, because a capture holds too little about them."""


def compare(one: Partition, other: Partition, end_offset: int) -> Comparison:
    """Looks at the offsets below `end_offset` that both should hold."""
    start = max(max(copy.log_start_offset, copy.loaded_segments[0].base_offset) for copy in (one, other))
    if start >= end_offset:
        return Comparison(None, range(0))
    if one.was_compacted or other.was_compacted:
        return _compare_records(one, other, range(start, end_offset))
    marked_from = max(start, one.evidence.marked_from_offset, other.evidence.marked_from_offset)
    found = _first_different_batch(one, other, range(marked_from, end_offset))
    return Comparison(found, range(start, min(marked_from, end_offset)))


def _first_different_batch(one: Partition, other: Partition, offsets: range) -> int | None:
    """A follower stores the leader's batches byte for byte, so their CRCs must be equal."""
    offsets = range(_same_below(one, other, offsets), offsets.stop)
    marks = (required(copy.evidence.batch_marks(offsets.start)) for copy in (one, other))
    wanted = (takewhile(lambda mark: mark.base_offset < offsets.stop, found) for found in marks)
    for ours, theirs in zip_longest(*wanted) if offsets else ():
        if ours != theirs:
            return int(min(mark.base_offset for mark in (ours, theirs) if mark))
    return None


def _same_below(one: Partition, other: Partition, offsets: range) -> int:
    """Passes the batches that are equal, many at a time. A capture has too few to need that."""
    runs, other_runs = (
        if_available(copy.evidence.runs(offsets.start, offsets.stop)) for copy in (one, other)
    )
    if not runs or not other_runs:
        return offsets.start
    end, theirs = offsets.start, next(other_runs, None)
    for ours in runs:
        while ours and theirs:
            count = min(len(ours), len(theirs))
            if _identity(ours.batches.part(0, count)) != _identity(theirs.batches.part(0, count)):
                return end
            end, ours = ours.batches.last_offsets[count - 1] + 1, ours.part(count)
            theirs = theirs.part(count) or next(other_runs, None)
        if not theirs:
            break
    return end


def _identity(batches: Batches) -> list[bytes]:
    """The CRC covers the rest of a header."""
    return list(map(bytes, (batches.base_offsets, batches.leader_epochs, batches.magics, batches.crcs)))


def _compare_records(one: Partition, other: Partition, offsets: range) -> Comparison:
    """Each replica compacts by itself, so only the records that both still hold must be equal."""
    offsets = range(_same_below(one, other, offsets), offsets.stop)
    ours, theirs = (copy.evidence.record_marks(offsets.start) for copy in (one, other))
    if isinstance(ours, NotAvailable) or isinstance(theirs, NotAvailable):
        return Comparison(None, offsets)
    candidate = next(theirs, None)
    for mark in takewhile(lambda mark: mark.offset < offsets.stop, ours):
        while candidate and candidate.offset < mark.offset:
            candidate = next(theirs, None)
        if candidate and candidate.offset == mark.offset and candidate != mark:
            return Comparison(mark.offset, range(0))
    return Comparison(None, range(0))
