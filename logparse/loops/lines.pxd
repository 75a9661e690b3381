# What cells.py builds on in lines.py.
cimport cython
from logparse.loops.primitives cimport Bytes, Int, Numbers
from logparse.loops.text cimport Text

@cython.final
cdef class Row:
    cdef Numbers cells
    cdef Int stride, number
    cdef Int cell(self, Int column) except? -0x7EADBEEF nogil

@cython.final
cdef class Place:
    cdef Text text
    cdef Bytes payload, has_own_text, before_seconds, after_seconds
    cdef Row batch, record, header
    cdef object own_texts
    cdef Int minute_ms

cdef class Part:
    cdef Bytes before
    cdef Part following
    cdef Int write(self, Place place) except? -1 nogil
    cdef Int write_chain(self, Place place) except? -1 nogil
