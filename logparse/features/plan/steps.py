"""One step of a plan."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from logparse.advice import actions
from logparse.advice.model import Advice, Victim
from logparse.advice.shell import Command, command_for
from logparse.broker.model import Partition
from logparse.features.plan.worth import LastResort
from logparse.logdir.model import Segment
from logparse.rules.assumptions import unsettled
from logparse.rules.retention import policy_of

StepKind = Literal[
    "deleted", "delete-dir", "stray-dir", "due", "uploaded", "indexes", "move", "read", "unread", "no-group"
]


@dataclass(frozen=True)
class Step:
    """Something that frees space in one broker's copy of a partition."""

    kind: StepKind
    partition: Partition
    size_bytes: int
    allocated_bytes: int
    advice: Advice | None
    """None if the broker does it without being asked. The copies that one command frees share it."""
    victims: Sequence[Victim] = ()
    log_start_offset_after: int | None = None
    """This is beyond `offset` if expired segments follow it. It is None if no record is deleted."""
    newest_lost_ms: int | None = None
    """The timestamp of the newest record that is deleted."""
    last_resorts: tuple[LastResort, ...] = ()

    @property
    def is_withheld(self) -> bool:
        return self.advice is not None and self.advice.is_withheld

    @property
    def action(self) -> actions.Action | None:
        return self.advice.action if self.advice else None

    @property
    def command(self) -> Command | None:
        return command_for(self.action) if self.action else None

    @property
    def offset(self) -> int | None:
        """The offset of a DeleteRecords request."""
        return self.action.offset if isinstance(self.action, actions.DeleteRecords) else None

    @property
    def expires_at_ms(self) -> int | None:
        """When the last of its records would expire, if the step were not taken."""
        retention_ms = policy_of(self.partition.config).retention_ms
        if (
            self.newest_lost_ms is None
            or retention_ms < 0
            or self.partition.config["retention.ms"].settled_by
        ):
            return None
        return self.newest_lost_ms + retention_ms

    @property
    def waits_for_check(self) -> bool:
        return self.needs_broker and self.kind not in ("move", "indexes")

    @property
    def needs_broker(self) -> bool:
        by_hand = actions.RemoveFolder, actions.RemoveDeletedFiles, actions.RemoveSegments
        return not isinstance(self.action, by_hand)

    @property
    def settled_by(self) -> list[str]:
        """The options that would settle what is assumed. Only retention's own work rests on its settings."""
        return unsettled([self.partition]) if self.kind == "due" else []


def sizes_of(segments: Sequence[Segment]) -> tuple[int, int]:
    """Apparent and allocated."""
    return sum(s.size_bytes for s in segments), sum(s.allocated_bytes for s in segments)


def newest_ms(segments: Sequence[Segment]) -> int | None:
    dated = (s for s in segments if s.size_bytes and s.age_source != "unknown")
    return max((segment.largest_timestamp_ms for segment in dated), default=None)
