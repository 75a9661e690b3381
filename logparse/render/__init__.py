"""Answers as screens, JSON, CSV, HTML and Prometheus text."""
