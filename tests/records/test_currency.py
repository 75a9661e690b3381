"""The export of a deleted topic is complete only on evidence that a copy was in sync."""

import pytest

from tests.support.cli import run
from tests.support.encoder import batch, batch_of, metadata
from tests.support.exports import export
from tests.support.logdir import LogDir, Segment

ID = metadata.id_for("t")
CANNOT_TELL = "The files cannot tell whether a copy of t-0 was in sync"


def deleted_on(root, number, *, isr=(1,), registered=(1, 2), is_forgotten=False, kraft=True):
    logs = LogDir(root / f"in/broker-{number}", broker_id=number, kraft=kraft)
    logs.partition("t", state="delete").segment(batch(5))
    if kraft:
        brokers = [metadata.broker_start(each) for each in registered]
        life = [metadata.topic("t"), metadata.partition(ID, 0, replicas=registered, isr=isr)]
        logs.past = [*brokers, *life, metadata.remove_topic(ID)]
        logs.metadata = [*brokers, *[metadata.no_op()] * 3] if is_forgotten else logs.past
    if is_forgotten:
        logs.snapshot_metadata()
    logs.write()
    return logs


def doubts(root, *options):
    result = run("export", root / "in", "--include-deleted", "-o", root / "out", *options)
    manifest = export(root / "in", root / "out", "--include-deleted", *options, exit_code=result.exit_code)
    [partition] = manifest["partitions"]
    assert manifest["complete"] == (result.exit_code == 0) == (not partition["doubts"])
    assert ("Records may be missing" in " ".join(result.stdout.split())) == bool(partition["doubts"])
    return " ".join(partition["doubts"])


@pytest.mark.parametrize("is_below_a_snapshot", [False, True])
@pytest.mark.parametrize(("number", "is_behind"), [(1, False), (2, True)])
def test_the_metadata_log_tells_who_was_in_sync(tmp_path, number, is_behind, is_below_a_snapshot):
    logs = deleted_on(tmp_path, number, is_forgotten=is_below_a_snapshot)
    if is_below_a_snapshot:
        records = [batch_of(record).shifted(offset) for offset, record in enumerate(logs.past)]
        Segment(logs.path / "__cluster_metadata-0", 0, records).write()
    assert (
        doubts(tmp_path).startswith("When its topic was deleted, t-0 was in sync only on broker 1.")
        == is_behind
    )
    assert bool(doubts(tmp_path)) == is_behind


def test_once_the_isr_is_forgotten_it_takes_the_copy_of_every_broker(tmp_path):
    deleted_on(tmp_path, 2, is_forgotten=True)
    assert CANNOT_TELL in doubts(tmp_path) and "Give the copies of broker 1" in doubts(tmp_path)
    deleted_on(tmp_path, 1, is_forgotten=True)
    assert not doubts(tmp_path)


def test_a_sole_broker_was_in_sync(tmp_path):
    deleted_on(tmp_path, 1, registered=(1,), is_forgotten=True)
    assert not doubts(tmp_path)


@pytest.mark.parametrize(
    ("topic_id", "isr", "doubt"),
    [
        (ID, "1,2", ""),
        (ID, "1", "When its topic was deleted"),
        (metadata.id_for("later"), "1,2", CANNOT_TELL),
    ],
)
def test_under_zookeeper_only_a_listing_of_that_topic_tells(tmp_path, topic_id, isr, doubt):
    deleted_on(tmp_path, 2, kraft=False)
    assert CANNOT_TELL in doubts(tmp_path) and "--topic-config" in doubts(tmp_path)
    (listing := tmp_path / "topics.txt").write_text(
        f"Topic: t\tTopicId: {topic_id}\tPartitionCount: 1\tReplicationFactor: 2\tConfigs: \n"
        f"\tTopic: t\tPartition: 0\tLeader: 1\tReplicas: 1,2\tIsr: {isr}\n"
    )
    found = doubts(tmp_path, "--topic-config", listing)
    assert found.startswith(doubt) and bool(found) == bool(doubt)


def under_zookeeper(root, numbers, *, running):
    logs = LogDir(root / "in/broker-2", broker_id=2, kraft=False, running=running)
    logs.partition("t").segment(batch(5))
    for number in numbers:
        logs.partition("other", number).segment(batch(1))
    logs.write()


@pytest.mark.parametrize(("numbers", "running"), [((0, 1), False), ((0, 1), True), ((0, 2), True)])
def test_a_copy_that_nothing_vouches_for_is_exported_with_that_said(tmp_path, numbers, running):
    under_zookeeper(tmp_path, numbers, running=running)
    result = run("export", tmp_path / "in", "--topic", "t", "-o", tmp_path / "out")
    verdict = " ".join(result.stdout.partition("\n\n")[0].split())
    assert result.exit_code == 0 and verdict.endswith("a broker that was not given may have later records.")
    manifest = export(tmp_path / "in", tmp_path / "out", "--topic", "t")
    assert manifest["complete"] and "leaders-unseen" in [each["code"] for each in manifest["findings"]]


def test_a_stopped_broker_of_a_larger_cluster_may_be_behind_until_a_listing_tells(tmp_path):
    under_zookeeper(tmp_path, (0, 2), running=False)
    assert doubts(tmp_path, "--topic", "t").startswith("No running broker's copy of t-0 was given")
    (listing := tmp_path / "topics.txt").write_text(
        "Topic: t\tPartitionCount: 1\tReplicationFactor: 2\tConfigs: \n"
        "\tTopic: t\tPartition: 0\tLeader: 1\tReplicas: 1,2\tIsr: 1,2\n"
    )
    assert not doubts(tmp_path, "--topic", "t", "--topic-config", listing)


def test_a_doubt_about_many_partitions_is_said_once(tmp_path):
    logs = LogDir(tmp_path / "in", kraft=False)
    for number in range(3):
        logs.partition("t", number, state="delete").segment(batch(5))
    said = " ".join(run("export", logs.write(), "--include-deleted", "-o", tmp_path / "out").stderr.split())
    assert said.count("The files cannot tell") == 1 and "The same goes for t-1 and t-2." in said
