"""Which segments a broker loads from a folder in which the cleaner was at work (LogLoader.load).

The cleaner writes .cleaned files, renames them to .swap, renames the originals to .deleted, and then drops
the .swap suffix. A start finishes that from the second step on, and undoes it before.
"""

from collections.abc import Iterable, Sequence

from logparse.logdir.names import parse_file_name
from logparse.logdir.segment_list import Segment, as_segments
from logparse.segment.walk import NO_END


def first_cleaned_offset(files: Iterable[str]) -> int:
    """A start drops each .swap file from this offset on, because its group was not completely renamed."""
    names = (parse_file_name(file) for file in files if file.endswith(".cleaned"))
    return min((name.base_offset for name in names if name), default=NO_END)


def swapped_in(segments: Sequence[Segment], first_cleaned: int) -> list[Segment]:
    return [s for s in as_segments(segments).others if s.state == "swap" and s.base_offset < first_cleaned]


def replaced_offsets(swaps: Sequence[Segment]) -> range:
    """A start removes the files with these base offsets. Even an empty .swap file replaces its original."""
    if not swaps:
        return range(0)
    return range(swaps[0].base_offset, max(max(swap.end_offset, swap.base_offset + 1) for swap in swaps))


def loaded_segments(segments: Sequence[Segment], first_cleaned: int) -> Sequence[Segment]:
    """The log that a broker serves, now or after its next start, in the order of offsets."""
    swaps = swapped_in(segments, first_cleaned)
    if not swaps:
        return as_segments(segments).only_live()
    replaced = replaced_offsets(swaps)
    return [s for s in segments if (s.base_offset not in replaced if s.is_live else s in swaps)]
