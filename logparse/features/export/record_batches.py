"""The records that `export` would write, as Arrow record batches. This needs the export extra."""

from collections import defaultdict
from collections.abc import Iterator

import pyarrow as pa

from logparse.broker.model import Inspection
from logparse.features.export.arrow import SchemaUses, TopicColumns, producer_ids
from logparse.features.export.caveats import about_unfit_values
from logparse.features.export.model import OutputLog, Remarks, Selection
from logparse.features.export.outputs import choose_logs, merge_logs
from logparse.features.export.reading import iter_blocks
from logparse.features.export.slices import Slice, iter_slices
from logparse.features.export.tasks import SchemaSurvey
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.records.model import Gap
from logparse.schemas.catalog import Catalog
from logparse.schemas.load import Catalogs
from logparse.segment.blocks import Block

_SLICE_BYTES = 64 << 20


def read_record_batches(
    inspection: Inspection, selection: Selection, schemas: str | None, findings: list[Finding]
) -> Iterator[pa.RecordBatch]:
    catalogs = Catalogs(inspection, schemas, findings)
    topics: defaultdict[str, list[OutputLog]] = defaultdict(list)
    for output in merge_logs(choose_logs(inspection, selection), selection, jobs=None):
        topics[output.directory].append(output)
        findings += (_missing(output, gap) for gap in output.merged.gaps if gap.cause in ("lost", "remote"))
        findings += (Finding(Code.INCOMPLETE, "error", doubt) for doubt in output.merged.doubts)
    for outputs in topics.values():
        catalog = catalogs.of(outputs[0].merged.log.best.partition)
        slices = [(output, piece) for output in outputs for piece in iter_slices(output, (), _SLICE_BYTES)]
        layout = _layout([piece for _, piece in slices], selection, catalog)
        of_topic = Remarks()
        for output, piece in slices:
            for found in iter_blocks(piece, selection, catalog):
                if isinstance(found, Gap):
                    findings.append(_missing(output, found))
                else:
                    batch, remarks = _record_batch(output, layout, found, findings)
                    of_topic = of_topic.joined(remarks)
                    yield batch
        findings += about_unfit_values(outputs[0].merged.log.topic, of_topic)


def _layout(slices: list[Slice], selection: Selection, catalog: Catalog) -> TopicColumns:
    uses: SchemaUses = defaultdict(set)
    for piece in slices if catalog else ():
        for part, found in SchemaSurvey(piece, selection, catalog)().items():
            uses[part] |= found
    return TopicColumns(catalog, uses)


def _record_batch(
    output: OutputLog, layout: TopicColumns, block: Block, findings: list[Finding]
) -> tuple[pa.RecordBatch, Remarks]:
    log = output.merged.log
    batch, remarks, _ = layout.convert(block, log.partition)
    if remarks.undecoded:
        message = f"Could not decode {remarks.undecoded:,} keys or values, such as {remarks.first_undecoded}"
        findings.append(Finding(Code.NOT_DECODED, "warning", message, log.best.partition.path))
    batch = batch.add_column(0, "topic", pa.repeat(log.topic, batch.num_rows))
    batch = batch.add_column(1, "topic_id", pa.repeat(pa.scalar(log.topic_id, pa.string()), batch.num_rows))
    return batch.append_column("producer_id", producer_ids(block)), remarks


def _missing(output: OutputLog, gap: Gap) -> Finding:
    log = output.merged.log
    message = (
        f"{log.name} lacks offsets from {gap.from_offset} to {gap.to_offset}: {gap.reason or gap.cause}."
    )
    return Finding(Code.NOT_EXPORTED, "error", message, gap.file or log.best.partition.path, gap.position)
