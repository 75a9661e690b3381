"""Directories and configuration, joined into what a broker has in memory."""
