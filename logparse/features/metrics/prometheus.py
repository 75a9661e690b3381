"""`segments metrics`: Prometheus' text format.

What a broker holds carries `broker`, and adds up over a fleet. What a group has read is a fact about
the cluster that several brokers may report, so it carries none, and aggregates by min or max.
"""

from collections.abc import Callable, Iterable, Iterator

from logparse.broker.model import Partition
from logparse.cluster.disk_use import CLASSES
from logparse.cluster.model import Cluster
from logparse.features.explain.explanation import Explanation
from logparse.features.groups.consumers import Groups
from logparse.features.history.model import Event
from logparse.features.metrics.gauges import GAUGES, PREFIX
from logparse.features.predict.estimates import Estimates
from logparse.features.predict.forecast import Forecast
from logparse.features.replicas.model import Replicas
from logparse.findings.model import Finding
from logparse.output.screen import escape
from logparse.rules.assumptions import assumed_limits
from logparse.units import SECOND

Labels = dict[str, object]


def _label_value(value: object) -> str:
    """The format has an escape for a newline, but none for other control characters."""
    lines = (escape(line).replace("\\", "\\\\").replace('"', '\\"') for line in str(value).split("\n"))
    return "\\n".join(lines)


class Metrics:
    """Samples are keyed by their labels as printed, so no series can come twice."""

    def __init__(self, *, by_partition: bool) -> None:
        self._by_partition = by_partition
        self._samples: dict[str, dict[str, float]] = {name: {} for name in GAUGES}

    def __iter__(self) -> Iterator[str]:
        for name, samples in self._samples.items():
            if samples:
                yield f"# HELP {PREFIX}{name} {GAUGES[name].help}\n# TYPE {PREFIX}{name} gauge\n"
            for labels, value in sorted(samples.items()):
                yield f"{PREFIX}{name}{labels and '{' + labels + '}'} {round(value, 3)}\n"

    def _put(self, name: str, value: float | None, labels: Labels, **more: object) -> None:
        if value is not None:
            key = ",".join(f'{label}="{_label_value(text)}"' for label, text in (labels | more).items())
            samples = self._samples[name]
            samples[key] = GAUGES[name].combine(samples[key], value) if key in samples else value

    def _put_time(self, name: str, instant_ms: int | None, labels: Labels, **more: object) -> None:
        self._put(
            f"{name}_timestamp_seconds", None if instant_ms is None else instant_ms / SECOND, labels, **more
        )

    def _topic(self, topic: str, partition: int) -> Labels:
        return {"topic": topic, "partition": partition} if self._by_partition else {"topic": topic}

    def add_storage(
        self, cluster: Cluster, forecast: Forecast, estimates: Estimates, explanation: Explanation
    ) -> None:
        common = _cluster_labels(cluster)
        owners = {
            log_dir.path: common | {"broker": broker.log_dirs[0].path if broker.id is None else broker.id}
            for broker in cluster.brokers
            for log_dir in broker.log_dirs
        }

        def about(partition: Partition) -> Labels:
            return owners[partition.log_dir] | self._topic(partition.topic, partition.partition)

        self._add_retention(about, forecast, explanation)
        for partition, _ in forecast.schedules:
            self._put("write_bytes_per_second", 0, about(partition))
        for growth in estimates.partitions:
            self._put("write_bytes_per_second", growth.bytes_per_second, about(growth.partition))
            for deletion in growth.size_deletions[:1]:
                self._put_time("next_deletion", deletion.at_ms, about(growth.partition), basis="estimate")
        for volume in estimates.volumes:
            labels = owners[volume.log_dirs[0]] | {"log_dir": volume.log_dirs[0]}
            self._put("volume_free_bytes", volume.free_bytes, labels)
            self._put_time("volume_full", volume.full_at_ms, labels)
        for usage in explanation.brokers:
            labels = owners[usage.broker.log_dirs[0].path]
            self._put("broker_running", int(usage.broker.is_running), labels)
            for kind in CLASSES:
                self._put("disk_bytes", usage.total.allocated[kind], labels | {"class": kind})
            for partition, tally in usage.folders:
                self._put("topic_disk_bytes", tally.allocated.total(), about(partition))
                self._put("leftover_bytes", tally.leftover_bytes, about(partition))

    def _add_retention(
        self, about: Callable[[Partition], Labels], forecast: Forecast, explanation: Explanation
    ) -> None:
        firsts = {deletion.partition.path: deletion for deletion in reversed(forecast.deletions)}
        remote_firsts = {d.partition.path: d for d in reversed(forecast.remote_deletions)}
        for diagnosis in explanation.diagnoses:
            partition, cleaning = diagnosis.partition, diagnosis.cleaning
            labels, first = about(partition), firsts.get(partition.path)
            self._put_time("next_deletion", first.due_at_ms if first else None, labels, basis="schedule")
            self._put_time("expected_deletion", first.expected_at_ms if first else None, labels)
            self._put("due_bytes", sum(segment.size_bytes for segment in diagnosis.due), labels)
            self._put("held_bytes", diagnosis.held_bytes, labels)
            self._put("partitions", 1, labels, cause=diagnosis.cause)
            self._put("assumed_partitions", int(bool(assumed_limits(partition))), labels)
            if cleaning and cleaning.is_stuck:
                self._put("stuck_cleanings", 1, labels, cause=cleaning.cause)
            # The first local segment of a tiered log says nothing of its real start.
            is_start_known = partition.is_start_known
            if self._by_partition and is_start_known:
                self._put("log_start_offset", partition.log_start_offset, labels)
                upcoming = remote_firsts.get(partition.path, first) if partition.config.uploads else first
                self._put(
                    "next_log_start_offset", upcoming.log_start_offset_after if upcoming else None, labels
                )

    def add_remote(self, cluster: Cluster, forecast: Forecast, now_ms: int) -> None:
        """Remote data belongs to no broker, so these carry no `broker` label."""

        def about(partition: Partition) -> Labels:
            return _cluster_labels(cluster) | self._topic(partition.topic, partition.partition)

        for deletion in forecast.remote_deletions:
            labels = about(deletion.partition)
            self._put_time("next_remote_deletion", deletion.due_at_ms, labels)
            self._put("remote_due_bytes", deletion.size_bytes if deletion.due_at_ms <= now_ms else 0, labels)
        for gap in forecast.remote_gaps:
            self._put("remote_unseen_partitions", 1, about(gap.partition))

    def add_groups(self, cluster: Cluster, answer: Groups) -> None:
        common = _cluster_labels(cluster)
        for position in answer.positions:
            labels = common | {"group": position.group} | self._topic(position.topic, position.partition)
            if position.group_type == "share":  # a new label would break the series of consumer groups
                labels["group_type"] = position.group_type
            self._put("group_lost_offsets", position.lost, labels)
            self._put("group_lag_offsets", position.lag, labels)
            self._put_time("group_loss", position.loses_at_ms, labels, basis="schedule")
            self._put_time("group_expected_loss", position.expected_loss_at_ms, labels)
            self._put_time("group_loss", position.estimated_loss_at_ms, labels, basis="estimate")
            if position.remote_gap:  # only the local segments date the remote deletion
                bound_ms = position.remote_loss_at_ms or position.latest_loss_at_ms
                self._put_time("group_loss", bound_ms, labels, basis="estimate")
            self._put_time("group_commit_expiry", position.commit_expires_at_ms, labels)
            self._put("group_unknown_positions", int(position.status == "unknown"), labels)
            if self._by_partition:
                self._put("group_committed_offset", position.committed_offset, labels)
        self._put("offsets_partitions", answer.coverage.total, common)
        self._put("offsets_partitions_seen", answer.coverage.seen, common)
        # Replicas overlap, so a fleet's coverage is no sum of counts: it has to know which ones.
        for number in answer.seen_partitions:
            self._put("offsets_partition_seen", 1, common, partition=number)
        if answer.share_coverage.total:
            self._put("share_state_partitions", answer.share_coverage.total, common)
        for number in answer.seen_share_partitions:
            self._put("share_state_partition_seen", 1, common, partition=number)

    def add_replicas(self, cluster: Cluster, answer: Replicas) -> None:
        common = _cluster_labels(cluster)
        for replica_set in answer.partitions:
            labels = common | self._topic(replica_set.topic, replica_set.partition)
            self._put("replica_sets", 1, labels, status=replica_set.status)
            self._put("under_replicated_partitions", int(replica_set.is_under_replicated), labels)
            for copy in replica_set.copies if len(replica_set.copies) > 1 else ():
                self._put("replica_would_lose_offsets", copy.would_lose, labels, broker=copy.broker_id)
        for share in answer.balance:
            broker = share.log_dir if share.broker_id is None else share.broker_id
            self._put("leaders", share.leaders, common, broker=broker, log_dir=share.log_dir)

    def add_events(self, cluster: Cluster, events: Iterable[Event]) -> None:
        for event in events:
            self._put_time("last_event", event.at_ms, _cluster_labels(cluster), kind=event.kind)

    def add_scan(self, findings: Iterable[Finding], duration_seconds: float, wall_ms: int) -> None:
        for finding in findings:
            self._put("findings", finding.count, {"severity": finding.severity, "code": finding.code})
        self._put("scan_duration_seconds", duration_seconds, {})
        self._put_time("last_success", wall_ms, {})


def _cluster_labels(cluster: Cluster) -> Labels:
    """The label is not named `cluster`, because Prometheus often adds that label to every target."""
    return {"cluster_id": cluster.id or ""}
