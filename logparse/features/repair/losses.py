"""What a replica gives up if a repaired copy takes its place."""

from collections.abc import Iterator

from logparse.advice.actions import ReplaceFolder
from logparse.advice.model import Loss
from logparse.features.repair.model import RepairedPartition
from logparse.logdir import names
from logparse.records.lineage import SharedHistory
from logparse.records.model import LogCopy, MergedLog, Stretch
from logparse.records.scanning import Scanner, sound_end
from logparse.units import broker_list, counted, format_instant


def _own_tail(merged: MergedLog, copy: LogCopy) -> int | None:
    """Where the records begin that this replica has and the best copy never had."""
    kept_end = min(SharedHistory(merged.log.best, copy).shared_end, merged.end_offset)
    # Only the batches before it show that a last batch has a false offset.
    start = min([kept_end, *(segment.base_offset for segment in copy.segments[-1:])])
    return kept_end if copy is not merged.log.best and sound_end(copy, start) > kept_end else None


def find_only_here(merged: MergedLog, copy: LogCopy) -> int | None:
    """An offset that the repaired copy lacks and this replica has. A leader would have it drop its tail."""
    tail_start = _own_tail(merged, copy)
    for gap in merged.gaps if copy is not merged.log.best else ():
        end = gap.to_offset + 1 if tail_start is None else min(gap.to_offset + 1, tail_start)
        if gap.cause == "lost" and gap.from_offset < end and gap.offsets > gap.to_offset - gap.from_offset:
            pieces = Scanner(copy, 0).scan(gap.from_offset, end, may_begin_inside=False)
            if found := next((p for p in pieces if isinstance(p, Stretch) and p.records), None):
                return found.first_offset
    best = merged.log.best
    is_outvoted = best.partition.role == "leader" and copy.partition.role != "leader"
    return None if is_outvoted and SharedHistory(best, copy).shared_end <= merged.end_offset else tail_start


def state_loss(repaired: RepairedPartition, copy: LogCopy, action: ReplaceFolder) -> Loss:
    kept = f"The command deletes no record: the damaged folder moves to {action.keep_in}. Keep it."
    return Loss(
        " ".join([*_iter_losses(repaired, copy), *_iter_effects_on_starts(repaired, copy, action), kept])
    )


def _iter_losses(repaired: RepairedPartition, copy: LogCopy) -> Iterator[str]:
    merged = repaired.merged
    if lost := merged.count("lost"):
        yield f"Consumers will pass over {counted(lost, 'lost offset')} without an error."
    aborted = (marker.transaction for marker in repaired.markers if marker.outcome == "aborted")
    if hidden := sum(transaction.records for transaction in aborted if transaction.outcome == "unknown"):
        yield f"New abort markers hide {counted(hidden, 'record')} from read_committed consumers."
    if hastening := describe_hastening(repaired):
        yield hastening
    if repaired.expiry.due:
        yield _describe_expiry(repaired)
    owner, partition = merged.log.best.owner, copy.partition
    is_tiered = partition.config.is_tiered or partition.tiering_sign is not None
    if partition.log_start_offset < merged.start_offset and not is_tiered:
        yield f"This replica gives up its records below offset {merged.start_offset}, where {owner} starts."
    if (tail_start := _own_tail(merged, copy)) is not None:
        yield f"This replica gives up its records from offset {tail_start} on, which {owner} lacks."


def _iter_effects_on_starts(
    repaired: RepairedPartition, copy: LogCopy, action: ReplaceFolder
) -> Iterator[str]:
    if action.resets_cleaner:
        yield "The cleaner will go over each compacted log of this log dir once more."
    log_dir = copy.broker.log_dir_of(copy.partition)
    for name in (
        name for name in names.CHECKPOINTS if name in log_dir.files and name not in log_dir.checkpoints
    ):
        yield f"The broker cannot read {name} either: after this command, see docs/verify.md for that."
    held = {each.log_dir for each in action.holds_back}
    rivals = [
        rival.partition for rival in repaired.rivals if rival.partition.broker_id != copy.partition.broker_id
    ]
    if waiting := {
        rival.broker_id for rival in rivals if rival.broker_id is not None and rival.log_dir in held
    }:
        yield (
            f"Run the command for {broker_list(waiting)} too. Until then this one blocks any start there,"
            " which could cut this replica."
        )
    if free := {rival.broker_id for rival in rivals if rival.broker_id is not None} - waiting:
        yield f"Do not start {broker_list(free)} until this broker leads, or it may cut this replica."


def describe_hastening(repaired: RepairedPartition) -> str | None:
    expiry = repaired.expiry
    if expiry.hastened_to_ms is None:
        return None
    return (
        f"Retention takes {_offsets(expiry.hastened)} sooner in the copy than in the damaged folder, from"
        f" {format_instant(expiry.hastened_to_ms)} on."
    )


def _describe_expiry(repaired: RepairedPartition) -> str:
    retention = repaired.merged.log.best.partition.config["retention.ms"]
    offsets = _offsets(repaired.expiry.due)
    if retention.settled_by:
        return f"If retention.ms is {retention.value}, the broker deletes {offsets} soon after its start."
    return f"The broker deletes {offsets} soon after its start, as the records there are past retention.ms."


def _offsets(offsets: range) -> str:
    return f"offsets {offsets.start} to {offsets.stop - 1}"
