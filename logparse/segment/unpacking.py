"""Decompresses the batches of a run into one payload."""

import os
import threading
from bisect import bisect_right
from contextlib import nullcontext, suppress
from functools import cache
from typing import NamedTuple

from logparse.errors import FormatError
from logparse.limits import Limits
from logparse.loops import records as loops
from logparse.loops.columns import have_bits, total
from logparse.loops.memory import keep_freed_buffers, unfilled
from logparse.loops.tables import Spans
from logparse.segment import codecs
from logparse.segment.batch import CODEC, CODECS, codec_name
from logparse.segment.runs import Run

_JOINED = {1 | 1 << CODECS.index(codec): codec for codec in ("lz4", "zstd")}
"""The codecs whose frames may be joined, by the bits that `locate` gives with uncompressed batches."""
_MARKER = os.urandom(8) * 8
_SNAPPY = 1 << CODECS.index("snappy")
_snappy_turn = threading.Lock()
"""Its calls are so short that two threads would spend more on handing each other the GIL than they gain."""

keep_freed_buffers()


class Unpacked(NamedTuple):
    payload: memoryview
    spans: Spans
    """One for each batch that is in the payload. Those are the first of the run."""


@cache
def _marker_frame(codec: str) -> bytes:
    """It is compressed, so that a frame which is cut short cannot take the marker from it."""
    return codecs.compress_frame(codec, _MARKER)


def unpack(run: Run, packed: Spans, codec_bits: int, usual_bytes: int, payload_bytes: int) -> Unpacked | None:
    """About `usual_bytes` of the run should give `payload_bytes`.

    None means that the first batch is far larger. If that cannot be decompressed, it raises `FormatError`.
    """
    output = unfilled(min(3 * payload_bytes // 2, 300 * len(run.data)))
    if (codec := _JOINED.get(codec_bits | 1)) and (
        count := bisect_right(packed.ends, packed.starts[0] + usual_bytes)
    ):
        with suppress(FormatError, codecs.NoRoomError):
            if unpacked := _at_once(codec, run.part(0, count), packed.part(0, count), output):
                return unpacked
    with _snappy_turn if codec_bits & _SNAPPY else nullcontext():
        return _one_by_one(run, packed, output)


def _at_once(codec: str, run: Run, packed: Spans, output: memoryview) -> Unpacked | None:
    """One call is much faster than one for each batch. A marker after each frame shows where it ends."""
    marker, packed_bytes = _marker_frame(codec), packed.ends[-1] - packed.starts[0]
    joined = unfilled(packed_bytes + len(run) * len(marker))
    if not (size := loops.join_frames(run.data, run.batches, packed, marker, joined)):
        return None
    plain = have_bits(run.batches.attributes, CODEC, 0)
    plain_bytes = total(run.only(plain).batches.sizes) if 1 in plain else 0
    size = codecs.decompress_frames(codec, joined[:size], output[: max(0, len(output) - plain_bytes)])
    spans = Spans(len(run))
    if not loops.separate(output, size, _MARKER, run.data, run.batches, packed, spans):
        return None
    return Unpacked(output[: size + plain_bytes], spans)


def _one_by_one(run: Run, packed: Spans, output: memoryview) -> Unpacked | None:
    data, ends, size = run.data, list[int](), 0
    decompressors = dict[int, codecs.Decompress]()
    try:
        for attributes, start, end in zip(run.batches.attributes, packed.starts, packed.ends, strict=True):
            if not (decompress := decompressors.get(attributes & CODEC)):
                decompress = decompressors[attributes & CODEC] = codecs.decompressor(codec_name(attributes))
            ends.append(size := size + decompress(data[start:end], output[size:]))
            if 8 * size > 7 * len(output):
                break
    except codecs.NoRoomError:
        pass
    except FormatError:
        if not ends:
            raise
    return Unpacked(output[:size], Spans.of(list(zip([0, *ends], ends, strict=False)))) if ends else None


def unpack_large(run: Run, packed: Spans, limits: Limits) -> Unpacked:
    """Only the first batch, up to the limit of its size."""
    data = run.data[packed.starts[0] : packed.ends[0]]
    payload = codecs.decompress(codec_name(run.batches.attributes[0]), data, 2, limits)
    return Unpacked(payload, Spans.of([(0, len(payload))]))
