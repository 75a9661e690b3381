meta:
  id: record
  title: One record of a Kafka record batch
  ks-version: 0.11
  imports:
    - zigzag_varint
doc-ref: org.apache.kafka.common.record.internal.DefaultRecord
seq:
  - id: len_body
    type: zigzag_varint
    valid:
      expr: _.value >= 0 and _.value <= _io.size - _io.pos
  - id: body
    type: body
    size: len_body.value
types:
  body:
    seq:
      - id: attributes
        type: u1
        doc: Unused.
      - id: timestamp_delta
        type: zigzag_varint
      - id: offset_delta
        type: zigzag_varint
      - id: key
        type: nullable_bytes
      - id: value
        type: nullable_bytes
        doc: Null makes the record a tombstone.
      - id: num_headers
        type: zigzag_varint
        valid:
          expr: _.value >= 0 and _.value <= _io.size - _io.pos
    instances:
      headers:
        pos: _io.pos
        type: header_list(num_headers.value)
        doc: Read on demand, so that a reader can look at the count first.
  header_list:
    params:
      - id: num_items
        type: s4
    seq:
      - id: items
        type: header
        repeat: expr
        repeat-expr: num_items
      - id: excess
        size-eos: true
        valid:
          expr: _.length == 0
  header:
    seq:
      - id: key
        type: nullable_bytes
        valid:
          expr: _.len_data.value >= 0
      - id: value
        type: nullable_bytes
  nullable_bytes:
    seq:
      - id: len_data
        type: zigzag_varint
        valid:
          expr: _.value <= _io.size - _io.pos
        doc: Negative for null.
      - id: data
        size: len_data.value
        if: len_data.value >= 0
