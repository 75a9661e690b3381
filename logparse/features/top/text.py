"""The screen of `segments top`: the ranking, and what stands out in the worst."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import ceil

from logparse.errors import FormatError
from logparse.features.top.model import (
    QUIET_MS,
    FormatShare,
    KeyShare,
    ProducerShare,
    Top,
    TopicTop,
)
from logparse.features.top.periods import chart_of
from logparse.features.top.rebatching import LINGER_MS, PRODUCER_SETTINGS
from logparse.output.advice import Fix, draw_fix
from logparse.output.blocks import (
    GAP,
    Block,
    Blocks,
    Column,
    Drawing,
    Excerpt,
    Heading,
    Line,
    Paragraph,
    Table,
    figures,
    names,
)
from logparse.output.phrases import Phrases, instant, rate, size
from logparse.system_topics.decode import DECODERS
from logparse.units import SECOND, counted, format_duration, format_size

_BARS = "▁▂▃▄▅▆▇█"
_LABEL_WIDTH = 6
_MOST_TOPICS = _MOST_ROWS = 5
_MOST_CHARACTERS = 40
_NOTABLE = 0.1
"""A key, a header or a saving stands out from this share on."""
_ABOUT_IDS = (
    "A batch holds no client name or host. A producer gets a new id at each start, unless it has a"
    " transactional id, and its client logs the id. Keys, headers and times can tell whose it is."
)


def draw(say: Phrases, top: Top, *, is_detailed: bool) -> Blocks:
    yield Paragraph(_verdict(top), "strong")
    yield _ranking(top)
    if is_detailed:
        filled = [topic for topic in top.topics if topic.size_bytes]
        yield Excerpt(filled, lambda shown: (b for t in shown for b in _whole_picture(say, t)), 2, "topic")
    else:
        for topic in top.culprits:
            yield from _outline(say, topic)
    yield GAP
    yield from _quiet(say, top)
    for topic in top.culprits:
        if limit := topic.size_limit:
            purpose = (
                f"To make {topic.topic} fit its volume with retention.bytes={size(limit.retention_bytes)}"
            )
            yield from draw_fix(Fix(purpose, limit.advice))
            yield GAP
    more = f"--topic {top.culprits[0].topic} tells more." if top.culprits and not is_detailed else ""
    yield Paragraph(f"{_extent(top)} {more}", "note")
    yield Paragraph(say.footer(explains_brokers=False), "note")


def _share(part: float, whole: float) -> str:
    share = min(1, part / whole) if whole else 0
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 0.99995 else f"{share:.0%}"


def _verdict(top: Top) -> str:
    options = top.options
    times = [
        f" {w} {instant(ms)}" for w, ms in (("from", options.since_ms), ("until", options.until_ms)) if ms
    ]
    if not top.culprits:
        return f"No topic holds any data{''.join(times)}."
    largest, *fastest = top.culprits
    text = f"{largest.topic} holds {size(largest.size_bytes)}{''.join(times)}"
    if len(top.topics) == 1:
        return f"{text}."
    text += (
        f", {_share(largest.size_bytes, top.size_bytes)} of the data in {counted(len(top.topics), 'topic')}"
    )
    for writer in fastest or [largest]:
        if writer.bytes_per_second:
            text += f". But {writer.topic} gets" if fastest else ", and gets"
            text += f" {_share(writer.bytes_per_second, top.bytes_per_second)} of the steady writes"
    return f"{text}."


def _ranking(top: Top) -> Block:
    """A fast writer is shown even if it is still small."""
    fast = [t for t in top.topics[_MOST_TOPICS:] if t.bytes_per_second > 2 * _NOTABLE * top.bytes_per_second]
    rest = [topic for topic in top.topics[_MOST_TOPICS:] if not any(topic is other for other in fast)]
    total = top.size_bytes

    def row(topic: TopicTop) -> list[str]:
        makeup, about = topic.makeup, "~" if topic.is_sampled else ""
        return [
            topic.topic,
            size(topic.size_bytes),
            _share(topic.size_bytes, total),
            rate(topic.bytes_per_second) if topic.bytes_per_second else "-",
            f"{about}{makeup.records:,}",
            f"{makeup.records / makeup.batches:,.1f}" if makeup.batches else "-",
            next(iter(makeup.codecs), "-"),
        ]

    columns = [names("TOPIC"), *figures("SIZE", "SHARE", "WRITES", "RECORDS", "A BATCH"), Column("CODEC")]
    return Table(columns, [*top.topics[:_MOST_TOPICS], *fast, *rest], row, _MOST_TOPICS + len(fast), "topic")


def _note(label: str, *sentences: str) -> Paragraph:
    return Paragraph(" ".join(filter(None, sentences)), lead=label.ljust(_LABEL_WIDTH))


def _outline(say: Phrases, topic: TopicTop) -> Blocks:
    yield Heading(topic.topic)
    yield from _when(say, topic)
    yield _note("Who", _who(topic), _newcomer(topic))
    yield _note("What", _typical_record(topic), *_oddities(topic))
    yield _note("Fix", _saving(topic))


def _whole_picture(say: Phrases, topic: TopicTop) -> Blocks:
    makeup, total = topic.makeup, topic.size_bytes
    yield from _outline(say, topic)
    yield _note("Bytes", _parts(topic))
    yield _note("Sizes", _sizes(topic))

    def producer_row(share: ProducerShare) -> list[str]:
        number = str(share.producer_id) if share.producer_id >= 0 else "no id"
        sizes = size(share.size_bytes), _share(share.size_bytes, total)
        return [number, share.transactional_id or "", *sizes, *_times(say, share)]

    def key_row(share: KeyShare) -> list[str]:
        shares = _share(share.records, makeup.records), _share(share.content_bytes, makeup.content_bytes)
        return [_key(topic, share), f"{share.records:,}", *shares]

    def format_row(share: FormatShare) -> list[str]:
        counts = f"{share.records:,}", _share(share.records, makeup.records)
        return [_format(share), *counts, *_times(say, share)]

    times = Column("FIRST"), Column("LAST")
    columns = [Column("PRODUCER"), names("TRANSACTIONAL ID"), *figures("SIZE", "SHARE"), *times]
    yield Table(columns, makeup.producers, producer_row, _MOST_ROWS, "producer")
    yield Paragraph(_ABOUT_IDS if makeup.producer_count != 0 else "", "note")
    groups = [(g.group, f"{g.records:,}", _share(g.records, makeup.records)) for g in makeup.groups]
    yield Table([names("GROUP"), *figures("RECORDS", "SHARE")], groups, None, _MOST_ROWS, "group")
    keys = sorted(() if groups else makeup.keys, key=lambda key: -_weight(topic, key))
    keys = [key for key in keys if key.records > makeup.undercounts.key_records or _weight(topic, key) > 0.01]
    yield Table([names("KEY"), *figures("RECORDS", "SHARE", "OF BYTES")], keys, key_row, _MOST_ROWS, "key")
    headers = [
        (_shown(h.key), size(h.size_bytes), _share(h.size_bytes, makeup.content_bytes))
        for h in makeup.headers
    ]
    yield Table([names("HEADER"), *figures("SIZE", "OF BYTES")], headers, None, _MOST_ROWS, "header")
    columns = [Column("VALUE"), *figures("RECORDS", "SHARE"), *times]
    yield Table(columns, makeup.formats if len(makeup.formats) > 1 else [], format_row, _MOST_ROWS, "format")
    partitions = [(p.partition, size(p.size_bytes), _share(p.size_bytes, total)) for p in topic.partitions]
    yield Table(figures("PARTITION", "SIZE", "SHARE"), partitions, None, _MOST_ROWS, "partition")
    yield Paragraph(" ".join(_undercounts(topic)), "note")


def _times(say: Phrases, share: ProducerShare | FormatShare) -> list[str]:
    return [say.time_cells(at_ms)[0] for at_ms in (share.first_ms, share.last_ms)]


def _when(say: Phrases, topic: TopicTop) -> Blocks:
    def lines(width: int) -> Blocks:
        makeup, columns = topic.makeup, min(48, width - _LABEL_WIDTH)
        if not (chart := chart_of(makeup.periods, makeup.step_ms, columns, say.inspection.now_ms)):
            return
        peak = max(chart.sizes) or 1
        bars = "".join(_BARS[ceil(len(_BARS) * part / peak) - 1] if part else " " for part in chart.sizes)
        scale = f"  █ = {format_size(peak)} in {format_duration(chart.step_ms)}"
        fits = _LABEL_WIDTH + len(bars) + len(scale) <= width
        yield Line([("When".ljust(_LABEL_WIDTH), ""), (bars, "action"), (scale if fits else "", "note")])
        span = f"{format_duration(chart.end_ms - chart.start_ms)} from {instant(chart.start_ms)}."
        yield _note("", "" if fits else f"{scale.strip()}.", span, _change(say, topic))

    yield Drawing(lines)


def _change(say: Phrases, topic: TopicTop) -> str:
    if not topic.rate_change:
        return ""
    at_ms, before, after = topic.rate_change
    verb = "rose" if after > before else "fell"
    return f"The rate {verb} from {rate(before)} to {rate(after)} at {say.dated(at_ms)}."


def _who(topic: TopicTop) -> str:
    makeup = topic.makeup
    if makeup.groups:
        most = (f"{g.group} ({_share(g.records, makeup.records)})" for g in makeup.groups[:3])
        return f"The groups with the most records: {', '.join(most)}."
    if not makeup.producers:
        return ""
    first, count = makeup.producers[0], makeup.producer_count
    share = _share(first.size_bytes, topic.size_bytes)
    if first.producer_id < 0:
        return f"Producers without an id wrote {share}. They are not idempotent, and cannot be told apart."
    name = f" (transactional id {first.transactional_id})" if first.transactional_id else ""
    times = f", from {instant(first.first_ms)} to {instant(first.last_ms or 0)}" if first.first_ms else ""
    text = f"Producer {first.producer_id}{name} wrote {share}{times}."
    if first.size_bytes < _NOTABLE * topic.size_bytes:
        text = f"It is spread over {'thousands of' if count is None else f'{count:,}'} producer ids. {text}"
    return text if name else f"{text} The files hold no client name or host."


def _newcomer(topic: TopicTop) -> str:
    """Whoever makes the disk fill now need not have written the most yet."""
    change, producers = topic.rate_change, topic.makeup.producers
    if not change or change.bytes_per_second_after < change.bytes_per_second_before:
        return ""
    since_ms = change.at_ms - topic.makeup.step_ms
    new = next((p for p in producers if p.producer_id >= 0 and (p.first_ms or 0) >= since_ms), None)
    since_bytes = sum(period.size_bytes for period in topic.makeup.periods if period.at_ms >= since_ms)
    if not new or new is producers[0] or 2 * new.size_bytes < since_bytes:
        return ""
    return f"But producer {new.producer_id} wrote {_share(new.size_bytes, since_bytes)} since the rate rose."


def _shown(data: bytes) -> str:
    text = data.decode(errors="replace")
    text = f'"{text}"' if text.isprintable() and "\ufffd" not in text else f"0x{data.hex()}"
    return text if len(text) <= _MOST_CHARACTERS else f"{text[: _MOST_CHARACTERS - 1]}…"


def _key(topic: TopicTop, share: KeyShare) -> str:
    """In Kafka's own topics, a key is shown by its fields."""
    with suppress(FormatError):
        if (decode := DECODERS.get(topic.topic)) and (fields := decode(share.key, None).key):
            return _shown(" ".join(map(str, fields.values())).encode())
    return _shown(share.key)


def _format(share: FormatShare) -> str:
    return f"schema {share.schema_id}" if share.schema_id else share.format.replace("json", "JSON")


def _weight(topic: TopicTop, key: KeyShare) -> float:
    makeup = topic.makeup
    return max(key.records / max(1, makeup.records), key.content_bytes / max(1, makeup.content_bytes))


def _typical_record(topic: TopicTop) -> str:
    sizes = topic.makeup.record_sizes
    if not sizes:
        return ""
    tail = f", but 1% have {size(sizes.p99)} or more" if sizes.p99 > 10 * sizes.p50 else ""
    return f"The median record has {size(sizes.p50)}{tail}."


def _oddities(topic: TopicTop) -> Iterator[str]:
    makeup = topic.makeup
    hot = [key for key in makeup.keys if key.records > 1 and _weight(topic, key) >= _NOTABLE]
    if hot and not makeup.groups:
        key = max(hot, key=lambda key: key.content_bytes)
        yield (
            f"Key {_key(topic, key)} has {_share(key.records, makeup.records)} of the records and"
            f" {_share(key.content_bytes, makeup.content_bytes)} of their bytes."
        )
    fullest, count = topic.partitions[0], len(topic.partitions)
    if count > 1 and fullest.size_bytes > 2 * (topic.size_bytes - fullest.size_bytes) / (count - 1):
        share = _share(fullest.size_bytes, topic.size_bytes)
        yield f"Of {count} partitions, number {fullest.partition} holds {share}."
    for name, size_bytes in makeup.headers[:1]:
        if size_bytes >= _NOTABLE * makeup.content_bytes > 0:
            yield f"Header {_shown(name)} is {_share(size_bytes, makeup.content_bytes)} of the bytes."
    if makeup.overhead_bytes > 3 * _NOTABLE * makeup.uncompressed_bytes:
        yield f"Overhead is {_share(makeup.overhead_bytes, makeup.uncompressed_bytes)} of the bytes."
    formats = [share for share in makeup.formats if share.format != "null"]
    odd = sum(share.records for share in formats[1:])
    if odd and formats[0].format in ("json", "schema") and formats[0].records > odd:
        share = _share(odd, makeup.records)
        yield f"Not in the usual {_format(formats[0])}: {counted(odd, 'value')} ({share})."


def _saving(topic: TopicTop) -> str:
    makeup, total = topic.makeup, sum(topic.makeup.codecs.values())
    if not makeup.records or not makeup.batches:
        return ""
    codecs = [name.replace("none", "uncompressed") for name in makeup.codecs]
    if len(codecs) > 1:
        codecs = [
            f"{_share(part, total)} {n}" for n, part in zip(codecs, makeup.codecs.values(), strict=True)
        ]
    ratio = f" ({makeup.uncompressed_bytes / total:.1f} to 1)" if set(makeup.codecs) != {"none"} else ""
    per_batch = makeup.records / makeup.batches
    text = f"It is {', '.join(codecs)}{ratio}, with {per_batch:,.1f} records a batch."
    if makeup.zstd_bytes > (1 - _NOTABLE) * total:
        return f"{text} Larger batches and zstd would save little."
    text += f" In full zstd batches it would take {size(makeup.zstd_bytes)},"
    text += f" {_share(total - makeup.zstd_bytes, total)} less."
    if topic.topic.startswith("__"):
        return f"{text} But the brokers write this topic, so its clients must commit less often."
    text += f" Give its producers {PRODUCER_SETTINGS}."
    if makeup.codecs.keys() - {"none", "zstd"}:  # a broker compresses anew, with any codec that a topic names
        text += " The topic's own compression.type must be producer or zstd."
    lingering_bytes = topic.bytes_per_second * LINGER_MS / SECOND
    if 0 < lingering_bytes < 2 * total / makeup.batches:
        text += " At its rate few batches will fill, so expect less."
    return text


def _parts(topic: TopicTop) -> str:
    makeup = topic.makeup
    parts = {"keys": makeup.key_bytes, "values": makeup.value_bytes, "headers": makeup.header_bytes}
    parts["overhead"] = makeup.overhead_bytes
    shares = ", ".join(f"{name} {_share(part, makeup.uncompressed_bytes)}" for name, part in parts.items())
    return f"{size(makeup.uncompressed_bytes)} uncompressed: {shares}."


def _sizes(topic: TopicTop) -> str:
    if not (sizes := topic.makeup.record_sizes):
        return ""
    largest = f"the largest {'seen ' if topic.is_sampled else ''}{size(sizes.largest)}"
    return f"Median {size(sizes.p50)}, p90 {size(sizes.p90)}, p99 {size(sizes.p99)}, {largest}."


def _undercounts(topic: TopicTop) -> Iterator[str]:
    keys, producers, headers, groups = topic.makeup.undercounts
    for noun, count, amount in (
        ("key", keys, counted(keys, "record")),
        ("producer", producers, size(producers)),
        ("header", headers, size(headers)),
        ("group", groups, counted(groups, "record")),
    ):
        if count:
            yield f"There are too many {noun}s to keep, so each may have up to {amount} more."


def _quiet(say: Phrases, top: Top) -> Blocks:
    def listed(topics: Sequence[TopicTop]) -> str:
        return say.listing([f"{topic.topic} ({size(topic.size_bytes)})" for topic in topics])

    quiet, age = [topic for topic in top.topics if topic.is_quiet], format_duration(QUIET_MS)
    unread = [topic for topic in quiet if topic.readers and not topic.readers.is_read]
    others = [topic for topic in quiet if not topic.readers or topic.readers.is_read]
    if unread:
        groups = "any group that was seen" if top.unseen_groups else "any group"
        text = f"Not written for {age}, and no commit from {groups}: {listed(unread)}."
        yield _note("Idle", text, "A reader that commits nothing leaves no trace.")
    if others:
        yield _note("Quiet", f"Not written for {age}, but may be read: {listed(others)}.")


def _extent(top: Top) -> str:
    sampled = [topic for topic in top.topics if topic.is_sampled]
    if not sampled:
        return "All of one copy of each partition was read."
    read = size(sum(topic.read_bytes for topic in top.topics))
    return (
        f"A sample (~): {read} of one copy of each partition was read. Shares in {sampled[0].topic} are"
        f" within about {counted(ceil(100 * sampled[0].margin), 'point')}. --deep reads all."
    )
