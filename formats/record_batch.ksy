meta:
  id: record_batch
  title: Kafka record batch (message format 2)
  file-extension: log
  ks-version: 0.11
  endian: be
doc: |
  A `.log` file is a run of entries with nothing between them. Since Kafka 0.11 an entry is one of
  these; before, a `legacy_message`. Both have `magic` at byte 16, and one file may hold both.
doc-ref: org.apache.kafka.common.record.internal.DefaultRecordBatch
seq:
  - id: base_offset
    type: s8
  - id: len_batch
    -orig-id: batchLength
    type: s4
    valid:
      min: 49
    doc: The bytes that follow this field.
  - id: partition_leader_epoch
    type: s4
  - id: magic
    type: s1
    valid: 2
  - id: crc
    type: u4
    doc: CRC-32C of everything after this field. The four fields before it are unprotected.
  - id: attributes
    type: u2
    doc: |
      Bits 0-2 are the codec (none, gzip, snappy, lz4, zstd). Flags: 0x08 LogAppendTime,
      0x10 transactional, 0x20 control, 0x40 `base_timestamp` is a delete horizon.
  - id: last_offset_delta
    type: s4
    doc: Compaction keeps it, so no record need have the last offset.
  - id: base_timestamp
    type: s8
  - id: max_timestamp
    type: s8
    doc: -1 for none. Under LogAppendTime it is the timestamp of every record.
  - id: producer_id
    type: s8
  - id: producer_epoch
    type: s2
  - id: base_sequence
    type: s4
  - id: num_records
    type: s4
instances:
  payload:
    pos: 61
    size: len_batch - 49
    doc: '`num_records` times `record`, compressed as a whole.'
