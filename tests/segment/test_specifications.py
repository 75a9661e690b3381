"""The loops, compiled or not, read what the Kaitai specifications read, and refuse what those refuse."""

import struct
import zlib

from crc32c import crc32c
from hypothesis import example, given, settings
from hypothesis import strategies as st
from kaitaistruct import KaitaiStructError

from logparse._kaitai.legacy_message import LegacyMessage
from logparse._kaitai.record_batch import RecordBatch
from logparse.limits import DEFAULT_LIMITS
from logparse.segment import header
from logparse.segment.batch import NO_END
from logparse.segment.runs import Window
from logparse.segment.walk import Damage
from tests.support import strategies
from tests.support.encoder import batch, seal
from tests.support.encoder.wire import i32, sized, zigzag
from tests.support.portable import both_ways
from tests.support.reading import contents_of

REFUSALS = KaitaiStructError, EOFError, struct.error
MORE = settings(max_examples=settings.default.max_examples * 3)
HEADER_FIELDS = (
    *("attributes", "last_offset_delta", "base_timestamp", "max_timestamp"),
    *("producer_id", "producer_epoch", "base_sequence", "num_records"),
)


def specified_header(data):
    """The fields of `Batch` from its size on, and whether its CRC holds. None if a loop must not take it."""
    try:
        if data[16:17] == b"\2":
            it = RecordBatch.from_bytes(data)
            size, offsets = 12 + it.len_batch, (it.base_offset, it.base_offset + it.last_offset_delta)
            is_usual, crc = it.num_records >= 0, crc32c(data[21:size])
            rest = it.partition_leader_epoch, it.crc, it.attributes
            rest += tuple(getattr(it, name) for name in HEADER_FIELDS[2:])
        else:
            it = LegacyMessage.from_bytes(data)
            size, offsets, time = 12 + it.len_message, (it.offset,) * 2, it.timestamp if it.magic else -1
            is_usual, crc = not it.attributes & 7, zlib.crc32(data[16:size])
            rest = -1, it.crc, it.attributes, time, time, -1, -1, -1, 1
    except REFUSALS:
        return None
    if not is_usual or size > len(data) or not 0 <= offsets[0] <= offsets[1] < NO_END:
        return None
    return (size, it.magic, *offsets, *rest), crc == it.crc


def framed_header(data):
    """The walk has reached the offset that the batch claims, so there is no gap to judge."""
    offset = max(0, int.from_bytes(data[:8], signed=True))
    run, _ = Window(memoryview(data), 0, offset, NO_END, DEFAULT_LIMITS).frame()
    return (run.batch(0)[1:-1], bool(run.sound_part())) if run else None


@MORE
@given(strategies.batches(), st.data())
def test_headers(written, data):
    entry = written.encoded
    for each in (entry, data.draw(strategies.damaged(entry[:61])) + entry[61:]):
        assert both_ways(framed_header, each) == specified_header(each)


def test_every_byte_of_a_header_at_its_extremes():
    entries = [
        entry[:at] + bytes([byte]) + entry[at + 1 :]
        for entry in (batch(magic=magic).encoded for magic in (0, 1, 2))
        for at in range(min(61, len(entry)))
        for byte in (0, 1, 2, 13, 21, 48, 0x7F, 0x80, 0xFF)
    ]
    assert both_ways(each_of, framed_header, entries) == list(map(specified_header, entries))


def each_of(function, arguments):
    return list(map(function, arguments))


def specified_records(entry):
    def content(field):
        return field.data if field.len_data.value >= 0 else None

    try:
        parsed = RecordBatch.from_bytes(entry)
        found = [
            (
                parsed.base_offset + body.offset_delta.value,
                parsed.base_timestamp + body.timestamp_delta.value,
                content(body.key),
                content(body.value),
                tuple((content(each.key), content(each.value)) for each in body.headers.items),
            )
            for body in (record.body for record in parsed.records.items)
        ]
    except REFUSALS:
        return None
    if any(not -(2**63) <= number < 2**63 for record in found for number in record[:2]):
        return None
    return [(r[0], parsed.max_timestamp, *r[2:]) for r in found] if parsed.has_log_append_time else found


numbers = st.one_of(
    st.integers(-2, 3).map(zigzag),
    st.sampled_from([2**31, -(2**31), 2**63 - 1, -(2**63)]).map(zigzag),
    st.sampled_from([b"\x80\0", b"\x82\x80\0", b"\x80" * 9 + b"\2", b"\x80" * 10 + b"\0", b"\x80"]),
)
fields = st.binary(max_size=3).map(lambda data: sized(data, zigzag)) | st.just(zigzag(-1)) | numbers


@st.composite
def odd_payloads(draw):
    """A count, and records with true lengths around fields that are often wrong."""
    records = []
    for _ in range(draw(st.integers(1, 2))):
        headers = draw(st.lists(st.tuples(fields, fields).map(b"".join), max_size=3))
        count = draw(st.sampled_from([len(headers)] * 5 + [-1, len(headers) + 1]))
        parts = b"\0", draw(numbers), draw(numbers), draw(fields), draw(fields), zigzag(count), *headers
        records.append(sized(b"".join(parts), zigzag))
    return i32(len(records) + draw(st.sampled_from([0, 0, 0, 0, 1, -1]))) + b"".join(records)


@st.composite
def damaged_payloads(draw):
    written = draw(strategies.data_batches().filter(lambda each: each.size < 1000))
    plain = type(written)(written.records, 0, written.last_offset).encoded
    return plain[57:61] + draw(st.just(plain[61:]) | strategies.damaged(plain[61:]))


@MORE
@given(st.lists(odd_payloads() | damaged_payloads(), min_size=1, max_size=3), st.sampled_from([None, 5]))
@example([i32(1) + sized(b"\0" + zigzag(2**63 - 1) + b"\0\1\1\0", zigzag)], None)
@example([i32(1) + sized(b"\0\0" + zigzag(2**63 - 1) + b"\1\1\0", zigzag)] * 2, None)
@example([i32(1) + sized(b"\0\0\0\1\1" + zigzag(50) + b"\0\1" * 50, zigzag)], None)
@example([i32(2**31 - 1), i32(0), i32(0) + b"\0"], None)
def test_records_and_what_is_refused(payloads, append_time):
    """The batches share a block, so a refusal must spare its neighbours."""
    shells = [batch(offset=offset, log_append_time=append_time) for offset in range(len(payloads))]
    entries = [seal(each, each.encoded[21:57] + body) for each, body in zip(shells, payloads, strict=True)]
    found = both_ways(contents_of, b"".join(entries))
    records = [None if isinstance(item, Damage) else [record[:5] for record in item[1]] for item in found]
    assert records == list(map(specified_records, entries))


def signed(bits):
    return st.integers(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


@given(signed(64), signed(32), st.tuples(st.integers(0, 127), *map(signed, [32, 64, 64, 64, 16, 32, 32])))
def test_a_written_header(base_offset, epoch, checked):
    entry = header.sealed(base_offset, epoch, header.CHECKED.pack(*checked) + b"payload")
    parsed = RecordBatch.from_bytes(entry)
    assert (parsed.base_offset, parsed.partition_leader_epoch) == (base_offset, epoch)
    assert tuple(getattr(parsed, name) for name in HEADER_FIELDS) == checked
    assert (parsed.payload, parsed.crc) == (b"payload", crc32c(entry[21:]))


def count_sound(log):
    run, _ = Window(memoryview(log), 0, 0, NO_END, DEFAULT_LIMITS).frame()
    return len(run.sound_part()), run.check_each()


@given(
    st.sampled_from([0, 1, 2]),
    st.lists(st.sampled_from([40, 41, 900, 100_000, 300_000]), min_size=1, max_size=6),
    st.data(),
)
def test_the_chained_crc_stops_where_a_call_for_each_batch_would(magic, sizes, data):
    victims = data.draw(st.sets(st.integers(0, len(sizes) - 1), max_size=2))
    place = data.draw(st.sampled_from([-9, 17 if magic == 2 else 12]))  # a value, or the stored CRC
    entries = [bytearray(batch(value=bytes(n), magic=magic, offset=o).encoded) for o, n in enumerate(sizes)]
    for victim in victims:
        entries[victim][place] ^= 1
    flags = bytes(row not in victims for row in range(len(sizes)))
    assert both_ways(count_sound, b"".join(entries)) == (min(victims, default=len(sizes)), flags)


def test_a_healthy_run_needs_no_call_for_each_batch(monkeypatch):
    monkeypatch.delattr("logparse.segment.runs.Run.check_each")
    for magic in (0, 1, 2):
        log = b"".join(batch(value=bytes(99), magic=magic, offset=offset).encoded for offset in range(9))
        assert len(Window(memoryview(log), 0, 0, NO_END, DEFAULT_LIMITS).frame()[0].sound_part()) == 9
