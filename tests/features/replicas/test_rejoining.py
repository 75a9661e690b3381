"""What a rejoin drops. tests/broker/replication holds the same rules against real brokers."""

import json
import subprocess
import tarfile

import pytest

from tests.support.cli import ask, run
from tests.support.encoder import T0, Record, batch, batch_of, metadata
from tests.support.logdir import LogDir, set_mtime

T = metadata.id_for("t")


def broker(tmp_path, number, epochs, *, isr=(1,), **options):
    """`epochs` holds the epoch of each batch of five records. A record's time is T0 plus its offset."""
    logs = LogDir(tmp_path / f"broker-{number}", broker_id=number)
    entries = [(epoch, 5 * epochs.index(epoch)) for epoch in dict.fromkeys(epochs)]
    partition = logs.partition("t", **{"leader_epochs": entries} | options)
    for index, epoch in enumerate(epochs):
        records = (Record(None, b"epoch %d" % epoch, T0 + 5 * index + delta) for delta in range(5))
        partition.append(batch_of(*records, leader_epoch=epoch))
    assignment = metadata.partition(T, 0, replicas=[1, 2], isr=isr, leader_epoch=9)
    logs.metadata = [metadata.topic("t"), assignment]
    return logs


def compare(*brokers, options=()):
    (row,) = ask("replicas", *(logs.write() for logs in brokers), "--now", T0, *options)["partitions"]
    return row, row["copies"][1]


def test_a_leader_whose_last_segment_is_ruined_still_shows_what_a_follower_drops(tmp_path):
    leader, follower = broker(tmp_path, 1, [0, 1, 1]), broker(tmp_path, 2, [0, 0, 0])
    leader.partitions[0].segment(tail=b"not what Kafka wrote" * 9)
    row, copy = compare(leader, follower)
    assert (row["best_broker_id"], row["diverges_at_offset"], copy["would_lose"]) == (1, 5, 10)
    assert row["unseen_brokers"] == []


@pytest.mark.parametrize(
    ("leader", "follower", "status", "diverges_at", "would_lose"),
    [
        ([0, 0, 1], [0, 0, 1], "same", None, 0),
        ([0, 0, 1], [0], "behind", None, 0),
        ([0, 1, 1], [0, 0, 0], "diverged", 5, 10),
        ([0], [0, 0], "diverged", 5, 5),
        ([0, 2, 2], [0, 0, 1, 3], "diverged", 5, 15),
        ([1, 3, 3], [0, 2], "diverged", 0, 10),
    ],
    ids=["same", "behind", "one-cut", "leader-wrote-nothing", "several-cuts", "no-shared-epoch"],
)
def test_where_a_follower_is_cut(tmp_path, leader, follower, status, diverges_at, would_lose):
    row, copy = compare(broker(tmp_path, 1, leader), broker(tmp_path, 2, follower))
    assert (row["status"], row["diverges_at_offset"], row["best_broker_id"]) == (status, diverges_at, 1)
    assert (copy["would_lose"], copy["would_lose_records"]) == (would_lose, would_lose)


def test_a_follower_behind_the_log_start_drops_the_records_from_its_own_start(tmp_path):
    leader = broker(tmp_path, 1, [0, 0, 0], log_start=12, leader_epochs=[(0, 12)])
    row, copy = compare(leader, broker(tmp_path, 2, [0, 0], log_start=3, leader_epochs=[(0, 3)]))
    assert (row["status"], copy["restarts_at_offset"]) == ("behind", 12)
    assert (copy["would_lose"], copy["would_lose_records"]) == (7, 7)
    assert (copy["would_lose_from_ms"], copy["would_lose_to_ms"]) == (T0 + 3, T0 + 9)


def test_a_cut_inside_a_batch_leaves_the_follower_behind_the_log_start(tmp_path):
    leader = broker(tmp_path, 1, [0, 1], log_start=7, leader_epochs=[(1, 7)])
    row, copy = compare(leader, broker(tmp_path, 2, [0, 0]))
    assert (row["diverges_at_offset"], copy["restarts_at_offset"], copy["would_lose"]) == (7, 7, 10)


def test_an_empty_follower_beyond_the_leaders_end_loses_nothing(tmp_path):
    follower = broker(tmp_path, 2, [])
    follower.partitions[0].segment(base_offset=20)
    row, copy = compare(broker(tmp_path, 1, [0]), follower)
    assert (row["diverges_at_offset"], copy["would_lose"]) == (None, 0)


@pytest.mark.parametrize(
    ("leader_epochs", "follower_epochs"),
    [([(0, 0)], [(0, 0), (1, 5)]), ([(0, 0), (1, 5)], [(0, 0)])],
    ids=["leader", "follower"],
)
def test_a_checkpoint_that_was_read_before_its_log_is_no_divergence(tmp_path, leader_epochs, follower_epochs):
    leader = broker(tmp_path, 1, [0, 1, 1], isr=(1, 2), leader_epochs=leader_epochs)
    row, _ = compare(leader, broker(tmp_path, 2, [0, 1], isr=(1, 2), leader_epochs=follower_epochs))
    assert row["status"] == "behind"


@pytest.mark.parametrize("leader_epochs", [[(0, 0)], [(0, 0), (9, 15)]], ids=["at-once", "checkpoint-later"])
def test_a_follower_that_was_read_after_its_leader_is_the_best_copy(tmp_path, leader_epochs):
    leader = broker(tmp_path, 1, [0], isr=(1, 2), leader_epochs=leader_epochs)
    row, _ = compare(leader, broker(tmp_path, 2, [0, 0], isr=(1, 2)))
    assert (row["status"], row["best_broker_id"]) == ("behind", 2)


def test_only_deep_sees_other_records_under_the_same_epochs(tmp_path):
    brokers = broker(tmp_path, 1, [0, 0]), broker(tmp_path, 2, [0])
    brokers[1].partitions[0].append(batch(5, value=b"other"))
    assert compare(*brokers)[0]["status"] == "same"
    row, copy = compare(*brokers, options=["--deep"])
    assert (row["diverges_at_offset"], copy["would_lose"]) == (5, 0)


@pytest.mark.parametrize("is_archive", [False, True], ids=["folder", "archive"])
def test_verify_prints_a_command_that_saves_only_the_dropped_records(tmp_path, is_archive):
    path = tmp_path / "cluster"
    follower = broker(path, 2, [0, 0, 0], high_watermark=5)
    follower.partitions[0].segment(batch(5, value=b"cut earlier"), base_offset=10, state="deleted")
    for logs in (broker(path, 1, [0, 1, 1]), follower):
        logs.write()
    if is_archive:
        with tarfile.open(tmp_path / "cluster.tar", "w") as archive:
            archive.add(path, "cluster")
        path = tmp_path / "cluster.tar"

    (finding,) = (f for f in ask("verify", path)["findings"] if f["code"] == "rejoin-truncates")
    subprocess.run(["bash", "-c", finding["remedy"]["command"]], cwd=tmp_path, check=True)
    (file,) = tmp_path.glob("*.jsonl")
    saved = map(json.loads, file.read_text().splitlines())

    assert finding["broker_id"] == 2
    assert [(row["offset"], row["value"]) for row in saved] == [(n, "epoch 0") for n in range(5, 15)]
    assert "1 replica would drop records on rejoining" in " ".join(run("verify", path).stdout.split())


def test_dump_refuses_a_broker_that_was_not_read(tmp_path):
    result = run("dump", broker(tmp_path, 1, [0]).write(), "--broker", 7)
    assert result.exit_code == 2
    assert "no log dir of broker 7" in result.stderr


@pytest.mark.parametrize(("topic", "is_warned"), [("app-counts-repartition", False), ("orders", True)])
def test_what_streams_purged_while_a_replica_was_away_is_no_loss(tmp_path, topic, is_warned):
    brokers = [LogDir(tmp_path / f"broker-{number}", broker_id=number) for number in (1, 2)]
    for logs, start in zip(brokers, (20, 0), strict=True):
        logs.partition(topic, leader_epochs=[(0, start)]).segment(batch(5), base_offset=start)
        assignment = metadata.partition(metadata.id_for(topic), 0, replicas=[1, 2], isr=[1])
        logs.metadata = [metadata.topic(topic), assignment]
    answer = ask("replicas", *(logs.write() for logs in brokers), "--now", T0)
    assert answer["partitions"][0]["copies"][1]["restarts_at_offset"] == 20
    assert ("rejoin-truncates" in [finding["code"] for finding in answer["findings"]]) == is_warned


@pytest.mark.parametrize(
    ("running", "committed", "stopped_ms", "severity"),
    [
        (False, 5, 1000, "info"),
        (False, 10, 1000, "error"),
        (True, 5, 1000, "error"),
        (False, 5, 600_000, "error"),
    ],
)
def test_a_write_that_a_clean_stop_cut_short_is_no_alarm(tmp_path, running, committed, stopped_ms, severity):
    leader, former = broker(tmp_path, 1, [0, 1]), broker(tmp_path, 2, [0, 0], high_watermark=committed)
    former.running, former.written_at = running, T0 + stopped_ms
    findings = ask("summary", leader.write(), former.write(), "--now", T0 + stopped_ms)["findings"]
    assert [f["severity"] for f in findings if f["code"] == "rejoin-truncates"] == [severity]


@pytest.mark.parametrize(
    ("is_locked", "committed", "age_ms", "is_alarm"),
    [(True, 4, 1000, False), (False, 4, 1000, True), (True, 10, 1000, True), (True, 4, 60_000, True)],
)
def test_a_write_that_an_election_cut_short(tmp_path, monkeypatch, is_locked, committed, age_ms, is_alarm):
    monkeypatch.setattr("logparse.sources.local.LocalDisk.is_locked", lambda *_: is_locked)
    leader, former = broker(tmp_path, 1, [0, 1]), broker(tmp_path, 2, [0, 0], high_watermark=committed)
    for logs in leader, former:
        logs.kraft, logs.running, logs.written_at = False, True, T0 + age_ms
    inputs = leader.write(), former.write(), "--now", T0 + age_ms
    found = [f["severity"] for f in ask("summary", *inputs)["findings"] if f["code"] == "rejoin-truncates"]
    assert found == ["error" if is_alarm else "info"]
    assert run("replicas", *inputs, "--fail-on", "diverged").exit_code == is_alarm


@pytest.mark.parametrize(("packed_ms", "severity"), [(2000, "info"), (600_000, "error")])
def test_an_archive_of_that_moment_is_no_alarm_unless_the_broker_may_have_crashed(
    tmp_path, packed_ms, severity
):
    leader, former = broker(tmp_path, 1, [0, 1]), broker(tmp_path, 2, [0, 0], high_watermark=4)
    with tarfile.open(archive := tmp_path / "both.tar", "w") as packed:
        for logs in leader, former:
            logs.kraft, logs.running, logs.written_at = False, True, T0 + 1000
            set_mtime(logs.write(), T0 + 1000)
            packed.add(logs.path, logs.path.name)
    set_mtime(archive, T0 + packed_ms)
    findings = ask("summary", archive, "--now", T0 + 2000)["findings"]
    assert [f["severity"] for f in findings if f["code"] == "rejoin-truncates"] == [severity]
