"""Whether a volume lasts until the steps of a plan have freed anything."""

from collections.abc import Iterator, Mapping, Sequence

from logparse.features.plan.steps import Step
from logparse.features.predict.estimates import Volume
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.rules.retention import policy_of
from logparse.rules.timetable import Timetable
from logparse.units import SECOND, format_duration, format_instant, format_size


def find_late_steps(
    steps: Sequence[Step], volumes: Sequence[Volume], timetables: Mapping[str, Timetable], now_ms: int
) -> Iterator[Finding]:
    """A broker frees a segment one deletion delay after its next check. A move takes as long as it takes."""
    for volume in (volume for volume in volumes if volume.bytes_per_second and volume.full_at_ms is not None):
        own = [step for step in steps if step.partition.log_dir in volume.log_dirs]
        policies = [policy_of(step.partition.config) for step in own if step.needs_broker]
        wait_ms = max((policy.period_ms + policy.delete_delay_ms for policy in policies), default=0)
        room_bytes = volume.free_bytes + sum(step.allocated_bytes for step in own if not step.needs_broker)
        left_ms = max(int(SECOND * room_bytes / volume.bytes_per_second), (volume.full_at_ms or 0) - now_ms)
        if check_ms := next_check_of(own, timetables, now_ms):
            freed_in_ms = check_ms - now_ms + max(policy.delete_delay_ms for policy in policies)
            wait_ms = freed_in_ms + max(policy.period_ms for policy in policies)  # if that check is missed
            race = f"the steps must be run before the check at {format_instant(check_ms)}"
            if left_ms < freed_in_ms:
                race = f"the steps free nothing for {format_duration(freed_in_ms)}"
        else:
            race = f"the steps can take {format_duration(wait_ms)} to free anything"
        if left_ms < wait_ms:
            rate = format_size(int(volume.bytes_per_second))
            message = f"At {rate}/s this volume is full in {format_duration(left_ms)}, and {race}."
            yield Finding(Code.FILLS_FIRST, "warning", message, volume.log_dirs[0])


def next_check_of(steps: Sequence[Step], timetables: Mapping[str, Timetable], now_ms: int) -> int | None:
    """The one check that would act on these steps if they were run now. None if there are several."""
    waiting = (step.partition for step in steps if step.waits_for_check)
    checks_ms = {timetables[partition.log_dir].expected_at_ms(partition, now_ms) for partition in waiting}
    return checks_ms.pop() if len(checks_ms) == 1 else None
