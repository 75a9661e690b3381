"""`plan --stopped`. tests/broker starts a real broker after its commands."""

import subprocess

import pytest

from tests.support import FIXTURES
from tests.support.cli import ask, run
from tests.support.encoder import T0, batch
from tests.support.logdir import DAY, LogDir, set_mtime

SETTLED = {"cleanup.policy": "delete", "retention.ms": DAY, "retention.bytes": -1}
OLD = T0 - 2 * DAY


@pytest.fixture
def logs(tmp_path):
    """Of a broker that has only just crashed."""
    return LogDir(tmp_path / "it's here")


def fill(logs, topic="t", stamp=T0, config=SETTLED, **options):
    """Three closed segments and an active one, each of ten offsets and 64 KiB."""
    partition = logs.partition(topic, config=config, **options)
    for _ in range(4):
        partition.segment(batch(10, value=b"x" * 6450, timestamp=stamp), producers=())
    return partition


def steps(logs, size="1GiB"):
    return ask("plan", logs.path, "--now", T0, "--stopped", "--free", size)["steps"]


def cuts(logs, size="1GiB"):
    logs.write()
    return [(step["kind"], step["topic"], step["log_start_offset_after"]) for step in steps(logs, size)]


def test_the_command_removes_the_promised_segments_and_no_other_file(logs):
    partition = fill(logs)
    logs.commit("g", "t", 0, 17)
    logs.write()
    foreign = [f"{0:020}.log.bak", "00-backup.tar.gz"]
    for name in foreign:
        (partition.path / name).touch()

    [step] = steps(logs, "100KiB")
    assert (step["kind"], step["victims"]) == ("unread", [{"group": "g", "offsets": 3}])
    subprocess.run(step["command"], shell=True, check=True)

    assert step["bytes"] == 2 * partition.segments[0].size
    left = {f"{base:020}.{kind}" for base in (20, 30) for kind in ("index", "log", "snapshot", "timeindex")}
    others = {*foreign, "leader-epoch-checkpoint", "partition.metadata"}
    assert {file.name for file in partition.path.iterdir()} == left | others


@pytest.mark.parametrize(
    ("epochs", "text"),
    [
        ([(0, 0)], "0\n1\n0 20\n"),
        ([(0, 0), (2, 10), (3, 30)], "0\n2\n2 20\n3 30\n"),
        ([(0, 0), (2, 20)], "0\n1\n2 20\n"),
        ([(4, 30)], "0\n1\n4 30\n"),
    ],
)
def test_the_command_leaves_the_epochs_as_retention_would_and_so_no_alarm(logs, epochs, text):
    partition = fill(logs, leader_epochs=epochs)
    logs.write()
    [step] = steps(logs, "100KiB")
    subprocess.run(step["command"], shell=True, check=True)
    assert (partition.path / "leader-epoch-checkpoint").read_text() == text
    assert "segment-gap" not in [f["code"] for f in ask("verify", logs.path, "--now", T0)["findings"]]


def test_what_is_due_goes_first_then_what_was_read_and_no_more_than_is_asked(logs):
    fill(logs, "unread")
    fill(logs, "read")
    fill(logs, "expired", OLD)
    logs.commit("g", "unread", 0, 0)
    logs.commit("g", "read", 0, 40)
    assert cuts(logs, "100KiB") == [("due", "expired", 20)]
    assert cuts(logs, "200KiB") == [("due", "expired", 30), ("read", "read", 10)]
    assert cuts(logs)[1:] == [("read", "read", 30), ("unread", "unread", 30)]


def test_it_stops_at_the_checkpointed_high_watermark_even_if_that_only_trails(logs):
    fill(logs, high_watermark=25)
    assert cuts(logs) == [("no-group", "t", 20)]


@pytest.mark.parametrize(
    "options",
    [
        {"config": SETTLED | {"remote.storage.enable": "true"}},
        {"config": SETTLED | {"cleanup.policy": "compact"}},
        {"topic": "__share_group_state"},
        {"high_watermark": None},
    ],
    ids=["tiered", "compact-only", "internal", "no-watermark"],
)
def test_nothing_is_offered_where_that_could_do_more_than_retention(logs, options):
    fill(logs, **options)
    assert cuts(logs) == []


def test_nor_beside_a_swap_that_a_start_would_restore(logs):
    fill(logs).segment(batch(), base_offset=0, state="swap")
    assert cuts(logs) == []


def test_nor_under_an_assumed_policy(logs):
    fill(logs, config={"retention.ms": DAY, "retention.bytes": -1})
    assert cuts(logs) == []
    screen = " ".join(run("plan", logs.path, "--stopped", "--free", 1).stdout.split())
    assert "cleanup.policy is assumed. Give --broker-config" in screen


def test_what_the_broker_had_long_left_alone_is_not_called_due(logs):
    for segment in fill(logs, stamp=OLD).segments:
        segment.mtime = OLD
    logs.snapshot_metadata()  # so that the settings are not new
    logs.write()
    for name in (".lock", "meta.properties"):
        set_mtime(logs.path / name, OLD)
    assert [step["kind"] for step in steps(logs)] == ["no-group"]


def test_nor_is_a_segment_that_a_start_would_age_by_its_mtime(logs):
    fill(logs, stamp=OLD).segments[1].indexes = (".index",)
    assert cuts(logs, "1KiB") == [("due", "t", 10)]
    assert [step["kind"] for step in steps(logs, "100KiB")] == ["no-group"]


@pytest.mark.parametrize("is_running", [True, False])
def test_without_the_flag_no_live_segment_is_removed_by_hand(logs, is_running):
    fill(logs, stamp=OLD)
    logs.running = is_running
    screen = run("plan", logs.write(), "--now", T0, "--free", 1).stdout
    assert ("xargs" in screen, "add --stopped" in screen) == (False, True)
    assert screen.startswith("1 B can be freed" + (":" if is_running else " only after the broker starts"))


def test_it_is_only_for_one_real_broker_as_it_is(logs, tmp_path):
    fill(logs)
    other = LogDir(tmp_path / "other", broker_id=2)
    fill(other)
    refusals = {
        "is about one broker": [logs.write(), other.write()],
        "not an archive": [FIXTURES / "tutorial/snapshot.tar.gz"],
        "takes no --set": [logs.path, "--set", "cleanup.policy=delete"],
        "no --now in the future": [logs.path, "--now", "+1d"],
    }
    for message, arguments in refusals.items():
        result = run("plan", *arguments, "--stopped", "--free", 1)
        assert (result.exit_code, message in result.stderr) == (2, True)
