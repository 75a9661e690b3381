"""What the clients send."""

from dataclasses import dataclass, field

CODECS = ("none", "gzip", "snappy", "lz4", "zstd")
NO_TIMESTAMP = -1
FORMAT_VERSIONS = {0: "0.9.0", 1: "0.10.2-IV0", 2: "2.8-IV1"}  # message.format.version by magic byte


@dataclass(frozen=True)
class Message:
    key: bytes | None
    value: bytes | None
    timestamp: int | None = None  # None: the client's clock
    headers: tuple[tuple[str, bytes | None], ...] = ()


@dataclass(frozen=True)
class Topic:
    name: str
    config: dict = field(default_factory=dict)
    partitions: int = 1
    replicas: tuple[int, ...] = (1,)  # the first leads


def numbered(count, timestamp=None, first=0, size=40):
    """Messages with distinct keys and compressible values of `size` bytes."""
    return [
        Message(b"key-%d" % n, (b"value-%d " % n).ljust(size, b"."), timestamp)
        for n in range(first, first + count)
    ]


def segment_bytes(version, size):
    """The topic setting for small segments. Kafka 4 has a floor of 1 MiB on the public key."""
    return {"internal.segment.bytes" if version.startswith("4.") else "segment.bytes": size}


def any_timestamp(version):
    """The topic setting that admits far-future timestamps, which Kafka 4 refuses by default."""
    return {"message.timestamp.after.max.ms": 2**63 - 1} if version.startswith("4.") else {}
