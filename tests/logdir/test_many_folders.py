"""A log dir with many partitions is read in bulk."""

import os

from tests.support.cli import ask
from tests.support.encoder import T0, batch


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
