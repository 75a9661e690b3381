"""A scan passes lone bad batches in bulk, and splits large files. Neither may change what it finds."""

from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from logparse.loops.frames import candidates
from logparse.segment import pieces
from logparse.segment import scan as scanning
from logparse.segment.walk import Walk
from tests.support import encoder, strategies
from tests.support.encoder import T0, batch, encode_log, marker
from tests.support.portable import both_ways, portably
from tests.support.reading import blob_of, totals_of

shapes = st.sampled_from(
    [
        batch(),
        batch(3, timestamp=T0 + 5),
        batch(2, timestamp=T0 - 5, offset=4),
        batch(2, timestamp=T0 + 9, producer_id=7, transactional=True),
        marker(7),
        batch(magic=1),
        batch(value=batch().encoded),  # a batch inside a batch
        batch(value=batch(offset=90).encoded + b"\0"),
    ]
)


@st.composite
def long_logs(draw):
    written = []
    for shape in draw(st.lists(shapes, min_size=4, max_size=20)):
        written.append(shape.shifted(written[-1].last_offset + 1 if written else 0))
    return written


@given(st.binary(max_size=40), strategies.batches())
def test_every_batch_is_a_candidate(noise, written):
    data = noise + written.encoded
    assert len(noise) in both_ways(candidates, data, len(noise) + 1, len(data))


@given(long_logs(), st.data())
def test_lone_faults_in_bulk_are_those_that_the_walk_finds(written, data):
    entries = [bytearray(entry.encoded) for entry in written]
    for entry in entries:
        if place := data.draw(st.sampled_from([None, None, None, None, -1, 20, 7, 11, 23, 40, 57])):
            entry[place % len(entry)] ^= data.draw(st.sampled_from([1, 0x80]))
    log = b"".join(entries)
    in_bulk = both_ways(totals_of, log)
    with mock.patch.object(scanning.Totals, "_add_lone_faults", return_value=False):
        assert in_bulk == totals_of(log)


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(scanning, "_SPLIT_BYTES", 0)
    monkeypatch.setattr(scanning, "_LEAST_MAP_BYTES", 0)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 150)


@given(long_logs(), st.sampled_from([None, "log", "offset_index", "time_index"]), st.data())
def test_a_split_scan_finds_what_the_portable_one_finds(small_pieces, written, victim, data):
    files = {
        "log": encode_log(written),
        "offset_index": encoder.offset_index(written, 0, interval=0),
        "time_index": encoder.time_index(written, 0, interval=0),
    }
    if victim:
        spoiled = data.draw(strategies.damaged(files[victim]))
        files[victim] = spoiled if victim == "log" else spoiled[: len(spoiled) // 24 * 24]
    log = files.pop("log")
    assert totals_of(log, jobs=2, **files) == portably(totals_of, log, **files)


def test_a_later_piece_cannot_vouch_for_a_time_that_an_earlier_one_exceeds(small_pieces):
    log = encode_log([batch(timestamp=T0 + (9 if offset == 0 else 0), offset=offset) for offset in range(20)])
    time_index = T0.to_bytes(8) + (10).to_bytes(4)
    assert totals_of(log, jobs=2, time_index=time_index)["bad_time_entry"] == (T0, 10)


def test_the_pieces_of_a_healthy_log_are_used(small_pieces):
    written = [batch(timestamp=T0 + offset, offset=offset) for offset in range(40)]
    with blob_of(encode_log(written)) as blob:
        walk = Walk(blob)
        indexes = (encode(written, 0, interval=0) for encode in (encoder.offset_index, encoder.time_index))
        totals = scanning.Totals(walk, *indexes)
        totals._add_pieces(walk, 2, lambda: None)
    assert totals.batches > 35
