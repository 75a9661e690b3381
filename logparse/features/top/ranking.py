"""Ranks the topics by size, and adds what is known of their writers and readers."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple

from logparse.broker.model import Inspection, Partition
from logparse.cluster.model import Cluster, Replica
from logparse.cluster.ranking import rank
from logparse.errors import InputError
from logparse.features.capacity.levels import measured_at_ms
from logparse.features.capacity.sizing import estimate_capacity
from logparse.features.groups.consumers import Groups
from logparse.features.predict.estimates import write_rate
from logparse.features.safety.records import RecordAdvisor
from logparse.features.safety.size_limit import limit_size
from logparse.features.top import model
from logparse.features.top.fitting import fitting_limit
from logparse.features.top.model import QUIET_MS, Makeup, Top, TopicTop, TopOptions
from logparse.features.top.periods import coarser, find_rate_change
from logparse.features.top.sample import Reading, TopicFiles, allot
from logparse.findings.model import Finding
from logparse.logdir.deep import Progress
from logparse.logdir.names import OFFSETS_TOPIC
from logparse.system_topics.commits import replay_commits
from logparse.units import HOUR, SECOND


class Context(NamedTuple):
    inspection: Inspection
    clusters: list[Cluster]
    find_groups: Callable[[], Groups]
    """It is called only if the answer needs the groups, because reading them is slow."""
    disk_bytes: int | None


class TopicCopies(NamedTuple):
    """The copy that speaks for each partition of a topic."""

    cluster: Cluster
    replicas: list[Replica]

    @property
    def partitions(self) -> list[Partition]:
        return [replica.partition for replica in self.replicas]

    @property
    def size_bytes(self) -> int:
        return sum(partition.size_bytes for partition in self.partitions)

    @property
    def name(self) -> str:
        return self.replicas[0].partition.topic


def iter_topics(clusters: Sequence[Cluster]) -> Iterator[TopicCopies]:
    """Those that were asked for. A copy whose end is ruined still takes room, so it counts if it is alone."""
    for cluster in clusters:
        by_topic = defaultdict[str, list[Replica]](list)
        for (topic, _), held in sorted(cluster.comparable_copies.items()):
            if selected := {id(copy.partition): copy for copy in held if copy.partition.is_selected}:
                by_topic[topic].append(selected[id(rank(c.partition for c in selected.values())[0])])
        yield from (TopicCopies(cluster, replicas) for replicas in by_topic.values())


def find_top(context: Context, options: TopOptions, on_progress: Progress | None = None) -> Top:
    _check(options)
    findings: list[Finding] = []
    topics = list(iter_topics(context.clusters))
    files = [TopicFiles(topic.partitions, options, findings) for topic in topics]
    sizes = [own.size_bytes for own in files]
    total_bytes = sum(sizes)

    def advance(size_bytes: int) -> None:
        if on_progress:
            on_progress(size_bytes, total_bytes)

    knowledge = {cluster: _Knowledge(context, cluster, options) for cluster in context.clusters}
    found = [
        (knowledge[topic.cluster].describe(topic, own.read(allowance, advance)), topic)
        for topic, own, allowance in zip(topics, files, allot(sizes, options.sample_bytes), strict=True)
    ]
    found.sort(key=lambda pair: (-pair[0].size_bytes, pair[0].topic))
    is_asked = any(row.readers for row, _ in found)
    unseen = context.find_groups().unseen_groups if is_asked else []
    top = Top([row for row, _ in found], options, unseen, list(dict.fromkeys(findings)))
    culprits = set(map(id, top.culprits))
    return replace(
        top, topics=[_with_limit(context, row, topic) if id(row) in culprits else row for row, topic in found]
    )


def _check(options: TopOptions) -> None:
    if options.sample_bytes is not None and options.sample_bytes <= 0:
        raise InputError(f"the sample must be more than 0 bytes, not {options.sample_bytes}")
    if options.since_ms is not None and options.until_ms is not None and options.since_ms > options.until_ms:
        raise InputError("the range ends before it begins")


def _with_limit(context: Context, row: TopicTop, topic: TopicCopies) -> TopicTop:
    now_ms, example = context.inspection.now_ms, topic.partitions[0]
    volumes = estimate_capacity(context.inspection, context.disk_bytes).volumes
    if (limit := fitting_limit(topic.cluster, example, volumes, now_ms)) is None:
        return row
    advisor = RecordAdvisor(context.clusters, context.find_groups, now_ms)
    advice = limit_size(advisor, topic.cluster, example, limit, now_ms)
    return replace(row, size_limit=model.SizeLimit(limit, advice))


def _last_write_ms(partition: Partition) -> int | None:
    """By the broker's clock if the files still have its times. A producer can give a record any time."""
    live = partition.live_segments
    has_times = partition.has_file_times and not partition.mtimes_were_reset
    times = live.column("mtime_ms" if has_times else "largest_timestamp_ms")
    return max(compress(times, live.column("size_bytes")), default=None)


class _Knowledge:
    """What one cluster's own topics tell. Each is read only if it is needed."""

    def __init__(self, context: Context, cluster: Cluster, options: TopOptions) -> None:
        self._context, self._cluster, self._options = context, cluster, options
        self._now_ms = context.inspection.now_ms
        self._seen_ms = max(b.seen_running_at_ms(self._now_ms) for b in cluster.brokers) or self._now_ms
        """An old copy says nothing of what was written or read after it."""

    def describe(self, topic: TopicCopies, reading: Reading) -> TopicTop:
        makeup = self._with_names(reading.makeup)
        last_write_ms = max(filter(None, map(_last_write_ms, topic.partitions)), default=None)
        is_old = last_write_ms is not None and self._seen_ms - last_write_ms >= QUIET_MS
        is_quiet = is_old and not topic.name.startswith("_")
        by_size = sorted(reading.partition_bytes.items(), key=lambda pair: (-pair[1], pair[0]))
        return TopicTop(
            topic=topic.name,
            cluster_id=self._cluster.id,
            size_bytes=sum(reading.partition_bytes.values()),
            bytes_per_second=sum(map(self._write_rate, topic.replicas)) * SECOND,
            last_write_ms=last_write_ms,
            is_sampled=reading.is_sampled,
            read_bytes=reading.read_bytes,
            margin=reading.margin,
            partitions=list(map(model.PartitionShare._make, by_size)),
            makeup=makeup,
            hours=list(map(model.Period._make, coarser(makeup.periods, HOUR).items())),
            rate_change=None
            if topic.partitions[0].config.compacts  # the cleaner thins the past, so that it only seems slow
            else find_rate_change(makeup.periods, makeup.step_ms, self._now_ms),
            is_quiet=is_quiet,
            readers=self._readers.get(topic.name, _NO_READERS) if is_quiet and self._may_replay else None,
        )

    def _write_rate(self, replica: Replica) -> float:
        """Of a broker that has stopped, as one with a full disk does, it is the rate until then."""
        at_ms, live = measured_at_ms(replica.broker, self._now_ms), replica.partition.live_segments
        return write_rate(replica.partition, live, at_ms) if live and at_ms is not None else 0

    def _with_names(self, makeup: Makeup) -> Makeup:
        if all(producer.producer_id < 0 for producer in makeup.producers):
            return makeup
        names = self._cluster.transactional_ids
        named = [share._replace(transactional_id=names.get(share.producer_id)) for share in makeup.producers]
        return replace(makeup, producers=named)

    @cached_property
    def _may_replay(self) -> bool:
        """Whether the commits are few enough to be read whole."""
        most_bytes = self._options.sample_bytes
        logs = self._cluster.best_logs_of(OFFSETS_TOPIC)
        return most_bytes is None or sum(log.size_bytes for log in logs) <= most_bytes

    @cached_property
    def _readers(self) -> dict[str, model.Readers]:
        commit_times: dict[tuple[str, str], int] = {}
        for log in self._cluster.best_logs_of(OFFSETS_TOPIC):
            for commit in replay_commits(log.evidence, log.loaded_segments).commits:
                key = commit.group, commit.topic
                commit_times[key] = max(commit_times.get(key, 0), commit.committed_at_ms or 0)
        readers: dict[str, model.Readers] = {}
        for position in self._context.find_groups().positions:
            known = readers.get(position.topic, _NO_READERS)
            at_ms = commit_times.get((position.group, position.topic))
            readers[position.topic] = model.Readers(
                sorted({*known.groups, position.group}),
                max(known.last_commit_ms or 0, at_ms or 0) or None,
                known.is_read or bool(position.members) or not at_ms or self._seen_ms - at_ms < QUIET_MS,
            )
        return readers


_NO_READERS = model.Readers([], None, is_read=False)
