"""Records of the KRaft metadata log, and its snapshots."""

import base64
import hashlib

from .batches import T0, Record, batch, batch_of, encode_log
from .wire import compact_array, compact_string, i8, i16, i32, i64, tags, uuid, uvarint

TOPIC = "__cluster_metadata"


def id_for(name):
    """A topic, cluster or directory id that depends only on `name`."""
    return base64.urlsafe_b64encode(hashlib.sha256(name.encode()).digest()[:16]).decode().rstrip("=")


def topic(name, topic_id=None):
    return _framed(2, 0, compact_string(name) + uuid(topic_id or id_for(name)))


def remove_topic(topic_id):
    return _framed(9, 0, uuid(topic_id))


def partition(topic_id, index, *, replicas=(1,), leader=None, isr=None, leader_epoch=0, version=2):
    brokers = compact_array([i32(broker) for broker in replicas])
    nobody = compact_array([])
    body = (
        i32(index) + uuid(topic_id) + brokers + (brokers if isr is None else _brokers(isr)) + nobody + nobody
    )
    body += i32(replicas[0] if leader is None else leader) + i32(leader_epoch) + i32(0)
    if version >= 1:
        body += compact_array([bytes(16)] * len(replicas))
    return _framed(3, version, body)


def partition_change(
    topic_id, index, *, leader=None, replicas=None, isr=None, adding=None, removing=None, recovering=False
):
    changed = {} if isr is None else {0: _brokers(isr)}
    if leader is not None:
        changed[1] = i32(leader)
    if replicas is not None:
        changed[2] = compact_array([i32(broker) for broker in replicas])
    if removing is not None:
        changed[3] = _brokers(removing)
    if adding is not None:
        changed[4] = _brokers(adding)
    if recovering:
        changed[5] = i8(1)
    return _framed(5, 0, i32(index) + uuid(topic_id), changed)


def broker_start(broker_id, incarnation="first"):
    """A RegisterBrokerRecord of a fenced broker, with no endpoint, feature or rack."""
    identity = i32(broker_id) + uuid(id_for(incarnation)) + i64(0)
    return _framed(0, 0, identity + compact_array([]) + compact_array([]) + compact_string(None) + i8(1))


def broker_registration(broker_id, newest_level, *, protocols=(), cordoned=None, rack=None):
    """Of version 4. It has an endpoint for each security protocol: 0 is PLAINTEXT, and 3 SASL_SSL."""
    identity = i32(broker_id) + i8(0) + uuid(id_for("first")) + i64(0)
    endpoints = [
        compact_string(f"L{n}") + compact_string("host") + i16(9092) + i16(n) + tags() for n in protocols
    ]
    feature = compact_string("metadata.version") + i16(7) + i16(newest_level) + tags()
    body = (
        identity + compact_array(endpoints) + compact_array([feature]) + compact_string(rack) + i8(0) + i8(0)
    )
    return _framed(0, 4, body, None if cordoned is None else {1: compact_array(list(map(uuid, cordoned)))})


def broker_cordon(broker_id, *directory_ids):
    return _framed(17, 3, i32(broker_id) + i64(0), {3: compact_array(list(map(uuid, directory_ids)))})


def broker_fencing(broker_id, *, fenced):
    return _framed(17, 1, i32(broker_id) + i64(0), {0: i8(1 if fenced else -1)})


def broker_shutdown(broker_id):
    return _framed(17, 1, i32(broker_id) + i64(0), {1: i8(1)})


def broker_removal(broker_id):
    return _framed(1, 0, i32(broker_id) + i64(0))


def topic_config(name, key, value):
    """A topic's override. A `value` of None removes it."""
    return _config(2, name, key, value)


def broker_config(key, value, broker_id=None):
    """One broker's dynamic value or, with no `broker_id`, the default of the whole cluster."""
    return _config(4, "" if broker_id is None else str(broker_id), key, value)


def feature_level(name, level):
    return _framed(12, 0, compact_string(name) + i16(level))


def zk_migration_state(state):
    return _framed(21, 0, i8(state))


def no_op():
    return _framed(20, 0, b"")


def begin_transaction():
    return _framed(23, 0, b"")


def end_transaction():
    return _framed(24, 0, b"")


def abort_transaction():
    return _framed(25, 0, b"")


def snapshot(records, *, timestamp=T0):
    """The bytes of a .checkpoint file."""
    header = batch(key=i16(0) + i16(3), value=i16(0) + i64(timestamp) + tags(), control=True)
    body = [batch_of(*records, offset=1)] if records else []
    footer = batch(key=i16(0) + i16(4), value=i16(0) + tags(), control=True, offset=1 + len(records))
    return encode_log([header, *body, footer])


def _brokers(ids):
    return compact_array([i32(broker) for broker in ids])


def _config(resource_type, resource, key, value):
    text = None if value is None else str(value)
    return _framed(
        4, 0, i8(resource_type) + compact_string(resource) + compact_string(key) + compact_string(text)
    )


def _framed(api_key, version, body, tagged=None):
    return Record(value=uvarint(1) + uvarint(api_key) + uvarint(version) + body + tags(tagged))
