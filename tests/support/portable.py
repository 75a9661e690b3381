"""Calls a function in a process that runs the loops uncompiled."""

import os
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from unittest import mock

from logparse import loops


@cache
def _worker():
    with mock.patch.dict(os.environ, SEGMENTS_PORTABLE="1"):
        worker = ProcessPoolExecutor(1, get_context("spawn"))
        assert "portable" in worker.submit(loops.describe).result()
    return worker


def portably(function, *args, **options):
    """The function, its arguments and its result must be picklable."""
    return _worker().submit(function, *args, **options).result()


def both_ways(function, *args, **options):
    """The result, which must be the same compiled and uncompiled."""
    result = function(*args, **options)
    assert result == portably(function, *args, **options)
    return result
