"""All that this package needs from an open file. Each source has its own way to provide it."""

from typing import Protocol, Self, runtime_checkable


class Blob(Protocol):
    """The bytes of one file. If a live broker shrinks the file, reads are short and raise no error."""

    size: int
    """Nothing beyond this position is read. A caller may lower it to read only the start of the file."""
    inode: int
    """Tells this file from another that had the same name. The log cleaner reuses names."""

    def __enter__(self) -> Self: ...

    def __exit__(self, *_: object) -> None: ...

    def read(self, position: int, length: int) -> bytes: ...

    def map(self, position: int, length: int) -> memoryview:
        """Like `read`, but without a copy where that is possible.

        Touch the result only within `loops.memory.guarded`. Anywhere else, a shrinking file raises SIGBUS.
        """
        ...

    def notice_truncation(self) -> None:
        """Lowers `size` if the file has shrunk since it was opened."""


@runtime_checkable
class KnowsCache(Protocol):
    """A blob that can be read at several places at once, for as long as it lies in memory."""

    @property
    def has_been_cached(self) -> bool:
        """False once anything near what was read is known to have to come from the disk."""
