from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from faucet_dagster import ConfigError
from tests.guardrails.cases import (
    column,
    contract,
    counts,
    drift,
    every_format,
    feed,
    hashed,
    load,
    refusal,
    rejected,
)
from tests.workspace import masks, quality


@every_format
@pytest.mark.parametrize(
    ("terms", "good", "bad"),
    [
        ({"required": True}, [0], [None]),
        ({"type": "string", "enum": ["free", "pro"]}, ["pro", None], ["Pro"]),
        ({"type": "integer", "enum": [1, 2]}, [2], [3]),
        ({"pattern": "^[A-Z]{2}$"}, ["NO", None], ["NOR"]),
        ({"type": "number", "min": 1, "max": 5}, [1, 5, None], [0, 6]),
        ({"min_length": 2, "max_length": 3}, ["ab", "æøå"], ["a", "abcd"]),
    ],
)
def test_each_term_keeps_out_what_breaks_it(workspace, source, terms, good, bad):
    report = load(workspace, column("v", good + bad), source, contract=contract({"name": "v", **terms}))
    assert workspace.values("v") == good
    assert counts(report) == {"contract_v": (len(good + bad), len(bad), False)}
    assert {each["reason"] for each in workspace.envelopes()} == {"contract"}


@pytest.mark.parametrize(
    ("declared", "text", "value", "misfit"),
    [
        ("integer", "9223372036854775807", 2**63 - 1, "9223372036854775808"),
        ("integer", "-3", -3, "1.5"),
        ("float", "1.5", 1.5, "many"),
        ("decimal(4,2)", "10.5", Decimal("10.50"), "1.005"),
        ("decimal(4,2)", "99.99", Decimal("99.99"), "100.00"),
        ("number", "0.10", Decimal("0.10"), "NA"),
        ("boolean", "true", True, "maybe"),
        ("date", "2024-02-29", date(2024, 2, 29), "2023-02-29"),
        ("time", "23:59:01", time(23, 59, 1), "25:00:00"),
        ("timestamp", "2024-01-02T03:04:05", datetime(2024, 1, 2, 3, 4, 5), "soon"),
        ("timestamptz", "2024-01-02T03:00:00+01:00", datetime(2024, 1, 2, 2, tzinfo=UTC), "soon"),
    ],
)
def test_a_value_takes_its_declared_type_or_is_kept_as_it_came(workspace, declared, text, value, misfit):
    terms = contract({"name": "v", "type": declared})
    load(workspace, column("v", [text, misfit]), "in.csv", sink="out.parquet", contract=terms)
    assert workspace.values("v", "out.parquet") == [value]
    assert [(each["checks"], each["payload"]["v"]) for each in workspace.envelopes()] == [(["contract_v"], misfit)]


@pytest.mark.parametrize(("declared", "good", "bad"), [("list", [1], {"a": 1}), ("struct", {"a": 1}, [1])])
def test_a_nested_type_may_be_declared(workspace, declared, good, bad):
    load(workspace, column("v", [good, bad]), contract=contract({"name": "v", "type": declared}))
    assert (workspace.values("v"), workspace.envelopes()[0]["payload"]["v"]) == ([good], bad)


@every_format
def test_the_contract_comes_before_the_type_that_the_source_has_or_suggests(workspace, source):
    terms = contract({"name": "Zip", "type": "string"}, {"name": "n", "type": "integer"})
    load(workspace, [{"zip": 150, "n": "7"}], source, contract=terms)
    assert workspace.records() == [{"Zip": "150", "n": 7}]


@pytest.mark.parametrize(
    ("on_breach", "status", "landed", "quarantined"),
    [("quarantine", "succeeded", [1], 1), ("warn", "succeeded", [1, 9], 0), (None, "aborted", [], 0)],
)
def test_on_breach_decides_and_is_abort_unless_given(workspace, on_breach, status, landed, quarantined):
    feed(workspace, "in.csv", column("v", [1, 9]))
    terms = {"version": 1, "fields": [{"name": "v", "max": 5}]} | ({"on_breach": on_breach} if on_breach else {})
    workspace.define(contract=terms)
    report = workspace.attempt()
    assert (report.status, workspace.values("v"), len(workspace.envelopes())) == (status, landed, quarantined)
    assert counts(report) == {"contract_v": (2, 1, False)}


@every_format
def test_a_missed_type_is_bad_even_under_warn_and_other_rules_skip_it(workspace, source):
    terms = contract({"name": "v", "type": "integer", "required": True}, on_breach="warn")
    report = load(workspace, column("v", ["1", "x"]), source, contract=terms, quality=quality("v", "not_null", "abort"))
    assert counts(report) == {"v_not_null": (1, 0, True), "contract_v": (2, 1, False)}
    assert (rejected(workspace), drift(report)) == ([(1, "contract", ["contract_v"])], [])


def test_a_required_column_that_is_absent_breaks_every_row_and_an_optional_one_none(workspace):
    terms = contract(
        {"name": "a", "required": True}, {"name": "b", "type": "date", "min": "2020-01-01"}, on_breach="warn"
    )
    report = load(workspace, [{"id": 1}, {"id": 2}], contract=terms)
    assert counts(report) == {"contract_a": (2, 2, False), "contract_b": (2, 0, True)}


def test_a_declared_column_with_no_value_has_its_type(workspace):
    load(workspace, column("v", [None]), sink="out.parquet", contract=contract({"name": "v", "type": "date"}))
    assert pq.read_schema(workspace.folder / "out.parquet").field("v").type == pa.date32()


def test_extra_fields_may_be_forbidden(workspace):
    load(workspace, [{"id": 1}, {"id": 2, "more": "x"}], contract=contract({"name": "id"}, allow_extra_fields=False))
    assert (workspace.records(), rejected(workspace)) == ([{"id": 1}], [(1, "contract", ["contract_extra_fields"])])


def test_it_describes_the_transformed_and_masked_output(workspace):
    terms = contract(
        {"name": "who", "type": "string", "required": True, "pattern": "^[0-9a-f]{64}$"},
        {"name": "n", "type": "integer"},
        {"name": "half", "type": "integer"},
    )
    transforms = [{"rename": {"pin": "who", "qty": "n"}}, {"derive": {"half": "n / 2"}}]
    records = [{"pin": 7, "qty": 4}, {"pin": 8, "qty": 3}, {"pin": None, "qty": 2}]
    load(workspace, records, "in.csv", contract=terms, transforms=transforms, masking=masks(pin="hash"))
    assert workspace.records() == [{"who": hashed("7"), "n": 4, "half": 2}]
    assert rejected(workspace) == [(1, "contract", ["contract_half"]), (2, "contract", ["contract_who"])]


def test_a_masked_column_can_only_be_promised_as_text(workspace):
    terms = contract({"name": "pin", "type": "integer"})
    assert "type: string" in refusal(workspace, masking=masks(pin="hash"), contract=terms)


ID = {"name": "id", "type": "integer", "required": True}
PLAN = {"name": "plan", "type": "string", "enum": ["free", "pro"], "max_length": 8}
MEMBER = [{"id": 1, "plan": "pro", "seats": 2}]


@pytest.mark.parametrize(
    ("changed", "difference"),
    [
        (contract(ID), "'plan' was removed"),
        (contract(ID | {"type": "string"}, PLAN), "'id' changed from integer to string"),
        (contract(ID | {"required": False}, PLAN), "'id' is no longer required"),
        (contract(ID, PLAN | {"required": True}), "'plan' became required"),
        (contract(ID | {"primary_key": True}, PLAN), "'id' joined the primary key"),
        (contract(ID, PLAN | {"enum": ["pro"]}), "'plan' lost 1 of the values of its enum"),
        (contract(ID, PLAN | {"max_length": 4}), "'plan' has a tighter max_length (8 to 4)"),
        (contract(ID, PLAN, {"name": "seats", "required": True}), "'seats' is new and required"),
    ],
)
def test_a_breaking_change_needs_a_new_version(workspace, changed, difference):
    load(workspace, MEMBER, contract=contract(ID, PLAN))
    workspace.define("in.jsonl", contract=changed)
    stop = workspace.stopped().stop
    assert (stop.misconfigured, difference in stop.message) == (True, True)
    workspace.define("in.jsonl", contract=changed | {"version": 2})
    assert drift(workspace.run()) == []


@pytest.mark.parametrize(
    "changed",
    [
        contract(PLAN, ID, on_breach="abort"),
        contract(ID, PLAN, {"name": "seats", "type": "float"}),
        contract(ID, PLAN | {"enum": ["pro", "free", "team"], "max_length": 10}),
    ],
)
def test_a_change_that_breaks_nobody_keeps_its_version(workspace, changed):
    load(workspace, MEMBER, contract=contract(ID, PLAN))
    assert drift(load(workspace, MEMBER, contract=changed)) == []


def test_a_contract_that_never_had_a_good_run_may_be_corrected(workspace):
    workspace.write("in.jsonl", MEMBER)
    workspace.define("in.jsonl", contract=contract(PLAN | {"type": "integer"}, on_breach="abort"))
    workspace.stopped()
    assert load(workspace, MEMBER, contract=contract(PLAN)).rows.written == 1


def test_fields_in_another_script_each_have_a_check_that_keeps_its_name(workspace):
    fields = [{"name": name, "required": True} for name in ("名前", "住所", "id_имя", "größe")]
    rows = [{"名前": "a", "住所": place, "id_имя": 1, "größe": 2} for place in ("b", None)]
    assert counts(load(workspace, rows, contract=contract(*fields))) == {
        "contract_7ec26292": (2, 0, True),
        "contract_f7107db3": (2, 1, False),
        "contract_id_ea76a8df": (2, 0, True),
        "contract_gr__e": (2, 0, True),
    }
    workspace.define(contract=contract({"name": "ID_ИМЯ"}))
    assert [check.name for check in workspace.pipeline().config.contract.checks] == ["contract_id_ea76a8df"]


def test_latin_names_that_give_one_check_are_refused(workspace):
    workspace.define(contract=contract({"name": "a b"}, {"name": "a-b"}))
    with pytest.raises(ConfigError, match="two checks are named 'contract_a_b'"):
        workspace.pipeline()
