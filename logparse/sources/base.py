"""What every kind of input provides. tests/sources/test_contract.py checks each source against it."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple, Protocol

from logparse.findings.model import Finding
from logparse.segment.blob import Blob
from logparse.segment.scan import Totals

STDIN = "-"
"""The PATH that means standard input."""
STDIN_NAME = "<stdin>"
"""The path of the archive that was read from there."""
CAPTURE_FOLDER = "segments-capture/"
"""A zip archive whose first member lies in this folder is a capture."""
REQUESTS_IN_FLIGHT = 16
"""How many small files to read at once where each may cost a round trip to a bucket."""


class FileInfo(NamedTuple):
    size_bytes: int
    allocated_bytes: int
    mtime_ms: int
    inode: int


FileFields = tuple[int, int, int, int]
"""Those of a `FileInfo`. A plain tuple is much quicker to make."""


class Listing(NamedTuple):
    """The names in a folder, in no order. A symbolic link counts as what it points to."""

    files: list[str]
    folders: list[str]
    others: list[str]


class Description(NamedTuple):
    """What `Source.describe` found, in the order asked. None stands for a file that needs a closer look."""

    measured: list[FileFields | None]
    ends: list[tuple[int, bytes] | None]
    """Each file's size and its last bytes."""


class VolumeInfo(NamedTuple):
    """A file system, as `df` shows it."""

    identity: Hashable
    used_bytes: int
    free_bytes: int
    """What a user other than root can still write."""


class Permissions(NamedTuple):
    user_id: int
    group_id: int
    mode: int


class Moment(NamedTuple):
    """When a capture was taken."""

    now_ms: int
    """The instant for which its answers hold, unless --now is given."""
    read_at_ms: int | None
    """The real time at which the reading of its files began. None if those were a copy already."""


class FileRoles(Protocol):
    """Tells a source which files matter, so that no source has to know Kafka's file names."""

    def is_partition_file(self, name: str) -> bool: ...

    def log_base_offset(self, name: str) -> int | None:
        """None unless this is the name of a log."""

    def needs_records(self, folder: str) -> bool:
        """Whether the question will read the records of the logs in this folder."""

    def may_need_records(self, folder: str) -> bool:
        """Whether the question could turn out to read some of them."""

    def missing_logs(self, folder: str, files: Sequence[str]) -> list[str] | None:
        """None unless these files show that logs are missing. Then the names of those that can be told."""


class Source(Protocol):
    """Read-only access to a tree of files. A method raises `OSError` where a system call would."""

    is_snapshot: bool
    """True if the files never change. Then "now" is by default the newest file time."""
    has_payloads: bool
    """False if the source knows its logs' sizes and times, but does not hold their records."""
    findings: Sequence[Finding]
    """What was wrong with the source itself, such as an archive that was cut short."""
    moment: Moment | None = None
    """Only a capture has one."""
    reads_in_flight: int = 1
    """More than one if most of a read is waiting."""

    def listing(self, path: str) -> Listing: ...

    def stat(self, path: str) -> FileInfo: ...

    def open(self, path: str) -> Blob: ...

    def exists(self, path: str) -> bool:
        """Whether there is a file or a folder at this path."""

    def identity(self, path: str) -> Hashable:
        """A value that is equal for two paths to the same folder."""

    def local_path(self, path: str) -> str | None:
        """The path that a shell on this machine could use. Without one, no `rm` is ever advised."""

    # A source that inherits from this class may leave out the methods below.

    def input_path(self, path: str) -> str:
        """What to give as a PATH in order to read this folder again."""
        return path

    def captured_path(self, path: str) -> str | None:
        """In a capture of a disk, the path that this folder had there."""
        return None

    def stored_path(self, path: str) -> str:
        """Where a user finds this file, if the source shows it in another folder than its own."""
        return path

    def narrowed_to(self, path: str) -> "Source":
        """A source with at least this file. Its pickle, if it can have one, is small."""
        return self

    def has_file_times(self) -> bool:
        """If not, every `mtime_ms` is 0."""
        return True

    def folder_mtime_ms(self, path: str) -> int | None:
        """When a name in this folder last changed, if that is known."""
        return None

    def link_target(self, path: str) -> str | None:
        """Where this path leads, if it is a symbolic link that the source follows."""
        return None

    def ancestors(self, path: str) -> set[Hashable]:
        """The identities of the folders above this one, if a link could lead back to them."""
        return set()

    def volume(self, path: str) -> VolumeInfo | None:
        """The file system that holds this folder, if it is known and can fill up."""
        return None

    def arrival_delay_ms(self, path: str) -> int:
        """How long after its mtime this was copied here or given another owner. 0 if that does not show."""
        return 0

    def packed_at_ms(self) -> int | None:
        """When an archive was finished, or was copied here without its mtime."""
        return None

    def permissions(self, path: str) -> Permissions | None:
        """Of a file or a folder. None if it has gone, or if the source does not keep them."""
        return None

    def is_locked(self, path: str) -> bool:
        """Whether a process is known to hold a lock on this file. Finding out takes no lock."""
        return False

    def read_end(self, path: str, length: int) -> tuple[int, bytes]:
        """A file's size and its last `length` bytes, or all of them if it is shorter."""
        with self.open(path) as blob:
            return blob.size, blob.read(max(0, blob.size - length), length)

    def known_totals(self, path: str) -> Totals | None:
        """The result of scanning a log, if the source has it and reading the log again would be slow."""
        return None

    def describe(
        self, folder: str, measured: Sequence[str] = (), read: Sequence[str] = (), length: int = 0
    ) -> Description:
        """Many files of a folder at once: `stat` of some, and at most `length` bytes from the end of others.

        It raises no error. Asking for one of the files alone tells what is wrong with it.
        """
        from logparse.segment.threads import ordered_map

        def measure(name: str) -> FileInfo | None:
            try:
                return self.stat(f"{folder}/{name}")
            except OSError:
                return None

        def read_end(name: str) -> tuple[int, bytes] | None:
            try:
                return self.read_end(f"{folder}/{name}", length)
            except OSError:
                return None

        return Description([*map(measure, measured)], [*ordered_map(read_end, read, self.reads_in_flight)])

    def change_mark(self, paths: Sequence[str]) -> Hashable | None:
        """A value that stays equal while none of these changes; None if that cannot be promised."""
        return None
