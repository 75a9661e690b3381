"""`segments top` as JSON and CSV."""

from logparse.features.top.model import Top, TopicTop
from logparse.output.advice import advice_row
from logparse.output.rows import Row, json_bytes


def topic_row(topic: TopicTop) -> Row:
    """The figures that fit a cell."""
    makeup = topic.makeup
    return {
        "topic": topic.topic,
        "cluster_id": topic.cluster_id,
        "size_bytes": topic.size_bytes,
        "bytes_per_second": round(topic.bytes_per_second, 3),
        "last_write_ms": topic.last_write_ms,
        "is_sampled": topic.is_sampled,
        "read_bytes": topic.read_bytes,
        "margin": round(topic.margin, 4),
        "records": makeup.records,
        "batches": makeup.batches,
        "markers": makeup.markers,
        "key_bytes": makeup.key_bytes,
        "value_bytes": makeup.value_bytes,
        "header_bytes": makeup.header_bytes,
        "overhead_bytes": makeup.overhead_bytes,
        "zstd_bytes": makeup.zstd_bytes,
        "is_quiet": topic.is_quiet,
    }


def whole_row(topic: TopicTop) -> Row:
    makeup, limit = topic.makeup, topic.size_limit
    return topic_row(topic) | {
        "codecs": makeup.codecs,
        "record_sizes": makeup.record_sizes._asdict() if makeup.record_sizes else None,
        "partitions": [share._asdict() for share in topic.partitions],
        "producers": [share._asdict() for share in makeup.producers],
        "keys": [share._asdict() | {"key": json_bytes(share.key)} for share in makeup.keys],
        "headers": [{"key": json_bytes(share.key), "bytes": share.size_bytes} for share in makeup.headers],
        "groups": [share._asdict() for share in makeup.groups],
        "formats": [share._asdict() for share in makeup.formats],
        "undercounts": makeup.undercounts._asdict(),
        "hours": [period._asdict() for period in topic.hours],
        "rate_change": topic.rate_change._asdict() if topic.rate_change else None,
        "readers": topic.readers._asdict() if topic.readers else None,
        "retention_bytes": limit.retention_bytes if limit else None,
        "advice": advice_row(limit.advice if limit else None),
    }


def body(top: Top) -> Row:
    return {"topics": map(whole_row, top.topics)}
