"""Finds the uploads in a folder, and the partition that each belongs to.

Kafka's LocalTieredStorage keeps plain copies in `TOPIC-PARTITION-TOPICID/`. Aiven's plugin writes to
`PREFIXTOPIC-TOPICID/PARTITION/`, with a manifest for each segment. Either may be fetched into any folder.
"""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from logparse.errors import FormatError
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir import names
from logparse.logdir.discover import name_of
from logparse.logdir.epochs import NO_EPOCHS
from logparse.logdir.folder import Folder
from logparse.logdir.model import Segment
from logparse.logdir.names import PartitionName
from logparse.logdir.remote.manifest import parse_manifest
from logparse.logdir.remote.private_keys import PrivateKeys
from logparse.logdir.remote.uploads import Owner, Upload
from logparse.logdir.segments import SegmentReader
from logparse.segment.threads import ordered_map
from logparse.sources.base import REQUESTS_IN_FLIGHT
from logparse.sources.failures import unreadable

_KAFKA_FOLDER = re.compile(r"(?:.*/)?([^/]+)-([0-9]{1,10})-([\w-]{22})")
_AIVEN_FOLDER = re.compile(r"(?:.*/)?([^/]+)-([\w-]{22})/([0-9]{1,10})")


def read_uploads(
    folder: Folder,
    named: Sequence[str] | None,
    is_selected: Callable[[PartitionName], bool],
    keys: PrivateKeys,
    findings: list[Finding],
) -> list[Upload]:
    """The uploads of the selected partitions: those that `named` has a file of, or else all."""
    try:
        files = set(folder.listing().files)
    except OSError as error:
        files = set(named or ())
        findings += [] if named else unreadable(folder.path, error)
    stems = sorted({file.rpartition(".")[0] for file in named or files if names.is_remote_segment(file)})
    reader = _UploadReader(folder, files, keys, reads_unfinished=bool(named))

    def is_wanted(upload: Upload) -> bool:
        return is_selected(PartitionName(upload.owner.topic, upload.owner.partition, "live"))

    # In these two layouts a folder holds one partition, so one segment speaks for thousands.
    if stems and reader.owner.topic_id and (first := reader.read(stems[0])[0]) and not is_wanted(first):
        return []
    every = ordered_map(reader.read, stems, REQUESTS_IN_FLIGHT)
    read = [(upload, found) for upload, found in every if not upload or is_wanted(upload)]
    findings += (finding for _, found in read for finding in found)
    return [upload for upload, _ in read if upload]


def _owner_of(path: str) -> Owner:
    """Only a manifest can tell where Aiven's prefix ends and the topic begins."""
    if match := _AIVEN_FOLDER.fullmatch(path):
        return Owner(match[1], int(match[3]), match[2])
    if match := _KAFKA_FOLDER.fullmatch(path):
        return Owner(match[1], int(match[2]), match[3])
    name = name_of(os.path.basename(path), in_log_dir=False)
    return Owner(name.topic, name.partition, None)


def _base_offset(file: str) -> int:
    return int(file.partition("-")[0])


class _UploadReader:
    def __init__(self, folder: Folder, files: set[str], keys: PrivateKeys, *, reads_unfinished: bool) -> None:
        self.owner = _owner_of(folder.path)
        self._folder, self._files, self._keys = folder, files, keys
        is_aivens = any(file.endswith((".rsm-manifest", ".indexes")) for file in files)
        self._needs_manifest = is_aivens and not reads_unfinished

    def read(self, stem: str) -> tuple[Upload | None, list[Finding]]:
        log, manifest = f"{stem}.log", f"{stem}.rsm-manifest"
        path = f"{self._folder.path}/{manifest if manifest in self._files else log}"
        try:
            if manifest in self._files:
                return self._with_manifest(log, manifest), []
            if not self._needs_manifest:
                return self._plain(log)
        except FileNotFoundError:
            message = "the log of this remote segment is missing, or has just been deleted"
            return None, [Finding(Code.UNREADABLE, "error", message, path)]
        except OSError as error:
            return None, unreadable(path, error)
        except FormatError as error:
            message = f"this remote segment was not read, because {error}"
            return None, [Finding(Code.BAD_MANIFEST, "error", message, path)]
        message = "this was not read, because it has no manifest: its upload or its deletion has not finished"
        return None, [Finding(Code.UNFINISHED_UPLOAD, "warning", message, path)]

    def _with_manifest(self, log: str, manifest_file: str) -> Upload:
        manifest = parse_manifest(self._folder.read_text(manifest_file), self._folder.limits)
        if manifest.base_offset != _base_offset(log):
            raise FormatError(f"it starts at offset {manifest.base_offset}, which contradicts its name")
        stored, newest_ms = self._folder.stat(log), manifest.max_timestamp_ms
        segment = Segment(
            base_offset=manifest.base_offset,
            end_offset=manifest.end_offset,
            state="closed",
            file=log,
            size_bytes=manifest.size_bytes,
            max_timestamp_ms=newest_ms if newest_ms >= 0 else None,
            largest_timestamp_ms=max(newest_ms, 0),
            age_source="index",
            mtime_ms=0,
            allocated_bytes=0,
            inode=stored.inode,
        )
        owner = Owner(manifest.topic, manifest.partition, manifest.topic_id)
        return Upload(self._folder, owner, segment, manifest.epochs, manifest, self._keys)

    def _plain(self, log: str) -> tuple[Upload, list[Finding]]:
        """As with an active segment, only the end of the log tells where it ends."""
        reader = SegmentReader(self._folder, was_stopped_cleanly=True)
        found = reader.active(log, _base_offset(log))
        segment = replace(
            found,
            end_offset=max(found.end_offset, found.base_offset + 1),  # no empty segment is ever uploaded
            state="closed",
            size_bytes=self._folder.stat(log).size_bytes,
            largest_timestamp_ms=found.max_timestamp_ms or 0,
            mtime_ms=0,
            allocated_bytes=0,
            totals=None,
        )
        upload = Upload(self._folder, self.owner, segment, NO_EPOCHS, None, self._keys)
        unread = [finding for finding in reader.findings if finding.code == Code.UNREADABLE]
        return upload._replace(epochs=upload.history()), unread
