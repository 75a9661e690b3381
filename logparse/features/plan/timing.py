"""Whether a volume lasts until the steps of a plan have freed anything."""

from collections.abc import Iterator, Sequence

from logparse.features.plan.steps import Step
from logparse.features.predict.estimates import Volume
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.rules.retention import policy_of
from logparse.units import SECOND, format_duration, format_size


def find_late_steps(steps: Sequence[Step], volumes: Sequence[Volume], now_ms: int) -> Iterator[Finding]:
    """A broker frees a segment one deletion delay after its next check. A move takes as long as it takes."""
    for volume in (volume for volume in volumes if volume.bytes_per_second and volume.full_at_ms is not None):
        own = [step for step in steps if step.partition.log_dir in volume.log_dirs]
        policies = [policy_of(step.partition.config) for step in own if step.needs_broker]
        wait_ms = max((policy.period_ms + policy.delete_delay_ms for policy in policies), default=0)
        room_bytes = volume.free_bytes + sum(step.allocated_bytes for step in own if not step.needs_broker)
        left_ms = max(int(SECOND * room_bytes / volume.bytes_per_second), (volume.full_at_ms or 0) - now_ms)
        if left_ms < wait_ms:
            message = (
                f"At {format_size(int(volume.bytes_per_second))}/s this volume is full in"
                f" {format_duration(left_ms)}, and the steps can take {format_duration(wait_ms)} to free"
                " anything."
            )
            yield Finding(Code.FILLS_FIRST, "warning", message, volume.log_dirs[0])
