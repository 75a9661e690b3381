"""`segments compaction`."""

from collections.abc import Sequence
from typing import assert_never

from logparse.broker.model import Inspection
from logparse.features.compaction.simulate import KINDS, Removal, Removals
from logparse.output import phrases
from logparse.output.advice import Fix, draw_fixes
from logparse.output.blocks import GAP, Blocks, Excerpt, Paragraph, Table, figures, names
from logparse.rules.cleaner import Cleaning
from logparse.units import counted

_NONE_COMPACTED = "No partition here is compacted."


def describe(say: phrases.Phrases, cleaning: Cleaning) -> str:
    partition, transaction = cleaning.partition, cleaning.transaction
    config, ratio = partition.config, f"the dirty ratio is {cleaning.dirty_ratio:.2f}"
    comes = f"The next cleaning starts {say.when(cleaning.due_at_ms)}" if cleaning.due_at_ms else None
    match cleaning.cause:
        case "due":
            backoff = phrases.setting_value(config, "log.cleaner.backoff.ms")
            return f"A cleaning is due, within {backoff}: {ratio}."
        case "cleaner-seems-dead":
            return (
                "A cleaning has been due for over an hour, and nothing on this disk was cleaned meanwhile."
                " Search log-cleaner.log for an error."
            )
        case "passed-over":
            return (
                "A cleaning has been due for over an hour, while the cleaner has served other partitions."
                " Either it cannot keep up, or an error made it skip this partition until the broker"
                " restarts. Search log-cleaner.log for the word 'uncleanable'."
            )
        case "cleaner-died" | "uncleanable":
            fault = cleaning.broker.cleaner_faults.stopping(partition)
            assert fault is not None
            what = "died" if cleaning.cause == "cleaner-died" else "gave up on this partition"
            why = f" The error: {fault.reason}." if fault.reason else ""
            when = say.when(fault.at_ms)
            return f"No cleaning will come: the broker's log says that the cleaner {what} {when}.{why}"
        case "orphan":
            return "The broker does not serve this folder, so the cleaner never comes to it."
        case "min-compaction-lag" | "max-compaction-lag":
            lag = phrases.setting(config, f"{cleaning.cause.replace('-', '.')}.ms")
            return (
                f"{comes}, because of {lag}."
                if comes
                else f"No cleaning will come: a record with a future timestamp is never older than {lag}."
            )
        case "retention":
            return f"{comes}, after retention has deleted clean segments."
        case "dirty-ratio":
            least = config["min.cleanable.dirty.ratio"].value
            return (
                f"No cleaning will come without more writes: {ratio}, which is not above"
                f" min.cleanable.dirty.ratio={least}."
            )
        case "open-transaction" | "hanging-transaction":
            assert transaction is not None
            return (
                f"The cleaner must stop at offset {transaction.first_offset}, where producer"
                f" {transaction.producer_id} has an open transaction. Its records are dated"
                f" {say.relative(transaction.timestamp_ms)}."
                f" {phrases.size(cleaning.uncleanable_bytes)} cannot be compacted until the transaction ends."
            )
        case "high-watermark":
            return (
                f"The cleaner must stop at the high watermark, which is stuck at {partition.high_watermark}."
            )
        case "active-segment":
            return "Only the active segment has new records, and it is not cleaned until a write rolls it."
        case "partition-moving":
            return "The partition is moving to another log dir, and the cleaner waits until it has moved."
        case "cleaner-disabled":
            return "The cleaner is turned off."
        case "clean":
            return "The partition is fully compacted."
        case _:
            assert_never(cleaning.cause)


def verdict(say: phrases.Phrases, cleanings: Sequence[Cleaning]) -> str:
    if not cleanings:
        return _NONE_COMPACTED
    first = cleanings[0]
    if first.is_stuck or first.due_at_ms or len(cleanings) == 1:
        return f"{say.name(first.partition)}: {describe(say, first)}"
    return f"No cleaning will come in {counted(len(cleanings), 'compacted partition')} without more writes."


def _assumed(inspection: Inspection) -> str:
    policies = (
        partition.config["cleanup.policy"] for partition in inspection.partitions if partition.is_retained
    )
    is_unknown = any(policy.settled_by == "--topic-config" for policy in policies)
    return " But cleanup.policy is assumed; give it with --topic-config or --set." if is_unknown else ""


def _cells(say: phrases.Phrases, cleaning: Cleaning) -> tuple[str, ...]:
    sizes = map(phrases.size, (cleaning.clean_bytes, cleaning.dirty_bytes, cleaning.uncleanable_bytes))
    return *sizes, f"{cleaning.dirty_ratio:.2f}", say.distance_cell(cleaning.due_at_ms), cleaning.cause


def draw(say: phrases.Phrases, cleanings: Sequence[Cleaning], removals: Removals) -> Blocks:
    yield Paragraph(
        verdict(say, cleanings) + _assumed(say.inspection),
        "bad" if cleanings and cleanings[0].is_stuck else "strong",
    )
    merged = say.once(cleanings, lambda cleaning: cleaning.partition, lambda cleaning: _cells(say, cleaning))
    columns = [names("PARTITION"), *figures("CLEAN", "DIRTY", "NOT YET", "RATIO", "IN"), names("CAUSE")]
    most = 6 if removals else 12
    yield Table(
        columns,
        merged,
        lambda copies: [copies.name, *_cells(say, copies.first)],
        most,
        "partition",
        tone=lambda copies: "warning" if copies.first.is_stuck else "",
    )
    yield GAP
    yield Excerpt(
        merged, lambda shown: _draw_removals(say, [copies.first for copies in shown], removals), most
    )
    yield GAP
    if cleanings:
        hint = "" if removals else " Add --deep to see what it removes."
        yield Paragraph(f"The cleaner cannot clean NOT YET data now.{hint}", "note")
    yield Paragraph(say.footer(), "note")
    yield from draw_advice(say, cleanings)


def draw_advice(say: phrases.Phrases, cleanings: Sequence[Cleaning]) -> Blocks:
    fixes = []
    for cleaning in cleanings:
        if cleaning.advice and cleaning.transaction:
            fixes.append(Fix(f"To end the transaction in {say.name(cleaning.partition)}", cleaning.advice))
        elif cleaning.advice:
            fixes.append(Fix(f"To have {cleaning.partition.topic} cleaned now", cleaning.advice))
    yield from draw_fixes(say, fixes)


def _describe_removal(say: phrases.Phrases, cleaning: Cleaning, removal: Removal) -> str:
    sentences = []
    if total := removal.records.total():
        kinds = ", ".join(f"{removal.records[kind]:,} {kind}" for kind in KINDS if removal.records[kind])
        verb = "The next cleaning removes" if cleaning.due_at_ms else "A cleaning would remove"
        sentences.append(
            f"{verb} {counted(total, 'record')}, about {phrases.size(removal.bytes.total())}: {kinds}."
        )
    elif cleaning.due_at_ms:
        sentences.append("The next cleaning removes nothing.")
    if removal.tombstone_count:
        horizon_ms = min(
            filter(None, (tombstone.removable_at_ms for tombstone in removal.tombstones)), default=None
        )
        first = (
            f"the first can be removed by a cleaning after {phrases.instant(horizon_ms)}"
            if horizon_ms
            else "none has been through a cleaning yet"
        )
        sentences.append(
            f"{counted(removal.tombstone_count, 'tombstone stays', 'tombstones stay')}; {first}."
        )
    return " ".join(sentences)


def _draw_removals(say: phrases.Phrases, cleanings: Sequence[Cleaning], removals: Removals) -> Blocks:
    for cleaning in cleanings:
        removal = removals.get(cleaning.partition.path)
        if removal and (text := _describe_removal(say, cleaning, removal)):
            yield Paragraph(f"{say.name(cleaning.partition)}: {text}", hangs=True)
            if say.wants_detail:
                yield Table(
                    [*figures("TOMBSTONE"), *say.time_columns("REMOVABLE"), names("KEY")],
                    removal.tombstones,
                    lambda t: [
                        t.offset,
                        *say.time_cells(t.removable_at_ms),
                        t.key.decode(errors="backslashreplace"),
                    ],
                    is_attached=True,
                )
