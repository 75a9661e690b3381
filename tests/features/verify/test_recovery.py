"""What a start destroys. The values are those that Kafka 4.3.1 gives in tests/broker/start."""

import os

import pytest

from tests.features.verify.bench import BATCH
from tests.support import damage
from tests.support.cli import run
from tests.support.damage import OF_A_LOG, OF_A_PARTITION, OF_ITS_SIBLINGS
from tests.support.encoder import T0
from tests.support.logdir import DAY

KINDS = OF_A_LOG | OF_ITS_SIBLINGS


@pytest.mark.parametrize(
    ("kind", "code", "cuts", "log_end"),
    [
        ("bad-crc", "bad-crc", [(48, 4, [72])], 60),
        ("length-too-long", "bad-framing", [(48, 4, [72])], 60),
        ("length-negative", "bad-framing", [(48, 4, [72])], 60),
        ("torn-tail", "torn-tail", [(48, 7, [72])], 69),
        ("zeroed-range", "bad-crc", [(48, 3, [72])], 57),
        ("zeroed-tail", "padded-log", [(48, 7, [72])], 69),
        ("base-offset-low", "bad-offset", [], 96),
        ("base-offset-high-in-indexed-batch", "bad-offset", [(48, 0, [72])], 48),
        ("unknown-magic", "bad-framing", [], 96),
        ("missing-index-and-bad-crc", "bad-crc", [(48, 4, [])], 96),
        ("txn-index-and-bad-crc", "bad-txn-index", [(48, 4, [])], 96),
    ],
)
def test_damage_in_an_unflushed_segment(crashed, kind, code, cuts, log_end):
    KINDS[kind](crashed.logs[2])
    answer = crashed.verify()
    assert code in answer.errors
    assert ("start-truncates" in answer.errors) == bool(cuts)
    assert (answer["will_start"], answer.cuts, answer.log_end) == (True, cuts, log_end)


@pytest.mark.parametrize("kind", OF_A_LOG)
def test_damage_below_the_recovery_point_stays(crashed, kind):
    OF_A_LOG[kind](crashed.logs[1])
    answer = crashed.verify()
    assert answer.errors
    assert (answer["will_start"], answer.cuts, answer.log_end) == (True, [], 96)


@pytest.mark.parametrize(
    ("kind", "log_end"), [("torn-tail", 93), ("torn-before-last-index-entry", 72), ("garbled-index", 72)]
)
def test_after_a_clean_stop_the_broker_writes_on_behind_the_damage(stopped, kind, log_end):
    KINDS[kind](stopped.logs[3])
    answer = stopped.verify()
    assert answer.files("start-keeps-damage", "error") == [stopped.logs[3]]
    assert (answer["will_start"], answer.cuts, answer.log_end) == (True, [], log_end)


def test_a_torn_tail_after_a_crash_is_no_error(crashed):
    OF_A_LOG["torn-tail"](crashed.logs[3])
    answer = crashed.verify()
    assert not answer.errors
    assert answer.files("live-tail", "info") == answer.files("start-truncates", "info") == [crashed.logs[3]]
    assert (answer.cuts, answer.log_end) == ([(72, 7, [])], 93)


@pytest.mark.parametrize(("kind", "log_end"), [("start-beyond-end", 500), ("start-beyond-cut", 90)])
def test_a_log_that_ends_below_its_start_goes_whole(crashed, kind, log_end):
    OF_A_PARTITION[kind](crashed.logs)
    answer = crashed.verify()
    assert (answer.cuts, answer.log_end) == ([(0, 0, [0, 24, 48, 72])], log_end)
    assert answer["truncations"][0]["bytes"] == 32 * BATCH.size


@pytest.mark.parametrize(
    ("kind", "logs"),
    [
        ("deleted", ["0.log.deleted"]),
        ("cleaned", ["0.log.cleaned"]),
        ("swap", ["0.log", "24.log"]),
        ("swap-after-cleaned", ["0.log.cleaned", "24.log.swap"]),
        ("swap-before-cleaned", ["0.log", "24.log.cleaned"]),
        ("swap-over-bad-crc", ["48.log"]),
    ],
)
def test_leftovers(crashed, kind, logs):
    OF_A_PARTITION[kind](crashed.logs)
    answer = crashed.verify()
    (removal,) = answer["removals"]
    assert [f"{int(file[:20])}{file[20:]}" for file in removal["files"] if ".log" in file] == logs
    assert answer.files("start-removes", "info") == [crashed.folder]
    assert answer.cuts == []


def test_a_zeroed_tail_is_fatal_only_after_a_clean_stop(stopped):
    OF_A_LOG["zeroed-tail"](stopped.logs[3])
    assert stopped.verify().blockers == [("unloadable-segment", stopped.logs[3])]
    (stopped.first / ".kafka_cleanshutdown").unlink()
    answer = stopped.verify()
    assert (answer["will_start"], answer.log_end) == (True, 93)
    assert answer.files("checkpoint-ahead", "warning") == [stopped.folder]


def test_rebuilding_an_index_makes_the_broker_read_later_segments(stopped):
    OF_A_LOG["zeroed-range"](stopped.logs[2])
    assert stopped.verify()["will_start"] is True
    damage.lose_index(stopped.logs[0])
    assert stopped.verify().blockers == [("unloadable-segment", stopped.logs[2])]


def test_an_index_cannot_be_rebuilt_over_falling_offsets(stopped):
    damage.lose_index(stopped.logs[1])
    OF_A_LOG["base-offset-high-in-indexed-batch"](stopped.logs[1])
    assert stopped.verify().blockers == [("unloadable-segment", stopped.logs[1])]


@pytest.mark.parametrize(("number", "will_start"), [(4, False), (7, None)])
def test_an_offset_outside_a_recovered_segment(crashed, number, will_start):
    damage.add_to_field(crashed.logs[3], number, 0, 8, 2**40)
    answer = crashed.verify()
    assert answer["will_start"] is will_start
    assert answer.files("start-uncertain", "warning") == ([] if will_start is False else [crashed.logs[3]])


def test_the_metadata_log_is_recovered_even_after_a_clean_stop(stopped):
    (log,) = stopped.metadata.glob("*.log")
    position = damage.batch_positions(log)[-1]
    damage.bad_crc(log, -1)
    answer = stopped.verify()
    assert [(row["file"], row["position"]) for row in answer["truncations"]] == [(str(log), position)]
    assert answer["will_start"] is True


def test_retention_that_fell_due_while_the_broker_was_down(stopped):
    assert not stopped.verify(now=T0 + 6 * DAY).files("start-deletes", "warning")
    assert stopped.verify(now=T0 + 8 * DAY).files("start-deletes", "warning") == [stopped.first]


def test_the_screen_leads_with_the_verdict(crashed):
    damage.bad_crc(crashed.logs[2])
    os.mkdir(crashed.first / "lost+found")
    result = run("verify", crashed.home, "--now", T0, env={"COLUMNS": "80"})
    text = " ".join(result.stdout.split())
    assert text.startswith("The broker will not start.")
    assert "foreign-directory (blocks the start)" in text
    assert "removes 1 later segment" in text and "Offsets 60 to 95" in text
    assert max(len(line) for line in result.stdout.splitlines() if str(crashed.home) not in line) <= 80
