"""The `.rsm-manifest` that Aiven's tiered storage plugin writes last, beside each segment."""

import base64
import json
from array import array
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from logparse.errors import FormatError
from logparse.limits import Limits, over_limit
from logparse.logdir.epochs import EpochEntry, LeaderEpochs
from logparse.segment.codecs import decompress

_MAX_SEGMENT_BYTES = 2**31
_MAX_CHUNKS = 1 << 20
#: The manifest's name for each part of `.indexes`, by the suffix that Kafka's own test storage gives it.
_INDEX_NAMES = {
    "index": "offset",
    "timeindex": "timestamp",
    "snapshot": "producerSnapshot",
    "leader_epoch_checkpoint": "leaderEpoch",
    "txnindex": "transaction",
}


class Encryption(NamedTuple):
    key_id: str
    wrapped_key: bytes
    associated_data: bytes


class Manifest(NamedTuple):
    topic: str
    partition: int
    topic_id: str
    base_offset: int
    end_offset: int
    """The first offset after the segment."""
    max_timestamp_ms: int
    epochs: LeaderEpochs
    size_bytes: int
    chunk_bytes: int
    """The log was cut into chunks of this size. Then each was compressed, and then encrypted."""
    chunk_positions: Sequence[int]
    """Where each chunk begins in the stored file, and where the last one ends."""
    is_compressed: bool
    encryption: Encryption | None
    indexes: dict[str, range]
    """Where each is in the `.indexes` file."""

    @property
    def is_plain(self) -> bool:
        return not (self.is_compressed or self.encryption)


def parse_manifest(text: str, limits: Limits) -> Manifest:
    try:
        return _manifest(json.loads(text), limits)
    except KeyError as error:
        raise FormatError(f"it lacks the field {error}") from None
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise FormatError(f"it is not a manifest of Aiven's tiered storage ({str(error)[:80]})") from None


def _number(value: object, least: int = 0, most: int = 2**63 - 2) -> int:
    if type(value) is not int or not least <= value <= most:
        raise ValueError(f"{value!r} is not a number from {least} to {most}")
    return value


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError(f"{value!r} is not a string")
    return value


def _manifest(fields: Any, limits: Limits) -> Manifest:
    if fields["version"] != "1":
        raise FormatError(f"its version is {str(fields['version'])[:20]!r}, and only version 1 can be read")
    metadata, chunks = fields["remoteLogSegmentMetadata"], fields["chunkIndex"]
    owner = metadata["remoteLogSegmentId"]["topicIdPartition"]
    base_offset = _number(metadata["startOffset"])
    size_bytes = _number(chunks["originalFileSize"], 0, _MAX_SEGMENT_BYTES)
    chunk_bytes = _number(chunks["originalChunkSize"], 1)
    encryption = fields.get("encryption")
    if min(chunk_bytes, size_bytes) > limits.max_batch_bytes:
        raise FormatError(over_limit("its chunk size", "max_batch_bytes", limits))
    epochs = metadata["segmentLeaderEpochs"].items()
    return Manifest(
        topic=_text(owner["topicPartition"]["topic"]),
        partition=_number(owner["topicPartition"]["partition"]),
        topic_id=_text(owner["topicId"]),
        base_offset=base_offset,
        end_offset=_number(metadata["endOffset"], base_offset) + 1,
        max_timestamp_ms=_number(metadata["maxTimestampMs"], -1, 2**63 - 1),
        epochs=LeaderEpochs(sorted(EpochEntry(int(epoch), _number(start)) for epoch, start in epochs)),
        size_bytes=size_bytes,
        chunk_bytes=chunk_bytes,
        chunk_positions=_chunk_positions(chunks, -(-size_bytes // chunk_bytes), limits),
        is_compressed=fields["compression"] is True,
        encryption=_encryption(encryption) if encryption else None,
        indexes={
            suffix: range(_number(place["position"]), place["position"] + _number(place["size"]))
            for suffix, name in _INDEX_NAMES.items()
            if (place := fields["segmentIndexes"].get(name))
        },
    )


def _encryption(fields: Any) -> Encryption:
    key_id, _, wrapped = fields["dataKey"].rpartition(":")
    return Encryption(key_id, base64.b64decode(wrapped), base64.b64decode(fields["aad"]))


def _chunk_positions(fields: Any, count: int, limits: Limits) -> Sequence[int]:
    if fields["type"] == "fixed":
        size_bytes = _number(fields["transformedChunkSize"], 1, _MAX_SEGMENT_BYTES)
        return range(0, (count + 1) * size_bytes, size_bytes)  # the file's end cuts the last one short
    packed = memoryview(base64.b64decode(fields["transformedChunks"]))
    sizes = _variable_sizes(bytes(decompress("zstd", packed, 2, limits)), _number(count, 0, _MAX_CHUNKS))
    return array("q", accumulate(sizes, initial=0))


def _variable_sizes(data: bytes, count: int) -> list[int]:
    """A count; a base and a width; each size but the last as its excess over the base; the last size."""
    width = data[8] if count > 1 and len(data) > 8 else 0
    expected_bytes = 13 + (count - 1) * width if count > 1 else 4 + 4 * count
    if int.from_bytes(data[:4]) != count or len(data) != expected_bytes or width > 4:
        raise FormatError("its list of chunks does not fit the size of the segment")
    base = int.from_bytes(data[4:8])
    excesses = (data[9 + number * width : 9 + (number + 1) * width] for number in range(count - 1))
    return [base + int.from_bytes(excess) for excess in excesses] + [int.from_bytes(data[-4:])][:count]
