"""Prints what the reader finds in each of the formats of `segments dump`."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from logparse.features.dump import kafka_format, rows, text
from logparse.features.dump.credential_guard import CredentialGuard
from logparse.features.dump.index_files import IndexEntry, iter_entries
from logparse.features.dump.kafka_format import Detail
from logparse.features.dump.query import DumpFile
from logparse.features.dump.reader import Chunk, Piece, Reader, Shortcut
from logparse.output.outlets import is_output_closed
from logparse.output.rows import Row, iter_csv
from logparse.output.screen import Screen, escape
from logparse.segment.job import Layout
from logparse.segment.walk import NO_END


def _encoded(line: str) -> bytes:
    return line.encode(errors="backslashreplace")


class Dump:
    def __init__(
        self, reader: Reader, files: Sequence[DumpFile], *, batches: bool, limit: int | None
    ) -> None:
        self._reader, self._files, self._batches = reader, files, batches
        self._limit = limit
        self._guard = CredentialGuard(reader.findings)
        self.count = 0
        """How many records, batches or entries were printed. Finished lines are not counted."""

    def _iter_files(self) -> Iterator[DumpFile]:
        return takewhile(lambda _: self.count != self._limit, self._files)

    def _shown(self, file: DumpFile, chunk: Chunk) -> Chunk:
        """Every chunk passes here before any format sees it."""
        return chunk if self._reader.query.show_secrets else self._guard.check(chunk, file.folder.path)

    def _is_unread(self) -> bool:
        """Whether nobody reads the output any more. The reader then goes on only to find damage."""
        if is_closed := is_output_closed():
            self._reader.finish_soon()
        return is_closed

    def _chunks(self, file: DumpFile, with_records: bool) -> Iterator[Chunk]:
        for chunk in self._reader.chunks(file, with_records=with_records):
            if self._limit and with_records:
                chunk = chunk._replace(entries=chunk.entries[: self._limit - self.count])
            self.count += len(chunk.entries) if with_records else 1
            if not self._is_unread():
                yield self._shown(file, chunk) if with_records else chunk
            if self.count == self._limit:
                return

    def _pieces(self, file: DumpFile, with_records: bool, shortcut: Shortcut | None) -> Iterator[Piece]:
        """Like `_chunks`, but most may come as finished lines."""
        if self._limit or not shortcut:
            yield from self._chunks(file, with_records)
            return
        for piece in self._reader.pieces(file, with_records, shortcut):
            if not self._is_unread() and piece:
                yield self._shown(file, piece) if with_records and isinstance(piece, Chunk) else piece

    def _entries(self, file: DumpFile) -> Iterator[IndexEntry]:
        for entry in iter_entries(file, self._reader.findings):
            self.count += 1
            if not self._is_unread():
                yield entry
            if self.count == self._limit:
                return

    def _rows(self, file: DumpFile) -> Iterator[Row]:
        where = rows.place(file)
        if not file.holds_records:
            yield from (rows.entry_row(where, entry) for entry in self._entries(file))
        elif self._batches:
            yield from (rows.batch_row(where, chunk) for chunk in self._chunks(file, False))
        else:
            for chunk in self._chunks(file, True):
                yield from rows.record_rows(where, chunk)

    def rows(self) -> Iterator[Row]:
        return (row for file in self._iter_files() for row in self._rows(file))

    def jsonl(self) -> Iterator[bytes | memoryview]:
        for file in self._iter_files():
            if self._batches or not file.holds_records:
                yield from map(rows.line, self._rows(file))
                continue
            where, shortcut = rows.place(file), Shortcut(Layout.JSON_LINES, rows.line_prefix(file))
            for piece in self._pieces(file, True, shortcut):
                yield from (
                    map(rows.line, rows.record_rows(where, piece)) if isinstance(piece, Chunk) else [piece]
                )

    def csv(self) -> Iterator[bytes | memoryview]:
        if self._batches or not all(file.holds_records for file in self._files):
            yield from map(_encoded, iter_csv(self.rows()))
            return
        yield _encoded(rows.RECORD_COLUMNS)
        for file in self._iter_files():
            where = rows.place(file)
            shortcut = Shortcut(Layout.CSV, _encoded(rows.csv_prefix(where)))
            for piece in self._pieces(file, True, shortcut):
                yield from (
                    map(_encoded, rows.csv_lines(where, piece)) if isinstance(piece, Chunk) else [piece]
                )

    def kafka(self, detail: Detail, *, is_for_terminal: bool) -> Iterator[bytes | memoryview]:
        """On a terminal, control characters are escaped."""
        shortcut = Shortcut(detail.layout) if detail.layout and not is_for_terminal else None
        for line in self._kafka(detail, shortcut):
            if isinstance(line, str):
                yield _encoded(escape(line[:-1]) + "\n" if is_for_terminal else line)
            else:
                yield line

    def _kafka(self, detail: Detail, shortcut: Shortcut | None) -> Iterator[str | memoryview]:
        for file in self._iter_files():
            yield from kafka_format.heading(file)
            if file.holds_records:
                for piece in self._pieces(file, detail.records, shortcut):
                    yield from (
                        kafka_format.chunk_lines(piece, detail) if isinstance(piece, Chunk) else [piece]
                    )
                if self._reader.torn_bytes:
                    yield kafka_format.torn_tail(file, self._reader.torn_bytes)
                continue
            before = self.count
            yield from map(kafka_format.entry_line, self._entries(file))
            if file.kind == "index" and self.count == before:
                yield f"{file.shown_as} is empty.\n"

    def table(self, screen: Screen, *, with_metadata: bool) -> Iterator[str]:
        query, is_first = self._reader.query, True
        is_search = query.filters_records or query.from_offset > 0 or query.to_offset < NO_END
        for file in self._iter_files():
            if not file.holds_records:
                lines: Iterator[str] = map(text.entry_line, self._entries(file))
            elif self._batches:
                lines = (
                    line for chunk in self._chunks(file, False) for line in text.batch_lines(screen, chunk)
                )
            else:
                lines = (
                    line
                    for chunk in self._chunks(file, True)
                    for line in text.record_lines(
                        screen, chunk, with_metadata=with_metadata, with_position=is_search
                    )
                )
            if (first := next(lines, None)) is not None:
                if with_metadata:
                    yield text.file_heading(screen, rows.place(file), is_first=is_first)
                yield first
                yield from lines
                is_first = False
