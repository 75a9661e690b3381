"""The remote segments of a partition, from any broker that holds its part of __remote_log_metadata."""

from logparse.broker.model import Partition
from logparse.cluster.model import Cluster
from logparse.cluster.ranking import with_latest_first
from logparse.logdir.evidence import NotAvailable
from logparse.logdir.names import REMOTE_LOG_TOPIC
from logparse.system_topics.remote_log import RemoteSegment, covering_partition, read_remote_log

_ByPartition = dict[tuple[str, int], tuple[RemoteSegment, ...]]


class RemoteState:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._count = cluster.metadata.partition_count(REMOTE_LOG_TOPIC) if cluster.metadata else None
        self._logs: dict[int, _ByPartition | NotAvailable] = {}

    def segments_of(self, partition: Partition) -> tuple[RemoteSegment, ...] | NotAvailable:
        """The reason of a `NotAvailable` is a clause that needs no mention of `partition`."""
        actual = partition.config.actual
        if not actual.is_tiered and not actual["remote.storage.enable"].settled_by:
            return ()  # only --set says that it is tiered
        if partition.topic_id is None:
            return NotAvailable("the topic ID is unknown")
        key = partition.topic_id, partition.partition
        if self._count is None:
            return self._search(key)
        if self._count == 0:
            return NotAvailable(f"the cluster has no topic {REMOTE_LOG_TOPIC}")
        number = covering_partition(*key, self._count)
        log = self._log(number)
        if isinstance(log, NotAvailable):
            return log
        if key not in log and partition.is_remote(partition.log_start_offset):
            return NotAvailable(f"{REMOTE_LOG_TOPIC}-{number} has no record of the uploads")
        return log.get(key, ())

    def is_described_elsewhere(self, partition: Partition) -> bool:
        """Whether the records of its uploads may be only on brokers that were not given."""
        if not self._count or partition.topic_id is None:
            return self._count is None
        number = covering_partition(partition.topic_id, partition.partition, self._count)
        return all(copy.partition.is_out_of_sync for copy in self._cluster.ranked(REMOTE_LOG_TOPIC, number))

    def _search(self, key: tuple[str, int]) -> tuple[RemoteSegment, ...] | NotAvailable:
        """Without the metadata log, only its records show which partition is the covering one."""
        for topic, number in self._cluster.copies:
            if topic == REMOTE_LOG_TOPIC:
                log = self._log(number)
                if not isinstance(log, NotAvailable) and key in log:
                    return log[key]
        return NotAvailable(f"no partition of {REMOTE_LOG_TOPIC} that was read has a record of the uploads")

    def _log(self, number: int) -> _ByPartition | NotAvailable:
        if number not in self._logs:
            self._logs[number] = self._read(number)
        return self._logs[number]

    def _read(self, number: int) -> _ByPartition | NotAvailable:
        name = f"{REMOTE_LOG_TOPIC}-{number}"
        copies = [copy.partition for copy in self._cluster.ranked(REMOTE_LOG_TOPIC, number)]
        in_sync = [copy for copy in copies if not copy.is_out_of_sync]
        if copies:
            failure = NotAvailable(f"no copy of {name} that was read is in sync")
        else:
            failure = NotAvailable(f"{name} is on a broker that was not read")
        for copy in with_latest_first(in_sync) if in_sync else ():
            if copy.log_start_offset > 0:
                failure = NotAvailable(f"the oldest records of {name} have been deleted")
            elif isinstance(log := read_remote_log(copy.evidence), NotAvailable):
                failure = NotAvailable(f"{name} cannot be read ({log.reason})")
            else:
                return {(entry.topic_id, entry.partition): entry.segments for entry in log}
        return failure
