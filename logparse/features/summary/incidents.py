"""The checks that only the summary makes."""

from collections.abc import Iterator, Sequence

from logparse.cluster.model import Cluster
from logparse.features.groups.consumers import Groups
from logparse.features.groups.positions import by_partition
from logparse.features.predict.forecast import Forecast
from logparse.features.summary.kept import find_kept
from logparse.features.summary.rescue import Rescue
from logparse.features.summary.service import check_assignments, find_hanging, find_silent_brokers
from logparse.features.summary.state_topics import find_expiring_state
from logparse.features.summary.steps import NextSteps
from logparse.findings.model import Finding


def find_incidents(
    clusters: Sequence[Cluster],
    groups: Groups,
    forecast: Forecast,
    steps: NextSteps,
    *,
    is_short_of_space: bool,
) -> Iterator[Finding]:
    readers, now_ms = by_partition(groups.positions), steps.inspection.now_ms
    for cluster in clusters:
        rescue = Rescue(cluster, readers, steps, forecast.timetables, is_short_of_space=is_short_of_space)
        yield from rescue.of_deleted_topics()
        yield from rescue.of_cut_data()
        yield from find_silent_brokers(cluster, steps)
        yield from check_assignments(cluster, steps)
        yield from find_hanging(cluster, readers, now_ms)
    yield from find_kept(steps)
    yield from find_expiring_state(forecast, now_ms)
