"""A folder of kept files looks like a log dir, but no broker serves it or removes anything from it."""

from dataclasses import replace

from logparse.broker.model import Inspection
from logparse.broker.purposes import Purpose
from logparse.errors import PathError


def sort_out_kept(inspection: Inspection, purpose: Purpose) -> Inspection:
    """Kept files come last, because the first broker's settings stand for those of its cluster."""
    real = [broker for broker in inspection.brokers if not broker.log_dirs[0].is_kept]
    kept = [broker for broker in inspection.brokers if broker.log_dirs[0].is_kept]
    if kept and not real and purpose.kept == "left-out":
        raise PathError(
            f"{kept[0].log_dirs[0].path.rpartition('/')[0]} holds kept files, which no broker serves or"
            " removes, and this question needs a broker's log dir. The commands summary, ls, dump, export"
            " and restore read kept files"
        )
    if not (real and kept):
        return inspection
    if purpose.kept == "read":
        return replace(inspection, brokers=(*real, *kept))
    left_out = tuple(f"{broker.log_dirs[0].path}/" for broker in kept)
    findings = (finding for finding in inspection.findings if not f"{finding.file}/".startswith(left_out))
    return replace(inspection, brokers=tuple(real), findings=tuple(findings))
