"""Stands in for isal, whose interface is that of zlib."""

import zlib as isal_zlib

__all__ = ["isal_zlib"]
