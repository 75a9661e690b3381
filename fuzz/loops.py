"""Takes any bytes through every loop that reads a log. None may raise, and their answers must agree."""

import base64
import json

from fuzz import seeds
from logparse.limits import Limits
from logparse.loops import columns, frames
from logparse.loops.keys import KeyMap, join_neighbours
from logparse.loops.lines import EachHeader, Number, SequenceAt, Spelled, Template, line
from logparse.loops.tables import Headers, Records
from logparse.output.lines import CSV_CELLS, JSON_BYTES, JSON_IN_CSV, write_lines
from logparse.segment.batch import CONTROL
from logparse.segment.blocks import Block
from logparse.segment.record_filter import RecordFilter
from logparse.segment.scan import scan
from logparse.segment.walk import Damage, Walk
from tests.support.reading import blob_of, iter_blocks

LIMITS = Limits(max_batch_bytes=1 << 18, max_batch_records=200, max_batch_headers=200)


def check_log(data: bytes) -> None:
    log = seeds.reseal(data) if len(data) % 8 else data
    index = data[-24:] if len(data) >= 24 else b""
    with blob_of(log) as blob:
        totals = scan(Walk(blob, limits=LIMITS), offset_index=index, time_index=index)
        assert totals.data_bytes <= len(log)
        for item in iter_blocks(blob, limits=LIMITS):
            if not isinstance(item, Damage):
                _check_lines(item)
                _check_columns(item, data[-2:])


def _lines(block: Block, *parts: object) -> bytes:
    template = Template(line(), line(*parts))
    return b"".join(write_lines(block, lambda _: template, {}))


def _unspelled(field: object) -> object:
    if isinstance(field, dict):
        return base64.b64decode(field["base64"])
    return field.encode() if isinstance(field, str) else field


def _check_lines(block: Block) -> None:
    text = _lines(
        block,
        *("[", Number(Records.timestamps), ",", Spelled(Records.value_starts, JSON_BYTES)),
        *(EachHeader(line(",", Spelled(Headers.value_starts, JSON_BYTES)), "", "", ""), "]\n"),
    )
    assert [list(map(_unspelled, json.loads(row))) for row in text.splitlines()] == [
        [record.timestamp_ms, record.value, *(value for _, value in record.headers)]
        for record in block.record_list()
    ]
    cells = Spelled(Records.key_starts, CSV_CELLS), Spelled(Records.value_starts, JSON_IN_CSV)
    _lines(block, SequenceAt(Records.offsets), *cells)


def _check_columns(block: Block, wanted: bytes) -> None:
    keys, values, offsets = block.keys.to_list(), block.values.to_list(), block.records.offsets
    assert list(block.values.contain(wanted)) == [value is not None and wanted in value for value in values]
    assert list(block.keys.equal(wanted)) == [key == wanted for key in keys]
    assert columns.gather(*block.values) == b"".join(filter(None, values))
    block.only(RecordFilter(1, 9, 0, headers=((wanted, None),)).matches(block)).record_list()
    latest = KeyMap(3)
    latest.put(keys, offsets)
    join_neighbours(latest.are_superseded(keys, offsets), block.records, [1.0] * len(block.run))
    markers = columns.have_bits(block.batches.attributes, CONTROL, CONTROL).count(1)
    frames.settle_inner_transactions(block.batches, bytes(markers))
