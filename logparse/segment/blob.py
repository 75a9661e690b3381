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
        """False once more than a little near what was read is known to have to come from the disk."""


class MemoryBlob:
    """The bytes of a file from `start` on, which have been read already."""

    def __init__(self, data: bytes, start: int, inode: int) -> None:
        self._data, self._start, self.size, self.inode = data, start, start + len(data), inode

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def read(self, position: int, length: int) -> bytes:
        return self._data[position - self._start : min(position + length, self.size) - self._start]

    def map(self, position: int, length: int) -> memoryview:
        return memoryview(self.read(position, length))

    def notice_truncation(self) -> None:
        pass
