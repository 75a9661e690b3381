"""What a read_committed consumer gets."""

from collections.abc import Iterator

from logparse.broker.model import Partition
from logparse.internal.transactions import Outcomes
from logparse.logdir.batches import iter_batches
from logparse.logdir.model import Segment
from logparse.logdir.transactions import find_open_transactions
from logparse.segment.batch import Batch
from logparse.segment.walk import NO_END


class Committed:
    """For one partition, read in offset order."""

    def __init__(self, partition: Partition) -> None:
        self.partition = partition
        opened = find_open_transactions(partition.files, thorough=True)
        self.end_offset = min(
            [partition.high_watermark, *(transaction.first_offset for transaction in opened)]
        )
        """The last stable offset."""
        self._outcomes: Outcomes | None = None
        self._last_asked = NO_END

    def shows(self, segment: Segment | None, batch: Batch) -> bool:
        if not batch.is_transactional:
            return True
        # A .deleted segment may repeat the offsets of live ones.
        if not self._outcomes or batch.base_offset <= self._last_asked:
            self._outcomes = Outcomes(
                self._ahead(segment, batch.base_offset), self.partition.files.folder.limits
            )
        self._last_asked = batch.base_offset
        outcome = self._outcomes.of(batch)
        if outcome is None:
            self.end_offset = batch.base_offset
        return outcome == "COMMIT"

    def _ahead(self, own: Segment | None, offset: int) -> Iterator[Batch]:
        files = self.partition.files
        live_from = min((segment.base_offset for segment in files.live_segments), default=NO_END)
        among = [
            s
            for s in files.segments
            if s.is_live or s == own or (s.state == "deleted" and s.base_offset < live_from)
        ]
        return (batch for _, batch in iter_batches(files, [], offset, among=among))
