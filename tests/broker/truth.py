"""truth.json: what the broker answered at the snapshot, and what its log says it did afterwards."""

from dataclasses import dataclass

CONFIG_KEYS = (
    "cleanup.policy",
    "retention.ms",
    "retention.bytes",
    "segment.ms",
    "segment.bytes",
    "file.delete.delay.ms",
    "message.timestamp.type",
)


@dataclass
class BrokerState:
    topics: dict
    configs: dict
    offsets: dict
    groups: dict

    @classmethod
    def ask(cls, client):
        topics = client.topics()
        partitions = [(name, n) for name in sorted(topics) for n in range(len(topics[name]["partitions"]))]
        return cls(topics, client.topic_configs(topics), client.offsets(partitions), client.groups())


def build_truth(broker, snapshot, final, until_ms, scenarios):
    events = [event for event in broker.log.events() if event.at_ms < until_ms]
    checks = [check for check in broker.log.checks() if snapshot.at_ms <= check[1] < until_ms]
    groups = dict(sorted(snapshot.state.groups.items()))
    return {
        "kafka_version": broker.version,
        "snapshot_at_ms": snapshot.at_ms,
        "resumed_at_ms": snapshot.resumed_at_ms,
        "observed_until_ms": until_ms,
        "check_interval_ms": broker.check_interval_ms,
        "cleaner_backoff_ms": broker.cleaner_backoff_ms,
        "log_dirs": [root.name for root in broker.log_dirs],
        "retention_checks_at_ms": [start for start, _ in checks],
        "retention_checks_ended_at_ms": [end for _, end in checks],
        "deleted_dirs": [
            {"dir": f"{path.parent.name}/{path.name}", "removed_at_ms": _dir_removed_at(events, path.name)}
            for path in snapshot.directories
            if path.name.endswith("-delete")
        ],
        "group_types": {name: group["type"] for name, group in groups.items()},
        "groups": [
            {"group": name, "topic": topic, "partition": partition, "committed_offset": offset}
            for name, group in groups.items()
            for topic, partition, offset in sorted(group["commits"])
        ],
        "partitions": [_partition(key, snapshot, final, events, scenarios) for key in snapshot.state.offsets],
    }


def _partition(key, snapshot, final, all_events, scenarios):
    topic, number = key
    (path,) = [path for path in snapshot.directories if path.name == f"{topic}-{number}"]
    events = [event for event in all_events if event.directory == path.name]
    config = snapshot.state.configs[topic]
    before, after = snapshot.state.offsets[key], final.offsets[key]
    deletions = [event for event in events if event.kind == "deletion"]
    earlier = {event.offset: event for event in deletions if event.at_ms < snapshot.at_ms}
    marked = [int(file.name[:20]) for file in snapshot.marked if file.parent == path]
    return {
        "topic": topic,
        "partition": number,
        "topic_id": snapshot.state.topics[topic]["id"],
        "log_dir": path.parent.name,
        "scenario": "internal topic" if topic.startswith("__") else scenarios[topic],
        "log_start_offset": before.start,
        "log_end_offset": before.end,
        "last_stable_offset": before.stable,
        "config": {name: config[name]["value"] for name in CONFIG_KEYS},
        "config_source": {name: config[name]["source"] for name in CONFIG_KEYS},
        "already_marked": [_marking(earlier[base], events, snapshot.at_ms) for base in marked],
        "deletions": [_deletion(event, events) for event in deletions if event.at_ms >= snapshot.at_ms],
        "log_start_offset_at_end": after.start,
        "log_end_offset_at_end": after.end,
        "appended_after_snapshot": after.end != before.end,
    }


def _marking(deletion, events, on_disk_at_ms):
    removals = (e for e in events if e.kind == "removal" and e.offset == deletion.offset)
    return {
        "base_offset": deletion.offset,
        "reason": deletion.reason,
        "logged_at_ms": deletion.at_ms,
        "removed_at_ms": next((e.at_ms for e in removals if e.at_ms >= on_disk_at_ms), None),
    }


def _deletion(deletion, events):
    row = _marking(deletion, events, deletion.at_ms) | {
        "size_bytes": deletion.size,
        "marked_at_ms": deletion.at_ms,  # the rename directly follows the line
        "rolled_active": _rolled_active(deletion, events),
        "deleted_by": "log-cleaner" if deletion.by_cleaner else "retention-checker",
    }
    if deletion.reason == "retention.ms":
        row["time_basis"] = "mtime" if "last modified time" in deletion.line else "record-timestamp"
    return row


def _rolled_active(deletion, events):
    """Whether retention rolled a new segment in order to take this one, which is then the last before it."""
    rolls = [e for e in events if e.kind == "roll" and e.at_ms <= deletion.at_ms]
    if deletion.reason == "compaction" or not rolls or not rolls[-1].by_retention:
        return False
    taken = [e.offset for e in events if e.kind == "deletion" and e.at_ms >= rolls[-1].at_ms]
    return deletion.offset == max(offset for offset in taken if offset < rolls[-1].offset)


def _dir_removed_at(events, name):
    return next((e.at_ms for e in events if e.kind == "dir-removal" and e.directory == name), None)
