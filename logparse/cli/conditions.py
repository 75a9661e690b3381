"""What each `--fail-on` condition means, and which assumptions or unread files leave it open."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING

from logparse.answers import Answers
from logparse.broker.model import Partition
from logparse.cli.fail_on import Judgement, has_finding
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.rules.assumptions import assumed_limits, assumption, describe_assumed, unsettled
from logparse.rules.retention import age_basis_ms
from logparse.units import DAY, SECOND

if TYPE_CHECKING:
    from logparse.features.story.model import Search

_UNKNOWN_VOLUME = (
    "It is not known when the volume fills. That needs a whole log dir of a running broker, or --disk-size."
)


def deletion(answers: Answers, duration_ms: int) -> Judgement:
    forecast, by_ms = answers.forecast, answers.inspection.now_ms + duration_ms
    dates = [
        *(each.due_at_ms for each in forecast.deletions if not each.settled_by),
        *(each.due_at_ms for each in forecast.remote_deletions if not each.settled_by),
        *(each.at_ms for growth in answers.estimates.partitions for each in growth.size_deletions[:1]),
    ]
    holding = (p for p, _ in forecast.schedules if p.size_bytes or p.config.may_have_remote_data)
    gaps = _about_remote(answers, (gap.partition for gap in forecast.remote_gaps))
    return Judgement(any(at_ms <= by_ms for at_ms in dates), [*_about_settings(holding), *gaps])


def full(answers: Answers, duration_ms: int) -> Judgement:
    is_shown, doubts = _fills(answers, duration_ms)
    measured = {path for volume in answers.estimates.volumes for path in volume.log_dirs}
    is_unmeasured = any(log_dir.path not in measured for log_dir in answers.inspection.log_dirs)
    return Judgement(is_shown, [*doubts, _UNKNOWN_VOLUME] if is_unmeasured else doubts)


def _fills(answers: Answers, duration_ms: int) -> Judgement:
    """No setting matters to a volume that is full now, or that has room even if nothing is deleted."""
    now_ms, doubts = answers.inspection.now_ms, list[str]()
    filling = answers.estimates.full_by(now_ms + duration_ms)
    for volume in answers.estimates.volumes:
        own = (p for p, _ in answers.forecast.schedules if p.log_dir in volume.log_dirs and p.size_bytes)
        assumed = _about_settings(filter(assumed_limits, own))
        if volume.full_at_ms == now_ms or (volume in filling and not assumed):
            return Judgement(True)
        if volume in filling or volume.bytes_per_second * duration_ms / SECOND >= volume.free_bytes:
            doubts += assumed
    return Judgement(False, doubts)


def lost(answers: Answers, _: int) -> Judgement:
    return Judgement(answers.groups.has_lost_data, _about_commits(answers) + _about_log_starts(answers))


def loss(answers: Answers, duration_ms: int) -> Judgement:
    groups = answers.groups
    positions = [*groups.positions, *groups.uncommitted]
    behind = [position.replica for position in positions if position.replica and position.lag]
    undated = (p.replica for p in positions if p.replica and p.lag and p.remote_gap)
    doubts = [*lost(answers, 0).doubts, *_about_settings(behind), *_about_remote(answers, undated)]
    return Judgement(groups.has_loss_by(answers.inspection.now_ms + duration_ms), doubts)


def expiry(answers: Answers, duration_ms: int) -> Judgement:
    dates = list(filter(None, (position.commit_expires_at_ms for position in answers.groups.positions)))
    settings = (cluster.brokers[0].config["offsets.retention.minutes"] for cluster in answers.clusters)
    if dates and (flag := next(filter(None, (setting.settled_by for setting in settings)), None)):
        return Judgement(False, [f"offsets.retention.minutes is assumed. Give {flag}."])
    by_ms = answers.inspection.now_ms + duration_ms
    return Judgement(any(at_ms <= by_ms for at_ms in dates), _about_commits(answers))


def partial(answers: Answers, _: int) -> Judgement:
    return Judgement(answers.groups.is_partial)


def held(answers: Answers, size_bytes: int) -> Judgement:
    assumed = [diagnosis for diagnosis in answers.diagnoses if unsettled([diagnosis.partition])]
    supposed_bytes = sum(segment.allocated_bytes for diagnosis in assumed for segment in diagnosis.held)
    known_bytes = answers.explanation.total.allocated["held"] - supposed_bytes
    bounds = [
        (d.partition, _most_held_bytes(d.partition, is_checked=d.plan.policy.is_checked)) for d in assumed
    ]
    is_possible = known_bytes + max(supposed_bytes, sum(most for _, most in bounds)) > size_bytes
    doubts = _about_settings(partition for partition, _ in bounds) if is_possible else []
    return Judgement(known_bytes > size_bytes, doubts)


def _most_held_bytes(partition: Partition, *, is_checked: bool) -> int:
    """Under any limit, retention reaches a segment that is committed and lies behind no newer one."""
    live = [segment for segment in partition.live_segments if segment.size_bytes]
    ages = [age_basis_ms(partition, segment) for segment in live]
    return sum(
        segment.allocated_bytes
        for segment, age_ms, newest_ms in zip(live, ages, accumulate(ages, max), strict=True)
        if age_ms < newest_ms or segment.end_offset > partition.high_watermark or not is_checked
    )


def leftovers(answers: Answers, size_bytes: int) -> Judgement:
    return Judgement(answers.explanation.total.leftover_bytes > size_bytes)


def overdue(answers: Answers, _: int) -> Judgement:
    diagnoses = answers.diagnoses
    is_shown = any(d.overdue and not assumption(d.partition, d.plan.taken[0].reason) for d in diagnoses)
    return Judgement(is_shown, _about_settings(d.partition for d in diagnoses if d.partition.size_bytes))


def found(search: "Search") -> Judgement:
    return Judgement(bool(search.stories), search.coverage.unsearched)


def partly_searched(search: "Search") -> Judgement:
    return Judgement(bool(search.unseen))


def diverged(answers: Answers, _: int) -> Judgement:
    replicas = answers.replicas
    doubts = [finding.message for finding in replicas.findings if finding.code == Code.NOT_COMPARED]
    differing = (each for each in replicas.partitions if each.status == "diverged")
    return Judgement(any(each.has_lasting_difference for each in differing), doubts[:1])


def behind(answers: Answers, _: int) -> Judgement:
    is_diverged, doubts = diverged(answers, 0)
    return Judgement(is_diverged or any(each.is_lagging for each in answers.replicas.partitions), doubts)


def warning_in_summary(answers: Answers, findings: Sequence[Finding]) -> Judgement:
    """Its warnings look a day ahead for groups, and a week for volumes."""
    doubts = [*loss(answers, DAY).doubts, *_fills(answers, 7 * DAY).doubts]
    return Judgement(has_finding(findings, "warning"), doubts)


def error_in_summary(answers: Answers, findings: Sequence[Finding]) -> Judgement:
    return Judgement(has_finding(findings, "error"), [*lost(answers, 0).doubts, *_fills(answers, DAY).doubts])


def _about_settings(partitions: Iterable[Partition]) -> list[str]:
    return describe_assumed(unsettled(partitions))


def _about_commits(answers: Answers) -> list[str]:
    is_damaged = has_finding(answers.groups.findings, "error")
    return ["Some commits could not be read."] if is_damaged else []


def _about_log_starts(answers: Answers) -> list[str]:
    is_unknown = any(
        p.replica and p.lost is None and not p.is_start_unstored for p in answers.groups.positions
    )
    return ["No file shows where the log of a tiered partition starts."] if is_unknown else []


def _about_remote(answers: Answers, undated: Iterable[Partition]) -> list[str]:
    """What lies on a broker that was not given is only stated."""
    from logparse.cluster.model import cluster_of  # `predict` needs no clusters without tiered topics

    is_here = any(not cluster_of(answers.clusters, p).remote.is_described_elsewhere(p) for p in undated)
    return ["The files do not show the remote segments of some tiered partitions."] if is_here else []
