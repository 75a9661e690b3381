"""Exceptions are for requests that cannot be served. Damage on disk is a finding instead."""


class SegmentsError(Exception):
    """The root of every exception that this package raises on purpose."""


class PathError(SegmentsError):
    """There is nothing readable at a path."""


class InputError(SegmentsError):
    """An option, or a text file that the user gave, cannot be understood."""


class MissingExtraError(SegmentsError):
    """The request needs libraries that are not installed."""


class ClusterError(SegmentsError):
    """The cluster that `restore` writes to does not answer, refuses a request, or holds other records."""


class FormatError(SegmentsError):
    """Bytes do not have the layout that they should. The caller turns this into a finding."""


class LimitError(FormatError):
    """Reading further would exceed one of the `Limits`."""


class LaterVersionError(FormatError):
    """A record has a version that only a later release of Kafka writes. It need not be damaged."""


class Interrupted(BaseException):
    """A signal has stopped the command. Like `KeyboardInterrupt`, this passes `except Exception`."""

    def __init__(self, cause: str, exit_status: int) -> None:
        super().__init__(f"{cause} stopped the command before it had finished")
        self.exit_status = exit_status
