"""Generated from formats/ by `make parsers`. Do not edit."""
