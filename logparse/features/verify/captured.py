"""A verification as a capture keeps it. Verifying needs the files, so it is done when they are captured."""

import os
from dataclasses import dataclass, replace

from logparse.broker.model import Inspection
from logparse.capture.format import SavedTruncation, SavedVerification
from logparse.errors import InputError
from logparse.features.verify.nodes import find_nodes
from logparse.features.verify.quorum import check_across
from logparse.features.verify.recovery import Truncation
from logparse.features.verify.replicas import SetAside
from logparse.features.verify.verification import Verification
from logparse.findings.codes import Code
from logparse.findings.model import Finding, worst_first

_ABOUT_SEVERAL_BROKERS = Code.OLDER_METADATA, Code.SEVERAL_CLUSTERS


@dataclass(frozen=True)
class _CapturedTruncation(Truncation):
    saved_bytes: int

    @property
    def size_bytes(self) -> int:
        return self.saved_bytes


def save_verification(result: Verification) -> SavedVerification:
    return SavedVerification(
        will_start=result.will_start,
        blockers=result.blockers,
        truncations=[
            SavedTruncation(
                partition_path=cut.partition.path,
                file=cut.segment.file,
                position=cut.position,
                offset=cut.offset,
                end_offset=cut.end_offset,
                size_bytes=cut.size_bytes,
                removed_files=[segment.file for segment in cut.removed],
            )
            for cut in result.truncations
        ],
        removals={partition.path: files for partition, files in result.removals},
        log_ends={partition.path: offset for partition, offset in result.log_ends},
        findings=result.findings,
        set_aside={item.partition.path: item.is_certain for item in result.set_aside},
        unread=result.unread,
        not_given=result.not_given,
    )


def restore_verification(inspection: Inspection, about_replicas: list[Finding]) -> Verification:
    """What the captures found, each by itself, and what they show together about replicas."""
    if not all(log_dir.folder.source.moment for log_dir in inspection.log_dirs):
        raise InputError("verify cannot take captures together with other inputs; give them separately")
    selected = {partition.path: partition for partition in inspection.partitions}
    left_out = {f"{d.path}/{name}" for d in inspection.log_dirs for name in d.folders} - set(selected)
    together = [finding for finding in inspection.findings if finding.code in _ABOUT_SEVERAL_BROKERS]
    result = Verification(True, [], [], [], [], [*together, *about_replicas], [], [], [])
    verdicts = set()
    for capture in inspection.origin.captures:
        saved = capture.overview.verification
        assert saved, "the loader refuses a deep question about any other capture"
        verdicts.add(saved.will_start)
        result.blockers.extend(saved.blockers)
        result.findings.extend(
            finding
            for finding in saved.findings
            if finding in saved.blockers or os.path.dirname(finding.file or "") not in left_out
        )
        result.unread.extend(sentence for sentence in saved.unread if sentence not in result.unread)
        result.not_given.extend(sentence for sentence in saved.not_given if sentence not in result.not_given)
        partitions = {path.removeprefix(capture.path): p for path, p in selected.items()}
        for cut in (cut for cut in saved.truncations if cut.partition_path in partitions):
            partition = partitions[cut.partition_path]
            segments = {segment.file: segment for segment in partition.segments}
            place = segments[cut.file], cut.position, cut.offset, cut.end_offset
            removed = [segments[file] for file in cut.removed_files]
            result.truncations.append(_CapturedTruncation(partition, *place, removed, cut.size_bytes))
        for path, partition in partitions.items():
            if path in saved.removals:
                result.removals.append((partition, saved.removals[path]))
            if path in saved.log_ends:
                result.log_ends.append((partition, saved.log_ends[path]))
            if path in saved.set_aside:
                result.set_aside.append(SetAside(partition, saved.set_aside[path]))
    known = {finding.subject for finding in result.findings}
    for finding in (f for f in check_across(find_nodes(inspection.brokers)) if f.subject not in known):
        result.findings.append(finding)
        result.blockers.extend([finding] if finding.severity == "error" else [])
        verdicts.add(False if finding.severity == "error" else None)
    will_start = next(verdict for verdict in (False, None, True) if verdict in verdicts)
    return replace(result, will_start=will_start, findings=worst_first(result.findings))
