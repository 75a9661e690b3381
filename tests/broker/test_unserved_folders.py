"""Folders that a broker holds and retention never touches, and whether their removal may be advised."""

import shutil

import pytest

import logparse
from logparse.rules.rolling import next_roll
from tests.broker import tools
from tests.broker.checkpoints import base_offsets
from tests.broker.cluster import running_cluster
from tests.broker.jars import KAFKA_3, KAFKA_4
from tests.broker.java_client import JavaClient
from tests.broker.messages import Topic, numbered, segment_bytes
from tests.broker.shell import Shell, stated_loss
from tests.broker.waiting import now_ms, wait_for
from tests.support.logdir import DAY
from tests.support.product import ask_about, segments

BASES = [0, 10, 20, 30, 40, 50]
SETTINGS = {
    "log.initial.task.delay.ms": 500,
    "log.retention.check.interval.ms": 300,
    "replica.fetch.max.bytes": 1024,  # a move copies one batch at a time
}


@pytest.fixture(scope="module")
def brokers(tmp_path_factory):
    homes = [tmp_path_factory.mktemp(name) for name in ("controller", "second")]
    with running_cluster(KAFKA_4, homes, SETTINGS, log_dirs=("one", "two")) as brokers:
        yield brokers


@pytest.fixture(scope="module")
def broker(brokers):
    return brokers[0]


def expired(client, version, topic, replicas):
    """Six segments, which only the topic's override keeps from the default retention of seven days."""
    config = segment_bytes(version, 30_000) | {"retention.ms": -1}
    client.create_topics(Topic(topic, config, replicas=replicas))
    for _ in BASES:
        client.produce(topic, numbered(10, now_ms() - 30 * DAY, size=2000))


def release(client, *topics):
    client.alter_topics({topic: {"retention.ms": None} for topic in topics})


def await_retention(broker, control):
    """Until retention has emptied a folder that the broker does serve, and has run once more."""
    wait_for(lambda: base_offsets(control) == [60], f"retention to empty {control}")
    broker.await_whole_check()


def doomed(answer):
    return {deletion["topic"] for deletion in answer["deletions"]}


def strays(broker, topic):
    return [folder for log_dir in broker.log_dirs for folder in log_dir.glob(f"{topic}-0.*-stray")]


def test_a_stalled_move_between_log_dirs_suspends_retention(broker, client):
    for topic in ("moving", "resting"):
        expired(client, KAFKA_4, topic, replicas=(1,))
    folder = broker.partition_dir("moving")
    (target,) = set(broker.log_dirs) - {folder.parent}
    client.alter_broker(1, {"replica.alter.log.dirs.io.max.bytes.per.second": 1})
    broker.await_whole_check()  # the broker takes a setting just after it reports it
    client.move("moving", 1, target)
    release(client, "moving", "resting")
    await_retention(broker, broker.partition_dir("resting"))

    (row,) = ask_about(broker, "explain", "--topic", "moving")["partitions"]
    assert (row["cause"], doomed(ask_about(broker, "predict", "--topic", "moving"))) == (
        "partition-moving",
        set(),
    )
    assert any(target.glob("moving-0.*-future"))
    assert base_offsets(folder) == BASES


@pytest.mark.parametrize("step_ms", [0, 1], ids=["offset-index", "time-index"])
def test_a_full_index_rolls_a_segment_about_where_it_was_predicted(broker, client, step_ms):
    topic, first_ms = f"small-index-{step_ms}", now_ms()
    client.create_topics(Topic(topic, {"segment.index.bytes": 1024, "index.interval.bytes": 100}))
    folder = broker.partition_dir(topic)
    log = folder / f"{0:020}.log"
    batches = (numbered(1, first_ms + number * step_ms, size=200) for number in range(1000))
    for _ in range(40):
        client.produce(topic, next(batches))
    size_bytes = log.stat().st_size

    (partition,) = logparse.inspect(*broker.log_dirs, topics=topic).partitions
    roll = next_roll(partition, partition.live_segments[-1])
    while len(base_offsets(folder)) == 1:
        client.produce(topic, next(batches))

    print(f"predicted {roll.bytes_left} more bytes; it took {log.stat().st_size - size_bytes}")
    assert roll.bytes_left == pytest.approx(log.stat().st_size - size_bytes, rel=0.05)


def test_the_stray_of_a_topic_that_was_deleted_while_its_broker_was_down_can_go(brokers, client):
    first, second = brokers
    for topic in ("deleted", "kept"):
        expired(client, KAFKA_4, topic, replicas=(2,))
    second.stop()
    client.delete_topics("deleted")
    release(client, "kept")
    assert doomed(segments("predict", *first.log_dirs, *second.log_dirs, "--topic", "[dk]e*")) == {"kept"}
    second.start()
    await_retention(second, second.partition_dir("kept"))
    (stray,) = strays(second, "deleted")
    assert base_offsets(stray) == BASES

    shell, question = Shell(second), ("plan", "--free", 1, "--topic", "deleted")
    (step,), (command,) = ask_about(second, *question)["steps"], shell.printed_by(*question)
    others = {folder for log_dir in second.log_dirs for folder in log_dir.glob("*/")} - {stray}
    shell.run(command)

    assert not stray.exists()
    assert all(folder.exists() for folder in others)
    assert stated_loss(step) == list(range(60))
    assert "has changed" in shell.refusal(command)


def test_the_strays_after_a_second_format_are_the_only_copies_and_must_stay(brokers, client):
    """Last of the tests that share these brokers, as it loses their metadata."""
    first, second = brokers
    expired(client, KAFKA_4, "precious", replicas=(1,))
    second.kill()
    first.kill()
    shutil.rmtree(first.log_dirs[0] / "__cluster_metadata-0")
    for log_dir in first.log_dirs:
        (log_dir / "meta.properties").unlink()
    first.start()
    (stray,) = wait_for(lambda: strays(first, "precious"), "the folder to be set aside")

    answer = ask_about(first, "plan", "--free", "1GiB", "--topic", "precious")

    assert base_offsets(stray) == BASES
    assert (answer["steps"], [step["kind"] for step in answer["withheld"]]) == ([], ["stray-dir"])
    filled = [
        log for log_dir in first.log_dirs for log in log_dir.glob("*-stray/*.log") if log.stat().st_size
    ]
    shell = Shell(first)
    for question in (("plan", "--free", "1GiB"), ("explain",)):
        printed = shell.printed_by(*question)
        assert any("--describe --topic precious" in command for command in printed)
        for command in printed:
            if "&& rm -r" in command:  # a stray that holds nothing may go
                shell.run(command)
        assert all(log.exists() for log in filled)


def test_a_zookeeper_broker_keeps_a_partition_that_moved_away_and_a_log_dir_that_was_dropped(tmp_path):
    homes, topics = [tmp_path / "first", tmp_path / "second"], ["a", "b", "c", "d"]
    cluster = running_cluster(KAFKA_3, homes, SETTINGS, log_dirs=("kept", "dropped"), kraft=False)
    with cluster as (first, second), JavaClient(first) as client:
        for topic in topics:
            expired(client, KAFKA_3, topic, replicas=(1, 2))
        kept, dropped = second.log_dirs
        orphan, control, left, _ = sorted(topics, key=lambda topic: (dropped / f"{topic}-0").exists())
        second.stop()
        client.reassign(orphan, [1])
        release(client, orphan, control, left)
        second.settings["log.dirs"] = str(kept)
        second.start()
        await_retention(second, kept / f"{control}-0")
        (tmp_path / "topics").write_text(tools.ask(first, "kafka-topics", "--describe"))

        answer = ask_about(second, "predict", dropped, "--topic-config", tmp_path / "topics")

        assert base_offsets(kept / f"{orphan}-0") == base_offsets(dropped / f"{left}-0") == BASES
        assert not {orphan, left} & doomed(answer)
        assert {"not-a-replica", "unused-log-dir"} <= {finding["code"] for finding in answer["findings"]}
