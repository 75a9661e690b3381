"""All that talks to Kafka. This needs the restore extra."""
