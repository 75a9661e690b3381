"""Preconditions that several actions share."""

import time

from logparse.advice.model import Precondition
from logparse.broker.model import Broker
from logparse.logdir.model import LogDir
from logparse.logdir.names import HIGH_WATERMARKS

_HEARTBEAT_SECONDS = 6
"""A little more than the default replica.high.watermark.checkpoint.interval.ms."""


def broker_is_stopped(broker: Broker) -> Precondition:
    """A broker that has just crashed looks like a running one, so the user may say that it is stopped."""
    doubt = None
    if any(log_dir.is_locked for log_dir in broker.log_dirs):
        doubt = "A process holds the lock of the log dir, so the broker is running."
    elif broker.pulse and broker.pulse.has_process:
        doubt = "A Kafka process has this log dir among its own, so the broker is running."
    elif broker.is_running or broker.liveness.state == "fenced":
        doubt = "The broker has written its checkpoints recently, so it may be running."
    elif any(map(_is_still_written, broker.log_dirs)):
        doubt = "The broker wrote a checkpoint while this command ran, so it is running."
    return Precondition("the broker is stopped", doubt)


def _is_still_written(log_dir: LogDir) -> bool:
    """The lock of a broker in another container does not show. So if a checkpoint is due, wait for it."""
    checkpoint = log_dir.checkpoints.get(HIGH_WATERMARKS)
    if not checkpoint or not log_dir.is_local or log_dir.was_stopped_cleanly:
        return False
    while log_dir.folder.mtime_ms(HIGH_WATERMARKS) in (checkpoint.mtime_ms, None):
        if abs(time.time() - checkpoint.mtime_ms / 1000) > _HEARTBEAT_SECONDS:
            return False
        time.sleep(0.1)
    return True
