"""Settings, timestamps and leftovers that are not what people think."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from logparse.broker.model import Broker
from logparse.config.layers import Config
from logparse.features.explain.causes import Diagnosis, guess_unit
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.rules.retention import BY_SIZE, BY_TIME, has_expired
from logparse.units import MINUTE, counted, format_duration, format_instant, format_size

_OWN_SOURCES = "set", "topic-override", "topic-config-file"


def find_warnings(broker: Broker, diagnoses: Sequence[Diagnosis], now_ms: int) -> list[Finding]:
    """One finding of each kind for a topic."""
    topics: defaultdict[str, list[Diagnosis]] = defaultdict(list)
    for diagnosis in diagnoses:
        topics[diagnosis.partition.topic].append(diagnosis)
    findings: dict[tuple[str, Code], Finding] = {}
    for topic, group in topics.items():
        for finding in _of_settings(broker, topic, group):
            findings[topic, finding.code] = finding
        for diagnosis in group:
            for finding in filter(None, [*_of_timestamps(diagnosis, now_ms), diagnosis.overdue]):
                findings.setdefault((topic, finding.code), finding)
    return list(findings.values())


def _is_chosen(config: Config, key: str, default: str) -> bool:
    return config[key].source in _OWN_SOURCES and config[key].value not in ("-1", default)


def _of_settings(broker: Broker, topic: str, group: list[Diagnosis]) -> Iterator[Finding]:
    config, policy = group[0].partition.config, group[0].plan.policy
    ignored = [key for key in (BY_TIME, BY_SIZE) if _is_chosen(config, key, "604800000")]
    if config.compacts and not config.deletes and ignored:
        message = (
            f"Topic {topic} ignores {' and '.join(ignored)}, because its cleanup.policy is only compact."
        )
        yield Finding(Code.RETENTION_IGNORED, "warning", message)
    if not config.compacts and _is_chosen(config, "delete.retention.ms", "86400000"):
        message = f"Topic {topic} ignores delete.retention.ms, which applies only to compacted topics."
        yield Finding(Code.DELETE_RETENTION_IGNORED, "warning", message)
    if policy.retention_bytes >= 0:
        each = policy.retention_bytes + config.segment_bytes
        count = broker.metadata.partition_count(topic) if broker.metadata else 0
        limit, segment, here = map(
            format_size, (policy.retention_bytes, config.segment_bytes, each * len(group))
        )
        message = (
            f"Topic {topic} keeps at least {config.local_limit(BY_SIZE)}={limit} in each partition."
            f" With {segment} segments, the {counted(len(group), 'partition')} here can reach {here}."
        )
        if count > len(group):
            message += f" One replica of all {count} can reach {format_size(each * count)}."
        yield Finding(Code.SIZE_LIMIT_PER_PARTITION, "info", message)


def _of_timestamps(diagnosis: Diagnosis, now_ms: int) -> Iterator[Finding]:
    partition, policy = diagnosis.partition, diagnosis.plan.policy
    if policy.retention_ms < 0:
        return
    # Stamps too large make a blocker, and stamps too small make an expired segment.
    suspects = [
        *([diagnosis.blocker.segment] if diagnosis.blocker else []),
        *diagnosis.held[-1:],
        *diagnosis.due[-1:],
    ]
    for segment in suspects:
        stamp = segment.max_timestamp_ms
        if stamp is None:
            continue
        if unit := guess_unit(stamp, now_ms):
            message = f"Timestamp {stamp} looks like {unit}. Kafka reads it as {format_instant(stamp)}."
            yield Finding(Code.TIMESTAMP_UNIT, "warning", message, f"{partition.path}/{segment.file}")
        is_known = (
            not partition.config.is_supposed and partition.config[BY_TIME].settled_by != "--topic-config"
        )
        is_dated = is_known and not partition.mtimes_were_reset
        if (
            is_dated
            and segment.mtime_ms - stamp > MINUTE
            and has_expired(partition, segment, policy, segment.mtime_ms)
        ):
            age, limit = map(format_duration, (segment.mtime_ms - stamp, policy.retention_ms))
            message = (
                f"This segment had expired when it was written: its newest timestamp was {age} old,"
                f" and retention.ms is {limit}."
            )
            yield Finding(Code.EXPIRED_ON_ARRIVAL, "warning", message, f"{partition.path}/{segment.file}")
