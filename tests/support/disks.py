"""A disk of a chosen size for the log dirs that a test lays out."""

from logparse.sources.local import LocalDisk


class BrokersDisk(LocalDisk):
    """A test sets the times of its files, as a copy does. On this disk they pass for the broker's own."""

    def arrival_delay_ms(self, path):
        return 0
