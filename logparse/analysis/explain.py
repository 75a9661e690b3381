"""What uses the disk, and why each partition's data is still there."""

from typing import NamedTuple

from logparse.analysis.causes import CAUSES, Diagnosis, diagnose
from logparse.analysis.pitfalls import find_pitfalls
from logparse.analysis.usage import Tally, Usage, measure
from logparse.broker.model import Inspection
from logparse.findings import Finding


class Explanation(NamedTuple):
    total: Tally
    brokers: list[Usage]
    diagnoses: list[Diagnosis]
    """Worst first."""
    findings: list[Finding]


def explain(inspection: Inspection) -> Explanation:
    result = Explanation(Tally(), [], [], [])
    roots = {log_dir.path for log_dir in inspection.log_dirs}
    for broker in inspection.brokers:
        diagnoses = [
            diagnose(broker, partition, inspection.now_ms)
            for partition in broker.partitions
            if partition.is_retained and partition.files.is_selected
        ]
        usage = measure(broker, {d.partition.path: d for d in diagnoses}, roots, result.findings)
        result.total.include(usage.total)
        result.brokers.append(usage)
        result.diagnoses.extend(diagnoses)
        result.findings.extend(find_pitfalls(broker, diagnoses, inspection.now_ms))
    result.diagnoses.sort(key=lambda d: (-d.held_bytes, CAUSES.index(d.cause), -d.partition.size_bytes))
    return result
