"""`explain --key`, `--grep` and `--header`. The dates follow from Kafka's default intervals."""

import json

import pytest

from tests.support.captures import take
from tests.support.cli import ask, run
from tests.support.cluster import Cluster
from tests.support.encoder import T0, AbortedTxn, batch, batch_of, marker, metadata, offsets
from tests.support.logdir import DAY, HOUR, MINUTE, SECOND
from tests.support.registry import add_schemas_topic, registered

KEY = b"pay-7"
BY_KEY = "--key", "pay-7"
COMPACT = {"cleanup.policy": "compact"}


def search(path, *options, exit_code=0):
    return ask("explain", path, "--now", T0, *options, exit_code=exit_code)


def column(answer, *names):
    return [tuple(row[name] for name in names) for row in answer["records"]]


def screen(path, *options):
    result = run("explain", path, "--now", T0, *options)
    return " ".join((result.stdout + result.stderr).split())


def status(path, *options):
    return run("explain", path, "--now", T0, *options).exit_code


def in_transaction(producer_id, **fields):
    return batch(key=KEY, producer_id=producer_id, transactional=True, **fields)


def test_each_transaction_has_its_outcome(logs):
    partition = logs.partition("pay")
    partition.segment(batch(key=KEY), in_transaction(1), in_transaction(2), in_transaction(3))
    partition.segment(marker(2, commit=False), marker(1), in_transaction(1))
    outcomes = [(0, None), (1, "committed"), (2, "aborted"), (3, "open"), (6, "open")]
    assert column(search(logs.write(), *BY_KEY), "offset", "transaction") == outcomes
    assert column(search(logs.path, "--offset", 2), "producer_id", "transaction") == [(2, "aborted")]
    assert column(search(logs.path, "--offset", 4), "state") == [("marker",)]
    assert "1 was aborted" in screen(logs.path, *BY_KEY)


def test_a_deleted_file_takes_its_outcome_from_the_log_after_it(logs):
    partition = logs.partition("pay")
    partition.segment(in_transaction(1), state="deleted")
    partition.segment(marker(1, commit=False))
    logs.partition("old", state="delete").segment(in_transaction(1))
    found = column(search(logs.write(), *BY_KEY), "state", "transaction")
    assert found == [("set-aside", "unknown"), ("deleted", "aborted")]


def test_a_marker_in_a_segment_that_is_gone_is_not_guessed(logs):
    partition = logs.partition("pay")
    partition.segment(in_transaction(1), state="deleted")
    partition.segment(batch(producer_id=1, transactional=True), marker(1), base_offset=10)
    assert column(search(logs.write(), *BY_KEY), "transaction") == [("unknown",)]


def test_only_a_record_that_counts_replaces_another(logs):
    partition = logs.partition("pay", config=COMPACT)
    aborted = in_transaction(1), marker(1, commit=False)
    partition.segment(batch(key=KEY, value=b"ada"), *aborted, aborted=[AbortedTxn(1, 1, 2, 3)])
    partition.segment(batch(key=KEY, value=None, timestamp=T0 + 1), in_transaction(2))
    [first] = search(logs.write(), "--grep", "ada")["records"]
    assert first["replaced_by"] == {"offset": 3, "timestamp_ms": T0 + 1, "tombstone": True}
    assert column(search(logs.path, "--offset", 3), "replaced_by") == [(None,)]


def test_the_three_views_give_one_date(logs):
    partition = logs.partition("pay", config=COMPACT)
    partition.segment(batch(key=KEY), batch(key=KEY))
    partition.segment(batch(key=b"other"))
    expected = "cleaning", T0 + 15 * SECOND + MINUTE
    for options in (BY_KEY, ("--offset", 0)):
        assert column(search(logs.write(), *options), "cause", "removed_by_ms")[0] == expected
    copy = ask("compaction", logs.path, "--now", T0, *BY_KEY)["copies"][0]
    assert (copy["cause"], copy["removed_by_ms"]) == expected


def test_what_each_group_did(logs):
    partition = logs.partition("pay", log_start=2)
    partition.segment(batch(), batch(key=KEY), batch(), batch(key=KEY), batch())
    for group, commits in {"reader": [0, 2, 5], "slow": [3], "late": [0]}.items():
        for number, offset in enumerate(commits):
            logs.commit(group, "pay", 0, offset, timestamp=T0 - HOUR + number)
    logs.commit("reset", "pay", 0, 2, timestamp=T0 - HOUR)
    logs.offsets_partition("reset").append(batch_of(offsets.classic_group("reset")))
    logs.commit("reset", "pay", 0, 5, timestamp=T0 - MINUTE)
    deleted, live = (
        {each["group"]: (each["status"], each["at_ms"]) for each in row["groups"]}
        for row in search(logs.write(), *BY_KEY)["records"]
    )
    assert (deleted["late"], deleted["reader"]) == (("lost", T0), ("read", T0 - HOUR + 1))
    assert live == {
        "late": ("unread", None),
        "reader": ("read", T0 - HOUR + 2),
        "reset": ("skipped", T0 - MINUTE),
        "slow": ("unread", None),
    }
    assert "slow is past it, but no commit shows" in screen(logs.path, *BY_KEY)


def test_a_record_that_is_gone_still_has_its_groups(logs):
    logs.partition("pay").segment(batch(), base_offset=10)
    logs.commit("late", "pay", 0, 3)
    [row] = search(logs.write(), "--offset", 5)["records"]
    assert (row["state"], [each["status"] for each in row["groups"]]) == ("gone", ["lost"])
    assert "late lost it unread" in screen(logs.path, "--offset", 5)


def test_the_brokers_log_dates_a_loss(logs, tmp_path):
    logs.partition("pay").segment(batch(), base_offset=10)
    logs.commit("late", "pay", 0, 3, timestamp=T0 - HOUR)
    logs.commit("late", "pay", 0, 10, timestamp=T0 - 50 * SECOND)
    start = "[2023-11-14T22:12:20Z] INFO [Log partition=pay-0, dir=/d]"
    (tmp_path / "server.log").write_text(
        f"{start} Incremented log start offset to 10 due to segment deletion\n"
        f"{start} Deleting segment LogSegment(baseOffset=2, size=9) due to retention size 1 breach\n"
    )
    [row] = search(logs.write(), "--offset", 5, "--broker-log", tmp_path / "server.log")["records"]
    assert [(each["status"], each["at_ms"]) for each in row["groups"]] == [("lost", T0 - MINUTE)]


def test_replicas_share_a_story_and_a_diverged_record_has_its_own(tmp_path):
    cluster = Cluster(tmp_path)
    *sound, stale = cluster.topic("pay", [], isr=[1, 2], leader_epoch=1)
    for copy in sound:
        copy.segment(batch(key=KEY), batch(key=b"other", leader_epoch=1))
        copy.leader_epochs = [(0, 0), (1, 1)]
    stale.segment(batch(key=KEY), batch(key=KEY))
    cluster.commit("billing", "pay", 2)
    answer = search(cluster.write(), *BY_KEY)
    copies = [(0, 1, False), (0, 2, False), (0, 3, False), (1, 3, True)]
    assert column(answer, "offset", "broker_id", "diverged") == copies
    assert [len(row["groups"]) for row in answer["records"]] == [1, 1, 1, 0]
    for options in (BY_KEY, ("--offset", 0)):
        assert screen(cluster.path, *options).count("pay-0@1,2,3") == 1
    assert "dropped when the replica rejoins" in screen(cluster.path, *BY_KEY)

    one = cluster.brokers[1].path
    assert "does not show that there is none" in screen(one, "--key", "nobody")
    assert [status(one, "--key", "nobody", "--fail-on", each) for each in ("found", "partial")] == [0, 1]


def test_a_text_is_found_wherever_a_record_holds_it(logs):
    text = b"ada@example.org"
    logs.partition("mail").segment(
        batch(value=b"to " + text, codec="zstd"),
        batch(key=text, timestamp=T0 - DAY),
        batch(headers=[("to", text)]),
        batch(),
    )
    logs.write()
    assert column(search(logs.path, "--grep", text.decode()), "offset") == [(0,), (1,), (2,)]
    assert column(search(logs.path, "--grep", "ada@", "--until", T0 - 1), "offset") == [(1,)]
    assert column(search(logs.path, "--header", "to"), "offset") == [(2,)]
    assert "Only whole keys were compared" in screen(logs.path, "--key", "ada")


def test_a_text_is_found_in_what_a_schema_decodes(logs):
    logs.partition("pay").segment(batch(value=b"\0\0\0\0\1\xce\x49"))  # 4711, in Avro
    assert status(logs.write(), "--grep", "4711", "--fail-on", "found") == 3
    add_schemas_topic(logs, registered(1, "pay-value", "long"))
    assert column(search(logs.write(), "--grep", "4711"), "offset") == [(0,)]


def test_no_all_clear_unless_all_was_searched(logs):
    segment = logs.partition("mail").segment(batch(value=b"ada"), batch())
    logs.write()
    assert [status(logs.path, "--grep", text, "--fail-on", "found") for text in ("ada", "bob")] == [1, 0]
    assert "is in the files that were searched" in screen(logs.path, "--grep", "bob")
    segment.file().write_bytes(segment.file().read_bytes()[:-1] + b"\xff")
    assert status(logs.path, "--grep", "bob", "--fail-on", "found") == 3
    assert "does not show that there is none" in screen(logs.path, "--grep", "bob")


def test_no_match_names_what_was_deleted_in_that_time(logs):
    partition = logs.partition("pay", config={"retention.ms": HOUR})
    partition.segment(batch(timestamp=T0 - 30 * MINUTE), base_offset=50)
    [event] = search(logs.write(), *BY_KEY, "--since", T0 - DAY)["deleted"]
    assert (event["kind"], event["end_offset"]) == ("segment-deleted", 50)
    assert "deleted offsets 0 to 49 of pay-0" in screen(logs.path, *BY_KEY)
    assert search(logs.path, *BY_KEY, "--since", T0 - MINUTE)["deleted"] == []


def test_a_cut_reaches_the_end_of_the_segment_on_every_replica(tmp_path):
    cluster = Cluster(tmp_path, (1, 2))
    leader, follower = cluster.topic("pay", [])
    for copy, first, second in ((leader, 1, 4), (follower, 3, 2)):
        copy.segment(batch(key=KEY), batch(first))
        copy.segment(batch(second))
    cluster.commit("billing", "pay", 1)
    [erasure] = search(cluster.write(), *BY_KEY)["erasures"]
    loss = erasure["advice"]["loss"]
    assert (loss["end_offset"], loss["victims"]) == (4, [{"group": "billing", "offsets": 3}])
    assert "segments confirm" in erasure["command"]
    assert "kafka-delete-records" not in screen(cluster.path, *BY_KEY)
    assert "kafka-delete-records" in screen(cluster.path, *BY_KEY, "--fail-on", "found")


@pytest.mark.parametrize(("config", "goal"), [({}, "roll-sooner"), (COMPACT, "clean-sooner")])
def test_an_active_segment_is_never_cut(logs, config, goal):
    logs.partition("pay", config=config).segment(batch(2, key=KEY))
    assert [each["goal"] for each in search(logs.write(), *BY_KEY)["erasures"]] == [goal]


def test_no_secret_is_shown_or_confirmed(logs):
    settings = json.dumps({"properties": {"name": "sink", "password": "hunter2"}}).encode()
    logs.partition("configs").segment(batch(key=b"connector-sink", value=settings))
    logs.metadata.append(metadata.broker_config("ssl.key.password", "sesame"))
    answer = search(logs.write(), "--key", "connector-sink")
    assert len(answer["records"]) == 1
    assert "hunter2" not in json.dumps(answer) + screen(logs.path, "--key", "connector-sink", "--all")
    assert search(logs.path, "--grep", "sesame")["records"] == []


def test_a_capture_cannot_be_searched(logs, tmp_path):
    logs.partition("pay").segment(batch(key=KEY))
    take(logs.write(), tmp_path / "capture.zip")
    result = run("explain", tmp_path / "capture.zip", *BY_KEY, "--fail-on", "found")
    assert result.exit_code == 2 and "a capture holds none" in " ".join(result.stderr.split())


@pytest.mark.parametrize(
    "options", [("--grep", ""), ("--since", "0"), ("--fail-on", "found"), (*BY_KEY, "--offset", 1)]
)
def test_half_a_question_is_refused(logs, options):
    logs.partition("pay").segment(batch())
    assert status(logs.write(), *options) == 2
