"""Reads the records of one file, a block at a time. While it is healthy, each core takes blocks."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from typing import Generic, TypeVar

from logparse.findings.codes import Code
from logparse.segment.batch import NO_END
from logparse.segment.blocks import Block
from logparse.segment.holes import pass_lone_faults
from logparse.segment.runs import Run
from logparse.segment.splitting import Splitter
from logparse.segment.threads import ordered_map
from logparse.segment.walk import Damage, Walk

_Result = TypeVar("_Result")
_RESULTS_AHEAD = 2
_MANY_FAULTS = 20


def every_batch(run: Run) -> Run:
    return run


def the_block(block: Block) -> list[Block]:
    return [block]


class Pipeline(Generic[_Result]):
    """`choose` picks the batches to split. The caller's thread calls it, before their CRCs are checked.

    `work` gives the results for a block. It may be called on any thread, so it must change nothing.
    """

    def __init__(
        self,
        walk: Walk,
        work: Callable[[Block], Iterable[_Result]],
        choose: Callable[[Run], Run] = every_batch,
        jobs: int | None = None,
        splitter: Splitter | None = None,
    ) -> None:
        self._walk, self._work, self._choose, self._jobs = walk, work, choose, jobs
        self._splitter = splitter or Splitter(walk.limits)

    def results(
        self, stop_offset: Callable[[], int] = lambda: NO_END, *, may_gather_damage: bool = False
    ) -> Generator[_Result | Damage, None, None]:
        """In order, with the damage in its place. It may go a little beyond `stop_offset`, which may fall.

        With `may_gather_damage`, once there have been many bad CRCs, those of a whole run may come before
        its results, and without their bytes.
        """
        walk, faults = self._walk, 0
        while walk.next_offset < stop_offset():
            if walk.is_healthy_so_far:
                yield from self._from_threads(stop_offset)
            item = walk.next_run(stop_offset()) if walk.next_offset < stop_offset() else None
            if item is None or (isinstance(item, Damage) and item.first_offset >= stop_offset()):
                return
            yield from [item] if isinstance(item, Damage) else self._of_run(self._choose(item))
            if may_gather_damage and isinstance(item, Damage) and item.code == Code.BAD_CRC:
                faults += 1
                while faults > _MANY_FAULTS and (passed := pass_lone_faults(walk, stop_offset())):
                    sound, bad = passed
                    yield from bad.iter_damage()
                    yield from self._of_run(self._choose(sound))

    def _of_run(self, run: Run) -> Iterator[_Result | Damage]:
        return self._of_items(self._splitter.iter_blocks(run))

    def _of_items(self, items: Iterable[Block | Damage]) -> Iterator[_Result | Damage]:
        for item in items:
            yield from [item] if isinstance(item, Damage) else self._work(item)

    def _from_threads(self, stop_offset: Callable[[], int]) -> Iterator[_Result | Damage]:
        """Runs are cut by headers that nobody has checked yet, so it ends at the first bad CRC."""
        runs = self._walk.iter_unchecked_runs(lambda: self._splitter.fitting_bytes, stop_offset())
        tasks = ((run, self._choose(run)) for run in runs)
        with closing(ordered_map(self._begin, tasks, self._jobs)) as outcomes:
            for sound, is_whole, results in outcomes:
                if sound:
                    self._walk.pass_over(sound)
                yield from results
                if not is_whole or self._walk.next_offset >= stop_offset():
                    return

    def _begin(self, task: tuple[Run, Run]) -> tuple[Run, bool, Iterable[_Result | Damage]]:
        """It leaves whatever could take much memory to the caller's thread, which does it alone."""
        run, chosen = task
        sound = run.sound_part()
        is_whole = len(sound) == len(run)
        if not is_whole:
            chosen = chosen.before(run.batches.positions[len(sound)])
        items, rest = self._splitter.split_first(chosen, may_be_large=False) if chosen else ([], chosen)
        results = self._of_items(items)
        ahead = list(islice(results, _RESULTS_AHEAD))
        return sound, is_whole, chain(ahead, results, self._of_run(rest))
