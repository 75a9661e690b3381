"""Adds what remote storage holds to the log dirs that were read."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from logparse.buckets.urls import parent_and_name
from logparse.errors import InputError
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir.checkpoints import Identity
from logparse.logdir.discover import RemoteFolders
from logparse.logdir.model import LogDir, PartitionDir
from logparse.logdir.names import PartitionName
from logparse.logdir.remote.files import RemoteFiles
from logparse.logdir.remote.joining import join
from logparse.logdir.remote.layouts import read_uploads
from logparse.logdir.remote.private_keys import PrivateKeys
from logparse.logdir.remote.uploads import Owner, Upload


class RemoteStorage:
    def __init__(
        self,
        folders: RemoteFolders,
        is_selected: Callable[[PartitionName], bool],
        keys: PrivateKeys,
        findings: list[Finding],
    ) -> None:
        self._whole: list[Upload] = []
        self._named: list[Upload] = []
        for folder, named in folders.items():
            found = read_uploads(folder, named, is_selected, keys, findings)
            (self._named if named else self._whole).extend(found)

    def require_keys(self) -> None:
        """Only a question about records needs them."""
        for upload in (*self._whole, *self._named):
            if upload.manifest and upload.manifest.encryption and not upload.keys:
                key_id = upload.manifest.encryption.key_id[:60]
                raise InputError(
                    f"{upload.path} is encrypted. Give --private-key the file that the broker has as"
                    f" rsm.config.encryption.key.pairs.{key_id}.private.key.file"
                )

    def apart(self) -> list[LogDir]:
        """Every upload as it is, in partitions whose state is `remote`."""
        partitions = [
            _as_stored(uploads)._replace(findings=tuple(_iter_gaps(uploads)))
            for uploads in _by_owner(self._whole, by_folder=True)
        ]
        partitions += (_named(_as_stored(uploads)) for uploads in _by_owner(self._named, by_folder=True))
        return _as_log_dirs(partitions)

    def joined_with(self, log_dirs: Sequence[LogDir], *, with_named: bool) -> list[LogDir]:
        """Each replica gets the remote segments of its partition. Those that no replica gets stand alone."""
        pooled, named = (self._whole + self._named, []) if with_named else (self._whole, self._named)
        logs = _RemoteLogs(pooled)
        joined = logs.give_to(log_dirs, lambda local, uploads: join(uploads, local))
        alone = logs.not_given()
        for uploads in _by_owner(named, by_folder=False):
            alone += (_named(join(run, None)) for run in _iter_runs(uploads))
        return [*joined, *_as_log_dirs(alone)]

    def as_spares_of(self, log_dirs: Sequence[LogDir]) -> list[LogDir]:
        """Each replica keeps its own segments, and gets only a `remote_copy`."""
        return _RemoteLogs(self._whole + self._named).give_to(log_dirs, lambda local, _: local)


class _RemoteLogs:
    def __init__(self, uploads: Iterable[Upload]) -> None:
        self._uploads = _by_owner(uploads, by_folder=False)
        self._copies = [join(of_one_log, None) for of_one_log in self._uploads]
        self._given: set[int] = set()
        self._by_name: defaultdict[tuple[str, int], list[int]] = defaultdict(list)
        for number, copy in enumerate(self._copies):
            self._by_name[copy.topic, copy.partition].append(number)

    def give_to(
        self, log_dirs: Sequence[LogDir], combine: Callable[[PartitionDir, list[Upload]], PartitionDir]
    ) -> list[LogDir]:
        def with_uploads(local: PartitionDir) -> PartitionDir:
            numbers = self._by_name[local.topic, local.partition]
            fitting = [number for number in numbers if _may_join(local, self._uploads[number][0].owner)]
            if len(fitting) != 1:
                return local
            self._given.update(fitting)
            return combine(local, self._uploads[fitting[0]])._replace(remote_copy=self._copies[fitting[0]])

        return [d._replace(partitions=tuple(map(with_uploads, d.partitions))) for d in log_dirs]

    def not_given(self) -> list[PartitionDir]:
        return [copy for number, copy in enumerate(self._copies) if number not in self._given]


def _may_join(local: PartitionDir, owner: Owner) -> bool:
    is_same_topic = None in (local.topic_id, owner.topic_id) or local.topic_id == owner.topic_id
    is_read_whole = local.is_selected and not local.focus and local.folder.source.has_payloads
    return is_same_topic and is_read_whole and local.state == "live"


def _by_owner(uploads: Iterable[Upload], *, by_folder: bool) -> list[list[Upload]]:
    """Two folders hold the same log only if a topic id says so."""
    groups: defaultdict[tuple[Owner, str | None], list[Upload]] = defaultdict(list)
    for upload in sorted(uploads, key=lambda upload: (upload.segment.base_offset, upload.segment.end_offset)):
        is_apart = by_folder or not upload.owner.topic_id
        groups[upload.owner, upload.folder.path if is_apart else None].append(upload)
    return [groups[key] for key in sorted(groups, key=lambda key: key[0][:2])]


def _iter_runs(uploads: Sequence[Upload]) -> Iterator[list[Upload]]:
    """A file that is named as PATH is read whole, so those that overlap or disagree cannot share a log."""
    run = [uploads[0]]
    for upload in uploads[1:]:
        previous, start = run[-1], upload.segment.base_offset
        if upload.folder != previous.folder or start != previous.segment.end_offset:
            yield run
            run = []
        run.append(upload)
    yield run


def _as_stored(uploads: Sequence[Upload]) -> PartitionDir:
    owner, segments = uploads[0].owner, tuple(upload.segment for upload in uploads)
    folder = RemoteFiles(uploads).as_folder()
    return PartitionDir(folder, owner.topic, owner.partition, "remote", owner.topic_id, segments)


def _iter_gaps(uploads: Sequence[Upload]) -> Iterator[Finding]:
    end = uploads[0].segment.end_offset
    for upload in uploads:
        if end < upload.segment.base_offset:
            message = f"No remote segment holds offsets {end} to {upload.segment.base_offset - 1}."
            yield Finding(Code.SEGMENT_GAP, "warning", message, upload.folder.path)
        end = max(end, upload.segment.end_offset)


def _named(partition: PartitionDir) -> PartitionDir:
    return partition._replace(focus=tuple(segment.file for segment in partition.segments))


def _as_log_dirs(partitions: Iterable[PartitionDir]) -> list[LogDir]:
    """No broker has used these folders, and nothing else in them is looked at."""
    by_parent: defaultdict[str, list[PartitionDir]] = defaultdict(list)
    for partition in partitions:
        by_parent[parent_and_name(partition.folder.path)[0]].append(partition)
    return [
        LogDir(
            folder=held[0].folder._replace(path=parent),
            identity=Identity(),
            files=frozenset(),
            folders=frozenset(),
            checkpoints={},
            partitions=tuple(held),
            is_whole=False,
            focus=(),
            findings=(),
            is_remote_storage=True,
        )
        for parent, held in by_parent.items()
    ]
