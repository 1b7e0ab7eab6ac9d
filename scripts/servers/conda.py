"""Fetches a program from conda-forge."""

import shutil
import subprocess
import threading
from pathlib import Path

# Servers start side by side, and micromamba's downloads share one cache.
_FETCHING = threading.Lock()


def fetch(package: str, folder: Path) -> None:
    """Installs it in `folder`, if there is a micromamba. The caller then looks for its program."""
    if shutil.which("micromamba"):
        create = ["micromamba", "create", "-qy", "-p", folder, "--override-channels", "-c", "conda-forge", package]
        with _FETCHING:
            subprocess.run(create, check=False)
