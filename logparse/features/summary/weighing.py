"""Makes one list of the findings of every check: each once, with its weight here and its next step."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

from logparse.broker.model import Broker
from logparse.cluster.model import Cluster
from logparse.features.history.events import read_logged
from logparse.features.history.model import EventKind
from logparse.features.summary.overtaken import find_overtaken
from logparse.features.summary.steps import NextSteps
from logparse.findings.codes import Code
from logparse.findings.model import SEVERITIES, Finding
from logparse.units import SECOND

_GRAVEST_FIRST = (
    Code.TOPIC_DELETED,
    Code.DATA_CUT,
    Code.BROKER_SILENT,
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
    Code.OPEN_TRANSACTION,
    Code.PARTITION_MOVING,
    Code.SETTINGS_FROM_NAME,
    Code.SEEMS_COMPACTED,
    Code.START_DELETES,
    Code.NOT_COMPARED,
)
"""Other commands warn of these, because they bear on their answer. A healthy broker has them too."""
_CAUSES_OF_FLUX: dict[Code, tuple[EventKind, ...]] = {
    Code.NOT_A_REPLICA: ("reassignment",),
    Code.START_SETS_ASIDE: ("reassignment",),
    Code.MISSING_PARTITION: ("reassignment", "partitions-added", "topic-created"),
}
_FOLLOWS_WITHIN_MS = 10 * SECOND
_OVERTAKEN = "But the broker ran while this copy was made, and was due to delete there."


def _was_only_read_earlier(broker: Broker) -> bool:
    if not (broker.is_running and broker.own_metadata and broker.metadata):
        return False
    ours_ms, newest_ms = broker.own_metadata.image.last_written_ms, broker.metadata.last_written_ms
    return (_copied_live_ms(broker) or newest_ms or 0) - (ours_ms or 0) <= _FOLLOWS_WITHIN_MS


def _copied_live_ms(broker: Broker) -> int | None:
    """When the copying of a running broker began."""
    copies = (log_dir.copying for log_dir in broker.log_dirs)
    return min((copying.began_ms for copying in copies if copying and copying.was_running), default=None)


def in_order(
    findings: Iterable[Finding], faults: Sequence[Finding], clusters: Sequence[Cluster], steps: NextSteps
) -> list[Finding]:
    """Gravest first. `faults` are those of `verify`, which also prints what to do about them."""
    inspection, verify = steps.inspection, steps.ask("verify")
    verified = {fault.subject for fault in faults}
    others = (finding for finding in findings if finding.subject not in verified)
    every = inspection.attribute([*(replace(fault, remedy=verify) for fault in faults), *others])
    overtaken = {finding.subject for finding in find_overtaken(every, inspection)}
    stopped = {broker.id for cluster in clusters if cluster.is_stopped for broker in cluster.brokers}
    started = {broker.id for broker in inspection.brokers if broker.is_running}
    prompt = {broker.id for broker in inspection.brokers if _was_only_read_earlier(broker)}
    silent = {finding.broker_id for finding in every if finding.code == Code.BROKER_SILENT}
    unconfigured = {broker.id for broker in inspection.brokers if not broker.config_file}
    copied_ms = {broker.id: _copied_live_ms(broker) for broker in inspection.brokers}
    events = cache(lambda: [event for cluster in clusters for event in read_logged(cluster).events])

    def is_in_flux(finding: Finding) -> bool:
        """A running broker creates or renames a folder just after the metadata has told it to."""
        kinds = _CAUSES_OF_FLUX.get(finding.code)
        since_ms = (copied_ms[finding.broker_id] or inspection.now_ms) - _FOLLOWS_WITHIN_MS
        return kinds is not None and any(
            event.kind in kinds and since_ms <= event.at_ms <= inspection.now_ms + _FOLLOWS_WITHIN_MS
            for event in events()
            if f"{event.topic}-" in f"{finding.file} {finding.message}"
        )

    def adopt(finding: Finding) -> Finding:
        corrects_a_guess = not finding.file and finding.broker_id in unconfigured
        is_normal = (
            finding.code in _NO_FAULTS
            or (finding.code == Code.OLDER_METADATA and finding.broker_id in stopped | prompt | silent)
            or (finding.code == Code.SETTING_NOT_APPLIED and corrects_a_guess)
            or (finding.code == Code.START_UNCERTAIN and finding.broker_id in started)
            or (finding.broker_id in started and finding.severity == "warning" and is_in_flux(finding))
        )
        if finding.subject in overtaken:
            message = f"{finding.message.removesuffix('.')}. {_OVERTAKEN}"
            return replace(finding, severity="info", message=message)
        if is_normal:
            return replace(finding, severity="info")
        if finding.code == Code.REJOIN_TRUNCATES and finding.severity == "warning":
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

    return sorted(map(adopt, every), key=rank)
