"""One uploaded segment, and its files as they were on the broker."""

import errno
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

from logparse.errors import FormatError
from logparse.logdir.checkpoints import parse_leader_epochs
from logparse.logdir.epochs import NO_EPOCHS, LeaderEpochs
from logparse.logdir.folder import Folder
from logparse.logdir.model import Segment
from logparse.logdir.names import sibling
from logparse.logdir.remote.manifest import Manifest
from logparse.logdir.remote.private_keys import Decrypt, PrivateKeys
from logparse.segment.blob import Blob
from logparse.segment.codecs import decompress
from logparse.sources.ranged_blob import RangedBlob

_MAX_INDEX_BYTES = 128 << 20
_NO_BATCH = b"\xff"
"""Stands in for a chunk that is damaged or missing. The reader reports what is lost, and reads on."""


class Owner(NamedTuple):
    topic: str
    partition: int
    topic_id: str | None


class Upload(NamedTuple):
    folder: Folder
    owner: Owner
    segment: Segment
    """It ends where its own records end."""
    epochs: LeaderEpochs
    """They cover at least its own offsets, if they are known."""
    manifest: Manifest | None
    keys: PrivateKeys

    @property
    def path(self) -> str:
        return f"{self.folder.path}/{self.segment.file}"

    def open(self, suffix: str) -> Blob:
        """Its log, or one of the files that go with a log."""
        manifest = self.manifest
        if not manifest or (suffix == "log" and self._is_plain_and_whole(manifest)):
            return self.folder.open(sibling(self.segment.file, suffix))
        decrypt = self.keys.decryptor(manifest.encryption, self.path) if manifest.encryption else bytes
        if suffix != "log":
            return RangedBlob.of(self._read_index(manifest, suffix, decrypt))
        opened = ExitStack()
        stored = opened.enter_context(self.folder.open(self.segment.file))
        fetch: Callable[[int, int], bytes] = partial(self._read_chunks, manifest, stored, decrypt)
        return RangedBlob(
            manifest.size_bytes, stored.inode, fetch, unit_bytes=manifest.chunk_bytes, close=opened.close
        )

    def history(self) -> LeaderEpochs:
        """The leader epochs of the whole log at the time of the upload. It is empty if they are not known."""
        try:
            with self.open("leader_epoch_checkpoint") as blob:
                return parse_leader_epochs(blob.read(0, _MAX_INDEX_BYTES).decode(errors="replace"))
        except (OSError, FormatError):
            return NO_EPOCHS

    def _is_plain_and_whole(self, manifest: Manifest) -> bool:
        return manifest.is_plain and self.folder.stat(self.segment.file).size_bytes == manifest.size_bytes

    def _read_index(self, manifest: Manifest, suffix: str, decrypt: Decrypt) -> bytes:
        place = manifest.indexes.get(suffix)
        if place is None:
            raise FileNotFoundError(errno.ENOENT, f"the segment has no {suffix}", self.path)
        with self.folder.open(sibling(self.segment.file, "indexes")) as blob:
            data = blob.read(place.start, min(place.stop - place.start, _MAX_INDEX_BYTES))
        try:
            if place.start + len(data) < place.stop:
                raise FormatError("it is cut short")
            return decrypt(data) if data else b""
        except FormatError as error:
            raise OSError(errno.EIO, f"the {suffix} is damaged: {error}", self.path) from None

    def _read_chunks(self, manifest: Manifest, stored: Blob, decrypt: Decrypt, start: int, end: int) -> bytes:
        chunks = []
        for position in range(start, end, manifest.chunk_bytes):
            number, size_bytes = position // manifest.chunk_bytes, min(manifest.chunk_bytes, end - position)
            first, last = manifest.chunk_positions[number : number + 2]
            # No compression or encryption makes a chunk much larger than it was.
            data = stored.read(first, min(last - first, 2 * size_bytes + 1024))
            try:
                chunk = memoryview(decrypt(data))
                if manifest.is_compressed:
                    chunk = decompress(
                        "zstd", chunk, 2, self.folder.limits._replace(max_batch_bytes=size_bytes)
                    )
            except FormatError:
                chunk = memoryview(b"")
            chunks.append(bytes(chunk[:size_bytes]).ljust(size_bytes, _NO_BATCH))
        return b"".join(chunks)
