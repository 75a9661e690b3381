"""The native reader decompresses the usual forms itself, and accepts nothing that the libraries refuse."""

import random
from functools import partial
from unittest import mock

import cramjam
import pytest
from logparse.segment.columns import UnreadableBatchError, read_columns

from logparse.segment import codecs, fast
from tests.support.encoder import batch, seal
from tests.support.encoder.compression import compress

pytestmark = pytest.mark.skipif(not fast.use_native, reason="the C extension is not built")


def linked_lz4_with_a_checksum(data):
    stream = cramjam.lz4.Compressor(content_checksum=True, block_linked=True)
    stream.compress(data)
    return bytes(stream.finish())


FORMS = {
    name: partial(compress, name) for name in ("gzip", "snappy", "snappy-raw", "lz4", "zstd", "zstd-sized")
}
FORMS["lz4-linked"] = linked_lz4_with_a_checksum


def entry(form, payload):
    header = batch(codec=form.split("-")[0])
    return seal(header, header.encoded[21:61] + payload)


def records_of(value):
    return batch(value=value).encoded[61:]


def value_in(data):
    try:
        return bytes(read_columns(data).values.data)
    except UnreadableBatchError as error:
        return str(error)


@pytest.mark.parametrize("form", FORMS)
def test_every_length_of_pattern_over_several_blocks(form, monkeypatch):
    noise = random.Random(1).randbytes
    value = b"".join(noise(size) * times for size in range(1, 70) for times in (1, 2, 3, 50)) + noise(140_000)
    monkeypatch.delattr(codecs, "decompress")
    assert value_in(entry(form, FORMS[form](records_of(value)))) == value


@pytest.mark.parametrize("form", ["gzip", "snappy", "zstd"])
def test_a_rare_form_is_decompressed_in_python_and_still_written_natively(form, monkeypatch):
    records = records_of(b"two streams, end to end")
    monkeypatch.delattr("logparse.segment.columns.read_records")
    payload = FORMS[form](records[:9]) + FORMS[form](records[9:])
    assert value_in(entry(form, payload)) == b"two streams, end to end"


BLOCK = "11000000 7f5c000000015061010010506161616100"
END_MARK = "00000000"
# Each holds one value of 40 times "a". The verdicts are those of the Java client of Kafka 4.3.1.
LZ4_FRAMES = {
    "false-content-checksum": (f"04224d18 6440a7 {BLOCK} {END_MARK} 01020304", True),
    "false-content-size": (f"04224d18 6840 0500000000000000 61 {BLOCK} {END_MARK}", True),
    "stored-end-mark": (f"04224d18 604082 {BLOCK} 00000080", True),
    "padded": (f"04224d18 7040ad {BLOCK} 13e5062c {END_MARK} 000000", True),
    "false-block-checksum": (f"04224d18 7040ad {BLOCK} 13e5062d {END_MARK}", False),
    "false-header-checksum": (f"04224d18 604083 {BLOCK} {END_MARK}", False),
    "no-content-checksum": (f"04224d18 6440a7 {BLOCK} {END_MARK}", False),
    "no-end-mark": (f"04224d18 604082 {BLOCK}", False),
}


@pytest.mark.parametrize(("frame", "is_read"), LZ4_FRAMES.values(), ids=LZ4_FRAMES)
def test_an_odd_lz4_frame_is_read_if_kafka_reads_it(each_reader, frame, is_read):
    assert (value_in(entry("lz4", bytes.fromhex(frame))) == b"a" * 40) == is_read


def test_snappy_may_be_padded_but_not_cut_short(each_reader):
    payload = FORMS["snappy"](records_of(b"whole"))
    assert value_in(entry("snappy", payload + bytes(3))) == b"whole"
    assert "ends early" in value_in(entry("snappy", payload[:18] + b"\1" + payload[19:]))


@pytest.mark.parametrize("form", FORMS)
def test_the_readers_agree_on_a_flipped_bit_in_each_byte(form):
    payload = FORMS[form](records_of(b'{"paid":1,"paid":22,"paid":333}' * 3 + b"a" * 40 + b"the last words"))
    for position in range(len(payload)):
        for bit in (1 << position % 4, 16 << position % 4):
            damaged = entry(
                form, payload[:position] + bytes([payload[position] ^ bit]) + payload[position + 1 :]
            )
            native = value_in(damaged)
            with mock.patch.object(fast, "use_native", False):
                assert native == value_in(damaged), (position, bit)
