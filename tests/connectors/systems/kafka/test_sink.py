"""A load and its note are one transaction, which starts after the gates."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from faucet_dagster.connectors.systems.kafka.producing import Topics
from faucet_dagster.core.errors import ConfigError, RunError
from tests.workspace import masks, quality

slow = pytest.mark.slow


@pytest.fixture(autouse=True)
def topics(broker):
    broker.create("t", "t.faucet")


def test_nothing_is_produced_before_the_gates_have_passed(workspace, broker):
    workspace.write("in.csv", "id,email\n1,ada@example.com\n-2,bob@example.com\n")
    blocks = {"sink": broker.end(key_column="id"), "masking": masks(email="redact"), "page_size": 1}
    workspace.define(quality=quality("id", {"gt": 0}, "abort"), **blocks)
    workspace.stopped()
    assert broker.messages() == []
    workspace.define(quality=quality("id", {"gt": 0}), **blocks)
    workspace.run()
    assert [(each.key(), each.value()) for each in broker.messages()] == [(b"1", b'{"id":1,"email":"***"}')]
    assert list(workspace.folder.rglob("*.arrows")) == []


@slow
def test_the_bookmark_is_in_kafka_and_outlives_the_home_folder(workspace, broker, monkeypatch):
    broker.send({"id": 1}, topic="in")
    workspace.define(broker.end("in"), broker.end())
    workspace.run()
    monkeypatch.setenv("FAUCET_HOME", str(workspace.folder / "other"))
    broker.send({"id": 2}, topic="in")
    workspace.run()
    assert sorted(json.loads(each.value())["id"] for each in broker.messages()) == [1, 2]
    assert "can only be appended to" in workspace.stopped(full_refresh=True).stop.message


@slow
def test_a_run_that_fails_in_its_transaction_leaves_no_bookmark(workspace, broker, monkeypatch):
    def fail(topics, note):
        raise RunError("the broker is gone.")

    broker.send({"id": 1}, {"id": 2}, topic="in")
    workspace.define(broker.end("in"), broker.end())
    with monkeypatch.context() as broken:
        broken.setattr(Topics, "_pieces", fail)
        workspace.stopped()
    assert [workspace.run().rows.written for _ in range(2)] == [2, 0]


@slow
def test_avro_keeps_every_value_and_registers_its_schema(workspace, broker, registry):
    moment = datetime(2024, 2, 29, 1, 2, 3, 456789, UTC)
    row = {"id": 1, "price": Decimal("0.10"), "at": moment, "raw": b"\xff", "in": {"days": [date(2000, 1, 1)]}}
    rows = [row, dict.fromkeys(row) | {"id": 2}]
    pq.write_table(pa.Table.from_pylist(rows), workspace.given("in.parquet"))
    workspace.define("in.parquet", broker.end(format="avro", registry=registry.block))
    registry.fault = 409
    assert ("not compatible" in workspace.stopped().stop.message, broker.messages()) == (True, [])
    registry.fault = None
    workspace.run()
    assert sorted((registry.read(each.value()) for each in broker.messages()), key=lambda each: each["id"]) == rows
    assert registry.subjects == {"t-value": [1]}


@slow
def test_a_row_that_avro_cannot_hold_is_quarantined(workspace, broker, registry):
    tags = pa.array([[("a", 1)], [("a", 1), ("a", 2)], [("b", 3)], []], pa.map_(pa.string(), pa.int64()))
    times = pa.array([0, 0, 2**60, 0], pa.timestamp("ms"))
    pq.write_table(pa.table({"id": [1, 2, 3, 4], "tags": tags, "at": times}), workspace.given("in.parquet"))
    workspace.define("in.parquet", broker.end(format="avro", registry=registry.block))
    workspace.run()
    assert sorted(registry.read(each.value())["id"] for each in broker.messages()) == [1, 4]
    assert [(each["record_index"], each["reason"]) for each in workspace.envelopes()] == [(1, "sink"), (2, "sink")]


@slow
def test_a_row_too_large_for_a_message_is_quarantined(workspace, broker):
    workspace.write("in.jsonl", [{"v": "x" * 1_000_000}, {"v": "y"}])
    workspace.define("in.jsonl", broker.end())
    assert (workspace.run().rows.quarantined, [each.value() for each in broker.messages()]) == (1, [b'{"v":"y"}'])


@slow
@pytest.mark.parametrize(("options", "cure"), [({"topic": "no"}, "Correct"), ({"notes_topic": "no"}, "policy=compact")])
def test_a_missing_topic_is_not_created(workspace, broker, options, cure):
    workspace.write("in.csv", "id\n1\n")
    workspace.define(sink=broker.end(**options))
    assert cure in workspace.stopped().stop.message
    assert "no" not in broker.producer.list_topics(timeout=10).topics


def test_a_topic_is_not_replaced_and_is_no_dlq(workspace, broker):
    workspace.define(sink=broker.end(write_mode="replace"))
    with pytest.raises(ConfigError, match="only be appended to"):
        workspace.pipeline()
    workspace.define(dlq=broker.end())
    with pytest.raises(ConfigError, match="cannot be a dlq"):
        workspace.pipeline()
