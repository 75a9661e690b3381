"""One topic fills the disk, and others only happen to be on it."""

import pytest

from tests.support.cli import ask
from tests.support.cluster import RECORDS, SEGMENT_BYTES, Cluster
from tests.support.encoder import T0
from tests.support.logdir import DAY, HOUR


@pytest.fixture
def alone(tmp_path):
    return Cluster(tmp_path / "cluster", [1])


def fill(cluster, topic, closed, age_ms, *, is_read=None):
    cluster.topic(topic, [*(age_ms - n for n in range(closed)), 0])
    if is_read is not None:
        cluster.commit("billing", topic, closed * RECORDS if is_read else 0)


def cut(cluster, segments, *options):
    """How many segments each topic loses."""
    steps = ask("plan", cluster.write(), "--now", T0, "--free", segments * SEGMENT_BYTES, *options)["steps"]
    return {step["topic"]: step["log_start_offset_after"] // RECORDS for step in steps}


@pytest.mark.parametrize("small_are_read", [None, True])
@pytest.mark.parametrize("flood_is_read", [None, False, True])
def test_small_topics_are_spared_beside_a_flood(alone, small_are_read, flood_is_read):
    fill(alone, "flood", 30, HOUR, is_read=flood_is_read)
    for topic in "audit", "orders":
        fill(alone, topic, 1, 3 * DAY, is_read=small_are_read)
    assert cut(alone, 10) == {"flood": 10}
    assert cut(alone, 31) == {"flood": 30, "audit": 1}
    assert cut(alone, 1, "--protect", "flood") == {"audit": 1}


def test_no_unread_record_is_lost_while_read_ones_are_enough(alone):
    fill(alone, "flood", 40, HOUR, is_read=False)
    fill(alone, "orders", 5, DAY, is_read=True)
    fill(alone, "audit", 1, DAY, is_read=True)
    assert cut(alone, 6) == {"orders": 5, "audit": 1}


def test_topics_of_a_like_size_lose_their_oldest(alone):
    for topic, closed in ("a", 6), ("b", 4), ("c", 3):
        fill(alone, topic, closed, 3 * DAY)
    assert cut(alone, 3) == {"a": 1, "b": 1, "c": 1}


def test_what_is_spent_or_about_to_expire_still_goes_first(alone, known_defaults):
    fill(alone, "flood", 30, HOUR, is_read=True)
    fill(alone, "billing-join-subscription-response-topic", 1, HOUR, is_read=True)
    fill(alone, "orders", 1, 7 * DAY - HOUR, is_read=True)
    assert list(cut(alone, 10, *known_defaults).values()) == [1, 1, 8]
