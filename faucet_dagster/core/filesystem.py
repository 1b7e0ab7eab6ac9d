"""Changes to local files that outlast a crash, and locks that hold against threads and processes alike."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import IO, Any


def sync(*paths: PurePath) -> None:
    """Waits until each file, or each folder's list of names, is on the disk."""
    for path in paths:
        with _descriptor_of(path) as descriptor:
            os.fsync(descriptor)


def make_folder_durably(path: Path) -> None:
    missing = [folder for folder in (path, *path.parents) if not folder.exists()]
    path.mkdir(parents=True, exist_ok=True)
    sync(*(folder.parent for folder in missing))


def rename_durably(path: Path, new_path: Path) -> None:
    sync(path)
    path.replace(new_path)
    sync(new_path.parent)


def write_durably(path: Path, content: bytes) -> None:
    """Replaces a file, whole or not at all. Its writers share one draft, so they must hold a lock."""
    draft = path.with_suffix(".draft")
    draft.write_bytes(content)
    rename_durably(draft, path)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Waits for a folder's lock, which dies with its holder."""
    with _descriptor_of(folder) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def is_locked(folder: Path) -> bool:
    with _descriptor_of(folder) as descriptor:
        return not try_lock(descriptor, is_shared=True)


def try_lock(file: IO[Any] | int, *, is_shared: bool = False) -> bool:
    """Takes an open file's lock with no wait, and gives whether it could. Closing the file lets go of it."""
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if is_shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def _descriptor_of(path: PurePath) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
