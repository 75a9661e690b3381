"""Stands in for the one call to xxhash, which checks an LZ4 frame."""

from _decompress import xxh32 as xxh32_intdigest

__all__ = ["xxh32_intdigest"]
