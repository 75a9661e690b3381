"""What happened to a record: `explain --key`, `explain --offset` and `compaction --key`."""
