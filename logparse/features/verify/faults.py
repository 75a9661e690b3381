"""What `verify` adds to an inspection of any depth, for the first screen and for a capture to keep."""

import os
from collections.abc import Iterator
from dataclasses import replace

from logparse.broker.model import Inspection
from logparse.features.verify.nodes import find_nodes
from logparse.features.verify.quorum import check_across
from logparse.features.verify.verification import verify
from logparse.findings.model import BLOCKS_START, Finding


def find_faults(inspection: Inspection) -> list[Finding]:
    """The warnings and errors. One of the inspection's own is among them only if it stops a start."""
    on_disk = [b for b in inspection.brokers if all(d.folder.source.has_payloads for d in b.log_dirs)]
    found = list(_check(replace(inspection, brokers=tuple(on_disk)))) if on_disk else []
    selected = {partition.path for partition in inspection.partitions}
    named = (d.partitions for d in inspection.log_dirs)
    left_out = {partition.folder.path for partitions in named for partition in partitions} - selected
    saved = (fault for capture in inspection.origin.captures for fault in capture.overview.faults)
    found += (fault for fault in saved if left_out.isdisjoint(_folders_of(fault)))
    known = {finding.subject for finding in found}
    across = check_across(find_nodes(inspection.brokers)) if inspection.origin.captures else []
    return found + [finding for finding in across if finding.subject not in known]


def _folders_of(finding: Finding) -> tuple[str, ...]:
    return (finding.file, os.path.dirname(finding.file)) if finding.file else ()


def _check(inspection: Inspection) -> Iterator[Finding]:
    result = verify(inspection, about_replicas=[])
    known = {finding.subject for finding in inspection.findings}
    for finding in result.findings:
        if finding in result.blockers:
            yield replace(finding, message=f"{finding.message.removesuffix('.')}. {BLOCKS_START}")
        elif finding.severity != "info" and finding.subject not in known:
            yield finding
