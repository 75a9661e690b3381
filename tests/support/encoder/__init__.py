"""Kafka's on-disk formats, encoded by hand.

Nothing here imports logparse or follows its Kaitai specs, so the two cannot share a mistake.
tests/broker/unified_log/test_encoder.py has Kafka's own classes read what this package writes.
"""

from . import metadata, offsets
from .batches import NO_TIMESTAMP, T0, Batch, Record, batch, batch_of, encode_log, marker, seal
from .compression import CODECS, codecs_for
from .sidecars import AbortedTxn, Producer, offset_index, producer_snapshot, time_index, txn_index

__all__ = [
    "CODECS",
    "NO_TIMESTAMP",
    "T0",
    "AbortedTxn",
    "Batch",
    "Producer",
    "Record",
    "batch",
    "batch_of",
    "codecs_for",
    "encode_log",
    "marker",
    "metadata",
    "offset_index",
    "offsets",
    "producer_snapshot",
    "seal",
    "time_index",
    "txn_index",
]
