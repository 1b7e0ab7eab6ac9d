"""How a scene, which is a folder that the product has worked in, is kept in git and laid out again.

States, journals, certificates and Iceberg all know a file by its absolute path. So each scene has one place, the same
on every machine, as a user's project has from one release to the next.
"""

import fcntl
import io
import os
import shutil
import tarfile
from contextlib import contextmanager
from pathlib import Path

from tests.workspace import Workspace

FORMATS = Path(__file__).parent
PLACES = Path("/tmp")
ARCHIVE = "binary.tar.xz"
ENVIRONMENT = {
    "MASK_KEY": "a-made-up-masking-key",
    "ERASURE_KEY": "a-made-up-erasure-key",
    "SIGNING_KEY": "a-made-up-signing-key",
    "DATAHUB_TOKEN": "a-token-that-never-prints",
    "LOGNAME": "ada",
    "RUNTIME__DLTHUB_TELEMETRY": "false",
    "no_proxy": "127.0.0.1",
}
_HOME, _HOME_IN_GIT = ".faucet", "home"
_LOCKS = ("lock", "gate", ".lock")


def versions():
    return sorted(path.name for path in FORMATS.glob("v[0-9]*"))


@contextmanager
def empty_place(scene):
    """Whoever else wants it waits."""
    folder = PLACES / f"faucet-formats-{scene}"
    lock = os.open(folder.with_suffix(".lock"), os.O_RDONLY | os.O_CREAT, 0o644)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(mode=0o700)
        yield Workspace(folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        os.close(lock)


def files_in(folder):
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file() and path.name not in _LOCKS)
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def store(files, kept):
    """Text stays text. The rest, and Iceberg's long-winded metadata, goes into one archive."""
    packed = {name: content for name, content in files.items() if not _is_text(content) or "/metadata/" in name}
    kept.mkdir(parents=True)
    _write({_moved(name, _HOME, _HOME_IN_GIT): files[name] for name in files.keys() - packed.keys()}, kept)
    if packed:
        with tarfile.open(kept / ARCHIVE, "w:xz") as archive:
            for name, content in packed.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))


def stored(kept):
    files = {_moved(name, _HOME_IN_GIT, _HOME): content for name, content in files_in(kept).items()}
    if packed := files.pop(ARCHIVE, None):
        with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
            files |= {entry.name: archive.extractfile(entry).read() for entry in archive}
    return files


def lay_out(kept, folder):
    _write(stored(kept), folder)


def _write(files, folder):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def _moved(name, old, new):
    return new + name.removeprefix(old) if name.startswith(f"{old}/") else name


def _is_text(content):
    return content.isascii() and b"\0" not in content
