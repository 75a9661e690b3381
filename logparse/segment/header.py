"""The header of a format 2 batch as `struct` has it, for writing one and for taking one on trust.

The fields are those of formats/record_batch.ksy.
"""

import struct

from logparse.segment.batch import FRAME_BYTES
from logparse.segment.crc32c import crc32c

UNCHECKED = struct.Struct(">qiibI")
"""The base offset, the length, the leader epoch, the magic byte, and the CRC of all that follows."""
CHECKED = struct.Struct(">hiqqqhii")
"""From the attributes to the count of the records."""


def sealed(base_offset: int, leader_epoch: int, checked: bytes) -> bytes:
    length = UNCHECKED.size - FRAME_BYTES + len(checked)
    return UNCHECKED.pack(base_offset, length, leader_epoch, 2, crc32c(checked)) + checked
