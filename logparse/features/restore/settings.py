"""The settings that the topic is to have in the end, and those that it has while the records are written."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from logparse.config.keys import DEFAULTS, LONG_MAX, TOPIC_KEYS
from logparse.features.restore.past import LIMITS, Past
from logparse.features.restore.survey import Survey
from logparse.features.restore.target import Hold, Target
from logparse.rules.assumptions import POLICY
from logparse.rules.limits import harshest
from logparse.system_topics.secrets import REDACTED
from logparse.units import HOUR, counted, format_instant, format_size

MIN_IN_SYNC = "min.insync.replicas"
_MAX_MESSAGE = "max.message.bytes"
_BATCH_LIMITS = _MAX_MESSAGE, "segment.bytes", "internal.segment.bytes"
_BEFORE, _AFTER, _EITHER_WAY = (
    f"message.timestamp.{way}.max.ms" for way in ("before", "after", "difference")
)
_BROKER_NAMES = {key.name: key.synonyms for key in TOPIC_KEYS.values()} | {
    _MAX_MESSAGE: (("message.max.bytes", 1),),
    MIN_IN_SYNC: ((MIN_IN_SYNC, 1),),
    **{name: ((f"log.{name}", 1),) for name in (_BEFORE, _AFTER, _EITHER_WAY)},
}
_KAFKAS_DEFAULTS = DEFAULTS | {_MAX_MESSAGE: str((1 << 20) + 12), MIN_IN_SYNC: "1"}
_OF_THE_OLD_BROKERS = "leader.replication.throttled.replicas", "follower.replication.throttled.replicas"


class Misfit(NamedTuple):
    """A setting under which the target would refuse or change a record."""

    key: str
    needed: str
    reason: str
    """A clause."""


def inherited(target: Target, key: str) -> str | None:
    """What a topic without a value of its own gets. None if the cluster does not tell."""
    topic = target.topic
    given = list(filter(None, (_given_by(settings, key) for settings in target.broker_settings)))
    if given and key in (POLICY, *LIMITS):  # any broker may come to lead
        return harshest(key, given)
    if topic and key not in topic.own:
        return topic.in_force.get(key)
    return next(iter(given), None)


def _given_by(broker_settings: Mapping[str, str], key: str) -> str | None:
    for name, factor in _BROKER_NAMES.get(key, ()):
        if value := broker_settings.get(name):
            return value if factor == 1 else str(max(-1, int(value) * factor))
    return None


class Settings:
    """A value from --set beats the target's own, and that beats the one that the lost topic had."""

    def __init__(
        self,
        past: Past,
        target: Target,
        chosen: Mapping[str, str],
        refused: Collection[str],
        *,
        is_same: bool,
    ) -> None:
        """`refused` are those that the cluster does not take. With `is_same`, the source is the target."""
        self._past, self._target, self._chosen = past, target, chosen
        self._own = target.topic.own if target.topic else {}
        self._held = target.notes.holds if target.notes else {}
        self.unread = sorted(key for key, value in past.settings.items() if value == REDACTED)
        left_out = {*refused, *self.unread, *_OF_THE_OLD_BROKERS}
        carried = {key: value for key, value in past.settings.items() if key not in left_out}
        if is_same:
            merged = {**self._own, **{key: carried[key] for key in past.lowered}}
        else:
            merged = {**({} if target.state == "finished" else carried), **self._own}
        merged |= {key: hold.lasting for key, hold in self._held.items()} | dict(chosen)
        self.lasting = {key: value for key, value in merged.items() if value is not None}
        wanted = max(past.replicas or 3, int(self.value(MIN_IN_SYNC)))
        self.replicas = target.topic.replicas if target.topic else min(wanted, target.brokers)
        self.has_fewer_in_sync = int(self.value(MIN_IN_SYNC)) > self.replicas and MIN_IN_SYNC not in self._own
        if self.has_fewer_in_sync:
            self.lasting[MIN_IN_SYNC] = str(self.replicas)

    def known(self, key: str) -> str | None:
        return self.lasting.get(key) or inherited(self._target, key)

    def value(self, key: str) -> str:
        """It is empty for a setting that this release does not have."""
        return self.known(key) or _KAFKAS_DEFAULTS.get(key, "")

    def has_policy(self, policy: str) -> bool:
        return policy in self.value("cleanup.policy")

    def is_somebody_elses(self, key: str) -> bool:
        """Whether whoever made the topic chose this value, so that it is not ours to set aside."""
        is_ours = (
            key in self._chosen or key in self._held or self._own.get(key) == self._past.settings.get(key)
        )
        return key in self._own and not is_ours

    def holds(self, misfits: Sequence[Misfit]) -> dict[str, Hold]:
        values = {key: hold.value for key, hold in self._held.items()}
        for key in LIMITS:
            if self.known(key) != "-1" or self._own.get(key, "-1") != "-1":
                values[key] = "-1"
        if self.has_policy("compact"):
            values["min.compaction.lag.ms"] = str(LONG_MAX)
            if int(self.value("max.compaction.lag.ms")) < LONG_MAX:  # it may not be below the other
                values["max.compaction.lag.ms"] = str(LONG_MAX)
        values |= {misfit.key: misfit.needed for misfit in misfits}
        return {key: Hold(value, self.lasting.get(key)) for key, value in values.items()}

    def batch_limit(self, holds: Mapping[str, Hold]) -> int:
        values = (holds[key].value if key in holds else self.value(key) for key in _BATCH_LIMITS)
        return min(map(int, filter(None, values)))

    def iter_misfits(self, surveys: Sequence[Survey], wall_ms: int) -> Iterator[Misfit]:
        if self.value("message.timestamp.type") != "CreateTime":
            yield Misfit("message.timestamp.type", "CreateTime", "every timestamp would be replaced")
        largest = max(survey.largest_batch_bytes for survey in surveys)
        for key in _BATCH_LIMITS:
            if largest > int(self.value(key) or LONG_MAX):
                yield Misfit(key, str(largest), f"a record of {format_size(largest)} would be refused")
        oldest_ms = min(survey.oldest_ms for survey in surveys)
        newest_ms = max(survey.newest_ms for survey in surveys)
        age = wall_ms + HOUR - oldest_ms, oldest_ms  # records grow older while they are written
        lead = newest_ms - wall_ms, newest_ms
        for key, (distance_ms, timestamp_ms) in (_BEFORE, age), (_AFTER, lead), (_EITHER_WAY, max(age, lead)):
            if min(distance_ms, LONG_MAX) > int(self.value(key) or LONG_MAX):
                yield Misfit(
                    key, str(LONG_MAX), f"a record of {format_instant(timestamp_ms)} would be refused"
                )

    def why_keys_are_refused(self, surveys: Sequence[Survey]) -> str | None:
        null_keys = sum(survey.null_keys for survey in surveys)
        if not null_keys or not self.has_policy("compact"):
            return None
        return (
            f"The topic is compacted, so it would refuse {counted(null_keys, 'record')} without a key."
            " To restore them, add --set cleanup.policy=delete."
        )
