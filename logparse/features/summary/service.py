"""What keeps clients from reading or writing: lost leaders, too few replicas, and hanging transactions."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from logparse.advice.actions import FindHangingTransactions
from logparse.advice.model import Advice
from logparse.broker.model import Liveness, Partition
from logparse.cluster.model import Cluster
from logparse.features.groups.positions import PositionsByPartition
from logparse.features.safety.transactions import Coordinators
from logparse.features.summary.open_transactions import OpenTransactions
from logparse.features.summary.steps import NextSteps
from logparse.findings.codes import Code
from logparse.findings.model import Finding, summed_up
from logparse.system_topics.assignments import NO_LEADER
from logparse.units import broker_list, counted, format_duration, format_instant, listing


def check_assignments(cluster: Cluster, steps: NextSteps) -> Iterator[Finding]:
    """The metadata of one broker shows these too. A controlled shutdown empties ISRs, and that is normal."""
    copies = [copy for _, copy in cluster.best_replicas.values() if copy.is_selected]
    yield from _check_min_isr(copies, cluster.is_stopped, steps)
    if cluster.is_stopped:
        who = broker_list(broker.id for broker in cluster.brokers if broker.log_dirs[0].was_stopped_cleanly)
        verb = "were" if who.startswith("brokers") else "was"
        message = f"{who.capitalize() or 'The broker'} {verb} stopped cleanly."
        yield Finding(Code.BROKERS_STOPPED, "info", message, remedy=steps.ask("verify"))
        return
    assigned = [(copy.name, copy.assignment) for copy in copies if copy.assignment]
    if copies and not assigned and not any(broker.is_kraft for broker in cluster.brokers):
        message = (
            "ZooKeeper holds the leaders and the ISRs, so these files do not show whether writes succeed."
        )
        yield Finding(Code.LEADERS_UNSEEN, "info", message)
    if offline := [name for name, assignment in assigned if assignment.leader == NO_LEADER]:
        verb = "has" if len(offline) == 1 else "have"
        message = f"{listing(offline, 3)} {verb} no leader, so no client can read or write there."
        yield Finding(Code.NO_LEADER, "error", message, remedy=steps.ask("replicas"))
    led = (assignment for _, assignment in assigned if assignment.leader != NO_LEADER)
    lagging = Counter(broker_id for assignment in led for broker_id in assignment.fallen_behind)
    for broker_id, count in lagging.most_common():
        message = f"Broker {broker_id} is out of sync in {counted(count, 'partition')}."
        remedy = steps.ask("replicas")
        yield Finding(Code.UNDER_REPLICATED, "warning", message, remedy=remedy, broker_id=broker_id)


def find_silent_brokers(cluster: Cluster, steps: NextSteps) -> Iterator[Finding]:
    for broker in cluster.brokers:
        if trouble := _describe_silence(broker.liveness):
            message = f"{broker_list([broker.id]).capitalize() or 'The broker'} {trouble}"
            remedy = steps.ask("verify")
            yield Finding(Code.BROKER_SILENT, "warning", message, remedy=remedy, broker_id=broker.id)


def _describe_silence(liveness: Liveness) -> str | None:
    time = format_duration(liveness.for_ms)
    match liveness.state:
        case "crashed":
            return f"seems to be down: it has written nothing for {time}, and did not stop cleanly."
        case "stalled":
            return f"is starting or stuck: its process is there, but has written no checkpoint for {time}."
        case "fenced":
            return f"seems to be down: the controller fenced it {time} ago, after these files were written."
        case _:
            return None


def _check_min_isr(copies: list[Partition], is_stopped: bool, steps: NextSteps) -> Iterator[Finding]:
    refusing = defaultdict[int, list[str]](list)
    for copy in copies:
        assignment, least = copy.assignment, copy.config.number("min.insync.replicas")
        if not assignment or (assignment.leader == NO_LEADER and not is_stopped):
            continue
        if copy.release.caps_min_isr_at_replicas and copy.release.source != "assumed":
            least = min(least, len(assignment.replicas))
        if len(assignment.replicas if is_stopped else assignment.isr) < least:
            refusing[least].append(copy.name)
    for least, names in refusing.items():
        message = (
            f"Writes with acks=all fail in {listing(names, 3)}: min.insync.replicas is {least}, and fewer"
            " replicas are in sync."
        )
        yield Finding(Code.BELOW_MIN_ISR, "error", message, remedy=steps.ask("replicas"))


def find_hanging(cluster: Cluster, readers: PositionsByPartition, now_ms: int) -> Iterator[Finding]:
    """One finding for a topic. A transaction that is younger than the longest timeout is normal work."""
    coordinators, opened = Coordinators(cluster, now_ms), OpenTransactions(cluster, readers)
    stuck = defaultdict[tuple[str, bool], list[Partition]](list)
    for broker, inspected in cluster.best_replicas.values():
        copy = opened.added_to(inspected)
        for transaction in copy.open_transactions[:1] if copy.is_selected else ():
            if abort := coordinators.advise_abort(broker, copy, transaction):
                stuck[copy.topic, abort.is_withheld].append(copy)
    for (_, is_unsure), copies in stuck.items():
        copies.sort(key=lambda copy: copy.open_transactions[0].timestamp_ms)
        yield from summed_up(copies, partial(_describe_hanging, readers=readers, is_unsure=is_unsure))


def _describe_hanging(
    copies: Sequence[Partition], readers: PositionsByPartition, *, is_unsure: bool
) -> Finding:
    copy, *others = copies
    transaction = copy.open_transactions[0]
    message = (
        f"A transaction in {copy.name} {'may be' if is_unsure else 'is'} hanging. It has been open since"
        f" {format_instant(transaction.timestamp_ms)}, and read_committed consumers stop at its offset"
        f" {transaction.first_offset}."
    )
    positions = readers[copy.cluster_id, copy.topic, copy.partition]
    if waiting := [p.group for p in positions if p.committed_offset == transaction.first_offset]:
        message += f" That is the position of {listing(waiting, 3)}."
    if others:
        message += f" The same goes for {listing([other.name for other in others], 3)}."
    check = Advice(FindHangingTransactions(copy.topic, copy.partition))
    return Finding(Code.HANGING_TRANSACTION, "warning" if is_unsure else "error", message, remedy=check)
