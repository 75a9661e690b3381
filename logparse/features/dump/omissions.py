"""Says what a dump leaves out before it reads any record, so that nothing is left out in silence."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

from logparse.broker.model import Inspection
from logparse.features.dump.query import DumpFile, Query
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir import names
from logparse.units import counted


def find_missing_input(inspection: Inspection) -> list[Finding]:
    """With any remarks about it. Damage inside a file is found as it is read."""
    return [f for f in inspection.findings if f.code.unread and f.code.unread.extent in ("files", "absence")]


def find_unsearched(inspection: Inspection) -> Iterator[Finding]:
    """Warns of each file in a partition's folder that may be a renamed log."""
    message = "this file was not read, because it is not named like a segment"
    for partition in (partition for partition in inspection.partitions if not partition.focus):
        with suppress(OSError):
            segments = {segment.file for segment in partition.segments}
            for file in sorted(set(partition.evidence.folder.listing().files) - segments):
                if ".log" in file and not names.parse_file_name(file):
                    yield Finding(Code.NOT_SEARCHED, "warning", message, f"{partition.path}/{file}")


def find_left_out(inspection: Inspection, files: Sequence[DumpFile], query: Query) -> Iterator[Finding]:
    """One note about all that is on disk, but that no consumer can get."""
    read = {file.path for file in files}
    starts = {file.folder.path: file.log_start_offset for file in files}
    counts: Counter[str] = Counter()
    for partition in inspection.partitions:
        if partition.focus or query.broker_id not in (None, partition.broker_id):
            continue
        wanted = [
            segment
            for segment in partition.segments
            if segment.size_bytes and segment.base_offset <= query.records.to_offset
        ]
        unread = [
            segment for segment in wanted if partition.evidence.folder.path_of(segment.file) not in read
        ]
        if partition.path in starts:
            counts.update(f".{segment.state} file" for segment in unread)
            first = min((segment.base_offset for segment in wanted if segment.is_live), default=None)
            if first is not None and max(first, query.records.from_offset) < starts[partition.path]:
                counts["partition"] += 1
        elif unread:
            counts[f"{partition.state} folder"] += 1
    parts = [counted(number, kind) for kind, number in counts.items() if kind != "partition"]
    if counts["partition"]:
        parts.append(f"the records below the log start offset in {counted(counts['partition'], 'partition')}")
    if parts:
        message = f"left out what no consumer can get: {', '.join(parts)}. Add --include-deleted to read it"
        yield Finding(Code.LEFT_OUT, "info", message)
