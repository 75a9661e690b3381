"""`watch` inspects the log dirs again only when something in them has changed that matters."""

import pytest

from logparse.broker.follow import Follower
from logparse.broker.request import Request
from logparse.sources import local
from logparse.sources.host import Host
from tests.support.encoder import T0, batch, batch_of, metadata
from tests.support.logdir import MINUTE, checkpoint_text, write_file


@pytest.fixture
def clock():
    return [T0]


@pytest.fixture
def follower(logs, orders, clock, monkeypatch):
    """One that has come to rest."""
    monkeypatch.setattr(local, "_FILE_TIME_TICK_NS", 0)
    follower = Follower(Request([str(logs.path.parent)], host=Host(now_ms=lambda: clock[0])))
    follower.news()
    assert follower.news() is None
    return follower


def append(file, added):
    with file.open("ab") as log:
        log.write(added.encoded)


def add_metadata(logs, record):
    [log] = logs.path.glob("__cluster_metadata-0/*.log")
    append(log, batch_of(record).shifted(len(logs.metadata)))


def test_what_an_idle_broker_writes_is_no_news(logs, follower):
    checkpoint = logs.path / "replication-offset-checkpoint"
    write_file(checkpoint, checkpoint.read_text(), T0 + 5000)
    add_metadata(logs, metadata.no_op())
    assert follower.news() is None


def test_a_new_setting_is_news(logs, follower):
    add_metadata(logs, metadata.topic_config("orders", "retention.ms", 7))
    assert follower.news().partitions[-1].config.number("retention.ms") == 7


def test_a_write_is_news(orders, follower):
    append(orders.segments[-1].file(), batch(offset=5))
    assert follower.news().partitions[-1].log_end_offset == 6


def test_a_new_log_start_is_news(logs, follower):
    write_file(logs.path / "log-start-offset-checkpoint", checkpoint_text([("orders", 0, 2)]), T0)
    assert follower.news().partitions[-1].log_start_offset == 2


def test_a_new_partition_is_news(logs, follower):
    logs.partition("payments").write()
    assert follower.news().partitions[-1].topic == "payments"


def test_a_broker_that_has_gone_silent_is_noticed(follower, clock):
    clock[0] += 11 * MINUTE
    assert not follower.news().brokers[0].is_running
