"""Holds the source against the target, and decides what to create, write and move. It asks nobody."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from logparse.broker.model import partition_name
from logparse.features.restore.advice import loss_after_hold, plan_group
from logparse.features.restore.model import Filling, Plan
from logparse.features.restore.past import Past
from logparse.features.restore.settings import MIN_IN_SYNC, Misfit, Settings
from logparse.features.restore.sources import Source
from logparse.features.restore.survey import Survey, fingerprint
from logparse.features.restore.target import Target, TargetGroup, TopicState
from logparse.records.currency import describe_unvouched
from logparse.system_topics.commits import Commit
from logparse.units import counted, listing

USE_ANOTHER_TOPIC = "To restore into a new topic, add --into NAME."


@dataclass(frozen=True)
class Surveyed:
    """All that the files tell."""

    source: Source
    past: Past
    commits: list[Commit]
    """In order, and only in partitions that have a survey."""
    surveys: list[Survey]
    wanted_partitions: Sequence[int]
    """The values of --partition."""
    remarks: list[str]

    @property
    def partitions(self) -> int:
        numbers = (log.partition + 1 for log in self.source.logs)
        return max(self.past.partitions or 0, self.source.least_partitions, *numbers)


def make_plan(
    found: Surveyed, target: Target, settings: Settings, groups: Mapping[str, TargetGroup], wall_ms: int
) -> Plan:
    state = target.state
    fillings = {survey.log.partition: _filling(survey, target, state) for survey in found.surveys}
    misfits = [] if state == "finished" else list(settings.iter_misfits(found.surveys, wall_ms))
    holds = settings.holds(misfits)
    if target.topic and target.notes and state == "finished":
        own = target.topic.own
        holds = {key: holds[key] for key, hold in target.notes.holds.items() if own.get(key) == hold.value}
    moves = [
        plan_group(list(commits), fillings, target, groups.get(group, TargetGroup()))
        for group, commits in groupby(found.commits, key=lambda commit: commit.group)
    ]
    obstacles = list(_iter_obstacles(found, target, state, list(fillings.values())))
    if state not in ("finished", "taken"):
        obstacles += _iter_refusals(found, target, settings, misfits)
    asked_for = (
        n for n in range(found.partitions) if not found.wanted_partitions or n in found.wanted_partitions
    )
    return Plan(
        source=found.source,
        past=found.past,
        target=target,
        partitions=max(found.partitions, len(target.topic.offsets) if target.topic else 0),
        replicas=settings.replicas,
        lasting=settings.lasting,
        holds=holds,
        misfits=misfits,
        batch_limit_bytes=settings.batch_limit(holds),
        fillings=list(fillings.values()),
        absent_partitions=[number for number in asked_for if number not in fillings],
        groups=moves,
        loss=loss_after_hold(settings, list(fillings.values()), moves),
        obstacles=obstacles,
        remarks=[*found.remarks, *_iter_remarks(found, target, settings)],
    )


def _filling(survey: Survey, target: Target, state: TopicState) -> Filling:
    first = target.first_offset(survey.log.partition)
    written = target.offsets(survey.log.partition).stop - first
    return Filling(
        survey, first, survey.records if state == "finished" else max(0, min(written, survey.records))
    )


def _iter_obstacles(
    found: Surveyed, target: Target, state: TopicState, fillings: list[Filling]
) -> Iterator[str]:
    """Why the topic is not ours to write to."""
    if state == "taken" and target.topic:
        count = counted(sum(map(len, target.topic.offsets)), "offset")
        yield f"Topic {target.name} is not empty ({count}), and no restore began it. {USE_ANOTHER_TOPIC}"
    if state == "finished" and target.notes and target.notes.fingerprint != fingerprint(found.surveys):
        yield f"An earlier restore filled {target.name} with other records than these. {USE_ANOTHER_TOPIC}"
    if state != "begun" or not target.topic:
        return
    ends = {filling.partition: filling.end_offset for filling in fillings}
    for number, offsets in enumerate(target.topic.offsets):
        name, first = partition_name(target.name, number), target.first_offset(number)
        if not offsets.start <= first <= offsets.stop:
            yield f"{name} has lost records since the restore began. {USE_ANOTHER_TOPIC}"
        elif offsets.stop > ends.get(number, first):
            yield (
                f"{name} holds more records than the PATHs have for it. Another producer wrote there, or the"
                f" restore began with other PATHs or options. {USE_ANOTHER_TOPIC}"
            )


def _iter_refusals(
    found: Surveyed, target: Target, settings: Settings, misfits: list[Misfit]
) -> Iterator[str]:
    for key, needed, reason in misfits:
        if settings.is_somebody_elses(key):
            yield (
                f"Topic {target.name} has {key}={settings.value(key)}, so {reason}. Set it to {needed} first."
                f" {USE_ANOTHER_TOPIC}"
            )
    yield from filter(None, [settings.why_keys_are_refused(found.surveys)])


def _iter_remarks(found: Surveyed, target: Target, settings: Settings) -> Iterator[str]:
    past, topic = found.past, found.source.topic
    if not past.are_settings_known:
        yield (
            f"No metadata log shows the settings of {topic}, so it gets the cluster's. Add a log dir as PATH,"
            " or give --topic-config or --set."
        )
    if any(survey.log.is_unvouched and not survey.log.doubts for survey in found.surveys):
        yield describe_unvouched([topic])
    if past.partitions is None:
        yield (
            f"The files do not show how many partitions {topic} had. If it had more than {found.partitions},"
            " keys will go to other partitions than before. Give the folders of all brokers."
        )
    if target.topic and len(target.topic.offsets) > found.partitions:
        yield f"Topic {target.name} has more partitions than the source, so a key may get another one."
    if past.replicas and settings.replicas < past.replicas:
        yield f"It had {past.replicas} replicas, and gets {settings.replicas}."
    if settings.has_fewer_in_sync:
        yield f"Its {MIN_IN_SYNC} is lowered to {settings.replicas}, or no record could be written."
    if settings.unread:
        yield f"These settings may be secret, and are not carried over: {listing(settings.unread)}."
    if zeros := sum(survey.zero_timestamps for survey in found.surveys):
        yield f"The client cannot write the timestamp 0, so it becomes 1 in {counted(zeros, 'record')}."
    if any(survey.has_odd_header_names for survey in found.surveys):
        yield "In header names, each NUL and each byte that is not UTF-8 becomes U+FFFD."
