"""What loading one partition would destroy (LogLoader.load)."""

from bisect import bisect_right
from typing import NamedTuple

from logparse.broker.model import Partition
from logparse.logdir import names
from logparse.logdir.model import LogDir, Segment

_FATAL_IN_RECOVERY = "bad-crc", "bad-framing", "torn-tail"


class Truncation(NamedTuple):
    partition: Partition
    segment: Segment
    position: int
    offset: int
    """The first that is lost."""
    end_offset: int
    removed: list[Segment]
    """Later segments, which go whole."""

    @property
    def size_bytes(self) -> int:
        totals = self.segment.totals
        torn = [damage.position + damage.size_bytes for damage in totals.damage] if totals else []
        return (
            max([self.segment.size_bytes, *torn])
            - self.position
            + sum(segment.size_bytes for segment in self.removed)
        )


def _first_fault(segment: Segment) -> tuple[int, int] | None:
    """The position and offset at which LogSegment.recover would stop."""
    totals = segment.totals
    if not totals:
        return None
    for damage in totals.damage:
        if damage.code in _FATAL_IN_RECOVERY:
            return damage.position, damage.first_offset
    is_padded = segment.state == "closed" and totals.data_bytes < segment.size_bytes
    return (totals.data_bytes, totals.next_offset) if is_padded else None


def find_truncations(log_dir: LogDir, partition: Partition, present: set[str]) -> list[Truncation]:
    live = partition.live_segments
    if not live or partition.state == "delete":
        return []
    first_recovered = len(live)
    # The metadata log has no recovery point, and is never marked clean.
    if not log_dir.was_stopped_cleanly or partition.topic == names.METADATA_TOPIC:
        point = log_dir.checkpointed(names.RECOVERY_POINTS, partition.topic, partition.partition) or 0
        first_recovered = max(0, bisect_right(live, point, key=lambda segment: segment.base_offset) - 1)

    truncations = []
    end_offset = partition.log_end_offset
    for index, segment in enumerate(live):
        lacks_index = names.sibling(segment.file, "index") not in present
        if not (fault := _first_fault(segment)) or not (lacks_index or index >= first_recovered):
            continue
        # Rebuilding a missing index cuts that segment alone. Recovery proper also removes what follows.
        removed = [] if lacks_index else live[index + 1 :]
        truncations.append(
            Truncation(partition, segment, *fault, (removed or [segment])[-1].end_offset, removed)
        )
        if removed or segment is live[-1]:
            end_offset = fault[1]
            break
    start = log_dir.checkpointed(names.LOG_STARTS, partition.topic, partition.partition)
    if start is not None and end_offset < start and partition.state == "live":
        return [Truncation(partition, live[0], 0, live[0].base_offset, partition.log_end_offset, live[1:])]
    return truncations


def find_leftovers(partition: Partition, present: set[str]) -> list[str]:
    """The files that loading removes."""
    parsed = {file: name for file in present if (name := names.parse_file_name(file))}
    first_cleaned = min(
        (name.base_offset for name in parsed.values() if name.state == "cleaned"), default=None
    )
    doomed = {
        file
        for file, name in parsed.items()
        if name.state in ("deleted", "cleaned")
        or (name.state == "swap" and first_cleaned is not None and name.base_offset >= first_cleaned)
    }
    swaps = [
        segment for segment in partition.segments if segment.state == "swap" and segment.file not in doomed
    ]
    if swaps:
        replaced = range(
            swaps[0].base_offset,
            max(segment.totals.next_offset if segment.totals else 0 for segment in swaps),
        )
        doomed |= {file for file, name in parsed.items() if not name.state and name.base_offset in replaced}
    logs = {name.base_offset for file, name in parsed.items() if name.kind == "log" and file not in doomed}
    doomed |= {
        file for file, name in parsed.items() if name.kind.endswith("index") and name.base_offset not in logs
    }
    return sorted(doomed)
