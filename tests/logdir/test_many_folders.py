"""A log dir with many partitions is read in bulk."""

import os
import tempfile
from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from logparse.limits import DEFAULT_LIMITS
from logparse.logdir.folder import Folder
from logparse.logdir.names import PartitionName
from logparse.logdir.partitions import read_partition
from logparse.sources.base import Description
from logparse.sources.local import LocalDisk
from tests.support.cli import ask
from tests.support.encoder import T0, batch
from tests.support.logdir import LogDir

#: A name, and its new content. None removes the file.
changes = st.tuples(
    st.sampled_from(
        [f"{base:020}.{kind}" for base in (0, 2, 4, 10**20 - 1) for kind in ("log", "timeindex")]
        + [f"{2:020}.log.swap", f"{1:020}.log.deleted", "3.log", "3.timeindex", "a.log"]
    ),
    st.sampled_from([None, b"", b"\1", bytes(12), b"\1" * 13, T0.to_bytes(8) + bytes(4), batch(2).encoded]),
)


class OneByOne(LocalDisk):
    def describe(self, folder, measured=(), read=(), length=0):
        return Description([None] * len(measured), [None] * len(read))


@settings(max_examples=80)
@given(st.lists(changes, max_size=4))
def test_closed_segments_are_the_same_in_bulk_as_one_by_one(edits):
    def read(disk):
        folder = Folder(disk, str(path), DEFAULT_LIMITS)
        found = read_partition(folder, PartitionName("orders", 0, "live"), was_stopped_cleanly=False)
        return [replace(segment, totals=None) for segment in found.segments], found.findings

    with tempfile.TemporaryDirectory() as root:
        partition = LogDir(root).partition("orders")
        for number in range(4):
            partition.segment(batch(2, timestamp=T0 + number))
        path = partition.write()
        for name, content in edits:
            (path / name).unlink(missing_ok=True)
            if content is not None:
                (path / name).write_bytes(content)
        assert read(LocalDisk()) == read(OneByOne())


def test_many_folders_keep_their_own_segments(logs):
    for index in range(70):
        partition = logs.partition("orders", index)
        partition.segment(batch(index + 1, timestamp=T0 - index))
        partition.segment(batch())
    logs.write()
    os.mkfifo(logs.path / "orders-40" / "pipe")

    answer = ask("ls", logs.path, "--topic", "orders")

    found = [
        (row["partition"], row["segments"][0]["max_timestamp_ms"], row["segments"][1]["base_offset"])
        for row in answer["partitions"]
    ]
    assert found == [(index, T0 - index, index + 1) for index in range(70)]
    assert [f["file"] for f in answer["findings"] if f["code"] == "not-a-file"] == [
        f"{logs.path}/orders-40/pipe"
    ]
