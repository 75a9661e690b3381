"""`segments repair` as JSON. Its manifest.json is the same."""

from logparse.broker.model import Inspection
from logparse.features.repair.model import MANIFEST, Repair, RepairedPartition, Replacement
from logparse.output.advice import advice_fields
from logparse.output.files import save
from logparse.output.manifest import partition_row
from logparse.output.rows import Row, about, document, iter_json


def save_manifest(inspection: Inspection, result: Repair) -> None:
    save(f"{result.output}/{MANIFEST}", iter_json(document(inspection, body(result))))


def body(result: Repair) -> Row:
    return {
        "complete": result.is_complete,
        "partitions": list(map(_partition_row, result.partitions)),
        "steps": list(map(_step_row, result.steps)),
    }


def _partition_row(repaired: RepairedPartition) -> Row:
    row = partition_row(repaired.merged)
    for fields, transaction in zip(row["transactions"], repaired.merged.transactions, strict=True):
        fields["served_as"] = repaired.served_as(transaction)
    markers = [
        {"offset": marker.offset, "producer_id": marker.transaction.producer_id, "outcome": marker.outcome}
        for marker in repaired.markers
    ]
    return row | {
        "path": repaired.path,
        "damaged": bool(repaired.damaged),
        "new_markers": markers,
        "mended_epochs": repaired.mended_epochs,
    }


def _step_row(step: Replacement) -> Row:
    return about(step.partition) | advice_fields(step.advice)
