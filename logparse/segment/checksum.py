"""Checks a batch's CRC. `RangeChecker` does so at a cost that does not grow with the batch's length."""

import zlib
from collections.abc import Callable
from typing import NamedTuple

from logparse.segment.batch import MAGIC_POSITION, Batch
from logparse.segment.blob import Blob
from logparse.segment.crc32c import crc32c

_BLOCK = 4096


class Scheme(NamedTuple):
    """How a message format checks its batches."""

    crc: Callable[..., int]
    polynomial: int
    """In its reflected form."""
    skip: int
    """The first byte that the CRC covers."""
    link: int
    """Any bytes, followed by their CRC with these bits flipped, in little-endian order, have the CRC 0."""


_CURRENT = Scheme(crc32c, 0x82F63B78, 21, 0x9BE09BAB)
_LEGACY = Scheme(zlib.crc32, 0xEDB88320, MAGIC_POSITION, 0x6DD90A9D)


def scheme_of(magic: int) -> Scheme:
    return _CURRENT if magic == 2 else _LEGACY


def crc_holds(batch: Batch) -> bool:
    scheme = scheme_of(batch.magic)
    return scheme.crc(memoryview(batch.data)[scheme.skip :]) == batch.crc


class RangeChecker:
    """Checks CRCs in place. Damage can hold many headers that each claim the rest of the file, and
    reading every claim would take quadratic time. But CRCs are linear: that of a range follows from
    those of the two prefixes that end at its edges, and all prefixes cost one pass together.
    """

    def __init__(self, blob: Blob) -> None:
        self._blob = blob
        self._prefixes: dict[int, list[int]] = {}  # by polynomial, at each multiple of _BLOCK
        self._powers: dict[int, list[int]] = {}  # by polynomial, x to the 8 * 2**k

    def holds(self, batch: Batch) -> bool:
        crc, polynomial, skip, _ = scheme_of(batch.magic)
        start, end = batch.position + skip, batch.position + batch.size_bytes
        before = self._prefix(crc, polynomial, start)
        if polynomial not in self._powers:
            powers = self._powers[polynomial] = [1 << 23]
            for _ in range(31):
                powers.append(_multiply(powers[-1], powers[-1], polynomial))
        for bit, power in enumerate(self._powers[polynomial]):
            if (end - start) >> bit & 1:
                before = _multiply(before, power, polynomial)
        return self._prefix(crc, polynomial, end) ^ before == batch.crc

    def _prefix(self, crc: Callable[..., int], polynomial: int, end: int) -> int:
        known = self._prefixes.setdefault(polynomial, [0])
        blocks, rest = divmod(end, _BLOCK)
        while len(known) <= blocks:
            known.append(crc(self._blob.read((len(known) - 1) * _BLOCK, _BLOCK), known[-1]))
        return crc(self._blob.read(blocks * _BLOCK, rest), known[blocks])


def _multiply(left: int, right: int, polynomial: int) -> int:
    """Carry-less and modulo the polynomial; bit 31 is the constant term."""
    product = 0
    for bit in range(31, -1, -1):
        if left >> bit & 1:
            product ^= right
        right = right >> 1 ^ (polynomial if right & 1 else 0)
    return product
