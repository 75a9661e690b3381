"""Ways to free space, least harmful first. tests/broker runs the commands."""

import subprocess

import pytest

from tests.support.cli import ask, run
from tests.support.encoder import T0, batch, metadata
from tests.support.logdir import DAY, LogDir

KIB = 1024


def segment_of(count, timestamp=T0):
    """64 KiB on disk, whatever the number of records."""
    return batch(count, value=b"x" * (63 * KIB // count), timestamp=timestamp)


@pytest.fixture
def logs(logs):
    def fill(topic, count, **options):
        partition = logs.partition(topic, **options)
        for _ in range(3):
            partition.segment(segment_of(count))

    fill("read", 10)
    logs.commit("a", "read", 0, 20)
    logs.commit("b", "read", 0, 15)
    fill("few-unread", 2)
    logs.commit("c", "few-unread", 0, 0)
    fill("compacted", 10, config={"cleanup.policy": "compact"})
    logs.partition("old", state="stray", topic_id=None, leader_epochs=[]).segment(segment_of(1), indexes=())
    return logs


def steps(logs, size):
    answer = ask("plan", logs.write(), "--now", T0, "--free", size)
    return answer["reached"], [(s["kind"], s["topic"], s["offset"], s["victims"]) for s in answer["steps"]]


def test_leftovers_then_what_all_have_read_then_the_least_unread(logs):
    stray, read = ("stray-dir", "old", None, []), ("read", "read", 10, [])
    assert steps(logs, "60KiB") == (True, [stray])
    assert steps(logs, "120KiB") == (True, [stray, read])
    assert steps(logs, "180KiB") == (
        True,
        [stray, read, ("unread", "few-unread", 2, [{"group": "c", "offsets": 2}])],
    )


def test_it_says_when_the_amount_cannot_be_reached(logs):
    reached, taken = steps(logs, "1GiB")
    assert not reached
    assert taken[2:] == [
        ("unread", "few-unread", 4, [{"group": "c", "offsets": 4}]),
        ("unread", "read", 20, [{"group": "b", "offsets": 5}]),
    ]
    assert run("plan", logs.path, "--now", T0, "--free", "1GiB").stdout.startswith(
        "1.0 GiB cannot be reached"
    )


def test_passing_a_blocker_counts_the_expired_segments_behind_it(tmp_path):
    logs = LogDir(tmp_path)
    partition = logs.partition("t")
    written = [partition.segment(segment_of(1, stamp)) for stamp in (T0 + DAY, T0 - 30 * DAY, T0)]
    logs.commit("g", "t", 0, 1)
    [step] = ask("plan", logs.write(), "--now", T0, "--free", 1)["steps"]
    assert (step["offset"], step["bytes"]) == (1, written[0].size + written[1].size)
    assert (step["victims"], step["log_start_offset_after"]) == ([{"group": "g", "offsets": 1}], 2)


def test_a_tiered_topic_is_never_cut_with_delete_records(tmp_path):
    logs = LogDir(tmp_path)
    partition = logs.partition("t", config={"remote.storage.enable": "true", "segment.bytes": 60 * KIB})
    for _ in range(3):
        partition.segment(segment_of(1))
    [step] = ask("plan", logs.write(), "--now", T0, "--free", "1GiB")["steps"]
    assert step["command"].endswith("--topic t --add-config local.retention.bytes=61440")


def test_an_earlier_topics_folder_is_never_cut_by_name(logs):
    logs.metadata += [
        metadata.remove_topic(metadata.id_for("read")),
        metadata.topic("read", metadata.id_for("new")),
    ]
    assert {topic for _, topic, *_ in steps(logs, "1GiB")[1]} == {"old", "few-unread"}


def test_a_commit_beyond_the_log_end_has_read_nothing(logs):
    logs.commit("lost-track", "read", 0, 500)
    assert "read" not in {kind for kind, *_ in steps(logs, "1GiB")[1]}


def test_asking_about_later_does_not_make_a_running_broker_a_stopped_one(logs, monkeypatch):
    logs.partition("gone", state="delete").segment(segment_of(1))
    monkeypatch.setattr("time.time_ns", lambda: T0 * 10**6)
    answer = ask("plan", logs.write(), "--now", "+1h", "--free", 1)
    assert [(step["kind"], step["command"]) for step in answer["steps"]] == [("delete-dir", None)]


@pytest.mark.parametrize(("topic_id", "is_offered"), [(None, False), (metadata.id_for("earlier"), True)])
def test_a_stray_that_only_lost_its_id_is_not_offered(tmp_path, topic_id, is_offered):
    logs = LogDir(tmp_path)
    logs.partition("t")
    logs.partition("t", state="stray", topic_id=topic_id).segment(segment_of(1))
    for command in (["plan", "--free", 1], ["explain"]):
        result = run(*command, logs.write(), "--now", T0)
        assert ("rm -r" in result.stdout) == is_offered
        assert ("may be its only copy" in " ".join(result.stderr.split())) != is_offered


class TestStoppedBroker:
    """Three segments of `t` have expired, the active one among them."""

    def build(self, tmp_path, *, config=None, **options):
        self.logs = LogDir(tmp_path / "it's here", running=False)
        config = {"retention.ms": DAY, "retention.bytes": -1} | (config or {})
        partition = self.logs.partition("t", config=config, **options)
        for _ in range(3):
            partition.segment(segment_of(10, T0 - 2 * DAY), producers=())
        return partition

    def steps(self, *options, now=T0):
        return ask("plan", self.logs.write(), "--now", now, "--free", "1GiB", *options)["steps"]

    def test_the_closed_segments_that_are_due_can_go_by_hand(self, tmp_path):
        partition = self.build(tmp_path)
        self.logs.commit("g", "t", 0, 17)
        by_hand, active = self.steps()
        assert (by_hand["kind"], by_hand["victims"]) == ("due", [{"group": "g", "offsets": 3}])
        assert (active["kind"], active["command"]) == ("due", None)

        subprocess.run(by_hand["command"], shell=True, check=True)
        assert by_hand["bytes"] == partition.segments[0].size + partition.segments[1].size
        assert sorted(file.name.lstrip("0") for file in partition.path.iterdir()) == [
            *("20.index", "20.log", "20.snapshot", "20.timeindex"),
            *("leader-epoch-checkpoint", "partition.metadata"),
        ]

    def test_just_after_a_crash_it_takes_the_flag_and_stops_at_the_checkpoint(self, tmp_path):
        partition = self.build(tmp_path, high_watermark=15)
        self.logs.running = True
        assert not self.removals()
        assert "add --stopped" in run("plan", self.logs.path, "--now", T0, "--free", 1).stdout
        [step] = self.removals("--stopped")
        assert (step["bytes"], step["log_start_offset_after"]) == (partition.segments[0].size, 10)

    def test_an_amount_that_takes_the_broker_is_said_to(self, tmp_path):
        self.build(tmp_path)
        screen = run("plan", self.logs.write(), "--now", T0, "--free", "150KiB").stdout
        assert screen.startswith("150 KiB can be reached only once the broker runs")

    def test_a_what_if_says_what_is_due(self, tmp_path):
        self.build(tmp_path, config={"retention.ms": 7 * DAY})
        assert not self.removals()
        assert self.removals("--set", "t:retention.ms=1d")
        screen = run("plan", self.logs.path, "--now", T0, "--free", 1, "--set", "t:retention.ms=1d").stdout
        assert screen.startswith("What if: 1 B can be reached")

    def removals(self, *options, **when):
        return [step for step in self.steps(*options, **when) if step["kind"] == "due" and step["command"]]

    @pytest.mark.parametrize(
        "options",
        [
            {"config": {"remote.storage.enable": "true"}},
            {"config": {"cleanup.policy": "compact"}, "log_start": 20},
            {"high_watermark": None},
        ],
        ids=["tiered", "compact-only", "assumed-watermark"],
    )
    def test_nothing_goes_by_hand_where_that_could_do_more_than_retention(self, tmp_path, options):
        self.build(tmp_path, **options)
        assert [step["command"] for step in self.steps() if step["kind"] == "due"] == [None]

    def test_nor_beside_a_swap_that_a_start_would_restore(self, tmp_path):
        self.build(tmp_path).segment(segment_of(10), base_offset=0, state="swap")
        assert not self.removals()

    def test_nor_on_an_assumed_setting(self, tmp_path):
        self.build(tmp_path)
        self.logs.metadata.append(metadata.topic_config("t", "retention.ms", None))
        assert [step["command"] for step in self.steps(now=T0 + 6 * DAY)] == [None]

    def test_nor_for_what_is_due_only_later(self, tmp_path, monkeypatch):
        self.build(tmp_path, config={"retention.ms": 3 * DAY})
        monkeypatch.setattr("time.time_ns", lambda: T0 * 10**6)
        assert [step["command"] for step in self.steps(now="+2d")] == [None]


def test_the_wait_for_the_space_is_the_topics_own(logs):
    logs.metadata.append(metadata.topic_config("read", "file.delete.delay.ms", 7000))
    assert "Space returns within 7s of" in run("plan", logs.write(), "--now", T0, "--free", "120KiB").stdout
