meta:
  id: producer_snapshot
  title: Kafka producer state snapshot
  file-extension: snapshot
  ks-version: 0.11
  endian: be
doc: What the broker knew of each idempotent producer just before the offset in the file's name.
doc-ref: org.apache.kafka.storage.internals.log.ProducerStateManager
seq:
  - id: version
    type: s2
    valid: 1
  - id: crc
    type: u4
    doc: CRC-32C of everything after this field.
  - id: num_producers
    type: s4
    valid:
      min: 0
      max: (_io.size - 10) / 46
  - id: producers
    type: producer
    repeat: expr
    repeat-expr: num_producers
types:
  producer:
    seq:
      - id: producer_id
        type: s8
      - id: epoch
        type: s2
      - id: last_sequence
        type: s4
      - id: last_offset
        type: s8
        doc: Of the producer's last data batch; -1 if it has written only markers.
      - id: offset_delta
        type: s4
      - id: timestamp
        type: s8
      - id: coordinator_epoch
        type: s4
      - id: current_txn_first_offset
        type: s8
        doc: -1 when no transaction is open.
