"""Inspecting, discarding and expiring envelopes."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from faucet_dagster import ConfigError, EnvelopeFilter, FaucetError, discard_dlq, inspect_dlq
from faucet_dagster.engine.replay import retention
from tests.workspace import end, masks, quality

APPEND = end("jsonl", path="out.jsonl", write_mode="append")
CHECKS = {"checks": [*quality("n", {"lt": 10})["checks"], *quality("v", "not_null")["checks"]]}


@pytest.fixture
def filled(workspace):
    workspace.write("in.csv", "v,n\na,1\nzqsecret,50\nc,60\n,70\nd,1,ragged\n")
    workspace.define(sink=APPEND, quality=CHECKS)
    workspace.run()
    return workspace


def test_open_envelopes_are_grouped_by_reason_and_check(filled):
    found = inspect_dlq(filled.pipeline(), sample=1)
    assert (found.open, found.by_reason, found.by_check) == (
        4,
        {"quality": 3, "parse": 1},
        {"n_lt": 3, "v_not_null": 1},
    )
    assert [(group.checks, group.envelopes) for group in found.groups] == [
        (("n_lt",), 2),
        (("n_lt", "v_not_null"), 1),
        ((), 1),
    ]
    assert [envelope["payload"] for envelope in found.sample] == [{"v": "zqsecret", "n": 50}]


@pytest.mark.parametrize(
    ("chosen", "count"),
    [
        ({"reasons": ["parse"]}, 1),
        ({"checks": ["v_not_null", "other"]}, 1),
        ({"reasons": ["parse"], "checks": ["n_lt"]}, 0),
        ({"run_ids": ["other"]}, 0),
        ({"since": datetime(2000, 1, 1)}, 4),
        ({"until": datetime(2000, 1, 1, tzinfo=UTC)}, 0),
    ],
)
def test_a_discard_closes_what_its_filter_picks_and_keeps_its_reason(filled, chosen, count):
    done = discard_dlq(filled.pipeline(), EnvelopeFilter(**chosen), reason="test data", by="data team")
    found = inspect_dlq(filled.pipeline())
    assert (done.discarded, done.open, found.open, len(filled.envelopes())) == (count, 4 - count, 4 - count, 4)
    kept = [(each["by"], each["reason"], each["envelopes"]) for each in found.discards]
    assert kept == [("data team", "test data", count)] * bool(count)


def test_new_envelopes_are_open_after_all_were_discarded_even_if_the_clock_goes_back(filled, monkeypatch):
    discard_dlq(filled.pipeline(), reason="all")
    monkeypatch.setattr("time.time_ns", lambda: 0)
    filled.run()
    assert inspect_dlq(filled.pipeline()).open == 4


def test_a_discard_needs_a_reason_and_a_dlq(filled):
    with pytest.raises(ConfigError, match="needs a reason"):
        discard_dlq(filled.pipeline(), reason=" ")
    filled.define(dlq=None)
    with pytest.raises(ConfigError, match="has no dlq"):
        discard_dlq(filled.pipeline(), reason="none")


def test_looking_needs_no_masking_key(filled, monkeypatch):
    filled.define(sink=APPEND, masking=masks(v="hash"))
    monkeypatch.delenv("MASK_KEY")
    assert inspect_dlq(filled.pipeline()).open == 4


@pytest.mark.parametrize(
    ("line", "problem"),
    [("{oops", "the DLQ is damaged"), ('{"id": 1}', "no envelope"), ('{"version": 2}', "a later faucet-dagster")],
)
def test_what_is_no_envelope_is_not_passed_over(filled, line, problem):
    path = filled.folder / "dlq.jsonl"
    path.write_text(f"{path.read_text()}{line}\n")
    with pytest.raises(FaucetError, match=problem):
        inspect_dlq(filled.pipeline())


@pytest.mark.parametrize(
    "dlq",
    [end("jsonl", path="q.jsonl"), end("parquet", path="q.parquet"), end("duckdb", path="q.duckdb", table="q")],
    ids=lambda dlq: dlq["type"],
)
def test_old_payloads_expire_and_those_of_other_pipelines_stay(workspace, monkeypatch, dlq):
    for name, value in (("p", "zqsecret"), ("other", "wxkept")):
        workspace.write(f"{name}.csv", f"v,n\n{value},50\n")
        sink = end("jsonl", path=f"{name}.jsonl", write_mode="append")
        workspace.define(f"{name}.csv", sink, dlq | {"retention_days": 30}, name=name, quality=CHECKS)
        workspace.run(name)
    workspace.write("p.csv", "v,n\nfine,1\n")
    for days, still_open in ((29, 1), (31, 0)):
        then = (datetime.now(UTC) + timedelta(days=days)).timestamp() * 1000
        monkeypatch.setattr(retention, "now_ms", lambda then=then: int(then))
        assert workspace.run().warnings == ()
        assert inspect_dlq(workspace.pipeline()).open == still_open
    assert inspect_dlq(workspace.pipeline()).closed == {"expired": 1}
    assert inspect_dlq(workspace.pipeline("other"), sample=1).sample[0]["payload"]["v"] == "wxkept"
    with workspace.pipeline().ends().dlq.source().open() as reader:
        assert sum(len(batch) for batch in reader.batches("")) == 2
        assert "zqsecret" not in str([batch.rows.to_pylist() for batch in reader.batches("")])


def test_the_commands_print_json_or_a_table(filled):
    filled.define(sink=APPEND, quality=quality("n", {"lt": 55}))
    replayed = filled.command("dlq", "replay", "p.yaml")
    assert replayed.stdout.startswith("p: 1 written, 3 still open\n")
    assert "cannot be replayed" in replayed.stdout
    discarded = filled.command("dlq", "discard", "p.yaml", "--reason", "broken", "--stage", "parse")
    assert discarded.stdout == "p: 1 discarded, 2 still open\n"
    found = json.loads(filled.command("dlq", "inspect", "p.yaml", "--json", "--show", "1").stdout)
    assert (found["open"], found["closed"], found["sample"][0]["payload"]["n"]) == (
        2,
        {"replayed": 1, "discarded": 1},
        60,
    )


def test_a_csv_dlq_holds_no_formula_and_reads_back(workspace):
    workspace.write("in.csv", "n,at\n50,-5\n")
    workspace.define(end("csv", path="in.csv", cursor="at"), dlq="q.csv", name="=p", quality=quality("n", {"lt": 10}))
    workspace.run("=p")
    assert "'=p" in (workspace.folder / "q.csv").read_text()
    assert inspect_dlq(workspace.pipeline("=p"), sample=1).sample[0]["cursor"] == -5
