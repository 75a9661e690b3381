"""When a KRaft broker loaded its logs: about when it registered, and before it was first unfenced."""

from collections.abc import Iterator
from contextlib import suppress

from logparse.errors import FormatError
from logparse.logdir.check_signs import Start
from logparse.logdir.evidence import PartitionEvidence, if_available
from logparse.segment.batch import CONTROL
from logparse.segment.blocks import both
from logparse.system_topics.decode import decode_metadata
from logparse.system_topics.metadata import UNFENCED
from logparse.system_topics.wire import Message

_REGISTER, _UNFENCE, _CHANGE = 0, 8, 17
_IS_WANTED = bytes(kind in (_REGISTER, _UNFENCE, _CHANGE) for kind in range(256))
_MOST_OFFSETS = 100_000
_OLD_SESSION_MS = 20_000
"""After a crash, a broker loads its logs at once, but can register only when its old session has ended."""


def find_start(log: PartitionEvidence, broker_id: int, epoch: int) -> Start | None:
    """An epoch is the offset at which a registration began. None if the log has forgotten that."""
    first = if_available(log.batch_at(epoch))
    if not first or first.base_offset > epoch:
        return None
    registered_ms = None
    with suppress(FormatError):  # the inspection reports it
        for at_ms, kind, fields in _iter_records(log, epoch):
            if fields.get("brokerId", fields.get("id")) != broker_id:
                continue
            if registered_ms is None:  # after a crash, the end of the old session comes first
                registered_ms = at_ms if kind == _REGISTER and fields["brokerEpoch"] == epoch else None
            elif kind == _UNFENCE or (kind == _CHANGE and fields.get("fenced") == UNFENCED):
                return Start(min(registered_ms, at_ms - _OLD_SESSION_MS), at_ms, "metadata-log")
    return None


def _iter_records(log: PartitionEvidence, start: int) -> Iterator[tuple[int, int, Message]]:
    for _, block in if_available(log.blocks([], start, start + _MOST_OFFSETS)) or ():
        wanted = block.values.bytes_at(1, 255).translate(_IS_WANTED)
        for record in block.only(both(wanted, block.have_attributes(CONTROL, 0))).record_list():
            if record.value and record.offset >= start:
                fields = decode_metadata(None, record.value).value or {}
                yield record.timestamp_ms, record.value[1], fields
