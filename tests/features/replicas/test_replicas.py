"""`segments replicas`, on two brokers of which broker 1 leads."""

import shlex

import pytest

from tests.support.cli import ask, run
from tests.support.encoder import T0, batch, metadata
from tests.support.logdir import MINUTE, LogDir


class Pair:
    """Both copies of t-0 begin with offsets 0 to 4."""

    def __init__(self, folder):
        self.brokers = [LogDir(folder / f"broker-{number}", broker_id=number) for number in (1, 2)]
        self.leader, self.follower = (logs.partition("t") for logs in self.brokers)
        for copy in (self.leader, self.follower):
            copy.segment(batch(5))
        self.assign()

    def assign(self, *records, **fields):
        assignment = metadata.partition(metadata.id_for("t"), 0, **{"replicas": [1, 2]} | fields)
        for logs in self.brokers:
            logs.metadata = [metadata.topic("t"), assignment, *records]

    def diverge(self):
        """Broker 2 alone wrote 5 to 8, and committed 5 to 7. Broker 1 was then elected, and wrote 5 to 10."""
        self.follower.append(
            batch(3, value=b"lost", timestamp=T0 - 2 * MINUTE), batch(1, value=b"lost", timestamp=T0 - MINUTE)
        )
        self.follower.high_watermark = 8
        self.follower.segments[0].mtime = T0 - MINUTE
        self.leader.append(batch(6, leader_epoch=1))
        self.leader.leader_epochs = [(0, 0), (1, 5)]
        self.assign(isr=[1], leader_epoch=1)

    def arguments(self):
        return ["replicas", *(logs.write() for logs in self.brokers), "--now", T0]

    def row(self, *options):
        [row] = ask(*self.arguments(), *options)["partitions"]
        return row

    def screen(self, *options):
        return " ".join(run(*self.arguments(), *options).stdout.split())


@pytest.fixture
def pair(tmp_path):
    return Pair(tmp_path)


def losses(row):
    return {copy["broker_id"]: copy["would_lose"] for copy in row["copies"]}


@pytest.mark.parametrize("options", [[], ["--deep"]])
def test_copies_with_other_segment_boundaries_are_the_same(pair, options):
    pair.leader.append(batch(2))
    pair.follower.segment(batch(2))
    row = pair.row(*options)
    assert (row["status"], row["diverges_at_offset"], losses(row)) == ("same", None, {1: 0, 2: 0})
    assert "The copies that were read agree" in pair.screen(*options)


def test_a_copy_that_is_behind_loses_nothing(pair):
    pair.leader.append(batch(3))
    pair.assign(isr=[1])
    row = pair.row()
    assert (row["status"], row["best_broker_id"], row["isr"], losses(row)) == ("behind", 1, [1], {1: 0, 2: 0})
    assert "t-0 behind 1 1 8@1 @2 lacks 3" in pair.screen()


def test_a_follower_that_was_copied_after_its_leader_has_not_diverged(pair):
    pair.follower.append(batch(3))
    row = pair.row()
    assert (row["diverges_at_offset"], losses(row)) == (None, {1: 0, 2: 0})


def test_a_diverged_copy_states_its_loss(pair):
    pair.diverge()
    answer = ask(*pair.arguments())
    [row] = answer["partitions"]
    assert (row["status"], row["best_broker_id"], row["diverges_at_offset"]) == ("diverged", 1, 5)
    assert {name: value for name, value in row["copies"][1].items() if name.startswith("would_lose")} == {
        "would_lose": 4,
        "would_lose_committed": 3,
        "would_lose_records": 4,
        "would_lose_from_ms": T0 - 2 * MINUTE,
        "would_lose_to_ms": T0 - MINUTE,
    }
    assert [(f["code"], f["broker_id"]) for f in answer["findings"]] == [("rejoin-truncates", 2)]
    screen = pair.screen()
    assert screen.startswith("The copies of t-0 have diverged. On rejoining, broker 2 will drop 4 offsets.")
    assert "t-0 diverged at 5 1 1 11@1 @2 drops 4" in screen


def test_the_printed_command_saves_exactly_what_is_dropped(pair):
    pair.diverge()
    command = pair.screen().replace(" \\ ", " ").partition("segments dump")[2].partition(" > ")[0]
    saved = run("dump", *shlex.split(command)).rows
    assert [(row["broker_id"], row["offset"]) for row in saved] == [(2, 5), (2, 6), (2, 7), (2, 8)]


def test_a_copy_below_the_leaders_log_start_drops_its_whole_log(pair):
    pair.leader.segments.clear()
    pair.leader.segment(batch(5), base_offset=20)
    pair.assign(isr=[1])
    copy = pair.row()["copies"][1]
    assert (copy["restarts_at_offset"], copy["would_lose"]) == (20, 5)


def test_only_deep_finds_a_difference_that_the_epochs_hide(pair):
    pair.leader.append(batch(2, value=b"ours"))
    pair.follower.append(batch(2, value=b"else"))
    assert pair.row()["status"] == "same"
    answer = ask(*pair.arguments(), "--deep")
    [row] = answer["partitions"]
    assert (row["status"], row["diverges_at_offset"], losses(row)) == ("diverged", 5, {1: 0, 2: 0})
    assert [(f["code"], f["broker_id"]) for f in answer["findings"]] == [("replicas-differ", 2)]


@pytest.mark.parametrize(("value", "diverges_at"), [(b"new", None), (b"bad", 7)])
def test_compacted_copies_are_compared_by_the_records_that_both_hold(pair, value, diverges_at):
    pair.assign(metadata.topic_config("t", "cleanup.policy", "compact"))
    pair.leader.append(batch(2, key=b"k", value=b"old"), batch(key=b"k", value=b"new"))
    pair.follower.append(batch(key=b"k", value=value, offset=2))
    pair.follower.cleaner_offset = 8
    for copy in (pair.leader, pair.follower):
        copy.segment(batch(key=b"next"))
    assert pair.row("--deep")["diverges_at_offset"] == diverges_at


@pytest.mark.parametrize(("state", "statuses"), [("same", [0, 0]), ("behind", [1, 0]), ("diverged", [1, 1])])
def test_fail_on(pair, state, statuses):
    if state == "behind":
        pair.leader.append(batch(timestamp=T0 - 60_000))
    elif state == "diverged":
        pair.diverge()
    assert [run(*pair.arguments(), "--fail-on", c).exit_code for c in ("behind", "diverged")] == statuses


def test_a_copy_without_its_leader_gets_no_all_clear(pair):
    pair.diverge()
    del pair.brokers[0]
    row = pair.row()
    assert (row["status"], row["unseen_brokers"]) == ("single", [1])
    assert "Without the leader's copy of t-0, a loss cannot be ruled out." in pair.screen()
    assert "not everything was seen" in run(*pair.arguments(), "--fail-on", "diverged").stderr


def test_a_lone_broker_is_not_asked_for_other_brokers(logs, orders):
    screen = run("replicas", logs.path, "--now", T0).stdout
    assert screen.startswith("Each partition has only one replica, so there is nothing to compare.\n")


def test_the_balance_counts_replicas_leaders_and_bytes(pair):
    size = pair.leader.segments[0].size
    shares = ask(*pair.arguments())["balance"]
    assert [(s["broker_id"], s["replicas"], s["leaders"], s["size_bytes"]) for s in shares] == [
        (1, 1, 1, size),
        (2, 1, 0, size),
    ]


def test_the_warning_of_a_loss_comes_before_that_of_older_metadata(pair):
    pair.diverge()
    pair.brokers[0].metadata.append(metadata.topic("later"))
    stderr = run(*pair.arguments(), "--format", "csv", "--all").stderr
    assert stderr.index("When broker 2 rejoins") < stderr.index("copy of the metadata")
