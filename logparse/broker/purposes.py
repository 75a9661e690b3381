"""Why log dirs are inspected. The purpose decides what is read, and what counts as an answer."""

from enum import Enum
from typing import Literal, NamedTuple

RemoteUse = Literal["left-out", "apart", "joined", "merged", "spare"]
"""What to do with the segments of tiered storage. `apart` gives `Inspection.remote_partitions`.

`joined` makes them a part of each replica's log. That is right only for reading records: they take no room on
a broker's disk, and its retention does not see them. A file that is named as PATH stays whole and by itself,
unless they are `merged`. `spare` leaves each log as it is, and gives it a `remote_copy`.
"""


class _Needs(NamedTuple):
    reads: Literal["state", "schemas", "records"] = "state"
    """What a compressed archive has to keep, because it will be read afterwards."""
    depth: Literal["as-asked", "quick", "deep"] = "as-asked"
    checks_indexes: bool = False
    """Whether a deep read holds every index entry against the log."""
    accepts: Literal["segments", "empty", "no-match", "unformatted"] = "segments"
    """The least that is an answer: a log dir without partitions, filters that match no folder, or, in a
    deep read, even a configured folder that is empty or missing."""
    remote: RemoteUse = "left-out"
    kept: Literal["read", "alone", "left-out"] = "read"
    """For a folder of kept files, which is no broker's. `alone` reads it if there is nothing else."""


class Purpose(_Needs, Enum):
    STATE = _Needs(kept="left-out")
    """Most questions: about retention, groups and disk space."""
    RECORDING = _Needs(accepts="empty", kept="alone")
    """To keep or follow the state, whatever it is."""
    HISTORY = _Needs(accepts="no-match", kept="left-out")
    LOCATING = _Needs()
    """To find an offset or a time, also among kept files."""
    LISTING = _Needs(remote="apart")
    COMPARING = _Needs(reads="records", kept="left-out")
    """To hold records against each other, on the brokers' own disks."""
    SEARCHING = _Needs(reads="records", remote="apart")
    SAMPLING = _Needs(reads="records", depth="quick", kept="left-out")
    """To add up the records on the brokers' own disks. The reader itself checks what it reads."""
    DUMPING = _Needs(reads="records", depth="quick", remote="joined")
    EXPORTING = _Needs(reads="records", depth="quick", remote="merged")
    RESTORING = _Needs(reads="records", depth="quick", accepts="no-match", remote="merged")
    """The records may come from an export, and only their topic's past from the log dirs."""
    VERIFYING = _Needs(
        "records", "deep", checks_indexes=True, accepts="unformatted", remote="apart", kept="alone"
    )
    RECORDING_VERDICT = _Needs("records", "deep", checks_indexes=True, accepts="unformatted", kept="alone")
    """To keep what `verify` says of a broker's own files."""
    REPAIRING = _Needs("records", "deep", checks_indexes=True, remote="spare")
    ANY = _Needs(reads="schemas", checks_indexes=True, accepts="unformatted", remote="apart")
    """The library cannot know what will be asked."""
