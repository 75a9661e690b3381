"""Writes a plan's records, and compares the topic with them."""

from collections import Counter
from collections.abc import Callable, Iterator

from logparse.broker.model import partition_name
from logparse.errors import ClusterError, InputError
from logparse.features.restore.columns import Columns, columns_of, content_bytes
from logparse.features.restore.kafka.claim import Claim
from logparse.features.restore.kafka.cluster import RunningCluster
from logparse.features.restore.kafka.reading import reading
from logparse.features.restore.kafka.writing import writing
from logparse.features.restore.model import Filling, Plan
from logparse.features.restore.planning import USE_ANOTHER_TOPIC
from logparse.features.restore.sources import Stage
from logparse.segment.blocks import Block

_MOST_RECORDS_AT_ONCE = 10_000
_PARTS = "key", "value", "timestamp", "headers"


def _iter_span(filling: Filling, start: int, stop: int) -> Iterator[tuple[Block, int]]:
    """The records of these ranks, each block with the offset that its last record has in the target."""
    if start == stop:
        return
    rank = 0
    for block in filling.survey.log.iter_blocks():
        for row in range(max(0, start - rank), min(len(block), stop - rank), _MOST_RECORDS_AT_ONCE):
            end = min(len(block), stop - rank, row + _MOST_RECORDS_AT_ONCE)
            yield block.part(row, end), filling.first_offset + rank + end - 1
        if (rank := rank + len(block)) >= stop:
            return
    raise InputError(
        f"partition {filling.partition} has lost records while it was read. Copy its files first"
    )


def _size_bytes(plan: Plan, count: Callable[[Filling], int]) -> int:
    return sum(f.survey.size_bytes * count(f) // max(1, f.survey.records) for f in plan.fillings)


def write_rest(cluster: RunningCluster, claim: Claim, plan: Plan, stage: Stage) -> None:
    if plan.present == plan.records:
        return
    advance = stage("Writing", _size_bytes(plan, lambda filling: filling.survey.records - filling.present))
    surveys = [filling.survey for filling in plan.fillings]
    ((codec, _),) = sum((survey.codecs for survey in surveys), Counter[str]()).most_common(1)
    largest_bytes = max(survey.largest_batch_bytes for survey in surveys)
    with writing(cluster, claim, plan.batch_limit_bytes, largest_bytes, codec) as writer:
        for filling in plan.fillings:
            for block, last_offset in _iter_span(filling, filling.present, filling.survey.records):
                writer.write(filling.partition, columns_of(block), last_offset, size := content_bytes(block))
                advance(size)


def compare(
    cluster: RunningCluster, claim: Claim, plan: Plan, count: Callable[[Filling], int], stage: Stage
) -> None:
    """Raises `ClusterError` unless each partition begins with the first `count` of its records."""
    advance = stage("Comparing", _size_bytes(plan, count))
    with reading(cluster, claim) as reader:
        for filling in filter(count, plan.fillings):
            reader.seek({filling.partition: filling.first_offset})
            for block, last_offset in _iter_span(filling, 0, count(filling)):
                expected = columns_of(block)
                found, found_offset = reader.take(len(block))
                if found_offset != last_offset or found != expected:
                    raise ClusterError(
                        f"{partition_name(cluster.topic, filling.partition)} does not hold the records of the"
                        f" PATHs: {_first_difference(expected, found, last_offset + 1 - len(block))}. Another"
                        f" producer wrote there, or the restore began with other records. {USE_ANOTHER_TOPIC}"
                    )
                advance(content_bytes(block))


def _first_difference(expected: Columns, found: Columns, first_offset: int) -> str:
    pairs = zip(zip(*expected, strict=True), zip(*found, strict=True), strict=True)
    for offset, (record, other) in enumerate(pairs, first_offset):
        for name, ours, theirs in zip(_PARTS, record, other, strict=True):
            if ours != theirs:
                return f"offset {offset} differs in its {name}"
    return f"some offsets after {first_offset} have no record"
