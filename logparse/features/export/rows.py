"""The manifest of an export."""

from collections.abc import Mapping, Sequence
from typing import Any

from logparse.features.export.model import Export, Exported, Format, Remarks, Selection
from logparse.output.manifest import gap_row, partition_row
from logparse.output.rows import Row
from logparse.segment.batch import NO_END


def _hex(data: bytes | None) -> str | None:
    return None if data is None else data.hex()


def options_row(selection: Selection, form: Format, topics: Sequence[str], partitions: Sequence[int]) -> Row:
    """All that decides which records the files hold. A run resumes only with the same."""
    wanted = selection.records
    since_ms, until_ms = wanted.time_range
    return {
        "format": form,
        "topics": sorted(topics),
        "partitions": sorted(partitions),
        "from_offset": wanted.from_offset,
        "to_offset": None if wanted.to_offset >= NO_END else wanted.to_offset,
        "since_ms": since_ms if wanted.has_times else None,
        "until_ms": None if until_ms == NO_END else until_ms,
        "key_hex": _hex(wanted.key),
        "grep_hex": _hex(wanted.text),
        "headers_hex": [[_hex(name), _hex(value)] for name, value in wanted.headers],
        "broker_id": selection.broker_id,
        "include_deleted": selection.include_deleted,
        "include_uncommitted": selection.include_uncommitted,
        "include_diverged": selection.include_diverged,
    }


def _partition_row(exported: Exported) -> Row:
    return {
        **partition_row(exported.output.merged),
        "complete": exported.is_complete,
        "records": exported.records,
        "gaps": list(map(gap_row, exported.gaps)),
        "unmatched_records": exported.unmatched_records,
        "undecoded": sum(remarks.undecoded for _, remarks in exported.parts),
        "directory": exported.output.directory,
        "files": [part.name for part, _ in exported.parts],
    }


def body(export: Export, options: Row, directories: Mapping[str, Any]) -> Row:
    parts = (found for exported in export.partitions for found in exported.parts)
    return {
        "complete": export.is_complete,
        "partitions": [_partition_row(p) for p in export.partitions if not p.output.is_diverged_tail],
        "diverged_tails": [_partition_row(p) for p in export.partitions if p.output.is_diverged_tail],
        "absent_partitions": export.omissions.absent_partitions,
        "uncounted_topics": export.omissions.uncounted_topics,
        "options": options,
        "directories": directories,
        "remarks": {part.name: remarks._asdict() for part, remarks in parts if remarks != Remarks()},
    }
