"""Reads the wanted records of a slice, a block at a time."""

from collections.abc import Iterable, Iterator
from itertools import repeat

from logparse.errors import InputError
from logparse.features.export.model import Selection
from logparse.features.export.slices import Slice
from logparse.limits import over_limit
from logparse.logdir.folder import Folder
from logparse.loops import columns
from logparse.records.model import Gap, Stretch
from logparse.records.stretches import iter_blocks_of
from logparse.schemas.catalog import Catalog
from logparse.schemas.keys import TypedKey
from logparse.schemas.model import FRAME_BYTES, schema_id_of, split_header
from logparse.schemas.records import RecordDecoder
from logparse.segment.batch import NO_END
from logparse.segment.blocks import Block
from logparse.segment.record_filter import SCHEMA_HEADERS, RecordFilter
from logparse.segment.walk import Damage
from logparse.sources.failures import describe_error
from logparse.system_topics.credentials import may_hold_credentials, without_credentials

_LIKELY_SCHEMA_IDS = 1 << 24
"""Binary data can look as if it named a huge id."""
_LONG_BYTES = 8


def first_schema_id(block: Block, part: str) -> int | None:
    """The schema that the first of these keys or values seems to name, passing over tombstones."""
    if header := next(filter(None, block.last_headers(SCHEMA_HEADERS[part]) or ()), None):
        return split_header(header)[0]
    items = block.keys if part == "key" else block.values
    row = columns.are_between(items.sizes, 1, NO_END).find(1)
    if row < 0 or items.sizes[row] == _LONG_BYTES:  # a time or a large count begins like a frame
        return None
    start = items.starts[row]
    schema_id = schema_id_of(bytes(items.payload[start : start + min(FRAME_BYTES, items.sizes[row])]))
    return schema_id if schema_id and schema_id < _LIKELY_SCHEMA_IDS else None


def holds_credentials(block: Block) -> bool:
    """Those of Kafka Connect or ksqlDB."""
    flags = may_hold_credentials(block)
    suspects = block.only(flags).record_list() if 1 in flags else []
    return any(without_credentials(record.key, record.value) is not None for record in suspects)


def iter_blocks(
    piece: Slice,
    selection: Selection,
    catalog: Catalog,
    key_failures: list[str] | None = None,
    *,
    is_for_text: bool = False,
) -> Iterator[Block | Gap]:
    """A gap stands for records that cannot be read. Raises `InputError` if a file has changed.

    If --key meets a key that it cannot decode, the first reason is added to `key_failures`.
    """
    wanted = selection.records
    for folder, stretch in piece.stretches:
        for found in with_typed_key(_iter_stretch(folder, stretch, wanted), wanted, catalog, key_failures):
            if isinstance(found, Block) and is_for_text:
                yield from _without_long_records(found, folder, stretch)
            elif found:
                yield found


def with_typed_key(
    every: Iterable[Block | Gap], wanted: RecordFilter, catalog: Catalog, key_failures: list[str] | None
) -> Iterator[Block | Gap]:
    """Of the keys that the filter has let through because they may name a schema, keeps those that match."""
    if not wanted.is_key_text:
        yield from every
        return
    decoder, typed = RecordDecoder(catalog), TypedKey(wanted.key or b"")
    for found in every:
        if isinstance(found, Block):
            headers = found.last_headers(SCHEMA_HEADERS["key"]) or repeat(None)
            found = found.only(bytes(map(typed.matches, found.keys.to_list(), repeat(decoder), headers)))
        yield found
    if typed.first_failure and key_failures is not None:
        key_failures.append(typed.first_failure)


def _iter_stretch(folder: Folder, stretch: Stretch, wanted: RecordFilter) -> Iterator[Block | Gap]:
    path = folder.path_of(stretch.file)
    wanted = wanted._replace(from_offset=stretch.first_offset, to_offset=stretch.last_offset)
    try:
        for item in iter_blocks_of(folder, stretch, wanted):
            yield _gap(item, stretch, path) if isinstance(item, Damage) else item.only(wanted.matches(item))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {describe_error(path, error)}") from None


def _gap(damage: Damage, stretch: Stretch, path: str) -> Gap:
    first, last = (
        max(damage.first_offset, stretch.first_offset),
        min((damage.end_offset or NO_END) - 1, stretch.last_offset),
    )
    return Gap(first, last, "lost", last + 1 - first, damage.reason, path)


def _without_long_records(block: Block, folder: Folder, stretch: Stretch) -> Iterator[Block | Gap]:
    """As text and in base64, a record can take seven times its size."""
    are_long = columns.are_between(block.records.sizes, folder.limits.max_text_record_bytes + 1, NO_END)
    reason = over_limit("the size of a record in JSON Lines", "max_text_record_bytes", folder.limits)
    start = 0
    for row in (*columns.flagged_rows(are_long), len(block)):
        if start < row:
            yield block.part(start, row)
        if row < len(block):
            offset = block.records.offsets[row]
            yield Gap(
                offset, offset, "lost", 1, f"{reason}, or export to Parquet", folder.path_of(stretch.file)
            )
        start = row + 1
