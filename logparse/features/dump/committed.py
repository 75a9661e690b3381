"""What a read_committed consumer gets of one partition, and what to say of the rest."""

from logparse.cluster.model import Replica
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir.evidence import required
from logparse.logdir.model import Segment
from logparse.loops import columns
from logparse.records.model import HarmedTransaction
from logparse.records.outcomes import Outcomes
from logparse.segment.batch import CONTROL, NO_END
from logparse.segment.blocks import both, either, negated
from logparse.segment.record_filter import RecordFilter
from logparse.segment.runs import Run
from logparse.units import counted


class CommittedView:
    def __init__(
        self, replica: Replica, first: Segment, wanted: RecordFilter, findings: list[Finding]
    ) -> None:
        self.partition, self._wanted, self._findings = replica.partition, wanted, findings
        self.outcomes = Outcomes(replica, first)
        self._open_earlier = None
        if wanted.from_offset or wanted.has_times:  # then the reader does not pass every transaction
            found = required(self.partition.evidence.all_open_transactions)
            earlier = (
                t for t in found if t.first_offset < wanted.from_offset or self._is_skipped(t.timestamp_ms)
            )
            self._open_earlier = next(((t.first_offset, t.producer_id) for t in earlier), None)

    def _is_skipped(self, timestamp_ms: int) -> bool:
        return timestamp_ms < (self._wanted.since_ms or 0)

    @property
    def _first_open(self) -> tuple[int, int] | None:
        return min(filter(None, [self._open_earlier, self.outcomes.first_open]), default=None)

    @property
    def end_offset(self) -> int:
        """The last stable offset, as far as it is known yet."""
        return min(self.outcomes.committed_end, *(self._first_open or (NO_END,))[:1])

    def committed_part(self, run: Run) -> Run:
        aborted, withheld = self.outcomes.judge(run)
        is_stable = columns.are_between(run.batches.last_offsets, 0, self.end_offset - 1)
        return run.only(both(is_stable, negated(either(aborted, withheld))))

    def report(self) -> None:
        """Call this when the reader leaves the partition."""
        wanted, path = self._wanted, self.partition.path
        for harmed in self.outcomes.harmed:
            is_wanted = harmed.first_offset <= wanted.to_offset and harmed.last_offset >= wanted.from_offset
            if harmed.outcome == "unknown" and is_wanted:
                message = (
                    f"withheld {counted(harmed.records, 'record')}, and left out a transaction of producer"
                    f" {harmed.producer_id}: {self._why_unknown(harmed)}"
                )
                self._findings.append(Finding(Code.OUTCOME_UNKNOWN, "error", message, path))
        first = max(self.end_offset, wanted.from_offset, self.partition.log_start_offset)
        if first < self.partition.log_end_offset and first <= wanted.to_offset:
            code, reason = self._why_it_ends()
            records = counted(self._count_records(first), "record")
            message = f"withheld {records}, and left out offsets from {self.end_offset} on: {reason}"
            self._findings.append(Finding(code, "warning", message, path))

    def _why_unknown(self, harmed: HarmedTransaction) -> str:
        is_after_end = harmed.marker_offsets.start >= self.partition.log_end_offset
        if is_after_end and self.partition.evidence.ends_in_remote_storage:
            return "it ends after the last remote segment. Give the broker's log dir too"
        return "its marker may be in a hole"

    def _why_it_ends(self) -> tuple[Code, str]:
        if not self._first_open or self._first_open[0] > self.end_offset:
            advice = "Use --include-deleted without --committed to get them"
            return Code.ABOVE_HIGH_WATERMARK, f"they are above the high watermark. {advice}"
        _, producer_id = self._first_open
        return Code.OPEN_TRANSACTION, (
            f"no marker ends a transaction of producer {producer_id}, and a read_committed consumer waits"
            " there. Leave out --committed to get them"
        )

    def _count_records(self, first: int) -> int:
        """The reader never gets to these, so their damage is reported here."""
        span = RecordFilter(first, self._wanted.to_offset)
        blocks = required(self.partition.evidence.blocks(self._findings, first, span.to_offset + 1))
        return sum(both(span.matches(b), b.have_attributes(CONTROL, 0)).count(1) for _, b in blocks)
