"""Offsets that a log should hold, and does not. `records/absences.py` judges which those are."""

from typing import NamedTuple

from logparse.findings.codes import Code
from logparse.findings.model import Finding


class LostOffsets(NamedTuple):
    first_offset: int
    end_offset: int
    reason: str
    file: str
    is_certain: bool
    """False if Kafka may have removed them, and nothing shows that it did."""
    is_inside: bool = False
    """Whether they lie between two batches of one file, as after a repair. No broker stumbles on that."""

    def finding(self, detail: str = "") -> Finding:
        first, last = self.first_offset, self.end_offset - 1
        offsets = f"offset {first} is" if first == last else f"offsets {first} to {last} are"
        message = f"{offsets} missing{detail}: {self.reason}"
        if self.is_inside:
            return Finding(Code.OFFSET_GAP, "warning", message, self.file)
        return Finding(Code.SEGMENT_GAP, "error" if self.is_certain else "warning", message, self.file)
