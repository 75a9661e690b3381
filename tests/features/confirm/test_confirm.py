"""`segments confirm`, on what Kafka's tools print. tests/broker/test_stale_commands.py runs the real ones."""

import pytest
from click.testing import CliRunner

from logparse.cli import main
from tests.support import FIXTURES

ID = "FkzxyoORUy5PI5xVbAwZWA"
TIMEOUT = "Error while executing topic command : Timed out waiting for a node assignment.\n"
PRODUCERS = (
    "ProducerId\tProducerEpoch\tLatestCoordinatorEpoch\tLastSequence\tLastTimestamp\t"
    "CurrentTransactionStartOffset\t\n7 \t0 \t-1 \t2 \t5000 \t1 \t\n8 \t0 \t0 \t2 \t5000 \tNone \t\n"
)
COMMITS = "GROUP TOPIC PARTITION CURRENT-OFFSET LOG-END-OFFSET LAG\na:b t 0 4 20 16\n"


def topic(configs="", topic_id=f"TopicId: {ID}\t", leader=1, isr="2,1"):
    return (
        f"Topic: t\t{topic_id}PartitionCount: 1\tReplicationFactor: 2\tConfigs: {configs}\n"
        f"\tTopic: t\tPartition: 0\tLeader: {leader}\tReplicas: 1,2\tIsr: {isr}\tElr: \tLastKnownElr: \n"
    )


def setting(value, is_own=True):
    synonyms = f"DYNAMIC_TOPIC_CONFIG:retention.ms={value}" if is_own else ""
    return f"All configs for topic t are:\n  retention.ms={value} sensitive=false synonyms={{{synonyms}}}\n"


def confirm(arguments, printed=""):
    return CliRunner().invoke(main, ["confirm", *arguments.split()], input=printed, catch_exceptions=False)


HOLDING = [
    (f"--id t={ID} --deletable t", topic("cleanup.policy=compact,delete")),
    ("--id t=none", topic(topic_id="")),
    ("--uploads t", topic("remote.storage.enable=true")),
    ("--replicas t:0=1,2 --led-by t:0=1,3", topic()),
    ("--given-up t=2", topic(isr="1")),
    ("--given-up t=2", topic(leader="none", isr="2")),
    ("--own t:retention.ms=5 --at-most t:retention.ms=5", setting(5)),
    ("--own t:retention.ms=none --at-most t:retention.ms=-1", setting(-1, is_own=False)),
    ("--older t:0:10@99", "t:0:10\n"),
    ("--older t:0:10@99", "t:0:\n"),
    ("--older t:0:10@99", "\nGROUP  TOPIC  PARTITION  NEW-OFFSET  \nsegments-confirm  t  0  10  \n"),
    ("--older t:0:10@99", "\nGROUP  TOPIC  PARTITION  NEW-OFFSET  segments-confirm  t  0  10  "),
    ("--not-older t:0:10@99", "t:0:9\n"),
    ("--open t:0:7:1@5000", PRODUCERS),
    ("--commits a:b:t:0=4,1=none", COMMITS),
    ("--commits new:t:0=none", "Error: Consumer group 'new' does not exist.\n"),
]


@pytest.mark.parametrize(("arguments", "printed"), HOLDING)
def test_it_is_silent_if_all_is_as_it_was(arguments, printed):
    result = confirm(arguments, printed)
    assert (result.exit_code, result.output) == (0, "")


@pytest.mark.parametrize("printed", ["", TIMEOUT, "All configs for topic t are:\n", b"\xff\0\x1b[2J"])
@pytest.mark.parametrize("arguments", dict(HOLDING))
def test_a_tool_that_fails_confirms_nothing(arguments, printed):
    result = confirm(arguments, printed)
    assert (result.exit_code, "did not describe t" in result.stderr) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "printed", "reason"),
    [
        (f"--id t={'B' * 22}", topic(), f"its id is {ID}, and was B"),
        ("--before 2020-01-01T00:00:00Z", "", "held until 2020-01-01 00:00:00"),
        ("--id t=none", topic(), "its folders had none"),
        (f"--id u={ID}", topic(), "did not describe u"),
        ("--deletable t", topic("cleanup.policy=compact"), "no longer includes delete"),
        ("--deletable t", topic("retention.ms=1,remote.storage.enable=true"), "is tiered"),
        ("--deletable t", topic("confluent.tier.enable=true"), "is tiered"),
        (
            "--uploads t",
            topic("remote.storage.enable=true,remote.log.copy.disable=true"),
            "no longer uploads",
        ),
        ("--replicas t:0=1,3", topic(), "are 1,2, and were 1,3"),
        ("--replicas t:0=1,2", topic(isr="1"), "out of sync"),
        ("--led-by t:0=2", topic(leader="none"), "no longer led by broker 2"),
        ("--given-up t=2", topic(), "Broker 2 still counts as in sync"),
        ("--own t:retention.ms=5", setting(6), "is 6, and this command expects 5"),
        ("--own t:retention.ms=5", setting(5, is_own=False), "is the broker's"),
        ("--own t:retention.ms=none", setting(5), "is 5"),
        ("--at-most t:retention.ms=5", setting(6, is_own=False), "would keep less"),
        ("--at-most t:retention.ms=5", setting(-1), "would keep less"),
        ("--older t:0:10@99", "t:0:9\n", "their times differ"),
        ("--not-older t:0:10@99", "t:0:\n", "their times differ"),
        ("--open t:0:7:1@4999", PRODUCERS, "has written again"),
        ("--open t:0:8:1@5000", PRODUCERS, "no longer has a transaction open"),
        ("--commits a:b:t:0=3", COMMITS, "has since committed offset 4"),
        ("--commits a:b:t:0=none", COMMITS, "has since committed offset 4"),
    ],
)
def test_it_says_which_test_failed(arguments, printed, reason):
    result = confirm(arguments, printed)
    assert (result.exit_code, reason in result.stderr, "Nothing was changed" in result.stderr) == (1, 1, 1)


BROKERS = """\
All configs for broker 1 are:
  log.cleanup.policy=delete sensitive=false synonyms={DEFAULT_CONFIG:log.cleanup.policy=delete}
  log.retention.bytes=-1 sensitive=false synonyms={DEFAULT_CONFIG:log.retention.bytes=-1}
  log.retention.hours=168 sensitive=false synonyms={DEFAULT_CONFIG:log.retention.hours=168}
  log.retention.ms=null sensitive=false synonyms={}
All configs for broker 2 are:
  log.cleanup.policy=delete sensitive=false synonyms={DEFAULT_CONFIG:log.cleanup.policy=delete}
  log.retention.bytes=100 sensitive=false synonyms={DYNAMIC_BROKER_CONFIG:log.retention.bytes=100}
  log.retention.hours=168 sensitive=false synonyms={DEFAULT_CONFIG:log.retention.hours=168}
  log.retention.ms=null sensitive=false synonyms={}
Default configs for brokers in the cluster are:
"""


@pytest.mark.parametrize(
    ("setting", "reason"),
    [
        ("retention.ms=604800000", None),
        ("retention.bytes=99", None),
        ("cleanup.policy=compact,delete", None),
        ("retention.ms=604800001", "Broker 1 gives topics retention.ms=604800000"),
        ("retention.bytes=-1", "Broker 2 gives topics retention.bytes=100"),
        ("cleanup.policy=compact", "Broker 1 gives topics cleanup.policy=delete"),
    ],
)
def test_every_broker_must_keep_as_much(setting, reason):
    result = confirm(f"--brokers-keep {setting}", BROKERS)
    assert (result.exit_code, (reason or "") in result.stderr) == (bool(reason), True)
    cut_short = BROKERS.partition("All configs for broker 2")[0]
    assert "did not describe every broker" in confirm(f"--brokers-keep {setting}", cut_short).stderr


def test_a_broker_that_goes_down_between_two_questions_is_not_passed_over():
    assert confirm("--brokers-keep retention.ms=5", topic() + BROKERS).exit_code == 0
    result = confirm("--brokers-keep retention.ms=5", topic() + BROKERS.replace("broker 2", "broker 3"))
    assert (result.exit_code, "passed over broker 2" in result.stderr) == (1, True)


def test_a_real_brokers_defaults_are_not_the_topics_own():
    printed = (FIXTURES / "tutorial/kafka-configs-all.txt").read_text()
    assert confirm("--own payments:retention.ms=60000 --own orders:retention.ms=none", printed).exit_code == 0


@pytest.mark.parametrize(
    "arguments", ["", "--before soon", "--id t", "--stopped /data", "--at-most t:cleanup.policy=1"]
)
def test_a_test_that_is_not_understood_does_not_pass(arguments):
    assert confirm(arguments).exit_code == 2


@pytest.mark.parametrize(
    ("second", "reason"),
    [
        ("Leader: 2\tReplicas: 2,3\tIsr: 3,2", None),
        ("Leader: 2\tReplicas: 2,3\tIsr: 2", "out of sync on broker 3"),
        ("Leader: none\tReplicas: 3\tIsr: 3", "out of sync on broker 3"),
        (None, "did not describe t"),
    ],
)
def test_a_broker_that_is_down_is_not_passed_over(second, reason):
    printed = "Topic: t\tPartitionCount: 2\tReplicationFactor: 2\tConfigs: \n"
    for number, row in enumerate(filter(None, ["Leader: 1\tReplicas: 1,2\tIsr: 1,2", second])):
        printed += f"\tTopic: t\tPartition: {number}\t{row}\n"
    result = confirm("--in-sync t", printed)
    assert (result.exit_code, (reason or "") in result.stderr) == (bool(reason), True)
