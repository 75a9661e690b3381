"""Finds files that the broker's user cannot use, as after one start as root."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from logparse.advice.actions import GiveBack
from logparse.advice.model import Advice
from logparse.features.safety.guarding import still_stopped
from logparse.features.verify.nodes import Node
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir import names
from logparse.logdir.model import LogDir
from logparse.sources.base import Permissions
from logparse.units import counted

_READ, _READ_AND_WRITE, _ALL = 0o4, 0o6, 0o7
_ROOT = 0
_OPENED_FOR_WRITING = ".log", ".index", ".timeindex", ".txnindex", names.LOCK


class _Entry(NamedTuple):
    path: str
    permissions: Permissions
    needs: int
    """The permission bits that a broker needs. It replaces a checkpoint by renaming, so it only reads one."""


def check_owners(node: Node, *, every_file: bool) -> Iterator[Finding]:
    """Without `every_file`, only the last segment of each partition is looked at."""
    for log_dir in (log_dir for log_dir in node.started_dirs if log_dir.is_whole):
        entries = list(_iter_entries(log_dir, every_file=every_file))
        # Whoever made the log dir or formatted it need not be the broker's user. Root can use every file.
        made_by_others = log_dir.path, f"{log_dir.path}/{names.META_PROPERTIES}"
        owners = Counter(entry.permissions.user_id for entry in entries if entry.path not in made_by_others)
        users = [user_id for user_id, _ in owners.most_common() if user_id != _ROOT]
        is_protected_copy = not any(entry.permissions.mode & 0o222 for entry in entries)
        if users and not is_protected_copy and all(_denied(entries, user_id) for user_id in users):
            yield _describe(log_dir, entries, users[0])


def _iter_entries(log_dir: LogDir, *, every_file: bool) -> Iterator[_Entry]:
    own = log_dir.files & {names.LOCK, names.META_PROPERTIES, *names.CHECKPOINTS}
    folders = {log_dir.path: sorted(own)}
    for partition in (partition for partition in log_dir.partitions if partition.state in ("live", "future")):
        files = [segment.file for segment in partition.live_segments[-1:]]
        if every_file:
            with suppress(OSError):  # the inspection has reported it
                files = sorted(filter(names.is_partition_file, partition.folder.listing().files))
        else:
            files += [names.sibling(log, kind) for log in files for kind in ("index", "timeindex")]
        folders[partition.folder.path] = files
    for folder, files in folders.items():
        needs = {
            f"{folder}/{f}": _READ_AND_WRITE if f.endswith(_OPENED_FOR_WRITING) else _READ for f in files
        }
        for path, bits in {folder: _ALL, **needs}.items():
            if permissions := log_dir.folder.source.permissions(path):
                yield _Entry(path, permissions, bits)


def _groups_of(entries: list[_Entry], user_id: int) -> Counter[int]:
    return Counter(entry.permissions.group_id for entry in entries if entry.permissions.user_id == user_id)


def _denied(entries: list[_Entry], user_id: int) -> list[_Entry]:
    """A user is taken to be in the groups of its own files."""
    groups = _groups_of(entries, user_id)

    def is_denied(entry: _Entry) -> bool:
        owner, group, mode = entry.permissions
        granted = mode >> (6 if owner == user_id else 3 if group in groups else 0)
        return granted & entry.needs != entry.needs

    return list(filter(is_denied, entries))


def _describe(log_dir: LogDir, entries: list[_Entry], user_id: int) -> Finding:
    first, *others = _denied(entries, user_id)
    owner, _, mode = first.permissions
    more = f" and {counted(len(others), 'other file')}" if others else ""
    message = (
        f"Other files here belong to user {user_id}, who cannot use {os.path.basename(first.path)}"
        f" (user {owner}, mode {mode & 0o777:o}){more}. A broker that runs as that user takes this log dir"
        " offline, or exits."
    )
    if not log_dir.is_local:
        return Finding(Code.WRONG_OWNER, "warning", message, first.path)
    ((group_id, _),) = _groups_of(entries, user_id).most_common(1)
    remedy = Advice(GiveBack(log_dir.path, user_id, group_id, guards=(still_stopped(log_dir),)))
    return Finding(Code.WRONG_OWNER, "warning", message, first.path, remedy=remedy)
