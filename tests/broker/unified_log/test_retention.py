"""`segments predict` against Kafka's UnifiedLog, to the millisecond."""

from collections import Counter

from hypothesis import given, settings

from tests.broker.unified_log.cases import cases
from tests.broker.unified_log.differential import check


def run_cases(kafka, strategy, count):
    """Returns how many cases had each outcome."""
    outcomes = Counter()

    @settings(max_examples=count, report_multiple_bugs=False)
    @given(strategy)
    def holds(case):
        prediction = check(kafka, case)
        deletions = prediction["deletions"]
        outcomes.update(
            {"cases"}
            | {row["reason"] for row in deletions}
            | {"due later" if row["due_at_ms"] > case.now else "due now" for row in deletions}
            | {"rolls" for row in deletions if row["rolls_active"]}
            | {"empty segment" for row in deletions if row["size_bytes"] == 0}
            | {f"kept: {row['cause']}" for row in prediction["kept"]}
        )

    holds()
    print(*(f"{count:5} {outcome}" for outcome, count in outcomes.most_common()), sep="\n")
    return outcomes


def test_every_deletion_comes_at_the_predicted_millisecond(log_driver):
    outcomes = run_cases(log_driver, cases(), 2000)

    assert outcomes["cases"] >= 2000
    # Agreement would mean little if the generator drifted away from one of the rules.
    rules = [
        "retention.ms",
        "retention.bytes",
        "log-start-offset",
        "due now",
        "due later",
        "rolls",
        "empty segment",
    ]
    causes = [
        "kept: high-watermark",
        "kept: future-timestamp",
        "kept: compact-only",
        "kept: unlimited-retention",
    ]
    assert [outcome for outcome in rules + causes if outcomes[outcome] < 25] == []


def test_logs_that_began_in_an_old_message_format(log_driver):
    outcomes = run_cases(log_driver, cases(upgraded=True), 300)

    assert outcomes["cases"] >= 300
    assert outcomes["retention.ms"] >= 25
