"""`segments PATH`: one screen, gravest first, each with the command that comes next."""

import json
import shlex

import pytest

from tests.support import FIXTURES
from tests.support.cli import ask, run
from tests.support.encoder import T0, batch
from tests.support.logdir import DAY, HOUR, MINUTE

ROOMY = "--disk-size", "1TiB"


def screen(path, *options, **how):
    return run(path, "--now", T0, *options, **how).stdout


def flowing(text):
    return " ".join(text.replace("\\\n", "").split())


def notable(path, *options):
    findings = ask("summary", path, "--now", T0, *options)["findings"]
    return [finding for finding in findings if finding["severity"] != "info"]


def kinds(findings):
    return [(finding["severity"], finding["code"]) for finding in findings]


def test_a_healthy_cluster_gets_a_few_lines(cluster):
    cluster.topic("clicks", [2 * HOUR, HOUR], config={"retention.ms": DAY})
    cluster.commit("reader", "clicks", 20)
    text = screen(cluster.write(), *ROOMY)
    assert text.startswith("Nothing needs attention.\n")
    assert len(text.splitlines()) <= 17
    assert "The largest: clicks (384 KiB)" in flowing(text)
    assert "retention.ms=1d deletes segment 0 of clicks-0@1,2,3 (63.2 KiB) in 22h" in flowing(text)


def test_groups_on_other_brokers_are_no_fault_and_no_all_clear(logs):
    logs.partition("t").segment(batch())
    logs.commit("a", "t", 0, 1)
    result = run(logs.write(), "--now", T0, *ROOMY, "--fail-on", "warning")
    assert result.exit_code == 0
    assert result.stdout.startswith("Nothing that was seen needs attention.")
    assert "so other groups may exist" in flowing(result.stdout)


@pytest.fixture
def troubled(cluster):
    cluster.topic("clicks", [23 * HOUR, HOUR, HOUR], config={"retention.ms": DAY})
    for copy in cluster.topic("payments", [HOUR, HOUR], config={"retention.ms": 30 * DAY}, isr=[1, 2]):
        copy.log_start = 4
    cluster.commit("slow", "clicks", 0)
    cluster.commit("billing", "payments", 1)
    return cluster.path, "--disk-size", cluster.disk_size(0.99)


def test_the_gravest_comes_first(troubled):
    findings = notable(*troubled)
    assert kinds(findings) == [
        *[("error", "volume-filling")] * 3,
        ("error", "group-lost-data"),
        ("warning", "group-at-risk"),
        ("warning", "under-replicated"),
    ]
    assert [finding["message"] for finding in findings[3:]] == [
        "Group billing has lost 3 unread offsets of payments.",
        "Group slow starts to lose unread records of clicks in 1h.",
        "Broker 3 is out of sync in 1 partition.",
    ]
    assert run(*troubled, "--now", T0, "--fail-on", "error").exit_code == 1


def test_each_next_command_runs_and_the_full_volumes_share_one_plan(troubled):
    commands = [shlex.split(finding["remedy"]["command"]) for finding in notable(*troubled)]
    assert [words[1] for words in commands] == ["plan", "plan", "plan", "groups", "groups", "replicas"]
    assert commands[0] == commands[1] == commands[2]
    answers = [json.loads(run(*words[1:], "--format", "json").stdout) for words in commands[2:]]
    assert {answer["now_ms"] for answer in answers} == {T0}
    assert answers[0]["reached"]
    assert [position["lost"] for position in answers[1]["positions"]] == [3]
    assert screen(*troubled).count("segments plan") == 1


def test_one_full_broker_is_named_with_its_own_topics_and_a_small_foreign_file(cluster):
    cluster.topic("clicks", [HOUR] * 2)
    cluster.topic("import", [HOUR] * 3, on=[2])
    cluster.write()
    (cluster.brokers[2].path / "heap.hprof").write_bytes(b"x")
    options = "--disk-size", cluster.disk_size(0.9)
    volume, foreign = notable(cluster.path, *options)
    assert (volume["severity"], volume["broker_id"], foreign["broker_id"]) == ("warning", 2, 2)
    assert "--free 20% --broker 2" in volume["remedy"]["command"]
    text = flowing(screen(cluster.path, *options))
    assert "data@2 is 90% full" in text
    assert "The largest there: import (192 KiB), clicks (128 KiB)" in text
    assert "heap.hprof on broker 2: This is not Kafka's" in text


def test_it_says_when_the_space_is_not_used_by_topics(logs, orders):
    (logs.path / "heap.hprof").write_bytes(b"x" * (1 << 20))
    assert "MiB of it is not the data of any topic." in flowing(screen(logs.path, "--disk-size", "1MiB"))


@pytest.mark.parametrize(
    ("free_segments", "sentence", "command"),
    [
        (10, "At the recent write rate it fills in 10m", "explain"),
        (0.1, "That much is written in 6s.", "plan"),
    ],
)
def test_it_says_when_a_volume_fills(cluster, free_segments, sentence, command):
    """A segment is written each minute."""
    copy, *_ = cluster.topic("clicks", [minutes * MINUTE for minutes in range(5, -1, -1)])
    size = cluster.disk_size(1) + round(free_segments * copy.segments[0].size)
    first = notable(cluster.path, "--disk-size", size)[0]
    assert (first["severity"], first["remedy"]["command"].split()[1]) == ("error", command)
    assert sentence in first["message"]


def test_held_data_and_strays_are_warnings_when_they_are_large(logs):
    blocked = logs.partition("blocked", config={"retention.ms": HOUR})
    for timestamp in (T0 + 400 * DAY, T0 - DAY, T0):
        blocked.segment(batch(value=bytes(9000), timestamp=timestamp))
    logs.partition("old", state="stray").segment(batch(value=bytes(9000)))
    found = {finding["code"]: finding["message"] for finding in notable(logs.write(), *ROOMY)}
    assert "of blocked has expired, and cannot be deleted (future-timestamp)" in found["expired-data-held"]
    [stray] = logs.path.glob("old-*-stray")
    on_disk_kib = sum(file.stat().st_blocks for file in stray.iterdir()) / 2
    assert found["leftovers"] == f"Leftovers use {on_disk_kib} KiB in -stray folders."


def test_an_index_is_a_leftover_even_after_its_log_has_gone(logs):
    logs.partition("orders").segment(batch())
    (logs.write() / "orders-0" / f"{7:020}.timeindex.deleted").write_bytes(b"\1" * 8192)
    findings = ask("summary", logs.path, "--now", T0, *ROOMY)["findings"]
    assert "Leftovers use 8.0 KiB in .deleted files." in [finding["message"] for finding in findings]


def test_a_diverged_replica_comes_with_the_command_that_saves_its_records():
    cut, first, *_ = ask("summary", *sorted(FIXTURES.glob("failover/*.tar.gz")))["findings"]
    assert "clicks-0 is being deleted: 36s ago, retention.ms went from 7d to 1s." in cut["message"]
    assert (first["severity"], first["code"], first["broker_id"]) == ("error", "rejoin-truncates", 2)
    assert "--from-offset 10" in first["remedy"]["command"]


@pytest.mark.parametrize("piped", [False, True])
def test_it_stays_one_screen_and_many_of_a_kind_hide_no_other_kind(cluster, piped):
    topic = "eu-west.checkout." + "payment-" * 12
    for copy in cluster.topic(topic, [HOUR, HOUR], isr=[1]):
        copy.log_start = 4
    for number in range(50):
        cluster.commit(f"group-{number}-{'x' * 60}", topic, 1)
    options = "--disk-size", cluster.disk_size(0.99)
    lines = screen(cluster.path, *options, piped=piped, env={"COLUMNS": "200"}).splitlines()
    assert len(lines) <= 40
    assert all(len(line) <= 80 or len(line.removesuffix("\\").split()) <= 2 for line in lines)
    assert topic in "\n".join(lines)
    assert "PATH" not in "".join(lines)
    text = flowing("\n".join(lines))
    assert all(
        words in text for words in ("99% full", "have lost 150", "is out of sync", "Add --all", "Now:")
    )
    assert flowing(screen(cluster.path, *options, "--all")).count("has lost 3") == 50
