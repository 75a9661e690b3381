import pytest

from tests.support.encoder import batch


@pytest.fixture
def orders(logs):
    """A partition of two segments, at offsets 0 and 3, kept for a minute. Its log dir is written."""
    partition = logs.partition("orders", config={"retention.ms": 60_000})
    partition.segment(batch(3, value=b"old"))
    partition.segment(batch(2, value=b"new"))
    logs.write()
    return partition
