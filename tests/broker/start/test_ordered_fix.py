"""A broker that will not start beside a healthy one, and a controller that has lost its disk."""

import shutil

import pytest

from tests.broker.cluster import running_cluster
from tests.broker.jars import KAFKA_4
from tests.broker.java_client import JavaClient
from tests.broker.messages import Topic, numbered
from tests.broker.shell import Shell
from tests.broker.start.lab import verify
from tests.broker.waiting import wait_for
from tests.support.damage import garble, zero_from


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    home = tmp_path_factory.mktemp("pair")
    with running_cluster(KAFKA_4, [home / "one", home / "two"]) as brokers:
        with JavaClient(*brokers) as client:
            client.create_topics(Topic("orders", replicas=(1, 2)))
            for first in range(0, 30, 3):
                client.produce("orders", numbered(3, first=first))
        yield brokers


def only_command(*args):
    answer = verify(*args)
    ((moving, starting),) = [fix["steps"] for fix in answer["fixes"]]
    assert (answer["will_start"], starting["text"]) == (False, "Start the broker.")
    return moving["command"]


def test_one_command_gets_the_broker_back_and_runs_neither_late_nor_twice(pair):
    healthy, dead = pair
    (log_dir,), shell = dead.log_dirs, Shell(healthy)
    dead.stop()
    (log,) = dead.partition_dir("orders").glob("*.log")
    written = log.read_bytes()
    zero_from(log, 8)
    (log_dir / "backup").mkdir()
    garble(log_dir / "replication-offset-checkpoint")
    garble(log_dir / "__cluster_metadata-0/quorum-state")
    question = *healthy.log_dirs, log_dir, "--broker-config", dead.properties

    late = only_command(*question)
    dead.launch()
    wait_for(lambda: not dead.alive, "the broker to give up")
    assert "since it was read" in shell.refusal(late)

    command = only_command(*question)
    shell.run(command)
    shell.refusal(command)
    dead.start()
    wait_for(lambda: log.exists() and log.read_bytes() == written, "the replica to be copied again")
    shell.refusal(command)
    assert len(list(dead.home.glob("*.moved-out/*/orders-0/*.log"))) == 1


def test_a_broker_cannot_follow_a_controller_that_was_formatted_again(pair):
    controller, broker = pair
    controller.restart()  # its epoch is now above that of a new cluster
    epochs = broker.log_dirs[0] / "__cluster_metadata-0/leader-epoch-checkpoint"
    wait_for(lambda: len(epochs.read_text().splitlines()) > 3, "the broker to hear of the new epoch")
    broker.stop()
    controller.kill()
    shutil.rmtree(controller.log_dirs[0])
    controller.start()
    answer = verify(*controller.log_dirs, *broker.log_dirs)
    assert [blocker["code"] for blocker in answer["blockers"]] == ["metadata-reset"]

    broker.settings["initial.broker.registration.timeout.ms"] = 5000
    broker.settings["server.max.startup.time.ms"] = 10_000
    starts = broker.log.text().count("Kafka Server started")
    broker.launch()
    wait_for(lambda: not broker.alive, "the broker to give up")
    assert broker.log.text().count("Kafka Server started") == starts
