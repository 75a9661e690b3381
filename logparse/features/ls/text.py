"""`segments ls`."""

from collections.abc import Hashable, Iterable, Sequence
from functools import partial
from itertools import groupby

from logparse.broker.model import HighWatermarkSource, Partition
from logparse.config.keys import BROKER_KEYS
from logparse.config.layers import Config, SettingSource
from logparse.features.ls.rows import MAIN_SETTINGS
from logparse.features.ls.topics import Order, Topic, in_order, roll_up
from logparse.logdir.model import Segment
from logparse.logdir.names import METADATA_TOPIC
from logparse.output import phrases
from logparse.output.blocks import GAP, Blocks, Column, Heading, Paragraph, Table, figures, names
from logparse.rules.assumptions import unsettled
from logparse.units import broker_list, counted, format_instant, zone_name

_SOURCES: dict[SettingSource, str] = {
    "set": "--set",
    "topic-config-file": "--topic-config",
    "topic-override": "topic override",
    "dynamic-broker": "dynamic, this broker",
    "dynamic-default": "dynamic, all brokers",
    "broker-config-file": "--broker-config",
    "default": "Kafka's default",
    "assumed-default": "assumed default",
}
_WATERMARK_SOURCES: dict[HighWatermarkSource, str] = {
    "checkpoint": "checkpoint",
    "no-checkpoint": "assumed: no checkpoint",
    "busy-broker": "assumed: the checkpoint lags only a little",
}
_MOST_IN_DETAIL = 12
"""A terminal gets the segments of this many partitions. Of more, it gets a row for each partition."""


def draw(say: phrases.Phrases, by_segment: bool, order: Order) -> Blocks:
    partitions = in_order(say.inspection.partitions, order)
    if by_segment and not say.show_all and len({p.name for p in partitions}) > _MOST_IN_DETAIL:
        yield from _draw_partitions(say, partitions, "Add --partition or --all to list the segments.")
        if len({partition.topic for partition in partitions}) == 1:
            yield from _draw_configs(say, partitions)
    elif by_segment or not partitions:
        for _, run in groupby(partitions, key=lambda partition: (partition.cluster_id, partition.topic)):
            of_topic = list(run)
            for copies in say.once(
                of_topic, lambda copy: copy, id if say.show_all else partial(_details, say)
            ):
                yield from _draw_segments(say, copies)
            yield from _draw_configs(say, of_topic)
    elif say.wants_detail:
        yield from _draw_partitions(say, partitions, "Add --topic for details.")
    else:
        yield from _draw_topics(say, partitions, order)
    if say.inspection.remote_partitions:
        yield from _draw_remote(say, in_order(list(say.inspection.remote_partitions), order), by_segment)
    yield GAP
    yield Paragraph(say.footer(), "note")


def _draw_remote(say: phrases.Phrases, partitions: list[Partition], by_segment: bool) -> Blocks:
    yield Heading("In remote storage")
    rows = [
        [
            partition.name,
            partition.topic_id or "",
            str(segments[0].base_offset),
            str(max(segment.end_offset for segment in segments)),
            "" if by_segment else f"{len(segments):,}",
            phrases.size(sum(segment.size_bytes for segment in segments)),
            *_checked(say, segments),
            _newest(partition, max(segments, key=lambda segment: segment.max_timestamp_ms or 0)),
        ]
        for partition in partitions
        for segments in ([(s,) for s in partition.segments] if by_segment else [partition.segments])
    ]
    columns = [names("PARTITION"), Column("TOPIC ID"), *figures("START", "END", "SEGMENTS", "SIZE")]
    if len({(p.topic, p.topic_id) for p in partitions}) == len({p.topic for p in partitions}):
        rows = [[name, "", *rest] for name, _, *rest in rows]  # no topic was deleted and made again
    yield Table(
        [*columns, *figures("RECORDS"), Column("CRC"), Column(f"NEWEST RECORD ({zone_name()})")],
        rows,
        is_attached=True,
    )
    yield Paragraph(
        "These take no room on a broker's disk, and can repeat each other and local segments.", "note"
    )


def _retention(partition: Partition) -> str:
    config = partition.config
    if partition.is_kept:
        return "kept"
    if not partition.is_retained:
        return "by snapshot" if partition.topic == METADATA_TOPIC else f"-{partition.state}"
    in_force = map(config.local_limit, ("retention.ms", "retention.bytes"))
    keys = [key for key in in_force if config.deletes and config.number(key) >= 0]
    limits = [phrases.starred(phrases.setting_value(config, key), config[key].settled_by) for key in keys]
    if config.compacts:
        policy = "compact"
    elif config.uploads:
        policy = "tiered"
    elif not limits:
        policy = "unlimited"
    else:
        return ", ".join(limits)
    return ", ".join([phrases.starred(policy, config["cleanup.policy"].settled_by), *limits])


def _checked(say: phrases.Phrases, segments: Iterable[Segment]) -> list[str]:
    if not say.inspection.is_deep:
        return ["", ""]
    found = [segment.totals for segment in segments]
    totals = list(filter(None, found))
    records = f"{sum(total.records for total in totals):,}"
    if len(totals) < len(found):
        return [records, "?"]
    return [records, "ok" if all(total.crc_ok for total in totals) else "BAD"]


def _facts(partition: Partition) -> Hashable:
    """Healthy replicas have different segment boundaries, so those do not tell them apart."""
    is_damaged = any(segment.totals and not segment.totals.crc_ok for segment in partition.segments)
    ends = partition.log_start_offset, partition.log_end_offset, partition.is_end_known
    return ends, phrases.size(partition.size_bytes), _retention(partition), is_damaged


def _segment_count(live: int, total: int) -> str:
    return f"{live}+{total - live}" if total > live else str(live)


def _known(cell: str, copies: Sequence[Partition]) -> str:
    """A figure that leaves out a folder which could not be read gets a question mark."""
    if not any(copy.is_unlisted for copy in copies):
        return cell
    return "?" if all(copy.is_unlisted for copy in copies) else f"{cell}+?"


def _topic_cells(say: phrases.Phrases, topic: Topic) -> list[str]:
    one_of_each_broker = {copy.broker_id: copy for copy in topic.copies}.values()
    return [
        topic.name + say.cluster_suffix(topic.cluster_id),
        f"{topic.partition_count:,}",
        f"{len(topic.copies):,}" if say.has_many_brokers else "",
        _known(_segment_count(topic.live_count, topic.segment_count), topic.copies),
        _known(phrases.size(topic.size_bytes), topic.copies),
        *_checked(say, topic.segments),
        " or ".join(dict.fromkeys(map(_retention, one_of_each_broker))),
    ]


def _draw_topics(say: phrases.Phrases, partitions: list[Partition], order: Order) -> Blocks:
    topics = roll_up(partitions, order)
    folded = [topic for topic in topics if topic.can_be_folded]
    if say.show_all or len(folded) == len(topics):
        folded = []
    rows = [_topic_cells(say, topic) for topic in topics if not (folded and topic.can_be_folded)]
    columns = [names("TOPIC"), *figures("PARTITIONS", "COPIES", "SEGMENTS", "SIZE", "RECORDS")]
    yield Table([*columns, Column("CRC"), names("RETENTION")], rows)
    if folded:
        size = phrases.size(sum(topic.size_bytes for topic in folded))
        yield Paragraph(
            f"… and {counted(len(folded), 'internal topic')} ({size}). Add --all to show them.", "note"
        )
    yield from _draw_totals(partitions, rows, "Add --all to list the partitions, or --topic for details.")
    if any(len(topic.copies) > topic.partition_count for topic in topics):
        yield Paragraph("A topic's figures add up all its copies.", "note")


def _draw_partitions(say: phrases.Phrases, partitions: list[Partition], hint: str) -> Blocks:
    rows = []
    for copies in say.once(partitions, lambda partition: partition, _facts):
        partition = copies.first
        rows.append(
            [
                copies.name,
                str(partition.log_start_offset),
                str(partition.log_end_offset) if partition.is_end_known else "?",
                _known(_segment_count(len(partition.live_segments), len(partition.segments)), [partition]),
                _known(phrases.size(partition.size_bytes), [partition]),
                *_checked(say, partition.segments),
                _retention(partition),
            ]
        )
    columns = [names("PARTITION"), *figures("START", "END", "SEGMENTS", "SIZE", "RECORDS")]
    yield Table([*columns, Column("CRC"), names("RETENTION")], rows)
    yield from _draw_totals(partitions, rows, hint)


def _draw_totals(partitions: list[Partition], rows: list[list[str]], hint: str) -> Blocks:
    """The last cell of each row is its retention."""
    yield GAP
    segments = counted(sum(len(partition.live_segments) for partition in partitions), "segment")
    total = phrases.size(sum(partition.size_bytes for partition in partitions))
    yield Paragraph(f"{_count(partitions)}, {segments}, {total}. {hint}")
    if any(len(partition.segments) > len(partition.live_segments) for partition in partitions):
        yield Paragraph("The number after + counts .deleted, .cleaned and .swap segments.", "note")
    if any("*" in row[-1] for row in rows):
        flags = unsettled(partition for partition in partitions if partition.is_retained)
        yield Paragraph(
            f"* This is assumed. Give the real value with {' and '.join(flags or ['--broker-config'])}.",
            "note",
        )


def _count(partitions: list[Partition]) -> str:
    distinct = len({(partition.cluster_id, partition.name, partition.state) for partition in partitions})
    copies = f" in {len(partitions):,} copies" if distinct < len(partitions) else ""
    return counted(distinct, "partition") + copies


def _details(say: phrases.Phrases, partition: Partition) -> Hashable:
    """Copies that agree in this share one table of segments."""
    return _describe_offsets(partition), _segment_rows(say, partition)


def _segment_rows(say: phrases.Phrases, partition: Partition) -> tuple[tuple[object, ...], ...]:
    return tuple(
        (
            segment.base_offset,
            segment.state,
            phrases.size(segment.size_bytes),
            *_checked(say, [segment]),
            _newest(partition, segment),
        )
        for segment in partition.focused_segments
    )


def _describe_offsets(partition: Partition) -> str:
    return (
        f"Log start {partition.log_start_offset} ({partition.log_start_source.replace('-', ' ')}),"
        f" end {partition.log_end_offset if partition.is_end_known else 'unknown'}, high watermark"
        f" {partition.high_watermark} ({_WATERMARK_SOURCES[partition.high_watermark_source]})."
    )


def _draw_segments(say: phrases.Phrases, copies: phrases.Alike[Partition]) -> Blocks:
    partition, labels = copies.first, [copies.name]
    for role in dict.fromkeys(filter(None, (copy.role for copy in copies.items))):
        holders = [copy.broker_id for copy in copies.items if copy.role == role]
        labels.append(role if len(holders) == len(copies.items) else f"{role} on {broker_list(holders)}")
    if partition.state != "live":
        labels.append(f"-{partition.state}")
    yield Heading(", ".join(labels))
    yield Paragraph(_describe_offsets(partition))
    rows = _segment_rows(say, partition)
    columns = [*figures("SEGMENT"), Column("STATE"), *figures("SIZE", "RECORDS"), Column("CRC")]
    yield Table([*columns, Column(f"NEWEST RECORD ({zone_name()})")], rows, is_attached=True)


def _newest(partition: Partition, segment: Segment) -> str:
    if segment.max_timestamp_ms is not None:
        return format_instant(segment.max_timestamp_ms, zone=False)
    if segment.age_source == "unknown":
        return "unreadable"
    if segment.state == "active" and not segment.size_bytes:
        return "-"
    if not partition.has_file_times:
        return "none"
    return f"none; mtime {format_instant(segment.mtime_ms, zone=False)}"


def _draw_configs(say: phrases.Phrases, partitions: Sequence[Partition]) -> Blocks:
    """The settings of one topic, once for all the brokers that agree on them."""
    holders: dict[tuple[tuple[str, ...], ...], list[Partition]] = {}
    for partition in {id(p.config): p for p in partitions if p.is_retained}.values():
        holders.setdefault(_setting_rows(say, partition.config), []).append(partition)
    columns = [Column("SETTING"), Column("VALUE"), Column("SOURCE"), Column("CONFIRM WITH")]
    for rows, copies in holders.items():
        yield GAP
        if len(holders) > 1:
            places = broker_list(copy.broker_id for copy in copies) or copies[0].log_dir
            yield Paragraph(f"On {places}:", "strong")
        yield Table(columns, rows, is_attached=True)


def _setting_rows(say: phrases.Phrases, config: Config) -> tuple[tuple[str, ...], ...]:
    period = "log.cleaner.backoff.ms" if config.compacts else "log.retention.check.interval.ms"
    rows = []
    for name, setting in config.items():
        is_notable = name not in BROKER_KEYS and setting.source not in ("default", "assumed-default")
        if (
            name in (*MAIN_SETTINGS, "file.delete.delay.ms", period)
            or is_notable
            or (say.wants_detail and setting.value)
        ):
            rows.append(
                (
                    name,
                    phrases.setting_value(config, name),
                    _SOURCES[setting.source],
                    setting.settled_by or "",
                )
            )
    return tuple(rows)
