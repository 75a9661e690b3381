"""Draws the answer of `segments repair`."""

from collections import Counter
from collections.abc import Iterable

from logparse.advice.actions import AskSegments
from logparse.advice.shell import command_for
from logparse.broker.model import Partition
from logparse.features.repair.model import MANIFEST, Repair, RepairedPartition
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.output import phrases
from logparse.output.advice import Fix, draw_fixes
from logparse.output.blocks import (
    GAP,
    Block,
    Blocks,
    Command,
    Heading,
    Paragraph,
    Table,
    figures,
    names,
    some,
)
from logparse.records.model import Gap, HarmedTransaction
from logparse.units import counted

_DEALT_WITH = (
    Code.BAD_CRC,
    Code.BAD_FRAMING,
    Code.BAD_OFFSET,
    Code.TORN_TAIL,
    Code.CHECKPOINT_AHEAD,
    Code.TIME_INDEX_DISAGREES,
    Code.OLD_COPY,
)
_MOST_ROWS = 8
_MOST_DETAILS = 4


def without_damage(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """The gaps say what the damage has cost, and a broker that is down leaves old files."""
    return tuple(finding for finding in findings if finding.code not in _DEALT_WITH)


def draw(say: phrases.Phrases, result: Repair) -> Blocks:
    yield Paragraph(_verdict(result), "strong" if result.is_complete else "bad")
    for sentence in say.inspection.unseen if say.inspection.is_partly_read else ():
        yield Paragraph(sentence, "warning")
    yield from (Paragraph(doubt, "warning") for each in result.partitions for doubt in each.merged.doubts)
    concerned = [each for each in result.partitions if each.damaged or not each.merged.is_complete]
    concerned.sort(key=lambda each: -each.merged.count("lost"))
    yield _table(result.partitions if say.wants_detail else concerned)
    yield from _draw_losses(concerned)
    if result.steps:
        yield from _draw_steps(say, result)
    yield GAP
    yield Paragraph(f"{MANIFEST} in that folder lists every gap and step.", "note")


def _verdict(result: Repair) -> str:
    partitions = result.partitions
    records = counted(sum(each.records for each in partitions), "record")
    wrote = f"Wrote {counted(len(partitions), 'partition')} with {records} to {result.output}."
    lost = sum(each.merged.count("lost") for each in partitions)
    if result.is_complete and not result.steps:
        return f"{wrote} None is damaged. `segments verify` checks the rest of the log dir."
    missing = "Nothing is lost." if result.is_complete else "The copy may lack records."
    if lost:
        missing = f"{counted(lost, 'offset')} {'is' if lost == 1 else 'are'} lost."
    cuts = sum(each.recovery_cuts for each in partitions)
    spared = f" The broker's own recovery would drop {counted(cuts, 'offset')}." if cuts > lost else ""
    return f"{wrote} {missing}{spared}"


def _table(partitions: list[RepairedPartition]) -> Block:
    def row(each: RepairedPartition) -> list[str]:
        return [
            each.merged.log.name,
            f"{each.records:,}",
            f"{sum(stretch.records for stretch in each.merged.stretches if stretch.copy):,}",
            f"{each.merged.count('lost'):,}",
        ]

    columns = [names("PARTITION"), *figures("RECORDS", "FROM REPLICAS", "LOST OFFSETS")]
    return Table(columns, partitions, row, _MOST_ROWS, "partition")


def _draw_losses(partitions: list[RepairedPartition]) -> Blocks:
    gaps = [_describe_gap(each, gap) for each in partitions for gap in each.gaps if gap.cause == "lost"]
    yield from _draw_list("Still missing:", gaps, "gap")
    harmed = [(each, transaction) for each in partitions for transaction in each.merged.transactions]
    yield from _draw_list("Transactions:", [_describe_transaction(*pair) for pair in harmed], "transaction")
    if any(each.unsettled for each in partitions):
        yield Paragraph(
            "A transaction's other partitions show how it ended: `segments dump --include-control`."
        )
    if any(each.merged.count("lost") and each.merged.log.best.partition.was_compacted for each in partitions):
        yield Paragraph("In a compacted topic, a key whose newest record is lost gets its older value back.")
    if mended := sum(each.mended_epochs for each in partitions):
        yield GAP
        yield Paragraph(f"Corrected an impossible leader epoch in {counted(mended, 'batch', 'batches')}.")


def _draw_list(title: str, sentences: list[str], noun: str) -> Blocks:
    if sentences:
        yield Heading(title)
        yield some([Paragraph(text, lead="  ", hangs=True) for text in sentences], _MOST_DETAILS, noun)


def _offsets(first: int, last: int) -> str:
    return f"offset {first}" if first == last else f"offsets {first} to {last}"


def _describe_gap(repaired: RepairedPartition, gap: Gap) -> str:
    offsets = _offsets(gap.from_offset, gap.to_offset)
    if gap.offsets <= gap.to_offset - gap.from_offset:
        offsets = f"{gap.offsets:,} of {offsets}"
    file = (gap.file or "").rpartition("/")[2]
    place = "" if gap.position is None else f" ({file}, byte {gap.position})"
    return f"{repaired.merged.log.name}, {offsets}: {gap.reason}{place}."


def _describe_transaction(repaired: RepairedPartition, transaction: HarmedTransaction) -> str:
    offsets = _offsets(transaction.first_offset, transaction.last_offset)
    subject = f"{repaired.merged.log.name}, producer {transaction.producer_id}, {offsets}:"
    records, served_as = counted(transaction.records, "record"), repaired.served_as(transaction)
    if transaction.harm == "records-lost":
        return f"{subject} it was committed, but may have lost records. It has {records} left."
    if transaction.outcome != "unknown" and transaction in repaired.marked:
        return (
            f"{subject} its marker was lost. Other files show that it was {served_as}, so it gets a new one."
        )
    if transaction in repaired.marked:
        return f"{subject} its marker may be lost. A new one makes its {records} {served_as}."
    if transaction in repaired.unsettled:
        return f"{subject} its marker may be lost, with {records} undecided."
    return f"{subject} it gets no new marker, so its producer's next one decides its {records}."


def _draw_steps(say: phrases.Phrases, result: Repair) -> Blocks:
    uses = Counter(say.name(partition) for partition in say.inspection.partitions)

    def name_of(partition: Partition) -> str:
        """A backup has the same name as the replica."""
        return partition.path if uses[say.name(partition)] > 1 else say.name(partition)

    safe = [step for step in result.steps if not step.advice.is_withheld]
    withheld = [step for step in result.steps if step.advice.is_withheld]
    if safe:
        yield Heading("Keep the broker stopped, and run the commands as its user or as root.")
        yield Paragraph(
            "They change nothing if the broker has run, or the folder has changed, since this repair."
        )
    for steps in (safe, withheld):
        fixes = [Fix(f"To replace {name_of(step.partition)}", step.advice) for step in steps]
        yield from draw_fixes(
            say, fixes, most=len(fixes)
        )  # a replica that is passed over is cut at the start
    if withheld and any(each.recovery_cuts for each in result.partitions):
        yield GAP
        yield Paragraph(
            "Do not start a broker on a damaged folder meanwhile: its recovery cuts the log.", "bad"
        )
    if safe:
        changed = {step.partition.log_dir for step in safe}
        brokers = [
            b for b in say.inspection.brokers if any(log_dir.path in changed for log_dir in b.log_dirs)
        ]
        paths = tuple(log_dir.path for broker in brokers for log_dir in broker.log_dirs if log_dir.is_local)
        yield GAP
        yield Paragraph("Then check that the broker will start. The start rebuilds the indexes:")
        yield Command(command_for(AskSegments("verify", paths)))
