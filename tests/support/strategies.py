"""Hypothesis strategies for what a healthy broker can have on disk."""

from dataclasses import dataclass, replace

from hypothesis import strategies as st

from .encoder import NO_TIMESTAMP, T0, Batch, Record, codecs_for, marker
from .logdir import DAY

MAGICS = (2, 1, 0)

#: Mostly near T0 and in no order, with the values at which readers slip.
timestamps = st.one_of(
    st.integers(T0 - DAY, T0 + DAY),
    st.integers(T0 - 5, T0 + 5),
    st.sampled_from([NO_TIMESTAMP, 0, 1, T0 // 1000, T0 * 1000, 2**62]),
)

#: The long ones cross the widths of a varint and the block sizes of snappy and LZ4.
payloads = st.one_of(
    st.binary(max_size=20),
    st.none(),
    st.text(max_size=10).map(str.encode),
    st.builds(
        lambda unit, size: (unit * size)[:size],
        st.binary(min_size=1, max_size=4),
        st.sampled_from([63, 64, 300, 8191, 8192, 70_000]),
    ),
)

headers = st.lists(st.tuples(st.text(max_size=6), st.none() | st.binary(max_size=6)), max_size=3).map(tuple)
gaps = st.sampled_from([0, 0, 0, 1, 200])
producer_ids = st.integers(0, 2**63 - 1)


@st.composite
def _records(draw, magic, max_size):
    """At least one record, with rising offsets that may have gaps."""
    one = st.builds(Record, payloads, payloads, timestamps, headers if magic == 2 else st.just(()))
    records, offset = [], -1
    for record in draw(st.lists(one, min_size=1, max_size=max_size)):
        offset += 1 + draw(gaps)
        records.append(replace(record, offset=offset))
    return tuple(records)


@st.composite
def legacy_batches(draw, magic):
    codec = draw(st.sampled_from(codecs_for(magic)))
    records = draw(_records(magic, 1 if codec == "none" else 4))
    append_time = draw(st.none() | st.integers(T0 - DAY, T0 + DAY)) if magic == 1 else None
    return Batch(records, records[0].offset, records[-1].offset, magic, codec, append_time)


@st.composite
def data_batches(draw):
    """Format 2, as a producer sends it or as the cleaner leaves it with some records."""
    records = draw(_records(2, 4))
    batch = Batch(
        records,
        base_offset=0,
        last_offset=records[-1].offset + draw(gaps),
        codec=draw(st.sampled_from(codecs_for(2))),
        log_append_time=draw(st.none() | st.integers(T0 - DAY, T0 + DAY)),
        delete_horizon=draw(st.sampled_from([None, None, T0 + DAY])),
    )
    if not draw(st.booleans()):
        return batch
    return replace(
        batch,
        producer_id=draw(producer_ids),
        producer_epoch=draw(st.integers(0, 2**15 - 1)),
        base_sequence=draw(st.integers(0, 2**31 - 1)),
        transactional=draw(st.booleans()),
    )


markers = st.builds(marker, producer_ids, commit=st.booleans(), timestamp=st.integers(T0 - DAY, T0 + DAY))
empty_batches = (data_batches() | markers).map(Batch.compacted)


def batches(magics=MAGICS):
    """One batch of any kind, numbered from 0 or a little above."""
    kinds = {
        2: [data_batches(), data_batches(), markers, empty_batches],
        1: [legacy_batches(1)],
        0: [legacy_batches(0)],
    }
    return st.sampled_from([kind for magic in magics for kind in kinds[magic]]).flatmap(lambda kind: kind)


base_offsets = st.sampled_from([0, 0, 1, 1000, 2**31, 2**62])


@st.composite
def segments(draw, magics=MAGICS, base_offset=0, min_size=0, max_size=6):
    """The batches of one .log file, with rising offsets from `base_offset` on."""
    placed = []
    for batch in draw(st.lists(batches(magics), min_size=min_size, max_size=max_size)):
        placed.append(batch.shifted(placed[-1].last_offset + 1 if placed else base_offset))
    return placed


@dataclass(frozen=True)
class PartitionPlan:
    first_offset: int
    #: For each segment, the batches and the options of `Partition.segment`.
    segments: list

    def add_to(self, log_dir, topic="events", **options):
        partition = log_dir.partition(topic, **options)
        base_offset = self.first_offset
        for batches, segment_options in self.segments:
            segment = partition.segment(*batches, base_offset=base_offset, **segment_options)
            # A closed segment that the cleaner emptied still spans the offsets that it once held.
            base_offset = max(segment.next_offset, base_offset + 1)
        return partition


@st.composite
def partitions(draw, magics=MAGICS, max_segments=4):
    """A `PartitionPlan`: `plan.add_to(LogDir(path))` gives the partition."""
    options = st.fixed_dictionaries(
        {"index_interval": st.sampled_from([0, 100, 4096]), "mtime": st.integers(T0 - DAY, T0)}
    )
    segment = st.tuples(st.lists(batches(magics), max_size=5), options)
    planned = draw(st.lists(segment, min_size=1, max_size=max_segments))
    if draw(st.booleans()):
        active_batches, active_options = planned[-1]
        planned[-1] = (active_batches, {**active_options, "preallocate": 4 * 2**20})
    return PartitionPlan(draw(base_offsets), planned)


@st.composite
def damaged(draw, data):
    """These bytes after up to three mishaps: overwritten, cut short, or with a piece added or lost."""
    data = bytearray(data)
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(data)))
        noise = draw(st.binary(min_size=1, max_size=20) | st.sampled_from([b"\xff" * 4, b"\x7f", bytes(70)]))
        match draw(st.sampled_from(["overwrite", "overwrite", "flip", "insert", "remove", "truncate"])):
            case "overwrite":
                data[start : start + len(noise)] = noise
            case "flip" if start < len(data):
                data[start] ^= 1 << noise[0] % 8
            case "insert":
                data[start:start] = noise
            case "remove":
                del data[start : start + len(noise)]
            case "truncate":
                del data[start:]
    return bytes(data)
