"""Advice is an action, what must be true before it is run, and what it destroys.

Every command that we print comes from `Advice.action`. A destructive action cannot be advised without
preconditions and a stated loss, and it is withheld unless the disk shows that every precondition holds.
It is run later than it was printed, so it also needs guards, which its command tests before it acts.
"""

from dataclasses import dataclass

from logparse.advice.actions import Action, Destructive, Guarded, Harmless, MoveOut, guards_of


@dataclass(frozen=True)
class Precondition:
    """Something that must be true for an action to destroy no more than its stated loss."""

    statement: str
    """What must be true, as a clause: "the topic is not tiered"."""
    doubt: str | None = None
    """A sentence that says why it is false or cannot be established. None if it holds."""
    check: Harmless | None = None
    """An action that settles the doubt."""

    @property
    def holds(self) -> bool:
        return self.doubt is None


@dataclass(frozen=True)
class Victim:
    """A group that loses offsets which it has not read."""

    group: str
    offsets: int


@dataclass(frozen=True)
class Loss:
    """What a destructive action destroys."""

    summary: str
    """One or two whole sentences."""
    offsets: range | None = None
    """The offsets that nobody can read afterwards, if they are one range."""
    victims: tuple[Victim, ...] = ()


@dataclass(frozen=True)
class Advice:
    """Views must print `action`, never `wanted`."""

    wanted: Action
    preconditions: tuple[Precondition, ...] = ()
    loss: Loss | None = None
    unseen: tuple[str, ...] = ()
    """A sentence for each kind of group or replica that the loss may touch, and that was not seen."""
    afterwards: Harmless | None = None
    """What puts a setting back, once the action has done its work."""

    def __post_init__(self) -> None:
        if isinstance(self.wanted, Destructive) and not (self.preconditions and self.loss):
            raise ValueError(f"{self.wanted} can destroy data, so it needs preconditions and a stated loss")
        for action in (self.wanted, self.afterwards):
            if isinstance(action, Destructive | Guarded) and not guards_of(action):
                raise ValueError(f"{action} can do harm when it is run later, so it needs guards")

    @property
    def unmet(self) -> list[Precondition]:
        return [precondition for precondition in self.preconditions if not precondition.holds]

    @property
    def is_withheld(self) -> bool:
        return bool(self.unmet)

    @property
    def moves_out(self) -> bool:
        return isinstance(self.wanted, MoveOut)

    @property
    def action(self) -> Action | None:
        """The wanted action if it is safe. Otherwise a harmless one that settles a doubt, if there is one."""
        if not self.is_withheld:
            return self.wanted
        return next((precondition.check for precondition in self.unmet if precondition.check), None)
