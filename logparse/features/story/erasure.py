"""What makes the copies of some records leave the disk sooner."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from logparse.advice.model import Advice
from logparse.broker.model import Partition
from logparse.cluster.model import Cluster, cluster_of
from logparse.features.safety.records import RecordAdvisor, is_expendable
from logparse.features.safety.tuning import clean_sooner, roll_sooner
from logparse.features.story.model import Erasure, RecordCopy
from logparse.logdir.names import is_internal
from logparse.rules.rolling import roll_limit_ms
from logparse.units import MINUTE

_SOON_MS = 10 * MINUTE
_WAITING_FOR_THE_CLEANER = "no-cleaning-due", "needs-roll", "later-cleaning"


def advise_erasure(
    copies: Sequence[RecordCopy],
    clusters: list[Cluster],
    advisor: RecordAdvisor,
    stray_removals: Callable[[], Mapping[str, Advice]],
    now_ms: int,
) -> list[Erasure]:
    """A copy that goes within minutes anyway needs none. What deletes no other record comes first."""
    staying = [
        copy for copy in copies if copy.removed_by_ms is None or copy.removed_by_ms > now_ms + _SOON_MS
    ]
    logs: defaultdict[tuple[Cluster, str, int], list[RecordCopy]] = defaultdict(list)
    for copy in staying:
        folder = copy.partition
        if not (copy.is_leftover or copy.is_diverged or is_internal(folder.topic)) and folder.is_current:
            logs[cluster_of(clusters, folder), folder.topic, folder.partition].append(copy)
    found = [
        erasure
        for (cluster, topic, number), held in logs.items()
        if (best := cluster.best_replicas.get((topic, number)))
        for erasure in _for_log(cluster, best.partition, held, advisor)
    ]
    strays = {copy.partition.path: copy.partition for copy in staying if copy.partition.is_stray}
    removals = stray_removals() if strays else {}
    found += (
        Erasure("remove-stray", stray, removals[path]) for path, stray in strays.items() if path in removals
    )
    return sorted(found, key=lambda erasure: erasure.goal in ("cut-log", "remove-stray"))


def _for_log(
    cluster: Cluster, log: Partition, copies: list[RecordCopy], advisor: RecordAdvisor
) -> Iterator[Erasure]:
    config = log.config
    if config.compacts:  # a cut would take the current values of other keys
        lag_ms = max(_SOON_MS, config.number("min.compaction.lag.ms"))
        is_waiting = any(copy.cause in _WAITING_FOR_THE_CLEANER for copy in copies)
        if is_waiting and lag_ms < config.number("max.compaction.lag.ms"):
            yield Erasure("clean-sooner", log, clean_sooner(cluster, log, lag_ms))
        return
    if not is_expendable(log):
        return
    active_offsets = {copy.offset for copy in copies if copy.segment.state == "active"}
    if active_offsets and roll_limit_ms(config) > _SOON_MS:
        yield Erasure("roll-sooner", log, roll_sooner(cluster, log, _SOON_MS))
    # A file goes only once the log starts at its end, and each replica has rolled at its own offsets.
    end = max((copy.segment.end_offset for copy in copies if copy.offset not in active_offsets), default=0)
    if log.log_start_offset < end <= log.high_watermark:
        yield Erasure(
            "cut-log", log, advisor.delete_records(log, end, range(advisor.oldest_offset(log), end))
        )
