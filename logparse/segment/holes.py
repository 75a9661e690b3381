"""All the damage that was found in one file. There can be millions of places, so most are kept compressed."""

import marshal
import zlib
from collections.abc import Callable, Iterator
from itertools import chain, compress
from typing import NamedTuple

from logparse.findings.codes import Code
from logparse.loops import frames
from logparse.loops.tables import Batches
from logparse.segment.batch import NO_END, Batch
from logparse.segment.runs import Run
from logparse.segment.walk import BAD_CRC_REASON, Damage, Walk

_PAGE_LENGTH = 128


class Extent(NamedTuple):
    """The damage of one kind in a file."""

    first: Damage
    last: Damage
    places: int
    size_bytes: int


class BadBatches(NamedTuple):
    """Many batches whose CRCs do not hold, without an object for each."""

    batches: Batches
    first_offsets: list[int]
    end_offsets: list[int]

    def damage(self, row: int) -> Damage:
        batch = Batch._make([*self.batches.row(row), b""])
        offsets = self.first_offsets[row], self.end_offsets[row]
        return Damage(Code.BAD_CRC, batch.position, batch.size_bytes, BAD_CRC_REASON, *offsets, batch)

    def iter_damage(self) -> Iterator[Damage]:
        return map(self.damage, range(len(self.batches)))


def pass_lone_faults(walk: Walk, stop_offset: int = NO_END) -> tuple[Run, BadBatches] | None:
    """Passes bad CRCs between sound batches, as there can be millions. It gives both, if it meets any."""
    run = walk.unchecked_run(stop_offset) if walk.is_past_damage else None
    if not run:
        return None
    are_sound = run.check_each()
    count = frames.count_lone_faults(run.data, run.position, run.batches, are_sound)
    if 0 not in are_sound[:count]:
        return None
    from logparse.segment.blocks import negated  # a healthy scan has no need of it

    run, are_bad = run.part(0, count), negated(are_sound[:count])
    lasts_before = compress([walk.next_offset - 1, *run.batches.last_offsets], are_bad)
    end_offsets = compress(run.batches.base_offsets[1:], are_bad)
    bad = BadBatches(run.only(are_bad).batches, [last + 1 for last in lasts_before], list(end_offsets))
    walk.pass_over(run)
    return run.only(are_sound[:count]), bad


class _Page(NamedTuple):
    codes: set[Code]
    data: bytes
    unpack: Callable[[bytes], Iterator[Damage]]


class Holes:
    """Damage in the order in which it was added. Each place costs a few dozen bytes."""

    __slots__ = ("_pages", "_recent", "extents", "last")

    def __init__(self) -> None:
        self.extents: dict[Code, Extent] = {}
        self.last: Damage | None = None
        self._pages: list[_Page] = []
        self._recent: list[Damage] = []

    def add(self, damage: Damage) -> None:
        if damage.batch:
            damage = damage._replace(batch=damage.batch._replace(data=b""))
        self._extend(Extent(damage, damage, 1, damage.size_bytes))
        if len(self._recent) == _PAGE_LENGTH:
            self._turn_page()
        self._recent.append(damage)

    def add_bad_batches(self, bad: BadBatches) -> None:
        from isal import isal_zlib  # several times as fast as zlib, which reads what it writes

        count = len(bad.batches)
        data = marshal.dumps((bytes(bad.batches.cells), bad.first_offsets, bad.end_offsets))
        self._extend(Extent(bad.damage(0), bad.damage(count - 1), count, sum(bad.batches.sizes)))
        if self._recent:
            self._turn_page()
        self._pages.append(_Page({Code.BAD_CRC}, isal_zlib.compress(data, 1), _read_bad_batches))

    def _extend(self, added: Extent) -> None:
        code, self.last = added.first.code, added.last
        if known := self.extents.get(code):
            added = Extent(
                known.first, added.last, known.places + added.places, known.size_bytes + added.size_bytes
            )
        self.extents[code] = added

    def _turn_page(self) -> None:
        rows = [
            (code.value, *fields, tuple(batch) if batch else None) for code, *fields, batch in self._recent
        ]
        codes = {damage.code for damage in self._recent}
        self._pages.append(_Page(codes, zlib.compress(marshal.dumps(rows)), _read_rows))
        self._recent = []

    @property
    def first(self) -> Damage | None:
        return next((extent.first for extent in self.extents.values()), None)

    def of_kind(self, *codes: Code) -> Iterator[Damage]:
        """This passes quickly over any number of other places."""
        pages = (page for page in self._pages if not page.codes.isdisjoint(codes))
        unpacked = chain.from_iterable(page.unpack(zlib.decompress(page.data)) for page in pages)
        return (damage for damage in chain(unpacked, self._recent) if damage.code in codes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Holes) and self.extents == other.extents and list(self) == list(other)

    def __len__(self) -> int:
        return sum(extent.places for extent in self.extents.values())

    def __bool__(self) -> bool:
        return self.last is not None

    def __iter__(self) -> Iterator[Damage]:
        return self.of_kind(*self.extents)


def _read_rows(data: bytes) -> Iterator[Damage]:
    for code, *fields, batch in marshal.loads(data):
        yield Damage._make([Code(code), *fields, Batch._make(batch) if batch else None])


def _read_bad_batches(data: bytes) -> Iterator[Damage]:
    cells, first_offsets, end_offsets = marshal.loads(data)
    batches = Batches(len(first_offsets), memoryview(cells).cast("q"), len(first_offsets))
    return BadBatches(batches, first_offsets, end_offsets).iter_damage()
