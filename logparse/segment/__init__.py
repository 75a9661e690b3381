"""The bytes of one file: batches, records, codecs and indexes."""
