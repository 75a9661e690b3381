"""Segments that are kept as numbers behave as the list of them would."""

import os
from itertools import product

import pytest

import logparse
from logparse.logdir.segment_list import PlainRows, Segment, Segments
from tests.support.encoder import T0, batch

ROWS = [0, 5, 900, 70, 4096, 901, 2**64 - 1, 5, 8, 950, 80, 8192, 951, 12]
LISTED = [
    Segment(0, 5, "closed", "00000000000000000000.log", 70, 900, 900, "index", 901, 4096, 2**64 - 1),
    Segment(5, 8, "closed", "00000000000000000005.log", 80, 950, 950, "index", 951, 8192, 12),
    Segment(6, 8, "deleted", "6.log.deleted", 1, None, 7, "mtime", 7, 512, 13),
    Segment(8, 9, "active", "8.log", 2, None, 0, "unknown", 8, 512, 14),
]


@pytest.mark.parametrize("step", [None, 2, -1])
def test_every_slice_is_that_of_a_list(step):
    for start, stop in product([None, *range(-5, 6)], repeat=2):
        part, expected = Segments(LISTED[2:], PlainRows(ROWS))[start:stop:step], LISTED[start:stop:step]
        assert [part[at] for at in range(-len(part), len(part))] == expected * 2
        assert part.column("size_bytes") == [segment.size_bytes for segment in expected]
        assert list(part) == expected
        assert list(part[1:].only_live()) == [s for s in expected[1:] if s.state != "deleted"]
        with pytest.raises(IndexError):
            part[len(expected)]


def test_the_deletions_can_be_indexed_sliced_measured_and_iterated(logs):
    for index, ages in enumerate([(40, 10), (30, 30)]):
        partition = logs.partition("orders", index)
        for age in ages:
            partition.segment(batch(timestamp=T0 - age))
    deletions = logparse.predict(logparse.inspect(logs.write(), now=T0)).deletions

    def places(found):
        return [(deletion.partition.partition, deletion.segment.base_offset) for deletion in found]

    assert places(deletions) == [(0, 0), (1, 0), (1, 1), (0, 1)]
    assert places([*deletions[1:3], deletions[-1]]) == [(1, 0), (1, 1), (0, 1)]
    assert (len(deletions), deletions.index(deletions[2])) == (4, 2)


def test_a_file_from_before_1970_is_read_like_any_other(logs):
    partition = logs.partition("orders")
    partition.segment(batch(2, timestamp=T0))
    partition.segment(batch())
    logs.write()
    os.utime(partition.path / f"{0:020}.log", (-5, -5))
    [found] = logparse.inspect(logs.path, topics=["orders"]).partitions
    assert (found.segments[0].mtime_ms, found.segments[0].max_timestamp_ms) == (-5000, T0)
