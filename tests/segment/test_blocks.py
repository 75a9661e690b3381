"""A filter picks from a block what was asked for, and an unreadable batch is named by its position."""

import pytest

from logparse.findings.codes import Code
from logparse.limits import Limits
from logparse.segment.record_filter import RecordFilter
from tests.support.encoder import T0, Record, batch, batch_of, encode_log, seal
from tests.support.portable import both_ways
from tests.support.reading import blob_of, contents_of, iter_blocks


def offsets_matching(wanted, log):
    with blob_of(log) as blob:
        return [o for block in iter_blocks(blob) for o in block.only(wanted.matches(block)).records.offsets]


@pytest.mark.parametrize(
    ("wanted", "offsets"),
    [
        (RecordFilter(from_offset=2, to_offset=11), [2, 3, 10, 11]),
        (RecordFilter(since_ms=T0 + 1, until_ms=T0 + 2), [1, 2, 11, 12]),
        (RecordFilter(key=b"a"), [0, 10]),
        (RecordFilter(key=b""), [2, 12]),
        (RecordFilter(text=b"needle"), [0, 1, 10, 11]),
        (RecordFilter(text=b""), [0, 1, 2, 10, 11, 12]),
        (RecordFilter(headers=((b"trace", None),)), [1, 2, 3, 11, 12, 13]),
        (RecordFilter(headers=((b"trace", b""),)), [2, 12]),
    ],
)
def test_the_filter(wanted, offsets):
    records = [
        Record(b"a", b"needle", T0, (("traces", b""),)),
        Record(b"ab", b"neddle " * 9 + b"needle", T0 + 1, (("trace", b"7"),)),
        Record(b"", b"neddle " * 9 + b"needl", T0 + 2, (("trace", b"7"), ("trace", b""))),
        Record(None, None, T0 + 3, (("trace", None),)),
    ]
    log = encode_log([batch_of(*records), batch_of(*records, offset=10, codec="lz4")])
    assert both_ways(offsets_matching, wanted, log) == offsets


ZSTD = batch(3, value=bytes(400), headers=[("a", b"")], codec="zstd", offset=1)


@pytest.mark.parametrize(
    ("entry", "limits", "reason"),
    [
        (seal(ZSTD, ZSTD.encoded[21:-4]), Limits(), "its zstd data is damaged"),
        (ZSTD.encoded[:-1] + b"\xff", Limits(), "CRC does not hold"),
        (ZSTD.encoded[:-1], Limits(), "incomplete"),
        (ZSTD.encoded, Limits(max_batch_bytes=1000), "--max-batch-bytes"),
        (ZSTD.encoded, Limits(max_batch_records=2), "--max-batch-records"),
        (ZSTD.encoded, Limits(max_batch_headers=2), "--max-batch-headers"),
    ],
    ids=["payload", "crc", "cut", "bytes", "records", "headers"],
)
def test_an_unreadable_batch(entry, limits, reason):
    (_, records), damage = both_ways(contents_of, batch().encoded + entry, limits=limits)
    assert (len(records), damage.position) == (1, batch().size)
    assert reason in damage.reason
    assert (damage.code == Code.BATCH_OVER_LIMIT) == reason.startswith("--")
