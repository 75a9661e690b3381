"""Stands in for the module that loads the extension of the crc32c package. Here that is linked in."""

from _crc32c import crc32c

__all__ = ["crc32c"]
