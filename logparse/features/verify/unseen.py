"""What `verify` did not see. An all-clear needs this to be nothing."""

import os
from collections.abc import Iterable, Sequence

from logparse.features.verify.nodes import Node
from logparse.findings.codes import Code
from logparse.findings.model import Finding, describe_unread
from logparse.findings.unread import PASSED_OVER, Unread
from logparse.logdir import names
from logparse.units import counted

CUT_CODES = tuple(code for code in Code if code.unread is Unread.REST_OF_ARCHIVE)

_ABSENCES = frozenset(
    (
        Code.CHECKPOINT_AHEAD,
        Code.COMPACTION_GAP,
        Code.METADATA_INCOMPLETE,
        Code.MISSING_INDEX,
        Code.MISSING_TIME_INDEX,
        Code.NO_SEGMENTS,
        Code.NOT_A_REPLICA,
        Code.ORPHAN_INDEX,
        Code.SEEMS_COMPACTED,
        Code.SEGMENT_GAP,
        Code.TIME_INDEX_UNUSABLE,
        Code.UNKNOWN_TOPIC,
    )
)
"""The findings that a file causes by not being there."""


def is_cut_short(node: Node) -> bool:
    """Whether one of its log dirs is in an archive of which only a part could be read."""
    return any(f.code in CUT_CODES for log_dir in node.log_dirs for f in log_dir.folder.source.findings)


def without_absences(findings: Iterable[Finding], nodes: Sequence[Node]) -> list[Finding]:
    """What is missing from a part of an archive may be in the rest of it."""
    cut = tuple(f"{log_dir.path}/" for node in nodes if is_cut_short(node) for log_dir in node.log_dirs)
    return [
        finding
        for finding in findings
        if not (cut and finding.code in _ABSENCES and (not finding.file or finding.file.startswith(cut)))
    ]


def describe_skipped(findings: Iterable[Finding]) -> list[str]:
    """A sentence for each kind of file that was skipped, wholly or in part."""
    return describe_unread(filter(_matters_to_a_broker, findings), *PASSED_OVER)


def _matters_to_a_broker(finding: Finding) -> bool:
    if finding.code != Code.NOT_A_FILE:
        return True
    name = os.path.basename(finding.file or "")  # a broker passes over a FIFO or a link with any other name
    return bool(
        names.is_partition_file(name) or names.parse_partition_name(name) or names.marks_log_dir([name])
    )


def describe_not_given(nodes: Sequence[Node]) -> list[str]:
    """A sentence if the input is less than all log dirs of each node."""
    partial = [log_dir for node in nodes for log_dir in node.log_dirs if not log_dir.is_whole]
    if partial:
        return [f"Only a part of {counted(len(partial), 'log dir')} was asked for."]
    if configured := [entry for node in nodes for entry in node.unseen_dirs]:
        return [f"The PATHs lack {counted(len(configured), 'log dir')} that the configuration names."]
    if gathered := [node for node in nodes if not node.started_dirs]:
        return [f"{gathered[0].log_dirs[0].path} has neither meta.properties nor checkpoint files."]
    return []
