"""Makes one list of the findings of every check: each once, with its weight here and its next step."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from logparse.cluster.model import Cluster
from logparse.features.summary.steps import NextSteps
from logparse.findings.codes import Code
from logparse.findings.model import SEVERITIES, Finding

_GRAVEST_FIRST = (
    Code.TOPIC_DELETED,
    Code.DATA_CUT,
    Code.VOLUME_FILLING,
    Code.REJOIN_TRUNCATES,
    Code.STATE_EXPIRES,
    Code.GROUP_LOST_DATA,
    None,
    Code.NO_LEADER,
    Code.BELOW_MIN_ISR,
    Code.HANGING_TRANSACTION,
    Code.GROUP_AT_RISK,
    Code.REPLICAS_DIFFER,
    Code.UNDER_REPLICATED,
    Code.EXPIRED_DATA_HELD,
    Code.OVERDUE,
    Code.FOREIGN_FILES,
    Code.LEFTOVERS,
)
"""Among findings of one severity. None is the place of what `verify` finds, and all others follow."""
_NO_FAULTS = (
    Code.PARTIAL_COVERAGE,
    Code.SHARE_GROUPS,
    Code.ZOOKEEPER_GROUPS,
    Code.COMPACTION_PENDING,
    Code.OPEN_TRANSACTION,
    Code.PARTITION_MOVING,
    Code.SETTINGS_FROM_NAME,
    Code.START_DELETES,
)
"""Other commands warn of these, because they bear on their answer. A healthy broker has them too."""


def in_order(
    findings: Iterable[Finding], faults: Sequence[Finding], clusters: Sequence[Cluster], steps: NextSteps
) -> list[Finding]:
    """Gravest first. `faults` are those of `verify`, which also prints what to do about them."""
    inspection, verify = steps.inspection, steps.ask("verify")
    verified = {fault.subject for fault in faults}
    others = (finding for finding in findings if finding.subject not in verified)
    stopped = {broker.id for cluster in clusters if cluster.is_stopped for broker in cluster.brokers}
    started = {broker.id for broker in inspection.brokers if broker.is_running}

    def adopt(finding: Finding) -> Finding:
        is_normal = (
            finding.code in _NO_FAULTS
            or (finding.code == Code.OLDER_METADATA and finding.broker_id in stopped)
            or (finding.code == Code.START_UNCERTAIN and finding.broker_id in started)
        )
        if is_normal:
            return replace(finding, severity="info")
        if finding.code == Code.REJOIN_TRUNCATES:
            return replace(finding, severity="error")
        if finding.code == Code.OLDER_METADATA:
            return replace(finding, remedy=steps.ask("replicas"))
        if finding.severity == "error" and not finding.remedy:
            return replace(finding, remedy=verify)
        return finding

    def rank(finding: Finding) -> tuple[int, int]:
        kind = None if finding.subject in verified else finding.code
        place = _GRAVEST_FIRST.index(kind) if kind in _GRAVEST_FIRST else len(_GRAVEST_FIRST)
        return SEVERITIES.index(finding.severity), place

    every = [*(replace(fault, remedy=verify) for fault in faults), *others]
    return sorted(map(adopt, inspection.attribute(every)), key=rank)
