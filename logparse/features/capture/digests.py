"""What a capture keeps of Kafka's own topics: what their records come to, and never the records."""

from collections.abc import Mapping
from typing import Any

from logparse.broker.model import Broker, Partition
from logparse.capture.format import Digests, SavedImage
from logparse.config.keys import KEYS, SYNONYMS
from logparse.findings.model import Finding
from logparse.logdir import names
from logparse.logdir.evidence import DigestName, NotAvailable
from logparse.system_topics.commit_jumps import read_commit_jumps
from logparse.system_topics.commits import replay_commits
from logparse.system_topics.metadata import Image, find_removed_topic_ids
from logparse.system_topics.metadata_past import read_metadata_past
from logparse.system_topics.remote_log import read_remote_log
from logparse.system_topics.secrets import REDACTED, is_harmless
from logparse.system_topics.share_state import read_share_states
from logparse.system_topics.transaction_state import read_coordinator_entries


def save_digests(broker: Broker, partition: Partition) -> Digests | None:
    found = _read(partition)
    if not found:
        return None
    unavailable = {name: value.reason for name, value in found.items() if isinstance(value, NotAvailable)}
    available: dict[str, Any] = {name: value for name, value in found.items() if name not in unavailable}
    own = broker.own_metadata
    image = _save_image(own.image, own.findings) if own and own.path == partition.path else None
    return Digests(unavailable, image, **available)


def _read(partition: Partition) -> Mapping[DigestName, object]:
    log = partition.evidence
    if partition.topic == names.METADATA_TOPIC:
        return {"metadata_past": read_metadata_past(log), "removed_topic_ids": find_removed_topic_ids(log)}
    match partition.topic if partition.state == "live" else None:
        case names.OFFSETS_TOPIC:
            commits = replay_commits(log, partition.loaded_segments)
            return {"commits": commits, "commit_jumps": read_commit_jumps(log)}
        case names.SHARE_STATE_TOPIC:
            return {"share_states": read_share_states(log, partition.log_start_offset)}
        case names.TRANSACTIONS_TOPIC:
            return {"transactions": read_coordinator_entries(log)}
        case names.REMOTE_LOG_TOPIC:
            return {"remote_log": read_remote_log(log)}
    return {}


def _allowed(name: str, value: str) -> str:
    return value if name in KEYS or name in SYNONYMS or is_harmless(name, value) else REDACTED


def _save_image(image: Image, findings: list[Finding]) -> SavedImage:
    return SavedImage(
        topic_ids=image.topic_ids,
        assignments={
            topic: {number: image.assignment(topic, number) for number in image.partition_numbers(topic)}
            for topic in image.topic_ids
        },
        configs={
            resource: {name: _allowed(name, value) for name, value in values.items()}
            for resource, values in image.configs.items()
        },
        config_changed_ms=image.config_changed_ms,
        metadata_version=image.metadata_version,
        newest_supported=image.newest_supported,
        zk_migration_state=image.zk_migration_state,
        migrating_brokers=image.migrating_brokers,
        next_offset=image.next_offset,
        last_change_offset=image.last_change_offset,
        last_epoch=image.last_epoch,
        last_written_ms=image.last_written_ms,
        is_complete=image.is_complete,
        findings=findings,
        cordoned_dirs=image.cordoned_dirs,
        fenced_at_ms=image.fenced_at_ms,
        racks=image.racks,
        has_secured_listener=image.has_secured_listener,
    )
