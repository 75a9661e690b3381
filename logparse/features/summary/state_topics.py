"""Topics from which a tool rebuilds its state, and that retention deletes from."""

from collections.abc import Iterator

from logparse.advice.actions import AlterTopic
from logparse.advice.model import Advice
from logparse.broker.model import Partition
from logparse.config.roles import ToolTopic, tool_topic
from logparse.features.predict.forecast import Deletion, Forecast, deletions_of
from logparse.findings.codes import Code
from logparse.findings.model import Finding, Severity
from logparse.rules.assumptions import POLICY
from logparse.rules.retention import BY_SIZE, BY_TIME
from logparse.units import DAY, format_duration

_SOON_MS = 7 * DAY
_OWN = "topic-override", "topic-config-file"


def _is_windowed(changelog: Partition) -> bool:
    """Such a store is meant to expire. Streams gives it its own policy, and a limit too."""
    config = changelog.config
    seems_so = config.compacts or config[BY_TIME].source in _OWN or "join" in changelog.topic.lower()
    return config[POLICY].source in _OWN and seems_so


def find_expiring_state(forecast: Forecast, now_ms: int) -> Iterator[Finding]:
    firsts: dict[str, tuple[Deletion, ToolTopic]] = {}
    for partition, plan in forecast.schedules:
        known = tool_topic(partition.topic)
        if not known or known.role == "repartition" or not partition.is_current:
            continue
        if known.role == "changelog" and _is_windowed(partition):
            continue
        by_limit = (d for d in deletions_of(partition, plan) if d.reason in (BY_TIME, BY_SIZE))
        deletion, earlier = next(by_limit, None), firsts.get(partition.topic)
        if not deletion or deletion.is_local_only:
            continue
        if not earlier or deletion.due_at_ms < earlier[0].due_at_ms:
            firsts[partition.topic] = deletion, known
    for topic, (deletion, known) in firsts.items():
        left_ms = deletion.due_at_ms - now_ms
        when = f"in {format_duration(left_ms)}" if left_ms > 0 else "at the next retention check"
        assumed = " (assumed)" if deletion.settled_by else ""
        message = (
            f"By its name, {topic} holds {known.contents}, and {deletion.reason}{assumed} starts to delete"
            f" it {when}."
        )
        severity: Severity = "error" if left_ms <= _SOON_MS else "warning"
        yield Finding(
            Code.STATE_EXPIRES, severity, message, remedy=Advice(AlterTopic(topic, deletion.reason, -1))
        )
