"""What holds for any log: it reads back as written, and every way of reading it gives the same answer."""

import itertools
import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from logparse.limits import DEFAULT_LIMITS
from logparse.segment.index import OffsetIndex, TimeIndex
from logparse.segment.producers import iter_aborted, read_producers
from logparse.segment.scan import scan
from logparse.segment.walk import Damage, Walk
from tests.support import encoder, strategies
from tests.support.cli import ask
from tests.support.encoder import NO_TIMESTAMP, T0, AbortedTxn, Producer, batch, encode_log
from tests.support.logdir import LogDir
from tests.support.portable import both_ways
from tests.support.reading import blob_of, contents_of, totals_of

#: Where the bytes under a format 2 batch's CRC begin, and where its record count does.
CHECKED_FROM, COUNT_AT = 21, 57
#: Enough to make the scan map a file instead of reading it.
BULK = batch(3, value=bytes(400_000))

intervals = st.sampled_from([0, 100, 4096])


@st.composite
def logs_on_disk(draw, min_size=0):
    """A base offset, and the batches of its file."""
    base_offset = draw(strategies.base_offsets)
    batches = draw(strategies.segments(base_offset=base_offset, min_size=min_size))
    if draw(st.sampled_from([False, False, False, True])):
        batches.append(BULK.shifted(batches[-1].last_offset + 1 if batches else base_offset))
    return base_offset, batches


def positions(batches):
    return list(itertools.accumulate((batch.size for batch in batches), initial=0))[:-1]


@given(logs_on_disk())
def test_batches_and_records_read_back_as_written(log):
    base_offset, written = log
    contents = both_ways(contents_of, encode_log(written), base_offset)
    assert [item for item in contents if isinstance(item, Damage)] == []
    found, records = [item[0] for item in contents], [item[1] for item in contents]

    assert [item.position for item in found] == positions(written)
    for got, got_records, want in zip(found, records, written, strict=True):
        assert (got.data, got.size_bytes, got.magic) == (want.encoded, want.size, want.magic)
        assert got.codec == want.codec.split("-")[0]
        assert got.base_offset == (want.base_offset if want.magic == 2 else want.last_offset)
        assert (got.last_offset, got.max_timestamp_ms) == (want.last_offset, want.max_timestamp)
        assert (got.producer_id, got.producer_epoch) == (want.producer_id, want.producer_epoch)
        assert (got.base_sequence, got.delete_horizon_ms) == (want.base_sequence, want.delete_horizon)
        assert (got.is_transactional, got.is_control) == (want.transactional, want.control)
        assert got.has_log_append_time == (want.log_append_time is not None)
        assert [(r.offset, r.timestamp_ms, r.key, r.value, r.headers) for r in got_records] == [
            (
                r.offset,
                r.timestamp,
                r.key,
                r.value,
                tuple((name.encode(), value) for name, value in r.headers),
            )
            for r in want.delivered
        ]


@given(logs_on_disk(), intervals, st.sampled_from([0, 0, 5, 4096]))
def test_a_scan_totals_a_healthy_log_and_accepts_its_indexes(log, interval, padding):
    base_offset, written = log
    data = encode_log(written)
    with blob_of(data + bytes(padding)) as blob:
        totals = scan(
            Walk(blob, base_offset),
            offset_index=encoder.offset_index(written, base_offset, interval=interval),
            time_index=encoder.time_index(written, base_offset, interval=interval),
        )

    assert (list(totals.damage), totals.bad_offset_entry, totals.bad_time_entry) == ([], None, None)
    assert (totals.batches, totals.data_bytes) == (len(written), len(data))
    assert totals.records == sum(len(batch.records) for batch in written)
    assert totals.first_offset == (written[0].base_offset if written else None)
    assert totals.next_offset == (written[-1].last_offset + 1 if written else base_offset)
    assert totals.max_timestamp_ms == max((batch.max_timestamp for batch in written), default=NO_TIMESTAMP)


@given(st.lists(st.integers(1, 5), max_size=70), strategies.base_offsets, st.sampled_from([0, 24, 24_000]))
def test_indexes_read_back_without_their_padding(counts, base_offset, padding):
    written = []
    for number, count in enumerate(counts):
        written.append(batch(count, timestamp=T0 + number, offset=base_offset + sum(counts[:number])))
    offset_index = encoder.offset_index(written, base_offset, interval=0)
    time_index = encoder.time_index(written, base_offset, interval=0, closed=False)

    # At this interval, every batch but the first has an entry in both.
    with blob_of(offset_index + bytes(padding)) as blob:
        expected = [(batch.last_offset, at) for batch, at in zip(written, positions(written), strict=True)]
        assert list(OffsetIndex(blob, base_offset)) == expected[1:]
    with blob_of(time_index + bytes(padding)) as blob:
        assert list(TimeIndex(blob, base_offset)) == [(b.max_timestamp, b.last_offset) for b in written[1:]]


def integers(bits):
    return st.integers(-1, 2 ** (bits - 1) - 1)


@given(st.lists(st.builds(Producer, *map(integers, [64, 16, 32, 64, 32, 64, 32, 64])), max_size=4))
def test_producer_snapshots_read_back_as_written(producers):
    with blob_of(encoder.producer_snapshot(producers)) as blob:
        assert read_producers(blob, DEFAULT_LIMITS) == producers


@given(st.lists(st.builds(AbortedTxn, *[integers(64)] * 4), max_size=4))
def test_aborted_transactions_read_back_as_written(aborted):
    aborted = [entry for entry in aborted if any(entry)]  # a marker is never at offset 0
    with blob_of(encoder.txn_index(aborted)) as blob:
        assert list(iter_aborted(blob)) == aborted


def assert_both_forms_agree(data, base_offset, **indexes):
    both_ways(contents_of, data, base_offset)
    both_ways(totals_of, data, base_offset, **indexes)


@given(logs_on_disk(min_size=1), st.data())
def test_both_forms_agree_on_a_damaged_log(log, data):
    base_offset, written = log
    # Damage goes into a chosen batch. Spread over the file, nearly all of it would land in long payloads.
    entries = [batch.encoded for batch in written]
    victim = data.draw(st.integers(0, len(entries) - 1))
    entries[victim] = data.draw(strategies.damaged(entries[victim][:200])) + entries[victim][200:]
    indexes = {
        "offset_index": encoder.offset_index(written, base_offset, interval=0),
        "time_index": encoder.time_index(written, base_offset, interval=0),
    }
    assert_both_forms_agree(b"".join(entries), base_offset, **indexes)


@given(strategies.data_batches(), st.sampled_from([CHECKED_FROM, COUNT_AT]), st.data())
def test_both_forms_agree_on_damage_under_a_good_crc(written, start, data):
    entry = written.encoded
    checked = entry[CHECKED_FROM:start] + data.draw(strategies.damaged(entry[start:]))
    assert_both_forms_agree(encoder.seal(written, checked), 0)


@given(logs_on_disk(min_size=2), st.data())
def test_both_forms_agree_on_damaged_indexes(log, data):
    base_offset, written = log

    def damaged_entries(encode, entry_size):
        index = data.draw(strategies.damaged(encode(written, base_offset, interval=0)))
        return index[: len(index) - len(index) % entry_size]

    assert_both_forms_agree(
        encode_log(written),
        base_offset,
        offset_index=damaged_entries(encoder.offset_index, 8),
        time_index=damaged_entries(encoder.time_index, 12),
    )


@given(plan=strategies.partitions(), running=st.booleans())
def test_ls_from_the_indexes_equals_ls_deep_and_what_was_written(plan, running):
    with tempfile.TemporaryDirectory() as folder:
        logs = LogDir(Path(folder), kraft=False, running=running)
        written = plan.add_to(logs)
        answers = [ask("ls", logs.write(), "--now", T0, *flags) for flags in ([], ["--deep"])]

    assert [f for answer in answers for f in answer["findings"] if f["severity"] == "error"] == []
    [quick], [deep] = (answer["partitions"] for answer in answers)
    expected = [
        {
            "file": segment.file().name,
            "base_offset": segment.base_offset,
            "state": "active" if segment is written.segments[-1] else "closed",
            "size_bytes": segment.size,
            "max_timestamp_ms": segment.max_timestamp,
        }
        for segment in written.segments
    ]
    for partition in (quick, deep):
        assert [{field: row[field] for field in expected[0]} for row in partition["segments"]] == expected
        assert partition["log_start_offset"] == plan.first_offset
        assert partition["log_end_offset"] == partition["high_watermark"] == written.log_end
    assert [(row["batches"], row["records"], row["crc_ok"]) for row in deep["segments"]] == [
        (len(segment.batches), len(segment.records), True) for segment in written.segments
    ]
