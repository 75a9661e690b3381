"""What lets an export go on after a kill or a full disk.

A file appears whole or not at all, and its name gives its offsets. So the files themselves are the record of
what is done. Until the manifest is written, unfinished.json holds what they must all agree on.
"""

import json
from collections import defaultdict
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from logparse.errors import InputError, PathError
from logparse.features.export.anchors import Anchor, anchor_of, has_changed
from logparse.features.export.model import ExportedFile, OutputLog, Remarks
from logparse.features.export.slices import Ranges
from logparse.output.destinations import Destination
from logparse.records.gaps import Gaps
from logparse.records.model import Gap
from logparse.segment.walk import NO_END

if TYPE_CHECKING:
    from logparse.features.export.arrow import SchemaUses

MANIFEST, _UNFINISHED = "manifest.json", "unfinished.json"
_NOTE_PREFIX = "unfinished-"
_UNSETTLED = "lost", "remote", "withheld"
_OVERTAKEN = "no earlier run exported them, and the log now starts after them"


def _note_name(part: ExportedFile) -> str:
    return f"{_NOTE_PREFIX}{sha256(part.name.encode(errors='replace')).hexdigest()[:16]}.json"


def note_remarks(destination: Destination, part: ExportedFile, remarks: Remarks) -> None:
    """Call it before the file is published, so that a later run knows what this one saw in it."""
    if remarks != Remarks():
        destination.publish(_note_name(part), json.dumps(remarks._asdict()).encode())


def _read_setup(destination: Destination) -> Any:
    return json.loads(destination.read(_UNFINISHED) or destination.read(MANIFEST) or "")


def first_run_ms(destination: Destination) -> int | None:
    """What `--since -1h` counted from when the export was begun, so that the same command resumes it."""
    try:
        return int(_read_setup(destination)["options"]["first_run_ms"])
    except (ValueError, KeyError, TypeError):
        return None


def _owed_after(row: dict[str, Any]) -> list[tuple[int, int]]:
    """From a partition's row in a manifest. The ranges of its files count too, in case one is removed."""
    gaps = [(gap["from_offset"], gap["to_offset"] + 1) for gap in row["gaps"] if gap["cause"] in _UNSETTLED]
    files = [
        (part.first_offset, part.last_offset + 1)
        for part in filter(None, map(ExportedFile.named, row["files"]))
    ]
    return [*gaps, *files, (row["end_offset"], NO_END)]


class ExportProgress:
    """What earlier runs have left in the destination. Their files are never removed or replaced."""

    def __init__(self, destination: Destination, options: dict[str, Any]) -> None:
        """Raises `PathError` or `InputError` if this run cannot continue what is there."""
        self._destination, self._options = destination, options
        self._names = set(destination.names())
        self.parts: defaultdict[tuple[str, int], list[ExportedFile]] = defaultdict(list)
        """By directory and partition."""
        for part in filter(None, map(ExportedFile.named, sorted(self._names))):
            self.parts[part.directory, part.partition].append(part)
        self.directories: dict[str, Any] = {}
        """For each, the `incarnation` of its topic, the `schemas` that gave its columns, `anchors`, and
        `owed`: by partition, the ranges of offsets that no finished run has dealt with."""
        self._remarks: dict[str, Remarks] = {}
        if self._names:
            self._take_over()

    def _take_over(self) -> None:
        location = self._destination.location
        try:
            setup = _read_setup(self._destination)
            options, self.directories = dict(setup["options"]), dict(setup["directories"])
            self._remarks = {name: Remarks(**fields) for name, fields in setup["remarks"].items()}
            for row in (*setup.get("partitions", ()), *setup.get("diverged_tails", ())):
                owed = self.directories[row["directory"]].setdefault("owed", {})
                owed[str(-1 if row["partition"] is None else row["partition"])] = _owed_after(row)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise PathError(
                f"{location} is not empty, and holds no export to resume. Choose a new folder"
            ) from None
        for name, value in self._options.items():
            if options.get(name) != value:
                raise InputError(
                    f"{location} holds an export with other options: {name} was"
                    f" {json.dumps(options.get(name))}, and is now {json.dumps(value)}."
                    " Give the same options to resume it, or choose a new folder"
                )

    def require_same_logs(self, outputs: list[OutputLog]) -> None:
        """Two topics of one name must never share a directory, and nor must two histories of one log."""
        self._require_same_topics({output.directory: output.incarnation for output in outputs})
        for output in (output for output in outputs if self.parts[output.key]):
            log = output.merged.log
            saved = self.directories.get(output.directory, {}).get("anchors", {}).get(str(log.partition))
            if saved and has_changed(output.merged, anchor := Anchor(*saved)):
                raise InputError(
                    f"{log.name} no longer has the record at offset {anchor.offset} that it had when"
                    f" {self._destination.location} was begun. The topic was made again, or its log was cut"
                    " back, or this is another copy. Choose a new folder"
                )

    def _require_same_topics(self, incarnations: dict[str, str]) -> None:
        for directory, saved in self.directories.items():
            has_moved = directory not in incarnations and any(
                saved["incarnation"] == incarnation and other.partition("@")[0] == directory.partition("@")[0]
                for other, incarnation in incarnations.items()
                if other not in self.directories
            )
            if has_moved or incarnations.get(directory, saved["incarnation"]) != saved["incarnation"]:
                raise InputError(
                    f"{self._destination.location}/{directory} was exported when other topics had that name."
                    " Choose a new folder"
                )

    def overtaken(self, output: OutputLog) -> list[Gap]:
        """What is owed, is in no file, and now lies below the start of the log. Call `begin` first."""
        merged, gaps = output.merged, Gaps()
        written = Ranges([range(part.first_offset, part.last_offset + 1) for part in self.parts[output.key]])
        to_offset = self._options["to_offset"]
        passed = merged.start_offset if to_offset is None else min(merged.start_offset, to_offset + 1)
        for first, end in sorted(self.directories[output.directory]["owed"][str(merged.log.partition)]):
            for offsets in written.iter_outside(range(first, min(end, passed))):
                gaps.add_range(offsets.start, offsets.stop, "lost", _OVERTAKEN)
        return gaps.in_order()

    def remarks(self, part: ExportedFile) -> Remarks:
        if part.name not in self._remarks and _note_name(part) in self._names:
            return Remarks(**json.loads(self._destination.read(_note_name(part)) or "{}"))
        return self._remarks.get(part.name, Remarks())

    def begin(self, outputs: list[OutputLog], uses: "dict[str, SchemaUses]") -> None:
        """From here on the destination has no manifest, so no reader takes it for finished."""
        for output in outputs:
            saved = self.directories.setdefault(output.directory, {"incarnation": output.incarnation})
            saved["schemas"] = {part: sorted(found) for part, found in uses[output.directory].items()}
            first = min([output.merged.start_offset, *(part.first_offset for part in self.parts[output.key])])
            saved.setdefault("owed", {}).setdefault(str(output.merged.log.partition), [(first, NO_END)])
            if anchor := anchor_of(output.merged):
                saved.setdefault("anchors", {})[str(output.merged.log.partition)] = list(anchor)
        remarks = {name: remarks._asdict() for name, remarks in self._remarks.items()}
        setup = {"options": self._options, "directories": self.directories, "remarks": remarks}
        self._destination.tidy()
        self._destination.publish(_UNFINISHED, json.dumps(setup).encode())
        if MANIFEST in self._names:
            self._destination.remove(MANIFEST)

    def finish(self, manifest: bytes) -> None:
        self._destination.publish(MANIFEST, manifest)
        notes = (n for n in self._destination.names() if n.startswith(_NOTE_PREFIX) and "/" not in n)
        for name in (*notes, _UNFINISHED):
            self._destination.remove(name)
        self._destination.tidy()
