"""Decompresses each codec in every form that Kafka reads, and limits the size of the output."""

import re
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress

import cramjam

from logparse.errors import FormatError, LimitError
from logparse.limits import Limits, over_limit
from logparse.loops.memory import unfilled

_XERIAL_MAGIC = b"\x82SNAPPY\x00"
_END_OF_TEXT = re.compile(b"\0")
_GZIP_MAGIC = b"\x1f\x8b\x08"
_LZ4_MAGIC = b"\x04\x22\x4d\x18"
_GZIP_FEED_BYTES = 32 << 10
"""The library copies what it leaves unread, which would be slow for a payload of many members."""
_GZIP_STEP_BYTES = 4 << 20
_USUAL_BYTES = 16 << 20
_unusual = threading.Lock()  # only one thread at a time decompresses more than that, to limit memory

Decompress = Callable[[memoryview, memoryview], int]
"""Writes into its second argument, and returns how much. It raises `NoRoomError` or `FormatError`."""


class NoRoomError(Exception):
    """The output does not fit its buffer."""


def decompress(codec: str, data: memoryview, magic: int, limits: Limits) -> memoryview:
    """Streamed frames do not state their size, so it tries ever larger buffers."""
    size, most = 8 * len(data) + 4096, limits.max_batch_bytes
    while True:
        with _unusual if size > _USUAL_BYTES else nullcontext(), suppress(NoRoomError):
            return _into_buffer(decompressor(codec, magic), data, min(size, most))
        if size >= most:
            raise LimitError(over_limit("its decompressed size", "max_batch_bytes", limits))
        size *= 8


def _into_buffer(decompress_into: Decompress, data: memoryview, size: int) -> memoryview:
    output = unfilled(size)
    return output[: decompress_into(data, output)]


def decompressor(codec: str, magic: int = 2) -> Decompress:
    if codec not in _DECOMPRESSORS:
        raise FormatError(f"its codec is {codec}")
    return _lz4_blocks if (codec, magic) == ("lz4", 0) else _DECOMPRESSORS[codec]


def _damaged(codec: str, cause: object) -> Exception:
    if "failed to write whole buffer" in str(cause):  # cramjam has no other sign of that
        return NoRoomError()
    return FormatError(f"its {codec} data is damaged ({cause})")


def _copy(data: bytes | memoryview, output: memoryview) -> int:
    if len(data) > len(output):
        raise NoRoomError
    output[: len(data)] = data
    return len(data)


def decompress_frames(codec: str, data: memoryview, output: memoryview) -> int:
    """Any number of lz4 or zstd frames, end to end, in one call."""
    try:
        return int((cramjam.lz4 if codec == "lz4" else cramjam.zstd).decompress_into(data, output))
    except cramjam.DecompressionError as error:
        raise _damaged(codec, error) from None


def compress_frame(codec: str, data: bytes) -> bytes:
    return bytes((cramjam.lz4 if codec == "lz4" else cramjam.zstd).compress(data))


def _gzip(data: memoryview, output: memoryview) -> int:
    """Like Java's GZIPInputStream, it goes on while a sound header follows, and ignores anything else."""
    from isal import isal_zlib

    size, start = 0, _gzip_header_bytes(data)
    if not start:
        raise _damaged("gzip", "it has no sound header")
    while start:
        stream, first = isal_zlib.decompressobj(-15), size
        while not stream.eof:
            given = data[start : start + _GZIP_FEED_BYTES]
            try:
                piece = stream.decompress(given, _GZIP_STEP_BYTES)
            except isal_zlib.error as error:  # type: ignore[misc]  # its stubs lack the base class
                raise _damaged("gzip", error) from None
            used = len(given) - len(stream.unused_data if stream.eof else stream.unconsumed_tail)
            if not (piece or used or stream.eof):
                raise _damaged("gzip", "it ends early")
            size, start = size + _copy(piece, output[size:]), start + used
        data = data[start:]
        if int.from_bytes(data[:8], "little") != isal_zlib.crc32(output[first:size]) | (size - first) << 32:
            raise _damaged("gzip", "its checksum does not hold")
        if len(data) < 8:
            raise _damaged("gzip", "it ends early")
        data = data[8:]
        start = _gzip_header_bytes(data)
    return size


def _gzip_header_bytes(data: memoryview) -> int:
    """It is 0 if there is no whole header; see RFC 1952."""
    if len(data) < 10 or data[:3] != _GZIP_MAGIC:
        return 0
    flags, end = data[3], 10
    if flags & 0x04:  # an extra field
        end += 2 + int.from_bytes(data[end : end + 2], "little")
    for has_text in flags & 0x08, flags & 0x10:  # a name, and a comment
        if has_text:
            if not (ending := _END_OF_TEXT.search(data, end)):
                return 0
            end = ending.end()
    if flags & 0x02 and int.from_bytes(data[end : end + 2], "little") != zlib.crc32(data[:end]) & 0xFFFF:
        return 0
    end += flags & 0x02
    return end if end <= len(data) else 0


def _snappy(data: memoryview, output: memoryview) -> int:
    size = 0
    for block in _snappy_blocks(data):
        try:
            size += cramjam.snappy.decompress_raw_into(block, output[size:])
        except cramjam.DecompressionError as error:
            with suppress(cramjam.DecompressionError):
                if cramjam.snappy.decompress_raw_len(block) > len(output) - size:
                    raise NoRoomError from None
            raise _damaged("snappy", error) from None
    return size


def _snappy_blocks(data: memoryview) -> Iterator[memoryview]:
    """Java frames its blocks the xerial way; librdkafka writes a single bare one."""
    if data[:8] != _XERIAL_MAGIC:
        yield data
        return
    position = 16
    while position + 4 <= len(data):  # Java ignores what is too short to be a length
        end = position + 4 + int.from_bytes(data[position : position + 4])
        if end <= len(data):
            yield data[position + 4 : end]
        elif data[position : position + 8] == _XERIAL_MAGIC:  # streams may be joined end to end
            end = position + 16
        else:
            raise _damaged("snappy", "it ends early")
        position = end


def _lz4(data: memoryview, output: memoryview) -> int:
    """Kafka wants version 1, independent blocks of at least 64 KiB, and no reserved bit set."""
    from xxhash import xxh32_intdigest

    end = 14 if len(data) > 4 and data[4] & 0x08 else 6
    is_known = len(data) > end and data[4] & 0xE3 == 0x60 and data[5] & 0xCF == 0x40
    if not is_known or data[end] != xxh32_intdigest(data[4:end]) >> 8 & 0xFF:
        raise _damaged("lz4", "its header is not one that Kafka reads")
    return _lz4_blocks(data, output)


def _lz4_blocks(data: memoryview, output: memoryview) -> int:
    """Reads a frame as Lz4BlockInputStream does, which the libraries' readers of frames do not.

    It checks neither the content's size nor its checksum, and ignores what follows the frame. In format 0 it
    ignores the checksum of the header too, because Kafka wrote a wrong one.
    """
    from xxhash import xxh32_intdigest

    if len(data) < 7 or data[:4] != _LZ4_MAGIC:
        raise _damaged("lz4", "it is not an LZ4 frame")
    has_block_checksums, trailer_bytes = data[4] & 0x10, data[4] & 0x04
    spare = unfilled(1 << (8 + 2 * (data[5] >> 4 & 7)))
    position, size = 15 if data[4] & 0x08 else 7, 0
    while position + 4 <= len(data):
        is_stored, length = divmod(int.from_bytes(data[position : position + 4], "little"), 1 << 31)
        if not length and position + 4 + trailer_bytes <= len(data):
            return size
        end = position + 4 + length
        block = data[position + 4 : end]
        if not 0 < length <= len(spare):
            raise _damaged("lz4", "a block has a false length")
        if has_block_checksums and int.from_bytes(data[end : end + 4], "little") != xxh32_intdigest(block):
            raise _damaged("lz4", "a block's checksum does not hold")
        try:
            if not is_stored:
                block = spare[: cramjam.lz4.decompress_block_into(block, spare, len(spare))]
        except cramjam.DecompressionError as error:
            raise _damaged("lz4", error) from None
        size += _copy(block, output[size:])
        position = end + (4 if has_block_checksums else 0)
    raise _damaged("lz4", "it ends early")


_DECOMPRESSORS: dict[str, Decompress] = {
    "none": _copy,
    "gzip": _gzip,
    "snappy": _snappy,
    "lz4": _lz4,
    "zstd": lambda data, output: decompress_frames("zstd", data, output),
}
