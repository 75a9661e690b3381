"""Checks that read bytes and return findings. Nothing is repaired."""
