"""Holds `expected_at_ms` against a working broker.

Usage: python -m tests.broker.check_times VERSION CHECK_INTERVAL_MS CHECKS_PER_RUN HOME

The broker has Kafka's other timers. It runs three times: new, after a clean stop, and after a crash.
"""

import sys
from collections import Counter
from itertools import count
from pathlib import Path
from typing import NamedTuple

from tests.broker.cluster import running_broker
from tests.broker.java_client import JavaClient
from tests.broker.messages import Topic, numbered
from tests.broker.waiting import now_ms, sleep_until
from tests.support.product import ask_about

TOLERANCE_MS = 2000
PARTITIONS = 6
KAFKAS_TIMERS = dict.fromkeys(
    (
        "log.initial.task.delay.ms",
        "log.flush.offset.checkpoint.interval.ms",
        "log.flush.start.offset.checkpoint.interval.ms",
        "replica.high.watermark.checkpoint.interval.ms",
        "broker.heartbeat.interval.ms",
    )
)


class Foretold(NamedTuple):
    """What one answer said of a segment that the broker then deleted, before it next stopped."""

    with_log: bool
    asked_at_ms: int
    evidence: tuple[str, ...]
    expected_at_ms: int | None
    deleted_at_ms: int

    @property
    def error_ms(self):
        return abs(self.deleted_at_ms - self.expected_at_ms)


def settings_for(period_ms):
    return {
        "log.retention.check.interval.ms": period_ms,
        "log.retention.ms": period_ms // 2,
        "log.roll.ms": max(1000, period_ms // 10),
    }


def work_and_ask(broker, until_ms, pause_ms, asks_with_log=True):
    """Writes, deletes records and deletes topics, and asks for the schedule after each round."""
    answers = []
    with JavaClient(broker) as client:
        if "stream" not in client.topics():
            client.create_topics(Topic("stream", partitions=PARTITIONS))
        for number in count():
            began_ms = now_ms()
            if began_ms > until_ms:
                break
            for partition in range(PARTITIONS):
                client.produce("stream", numbered(200, size=1000), partition)
            if number % 5 == 3:
                client.delete_records({("stream", 0): client.offsets_of("stream").end - 100})
            if number % 12 == 7:
                client.create_topics(Topic(f"brief-{began_ms}"))
                client.delete_topics(f"brief-{began_ms}")
            with_log = asks_with_log and number % 2 == 1
            options = ["--broker-log", broker.log.path] if with_log else []
            answers.append((with_log, ask_about(broker, "predict", *options)))
            sleep_until(began_ms + pause_ms)
    return list(_compare(answers, broker.log.events("deletion")))


def _compare(answers, deletions):
    by_segment = {(event.directory, event.offset): event for event in deletions}
    for with_log, answer in answers:
        evidence = tuple(answer["checks"][0]["evidence"])
        for row in answer["deletions"]:
            event = by_segment.get((f"{row['topic']}-{row['partition']}", row["base_offset"]))
            # A later write or DeleteRecords changes the schedule itself.
            is_undisturbed = not row["rolls_active"] and (
                row["partition"] or row["due_at_ms"] == answer["now_ms"]
            )
            if event and is_undisturbed:
                yield Foretold(with_log, answer["now_ms"], evidence, row["expected_at_ms"], event.at_ms)


def describe(results):
    timed = [each for each in results if each.expected_at_ms]
    errors_ms = [each.error_ms for each in timed]
    wrong = sum(error > TOLERANCE_MS for error in errors_ms)
    return (
        f"{len(timed)} of {len(results)} got a time, {wrong} wrong,"
        f" at most {max(errors_ms, default=0)} ms off; {dict(Counter(each.evidence for each in results))}"
    )


def main(version, period_ms, checks, home):
    results = []
    with running_broker(version, home, KAFKAS_TIMERS | settings_for(period_ms)) as broker:
        for run, end in (("new", broker.stop), ("after a stop", broker.kill), ("after a crash", broker.kill)):
            if not broker.alive:
                broker.start()
            found = work_and_ask(broker, now_ms() + 40_000 + checks * period_ms, min(15_000, period_ms // 4))
            print(f"{run}: {describe(found)}", flush=True)
            print(
                *(each for each in found if each.expected_at_ms and each.error_ms > TOLERANCE_MS), flush=True
            )
            results += found
            end()
            sleep_until(now_ms() + 20_000)  # ZooKeeper's session has to end
    for with_log in (False, True):
        print(f"with_log={with_log}: {describe([each for each in results if each.with_log == with_log])}")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), Path(sys.argv[4]))
