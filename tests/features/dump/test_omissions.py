"""`dump` says what it leaves out, and keeps credentials off the screen."""

import json

import pytest

from tests.support.cli import run
from tests.support.encoder import T0, batch
from tests.support.logdir import HOUR, set_mtime


def dump(*args):
    result = run("dump", *args, "--format", "jsonl")
    return len(result.rows), " ".join(result.stderr.split())


def test_records_behind_an_open_transaction_are_counted(logs):
    partition = logs.partition("t")
    partition.segment(batch(5), batch(10, producer_id=7, producer_epoch=0, transactional=True))
    partition.segment(batch(40))
    logs.write()
    count, said = dump(partition.path, "--committed")
    assert count == 5
    assert "withheld 50 records" in said and "no marker ends a transaction of producer 7" in said
    assert "withheld 12 records" in dump(partition.path, "--committed", "--to-offset", 16)[1]
    assert dump(partition.path, "--committed", "--to-offset", 4) == (5, "")


def test_records_above_the_high_watermark_are_counted(logs):
    partition = logs.partition("t", high_watermark=5)
    segment = partition.segment(batch(5), batch(50))
    logs.write()
    set_mtime(logs.path / "replication-offset-checkpoint", T0 + HOUR)
    for path in (partition.path, segment.file()):
        count, said = dump(path, "--committed")
        assert count == 5
        assert "withheld 50 records" in said and "above the high watermark" in said


def test_deleted_files_are_mentioned(logs, orders):
    (orders.path / f"{0:020}.log.deleted").write_bytes(batch().encoded)
    assert "left out what no consumer can get: 1 .deleted file." in dump(orders.path)[1]


def connector(**settings):
    return {"properties": {"connector.class": "JdbcSink", **settings}}


@pytest.mark.parametrize(
    ("key", "value", "harmless"),
    [
        (b"session-key", {"key": "hunter2", "algorithm": "HmacSHA256"}, "HmacSHA256"),
        (b"connector-sink", connector(**{"connection.password": "hunter2"}), "JdbcSink"),
        (b"task-sink-0", connector(**{"connection.url": "jdbc:mysql://db/x?password=hunter2"}), "JdbcSink"),
        (b"connector-sink", connector(**{"vendor.magic": "hunter2"}), "vendor.magic"),
        (b"connector-sink", {"schema": None, "payload": connector(password="hunter2")}, "JdbcSink"),
        (b"status-task-sink-0", {"state": "FAILED", "trace": "mongodb://me:hunter2@db"}, "FAILED"),
        (b'"connector/x/create"', {"statement": "WITH ('password'='hunter2')", "version": 11}, "version"),
    ],
)
def test_credentials_in_a_topic_of_any_name(logs, key, value, harmless):
    partition = logs.partition("plain")
    partition.segment(batch(), batch(key=key, value=json.dumps(value).encode()))
    logs.write()
    table = run("dump", partition.path, "--all")
    assert "hunter2" not in table.stdout and harmless in table.stdout and "--show-secrets" in table.stderr
    assert "[redacted]" in run("dump", partition.path, "--grep", "hunter2").stdout
    shown = run("dump", partition.path, "--all", "--show-secrets")
    assert "hunter2" in shown.stdout and not shown.stderr
    for form in ("table", "json"):
        explained = run("explain", partition.path, "--offset", 1, "--format", form)
        assert explained.exit_code == 0 and "hunter2" not in explained.stdout + explained.stderr
    for options in ("jsonl", "jsonl --limit 2", "json --grep hunter2", "csv", "kafka --print-data-log"):
        command = "dump", partition.path, "--format", *options.split()
        hidden = run(*command)
        assert "hunter2" not in hidden.stdout and harmless in hidden.stdout and hidden.exit_code == 0
        assert "--show-secrets" in hidden.stderr
        assert "hunter2" in run(*command, "--show-secrets").stdout
    rows = run("dump", partition.path, "--format", "jsonl").rows
    assert [row.get("redacted") for row in rows] == [None, True]


def test_an_application_may_use_the_same_keys(logs):
    partition = logs.partition("todo")
    partition.segment(batch(key=b"task-1", value=b'{"title": "shop"}'))
    logs.write()
    table = run("dump", partition.path)
    assert ("shop" in table.stdout, table.stderr, dump(partition.path)) == (True, "", (1, ""))
