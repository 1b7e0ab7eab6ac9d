import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from faucet_dagster.core.batch import CameAs
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.lineage import Dataset
from tests.connectors.reading.outcome import outcome_of, source_of


def files_read(folder, path):
    return outcome_of(folder, "csv", path=path, file_column="file").column("file")


def test_files_that_differ_in_order_case_and_dialect_make_one_table(tmp_path, write):
    write("b.csv", "NAME;Tier;ID\nKöln;gold;2\n".encode("cp1252"))
    write("a.csv", "id,name\n1,Oslo\n")
    write("c.csv", "")
    outcome = outcome_of(tmp_path, "csv", path="*.csv")
    assert outcome.schema.names == ["id", "name", "Tier"]
    assert outcome.rows == [{"id": "1", "name": "Oslo"}, {"id": "2", "name": "Köln", "Tier": "gold"}]
    assert (outcome.detected["files"], outcome.detected["delimiter"]) == ("3", ", and ;")


def test_each_row_can_carry_its_file_and_run(read):
    outcome = read("a\n1\n", file_column="file", run_column="run")
    assert outcome.rows == [{"a": "1", "file": "in.csv", "run": "run-1"}]
    assert [CameAs.of(field) for field in outcome.schema] == [CameAs.TEXT, CameAs.TYPED, CameAs.TYPED]


@pytest.mark.parametrize(("content", "system"), [("FILE\nx\n", "csv"), ('{"File": 1}', "jsonl")])
def test_an_added_column_never_replaces_one_of_the_input(refusal, content, system):
    assert "`file_column`" in refusal(content, system, file_column="file")


@pytest.mark.parametrize(
    ("path", "files"),
    [
        ("in", ["in/B.CSV", "in/a.csv", "in/x/c.csv"]),
        ("in/*.csv", ["in/a.csv"]),
        ("in/**/*.csv", ["in/a.csv", "in/x/c.csv"]),
        ("in/*/?.csv", ["in/x/c.csv"]),
        ("in/.staged.csv", ["in/.staged.csv"]),
        ("[1] old/d[1].csv", ["[1] old/d[1].csv"]),
        ("[1] old/d[0-9].csv", ["[1] old/d1.csv"]),
    ],
)
def test_what_a_path_selects(tmp_path, write, path, files):
    for name in ("a.csv", "B.CSV", "x/c.csv", ".staged.csv", "~$a.csv", ".git/e.csv", "README.txt", "p.yaml"):
        write(f"in/{name}", "a\n1\n")
    write("[1] old/d[1].csv", "a\n1\n")
    write("[1] old/d1.csv", "a\n1\n")
    assert files_read(tmp_path, path) == files


def test_a_table_of_licences_is_not_taken_for_the_folders_own_licence(tmp_path, write):
    for name in ("LICENSE.txt", "licence.csv", "orders.txt"):
        write(f"in/{name}", "a\n1\n")
    assert files_read(tmp_path, "in") == ["in/licence.csv", "in/orders.txt"]


def test_a_tilde_is_the_home_folder_only_where_there_is_one(tmp_path, write, monkeypatch):
    monkeypatch.setenv("HOME", str(write("home/a.csv", "a\n1\n").parent))
    write("~draft.csv", "a\n1\n")
    assert (files_read(tmp_path, "~/*.csv"), files_read(tmp_path, "~draft.csv")) == (["home/a.csv"], ["~draft.csv"])


def test_a_path_may_be_absolute(tmp_path, write):
    file = write("in/a.csv", "a\n1\n")
    assert files_read(tmp_path / "elsewhere", f"{tmp_path}/in/*.csv") == [str(file)]


@pytest.mark.parametrize("path", ["missing.csv", "*.csv", "missing/*.csv", "."])
def test_no_input_is_an_error_that_waiting_may_cure(tmp_path, path):
    source = source_of(tmp_path, "csv", path=path)
    with pytest.raises(RunError) as caught:
        source.open()
    assert (caught.value.retryable, path in caught.value.message, source.signature()) == (True, True, None)


def test_a_pipe_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe.csv")
    with pytest.raises(RunError, match="cannot be read twice"):
        source_of(tmp_path, "csv", path="pipe.csv").open()


@pytest.mark.parametrize(
    ("path", "written", "reads"),
    [
        ("in.csv", "in.csv", True),
        ("in.csv", "out.csv", False),
        ("in/*.csv", "in/new.csv", True),
        ("in/*.csv", "in/x/new.csv", False),
        ("in/*.csv", "in/.new.csv", False),
        ("**/*.csv", "out/x/new.csv", True),
        ("in", "in/x/new.csv", True),
        ("in", "in/new.parquet", False),
        ("later", "later/new.csv", True),
        ("in/../*.csv", "new.csv", True),
    ],
)
def test_it_knows_which_future_files_it_would_read(tmp_path, path, written, reads):
    (tmp_path / "in").mkdir()
    assert source_of(tmp_path, "csv", path=path).reads(Dataset.of_file(tmp_path / written)) is reads


def test_a_glob_is_one_dataset(tmp_path):
    assert source_of(tmp_path, "csv", path="in/*.csv").datasets == [Dataset("file", f"{tmp_path.resolve()}/in/*.csv")]


def test_the_signature_follows_the_files(tmp_path, write):
    source = source_of(tmp_path, "csv", path="*.csv")
    file = write("a.csv", "a\n1\n")
    signatures = [source.signature(), source.signature()]
    os.utime(file, (1, 1))
    signatures.append(source.signature())
    write("b.csv", "a\n1\n")
    assert (signatures[0] == signatures[1], len({*signatures, source.signature()})) == (True, 3)


def test_every_pass_reads_the_files_that_were_there_at_the_start(tmp_path, write):
    write("a.csv", "a\n1\n")
    with source_of(tmp_path, "csv", path="*.csv").open() as reader:
        next(reader.batches("r"))
        write("b.csv", "a\n2\n")
        assert [batch.part for batch in reader.batches("r")] == ["a.csv"]


@pytest.mark.parametrize("during", [False, True])
def test_a_file_that_changes_is_an_error_that_a_retry_may_cure(tmp_path, write, during):
    file = write("a.jsonl", '{"a": 1}\n' * 100)
    with source_of(tmp_path, "jsonl", path="a.jsonl").open() as reader:
        batches = reader.batches("r")
        if during:
            next(batches)
        with file.open("a") as stream:
            stream.write('{"a"')
        with pytest.raises(RunError, match="changed while it was read") as caught:
            list(batches)
    assert caught.value.retryable


def test_json_inside_a_struct_is_read_from_parquet(workspace):
    extra = pa.ExtensionArray.from_storage(pa.json_(), pa.array(['{"a":1}']))
    pq.write_table(pa.table({"s": pa.StructArray.from_arrays([extra], ["extra"])}), workspace.given("in.parquet"))
    workspace.define("in.parquet")
    workspace.run()
    assert workspace.records() == [{"s": {"extra": {"a": 1}}}]
