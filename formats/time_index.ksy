meta:
  id: time_index
  title: Kafka time index
  file-extension: timeindex
  ks-version: 0.11
  endian: be
doc: |
  The running maximum of a segment's timestamps, noted along with an offset index entry if it has
  grown, and once more when the segment closes. Retention takes a closed segment's age from the
  last entry. An active segment's index is padded with zeros.
doc-ref: org.apache.kafka.storage.internals.log.TimeIndex
seq:
  - id: entries
    type: entry
    repeat: eos
types:
  entry:
    seq:
      - id: timestamp
        type: s8
      - id: relative_offset
        type: s4
        doc: From the segment's base offset; within the batch that reached `timestamp`.
