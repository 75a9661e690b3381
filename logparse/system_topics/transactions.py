"""What a transaction's marker says."""

from functools import lru_cache

from logparse.limits import Limits
from logparse.segment.batch import HEADER_BYTES, Batch, batch_of_kind
from logparse.segment.splitting import try_records
from logparse.segment.walk import Damage
from logparse.system_topics.decode import control_type

_USUAL_MARKER_BYTES = 100


def marker_of(batch: Batch, limits: Limits) -> str | None:
    """`COMMIT` or `ABORT`; None for any other batch, and for a marker that the cleaner has emptied."""
    if not (batch.is_control and batch.is_transactional):
        return None
    if batch.size_bytes > _USUAL_MARKER_BYTES:
        return _read_marker(batch, limits)
    return _read_usual_marker(batch.attributes, batch.num_records, batch.data[HEADER_BYTES:], limits)


@lru_cache
def _read_usual_marker(attributes: int, count: int, payload: bytes, limits: Limits) -> str | None:
    """The markers of a log differ only in their headers."""
    data = bytes(HEADER_BYTES) + payload
    return _read_marker(
        batch_of_kind(2, attributes)._replace(size_bytes=len(data), num_records=count, data=data), limits
    )


def _read_marker(batch: Batch, limits: Limits) -> str | None:
    records = try_records(batch, limits)
    return None if isinstance(records, Damage) or not records else control_type(records[0].key)
