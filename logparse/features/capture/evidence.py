"""Asks a partition's files now what the answers would ask them later. The cost for each is bounded."""

from collections.abc import Iterator
from itertools import accumulate, islice, takewhile
from typing import NamedTuple

from logparse.broker.model import Partition
from logparse.capture.format import SavedEvidence, SavedExtent
from logparse.logdir import names
from logparse.logdir.evidence import BatchMark, NotAvailable, if_available, required
from logparse.logdir.model import LogDir, Segment
from logparse.records.absences import Absences
from logparse.rules.retention import age_basis_ms, expires_at_ms, policy_of
from logparse.rules.rolling import may_fill_an_index
from logparse.units import HOUR, LAST_DATE_MS, MINUTE

_RECENT_MS = 5 * MINUTE, MINUTE, 10_000
"""A batch from each of these ages tells about how far behind a consumer is."""
_MOST_UNREPLICATED_OFFSETS = 10_000


class Allowance(NamedTuple):
    """How much of one partition's log may be read."""

    offsets: int
    files: int
    size_bytes: int

    @classmethod
    def among(cls, partitions: int) -> "Allowance":
        """A share of what a whole capture may read. Even the smallest shows the end of a log."""
        share = max(1, partitions)
        return cls(max(8, 30_000 // share), max(1, 2000 // share), max(64 << 10, (256 << 20) // share))


def save_evidence(
    partition: Partition, log_dir: LogDir, allowance: Allowance, *, now_ms: int, is_deep: bool
) -> SavedEvidence:
    evidence, live = partition.evidence, partition.live_segments
    tail_from, tail = _tail(partition, allowance)
    transactions = (
        if_available(evidence.all_open_transactions) if _is_about_to_be_emptied(partition, now_ms) else None
    )
    first_timestamps = {
        s.file: evidence.first_timestamp_ms(s) for s in _dated_by_first_batch(partition, log_dir, allowance)
    }
    largest = (
        [max(live[-2:], key=lambda segment: segment.size_bytes)]
        if live and may_fill_an_index(partition.config)
        else []
    )
    extents = {
        t.first_offset: if_available(evidence.transaction_extent(t)) for t in partition.open_transactions
    }
    out_of_order = islice(_iter_out_of_order(list(live), now_ms), max(8, allowance.files))
    is_compared = is_deep and partition.is_selected and partition.is_retained
    return SavedEvidence(
        first_timestamps_ms={f: ms for f, ms in first_timestamps.items() if not isinstance(ms, NotAvailable)},
        index_entries={s.file: found for s in largest if (found := if_available(evidence.index_entries(s)))},
        newest_records={s.file: record for s in out_of_order if (record := evidence.newest_record(s))},
        all_open_transactions=transactions,
        transaction_extents={
            offset: SavedExtent(extent.records, extent.last_offset, extent.last_segment.file)
            for offset, extent in extents.items()
            if extent
        },
        batches_at=_landmarks(partition, log_dir, tail_from, now_ms),
        tail_from_offset=tail_from,
        tail=tail,
        has_all_batches=is_compared and tail_from > 0,
        has_all_records=is_compared and partition.was_compacted,
        losses=[
            loss._replace(file=loss.file.removeprefix(partition.path))
            for loss in Absences(partition).iter_losses()
        ],
    )


def _is_about_to_be_emptied(partition: Partition, now_ms: int) -> bool:
    """Only then is it worth reading the whole active segment for open transactions."""
    live, policy = partition.live_segments, policy_of(partition.config)
    if not live or not partition.is_retained:
        return False
    has_aged = expires_at_ms(age_basis_ms(partition, live[-1]), policy.retention_ms) < now_ms + HOUR
    return (has_aged and policy.retention_ms >= 0) or policy.retention_bytes == 0


def _tail(partition: Partition, allowance: Allowance) -> tuple[int, list[BatchMark]]:
    """The last batches, and those that may not have been replicated. This is where copies come to differ."""
    end, loaded = partition.log_end_offset, partition.loaded_segments
    filled = [segment for segment in loaded[-allowance.files - 1 :] if segment.size_bytes]
    if not (oldest := next((segment for segment in loaded if segment.size_bytes), None)):
        return 0, []
    start, room_bytes = end, allowance.size_bytes
    for segment in reversed(filled[-allowance.files :]):
        offsets = segment.end_offset - segment.base_offset
        start = max(segment.base_offset, segment.end_offset - offsets * room_bytes // segment.size_bytes)
        room_bytes -= segment.size_bytes
        if room_bytes <= 0:
            break
    start = min(max(start, end - allowance.offsets), end - 1)
    start = min(start, max(partition.high_watermark, end - _MOST_UNREPLICATED_OFFSETS))
    marks = list(
        takewhile(lambda mark: mark.base_offset < end, required(partition.evidence.batch_marks(start)))
    )
    start = min(start, marks[0].base_offset) if marks else start
    return (0 if start <= oldest.base_offset else start), marks


def _landmarks(partition: Partition, log_dir: LogDir, below: int, now_ms: int) -> dict[int, BatchMark | None]:
    """The batches before the tail that tell the log start, the high watermark and the release."""
    if not below:
        return {}
    evidence, loaded = partition.evidence, partition.loaded_segments
    first_base = loaded[0].base_offset
    offsets = {partition.log_start_offset} if partition.was_compacted else set()
    if not partition.leader_epochs:
        offsets.add(0)
    elif (entry := partition.leader_epochs[0].start_offset) > first_base:
        checkpointed = log_dir.checkpointed(names.LOG_STARTS, partition.topic, partition.partition)
        offsets |= {entry - 1, first_base, max(first_base, checkpointed or 0)}
    watermark = log_dir.checkpointed(names.HIGH_WATERMARKS, partition.topic, partition.partition)
    if watermark is not None:
        offsets.add(max(watermark, partition.log_start_offset))
    marks = {offset: required(evidence.batch_at(offset)) for offset in sorted(offsets) if offset < below}
    before_tail = (segment for segment in loaded if segment.base_offset < below)
    newest_ms = max(segment.max_timestamp_ms or 0 for segment in before_tail)
    for since_ms in (now_ms - age_ms for age_ms in _RECENT_MS if now_ms - age_ms <= newest_ms):
        if mark := required(evidence.first_batch_since(since_ms)):
            marks[mark.base_offset] = mark
    return marks


def _dated_by_first_batch(partition: Partition, log_dir: LogDir, allowance: Allowance) -> Iterator[Segment]:
    """The oldest segment, the active one, and those that the cleaner has yet to clean."""
    filled = [segment for segment in partition.live_segments if segment.size_bytes]
    yield from (*filled[:1], *filled[-1:])
    # The cleaner would begin at the log start, if --set made this a compacted topic.
    yield from islice((s for s in filled if s.end_offset > partition.log_start_offset), 1)
    if partition.was_compacted:
        cleaned_to = log_dir.checkpointed(names.CLEANER_OFFSETS, partition.topic, partition.partition) or 0
        is_void = cleaned_to > partition.log_end_offset
        dirty = [segment for segment in filled if segment.end_offset > cleaned_to or is_void]
        has_deadline = partition.config.number("max.compaction.lag.ms") < LAST_DATE_MS
        yield from dirty if has_deadline else dirty[: allowance.files]


def _iter_out_of_order(live: list[Segment], now_ms: int) -> Iterator[Segment]:
    """The segments that can hold retention up: those that are stamped in the future, or out of order."""
    stamps = [segment.largest_timestamp_ms for segment in live]
    oldest_from = list(accumulate(reversed(stamps), min))[::-1]
    for segment, before_ms, oldest_ms in zip(live, [0, *stamps], oldest_from, strict=False):
        if not before_ms <= segment.largest_timestamp_ms <= min(oldest_ms, now_ms, segment.mtime_ms + MINUTE):
            yield segment
