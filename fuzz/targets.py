"""What the Python parsers must do with any bytes: answer, or raise one of the package's own errors."""

import gzip
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from crc32c import crc32c

from fuzz import seeds
from fuzz.avro import avro_seeds, check_avro
from fuzz.loops import LIMITS, check_log
from logparse.config.broker_file import read_broker_files
from logparse.config.offsets_file import read_offsets_file
from logparse.config.overrides import parse_override
from logparse.config.topic_file import read_topic_files
from logparse.errors import FormatError, SegmentsError
from logparse.logdir import checkpoints
from logparse.logdir.discover import KafkaFileRoles
from logparse.segment.batch import CODECS, Record
from logparse.segment.codecs import decompress
from logparse.segment.index import OffsetIndex, TimeIndex
from logparse.segment.producers import iter_aborted, read_producers
from logparse.segment.walk import Damage
from logparse.sources.file_blob import FileBlob
from logparse.sources.tar import TarArchive
from logparse.system_topics.decode import DECODERS, decode_control
from logparse.system_topics.metadata import Image
from tests.support.reading import contents_of

_MANIFEST = b"""kind: Pod
spec:
  containers:
  - image: bitnami/kafka
    args: [sh, -c, kafka-server-start.sh a --override log.roll.ms=$(A)]
    env: &env [{name: A, value: "5"}, {name: KAFKA_CFG_LOG_DIRS, valueFrom: {}}]
  - env: *env
"""
_ENVIRONMENT = b"""export KAFKA_NODE_ID="1"
  KAFKA_CFG_LOG_RETENTION_HOURS: 5 # five
- name: KAFKA_LOG_DIRS
  value: /a,/b
docker run -e KAFKA_LOG_ROLL_MS=5 -e 'KAFKA_LOG_CLEANUP_POLICY=compact,delete'
"""


class Target(NamedTuple):
    check: Callable[[bytes], object]
    seeds: Callable[[], Iterable[bytes]]
    max_bytes: int = 700
    """Instrumented Python is slow, and longer inputs reach little more."""


def _saved(data: bytes) -> str:
    """In the working directory, which the runner provides."""
    path = Path(f"input-{os.getpid()}").absolute()
    path.unlink(missing_ok=True)  # ext4 flushes a file that is overwritten
    path.write_bytes(data)
    return str(path)


def check_codecs(data: bytes) -> None:
    for codec, magic in [*((codec, 2) for codec in CODECS[1:]), ("lz4", 0)]:
        with suppress(FormatError):
            assert len(decompress(codec, memoryview(data), magic, LIMITS)) <= LIMITS.max_batch_bytes


def _compressed_payloads() -> Iterator[bytes]:
    for log in seeds.logs():
        for start, end in list(seeds.entries(log))[:1]:
            attributes, payload = {0: (17, 26), 1: (17, 34), 2: (22, 61)}[log[start + 16]]
            if log[start + attributes] & 7:
                yield log[start + payload : end]


def check_sidecars(data: bytes) -> None:
    sealed = data[:2] + crc32c(data[6:]).to_bytes(4) + data[6:]
    with FileBlob.open(_saved(data)) as blob:
        for index in (OffsetIndex(blob, 5), TimeIndex(blob, 5)):
            assert len(list(index)) == len(index)
            index.before(7)
        with suppress(FormatError):
            list(iter_aborted(blob))
    with FileBlob.open(_saved(sealed)) as blob:
        read_producers(blob, LIMITS)


def check_internal(data: bytes) -> None:
    """The input is a key's length in one byte, the key, then the value."""
    split = 1 + int.from_bytes(data[:1])
    key, value = data[1:split], data[split:] or None
    for decode in (*DECODERS.values(), decode_control):
        with suppress(FormatError):
            decode(key, value)
    image = Image()
    image.replay(Record(0, 0, key, value, (), 0, None))
    for topic in image.topic_ids:
        image.assignment(topic, 0)


def _internal_records() -> Iterator[bytes]:
    kinds = {}
    for name, log in seeds.recorded(".log", ".checkpoint"):
        for item in contents_of(log) if "/__" in name else ():
            for record in () if isinstance(item, Damage) else item[1]:
                key, value = (record.key or b"")[:255], record.value or b""
                kinds[key[:2], value[:3]] = bytes([len(key)]) + key + value
    yield from kinds.values()


def check_checkpoints(data: bytes) -> None:
    for parse in (
        checkpoints.parse_offsets,
        checkpoints.parse_leader_epochs,
        checkpoints.parse_topic_id,
        checkpoints.parse_identity,
    ):
        with suppress(FormatError):
            parse(data.decode(errors="replace"))


def check_archive(data: bytes) -> None:
    tar = bytearray(data)
    for start in range(0, len(tar) - 511, 512):
        if tar[start + 257 : start + 262] == b"ustar":
            tar[start + 148 : start + 156] = b" " * 8
            tar[start + 148 : start + 156] = b"%06o\0 " % sum(tar[start : start + 512])
    path = _saved(gzip.compress(tar, 1) if len(tar) % 2 else bytes(tar))
    archive = TarArchive(path, LIMITS, KafkaFileRoles(lambda _: False), spool_bytes=len(data) % 3 * 4096)
    pending = [path]
    while pending:
        listing = archive.listing(folder := pending.pop())
        pending += (f"{folder}/{name}" for name in listing.folders)
        for name in listing.files:
            assert archive.stat(f"{folder}/{name}").size_bytes >= 0
            with suppress(OSError):
                archive.read_end(f"{folder}/{name}", 12)


def _files(*endings: str) -> Iterator[bytes]:
    return (data.rstrip(b"\0") for _, data in seeds.recorded(*endings))


PARSERS = {
    "log": Target(check_log, seeds.logs),
    "codecs": Target(check_codecs, _compressed_payloads),
    "sidecars": Target(check_sidecars, partial(_files, "index", ".snapshot"), 120),
    "internal": Target(check_internal, _internal_records),
    "checkpoints": Target(check_checkpoints, partial(_files, "-checkpoint", ".properties", ".metadata")),
    "archive": Target(
        check_archive, lambda: (t + end for t in seeds.archives() for end in (b"", b"\0")), 8193
    ),
    "broker-config": Target(
        lambda data: read_broker_files(_saved(data)),
        lambda: [*seeds.texts("server.properties"), _ENVIRONMENT, _MANIFEST],
    ),
    "topic-config": Target(lambda data: read_topic_files([_saved(data)]), partial(seeds.texts, "kafka-*")),
    "offsets": Target(lambda data: read_offsets_file(_saved(data)), partial(seeds.texts, "*-groups.txt")),
    "set": Target(
        lambda data: parse_override(data.decode(errors="surrogateescape")),
        lambda: [b"orders:retention.ms=1h30m", b"retention.bytes=1.5GiB", b"min.cleanable.dirty.ratio=0.1"],
        60,
    ),
}
_TARGETS = list(PARSERS.values())


def check_parsers(data: bytes) -> None:
    """The first byte chooses the parser."""
    target = _TARGETS[int.from_bytes(data[:1]) % len(_TARGETS)]
    with suppress(SegmentsError):
        target.check(data[1 : 1 + target.max_bytes])


def _parser_seeds() -> Iterator[bytes]:
    for number, target in enumerate(_TARGETS):
        yield from (bytes([number]) + seed[: target.max_bytes] for seed in target.seeds())


HARNESSES = {
    "loops": Target(check_log, seeds.logs),
    "avro": Target(check_avro, avro_seeds),
    "parsers": Target(check_parsers, _parser_seeds),
}
