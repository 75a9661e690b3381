"""What a copy lacks because its broker went on deleting. `verify` reports it, as a start would meet it."""

import os
from collections.abc import Sequence

from logparse.broker.model import Broker, Inspection, Partition
from logparse.config.roles import is_repartition
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir import names
from logparse.logdir.copying import was_copied_before
from logparse.logdir.evidence import if_available
from logparse.rules.retention import expires_at_ms, policy_of

_OF_A_MISSING_FILE = Code.SEGMENT_GAP, Code.MISSING_TIME_INDEX, Code.ORPHAN_INDEX, Code.UNREADABLE


def find_overtaken(findings: Sequence[Finding], inspection: Inspection) -> list[Finding]:
    """A file can go between the listing of its folder and its own turn."""
    live = {d.path for d in inspection.log_dirs if d.copying and d.copying.was_running}
    if not live:
        return []
    owners = {p.path: (broker, p) for broker, p in inspection.iter_partitions() if p.log_dir in live}
    left_out = {finding.file for finding in findings if finding.code == Code.LOGS_LEFT_OUT}
    overtaken = []
    for finding in findings:
        path = finding.file or ""
        if finding.code == Code.UNREADABLE and not any(path.startswith(f"{each}/") for each in left_out):
            continue
        owner = owners.get(path) or owners.get(os.path.dirname(path))
        if owner and _is_overtaken(finding, *owner, inspection.now_ms):
            overtaken.append(finding)
    unread = [finding for finding in findings if finding.code == Code.UNREADABLE]
    has_every_log = all(partition.is_readable for _, partition in owners.values())
    if unread and has_every_log and all(finding in overtaken for finding in unread):
        overtaken += (finding for finding in findings if finding.code == Code.LOGS_LEFT_OUT)
    return overtaken


def _is_overtaken(finding: Finding, broker: Broker, partition: Partition, now_ms: int) -> bool:
    if finding.code == Code.START_TRUNCATES:
        return _ends_before_a_later_start(broker, partition)
    if finding.code not in _OF_A_MISSING_FILE:
        return False
    name = names.parse_file_name(os.path.basename(finding.file or ""))
    readable = (segment for segment in partition.live_segments if segment.age_source != "unknown")
    later = [segment for segment in readable if not name or segment.base_offset > name.base_offset]
    if not later or not partition.is_retained:
        return False
    if is_repartition(partition.topic) or (name and partition.config.compacts):
        return True
    policy = policy_of(partition.config)
    if 0 <= policy.retention_bytes <= sum(segment.size_bytes for segment in later):
        return True
    followed_ms = if_available(partition.evidence.first_timestamp_ms(later[0]))
    if followed_ms is None or policy.retention_ms < 0:
        return False
    return expires_at_ms(followed_ms, policy.retention_ms) <= now_ms + policy.period_ms


def _ends_before_a_later_start(broker: Broker, partition: Partition) -> bool:
    log_dir = broker.log_dir_of(partition)
    start = log_dir.checkpointed(names.LOG_STARTS, partition.topic, partition.partition) or 0
    files = next(files for files in log_dir.partitions if files.folder.path == partition.path)
    return start > partition.log_end_offset and was_copied_before(log_dir, files, names.LOG_STARTS)
