"""Who may open, approve and acknowledge, and what is kept of it."""

from datetime import datetime, timedelta
from uuid import UUID

import pytest

from faucet_dagster.core.errors import ConfigError, RunError
from faucet_dagster.erasure import work
from faucet_dagster.erasure.given import identifiers_in, lines_in
from faucet_dagster.erasure.requests import acknowledge_erasure, approve_erasure, open_erasure
from faucet_dagster.erasure.status import erasure_requests
from faucet_dagster.erasure.work import plan_erasure
from tests.erasure.desk import ANN, ERASURE_KEY, SUBJECT, detail, statuses, unsettled
from tests.workspace import end, masks

ROWS = [{"id": 41, "email": "bob@example.com"}, {"id": 42, "email": ANN}]
PEOPLE = {"at": end("jsonl", path="out.jsonl"), **SUBJECT}


@pytest.fixture(autouse=True)
def people(desk):
    desk.write("out.jsonl", ROWS)
    desk.declare({"people": PEOPLE})


@pytest.fixture
def on_day(monkeypatch):
    """Moves the clock of plans, runs and verifications that many days ahead."""

    def move(days):
        class Later(datetime):
            @classmethod
            def now(cls, tz=None):
                return datetime.now(tz) + timedelta(days)

        monkeypatch.setattr(work, "datetime", Later)

    return move


def refused(desk, request, message):
    with pytest.raises(RunError, match=message):
        desk.carry_out(request)
    assert desk.values("id") == [41, 42]


def test_the_commands_take_a_request_from_stdin_to_its_proof(desk):
    opening = ("erase", "open", "--from", "-", "--ground", "art. 17", "--verified-by", "desk", "--by", "clerk")
    request = desk.cli(*opening, "--json", stdin=f"email={ANN}\n")[1]["request_id"]
    assert "people" in desk.cli("erase", "plan", request)[1]
    plan = desk.cli("erase", "plan", request, "--json")[1]["plan_id"]
    desk.cli("erase", "approve", request, "--plan", plan, "--reason", "checked", "--by", "dpo")
    assert desk.cli("erase", "run", request)[0] == 0
    (proof,) = desk.cli("erase", "status", "--json")[1]["requests"]
    assert (proof["state"], proof["approved_by"], proof["verified_by"]) == ("closed", "dpo", "desk")
    assert proof["places"][1] == {"place": "people", "status": "verified", "rows": 0, "erased": 1, "detail": ""}
    assert (desk.values("id"), desk.leaks(ANN, "ann.lee", ERASURE_KEY)) == ([41], [])
    desk.write("out.jsonl", ROWS)
    assert desk.cli("erase", "verify", request)[0] == 1


def test_a_restored_backup_is_erased_again_under_the_same_approval(desk):
    request = desk.erase().request_id
    desk.write("out.jsonl", [*ROWS, {"id": "42"}])
    assert unsettled(desk.verify(request)) == {"people": "remains"}
    assert plan_erasure(desk.estate, request).approved
    assert (desk.carry_out(request).state, desk.values("id")) == ("closed", [41])


def test_nothing_goes_without_an_approval_or_after_a_rejection(desk):
    request = desk.open()
    refused(desk, request, "before an approver agrees")
    desk.plan(request)
    refused(desk, request, "before an approver agrees")
    desk.approve(request)
    assert desk.approve(request, approve=False).state == "rejected"
    refused(desk, request, "dpo has rejected")
    with pytest.raises(RunError, match="nothing was erased yet"):
        desk.verify(request)


@pytest.mark.parametrize(("by", "message"), [(" Clerk", "asked for this"), ("eve", "is not an approver")])
def test_neither_the_opener_nor_a_stranger_can_approve(desk, by, message):
    with pytest.raises(RunError, match=message):
        desk.approve(desk.open(), by=by)


def test_an_approval_is_for_one_plan_of_one_request(desk):
    request, other = desk.open(), desk.open()
    with pytest.raises(RunError, match="no plan to decide on"):
        approve_erasure(desk.estate, request, plan_id="x", reason="ok", by="dpo")
    first = desk.approve(request).plan_id
    desk.plan(other)
    refused(desk, other, "before an approver agrees")
    desk.write("out.jsonl", [*ROWS, ROWS[1]])
    assert not plan_erasure(desk.estate, request).approved
    with pytest.raises(RunError, match="not the request's last plan"):
        approve_erasure(desk.estate, request, plan_id=first, reason="ok", by="dpo")


@pytest.mark.parametrize(
    ("change", "top", "message"),
    [
        ({"holds": [{"reason": "a case"}]}, {}, "changed since the plan was approved, at people"),
        ({"on_erase": "redact"}, {}, "changed since the plan was approved"),
        ({"subject": {"email": "email", "customer_id": "other"}}, {}, "changed since the plan was approved"),
        ({}, {"approvers": ["clerk"]}, "before an approver agrees"),
    ],
)
def test_an_approval_ends_when_the_project_changes(desk, change, top, message):
    request = desk.approved()
    desk.declare({"people": PEOPLE | change}, top=top)
    refused(desk, request, message)


def test_a_hold_keeps_rows_until_it_ends_and_the_request_then_opens_again(desk):
    desk.declare({"people": PEOPLE | {"holds": [{"reason": "case 7", "until": "2200-01-01"}]}})
    done = desk.erase()
    assert (done.state, detail(done, "people"), desk.values("id")) == ("closed", "case 7 (until 2200-01-01)", [41, 42])
    desk.declare({"people": PEOPLE | {"holds": [{"reason": "case 7", "until": "2001-01-01"}]}})
    assert desk.verify(done.request_id).state == "in_progress"
    desk.approve(done.request_id)
    assert (desk.carry_out(done.request_id).state, desk.values("id")) == ("closed", [41])


def test_a_hold_under_a_mistyped_name_stops_the_request(desk):
    desk.declare({"people": PEOPLE, "poeple": {"holds": [{"reason": "case 7"}]}})
    with pytest.raises(ConfigError, match="so nothing is kept"):
        desk.open()


def test_a_duty_keeps_the_young_and_the_undated_rows(desk):
    desk.write("out.jsonl", [ROWS[1] | {"on": day} for day in ("2001-01-01", "2200-01-01", None, "01/02/2001")])
    desk.declare({"people": PEOPLE | {"retention": {"column": "on", "keep_for": "10d", "reason": "tax law"}}})
    request = desk.approved(customer_id=42)
    assert desk.plan(request)["people"].rows == 1
    done = desk.carry_out(request)
    assert (statuses(done)["people"], detail(done, "people")) == ("held", "kept for 10 days by on: tax law (rows: 3)")
    assert desk.values("on") == ["2200-01-01", None, "01/02/2001"]


def test_only_an_owner_or_an_approver_answers_and_only_for_what_cannot_be_read(desk):
    gone = {"at": end("csv", path="gone.csv"), "owner": "crm", **SUBJECT}
    desk.declare({"people": PEOPLE, "gone": gone}, exports={"partner": {"owner": "sales"}})
    request = desk.erase().request_id
    with pytest.raises(RunError, match="Ask its owner, sales, or an approver"):
        desk.acknowledge(request, "export:partner", by="crm")
    with pytest.raises(RunError, match="checked by reading"):
        desk.acknowledge(request, "people")
    with pytest.raises(ConfigError, match="names the person"):
        acknowledge_erasure(desk.estate, request, ["gone"], reason=f"removed {ANN}.", by="crm")
    desk.acknowledge(request, "export:partner", by="sales")
    assert unsettled(desk.acknowledge(request, "gone", by="crm")) == {"aliases:1": "unchecked"}
    desk.write("gone.csv", "id\n42\n")
    assert unsettled(desk.acknowledge(request, "aliases:1")) == {"gone": "remains"}


def test_a_backup_keeps_the_request_open_until_it_has_expired(desk, on_day):
    desk.declare({"people": PEOPLE}, backups={"nightly": {"owner": "ops", "expires_after": "5w"}})
    done = desk.erase()
    assert unsettled(done) == {"backup:nightly": "waiting"}
    on_day(35)
    assert statuses(desk.verify(done.request_id))["backup:nightly"] == "expired"


@pytest.mark.parametrize(
    ("identifiers", "ground", "message"),
    [
        ({}, "art. 17", "at least one identifier"),
        ({"email": " "}, "art. 17", "empty, redacted or a placeholder"),
        ({"email": "***"}, "art. 17", "empty, redacted or a placeholder"),
        ({"email": f"{ANN}\u200b"}, "art. 17", "no line of text"),
        ({ANN: "x"}, "art. 17", "Use one of: customer_id, email"),
        ({"email": ANN}, " ", "needs its ground"),
        ({"customer_id": 42}, f"asked by <{ANN.upper()}>", "names the person"),
    ],
)
def test_a_wrong_request_is_refused_and_not_repeated(desk, identifiers, ground, message):
    with pytest.raises(ConfigError, match=message) as error:
        open_erasure(desk.estate, identifiers, ground=ground, verified_by="desk")
    assert ("ann.lee" in error.value.message.lower(), erasure_requests(desk.estate)) == (False, [])


def test_the_key_is_its_own_and_never_changes(desk, monkeypatch):
    request = desk.approved()
    desk.define("out.jsonl", "copy.jsonl", None, masking=masks(email="hash"))
    monkeypatch.setenv("MASK_KEY", ERASURE_KEY)
    with pytest.raises(ConfigError, match="also a masking key"):
        desk.open()
    monkeypatch.setenv("ERASURE_KEY", "a-third-key")
    for step in (desk.open, lambda: desk.carry_out(request)):
        with pytest.raises(ConfigError, match="listed under another key"):
            step()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_of_identifiers_is_read_as_people_save_it(desk, encoding):
    path = desk.write("who.txt", '# ticket 7\r\n\r\n Email = "åse@example.com" \r\nid=42'.encode(encoding))
    assert list(identifiers_in(lines_in(path), "line")) == [("email", "åse@example.com"), ("id", "42")]
    with pytest.raises(ConfigError, match=r"^line 2 is not KIND=VALUE"):
        list(identifiers_in(["", ANN], "line"))


def test_an_acknowledgement_is_void_once_reading_has_found_the_person_there(desk):
    desk.declare({"people": PEOPLE, "crm": {"at": end("csv", path="crm.csv"), **SUBJECT}})
    request = desk.erase().request_id
    assert desk.acknowledge(request, "crm", "aliases:1").state == "closed"
    crm = desk.write("crm.csv", "id,email\n42,\n")
    assert unsettled(desk.verify(request)) == {"crm": "remains"}
    crm.unlink()
    assert unsettled(desk.verify(request)) == {"crm": "unchecked"}
    assert desk.acknowledge(request, "crm").state == "closed"


def test_a_backup_expires_counting_from_when_the_person_was_found_gone(desk, on_day):
    desk.declare({"people": PEOPLE | {"on_erase": "ask"}}, backups={"nightly": {"owner": "ops", "expires_after": "5w"}})
    request = desk.erase().request_id
    on_day(30)
    assert unsettled(desk.verify(request)) == {"people": "remains", "backup:nightly": "waiting"}
    desk.write("out.jsonl", ROWS[:1])
    on_day(36)
    assert unsettled(desk.verify(request)) == {"backup:nightly": "waiting"}
    on_day(72)
    assert desk.verify(request).state == "closed"


@pytest.mark.parametrize("text", ["asked by Ann Lee today", "see https://crm/ann.lee%40example.com/notes"])
def test_no_text_that_is_kept_may_name_the_person(desk, text):
    desk.declare({"people": PEOPLE | {"subject": {"email": "email", "name": "name"}}})
    person = {"email": ANN, "name": "Ann Lee"}
    with pytest.raises(ConfigError, match="names the person"):
        open_erasure(desk.estate, person, ground=text, verified_by="sam")
    with pytest.raises(ConfigError, match="names the person"):
        plan_erasure(desk.estate, desk.open(**person), by=text)
    assert desk.leaks(text) == []


def test_python_may_give_an_identifier_of_any_type_and_one_place_by_itself(desk):
    customer = UUID(int=42)
    desk.write("out.jsonl", [ROWS[0], {"id": str(customer)}])
    desk.declare({"people": PEOPLE}, exports={"partner": {"owner": "sales"}})
    request = desk.erase(customer_id=customer).request_id
    acknowledge_erasure(desk.estate, request, "export:partner", reason="deleted there", by="sales")
    assert (desk.verify(request).state, desk.values("id")) == ("closed", [41])


@pytest.mark.parametrize(
    ("fields", "missing"), [(["from", "too"], "too"), (["from", "cc.emial"], "cc.emial"), (["from", "bcc.email"], None)]
)
def test_a_store_that_lacks_one_of_its_identifier_columns_is_not_taken_for_clean(desk, fields, missing):
    desk.write("out.jsonl", [{"from": "bob@example.com", "to": ANN, "cc": {"email": ANN}, "bcc": None}])
    desk.declare({"people": PEOPLE | {"subject": {"email": fields}}})
    assert detail(desk.erase(), "people") == (f"it has no column '{missing}'" if missing else "")


@pytest.mark.parametrize("name", [f"{ANN}.csv", f"export_{ANN}_2026.csv", "42.csv"])
def test_a_file_that_fails_is_not_named_by_the_persons_identifier(desk, name):
    desk.write(f"drop/{name}", f"id,email\n42,{ANN}\n".encode("utf-16"))
    desk.declare({"drop": {"at": end("csv", path="drop"), **SUBJECT}})
    shown = name.replace(ANN, "…").replace("42", "…")
    assert detail(desk.erase(), "drop").startswith(f"cannot rewrite drop/{shown}: it is not UTF-8")
