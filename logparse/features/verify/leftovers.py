"""Finds the files that loading a partition removes."""

from logparse.broker.model import Partition
from logparse.logdir import names
from logparse.logdir.loading import replaced_offsets, swapped_in


def find_leftovers(partition: Partition, present: set[str], unusual: set[str]) -> list[str]:
    """The first passes of LogLoader.load, and KafkaRaftLog.recoverSnapshots."""
    if partition.topic != names.METADATA_TOPIC and all(_is_in_use(file, present) for file in unusual):
        return []
    parsed = {file: name for file in present if (name := names.parse_file_name(file))}
    removed = {
        file
        for file, name in parsed.items()
        if name.state in ("deleted", "cleaned")
        or (name.state == "swap" and name.base_offset >= partition.first_cleaned_offset)
    }
    replaced = replaced_offsets(swapped_in(partition.segments, partition.first_cleaned_offset))
    removed |= {file for file, name in parsed.items() if not name.state and name.base_offset in replaced}
    if partition.release.recovers_swap_files:  # it removes the indexes of any segment that has a .swap file
        swapped = {name.base_offset for name in parsed.values() if name.state == "swap"}
        indexes = {
            file: name for file, name in parsed.items() if name.kind.endswith("index") and not name.state
        }
        removed |= {file for file, name in indexes.items() if name.base_offset in swapped}
    logs = {name.base_offset for file, name in parsed.items() if name.kind == "log" and file not in removed}
    removed |= {
        file for file, name in parsed.items() if name.kind.endswith("index") and name.base_offset not in logs
    }
    if partition.topic == names.METADATA_TOPIC:
        snapshots = {file: found for file in present if (found := names.parse_snapshot_name(file))}
        start = min(logs, default=0)
        removed |= {file for file, name in snapshots.items() if name.state or name.end_offset < start}
    return sorted(removed)


def _is_in_use(file: str, present: set[str]) -> bool:
    """This quick test saves parsing every name in a partition that has no leftovers."""
    stem, _, suffix = file.partition(".")
    return "." not in suffix and (not suffix.endswith("index") or f"{stem}.log" in present)
