"""What a read_committed consumer gets."""

from array import array
from bisect import bisect_right
from collections.abc import Iterator

from logparse.broker.model import Partition
from logparse.features.dump.query import Query
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir.evidence import required
from logparse.logdir.model import Segment
from logparse.logdir.names import is_remote_segment
from logparse.segment.batch import Batch
from logparse.segment.scan import try_records
from logparse.segment.walk import NO_END, Damage
from logparse.system_topics.transactions import Outcomes
from logparse.units import counted


class ReadCommitted:
    """Decides which batches of one partition are committed. Ask about them in the order of their offsets."""

    def __init__(self, partition: Partition, query: Query, findings: list[Finding]) -> None:
        self.partition, self._query, self._findings = partition, query, findings
        self.end_offset = partition.high_watermark
        """The last stable offset."""
        self._outcomes: Outcomes | None = None
        self._last_asked = NO_END
        self._damage_ahead: list[Finding] = []
        self._after_holes = array("q")  # the offset of each batch that follows damage
        self._unknown: dict[int, tuple[Finding, int]] = {}  # by producer, with the number of records
        self._withheld: Finding | None = None
        still_open = required(partition.evidence.all_open_transactions)
        if still_open:
            findings += (finding for finding in partition.findings if finding.severity == "error")
        if still_open and still_open[0].first_offset <= self.end_offset:
            self._stop_at(still_open[0].first_offset, still_open[0].producer_id)
        elif self.end_offset < partition.log_end_offset:
            reason = (
                "they are above the high watermark. Use --include-deleted without --committed to get them"
            )
            self._report_withheld(Code.ABOVE_HIGH_WATERMARK, reason)

    def _stop_at(self, offset: int, producer_id: int) -> None:
        self.end_offset = min(self.end_offset, offset)
        reason = (
            f"no marker ends a transaction of producer {producer_id}, and a read_committed consumer waits"
            " there. Leave out --committed to get them"
        )
        if self.partition.evidence.ends_in_remote_storage:
            reason = (
                f"a transaction of producer {producer_id} ends after the last remote segment. Give the"
                " broker's log dir too, or leave out --committed"
            )
        self._report_withheld(Code.OPEN_TRANSACTION, reason)

    def _report_withheld(self, code: Code, reason: str) -> None:
        if self._withheld:
            self._findings.remove(self._withheld)
            self._withheld = None
        first = max(self.end_offset, self._query.from_offset, self.partition.log_start_offset)
        if first <= self._query.to_offset:
            records = counted(self._count_records(first, self._query.to_offset), "record")
            message = f"withheld {records}, and left out offsets from {self.end_offset} on: {reason}"
            self._withheld = Finding(code, "warning", message, self.partition.path)
            self._findings.append(self._withheld)

    def _count_records(self, first: int, last: int) -> int:
        count = 0
        for _, batch in required(self.partition.evidence.batches([], first)):
            if batch.magic == 2 and batch.base_offset > last:
                break
            if batch.is_control:
                continue
            if batch.magic == 2 and first <= batch.base_offset and batch.last_offset <= last:
                count += batch.num_records
            elif not isinstance(records := try_records(batch, self.partition.evidence.folder.limits), Damage):
                count += sum(first <= record.offset <= last for record in records)
        return count

    def shows(self, segment: Segment | None, batch: Batch) -> bool:
        if not batch.is_transactional:
            return True
        # A .deleted segment may repeat the offsets of live ones.
        if not self._outcomes or batch.base_offset <= self._last_asked:
            self._outcomes = Outcomes(
                self._ahead(segment, batch.base_offset), self.partition.evidence.folder.limits
            )
        self._last_asked = batch.base_offset
        marker = self._outcomes.marker_for(batch)
        if marker is None:
            self._findings += self._damage_ahead  # the dump stops here, so it will not find this itself
            self._stop_at(batch.base_offset, batch.producer_id)
            return False
        marker_offset, kind = marker
        if bisect_right(self._after_holes, batch.base_offset) < bisect_right(
            self._after_holes, marker_offset
        ):
            self._report_unknown(batch)
            return False
        return kind == "COMMIT"

    def _report_unknown(self, batch: Batch) -> None:
        count = batch.num_records
        if batch.producer_id in self._unknown:
            earlier, earlier_count = self._unknown[batch.producer_id]
            self._findings.remove(earlier)
            count += earlier_count
        message = (
            f"withheld {counted(count, 'record')}, and left out a transaction of producer"
            f" {batch.producer_id}: its marker may be in a hole"
        )
        finding = Finding(Code.OUTCOME_UNKNOWN, "error", message, self.partition.path)
        self._unknown[batch.producer_id] = finding, count
        self._findings.append(finding)

    def _ahead(self, own: Segment | None, offset: int) -> Iterator[Batch]:
        partition = self.partition
        live_from = min((segment.base_offset for segment in partition.live_segments), default=NO_END)
        earlier = (
            s for s in partition.segments if s == own or (s.state == "deleted" and s.base_offset < live_from)
        )
        among = sorted(
            {s.file: s for s in (*earlier, *partition.live_segments)}.values(), key=lambda s: s.base_offset
        )
        self._after_holes, self._damage_ahead = array("q"), []
        current, position, known, next_offset = None, 0, 0, 0
        for segment, batch in required(partition.evidence.batches(self._damage_ahead, offset, among)):
            expected = position if segment is current else 0
            follows_damage = batch.position != expected or len(self._damage_ahead) > known
            # A file's findings come only at its end, and may be about damage that has been noted already.
            if segment is not current and batch.position == 0:
                recent = self._damage_ahead[known:]
                follows_damage = any(_is_after(finding, current, position) for finding in recent)
            # A tiered log is not compacted, so a gap in it is a missing segment.
            if segment is not current and current and is_remote_segment(current.file):
                follows_damage |= batch.base_offset > next_offset
            next_offset = batch.last_offset + 1
            if follows_damage and current is not None:
                self._after_holes.append(batch.base_offset)
            current, position, known = segment, batch.position + batch.size_bytes, len(self._damage_ahead)
            yield batch


def _is_after(finding: Finding, segment: Segment | None, position: int) -> bool:
    """Whether any of this damage lies behind a position in a segment, or in another file."""
    if not segment or not (finding.file or "").endswith(f"/{segment.file}"):
        return True
    return any(part.position is None or part.position >= position for part in finding.each())
