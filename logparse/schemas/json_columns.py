"""Lets Arrow parse many JSON records at once. It gives what reading them one by one gives, or nothing."""

import re

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from logparse.schemas.model import FRAME_BYTES

_SCALARS = pa.bool_(), pa.int64(), pa.float64(), pa.string()
_ODD_NUMBERS = re.compile(rb"Inf(inity)?[\s,\]}.eE]"), re.compile(rb"NaN"), re.compile(rb"-0[\s,\]}]")
"""Arrow takes more spellings of the first two than Python does, and keeps the sign of the last."""
_LONGEST = 1 << 30


def json_column(kind: pa.DataType, records: pa.Array) -> pa.Array | None:
    """`records` have their frames. None means that each needs a look of its own."""
    if not pa.types.is_struct(kind) or not _is_plain(kind):
        return None
    documents = pc.binary_slice(records, FRAME_BYTES, _LONGEST)
    # No document can reach over "}", a line break and "{". So if the count is right, each record is one.
    if not pc.all(pc.and_(pc.starts_with(documents, "{"), pc.ends_with(documents, "}"))).as_py():
        return None
    text = b"\n".join(documents.to_pylist())
    if len(text) >= _LONGEST or any(pattern.search(text) for pattern in _ODD_NUMBERS):
        return None
    reading = pyarrow.json.ReadOptions(use_threads=False, block_size=len(text) + 1)
    # What Arrow ignores, it does not check: there it would take `nil` for `null`.
    parsing = pyarrow.json.ParseOptions(pa.schema(kind), unexpected_field_behavior="error")
    try:
        text.decode()
        table = pyarrow.json.read_json(pa.BufferReader(text), reading, parsing)
        table.validate(full=True)  # an escape can stand for half a character
    except ValueError:
        return None
    column = table.to_struct_array().combine_chunks()
    return column if len(column) == len(records) and _is_exact(column) else None


def _is_plain(kind: pa.DataType) -> bool:
    """Whether it has only the types that Arrow reads as we do."""
    if pa.types.is_struct(kind) or pa.types.is_list(kind):
        return kind.num_fields > 0 and all(_is_plain(kind.field(at).type) for at in range(kind.num_fields))
    return kind in _SCALARS


def _is_exact(column: pa.Array) -> bool:
    """A double this large may be an integer that Arrow has rounded."""
    if pa.types.is_struct(column.type):
        return all(map(_is_exact, column.flatten()))
    if pa.types.is_list(column.type):
        return _is_exact(column.flatten())
    return column.type != pa.float64() or (pc.max(pc.abs(column)).as_py() or 0) < 2**53
