"""Have Kafka write a case's partition, and surround it with what the rest of a broker would write."""

import itertools

from tests.broker.unified_log.cases import Edge
from tests.support.encoder import T0
from tests.support.logdir import MINUTE, SECOND, checkpoint_text, set_mtime, write_file

TOPIC = "events"
BROKER_KEYS = {
    "cleanup.policy": "log.cleanup.policy",
    "retention.ms": "log.retention.ms",
    "retention.bytes": "log.retention.bytes",
}
BASE_CONFIG = {
    "message.timestamp.after.max.ms": 2**63 - 1,
    "internal.segment.bytes": 64 * 1024,
    "segment.index.bytes": 4096,
}


class Stage:
    """`write` leaves the log dir for the command to read. `resume` readies Kafka for its retention checks."""

    def __init__(self, kafka, root, case):
        self.kafka = kafka
        self.case = case
        self.root = root
        self.log_dir = root / "logs"
        self.path = self.log_dir / f"{TOPIC}-0"
        self.write_config = BASE_CONFIG | case.write_config

    def write(self):
        log = self._append_history()
        offsets = [base for base, _ in log["segments"]] + [log["log_end"]]
        trailing = min(self.case.watermark_at.among(offsets), log["log_end"])
        # A clean stop writes the checkpoints last, so they cannot be stale.
        busy = self.case.watermark == "busy" and not self.case.stopped
        log = self.kafka("replicate", offset=trailing if self.case.watermark == "stuck" else log["log_end"])
        if self.case.delete_records:
            up_to = min(self.case.delete_records.among(offsets), log["high_watermark"])
            log = self.kafka("delete-records", offset=up_to)
        self.log = log
        self.retention = self._retention()
        if self.case.stopped:
            self.kafka("close")
        self._write_checkpoints(trailing if busy else log["high_watermark"], busy)

    def resume(self):
        config = self.write_config | self.retention
        if not self.case.stopped:
            return self.kafka("configure", config=config)
        self.kafka("open", path=self.path, config=config, log_start=self.log["log_start"])
        return self.kafka("replicate", offset=self.log["high_watermark"])

    def config_arguments(self):
        """The options that tell the command of the retention settings."""
        route = self.case.config_route
        # A broker refuses a retention time of 0, which a topic may have.
        if route == "broker-config" and self.retention.get("retention.ms") != 0:
            file = self.root / "server.properties"
            file.write_text(
                "node.id=1\n"
                + "".join(f"{BROKER_KEYS[key]}={value}\n" for key, value in self.retention.items())
            )
            return ["--broker-config", file]
        scope = "" if route == "set" else f"{TOPIC}:"
        return [f"--set={scope}{key}={value}" for key, value in self.retention.items()]

    def _append_history(self):
        log = self.kafka("open", path=self.path, config=self.write_config, now=T0)
        magics = itertools.chain(self.case.old_magics, itertools.repeat(2))
        epoch = 0
        emptied = []
        for history, magic in zip(self.case.segments, magics, strict=False):
            if log["log_end"]:
                log = self.kafka("roll")
            if history.emptied:
                emptied.append(log["log_end"])
            if history.new_leader and magic == 2:
                epoch += 1
                self.kafka("lead", epoch=epoch)
            for append in history.appends:
                batch = {"timestamps": append.timestamps, "size": append.value_size, "codec": append.codec}
                log = self.kafka("append", now=append.at, magic=magic, epoch=epoch, **batch)
        if self.case.empty_active and log["log_end"]:
            log = self.kafka("roll")
        for base_offset in emptied:
            if base_offset != log["segments"][-1][0]:
                log = self.kafka("empty", offset=base_offset)
        return log

    def _retention(self):
        limit = self.case.retention_bytes
        if isinstance(limit, Edge):
            newest_first = [size for _, size in reversed(self.log["segments"])]
            limit = limit.among(list(itertools.accumulate(newest_first, initial=0)))
        values = {
            "cleanup.policy": self.case.policy,
            "retention.ms": self.case.retention_ms,
            "retention.bytes": limit,
        }
        return {key: value for key, value in values.items() if value is not None}

    def _write_checkpoints(self, high_watermark, busy):
        """Date the files so that a trailing watermark looks as it is: stuck, or just behind the writes."""
        mtimes = [history.mtime for history in self.case.segments] or [T0]
        written_at = max(mtimes) + MINUTE
        bases = [base for base, _ in self.log["segments"]]
        for base, end, mtime in zip(bases, [*bases[1:], self.log["log_end"]], itertools.cycle(mtimes)):
            just_written = busy and (end > high_watermark or base == bases[-1])
            for file in self.path.glob(f"{base:020}.*"):
                set_mtime(file, written_at - SECOND if just_written else mtime)

        log_start = self.log["log_start"]
        start_listed = log_start > bases[0] and (self.case.start_checkpointed or self.case.stopped)
        start_is_news = log_start > bases[0] and not start_listed
        # Kafka makes each of these files only once it has something to say.
        for file in self.path.glob("leader-epoch-checkpoint"):
            set_mtime(file, written_at + SECOND if start_is_news else max(mtimes))
        for file in self.path.glob("partition.metadata"):
            set_mtime(file, min(mtimes) - MINUTE)
        files = {
            "meta.properties": "version=1\nnode.id=1\ncluster.id=AAAAAAAAAAAAAAAAAAAABw\n",
            "replication-offset-checkpoint": _checkpoint(high_watermark, self.case.watermark != "unlisted"),
            "log-start-offset-checkpoint": _checkpoint(log_start, start_listed),
        }
        if self.case.stopped:
            files[".kafka_cleanshutdown"] = '{"version":0,"brokerEpoch":1}'
        for name, text in files.items():
            write_file(self.log_dir / name, text, written_at)


def _checkpoint(offset, listed):
    return checkpoint_text([(TOPIC, 0, offset)] if listed else [])
