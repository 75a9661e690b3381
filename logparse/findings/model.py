"""A finding is something noticed on the way to an answer. Its code is stable, and its message is not."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

from logparse.findings.codes import Code
from logparse.findings.unread import Extent, Unread

if TYPE_CHECKING:
    from logparse.advice.model import Advice

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")
BLOCKS_START = "The broker will not start until this is put right."
_Item = TypeVar("_Item")


class Parts(NamedTuple):
    """The many findings that one finding sums up. They are made only when they are listed."""

    number: int
    make: Callable[[], Iterator["Finding"]]


@dataclass(frozen=True)
class Finding:
    """Damage, a doubt or a remark, with the file and the byte position where they apply."""

    code: Code
    severity: Severity
    message: str
    file: str | None = None
    position: int | None = None
    remedy: "Advice | None" = None
    """A command that deals with it."""
    broker_id: int | None = None
    """None if it is about a whole cluster, or about a log dir that has no id."""
    parts: Parts | None = field(default=None, compare=False, repr=False)

    @property
    def count(self) -> int:
        """How many findings this one stands for."""
        return self.parts.number if self.parts else 1

    @property
    def subject(self) -> tuple[Code, str | None, int | None]:
        """It is equal for two wordings of one finding."""
        return self.code, self.file, self.position

    def each(self) -> Iterator["Finding"]:
        """The findings that this one sums up, or else this one alone."""
        if not self.parts:
            return iter([self])
        return (replace(part, broker_id=self.broker_id) for part in self.parts.make())

    @property
    def advice(self) -> str:
        """What to do about it."""
        return Code(self.code).advice

    def leaves_unread(self, *extents: Extent) -> bool:
        """A mere remark leaves nothing unread."""
        unread = self.code.unread
        return unread is not None and unread.extent in extents and self.severity != "info"


def describe_unread(findings: Iterable[Finding], *extents: Extent) -> list[str]:
    """A sentence for each way in which these findings leave something unread."""
    kinds = {finding.code.unread for finding in findings if finding.leaves_unread(*extents)}
    return [kind.sentence for kind in Unread if kind in kinds]


def summed_up(items: Sequence[_Item], describe: Callable[[Sequence[_Item]], Finding]) -> Iterator[Finding]:
    """One finding for all the items, if there are any. Its parts describe each by itself."""
    if len(items) > 1:
        yield replace(describe(items), parts=Parts(len(items), lambda: (describe([item]) for item in items)))
    elif items:
        yield describe(items)


def one_by_one(findings: Iterable[Finding]) -> Iterator[Finding]:
    return (part for finding in findings for part in finding.each())


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    """Drops repeats. Findings of one severity keep their order."""
    return sorted(dict.fromkeys(findings), key=lambda finding: SEVERITIES.index(finding.severity))
