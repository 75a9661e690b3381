# What lines.py may call in text.py without the GIL.
cimport cython
from logparse.loops.primitives cimport Buffer, Bytes, Int

@cython.final
cdef class Escapes:
    cdef Bytes singles
    cdef Buffer pairs
    cdef dict _changes
    cdef bytes _unchanged

@cython.final
cdef class Text:
    cdef object whole
    cdef Buffer data
    cdef Int size
    cdef Bytes base64_digits, digit_pairs
    cdef Int reserve(self, Int size) except -1 nogil
    cdef Int put(self, Bytes source, Int start, Int size) except -1 nogil
    cdef Int put_number(self, Int number) except -1 nogil
    cdef bint put_escaped(self, Bytes source, Int start, Int size, Escapes escapes) except -1 nogil
    cdef Int put_base64(self, Bytes source, Int start, Int size) except -1 nogil

cdef bint is_utf8(Bytes data, Int start, Int size) except -1 nogil
