"""A growing buffer of text, and the ways to put numbers and bytes into it. text.pxd shares it with lines.py.

Uncompiled, each way is a call to the standard library.
"""

from __future__ import annotations

import json
import re
from binascii import b2a_base64
from typing import TYPE_CHECKING

import cython

from logparse.loops.memory import unfilled

if cython.compiled:
    from cython.cimports.libc.string import memcpy
    from cython.cimports.logparse.loops.primitives import Bits, Buffer, Bytes, Int, copy, require_range
else:
    from logparse.loops.primitives import ONLY_COMPILED, Bits, Buffer, Bytes, Int, copy, item

    memcpy = require_range = ONLY_COMPILED

if TYPE_CHECKING:
    from collections.abc import Mapping

_HIGH_BITS = cython.declare(Bits, 0x8080808080808080)
_BASE64 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_DIGIT_PAIRS = b"".join([b"%02d" % number for number in range(100)])


class Escapes:
    """What to write in place of some bytes: at most six others, or None to refuse the whole text."""

    singles: Bytes
    """Eight bytes for each byte: its escape, and in the last the length of that, or 8 for a refusal."""
    pairs: Buffer
    """The same for two bytes at a time, which is twice as fast. A long escape counts as a refusal."""
    _changes: dict[int, bytes | None]
    _unchanged: bytes

    def __init__(self, changes: Mapping[int, bytes | None]) -> None:
        self._changes = dict(changes)
        self._unchanged = bytes([byte for byte in range(256) if byte not in changes])
        escapes = [changes.get(byte, bytes([byte])) for byte in range(256)]
        self.singles = b"".join([b"%-7b%c" % (e or b"", 8 if e is None else len(e)) for e in escapes])
        self.pairs = unfilled(8 << 16 if cython.compiled else 0)
        first: Int
        second: Int
        for second in range(len(self.pairs) // (8 * 256)):
            for first in range(256):
                at: Int = 8 * (first | second << 8)
                length: Int = self.singles[8 * first + 7] + self.singles[8 * second + 7]
                if length < 8:
                    middle: Int = copy(self.pairs, at, self.singles, 8 * first, self.singles[8 * first + 7])
                    copy(self.pairs, middle, self.singles, 8 * second, self.singles[8 * second + 7])
                self.pairs[at + 7] = min(length, 8)

    def applied_to(self, text: bytes) -> bytes | None:
        """The backslash goes first and then the quote, because an escape may hold them."""
        found = set(text.translate(None, self._unchanged))
        for byte in sorted(found, key=b'"\\'.find, reverse=True) if len(found) > 1 else found:
            if (escape := self._changes[byte]) is None:
                return None
            text = text.replace(bytes([byte]), escape)
        return text


class Text:
    """A buffer that grows."""

    whole: memoryview
    data: Buffer
    size: Int
    base64_digits: Bytes
    digit_pairs: Bytes

    def __init__(self, capacity: int) -> None:
        self.data = self.whole = unfilled(capacity)
        self.size, self.base64_digits, self.digit_pairs = 0, _BASE64, _DIGIT_PAIRS

    def reserve(self, size: Int) -> Int:
        if size > len(self.data) - self.size:
            with cython.gil:
                self._grow(size)
        return 0

    def written(self) -> memoryview:
        return self.whole[: self.size]

    def _grow(self, size: Int) -> None:
        larger = unfilled(2 * self.size + size)
        copy(larger, 0, self.data, 0, self.size)
        self.data = self.whole = larger

    def put(self, source: Bytes, start: Int, size: Int) -> Int:
        if size > len(self.data) - self.size:  # uncompiled, even a call that does nothing is slow
            self.reserve(size)
        self.size = copy(self.data, self.size, source, start, size)
        return 0

    @cython.boundscheck(False)
    def put_number(self, number: Int) -> Int:
        """It reserves its whole range first."""
        if not cython.compiled:
            return self.put(digits := b"%d" % number, 0, len(digits))
        self.reserve(20)
        rest: Bits = number
        if number < 0:
            self.data[self.size], rest = ord("-"), -rest
            self.size += 1
        start: Int = self.size
        at: Int = start + 1
        limit: Bits = 10
        while at - start < 19 and rest >= limit:
            limit *= 10
            at += 1
        self.size = at
        while at - start > 1:
            at -= 2
            memcpy(cython.address(self.data[at]), cython.address(self.digit_pairs[2 * (rest % 100)]), 2)
            rest //= 100
        if at > start:
            self.data[start] = ord("0") + rest
        return 0

    @cython.boundscheck(False)
    def put_escaped(self, source: Bytes, start: Int, size: Int, escapes: Escapes) -> cython.bint:
        """Writes nothing, and returns False, if a byte is refused. It checks its two ranges once."""
        if not cython.compiled:
            escaped = escapes.applied_to(item(source, start, size))
            return escaped is not None and not self.put(escaped, 0, len(escaped))
        require_range(len(source), start, size)
        self.reserve(8 * size + 8)
        text: cython.p_const_uchar = cython.address(source[start])
        first: cython.p_uchar = cython.address(self.data[self.size])
        target: cython.p_uchar = first
        escape: cython.p_const_uchar
        lengths: Int = 0
        done: Int = size // 2 * 2
        table: cython.p_const_uchar = cython.address(escapes.pairs[0])
        place: Int
        for place in range(done // 2):
            escape = table + 8 * (text[2 * place] | text[2 * place + 1] << 8)
            length: Int = escape[7]
            memcpy(target, escape, 8)
            target += length
            lengths |= length
        if lengths >= 8:
            target, lengths, done = first, 0, 0
        for place in range(done, size):
            escape = cython.address(escapes.singles[8 * text[place]])
            memcpy(target, escape, 8)
            target += escape[7]
            lengths |= escape[7]
        if lengths < 8:
            self.size += target - first
        return lengths < 8

    @cython.boundscheck(False)
    def put_base64(self, source: Bytes, start: Int, size: Int) -> Int:
        """It checks its two ranges once."""
        if not cython.compiled:
            return self.put(
                encoded := b2a_base64(source[start : start + size], newline=False), 0, len(encoded)
            )
        require_range(len(source), start, size)
        self.reserve((size + 2) // 3 * 4)
        digits: cython.p_const_uchar = cython.address(self.base64_digits[0])
        data: cython.p_const_uchar = cython.address(source[start])
        target: cython.p_uchar = cython.address(self.data[self.size])
        self.size += (size + 2) // 3 * 4
        while size > 0:
            group: Int = data[0] << 16 | (data[1] << 8 if size > 1 else 0) | (data[2] if size > 2 else 0)
            target[0], target[1] = digits[group >> 18], digits[group >> 12 & 63]
            target[2] = digits[group >> 6 & 63] if size > 1 else ord("=")
            target[3] = digits[group & 63] if size > 2 else ord("=")
            data, target, size = data + 3, target + 4, size - 3
        return 0


def as_ascii(json_text: str) -> str:
    """The same JSON, with an escape for each unit of UTF-16 that is not ASCII."""
    if json_text.isascii():
        return json_text
    if not cython.compiled:
        return re.sub(r"[^\0-\x7f]+", lambda found: json.dumps(found[0])[1:-1], json_text)
    units: Bytes = json_text.encode("utf-16-le", "surrogatepass")
    digits: Bytes = b"0123456789abcdef"
    whole = unfilled(3 * len(units))
    text: Buffer = whole
    size: Int = 0
    at: Int
    with cython.nogil:
        for at in range(0, len(units), 2):
            low: Int = units[at]
            high: Int = units[at + 1]
            if high or low >= 0x80:
                text[size], text[size + 1] = ord("\\"), ord("u")
                text[size + 2], text[size + 3] = digits[high >> 4], digits[high & 15]
                text[size + 4], text[size + 5] = digits[low >> 4], digits[low & 15]
                size += 6
            else:
                text[size] = low
                size += 1
    return str(whole[:size], "ascii")


@cython.boundscheck(False)
def is_utf8(data: Bytes, start: Int, size: Int) -> cython.bint:
    """It checks its range once."""
    if not cython.compiled:
        text = item(data, start, size)
        return text.isascii() or text.decode(errors="ignore").encode() == text
    require_range(len(data), start, size)
    at: Int = start
    end: Int = start + size
    words = cython.declare(cython.ulonglong[4])
    while at < end:
        while end - at >= 32:
            memcpy(words, cython.address(data[at]), 32)
            if (words[0] | words[1] | words[2] | words[3]) & _HIGH_BITS:
                break
            at += 32
        while at < end - 1 and data[at] < 0x80:
            at += 1
        if at == end:
            break
        first: Int = data[at]
        at += 1
        if first < 0x80:
            continue
        following: Int = 1 if first < 0xE0 else 2 if first < 0xF0 else 3
        if not 0xC2 <= first <= 0xF4 or following > end - at:
            return False
        # The second byte rules out long forms, surrogates, and numbers beyond Unicode.
        least: Int = 0xA0 if first == 0xE0 else 0x90 if first == 0xF0 else 0x80
        most: Int = 0x9F if first == 0xED else 0x8F if first == 0xF4 else 0xBF
        while following:
            if not least <= data[at] <= most:
                return False
            at, following, least, most = at + 1, following - 1, 0x80, 0xBF
    return True
