"""What the transaction coordinator knows, from one partition of __transaction_state."""

from contextlib import suppress
from typing import NamedTuple

from logparse.errors import FormatError
from logparse.findings.model import Finding
from logparse.logdir.evidence import NotAvailable, PartitionEvidence
from logparse.segment.blocks import negated
from logparse.system_topics.decode import decode_transaction
from logparse.system_topics.wire import Message

_ONGOING, _PREPARE_COMMIT, _PREPARE_ABORT, _PREPARE_EPOCH_FENCE = 1, 2, 3, 7  # TransactionState


class CoordinatorEntry(NamedTuple):
    """The state of one transactional id."""

    producer_ids: frozenset[int]
    """A producer gets a new id when its epoch overflows, and the entry then names both."""
    unfinished_in: frozenset[tuple[str, int]]
    """The partitions to which the coordinator has yet to write a marker."""


def read_coordinator_entries(evidence: PartitionEvidence) -> list[CoordinatorEntry] | NotAvailable:
    return evidence.digest("transactions", lambda: _replay(evidence))


def read_transactional_ids(evidence: PartitionEvidence) -> dict[int, str]:
    """By the producer id that each last had, even if it has expired since. Damage only leaves some out."""
    blocks = evidence.blocks([])
    latest: dict[bytes | None, bytes | None] = {}
    for _, block in () if isinstance(blocks, NotAvailable) else blocks:
        states = block.only(negated(block.values.are_null()))
        latest.update(zip(states.keys.to_list(), states.values.to_list(), strict=True))
    names: dict[int, str] = {}
    for key, value in latest.items():
        with suppress(FormatError):
            record = decode_transaction(key, value)
            if record.key and record.value:
                names |= dict.fromkeys(_producer_ids(record.value), record.key["transactionalId"] or "")
    return names


def _producer_ids(state: Message) -> frozenset[int]:
    ids = state["producerId"], state.get("previousProducerId", -1), state.get("nextProducerId", -1)
    return frozenset(ids) - {-1}


def _replay(evidence: PartitionEvidence) -> list[CoordinatorEntry] | NotAvailable:
    damage: list[Finding] = []
    batches = evidence.records(damage)
    if isinstance(batches, NotAvailable):
        return batches
    latest = {record.key: record.value for _, _, records in batches for record in records}
    if any(finding.severity == "error" for finding in damage):
        return NotAvailable("the transaction state log is damaged")
    entries = []
    for key, value in latest.items():
        try:
            state = decode_transaction(key, value).value
        except FormatError:
            return NotAvailable("a record of the transaction state log cannot be decoded")
        if state is None:
            continue
        is_unfinished = state["transactionStatus"] in (
            _ONGOING,
            _PREPARE_COMMIT,
            _PREPARE_ABORT,
            _PREPARE_EPOCH_FENCE,
        )
        topics = (state["transactionPartitions"] or ()) if is_unfinished else ()
        partitions = ((topic["topic"], number) for topic in topics for number in topic["partitionIds"] or ())
        entries.append(CoordinatorEntry(_producer_ids(state), frozenset(partitions)))
    return entries
