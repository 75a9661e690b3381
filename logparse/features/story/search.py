"""Searches every log file, whatever its state, its folder and its topic's policy."""

import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from logparse.broker.model import Inspection
from logparse.cluster.model import Cluster
from logparse.errors import InputError
from logparse.features.dump.omissions import find_unsearched
from logparse.features.dump.query import DumpFile, Query, find_files
from logparse.features.dump.reader import Reader
from logparse.features.story import unseen
from logparse.features.story.model import Coverage, Sighting
from logparse.findings.model import Finding
from logparse.logdir.names import METADATA_TOPIC
from logparse.segment.record_filter import RecordFilter


class Sightings(NamedTuple):
    found: list[Sighting]
    coverage: Coverage
    findings: list[Finding]


def search_files(
    inspection: Inspection,
    clusters: list[Cluster],
    wanted: RecordFilter,
    schemas: str | None,
    jobs: int | None,
) -> Sightings:
    """The metadata log is left out. It holds no message, and a search must not confirm its secrets."""
    if wanted.key is None and not wanted.text and not wanted.headers:
        raise InputError("give a key, a text that is not empty, or a header to search for")
    query = Query(
        wanted._replace(is_text_anywhere=True),
        redacts_credentials=False,  # no value is kept
        include_deleted=True,
        include_damaged=True,
        decode=wanted.text is not None,
        schemas=schemas,
    )
    files = [
        file
        for file in find_files(inspection, (), query, whole_files=True)
        if file.partition and file.segment and file.kind == "log" and file.partition.topic != METADATA_TOPIC
    ]
    findings = list(find_unsearched(inspection))
    found = list(iter_sightings(Reader(inspection, query, findings, jobs), files))
    unsearched = list(unseen.iter_unsearched(inspection, findings))
    if wanted.key is not None and wanted.is_key_text:
        unsearched += unseen.iter_other_forms(
            inspection, wanted.key, {each.partition.topic for each in found}
        )
    beyond = (each for each in unseen.iter_beyond(inspection, clusters) if each not in unsearched)
    coverage = Coverage(
        topics=len({file.partition.topic for file in files if file.partition}),
        partition_folders=len({file.folder.path for file in files}),
        files=len(files),
        size_bytes=sum(file.segment.size_bytes for file in files if file.segment),
        unsearched=list(dict.fromkeys(unsearched)),
        beyond=list(beyond),
    )
    return Sightings(found, coverage, findings)


def iter_sightings(reader: Reader, files: Iterable[DumpFile]) -> Iterator[Sighting]:
    for file in files:
        assert file.partition and file.segment
        for block in (chunk.block for chunk in reader.chunks(file) if chunk.block):
            states, producers = reader.transaction_states(file, block.run), block.batches.producer_ids
            for record, batch in zip(block.record_list(), block.records.batches, strict=True):
                yield Sighting(
                    partition=file.partition,
                    segment=file.segment,
                    offset=record.offset,
                    timestamp_ms=record.timestamp_ms if record.timestamp_ms >= 0 else None,
                    key=record.key,
                    checksum=None if record.value is None else zlib.crc32(record.value),
                    producer_id=producers[batch] if producers[batch] >= 0 else None,
                    transaction=states[batch],
                )
