"""Finds and streams what is in the files, record by record."""
