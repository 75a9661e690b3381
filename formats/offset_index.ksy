meta:
  id: offset_index
  title: Kafka offset index
  file-extension: index
  ks-version: 0.11
  endian: be
doc: |
  One entry for about every `index.interval.bytes` of log. There is no header, count or checksum,
  so any run of whole entries parses. An active segment's index is padded with zeros; the first
  batch is never indexed, so a zero entry is always padding.
doc-ref: org.apache.kafka.storage.internals.log.OffsetIndex
seq:
  - id: entries
    type: entry
    repeat: eos
types:
  entry:
    seq:
      - id: relative_offset
        type: s4
        doc: |
          From the segment's base offset. Since 3.9.1 the last offset of the batch at `ofs_batch`;
          from 2.0 the last of a whole append, perhaps several batches on; up to 1.1 the first.
      - id: ofs_batch
        -orig-id: position
        type: s4
