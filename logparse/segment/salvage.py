"""Searches raw bytes for places where a batch could start, and for zero padding."""

from collections.abc import Iterator

from logparse.loops.frames import candidates
from logparse.segment.blob import Blob

_CHUNK = 1 << 20
_OVERLAP = 32


def is_zeros(data: bytes) -> bool:
    return data == bytes(len(data))


def iter_candidates(blob: Blob, start: int, end: int) -> Iterator[int]:
    """The positions from `start` on at which a batch could begin that is over by `end`."""
    length = 4096  # the next batch is usually near
    while start < end and (chunk := blob.read(start, min(length, end - start) + _OVERLAP)):
        if not is_zeros(chunk):
            yield from (start + position for position in candidates(chunk, length, end - start))
        start += length
        length = min(2 * length, _CHUNK)


def padding_start(blob: Blob) -> int:
    """Where the zeros at the end of the file begin."""
    end = blob.size
    while end > 0:
        start = max(0, end - _CHUNK)
        chunk = blob.read(start, end - start)
        if not is_zeros(chunk):
            return start + len(chunk.rstrip(b"\0"))
        end = start
    return 0
