"""Reads the few metadata records that bear on a start, and that the metadata image does not keep."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from logparse.broker.model import Partition
from logparse.errors import FormatError
from logparse.logdir.folder import Folder
from logparse.segment.batch import Record
from logparse.segment.splitting import read_records
from logparse.segment.walk import Damage, Walk
from logparse.system_topics.decode import decode_metadata
from logparse.system_topics.metadata import snapshot_files
from logparse.system_topics.wire import Message

_REGISTER_BROKER, _FEATURE_LEVEL = 0, 12


class VersionLevel(NamedTuple):
    """A value of metadata.version, and the file that sets it."""

    level: int
    file: str


def levels_in_log(log: Partition) -> list[VersionLevel]:
    """Every level that a start replays, and not only the last one."""
    return _levels(_replayed(log, _FEATURE_LEVEL))


def levels_in_file(folder: Folder, file: str) -> list[VersionLevel]:
    return _levels(_fields_in(folder, file, _FEATURE_LEVEL))


def registered_directories(log: Partition, node_id: int | None) -> set[str]:
    """The directory ids in the broker's last registration. Releases before 3.7 register none."""
    own = [fields for _, fields in _replayed(log, _REGISTER_BROKER) if fields["brokerId"] == node_id]
    return set(own[-1].get("logDirs") or ()) if own else set()


def _levels(found: Iterator[tuple[str, Message]]) -> list[VersionLevel]:
    return [
        VersionLevel(fields["featureLevel"], path)
        for path, fields in found
        if fields["name"] == "metadata.version"
    ]


def _replayed(log: Partition, kind: int) -> Iterator[tuple[str, Message]]:
    """A start loads the newest snapshot, and then the log after it."""
    folder, start = log.evidence.folder, 0
    for end_offset, file in snapshot_files(folder)[:1]:
        start = end_offset
        yield from _fields_in(folder, file, kind)
    for segment in log.live_segments:
        if segment.end_offset > start:
            yield from _fields_in(folder, segment.file, kind, start)


def _fields_in(folder: Folder, file: str, kind: int, start: int = 0) -> Iterator[tuple[str, Message]]:
    """Whatever cannot be read here is already a finding."""
    with suppress(OSError, FormatError):
        for record in _records_in(folder, file, start):
            value = record.value or b""
            if value[1:2] == bytes([kind]) and (fields := decode_metadata(None, value).value):
                yield f"{folder.path}/{file}", fields


def _records_in(folder: Folder, file: str, start: int) -> Iterator[Record]:
    with folder.open(file) as blob:
        for batch in Walk(blob, limits=folder.limits):
            if isinstance(batch, Damage):
                return
            if not batch.is_control and batch.last_offset >= start:
                yield from (record for record in read_records(batch, folder.limits) if record.offset >= start)
