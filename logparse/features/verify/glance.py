"""Chooses the files of a partition that are worth checking when its segments were not read."""

from collections.abc import Iterator
from dataclasses import replace

from logparse.broker.model import Broker, Partition
from logparse.features.verify.partition_files import check_files
from logparse.findings.model import Finding
from logparse.logdir.model import LogDir
from logparse.records.absences import Absences

_SUFFIXES = ".log", ".index", ".timeindex"


def unusual_files(partition: Partition, present: set[str]) -> set[str]:
    """Nearly all files belong to a live segment that has both indexes. Their names need no closer look."""
    unusual = set(present)
    for base_offset in partition.live_segments.column("base_offset"):
        stem = f"{base_offset:020}"
        own = f"{stem}.log", f"{stem}.index", f"{stem}.timeindex"
        if present.issuperset(own):
            unusual.difference_update(own, [f"{stem}.snapshot"])
    return unusual


def glance_at_files(
    broker: Broker, log_dir: LogDir, partition: Partition, present: set[str], unusual: set[str]
) -> Iterator[Finding]:
    """The segments that lack a file, and the last one unless it is being written."""
    if not partition.is_current:
        return
    if not partition.focus and (loss := Absences(partition).before_start()):
        yield loss.finding()
    stems = [{file[:20] for file in unusual if file[20:] == suffix} for suffix in _SUFFIXES]
    suspects = set.union(*stems) - set.intersection(*stems)
    if broker.is_running:  # it creates and renames the files of a segment one after the other
        last = partition.live_segments[-1].file[:20] if partition.live_segments else ""
        renamed = {file[:20] for file in unusual if file.endswith((".deleted", ".cleaned", ".swap"))}
        suspects = {stem for stem in suspects - renamed if stem < last}
    else:
        suspects.update(segment.file[:20] for segment in partition.live_segments[-1:])
    files = (file for file in partition.focus or present if file[:20] in suspects and file.count(".") == 1)
    if suspects and (focus := tuple(sorted(files))):
        yield from check_files(log_dir, replace(partition, focus=focus), present)
