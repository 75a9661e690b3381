"""Where a returning follower truncates. Each case is worked out from Kafka 4.3.1's source."""

import pytest

from logparse.logdir.epochs import EpochEntry, LeaderEpochs
from logparse.rules.truncation import EpochLog, end_of_epoch, rejoin


def log(epochs, end, *, start=0, high_watermark=0):
    """`epochs` maps each leader epoch to its first offset."""
    return EpochLog(LeaderEpochs(EpochEntry(*entry) for entry in epochs.items()), start, end, high_watermark)


def outcome(follower, leader):
    """Each batch holds one record."""
    rejoining = rejoin(follower, leader, batch_start=lambda offset: offset)
    return rejoining.keeps_below, rejoining.restarts_at


@pytest.mark.parametrize(
    ("asked", "answer"),
    [
        pytest.param(6, (6, 40), id="the latest epoch ends at the log end"),
        pytest.param(2, (2, 20), id="an earlier epoch ends where the next begins"),
        pytest.param(5, (4, 30), id="an epoch in a gap gives the one below"),
        pytest.param(1, (1, 10), id="an epoch below all ends where the first begins"),
        pytest.param(7, None, id="an epoch above all is undefined"),
    ],
)
def test_the_end_of_an_epoch(asked, answer):
    """LeaderEpochFileCache.endOffsetFor."""
    assert end_of_epoch(log({2: 10, 4: 20, 6: 30}, 40, start=10), asked) == answer


@pytest.mark.parametrize(
    ("follower", "leader", "keeps_below"),
    [
        pytest.param(log({0: 0}, 10), log({0: 0}, 10), 10, id="equal"),
        pytest.param(log({0: 0}, 7), log({0: 0, 1: 10}, 20), 7, id="only behind"),
        pytest.param(log({0: 0}, 15), log({0: 0, 1: 10}, 20), 10, id="the old leader wrote on"),
        pytest.param(log({0: 0}, 15), log({0: 0}, 10), 10, id="the leader lost its unflushed tail"),
        pytest.param(log({0: 0, 1: 8}, 15), log({0: 0, 2: 10}, 20), 8, id="our shared epoch ends first"),
        pytest.param(log({0: 0, 1: 12}, 15), log({0: 0, 2: 10}, 20), 10, id="their shared epoch ends first"),
        pytest.param(
            log({0: 0, 2: 6, 4: 12}, 18),
            log({0: 0, 1: 4, 3: 9, 5: 20}, 30),
            4,
            id="alternating unclean leaders need several fetches",
        ),
        pytest.param(log({0: 0, 2: 5}, 9), log({1: 0, 3: 7}, 12), 0, id="no epoch is shared"),
        pytest.param(log({0: 0, 1: 8}, 8), log({0: 0, 2: 10}, 20), 8, id="an epoch without records"),
        pytest.param(log({0: 0, 5: 8}, 15), log({0: 0}, 10), 10, id="an unknown epoch is out of range"),
        pytest.param(log({}, 15, high_watermark=6), log({0: 0}, 20), 6, id="no epochs: the high watermark"),
        pytest.param(log({0: 0}, 10), log({1: 10}, 20, start=10), 10, id="it ends at the leader's start"),
    ],
)
def test_a_follower_keeps_what_the_leaders_epochs_confirm(follower, leader, keeps_below):
    """Partition.readRecords, and getOffsetTruncationState in AbstractFetcherThread."""
    assert outcome(follower, leader) == (keeps_below, None)


@pytest.mark.parametrize(
    ("follower", "leader", "keeps_below"),
    [
        pytest.param(log({0: 0}, 9), log({0: 10}, 20, start=10), 9, id="at once"),
        pytest.param(log({0: 0, 2: 5}, 15), log({1: 10, 3: 12}, 20, start=10), 5, id="after a truncation"),
    ],
)
def test_a_follower_below_the_leaders_log_start_begins_again_there(follower, leader, keeps_below):
    """AbstractFetcherThread.fetchOffsetAndTruncate."""
    assert outcome(follower, leader) == (keeps_below, 10)


def test_a_new_leader_begins_its_epoch_at_its_log_end():
    """Partition.makeLeader. LeaderEpochFileCache.assign replaces an epoch that has no records."""
    assert log({0: 0}, 10).elected(3) == log({0: 0, 3: 10}, 10)
    assert log({0: 0, 1: 10}, 10).elected(3) == log({0: 0, 3: 10}, 10)
    assert log({0: 0, 3: 5}, 10).elected(3) == log({0: 0, 3: 5}, 10)
