"""Lay out a broker's log dir for a test.

    logs = LogDir(tmp_path)
    events = logs.partition("events", config={"retention.ms": MINUTE})
    events.segment(batch(5, timestamp=T0))           # offsets 0 to 4
    events.segment(batch(5, timestamp=T0 + SECOND))  # offsets 5 to 9, active
    ask("predict", logs.write(), "--now", T0 + MINUTE)

Nothing reaches the disk before `write`. Whatever a test leaves unsaid is as a healthy, running broker has it.
"""

import os
from dataclasses import dataclass, field
from pathlib import Path

from . import encoder
from .encoder import T0, batch_of, metadata, offsets

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

#: As a partition's `high_watermark`: the checkpoint holds its log end offset.
LOG_END = object()
PADDED_INDEX_SIZES = {".index": 10_485_760, ".timeindex": 10_485_756}


def set_mtime(path, time_ms):
    os.utime(path, ns=(time_ms * 1_000_000,) * 2)


def write_file(path, content, mtime, *, size=None):
    """Write text or bytes, padded with a hole up to `size`."""
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    if size is not None:
        os.truncate(path, size)
    set_mtime(path, mtime)


def checkpoint_text(rows):
    return "".join(f"{line}\n" for line in [0, len(rows), *(" ".join(map(str, row)) for row in rows)])


@dataclass
class Segment:
    directory: Path
    base_offset: int
    batches: list
    #: Of all its files. By default the log dir's `written_at`.
    mtime: int | None = None
    #: "deleted", "cleaned" or "swap", for a segment that is not live.
    state: str | None = None
    #: The size of the .log with its trailing zeros.
    preallocate: int | None = None
    #: Bytes after the last batch, such as half of another.
    tail: bytes = b""
    #: The index files to write.
    indexes: tuple = (".index", ".timeindex")
    index_interval: int = 4096
    #: `AbortedTxn` entries. With any, there is a .txnindex.
    aborted: tuple = ()
    #: `Producer` entries for a .snapshot at the base offset, or None for no such file.
    producers: tuple | None = None

    @property
    def size(self):
        return sum(batch.size for batch in self.batches)

    @property
    def next_offset(self):
        return self.batches[-1].last_offset + 1 if self.batches else self.base_offset

    @property
    def max_timestamp(self):
        """None when no batch has a timestamp."""
        return max((batch.max_timestamp for batch in self.batches if batch.max_timestamp >= 0), default=None)

    @property
    def records(self):
        """As a reader gets them, control records included."""
        return [record for batch in self.batches for record in batch.delivered]

    def file(self, kind=".log"):
        return self.directory / f"{self.base_offset:020}{kind}{f'.{self.state}' if self.state else ''}"

    def write(self, *, is_open=False, default_mtime=T0):
        """An open segment has padded indexes, and a time index that may trail its last batches."""
        mtime = default_mtime if self.mtime is None else self.mtime
        write_file(self.file(), encoder.encode_log(self.batches) + self.tail, mtime, size=self.preallocate)
        appended = (self.batches, self.base_offset)
        entries = {
            ".index": encoder.offset_index(*appended, interval=self.index_interval),
            ".timeindex": encoder.time_index(*appended, interval=self.index_interval, closed=not is_open),
        }
        for kind in self.indexes:
            write_file(
                self.file(kind), entries[kind], mtime, size=PADDED_INDEX_SIZES[kind] if is_open else None
            )
        if self.aborted:
            write_file(self.file(".txnindex"), encoder.txn_index(self.aborted), mtime)
        if self.producers is not None:
            write_file(self.file(".snapshot"), encoder.producer_snapshot(self.producers), mtime)


@dataclass
class Partition:
    log_dir: Path
    topic: str
    index: int
    #: For partition.metadata. None leaves the file out.
    topic_id: str | None
    #: "delete", "future" or "stray", for a directory that is not live.
    state: str | None = None
    #: Its entries in the log dir's checkpoints. None leaves the entry out.
    high_watermark: object = LOG_END
    log_start: int | None = None
    recovery_point: int | None = None
    cleaner_offset: int | None = None
    #: (epoch, start offset) pairs. By default epoch 0, from the log start.
    leader_epochs: list | None = None
    segments: list = field(default_factory=list)

    @property
    def path(self):
        suffix = f".{'0123456789abcdef' * 2}-{self.state}" if self.state else ""
        return self.log_dir / f"{self.topic}-{self.index}{suffix}"

    @property
    def live_segments(self):
        return sorted((s for s in self.segments if s.state is None), key=lambda s: s.base_offset)

    @property
    def log_end(self):
        return max((segment.next_offset for segment in self.segments), default=0)

    def segment(self, *batches, base_offset=None, **options):
        """Add a segment, by default at the log end. `options` are the fields of `Segment`.

        Each batch is moved to follow the one before, so one made with `offset=3` leaves a gap of three.
        """
        base_offset = self.log_end if base_offset is None else base_offset
        segment = Segment(self.path, base_offset, [], **options)
        for batch in batches:
            segment.batches.append(batch.shifted(segment.next_offset))
        self.segments.append(segment)
        return segment

    def append(self, *batches):
        """Add batches to the last segment."""
        segment = self.segments[-1] if self.segments else self.segment()
        for batch in batches:
            segment.batches.append(batch.shifted(segment.next_offset))
        return segment

    def write(self, *, running=True, mtime=T0):
        self.path.mkdir(parents=True, exist_ok=True)
        if not self.segments:
            self.segment()
        live = self.live_segments
        for segment in self.segments:
            segment.write(is_open=running and bool(live) and segment is live[-1], default_mtime=mtime)
        epochs = self.leader_epochs
        if epochs is None:
            epochs = [(0, max(self.log_start or 0, live[0].base_offset if live else 0))]
        write_file(self.path / "leader-epoch-checkpoint", checkpoint_text(epochs), mtime)
        if self.topic_id:
            write_file(self.path / "partition.metadata", f"version: 0\ntopic_id: {self.topic_id}", mtime)
        set_mtime(self.path, mtime)
        return self.path


class LogDir:
    """One log dir. With `kraft=False` it is a ZooKeeper broker's, which has no metadata log.

    `written_at` is the mtime of the checkpoints, and of each segment that names none. `running=False` gives
    the trimmed indexes and the marker of a clean stop.
    """

    def __init__(self, path, *, broker_id=1, kraft=True, running=True, written_at=T0):
        self.path = Path(path)
        self.broker_id = broker_id
        self.kraft = kraft
        self.running = running
        self.written_at = written_at
        self.partitions = []
        #: The records of the metadata log, in order. With none, there is no such log.
        self.metadata = [metadata.no_op()] if kraft else []
        self._topic_ids = set()
        self._snapshots = {}

    def partition(self, topic, index=0, *, config=None, **options):
        """Add a partition, and record it and its topic's `config` in the metadata log.

        `options` are the fields of `Partition`. One that is not live stays out of the metadata.
        """
        defaults = {"topic_id": metadata.id_for(topic)}
        if "remote.storage.enable" in (config or {}):  # a local deletion leaves the epochs alone
            defaults["leader_epochs"] = [(0, options.get("log_start") or 0)]
        partition = Partition(self.path, topic, index, **defaults | options)
        if self.kraft and partition.state is None:
            topic_id = partition.topic_id or metadata.id_for(topic)
            if topic_id not in self._topic_ids:
                self._topic_ids.add(topic_id)
                self.metadata.append(metadata.topic(topic, topic_id))
            self.metadata.append(metadata.partition(topic_id, index, replicas=[self.broker_id]))
        self.metadata += [metadata.topic_config(topic, key, value) for key, value in (config or {}).items()]
        self.partitions.append(partition)
        return partition

    def commit(self, group, topic, partition, offset, **fields):
        """Commit an offset, in the partition of __consumer_offsets where the group belongs."""
        record = offsets.commit(group, topic, partition, offset, **fields)
        return self.offsets_partition(group).append(batch_of(record))

    def offsets_partition(self, group):
        index = offsets.partition_for(group)
        for partition in self.partitions:
            if (partition.topic, partition.index) == (offsets.TOPIC, index):
                return partition
        return self.partition(offsets.TOPIC, index, config={"cleanup.policy": "compact"})

    def snapshot_metadata(self):
        """Put the metadata records so far in a snapshot. The log on disk then starts after the last one."""
        self._snapshots[len(self.metadata)] = metadata.snapshot(self.metadata, timestamp=self.written_at)

    def write(self):
        """Write everything, and return the log dir's path."""
        self.path.mkdir(parents=True, exist_ok=True)
        for partition in self.partitions:
            partition.write(running=self.running, mtime=self.written_at)
        if self.kraft and self.metadata:
            self._write_metadata_log()
        for name, text in self._root_files().items():
            write_file(self.path / name, text, self.written_at)
        set_mtime(self.path, self.written_at)
        return self.path

    def _write_metadata_log(self):
        start = max(self._snapshots, default=0)
        log = Partition(self.path, metadata.TOPIC, 0, topic_id="AAAAAAAAAAAAAAAAAAAAAQ")
        log.segment(*(batch_of(record) for record in self.metadata[start:]), base_offset=start)
        log.path.mkdir(exist_ok=True)
        for end_offset, content in self._snapshots.items():
            write_file(log.path / f"{end_offset:020}-{0:010}.checkpoint", content, self.written_at)
        log.write(running=self.running, mtime=self.written_at)

    def _root_files(self):
        def checkpoint(offset_of):
            rows = [(p.topic, p.index, offset_of(p)) for p in self.partitions if p.state is None]
            return checkpoint_text([row for row in rows if row[2] is not None])

        def high_watermark(partition):
            return partition.log_end if partition.high_watermark is LOG_END else partition.high_watermark

        def recovery_point(partition):
            if partition.recovery_point is not None or not partition.live_segments:
                return partition.recovery_point
            return partition.live_segments[-1].base_offset if self.running else partition.log_end

        identity = {"version": int(self.kraft), "cluster.id": metadata.id_for("cluster")}
        if self.kraft:
            identity["node.id"] = self.broker_id
            identity["directory.id"] = metadata.id_for(f"{self.broker_id}/{self.path.name}")
        else:
            identity["broker.id"] = self.broker_id
        files = {
            "meta.properties": "".join(f"{key}={value}\n" for key, value in identity.items()),
            "replication-offset-checkpoint": checkpoint(high_watermark),
            "recovery-point-offset-checkpoint": checkpoint(recovery_point),
            "log-start-offset-checkpoint": checkpoint(lambda partition: partition.log_start),
            "cleaner-offset-checkpoint": checkpoint(lambda partition: partition.cleaner_offset),
        }
        if self.running:
            files[".lock"] = ""
        else:
            files[".kafka_cleanshutdown"] = '{"version":0,"brokerEpoch":1}' if self.kraft else ""
        return files
