"""Whether a broker is running. A crash leaves the files of a running broker, so other signs have to tell."""

from collections.abc import Iterator, Sequence

from logparse.broker.clock import STALE_AFTER_MS, read_at_ms
from logparse.broker.model import Broker, Clock, Liveness
from logparse.broker.running import brokers_using
from logparse.broker.volumes import is_on_own_volume
from logparse.logdir import names
from logparse.logdir.check_signs import Pulse
from logparse.logdir.model import LogDir
from logparse.sources.host import Host
from logparse.units import MINUTE, SECOND

_MISSED_CHECKPOINTS = 4
"""By default that is 20 seconds, and by then a cluster has given up on a broker too."""
_LONGEST_PAUSE_MS = MINUTE
"""A broker without partitions writes only the checkpoints that are due once a minute."""


def is_fresh(alive_ms: int | None, read_ms: int, clock: Clock) -> bool:
    """Asking about tomorrow does not stop a broker that is running today."""
    return bool(alive_ms and min(clock.now_ms, read_ms) - alive_ms <= STALE_AFTER_MS)


def by_files(log_dirs: Sequence[LogDir], *, are_fresh: bool) -> Liveness:
    """All that a copy shows by itself."""
    if any(log_dir.was_stopped_cleanly for log_dir in log_dirs):
        return Liveness("stopped")
    return Liveness("unknown" if are_fresh else "old")


def take_pulse(broker: Broker, host: Host) -> Pulse | None:
    """None for a copy, and after a clean stop. It looks again, as reading them can take a long time."""
    log_dirs = broker.log_dirs
    if broker.liveness.state == "stopped" or not all(log_dir.is_local for log_dir in log_dirs):
        return None
    now_ms, is_locked = host.now_ms(), any(log_dir.is_locked for log_dir in log_dirs)
    if not (is_locked or _is_in_place(broker)):
        return None
    times = (d.folder.mtime_ms(name) or 0 for d in log_dirs for name in (*d.checkpoints, names.LOCK))
    silent_ms = now_ms - max(times)
    if silent_ms <= _patience_ms(broker):
        return Pulse(silent_ms, is_locked)
    silent_ms = min(silent_ms, now_ms - max(_iter_write_times(broker), default=0))
    return Pulse(silent_ms, is_locked or bool(brokers_using([d.folder for d in log_dirs], host)))


def judge(broker: Broker, pulse: Pulse | None, clock: Clock) -> Liveness:
    """Improves on `by_files`. A pulse says nothing about an instant well before it was taken."""
    read_ms = read_at_ms(broker.log_dirs[0]) or clock.wall_ms
    if clock.now_ms < read_ms - MINUTE:
        pulse = None
    silent_ms = pulse.silent_ms // SECOND * SECOND if pulse else 0
    if pulse and pulse.has_process and broker.liveness.state != "stopped":
        # A recovery can take hours. A controller alone has no checkpoints to be late with.
        is_late = broker.last_checkpoint_ms and silent_ms > _period_ms(broker) + _LONGEST_PAUSE_MS
        return Liveness("stalled", silent_ms) if is_late else Liveness("running")
    if broker.liveness.state != "unknown":
        return broker.liveness
    if pulse:
        return Liveness("crashed", silent_ms) if silent_ms > _patience_ms(broker) else Liveness("running")
    if broker.metadata and broker.id is not None:
        fenced_ms = broker.metadata.fenced_at_ms.get(broker.id, 0)
        if (broker.last_checkpoint_ms or 0) < fenced_ms <= clock.now_ms:
            return Liveness("fenced", (min(clock.now_ms, read_ms) - fenced_ms) // SECOND * SECOND)
    return broker.liveness


def _is_in_place(broker: Broker) -> bool:
    """A plain copy that was made in an instant has all its files written at once."""
    formatted_ms = max(log_dir.folder.mtime_ms(names.META_PROPERTIES) or 0 for log_dir in broker.log_dirs)
    has_lived = abs((broker.last_checkpoint_ms or 0) - formatted_ms) > SECOND
    return has_lived and all(is_on_own_volume(broker, log_dir) for log_dir in broker.log_dirs)


def _period_ms(broker: Broker) -> int:
    return broker.config.number("replica.high.watermark.checkpoint.interval.ms")


def _patience_ms(broker: Broker) -> int:
    longest_ms = _period_ms(broker) + _LONGEST_PAUSE_MS
    if any(map(_renews_high_watermarks, broker.log_dirs)):
        return min(longest_ms, _MISSED_CHECKPOINTS * max(_period_ms(broker), 5 * SECOND))
    return longest_ms


def _renews_high_watermarks(log_dir: LogDir) -> bool:
    """When the last partition leaves a log dir, that checkpoint stays as it is, with its entries."""
    live = (files for files in log_dir.partitions if files.state == "live")
    return any(log_dir.checkpointed(names.HIGH_WATERMARKS, p.topic, p.partition) is not None for p in live)


def _iter_write_times(broker: Broker) -> Iterator[int]:
    """The period of the checkpoints may be longer than is assumed."""
    for log_dir in broker.log_dirs:
        for partition in log_dir.partitions:
            yield from (partition.folder.mtime_ms(last.file) or 0 for last in partition.live_segments[-1:])
