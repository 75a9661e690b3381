"""`verify --records` finds what lies under a good CRC, and repeats nothing that `verify` finds anyway."""

import zlib

import pytest

from tests.support.cli import ask, run
from tests.support.encoder import batch, marker, seal


def errors(answer):
    return [(f["code"], f["position"]) for f in answer["findings"] if f["severity"] == "error"]


def write_between_sound_batches(logs, entry):
    logs.partition("orders").segment(batch(), tail=entry + batch(offset=2).encoded)
    return logs.write()


@pytest.mark.parametrize("codec", ["none", "gzip", "snappy", "lz4", "zstd"])
def test_a_cut_payload_under_a_good_crc(logs, codec):
    whole = batch(offset=1, codec=codec)
    path = write_between_sound_batches(logs, seal(whole, whole.encoded[21:-6]))
    assert errors(ask("verify", path)) == []
    answer = ask("verify", path, "--records", exit_code=1)
    assert (errors(answer), answer["will_start"]) == ([("bad-records", batch().size)], True)


@pytest.mark.parametrize("magic", [2, 1])
def test_other_damage_is_reported_once(logs, magic):
    """The bad CRC is the batch's own in format 2. In format 1, it is that of the gzip data."""
    entry = bytearray(batch(offset=1, magic=magic, codec="gzip").encoded)
    entry[-8] ^= 1
    if magic == 1:
        entry[12:16] = zlib.crc32(entry[16:]).to_bytes(4)
    path = write_between_sound_batches(logs, bytes(entry))
    found = errors(ask("verify", path, "--records", exit_code=1))
    assert found == errors(ask("verify", path, exit_code=1))
    assert ("bad-crc" if magic == 2 else "bad-records", batch().size) in found


def test_a_batch_that_decompresses_beyond_the_limit_is_not_passed(logs):
    path = write_between_sound_batches(logs, batch(offset=1, value=bytes(9000), codec="zstd").encoded)
    answer = ask("verify", path, "--records", "--max-batch-bytes=5000", exit_code=1)
    assert (errors(answer), answer["will_start"]) == ([("batch-over-limit", batch().size)], None)


def test_a_healthy_log(logs):
    logs.partition("orders").segment(batch(magic=1), batch(3, codec="lz4"), marker(7))
    result = run("verify", logs.write(), "--records")
    assert result.exit_code == 0
    assert "Every record in them can be read." in " ".join(result.stdout.split())
