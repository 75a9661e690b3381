"""`segments verify` as JSON."""

from logparse.broker.model import Inspection
from logparse.features.verify.ordering import order_fixes
from logparse.features.verify.recovery import Truncation
from logparse.features.verify.verification import Verification
from logparse.output.advice import advice_fields
from logparse.output.rows import Row, about


def _truncation_row(truncation: Truncation) -> Row:
    return {
        **about(truncation.partition),
        "file": f"{truncation.partition.path}/{truncation.segment.file}",
        "position": truncation.position,
        "offset": truncation.offset,
        "end_offset": truncation.end_offset,
        "bytes": truncation.size_bytes,
        "removed_segments": [segment.base_offset for segment in truncation.removed],
    }


def body(inspection: Inspection, result: Verification) -> Row:
    return {
        "will_start": result.will_start,
        "blockers": [{"code": finding.code, "file": finding.file} for finding in result.blockers],
        "fixes": [
            {
                "broker_id": fix.broker_id,
                "steps": [{"text": step.text, **advice_fields(step.advice)} for step in fix.steps],
            }
            for fix in order_fixes(inspection, result)
        ],
        "truncations": map(_truncation_row, result.truncations),
        "removals": (
            {**about(partition), "path": partition.path, "files": files}
            for partition, files in result.removals
        ),
        "set_aside": (
            {
                **about(item.partition),
                "path": item.partition.path,
                "bytes": item.partition.size_bytes,
                "certain": item.is_certain,
            }
            for item in result.set_aside
        ),
        "unseen": [*result.unread, *result.not_given],
        "log_ends": (
            {**about(partition), "path": partition.path, "log_end_offset_after": offset}
            for partition, offset in result.log_ends
        ),
    }
