"""What an export is asked for, and what it has written."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

from logparse.findings.model import Finding
from logparse.records.model import Gap, MergedLog, MergeOptions
from logparse.segment.record_filter import EVERY_RECORD, RecordFilter

Format = Literal["parquet", "jsonl"]

_FILE_NAME = re.compile(r"(.+)/p(-?\d+)-offsets-(\d{20})-(\d{20})-records-(\d+)\.(parquet|jsonl)")


class Selection(NamedTuple):
    """Which records to export."""

    records: RecordFilter = EVERY_RECORD
    broker_id: int | None = None
    include_deleted: bool = False
    include_uncommitted: bool = False
    include_diverged: bool = False

    @property
    def merging(self) -> MergeOptions:
        last = min(self.records.to_offset, MergeOptions().to_offset)
        return MergeOptions(self.include_uncommitted, from_offset=self.records.from_offset, to_offset=last)


class ExportedFile(NamedTuple):
    """One file. It has every wanted record in its range, and its name says so. That is how a run resumes."""

    directory: str
    partition: int
    first_offset: int
    last_offset: int
    records: int
    format: str

    @property
    def name(self) -> str:
        offsets = f"offsets-{self.first_offset:020}-{self.last_offset:020}"
        return f"{self.directory}/p{self.partition}-{offsets}-records-{self.records}.{self.format}"

    @classmethod
    def named(cls, name: str) -> Self | None:
        found = _FILE_NAME.fullmatch(name)
        return found and cls(found[1], int(found[2]), int(found[3]), int(found[4]), int(found[5]), found[6])


class Remarks(NamedTuple):
    """What is worth knowing about the records in one file."""

    undecoded: int = 0
    """How many keys and values name a schema, and are there only as raw bytes."""
    first_undecoded: str | None = None
    holds_credentials: bool = False
    unknown_schema_id: int | None = None
    """One that a value seems to name, in a topic of which no value can be decoded."""
    unknown_key_schema_id: int | None = None
    """The same for a key."""
    uncompared_key: str | None = None
    """Why --key could not be compared with a key in the file's range of offsets."""
    unfit: dict[str, int] | None = None
    """By field, how many values do not fit its logical type."""

    def joined(self, later: "Remarks") -> "Remarks":
        return Remarks(
            self.undecoded + later.undecoded,
            self.first_undecoded or later.first_undecoded,
            self.holds_credentials or later.holds_credentials,
            self.unknown_schema_id or later.unknown_schema_id,
            self.unknown_key_schema_id or later.unknown_key_schema_id,
            self.uncompared_key or later.uncompared_key,
            dict(Counter(self.unfit) + Counter(later.unfit)) or None,
        )


class OutputLog(NamedTuple):
    """A merged log, and the directory that its records go to."""

    merged: MergedLog
    directory: str
    incarnation: str
    """What tells its topic from another of the same name."""
    is_diverged_tail: bool = False

    @property
    def key(self) -> tuple[str, int]:
        return self.directory, self.merged.log.partition


@dataclass(frozen=True)
class Exported:
    """One partition, or one diverged tail."""

    output: OutputLog
    parts: list[tuple[ExportedFile, Remarks]]
    unreadable: list[Gap]
    """Batches whose CRC holds, and whose records cannot be read."""
    unmatched_records: int
    """Those that the filters left out."""
    missing_records: int
    """Those that belong in the range of a file which an earlier run wrote without them."""
    overtaken: list[Gap]
    """What an earlier run left to do, and Kafka has deleted since."""
    uncompared_key: str | None
    """Why --key may have missed records."""

    @property
    def records(self) -> int:
        return sum(part.records for part, _ in self.parts)

    @property
    def gaps(self) -> list[Gap]:
        every = [*self.overtaken, *self.output.merged.gaps, *self.unreadable]
        return sorted(every, key=lambda gap: gap.from_offset)

    @property
    def is_complete(self) -> bool:
        lacks_any = self.unreadable or self.missing_records or self.overtaken or self.uncompared_key
        return self.output.merged.is_complete and not lacks_any

    @property
    def is_only_in_doubt(self) -> bool:
        """Whether it is not proven complete, though no record is known to be missing."""
        merged = self.output.merged
        undoubted = self.output._replace(merged=replace(merged, doubts=()))
        is_whole = replace(self, output=undoubted).is_complete and not merged.count("withheld")
        return bool(merged.doubts) and is_whole


@dataclass(frozen=True)
class Omissions:
    """What is not among the exported partitions, and so has no gap."""

    absent_partitions: list[str]
    """They were asked for, and no PATH has a copy."""
    uncounted_topics: list[str]
    """The directories of the topics for which no metadata gives the number of partitions."""
    idle_globs: list[str]
    """The values of --topic that chose nothing."""
    deleted_topics: list[str]
    """Those whose folders --include-deleted would add."""
    trimmed_topics: list[str]
    """Those to which it would add records below the log start."""
    unlisted_files: list[str]
    """An earlier run wrote them, from partitions that were not given this time."""


@dataclass(frozen=True)
class Export:
    location: str
    format: Format
    partitions: list[Exported]
    resumed_records: int
    """Those that an earlier run had written."""
    is_input_whole: bool
    omissions: Omissions
    findings: list[Finding]

    @property
    def is_complete(self) -> bool:
        omitted = self.omissions
        if omitted.absent_partitions or omitted.idle_globs or omitted.unlisted_files:
            return False
        return self.is_input_whole and all(partition.is_complete for partition in self.partitions)
