"""Applies Kafka's rule for truncation to two copies, whose files may have been read at different moments."""

from collections.abc import Iterator
from functools import partial
from itertools import takewhile

from logparse.broker.model import Partition
from logparse.logdir.epochs import NO_EPOCH, NO_EPOCHS
from logparse.logdir.evidence import BatchMark, if_available
from logparse.rules.truncation import EpochLog, Rejoining, rejoin


def lacks_epochs(copy: Partition) -> bool:
    """Then only the records can show a difference."""
    return not copy.leader_epochs and copy.log_start_offset < copy.log_end_offset


def _epoch_log(copy: Partition) -> EpochLog:
    """An entry beyond the log end is from a lost tail, or was written after the log was read."""
    epochs = copy.leader_epochs.below(copy.log_end_offset + 1)
    # A log without epochs is cut to its high watermark, but gets back whatever the leader has too.
    return EpochLog(epochs, copy.log_start_offset, copy.log_end_offset, high_watermark=copy.log_end_offset)


def iter_marks(copy: Partition, start: int, end: int) -> Iterator[BatchMark]:
    found = if_available(copy.evidence.batch_marks(start)) or iter(())
    return takewhile(lambda mark: mark.base_offset < min(end, copy.log_end_offset), found)


def _batch_start(copy: Partition, offset: int) -> int:
    return next((mark.base_offset for mark in iter_marks(copy, offset, offset + 1)), offset)


def _with_epochs_of_batches(copy: Partition, start: int, end: int) -> EpochLog:
    """The checkpoint may be older than the newest batches. Recovery adds their epochs too."""
    log = _epoch_log(copy)
    if log.epochs:
        for mark in iter_marks(copy, max(start, log.epochs[-1].start_offset), end):
            if mark.leader_epoch > log.last_epoch:
                log = log._replace(epochs=log.epochs.with_epoch(mark.leader_epoch, mark.base_offset))
    return log


def was_only_read_later(copy: Partition, leader: Partition) -> bool:
    """Whether a follower is ahead only because it was copied after its leader.

    That is so if it continues the leader's log, and the leader's files show no later epoch than its own.
    Its last batch tells its epoch, because the checkpoint is written later.
    """
    if copy.log_end_offset <= leader.log_end_offset:
        return False
    end = copy.log_end_offset
    ours, theirs = _with_epochs_of_batches(copy, end - 1, end), _epoch_log(leader)
    has_current_epoch = (
        leader.assignment is not None and ours.last_epoch >= leader.assignment.leader_epoch >= 0
    )
    if ours.last_epoch < theirs.last_epoch or (copy.is_out_of_sync and not has_current_epoch):
        return False
    return predict_rejoining(leader, copy).diverges_at is None


def holds_all_below(copy: Partition, other: Partition, end: int) -> bool:
    """Whether `copy` has what `other` was given below an offset, as far as retention has left it.

    A replica that has led with a shorter log uses the same offsets again, but under another epoch. The
    epochs of `other` may be lost, so its batches are asked too.
    """
    last = min(end, other.log_end_offset) - 1
    in_batch = (mark.leader_epoch for mark in iter_marks(other, last, last + 1))
    written_in = next(in_batch, other.leader_epochs.at(last))
    is_rewritten = written_in not in (None, NO_EPOCH) and copy.leader_epochs.at(last) not in (
        None,
        written_in,
    )
    return copy.log_end_offset >= end and not is_rewritten


def predict_rejoining(copy: Partition, leader: Partition) -> Rejoining:
    """Batch headers are read only if the checkpoints show a divergence."""

    def predict(ours: EpochLog, theirs: EpochLog) -> Rejoining:
        if lacks_epochs(leader):
            ours = ours._replace(epochs=NO_EPOCHS)
        new_epoch = max(ours.last_epoch, theirs.last_epoch) + 1
        return rejoin(ours, theirs.elected(new_epoch), partial(_batch_start, copy))

    rejoining = predict(_epoch_log(copy), _epoch_log(leader))
    if rejoining.diverges_at is None:
        return rejoining
    disputed = rejoining.keeps_below, copy.log_end_offset
    return predict(_with_epochs_of_batches(copy, *disputed), _with_epochs_of_batches(leader, *disputed))
