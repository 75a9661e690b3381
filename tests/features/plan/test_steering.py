"""What a plan takes first on three brokers, and how the operator steers it. A segment has 10 offsets."""

import json
import shlex

import pytest

from tests.support.cli import ask, run
from tests.support.cluster import SEGMENT_BYTES, Cluster
from tests.support.encoder import T0
from tests.support.logdir import DAY, HOUR


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """The older a topic's data, the more it is worth. Each active segment is new, so it stays."""
    cluster = Cluster(tmp_path_factory.mktemp("shop"))
    cluster.topic("audit", [400 * DAY, 300 * DAY, 0], config={"retention.ms": -1})
    cluster.topic(
        "users", [80 * DAY, 0], config={"cleanup.policy": "compact,delete", "retention.ms": 90 * DAY}
    )
    cluster.topic("dead-letters", [20 * DAY, 0], config={"retention.ms": 30 * DAY})
    cluster.topic("payments", [4 * DAY, 3 * DAY, 0], config={"retention.ms": 30 * DAY})
    cluster.topic("clicks", [23 * HOUR, 22 * HOUR, 0], config={"retention.ms": DAY})
    for topic, offset in {"audit": 30, "users": 20, "payments": 30, "clicks": 30}.items():
        cluster.commit("reader", topic, offset)
    cluster.write()
    return cluster


def plan(cluster, segments, *options):
    """For so many segments on each broker."""
    return ask("plan", cluster.path, "--now", T0, "--free", segments * SEGMENT_BYTES, *options)


def cuts(answer):
    return {step["topic"]: step["log_start_offset_after"] for step in answer["steps"]}


def screen(cluster, *options):
    return " ".join(run("plan", cluster.path, "--now", T0, *options).stdout.split())


@pytest.mark.parametrize(
    ("segments", "expected"),
    [
        (1, {"clicks": 10}),
        (3, {"clicks": 20, "payments": 10}),
        (5, {"clicks": 20, "payments": 20, "dead-letters": 10}),
        (6, {"clicks": 20, "payments": 20, "dead-letters": 10, "users": 10}),
        (7, {"clicks": 20, "payments": 20, "dead-letters": 10, "users": 10, "audit": 10}),
    ],
)
def test_it_takes_what_expires_soonest_and_no_more_than_is_needed(shop, segments, expected):
    answer = plan(shop, segments)
    assert list(cuts(answer).items()) == list(expected.items())
    assert [(p["freed_bytes"], p["reached"]) for p in answer["plans"]] == [
        (segments * SEGMENT_BYTES, True)
    ] * 3


def test_the_last_resorts_say_why_and_each_step_has_its_age(shop):
    steps = {step["topic"]: step for step in plan(shop, 7)["steps"]}
    assert {topic: (step["last_resorts"], T0 - step["newest_lost_ms"]) for topic, step in steps.items()} == {
        "clicks": ([], 22 * HOUR),
        "payments": ([], 3 * DAY),
        "dead-letters": (["no-known-reader"], 20 * DAY),
        "users": (["compacted"], 80 * DAY),
        "audit": (["kept-for-ever"], 400 * DAY),
    }
    text = screen(shop, "--free", 7 * SEGMENT_BYTES)
    assert "1 read data clicks-0@1,2,3 384 KiB 22h old" in text
    assert "The data of step 1 expires within 2h anyway." in text
    assert "No known group reads dead-letters, but having no reader is not having no value." in text
    assert "The data of audit may be meant to stay for ever." in text


@pytest.mark.parametrize(("age_ms", "first"), [(23 * HOUR, "clicks"), (12 * HOUR, "payments")])
def test_unread_data_is_spared_unless_it_is_about_to_expire(cluster, age_ms, first):
    cluster.topic("payments", [4 * DAY, 0], config={"retention.ms": 30 * DAY})
    cluster.topic("clicks", [age_ms, 0], config={"retention.ms": DAY})
    cluster.commit("billing", "payments", 20)
    cluster.commit("stopped", "clicks", 0)
    cluster.write()
    assert cuts(plan(cluster, 1)) == {first: 10}


def test_all_cuts_are_one_file(shop):
    [command] = plan(shop, 3)["commands"]
    partitions = [
        {"topic": "clicks", "partition": 0, "offset": 20},
        {"topic": "payments", "partition": 0, "offset": 10},
    ]
    assert command["delete_records"] == {"version": 1, "partitions": partitions}
    words = shlex.split(command["advice"]["command"].rpartition("&&")[2])
    assert json.loads(" ".join(words[1 : words.index("|")])) == command["delete_records"]


@pytest.mark.parametrize(
    "options", [["--protect", "c*", "--protect", "payments"], ["--protect", "c*,payments"]]
)
def test_protected_topics_are_never_touched(shop, options):
    answer = plan(shop, 100, *options)
    assert (answer["reached"], set(cuts(answer))) == (False, {"dead-letters", "users", "audit"})


def test_a_protection_that_matches_nothing_comes_first(shop):
    assert screen(shop, "--free", 1, "--protect", "paymnts").startswith("--protect paymnts matches no topic")


def test_nothing_younger_than_keep_goes(shop):
    answer = plan(shop, 100, "--keep", "3d1h")
    assert cuts(answer) == {"payments": 10, "dead-letters": 10, "users": 10, "audit": 20}


def test_a_share_is_reached_on_every_volume(shop):
    size = shop.disk_size(0.98)
    answer = ask("plan", shop.path, "--now", T0, "--free", "20%", "--disk-size", size)
    assert answer["reached"]
    for broker in answer["plans"]:
        assert broker["wanted_bytes"] == pytest.approx(0.18 * size, abs=2)
        assert 0 <= broker["freed_bytes"] - broker["wanted_bytes"] < SEGMENT_BYTES


def test_one_broker_gets_only_cuts_that_help_it(cluster):
    cluster.topic("soon", [23 * HOUR, 0], on=[1, 2], config={"retention.ms": DAY})
    cluster.topic("late", [HOUR, 0], on=[2, 3], config={"retention.ms": DAY})
    cluster.write()
    answer = plan(cluster, 1, "--broker", 3)
    assert [(step["topic"], step["broker_id"]) for step in answer["steps"]] == [("late", 2), ("late", 3)]
    assert [broker["wanted_bytes"] for broker in answer["plans"]] == [0, 0, SEGMENT_BYTES]
    refused = run("plan", cluster.path, "--free", 1, "--broker", 4)
    assert (refused.exit_code, "--broker 4" in refused.stderr) == (2, True)


def test_a_cut_that_another_makes_needless_is_dropped(cluster):
    cluster.topic("only-one", [23 * HOUR, 0], on=[1], config={"retention.ms": DAY})
    cluster.topic("everywhere", [HOUR, 0], config={"retention.ms": DAY})
    cluster.write()
    assert cuts(plan(cluster, 1)) == {"everywhere": 10}


def test_a_move_to_a_broker_with_room_comes_before_any_loss(cluster, known_defaults):
    cluster.topic("clicks", [23 * HOUR, 0], partitions=3, on=[1], config={"retention.ms": DAY})
    wishes = "--free", "20%", "--disk-size", cluster.disk_size(0.98)
    answer = ask("plan", cluster.path, "--now", T0, *wishes, *known_defaults)
    [step], [command] = answer["steps"], answer["commands"]
    assert (answer["reached"], step["kind"], step["log_start_offset_after"]) == (True, "move", None)
    [moved] = command["reassignment"]["partitions"]
    assert (moved["topic"], moved["replicas"]) == ("clicks", [2])


@pytest.mark.parametrize(
    ("config", "restoring"),
    [
        ({"retention.ms": 7 * DAY}, "--add-config retention.ms=604800000"),
        ({}, "--delete-config retention.ms"),
    ],
)
def test_an_active_segment_is_freed_by_a_retention_that_is_then_restored(cluster, config, restoring):
    cluster.topic("import", [2 * DAY], config=config)
    cluster.write()
    [command] = plan(cluster, 1)["commands"]
    assert command["advice"]["command"].endswith(f"--add-config retention.ms={2 * DAY - 1000}")
    assert command["advice"]["afterwards"].endswith(restoring)
    assert plan(cluster, 1, "--keep", "3d")["steps"] == []


def test_the_order_holds_whichever_command_takes_the_data(cluster):
    cluster.topic("audit", [9 * DAY, 0], config={"retention.ms": -1})
    cluster.topic("import", [2 * DAY])
    cluster.write()
    assert list(cuts(plan(cluster, 2))) == ["import", "audit"]


def test_no_step_and_no_topic_is_hidden_on_a_terminal(tmp_path):
    cluster, topics = Cluster(tmp_path, [1]), [f"topic-{number:02}" for number in range(30)]
    for topic in topics:
        cluster.topic(topic, [HOUR, 0])
    cluster.write()
    text = screen(cluster, "--free", "1GiB")
    assert [topic for topic in topics if f"no known reader {topic}-0" not in text] == []
    assert f"No known group reads {', '.join(topics[:-1])} and" in text
