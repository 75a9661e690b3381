"""`restore` on real brokers. What a topic holds is always told by a consumer, before and after."""

import json
import random
import re
import shutil
import signal
import subprocess
import time
from contextlib import closing, contextmanager
from types import SimpleNamespace

import confluent_kafka
import pytest

from logparse.features.restore.kafka.client import Connection
from logparse.features.restore.kafka.reading import reading
from tests.broker.cluster import SASL_CLIENT, running_broker, running_cluster
from tests.broker.jars import KAFKA_3, KAFKA_4
from tests.broker.java_client import JavaClient
from tests.broker.messages import NO_TIMESTAMP, Message, Topic, numbered
from tests.broker.shell import Shell
from tests.broker.waiting import now_ms, wait_for
from tests.support.encoder import Record, batch_of
from tests.support.logdir import LogDir
from tests.support.product import SEGMENTS, output_of

DAY = 86_400_000
ODD = [
    Message(None, b"no key", headers=(("b", b"1"), ("a", None), ("b", b""))),
    Message(b"", b"", headers=(("", b"\xff"),)),
    Message(b"tombstone", None),
    Message(b"undated", b"\x00\xfe", NO_TIMESTAMP),
]
_PRINTED = re.compile(r"^ +((?:\(cd|segments restore|kafka-[\w-]+\.sh) (?:.*\\\n)*.*)", re.MULTILINE)


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    settings = {"log.segment.delete.delay.ms": 600_000, "auto.create.topics.enable": "true"}
    with running_broker(KAFKA_4, tmp_path_factory.mktemp("restore"), settings, sasl=True) as broker:
        yield broker


@pytest.fixture(scope="module")
def shell(broker):
    return Shell(broker)


def consumer_of(broker, group, **settings):
    fixed = {"bootstrap.servers": broker.address, "enable.metrics.push": False, "log_level": 0}
    own = {"group.id": group, "enable.auto.commit": False, "auto.offset.reset": "earliest"}
    return confluent_kafka.Consumer(fixed | own | settings)


def content(broker, topic, partitions=1, isolation="read_uncommitted"):
    """For each partition, its records as a consumer gets them."""
    found, ended = [[] for _ in range(partitions)], set()
    settings = {"enable.partition.eof": True, "isolation.level": isolation, "fetch.wait.max.ms": 10}
    with closing(consumer_of(broker, "nobody", **settings, **{"fetch.queue.backoff.ms": 5})) as consumer:
        consumer.assign([confluent_kafka.TopicPartition(topic, n, -2) for n in range(partitions)])

        def has_ended():
            for each in consumer.consume(100_000, 0.05):
                if each.error():
                    ended.add(each.partition())
                else:
                    found[each.partition()].append(
                        (each.key(), each.value(), each.timestamp()[1], each.headers())
                    )
            return len(ended) == partitions

        wait_for(has_ended, f"the end of {topic}")
    return found


@contextmanager
def member_of(broker, group, topic):
    with closing(consumer_of(broker, group)) as consumer:
        consumer.subscribe([topic, "others"])  # with no topic left, this client would leave the group
        wait_for(lambda: (consumer.poll(0), consumer.assignment())[1], "a member")
        yield consumer


def restoring(broker, topic, *args):
    return [SEGMENTS, "restore", "--topic", topic, "--bootstrap-server", broker.address, *map(str, args)]


def restore(broker, topic, *args, exit_code=0):
    done = subprocess.run(restoring(broker, topic, *args), capture_output=True, text=True, timeout=240)
    assert (done.returncode, "Traceback" in done.stderr) == (exit_code, False), done.stdout + done.stderr
    return json.loads(done.stdout) if "--json" in args else " ".join((done.stdout + done.stderr).split())


def own_settings(client, topic):
    settings = client.topic_configs([topic])[topic]
    return {key: each["value"] for key, each in settings.items() if each["source"] == "DYNAMIC_TOPIC_CONFIG"}


def keys_read(client, group, topic):
    return sorted((row["partition"], row["offset"], row["key"]) for row in client.consume(group, topic))


def follow_first_screen(broker, shell, topic):
    """Keeps the files, and returns the `restore` command."""
    keeping, restore_command = _PRINTED.findall(output_of(broker.log_dirs[0], "--topic", topic))[:2]
    shell.run(keeping)
    return restore_command


def test_a_topic_deleted_under_live_consumers(broker, client, shell):
    settings = {"retention.ms": "3600000", "max.message.bytes": "500000"}
    client.create_topics(Topic("orders", settings, partitions=3), Topic("others"))
    client.produce("orders", numbered(5))
    aborted = client.begin("aborts")
    aborted.produce("orders", numbered(3, first=100))  # offsets 5 to 7, and the marker
    aborted.abort()
    client.await_markers("orders")
    client.produce("orders", numbered(5, first=5))  # 9 to 13
    client.produce("orders", [*numbered(2, now_ms() - DAY, first=20), *ODD], partition=1, codec="zstd")
    before = content(broker, "orders", 3, "read_committed")
    for group, first, second in ("billing", 11, 1), ("audit", 6, 6):
        client.commit(group, "orders", first)
        client.commit(group, "orders", second, partition=1)

    with member_of(broker, "audit", "orders"):
        client.delete_topics("orders")
        broker.await_topic_deletion("orders")
        wait_for(lambda: not client.groups().get("billing", {}).get("commits"), "the tombstones")
        command = follow_first_screen(broker, shell, "orders")
        for folder in broker.log_dirs[0].glob("orders-*-delete"):
            shutil.rmtree(folder)  # as the broker does a minute later
        shown = " ".join(shell.run(command).split())
        assert "Stop the consumers of audit first" in shown
        assert "up to 3 of the 16 restored records. Group billing has not read 2 of them" in shown
        assert "orders" not in client.topics()
        moving, ending = _PRINTED.findall(shell.run(f"{command} --execute"))
    broker.await_whole_check()
    assert content(broker, "orders", 3) == before
    shell.run(moving)

    def keys(partition, first, names):
        return [(partition, offset, key) for offset, key in enumerate(names, first)]

    rest = [b"key-21", *(message.key for message in ODD)]
    assert keys_read(client, "billing", "orders") == [
        *keys(0, 7, [b"key-7", b"key-8", b"key-9"]),
        *keys(1, 1, rest),
    ]
    assert keys_read(client, "audit", "orders") == keys(0, 5, [b"key-%d" % n for n in range(5, 10)])

    shell.run(ending)
    wait_for(lambda: own_settings(client, "orders") == settings, "the old settings")
    commits = client.groups()
    assert "An earlier run has restored" in shell.run(f"{command} --execute")
    assert (client.groups(), own_settings(client, "orders")) == (commits, settings)
    assert client.offsets_of("orders").end == 10


def test_a_retention_lowered_by_mistake(broker, client, shell):
    client.create_topics(Topic("clicks", {"retention.ms": str(30 * DAY), "file.delete.delay.ms": "600000"}))
    client.produce("clicks", numbered(10, now_ms() - DAY))
    client.commit("reports", "clicks", 6)
    client.commit("skipper", "clicks", 8)
    before = content(broker, "clicks")
    client.alter_topics({"clicks": {"retention.ms": 30_000}})
    wait_for(lambda: client.offsets_of("clicks").start == 10, "the deletion")
    broker.await_settled_log_starts()
    assert client.consume("skipper", "clicks") == []  # it is reset to the new log start, and commits there
    command = follow_first_screen(broker, shell, "clicks")
    for file in broker.partition_dir("clicks").glob("*.deleted"):
        file.unlink()

    *moves, ending = _PRINTED.findall(shell.run(f"{command} --execute"))
    broker.await_whole_check()
    assert content(broker, "clicks") == before
    shell.run(" && ".join(moves))
    assert keys_read(client, "skipper", "clicks") == [(0, 18, b"key-8"), (0, 19, b"key-9")]
    assert keys_read(client, "reports", "clicks") == [(0, 10 + n, b"key-%d" % n) for n in range(6, 10)]
    again = json.loads(
        shell.run(f"{command} --execute --json")
    )  # the log dir now has the restored records too
    assert (again["records"], again["written_records"], client.offsets_of("clicks").end) == (10, 0, 20)
    assert f"retention.ms={30 * DAY}" in ending


def rescued(folder, topic, *partitions, config=None):
    """A log dir from the independent encoder, and what a consumer would get from it."""
    logs = LogDir(folder / "logs", running=False)
    for number, records in enumerate(partitions):
        batches = (batch_of(*records[start : start + 500]) for start in range(0, len(records), 500))
        logs.partition(topic, number, config=config).segment(*batches)
    expected = [[(r.key, r.value, r.timestamp, list(r.headers) or None) for r in each] for each in partitions]
    return logs.write(), expected


def test_a_sasl_listener_and_an_export(broker, client, tmp_path):
    records = [Record(m.key, m.value, m.timestamp or 5, m.headers) for m in ODD]
    path, expected = rescued(tmp_path, "secured", records)
    output_of("export", path, "-o", tmp_path / "export")
    (config := tmp_path / "client.properties").write_text(SASL_CLIENT.replace("dummy", "mistaken"))
    options = (
        tmp_path / "export",
        "--bootstrap-server",
        broker.listeners["SASL_PLAINTEXT"],
        "--command-config",
        config,
    )
    refusal = restore(broker, "secured", *options, exit_code=2)
    assert ("Authentication failed" in refusal, "mistaken" in refusal) == (True, False)
    config.write_text(f"{SASL_CLIENT}request.timeout.ms=5000\n")
    assert "not carried over: request.timeout.ms" in restore(broker, "secured", *options, "--execute")
    assert content(broker, "secured") == expected


def test_what_the_target_would_refuse_or_change(broker, client, tmp_path):
    records = [
        Record(None, random.Random(1).randbytes(1_500_000), 5),
        Record(b"k", b"v", now_ms() + 400 * DAY),
    ]
    path, expected = rescued(tmp_path, "awkward", records, config={"message.timestamp.type": "LogAppendTime"})
    strict = {
        "max.message.bytes": "1000",
        "message.timestamp.before.max.ms": "1000",
        "cleanup.policy": "compact",
    }
    client.create_topics(Topic("strict", strict), Topic("taken"))
    client.produce("taken", numbered(1))
    refusal = restore(broker, "awkward", path, "--into", "strict", "--execute", exit_code=2)
    assert all(
        words in refusal for words in ("max.message.bytes=1000", "before.max.ms=1000", "without a key")
    )
    assert "add --into NAME" in restore(broker, "awkward", path, "--into", "taken", "--execute", exit_code=2)
    assert (own_settings(client, "strict"), own_settings(client, "taken")) == (strict, {})
    assert (client.offsets_of("strict").end, client.offsets_of("taken").end) == (0, 1)

    ending = restore(broker, "awkward", path, "--execute", "--json")["end_of_hold"]["command"]
    assert content(broker, "awkward") == expected
    assert "message.timestamp.type=LogAppendTime" in ending


def test_compaction_waits_and_an_auto_created_topic_gets_its_partitions(broker, client, shell, tmp_path):
    settings = {"cleanup.policy": "compact", "segment.ms": "1", "max.compaction.lag.ms": "1"}
    versions = [Record(b"k", b"%d" % n * 400_000, 1000 + 10 * n) for n in range(6)]
    path, expected = rescued(tmp_path, "state", versions, versions[:1], config=settings)
    client.create_topics(Topic("state"))
    reaching = '--bootstrap-server "$BOOTSTRAP" --command-config "$COMMAND_CONFIG"'
    answer = json.loads(shell.run(f"segments restore {path} --topic state {reaching} --execute --json"))
    ending = answer["end_of_hold"]["command"]
    client.create_topics(Topic("witness", settings))
    for timestamp in 1000, 2000, 3000:
        client.produce("witness", numbered(1, timestamp))
    wait_for(lambda: len(content(broker, "witness")[0]) < 3, "the cleaner")
    assert content(broker, "state", 2) == expected
    shell.run(ending)
    wait_for(lambda: len(content(broker, "state")[0]) < 6, "the cleaner")
    assert own_settings(client, "state") == settings


def many(count, first=0):
    return [Record(b"%d" % n, b"%0200d" % n, 1000 + n) for n in range(first, first + count)]


@contextmanager
def paused_at(broker, client, topic, written, *args):
    """A restore that is stopped once its first partition holds so many records."""
    with subprocess.Popen(
        restoring(broker, topic, *args, "--execute"), stderr=subprocess.PIPE, text=True
    ) as process:

        def has_written():
            process.send_signal(signal.SIGCONT)
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.02 if topic in client.topics() else 0.1)  # its turn
            process.send_signal(signal.SIGSTOP)
            return topic in client.topics() and client.offsets_of(topic).end >= written

        try:
            wait_for(has_written, "some records")
            yield process
        finally:
            process.kill()


def test_seeded_kills_a_restart_and_a_changed_source(broker, client, tmp_path):
    records, rng = many(60_000), random.Random(25)
    path, expected = rescued(tmp_path / "first", "killed", records, many(20_000))
    for written in 0, rng.randrange(1, 10_000), rng.randrange(30_000, 40_000):
        with paused_at(broker, client, "killed", written, path):
            pass
    ends = client.offsets([("killed", 0), ("killed", 1)])
    other, _ = rescued(
        tmp_path / "second", "killed", [Record(b"0", b"other", 1000), *records[1:]], many(20_000)
    )
    assert "offset 0 differs in its value" in restore(broker, "killed", other, "--execute", exit_code=2)
    assert client.offsets(list(ends)) == ends
    broker.kill()
    broker.start()
    assert "read them back" in restore(broker, "killed", path, "--execute")
    assert content(broker, "killed", 2) == expected


def test_two_restores_at_once_write_each_record_once(broker, tmp_path):
    path, expected = rescued(tmp_path, "raced", many(20_000))
    command = restoring(broker, "raced", path, "--execute")
    rivals = [subprocess.Popen(command, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    for rival in rivals:
        errors = rival.communicate(timeout=240)[1]
        assert rival.returncode == 0 or "another restore is writing" in errors, errors
    restore(broker, "raced", path, "--execute")
    assert content(broker, "raced") == expected


def test_another_producer_is_noticed(broker, client, tmp_path):
    path, _ = rescued(tmp_path, "shared", many(150_000))
    with paused_at(broker, client, "shared", 1, path) as process:
        client.produce("shared", numbered(1))
        process.send_signal(signal.SIGCONT)
        errors = process.communicate(timeout=240)[1]
    assert (process.returncode, "nother producer" in errors) == (2, True), errors


def test_a_new_cluster_after_the_metadata_log_was_lost(broker, client, tmp_path):
    client.reconnect()
    client.create_topics(Topic("ledger", partitions=2))
    client.produce("ledger", numbered(8, now_ms() - 2 * DAY))
    client.produce("ledger", ODD, partition=1)
    client.delete_records({("ledger", 0): 3})
    client.commit("books", "ledger", 5)
    client.commit("books", "ledger", 4, partition=1)
    before = content(broker, "ledger", 2)
    broker.stop()
    shutil.rmtree(broker.log_dirs[0] / "__cluster_metadata-0")

    hostile = {"log.retention.ms": 1000, "log.message.timestamp.type": "LogAppendTime"}
    with running_broker(KAFKA_3, tmp_path, hostile) as new, JavaClient(new) as new_client:
        assert "No metadata log shows the settings" in restore(new, "ledger", *broker.log_dirs)
        assert new_client.topics() == {}
        restore(new, "ledger", *broker.log_dirs, "--execute")
        new.await_whole_check()
        assert content(new, "ledger", 2) == before
        assert keys_read(new_client, "books", "ledger") == [(0, n - 3, b"key-%d" % n) for n in (5, 6, 7)]


def test_a_record_that_waits_for_a_follower_is_seen_before_resuming(tmp_path):
    homes, settings = [tmp_path / "a", tmp_path / "b"], {"broker.session.timeout.ms": 60_000}
    with running_cluster(KAFKA_4, homes, settings) as (leader, follower), JavaClient(leader) as client:
        client.create_topics(Topic("lag", replicas=(1, 2)))
        client.produce("lag", numbered(2))
        client.produce("lag", numbered(1), idempotent=False, acks="1")
        wait_for(lambda: client.offsets_of("lag").end == 3, "the follower")
        cluster = SimpleNamespace(topic="lag", connection=Connection(leader.address, {}))
        with reading(cluster, SimpleNamespace(renew=lambda: True)) as reader:
            wait_for(lambda: reader.ends_at({0: 3}), "the end")
            with follower.frozen():
                client.produce("lag", numbered(1), idempotent=False, acks="1")
                assert not reader.ends_at({0: 3})
            wait_for(lambda: reader.ends_at({0: 4}), "the new end")
