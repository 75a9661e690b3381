"""Makes one log of a partition's remote and local segments, in which no offset comes twice.

Each leader uploads its own segments, so they overlap. Replicas hold the same batches, though, so a segment
can be cut off where the next one begins.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir.cursor import seek
from logparse.logdir.epochs import LeaderEpochs
from logparse.logdir.folder import Folder
from logparse.logdir.model import PartitionDir, Segment
from logparse.logdir.remote.files import RemoteFiles
from logparse.logdir.remote.lineage import choose_history
from logparse.logdir.remote.uploads import Upload
from logparse.logdir.segment_files import walk_log
from logparse.logdir.transactions import find_open_transactions
from logparse.segment.batch import Batch
from logparse.segment.walk import Damage
from logparse.sources.failures import unreadable


class _Piece(NamedTuple):
    segment: Segment
    end_offset: int
    """Its records from here on are not wanted."""
    upload: Upload | None


def join(uploads: Sequence[Upload], local: PartitionDir | None) -> PartitionDir:
    """Where both have an offset, the local segment is read."""
    owner, history = uploads[0].owner, choose_history(uploads, local)
    joiner = _Joiner(RemoteFiles(uploads, local.folder if local else None).as_folder(), history)
    live = local.live_segments if local else []
    pieces = [joiner.within_history(upload) for upload in uploads]
    if live and live[0].base_offset < live[-1].end_offset:
        first, end = live[0].base_offset, live[-1].end_offset
        pieces = [
            p._replace(end_offset=min(p.end_offset, first)) if p.end_offset <= end else p for p in pieces
        ]
    pieces = [piece for piece in pieces if piece.segment.base_offset < piece.end_offset]
    pieces += (_Piece(segment, segment.end_offset, None) for segment in live)
    chain = joiner.without_repeats(pieces, is_one_log=bool(history and owner.topic_id))

    segments = joiner.cut(chain)
    if live:  # a remote file's time says nothing, and must not look like a sign that others were reset
        segments = [s if s.mtime_ms else replace(s, mtime_ms=live[0].mtime_ms) for s in segments]
    leftovers = [segment for segment in local.segments if not segment.is_live] if local else []
    used = [piece.upload for piece in chain if piece.upload]
    files = RemoteFiles(used or uploads, local.folder if local else None, joiner.cuts)
    partition = local or PartitionDir(files.as_folder(), owner.topic, owner.partition, "live")
    partition = partition._replace(
        folder=files.as_folder(),
        topic_id=partition.topic_id or owner.topic_id,
        segments=tuple(sorted([*leftovers, *segments], key=lambda s: (s.base_offset, s.is_live))),
        leader_epochs=history,
        last_snapshot=_last_snapshot(chain, partition),
        findings=(*partition.findings, *joiner.findings),
        remote_end_offset=max((piece.end_offset for piece in chain if piece.upload), default=0),
    )
    return partition._replace(open_transactions=find_open_transactions(partition))


def _last_snapshot(chain: Sequence[_Piece], partition: PartitionDir) -> str | None:
    """An upload has the state of the producers at its end, which spares a search for open transactions."""
    last = chain[-1] if chain else None
    if last and last.upload and last.end_offset == last.segment.end_offset:
        return f"{last.end_offset:020d}.snapshot"
    return partition.last_snapshot


class _Joiner:
    def __init__(self, folder: Folder, history: LeaderEpochs) -> None:
        self.findings: list[Finding] = []
        self.cuts: dict[str, int] = {}
        self._folder, self._history = folder, history

    def within_history(self, upload: Upload) -> _Piece:
        segment = upload.segment
        end = min(segment.end_offset, upload.epochs.shared_end(self._history, segment.base_offset))
        if end < segment.end_offset:
            self._leave_out(
                segment, end, segment.end_offset, "another leader has written others in their place"
            )
        return _Piece(segment, end, upload)

    def without_repeats(self, pieces: list[_Piece], *, is_one_log: bool) -> list[_Piece]:
        """Without `is_one_log`, nothing but their batches shows that two files repeat each other."""
        chain: list[_Piece] = []
        for piece in sorted(
            pieces, key=lambda p: (p.segment.base_offset, -p.end_offset, p.upload is not None)
        ):
            base_offset = piece.segment.base_offset
            if not chain or base_offset >= chain[-1].end_offset:
                chain.append(piece)
                continue
            kept, repeated = chain[-1], piece
            end = min(piece.end_offset, kept.end_offset)
            if piece.end_offset > kept.end_offset:
                kept, repeated = piece, kept
                chain[-1:] = [repeated._replace(end_offset=base_offset), piece]
            if not is_one_log and base_offset < end and self._differ(kept, repeated, end - 1):
                reason = f"{self._folder.path_of(kept.segment.file)} has other records there"
                self._leave_out(repeated.segment, base_offset, end, reason)
        return chain

    def cut(self, chain: Sequence[_Piece]) -> list[Segment]:
        """As in any log, a segment's end is the next one's base. So a missing segment shows as a gap."""
        segments = []
        for number, (segment, end, _) in enumerate(chain, 1):
            if end < segment.end_offset:
                after = self._item_at(segment, end)
                self.cuts[segment.file] = after.position if after else segment.size_bytes
                segment = replace(segment, size_bytes=self.cuts[segment.file], totals=None)
            if number < len(chain):
                segment = replace(segment, state="closed")
                end = chain[number].segment.base_offset
            segments.append(replace(segment, end_offset=end))
        return segments

    def _differ(self, one: _Piece, other: _Piece, offset: int) -> bool:
        ours, theirs = (self._item_at(piece.segment, offset) for piece in (one, other))
        return not (isinstance(ours, Batch) and isinstance(theirs, Batch) and ours.crc == theirs.crc)

    def _item_at(self, segment: Segment, offset: int) -> Batch | Damage | None:
        """The first batch that reaches this offset, or damage that has cost nothing below it."""
        try:
            with walk_log(self._folder, segment) as walk:
                seek(walk, self._folder, segment, offset)
                for item in walk:
                    if (item.last_offset if isinstance(item, Batch) else item.first_offset) >= offset:
                        return item
        except OSError as error:
            self.findings += unreadable(self._folder.path_of(segment.file), error)
        return None

    def _leave_out(self, segment: Segment, first: int, end: int, reason: str) -> None:
        message = f"left out its offsets {first} to {end - 1}, because {reason}"
        self.findings.append(
            Finding(Code.REMOTE_DIVERGED, "warning", message, self._folder.path_of(segment.file))
        )
