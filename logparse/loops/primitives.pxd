# What primitives.py means to the compiler.
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

ctypedef int64_t Int
ctypedef uint64_t Bits
ctypedef const uint8_t[::1] Bytes
ctypedef uint8_t[::1] Buffer
ctypedef int64_t[::1] Numbers
ctypedef const int64_t[::1] Constants

cdef extern from "<string.h>" nogil:
    void *memmem(const void *, size_t, const void *, size_t)

cdef extern from * nogil:
    void __builtin_prefetch(const void *)

cdef inline void read_ahead(Bytes data, Int at) noexcept nogil:
    if 0 <= at < data.shape[0]:
        __builtin_prefetch(&data[at])

cdef inline int require_range(Int length, Int start, Int size) except -1 nogil:
    if start < 0 or size < 0 or size > length - start:
        raise IndexError("a range lies outside its buffer")
    return 0

cdef inline Int copy(Buffer target, Int at, Bytes source, Int start, Int size) except -1 nogil:
    require_range(target.shape[0], at, size)
    require_range(source.shape[0], start, size)
    if size:
        memcpy(&target[at], &source[start], size)
    return at + size

cdef inline Int find(Bytes data, Int start, Int size, Bytes wanted) except -2 nogil:
    require_range(data.shape[0], start, size)
    if size < wanted.shape[0] or not wanted.shape[0]:
        return -1 if wanted.shape[0] else start
    cdef const uint8_t *found = <const uint8_t *>memmem(&data[start], size, &wanted[0], wanted.shape[0])
    return found - &data[0] if found else -1

cdef inline bytes item(Bytes data, Int start, Int size):
    require_range(data.shape[0], start, size)
    return PyBytes_FromStringAndSize(<const char *>&data[start], size) if size else b""
