"""Reads a Kafka broker's log directory, and says what retention will do to it.

    import logparse

    inspection = logparse.inspect("/var/lib/kafka")
    print(logparse.predict(inspection).next)

The public API is the names in `__all__`, and the attributes of their results; see docs/library.md.
"""

from typing import TYPE_CHECKING

__version__ = "0.2.0"
__all__ = [
    "BatchHeader",
    "Deletion",
    "Finding",
    "Forecast",
    "InputError",
    "Inspection",
    "Limits",
    "Message",
    "Partition",
    "PathError",
    "RemoteDeletion",
    "Segment",
    "SegmentsError",
    "capacity",
    "compaction",
    "explain",
    "find_records",
    "groups",
    "history",
    "inspect",
    "iter_batches",
    "iter_messages",
    "iter_record_batches",
    "plan",
    "predict",
    "repair",
    "replicas",
    "summary",
    "top",
    "verify",
]

if TYPE_CHECKING:
    from logparse.api import *
else:

    def __getattr__(name):
        """The command imports this package too, and should not pay for all of it."""
        if name not in __all__:
            raise AttributeError(f"module 'logparse' has no attribute {name!r}")
        from logparse import api

        return getattr(api, name)

    def __dir__():
        return [*__all__, "__version__"]
