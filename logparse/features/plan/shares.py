"""Which topics fill a disk, and which only happen to be on it."""

from collections import Counter
from typing import Literal

Share = Literal["large", "small", "trifle"]
"""Of equally valuable data, a `large` topic's goes first. A `trifle` is too small to be worth its loss."""

_STANDS_OUT = 3
"""The large topics hold half of the data or more, and each is so many times as large as any other."""
_TRIFLES_OF_DATA, _TRIFLES_OF_NEED = 0.1, 0.5
"""Together, the trifles stay below these shares of the data, and of what is to be freed."""


def shares_of(sizes: Counter[str], missing_bytes: int, read_bytes: int) -> dict[str, Share]:
    """`sizes` is what each topic could free. If what has been read is enough, no topic is a trifle."""
    total = sizes.total()
    most_trifles = min(_TRIFLES_OF_DATA * total, _TRIFLES_OF_NEED * missing_bytes)
    shares: dict[str, Share] = {}
    is_large, previous, above = True, 0, 0
    for topic, size in sizes.most_common():
        is_large = is_large and not (2 * above >= total and previous >= _STANDS_OUT * size)
        is_trifle = read_bytes < missing_bytes and total - above <= most_trifles
        shares[topic] = "large" if is_large else "trifle" if is_trifle else "small"
        previous, above = size, above + size
    return shares
