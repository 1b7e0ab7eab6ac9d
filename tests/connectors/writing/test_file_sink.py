import gzip
import os
import stat

import pyarrow as pa
import pytest
from pydantic import ValidationError

from faucet_dagster.connectors.protocol import Load, WriteMode
from faucet_dagster.connectors.registry import config_class
from faucet_dagster.connectors.writing import file_sink, spool
from faucet_dagster.core import overlap
from faucet_dagster.core.errors import RunError
from tests.connectors.targets import FILE_SYSTEMS, Target

TEXTS = {
    "csv": b"v\na\nb\n",
    "jsonl": b'{"v":"a"}\n{"v":"b"}\n',
    "json": b'[\n{"v":"a"},\n{"v":"b"}\n]\n',
}


@pytest.fixture(params=FILE_SYSTEMS)
def target(request, tmp_path):
    return Target.of(request.param, tmp_path)


def permissions(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"write_mode": "merge"}, "a table as the sink"),
        ({"path": "out/*.csv"}, "glob"),
        ({"path": "ftp://host/out.csv"}, "URL"),
        ({"path": "out/"}, "names no file"),
        ({"path": "out.csv.zip"}, ".gz or .zst"),
    ],
)
def test_a_wrong_config_is_refused_with_the_cure(config, words):
    with pytest.raises(ValidationError, match=words):
        config_class("csv", "sink")(**{"path": "out.csv", **config})


def test_a_file_is_replaced_unless_told_otherwise(target):
    assert config_class(target.system, "sink")(path="out").write_mode == "replace"


@pytest.mark.parametrize("mode", ["append", "replace"])
def test_a_new_file_follows_the_umask_and_an_old_one_keeps_its_permissions(target, mode):
    before = os.umask(0o027)
    try:
        target.load(mode, {"v": ["a"]})
    finally:
        os.umask(before)
    assert permissions(target.path) == 0o640
    target.path.chmod(0o600)
    load_id = target.prepare(mode, {"v": ["b"]})
    assert {permissions(path) for path in target.path.parent.iterdir() if path.suffix != ".base"} == {0o600}
    target.sink().publish(load_id)
    assert permissions(target.path) == 0o600


def test_an_empty_append_does_not_touch_the_file(target):
    target.load("replace", {"v": ["a"]})
    before = target.path.stat()
    target.load("append", {"w": pa.array([], pa.string())})
    assert (target.path.stat().st_ino, target.path.stat().st_ctime_ns) == (before.st_ino, before.st_ctime_ns)


def test_an_open_reader_keeps_the_old_file_whole(target):
    target.load("replace", {"v": ["a"]})
    before = target.path.read_bytes()
    with target.path.open("rb") as reader:
        target.load("append", {"v": ["b"]})
        assert reader.read() == before


def test_an_append_follows_a_target_that_was_removed_meanwhile(target):
    target.load("replace", {"v": ["a"]})
    load_id = target.prepare("append", {"v": ["b"]})
    target.path.unlink()
    target.sink().publish(load_id)
    assert target.column("v") == ["b"]


def test_an_append_keeps_what_another_adds_while_its_own_rows_are_still_coming(target, monkeypatch):
    monkeypatch.setattr(spool, "BATCH_BYTES", 1)
    monkeypatch.setattr(overlap.pa, "cpu_count", lambda: 1)
    target.load("replace", {"v": ["old"]})
    first, second = pa.record_batch({"v": ["first"]}), pa.record_batch({"v": ["second"]})
    with target.sink().stage(Load("slow", first.schema, WriteMode.APPEND)) as staging:
        staging.write(first)
        assert any(name.endswith(".slow.draft") for name in target.leftovers())
        target.load("append", {"v": ["between"], "w": ["new"]})
        staging.write(second)
        staging.prepare()
    target.sink().publish("slow")
    assert (target.column("v"), target.column("w")) == (
        ["old", "between", "first", "second"],
        [None, "new", None, None],
    )


def test_a_small_append_that_is_given_up_does_not_copy_the_file(target):
    target.load("replace", rows := pa.record_batch({"v": ["a"]}))
    with target.sink().stage(Load("stopped", rows.schema, WriteMode.APPEND)) as staging:
        staging.write(rows)
    assert target.leftovers() == [f".{target.path.name}.stopped.spool"]


def test_a_large_file_is_copied_only_by_prepare_which_an_interrupt_can_end(target, monkeypatch):
    monkeypatch.setattr(file_sink, "MOST_COPIED_BEHIND", 1)
    monkeypatch.setattr(spool, "BATCH_BYTES", 1)
    monkeypatch.setattr(overlap.pa, "cpu_count", lambda: 1)
    target.load("replace", {"v": ["old"]})
    rows = pa.record_batch({"v": ["new"]})
    with target.sink().stage(Load("one", rows.schema, WriteMode.APPEND)) as staging:
        staging.write(rows)
        assert target.leftovers() == [f".{target.path.name}.one.spool"]
        staging.prepare()
    target.sink().publish("one")
    assert target.column("v") == ["old", "new"]


def test_a_file_of_no_bytes_is_appended_to(target):
    target.path.touch()
    target.load("append", {"v": ["a"]})
    assert target.rows() == [{"v": "a"}]


def test_the_longest_name_works(tmp_path):
    target = Target.of("csv", tmp_path, "😀" * 63)
    target.publish(load_id := target.prepare("append", {"v": ["a"]}))
    assert (target.column("v"), target.sink().note("p").load_id) == (["a"], load_id)


def test_a_name_that_starts_with_a_tilde_is_read_back(tmp_path):
    target = Target.of("csv", tmp_path, "~out.csv")
    target.load("replace", {"v": ["a"]})
    with target.sink().source().open() as reader:
        assert reader.schema.names == ["v"]


def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "out.csv")
    with pytest.raises(RunError, match="not a regular file"):
        Target.of("csv", tmp_path).load("replace", {"v": ["a"]})


def test_what_the_disk_refuses_names_the_target(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(RunError, match=r"cannot write .*file/out\.csv"):
        Target.of("csv", tmp_path / "file").load("replace", {"v": ["a"]})


@pytest.mark.parametrize(("ending", "codec"), [("gz", "gzip"), ("ZST", "zstd")])
@pytest.mark.parametrize("system", TEXTS)
def test_text_is_compressed_as_its_name_says(tmp_path, system, ending, codec):
    target = Target.of(system, tmp_path, f"out.{system}.{ending}")
    target.load("replace", {"v": ["a"]})
    target.load("append", {"v": ["b"]})
    assert pa.input_stream(target.path, compression=codec).read() == TEXTS[system]


@pytest.mark.parametrize("system", TEXTS)
def test_text_that_is_not_as_its_name_says_is_not_appended_to(tmp_path, system):
    text, packed = TEXTS[system], gzip.compress(TEXTS[system])
    for name, content, words in [
        ("plain.gz", text, "not a whole gzip file"),
        ("cut.gz", packed[:-12], "not a whole gzip file"),
        ("packed", packed, "not UTF-8"),
        ("wide", text.decode().encode("utf-16-le"), "not UTF-8"),
        ("legacy", text.replace(b"b", b"\xe9"), "not UTF-8"),
    ]:
        target = Target.of(system, tmp_path, name)
        target.path.write_bytes(content)
        with pytest.raises(RunError, match=words):
            target.load("append", {"v": ["c"]})
        assert target.path.read_bytes() == content
