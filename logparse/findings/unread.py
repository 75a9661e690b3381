"""What a finding can leave unread. Each code names its own kind, and every answer asks the code."""

from enum import Enum
from typing import Literal

Extent = Literal["files", "batches", "facts", "damage", "absence"]
"""
- `files` that may hold records were passed over.
- `batches` were passed over, and may be sound.
- `facts` about the logs are missing, but no record is.
- `damage` was read, and could not be parsed. Reading it again would not help.
- An `absence` of records that one would expect. Everything that belongs to the logs was read.
"""
PASSED_OVER: tuple[Extent, ...] = "files", "batches"
"""Sound records may be there, and were not seen."""


class Unread(Enum):
    REST_OF_ARCHIVE = "files", "Only a part of the archive could be read."
    LOGS_OF_ARCHIVE = "files", "The archive lacks some .log files."
    FILES = "files", "Some files could not be read."
    FOREIGN_FILES = "files", "Some files are not in Kafka's format, and were not read."
    MISNAMED_FILES = "files", "Some files are not named like segments, and were not searched."
    DEEP_FOLDERS = "files", "Some folders were too deep to be searched."
    LARGE_BATCHES = "batches", "Some batches are over a limit, and were not read."
    METADATA = "facts", "The metadata log is incomplete, so topic settings may be missing."
    CHECKPOINT = "facts", "A checkpoint file could not be parsed."
    DAMAGED_BATCHES = "damage", "Some batches are damaged."
    ABSENT_RECORDS = "absence", "Some records are not among these files."

    def __init__(self, extent: Extent, sentence: str) -> None:
        self.extent, self.sentence = extent, sentence
