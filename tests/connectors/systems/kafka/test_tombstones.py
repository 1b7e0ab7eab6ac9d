"""A tombstone deletes under merge, and is a bad row anywhere else."""

import json
import sqlite3
from contextlib import closing

import pytest

from faucet_dagster import replay_dlq
from faucet_dagster.connectors.registry import config_class
from tests.workspace import end, masks, quality

slow = pytest.mark.slow
TABLE = end("sqlite", path="out.db", table="t", write_mode="merge", key="id")


def row(n, v="a"):
    return str(n).encode(), {"id": n, "v": v}


def sql(workspace, statement="select id, v from t order by id"):
    with closing(sqlite3.connect(workspace.folder / "out.db")) as database, database:
        return database.execute(statement).fetchall()


@pytest.mark.parametrize("typed_over", [100, pytest.param(2, marks=slow)])
def test_the_last_message_of_a_key_wins_and_a_tombstone_is_judged_on_its_key(workspace, broker, typed_over):
    broker.send(row(1), row(2), row(3), (b"2", None), (b"3", None), row(3, "b"))
    contract = {"version": "1", "fields": [{"name": "v", "type": "string", "required": True}]}
    guards = {"quality": quality("v", "not_null", "abort"), "transforms": [{"filter": "v is not null"}]}
    workspace.define(broker.end(key_column="id", typed_over=typed_over), TABLE, contract=contract, **guards)
    rows = workspace.run().rows
    assert (rows.written, rows.deduplicated, sql(workspace)) == (3, 3, [(1, "a"), (3, "b")])
    broker.send((b"1", None))
    report = workspace.run()
    assert (report.rows.written, report.drift, sql(workspace)) == (1, (), [(3, "b")])
    rows = workspace.run(full_refresh=True).rows
    assert (rows.written, sql(workspace)) == (3, [(3, "b")])


@slow
@pytest.mark.parametrize("system", ["duckdb", "sqlite"])
def test_a_key_is_renamed_and_masked_as_its_column_is(workspace, broker, system):
    broker.send(*((json.dumps({"mail": each}).encode(), {"v": each[0]}) for each in ("ada@x.example", "bob@x.example")))
    sink = end(system, path=f"out.{system.replace('sqlite', 'db')}", table="t", write_mode="merge", key="id")
    blocks = {"transforms": [{"rename": {"mail": "id"}}], "masking": masks(id="hash")}
    workspace.define(broker.end(key_format="json"), sink, **blocks)
    workspace.run()
    broker.send((b'{"mail": "ada@x.example"}', None))
    workspace.run()
    left = sql(workspace, "select v from t") if system == "sqlite" else workspace.duckdb("select v from t")
    assert (left, workspace.leaks("ada@x.example")) == ([("b",)], [])


@slow
def test_a_filter_on_the_key_alone_applies_to_a_tombstone(workspace, broker):
    broker.send((b'{"id": 1, "area": "eu"}', {"v": "a"}), (b'{"id": 1, "area": "us"}', None))
    workspace.define(broker.end(key_format="json"), TABLE, transforms=[{"filter": "area = 'eu'"}])
    assert (workspace.run().rows.filtered, sql(workspace)) == (1, [(1, "a")])


@slow
def test_under_append_it_is_quarantined_and_never_replayed_as_a_row(workspace, broker):
    broker.send(row(1), (b"1", None))
    workspace.define(broker.end(key_column="id"), dlq=None)
    workspace.stopped()
    workspace.define(broker.end(key_column="id"))
    workspace.run()
    [envelope] = workspace.envelopes()
    assert (envelope["error"]["kind"], envelope["payload"]) == ("tombstone", '{"id":1,"v":null}')
    replayed = replay_dlq(workspace.pipeline())
    assert (replayed.written, workspace.values("id")) == (0, [1])
    assert replayed.not_replayable[0].why.startswith("it is a tombstone, which is never replayed")


@slow
def test_one_that_the_table_refuses_is_told_from_a_message_that_would_not_decode(workspace, broker):
    sql(workspace, "create table t (id integer primary key, v text)")
    sql(workspace, "create trigger no before delete on t begin select raise(abort, 'no'); end")
    workspace.define(broker.end(key_column="id"), TABLE)
    for messages in ([row(1)], [(b"1", None), b"{", b"["]):
        broker.send(*messages)
        workspace.run()
    left = {each.why[:17]: each.envelopes for each in replay_dlq(workspace.pipeline()).not_replayable}
    assert (left, sql(workspace)) == ({"it is a tombstone": 1, "its record could ": 2}, [(1, "a")])


@slow
@pytest.mark.parametrize("dry_run", [False, True])
def test_a_sink_that_cannot_delete_fails_the_run_at_the_first_tombstone(workspace, broker, monkeypatch, dry_run):
    monkeypatch.setattr(config_class("sqlite", "sink"), "supports", frozenset())
    workspace.define(broker.end(key_column="id"), TABLE)
    broker.send(row(1))
    workspace.run()
    broker.send(row(2), (b"1", None))
    assert "cannot delete a row by its key" in workspace.stopped(dry_run=dry_run).stop.message
    assert sql(workspace) == [(1, "a")]


@slow
@pytest.mark.parametrize(("options", "why"), [({}, "reads no keys"), ({"key_column": "id"}, "'id' is null")])
def test_one_with_no_key_is_a_bad_row(workspace, broker, options, why):
    broker.send(row(1), None)
    workspace.define(broker.end(**options), TABLE)
    assert (workspace.run().rows.quarantined, sql(workspace)) == (1, [(1, "a")])
    assert why in workspace.envelopes()[0]["error"]["message"]


@slow
def test_a_quarantined_row_whose_key_was_deleted_since_does_not_come_back(workspace, broker):
    broker.send(row(1), row(2, None), (b"2", None))
    workspace.define(broker.end(key_column="id"), TABLE, quality=quality("v", "not_null"))
    assert workspace.run().rows.quarantined == 1
    workspace.define(broker.end(key_column="id"), TABLE)
    assert (replay_dlq(workspace.pipeline()).written, sql(workspace)) == (0, [(1, "a")])


@slow
@pytest.mark.parametrize("key_format", ["text", "avro"])
def test_a_run_of_tombstones_alone_keeps_the_type_that_avro_gave_the_key(workspace, broker, registry, key_format):
    value, avro_key = registry.writer(id="int", v="string"), registry.writer(id="int")
    keys = {n: avro_key(id=n) if key_format == "avro" else str(n).encode() for n in (1, 2)}
    broker.send(*((key, value(id=n, v="a")) for n, key in keys.items()))
    source = broker.end(format="avro", registry=registry.block, key_column="id", key_format=key_format)
    workspace.define(source, TABLE, drift={"on_drift": "fail"})
    workspace.run()
    broker.send((keys[1], None), (b"x", None))
    assert (workspace.run().rows.quarantined, sql(workspace)) == (1, [(2, "a")])


def test_a_json_key_that_is_more_than_one_value_is_a_bad_row(workspace, broker):
    broker.send((b'"a,b"', {"v": "a"}), (b'"c","x":2', {"v": "b"}))
    workspace.define(broker.end(key_column="id", key_format="json"))
    assert (workspace.run().rows.quarantined, workspace.records()) == (1, [{"v": "a", "id": "a,b"}])
