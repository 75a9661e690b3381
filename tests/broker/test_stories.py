"""Hold `explain --key` against what real producers sent, and what real consumers got."""

import pytest

from tests.broker.cluster import running_cluster
from tests.broker.jars import KAFKA_4
from tests.broker.java_client import JavaClient
from tests.broker.messages import Message, Topic, numbered, segment_bytes
from tests.broker.shell import Shell
from tests.broker.waiting import wait_for
from tests.support.product import segments

COMMITTED = {"isolation.level": "read_committed"}
ADDRESS = b"ada@example.org"


@pytest.fixture(scope="module")
def brokers(tmp_path_factory):
    homes = [tmp_path_factory.mktemp(f"story-{number}") for number in (1, 2)]
    with running_cluster(KAFKA_4, homes) as brokers:
        yield brokers


@pytest.fixture(scope="module")
def client(brokers):
    with JavaClient(*brokers) as client:
        yield client


def explain(brokers, *options):
    for broker in brokers:
        broker.await_checkpoint("replication-offset-checkpoint")
    return segments("explain", *(path for broker in brokers for path in broker.log_dirs), *options)


def test_a_story_is_what_the_clients_saw(brokers, client):
    client.create_topics(Topic("pay", replicas=(1, 2)))
    payment = [Message(b"pay-7", b"38")]
    client.produce("pay", numbered(2))
    sent = {client.produce("pay", payment, codec="zstd")[0]: (None, None)}
    for name, outcome in (("till-1", "committed"), ("till-2", "aborted")):
        transaction = client.begin(name)
        sent[transaction.produce("pay", payment)[0]] = outcome, name
        transaction.commit() if outcome == "committed" else transaction.abort()
        client.await_markers("pay")
    client.produce("pay", numbered(1))
    got = {group: client.consume(group, "pay", 1, config=COMMITTED) for group in ("all", "slow", "reset")}
    got["slow"] += client.consume("slow", "pay", 2, config=COMMITTED)
    got["all"] += client.consume("all", "pay", config=COMMITTED)
    client.commit("reset", "pay", client.offsets_of("pay").end)
    sent[client.begin("till-3").produce("pay", payment)[0]] = "open", "till-3"

    rows = explain(brokers, "--key", "pay-7")["records"]
    assert [(row["offset"], row["broker_id"]) for row in rows] == [(at, on) for at in sent for on in (1, 2)]
    assert {row["offset"]: (row["transaction"], row["transactional_id"]) for row in rows} == sent
    for row in rows:
        statuses = {each["group"]: each["status"] for each in row["groups"]}
        assert statuses["reset"] == ("unread" if row["transaction"] == "open" else "skipped")
        for group, records in got.items():
            was_delivered = row["offset"] in {record["offset"] for record in records}
            assert was_delivered == (statuses[group] == "read" and row["transaction"] != "aborted")


def test_the_advice_takes_a_text_off_every_disk(brokers, client):
    config = segment_bytes(KAFKA_4, 1024) | {"file.delete.delay.ms": 0}
    client.create_topics(Topic("mail", config, replicas=(1, 2)))
    client.produce("mail", [Message(None, b"to " + ADDRESS), *numbered(9)])
    for _ in range(2):
        client.produce("mail", numbered(10))
    question = "--topic", "mail", "--grep", ADDRESS.decode()
    [erasure] = explain(brokers, *question)["erasures"]
    Shell(brokers[0]).run(erasure["command"])
    assert client.offsets_of("mail").start == erasure["advice"]["loss"]["end_offset"] == 10

    def is_on_disk():
        folders = (path / "mail-0" for broker in brokers for path in broker.log_dirs)
        return any(file for folder in folders for file in folder.glob(f"{0:020}.log*"))

    wait_for(lambda: not is_on_disk(), "the removal of the first segment")
    answer = explain(brokers, *question, "--fail-on", "found")
    assert (answer["records"], [event["end_offset"] for event in answer["deleted"]]) == ([], [10])
