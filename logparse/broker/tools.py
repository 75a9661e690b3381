"""How Kafka's command-line tools have to be called, for the cluster that is being looked at."""

import os
import shutil
from collections.abc import Sequence

from logparse.advice.words import Tools
from logparse.broker.model import Broker

_TOPICS_OF_CONFLUENT_BROKERS = (
    "_confluent-link-metadata",
    "_confluent-metrics",
    "_confluent-telemetry-metrics",
    "_confluent-tier-state",
    "_confluent_balancer_",
    "__confluent.support.metrics",
)


def tools_for(brokers: Sequence[Broker]) -> Tools:
    """During an upgrade, only what the oldest release has is sure to work."""
    releases = [broker.release for broker in brokers]
    return Tools(
        suffix=_suffix(brokers),
        needs_login=bool(os.environ.get("COMMAND_CONFIG")) or any(map(_is_secured, brokers)),
        through_zookeeper=frozenset(tool for each in releases for tool in each.tools_through_zookeeper),
        has_get_offsets_script=all(release.has_get_offsets_script for release in releases),
        reads_pipes=all(release.tools_read_pipes for release in releases),
    )


def _suffix(brokers: Sequence[Broker]) -> str:
    """Confluent's scripts have none. Those that are installed here count for more than the cluster's make."""
    for suffix in (".sh", ""):
        if shutil.which(f"kafka-topics{suffix}"):
            return suffix
    return "" if any(map(_is_confluent, brokers)) else ".sh"


def _is_confluent(broker: Broker) -> bool:
    topics = broker.metadata.topic_ids if broker.metadata else ()
    names = [*topics, *(folder for log_dir in broker.log_dirs for folder in log_dir.folders)]
    return any(name.startswith(_TOPICS_OF_CONFLUENT_BROKERS) for name in names)


def _is_secured(broker: Broker) -> bool:
    return any(known.has_secured_listener for known in (broker.metadata, broker.config_file) if known)
