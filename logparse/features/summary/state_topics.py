"""Topics from which a tool rebuilds its state, and that retention deletes from."""

from collections.abc import Iterator

from logparse.advice.actions import AlterTopic
from logparse.advice.model import Advice
from logparse.config.roles import ToolTopic, tool_topic
from logparse.features.predict.forecast import Deletion, Forecast, deletions_of
from logparse.findings.codes import Code
from logparse.findings.model import Finding, Severity
from logparse.rules.assumptions import POLICY
from logparse.rules.retention import BY_SIZE, BY_TIME
from logparse.units import DAY, format_duration

_SOON_MS = 7 * DAY
_OWN = "topic-override", "topic-config-file"


def find_expiring_state(forecast: Forecast, now_ms: int) -> Iterator[Finding]:
    firsts: dict[str, tuple[Deletion, ToolTopic]] = {}
    for partition, plan in forecast.schedules:
        known = tool_topic(partition.topic)
        if not known or known.role == "repartition" or not partition.is_current:
            continue
        # A windowed store is meant to expire, and Streams gives it a policy and a limit of its own.
        sources = (partition.config[key].source for key in (POLICY, BY_TIME))
        if known.role == "changelog" and all(source in _OWN for source in sources):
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
