"""What a question does with the segments that tiered storage has uploaded."""

from logparse.broker.request import Request
from logparse.errors import PathError
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir.discover import RemoteFolders
from logparse.logdir.model import LogDir
from logparse.units import counted


def only_remote_error(path: str) -> PathError:
    return PathError(f"{path} holds only segments of tiered storage, and no log dir. Try ls, dump or export")


def add_remote_segments(
    log_dirs: list[LogDir], folders: RemoteFolders, request: Request, findings: list[Finding]
) -> list[LogDir]:
    if not folders:
        return log_dirs
    first, use = next(iter(folders)).path, request.purpose.remote
    if use in ("left-out", "spare") and not log_dirs:
        raise only_remote_error(first)
    if use == "left-out":
        message = f"The segments of tiered storage in {counted(len(folders), 'folder')} were left out."
        findings.append(Finding(Code.REMOTE_LEFT_OUT, "info", message, first))
        return log_dirs

    from logparse.config.text import read_lines
    from logparse.logdir.remote.private_keys import PrivateKeys
    from logparse.logdir.remote.read import RemoteStorage  # only tiered storage pays for these

    keys = PrivateKeys({path: "\n".join(read_lines(path)) for path in request.private_keys})
    storage = RemoteStorage(folders, request.selects, keys, findings)
    if request.reads_records or request.is_deep:
        storage.require_keys()
    if use == "apart":
        return [*log_dirs, *storage.apart()]
    if use == "spare":
        return storage.as_spares_of(log_dirs)
    return storage.joined_with(log_dirs, with_named=use == "merged")
