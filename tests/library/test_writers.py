"""`logparse.top`."""

import pytest

import logparse
from tests.support.encoder import T0, batch
from tests.support.logdir import HOUR


def test_top_names_the_writer_within_a_range_of_times(logs, offsets_file):
    old, new = batch(2, timestamp=T0 - 3 * HOUR), batch(5, key=b"hot", timestamp=T0, producer_id=7)
    logs.partition("events").segment(old, new)
    inspection = logparse.inspect(logs.write(), now=T0)
    top = logparse.top(
        inspection, sample_bytes=None, since_ms=T0 - HOUR, until_ms=T0, offsets=offsets_file, disk_bytes=2**40
    )
    [topic] = top.topics
    assert (topic.topic, topic.size_bytes, topic.is_sampled) == ("events", new.size, False)
    assert topic.bytes_per_second == pytest.approx((old.size + new.size) / (3 * 3600))
    assert (topic.partitions, topic.hours) == ([(0, new.size)], [(T0 - T0 % HOUR, new.size)])
    makeup = topic.makeup
    assert (makeup.records, makeup.producers[0].producer_id, makeup.keys[0].key) == (5, 7, b"hot")
    assert top.findings == []
    assert "hot" not in repr(top) + repr(topic)
    with pytest.raises(logparse.InputError, match="more than 0"):
        logparse.top(inspection, sample_bytes=0)
