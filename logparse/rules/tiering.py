"""Uploads and remote retention, as pure functions: RemoteLogManager in Kafka 4.4.

Only the leader does either. A remote check walks the segments from the oldest, and stops at the first
survivor. With no more writes, the whole future is a few checks now, and then the time limit alone.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, takewhile
from typing import NamedTuple

from logparse.broker.model import Broker, Partition
from logparse.logdir.model import Segment
from logparse.rules.remote_lineage import WrittenEpochs
from logparse.rules.retention import BY_LOG_START, BY_SIZE, BY_TIME, RemoteReason, Schedule, schedule
from logparse.system_topics.remote_log import RemoteSegment
from logparse.units import LAST_DATE_MS, MINUTE

PERIOD = "remote.log.manager.task.interval.ms"
LAG_MS, LAG_BYTES = "remote.copy.lag.ms", "remote.copy.lag.bytes"
_UPLOAD_PATIENCE_MS = 10 * MINUTE


class RemoteVerdict(NamedTuple):
    segment: RemoteSegment
    reason: RemoteReason
    due_at_ms: int
    latest_at_ms: int | None
    """None if the segment has to be uploaded first."""
    log_start_offset_after: int


class RemoteSchedule(NamedTuple):
    taken: list[RemoteVerdict]
    """Soonest first."""
    size_bytes: int
    """What retention.bytes limits: the uploaded segments, and the local ones after them."""


class Uploads(NamedTuple):
    """How far the upload of one partition has got."""

    end_offset: int
    """The offset after the last uploaded one."""
    stalled_since_ms: int | None


def _lineage_of(partition: Partition) -> WrittenEpochs:
    return WrittenEpochs((entry.epoch, entry.start_offset) for entry in partition.leader_epochs)


def _finished(partition: Partition, remote: Sequence[RemoteSegment]) -> list[RemoteSegment]:
    """The remote segments that consumers can read."""
    if not partition.leader_epochs:
        return []
    lineage, end_offset = _lineage_of(partition), partition.log_end_offset
    return [s for s in remote if s.state == "copy-finished" and lineage.includes(s, end_offset)]


def _end_of(segments: Sequence[RemoteSegment]) -> int:
    return max((segment.end_offset for segment in segments), default=0)


def _not_uploaded(partition: Partition, uploaded_end_offset: int) -> list[Segment]:
    start = max(uploaded_end_offset, partition.log_start_offset)
    return [s for s in partition.live_segments if s.end_offset > start and s.size_bytes]


def _upload_lag(partition: Partition, lag: str, limit: str) -> int:
    """-1 stands for the local retention limit. If that is negative too, this lag never ends."""
    config = partition.config.actual
    return config.number(config.local_limit(limit) if config.number(lag) == -1 else lag)


def _uploadable_since_ms(partition: Partition, segment: Segment, now_ms: int) -> int:
    """For a closed segment (RLMCopyTask.isEligibleForUpload). Either lag lets it go, whichever ends first."""
    later = [each for each in partition.live_segments if each.base_offset > segment.base_offset]
    closed_ms = later[0].mtime_ms
    lag_ms, lag_bytes = _upload_lag(partition, LAG_MS, BY_TIME), _upload_lag(partition, LAG_BYTES, BY_SIZE)
    if not partition.release.can_delay_uploads or 0 in (lag_ms, lag_bytes):
        return closed_ms
    ends_ms = [LAST_DATE_MS]
    if lag_ms > 0:
        is_in_future = segment.largest_timestamp_ms > now_ms
        ends_ms.append(closed_ms if is_in_future else segment.largest_timestamp_ms + lag_ms)
    if lag_bytes > 0:
        written = zip(later, accumulate(each.size_bytes for each in later), strict=True)
        ends_ms += [each.mtime_ms for each, size_bytes in written if size_bytes >= lag_bytes]
    return max(closed_ms, min(ends_ms))


def may_delay_uploads_unseen(partition: Partition) -> bool:
    """Whether the broker's static settings, which were not given, could hold a lag."""
    return partition.release.can_delay_uploads and partition.config.actual[LAG_MS].settled_by is not None


def least_local_bytes(partition: Partition) -> int:
    """The lowest useful local.retention.bytes. A broker refuses one below the lag."""
    lag_bytes = partition.config.actual.number(LAG_BYTES) if partition.release.can_delay_uploads else 0
    return max(partition.config.segment_bytes, lag_bytes)


def find_uploads(
    broker: Broker, partition: Partition, remote: Sequence[RemoteSegment], now_ms: int
) -> Uploads:
    """Uploads have stalled if a running broker has had a segment to upload, and has long finished nothing."""
    finished = _finished(partition, remote)
    end_offset = _end_of(finished)
    waiting = _not_uploaded(partition, end_offset)
    if partition.role == "follower":
        waiting = waiting[1:]  # the leader rolls at other offsets, and may not have closed this one
    is_judged = broker.is_running and not broker.mtimes_were_reset and partition.config.actual.uploads
    if not is_judged or not waiting or waiting[0].state != "closed":
        return Uploads(end_offset, None)
    since_ms = max(
        _uploadable_since_ms(partition, waiting[0], now_ms),
        broker.unchanged_since_ms(partition.topic),
        *(segment.changed_at_ms for segment in finished),
    )
    patience_ms = _UPLOAD_PATIENCE_MS + 3 * partition.config.number(PERIOD)
    is_stalled = broker.seen_running_at_ms(now_ms) - since_ms > patience_ms
    return Uploads(end_offset, since_ms if is_stalled else None)


def freeable(partition: Partition, segments: Sequence[Segment], uploads: Uploads | None) -> list[Segment]:
    """Of a run of the oldest local segments, those that are known to wait for no upload.

    UnifiedLog.isSegmentEligibleForDeletion. `uploads` is None if the remote segments were not seen.
    """
    end_offset = max(partition.log_start_offset, uploads.end_offset if uploads else 0)
    return list(takewhile(lambda segment: segment.end_offset <= end_offset, segments))


def schedule_from_local_segments(partition: Partition, now_ms: int) -> Schedule:
    """When the offsets that are still local are lost. It needs no knowledge of the remote segments."""
    inherited = {"local.retention.ms": -2, "local.retention.bytes": -2}
    return schedule(replace(partition, config=partition.config.supposing(inherited)), now_ms)


def schedule_remote(partition: Partition, remote: Sequence[RemoteSegment], now_ms: int) -> RemoteSchedule:
    """`partition` must have leader epochs. A deletion that has already started is not scheduled again."""
    walk = _Walk(partition, remote, now_ms)
    size_bytes = walk.size_bytes()
    if not partition.config.is_tiered:
        return RemoteSchedule(walk.take_everything(), size_bytes)
    taken: list[RemoteVerdict] = []
    checks = 1
    # A failed upload uses up some of the excess but is no part of the total, so a later check can take more.
    while verdicts := walk.check(now_ms + checks * partition.config.number(PERIOD)):
        taken += verdicts
        checks += 1
    return RemoteSchedule([*taken, *walk.iter_later()], size_bytes)


class _Walk:
    """The remote segments of one partition, followed by the local ones that it has yet to upload."""

    def __init__(self, partition: Partition, remote: Sequence[RemoteSegment], now_ms: int) -> None:
        self._partition, self._now_ms = partition, now_ms
        self._retention_ms = partition.config.number(BY_TIME)
        self._log_start = partition.log_start_offset
        self._lineage = lineage = _lineage_of(partition)
        finished = _finished(partition, remote)
        end_offset = _end_of(finished)
        # UnifiedLog.onlyLocalLogSegmentsSize. It counts an uploaded segment of one offset a second time.
        self._local_bytes = sum(
            s.size_bytes
            for s in partition.live_segments
            if s.base_offset >= end_offset - 1 and s.end_offset > partition.log_start_offset
        )
        local = _not_uploaded(partition, end_offset) if partition.config.uploads else []
        known = takewhile(
            lambda s: s.age_source != "unknown" and s.end_offset <= partition.high_watermark, local
        )
        self._planned = [_as_uploaded(segment, lineage.last_epoch) for segment in known]
        # The unfinished upload of a planned segment is that same segment.
        planned_offsets = {segment.base_offset for segment in self._planned}
        self._left = [
            segment
            for segment in remote
            if segment.state == "copy-finished"
            or (segment.state == "copy-started" and segment.base_offset not in planned_offsets)
        ]
        self._valid = {s for s in self._left if lineage.includes(s, partition.log_end_offset)}
        self._valid.update(self._planned)
        self._left += self._planned
        self._not_uploaded = set(self._planned)

    def size_bytes(self) -> int:
        finished = (s for s in self._left if s.state == "copy-finished" and s in self._valid)
        return self._local_bytes + sum(segment.size_bytes for segment in finished)

    def take_everything(self) -> list[RemoteVerdict]:
        """Turning tiering off deletes all remote data, and the log then starts at its first local segment."""
        latest_ms = self._now_ms + self._partition.config.number(PERIOD)
        local_start = self._partition.live_segments[0].base_offset
        return [
            self._take(s, "remote.storage.enable", self._now_ms, latest_ms, min(s.end_offset, local_start))
            for s in self._left
        ]

    def check(self, latest_ms: int) -> list[RemoteVerdict]:
        """RLMExpirationTask.cleanupExpiredRemoteLogSegments."""
        limit = self._partition.config.number(BY_SIZE)
        excess = self.size_bytes() - limit if limit >= 0 else 0
        log_start, now_ms = self._log_start, self._now_ms
        # A rising log start drops the earlier epochs.
        begun = (epoch for epoch, offset in self._lineage.starts.items() if offset <= log_start)
        first_epoch = max(begun, default=self._lineage.first_epoch)
        taken, left, is_stopped = [], [], False
        for segment in self._left:
            last_epoch = segment.epochs[-1][0]
            if segment not in self._valid and last_epoch < first_epoch:
                offset = min(segment.end_offset, self._first_offset_without(first_epoch))
                taken.append(self._take(segment, "leader-epochs", now_ms, latest_ms, offset))
            elif not is_stopped and segment.end_offset <= log_start and last_epoch <= first_epoch:
                taken.append(self._take(segment, BY_LOG_START, now_ms, latest_ms, log_start))
            elif is_stopped or segment not in self._valid:
                left.append(segment)
            elif self._expires_at_ms(segment) <= now_ms:
                excess -= segment.size_bytes
                taken.append(self._take(segment, BY_TIME, now_ms, latest_ms, segment.end_offset))
            elif excess > 0 and segment.size_bytes <= excess:
                excess -= segment.size_bytes
                taken.append(self._take(segment, BY_SIZE, now_ms, latest_ms, segment.end_offset))
            else:
                left.append(segment)
                is_stopped = True
        self._left = left
        return taken

    def _first_offset_without(self, first_epoch: int) -> int:
        """Where the log can be read from, once the remote segments before this epoch are gone."""
        return min(self._lineage.starts[first_epoch], self._partition.live_segments[0].base_offset)

    def iter_later(self) -> Iterator[RemoteVerdict]:
        """Segments outside the lineage hold nothing that a consumer can read, and are left out."""
        partition, due_ms = self._partition, self._now_ms
        period_ms = partition.config.number(PERIOD)
        # With copying disabled, a local deletion raises the log start, and so dooms the remote data below it.
        local = schedule(partition, self._now_ms)
        rises = [] if partition.config.uploads else local.taken
        for segment in filter(self._valid.__contains__, self._left):
            expiry_ms = max(due_ms, self._expires_at_ms(segment))
            rise = next((v for v in rises if v.segment.end_offset >= segment.end_offset), None)
            if segment.end_offset <= self._log_start and expiry_ms > due_ms:  # two leaders uploaded it
                yield self._take(segment, BY_LOG_START, due_ms, due_ms + 2 * period_ms, segment.end_offset)
            elif rise and rise.due_at_ms < expiry_ms:
                due_ms = max(due_ms, rise.due_at_ms)
                latest_ms = due_ms + local.policy.period_ms + period_ms
                yield self._take(segment, BY_LOG_START, due_ms, latest_ms, rise.segment.end_offset)
            elif expiry_ms <= LAST_DATE_MS:
                due_ms = expiry_ms
                yield self._take(segment, BY_TIME, due_ms, due_ms + period_ms, segment.end_offset)
            else:
                return

    def _expires_at_ms(self, segment: RemoteSegment) -> int:
        if self._retention_ms < 0:
            return max(self._now_ms, LAST_DATE_MS) + 1
        limit_ms = segment.max_timestamp_ms + self._retention_ms
        return limit_ms + 1 if self._partition.release.keeps_remote_segment_at_its_limit else limit_ms

    def _take(
        self, segment: RemoteSegment, reason: RemoteReason, due_ms: int, latest_ms: int, log_start: int
    ) -> RemoteVerdict:
        self._log_start = max(self._log_start, log_start)
        if segment in self._not_uploaded:
            self._local_bytes -= segment.size_bytes
            return RemoteVerdict(segment, reason, due_ms, None, self._log_start)
        return RemoteVerdict(segment, reason, due_ms, latest_ms, self._log_start)


def _as_uploaded(segment: Segment, epoch: int) -> RemoteSegment:
    """What RLMCopyTask.copyLogSegment will record."""
    return RemoteSegment(
        base_offset=segment.base_offset,
        end_offset=segment.end_offset,
        size_bytes=segment.size_bytes,
        max_timestamp_ms=segment.largest_timestamp_ms,
        epochs=((epoch, segment.base_offset),),
        state="copy-started",
        changed_at_ms=segment.mtime_ms,
    )
