meta:
  id: kraft_snapshot
  title: KRaft metadata snapshot
  file-extension: checkpoint
  ks-version: 0.11
  endian: be
  imports:
    - record
    - record_batch
doc: |
  A run of record batches, like a `.log` file: a SnapshotHeader control batch, the metadata
  records, and a SnapshotFooter control batch (type 4), without which it is incomplete. Offsets
  count from 0 and are not log offsets. Only the opening is given here; the rest is streamed.
doc-ref: org.apache.kafka.snapshot.RecordsSnapshotWriter
seq:
  - id: header_batch
    type: record_batch
    valid:
      expr: _.attributes & 0x20 != 0
  - id: header_record
    type: record
    valid:
      expr: _.body.key.data == [0, 0, 0, 3]
    doc: A control record's key is a version and a type, 16 bits each; 3 is SnapshotHeader.
