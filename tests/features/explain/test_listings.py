"""The order of the partitions in `explain`, and what it lists on a nearly full volume."""

import os

import pytest

from logparse.sources.host import Host
from tests.support.cli import ask, run
from tests.support.disks import BrokersDisk
from tests.support.encoder import T0, batch
from tests.support.logdir import HOUR


def with_free(percent):
    status = os.statvfs_result((4096, 4096, 100_000, 1000 * percent, 1000 * percent, 0, 0, 0, 0, 255))
    return Host(disk=BrokersDisk(statvfs=lambda _: status))


@pytest.mark.parametrize(("order", "topics"), [("name", "abcd"), ("size", "dbca"), ("deletion", "cadb")])
def test_sorting(logs, order, topics):
    for topic, size, hours in (("a", 100, 2), ("b", 300, 4), ("c", 200, 1), ("d", 400, 3)):
        logs.partition(topic, config={"retention.ms": hours * HOUR}).segment(batch(1, value=b"x" * size))
    args = logs.write(), "--now", T0, "--sort", order
    assert "".join(row["topic"] for row in ask("explain", *args)["partitions"]) == topics
    lines = run("explain", *args).stdout.splitlines()
    assert "".join(line[0] for line in lines if "not-yet-due" in line) == topics


@pytest.mark.parametrize(("free", "is_listed"), [(10, True), (11, False)])
def test_nothing_small_is_hidden_on_a_nearly_full_volume(logs, free, is_listed):
    partition = logs.partition("t")
    partition.segment(batch(1), state="deleted")
    partition.segment(batch(1))
    paths = [partition.path, *(logs.partition("old", state=state).path for state in ("delete", "stray"))]
    logs.write()
    for number in range(12):
        paths.append(logs.path / f"note-{number}.txt")
        paths[-1].write_text("x" * number)
    words = run("explain", logs.path, "--now", T0, host=with_free(free)).stdout.split("Now:")[0].split()
    assert [str(path) in words for path in paths] == [is_listed] * 15


def test_the_holes_of_sparse_indexes_are_not_shown(logs, orders):
    assert ask("explain", logs.path, "--now", T0)["bytes"]["indexes"] > 19 << 20
    assert "MiB" not in run("explain", logs.path, "--now", T0).stdout
