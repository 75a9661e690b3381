"""The small text files that a broker keeps beside its logs."""

import re
from typing import NamedTuple

from logparse.errors import FormatError
from logparse.logdir.epochs import EpochEntry, LeaderEpochs


class Checkpoint(NamedTuple):
    offsets: dict[tuple[str, int], int]
    mtime_ms: int


class Copying(NamedTuple):
    """Of a log dir that is a copy, and whose broker had not been stopped."""

    began_ms: int
    """Each file is at least this new."""
    was_running: bool
    """False if the broker may have crashed before."""

    def overlaps(self, at_ms: int) -> bool:
        """Whether what the broker did then may show in only some of the files."""
        return self.was_running and at_ms > self.began_ms


class Identity(NamedTuple):
    """What meta.properties says. `version` is 0 under ZooKeeper and 1 under KRaft."""

    version: int | None = None
    node_id: int | None = None
    cluster_id: str | None = None
    directory_id: str | None = None


def _rows(text: str, width: int) -> list[list[str]]:
    """This is as strict as Kafka's CheckpointFile, so a file that fails here also fails in the broker."""
    _refuse_lfs_pointer(text)
    lines = text.splitlines()
    if lines and lines[0] != "0":
        raise FormatError(f"line 1 should be the version, 0, but is {lines[0][:20]!r}")
    if len(lines) < 2:
        return []
    rows = [line.split() for line in lines[2:]]
    if not _is_integer(lines[1]) or int(lines[1]) != len(rows):
        raise FormatError(f"line 2 counts {lines[1][:20]!r} entries, but {len(rows)} follow")
    for number, row in enumerate(rows, 3):
        if len(row) != width or not (_is_integer(row[-1]) and _is_integer(row[-2])):
            raise FormatError(f"line {number} is malformed: {lines[number - 1][:60]!r}")
    return rows


def _is_integer(text: str) -> bool:
    return text.isascii() and len(text) <= 20 and text.removeprefix("-").isdigit()


def is_lfs_pointer(start: str) -> bool:
    return start.startswith("version https://git-lfs.")


def _refuse_lfs_pointer(text: str) -> None:
    if is_lfs_pointer(text):
        raise FormatError("it is a Git LFS pointer, not the file itself")


def parse_offsets(text: str) -> dict[tuple[str, int], int]:
    return {(topic, int(partition)): int(offset) for topic, partition, offset in _rows(text, 3)}


def parse_leader_epochs(text: str) -> LeaderEpochs:
    return LeaderEpochs(EpochEntry(int(epoch), int(offset)) for epoch, offset in _rows(text, 2))


def parse_topic_id(text: str) -> str:
    _refuse_lfs_pointer(text)
    match = re.match(r"version:\s+0\r?\ntopic_id:\s+([\w-]{22})\s*\Z", text)
    if not match:
        raise FormatError("it should be 'version: 0', then 'topic_id: ' and an id")
    return match[1]


def parse_identity(text: str) -> Identity:
    # The broker writes only plain values here, and a full properties parser is slow to import.
    _refuse_lfs_pointer(text)
    pairs = dict(re.findall(r"(?m)^[ \t]*([\w.]+)[ \t]*[=:][ \t]*(\S*)", text))
    version = pairs.get("version", "0")
    node = pairs.get("node.id" if version == "1" else "broker.id")
    if (
        not pairs
        or version not in ("0", "1")
        or not _is_integer(node or "0")
        or (version == "1" and not node)
    ):
        raise FormatError("it lacks a usable version, node.id or broker.id")
    node_id = int(node) if node else None
    return Identity(int(version), node_id, pairs.get("cluster.id") or None, pairs.get("directory.id") or None)
