"""`segments replicas`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from logparse.features.replicas.model import ComparedCopy, LogDirLoad, Replicas, ReplicaSet
from logparse.findings.model import Finding
from logparse.output import phrases
from logparse.output.advice import Fix, draw_fix
from logparse.output.blocks import (
    GAP,
    Block,
    Blocks,
    Column,
    Excerpt,
    Paragraph,
    Table,
    Tone,
    figures,
    more,
    names,
)
from logparse.units import broker_list, counted

_COLUMNS = [names("PARTITION"), Column("STATUS"), *figures("LEADER"), Column("ISR"), *figures("BEST END")]
_TONES: dict[str, Tone] = {"diverged": "bad", "behind": "warning"}


def _names(say: phrases.Phrases, sets: list[ReplicaSet]) -> str:
    return say.listing([replica_set.best.name for replica_set in sets])


def _iter_troubles(say: phrases.Phrases, sets: list[ReplicaSet]) -> Iterator[str]:
    if diverged := [replica_set for replica_set in sets if replica_set.status == "diverged"]:
        yield f"The copies of {_names(say, diverged)} have diverged."
    if losing := [copy for replica_set in sets for copy in replica_set.copies if copy.would_lose]:
        ids = {copy.broker_id for copy in losing}
        lost = counted(sum(copy.would_lose for copy in losing), "offset")
        yield f"On rejoining, {broker_list(ids) or 'a broker'} will drop {lost}."
    if offline := [replica_set for replica_set in sets if replica_set.is_offline]:
        yield f"There is no leader for {_names(say, offline)}."
    if behind := sum(each.status == "behind" and each.is_lagging for each in sets):
        yield f"In {counted(behind, 'partition')}, a copy is behind."
    if short := sum(replica_set.is_under_replicated for replica_set in sets):
        yield f"{counted(short, 'partition has', 'partitions have')} a replica outside the ISR."


def verdict(say: phrases.Phrases, answer: Replicas) -> str:
    sets = answer.partitions
    statuses = Counter(replica_set.status for replica_set in sets)
    unseen = {broker for replica_set in sets for broker in replica_set.unseen_brokers}
    sentences = list(_iter_troubles(say, sets))
    if not sets:
        sentences.append("No replica was found, so there is nothing to compare.")
    elif statuses["single"] < len(sets):
        if not statuses["diverged"] and not any(replica_set.is_lagging for replica_set in sets):
            how = "batch by batch" if say.inspection.is_deep else "by their leader epochs and offsets"
            sentences.append(f"The copies that were read agree, {how}.")
    elif unseen or any(replica_set.isr is None for replica_set in sets):
        sentences.append("Only one copy of each partition was read, so nothing was compared.")
        if not unseen:
            sentences.append("If there are other brokers, give their log dirs too.")
    else:
        sentences.append("Each partition has only one replica, so there is nothing to compare.")
    if unseen:
        sentences.append(f"The replicas on {broker_list(unseen)} were not read. Give those log dirs too.")
    if unjudged := list(filter(_lacks_its_leader, sets)):
        which = _names(say, unjudged)
        sentences.append(f"Without the leader's copy of {which}, a loss cannot be ruled out.")
    return " ".join([*sentences, *say.inspection.unseen])


def _lacks_its_leader(replica_set: ReplicaSet) -> bool:
    """Whether no copy that was read is in sync, so that all of them may hold what the leader does not."""
    return replica_set.leader_id in replica_set.unseen_brokers and all(
        copy.partition.is_out_of_sync for copy in replica_set.copies
    )


def _id(broker_id: int | None) -> str:
    return "?" if broker_id is None else str(broker_id)


def _state(replica_set: ReplicaSet, copy: ComparedCopy) -> str:
    if copy.would_lose:
        return f"drops {copy.would_lose:,}"
    if copy.differs_at_offset is not None:
        return "differs"
    missing = replica_set.best.log_end_offset - copy.log_end_offset
    return f"lacks {missing:,}" if missing > 0 else "same"


def _other_copies(replica_set: ReplicaSet) -> str:
    brokers: defaultdict[str, list[int | None]] = defaultdict(list)
    for copy in replica_set.copies:
        if copy.partition is not replica_set.best:
            brokers[_state(replica_set, copy)].append(copy.broker_id)
    for broker_id in replica_set.unseen_brokers:
        brokers["not read"].append(broker_id)
    return "; ".join(f"@{','.join(map(_id, ids))} {state}" for state, ids in brokers.items())


def _cells(replica_set: ReplicaSet) -> list[str]:
    status: str = replica_set.status
    if replica_set.diverges_at_offset is not None:
        status += f" at {replica_set.diverges_at_offset}"
    leader = "none" if replica_set.is_offline else _id(replica_set.leader_id)
    isr = "?" if replica_set.isr is None else ",".join(map(str, replica_set.isr)) or "none"
    best = f"{replica_set.best.log_end_offset}@{_id(replica_set.best_broker_id)}"
    return [replica_set.best.name, status, leader, isr, best, _other_copies(replica_set)]


def partition_table(sets: Sequence[ReplicaSet]) -> Block:
    columns = [*_COLUMNS, Column("OTHER COPIES")]
    return Table(columns, sets, _cells, noun="partition", tone=lambda each: _TONES.get(each.status, ""))


def balance_table(answer: Replicas) -> Block:
    """Without metadata no copy is known to lead, which is not the same as leading none."""
    knows_leaders = any(replica_set.isr is not None for replica_set in answer.partitions)
    total = sum(share.size_bytes for share in answer.balance) or 1

    def row(share: LogDirLoad) -> list[str]:
        return [
            _id(share.broker_id),
            phrases.short_path(share.log_dir),
            f"{share.replicas:,}",
            f"{share.leaders:,}" if knows_leaders else "?",
            phrases.size(share.size_bytes),
            f"{share.size_bytes / total:.0%}",
        ]

    columns = [*figures("BROKER"), names("LOG DIR"), *figures("REPLICAS", "LEADERS", "SIZE", "SHARE")]
    return Table(columns, answer.balance, row, noun="log dir", remark=lambda share: share.log_dir)


def is_notable(replica_set: ReplicaSet) -> bool:
    return (
        replica_set.status == "diverged"
        or replica_set.is_lagging
        or replica_set.is_offline
        or replica_set.is_under_replicated
    )


def draw(say: phrases.Phrases, answer: Replicas, *, is_narrowed: bool) -> Blocks:
    yield Paragraph(verdict(say, answer), "bad" if answer.findings else "strong")
    sets = answer.partitions if is_narrowed or say.show_all else list(filter(is_notable, answer.partitions))

    def draw_tables(shown: Sequence[ReplicaSet]) -> Blocks:
        yield partition_table(shown)
        if len(shown) < len(sets):
            yield more(len(answer.partitions) - len(shown), "partition")
        elif len(sets) < len(answer.partitions):
            yield Paragraph(f"Add --all to list every partition ({len(answer.partitions):,}).", "note")
        yield balance_table(answer)
        yield GAP
        if any(each.status == "behind" and not each.is_lagging for each in shown):
            yield Paragraph("A copy that lacks only the newest writes was just read earlier.", "note")

    yield Excerpt(sets, draw_tables, 10)
    if not say.inspection.is_deep and any(len(replica_set.copies) > 1 for replica_set in answer.partitions):
        yield Paragraph("Add --deep to compare the CRC of every batch.", "note")
    yield Paragraph(say.footer(), "note")
    yield Excerpt(answer.findings, _draw_findings, 2, "finding")


def _draw_findings(findings: Sequence[Finding]) -> Blocks:
    for finding in findings:
        yield GAP
        yield Paragraph(finding.message, "warning")
        if finding.remedy:
            yield from draw_fix(Fix("To save these records first", finding.remedy))
