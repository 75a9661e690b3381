"""A broker with Kafka's timers loads its logs at LOADED. It checks 30 s later, and then every 5 minutes."""

import pytest

from logparse.logdir.check_signs import CheckSigns, Start
from logparse.rules.check_clock import Timers, find_clock

LOADED = 1_800_000_007_250
FIRST = LOADED + 30_000
TIMERS = Timers(30_000, 300_000, 60_000, 5000, 60_000)
START = Start(LOADED - 4000, LOADED + 1000, "metadata-log")
NARROW = Start(LOADED - 300, LOADED + 100, "metadata-log")
TICK = FIRST + 62 * 60_000
ALIVE = TICK + 20_000
LAST_CHECK, NEXT_CHECK = FIRST + 60 * 60_000, FIRST + 65 * 60_000


def next_check(signs, timers=TIMERS, alive_ms=ALIVE):
    clock = find_clock(signs, timers, alive_ms)
    return clock and clock.first_check_from(alive_ms)


def signs(tick_ms=TICK, **fields):
    return CheckSigns(log_starts_written_ms=(tick_ms,), **fields)


def test_the_checkpoint_gives_the_second_and_the_start_the_minute():
    assert next_check(signs(start=START)) == NEXT_CHECK
    assert find_clock(signs(start=START), TIMERS, ALIVE).evidence == (
        "log-start-offset-checkpoint",
        "metadata-log",
    )


def test_an_interval_that_is_no_multiple_of_a_minute():
    assert next_check(signs(start=START), TIMERS._replace(check_ms=45_000)) == FIRST + 84 * 45_000


def test_a_deletion_stands_in_for_a_forgotten_start():
    assert next_check(signs(deletions_ms=(LAST_CHECK - 1_800_000,))) == NEXT_CHECK


def test_two_checks_need_no_checkpoint():
    rewritten = signs(TICK + 13_000, was_folder_deleted=True, deletions_ms=(LAST_CHECK - 600_000, LAST_CHECK))
    assert next_check(rewritten) == NEXT_CHECK


def test_before_the_first_checkpoint_the_high_watermarks_confirm_the_start():
    early = signs(LOADED - 9000, start=NARROW, watermarks_written_ms=LOADED + 10_020)
    assert next_check(early, alive_ms=LOADED + 10_020) == pytest.approx(FIRST, abs=200)
    assert next_check(early._replace(watermarks_written_ms=LOADED + 12_500), alive_ms=LOADED + 12_500) is None


@pytest.mark.parametrize(
    "doubtful",
    [
        pytest.param(signs(), id="the checkpoint alone"),
        pytest.param(CheckSigns(start=NARROW), id="the start alone"),
        pytest.param(CheckSigns(deletions_ms=(LAST_CHECK,)), id="one deletion alone"),
        pytest.param(signs(TICK + 12_000, start=NARROW), id="a stepped clock"),
        pytest.param(signs(TICK - 3000, start=START, was_folder_deleted=True), id="a deleted topic"),
        pytest.param(signs(start=START._replace(earliest_ms=LOADED - 90_000)), id="a long start"),
        pytest.param(signs(TICK - 180_000, start=START), id="a stuck scheduler"),
        pytest.param(signs(start=START, deletions_ms=(LAST_CHECK + 60_000,)), id="another interval"),
        pytest.param(signs(start=START, deletions_ms=(LAST_CHECK, LAST_CHECK + 4000)), id="a slow check"),
        pytest.param(signs(TICK + 12_000, deletions_ms=(LAST_CHECK - 300_000, LAST_CHECK)), id="a restart"),
    ],
)
def test_it_says_nothing_for(doubtful):
    assert next_check(doubtful) is None


def test_a_short_delete_delay_could_hide_a_deleted_topic():
    assert next_check(signs(TICK - 3000, start=START), TIMERS._replace(delete_delay_ms=1000)) is None
