"""The work on one slice. A task can be pickled, and running it twice gives the same files."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

from logparse.features.export.model import ExportedFile, Format, Remarks, Selection
from logparse.features.export.reading import first_schema_id, holds_credentials, iter_blocks
from logparse.features.export.resuming import note_remarks
from logparse.features.export.slices import Slice
from logparse.output.destinations import Destination
from logparse.records.model import Gap
from logparse.schemas.catalog import Catalog
from logparse.segment.blocks import Block

if TYPE_CHECKING:
    from logparse.features.export.arrow import SchemaUses, TopicColumns

_FILE_BYTES = 32 << 20
"""A file is held in memory until it is published. The next begins once it has this size."""


class _File(Protocol):
    @property
    def size_bytes(self) -> int: ...

    def add(self, block: Block) -> Remarks: ...

    def finish(self) -> bytes: ...


def new_file(form: Format, layout: "TopicColumns | None", partition: int) -> _File:
    if form == "jsonl":
        from logparse.features.export.jsonl import JsonLinesFile

        return JsonLinesFile(layout, partition)
    from logparse.features.export.parquet import ParquetFile

    assert layout
    return ParquetFile(layout, partition)


@dataclass(frozen=True)
class SchemaSurvey:
    """Finds the schemas that the records name, so that the columns are known before any file is written."""

    piece: Slice
    selection: Selection
    catalog: Catalog

    def __call__(self) -> "SchemaUses":
        from logparse.features.export.arrow import find_schema_uses

        found = iter_blocks(self.piece, self.selection, self.catalog)
        return find_schema_uses((block for block in found if isinstance(block, Block)), self.catalog)


class Written(NamedTuple):
    parts: list[tuple[ExportedFile, Remarks]]
    unreadable: list[Gap]
    key_failures: list[str]


@dataclass(frozen=True)
class Write:
    piece: Slice
    selection: Selection
    catalog: Catalog
    layout: "TopicColumns | None"
    format: Format
    destination: Destination

    def __call__(self) -> Written:
        written = Written([], [], [])
        blocks = iter_blocks(
            self.piece, self.selection, self.catalog, written.key_failures, is_for_text=self.format == "jsonl"
        )
        first_offset: int | None = self.piece.stretches[0][1].first_offset
        while first_offset is not None:
            first_offset = self._write_file(blocks, first_offset, written)
        return written

    def _remarks_on(self, block: Block) -> Remarks:
        decoded = self.layout.decoded_names if self.layout else ()
        return Remarks(
            holds_credentials=holds_credentials(block),
            unknown_schema_id=None if "decoded" in decoded else first_schema_id(block, "value"),
            unknown_key_schema_id=None if "decoded_key" in decoded else first_schema_id(block, "key"),
        )

    def _write_file(self, blocks: Iterator[Block | Gap], first_offset: int, written: Written) -> int | None:
        """Returns the offset at which the next file begins, if the slice has not ended."""
        file = new_file(self.format, self.layout, self.piece.partition)
        records, remarks = 0, Remarks()
        last_offset, next_offset = self.piece.stretches[-1][1].last_offset, None
        for block in blocks:
            if isinstance(block, Gap):
                written.unreadable.append(block)
                last_offset, next_offset = block.from_offset - 1, block.to_offset + 1
                break
            remarks = remarks.joined(file.add(block)).joined(self._remarks_on(block))
            records += len(block)
            if file.size_bytes >= _FILE_BYTES:
                last_offset = block.records.offsets[-1]
                next_offset = last_offset + 1
                break
        content = file.finish()
        remarks = remarks._replace(uncompared_key=next(iter(written.key_failures), None))
        if records:
            part = ExportedFile(
                self.piece.directory, self.piece.partition, first_offset, last_offset, records, self.format
            )
            note_remarks(self.destination, part, remarks)
            self.destination.publish(part.name, content)
            written.parts.append((part, remarks))
        return next_offset
