"""The native reader verifies many small segments at once, and must find what Python finds."""

from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

import logparse
from logparse.logdir import small
from tests.support import strategies
from tests.support.cli import run
from tests.support.encoder import T0, batch
from tests.support.logdir import LogDir


def lay_out(folder):
    logs = LogDir(folder)
    partition = logs.partition("t")
    for _ in range(4):
        partition.segment(*(batch(2, timestamp=T0 + n) for n in range(3)), index_interval=0, producers=())
    logs.write()
    return partition


def assert_both_ways_agree(folder):
    quickly = run("verify", folder, "--now", T0, "--json").stdout
    with mock.patch.object(small, "scan_healthy", return_value=None):
        assert quickly == run("verify", folder, "--now", T0, "--json").stdout
    return quickly


@settings(max_examples=25)
@given(st.sampled_from([".log", ".index", ".timeindex", ".snapshot"]), st.data())
def test_both_ways_agree_on_any_damage(tmp_path_factory, kind, data):
    folder = tmp_path_factory.mktemp("logs")
    file = lay_out(folder).segments[1].file(kind)
    file.write_bytes(data.draw(strategies.damaged(file.read_bytes())))
    assert_both_ways_agree(folder)


def test_an_index_entry_beyond_the_log_is_found(tmp_path):
    file = lay_out(tmp_path).segments[1].file(".index")
    entries = file.read_bytes()
    file.write_bytes(entries[:-8] + (99).to_bytes(4) + entries[-4:])
    assert "Offset 105 is beyond the end of the log" in assert_both_ways_agree(tmp_path)


def test_healthy_ones_are_not_opened_one_by_one(tmp_path):
    lay_out(tmp_path)
    [partition] = logparse.inspect(tmp_path, topics=["t"], deep=True).partitions
    found = [(s.totals.records, s.totals.are_indexes_sound) for s in partition.segments]
    assert found == [(6, True)] * 3 + [(6, False)]
