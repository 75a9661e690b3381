"""Tells whether a log is still the one that an earlier run exported.

A topic id cannot: old topics have none, and an unclean election changes a log and keeps its id.
"""

from typing import NamedTuple

from logparse.logdir.evidence import if_available
from logparse.records.model import MergedLog


class Anchor(NamedTuple):
    """The last batch that a run set out to export."""

    offset: int
    crc: int
    leader_epoch: int | None


def _anchor_at(merged: MergedLog, offset: int) -> Anchor | None:
    for stretch in reversed(merged.stretches):
        if stretch.first_offset <= offset <= stretch.last_offset:
            batch = if_available(merged.log.copies[stretch.copy].partition.evidence.batch_at(offset))
            is_there = batch and (batch.base_offset <= offset or batch.magic < 2)
            return Anchor(offset, batch.crc, batch.leader_epoch) if batch and is_there else None
    return None


def anchor_of(merged: MergedLog) -> Anchor | None:
    return _anchor_at(merged, merged.stretches[-1].last_offset) if merged.stretches else None


def has_changed(merged: MergedLog, earlier: Anchor) -> bool:
    """Retention and the cleaner may have taken the batch since, and the cleaner may have rewritten it.

    The leader epochs outlast the batch, and show whether another leader has written its offset since.
    """
    if merged.end_offset <= earlier.offset:
        return True
    found = _anchor_at(merged, earlier.offset)
    if not found:
        epoch = merged.log.best.partition.leader_epochs.at(earlier.offset)
        was_known = earlier.leader_epoch is not None and earlier.leader_epoch >= 0
        return was_known and epoch not in (None, earlier.leader_epoch)
    if merged.log.best.partition.was_compacted:
        return found.leader_epoch != earlier.leader_epoch
    return found != earlier
