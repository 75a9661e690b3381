"""Cases that Hypothesis finds only rarely: Kafka knows something that its checkpoints do not say yet."""

from dataclasses import replace

from tests.broker.unified_log.cases import Append, Case, Edge, SegmentHistory
from tests.broker.unified_log.differential import check
from tests.support.encoder import T0
from tests.support.logdir import HOUR

ONE_RECORD = SegmentHistory([Append([T0], 10, "none", at=T0)], mtime=T0, new_leader=False, emptied=False)
PLAIN = Case(
    segments=[ONE_RECORD, ONE_RECORD],
    old_magics=[],
    write_config={},
    empty_active=False,
    policy="delete",
    retention_ms=HOUR,
    retention_bytes=None,
    config_route="set",
    watermark="current",
    watermark_at=Edge(0, 0),
    delete_records=None,
    start_checkpointed=False,
    stopped=False,
    now=T0,
)


def reasons(prediction):
    return [row["reason"] for row in prediction["deletions"]]


def test_delete_records_past_a_segment_that_the_cleaner_emptied(log_driver):
    case = replace(PLAIN, segments=[replace(ONE_RECORD, emptied=True), ONE_RECORD], delete_records=Edge(1, 0))

    assert reasons(check(log_driver, case)) == ["log-start-offset", "retention.ms"]


def test_a_busy_broker_whose_producer_stamps_records_most_of_a_minute_before_they_arrive(log_driver):
    case = replace(PLAIN, watermark="busy", watermark_at=Edge(1, 0))

    assert reasons(check(log_driver, case)) == ["retention.ms", "retention.ms"]
