"""Tests again, just before a printed command makes its change, the facts that it rests on."""
