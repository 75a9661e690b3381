"""Records of __consumer_offsets."""

from .batches import T0, Record
from .wire import compact_string, i16, i32, i64, string, tags, uuid

TOPIC = "__consumer_offsets"
COMMIT_VERSIONS = (0, 1, 2, 3, 4)


def commit(
    group,
    topic,
    partition,
    offset,
    *,
    version=4,
    timestamp=T0,
    metadata="",
    leader_epoch=-1,
    expire_timestamp=-1,
    topic_id=None,
):
    """A committed offset. Fields that `version` lacks are left out."""
    value = i16(version) + i64(offset)
    if version >= 3:
        value += i32(leader_epoch)
    value += compact_string(metadata) if version >= 4 else string(metadata)
    value += i64(timestamp)
    if version == 1:
        value += i64(expire_timestamp)
    if version >= 4:
        value += tags({0: uuid(topic_id)} if topic_id else None)
    return Record(_commit_key(group, topic, partition), value, timestamp)


def tombstone(group, topic, partition, *, timestamp=T0):
    """The removal of a committed offset."""
    return Record(_commit_key(group, topic, partition), None, timestamp)


def classic_group(group, *, topics=None, generation=1, timestamp=T0):
    """Group metadata, version 3: an empty group, or with `topics` one member that subscribes to them."""
    value = i16(3) + string("consumer") + i32(generation)
    if topics is None:
        value += i16(-1) + i16(-1) + i64(timestamp) + i32(0)
    else:
        subscription = i16(0) + i32(len(topics)) + b"".join(map(string, topics)) + i32(-1)
        assignment = i16(0) + i32(0) + i32(-1)
        value += string("range") + string("member") + i64(timestamp) + i32(1)
        value += string("member") + i16(-1) + string("client") + string("/127.0.0.1")
        value += i32(300_000) + i32(45_000)
        value += i32(len(subscription)) + subscription + i32(len(assignment)) + assignment
    return Record(i16(2) + string(group), value, timestamp)


def partition_for(group, partitions=50):
    """The offsets partition that holds a group, from Java's hash of its name."""
    units = group.encode("utf-16-be")
    code = 0
    for start in range(0, len(units), 2):
        code = (31 * code + int.from_bytes(units[start : start + 2], "big")) % 2**32
    magnitude = min(code, 2**32 - code)
    return magnitude % 2**31 % partitions


def _commit_key(group, topic, partition):
    return i16(1) + string(group) + string(topic) + i32(partition)
