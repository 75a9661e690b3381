"""`groups` rolls positions up by group, and tells a group that keeps up from one that has stopped."""

import pytest

from tests.support.cli import ask, run
from tests.support.encoder import T0, batch, batch_of, offsets
from tests.support.logdir import DAY, HOUR, MINUTE, SECOND


def screen(logs, *args):
    return run("groups", logs.write(), "--now", T0, *args).stdout


def table(logs, *args):
    lines = screen(logs, *args).split("\n\n")[1].splitlines()[1:]
    return [" ".join(line.split()) for line in lines if not line.startswith("Add --group")]


def join(logs, group, *topics):
    logs.offsets_partition(group).append(batch_of(offsets.classic_group(group, topics=list(topics) or None)))


@pytest.fixture
def readers(logs):
    """Each partition holds offsets 10 to 19. Those of `a` go in an hour, and those of `b` in a day."""
    for topic, retention_ms in (("a", HOUR), ("b", DAY)):
        for number in range(2):
            partition = logs.partition(topic, number, config={"retention.ms": retention_ms})
            partition.segment(batch(10, timestamp=T0 - 1), base_offset=10)
    for number in range(2):
        logs.commit("loser", "b", number, 7)
        logs.commit("backlog", "a", number, 11, timestamp=T0 - HOUR)
        logs.commit("backlog", "b", number, 11, timestamp=T0 - HOUR)
        logs.commit("all-read", "a", number, 20)
    return logs


def test_a_group_is_one_line(readers):
    assert table(readers) == [
        "loser 0 6 20 1d lost b",
        "backlog 0 0 36 1h at risk a +1",
        "all-read 0 0 0 - caught up a",
    ]


@pytest.mark.parametrize(
    ("args", "count"),
    [(["--group", "loser"], 2), (["--topic", "b"], 4), (["--partition", 0], 4), (["--all"], 8)],
)
def test_narrowing_shows_the_partitions(readers, args, count):
    rows = table(readers, *args)
    assert (rows[0], len(rows)) == ("loser b-0 7 3 10 1d lost", count)


def test_a_sum_says_when_a_part_is_unknown(readers):
    readers.partition("a", 2)
    readers.partitions.pop()  # it is in the metadata, but on another broker
    readers.commit("loser", "a", 2, 0)
    assert table(readers)[0] == "loser 0 6+? 20+? 1d lost b +1"


@pytest.mark.parametrize(
    ("order", "groups", "first_position"),
    [
        ("name", ["all-read", "backlog", "loser"], "all-read"),
        ("lag", ["backlog", "loser", "all-read"], "loser"),
        ("lost", ["loser", "all-read", "backlog"], "loser"),
        ("deadline", ["backlog", "loser", "all-read"], "backlog"),
    ],
)
def test_sorting(readers, order, groups, first_position):
    assert [row.split()[0] for row in table(readers, "--sort", order)] == groups
    assert (
        ask("groups", readers.path, "--now", T0, "--sort", order)["positions"][0]["group"] == first_position
    )


@pytest.mark.parametrize(
    ("subscription", "age_ms", "retention_ms", "keeps_up"),
    [
        (["t"], 2 * SECOND, 6 * HOUR, True),
        (["t"], 5 * MINUTE, 6 * HOUR, True),
        (["t"], 5 * MINUTE + 1, 6 * HOUR, False),  # it is stuck, although it has just committed
        (["t"], 2 * MINUTE, 3 * MINUTE, False),  # retention is close behind
        (["t"], -HOUR, 6 * HOUR, False),  # a timestamp in the future shows nothing
        (["other"], 2 * SECOND, 6 * HOUR, False),
        ([], 2 * SECOND, 6 * HOUR, False),
    ],
)
def test_keeping_up(logs, subscription, age_ms, retention_ms, keeps_up):
    partition = logs.partition("t", config={"retention.ms": retention_ms})
    partition.segment(batch(5, timestamp=T0 - HOUR), batch(1, timestamp=T0 - age_ms), batch(1, timestamp=T0))
    logs.commit("g", "t", 0, 5)
    join(logs, "g", *subscription)
    text = " ".join(screen(logs).split())
    answer = ask("groups", logs.path, "--now", T0)
    [position] = answer["positions"]
    assert (position["status"], position["keeping_up"]) == ("at-risk", keeps_up)
    assert position["loses_at_ms"] == T0 + max(0, -age_ms) + retention_ms + 1
    assert ("keeping up" in text, "If it stopped now" in text) == (keeps_up, keeps_up)
    assert ("at risk" in text, "will lose unread data" in text) == (not keeps_up, not keeps_up)
    assert bool(answer["commands"]) != keeps_up


@pytest.mark.parametrize(
    ("commit_age_ms", "record_age_ms", "has_left", "keeps_up"),
    [
        (5 * SECOND, 5 * SECOND, False, True),
        (4 * MINUTE, 4 * MINUTE, False, True),
        (6 * MINUTE, 5 * SECOND, False, False),
        (5 * SECOND, 6 * MINUTE, False, False),
        (5 * SECOND, 5 * SECOND, True, False),
    ],
)
def test_a_consumer_that_assigns_its_own_partitions(logs, commit_age_ms, record_age_ms, has_left, keeps_up):
    logs.partition("t").segment(batch(5, timestamp=T0 - record_age_ms))
    logs.commit("g", "t", 0, 4, timestamp=T0 - commit_age_ms)
    if has_left:
        join(logs, "g")
    [position] = ask("groups", logs.write(), "--now", T0)["positions"]
    assert position["keeping_up"] == keeps_up


def test_the_headline_names_the_stopped_group_although_its_deadline_is_later(logs):
    for group, retention_ms in (("running", HOUR), ("stopped", DAY)):
        logs.partition(group, config={"retention.ms": retention_ms}).segment(batch(5, timestamp=T0))
        logs.commit(group, group, 0, 1, timestamp=T0 - HOUR)
    join(logs, "running", "running")
    assert screen(logs).startswith("Group stopped will lose unread data in stopped-0")
    assert table(logs) == ["stopped 0 0 4 1d at risk stopped", "running 1 0 4 - keeping up running"]
