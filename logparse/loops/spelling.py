"""How `lines.py` writes a key or a value."""

from collections.abc import Callable
from typing import NamedTuple


class Spelling(NamedTuple):
    null: bytes
    text: tuple[bytes, bytes] | None
    """What goes around UTF-8. If it is None, all bytes count as binary."""
    escapes: tuple[tuple[int, bytes | None], ...]
    """What `Escapes` takes."""
    binary: tuple[bytes, bytes] | bytes | None
    """What goes around the base64 of other bytes, or what stands in for them. None leaves them to `rare`."""
    rare: Callable[[bytes], bytes] = bytes
    """Spells a text that has a refused byte, and anything that begins with one of `rare_starts`."""
    rare_starts: bytes = b""
    binary_escapes: tuple[tuple[int, bytes], ...] = ()
    """With these, other bytes are escaped in place of their base64."""
