"""A bucket in this process's memory. tests/tools/test_s3.py has a real server."""

from pathlib import Path

from obstore.store import MemoryStore

from logparse.buckets import store as object_store


def memory_bucket(monkeypatch):
    """Every URL then leads to the store that is returned, so no client is made and nothing is asked."""
    store = MemoryStore()
    monkeypatch.setattr(object_store, "connect", lambda _: store)
    return store


def upload(store, folder, prefix):
    for path in Path(folder).rglob("*"):
        if path.is_file():
            store.put(f"{prefix}/{path.relative_to(folder)}".lstrip("/"), path.read_bytes())
