import pytest


@pytest.fixture
def saved(tmp_path):
    """Writes text to a file, and gives its path."""

    def save(text, name="saved.txt"):
        (tmp_path / name).write_text(text)
        return str(tmp_path / name)

    return save
