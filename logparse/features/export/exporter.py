"""Runs an export: merges the copies, finds the columns, writes what is not there yet, and sums up."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from logparse.broker.model import Inspection
from logparse.errors import InputError, MissingExtraError, PathError
from logparse.extras import require
from logparse.features.export import caveats
from logparse.features.export.model import (
    Export,
    Exported,
    ExportedFile,
    Format,
    OutputLog,
    Remarks,
    Selection,
)
from logparse.features.export.omissions import find_omissions
from logparse.features.export.outputs import merge_logs
from logparse.features.export.resuming import ExportProgress
from logparse.features.export.slices import Slice, iter_slices, slice_bytes
from logparse.features.export.tasks import SchemaSurvey, Write, new_file
from logparse.features.export.workers import Workers
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.output.destinations import Destination
from logparse.records.model import Gap, Log
from logparse.schemas.catalog import Catalog
from logparse.schemas.load import Catalogs

if TYPE_CHECKING:
    from logparse.features.export.arrow import SchemaUses, TopicColumns

Stage = Callable[[str, int], Callable[[int], object]]
"""Is told what begins and how many bytes it has. It returns what to tell how many more are done."""


class Exporter:
    def __init__(
        self,
        inspection: Inspection,
        selection: Selection,
        form: Format,
        schemas: str | None,
        destination: Destination,
        earlier: ExportProgress,
    ) -> None:
        """`schemas` is the value of --schemas."""
        self._inspection, self._selection, self._format = inspection, selection, form
        self._destination, self._earlier = destination, earlier
        self._findings: list[Finding] = []
        self._catalogs = Catalogs(inspection, schemas, self._findings)

    def run(
        self, logs: list[Log], globs: Sequence[str], workers: Workers, jobs: int | None, stage: Stage
    ) -> Export:
        """`globs` are the values of --topic."""
        size_bytes = sum(segment.size_bytes for log in logs for segment in log.best.segments)
        outputs = merge_logs(logs, self._selection, jobs, stage("Checking", size_bytes))
        topics = {output.directory: output.merged.log for output in outputs}
        self._earlier.require_same_logs(outputs)
        most_bytes = slice_bytes(outputs)
        slices = [s for o in outputs for s in iter_slices(o, self._earlier.parts[o.key], most_bytes)]

        catalogs = {name: self._catalog(log) for name, log in topics.items()}
        uses = self._survey(
            [piece for piece in slices if catalogs[piece.directory]], catalogs, workers, stage
        )
        layouts = {name: self._layout(name, catalogs[name], uses[name]) for name in topics}
        self._earlier.begin(outputs, uses)

        parts = {o.key: [(p, self._earlier.remarks(p)) for p in self._earlier.parts[o.key]] for o in outputs}
        resumed_records = sum(part.records for found in parts.values() for part, _ in found)
        unreadable: defaultdict[tuple[str, int], list[Gap]] = defaultdict(list)
        tasks = [
            Write(
                s,
                self._selection,
                catalogs[s.directory],
                layouts[s.directory],
                self._format,
                self._destination,
            )
            for s in slices
        ]
        key_failures: dict[tuple[str, int], str] = {}
        advance = stage("Exporting", sum(piece.size_bytes for piece in slices))
        for piece, written in zip(slices, workers.run(tasks), strict=True):
            parts[piece.directory, piece.partition] += written.parts
            unreadable[piece.directory, piece.partition] += written.unreadable
            for failure in written.key_failures:
                key_failures.setdefault((piece.directory, piece.partition), failure)
            advance(piece.size_bytes)
        partitions = [
            self._sum_up(o, parts[o.key], unreadable[o.key], key_failures.get(o.key)) for o in outputs
        ]
        unlisted = self._settle_files(partitions, layouts)

        omissions = find_omissions(self._inspection, self._selection, outputs, globs, unlisted)
        findings = [*self._findings, *caveats.iter_findings(partitions, omissions, self._catalogs)]
        is_whole = not caveats.is_input_cut_short(self._inspection)
        return Export(
            self._destination.location,
            self._format,
            partitions,
            resumed_records,
            is_whole,
            omissions,
            findings,
        )

    def _catalog(self, log: Log) -> Catalog:
        """JSON Lines can be written without the extra, but then nothing is decoded."""
        catalog = self._catalogs.of(log.best.partition)
        try:
            if catalog:
                require("export", "decoding")
        except MissingExtraError as error:
            self._findings.append(Finding(Code.NOT_DECODED, "warning", f"Nothing was decoded: {error}"))
            return Catalog()
        return catalog

    def _survey(
        self, slices: Sequence[Slice], catalogs: dict[str, Catalog], workers: Workers, stage: Stage
    ) -> "dict[str, SchemaUses]":
        uses = {name: self._saved_uses(name) for name in catalogs}
        if slices:
            advance = stage("Finding schemas", sum(piece.size_bytes for piece in slices))
            tasks = [SchemaSurvey(piece, self._selection, catalogs[piece.directory]) for piece in slices]
            for piece, found in zip(slices, workers.run(tasks), strict=True):
                for part, schemas in found.items():
                    uses[piece.directory][part] |= schemas
                advance(piece.size_bytes)
        return uses

    def _saved_uses(self, directory: str) -> "SchemaUses":
        saved = self._earlier.directories.get(directory, {}).get("schemas", {})
        return {part: set(map(tuple, saved.get(part, ()))) for part in ("key", "value")}

    def _layout(self, directory: str, catalog: Catalog, uses: "SchemaUses") -> "TopicColumns | None":
        """The files of one directory must all have the same columns, whichever run wrote them."""
        saved = self._saved_uses(directory)
        has_files = any(parts for (name, _), parts in self._earlier.parts.items() if name == directory)
        if has_files and any(saved.values()) and not catalog:
            raise self._other_columns(directory)
        if self._format == "jsonl" and not catalog:
            return None
        from logparse.features.export.arrow import TopicColumns

        layout = TopicColumns(catalog, uses)
        if has_files and uses != saved and layout.schema != TopicColumns(catalog, saved).schema:
            raise self._other_columns(directory)
        return layout

    def _other_columns(self, directory: str) -> InputError:
        where = f"{self._destination.location}/{directory}"
        return InputError(f"{where} was begun with other schemas, so its columns differ. Choose a new folder")

    def _sum_up(
        self,
        output: OutputLog,
        parts: list[tuple[ExportedFile, Remarks]],
        unreadable: list[Gap],
        key_failure: str | None,
    ) -> Exported:
        merged = output.merged
        accounted = sum(part.records for part, _ in parts if part.last_offset >= merged.start_offset)
        rest = max(0, merged.records - accounted - sum(gap.offsets for gap in unreadable))
        unmatched, missing = (rest, 0) if self._selection.records.looks_at_records else (0, rest)
        failures = [key_failure, *(remarks.uncompared_key for _, remarks in parts)]
        overtaken = self._earlier.overtaken(output)
        return Exported(
            output,
            sorted(parts),
            unreadable,
            unmatched,
            missing,
            overtaken,
            next(filter(None, failures), None),
        )

    def _settle_files(
        self, partitions: list[Exported], layouts: "dict[str, TopicColumns | None]"
    ) -> list[str]:
        """Returns the files of other partitions. A topic without records gets an empty one, for queries."""
        present = set(self._destination.names())
        listed = [part for partition in partitions for part, _ in partition.parts]
        if absent := [part.name for part in listed if part.name not in present]:
            raise PathError(
                f"{self._destination.location}/{absent[0]} was written, and is not there."
                " All workers need the same --output, such as a shared folder or a bucket"
            )
        _refuse_overlaps(filter(None, map(ExportedFile.named, present)), self._destination.location)
        filled = {part.directory for part in filter(None, map(ExportedFile.named, present))}
        for directory, layout in layouts.items():
            name = f"{directory}/empty.{self._format}"
            if directory not in filled:
                self._destination.publish(name, new_file(self._format, layout, 0).finish())
            elif name in present:
                self._destination.remove(name)
        return sorted(set(filter(ExportedFile.named, present)) - {part.name for part in listed})


def _refuse_overlaps(parts: Iterable[ExportedFile], location: str) -> None:
    """Dask's workers finish the tasks of a killed run, and the next run may cut its files elsewhere."""
    for part, later in pairwise(sorted(parts)):
        is_same_log = (part.directory, part.partition) == (later.directory, later.partition)
        if is_same_log and later.first_offset <= part.last_offset:
            raise PathError(
                f"{location}/{part.name} and {later.name} hold some of the same offsets, as two exports wrote"
                " there at once. Remove both, and run this again"
            )
