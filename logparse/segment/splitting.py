"""Turns runs into blocks. A batch whose CRC holds, but whose records cannot be read, becomes damage."""

from collections.abc import Iterator

from logparse.errors import FormatError, LimitError
from logparse.findings.codes import Code
from logparse.limits import Limits, over_limit
from logparse.loops import columns
from logparse.loops import records as loops
from logparse.loops.records import Stop
from logparse.loops.tables import Headers, Records, Spans
from logparse.segment.batch import Batch, Record
from logparse.segment.blocks import Block
from logparse.segment.runs import Run
from logparse.segment.walk import Damage, skipped

PAYLOAD_BYTES = 768 << 10
_LEAST_RECORD_BYTES = 7
_UNCOMPRESSED = 1


class Splitter:
    """Several threads may share one."""

    def __init__(
        self, limits: Limits, payload_bytes: int = PAYLOAD_BYTES, *, with_records: bool = True
    ) -> None:
        """Without `with_records`, its blocks hold only the headers of the batches."""
        self._limits, self._payload_bytes, self.with_records = limits, payload_bytes, with_records
        self.fitting_bytes = payload_bytes // 8
        """How much of a file makes one block. The better its records compress, the less that is."""

    def iter_blocks(self, run: Run) -> Iterator[Block | Damage]:
        while run:
            items, run = self.split_first(run, may_be_large=True)
            yield from items

    def split_first(self, run: Run, *, may_be_large: bool) -> tuple[list[Block | Damage], Run]:
        """What one payload holds of a run, and the rest. Without `may_be_large`, it may take nothing."""
        if not self.with_records:
            return [Block.of(run, [], [])], run.part(len(run))
        try:
            if run.magic < 2:
                return self._split_legacy(run) if may_be_large else ([], run)
            unpacked = self._unpack(run, may_be_large)
        except FormatError as error:
            return [_unreadable(run.batch(0), error)], run.part(1)
        if not unpacked:
            return [], run
        payload, spans = unpacked
        return list(self._split(run.part(0, len(spans)), payload, spans)), run.part(len(spans))

    def _unpack(self, run: Run, may_be_large: bool) -> tuple[memoryview, Spans] | None:
        too_many = columns.are_between(
            run.batches.record_counts, self._limits.max_batch_records + 1, 2**31
        ).find(1)
        if too_many == 0:
            raise LimitError(over_limit("its record count", "max_batch_records", self._limits))
        run = run if too_many < 0 else run.part(0, too_many)
        packed = Spans(len(run))
        if (codec_bits := loops.locate(run.position, run.batches, packed)) == _UNCOMPRESSED:
            self.fitting_bytes = self._payload_bytes // 2
            return run.data, packed
        from logparse.segment import unpacking  # many commands never need the codecs

        unpacked = unpacking.unpack(run, packed, codec_bits, self.fitting_bytes * 5 // 4, self._payload_bytes)
        if not unpacked:
            return unpacking.unpack_large(run, packed, self._limits) if may_be_large else None
        packed_bytes = packed.ends[len(unpacked.spans) - 1] - packed.starts[0]
        fitting_bytes = self._payload_bytes * packed_bytes // (unpacked.spans.ends[-1] + 1)
        self.fitting_bytes = max(4096, min(fitting_bytes, self._payload_bytes // 2))
        return unpacked

    def _split(self, run: Run, payload: memoryview, spans: Spans) -> Iterator[Block | Damage]:
        headers_a_record = 2
        while run:
            room = min(columns.total(run.batches.record_counts), len(payload) // _LEAST_RECORD_BYTES + 1)
            records, headers = Records(room), Headers(min(room * headers_a_record, len(payload)))
            count, stop = loops.split(payload, run.batches, spans, self._limits, records, headers)
            if stop is Stop.NO_ROOM_FOR_HEADERS:
                headers_a_record *= 8
                continue
            if count:
                yield Block(run.part(0, count), payload, records, headers)
            if not stop:
                return
            batch = run.batch(count)
            yield _unreadable(batch, self._error(stop, batch))
            run, spans = run.part(count + 1), spans.part(count + 1)

    def _error(self, stop: Stop, batch: Batch) -> FormatError:
        match stop:
            case Stop.TOO_LARGE:
                return LimitError(over_limit("its decompressed size", "max_batch_bytes", self._limits))
            case Stop.TOO_MANY_HEADERS:
                return LimitError(over_limit("its header count", "max_batch_headers", self._limits))
            case Stop.OVERFLOW:
                return FormatError("a record's offset or timestamp overflows")
            case Stop.MISCOUNTED:
                return FormatError(
                    f"it holds something other than the {batch.num_records} records that it declares"
                )
        return FormatError("its records are malformed")

    def _split_legacy(self, run: Run) -> tuple[list[Block | Damage], Run]:
        from logparse.segment.legacy import read_messages

        owners, records = list[int](), list[Record]()
        for row, batch in enumerate(run):
            try:
                found = read_messages(batch, self._limits)
            except FormatError:
                if not row:
                    raise
                break
            owners += [row] * len(found)
            records += found
        count = owners[-1] + 1
        return [Block.of(run.part(0, count), owners, records)], run.part(count)


def _unreadable(batch: Batch, error: FormatError) -> Damage:
    code = Code.BATCH_OVER_LIMIT if isinstance(error, LimitError) else Code.BAD_RECORDS
    return skipped(batch, code, f"a batch cannot be read: {error}")


def read_records(batch: Batch, limits: Limits) -> list[Record]:
    """Raises `FormatError` in place of damage."""
    found = try_records(batch, limits)
    if isinstance(found, Damage):
        raise FormatError(found.reason)
    return found


def try_records(batch: Batch, limits: Limits) -> list[Record] | Damage:
    """The records of one batch. For many batches, blocks are much faster."""
    [item] = Splitter(limits).iter_blocks(Run.of(batch))
    return item if isinstance(item, Damage) else item.record_list()
