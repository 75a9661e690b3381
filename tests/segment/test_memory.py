"""Reading leaves nothing for Python's collector of cycles, which counts objects and not bytes."""

import gc
import tracemalloc

import pytest

from logparse.limits import Limits
from logparse.segment.batch import parse_header
from logparse.segment.splitting import try_records
from logparse.segment.walk import Damage
from tests.support.encoder import batch
from tests.support.encoder.batches import seal

VALUE = b"v" * 100_000


def read_often(data):
    """The last result, and the bytes that are still allocated after thirty readings."""
    gc.disable()
    tracemalloc.start()
    try:
        for _ in range(30):
            result = try_records(parse_header(data, 0)._replace(data=data), Limits())
        return result, tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
        gc.enable()


@pytest.mark.parametrize("codec", ["none", "gzip"])
@pytest.mark.parametrize("magic", [0, 1, 2])
def test_records_are_freed_at_once(magic, codec):
    records, kept_bytes = read_often(batch(value=VALUE, magic=magic, codec=codec).encoded)
    assert [record.value for record in records] == [VALUE]
    assert kept_bytes < 10 * len(VALUE)


def test_malformed_records_are_freed_at_once():
    valid = batch(value=VALUE)
    result, kept_bytes = read_often(seal(valid, valid.encoded[21:-1] + b"\x02"))  # it lacks its one header
    assert isinstance(result, Damage)
    assert kept_bytes < 10 * len(VALUE)
