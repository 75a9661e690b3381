"""Columns hold what was written, with either reader, and an unreadable batch is named by its position."""

from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from logparse.segment.columns import BlockTooLargeError, UnreadableBatchError, read_columns

from logparse.errors import LimitError
from logparse.limits import Limits
from logparse.segment.record_filter import RecordFilter
from tests.support import strategies
from tests.support.encoder import T0, Record, batch, batch_of, encode_log, marker, seal

pytestmark = pytest.mark.usefixtures("each_reader")


def items(column):
    return [
        bytes(column.data[start:end]) if column.validity[number // 8] >> number % 8 & 1 else None
        for number, (start, end) in enumerate(pairwise(column.starts.cast("i")))
    ]


def rows(columns):
    headers = list(zip(items(columns.header_keys), items(columns.header_values), strict=True))
    assert (len(headers), len(columns.offsets)) == (columns.header_count, 8 * columns.count)
    numbers = (part.cast("q") for part in (columns.offsets, columns.timestamps_ms, columns.producer_ids))
    lists = (headers[start:end] for start, end in pairwise(columns.header_starts.cast("i")))
    return list(zip(*numbers, items(columns.keys), items(columns.values), lists, strict=True))


@settings(max_examples=settings.default.max_examples // 3)
@given(strategies.segments(magics=[2]) | strategies.segments(), st.booleans())
def test_columns_hold_the_data_records(written, is_reversed):
    written = written[::-1] if is_reversed else written
    assert rows(read_columns(encode_log(written))) == [
        (r.offset, r.timestamp, b.producer_id, r.key, r.value, [(k.encode(), v) for k, v in r.headers])
        for b in written
        if not b.control
        for r in b.delivered
    ]


@pytest.mark.parametrize(
    ("wanted", "offsets"),
    [
        (RecordFilter(from_offset=2, to_offset=11), [2, 3, 10, 11]),
        (RecordFilter(since_ms=T0 + 1, until_ms=T0 + 2), [1, 2, 11, 12]),
        (RecordFilter(key=b"a"), [0, 10]),
        (RecordFilter(key=b""), [2, 12]),
        (RecordFilter(text=b"needle"), [0, 1, 10, 11]),
        (RecordFilter(text=b""), [0, 1, 2, 10, 11, 12]),
        (RecordFilter(header_key=b"trace"), [1, 2, 3, 11, 12, 13]),
        (RecordFilter(header_key=b"trace", header_value=b""), [2, 12]),
    ],
)
def test_the_filter(wanted, offsets):
    records = [
        Record(b"a", b"needle", T0, (("traces", b""),)),
        Record(b"ab", b"neddle " * 9 + b"needle", T0 + 1, (("trace", b"7"),)),
        Record(b"", b"neddle " * 9 + b"needl", T0 + 2, (("trace", b"7"), ("trace", b""))),
        Record(None, None, T0 + 3, (("trace", None),)),
    ]
    block = encode_log([batch_of(*records), marker(7, offset=4), batch_of(*records, offset=10, codec="lz4")])
    assert list(read_columns(block, wanted).offsets.cast("q")) == offsets


ZSTD = batch(3, value=bytes(400), codec="zstd")


@pytest.mark.parametrize(
    ("entry", "limits", "reason"),
    [
        (seal(ZSTD, ZSTD.encoded[21:-4]), Limits(), "its zstd data is damaged"),
        (ZSTD.encoded[:-1] + b"\xff", Limits(), "its CRC does not hold"),
        (ZSTD.encoded[:-1], Limits(), "it is not a whole batch"),
        (ZSTD.encoded, Limits(max_batch_bytes=1000), "--max-batch-bytes"),
        (ZSTD.encoded, Limits(max_batch_records=2), "--max-batch-records"),
    ],
    ids=["payload", "crc", "cut", "bytes", "records"],
)
def test_an_unreadable_batch(entry, limits, reason):
    with pytest.raises(UnreadableBatchError, match=reason) as raised:
        read_columns(batch().encoded + entry, limits=limits)
    assert raised.value.position == batch().size
    assert isinstance(raised.value, LimitError) == reason.startswith("--")


def test_a_block_that_is_too_large_says_where_to_cut_it():
    with pytest.raises(BlockTooLargeError) as raised:
        read_columns(ZSTD.encoded * 3, most_bytes=3000)
    assert raised.value.position == 2 * ZSTD.size
    assert read_columns(ZSTD.encoded, most_bytes=1).count == 3
