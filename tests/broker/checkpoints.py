"""Read a broker's checkpoint files without the product's help."""


def first_epoch_offset(partition_dir):
    """The offset of the first entry in leader-epoch-checkpoint, or None."""
    return next((int(offset) for _, offset in _rows(partition_dir / "leader-epoch-checkpoint")), None)


def checkpointed(partition_dir, name="log-start-offset-checkpoint"):
    """The partition's entry in one of its log dir's checkpoints, or None."""
    rows = _rows(partition_dir.parent / name)
    return {f"{topic}-{number}": int(offset) for topic, number, offset in rows}.get(partition_dir.name)


def base_offsets(partition_dir):
    return sorted(int(file.stem) for file in partition_dir.glob("*.log"))


def _rows(path):
    return [line.split() for line in path.read_text().splitlines()[2:]] if path.exists() else []
