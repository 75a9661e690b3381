"""Merges the copies of each partition, has the result written, and works out the steps."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import Protocol

from logparse.broker.model import Inspection, Partition
from logparse.errors import InputError, PathError
from logparse.features.repair.files import Files
from logparse.features.repair.model import Expiry, NewFile, Repair, RepairedPartition, RepairOptions
from logparse.features.repair.outcomes import choose_markers, find_unsettled, refuse_idle_decisions
from logparse.features.repair.places import take_guards
from logparse.features.repair.rivals import iter_rivals
from logparse.features.repair.steps import Steps
from logparse.features.verify.verification import Verification
from logparse.findings.codes import Code
from logparse.logdir.deep import Progress
from logparse.records.logs import find_logs
from logparse.records.merging import merge
from logparse.records.model import Log, MergedLog, MergeOptions

_FAULTS = (
    Code.SEGMENT_GAP,
    Code.CHECKPOINT_AHEAD,
    Code.START_KEEPS_DAMAGE,
    Code.START_UNCERTAIN,
    Code.MISSING_TOPIC_ID,
    Code.TIME_INDEX_DISAGREES,
    Code.MISSING_TIME_INDEX,
    Code.BAD_PRODUCER_SNAPSHOT,
)
"""These can be mere warnings, but a repaired copy is free of them."""


class OutputFolder(Protocol):
    path: str

    def require_space(self, size_bytes: int) -> None: ...

    def write_folder(self, name: str, files: Iterable[NewFile]) -> None: ...


def repair(
    inspection: Inspection,
    verification: Verification,
    output: OutputFolder,
    options: RepairOptions,
    named: Collection[str] = (),
    on_progress: Progress | None = None,
) -> Repair:
    """`named` holds the absolute PATHs, since a -delete or -stray folder is repaired only if it is one."""
    logs = _choose_logs(inspection, named)
    if strangers := {name for name, _ in filter(None, options.lost_markers)} - {log.name for log in logs}:
        raise InputError(f"a lost marker was chosen for {min(strangers)}, which is not being repaired")
    total_bytes = sum(log.best.partition.size_bytes for log in logs)
    output.require_space(total_bytes)

    def advance(size_bytes: int) -> None:
        if on_progress:
            on_progress(size_bytes, 2 * total_bytes)  # each byte is read to merge, and again to copy

    damage = _Damage(verification)
    guards = take_guards(copy for log in logs for copy in log.copies)
    try:
        partitions = [_repair_one(log, output, options, damage, inspection.now_ms, advance) for log in logs]
    except OSError as error:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}") from None
    steps = Steps(output.path, options, guards)
    return Repair(output.path, partitions, [step for each in partitions for step in steps.of(each)])


def _choose_logs(inspection: Inspection, named: Collection[str]) -> list[Log]:
    logs = [log for log in find_logs(inspection, named=named) if log.partition >= 0]
    if not logs:
        raise PathError(
            "there is no partition to repair. Its folder must be named TOPIC-NUMBER, and a -delete or -stray"
            " folder must be given as a PATH. The metadata log cannot be repaired"
        )
    name, count = Counter(log.name for log in logs).most_common(1)[0]
    if count > 1:
        paths = " and ".join(log.best.partition.path for log in logs if log.name == name)
        raise InputError(f"{paths} belong to different topics of one name; repair them one at a time")
    return logs


class _Damage:
    """What `verify` found, by the partition's folder."""

    def __init__(self, verification: Verification) -> None:
        faults = (f for f in verification.findings if f.severity == "error" or f.code in _FAULTS)
        files = {
            finding.file for finding in faults if finding.file and finding.code != Code.DUPLICATE_PARTITION
        }
        self._paths = files | {file.rpartition("/")[0] for file in files}
        self.cuts: defaultdict[str, int] = defaultdict(int)
        self.ends: dict[str, int] = {}
        for truncation in verification.truncations:
            path = truncation.partition.path
            self.ends[path] = min(self.ends.get(path, truncation.offset), truncation.offset)
            self.cuts[path] += max(0, truncation.end_offset - truncation.offset)

    def replicas_in(self, merged: MergedLog, is_improved: bool) -> list[Partition]:
        best = merged.log.best.partition
        partitions = (
            c.partition for c in merged.log.copies if not c.partition.evidence.ends_in_remote_storage
        )
        return [p for p in partitions if p.path in self._paths or (p is best and is_improved)]


def _repair_one(
    log: Log,
    output: OutputFolder,
    options: RepairOptions,
    damage: _Damage,
    now_ms: int,
    advance: Callable[[int], object],
) -> RepairedPartition:
    best = log.best
    is_tiered = best.partition.config.is_tiered or best.partition.tiering_sign is not None
    local_start = min([*(s.base_offset for s in best.segments[:1]), *best.missing_bases], default=0)
    merged = merge(log, MergeOptions(every_batch=True, from_offset=local_start if is_tiered else 0), advance)
    refuse_idle_decisions(merged, options.lost_markers)
    markers = choose_markers(merged, options.lost_markers)
    files = Files(merged, markers, is_tiered, advance)
    output.write_folder(log.name, files)
    is_filled = any(stretch.copy for stretch in merged.stretches)
    drops_bytes = any(gap.position is not None for gap in merged.gaps)  # `verify` misses a false last offset
    damaged = damage.replicas_in(merged, bool(is_filled or drops_bytes or markers or files.epochs.mended))
    cuts = max((damage.cuts[partition.path] for partition in damaged), default=0)
    return RepairedPartition(
        merged=merged,
        path=f"{output.path}/{log.name}",
        size_bytes=files.size_bytes,
        markers=markers,
        mended_epochs=files.epochs.mended,
        damaged=damaged,
        rivals=list(iter_rivals(merged, damaged, damage.ends)),
        recovery_cuts=cuts,
        lacks_producer_state=files.lacks_producer_state,
        unsettled=find_unsettled(merged, markers, options.lost_markers),
        expiry=files.expiry(now_ms) if damaged else Expiry(),
    )
