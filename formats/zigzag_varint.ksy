meta:
  id: zigzag_varint
  title: Zigzag variable-length integer
  ks-version: 0.11
doc: |
  Seven bits a byte, least significant first; a set top bit means that another byte follows.
  The sign is folded into bit 0, so 0, -1, 1, -2 are stored as 0, 1, 2, 3.
doc-ref: org.apache.kafka.common.utils.ByteUtils
seq:
  - id: groups
    type: group(_index)
    repeat: until
    repeat-until: not _.has_next
instances:
  folded:
    value: groups.last.sum_so_far
  value:
    value: (folded >> 1) ^ -(folded & 1)
types:
  group:
    params:
      - id: index
        type: u1
    seq:
      - id: byte
        type: u1
        valid:
          expr: index < 9 or _ <= 1
        doc: The tenth byte has room for one bit of a 64-bit number.
    instances:
      has_next:
        value: byte >= 0x80
      sum_so_far:
        value: '((byte & 0x7f) << (7 * index)).as<u8> + (index == 0 ? 0 : _parent.groups[index - 1].sum_so_far.as<u8>)'
