"""A move must lose nothing. tests/broker runs the commands."""

import fcntl
import re
import shutil

import pytest

from logparse.sources.host import Host
from tests.support.cli import ask, run
from tests.support.cluster import Cluster
from tests.support.encoder import T0, batch, metadata
from tests.support.logdir import DAY, HOUR, SECOND, LogDir

QUESTION = "--now", T0, "--free", 1, "--broker", 1, "--disk-size", "1MiB"


@pytest.fixture
def full(tmp_path):
    """Broker 1, beside a broker 2 that has no partition yet."""
    LogDir(tmp_path / "cluster/second", broker_id=2).write()
    full = LogDir(tmp_path / "cluster/full")
    full.partition("t").segment(batch(10))
    return full


def moved_rows(full, *options):
    answer = ask("plan", full.write().parent, *QUESTION, *options)
    return [row for command in answer["commands"] for row in command["reassignment"]["partitions"]]


@pytest.fixture
def moves(known_defaults):
    return lambda full: moved_rows(full, *known_defaults)


def test_a_broker_without_partitions_takes_a_replica(full, moves):
    assert moves(full) == [{"topic": "t", "partition": 0, "replicas": [2]}]


def test_a_move_asks_both_brokers_for_the_retention_that_the_topic_inherits(full, known_defaults):
    (row,) = ask("plan", full.write().parent, *QUESTION, *known_defaults)["commands"]
    assert sorted(re.findall(r"--broker-gives (\S+)", row["advice"]["check"])) == [
        "1:cleanup.policy=delete",
        "1:retention.ms=604800000",
        "2:cleanup.policy=delete",
        "2:retention.bytes=-1",
        "2:retention.ms=604800000",
    ]


@pytest.mark.parametrize("form", ["gztar", None])
@pytest.mark.parametrize(("other_bytes", "has_room"), [(1000, True), (900_000, False)])
def test_a_topic_filter_hides_neither_room_nor_what_takes_it(
    full, tmp_path, known_defaults, form, other_bytes, has_room
):
    other = LogDir(tmp_path / "cluster/second", broker_id=2)
    other.partition("other").segment(batch(value=b"x" * other_bytes))
    other.metadata = []
    other.write()
    path = full.write().parent
    path = shutil.make_archive(tmp_path / "copy", form, path) if form else path
    answer = ask("plan", path, *QUESTION, *known_defaults, "--topic", "t")
    assert [step["kind"] for step in answer["steps"]] == ["move"] * has_room


@pytest.mark.parametrize(
    ("records", "is_cordoned"),
    [
        (lambda disk: [metadata.broker_registration(2, 30, cordoned=[disk])], True),
        (lambda disk: [metadata.broker_cordon(2, disk), metadata.broker_fencing(2, fenced=False)], True),
        (lambda disk: [metadata.broker_cordon(2, disk), metadata.broker_cordon(2)], False),
        (lambda disk: [metadata.broker_cordon(2, disk), metadata.broker_registration(2, 30)], False),
        (lambda _: [metadata.broker_config("cordoned.log.dirs", "*", 2)], True),
        (lambda _: [metadata.broker_config("cordoned.log.dirs", "/in/a/container", 2)], True),
        (lambda _: [metadata.broker_config("cordoned.log.dirs", "*", 1)], False),
    ],
)
def test_a_cordoned_broker_takes_none(full, moves, tmp_path, records, is_cordoned):
    identity = (tmp_path / "cluster/second/meta.properties").read_text()
    full.metadata += records(re.search(r"directory\.id=(.*)", identity)[1])
    assert len(moves(full)) == (0 if is_cordoned else 1)


@pytest.mark.parametrize(("silent_ms", "kinds"), [(SECOND, ["move"]), (HOUR, [])])
def test_a_broker_that_is_starting_or_stuck_takes_none(full, tmp_path, known_defaults, silent_ms, kinds):
    other = LogDir(tmp_path / "cluster/second", broker_id=2, written_at=T0 - silent_ms).write()
    with (other / ".lock").open("r+") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        answer = ask("plan", full.write().parent, *QUESTION, *known_defaults, host=Host(now_ms=lambda: T0))
    assert [step["kind"] for step in answer["steps"]] == kinds


def test_a_controller_takes_none(full, moves, tmp_path):
    for checkpoint in (tmp_path / "cluster/second").glob("*-checkpoint"):
        checkpoint.unlink()
    assert moves(full) == []


@pytest.mark.parametrize(
    ("key", "value", "is_safe"),
    [
        ("log.retention.ms", DAY, False),
        ("log.retention.ms", 7 * DAY, True),
        ("log.retention.ms", -1, True),
        ("log.retention.bytes", 10**12, False),
        ("log.cleanup.policy", "compact", False),
    ],
)
def test_no_replica_goes_to_a_broker_whose_defaults_delete_more(full, moves, key, value, is_safe):
    full.metadata.append(metadata.broker_config(key, value, broker_id=2))
    assert bool(moves(full)) == is_safe


def test_a_topics_own_limit_moves_with_it(full, moves):
    full.metadata.append(metadata.broker_config("log.retention.ms", DAY, broker_id=2))
    full.metadata.append(metadata.topic_config("t", "retention.ms", 7 * DAY))
    assert moves(full)


def test_a_move_to_a_broker_whose_settings_are_assumed_is_withheld(full):
    answer = ask("plan", full.write().parent, *QUESTION)
    [withheld] = [step for step in answer["withheld"] if step["kind"] == "move"]
    [warning] = [finding for finding in answer["findings"] if finding["code"] == "move-withheld"]
    assert (answer["commands"], withheld["command"]) == ([], None)
    assert "cleanup.policy, retention.ms and retention.bytes" in warning["message"]


@pytest.mark.parametrize("left_out", [None, "cleanup.policy", "retention.ms", "retention.bytes"])
def test_a_topic_that_inherits_nothing_needs_no_settings_of_the_brokers(full, left_out):
    own = {"cleanup.policy": "delete", "retention.ms": DAY, "retention.bytes": -1}
    full.metadata += [metadata.topic_config("t", key, own[key]) for key in own if key != left_out]
    assert bool(moved_rows(full)) == (left_out is None)


@pytest.mark.parametrize(("nodes", "is_safe"), [([1], False), ([2], False), ([1, 2], True)])
def test_the_file_of_one_broker_says_nothing_about_the_other(full, tmp_path, nodes, is_safe):
    options = []
    for node in nodes:
        (tmp_path / f"{node}.properties").write_text(f"node.id={node}\nlog.retention.hours=24\n")
        options += "--broker-config", tmp_path / f"{node}.properties"
    assert bool(moved_rows(full, *options)) == is_safe


def test_an_offset_that_two_steps_lose_counts_once(logs):
    partition = logs.partition("t")
    for timestamp in T0 - 7 * DAY - 1, T0, T0:
        partition.segment(batch(10, timestamp=timestamp))
    logs.commit("g", "t", 0, 3)
    assert "g loses 17 " in run("plan", logs.write(), "--now", T0, "--free", "1GiB").stdout


@pytest.mark.parametrize(
    ("racks", "target"), [("abbc", [4]), ("abab", [3]), ("abbb", []), (["a", "b", None, None], [])]
)
def test_a_move_leaves_the_replicas_on_as_many_racks(tmp_path, known_defaults, racks, target):
    cluster = Cluster(tmp_path / "cluster", (1, 2, 3, 4))
    cluster.metadata += (metadata.broker_registration(n, 30, rack=rack) for n, rack in enumerate(racks, 1))
    cluster.topic("t", [DAY], on=[1, 2])
    run("capture", cluster.write(), "--now", T0, *known_defaults, "--output", tmp_path / "saved")
    for path in cluster.path, tmp_path / "saved":
        commands = ask("plan", path, *QUESTION, *known_defaults)["commands"]
        rows = [
            row for each in commands if each["reassignment"] for row in each["reassignment"]["partitions"]
        ]
        assert [row["replicas"][0] for row in rows] == target


@pytest.mark.parametrize("policy", ["delete", "compact", "compact,delete"])
@pytest.mark.parametrize(
    ("key", "value", "broker_id", "is_safe"),
    [
        ("log.cleaner.min.compaction.lag.ms", DAY, 1, False),
        ("log.cleaner.min.compaction.lag.ms", DAY, 2, True),
        ("log.cleaner.max.compaction.lag.ms", DAY, 1, False),
        ("log.cleaner.max.compaction.lag.ms", DAY, 2, False),
        ("log.cleaner.delete.retention.ms", 1000, 2, False),
    ],
)
def test_a_compacted_topic_keeps_the_lags_that_it_inherits(
    full, moves, policy, key, value, broker_id, is_safe
):
    full.metadata.append(metadata.topic_config("t", "cleanup.policy", policy))
    full.metadata.append(metadata.broker_config(key, value, broker_id=broker_id))
    assert bool(moves(full)) == (is_safe or policy == "delete")


def test_the_move_of_a_compacted_topic_asks_for_its_lags_again(full, known_defaults):
    full.metadata.append(metadata.topic_config("t", "cleanup.policy", "compact"))
    (row,) = ask("plan", full.write().parent, *QUESTION, *known_defaults)["commands"]
    assert "--broker-gives 2:min.compaction.lag.ms=0" in row["advice"]["check"]
    printed = (
        "All configs for broker 2 are:\n  log.cleaner.min.compaction.lag.ms={} sensitive=false synonyms={{}}"
    )
    question = "confirm", "--broker-gives", "2:min.compaction.lag.ms=0"
    assert [run(*question, stdin=printed.format(lag)).exit_code for lag in (0, 5)] == [0, 1]
