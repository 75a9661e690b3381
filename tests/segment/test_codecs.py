"""Each codec is read in the forms that Kafka reads, and a joined block gives what single batches give."""

import gzip
import random
import struct
import zlib

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from logparse.segment import unpacking
from tests.support import strategies
from tests.support.encoder import batch, codecs_for, seal
from tests.support.encoder.compression import compress
from tests.support.portable import both_ways
from tests.support.reading import values_in

FORMS = codecs_for(2)[1:]


def entry(form, payload, offset=0):
    header = batch(codec=form, offset=offset)
    return seal(header, header.encoded[21:61] + payload)


def records_of(value):
    return batch(value=value).encoded[61:]


def value_in(form, payload):
    [found] = both_ways(values_in, entry(form, payload))
    return found if isinstance(found, str) else found[0]


@pytest.mark.parametrize("form", FORMS)
def test_every_length_of_pattern_over_several_blocks(form):
    noise = random.Random(1).randbytes
    value = b"".join(noise(size) * times for size in range(1, 70) for times in (1, 2, 3, 50)) + noise(140_000)
    assert value_in(form, compress(form, records_of(value))) == value


@pytest.mark.parametrize("form", ["gzip", "snappy", "zstd"])
def test_two_streams_end_to_end(form):
    records = records_of(b"two streams")
    assert value_in(form, compress(form, records[:9]) + compress(form, records[9:])) == b"two streams"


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
    "linked-blocks": (f"04224d18 4040c0 {BLOCK} {END_MARK}", False),
    "no-end-mark": (f"04224d18 604082 {BLOCK}", False),
}


@pytest.mark.parametrize(("frame", "is_read"), LZ4_FRAMES.values(), ids=LZ4_FRAMES)
def test_an_odd_lz4_frame_is_read_if_kafka_reads_it(frame, is_read):
    assert (value_in("lz4", bytes.fromhex(frame)) == b"a" * 40) == is_read


def test_snappy_may_be_padded_but_not_cut_short():
    payload = compress("snappy", records_of(b"whole"))
    assert value_in("snappy", payload + bytes(3)) == b"whole"
    assert "ends early" in value_in("snappy", payload[:18] + b"\1" + payload[19:])


RECORDS = records_of(b"whole")
GZIP = gzip.compress(RECORDS, mtime=0)


def gzip_with(flags, fields, *, crc_error=0):
    header = GZIP[:3] + bytes([flags]) + GZIP[4:10] + fields
    crc = ((zlib.crc32(header) ^ crc_error) & 0xFFFF).to_bytes(2, "little")
    return header + (crc if flags & 0x02 else b"") + GZIP[10:]


# The verdicts are those of GZIPInputStream in Java 17.
GZIP_FORMS = {
    **{f"{count}-stray-bytes": (GZIP + b"x" * count, True) for count in (1, 7, 8, 9, 40)},
    "zeros": (GZIP + bytes(100), True),
    "half-a-second-header": (GZIP + GZIP[:5], True),
    "empty-members": (gzip.compress(b"", mtime=0) + GZIP + gzip.compress(b"", mtime=0), True),
    "stored": (gzip.compress(RECORDS, 0, mtime=0), True),
    "every-field": (gzip_with(0x1E, b"\2\0xxname\0comment\0"), True),
    "reserved-flags": (gzip_with(0xE0, b""), True),
    "false-header-checksum": (gzip_with(0x02, b"", crc_error=1), False),
    "false-checksum": (GZIP[:-8] + bytes(4) + GZIP[-4:], False),
    "false-size": (GZIP[:-1] + b"\1", False),
    "cut-trailer": (GZIP[:-1], False),
    "no-trailer": (GZIP[:-8], False),
    "damaged-second-member": (GZIP + GZIP[:10] + b"\xff" * 30, False),
    "zlib": (zlib.compress(RECORDS), False),
}


@pytest.mark.parametrize(("payload", "is_read"), GZIP_FORMS.values(), ids=GZIP_FORMS)
def test_an_odd_gzip_stream_is_read_if_java_reads_it(payload, is_read):
    found = value_in("gzip", payload)
    assert found == b"whole" if is_read else "its gzip data is damaged" in found


def assert_joining_changes_nothing(form, payloads):
    """None stands for a batch that is not compressed."""
    log = b"".join(
        batch(offset=offset).encoded if payload is None else entry(form, payload, offset)
        for offset, payload in enumerate(payloads)
    )
    joined = both_ways(values_in, log)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(unpacking, "_JOINED", {})
        assert joined == values_in(log)


@st.composite
def neighbours(draw):
    form = draw(st.sampled_from(["lz4", "zstd", "zstd-sized"]))
    whole = compress(form, records_of(draw(st.sampled_from([b"", b"paid " * 40]))))
    skippable = b"\x50\x2a\x4d\x18" + draw(st.integers(0, 200)).to_bytes(4, "little")
    halves = compress(form, RECORDS[:5]) + compress(form, RECORDS[5:])
    odd = st.sampled_from([b"", whole + whole, halves, skippable + whole, whole + skippable, whole[:-4]])
    payload = st.one_of(st.just(whole), st.none(), odd, strategies.damaged(whole))
    return form, draw(st.lists(payload, min_size=1, max_size=4))


@settings(max_examples=settings.default.max_examples * 3)
@given(neighbours())
@example(("lz4", [compress("lz4", RECORDS) * 2]))
@example(("lz4", [compress("lz4", RECORDS[:5]) + compress("lz4", RECORDS[5:])]))
@example(("lz4", [bytes.fromhex(f"04224d18 604082 00000080 {BLOCK} {END_MARK}")]))
@example(("zstd", [b""]))
def test_joined_frames_give_what_each_gives_alone(drawn):
    assert_joining_changes_nothing(*drawn)


@pytest.mark.parametrize("form", ["lz4", "zstd", "zstd-sized"])
def test_joining_with_a_flipped_bit_in_each_byte(form):
    payload = compress(form, records_of(b'{"paid":1,"paid":22}' * 3 + b"a" * 40 + b"the last words"))
    for position, byte in enumerate(payload):
        for bit in (1 << position % 4, 16 << position % 4):
            damaged = payload[:position] + bytes([byte ^ bit]) + payload[position + 1 :]
            assert_joining_changes_nothing(form, [payload, damaged, payload])


@pytest.mark.parametrize("form", ["lz4", "zstd", "zstd-sized"])
def test_ordinary_frames_are_joined(form, monkeypatch):
    monkeypatch.delattr(unpacking, "_one_by_one")
    log = b"".join(batch(codec=codec, offset=n).encoded for n, codec in enumerate([form, "none", form]))
    assert values_in(log) == [[b"value"]] * 3


@pytest.mark.parametrize("magic", [0, 1])
def test_a_wrapper_inside_a_wrapper_is_not_taken_for_a_message(magic):
    def wrapped(inner):
        value = gzip.compress(inner)
        checked = bytes([magic, 1]) + bytes(8 * magic) + struct.pack(">ii", -1, len(value)) + value
        return struct.pack(">qiI", 0, 4 + len(checked), zlib.crc32(checked)) + checked

    once = wrapped(batch(magic=magic, value=b"inner").encoded)
    assert both_ways(values_in, once) == [[b"inner"]]
    [found] = both_ways(values_in, wrapped(once))
    assert "a message inside it is compressed too" in found


def test_a_gzip_member_may_end_anywhere_around_the_end_of_a_step():
    value = random.Random(1).randbytes(70_000)
    records = records_of(value)
    for cut in range(32_740, 32_780):
        payload = gzip.compress(records[:cut], 0) + gzip.compress(records[cut:], 1)
        assert values_in(entry("gzip", payload)) == values_in(batch(value=value).encoded) != []
