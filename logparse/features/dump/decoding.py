"""Decodes keys and values with their schemas, and searches in what it has decoded."""

from collections import Counter

from logparse.broker.model import Inspection, Partition
from logparse.features.dump.entries import Chunk, Entry
from logparse.features.dump.query import Query
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.loops.columns import flagged_rows
from logparse.schemas.keys import TypedKey
from logparse.schemas.load import Catalogs
from logparse.schemas.model import Misfit, describe_unfit
from logparse.schemas.records import Datum, RecordDecoder
from logparse.segment.batch import Record
from logparse.segment.blocks import Flags
from logparse.segment.record_filter import SCHEMA_HEADERS


def _holds(text: bytes, raw: bytes | None, datum: Datum | None) -> bool:
    if raw is not None and text in raw:
        return True
    return datum is not None and text in datum.text.encode(errors="backslashreplace")


class Decoding:
    def __init__(self, inspection: Inspection, query: Query, findings: list[Finding]) -> None:
        self._query, self._findings = query, findings
        self._catalogs = Catalogs(inspection, query.schemas, findings)
        self._decoders: dict[tuple[str | None, str], RecordDecoder] = {}
        self._failures = Counter[tuple[str, str]]()
        self._warnings: dict[tuple[str, str], tuple[int, str]] = {}
        """By folder and part, where its finding is among the findings, and the first failure."""
        self._unfit: dict[tuple[str, str], tuple[int, int]] = {}
        """By topic and field, where its finding is, and how many values it counts."""
        self._typed_key = TypedKey(query.records.key or b"")

    def search(self, partition: Partition, chunk: Chunk, candidates: Flags) -> tuple[Chunk, Flags]:
        """Decodes the flagged records, and flags those whose key and text match."""
        name = partition.cluster_id, partition.topic
        if name not in self._decoders:
            self._decoders[name] = RecordDecoder(self._catalogs.of(partition))
        if plain := self._decode_plain(chunk, candidates, self._decoders[name]):
            return chunk._replace(entries={**chunk.entries, **plain}), candidates
        entries, flags = dict(chunk.entries), bytearray(len(candidates))
        for row, entry in chunk.entries_at(candidates):
            if found := self._match(entry, self._decoders[name], partition):
                entries[row], flags[row] = found, True
        return chunk._replace(entries=entries), flags

    def _decode_plain(
        self, chunk: Chunk, candidates: Flags, decoder: RecordDecoder
    ) -> dict[int, Entry] | None:
        """The usual case: nothing is searched for, and only the values name a schema, all the same one."""
        wanted, rows = self._query.records, flagged_rows(candidates)
        if not self._query.decode or wanted.key is not None or wanted.text is not None:
            return None
        block = chunk.block.take(rows)
        is_named_elsewhere = 1 in block.keys.begin_with(b"\0") or any(
            1 in block.have_header(name) for name in SCHEMA_HEADERS.values()
        )
        if is_named_elsewhere or not chunk.entries.keys().isdisjoint(rows):
            return None
        records = block.record_list()
        data = decoder.decode_alike([record.value or b"" for record in records])
        found = zip(rows, records, data or (), strict=False)
        return {row: Entry(record, decoded_value=datum) for row, record, datum in found}

    def _match(self, entry: Entry, decoder: RecordDecoder, partition: Partition) -> Entry | None:
        wanted, record, faults = self._query.records, entry.record, [entry.fault] if entry.fault else []
        may_name_schema = record.headers or (record.key and not record.key[0])
        key = self._decoded("key", record, decoder, partition, faults) if may_name_schema else None
        is_decoded_match = wanted.is_key_text and key is not None and self._typed_key.equals(key.json)
        if wanted.key not in (None, record.key) and not is_decoded_match:
            return None
        value = self._decoded("value", record, decoder, partition, faults) if self._query.decode else None
        if wanted.text is not None and not (
            _holds(wanted.text, record.value, value)
            or (self._query.decode and _holds(wanted.text, record.key, key))
        ):
            return None
        fault = "; ".join(faults) or None
        return Entry(record, entry.decoded, fault, entry.redacted_bytes, key, value, entry.is_control)

    def _decoded(
        self, part: str, record: Record, decoder: RecordDecoder, partition: Partition, faults: list[str]
    ) -> Datum | None:
        header = dict(record.headers).get(SCHEMA_HEADERS[part]) if record.headers else None
        try:
            datum = decoder.decode(record.key if part == "key" else record.value, header)
        except Misfit as misfit:
            self._warn(partition.path, part, f"at offset {record.offset}, {misfit}")
            faults.append(f"{part}: {misfit}")
            return None
        for field in datum.unfit_fields if datum and self._query.decode else ():
            self._count_unfit(partition.topic, field)
        return datum

    def _count_unfit(self, topic: str, field: str) -> None:
        """Each field has one finding, which is kept up to date."""
        place, count = self._unfit.get((topic, field), (len(self._findings), 0))
        self._unfit[topic, field] = place, count + 1
        message = f"In {topic}, {describe_unfit(field, count + 1)}. The underlying value is shown."
        self._findings[place : place + 1] = [Finding(Code.UNFIT_VALUE, "warning", message)]

    def _warn(self, folder: str, part: str, failure: str) -> None:
        """A folder has one finding for its keys and one for its values, which are kept up to date."""
        self._failures[folder, part] += 1
        count = self._failures[folder, part]
        place, first = self._warnings.setdefault((folder, part), (len(self._findings), failure))
        query = self._query
        is_searched = (query.decode and query.records.text is not None) or (
            part == "key" and query.records.is_key_text
        )
        what = f"1 {part} that names a schema" if count == 1 else f"{count:,} {part}s that name a schema"
        risk = ", so the search may have missed records" if is_searched else ""
        message = f"could not decode {what}{risk}: {first}"
        self._findings[place : place + 1] = [Finding(Code.NOT_DECODED, "warning", message, folder)]
