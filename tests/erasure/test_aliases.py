"""A person's other identifiers are found, and nobody else's."""

import pytest

from faucet_dagster.core.errors import RunError
from tests.erasure.project import ANN, SUBJECT, detail, unsettled
from tests.workspace import end, masks

KINDS = {"customer_id": "id", "email": "email", "phone": "phone"}


def tables(project, erasure=None, **rows):
    for name, records in rows.items():
        project.write(f"{name}.jsonl", records)
    subjects = {name: {kind: KINDS[kind] for kind in KINDS if KINDS[kind] in rows[name][0]} for name in rows}
    declared = {name: {"at": end("jsonl", path=f"{name}.jsonl"), "subject": subjects[name]} for name in rows}
    project.declare(declared, **(erasure or {}))


def test_aliases_are_followed_in_any_spelling_over_several_tables(project):
    tables(
        project,
        customers=[{"id": 42, "email": " ANN.LEE@example.com"}, {"id": 43, "email": "cy@example.com"}],
        phones=[{"id": "42", "phone": "+4711"}, {"id": "042", "phone": "+4722"}],
        calls=[{"phone": "+4711"}, {"phone": "+4722"}],
        orders=[{"id": 42.0}, {"id": 4.2}],
    )
    assert project.erase().state == "closed"
    assert (project.values("id", "phones.jsonl"), project.values("phone", "calls.jsonl")) == (["042"], ["+4722"])
    assert len(project.records("orders.jsonl")) == 1


@pytest.mark.parametrize("nothing", [None, "", " ", "***", "****11", "N/A", "call us"])
def test_a_value_that_names_nobody_links_nobody(project, nothing):
    rows = [{"phone": nothing, "email": ANN}, {"phone": nothing, "email": None}]
    tables(project, {"placeholders": ["Call us"]}, customers=rows)
    project.erase()
    assert project.records("customers.jsonl") == rows[1:]


def test_a_shared_phone_sweeps_in_nobody_and_is_put_before_someone(project):
    household = [{"id": 42, "email": ANN, "phone": "+4711"}, {"id": 43, "email": "cy@example.com", "phone": "+4711"}]
    tables(project, customers=household, orders=[{"id": 42}, {"id": 43}])
    done = project.erase()
    assert (project.values("id", "customers.jsonl"), project.values("id", "orders.jsonl")) == ([43], [43])
    assert unsettled(done) == {"aliases:1": "unchecked"}
    assert "a value of phone is also someone else's" in detail(done, "aliases:1")


def test_a_unique_kind_links_an_earlier_address(project):
    history = [{"id": 42, "email": ANN}, {"id": 42, "email": "old@example.com"}]
    letters = [{"email": "old@example.com"}, {"email": "cy@example.com"}]
    tables(project, {"unique": ["customer_id"]}, history=history, letters=letters)
    assert (project.erase().state, project.values("email", "letters.jsonl")) == ("closed", ["cy@example.com"])


def test_an_identifier_of_two_people_opens_no_request(project):
    tables(project, {"unique": ["customer_id"]}, customers=[{"id": 42, "email": ANN}, {"id": 43, "email": ANN}])
    with pytest.raises(RunError, match="several values of customer_id"):
        project.open()
    project.erase(customer_id=42)
    assert project.values("id", "customers.jsonl") == [43]


def test_the_other_party_of_a_row_is_no_alias(project):
    project.write("mail.jsonl", [{"from": ANN, "to": "cy@example.com"}, {"from": "cy@example.com", "to": None}])
    project.declare({"mail": {"at": end("jsonl", path="mail.jsonl"), "subject": {"email": ["from", "to"]}}})
    project.erase()
    assert project.values("from", "mail.jsonl") == ["cy@example.com"]


def test_case_counts_for_a_kind_that_says_so(project):
    tables(project, {"case_sensitive": ["customer_id"]}, customers=[{"id": "a1B"}, {"id": "A1b"}])
    project.erase(customer_id="a1B")
    assert project.values("id", "customers.jsonl") == ["A1b"]


@pytest.mark.slow
def test_hashes_and_tokens_are_found_under_each_pipelines_key_and_spelling(project):
    project.write("in.csv", "id,email,n\n42, aNN.Lee@example.com,1\n43,cy@example.com,2\n")
    project.declare({"in.csv": SUBJECT})
    tokens = masks({"field": "email", "action": "tokenize", "prefix": "T_"}) | {"key": "a-second-key"}
    without_id = {"transforms": [{"drop": ["id"]}, {"rename": {"email": "who"}}], "dlq": None}
    project.define(sink="hashed.jsonl", name="a", masking=masks(email="hash"), **without_id)
    project.define(sink="tokens.jsonl", name="b", masking=tokens, **without_id)
    project.define("hashed.jsonl", "twice.jsonl", None, name="c", masking=masks(who="hash"))
    for name in "abc":
        project.run(name)
    assert unsettled(project.erase()) == {"in.csv": "unchecked"}
    assert [project.values("n", f"{name}.jsonl") for name in ("hashed", "tokens", "twice")] == [[2], [2], [2]]


@pytest.mark.slow
def test_an_alias_that_is_known_only_as_a_hash_is_suppressed_all_the_same(project):
    project.simple(masking=masks(email="hash"))
    project.write("in.csv", "id,email,name\n")
    project.erase(customer_id=42)
    project.write("in.csv", f"id,email,name\n,{ANN},Annika\n44,di@example.com,Di\n")
    assert (project.run().rows.suppressed, project.values("id")) == (1, [44])


@pytest.mark.slow
def test_hashes_under_a_lost_key_keep_the_request_open(project, monkeypatch):
    project.simple({"subject": {"email": "email"}}, masking=masks(email="hash"))
    monkeypatch.setenv("MASK_KEY", "a-newer-key")
    assert unsettled(project.erase()) == {"in.csv": "unchecked", "out.jsonl:key": "unchecked"}
