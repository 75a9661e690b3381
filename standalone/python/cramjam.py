"""Stands in for the calls to cramjam that logparse/segment/codecs.py makes."""

import _decompress

DecompressionError = _decompress.Error


def _whole(output: memoryview, _read: int, written: int, has_ended: bool) -> int:
    if not has_ended:
        # codecs.py knows cramjam's words for a full buffer, and tries again with a larger one.
        raise DecompressionError(
            "incomplete frame" if written < len(output) else "failed to write whole buffer"
        )
    return written


def _compressed(data: bytes, *, is_lz4: bool) -> bytearray:
    output = bytearray(2 * len(data) + 1024)
    return output[: _decompress.compress_frame(data, output, is_lz4)]


class zstd:
    @staticmethod
    def compress(data: bytes) -> bytearray:
        return _compressed(data, is_lz4=False)

    @staticmethod
    def decompress_into(data: memoryview, output: memoryview) -> int:
        return _whole(output, *_decompress.zstd_step(_decompress.zstd_stream(), data, output))


class lz4:
    @staticmethod
    def compress(data: bytes) -> bytearray:
        return _compressed(data, is_lz4=True)

    @staticmethod
    def decompress_into(data: memoryview, output: memoryview) -> int:
        return _whole(output, *_decompress.lz4_frames(data, output))

    @staticmethod
    def decompress_block_into(data: memoryview, output: memoryview, output_len: int) -> int:
        return _decompress.lz4_block(data, output[:output_len])


class snappy:
    decompress_raw_len = _decompress.snappy_length
    decompress_raw_into = _decompress.snappy_block
