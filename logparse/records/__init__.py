"""Reads the records of a partition: which are wanted, which are committed, and which are missing."""
