meta:
  id: txn_index
  title: Kafka aborted-transaction index
  file-extension: txnindex
  ks-version: 0.11
  endian: be
doc: One entry for each abort marker in the segment. Offsets are absolute.
doc-ref: org.apache.kafka.storage.internals.log.AbortedTxn
seq:
  - id: entries
    type: entry
    repeat: eos
types:
  entry:
    seq:
      - id: version
        type: s2
        valid: 0
      - id: producer_id
        type: s8
      - id: first_offset
        type: s8
      - id: last_offset
        type: s8
        doc: The offset of the marker.
      - id: last_stable_offset
        type: s8
