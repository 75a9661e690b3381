"""`segments predict --set`: the difference from the configuration in force."""

from collections.abc import Iterator, Sequence

from logparse.advice.model import Victim
from logparse.features.whatif.difference import Difference
from logparse.features.whatif.remote import RemoteDifference, total_bytes
from logparse.output import phrases
from logparse.output.blocks import GAP, Blocks, Paragraph
from logparse.units import counted


def losses(say: phrases.Phrases, victims: Sequence[Victim]) -> str:
    """`a loses 9 unread offsets, b loses 4, and 2 more groups lose 3`."""
    shown = len(victims) if say.show_all or len(victims) <= 3 else 2
    parts = [f"{victims[0].group} loses {counted(victims[0].offsets, 'unread offset')}"]
    parts += (f"{victim.group} loses {victim.offsets:,}" for victim in victims[1:shown])
    if rest := victims[shown:]:
        parts.append(f"{len(rest):,} more groups lose {sum(victim.offsets for victim in rest):,}")
    return ", and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _remote_effects(say: phrases.Phrases, remote: RemoteDifference) -> Iterator[str]:
    if remote.deleted:
        yield f"deletes {phrases.size(total_bytes(remote.deleted))} of remote data at the next remote check"
    if remote.earlier:
        amount, last = phrases.size(total_bytes(remote.earlier)), say.relative(remote.earlier[-1].due_at_ms)
        yield f"deletes {amount} of remote data earlier, the last of it {last}"
    if remote.spared:
        yield f"keeps {phrases.size(total_bytes(remote.spared))} of remote data longer"


def draw_difference(say: phrases.Phrases, difference: Difference) -> Blocks:
    effects = []
    if difference.freed_by_ms is not None:
        effects.append(
            f"frees {phrases.size(difference.freed_bytes)},"
            f" which leaves the disk {say.relative(difference.freed_by_ms)}"
        )
    if difference.earlier_by_ms is not None:
        amount = phrases.size(difference.earlier_bytes)
        if difference.freed:
            amount = f"another {amount}"
        effects.append(f"deletes {amount} earlier, the last of it {say.relative(difference.earlier_by_ms)}")
    if difference.spared_segments:
        effects.append(f"keeps {phrases.size(difference.spared_bytes)} longer")
    remote = difference.remote
    effects += _remote_effects(say, remote)
    nothing = "affects no local deletion" if remote.unseen_partitions else "affects no deletion"
    sentences = [f"What if: the change {'; '.join(effects) or nothing}."]
    if remote.unseen_partitions:
        sentences.append(
            f"Its effect on the remote data of {counted(remote.unseen_partitions, 'partition')} is unknown."
        )
    if difference.victims:
        sentences.append(f"At the next retention check, {losses(say, difference.victims)}.")
    if difference.hurried:
        sentences.append(f"{say.listing(difference.hurried)} will have less time to read the data.")
    if difference.freed or difference.earlier or remote.deleted or remote.earlier:
        if difference.unseen:
            sentences += difference.unseen
        elif not difference.victims and not difference.hurried and not remote.unseen_partitions:
            sentences.append("No known group loses data.")
    yield Paragraph(" ".join(sentences), "bad" if difference.victims else "strong")
    yield GAP
