"""Reads the chunks of one file."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from typing import TYPE_CHECKING

from logparse.features.dump.entries import Chunk, Presenter, without_connect_secrets
from logparse.features.dump.query import DumpFile, Query
from logparse.findings.codes import Code
from logparse.loops import columns, frames
from logparse.segment.batch import ABORTED, CONTROL, NO_END, TRANSACTIONAL
from logparse.segment.blocks import Block, Flags, both, either
from logparse.segment.pipeline import Pipeline
from logparse.segment.record_filter import may_name_key_schemas, may_name_schemas
from logparse.segment.runs import Run
from logparse.segment.splitting import PAYLOAD_BYTES, Splitter
from logparse.segment.threads import default_jobs
from logparse.segment.walk import Damage, Walk
from logparse.system_topics.credentials import may_hold_credentials

if TYPE_CHECKING:
    from logparse.features.dump.reader import Reader

Render = Callable[[Chunk], Iterable[memoryview]]
"""It may be called on any thread."""
_PIECES_AHEAD = 8
_SEARCHED_BYTES = 6 << 20
"""By all threads at once. On smaller blocks, those of a search would mostly wait for the GIL."""


class FileReader:
    """Other threads split, search and write the ordinary records. Anything else waits for the caller's."""

    def __init__(
        self, reader: "Reader", file: DumpFile, walk: Walk, with_records: bool, render: Render | None
    ) -> None:
        self._reader, self._file, self._walk, self._render = reader, file, walk, render
        self._query: Query = reader.query
        self._with_records, self._presenter = with_records, Presenter(file, walk, reader.query)
        self._wanted = reader.query.records.within(file.log_start_offset, file.end_offset)
        self._exact = self._wanted._replace(is_key_text=False)
        self._loose = self._wanted._replace(text=None) if self._query.decode else self._wanted
        """What it takes to be worth decoding."""
        if not self._presenter.is_plain or not file.partition:
            self._loose = self._exact
        is_search, jobs = self._wanted.looks_at_records, reader.jobs or default_jobs()
        payload_bytes = max(PAYLOAD_BYTES, _SEARCHED_BYTES // jobs if is_search and jobs > 1 else 0)
        self._splitter = Splitter(walk.limits, payload_bytes, with_records=with_records or is_search)

    def __iter__(self) -> Iterator[Chunk | Damage]:
        walk, query = self._walk, self._query
        walk.blob.size = min(walk.blob.size, query.max_bytes or NO_END)
        pipeline = Pipeline(walk, self._prepare, self._choose, self._reader.jobs, self._splitter)
        may_gather = not query.include_damaged and not query.committed
        with closing(pipeline.results(lambda: self._end_offset, may_gather_damage=may_gather)) as results:
            for item in results:
                if self._reader.must_stop():
                    return
                if isinstance(item, Damage):
                    yield from self._of_damage(item)
                else:
                    yield item if isinstance(item, Chunk) else self._finish(Chunk(item))

    @property
    def _end_offset(self) -> int:
        committed = self._reader.committed
        return min(self._wanted.to_offset + 1, committed.end_offset if committed else NO_END)

    def _choose(self, run: Run) -> Run:
        """The judge has to see every batch from the first that is wanted."""
        committed = self._reader.committed
        if committed:
            run = committed.committed_part(run)
        elif self._query.marks_aborted and (aborted := self._reader.find_aborted(self._file, run)):
            frames.mark(run.batches, aborted, ABORTED)
        if run and run.magic == 2 and (committed or not self._query.include_control):
            run = run.only(columns.have_bits(run.batches.attributes, CONTROL, 0))
        return self._wanted.batches_of(run)

    def _prepare(self, block: Block) -> Iterator[Chunk | Block]:
        """It gives back a block that needs a closer look."""
        if self._presenter.has_secrets and self._splitter.with_records:
            yield block
            return
        block = block.only(self._loose.matches(block))
        if self._loose.text != self._wanted.text:  # decoding cannot reveal the text where there is no schema
            anywhere = self._exact._replace(is_text_anywhere=True)
            block = block.only(either(anywhere.matches(block), may_name_schemas(block)))
        if block and (self._needs_decoding(block) or 1 in self._suspects(block)):
            yield block
        elif block or not self._wanted.looks_at_records:
            chunk = self._as_asked(Chunk(block))
            if self._render:
                lines = iter(self._render(chunk))
                chunk = chunk._replace(lines=chain(list(islice(lines, _PIECES_AHEAD)), lines))
            yield chunk

    def _needs_decoding(self, block: Block) -> bool:
        is_own = not self._presenter.is_plain or 1 in block.have_attributes(CONTROL)
        return is_own or 1 in self._with_schemas(block)

    def _with_schemas(self, block: Block) -> Flags:
        """The records that a schema may decode."""
        if self._query.decode and self._presenter.is_plain and self._file.partition:
            return block.have_attributes(CONTROL, 0)
        if self._loose.is_key_text:
            return both(may_name_key_schemas(block), block.have_attributes(CONTROL, 0))
        return b""

    def _suspects(self, block: Block) -> Flags:
        redacts = self._with_records and self._query.redacts_credentials and not self._query.show_secrets
        return may_hold_credentials(block) if redacts else b""

    def _finish(self, chunk: Chunk) -> Chunk:
        """A search cannot find the metadata's secrets. It finds Connect's, and then redacts them."""
        chunk = self._presenter.presented(chunk)
        exact = self._exact._replace(from_offset=0, to_offset=NO_END) if chunk.damage else self._exact
        flags, partition = exact.matches(chunk.block), self._file.partition
        if partition and 1 in (with_schemas := self._with_schemas(chunk.block)):
            others = exact._replace(key=None, text=None).matches(chunk.block)
            chunk, found = self._reader.decoding.search(partition, chunk, both(with_schemas, others))
            flags = either(flags, found)
        chunk = chunk.only(flags)
        shown = chunk.changed(self._suspects(chunk.block), without_connect_secrets)
        if shown.block is not chunk.block:
            self._reader.note_redaction(self._file)
        return self._as_asked(shown)

    def _as_asked(self, chunk: Chunk) -> Chunk:
        """A search for batches gives those that hold a match."""
        if self._with_records or not self._splitter.with_records:
            return chunk
        block = chunk.block
        has_match = bytes(map(bool, block.iter_rows_by_batch()))
        return Chunk(Block.of(block.run.only(has_match), [], []), damage=chunk.damage)

    def _of_damage(self, damage: Damage) -> Iterator[Chunk | Damage]:
        query, batch = self._query, damage.batch
        is_cut_by_us = (
            damage.code == Code.TORN_TAIL and damage.position + damage.size_bytes == query.max_bytes
        )
        if is_cut_by_us or (damage.end_offset or NO_END) <= self._wanted.from_offset:
            return
        yield damage
        if not query.include_damaged or not batch or not batch.data or damage.code == Code.BAD_RECORDS:
            return
        hidden = (TRANSACTIONAL | CONTROL) if query.committed else 0 if query.include_control else CONTROL
        if batch.magic < 2 or not batch.attributes & hidden:
            blocks = (item for item in self._splitter.iter_blocks(Run.of(batch)) if isinstance(item, Block))
            yield from (self._finish(Chunk(block, damage=damage)) for block in blocks)
