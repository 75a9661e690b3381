"""Each codec in each framing that reaches a broker's disk. Only the block compression is a library's."""

import gzip

import cramjam

from .wire import i32

#: A dialect's name, and the codec id that it has in a batch's attributes.
CODECS = {"none": 0, "gzip": 1, "snappy": 2, "snappy-raw": 2, "lz4": 3, "zstd": 4, "zstd-sized": 4}

XERIAL_HEADER = b"\x82SNAPPY\x00" + i32(1) + i32(1)
XERIAL_BLOCK = 32 * 1024
LZ4_MAGIC = b"\x04\x22\x4d\x18"
LZ4_DESCRIPTOR = b"\x60\x40"  # Version 1, independent blocks of up to 64 KiB, no checksums.
LZ4_BLOCK = 64 * 1024
LZ4_STORED = 1 << 31


def codecs_for(magic):
    """The dialects that a message format allows."""
    return [name for name in CODECS if magic == 2 or not name.startswith("zstd")]


def compress(codec, data, magic=2):
    match codec:
        case "none":
            return data
        case "gzip":
            return gzip.compress(data, mtime=0)
        case "snappy":
            blocks = [_snappy_block(chunk) for chunk in _chunks(data, XERIAL_BLOCK)]
            return XERIAL_HEADER + b"".join(i32(len(block)) + block for block in blocks)
        case "snappy-raw":
            return _snappy_block(data)
        case "lz4":
            return _lz4_frame(data, magic)
        case "zstd":
            stream = cramjam.zstd.Compressor()
            stream.compress(data)
            # A flush before the end sends the frame header out while the content size is unknown.
            return bytes(stream.flush()) + bytes(stream.finish())
        case "zstd-sized":
            return bytes(cramjam.zstd.compress(data))
    raise ValueError(f"no codec is named {codec!r}")


def _chunks(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


def _snappy_block(data):
    return bytes(cramjam.snappy.compress_raw(data))


def _lz4_frame(data, magic):
    # Writers of message format 0 hashed the frame's magic number too, against the LZ4 specification.
    hashed = LZ4_MAGIC + LZ4_DESCRIPTOR if magic == 0 else LZ4_DESCRIPTOR
    parts = [LZ4_MAGIC, LZ4_DESCRIPTOR, bytes([_short_xxh32(hashed) >> 8 & 0xFF])]
    for chunk in _chunks(data, LZ4_BLOCK):
        block = bytes(cramjam.lz4.compress_block(chunk, store_size=False))
        if len(block) < len(chunk):
            parts += [len(block).to_bytes(4, "little"), block]
        else:
            parts += [(len(chunk) | LZ4_STORED).to_bytes(4, "little"), chunk]
    return b"".join(parts) + bytes(4)


def _short_xxh32(data):
    """xxHash32 with seed 0, for inputs under 16 bytes."""
    p1, p2, p3, p4, p5 = 2654435761, 2246822519, 3266489917, 668265263, 374761393
    mask = 0xFFFFFFFF

    def rotate(value, bits):
        value &= mask
        return (value << bits | value >> (32 - bits)) & mask

    state = p5 + len(data)
    whole = len(data) - len(data) % 4
    for word in _chunks(data[:whole], 4):
        state = rotate(state + int.from_bytes(word, "little") * p3, 17) * p4 & mask
    for byte in data[whole:]:
        state = rotate(state + byte * p5, 11) * p1 & mask
    state = (state ^ state >> 15) * p2 & mask
    state = (state ^ state >> 13) * p3 & mask
    return state ^ state >> 16
