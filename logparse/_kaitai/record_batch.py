# This is a generated file! Please edit source .ksy file and use kaitai-struct-compiler to rebuild
# type: ignore

import kaitaistruct
from kaitaistruct import KaitaiStruct, KaitaiStream, BytesIO


if getattr(kaitaistruct, 'API_VERSION', (0, 9)) < (0, 11):
    raise Exception("Incompatible Kaitai Struct Python API: 0.11 or later is required, but you have %s" % (kaitaistruct.__version__))

class RecordBatch(KaitaiStruct):
    """A `.log` file is a run of entries with nothing between them. Since Kafka 0.11 an entry is one of
    these; before, a `legacy_message`. Both have `magic` at byte 16, and one file may hold both.
    
    .. seealso::
       org.apache.kafka.common.record.internal.DefaultRecordBatch
    """
    def __init__(self, _io, _parent=None, _root=None):
        super(RecordBatch, self).__init__(_io)
        self._parent = _parent
        self._root = _root or self
        self._read()

    def _read(self):
        self.base_offset = self._io.read_s8be()
        self.len_batch = self._io.read_s4be()
        if not self.len_batch >= 49:
            raise kaitaistruct.ValidationLessThanError(49, self.len_batch, self._io, u"/seq/1")
        self.partition_leader_epoch = self._io.read_s4be()
        self.magic = self._io.read_s1()
        if not self.magic == 2:
            raise kaitaistruct.ValidationNotEqualError(2, self.magic, self._io, u"/seq/3")
        self.crc = self._io.read_u4be()
        self.attributes = self._io.read_u2be()
        self.last_offset_delta = self._io.read_s4be()
        self.base_timestamp = self._io.read_s8be()
        self.max_timestamp = self._io.read_s8be()
        self.producer_id = self._io.read_s8be()
        self.producer_epoch = self._io.read_s2be()
        self.base_sequence = self._io.read_s4be()
        self.num_records = self._io.read_s4be()


    def _fetch_instances(self):
        pass
        _ = self.payload
        if hasattr(self, '_m_payload'):
            pass


    @property
    def payload(self):
        """`num_records` times `record`, compressed as a whole."""
        if hasattr(self, '_m_payload'):
            return self._m_payload

        _pos = self._io.pos()
        self._io.seek(61)
        self._m_payload = self._io.read_bytes(self.len_batch - 49)
        self._io.seek(_pos)
        return getattr(self, '_m_payload', None)


