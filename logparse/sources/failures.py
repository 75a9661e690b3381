"""Turns a failure to read into a finding that names the cause."""

import os
import stat

from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.sources.base import Listing


def unreadable(path: str, error: OSError) -> list[Finding]:
    """Gives no finding for a file that has only gone, because a live broker removes files all the time."""
    if isinstance(error, FileNotFoundError):
        return []
    return [Finding(Code.UNREADABLE, "error", f"cannot be read: {describe_error(path, error)}", path)]


def describe_error(path: str, error: OSError) -> str:
    reason = error.strerror or str(error)
    reason = reason[:1].lower() + reason[1:]
    return reason + _ownership(path) if isinstance(error, PermissionError) else reason


def _ownership(path: str) -> str:
    import pwd

    culprit = path
    while not os.path.lexists(culprit) and os.path.dirname(culprit) not in ("", culprit):
        culprit = os.path.dirname(culprit)  # a closed folder hides what is inside
    try:
        status = os.stat(culprit)
    except OSError:
        return ""
    try:
        owner = f"user {pwd.getpwuid(status.st_uid).pw_name} (uid {status.st_uid})"
    except KeyError:
        owner = f"uid {status.st_uid}"
    subject = "it" if culprit == path else culprit
    return f"; {subject} is owned by {owner}, mode {stat.S_IMODE(status.st_mode):04o}"


def ignored_specials(folder: str, listing: Listing) -> list[Finding]:
    message = "this was not read, because it is a FIFO, a socket, a device or a broken link"
    return [
        Finding(Code.NOT_A_FILE, "warning", message, f"{folder}/{name}") for name in sorted(listing.others)
    ]
