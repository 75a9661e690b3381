"""`segments compaction` as JSON and CSV."""

from collections.abc import Iterator, Sequence

from logparse.features.compaction.simulate import KINDS, KeyVersion, Removal, Removals
from logparse.output.advice import advice_fields
from logparse.output.rows import Row, about, json_bytes
from logparse.rules.cleaner import Cleaning


def _removal_row(removal: Removal) -> Row:
    return {
        "end_offset": removal.end_offset,
        "records": {kind: removal.records[kind] for kind in KINDS},
        "bytes": {kind: removal.bytes[kind] for kind in KINDS},
        "offsets": removal.offsets,
        "tombstone_count": removal.tombstone_count,
        "tombstones": [
            {
                "offset": tombstone.offset,
                "key": json_bytes(tombstone.key),
                "removable_at_ms": tombstone.removable_at_ms,
            }
            for tombstone in removal.tombstones
        ],
    }


def _version_row(version: KeyVersion, cleaning: Cleaning) -> Row:
    is_tombstone = version.record.value is None
    return {
        "offset": version.record.offset,
        "timestamp_ms": version.record.timestamp_ms,
        "tombstone": is_tombstone,
        "removed_as": version.removed_as,
        "removed_by_ms": version.removed_by_ms(cleaning),
        "removable_at_ms": version.removable_at_ms if is_tombstone else None,
    }


def partition_rows(cleanings: Sequence[Cleaning], removals: Removals, has_key: bool) -> Iterator[Row]:
    for cleaning in cleanings:
        row = about(cleaning.partition) | {
            "clean_bytes": cleaning.clean_bytes,
            "dirty_bytes": cleaning.dirty_bytes,
            "uncleanable_bytes": cleaning.uncleanable_bytes,
            "dirty_ratio": cleaning.dirty_ratio,
            "first_dirty_offset": cleaning.first_dirty_offset,
            "due_at_ms": cleaning.due_at_ms,
            "latest_at_ms": cleaning.latest_at_ms,
            "cause": cleaning.cause,
            "transaction": cleaning.transaction._asdict() if cleaning.transaction else None,
            **advice_fields(cleaning.advice),
        }
        if removal := removals.get(cleaning.partition.path):
            row["removes"] = _removal_row(removal)
            if has_key:
                row["key"] = [_version_row(version, cleaning) for version in removal.versions]
        yield row
