"""What a plan does about a broker whose short retention is in no file of its log dir."""

import subprocess

import pytest

from tests.broker.checkpoints import checkpointed
from tests.broker.cluster import running_cluster
from tests.broker.jars import KAFKA_4
from tests.broker.java_client import JavaClient
from tests.broker.messages import Topic, any_timestamp, numbered
from tests.broker.shell import Shell
from tests.broker.waiting import now_ms, wait_for
from tests.support.logdir import DAY
from tests.support.product import segments


@pytest.fixture(scope="module")
def brokers(tmp_path_factory):
    homes = [tmp_path_factory.mktemp("assumed") for _ in range(2)]
    with running_cluster(KAFKA_4, homes, node_settings={2: {"log.retention.hours": 1}}) as brokers:
        yield brokers


@pytest.fixture(scope="module")
def client(brokers):
    with JavaClient(*brokers) as client:
        yield client


def fill(brokers, client, name, settings):
    """Thirty records of three days ago, on broker 1."""
    client.create_topics(Topic(name, any_timestamp(KAFKA_4) | settings))
    client.produce(name, numbered(30, now_ms() - 3 * DAY, 0, size=1000))
    folder = brokers[0].partition_dir(name)
    wait_for(lambda: checkpointed(folder, "replication-offset-checkpoint") == 30, "the high watermark")


def plan(brokers, name, *options):
    wishes = "--free", 1, "--topic", name, "--broker", 1, "--disk-size", "1GiB", "--keep", "7d"
    return segments("plan", *(broker.log_dirs[0] for broker in brokers), *wishes, *options)


def test_the_move_that_would_lose_the_records_is_not_printed(brokers, client):
    fill(brokers, client, "inheriting", {})
    first, second = (("--broker-config", broker.properties) for broker in brokers)

    for options in (), first, (*first, *second):
        answer = plan(brokers, "inheriting", *options)
        is_in_doubt = "move-withheld" in [finding["code"] for finding in answer["findings"]]
        assert (answer["commands"], is_in_doubt) == ([], len(options) < 4)

    client.reassign("inheriting", [2])
    wait_for(lambda: client.offsets_of("inheriting").start == 30, "such a move to lose the records")


def test_a_topic_with_its_own_retention_is_moved_and_keeps_every_record(brokers, client):
    own = {"cleanup.policy": "delete", "retention.ms": 30 * DAY, "retention.bytes": -1}
    fill(brokers, client, "pinned", own)

    (command,) = plan(brokers, "pinned")["commands"]
    Shell(brokers[0]).run(command["advice"]["command"])
    wait_for(lambda: client.topics()["pinned"]["partitions"][0]["isr"] == [2], "the move")
    brokers[1].await_whole_check()

    assert len(client.consume("checker", "pinned", commit=False)) == 30


def test_only_the_brokers_own_log_dir_has_a_volume(brokers, tmp_path):
    (log_dir,) = brokers[0].log_dirs
    subprocess.run(["cp", "-a", log_dir, tmp_path / "copy"], check=False)  # a checkpoint may be replaced
    assert [len(segments("summary", path)["volumes"]) for path in (log_dir, tmp_path / "copy")] == [1, 0]
