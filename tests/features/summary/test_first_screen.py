"""A healthy cluster is silent, and nothing that a cheap check can find is hidden."""

import shlex
import subprocess
from dataclasses import replace

import pytest

from tests.features.summary.test_summary import ROOMY, flowing, kinds, notable, screen
from tests.support.captures import assert_same_answers, take
from tests.support.cli import ask, run
from tests.support.encoder import T0, batch, metadata
from tests.support.logdir import DAY, HOUR, MINUTE, SECOND, LogDir

REPARTITION = "tally-by-shop-repartition"


def codes(path, *options):
    return [finding["code"] for finding in notable(path, *ROOMY, *options)]


def paste(command):
    subprocess.run(["sh", "-c", command], check=True)


def dumped_offsets(path):
    return [row["offset"] for row in ask("dump", path, "--include-deleted")["records"]]


def test_a_blocker_is_shown_also_from_a_capture(logs, orders, tmp_path):
    (logs.path / "lost+found").mkdir()
    [found] = notable(logs.path, *ROOMY)
    assert (found["severity"], found["code"]) == ("error", "foreign-directory")
    assert "The broker will not start" in found["message"]
    assert_same_answers([logs.path], tmp_path, T0)
    [saved] = notable(take(logs.path, tmp_path / "one.capture", "--now", T0), *ROOMY)
    assert shlex.split(saved["remedy"]["command"]) == ["segments", "verify", str(logs.path)]


@pytest.mark.parametrize("running", [True, False])
def test_a_log_that_was_removed_by_hand_is_shown(cluster, running):
    copy, *_ = cluster.topic("clicks", [HOUR] * 3)
    cluster.brokers[1].running = running
    cluster.write()
    copy.segments[1].file().unlink()
    assert "orphan-index" in codes(cluster.path)


def test_what_was_not_read_is_named_with_a_command_that_finds_it(logs, orders):
    file = orders.segments[0].file()
    file.write_bytes(file.read_bytes().replace(b"old", b"odd", 1))
    answer = ask("summary", logs.path, "--now", T0)
    assert run(*shlex.split(answer["unchecked"]["command"])[1:]).exit_code == 1
    assert f"segments verify {logs.path}" in flowing(screen(logs.path))
    assert "bad-crc" in codes(logs.path, "--deep")
    assert ask("summary", logs.path, "--deep")["unchecked"] is None


def test_long_commands_push_no_kind_off_the_screen(cluster):
    for topic in ("clicks", "views", "orders"):
        for copy in cluster.topic(topic, [HOUR, HOUR], isr=[1], config={"min.insync.replicas": 2}):
            copy.log_start, copy.segments[0].state = 10, "deleted"
        cluster.commit("billing", topic, 1)
    cluster.brokers[1].partition("receipts", state="delete").segment(batch(5))
    text = screen(cluster.write(), *ROOMY)
    assert len(text.splitlines()) <= 40
    told = "receipts was deleted", "./*-delete", "is being deleted", "has lost 27", "acks=all", "out of sync"
    assert [words for words in told if words not in flowing(text)] == []


def test_one_fault_in_many_partitions_is_said_once(cluster):
    copies = cluster.topic("clicks", [HOUR], partitions=4)
    cluster.write()
    for copy in copies:
        (copy.path / "partition.metadata").unlink()
    text = flowing(screen(cluster.path, *ROOMY))
    assert text.count("This file is missing") == 1


def test_a_deleted_topic_comes_first_and_its_command_keeps_the_records(logs, orders):
    logs.partition("receipts", state="delete").segment(batch(5))
    removal = metadata.remove_topic(metadata.id_for("receipts"))
    logs.metadata += [metadata.topic("receipts"), removal]
    (logs.write() / "lost+found").mkdir()
    first = ask("summary", logs.path, "--now", T0 + 10 * SECOND)["findings"][0]
    assert first["message"].startswith("Topic receipts was deleted 10s ago.")
    assert first["message"].endswith(" in 50s. That time is assumed, and may be shorter.")
    paste(first["remedy"]["command"])
    paste(first["remedy"]["command"])
    kept = logs.path.parent.glob("logs-kept/*/receipts-0*/*.log")
    assert [file.stat().st_nlink for file in kept] == [3, 3]


@pytest.mark.parametrize("kraft", [True, False])
def test_a_replica_that_has_moved_is_no_deleted_topic(tmp_path, kraft):
    old, new = (LogDir(tmp_path / name, kraft=kraft and name == "new") for name in ("old", "new"))
    old.kraft, old.metadata = kraft, []
    old.partition("orders", state="delete").segment(batch(5))
    new.partition("orders").segment(batch(5))
    old.write()
    assert "topic-deleted" in codes(old.path)
    assert "topic-deleted" not in codes(old.path, new.write())


@pytest.mark.parametrize(
    ("topic", "age_ms", "is_told"),
    [("orders", HOUR, True), ("orders", 2 * DAY, False), (REPARTITION, HOUR, False)],
)
def test_a_cut_is_told_unless_it_is_routine(logs, known_defaults, topic, age_ms, is_told):
    partition = logs.partition(topic, config={"retention.ms": DAY}, log_start=3)
    partition.segment(batch(3, timestamp=T0 - age_ms), state="deleted")
    partition.segment(batch(2))
    found = notable(logs.write(), *ROOMY, *known_defaults)
    assert kinds(found) == [("error", "data-cut")] * is_told
    for finding in found:
        assert finding["message"].endswith("within 1m.")
        paste(finding["remedy"]["command"])
        assert dumped_offsets(logs.path.parent / "logs-kept") == [0, 1, 2]


@pytest.mark.parametrize("is_taken", [False, True])
def test_a_lowered_limit_is_to_be_set_back_while_that_saves_records(logs, known_defaults, is_taken):
    partition = logs.partition("orders", log_start=3 if is_taken else 0)
    partition.segment(batch(3, timestamp=T0 - HOUR), **({"state": "deleted"} if is_taken else {}))
    partition.segment(batch(2))
    logs.metadata = [replace(record, timestamp=T0 - DAY) for record in logs.metadata]
    logs.metadata.append(replace(metadata.topic_config("orders", "retention.ms", MINUTE), timestamp=T0))
    (cut,) = (f for f in notable(logs.write(), *ROOMY, *known_defaults) if f["code"] == "data-cut")
    assert ("Set retention.ms back now" in cut["message"]) == (not is_taken)


@pytest.mark.parametrize(("disk_size", "is_warned"), [("1TiB", False), ("1KiB", True)])
def test_files_are_not_kept_unawares_on_a_full_volume(logs, known_defaults, disk_size, is_warned):
    partition = logs.partition("orders", config={"retention.ms": DAY}, log_start=3)
    partition.segment(batch(3, timestamp=T0 - HOUR), state="deleted")
    partition.segment(batch(2))
    found = notable(logs.write(), "--disk-size", disk_size, *known_defaults)
    (cut,) = (finding for finding in found if finding["code"] == "data-cut")
    assert ("do not keep the files" in cut["message"]) == is_warned


def test_keeping_again_spares_what_was_kept_of_an_earlier_topic(logs, known_defaults, tmp_path):
    partition = logs.partition("orders", config={"retention.ms": DAY}, log_start=3)
    partition.segment(batch(3, timestamp=T0 - HOUR), state="deleted")
    partition.segment(batch(2))
    (link := tmp_path / "link").symlink_to(logs.write())
    [finding] = notable(link, *ROOMY, *known_defaults)
    paste(finding["remedy"]["command"])
    [cut] = partition.path.glob("*.log.deleted")
    records = cut.read_bytes()
    cut.unlink()
    cut.write_bytes(b"of a topic that was made again")
    paste(finding["remedy"]["command"])
    kept = logs.path.parent / "logs-kept"
    assert records in [file.read_bytes() for file in kept.rglob(cut.name)]
    assert finding["remedy"]["afterwards"].startswith(f"segments restore {kept} ")
    assert f"--topic-id {metadata.id_for('orders')} --include-deleted" in finding["remedy"]["afterwards"]


def test_a_cluster_that_was_stopped_cleanly_is_silent_and_wholly_seen(cluster):
    cluster.topic("clicks", [HOUR], isr=[], leader=-1)
    cluster.metadata.append(
        metadata.partition_change(metadata.id_for("__consumer_offsets"), 0, isr=[], leader=-1)
    )
    assert "no-leader" in codes(cluster.write()) and "under-replicated" not in codes(cluster.path)
    for logs in cluster.brokers.values():
        logs.running = False
    assert codes(cluster.write()) == []
    assert "Brokers 1, 2 and 3 were stopped cleanly." in screen(cluster.path)
    assert ask("groups", cluster.path, "--now", T0)["coverage"] == {"seen": 1, "total": 1}


@pytest.mark.parametrize(("age_ms", "is_told"), [(SECOND, False), (MINUTE, True)])
def test_a_folder_may_outlast_its_reassignment_for_a_moment(cluster, age_ms, is_told):
    cluster.topic("clicks", [HOUR])
    cluster.metadata.append(
        metadata.partition_change(metadata.id_for("clicks"), 0, replicas=[1, 2], isr=[1, 2])
    )
    assert ("not-a-replica" in codes(cluster.write(), "--now", T0 + age_ms)) == is_told


def test_too_few_replicas_in_sync_are_an_error(cluster):
    cluster.topic("clicks", [HOUR], isr=[1], config={"min.insync.replicas": 2})
    cluster.topic("views", [HOUR], isr=[1, 2], config={"min.insync.replicas": 2})
    first = notable(cluster.write(), *ROOMY)[0]
    assert first["message"].startswith("Writes with acks=all fail in clicks-0:")


@pytest.mark.parametrize(
    ("more", "expected"),
    [("", ["under-replicated"]), ("\tObservers: 2", []), ("\tAdding Replicas: 2\tRemoving Replicas: ", [])],
)
def test_a_replica_may_be_outside_the_isr_on_purpose(tmp_path, more, expected):
    logs = LogDir(tmp_path / "logs", kraft=False)
    logs.partition("orders").segment(batch())
    described = tmp_path / "topics.txt"
    described.write_text(
        "Topic: orders\tPartitionCount: 1\tReplicationFactor: 2\tConfigs: \n"
        f"\tTopic: orders\tPartition: 0\tLeader: 1\tReplicas: 1,2\tIsr: 1{more}\n"
    )
    assert codes(logs.write(), "--topic-config", described) == expected


@pytest.mark.parametrize(("age_ms", "expected"), [(SECOND, []), (3 * DAY, ["hanging-transaction"])])
def test_only_an_old_transaction_is_a_fault(logs, age_ms, expected):
    opened = batch(timestamp=T0 - age_ms, producer_id=7, transactional=True)
    logs.partition("payments").segment(opened, mtime=T0 - age_ms)
    assert codes(logs.write()) == expected


@pytest.mark.parametrize(
    ("topic", "config", "is_told"),
    [
        ("connect-configs", {}, True),
        ("_schemas", {"cleanup.policy": "compact"}, False),
        ("schema-history.shop", {"cleanup.policy": "delete"}, True),
        ("tally-counts-changelog", {}, True),
        ("tally-join-store-changelog", {"cleanup.policy": "delete"}, False),
    ],
)
def test_state_that_expires_is_an_error(logs, known_defaults, topic, config, is_told):
    logs.partition(topic, config=config).segment(batch(timestamp=T0 - 6 * DAY))
    found = notable(logs.write(), *ROOMY, *known_defaults)
    assert kinds(found) == [("error", "state-expires")] * is_told
    assert all("retention.ms=-1" in finding["remedy"]["command"] for finding in found)


@pytest.mark.parametrize(
    ("group", "age_ms", "expected"),
    [("tally", SECOND, []), ("onlooker", HOUR, []), ("tally", HOUR, ["group-lost-data"])],
)
def test_purging_is_no_loss_but_a_cut_past_a_stopped_application_is(logs, group, age_ms, expected):
    logs.partition(REPARTITION, config={"retention.ms": -1}, log_start=4).segment(batch(9))
    logs.commit(group, REPARTITION, 0, 2, timestamp=T0 - age_ms)
    assert codes(logs.write()) == expected


def test_a_plan_takes_repartition_data_first_once_it_is_read(cluster):
    cluster.topic(REPARTITION, [HOUR, MINUTE], config={"retention.ms": -1})
    cluster.topic("sales", [23 * HOUR, MINUTE], config={"retention.ms": DAY})
    for topic in (REPARTITION, "sales"):
        cluster.commit("tally", topic, 20)
    steps = ask("plan", cluster.write(), "--now", T0, "--free", "50KiB")["steps"]
    assert {step["topic"] for step in steps} == {REPARTITION}


@pytest.mark.parametrize(("isr", "age_ms", "status"), [([1, 2, 3], 0, 0), ([1, 2, 3], HOUR, 1), ([1], 0, 1)])
def test_a_follower_may_lack_the_newest_write(cluster, isr, age_ms, status):
    leader, *_ = cluster.topic("clicks", [HOUR], isr=isr)
    leader.segment(batch(timestamp=T0 - age_ms), mtime=T0 - age_ms)
    assert run("replicas", cluster.write(), "--now", T0, "--fail-on", "behind").exit_code == status


def test_a_leader_that_was_read_before_its_first_write_has_no_diverged_follower(cluster):
    """The follower has fetched in the new epoch, and has not yet written its checkpoint."""
    leader, follower = cluster.topic("clicks", [HOUR], on=[1, 2], leader_epoch=1)
    leader.leader_epochs = [(0, 0), (1, 10)]
    follower.append(batch(66, leader_epoch=1))
    assert codes(cluster.write()) == []
    assert run("replicas", cluster.path, "--now", T0, "--fail-on", "behind").exit_code == 0


def test_the_report_leads_with_the_same_findings(logs, orders):
    (logs.path / "lost+found").mkdir()
    page = run("report", logs.path, "--now", T0, "-o", "-").stdout
    assert page.index("error: foreign-directory") < page.index("<h2>Retention</h2>")


def test_offsets_are_set_only_for_a_topic_that_was_named(cluster):
    for topic in ("audit", "clicks"):
        cluster.topic(topic, [HOUR])
    asked = "groups", cluster.write(), "--now", T0, "--group", "tracker"
    assert "--execute" not in run(*asked).stdout
    assert "--topic clicks:0" in run(*asked, "--topic", "clicks").stdout
