"""An export, read back, gives the records that went into it."""

import pytest

from logparse.errors import InputError
from logparse.features.export.saved import find_export, iter_saved_blocks
from tests.support.encoder import Record, batch_of
from tests.support.exports import export

RECORDS = [
    (b"k", b"v", 5, ((b"b", b"1"), (b"a", None), (b"b", b""))),
    (None, b"", -1, ()),
    (b"", None, 0, ((b"", b"\xff"),)),
    (b"\xff", b"\xfe" * 300, 2**62, ()),
]
FORMATS = pytest.mark.parametrize("form", ["parquet", "jsonl"])


def named(headers):
    return tuple((name.decode(), value) for name, value in headers)


def saved(logs, tmp_path, form):
    records = [Record(key=k, value=v, timestamp=t, headers=named(h)) for k, v, t, h in RECORDS]
    logs.partition("t").segment(batch_of(*records), batch_of(*records))
    export(logs.write(), tmp_path / "out", "--format", form)
    return tmp_path / "out"


def read_back(path):
    found = find_export(str(path))
    (log,) = found.logs
    blocks = [block for part in log.files for block in iter_saved_blocks(found.folder, part)]
    return [(r.offset, r.key, r.value, r.timestamp_ms, r.headers) for b in blocks for r in b.record_list()]


@FORMATS
def test_nulls_headers_and_timestamps_come_back(logs, tmp_path, form, monkeypatch):
    monkeypatch.setattr("logparse.features.export.saved.BLOCK_RECORDS", 3)
    folder = saved(logs, tmp_path, form)
    expected = [(offset, *record) for offset, record in enumerate(RECORDS * 2)]
    assert read_back(folder) == read_back(folder / "t") == expected


@FORMATS
def test_a_cut_or_absent_file_is_named(logs, tmp_path, form):
    folder = saved(logs, tmp_path, form)
    (file,) = (folder / "t").iterdir()
    file.write_bytes(file.read_bytes()[:-20].rpartition(b"\n")[0])
    with pytest.raises(InputError, match=f"{file.name} is not as `export` wrote it"):
        read_back(folder)
    file.unlink()
    with pytest.raises(InputError, match=f"{file.name} is in the manifest, and is not there"):
        read_back(folder)


def test_a_log_dir_is_no_export_and_an_unfinished_one_is_refused(logs, tmp_path):
    folder = saved(logs, tmp_path, "jsonl")
    assert find_export(str(logs.path)) is None
    (folder / "unfinished.json").write_text("{}")
    with pytest.raises(InputError, match="unfinished export"):
        find_export(str(folder))
