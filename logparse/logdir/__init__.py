"""Directories and archives, read into a frozen model. Nothing here knows the configuration."""
