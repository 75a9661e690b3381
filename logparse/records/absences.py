"""The one judge of the offsets that a copy does not hold: they are explained, on evidence, or they are lost.

Kafka leaves a trace of all that it removes. Retention and DeleteRecords raise the first leader epoch. The
cleaner works upwards from the log start, writes new indexes with each segment, and notes how far it came.
"""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from logparse.broker.model import Partition
from logparse.logdir.evidence import if_available
from logparse.logdir.losses import LostOffsets
from logparse.logdir.model import Segment
from logparse.logdir.names import METADATA_TOPIC
from logparse.records.traces import Traces
from logparse.units import SECOND

_MOST_GAPS_IN_A_SEGMENT = 20
_NO_SEGMENT = "no segment holds them"
_REPLICAS_TELL = "Another replica would tell, with `segments replicas --deep`."
POLICY_IS_UNKNOWN = "The files do not show whether the topic is compacted. Give --topic-config."
SEGMENT_MAY_BE_GONE = f"A segment that was removed with all its indexes would look the same. {_REPLICAS_TELL}"
_CLEANER_IS_UNRECORDED = (
    f"No checkpoint shows it, and a gap from `segments repair` looks the same. {_REPLICAS_TELL}"
)


class Absences:
    """Each question gives the loss, or None if the absence is explained. A healthy log costs no read."""

    def __init__(self, partition: Partition) -> None:
        self.partition, self._traces = partition, Traces(partition)
        self._has_own_settings = (
            partition.topic == METADATA_TOPIC
            or partition.config["cleanup.policy"].settled_by != "--topic-config"
        )
        self._is_compacted = partition.was_compacted and partition.topic != METADATA_TOPIC

    def iter_losses(self) -> Iterator[LostOffsets]:
        """All that the inspection has read enough to show. Damaged bytes have findings of their own."""
        if self.partition.captured_losses is not None:
            yield from self.partition.captured_losses
            return
        if loss := self.before_start():
            yield loss
        start = self.partition.log_start_offset
        for segment in self.partition.loaded_segments:
            if segment.totals and segment.end_offset > start:
                for loss in filter(None, [*self._iter_inside(segment), self._at_end(segment)]):
                    if loss.end_offset > start:
                        yield loss._replace(first_offset=max(start, loss.first_offset))

    @property
    def start_offset(self) -> int:
        """Kafka has deleted all below this offset."""
        loss = self.before_start()
        return loss.first_offset if loss else self.partition.log_start_offset

    def before_start(self) -> LostOffsets | None:
        """The first segments, if something other than Kafka has removed them."""
        partition, start = self.partition, self.partition.log_start_offset
        if partition.log_start_source != "first-segment" and partition.live_segments:
            return None
        # The epochs that were uploaded with a segment say nothing of later deletions.
        if not start or partition.topic == METADATA_TOPIC or partition.evidence.ends_in_remote_storage:
            return None
        first, witness = partition.leader_epochs.first_offset, "the leader epochs begin"
        if first is None:
            first, witness = min(self._traces.missing_bases, default=start), "an index is left"
        if first >= start or any(s.state == "deleted" and s.base_offset < start for s in partition.segments):
            return None
        reason = f"{_NO_SEGMENT}, and {witness} at {first}, so Kafka did not delete them"
        if partition.tiering_doubt:
            reason += ". They may be in remote storage"
        return LostOffsets(first, start, reason, partition.path, is_certain=False)

    def _at_end(self, segment: Segment) -> LostOffsets | None:
        """Like `after`, for a segment that the inspection has read."""
        totals = segment.totals
        if not totals or totals.next_offset >= segment.end_offset or self._is_damaged(segment):
            return None
        loss = self.after(segment, totals.next_offset, segment.end_offset)
        return loss if loss and not self._traces.was_replaced(segment) else None

    def _is_damaged(self, segment: Segment) -> bool:
        """A capture keeps the findings of a scan, but not its holes."""
        about_it = (f for f in self.partition.findings if (f.file or "").endswith(f"/{segment.file}"))
        return bool(segment.totals and segment.totals.damage) or any(
            finding.leaves_unread("damage") for finding in about_it
        )

    def after(self, segment: Segment, first: int, end: int) -> LostOffsets | None:
        """The batches of `segment` end at `first`, and the next segment begins at `end`."""
        path = f"{self.partition.path}/{segment.file}"
        if self._is_compacted and self._traces.was_replaced(segment):
            return None
        if any(first <= base < end for base in self._traces.missing_bases):
            return LostOffsets(
                first, end, f"{_NO_SEGMENT}, and only its indexes are left", path, is_certain=True
            )
        if loss := self.shown_by_index(segment, range(first, end)):
            return loss
        if end <= self._cleaned_below or self._shows_cleaning_up_to(segment, end):
            return None
        if segment.base_offset < self._cleaned_below < first:
            return self._after_partial_cleaning(segment, range(first, end), path)
        return self._unexplained(first, end, _NO_SEGMENT, path)

    def _after_partial_cleaning(self, segment: Segment, offsets: range, path: str) -> LostOffsets | None:
        """A cleaner whose map is full ends inside a segment, yet drops the aborted batches of all of it.

        A later cleaning drops their markers too, and with those the entries of the .txnindex.
        """
        if self._traces.are_within_an_abort(offsets):
            return None
        writers = self._traces.last_writers(offsets)
        if any(each.coordinator_epoch < 0 and each.current_txn_first_offset < 0 for each in writers):
            reason = f"{_NO_SEGMENT}, and the cleaner has not reached them"
            return LostOffsets(offsets.start, offsets.stop, reason, path, is_certain=True)
        # The cleaner keeps a segment's mtime, which so tells whether they were written into this file.
        is_dated = self.partition.has_file_times and not self.partition.mtimes_were_reset
        if writers and is_dated and max(each.timestamp for each in writers) <= segment.mtime_ms + SECOND:
            return None
        reason = (
            f"{_NO_SEGMENT}. These files cannot tell whether they were aborted transactions, which the"
            " cleaner has removed, or a segment is gone. Another replica would"
        )
        return LostOffsets(offsets.start, offsets.stop, reason, path, is_certain=False)

    def doubt_about_cleaning(self, offset: int) -> str | None:
        """For an absent offset that is put down to the cleaner: what else it may be. None if nothing."""
        if not self._is_compacted and offset >= self._traces.thinned_batches_end:
            return POLICY_IS_UNKNOWN
        following = if_available(self.partition.evidence.batch_at(offset))
        if following and following.base_offset <= offset:  # its CRC shows that Kafka has thinned it
            return None
        bases = [segment.base_offset for segment in self.partition.loaded_segments]
        if not following or bisect_right(bases, offset) < bisect_right(bases, following.base_offset):
            return SEGMENT_MAY_BE_GONE
        return None if offset < self._cleaned_below else _CLEANER_IS_UNRECORDED

    def shown_by_index(self, segment: Segment, offsets: range) -> LostOffsets | None:
        """`offsets` follow the last batch of `segment`."""
        if not (named := self._traces.indexed_among(segment, offsets)):
            return None
        reason = f"the segment ends too soon, as its .{named.kind} names offset {named.offset}"
        path = f"{self.partition.path}/{segment.file}"
        return LostOffsets(offsets.start, offsets.stop, reason, path, is_certain=True)

    def inside(self, segment: Segment, first: int, end: int) -> LostOffsets | None:
        """The sound batches of `segment` skip these offsets."""
        if self.explains_gaps_in(segment):
            return None
        path = f"{self.partition.path}/{segment.file}"
        return self._unexplained(first, end, "no batch holds them", path)._replace(is_inside=True)

    def _iter_inside(self, segment: Segment) -> Iterator[LostOffsets]:
        """Like `inside`, for a segment that the inspection has read."""
        is_read = segment.totals is not None and not segment.totals.start
        if is_read and self._traces.is_thinned(segment) and not self.explains_gaps_in(segment):
            gaps = list(islice(self._traces.iter_gaps(segment), _MOST_GAPS_IN_A_SEGMENT + 1))
            for gap in gaps[:_MOST_GAPS_IN_A_SEGMENT]:
                loss = self.inside(segment, gap.start, gap.stop)
                if loss and len(gaps) > _MOST_GAPS_IN_A_SEGMENT and gap is gaps[-2]:
                    loss = loss._replace(reason=f"{loss.reason}. The segment has more such gaps")
                yield from filter(None, [loss])

    def explains_gaps_in(self, segment: Segment) -> bool:
        if segment.base_offset < self._cleaned_below or self._has_unrecorded_cleaner:
            return True
        if self._is_compacted and self._traces.was_replaced(segment):
            return True
        return segment.base_offset < self._traces.thinned_batches_end

    @property
    def may_be_compacted(self) -> bool:
        return self._is_compacted or any(map(self._is_cleaners_work, self.partition.loaded_segments))

    @cached_property
    def _checkpoint(self) -> int | None:
        """Like the broker, this ignores an entry beyond the log end."""
        offset = self.partition.cleaned_below
        return offset if offset is not None and offset <= self.partition.log_end_offset else None

    @cached_property
    def _cleaned_below(self) -> int:
        """The checkpoint is written after a whole cleaning. Until then, the cleaner's leftovers tell."""
        if not self._is_compacted:
            return 0
        loaded = self.partition.loaded_segments
        bases = [segment.base_offset for segment in loaded]
        reached = [self._checkpoint or 0]
        for leftover in (segment for segment in self.partition.segments if not segment.is_live):
            if leftover.state != "cleaned":
                following = bisect_right(bases, leftover.base_offset)
                reached += bases[following : following + 1] if following else ()
        return max(reached)

    @cached_property
    def _has_unrecorded_cleaner(self) -> bool:
        """Whether a cleaner may have been where the checkpoint does not show it, such as another broker's."""
        if not self._is_compacted:
            return not self._has_own_settings
        assignment = self.partition.assignment
        was_always_alone = assignment and len(assignment.replicas) == 1 and assignment.leader_epoch == 0
        return self._checkpoint is None or not was_always_alone

    def _shows_cleaning_up_to(self, segment: Segment, end: int) -> bool:
        if end <= self._seen_cleaned_below:
            return True
        if segment.base_offset < self._cleaned_below:  # then it is known where that cleaning ended
            return False
        is_bare = self.partition.high_watermark_source == "no-checkpoint" and self._checkpoint is None
        if is_bare and self._has_unrecorded_cleaner and self._traces.was_written_empty(segment):
            return True
        return self._is_cleaners_work(segment)

    @cached_property
    def _seen_cleaned_below(self) -> int:
        """A cleaner that has thinned a segment has been through all before it."""
        cleaned = filter(self._is_cleaners_work, reversed(self.partition.loaded_segments))
        return next((segment.base_offset for segment in cleaned), 0)

    def _is_cleaners_work(self, segment: Segment) -> bool:
        return self._traces.is_thinned(segment) and self.explains_gaps_in(segment)

    def _unexplained(self, first: int, end: int, reason: str, path: str) -> LostOffsets:
        if self._has_unrecorded_cleaner:
            return LostOffsets(
                first, end, f"{reason}, and nothing shows that the cleaner removed them", path, False
            )
        why = "the cleaner has not reached them" if self._is_compacted else "the topic is not compacted"
        is_certain = self.partition.is_retained or self.partition.topic == METADATA_TOPIC
        return LostOffsets(first, end, f"{reason}, and {why}", path, is_certain)
