"""Where temporary files go."""

import os


def temporary_folder() -> str:
    """Left to choose, `tempfile` ends up in the working directory, which can be a log dir."""
    return os.environ.get("TMPDIR") or "/tmp"
