meta:
  id: legacy_message
  title: Kafka message (formats 0 and 1)
  file-extension: log
  ks-version: 0.11
  endian: be
doc: |
  A compressed message is a wrapper: its value unpacks to a run of these, and its offset is that of
  the last one inside. Inner offsets are absolute in format 0 and relative in format 1.
doc-ref: org.apache.kafka.common.record.internal.LegacyRecord
seq:
  - id: offset
    type: s8
  - id: len_message
    type: s4
    valid:
      min: 14
    doc: The bytes that follow this field.
  - id: crc
    type: u4
    doc: CRC-32 of everything after this field.
  - id: magic
    type: s1
    valid:
      expr: _ == 0 or (_ == 1 and len_message >= 22)
  - id: attributes
    type: u1
    doc: Bits 0-2 are the codec (none, gzip, snappy, lz4). In format 1, 0x08 is LogAppendTime.
  - id: timestamp
    type: s8
    if: magic == 1
instances:
  ofs_body:
    value: 'magic == 1 ? 26 : 18'
  body:
    pos: ofs_body
    size: len_message + 12 - ofs_body
    type: key_and_value
types:
  key_and_value:
    seq:
      - id: key
        type: nullable_bytes
      - id: value
        type: nullable_bytes
  nullable_bytes:
    seq:
      - id: len_data
        type: s4
        valid:
          max: _io.size - _io.pos
        doc: Negative for null.
      - id: data
        size: len_data
        if: len_data >= 0
