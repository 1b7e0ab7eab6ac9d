import os

import pytest

from faucet_dagster.core.filesystem import is_locked, locked, try_lock, write_durably


def test_a_file_is_synced_before_its_rename_and_its_folder_after(tmp_path, monkeypatch):
    path, synced = tmp_path / "state.json", []
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append((os.fstat(descriptor).st_ino, path.read_bytes())))
    write_durably(path, b"new")
    assert synced == [(path.stat().st_ino, b"old"), (tmp_path.stat().st_ino, b"new")]
    assert list(tmp_path.iterdir()) == [path]


def test_a_folder_is_locked_only_while_it_is_held(tmp_path):
    with locked(tmp_path):
        assert is_locked(tmp_path)
    assert not is_locked(tmp_path)


@pytest.mark.parametrize(("first", "second", "both"), [(True, True, True), (True, False, False), (False, True, False)])
def test_only_shared_locks_are_held_together(tmp_path, first, second, both):
    with (tmp_path / "lock").open("a+") as one, (tmp_path / "lock").open("a+") as other:
        assert try_lock(one, is_shared=first)
        assert try_lock(other, is_shared=second) is both
