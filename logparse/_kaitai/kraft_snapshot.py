# This is a generated file! Please edit source .ksy file and use kaitai-struct-compiler to rebuild
# type: ignore

import kaitaistruct
from kaitaistruct import KaitaiStruct, KaitaiStream, BytesIO
from . import record
from . import record_batch


if getattr(kaitaistruct, 'API_VERSION', (0, 9)) < (0, 11):
    raise Exception("Incompatible Kaitai Struct Python API: 0.11 or later is required, but you have %s" % (kaitaistruct.__version__))

class KraftSnapshot(KaitaiStruct):
    """A run of record batches, like a `.log` file: a SnapshotHeader control batch, the metadata
    records, and a SnapshotFooter control batch (type 4), without which it is incomplete. Offsets
    count from 0 and are not log offsets. Only the opening is given here; the rest is streamed.
    
    .. seealso::
       org.apache.kafka.snapshot.RecordsSnapshotWriter
    """
    def __init__(self, _io, _parent=None, _root=None):
        super(KraftSnapshot, self).__init__(_io)
        self._parent = _parent
        self._root = _root or self
        self._read()

    def _read(self):
        self.header_batch = record_batch.RecordBatch(self._io)
        _ = self.header_batch
        if not _.attributes & 32 != 0:
            raise kaitaistruct.ValidationExprError(self.header_batch, self._io, u"/seq/0")
        self.header_record = record.Record(self._io)
        _ = self.header_record
        if not _.body.key.data == b"\x00\x00\x00\x03":
            raise kaitaistruct.ValidationExprError(self.header_record, self._io, u"/seq/1")


    def _fetch_instances(self):
        pass
        self.header_batch._fetch_instances()
        self.header_record._fetch_instances()


