"""Whole-process benchmarks of `segments` beside its peers. Run `python -m benchmarks --help`."""
