"""The commands that are left to the operator: to end the hold, and to move the groups that are in use."""

from collections.abc import Iterator, Mapping, Sequence

from logparse.advice import actions, guards
from logparse.advice.model import Advice, Loss, Precondition, Victim
from logparse.config.keys import TOPIC_KEYS
from logparse.features.restore.model import Filling, GroupMove, GroupStatus, Mapped, Plan
from logparse.features.restore.settings import Settings, inherited
from logparse.features.restore.target import Target, TargetGroup
from logparse.features.safety.records import describe_victims
from logparse.rules.assumptions import POLICY
from logparse.rules.retention import BY_SIZE, BY_TIME
from logparse.system_topics.commits import Commit
from logparse.units import counted, format_duration, format_size


def plan_group(
    commits: Sequence[Commit], fillings: Mapping[int, Filling], target: Target, there: TargetGroup
) -> GroupMove:
    """A group goes on at the first restored record that is not below its commit."""
    group, mapped = commits[0].group, []
    for commit in commits:
        filling = fillings[commit.partition]
        offset = filling.first_offset + filling.survey.records_below(commit.offset)
        unread = filling.end_offset - offset
        left = max(0, filling.end_offset - there.commits.get(commit.partition, offset))
        has_read_on = target.notes and target.notes.has_moved(group)
        expired = min(filling.survey.expired_from(commit.offset), left if has_read_on else unread)
        mapped.append(Mapped(commit.partition, commit.offset, offset, unread, expired))
    status = _status(group, mapped, target, there)
    if status in ("to-move", "in-place") or not target.topic:
        return GroupMove(group, mapped, status)
    present = tuple((each.partition, there.commits.get(each.partition)) for each in mapped)
    same = guards.SameTopic(target.name, target.topic.id), guards.SameCommits(group, target.name, present)
    offsets = tuple((each.partition, each.new_offset) for each in mapped)
    return GroupMove(
        group, mapped, status, Advice(actions.MoveGroup(group, target.name, offsets, guards=same))
    )


def _status(group: str, mapped: list[Mapped], target: Target, there: TargetGroup) -> GroupStatus:
    was_moved = target.notes and target.notes.has_moved(group)
    if was_moved or all(there.commits.get(each.partition) == each.new_offset for each in mapped):
        return "in-place"
    if there.members:
        return "has-members"
    return "has-commits" if there.commits else "to-move"


def loss_after_hold(settings: Settings, fillings: Sequence[Filling], groups: Sequence[GroupMove]) -> Loss:
    victims: tuple[Victim, ...] = ()
    if settings.has_policy("delete"):
        unread = (Victim(move.group, sum(each.expired for each in move.commits)) for move in groups)
        victims = tuple(sorted((each for each in unread if each.offsets), key=lambda each: -each.offsets))
    sentences = list(_iter_deletions(settings, fillings, victims)) if settings.has_policy("delete") else []
    if settings.has_policy("compact"):
        sentences.append(
            "The cleaner then keeps only the last record of each key, and later removes tombstones."
        )
    return Loss(" ".join(sentences) or "Retention then deletes nothing.", None, victims)


def _iter_deletions(
    settings: Settings, fillings: Sequence[Filling], victims: tuple[Victim, ...]
) -> Iterator[str]:
    retention_ms, retention_bytes = settings.known(BY_TIME), settings.known(BY_SIZE)
    if retention_ms is None or retention_bytes is None:
        yield "The broker's retention, which could not be read, may then delete any of the restored records."
        return
    if int(retention_ms) >= 0:
        yield f"Retention then deletes the records older than {format_duration(int(retention_ms))}, for ever."
        expired, records = (sum(getattr(f.survey, name) for f in fillings) for name in ("expired", "records"))
        share = f"up to {expired:,}" if expired else "none"
        yield f"At present that is {share} of the {counted(records, 'restored record')}."
        yield from filter(None, [describe_victims(victims)])
    if int(retention_bytes) >= 0:
        largest = format_size(max(filling.survey.size_bytes for filling in fillings))
        yield (
            f"Each partition then loses its oldest records beyond {format_size(int(retention_bytes))}."
            f" Before compression, the largest has {largest}."
        )


def end_of_hold(plan: Plan) -> Advice | None:
    """For the settings that are still held. `plan` is of the topic as it is after the restore."""
    topic, name = plan.target.topic, plan.target.name
    if not topic or not plan.holds:
        return None
    unchanged = (
        guards.OwnSetting(name, key, hold.value) for key, hold in plan.holds.items() if key in TOPIC_KEYS
    )
    lasting = tuple((key, hold.lasting) for key, hold in plan.holds.items())
    same = guards.SameTopic(name, topic.id), guards.OwnSetting(name, POLICY, topic.own.get(POLICY))
    doubt = None if plan.state == "finished" else "The restore has not finished."
    return Advice(
        actions.EndHold(name, lasting, guards=(*same, *unchanged, *_same_defaults(plan))),
        (Precondition("every record was written and compared", doubt),),
        plan.loss,
    )


def _same_defaults(plan: Plan) -> Iterator[guards.Guard]:
    """The stated loss rests on these, where the topic is to have no value of its own."""
    held = (key for key in (BY_TIME, BY_SIZE) if key in plan.holds)
    for key in (POLICY, *held) if plan.target.broker_settings else ():
        if key not in plan.lasting and (value := inherited(plan.target, key)):
            yield from (guards.InSync(plan.target.name), guards.BrokersKeep(key, value))
