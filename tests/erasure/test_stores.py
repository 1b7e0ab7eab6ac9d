"""Rows go from every system that can be written, and from nowhere else."""

import gzip
import sqlite3

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from faucet_dagster.erasure.retention import apply_retention, plan_retention
from tests.connectors.targets import SYSTEMS
from tests.erasure.project import ANN, PEOPLE, SUBJECT, detail, statuses, unsettled
from tests.workspace import end, quality

pytestmark = pytest.mark.slow


def declared(target, **more):
    return {"people": {"at": target.source_block(), **SUBJECT, **more}}


def ids(target):
    return sorted(int(each) for each in target.column("id") if each not in (None, ""))


@pytest.mark.parametrize("system", SYSTEMS)
def test_the_person_goes_and_the_next_increment_loads(project, target_of, system):
    target = target_of(system)
    project.write("in.csv", "n,id,email\n1,41,bob@example.com\n2,42, Ann.Lee@Example.com \n3,42,\n4,420,\n5,,\n")
    project.declare(declared(target))
    project.define(end("csv", path="in.csv", cursor="n"), target.block(), None)
    project.run()
    done = project.carry_out(project.approved(), purge=True)
    assert (statuses(done)["people"], [each.erased for each in done.places if each.place == "people"]) == (
        "verified",
        [2],
    )
    assert sorted(map(int, target.column("n"))) == [1, 4, 5]
    project.write("in.csv", "n,id,email\n5,,\n6,42,\n7,44,di@example.com\n")
    rows = project.run().rows
    assert (rows.read, rows.written, rows.suppressed, ids(target)) == (2, 1, 1, [41, 44, 420])
    assert project.leaks("Ann.Lee", ANN) == []


@pytest.mark.parametrize("system", SYSTEMS)
def test_redaction_empties_the_identifiers_and_the_listed_columns(project, target_of, system):
    target = target_of(system)
    target.load("append", {"id": [41, 42], "email": ["bob@example.com", ANN], "name": ["Bob", "Ann"], "total": [5, 7]})
    project.declare(declared(target, on_erase="redact", redact=["name"]))
    assert statuses(project.erase())["people"] == "verified"
    rows = sorted([str(row[name] or "") for name in ("total", "id", "email", "name")] for row in target.rows())
    assert rows == [["5", "41", "bob@example.com", "Bob"], ["7", "", "", ""]]


@pytest.mark.parametrize("system", ["postgres", "duckdb", "sqlite", "iceberg", "parquet", "jsonl", "csv"])
def test_a_nested_identifier_is_found_also_in_a_list(project, target_of, system):
    target = target_of(system)
    parties = [[{"email": "bob@example.com"}], [{"email": "cy@example.com"}, {"email": ANN}], None]
    target.load("append", {"id": [1, 2, 3], "parties": parties})
    project.declare(declared(target, subject={"email": "parties.email"}))
    assert (statuses(project.erase())["people"], ids(target)) == ("verified", [1, 3])


@pytest.mark.parametrize("system", SYSTEMS)
def test_retention_deletes_old_rows_of_every_system(project, target_of, system):
    target = target_of(system)
    times = pa.array(["2001-02-03T04:05:06Z", "2200-01-01T00:00:00Z", None]).cast(pa.timestamp("us", "UTC"))
    target.load("append", {"id": [1, 2, 3], "at": times})
    project.declare({"people": {"at": target.source_block(), "retention": {"column": "at", "delete_after": "1y"}}})
    (done,) = apply_retention(project.estate, plan_retention(project.estate).plan_id).datasets
    assert (done.status, done.rows, ids(target)) == ("deleted", 1, [2, 3])


@pytest.mark.parametrize("system", ["postgres", "duckdb", "iceberg", "parquet", "csv"])
def test_a_quarantine_of_any_system_loses_the_payload(project, target_of, system):
    project.simple(dlq=target_of(system).block(), quality=quality("id", {"lt": 42}))
    done = project.carry_out(project.approved(), purge=True)
    assert (unsettled(done), sum(each.erased for each in done.places)) == ({"in.csv": "unchecked"}, 1)
    assert project.leaks(ANN, "Annika") == []


@pytest.mark.parametrize(("system", "until_purged"), [("sqlite", False), ("duckdb", True)])
def test_the_bytes_leave_a_database_file(project, target_of, system, until_purged):
    target = target_of(system)
    target.load("append", {"id": [41, 42, 43], "email": ["bob@example.com", ANN, "cy@example.com"]})
    project.declare(declared(target))
    request = project.erase().request_id
    assert (ANN.encode() in target.path.read_bytes()) == until_purged
    project.carry_out(request, purge=True)
    assert (ANN.encode() in target.path.read_bytes(), ids(target)) == (False, [41, 43])


def test_iceberg_history_keeps_the_request_open_until_it_is_purged(project, target_of):
    target = target_of("iceberg")
    for rows in ({"id": [42, 43], "email": [ANN, "cy@example.com"]}, {"id": [44], "email": ["di@example.com"]}):
        target.load("append", rows)
    project.declare(declared(target))
    request = project.approved()
    assert unsettled(project.carry_out(request)) == {"people:history": "waiting"}
    with pytest.raises(Exception, match="nobody's word replaces"):
        project.acknowledge(request, "people:history")
    table = target.table()
    table.manage_snapshots().create_tag(table.snapshots()[0].snapshot_id, "audit").commit()
    assert unsettled(project.carry_out(request, purge=True)) == {"people:history": "waiting"}
    target.table().manage_snapshots().remove_tag("audit").commit()
    assert project.carry_out(request, purge=True).state == "closed"
    assert (ids(target), target.leftovers(), project.leaks(ANN)) == ([43, 44], [], [])
    table = target.table()
    entries = (each.fetch_manifest_entry(table.io, False) for each in table.current_snapshot().manifests(table.io))
    assert [each for some in entries for each in some if b"ann.lee" in each.data_file.lower_bounds[2]] == []


def test_an_iceberg_file_that_outlived_its_snapshot_is_still_found(project, target_of):
    target = target_of("iceberg")
    target.load("append", {"id": [42], "email": [ANN]})
    target.load("replace", {"id": [43], "email": ["cy@example.com"]})
    table = target.table()
    table.maintenance.expire_snapshots().by_id(table.snapshots()[0].snapshot_id).commit()
    project.declare(declared(target))
    request = project.approved()
    assert unsettled(project.carry_out(request)) == {"people:history": "waiting"}
    assert (project.carry_out(request, purge=True).state, project.leaks(ANN)) == ("closed", [])


FAMILY = """
    CREATE TABLE t (id bigint PRIMARY KEY, email text);
    CREATE TABLE visits (who bigint, FOREIGN KEY (who) REFERENCES t (id) ON DELETE CASCADE);
    INSERT INTO t VALUES (42, 'ann.lee@example.com'), (43, 'cy@example.com');
    INSERT INTO visits VALUES (42), (43);
"""


@pytest.mark.parametrize("system", ["postgres", "mysql", "sqlite"])
def test_a_delete_never_cascades_into_a_table_that_was_not_planned(project, target_of, system):
    target = target_of(system)
    sqlite3.connect(target.path).executescript(FAMILY).connection.close() if system == "sqlite" else target.sql(FAMILY)
    visits = target.beside("visits")
    project.declare(declared(target))
    done = project.erase()
    assert (statuses(done)["people"], ids(target), len(visits.rows())) == ("failed", [42, 43], 2)
    assert "would delete other rows too" in detail(done, "people")
    project.declare(declared(target) | {"visits": {"at": visits.source_block(), "subject": {"customer_id": "who"}}})
    project.approve(done.request_id)
    assert (project.carry_out(done.request_id).state, ids(target), visits.column("who")) == ("closed", [43], [43])


def test_postgres_rows_that_a_policy_hides_are_not_taken_for_gone(project, target_of):
    target = target_of("postgres")
    target.load("append", {"id": [42], "email": [ANN]})
    role = f"{target.label}_reader"
    target.sql(f"CREATE ROLE {role}; GRANT USAGE ON SCHEMA {target.label} TO {role}; GRANT ALL ON t TO {role}")
    try:
        target.sql("ALTER TABLE t ENABLE ROW LEVEL SECURITY")
        at = target.source_block(url=f"{target.url}%20-crole%3D{role}")
        project.declare({"people": {"at": at, **SUBJECT}})
        assert unsettled(project.erase()) == {"people": "unchecked"}
    finally:
        target.sql(f"DROP OWNED BY {role}; DROP ROLE {role}")


def test_other_rows_of_a_text_file_stay_byte_for_byte(project):
    kept = b'\xef\xbb\xbfid;email;note\r\n041;"bob@example.com";"a;\r\n""b"""\r\n', b"\r\n43;cy@example.com;1,50"
    project.write("a.csv", kept[0] + b'42;"ann.lee@example.com";"two\r\nlines"\r\n' + kept[1])
    lines = b'{"id": 41.50,  "email": "\\u00e9"}\r\n', b"{broken\n"
    project.write("b.jsonl.gz", gzip.compress(lines[0] + b'{"ID": "42"}\n' + lines[1]))
    files = {"a": end("csv", path="a.csv"), "b": end("jsonl", path="b.jsonl.gz")}
    project.declare({name: {"at": at, **SUBJECT} for name, at in files.items()})
    assert project.erase().state == "closed"
    assert (project.folder / "a.csv").read_bytes() == b"".join(kept)
    assert gzip.decompress((project.folder / "b.jsonl.gz").read_bytes()) == b"".join(lines)


def test_a_parquet_dictionary_forgets_the_value(project):
    emails = pa.array([ANN, "cy@example.com"]).dictionary_encode()
    pq.write_table(pa.table({"id": [42, 43], "email": emails}), project.folder / "a.parquet", compression="none")
    project.declare({"a": {"at": end("parquet", path="*.parquet"), **SUBJECT}})
    assert (project.erase().state, project.values("id", "a.parquet"), project.leaks(ANN)) == ("closed", [43], [])


def test_a_file_that_cannot_be_rewritten_fails_and_stays_as_it_was(project):
    project.write("a.csv", content := PEOPLE.encode("utf-16"))
    project.declare({"a": {"at": end("csv", path="a.csv"), **SUBJECT}})
    done = project.erase()
    assert (unsettled(done), (project.folder / "a.csv").read_bytes()) == ({"a": "failed"}, content)
    assert "not UTF-8" in detail(done, "a")


def test_a_reader_of_new_files_does_not_load_a_rewritten_one_again(project):
    project.write("drop/a.csv", PEOPLE)
    project.declare({"drop": {"at": end("csv", path="drop"), **SUBJECT}})
    project.define(end("csv", path="drop", only_new_files=True), dlq=None)
    project.run()
    assert project.erase().state == "closed"
    project.write("drop/b.csv", "id,email,name\n44,di@example.com,Di\n")
    assert (project.run().rows.read, project.run().rows.read, project.values("id")) == (1, 0, [41, 43, 44])
