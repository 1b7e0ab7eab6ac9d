"""The plan has every place that the graph reaches."""

import pytest

from faucet_dagster import inspect_dlq, replay_dlq
from faucet_dagster.ledger.tables.quality import QualityResult
from faucet_dagster.project.graph.tracing import import_lineage
from tests.erasure.project import ANN, PEOPLE, SUBJECT, detail, statuses, unsettled
from tests.workspace import end, masks, quality

pytestmark = pytest.mark.slow

MODELS = """
    CREATE TABLE vendors (id BIGINT);
    CREATE TABLE copied AS SELECT id AS who, name FROM people;
    CREATE TABLE far AS SELECT who FROM copied;
    CREATE VIEW shown AS SELECT id, email FROM people;
    CREATE TABLE domains AS SELECT upper(email) AS shouted FROM people;
    CREATE TABLE totals AS SELECT count(id) AS n FROM people;
    CREATE TABLE parties AS SELECT id FROM people UNION ALL SELECT id FROM vendors;
"""


def test_derived_tables_are_erased_read_or_put_before_their_owner(project):
    def at(table):
        return {"at": end("duckdb", path="out.duckdb", table=table)}

    project.write("in.csv", PEOPLE)
    project.declare({"people": at("people") | SUBJECT} | {name: at(name) for name in ("copied", "shown", "parties")})
    project.define(sink=end("duckdb", path="out.duckdb", table="people", write_mode="replace"), dlq=None)
    project.run()
    project.duckdb(f"{MODELS} INSERT INTO parties VALUES (42)")
    import_lineage(project.estate, [project.write("models.sql", MODELS)], dialect="duckdb")
    request = project.approved()
    plan = {name.rpartition(".main.")[2]: each for name, each in project.plan(request).items()}
    assert {name: (plan[name].action, plan[name].rows) for name in ("people", "copied", "shown")} == {
        "people": ("delete", 1),
        "copied": ("delete", 1),
        "shown": ("read", 1),
    }
    lost = ", and it has no identifier to find the person by"
    assert {name: each.detail for name, each in plan.items() if each.action == "ask"} == {
        "in.csv": "it is a source, which is only read",
        "far": "it has no `at`, so it is out of reach",
        "domains": f"'shouted' is computed from an identifier{lost}",
        "totals": f"it is an aggregate{lost}",
        "parties": f"it takes values from these rows{lost}; 'id' also holds other values than customer_id",
    }
    done = project.carry_out(request)
    assert (statuses(done)["shown"], project.duckdb("SELECT who FROM copied")) == ("verified", [(41,), (43,)])
    assert project.duckdb("SELECT count(*) FROM parties WHERE id = 42") == [(2,)]


def test_a_statement_that_does_not_parse_is_listed(project):
    project.write("a.jsonl", [{"id": 42, "email": ANN}])
    project.declare({"people": {"at": end("jsonl", path="a.jsonl"), **SUBJECT}})
    import_lineage(project.estate, [project.write("odd.sql", "INSERT INTO odd SELECT id ((( FROM people")])
    assert unsettled(project.erase()).get("odd") == "unchecked"


def test_a_target_whose_identifiers_are_redacted_is_not_taken_for_clean(project):
    project.simple({"subject": {"email": "email"}}, masking=masks({"detect": "email", "action": "redact"}))
    assert detail(project.erase(), "out.jsonl") == "rows whose identifiers are redacted or left out: 3"


def test_a_target_with_no_known_kind_or_without_its_column_is_not_taken_for_clean(project):
    project.write("a.jsonl", [{"id": 42}])
    project.write("b.jsonl", [{"mail": ANN}])
    subjects = {"a": {"customer_id": "id"}, "b": {"email": "email"}}
    project.declare({name: {"at": end("jsonl", path=f"{name}.jsonl"), "subject": subjects[name]} for name in subjects})
    done = project.erase()
    assert (detail(done, "a"), detail(done, "b")) == (
        "no customer_id of the person is known",
        "it has no column 'email'",
    )


def test_envelopes_of_every_vintage_are_emptied_and_the_others_still_replay(project):
    good, bad = '{"id": 1, "customer": {"id": 41}, "n": "1"}', '{"id": 42, "customer": {"id": 43}, "n": "-1"}'
    theirs = ['{"id": 3, "customer": {"id": 42}, "n": "-1"}', '{"id": 4, "customer": {"id": 42}, "n": "x"}']
    project.write("in.jsonl", "\n".join([good, bad, *theirs, '{"customer": {"id": 42}, "n": ', '{"n": 42, ']) + "\n")
    project.declare({"out.jsonl": {"subject": {"customer_id": "id"}}})
    steps = [{"flatten": {}}, {"rename": {"id": "order", "customer_id": "id"}}, {"cast": {"n": "integer"}}]
    project.define("in.jsonl", transforms=steps, quality=quality("n", {"gt": 0}))
    project.run()
    assert unsettled(project.erase(customer_id=42)) == {"in.jsonl": "unchecked"}
    assert [each["record_index"] for each in project.envelopes() if each["payload"] is None] == [2, 3, 4]
    assert inspect_dlq(project.pipeline()).open == 2
    project.define("in.jsonl", transforms=steps)
    assert (replay_dlq(project.pipeline()).written, project.values("order")) == (1, [1, 42])


def test_a_cursor_that_is_the_identifier_leaves_the_envelope_and_is_watched_in_the_bookmark(project):
    project.simple(source=end("csv", path="in.csv", cursor="id"), quality=quality("id", {"lt": 42}))
    done = project.erase(customer_id=43)
    assert [each["cursor"] for each in project.envelopes()] == [42, None]
    assert unsettled(done) == {"in.csv": "unchecked", "p:bookmark": "waiting"}
    project.write("in.csv", f"{PEOPLE}44,di@example.com,Di\n")
    assert (project.run().rows.read, statuses(project.verify(done.request_id))["p:bookmark"]) == (1, "verified")


def test_the_persons_key_leaves_the_ledgers_samples(project):
    def samples():
        return [each.sample_failure_ids for each in project.estate.ledger.rows(QualityResult)]

    project.simple(quality=quality("id", {"lt": 42}, "warn"))
    assert samples() == [("42", "43")]
    assert (statuses(project.erase())["ledger:samples"], samples()) == ("verified", [("43",)])


def test_a_store_waits_for_its_pipelines_run(project, monkeypatch):
    monkeypatch.setattr("faucet_dagster.engine.state.store.LOCK_WAIT_SECS", 0)
    project.simple(dlq=None)
    request = project.approved()
    with project.pipeline().store.locked():
        done = project.carry_out(request)
    assert (statuses(done)["out.jsonl"], project.values("id")) == ("failed", [41, 42, 43])
    assert statuses(project.carry_out(request))["out.jsonl"] == "verified"
