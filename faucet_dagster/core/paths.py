"""Local paths, as users write them."""

import os
from pathlib import Path


def expanded(written: str | os.PathLike[str]) -> Path:
    """With `~` as a shell reads it. `Path.expanduser` raises for a name such as `~draft.csv`, which is no user's."""
    return Path(os.path.expanduser(written))  # noqa: PTH111
