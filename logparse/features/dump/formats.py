"""Prints what the reader finds in each of the formats of `segments dump`."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from logparse.features.dump import kafka_format, rows, text
from logparse.features.dump.entries import Chunk
from logparse.features.dump.file_reader import Render
from logparse.features.dump.index_files import IndexEntry, iter_entries
from logparse.features.dump.kafka_format import Detail, KafkaLines
from logparse.features.dump.query import DumpFile
from logparse.features.dump.reader import Reader
from logparse.loops.text import as_ascii
from logparse.output.outlets import is_output_closed
from logparse.output.rows import Encoded, Row, iter_csv
from logparse.output.screen import Screen, escape
from logparse.segment.batch import NO_END
from logparse.segment.blocks import Block


def _encoded(line: str) -> bytes:
    return line.encode(errors="backslashreplace")


def _first(chunk: Chunk, count: int, with_records: bool) -> Chunk:
    """Only so many of its records, or of its batches."""
    block = chunk.block
    if not with_records:
        return Chunk(Block.of(block.run.part(0, count), [], []), damage=chunk.damage)
    chunk = chunk.only(b"\1" * count + bytes(len(block) - count))
    block = chunk.block
    return chunk._replace(
        block=Block(
            block.run.part(0, block.records.batches[-1] + 1), block.payload, block.records, block.headers
        )
    )


class Dump:
    def __init__(
        self, reader: Reader, files: Sequence[DumpFile], *, batches: bool, limit: int | None
    ) -> None:
        self._reader, self._files, self._batches = reader, files, batches
        self._limit = limit or NO_END
        self.count = 0
        """How many records, batches or entries were printed."""

    def _iter_files(self) -> Iterator[DumpFile]:
        return self._reader.each(takewhile(lambda _: self.count < self._limit, self._files))

    def _is_unread(self) -> bool:
        """Whether nobody reads the output any more. The reader then goes on only to find damage."""
        if is_closed := is_output_closed():
            self._reader.finish_soon()
        return is_closed

    def _chunks(self, file: DumpFile, with_records: bool, render: Render | None = None) -> Iterator[Chunk]:
        for chunk in self._reader.chunks(file, with_records=with_records, render=render):
            count, room = len(chunk.block if with_records else chunk.block.run), self._limit - self.count
            self.count += min(count, room)
            if not self._is_unread():
                yield chunk if count < room else _first(chunk._replace(lines=None), room, with_records)
            if self.count == self._limit:
                return

    def _lines(self, file: DumpFile, render: Render, with_records: bool = True) -> Iterator[memoryview]:
        for chunk in self._chunks(file, with_records, render):
            yield from chunk.lines or render(chunk)

    def _json_lines(self, file: DumpFile) -> Iterator[memoryview]:
        if self._batches:
            return self._batch_lines(file, rows.BatchLines(rows.place(file), rows.batch_as_json))
        return self._lines(file, rows.JsonLines(file))

    def _batch_lines(self, file: DumpFile, render: Render) -> Iterator[memoryview]:
        return self._lines(file, render, with_records=False)

    def _entries(self, file: DumpFile) -> Iterator[IndexEntry]:
        for entry in iter_entries(file, self._reader.findings):
            self.count += 1
            if not self._is_unread():
                yield entry
            if self.count == self._limit:
                return

    def _entry_rows(self, file: DumpFile) -> Iterator[Row]:
        where = rows.place(file)
        return (rows.entry_row(where, entry) for entry in self._entries(file))

    def json_rows(self) -> Iterator[Row | Encoded]:
        """One `Encoded` holds many rows."""
        for file in self._iter_files():
            if not file.holds_records:
                yield from self._entry_rows(file)
                continue
            for lines in self._json_lines(file):
                yield Encoded(as_ascii(str(lines[:-1], "utf-8")).replace("\n", ",\n    "))

    def jsonl(self) -> Iterator[bytes | memoryview]:
        for file in self._iter_files():
            if file.holds_records:
                yield from self._json_lines(file)
            else:
                yield from map(rows.json_line, self._entry_rows(file))

    def csv(self) -> Iterator[bytes | memoryview]:
        if not all(file.holds_records for file in self._files):
            yield from map(
                _encoded, iter_csv(row for file in self._iter_files() for row in self._entry_rows(file))
            )
            return
        yield _encoded(rows.BATCH_COLUMNS if self._batches else rows.RECORD_COLUMNS)
        for file in self._iter_files():
            if self._batches:
                yield from self._batch_lines(file, rows.BatchLines(rows.place(file), rows.batch_as_csv))
            else:
                yield from self._lines(file, rows.CsvLines(file))

    def kafka(self, detail: Detail, *, is_for_terminal: bool) -> Iterator[bytes | memoryview]:
        def encoded(line: str) -> bytes:
            return _encoded(escape(line[:-1]) + "\n" if is_for_terminal else line)

        is_search = self._reader.query.records.looks_at_records
        render = KafkaLines(detail, is_for_terminal=is_for_terminal, is_search=is_search)
        for file in self._iter_files():
            yield from map(encoded, kafka_format.heading(file))
            if file.holds_records:
                yield from self._lines(file, render, detail.records)
                if self._reader.torn_bytes:
                    yield encoded(kafka_format.torn_tail(file, self._reader.torn_bytes))
                continue
            before = self.count
            yield from (encoded(kafka_format.entry_line(entry)) for entry in self._entries(file))
            if file.kind == "index" and self.count == before:
                yield encoded(f"{file.shown_as} is empty.\n")

    def table(self, screen: Screen, *, with_metadata: bool) -> Iterator[str]:
        wanted, is_first = self._reader.query.records, True
        is_search = wanted.looks_at_records or wanted.from_offset > 0 or wanted.to_offset < NO_END
        table = text.Table(screen, with_metadata=with_metadata, with_position=is_search)
        batches = rows.BatchLines({}, table.batch)
        for file in self._iter_files():
            if file.holds_records:
                pieces = (
                    self._batch_lines(file, batches) if self._batches else self._lines(file, table.records)
                )
                lines: Iterator[str] = (str(piece, "utf-8") for piece in pieces)
            else:
                lines = map(text.entry_line, self._entries(file))
            if (first := next(lines, None)) is not None:
                if with_metadata:
                    yield text.file_heading(screen, rows.place(file), is_first=is_first)
                yield first
                yield from lines
                is_first = False
