"""What the reader asks of the operating system: buffers, the page cache, and safe maps."""

from __future__ import annotations

import mmap
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import cython

if cython.compiled:
    from cython.cimports.cpython.bytearray import PyByteArray_FromStringAndSize
    from cython.cimports.libc.signal import SIGBUS
    from cython.cimports.logparse.loops.primitives import Bits, Buffer, Bytes, Int
    from cython.cimports.posix import mman, signal
else:
    from logparse.loops.primitives import ONLY_COMPILED, Bits, Bytes, Int

    SIGBUS = mman = signal = ONLY_COMPILED

IS_COMPILED: bool = cython.compiled

_GUARDS = cython.declare(cython.int, 64)
_guarded = cython.declare(cython.size_t[128])  # where each guarded map begins and ends
_page_bytes = cython.declare(cython.size_t, mmap.PAGESIZE)
_free_guards = list(range(_GUARDS))
_any_guard_free = threading.Semaphore(_GUARDS)


def unfilled(size: int) -> memoryview:
    """A buffer that may hold anything. Compiled, it takes memory only where it is written."""
    if cython.compiled:
        buffer = PyByteArray_FromStringAndSize(cython.NULL, size)
    else:
        buffer = bytearray(size)
    return memoryview(buffer)


def keep_freed_buffers() -> None:
    """Once glibc has freed a buffer this large, it keeps smaller ones. Otherwise each faults its pages in."""
    unfilled(16 << 20)


def cached_pages(mapping: mmap.mmap) -> bytes:
    """A byte for each page of a private map: 0 if it is not cached. It is empty if that is unknown."""
    pages = bytearray((len(mapping) + mmap.PAGESIZE - 1) // mmap.PAGESIZE)
    if cython.compiled:
        data: Buffer = mapping
        flags: Buffer = pages
        has_failed = mman.mincore(cython.address(data[0]), len(data), cython.address(flags[0]))
    else:
        try:
            import ctypes  # slow to import
        except ModuleNotFoundError:  # the single executable has none
            return b""
        start, answer = (ctypes.addressof(ctypes.c_char.from_buffer(buffer)) for buffer in (mapping, pages))
        size = ctypes.c_size_t(len(mapping))
        has_failed = ctypes.pythonapi.mincore(ctypes.c_void_p(start), size, ctypes.c_void_p(answer))
    return b"" if has_failed else bytes(pages)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _on_bus_error(
    number: cython.int,
    cause: cython.pointer[signal.siginfo_t],  # type: ignore[name-defined]
    _: cython.p_void,
) -> cython.void:
    """Puts zeros in place of a page that a guarded map has lost. The read that failed then goes on.

    It replaces only that page, because another thread may be halfway through changing a guard.
    """
    address: Bits = cython.cast(cython.size_t, cause.si_addr)
    guard: Int
    for guard in range(_GUARDS):
        if _guarded[2 * guard] <= address < _guarded[2 * guard + 1]:
            page: Bits = address - address % _page_bytes
            flags: cython.int = mman.MAP_FIXED | mman.MAP_PRIVATE | mman.MAP_ANON
            place: cython.p_void = cython.cast(cython.p_void, page)
            if mman.mmap(place, _page_bytes, mman.PROT_READ, flags, -1, 0) == place:
                return
    signal.sigaction(number, cython.address(_displaced), cython.NULL)  # the read fails again, for its owner


if cython.compiled:
    _displaced = cython.declare(signal.sigaction_t)
else:
    _displaced = ONLY_COMPILED


@contextmanager
def guarded(data: memoryview) -> Iterator[None]:
    """Within this, a mapped file that shrinks reads as zeros, and raises no SIGBUS.

    No CRC holds for zeros, so the scan stops there. Uncompiled, nothing is mapped.
    """
    if not cython.compiled or not data:
        yield
        return
    with _any_guard_free:
        guard = _free_guards.pop()
        try:
            _guard(guard, data)
            yield
        finally:
            _guarded[2 * guard + 1] = 0
            _free_guards.append(guard)


@cython.cfunc
def _guard(guard: Int, data: Bytes) -> cython.void:
    global _displaced
    ours = cython.declare(signal.sigaction_t)
    found = cython.declare(signal.sigaction_t)
    ours.sa_sigaction, ours.sa_flags = _on_bus_error, signal.SA_SIGINFO
    signal.sigemptyset(cython.address(ours.sa_mask))
    signal.sigaction(SIGBUS, cython.address(ours), cython.address(found))
    if found.sa_sigaction != _on_bus_error:
        _displaced = found
    _guarded[2 * guard] = cython.cast(cython.size_t, cython.address(data[0]))
    _guarded[2 * guard + 1] = _guarded[2 * guard] + len(data)
