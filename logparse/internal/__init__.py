"""What Kafka keeps in its own logs: cluster metadata, group offsets, transactions."""
