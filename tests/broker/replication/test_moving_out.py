"""The fix for a broker that will not start, when the leader goes down before that broker has caught up."""

from tests.broker.messages import Topic, numbered
from tests.broker.shell import Shell
from tests.broker.start.lab import verify
from tests.support.damage import garble


def test_the_broker_is_not_elected_with_an_empty_log(trio):
    """Below min.insync.replicas, a broker that leaves the ISR stays an eligible leader."""
    leader, damaged, bystander = trio.brokers.values()
    replicas = leader.node_id, damaged.node_id
    trio.client.create_topics(Topic("orders", {"min.insync.replicas": 2}, replicas=replicas))
    trio.client.produce("orders", numbered(30))
    damaged.stop()
    trio.settle()
    garble(damaged.partition_dir("orders") / "leader-epoch-checkpoint")
    (fix,) = verify(*damaged.log_dirs)["fixes"]
    Shell(bystander).run(fix["steps"][0]["command"])

    leader.stop()
    damaged.start()
    assert trio.settle()["orders", 0].leader is None
    leader.start()
    trio.settle()
    assert trio.client.offsets_of("orders")[:2] == (0, 30)
